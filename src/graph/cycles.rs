//! The cycles that are root causes.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::solve::Nodes;
use super::{EdgeId, EdgeKind, Graph, NodeId};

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
        for members in self.deadlocks(stuck, &counts) {
            let edges = members.iter().flat_map(|id| self.holding(*id, &members, &counts)).collect();
            cycles.push(Cycle { victims: self.victims(&members, stuck, &counts), members, edges, certain });
        }
        cycles.sort_by_key(|cycle| cycle.members.iter().map(|id| self.node(*id)).min());
        cycles
    }

    /// The groups within `among` that hold themselves through the edges that `counts` accepts.
    pub fn deadlocks(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Vec<Nodes> {
        let (mut found, mut pending) = (Vec::new(), vec![among.clone()]);
        while let Some(nodes) = pending.pop() {
            for group in self.components(&nodes, |id| self.holding(id, &nodes, counts)) {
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

    /// Strongly connected components, by the iterative algorithm.
    pub(super) fn components(&self, nodes: &Nodes, edges: impl Fn(NodeId) -> Vec<EdgeId>) -> Vec<Nodes> {
        let mut copy: DiGraph<NodeId, ()> = DiGraph::new();
        let index: HashMap<NodeId, NodeIndex> = nodes.iter().map(|id| (*id, copy.add_node(*id))).collect();
        for edge in nodes.iter().flat_map(|id| edges(*id)).map(|edge| self.edge(edge)) {
            if let (Some(from), Some(to)) = (index.get(&edge.from), index.get(&edge.to)) {
                copy.add_edge(*from, *to, ());
            }
        }
        kosaraju_scc(&copy).into_iter().map(|group| group.into_iter().map(|each| copy[each]).collect()).collect()
    }

    pub(super) fn victims(&self, causes: &Nodes, stuck: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Vec<NodeId> {
        let (mut victims, mut pending) = (Nodes::new(), Vec::from_iter(causes.iter().copied()));
        while let Some(id) = pending.pop() {
            for &edge in self.incoming(id) {
                let from = self.edge(edge).from;
                let holds = || match self.edge(edge).kind {
                    EdgeKind::Required => counts(edge),
                    EdgeKind::AnyOf => self.holding(from, stuck, counts).contains(&edge),
                    EdgeKind::Ordering => false,
                };
                if stuck.contains(&from) && !causes.contains(&from) && !victims.contains(&from) && holds() {
                    victims.insert(from);
                    pending.push(from);
                }
            }
        }
        victims.into_iter().collect()
    }
}
