//! What the backend rules have in common.

use std::collections::BTreeSet;

use crate::admission::{Filter, Webhook};
use crate::backends::{Endpoint, Health, Service, backing_workloads};
use crate::model::prose::{kubectl, listing};
use crate::model::{Object, ObjectRef, View};
use crate::plan::secrecy::is_copied;
use crate::rules::Context;
use crate::waits::{Inputs, Waits, closed_container};

/// The requests that a filter takes, in words: "CREATE of pods in namespaces with team=a".
pub fn requests_of(filter: &Filter) -> String {
    let rules = filter.rules.iter().map(|rule| {
        let operations = if rule.operations.iter().any(|each| each == "*") {
            "any write".into()
        } else {
            listing(&rule.operations, 4)
        };
        let group = match rule.groups.as_slice() {
            [only] if !only.is_empty() && only != "*" => format!(".{only}"),
            _ => String::new(),
        };
        format!("{operations} of {}", listing(rule.resources.iter().map(|each| format!("{each}{group}")), 4))
    });
    rules.take(4).collect::<Vec<String>>().join("; ")
        + if filter.rules.len() > 4 { "; and more" } else { "" }
        + &selection_of(filter)
}

pub fn selection_of(filter: &Filter) -> String {
    let selectors = [(", labelled", &filter.objects), (", in namespaces with", &filter.namespaces)];
    selectors.iter().filter(|(_, each)| !each.selects_all()).map(|(words, each)| format!("{words} {each}")).collect()
}

/// What a dead fail-closed webhook keeps from starting or from going.
pub fn held_by_webhooks(context: &Context, webhooks: &[&Webhook]) -> Vec<ObjectRef> {
    let start = context.cold_start();
    let nodes = webhooks.iter().filter_map(|webhook| start.webhook(webhook));
    let waiting = nodes.flat_map(|id| start.graph.incoming(id)).map(|edge| &start.graph.edge(*edge).from);
    let mut held: BTreeSet<ObjectRef> = start.workloads_among(waiting).into_iter().collect();
    for configuration in configurations(webhooks) {
        held.extend(held_deletions(context, &configuration));
    }
    held.into_iter().collect()
}

/// The deletions that are stuck on this webhook configuration, APIService, CRD or policy binding.
pub fn held_deletions(context: &Context, cause: &ObjectRef) -> Vec<ObjectRef> {
    Waits::now(&Inputs::new(context.view, context.packs)).held_by(cause)
}

pub fn configurations(webhooks: &[&Webhook]) -> Vec<ObjectRef> {
    Vec::from_iter(webhooks.iter().map(|webhook| webhook.configuration.clone()).collect::<BTreeSet<ObjectRef>>())
}

/// Whether a cycle that is reported already keeps this Service down.
pub fn is_held_by_cycle(context: &Context, endpoint: &Endpoint) -> bool {
    struct Held(BTreeSet<ObjectRef>);
    let held = context.view.shared(|| {
        let start = context.cold_start();
        Held(start.graph.objects(start.held_now(context.view)).into_iter().collect())
    });
    let Some(id) = endpoint.service(context.view) else { return false };
    // A trial solves only the part of the graph that its plan can change, and says nothing of the rest.
    if context.focus.is_some_and(|focus| !focus.widens_admission && !focus.objects.contains(&id)) {
        return true;
    }
    // A Service that no start depends on is not in the graph, but its workloads are.
    let service = context.view.snapshot.get(&id).and_then(|object| Service::of(object)).filter(|_| !held.0.is_empty());
    let workloads = service.map(|service| backing_workloads(context.view, &service)).unwrap_or_default();
    held.0.contains(&id) || (!workloads.is_empty() && workloads.iter().all(|each| held.0.contains(&each.id)))
}

/// The Service, if it answers on no port at all.
pub fn dead_service(view: &View, endpoint: &Endpoint, health: Health) -> Option<ObjectRef> {
    endpoint.service(view).filter(|_| matches!(health, Health::Gone | Health::NoEndpoints))
}

/// Where to look, for a backend that is down.
pub fn outage_advice(view: &View, endpoint: &Endpoint, health: Health) -> Vec<String> {
    let Some(id) = endpoint.service(view) else { return Vec::new() };
    let Some(service) = view.snapshot.get(&id).and_then(|object| Service::of(object)) else {
        return vec![match closed_container(view, &id) {
            Some(namespace) => format!("{id} cannot be restored while {namespace} is being deleted."),
            None => format!("If it is still wanted, restore {id}."),
        }];
    };
    if let Health::NoPort(_) = health {
        return vec![format!(
            "Correct the port: {id} has {}.",
            listing(service.ports.iter().map(|port| port.number), 5)
        )];
    }
    let workloads = backing_workloads(view, &service);
    let mut advice: Vec<String> = (workloads.iter().take(3))
        .map(|each| match each.replicas {
            0 => format!("{} is scaled to zero:  {}", each.id, kubectl("scale", &each.id, &["--replicas=1"])),
            _ => format!("Look at its backend:  {}", kubectl("describe", &each.id, &[])),
        })
        .collect();
    if view.snapshot.emptied_services.contains(&id) {
        advice.insert(0, format!("The change that is previewed would cause this: it leaves no pod behind {id}."));
    } else if workloads.is_empty() {
        advice.push(format!("No workload was found behind it:  {}", kubectl("describe", &id, &[])));
    }
    advice
}

/// Ends the summary of a removal. The journal keeps no copy of an object that holds a credential.
pub fn saved_first<'a>(objects: impl IntoIterator<Item = &'a Object>) -> &'static str {
    if objects.into_iter().all(is_copied) { ", saved first" } else { "" }
}
