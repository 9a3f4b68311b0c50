//! What is done to the nodes: kubectl's steps for a drain, or the cut of the power, and then the fresh nodes.

use std::collections::{BTreeSet, HashMap};

use super::{Exit, Life, Moment, Trial, Why};
use crate::disruption::placement::{NodeState, Phase};
use crate::waits::disruption::Action;
use crate::waits::disruption::doubt::Doubt;
use crate::waits::disruption::needs::Gate;
use crate::waits::disruption::owners::Maker;
use crate::waits::disruption::removal::Removal;
use crate::waits::disruption::setting::Setting;

/// More nodes than this are drained in so many batches, since the rest of the cluster is looked at after each.
const MAX_BATCHES: usize = 24;

/// What is known of the maintenance's nodes before any trial.
pub struct NodeGates {
    /// What a node's cordon needs, or the taint that marks it as lost.
    pub(super) marking: HashMap<usize, Gate>,
    registration: Gate,
    /// The pods that each node has now, finished ones included.
    residents: HashMap<usize, Vec<usize>>,
    pub(super) spared: BTreeSet<usize>,
}

impl NodeGates {
    pub fn read(setting: &Setting) -> NodeGates {
        let is_lost = setting.maintenance.action == Action::Lose;
        let writes: &[Removal] = if is_lost { &[Removal::Silence, Removal::Taint] } else { &[Removal::Cordon] };
        let mut residents: HashMap<usize, Vec<usize>> = setting.nodes.iter().map(|node| (*node, Vec::new())).collect();
        for (position, pod) in setting.cluster.pods.iter().enumerate() {
            if let Some(pods) = pod.node.and_then(|node| residents.get_mut(&node)) {
                pods.push(position);
            }
        }
        NodeGates {
            marking: setting.nodes.iter().map(|node| (*node, setting.node_gate(*node, writes))).collect(),
            registration: if setting.maintenance.replaces { setting.registration() } else { Gate::new() },
            residents,
            spared: if is_lost { setting.spared_by_node_controller() } else { BTreeSet::new() },
        }
    }
}

impl Trial<'_, '_> {
    pub(super) fn follow_procedure(&mut self) {
        let setting = self.setting;
        match setting.maintenance.action {
            Action::Drain => self.drain_together(&setting.nodes),
            Action::DrainOneByOne => self.drain_one_by_one(&setting.nodes),
            Action::Lose => self.lose(&setting.nodes),
        }
        self.settle(true);
    }

    /// kubectl cordons them all first. After a node that fails or times out, it goes on with the next.
    fn drain_together(&mut self, nodes: &[usize]) {
        for node in nodes {
            self.cordon(*node);
        }
        self.settle(true);
        for batch in nodes.chunks(nodes.len().div_ceil(MAX_BATCHES).max(1)) {
            self.drain(batch);
            self.pause();
        }
        if self.setting.maintenance.replaces && self.stuck.is_empty() {
            self.settle(true);
            for node in nodes {
                self.replace(*node);
            }
        }
    }

    fn drain_one_by_one(&mut self, nodes: &[usize]) {
        for (turn, node) in nodes.iter().enumerate() {
            self.cordon(*node);
            if turn == 0 {
                self.settle(true);
            }
            self.drain(&[*node]);
            if !self.stuck.is_empty() || self.is_exhausted() {
                return;
            }
            if self.setting.maintenance.replaces {
                self.pause();
                self.replace(*node);
                self.settle(false);
            }
            self.pause();
        }
    }

    /// kubectl waits for old pods to go, and never for new ones to come. Whether they have by now is a race.
    fn pause(&mut self) {
        if !self.has_starting_pods() || self.supposes(Doubt::NewPodsAreQuick) {
            self.settle(true);
        }
    }

    fn has_starting_pods(&self) -> bool {
        self.waiting.iter().any(|pod| self.slots[*pod].life == Life::Starting)
    }

    /// If admission refuses it, kubectl goes on all the same.
    fn cordon(&mut self, node: usize) {
        let gates = self.gates;
        if self.layout.nodes[node].is_cordoned || self.pass(&gates.marking[&node], Moment::Later).is_ok() {
            self.layout.nodes[node].is_cordoned = true;
            // It may stop counting as a domain for spread.
            self.changes += 1;
            self.openings += 1;
        } else {
            self.uncordoned.push(node);
        }
    }

    fn drain(&mut self, nodes: &[usize]) {
        let listed: Vec<(usize, Vec<usize>)> = nodes.iter().map(|node| (*node, self.pods_to_drain(*node))).collect();
        let (mut queue, mut staying): (Vec<(usize, usize)>, BTreeSet<usize>) = Default::default();
        for (node, pods) in &listed {
            let is_bare = |pod: &usize| {
                self.setting.owners.of(*pod).maker == Maker::Nobody
                    && self.setting.cluster.pods[*pod].phase != Phase::Finished
            };
            let bare: Vec<usize> = pods.iter().copied().filter(is_bare).collect();
            if bare.is_empty() {
                let present = pods.iter().filter(|pod| !self.is_leaving(**pod, *node));
                queue.extend(present.map(|pod| (*pod, *node)));
            } else {
                staying.extend(pods);
                self.why_old.extend(bare.into_iter().map(|pod| (pod, Why::NoController)));
            }
        }
        let is_left =
            |trial: &Self| listed.iter().any(|(node, pods)| pods.iter().any(|pod| trial.is_leaving(*pod, *node)));
        loop {
            let mut has_changed = self.evict_all(&mut queue, &mut staying);
            // A refused eviction is tried again every few seconds, also while new pods are starting.
            if !queue.is_empty() && self.has_starting_pods() && !self.supposes(Doubt::NewPodsAreQuick) {
                has_changed |= self.evict_all(&mut queue, &mut staying);
            }
            if queue.is_empty() && !is_left(self) {
                break;
            }
            if !(self.settle(true) || has_changed) || self.is_exhausted() {
                break;
            }
        }
        staying.extend(queue.iter().map(|(pod, _)| pod));
        for (node, mut pods) in listed {
            pods.retain(|pod| staying.contains(pod) || self.is_leaving(*pod, node));
            if !pods.is_empty() {
                self.stuck.push((node, pods));
            }
        }
    }

    fn pods_to_drain(&mut self, node: usize) -> Vec<usize> {
        let setting = self.setting;
        let mut pods: Vec<usize> = self.layout.pods_on(node);
        pods.retain(|pod| !setting.owners.of(*pod).stays_on_node());
        for &pod in &self.gates.residents[&node] {
            let resident = &setting.cluster.pods[pod];
            let is_finished = resident.phase == Phase::Finished && resident.object.deleted.is_none();
            if (is_finished && setting.owners.of(pod).maker != Maker::Kubelet) || self.is_leaving(pod, node) {
                pods.push(pod);
            }
        }
        pods.sort_unstable();
        pods.dedup();
        pods
    }

    pub(super) fn is_leaving(&self, pod: usize, node: usize) -> bool {
        self.slots[pod].old.is_some_and(|(from, _)| from == node)
    }

    /// One attempt for each pod of the queue, and what follows before any new pod is ready. What kubectl gives up on
    /// goes to `failed`.
    fn evict_all(&mut self, queue: &mut Vec<(usize, usize)>, failed: &mut BTreeSet<usize>) -> bool {
        let mut attempts = std::mem::take(queue);
        self.dice.shuffle(&mut attempts);
        self.work += attempts.len() as u64;
        for &(pod, node) in &attempts {
            // A pod that was preempted meanwhile needs no eviction.
            if self.slots[pod].life != Life::Over && self.layout.node_of(pod) != Some(node) {
                continue;
            }
            let Err(why) = self.evict(pod, node) else { continue };
            // kubectl tries a 429 again, and no other failure.
            if matches!(why, Why::Budget(_)) {
                queue.push((pod, node));
            } else {
                failed.insert(pod);
            }
            self.why_old.insert(pod, why);
        }
        self.race_old_pods();
        self.settle(false) || queue.len() < attempts.len()
    }

    fn lose(&mut self, nodes: &[usize]) {
        // What is on its way now lands first, and not on these nodes.
        for node in nodes {
            self.layout.nodes[*node].is_down = true;
        }
        self.settle(true);
        let (setting, gates) = (self.setting, self.gates);
        let replaces = setting.maintenance.replaces;
        for &node in nodes {
            for pod in self.layout.pods_on(node) {
                if !setting.owners.of(pod).stays_on_node() {
                    self.displace(pod, node, Exit::Unnoticed);
                } else if !replaces {
                    self.set_life(pod, Life::Unready);
                    self.concerned.insert(setting.owners.of_pod[pod]);
                    self.why_new.insert(pod, Why::NodeDown(node));
                }
            }
        }
        self.stop_lingering();
        if replaces {
            for node in nodes {
                self.replace(*node);
            }
        }
        self.settle(true);
        for &node in nodes {
            let mut pods = gates.residents[&node].clone();
            pods.retain(|pod| self.is_leaving(*pod, node));
            self.stuck.push((node, pods));
        }
    }

    /// The Node is deleted, and an empty one like it tries to join.
    fn replace(&mut self, node: usize) {
        for pod in self.layout.pods_on(node) {
            if self.setting.owners.of(pod).maker == Maker::DaemonSet {
                self.layout.terminate(pod);
                self.layout.release(pod);
                self.set_life(pod, Life::Absent);
                self.concerned.insert(self.setting.owners.of_pod[pod]);
            }
        }
        for &pod in &self.gates.residents[&node] {
            if self.is_leaving(pod, node) {
                self.layout.release(pod);
            }
        }
        self.layout.nodes[node] = NodeState { is_cordoned: false, is_down: true };
        self.fresh.insert(node);
        self.joining.push(node);
    }

    pub(super) fn join_nodes(&mut self) -> bool {
        if self.joining.is_empty() {
            return false;
        }
        let gates = self.gates;
        self.why_not_joined = self.pass(&gates.registration, Moment::Later).err();
        if self.why_not_joined.is_some() {
            return false;
        }
        for node in self.joining.drain(..) {
            self.layout.nodes[node].is_down = false;
        }
        self.changes += 1;
        self.openings += 1;
        true
    }
}
