//! The writes that stand between a lost pod and a Service that answers again, each as its real author sends it.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::pod;
use crate::admission::{Operation, Payload, Phase, Request, User, Webhook, as_shown_to_cel, open_ended};
use crate::backends::{PodShape, Service, Workload};
use crate::graph::EdgeId;
use crate::model::{Depth, GroupKind, Labels, OMITTED, ObjectRef, Text, View, kinds};

pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
pub const LEADER_LEASES: [&str; 2] = [CONTROLLER_MANAGER, SCHEDULER];
pub const SLICE_CONTROLLER: &str = "endpointslice-controller";

#[derive(Clone, Debug)]
pub enum Write {
    PodCreation(Arc<Workload>),
    Binding(Arc<Workload>),
    PodStatus(Arc<Workload>),
    /// The kubelet's removal of a StatefulSet's stopped pod, whose name the next one needs.
    PodDeletion(Arc<Workload>),
    /// The kubelet's request for the pod's service account token.
    PodToken(Arc<Workload>),
    /// The controller manager's request for the token of one of its controllers.
    ControllerToken(&'static str),
    Slice(Arc<Service>, Operation),
    /// A Lease outlives its holder, so taking it again is an update.
    Lease(&'static str),
    NodeRegistration,
    NodeStatus,
    /// The node controller's update of a new node that has become ready.
    TaintRemoval,
    /// A network plugin's update of its node, or of the subresource with this name.
    NodeSetUp(Arc<Workload>, &'static str),
    /// The API server's write of a ClusterRole or ClusterRoleBinding as it starts.
    BuiltInRole(GroupKind, Operation),
}

/// What an edge to a webhook stands for.
#[derive(Clone, Debug)]
pub struct Interception {
    pub webhook: Arc<Webhook>,
    pub write: Write,
    /// A match condition that fails on this write, so that it is refused even while the webhook runs.
    pub faulty_condition: Option<Text>,
}

/// The edges that lead to webhooks, in the order of their ids. There can be a million.
#[derive(Default)]
pub struct Interceptions(Vec<(EdgeId, Interception)>);

impl Interceptions {
    /// For the edge that was added last.
    pub(super) fn push(&mut self, edge: EdgeId, interception: Interception) {
        self.0.push((edge, interception));
    }

    pub fn get(&self, edge: &EdgeId) -> Option<&Interception> {
        let position = self.0.binary_search_by_key(edge, |(edge, _)| *edge).ok()?;
        self.0.get(position).map(|(_, interception)| interception)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(EdgeId, Interception)> {
        self.0.iter()
    }
}

impl Write {
    /// The subject of "… needs webhook X".
    pub fn describe(&self) -> &'static str {
        match self {
            Write::PodCreation(_) => "pod creation",
            Write::Binding(_) => "binding its pods to nodes",
            Write::PodStatus(_) => "reporting its pods ready",
            Write::PodToken(_) => "issuing its service account token",
            Write::ControllerToken(_) => "issuing its token",
            Write::Slice(..) => "writing its EndpointSlices",
            Write::Lease(_) => "taking the Lease",
            Write::NodeRegistration => "registering a node",
            Write::NodeStatus => "reporting a node ready",
            Write::PodDeletion(_) => "deleting its old pod",
            Write::TaintRemoval => "removing a new node's taint",
            Write::NodeSetUp(..) => "recording a node's network",
            Write::BuiltInRole(..) => "the API server's own start",
        }
    }

    pub fn request<'a>(&self, view: &'a View) -> Request<'a> {
        let (operation, target, subresource) = self.address(view);
        let (labels, source) = match self {
            Write::PodCreation(workload) | Write::PodStatus(workload) | Write::PodDeletion(workload) => {
                (workload.pod_labels.clone(), Some(workload.template_in.clone()))
            }
            // A Binding and a TokenRequest are objects of their own, without the pod's labels.
            Write::Binding(_) | Write::PodToken(_) | Write::ControllerToken(_) => (Labels::new(), None),
            Write::Slice(service, _) => (slice_labels(view, service), None),
            Write::BuiltInRole(..) => (built_in_role_labels(), None),
            Write::Lease(_)
            | Write::NodeRegistration
            | Write::NodeStatus
            | Write::TaintRemoval
            | Write::NodeSetUp(..) => {
                // Its labels matter if it is there, which a list shows as well as a GET.
                let is_listed = view.snapshot.covers(&target.group_kind(), &target.namespace);
                let stored =
                    if is_listed { view.snapshot.get(&target) } else { view.find(&target, Depth::Metadata).found() };
                (stored.map(|object| Labels::clone(&object.labels)).unwrap_or_default(), Some(target.clone()))
            }
        };
        let (write, id) = (self.clone(), target.clone());
        let payload = Rc::new(move |phase: Phase| {
            let object = write.object(view, &id, phase);
            let user = write.user(view);
            match operation {
                Operation::Create => Payload { user, object, old_object: Value::Null },
                Operation::Update => Payload { user, old_object: object.clone(), object },
                Operation::Delete => Payload { user, object: Value::Null, old_object: object },
            }
        });
        Request {
            operation,
            target,
            version: Text::of("v1"),
            subresource,
            labels: vec![labels],
            payload,
            source,
            namespace_terminates: false,
        }
    }

    fn address(&self, view: &View) -> (Operation, ObjectRef, &'static str) {
        use Operation::{Create, Delete, Update};
        let pod = |workload: &Workload, name: String| kinds::POD.object(&workload.id.namespace, name);
        let account = |namespace: &str, name: &str| kinds::SERVICE_ACCOUNT.object(namespace, name);
        match self {
            Write::PodCreation(each) => (Create, pod(each, String::new()), ""),
            Write::Binding(each) => (Create, pod(each, pod::name(each)), "binding"),
            Write::PodStatus(each) => (Update, pod(each, pod::name(each)), "status"),
            Write::PodToken(each) => (Create, account(&each.id.namespace, &each.pod.service_account), "token"),
            Write::ControllerToken(name) => (Create, account("kube-system", name), "token"),
            Write::Slice(service, operation) => {
                let name =
                    if *operation == Create { String::new() } else { pod::generated(&format!("{}-", service.id.name)) };
                (*operation, kinds::ENDPOINT_SLICE.object(&service.id.namespace, name), "")
            }
            Write::Lease(name) => (Update, kinds::LEASE.object("kube-system", *name), ""),
            Write::NodeRegistration => (Create, any_node(view), ""),
            Write::NodeStatus => (Update, any_node(view), "status"),
            Write::PodDeletion(each) => (Delete, pod(each, pod::name(each)), ""),
            Write::TaintRemoval => (Update, any_node(view), ""),
            Write::NodeSetUp(_, subresource) => (Update, any_node(view), subresource),
            Write::BuiltInRole(kind, operation) => {
                (*operation, kind.object("", "system:controller:new-controller"), "")
            }
        }
    }

    pub fn user(&self, view: &View) -> User {
        match self {
            Write::PodCreation(workload) => {
                controller_of(workload).map_or(User::Unknown, |name| User::controller(view, name))
            }
            Write::Binding(workload) if workload.pod.scheduler.as_deref() != Some(PodShape::DEFAULT_SCHEDULER) => {
                User::Unknown
            }
            Write::Binding(_) => User::named("system:kube-scheduler", &[]),
            Write::ControllerToken(_) => User::controller_manager(),
            Write::Slice(..) => User::controller(view, SLICE_CONTROLLER),
            Write::Lease(name) => User::named(format!("system:{name}"), &[]),
            Write::TaintRemoval => User::controller(view, "node-controller"),
            Write::NodeSetUp(plugin, _) => User::service_account(&plugin.id.namespace, &plugin.pod.service_account),
            Write::BuiltInRole(..) => User::api_server(),
            Write::PodStatus(_)
            | Write::PodToken(_)
            | Write::PodDeletion(_)
            | Write::NodeRegistration
            | Write::NodeStatus => User::named(format!("system:node:{}", any_node(view).name), &["system:nodes"]),
        }
    }

    fn object(&self, view: &View, target: &ObjectRef, phase: Phase) -> Value {
        let meta = json!({"name": target.name, "namespace": target.namespace});
        match self {
            Write::PodCreation(workload) => pod::as_created(view, workload, phase),
            Write::PodStatus(workload) | Write::PodDeletion(workload) => pod::as_running(view, workload),
            Write::Binding(_) => json!({"apiVersion": "v1", "kind": "Binding", "metadata": meta, "target": OMITTED}),
            Write::PodToken(_) | Write::ControllerToken(_) => {
                json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": meta, "spec": OMITTED})
            }
            Write::Slice(service, operation) => {
                let prefix = format!("{}-", service.id.name);
                let mut meta = json!({
                    "generateName": prefix, "namespace": target.namespace, "labels": slice_labels(view, service),
                    "annotations": open_ended(json!({})), "ownerReferences": OMITTED, "managedFields": OMITTED,
                });
                if *operation == Operation::Update || phase == Phase::Validating {
                    meta["name"] = json!(pod::generated(&prefix));
                }
                open_ended(json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": meta}))
            }
            Write::BuiltInRole(kind, _) => {
                let meta = open_ended(json!({"name": target.name, "labels": built_in_role_labels()}));
                open_ended(json!({"apiVersion": kind.api_version("v1"), "kind": kind.kind, "metadata": meta}))
            }
            Write::Lease(_)
            | Write::NodeRegistration
            | Write::NodeStatus
            | Write::TaintRemoval
            | Write::NodeSetUp(..) => match view.snapshot.get(target) {
                Some(stored) => as_shown_to_cel(stored),
                None => open_ended(json!({"metadata": open_ended(meta)})),
            },
        }
    }
}

/// The built-in controller that creates the workload's pods.
pub fn controller_of(workload: &Workload) -> Option<&'static str> {
    match workload.id.group_kind() {
        kind if kind == kinds::DEPLOYMENT || kind == kinds::REPLICA_SET => Some("replicaset-controller"),
        kind if kind == kinds::JOB || kind == kinds::CRON_JOB => Some("job-controller"),
        kind if kind == kinds::STATEFUL_SET => Some("statefulset-controller"),
        kind if kind == kinds::DAEMON_SET => Some("daemon-set-controller"),
        kind if kind == kinds::REPLICATION_CONTROLLER => Some("replication-controller"),
        _ => None,
    }
}

/// One node stands for all.
pub fn any_node(view: &View) -> ObjectRef {
    let first = view.list(&kinds::NODE, "", Depth::Metadata).next();
    first.map_or_else(|| kinds::NODE.object("", "any"), |node| node.id.clone())
}

fn built_in_role_labels() -> Labels {
    Labels::from([("kubernetes.io/bootstrapping".into(), "rbac-defaults".into())])
}

fn slice_labels(view: &View, service: &Service) -> Labels {
    let mut labels = view.snapshot.get(&service.id).map(|object| Labels::clone(&object.labels)).unwrap_or_default();
    labels.insert("kubernetes.io/service-name".into(), service.id.name.to_string());
    labels.insert("endpointslice.kubernetes.io/managed-by".into(), "endpointslice-controller.k8s.io".into());
    if service.headless {
        labels.insert("service.kubernetes.io/headless".into(), String::new());
    }
    labels
}
