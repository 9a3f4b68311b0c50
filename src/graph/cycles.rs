//! The cycles that are root causes.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::solve::{Lookup, Nodes, lookup};
use super::{EdgeId, EdgeKind, Graph, NodeId};
use crate::model::FastMap;

/// Nodes that would hold each other even if everything else were free. Loops that share a node are one cycle.
#[derive(Clone, Debug)]
pub struct Cycle {
    pub members: Nodes,
    /// The edges between the members.
    pub edges: Vec<EdgeId>,
    /// The other nodes that wait for a member, directly or not.
    pub victims: Vec<NodeId>,
    pub certain: bool,
}

impl Graph {
    pub(super) fn cycles(&self, blocked: &Nodes, at_risk: &Nodes) -> Vec<Cycle> {
        let mut cycles = self.cycles_among(blocked, true);
        // An assumed loop through a certain cycle would report that cycle a second time.
        let reported: Nodes = cycles.iter().flat_map(|cycle| &cycle.members).copied().collect();
        let rest = self.stuck(&(at_risk - &reported), &|_| true);
        cycles.extend(self.cycles_among(&rest, false));
        cycles
    }

    fn cycles_among(&self, stuck: &Nodes, certain: bool) -> Vec<Cycle> {
        let counts = |edge: EdgeId| !certain || self.edge(edge).reason.is_certain();
        let mut cycles: Vec<Cycle> = Vec::new();
        let held = lookup(stuck);
        for members in self.deadlocks(stuck, &counts) {
            let within = lookup(&members);
            let edges = members.iter().flat_map(|id| self.holding(*id, &within, &counts)).collect();
            cycles.push(Cycle { victims: self.victims(&members, &held, &counts), members, edges, certain });
        }
        cycles.sort_by_cached_key(|cycle| cycle.members.iter().map(|id| self.node(*id)).min());
        cycles
    }

    /// The groups within `among` that hold themselves through the edges that `counts` accepts.
    pub fn deadlocks(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Vec<Nodes> {
        let (mut found, mut pending) = (Vec::new(), vec![among.clone()]);
        while let Some(nodes) = pending.pop() {
            let within = lookup(&nodes);
            for group in self.components(&nodes, |id| self.holding(id, &within, counts)) {
                if group.len() == 1 && !group.iter().any(|id| self.waits_for_itself(*id)) {
                    continue;
                }
                // A loop through one alternative is no cause of its own: it opens once another alternative does.
                let held = self.stuck(&group, counts);
                if held.len() == nodes.len() {
                    found.push(held);
                } else if !held.is_empty() {
                    pending.push(held);
                }
            }
        }
        found
    }

    fn waits_for_itself(&self, id: NodeId) -> bool {
        self.outgoing(id).iter().any(|edge| self.edge(*edge).to == id)
    }

    /// Strongly connected components, by the iterative algorithm.
    pub(super) fn components(&self, nodes: &Nodes, edges: impl Fn(NodeId) -> Vec<EdgeId>) -> Vec<Nodes> {
        let mut copy: DiGraph<NodeId, ()> = DiGraph::new();
        let index: FastMap<NodeId, NodeIndex> = nodes.iter().map(|id| (*id, copy.add_node(*id))).collect();
        for edge in nodes.iter().flat_map(|id| edges(*id)).map(|edge| self.edge(edge)) {
            if let (Some(from), Some(to)) = (index.get(&edge.from), index.get(&edge.to)) {
                copy.add_edge(*from, *to, ());
            }
        }
        kosaraju_scc(&copy).into_iter().map(|group| group.into_iter().map(|each| copy[each]).collect()).collect()
    }

    pub(super) fn victims(&self, causes: &Nodes, stuck: &Lookup, counts: &dyn Fn(EdgeId) -> bool) -> Vec<NodeId> {
        let (mut victims, mut pending) = (Lookup::default(), Vec::from_iter(causes.iter().copied()));
        while let Some(id) = pending.pop() {
            for &edge in self.incoming(id) {
                let from = self.edge(edge).from;
                let holds = || match self.edge(edge).kind {
                    EdgeKind::Required => counts(edge),
                    EdgeKind::AnyOf => {
                        counts(edge) && stuck.contains(&id) && self.lacks_alternatives(from, stuck, counts)
                    }
                    EdgeKind::Ordering => false,
                };
                if stuck.contains(&from) && !victims.contains(&from) && !causes.contains(&from) && holds() {
                    victims.insert(from);
                    pending.push(from);
                }
            }
        }
        let mut victims = Vec::from_iter(victims);
        victims.sort_unstable();
        victims
    }
}
