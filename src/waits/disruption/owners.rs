//! The workload that each pod counts for.

use std::collections::HashMap;
use std::sync::Arc;

use crate::disruption::placement::{Cluster, Phase, Resident};
use crate::kinds::Workload;
use crate::model::{Depth, Object, ObjectRef, View, kinds};

/// Who makes a new pod when one goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Maker {
    /// The pod has no controller.
    Nobody,
    /// The kubelet, from a file on its node.
    Kubelet,
    DaemonSet,
    StatefulSet,
    Job,
    /// A ReplicaSet or a ReplicationController.
    Replicas,
    /// A controller of a custom kind, or one that was not seen.
    Unknown,
}

pub struct Owner {
    /// The workload; or the pod itself, if it has none.
    pub id: ObjectRef,
    pub maker: Maker,
    /// Positions in the cluster.
    pub pods: Vec<usize>,
    pub ready_before: usize,
}

#[derive(Default)]
pub struct Owners {
    pub all: Vec<Owner>,
    /// For each pod, the position of its owner.
    pub of_pod: Vec<usize>,
    /// For each pod, the number of its namespace. They count up from zero.
    pub namespace_of: Vec<usize>,
    by_id: HashMap<ObjectRef, usize>,
}

impl Owners {
    pub fn read(view: &View, cluster: &Cluster) -> Owners {
        let mut owners = Owners::default();
        let mut by_controller = HashMap::new();
        for (position, pod) in cluster.pods.iter().enumerate() {
            let object = &pod.object;
            let owner = match object.controller().filter(|controller| controller.kind != "Node") {
                Some(controller) => *by_controller
                    .entry((&object.id.namespace, &controller.kind, &controller.name))
                    .or_insert_with(|| owners.add(workload_of(view, view.owner_id(&object.id, controller)))),
                None if is_mirror(object) => owners.add((object.id.clone(), Maker::Kubelet)),
                None => owners.add((object.id.clone(), Maker::Nobody)),
            };
            owners.of_pod.push(owner);
            let begins_another = position > 0 && cluster.pods[position - 1].object.id.namespace != object.id.namespace;
            let previous = owners.namespace_of.last().copied().unwrap_or(0);
            owners.namespace_of.push(previous + usize::from(begins_another));
            owners.all[owner].pods.push(position);
            owners.all[owner].ready_before += usize::from(is_ready(pod));
        }
        owners
    }

    fn add(&mut self, (id, maker): (ObjectRef, Maker)) -> usize {
        *self.by_id.entry(id).or_insert_with_key(|id| {
            self.all.push(Owner { id: id.clone(), maker, pods: Vec::new(), ready_before: 0 });
            self.all.len() - 1
        })
    }

    pub fn named(&self, id: &ObjectRef) -> Option<&Owner> {
        self.by_id.get(id).map(|position| &self.all[*position])
    }

    pub fn of(&self, pod: usize) -> &Owner {
        &self.all[self.of_pod[pod]]
    }
}

impl Owner {
    /// Whether kubectl leaves its pods on a node that it drains.
    pub fn stays_on_node(&self) -> bool {
        matches!(self.maker, Maker::DaemonSet | Maker::Kubelet)
    }

    pub fn is_workload(&self) -> bool {
        !matches!(self.maker, Maker::Nobody | Maker::Kubelet)
    }
}

pub fn is_ready(pod: &Resident) -> bool {
    pod.phase == Phase::Ready && pod.object.deleted.is_none()
}

fn is_mirror(pod: &Object) -> bool {
    pod.controller().is_some() || pod.annotations.contains_key("kubernetes.io/config.mirror")
}

fn workload_of(view: &View, controller: ObjectRef) -> (ObjectRef, Maker) {
    if controller.is(&kinds::REPLICA_SET)
        && let Some(deployment) = deployment_of(view, &controller)
    {
        return (deployment.id.clone(), Maker::Replicas);
    }
    let maker = if controller.is(&kinds::DAEMON_SET) {
        Maker::DaemonSet
    } else if controller.is(&kinds::JOB) {
        Maker::Job
    } else if !Workload::KINDS.iter().any(|kind| controller.is(kind)) || view.snapshot.get(&controller).is_none() {
        Maker::Unknown
    } else if controller.is(&kinds::STATEFUL_SET) {
        Maker::StatefulSet
    } else {
        Maker::Replicas
    };
    (controller, maker)
}

fn deployment_of<'a>(view: &View<'a>, set: &ObjectRef) -> Option<&'a Arc<Object>> {
    let name = match view.snapshot.get(set) {
        Some(set) => set.controller().filter(|owner| owner.group_kind() == kinds::DEPLOYMENT)?.name.as_str(),
        // Dumps often leave ReplicaSets out. A Deployment names them after itself and a hash.
        None => set.name.rsplit_once('-')?.0,
    };
    drop(view.list(&kinds::DEPLOYMENT, "", Depth::SelectedFields));
    view.snapshot.get(&kinds::DEPLOYMENT.object(&set.namespace, name))
}
