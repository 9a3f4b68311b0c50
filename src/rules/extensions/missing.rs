//! A ClusterClass names a handler that the controller cannot call.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{MAX_LINKS, link};
use crate::cluster_api::{CLUSTER, Cause, EXTENSION_CONFIG, Handler, Hook, Reference, RuntimeExtensions, Stuck, plans};
use crate::graph::Reason;
use crate::model::prose::{count, listing};
use crate::model::{Depth, Object, ObjectRef, Presence, Truth, View};
use crate::plan::{Change, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule = Rule {
    name: "extension-handler-missing",
    manual: include_str!("../../../docs/rules/extension-handler-missing.md"),
    check,
};

/// One reference that cannot be used.
struct Dangling<'a> {
    class: &'a Arc<Object>,
    reference: &'a Reference,
    /// The Clusters for which it fails.
    users: Vec<&'a Arc<Object>>,
}

/// Why a reference cannot be used.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    MalformedName { handler: String },
    ConfigMissing { config: String },
    ConfigTerminating { config: String },
    NotOffered { config: String, handler: String },
    OtherHook { handler: String, handles: String, wanted: &'static str },
    NamespaceLeftOut { config: String },
}

impl Flaw {
    /// What the finding's id is made from. Baselines hold those ids, so these strings must never change, however the
    /// message is reworded.
    fn identity(&self) -> String {
        match self {
            Flaw::MalformedName { handler } => format!("{handler:?} is not of the form HANDLER.CONFIG"),
            Flaw::ConfigMissing { config } => format!("extensionconfig/{config} does not exist"),
            Flaw::ConfigTerminating { config } => format!("extensionconfig/{config} is being deleted"),
            Flaw::NotOffered { config, handler } => format!("extensionconfig/{config} does not offer {handler}"),
            Flaw::OtherHook { handler, handles, wanted } => format!("{handler} handles {handles}, not {wanted}"),
            Flaw::NamespaceLeftOut { config } => {
                format!("the namespaceSelector of extensionconfig/{config} leaves their namespace out")
            }
        }
    }
}

/// For the message. So far it reads as the identity does: to reword a case, match it here.
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.identity())
    }
}

fn check(context: &Context) -> Vec<Finding> {
    let (view, runtime) = (context.view, RuntimeExtensions::of(context.view));
    let mut complaints: BTreeMap<&str, Vec<(&Arc<Object>, &Stuck)>> = BTreeMap::new();
    for (object, stuck) in runtime.stuck() {
        if let (Some(handler), [Cause::Reference]) = (stuck.handler(), runtime.causes(view, object, stuck).as_slice()) {
            complaints.entry(handler).or_default().push((object, stuck));
        }
    }
    // Keyed by what is wrong, so that one missing config is one finding.
    let mut by_flaw: BTreeMap<Flaw, Vec<Dangling>> = BTreeMap::new();
    for (class, facts) in &runtime.classes {
        for reference in &facts.references {
            let users = runtime.users_of(&class.id).map(|(object, _)| object).collect();
            let mut dangling = Dangling { class, reference, users };
            if let Some(flaw) = flaw(view, &runtime, &mut dangling) {
                by_flaw.entry(flaw).or_default().push(dangling);
            }
        }
    }
    let mut findings = Vec::new();
    for (flaw, group) in &by_flaw {
        let stuck: Vec<_> =
            group.iter().filter_map(|each| complaints.remove(&*each.reference.handler)).flatten().collect();
        findings.push(dangling(view, &runtime, flaw, group, &stuck));
    }
    findings.extend(complaints.iter().map(|(handler, stuck)| only_reported(view, &runtime, handler, stuck)));
    findings
}

/// Why the reference cannot be used, if the objects show that. Narrows `users` to those that it fails for.
fn flaw(view: &View, runtime: &RuntimeExtensions, dangling: &mut Dangling) -> Option<Flaw> {
    let hook = dangling.reference.hook;
    let handler = dangling.reference.handler.to_string();
    let Some(name) = Handler::config_of(&handler).map(str::to_owned) else {
        return Some(Flaw::MalformedName { handler });
    };
    let Some(config) = runtime.registry.config(&name) else {
        return match view.find(&EXTENSION_CONFIG.object("", &name), Depth::SelectedFields) {
            Presence::Absent => Some(Flaw::ConfigMissing { config: name }),
            Presence::Found(_) | Presence::Unknown => None,
        };
    };
    let Some(registered) = runtime.registry.get(&handler) else {
        if config.object.deleted.is_some() {
            return Some(Flaw::ConfigTerminating { config: name });
        }
        return config.has_been_discovered().then_some(Flaw::NotOffered { config: name, handler });
    };
    if registered.handler.hook != hook.name {
        return Some(Flaw::OtherHook { handles: registered.handler.hook.to_string(), handler, wanted: hook.name });
    }
    let is_left_out = |object: &Object| RuntimeExtensions::selects(view, config, &object.id.namespace) == Truth::False;
    let fails = if *hook == Hook::DISCOVER_VARIABLES {
        is_left_out(dangling.class)
    } else {
        dangling.users.retain(|cluster| is_left_out(cluster));
        !dangling.users.is_empty()
    };
    fails.then_some(Flaw::NamespaceLeftOut { config: name })
}

fn dangling(
    view: &View,
    runtime: &RuntimeExtensions,
    flaw: &Flaw,
    group: &[Dangling],
    stuck: &[(&Arc<Object>, &Stuck)],
) -> Finding {
    let classes = distinct(group.iter().map(|each| each.class.id.clone()));
    let handlers = distinct(group.iter().map(|each| each.reference.handler.as_str()));
    let configs =
        distinct(handlers.iter().filter_map(|name| Some(EXTENSION_CONFIG.object("", Handler::config_of(name)?))));
    let users = group.iter().flat_map(|each| &each.users).copied().chain(stuck.iter().map(|(object, _)| *object));
    let affected: Vec<ObjectRef> = distinct(users.map(|object| object.id.clone()).filter(|id| id.is(&CLUSTER)));
    let is_called = |each: &Dangling| !each.users.is_empty() && *each.reference.hook != Hook::GENERATE_UPGRADE_PLAN;
    let certain = !stuck.is_empty() || group.iter().any(is_called);
    let verb = if classes.len() == 1 { "names" } else { "name" };
    let mut message = format!("{} {verb} {}, but {flaw}", listing(&classes, 2), listing(&handlers, 2));
    if certain && !affected.is_empty() {
        message += &format!("; {} cannot be reconciled", count(affected.len(), "Cluster"));
    }
    let mut finding = Finding::new(&RULE, flaw.identity(), Severity::error_if(certain), message);
    for each in group {
        let Some(config) = configs.first() else { continue };
        let reason = format!("its {} calls {} of", each.reference.hook.holds, each.reference.handler);
        let callers = if each.users.is_empty() { std::slice::from_ref(&each.class) } else { &each.users };
        finding
            .chain
            .extend(callers.iter().map(|caller| link(caller, Reason::naming(reason.as_str(), config), config)));
    }
    finding.chain.truncate(MAX_LINKS);
    if !certain {
        let when = if affected.is_empty() { "a Cluster will use the class" } else { "a Cluster will be upgraded" };
        finding.details.push(format!("Assumes that {when}; nothing calls the handler until then."));
    }
    if configs.iter().all(|id| !runtime.stale.contains_key(id.name.as_str())) {
        finding.details.push("This is no stale entry: neither a restart nor an eviction helps.".into());
    }
    finding
        .advice
        .push("Install or correct the extension, or change the class; see: kubectl extguard extensions hooks".into());
    finding.fixes.extend(repoint(view, runtime, group, stuck));
    (finding.objects, finding.affected) = ([classes, configs].concat(), affected);
    finding
}

/// For a handler or a config that was renamed: only if each reference has exactly one successor.
fn repoint(
    view: &View,
    runtime: &RuntimeExtensions,
    group: &[Dangling],
    stuck: &[(&Arc<Object>, &Stuck)],
) -> Option<Fix> {
    let mut plan = plans::retry(view, stuck.iter().copied());
    let mut successors = Vec::new();
    for (index, Dangling { class, reference, .. }) in group.iter().enumerate() {
        let (short, config) = reference.handler.split_once('.').unwrap_or((&reference.handler, ""));
        let mut candidates = runtime.registry.list(reference.hook.name);
        candidates.retain(|each| each.config.name() == config || each.handler.name.split('.').next() == Some(short));
        let [successor] = candidates.as_slice() else { return None };
        let name = successor.handler.name.as_str();
        if name == reference.handler {
            return None;
        }
        plan.steps.insert(index, Step::edit(class, [Change::set(class, reference.field.clone(), name)]));
        successors.push(name);
    }
    let summary = format!("Name {} instead", listing(distinct(successors), 3));
    // Machines that have been replaced do not come back with the old name.
    let is_in_use = group.iter().any(|each| !each.users.is_empty());
    let safety = if is_in_use { Safety::Irreversible } else { Safety::Reversible };
    let fix = Fix::new(FixKind::RenameHandler, safety, summary, plan);
    Some(fix.noting("if that handler answers differently, the Clusters' machines may be replaced"))
}

/// The controller says that it cannot use a handler, and the objects do not show why.
fn only_reported(view: &View, runtime: &RuntimeExtensions, handler: &str, stuck: &[(&Arc<Object>, &Stuck)]) -> Finding {
    let ids: Vec<ObjectRef> = stuck.iter().map(|(object, _)| object.id.clone()).collect();
    let message = format!("the controller could not use {handler} for {}", listing(&ids, 2));
    let mut finding = Finding::new(&RULE, format!("reported {handler}"), Severity::Warning, message);
    finding.details.extend(stuck.first().map(|(_, stuck)| format!("Last error: {}", stuck.message())));
    finding.details.push("Assumes that the error is current: an object keeps its last one until it retries.".into());
    let config = Handler::config_of(handler).and_then(|name| runtime.registry.config(name));
    if let Some(config) = config {
        finding.advice.push(format!(
            "The controller does not load {} while it is paused or outside --watch-filter.",
            config.id()
        ));
    }
    finding.objects = config.map(|config| config.id().clone()).into_iter().chain(ids.clone()).collect();
    finding.affected = ids;
    finding.fixes.push(Fix::new(FixKind::Retry, Safety::Safe, "Retry now", plans::retry(view, stuck.iter().copied())));
    finding
}

fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<std::collections::BTreeSet<T>>().into_iter().collect()
}
