//! The order in which the free nodes reach their goals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};

use super::solve::Nodes;
use super::{EdgeKind, Graph, NodeId, Solution, State};

/// What still keeps a node from its wave.
#[derive(Default)]
struct Open {
    /// Waits, and orderings that lie on no loop.
    firm: usize,
    /// Orderings that lie on a loop, so that one of them may have to be given up.
    yielding: usize,
    lacks_alternative: bool,
}

impl Solution {
    /// Each node comes after all it waits for. A [`EdgeKind::Ordering`] edge is given up only to open a loop that it lies on.
    pub fn waves(&self, graph: &Graph) -> Vec<Vec<NodeId>> {
        let free: Nodes = graph.ids().filter(|id| self.state(*id) == State::Free).collect();
        let groups = graph.components(&free, |id| graph.outgoing(id).to_vec());
        let group: HashMap<NodeId, usize> =
            groups.iter().enumerate().flat_map(|(number, ids)| ids.iter().map(move |id| (*id, number))).collect();
        let mut open: HashMap<NodeId, Open> = free.iter().map(|id| (*id, Open::default())).collect();
        let count = |open: &mut Open, edge_kind: EdgeKind, on_loop: bool, added: bool| {
            let counter = match edge_kind {
                EdgeKind::AnyOf => return open.lacks_alternative = added,
                EdgeKind::Ordering if on_loop => &mut open.yielding,
                EdgeKind::Required | EdgeKind::Ordering => &mut open.firm,
            };
            *counter = if added { *counter + 1 } else { *counter - 1 };
        };
        for edge in graph.edges.iter().filter(|edge| free.contains(&edge.to)) {
            if let Some(open) = open.get_mut(&edge.from) {
                count(open, edge.edge_kind, group.get(&edge.from) == group.get(&edge.to), true);
            }
        }

        let mut waves: BTreeMap<usize, Vec<NodeId>> = BTreeMap::new();
        // Nodes that have their wave, by the wave from which others may follow them.
        let mut placed: BinaryHeap<Reverse<(usize, NodeId)>> = BinaryHeap::new();
        let mut held_by_order: BTreeSet<NodeId> = BTreeSet::new();
        let (mut wave, mut changed) = (0, Vec::from_iter(free.iter().copied()));
        loop {
            for id in changed.drain(..) {
                match open.get(&id) {
                    Some(Open { firm: 0, lacks_alternative: false, yielding: 0 }) => {
                        open.remove(&id);
                        held_by_order.remove(&id);
                        let takes_a_wave = graph.vertices[id.0].takes_a_wave;
                        if takes_a_wave {
                            waves.entry(wave).or_default().push(id);
                        }
                        placed.push(Reverse((wave + usize::from(takes_a_wave), id)));
                    }
                    Some(Open { firm: 0, lacks_alternative: false, .. }) => drop(held_by_order.insert(id)),
                    _ => {}
                }
            }
            if let Some(Reverse((next, id))) = placed.pop() {
                wave = next;
                for edge in graph.incoming(id).iter().map(|edge| graph.edge(*edge)) {
                    if let Some(open) = open.get_mut(&edge.from) {
                        count(open, edge.edge_kind, group.get(&edge.from) == group.get(&edge.to), false);
                        changed.push(edge.from);
                    }
                }
            } else if let Some(id) = held_by_order.pop_first() {
                open.insert(id, Open::default());
                changed.push(id);
            } else {
                break;
            }
        }
        waves.values_mut().for_each(|wave| wave.sort_by_key(|id| graph.node(*id)));
        waves.into_values().collect()
    }
}
