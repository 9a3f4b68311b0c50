//! The source of edges for Cluster API: who waits for which runtime extension.

use std::sync::Arc;

use super::cause::{BlockReason, Cause};
use super::draft::Draft;
use super::subject::Subject;
use crate::cluster_api::{self, RuntimeExtensions, Wait};
use crate::graph::{EdgeKind, Goal, Node, NodeId, Reason};
use crate::model::{Object, ObjectRef, Text, View};

/// The Clusters and ClusterClasses that show a symptom or wait for their class, other than those being deleted.
pub fn subjects(view: &View) -> Vec<Subject> {
    let runtime = RuntimeExtensions::of(view);
    let stuck = runtime.stuck().map(|(object, _)| object);
    let waiting = runtime.clusters.iter().filter(|(_, cluster)| cluster.waits_for_class).map(|(object, _)| object);
    let living = stuck.chain(waiting).filter(|object| object.deleted.is_none());
    living.map(|object| Subject::Topology(Arc::clone(object))).collect()
}

pub fn has_topology(object: &Object) -> bool {
    object.id.is(&cluster_api::CLUSTER) || object.id.is(&cluster_api::CLUSTER_CLASS)
}

/// What an ExtensionConfig that cannot be discovered waits for. Nothing for another object.
pub fn extension(view: &View, draft: &mut Draft, id: NodeId, object: &Object) {
    if !object.id.is(&cluster_api::EXTENSION_CONFIG) {
        return;
    }
    let runtime = RuntimeExtensions::of(view);
    let Some(trouble) = runtime.troubles.get(object.id.name.as_str()) else { return };
    let held = draft.waits.graph.node(id).clone();
    draft.blame(Cause::of(held, BlockReason::Outage, trouble.reason.clone()));
    let endpoint = runtime.registry.config(&object.id.name).and_then(|config| config.endpoint());
    if let Some(endpoint) = endpoint
        && let Some(service) = endpoint.service(view)
    {
        let backend = Subject::Service { id: service.clone(), target_port: Text::EMPTY };
        draft.wait(id, EdgeKind::Required, backend, Reason::naming("it is served by", &service));
    }
}

pub fn expand(view: &View, draft: &mut Draft, id: NodeId, object: &Object) {
    if let Some(class) = cluster_api::awaited_class(view, object) {
        let reason = Reason::naming("it waits for its class,", &class.id);
        draft.wait(id, EdgeKind::Required, Subject::Topology(Arc::clone(class)), reason);
    }
    for wait in cluster_api::topology_waits(view, object) {
        draft.blame(cause(Node::new(&object.id, Goal::RECONCILED), wait));
    }
}

/// The runtime extensions that a Cluster's controller asks before it deletes anything.
pub fn deletion_hooks(view: &View, object: &Object) -> Vec<Cause> {
    if !object.id.is(&cluster_api::CLUSTER) {
        return Vec::new();
    }
    let waits = cluster_api::deletion_waits(view, object);
    waits.into_iter().map(|wait| cause(Node::new(&object.id, Goal::GONE), wait)).collect()
}

fn cause(held: Node, wait: Wait) -> Cause {
    let mut reason: Reason = wait.reason;
    let mut trouble = BlockReason::Hooked;
    if let Some(dead) = wait.dead {
        trouble = BlockReason::Broken;
        reason.evidence.insert(0, format!("{}: {dead}", wait.config));
        reason = reason.noting(dead.evidence).assuming_all(dead.assumptions);
    }
    Cause::of(held, trouble, reason).on(&wait.config, Goal::SERVING)
}

/// An extension that a workload must discover in order to start.
pub struct WarmUp {
    pub controller: ObjectRef,
    pub extension: Subject,
    pub reason: Reason,
}

pub fn warm_ups(view: &View) -> Vec<WarmUp> {
    let mut found: Vec<WarmUp> = Vec::new();
    for (controller, config, endpoint) in cluster_api::warm_up_waits(view) {
        let reason = Reason::naming("it exits unless it can discover", &config);
        found.push(WarmUp { controller, extension: Subject::Extension { config, endpoint }, reason });
    }
    found
}
