//! Which nodes never reach their goal.

use std::collections::{BTreeSet, HashMap};

use super::{Cycle, EdgeId, EdgeKind, Graph, NodeId, Reason};

pub(super) type Nodes = BTreeSet<NodeId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Free,
    /// Held for good if the assumed edges are real.
    AtRisk,
    Blocked,
}

#[derive(Debug)]
pub struct Solution {
    blocked: Nodes,
    /// Includes the blocked ones.
    at_risk: Nodes,
    /// Certain ones first.
    pub cycles: Vec<Cycle>,
}

impl Graph {
    pub fn solve(&self) -> Solution {
        let all: Nodes = self.ids().collect();
        let at_risk = self.stuck_with(&all, &|_| true, &|_| true);
        let blocked = self.stuck_with(&at_risk, &|edge| self.edge(edge).because.certain, &|end| end.certain);
        let cycles = self.cycles(&blocked, &at_risk);
        Solution { blocked, at_risk, cycles }
    }

    /// The nodes of `among` that hold each other for good through the edges that `counts` accepts, if every other
    /// node is free and nothing is a dead end. Answers "would cutting these edges end the cycle?".
    pub fn stuck(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Nodes {
        self.stuck_with(among, counts, &|_| false)
    }

    fn stuck_with(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool, ends: &dyn Fn(&Reason) -> bool) -> Nodes {
        // Each node's open waits, and whether it still lacks an alternative.
        let mut open: HashMap<NodeId, (usize, bool)> = HashMap::with_capacity(among.len());
        let mut freed: Vec<NodeId> = Vec::new();
        for &id in among {
            let holding = self.holding(id, among, counts);
            let waits = holding.iter().filter(|edge| self.edge(**edge).edge_kind == EdgeKind::Required).count();
            let left = (waits + usize::from(self.dead_end(id).is_some_and(ends)), holding.len() > waits);
            if left == (0, false) {
                freed.push(id);
            } else {
                open.insert(id, left);
            }
        }
        while let Some(id) = freed.pop() {
            for edge in self.incoming(id).iter().filter(|edge| counts(**edge)).map(|edge| self.edge(*edge)) {
                let Some(left) = open.get_mut(&edge.from) else { continue };
                match edge.edge_kind {
                    EdgeKind::Required => left.0 -= 1,
                    EdgeKind::AnyOf => left.1 = false,
                    EdgeKind::Ordering => continue,
                }
                if *left == (0, false) {
                    open.remove(&edge.from);
                    freed.push(edge.from);
                }
            }
        }
        open.into_keys().collect()
    }

    /// The edges by which `stuck` nodes hold this one. Alternatives hold only when all of them do.
    pub(super) fn holding(&self, id: NodeId, stuck: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Vec<EdgeId> {
        let edges = || self.outgoing(id).iter().copied();
        let unmet = |edge: EdgeId| counts(edge) && stuck.contains(&self.edge(edge).to);
        let no_alternative = edges().filter(|edge| self.edge(*edge).edge_kind == EdgeKind::AnyOf).all(unmet);
        edges()
            .filter(|edge| match self.edge(*edge).edge_kind {
                EdgeKind::Required => unmet(*edge),
                EdgeKind::AnyOf => no_alternative,
                EdgeKind::Ordering => false,
            })
            .collect()
    }
}

impl Solution {
    pub fn state(&self, id: NodeId) -> State {
        if self.blocked.contains(&id) {
            State::Blocked
        } else if self.at_risk.contains(&id) {
            State::AtRisk
        } else {
            State::Free
        }
    }

    /// The nodes that are held because this one is, at its level of certainty.
    pub fn victims(&self, graph: &Graph, id: NodeId) -> Vec<NodeId> {
        let blocked = self.blocked.contains(&id);
        let stuck = if blocked { &self.blocked } else { &self.at_risk };
        graph.victims(&Nodes::from([id]), stuck, &|edge| !blocked || graph.edge(edge).because.certain)
    }
}
