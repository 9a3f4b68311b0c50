//! Words the ways out that causes suggest, after trying them. Advice is followed at 3 a.m., so it must be as safe as a
//! fix: it never closes a cycle, asks for what the server will refuse, or takes a webhook down without saying so.

use std::collections::{BTreeSet, HashSet};

use super::cause::{Cause, Suggestion};
use super::model::Waits;
use super::scenario::Inputs;
use crate::admission::Webhooks;
use crate::backends::{Service, backing_workloads};
use crate::graph::NodeId;
use crate::model::prose::{kubectl, listing};
use crate::model::{ObjectRef, Text, View, kinds};

/// The objects whose deletion is suggested.
pub fn deletions(waits: &Waits) -> Vec<ObjectRef> {
    let mut objects: BTreeSet<ObjectRef> = BTreeSet::new();
    for cause in &waits.causes {
        if let Some(Suggestion::Delete(object)) = &cause.suggestion {
            objects.insert(object.clone());
        }
    }
    objects.into_iter().collect()
}

/// `if_followed` is the model in which every suggested deletion has begun.
pub fn put_in_words(inputs: &Inputs, waits: &mut Waits, if_followed: &Waits) {
    let on_cycles: HashSet<NodeId> = if_followed.deletion_cycles().flat_map(|cycle| &cycle.members).copied().collect();
    for cause in &mut waits.causes {
        match cause.suggestion.clone() {
            None => {}
            Some(Suggestion::Create(object)) => cause.advice.insert(0, creation(inputs.view, &object)),
            Some(Suggestion::Stop(workload)) => cause.advice.extend(stopping(inputs.view, &workload)),
            Some(Suggestion::DeleteFinishedPod(pod)) => {
                cause.advice.push(format!("Deleting that one pod is enough: {}", kubectl("delete", &pod, &[])));
            }
            Some(Suggestion::Delete(object)) => {
                if if_followed.deletion(&object).is_some_and(|node| on_cycles.contains(&node)) {
                    warn_of_cycle(cause, &object);
                } else {
                    cause.advice.push(format!("To let it go: {}", kubectl("extguard delete", &object, &[])));
                }
            }
        }
    }
}

fn warn_of_cycle(cause: &mut Cause, object: &ObjectRef) {
    cause.way_out_deadlocks = true;
    cause.advice.push(format!(
        "Deleting {object} would close a deadlock, in which the two wait for each other. If it is meant to go, expect \
         that, and end it with: kubectl extguard fix"
    ));
}

fn creation(view: &View, object: &ObjectRef) -> String {
    match closed_container(view, object) {
        Some(container) => format!("{object} cannot be created again there: {container} is being deleted."),
        None => format!("Create {object} again, and the deletion goes on by itself."),
    }
}

/// The object's namespace or CRD, if that is being deleted. The API server then refuses to create the object.
pub fn closed_container(view: &View, object: &ObjectRef) -> Option<ObjectRef> {
    let mut containers: Vec<ObjectRef> = vec![kinds::NAMESPACE.object("", &object.namespace)];
    if let Some(resource) = view.snapshot.catalog.get(&object.group_kind()) {
        containers.push(kinds::CRD.object("", resource.qualified_plural()));
    }
    containers.into_iter().find(|id| view.snapshot.get(id).is_some_and(|container| container.deleted.is_some()))
}

fn stopping(view: &View, workload: &ObjectRef) -> Vec<String> {
    let webhooks = served_only_by(view, workload);
    if webhooks.is_empty() {
        return vec![format!("To let it go, stop the workload: {}", kubectl("scale", workload, &["--replicas=0"]))];
    }
    vec![
        format!("To let it go, change the pods of {workload} so that they no longer use it."),
        format!("Do not just stop it: webhook {} would refuse every request meanwhile.", listing(webhooks, 2)),
    ]
}

/// The fail-closed webhooks that have no other backend.
fn served_only_by(view: &View, workload: &ObjectRef) -> Vec<Text> {
    let mut names: Vec<Text> = Vec::new();
    for webhook in Webhooks::of(view).all.iter().filter(|webhook| webhook.fails_closed) {
        let Some(id) = webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(view)) else { continue };
        if id.namespace != workload.namespace {
            continue;
        }
        let Some(service) = view.snapshot.get(&id).and_then(|object| Service::of(object)) else { continue };
        if matches!(backing_workloads(view, &service).as_slice(), [only] if only.id == *workload) {
            names.push(webhook.name.clone());
        }
    }
    names
}
