use std::collections::{BTreeSet, HashMap};

use proptest::prelude::*;

use super::*;
use crate::model::{Assumption, kinds};

fn graph(size: usize, edges: &[(usize, EdgeKind, usize, bool)]) -> Graph {
    let mut graph = Graph::default();
    for number in 0..size {
        graph.add(Node::new(&kinds::POD.object("test", format!("{number:06}")), Goal::RUNNING));
    }
    for &(from, kind, to, certain) in edges {
        graph.connect(
            NodeId(from),
            kind,
            NodeId(to),
            Reason::new("test").assuming_all((!certain).then_some(Assumption::of("test", "it is so"))),
        );
    }
    graph
}

fn numbers<'a>(ids: impl IntoIterator<Item = &'a NodeId>) -> Vec<usize> {
    ids.into_iter().map(|id| id.0).collect()
}

#[test]
fn one_free_alternative_opens_a_loop() {
    let graph =
        graph(3, &[(0, EdgeKind::AnyOf, 1, true), (0, EdgeKind::AnyOf, 2, true), (1, EdgeKind::Required, 0, true)]);
    let solution = graph.solve();
    assert!(solution.cycles.is_empty());
    assert_eq!(solution.waves(&graph).iter().map(numbers).collect::<Vec<_>>(), [[2], [0], [1]]);
}

#[test]
fn a_loop_that_another_cycle_closes_is_that_cycles_victim() {
    let edges = [
        (0, EdgeKind::AnyOf, 1, true),
        (0, EdgeKind::AnyOf, 2, true),
        (1, EdgeKind::Required, 0, true),
        (2, EdgeKind::Required, 2, true),
    ];
    let cycles = graph(3, &edges).solve().cycles;
    assert_eq!(cycles.len(), 1);
    assert_eq!((numbers(&cycles[0].members), numbers(&cycles[0].victims)), (vec![2], vec![0, 1]));
}

#[test]
fn a_node_that_needs_two_of_three_waits_for_the_second() {
    let alternatives = [1, 2, 3].map(|to| (0, EdgeKind::AnyOf, to, true));
    let solve = |more: &[(usize, EdgeKind, usize, bool)]| {
        let mut graph = graph(4, &[&alternatives, more].concat());
        graph.require_at_least(NodeId(0), 2);
        let solution = graph.solve();
        let waves: Vec<_> = solution.waves(&graph).iter().map(numbers).collect();
        (waves, solution.cycles.iter().map(|cycle| numbers(&cycle.members)).collect::<Vec<_>>())
    };
    let (waves, cycles) = solve(&[(2, EdgeKind::Required, 1, true), (3, EdgeKind::Required, 0, true)]);
    assert_eq!((waves, cycles.len()), (vec![vec![1], vec![2], vec![0], vec![3]], 0));
    let (waves, cycles) = solve(&[(2, EdgeKind::Required, 0, true), (3, EdgeKind::Required, 0, true)]);
    assert_eq!((waves, cycles), (vec![vec![1]], vec![vec![0, 2, 3]]));
}

#[test]
fn an_assumed_edge_puts_at_risk_and_never_blocks() {
    let solution = graph(2, &[(0, EdgeKind::Required, 1, true), (1, EdgeKind::Required, 0, false)]).solve();
    assert_eq!(solution.state(NodeId(0)), State::AtRisk);
    assert_eq!(solution.cycles.iter().map(|cycle| cycle.certain).collect::<Vec<_>>(), [false]);
}

#[test]
fn a_chain_of_100_000_is_solved_open_and_closed() {
    let mut edges: Vec<_> = (1..100_000).map(|number| (number, EdgeKind::Required, number - 1, true)).collect();
    let open = graph(100_000, &edges);
    assert_eq!(open.solve().waves(&open).len(), 100_000);
    edges.push((0, EdgeKind::Required, 99_999, true));
    assert_eq!(graph(100_000, &edges).solve().cycles[0].members.len(), 100_000);
}

fn any_graph() -> impl Strategy<Value = Graph> {
    let kind = prop_oneof![Just(EdgeKind::Required), Just(EdgeKind::AnyOf), Just(EdgeKind::Ordering)];
    let edge = (0..10usize, kind, 0..10usize, prop::bool::weighted(0.8));
    prop::collection::vec(edge, 0..18).prop_map(|edges| graph(10, &edges))
}

/// The definition, applied until nothing changes.
fn free_by_definition(graph: &Graph, assume: bool) -> BTreeSet<NodeId> {
    let mut free = BTreeSet::new();
    for _ in graph.ids() {
        for id in graph.ids() {
            let met = |kind: EdgeKind| -> Vec<bool> {
                let edges = graph.edges.iter().filter(|edge| edge.from == id && edge.kind == kind);
                edges.map(|edge| free.contains(&edge.to) || !(assume || edge.reason.is_certain())).collect()
            };
            if !met(EdgeKind::Required).contains(&false)
                && (met(EdgeKind::AnyOf).is_empty() || met(EdgeKind::AnyOf).contains(&true))
            {
                free.insert(id);
            }
        }
    }
    free
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_stuck_node_is_in_a_reported_cycle_or_behind_one(graph in any_graph()) {
        let solution = graph.solve();
        let (surely_free, maybe_free) = (free_by_definition(&graph, true), free_by_definition(&graph, false));
        for id in graph.ids() {
            let expected = match (surely_free.contains(&id), maybe_free.contains(&id)) {
                (true, _) => State::Free,
                (_, true) => State::AtRisk,
                _ => State::Blocked,
            };
            prop_assert_eq!(solution.state(id), expected);
            let named = |cycle: &Cycle| cycle.certain && (cycle.members.contains(&id) || cycle.victims.contains(&id));
            prop_assert_eq!(solution.cycles.iter().any(named), expected == State::Blocked);
        }
        prop_assert_eq!(solution.cycles.is_empty(), surely_free.len() == 10);
    }

    #[test]
    fn waves_respect_every_wait_and_every_ordering_off_a_loop(graph in any_graph()) {
        let waves = graph.solve().waves(&graph);
        let wave: HashMap<NodeId, usize> =
            waves.iter().enumerate().flat_map(|(number, ids)| ids.iter().map(move |id| (*id, number))).collect();
        let free = free_by_definition(&graph, true);
        prop_assert_eq!(&wave.keys().copied().collect::<BTreeSet<_>>(), &free);
        let loops = graph.components(&free, |id| graph.outgoing(id).to_vec());
        let earlier = |edge: &Edge| wave.get(&edge.to).is_some_and(|to| *to < wave[&edge.from]);
        for edge in graph.edges.iter().filter(|edge| free.contains(&edge.from)) {
            let on_loop = loops.iter().any(|nodes| nodes.contains(&edge.from) && nodes.contains(&edge.to));
            let respected = match edge.kind {
                EdgeKind::Required => earlier(edge),
                EdgeKind::AnyOf => graph.edges.iter().any(|each| each.from == edge.from && each.kind == EdgeKind::AnyOf && earlier(each)),
                EdgeKind::Ordering => earlier(edge) || on_loop || !free.contains(&edge.to),
            };
            prop_assert!(respected);
        }
    }
}

/// What [`Graph::smallest_cut`] promises, by solving the whole graph for each question.
fn smallest_cut_by_definition(graph: &Graph, choices: &[&[EdgeId]]) -> Option<Vec<usize>> {
    let is_enough = |chosen: &[usize]| {
        let remains = |edge: EdgeId| !chosen.iter().any(|position| choices[*position].contains(&edge));
        graph.stuck(&graph.ids().collect(), &remains).is_empty()
    };
    let mut chosen: Vec<usize> = (0..choices.len()).collect();
    if let Some(single) = chosen.iter().find(|position| is_enough(&[**position])) {
        return Some(vec![*single]);
    }
    for position in (0..choices.len()).rev() {
        let others: Vec<usize> = chosen.iter().copied().filter(|other| *other != position).collect();
        if is_enough(&others) {
            chosen = others;
        }
    }
    is_enough(&chosen).then_some(chosen)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_search_for_a_cut_chooses_as_its_definition_does(
        edges in prop::collection::vec((0..6usize, any::<bool>(), 0..6usize), 14),
        choices in prop::collection::vec(prop::collection::btree_set(0..14usize, 1..3), 0..20),
    ) {
        let kind = |is_required| if is_required { EdgeKind::Required } else { EdgeKind::AnyOf };
        let graph = graph(6, &Vec::from_iter(edges.into_iter().map(|(from, firm, to)| (from, kind(firm), to, true))));
        let choices: Vec<Vec<EdgeId>> = choices.into_iter().map(|edges| edges.into_iter().map(EdgeId).collect()).collect();
        let choices: Vec<&[EdgeId]> = choices.iter().map(Vec::as_slice).collect();
        let found = graph.smallest_cut(&graph.ids().collect(), &|_| true, &choices);
        prop_assert_eq!(found, smallest_cut_by_definition(&graph, &choices));
    }
}
