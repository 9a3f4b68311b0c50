//! What a workload waits for in order to have a ready pod.

use std::sync::Arc;

use super::control_plane_edges::wait_for_controller;
use super::image_edges::pull_images;
use super::object_edges::{active_pods, wait_for_pods};
use super::refusals::blame_refusals;
use super::source::StartupSource;
use super::writes::{SCHEDULER, Write, any_node, controller_of};
use super::{node_edges, ordinals, pod, revisions};
use crate::backends::{PodShape, Workload};
use crate::graph::{Clause, EdgeKind, NodeId, Reason};
use crate::model::{Assumption, Depth, ObjectRef, Presence, View, kinds};
use crate::packs::startup::Utility;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::maintenance;
use crate::waits::subject::Subject;

pub const OLD_POD_REMAINS: Assumption = Assumption::of(
    "old-pod-remains",
    "its pod is lost by a restart, a drain or a dead node, which leave the object behind",
);
pub const NETWORK_WRITES_NODE: Assumption =
    Assumption::of("network-writes-node", "the plugin updates its Node before it is ready, as many do");

/// How far a pod has got. It does not wait for what is behind it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    NotCreated,
    Created,
    Scheduled,
}

/// Adds what the workload waits for now, and returns whether that includes the creation of a pod.
fn present_waits(view: &View, draft: &mut Draft, id: NodeId, workload: &Workload) -> bool {
    let held = draft.waits.graph.node(id).clone();
    // A Deployment keeps its old ReplicaSets at zero, which is nobody's decision.
    if workload.replicas == 0 {
        if !workload.id.is(&kinds::REPLICA_SET) {
            draft.blame(Cause::of(held, BlockReason::Paused(None), Reason::new("it wants no pod")));
        }
        return false;
    }
    // A manifest has no state. It is down only if it could never come up.
    let Some(ready) = workload.ready else { return true };
    // One ready pod is enough for those who wait for it, but not for someone who asks about it.
    let is_short = ready < workload.replicas || workload.failure.is_some();
    if ready > 0 && !(is_short && draft.waits.starts.contains(&id)) {
        return false;
    }
    let state = if ready == 0 { "it has no ready pod" } else { "not all of its pods are ready" };
    draft.blame(Cause::down(&held, state));
    let pods = active_pods(view, &workload.id).unwrap_or_default();
    if ready == 0 {
        !wait_for_pods(draft, id, EdgeKind::AnyOf, &pods)
    } else {
        wait_for_pods(draft, id, EdgeKind::Required, &pods);
        workload.failure.is_some() || i64::try_from(pods.len()).is_ok_and(|made| made < workload.replicas)
    }
}

pub fn workload(source: &StartupSource, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>) {
    if !source.is_cold_start && workload.id.is(&kinds::STATEFUL_SET) && workload.ready < Some(workload.replicas) {
        maintenance::stateful_set(&source.inputs, draft, workload);
    }
    if !source.is_cold_start && !present_waits(source.view, draft, id, workload) {
        return;
    }
    if workload.starts_in_parallel && ordinals::differ(source.view, workload, ordinals::considered(workload)) {
        for ordinal in ordinals::considered(workload) {
            let reason = Reason::new(Clause::naming_part("it is back with", "pod", workload.pod_at(ordinal)));
            draft.wait(id, EdgeKind::AnyOf, Subject::Ordinal { set: Arc::clone(workload), ordinal }, reason);
        }
        return;
    }
    let sets = revisions::in_force(source.view, workload);
    if sets.is_empty() {
        pods(source, draft, id, workload, &workload.id, Stage::NotCreated);
    }
    for set in sets {
        let reason = Reason::naming("its rollout is unfinished, and has pods from", &set.id);
        draft.wait(id, EdgeKind::AnyOf, Subject::Revision { set, deployment: workload.id.clone() }, reason);
    }
}

pub fn ordinal(source: &StartupSource, draft: &mut Draft, id: NodeId, set: &Arc<Workload>, ordinal: i64) {
    pods(source, draft, id, &Arc::new(set.at_ordinal(ordinal)), &set.id, Stage::NotCreated);
    for earlier in ordinals::created_before(set, ordinal) {
        source.admit(draft, id, &Write::PodCreation(Arc::new(set.at_ordinal(earlier))), revisions::doubt(set));
    }
    if let Some(earlier) = ordinals::ready_before(set, ordinal) {
        let before = if earlier == set.ordinals.start {
            Subject::Workload(Arc::clone(set))
        } else {
            Subject::Ordinal { set: Arc::clone(set), ordinal: earlier }
        };
        let reason = Reason::new(Clause::naming_part("it starts after", "pod", set.pod_at(earlier)));
        draft.wait(id, EdgeKind::Required, before, reason);
    }
}

/// What one pod needs. `owner` is the workload that it counts for.
pub fn pods(
    source: &StartupSource,
    draft: &mut Draft,
    id: NodeId,
    workload: &Arc<Workload>,
    owner: &ObjectRef,
    stage: Stage,
) {
    pod_writes(source, draft, id, workload, stage);
    if source.is_cold_start {
        let assumption = Assumption::of("nodes-replaced", "the nodes are replaced too");
        let reason = Reason::new("its pods need a node").assuming(assumption);
        draft.wait(id, EdgeKind::Required, Subject::Nodes(any_node(source.view)), reason);
        node_edges::pod(source, draft, id, workload);
    }
    pull_images(source, draft, id, workload);
    if stage == Stage::NotCreated {
        creation(source, draft, id, workload);
    }
    if source.is_cold_start && source.provides(owner, Utility::PodNetwork) {
        let writes = ["", "status"].map(|subresource| Write::NodeSetUp(Arc::clone(workload), subresource));
        source.admit_any(draft, id, &writes, &NETWORK_WRITES_NODE);
    }
    for warm_up in source.warm_ups.iter().filter(|warm_up| warm_up.controller == *owner) {
        draft.wait(id, EdgeKind::Required, warm_up.extension.clone(), warm_up.reason.clone());
    }

    if source.provides(owner, Utility::PodNetwork) || source.provides(owner, Utility::ServiceProxy) {
        return;
    }
    if !workload.pod.host_network {
        source.wait_for_utility(draft, id, Utility::PodNetwork);
    }
    if workload.pod.uses_cluster_dns && !source.provides(owner, Utility::Dns) {
        source.wait_for_utility(draft, id, Utility::Dns);
    }
}

/// What keeps a pod from being created, apart from webhooks that are down.
fn creation(source: &StartupSource, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>) {
    if let Some(account) = missing_account(source.view, workload) {
        let reason = Reason::new(format!("its pods need {account}, which does not exist"));
        let cause = Cause::of(draft.waits.graph.node(id).clone(), BlockReason::Lacking, reason);
        draft.blame(Cause { related_objects: vec![account], ..cause });
    }
    blame_refusals(source.view, draft, id, workload);
    if workload.id.is(&kinds::STATEFUL_SET) {
        delete_old_pod(source, draft, id, workload);
    }
}

/// The writes between a template and a ready pod, and those who must be at work to send them.
fn pod_writes(source: &StartupSource, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>, stage: Stage) {
    let controller = controller_of(workload);
    let doubt = match controller {
        _ if stage > Stage::NotCreated => None,
        // A Job may finish before it is lost, and then makes no pod again.
        Some(_) if !(source.is_cold_start && workload.id.is(&kinds::JOB)) => revisions::doubt(workload),
        _ => Some(Assumption::of("same-pods", "its controller creates the same pods again")),
    };
    if stage == Stage::NotCreated {
        source.admit(draft, id, &Write::PodCreation(Arc::clone(workload)), doubt.clone());
    }
    if stage < Stage::Scheduled
        && let Some(scheduler) = &workload.pod.scheduler
    {
        source.admit(draft, id, &Write::Binding(Arc::clone(workload)), doubt.clone());
        if scheduler == PodShape::DEFAULT_SCHEDULER {
            draft.wait(id, EdgeKind::Required, Subject::Leader(SCHEDULER), Reason::new("the scheduler must lead"));
        }
    }
    let token = Write::PodToken(Arc::clone(workload));
    if source.is_guarded(&token) && pod::needs_token(source.view, workload) {
        source.admit(draft, id, &token, doubt.clone());
    }
    source.admit(draft, id, &Write::PodStatus(Arc::clone(workload)), doubt);
    if stage == Stage::NotCreated
        && let Some(name) = controller
    {
        wait_for_controller(draft, id, name);
    }
}

fn missing_account(view: &View, workload: &Workload) -> Option<ObjectRef> {
    let name = &workload.pod.service_account;
    // The controller manager makes `default`, and manifests leave out what an installer makes.
    if name == "default" || !view.is_of_cluster() || workload.ready.is_none() {
        return None;
    }
    // Accounts are listed once, which is cheaper than asking for each.
    let _listed = view.list(&kinds::SERVICE_ACCOUNT, "", Depth::Metadata).next()?;
    let account = kinds::SERVICE_ACCOUNT.object(&workload.id.namespace, name);
    matches!(view.find(&account, Depth::Metadata), Presence::Absent).then_some(account)
}

/// A StatefulSet's next pod has the name of the old one, so that must be deleted first.
fn delete_old_pod(source: &StartupSource, draft: &mut Draft, id: NodeId, set: &Arc<Workload>) {
    let write = Write::PodDeletion(Arc::clone(set));
    if !source.is_guarded(&write) {
        return;
    }
    let old = source.view.find(&kinds::POD.object(&set.id.namespace, &set.pod_name), Depth::Metadata).found();
    // While another pod is ready, one that is terminating is an ordinary restart.
    if old.is_some_and(|pod| pod.deleted.is_some()) && set.ready == Some(0) {
        source.admit(draft, id, &write, None);
    } else if source.is_cold_start {
        source.admit(draft, id, &write, Some(OLD_POD_REMAINS));
    }
}
