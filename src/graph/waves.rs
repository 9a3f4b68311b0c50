//! The order in which the free nodes reach their goals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use super::solve::Nodes;
use super::{Edge, EdgeKind, Graph, NodeId, Solution, State};

/// What still keeps a node from its wave.
#[derive(Default)]
struct Open {
    /// Waits, and orderings that lie on no loop.
    firm: usize,
    /// Orderings that lie on a loop, so that one of them may have to be given up.
    yielding: usize,
    alternatives: usize,
}

/// The nodes that have no wave yet.
struct Unplaced {
    open: HashMap<NodeId, Open>,
    /// The number of each node's strongly connected component. An edge within one lies on a loop.
    component: HashMap<NodeId, usize>,
}

impl Unplaced {
    fn of(graph: &Graph, free: &Nodes) -> Unplaced {
        let mut unplaced = Unplaced { open: HashMap::new(), component: HashMap::new() };
        for (number, members) in graph.components(free, |id| graph.outgoing(id).to_vec()).iter().enumerate() {
            for &id in members {
                unplaced.component.insert(id, number);
                unplaced.open.insert(id, Open::default());
            }
        }
        for edge in graph.edges.iter().filter(|edge| free.contains(&edge.to)) {
            if let Some(counter) = unplaced.counter(edge) {
                *counter += 1;
            }
        }
        for (id, open) in &mut unplaced.open {
            open.alternatives = open.alternatives.min(graph.quorum(*id));
        }
        unplaced
    }

    /// Where the edge is counted, unless the waiting node has its wave.
    fn counter(&mut self, edge: &Edge) -> Option<&mut usize> {
        let is_on_loop = self.component.get(&edge.from) == self.component.get(&edge.to);
        let open = self.open.get_mut(&edge.from)?;
        Some(match edge.kind {
            EdgeKind::AnyOf => &mut open.alternatives,
            EdgeKind::Ordering if is_on_loop => &mut open.yielding,
            EdgeKind::Required | EdgeKind::Ordering => &mut open.firm,
        })
    }
}

impl Solution {
    /// Each node comes after all that it waits for. An ordering is given up only to open a loop that it lies on.
    pub fn waves(&self, graph: &Graph) -> Vec<Vec<NodeId>> {
        let free: Nodes = graph.ids().filter(|id| self.state(*id) == State::Free).collect();
        let mut unplaced = Unplaced::of(graph, &free);
        let mut waves: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
        // Nodes that have their wave, by the wave from which others may follow them.
        let mut placed: BinaryHeap<Reverse<(usize, NodeId)>> = BinaryHeap::new();
        let mut held_by_order: BTreeSet<NodeId> = BTreeSet::new();
        let mut changed: Vec<NodeId> = free.into_iter().collect();
        let mut wave: usize = 0;
        loop {
            for id in changed.drain(..) {
                let Some(Open { firm: 0, alternatives: 0, yielding }) = unplaced.open.get(&id) else { continue };
                if *yielding > 0 {
                    held_by_order.insert(id);
                    continue;
                }
                unplaced.open.remove(&id);
                held_by_order.remove(&id);
                if graph.vertices[id.0].takes_a_wave {
                    waves.entry(wave).or_default().push(id);
                    placed.push(Reverse((wave + 1, id)));
                } else {
                    placed.push(Reverse((wave, id)));
                }
            }
            if let Some(Reverse((next, id))) = placed.pop() {
                wave = next;
                for edge in graph.incoming(id).iter().map(|edge| graph.edge(*edge)) {
                    if let Some(counter) = unplaced.counter(edge) {
                        *counter = counter.saturating_sub(1);
                        changed.push(edge.from);
                    }
                }
            } else if let Some(id) = held_by_order.pop_first() {
                unplaced.open.insert(id, Open::default());
                changed.push(id);
            } else {
                break;
            }
        }
        for wave in waves.values_mut() {
            wave.sort_by_key(|id| graph.node(*id));
        }
        waves.into_values().collect()
    }
}
