//! The things that can be waited for. Each is one node of the graph.

use std::sync::Arc;

use crate::admission::Webhook;
use crate::backends::{Endpoint, Workload};
use crate::graph::{Goal, Node};
use crate::model::{Object, ObjectRef, Text, kinds};

#[derive(Clone, Debug)]
pub enum Subject {
    /// The end of an object's deletion.
    Deletion(Arc<Object>),
    /// A ready pod of the workload.
    Workload(Arc<Workload>),
    /// A ready pod from one of the ReplicaSets of a Deployment.
    Revision {
        set: Arc<Workload>,
        deployment: ObjectRef,
    },
    /// One pod of a StatefulSet.
    Ordinal {
        set: Arc<Workload>,
        ordinal: i64,
    },
    /// A ready endpoint. `target_port` is the name that the pod's port must have, or empty.
    Service {
        id: ObjectRef,
        target_port: Text,
    },
    Webhook(Arc<Webhook>),
    /// The controller manager's or the scheduler's hold on its Lease.
    Leader(&'static str),
    /// A controller of the controller manager, by the name of its account.
    Controller(&'static str),
    /// The nodes, for which this one stands.
    Nodes(ObjectRef),
    /// That new nodes, for which this one stands, lose a start-up taint.
    Untainted {
        node: ObjectRef,
        key: Text,
    },
    /// The node plugin of the CSI driver with this name.
    VolumeDriver(Text),
    /// A node's drain, a Deployment's rollout, or an eviction under a budget.
    Maintenance(Arc<Object>, Goal),
    /// A runtime extension, by its configuration.
    Extension {
        config: ObjectRef,
        endpoint: Endpoint,
    },
    /// The creation, upgrade or reconciliation of a Cluster or ClusterClass.
    Topology(Arc<Object>),
    /// The end of what an installer does for a release's record, a hook, or an object of its own.
    Installation(Arc<Object>),
    /// That any other object works now: a pod, a Job, an Ingress, a claim, a Node, a registered API.
    Working(Arc<Object>),
}

impl Subject {
    pub fn node(&self) -> Node {
        match self {
            Subject::Deletion(object) => Node::new(&object.id, Goal::GONE),
            Subject::Workload(workload) => Node::new(&workload.id, Goal::RUNNING),
            Subject::Revision { set, .. } => Node::new(&set.id, Goal::of("scaled")),
            Subject::Ordinal { set, ordinal } => Node::new(&set.id, Goal::of("started")).part(set.pod_at(*ordinal)),
            Subject::Service { id, target_port } => Node::new(id, Goal::SERVING).part(target_port),
            Subject::Webhook(webhook) => webhook_node(webhook),
            Subject::Leader(name) => Node::new(&kinds::LEASE.object("kube-system", *name), Goal::of("held")),
            Subject::Controller(name) => {
                Node::new(&kinds::SERVICE_ACCOUNT.object("kube-system", *name), Goal::of("working"))
            }
            Subject::Nodes(any) => Node::new(any, Goal::of("registered")),
            Subject::Untainted { node, key } => Node::new(node, Goal::UNTAINTED).part(key),
            Subject::VolumeDriver(name) => Node::new(&kinds::CSI_DRIVER.object("", name), Goal::of("mounting")),
            Subject::Maintenance(object, goal) => Node::new(&object.id, goal.clone()),
            Subject::Extension { config, .. } => Node::new(config, Goal::ANSWERING),
            Subject::Topology(object) => Node::new(&object.id, Goal::RECONCILED),
            Subject::Installation(object) => Node::new(&object.id, Goal::INSTALLED),
            Subject::Working(object) => Node::new(&object.id, Goal::of("ready")),
        }
    }
}

pub fn webhook_node(webhook: &Webhook) -> Node {
    Node::new(&webhook.configuration, Goal::ANSWERING).part(&webhook.name)
}
