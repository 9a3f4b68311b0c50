//! The webhooks that programs register or fill in at run time, which manifests do not show.
//!
//! A source works them out once, into [`Snapshot::assumed_webhooks`](crate::model::Snapshot). They count only where a
//! request is matched against webhooks, and each such match states its assumption. So they can lead to a warning, and
//! never to an error. What a server has written is believed: nothing is assumed of a program that runs already, unless
//! a manifest changes what it works from.

mod entries;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

pub(super) use entries::merge;

use super::programs::{is_enforced, workloads_of};
use crate::kinds::{Service, Workload};
use crate::model::prose::{count, listing};
use crate::model::{AssumedWebhook, Assumption, Depth, Json, Object, ObjectRef, Origin, Truth, View, kinds};
use crate::packs::Packs;
use crate::packs::deletion::Test;
use crate::packs::webhooks::{Enforcer, Program, ServicePort, Template};

/// The id of the assumptions that are made here.
pub const REGISTERED: &str = "webhook-registered";

pub fn assumed_webhooks(view: &View, packs: &Packs) -> Vec<AssumedWebhook> {
    let mut found = Found::default();
    view.optionally(|| {
        for program in packs.webhooks.programs.iter().filter(|program| !program.assumes.is_empty()) {
            for workload in workloads_of(view, program, "") {
                let wants_pods = Workload::of(workload).is_none_or(|each| each.replicas > 0);
                if wants_pods && Test::all_hold(&program.when, workload) != Truth::False {
                    Start { view, program, workload }.assume(&mut found);
                }
            }
        }
        for enforcer in &packs.webhooks.enforcers {
            enforce(view, enforcer, &mut found.webhooks);
        }
    });
    found.webhooks
}

/// One sentence for each program of which something was assumed.
pub fn notes(view: &View) -> Vec<String> {
    let mut by_program: BTreeMap<(&str, bool), Vec<&AssumedWebhook>> = BTreeMap::new();
    for webhook in view.snapshot.assumed_webhooks.iter() {
        by_program.entry((&webhook.by, webhook.assumption.is_some())).or_default().push(webhook);
    }
    let mut notes = Vec::new();
    for ((program, intercepts_more), webhooks) in by_program {
        let names: BTreeSet<&str> = webhooks.iter().map(|webhook| webhook.configuration.name.as_str()).collect();
        let (amount, names) = (count(webhooks.len(), "webhook"), listing(names, 2));
        notes.push(if intercepts_more {
            format!("Assumed: {program} sets up {amount} at run time, in {names}.")
        } else {
            format!("Assumed: {program} makes {amount} spare its own namespaces, in {names}.")
        });
    }
    notes
}

#[derive(Default)]
struct Found {
    webhooks: Vec<AssumedWebhook>,
    /// The text of each entry so far, with its configuration. Many policies ask for the same webhook.
    entries: BTreeSet<(ObjectRef, String)>,
    names: BTreeSet<(ObjectRef, String)>,
}

/// One workload of a program, and what it does once it runs.
struct Start<'a> {
    view: &'a View<'a>,
    program: &'a Program,
    workload: &'a Object,
}

impl<'a> Start<'a> {
    fn assume(&self, found: &mut Found) {
        for template in &self.program.assumes {
            match (self.view.find(&template.configuration(), Depth::SelectedFields).found(), &template.service) {
                (Some(configuration), _) if !configuration.from_server => {
                    if found.names.insert((configuration.id.clone(), template.name().to_owned())) {
                        found.webhooks.extend(self.filled(template, configuration));
                    }
                }
                (configuration, Some(service)) => self.register(template, service, configuration, found),
                (_, None) => {}
            }
        }
    }

    /// `None` if the manifest has what the program would fill in.
    fn filled(&self, template: &Template, configuration: &Object) -> Option<AssumedWebhook> {
        let written = written_entry(configuration, template.name()).filter(|_| template.for_each.is_none())?;
        let mut fields = entries::set_by(template, &self.workload.id.namespace);
        let policy = written.text("failurePolicy").unwrap_or("Fail");
        let changes_policy = fields.text("failurePolicy").is_some_and(|set| set != policy);
        let lacks_rules = written.list("rules").is_empty();
        if !lacks_rules {
            fields.as_object_mut()?.remove("rules");
        }
        let gets_rules = lacks_rules && !template.sets.rules.is_empty();
        if !changes_policy && !gets_rules {
            return None;
        }
        let what = if gets_rules { "fills in the rules" } else { "sets the failurePolicy" };
        let text = format!("{} {what} of webhook {} at run time", self.program.by.name, template.name());
        Some(self.webhook(template, template.name(), fields, text))
    }

    fn register(&self, template: &Template, service: &ServicePort, live: Option<&Arc<Object>>, found: &mut Found) {
        let has_run = self.workload.from_server || self.workload.replaces.as_ref().is_some_and(|old| old.from_server);
        // A dump of some kinds does not show that the configuration is absent.
        let is_unseen = live.is_none() && (!has_run || self.view.snapshot.coverage.origin == Origin::Files);
        let mut wanted: Vec<(Option<&ObjectRef>, Value)> = Vec::new();
        match &template.for_each {
            None if is_unseen => wanted.push((None, json!({}))),
            None => {}
            Some(for_each) => {
                for kind in &for_each.kinds {
                    if is_unseen {
                        _ = self.view.list(kind, "", Depth::SelectedFields);
                    }
                    for object in self.view.snapshot.list(kind, "").filter(|each| is_unseen || !each.from_server) {
                        let mut asked = entries::asked_by(self.view, for_each, object);
                        if let Some(old) = object.replaces.as_ref().filter(|_| !is_unseen) {
                            let registered = entries::asked_by(self.view, for_each, old);
                            asked.retain(|entry| !registered.contains(entry));
                        }
                        wanted.extend(asked.into_iter().map(|entry| (Some(&object.id), entry)));
                    }
                }
            }
        }
        if wanted.is_empty() {
            return;
        }
        let Some(client) = self.client_config(service) else { return };
        let (common, by_defaults) = self.settings(template);
        let configuration = template.configuration();
        for (source, own) in wanted {
            let mut fields = json!({"clientConfig": client});
            merge(&mut fields, &common);
            merge(&mut fields, &own);
            if fields.list("rules").is_empty() || !found.entries.insert((configuration.clone(), fields.to_string())) {
                continue;
            }
            let stem = own.text("name").unwrap_or(template.name());
            let mut name = stem.to_owned();
            let mut number = found.names.len();
            while live.is_some_and(|live| written_entry(live, &name).is_some())
                || !found.names.insert((configuration.clone(), name.clone()))
            {
                // A policy's name tells more than a number, which is needed only if even that is taken.
                number += 1;
                name = match source.filter(|_| name == stem) {
                    Some(source) => format!("{stem}-{}", source.name),
                    None => format!("{stem}-{number}"),
                };
            }
            let mut text = format!("{} registers webhook {name} at run time", self.program.by.name);
            text.extend(source.map(|source| format!(", for {source}")));
            if by_defaults {
                text += ", with its default settings";
            }
            found.webhooks.push(self.webhook(template, &name, fields, text));
        }
    }

    fn webhook(&self, template: &Template, name: &str, fields: Value, assumption: String) -> AssumedWebhook {
        AssumedWebhook {
            configuration: template.configuration(),
            name: name.into(),
            fields,
            by: self.program.by.name.clone(),
            assumption: Some(Assumption::new(REGISTERED, assumption)),
        }
    }

    /// A chart puts the release's name into its Service's, so one that leads to the workload on that port does too.
    fn client_config(&self, wanted: &ServicePort) -> Option<Value> {
        let (namespace, workload) = (&self.workload.id.namespace, Workload::of(self.workload)?);
        let objects = self.view.list(&kinds::SERVICE, namespace, Depth::SelectedFields);
        let services: Vec<Arc<Service>> = objects.filter_map(|object| Service::of(object)).collect();
        let leads_to_it = |service: &&Arc<Service>| {
            !service.selector.is_empty()
                && workload.is_selected_by(&service.selector)
                && service.port(wanted.port).is_some()
        };
        let named = services.iter().find(|service| service.id.name == wanted.name.as_str());
        let service = named.or_else(|| services.iter().find(leads_to_it))?;
        let port = service.port(wanted.port).or(service.ports.first()).map_or(wanted.port, |port| port.number);
        Some(json!({"service": {"namespace": namespace, "name": service.id.name, "port": port}}))
    }

    /// The fields that all webhooks of the template share, and whether its ConfigMap went unread.
    fn settings(&self, template: &Template) -> (Value, bool) {
        let namespace = &self.workload.id.namespace;
        let mut fields = entries::set_by(template, namespace);
        let Some(config_map) = &template.config_map else { return (fields, false) };
        for object in self.view.list(&kinds::CONFIG_MAP, namespace, Depth::Metadata) {
            if config_map.is.are_on(object)
                && let Some(object) = self.view.find(&object.id, Depth::Whole).found()
                && entries::configure(&mut fields, object, &config_map.keys)
            {
                return (fields, false);
            }
        }
        (fields, true)
    }
}

/// The entry of this name, as the configuration has it.
pub(super) fn written_entry<'a>(configuration: &'a Object, name: &str) -> Option<&'a Value> {
    configuration.json().list("webhooks").iter().find(|entry| entry.text("name") == Some(name))
}

/// Narrows the webhooks in manifests as the enforcer will. Those that a server has hold its terms already.
fn enforce(view: &View, enforcer: &Enforcer, webhooks: &mut Vec<AssumedWebhook>) {
    let leaves_alone = |object: &Object| {
        let key = enforcer.unless.as_deref().unwrap_or_default();
        object.label(key) == Some("true") || object.annotation(key) == Some("true")
    };
    let mut manifests: Vec<&Arc<Object>> = Vec::new();
    for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
        manifests.extend(view.snapshot.list(&kind, "").filter(|object| !object.from_server && !leaves_alone(object)));
    }
    if manifests.is_empty() || !is_enforced(view, enforcer) {
        return;
    }
    let term = |(key, value)| json!({"key": key, "operator": "NotIn", "values": [value]});
    let terms: Vec<Value> = enforcer.spares.iter().map(term).collect();
    for configuration in manifests {
        for name in configuration.json().list("webhooks").iter().filter_map(|entry| entry.text("name")) {
            webhooks.push(AssumedWebhook {
                configuration: configuration.id.clone(),
                name: name.into(),
                fields: json!({"namespaceSelector": {"matchExpressions": terms}}),
                by: enforcer.name.clone(),
                assumption: None,
            });
        }
    }
}
