//! The controller still calls a handler whose config is gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{add_victims, assumptions, remedies, what_is_held};
use crate::cluster_api::{self, Cause, EXTENSION_CONFIG, RuntimeExtensions, Stuck, Symptom, plans};
use crate::model::prose::{count, listing};
use crate::model::{Object, View};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "extension-stale", manual: include_str!("../../../docs/rules/extension-stale.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let runtime = RuntimeExtensions::of(context.view);
    let named = runtime.stale.iter().map(|(name, proved)| named(context, &runtime, name, *proved));
    named.chain(suspected(context.view, &runtime)).collect()
}

fn named(context: &Context, runtime: &RuntimeExtensions, name: &str, proved: bool) -> Finding {
    let view = context.view;
    let id = EXTENSION_CONFIG.object("", name);
    let victims = runtime.victims(view, name);
    let state = if proved { "no longer exists" } else { "was not found" };
    let message = format!("{id} {state}, yet calls to its handlers hold {}", what_is_held(&victims));
    let is_down = cluster_api::is_down(view);
    let mut finding = Finding::new(&RULE, name, Severity::error_if(proved && !is_down), message);
    add_victims(&mut finding, context, &id);
    let errors = victims.iter().filter_map(|victim| match &victim.stuck.symptom {
        Symptom::CallFailed { handler, error, .. } => Some(format!("Last call to {handler}: {error}")),
        _ => None,
    });
    finding.details.extend(errors.collect::<BTreeSet<String>>().into_iter().take(3));
    finding.details.extend(assumptions(victims.iter().map(|victim| &victim.reason)));
    finding.details.push(
        "A Cluster keeps its last error until it retries, so the entry may be gone already; only a retry tells.".into(),
    );
    finding.objects.push(id);
    if is_down {
        finding
            .details
            .push("The controller is down, so these errors are frozen. Its next start forgets the entry.".into());
    } else if proved {
        let eviction = plans::eviction(view, name, &cluster_api::watch_filters(view), &victims);
        finding.fixes.push(Fix::of(FixKind::EvictExtension, eviction));
        finding.fixes.extend(remedies::restart(view, runtime, victims.iter().map(|each| (each.object, each.stuck))));
        finding.fixes.extend(remedies::first_aid(victims.iter().map(|victim| victim.object)));
    }
    finding
}

/// Up to v1.11 a failing delete hook leaves no error on the Cluster.
fn suspected(view: &View, runtime: &RuntimeExtensions) -> Option<Finding> {
    let is_suspect = |(object, stuck): &(&Arc<Object>, &Stuck)| {
        cluster_api::is_overdue(view, object)
            && matches!(runtime.causes(view, object, stuck).as_slice(), [Cause::Unregistered])
    };
    let waiting: Vec<(&Arc<Object>, &Stuck)> = runtime.stuck().filter(is_suspect).collect();
    let who = match waiting.as_slice() {
        [] => return None,
        [(only, _)] => format!("{} waits", only.id),
        several => format!("{} wait", count(several.len(), "Cluster")),
    };
    let message =
        format!("{who} for the BeforeClusterDelete hook, which no ExtensionConfig handles: a stale entry is suspected");
    let mut finding = Finding::new(&RULE, "<unnamed>", Severity::Warning, message);
    finding.objects = waiting.iter().map(|(object, _)| object.id.clone()).collect();
    finding.affected.clone_from(&finding.objects);
    finding.details.push("Assumes that the controller is running. No object names a handler or shows an error.".into());
    let controllers = cluster_api::controllers(view);
    let log = if controllers.is_empty() {
        "the core controller".into()
    } else {
        listing(controllers.iter().map(|each| &each.id), 2)
    };
    finding.advice = vec![
        format!("Search the log of {log} for: failed to call extension handler \"HANDLER.NAME\""),
        "Then: kubectl extguard extensions evict NAME".into(),
    ];
    finding.fixes.extend(remedies::restart(view, runtime, waiting.iter().copied()));
    finding.fixes.extend(remedies::first_aid(waiting.iter().map(|(object, _)| *object)));
    Some(finding)
}
