//! A solved scenario, and the questions that rules and commands put to it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::cause::{BlockReason, Cause, Weight};
use super::disruption::Outcome;
use super::startup::Interceptions;
use crate::graph::{Certainty, Cycle, EdgeId, Goal, Graph, Link, Node, NodeId, Solution};
use crate::model::{FastSet, ObjectRef, Text};
use crate::plan::Change;

/// What an edge between two deletions rests on, for a fix to undo.
#[derive(Clone, Debug)]
pub enum Hold {
    /// `blockOwnerDeletion` in the dependent's reference.
    Owner,
    Finalizer(Text),
    /// The target's status, and the changes that would open the gate, if a fix may make them.
    Gate(Text, Vec<Change>),
    /// The key of an annotation on the waiting object.
    Hook(String),
}

#[derive(Default)]
pub struct Waits {
    pub graph: Graph,
    pub solution: Solution,
    /// The nodes that the graph has grown from.
    pub starts: BTreeSet<NodeId>,
    /// What holds nodes, other than nodes.
    pub causes: Vec<Cause>,
    /// For each node that a cause keeps from its goal, the position of the gravest one.
    dead_ends: BTreeMap<NodeId, usize>,
    /// The workloads that want pods.
    pub workloads: BTreeSet<NodeId>,
    pub interceptions: Interceptions,
    /// Edges of kinds that the first release lacked. A cycle that it found keeps its id, whatever members they add.
    pub later_edges: HashSet<EdgeId>,
    pub holds: HashMap<EdgeId, Hold>,
    /// How a person can take an edge away, where a pack says so.
    pub advice: HashMap<EdgeId, String>,
    /// The objects whose DELETE, or whose finalizer's removal, was put to admission.
    pub writes: Vec<ObjectRef>,
    /// What a maintenance comes to, in that scenario.
    pub outcome: Option<Outcome>,
}

/// A node from which others can be reached, with its first edge on a shortest way to them.
pub struct Waiter {
    pub node: NodeId,
    /// `None` if it is one of them.
    pub onward: Option<EdgeId>,
}

impl Waits {
    /// Hands the causes to the solver as dead ends, and solves.
    pub(super) fn solved(mut self) -> Waits {
        for (position, cause) in self.causes.iter().enumerate() {
            let certainty = match cause.weight() {
                Weight::Stuck => Certainty::Certain,
                Weight::Doubtful => Certainty::Assumed,
                Weight::Passing | Weight::Waiting => continue,
            };
            let Some(node) = self.graph.find(&cause.held) else { continue };
            if self.graph.dead_end(node) < Some(certainty) {
                self.graph.mark_dead_end(node, certainty);
                self.dead_ends.insert(node, position);
            }
        }
        self.solution = self.graph.solve();
        self
    }

    /// The nodes that a cause keeps from their goal, whatever the others do, each with the gravest such cause.
    pub fn dead_ends(&self) -> impl Iterator<Item = (NodeId, &Cause)> {
        self.dead_ends.iter().filter_map(|(node, position)| Some((*node, self.causes.get(*position)?)))
    }

    /// The node of the object's deletion.
    pub fn deletion(&self, object: &ObjectRef) -> Option<NodeId> {
        self.graph.find(&Node::new(object, Goal::GONE))
    }

    pub fn deletion_cycles(&self) -> impl Iterator<Item = &Cycle> {
        let is_deletion = |id: &NodeId| self.graph.node(*id).goal == Goal::GONE;
        self.solution.cycles.iter().filter(move |cycle| cycle.members.iter().any(is_deletion))
    }

    /// The ways to open the cycle that packs know of, each once.
    pub fn advice_on(&self, cycle: &Cycle) -> Vec<String> {
        let advice: BTreeSet<&String> = cycle.edges.iter().filter_map(|edge| self.advice.get(edge)).collect();
        advice.into_iter().cloned().collect()
    }

    /// These nodes and all that wait for them, directly or not. Nearest first.
    pub fn behind(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<Waiter> {
        let mut seen: FastSet<NodeId> = FastSet::default();
        let mut found: Vec<Waiter> = Vec::new();
        for node in nodes {
            if seen.insert(node) {
                found.push(Waiter { node, onward: None });
            }
        }
        let mut next: usize = 0;
        while let Some(reached) = found.get(next).map(|waiter| waiter.node) {
            for &edge in self.graph.incoming(reached) {
                let node = self.graph.edge(edge).from;
                if seen.insert(node) {
                    found.push(Waiter { node, onward: Some(edge) });
                }
            }
            next += 1;
        }
        found
    }

    /// The other objects that wait for as long as these causes last.
    pub fn victims(&self, causes: &[&Cause]) -> Vec<ObjectRef> {
        let waiters = self.behind(causes.iter().filter_map(|cause| self.graph.find(&cause.held)));
        self.graph.objects(waiters.iter().filter(|waiter| waiter.onward.is_some()).map(|waiter| waiter.node))
    }

    /// The way from the farthest victim to a cause, and on to what that waits for.
    pub fn story(&self, cause: &Cause) -> Vec<Link> {
        let waiters = self.behind(self.graph.find(&cause.held));
        let onward: HashMap<NodeId, EdgeId> =
            waiters.iter().filter_map(|waiter| Some((waiter.node, waiter.onward?))).collect();
        let mut links: Vec<Link> = Vec::new();
        let mut next: Option<EdgeId> = waiters.last().and_then(|farthest| farthest.onward);
        while let Some(edge) = next {
            links.push(self.graph.link(edge));
            next = onward.get(&self.graph.edge(edge).to).copied();
        }
        links.extend(cause.link());
        links
    }

    /// The causes of deletions that `key` gives a key, grouped by it.
    pub fn grouped(&self, key: impl Fn(&Cause) -> Option<String>) -> BTreeMap<String, Vec<&Cause>> {
        let mut groups: BTreeMap<String, Vec<&Cause>> = BTreeMap::new();
        for cause in self.telling_causes() {
            if cause.held.goal == Goal::GONE
                && let Some(key) = key(cause)
            {
                groups.entry(key).or_default().push(cause);
            }
        }
        groups
    }

    /// The causes, less those that only say that an object is slow or down where more is known of why.
    pub fn telling_causes(&self) -> Vec<&Cause> {
        if !self.causes.iter().any(Cause::is_symptom) {
            return self.causes.iter().collect();
        }
        let mut explained: FastSet<&Node> = FastSet::default();
        for cause in &self.causes {
            if cause.weight() > Weight::Passing && !cause.is_symptom() {
                explained.insert(&cause.held);
            }
        }
        let mut telling: Vec<&Cause> = Vec::new();
        for cause in &self.causes {
            if !cause.is_symptom() || !(explained.contains(&cause.held) || self.has_deeper_cause(cause)) {
                telling.push(cause);
            }
        }
        telling
    }

    fn has_deeper_cause(&self, symptom: &Cause) -> bool {
        let Some(node) = self.graph.find(&symptom.held) else { return false };
        match symptom.trouble {
            // Whatever is down has many waits, of which most have ended. An assumed one explains nothing for sure.
            BlockReason::Down | BlockReason::Outage => {
                self.solution.holding(&self.graph, node).iter().any(|edge| self.graph.edge(*edge).reason.is_certain())
            }
            _ => !self.graph.outgoing(node).is_empty(),
        }
    }

    /// The objects that this broken webhook configuration, APIService, CRD, policy binding or extension holds: itself,
    /// or through those that they wait for.
    pub fn held_by(&self, broken: &ObjectRef) -> Vec<ObjectRef> {
        let causes = self.causes_from(broken);
        let mut held: BTreeSet<ObjectRef> = self.victims(&causes).into_iter().collect();
        held.extend(causes.iter().map(|cause| cause.held.object.clone()));
        held.into_iter().collect()
    }

    /// The ways in which this broken thing holds objects.
    pub fn causes_from(&self, broken: &ObjectRef) -> Vec<&Cause> {
        let is_its = |cause: &&Cause| cause.trouble == BlockReason::Broken && cause.culprit() == Some(broken);
        self.causes.iter().filter(is_its).collect()
    }

    /// The nodes that something is seen or suspected to hold, if only for a while.
    pub fn delayed(&self) -> HashSet<NodeId> {
        let mut held: Vec<NodeId> = Vec::new();
        for cause in self.causes.iter().filter(|cause| cause.weight() > Weight::Passing) {
            held.extend(self.graph.find(&cause.held));
        }
        for cycle in &self.solution.cycles {
            held.extend(&cycle.members);
        }
        self.behind(held).iter().map(|waiter| waiter.node).collect()
    }
}
