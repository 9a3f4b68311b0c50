//! Why a pod that the scheduler has turned down fits nowhere, and whether an uncordoned node would take it.

use std::collections::BTreeSet;
use std::rc::Rc;

use jiff::SignedDuration;

use super::{ready, standstill};
use crate::disruption::placement::{Cluster, Layout, NewPod, Obstacle};
use crate::graph::{Goal, Reason};
use crate::kinds::{Kind, Pod, Scheduling, Volume};
use crate::model::prose::count;
use crate::model::{Assumption, Object, ObjectRef, View};
use crate::waits::cause::Cause;
use crate::waits::disruption::autoscalers;
use crate::waits::scenario::Inputs;

/// An autoscaler that has added no node in this time is not going to.
const SCALE_UP: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default)]
pub struct Unplaced {
    /// Whether it fits somewhere as far as placement is modelled. The scheduler knows more, or has yet to try again.
    pub seems_to_fit: bool,
    /// The cordoned nodes that would take it.
    pub cordoned: Vec<ObjectRef>,
    /// The pods that anti-affinity keeps it away from, on nodes that have room for it.
    pub avoided: BTreeSet<ObjectRef>,
    /// The nodes on which one of its host ports is taken.
    pub ports_taken_on: BTreeSet<ObjectRef>,
    /// Whether some node lacks only a pod that its affinity requires.
    pub lacks_neighbour: bool,
    obstacles: Vec<String>,
}

/// The cluster as it is, and with every node uncordoned.
struct Layouts {
    now: Layout,
    opened: Layout,
}

impl Unplaced {
    /// `None` means unknown.
    pub fn of(view: &View, pod: &Object) -> Option<Unplaced> {
        let cluster = Cluster::of(view);
        if !cluster.unseen.is_empty() {
            return None;
        }
        let layouts: Rc<Layouts> = view.shared(|| {
            let now = Layout::now(&cluster);
            let mut opened = now.clone();
            opened.nodes.iter_mut().for_each(|node| node.is_cordoned = false);
            Layouts { now, opened }
        });
        let mut new = NewPod::new(&cluster, &pod.id.namespace, &pod.labels, &Scheduling::of(pod)?);
        for claim in Pod::of(pod)?.spec.claims() {
            if let Some((object, volume)) = Volume::behind(view, &pod.id.namespace, claim) {
                new.mount(&cluster, object, &volume);
            }
        }
        let (now, opened) = (layouts.now.fit(&new), layouts.opened.fit(&new));
        let mut unplaced = Unplaced::default();
        for (position, node) in cluster.nodes.iter().enumerate() {
            match now.obstacle(position) {
                None => unplaced.seems_to_fit = true,
                Some(_) if node.state.is_cordoned && opened.allows(position) => {
                    unplaced.cordoned.push(node.object.id.clone());
                }
                Some(Obstacle::Avoids(_, other) | Obstacle::RepelledBy(_, other)) => {
                    unplaced.avoided.insert(cluster.pods[other].object.id.clone());
                }
                Some(Obstacle::HostPort(_)) => {
                    unplaced.ports_taken_on.insert(node.object.id.clone());
                }
                Some(Obstacle::Affinity(_)) => unplaced.lacks_neighbour = true,
                Some(_) => {}
            }
        }
        if unplaced.seems_to_fit {
            unplaced.cordoned.clear();
        }
        for (obstacle, nodes) in now.obstacles() {
            unplaced.obstacles.push(format!("{}: {obstacle}", count(nodes, "node")));
        }
        Some(unplaced)
    }

    pub fn evidence(&self, pod: &ObjectRef) -> String {
        format!("The scheduler finds no node for {pod}. {}", self.obstacles.join("; "))
    }

    pub fn cause(&self, pod: &ObjectRef) -> Cause {
        let cause = match self.cordoned.first() {
            Some(node) => {
                let reason = Reason::naming("it fits only on nodes that are cordoned, such as", node);
                standstill(&ready(pod), reason).on(node, Goal::of("uncordoned"))
            }
            None => standstill(&ready(pod), Reason::new("it fits on no node")),
        };
        cause.noting([self.evidence(pod)])
    }
}

/// What has to be assumed for an unschedulable pod to stay so.
pub fn doubt_of_new_nodes(inputs: &Inputs, pod: &Object) -> Option<Assumption> {
    let is_young = pod.created.is_none_or(|created| inputs.view.now.duration_since(created) < SCALE_UP);
    if is_young && has_autoscaler(inputs) {
        return Some(Assumption::of("no-node-added", "the cluster's autoscaler adds no node for it"));
    }
    None
}

struct HasAutoscaler(bool);

pub fn has_autoscaler(inputs: &Inputs) -> bool {
    inputs.view.shared(|| HasAutoscaler(autoscalers::is_present(inputs))).0
}
