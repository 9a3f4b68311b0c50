//! The search for few edges whose removal frees nodes that hold each other.
//!
//! Solving the nodes anew for each choice would cost the square of the edges. So choices are ruled out by the loops
//! that they miss, and one is taken back after a search around its own edges only.

use std::collections::VecDeque;

use super::solve::{Nodes, lookup};
use super::{Edge, EdgeId, EdgeKind, Graph, NodeId};
use crate::model::{FastMap, FastSet};

impl Graph {
    /// Each choice takes some edges out of those that `counts` accepts. Gives the position of the first choice that
    /// frees all of `among` alone; else a set from which none can be dropped, sparing the later ones first. `None` if
    /// all of them together are not enough.
    pub fn smallest_cut(
        &self,
        among: &Nodes,
        counts: &dyn Fn(EdgeId) -> bool,
        choices: &[&[EdgeId]],
    ) -> Option<Vec<usize>> {
        let mut cut = Cut::new(self, among, counts, choices);
        if !cut.stuck().is_empty() {
            return None;
        }
        if let Some(position) = self.first_that_is_enough(among, counts, choices) {
            return Some(vec![position]);
        }
        let mut needed: Vec<usize> = Vec::new();
        for (position, edges) in choices.iter().enumerate().rev() {
            if !cut.spare(edges) {
                needed.push(position);
            }
        }
        needed.reverse();
        Some(needed)
    }

    fn first_that_is_enough(
        &self,
        among: &Nodes,
        counts: &dyn Fn(EdgeId) -> bool,
        choices: &[&[EdgeId]],
    ) -> Option<usize> {
        let mut candidates: VecDeque<(usize, &[EdgeId])> = choices.iter().copied().enumerate().collect();
        while let Some((position, edges)) = candidates.pop_front() {
            let removed: FastSet<EdgeId> = edges.iter().copied().collect();
            let remains = |edge: EdgeId| counts(edge) && !removed.contains(&edge);
            let stuck = self.stuck(among, &remains);
            if stuck.is_empty() {
                return Some(position);
            }
            let trap = self.trap(&stuck, &remains);
            candidates.retain(|(_, edges)| edges.iter().any(|edge| trap.contains(edge)));
        }
        None
    }

    /// A few edges that are enough to hold some of these nodes, so that every cut must take one of them out.
    fn trap(&self, stuck: &Nodes, counts: &dyn Fn(EdgeId) -> bool) -> FastSet<EdgeId> {
        let within = lookup(stuck);
        let mut edges = FastSet::default();
        let mut seen: FastSet<NodeId> = FastSet::default();
        let mut pending: Vec<NodeId> = stuck.first().copied().into_iter().collect();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let mut holding = self.holding(id, &within, counts);
            if let Some(&required) = holding.iter().find(|edge| self.edge(**edge).kind == EdgeKind::Required) {
                holding = vec![required];
            }
            pending.extend(holding.iter().map(|edge| self.edge(*edge).to));
            edges.extend(holding);
        }
        edges
    }
}

/// The nodes, with some choices made. Between two calls, nothing is stuck.
struct Cut<'a> {
    graph: &'a Graph,
    among: &'a Nodes,
    counts: &'a dyn Fn(EdgeId) -> bool,
    /// How many of the choices take each edge out.
    removals: FastMap<EdgeId, usize>,
    /// The edges that are left between the nodes.
    forward: Arcs,
    backward: Arcs,
}

type Arcs = FastMap<NodeId, Vec<Step>>;

#[derive(Clone, Copy)]
struct Step {
    to: NodeId,
    /// Whether this edge alone holds the waiting node, as long as the other one is stuck.
    is_firm: bool,
}

impl<'a> Cut<'a> {
    fn new(graph: &'a Graph, among: &'a Nodes, counts: &'a dyn Fn(EdgeId) -> bool, choices: &[&[EdgeId]]) -> Cut<'a> {
        let mut removals: FastMap<EdgeId, usize> = FastMap::default();
        for &edge in choices.iter().copied().flatten() {
            *removals.entry(edge).or_default() += 1;
        }
        Cut { graph, among, counts, removals, forward: Arcs::default(), backward: Arcs::default() }
    }

    fn remains(&self, edge: EdgeId) -> bool {
        (self.counts)(edge) && self.removals.get(&edge).is_none_or(|removals| *removals == 0)
    }

    fn stuck(&self) -> Nodes {
        self.graph.stuck(self.among, &|edge| self.remains(edge))
    }

    /// Takes a choice back, unless something would then be stuck.
    fn spare(&mut self, edges: &[EdgeId]) -> bool {
        if self.forward.is_empty() {
            self.add_remaining_edges();
        }
        let mut restored: Vec<&Edge> = Vec::new();
        for &edge in edges {
            self.removals.entry(edge).and_modify(|removals| *removals -= 1);
            if self.remains(edge) && self.add(self.graph.edge(edge)) {
                restored.push(self.graph.edge(edge));
            }
        }
        // Whatever is stuck now lies on a loop through one of these edges. A loop may still open by an alternative.
        let is_firm_loop = |edge: &&Edge| self.is_firm(edge) && self.has_path(edge.to, edge.from, |step| step.is_firm);
        let is_free = !restored.iter().any(|edge| self.has_path(edge.to, edge.from, |_| true))
            || (!restored.iter().any(is_firm_loop) && self.stuck().is_empty());
        if !is_free {
            for &edge in edges {
                self.removals.entry(edge).and_modify(|removals| *removals += 1);
            }
            for edge in restored {
                self.forward.entry(edge.from).or_default().pop();
                self.backward.entry(edge.to).or_default().pop();
            }
        }
        is_free
    }

    fn add_remaining_edges(&mut self) {
        for &id in self.among {
            self.forward.entry(id).or_default();
        }
        for &edge in self.among.iter().flat_map(|id| self.graph.outgoing(*id)) {
            if self.remains(edge) {
                self.add(self.graph.edge(edge));
            }
        }
    }

    /// Says whether the edge is a wait between two of the nodes.
    fn add(&mut self, edge: &Edge) -> bool {
        let is_within = self.forward.contains_key(&edge.from) && self.forward.contains_key(&edge.to);
        if !is_within || edge.kind == EdgeKind::Ordering {
            return false;
        }
        let is_firm = self.is_firm(edge);
        self.forward.entry(edge.from).or_default().push(Step { to: edge.to, is_firm });
        self.backward.entry(edge.to).or_default().push(Step { to: edge.from, is_firm });
        true
    }

    fn is_firm(&self, edge: &Edge) -> bool {
        if edge.kind == EdgeKind::Required {
            return true;
        }
        let edges = self.graph.outgoing(edge.from).iter();
        edges.filter(|other| self.graph.edge(**other).kind == EdgeKind::AnyOf).count() == self.graph.quorum(edge.from)
    }

    /// Searches from both ends in turn, so that it costs no more than the smaller side.
    fn has_path(&self, from: NodeId, to: NodeId, may_take: impl Fn(&Step) -> bool) -> bool {
        if from == to {
            return true;
        }
        let mut ahead = Search::new(from, &self.forward);
        let mut behind = Search::new(to, &self.backward);
        loop {
            let (own, other) = if ahead.steps <= behind.steps { (&mut ahead, &behind) } else { (&mut behind, &ahead) };
            let Some(id) = own.pending.pop_front() else { return false };
            for step in own.arcs.get(&id).into_iter().flatten().filter(|step| may_take(step)) {
                own.steps += 1;
                if other.seen.contains(&step.to) {
                    return true;
                }
                if own.seen.insert(step.to) {
                    own.pending.push_back(step.to);
                }
            }
        }
    }
}

struct Search<'a> {
    arcs: &'a Arcs,
    seen: FastSet<NodeId>,
    pending: VecDeque<NodeId>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(start: NodeId, arcs: &'a Arcs) -> Search<'a> {
        Search { arcs, seen: FastSet::from_iter([start]), pending: VecDeque::from([start]), steps: 0 }
    }
}
