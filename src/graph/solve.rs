//! Which nodes never reach their goal.

use std::collections::BTreeSet;

use super::{Certainty, Cycle, EdgeId, EdgeKind, Graph, NodeId};
use crate::model::{FastMap, FastSet};

pub(super) type Nodes = BTreeSet<NodeId>;
/// The same, for asking once for each edge whether a node is among them.
pub(super) type Lookup = FastSet<NodeId>;

pub(super) fn lookup(nodes: &Nodes) -> Lookup {
    nodes.iter().copied().collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Free,
    /// Held for good if the assumed edges are real.
    AtRisk,
    Blocked,
}

#[derive(Debug, Default)]
pub struct Solution {
    blocked: Lookup,
    /// Includes the blocked ones.
    at_risk: Lookup,
    /// Certain ones first.
    pub cycles: Vec<Cycle>,
}

/// What a node still lacks while the solver frees the others.
struct Lacking {
    /// Required waits that have not ended. A dead end counts as one that never does.
    waits: usize,
    alternatives: usize,
}

impl Lacking {
    fn is_nothing(&self) -> bool {
        self.waits == 0 && self.alternatives == 0
    }
}

impl Graph {
    pub fn solve(&self) -> Solution {
        let all: Nodes = self.ids().collect();
        let at_risk = self.stuck_with(&all, &|_| true, Some(Certainty::Assumed));
        let blocked = self.stuck_with(&at_risk, &|edge| self.edge(edge).reason.is_certain(), Some(Certainty::Certain));
        let cycles = self.cycles(&blocked, &at_risk);
        Solution { blocked: lookup(&blocked), at_risk: lookup(&at_risk), cycles }
    }

    /// The nodes of `among` that hold each other for good through the edges that `counts` accepts, if every other
    /// node is free and nothing is a dead end. Answers "would cutting these edges end the cycle?".
    pub fn stuck(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> Nodes {
        self.stuck_with(among, counts, None)
    }

    /// Frees each node that lacks nothing, then those that waited for it, and so on. What is left is stuck.
    /// Dead ends count from the given certainty up, or not at all.
    fn stuck_with(&self, among: &Nodes, counts: &dyn Fn(EdgeId) -> bool, dead_ends: Option<Certainty>) -> Nodes {
        let members = lookup(among);
        let mut held: FastMap<NodeId, Lacking> = FastMap::default();
        let mut freed: Vec<NodeId> = Vec::new();
        for &id in among {
            let mut lacking = self.lacking(id, &members, counts);
            if dead_ends.is_some() && self.dead_end(id) >= dead_ends {
                lacking.waits += 1;
            }
            if lacking.is_nothing() {
                freed.push(id);
            } else {
                held.insert(id, lacking);
            }
        }
        while !held.is_empty()
            && let Some(id) = freed.pop()
        {
            for &incoming in self.incoming(id) {
                let edge = self.edge(incoming);
                let Some(lacking) = held.get_mut(&edge.from).filter(|_| counts(incoming)) else { continue };
                match edge.kind {
                    EdgeKind::Required => lacking.waits -= 1,
                    EdgeKind::AnyOf => lacking.alternatives = lacking.alternatives.saturating_sub(1),
                    EdgeKind::Ordering => continue,
                }
                if lacking.is_nothing() {
                    held.remove(&edge.from);
                    freed.push(edge.from);
                }
            }
        }
        held.into_keys().collect()
    }

    /// Whether the node has fewer free alternatives than it needs.
    pub(super) fn lacks_alternatives(&self, id: NodeId, stuck: &Lookup, counts: &dyn Fn(EdgeId) -> bool) -> bool {
        self.lacking(id, stuck, counts).alternatives > 0
    }

    fn lacking(&self, id: NodeId, stuck: &Lookup, counts: &dyn Fn(EdgeId) -> bool) -> Lacking {
        let mut lacking = Lacking { waits: 0, alternatives: self.quorum(id) };
        for &edge in self.outgoing(id) {
            let is_unmet = stuck.contains(&self.edge(edge).to) && counts(edge);
            match self.edge(edge).kind {
                EdgeKind::Required if is_unmet => lacking.waits += 1,
                EdgeKind::AnyOf if !is_unmet => lacking.alternatives = lacking.alternatives.saturating_sub(1),
                _ => {}
            }
        }
        lacking
    }

    /// The edges by which `stuck` nodes hold this one. Alternatives hold only when too few of them are free.
    pub(super) fn holding(&self, id: NodeId, stuck: &Lookup, counts: &dyn Fn(EdgeId) -> bool) -> Vec<EdgeId> {
        let lacks_alternatives = self.lacks_alternatives(id, stuck, counts);
        let mut holding: Vec<EdgeId> = Vec::new();
        for &edge in self.outgoing(id) {
            let may_hold = match self.edge(edge).kind {
                EdgeKind::Required => true,
                EdgeKind::AnyOf => lacks_alternatives,
                EdgeKind::Ordering => false,
            };
            if may_hold && stuck.contains(&self.edge(edge).to) && counts(edge) {
                holding.push(edge);
            }
        }
        holding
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

    /// The edges by which this node is held, for certain or not.
    pub fn holding(&self, graph: &Graph, id: NodeId) -> Vec<EdgeId> {
        graph.holding(id, &self.at_risk, &|_| true)
    }

    /// The nodes that are held because this one is, at its level of certainty.
    pub fn victims(&self, graph: &Graph, id: NodeId) -> Vec<NodeId> {
        let cause = Nodes::from([id]);
        if self.blocked.contains(&id) {
            graph.victims(&cause, &self.blocked, &|edge| graph.edge(edge).reason.is_certain())
        } else {
            graph.victims(&cause, &self.at_risk, &|_| true)
        }
    }
}
