//! Who is on which node, at one moment of a simulation.

use std::rc::Rc;

use super::cluster::{Cluster, Footprint, Phase};
use super::new_pod::NewPod;
use super::terms::Term;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeState {
    pub is_cordoned: bool,
    /// Not ready, or unreachable.
    pub is_down: bool,
}

/// A pod on a node.
#[derive(Clone)]
pub(super) struct Seat {
    pub node: usize,
    pub footprint: Rc<Footprint>,
}

/// Each position holds at most one pod that is active, and one before it that is terminating.
#[derive(Clone)]
pub struct Layout {
    pub cluster: Rc<Cluster>,
    pub nodes: Vec<NodeState>,
    pub(super) active: Vec<Option<Seat>>,
    pub(super) terminating: Vec<Option<Seat>>,
    /// For each node, the positions that have a pod there.
    pub(super) hosted: Vec<Vec<usize>>,
    /// For each node in turn, what is left of each resource.
    free: Vec<i128>,
    /// The anti-affinity of replacements whose predecessors lacked it.
    pub(super) later_holders: Vec<(Rc<Term>, usize)>,
}

impl Layout {
    pub fn now(cluster: &Rc<Cluster>) -> Layout {
        let mut layout = Layout {
            cluster: Rc::clone(cluster),
            nodes: cluster.nodes.iter().map(|node| node.state).collect(),
            active: vec![None; cluster.pods.len()],
            terminating: vec![None; cluster.pods.len()],
            hosted: vec![Vec::new(); cluster.nodes.len()],
            free: cluster.nodes.iter().flat_map(|node| node.allocatable.iter().copied()).collect(),
            later_holders: Vec::new(),
        };
        for (position, pod) in cluster.pods.iter().enumerate().filter(|(_, pod)| pod.phase != Phase::Finished) {
            if let Some(node) = pod.node {
                layout.seat(position, Seat { node, footprint: Rc::clone(&pod.footprint) });
                if pod.object.deleted.is_some() {
                    layout.terminate(position);
                }
            }
        }
        layout
    }

    /// The node of the active pod at this position.
    pub fn node_of(&self, pod: usize) -> Option<usize> {
        self.active[pod].as_ref().map(|seat| seat.node)
    }

    /// The positions whose active pod is on the node.
    pub fn pods_on(&self, node: usize) -> Vec<usize> {
        let mut pods: Vec<usize> = self.hosted[node].clone();
        pods.retain(|pod| self.node_of(*pod) == Some(node));
        pods.sort_unstable();
        pods.dedup();
        pods
    }

    /// Puts a new pod on a node, in the position of one that is gone or terminating.
    pub fn place(&mut self, pod: usize, new: &NewPod, node: usize) {
        for term in &new.footprint.repels {
            if !self.cluster.pods[pod].footprint.repels.iter().any(|known| Rc::ptr_eq(known, term)) {
                self.later_holders.push((Rc::clone(term), pod));
            }
        }
        self.seat(pod, Seat { node, footprint: Rc::clone(&new.footprint) });
    }

    /// A terminating pod keeps its resources and its ports, and attracts and repels others. Only spread ignores it.
    pub fn terminate(&mut self, pod: usize) {
        if self.active[pod].is_some() {
            self.release(pod);
            self.terminating[pod] = self.active[pod].take();
        }
    }

    /// The terminating pod at this position has stopped.
    pub fn release(&mut self, pod: usize) {
        let Some(seat) = self.terminating[pod].take() else { return };
        self.reserve(&seat, -1);
        let hosted = &mut self.hosted[seat.node];
        if let Some(at) = hosted.iter().position(|each| *each == pod) {
            hosted.swap_remove(at);
        }
    }

    /// The pods of lower priority that would have to leave the node for this one to fit, the lowest first. `None` if
    /// that is not enough. `ties` orders those of equal priority.
    pub fn victims(&mut self, new: &NewPod, node: usize, ties: impl Fn(usize) -> u64) -> Option<Vec<usize>> {
        if !new.may_preempt_in(&self.cluster) {
            return None;
        }
        let priority = |pod: usize| self.active[pod].as_ref().map_or(0, |seat| seat.footprint.priority);
        let mut lower: Vec<usize> = self.pods_on(node);
        lower.retain(|pod| priority(*pod) < new.footprint.priority);
        if lower.is_empty() {
            return None;
        }
        lower.sort_by_key(|pod| (priority(*pod), ties(*pod)));
        let lifted: Vec<(usize, Seat)> = lower.into_iter().filter_map(|pod| Some((pod, self.lift(pod)?))).collect();
        let fits_alone = self.fit(new).obstacle(node).is_none();
        // As the scheduler does, spare as many as possible, the most important first.
        let mut victims: Vec<(usize, Seat)> = Vec::new();
        for (pod, seat) in lifted.into_iter().rev() {
            self.seat(pod, seat);
            if fits_alone && self.fit(new).obstacle(node).is_some() {
                victims.extend(self.lift(pod).map(|seat| (pod, seat)));
            }
        }
        let positions: Vec<usize> = victims.iter().rev().map(|(pod, _)| *pod).collect();
        for (pod, seat) in victims {
            self.seat(pod, seat);
        }
        fits_alone.then_some(positions)
    }

    /// The share of the node's scarcest resource that would be left after placing the pod, in thousandths.
    pub fn room_left(&self, new: &NewPod, node: usize) -> i128 {
        let shares = new.footprint.requests.iter().map(|(resource, amount)| {
            let per_thousand = (self.cluster.nodes[node].allocatable[*resource] / 1000).max(1);
            (self.free(node, *resource) - amount) / per_thousand
        });
        shares.min().unwrap_or(0)
    }

    pub(super) fn free(&self, node: usize, resource: usize) -> i128 {
        self.free[node * self.cluster.resources.len() + resource]
    }

    /// The active and the terminating pod at a position.
    pub(super) fn seats(&self, pod: usize) -> impl Iterator<Item = &Seat> {
        self.active[pod].iter().chain(&self.terminating[pod])
    }

    fn seat(&mut self, pod: usize, seat: Seat) {
        self.reserve(&seat, 1);
        self.hosted[seat.node].push(pod);
        self.active[pod] = Some(seat);
    }

    /// Takes the active pod away at once, and leaves a terminating one as it is.
    fn lift(&mut self, pod: usize) -> Option<Seat> {
        let seat = self.active[pod].take()?;
        let earlier = self.terminating[pod].replace(seat.clone());
        self.release(pod);
        self.terminating[pod] = earlier;
        Some(seat)
    }

    fn reserve(&mut self, seat: &Seat, sign: i128) {
        let first = seat.node * self.cluster.resources.len();
        for (resource, amount) in &seat.footprint.requests {
            self.free[first + resource] -= sign * amount;
        }
    }
}
