//! Tells one object's part of a model: what it waits for, down to the root causes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::cause::{BlockReason, Cause, Weight};

use super::explanation::{Explanation, Question, Root, Verdict};
use super::model::Waits;
use crate::graph::{Clause, Cycle, EdgeId, Goal, Link, NodeId, State};
use crate::model::ObjectRef;

/// Tells the whole of a model under the name `object`.
pub(super) fn summarise(waits: &Waits, object: &ObjectRef, question: Question) -> Explanation {
    let part = Part::of(waits);
    let mut causes: Vec<&Cause> = waits.telling_causes();
    causes.retain(|cause| waits.graph.find(&cause.held).is_some_and(|node| part.nodes.contains(&node)));
    let cycles: Vec<&Cycle> =
        waits.solution.cycles.iter().filter(|cycle| cycle.members.iter().any(|id| part.nodes.contains(id))).collect();

    let weights = causes.iter().map(|cause| cause.weight()).chain(cycles.iter().map(|cycle| weight_of(cycle)));
    let gravest: Weight = weights.max().unwrap_or(Weight::Passing);
    let verdict = match part.state {
        State::Blocked => Verdict::Stuck,
        State::AtRisk => Verdict::Unknown,
        State::Free if gravest == Weight::Passing && question != Question::Deletion => Verdict::Free,
        State::Free => Verdict::Waiting,
    };
    if gravest > Weight::Passing {
        // Healthy controllers explain nothing while something else is wrong.
        causes.retain(|cause| cause.weight() > Weight::Passing || cause.trouble == BlockReason::Skips);
    }
    causes.sort_by_key(|cause| Reverse(cause.weight()));

    let mut roots: Vec<Root> = cycles.iter().map(|cycle| root_of_cycle(waits, cycle, gravest)).collect();
    roots.extend(roots_of(&causes, gravest));
    let mut root_causes: BTreeSet<ObjectRef> = BTreeSet::new();
    if verdict != Verdict::Free {
        root_causes.extend(roots.iter().filter(|root| root.decisive).flat_map(|root| root.objects.clone()));
    }
    let mut trails: Vec<(ObjectRef, String)> = Vec::new();
    for cause in &causes {
        if let (BlockReason::Elsewhere(role), Some(twin)) = (&cause.trouble, cause.culprit()) {
            trails.push((twin.clone(), role.clone()));
        }
    }
    Explanation {
        object: object.clone(),
        question,
        verdict,
        chain: chain(waits, &part, &causes, &cycles),
        root_causes: root_causes.into_iter().collect(),
        causes: roots,
        dependents: Vec::new(),
        trails,
        writes: waits.writes.clone(),
    }
}

/// What matters to the nodes that a model has grown from. A wait that has ended does not, nor does an alternative
/// where another is free.
struct Part {
    nodes: HashSet<NodeId>,
    edges: HashSet<EdgeId>,
    /// The worst of the first nodes' states.
    state: State,
}

impl Part {
    fn of(waits: &Waits) -> Part {
        let graph = &waits.graph;
        // Every deletion in the model was asked about, or goes along with one that was.
        let is_first = |id: &NodeId| waits.starts.contains(id) || graph.node(*id).goal == Goal::GONE;
        let mut pending: Vec<NodeId> = graph.ids().filter(is_first).collect();
        let state = pending.iter().map(|id| waits.solution.state(*id)).max().unwrap_or(State::Free);
        let mut part = Part { nodes: pending.iter().copied().collect(), edges: HashSet::new(), state };
        while let Some(id) = pending.pop() {
            // A deletion that will finish is still worth telling, with the controllers that it waits for meanwhile.
            let is_deletion = graph.node(id).goal == Goal::GONE;
            let edges = if is_deletion { graph.outgoing(id).to_vec() } else { waits.solution.holding(graph, id) };
            for edge in edges {
                part.edges.insert(edge);
                if part.nodes.insert(graph.edge(edge).to) {
                    pending.push(graph.edge(edge).to);
                }
            }
        }
        part
    }
}

fn weight_of(cycle: &Cycle) -> Weight {
    if cycle.certain { Weight::Stuck } else { Weight::Doubtful }
}

fn root_of_cycle(waits: &Waits, cycle: &Cycle, gravest: Weight) -> Root {
    let members = waits.graph.objects(cycle.members.iter().copied());
    let workloads = waits.workloads_among(&cycle.members);
    Root {
        holds: if workloads.is_empty() { members.clone() } else { workloads },
        reason: "it is on a cycle of waits, which never ends by itself".into(),
        certain: cycle.certain,
        decisive: weight_of(cycle) == gravest,
        trouble: None,
        objects: members,
        evidence: Vec::new(),
        advice: waits.advice_on(cycle),
    }
}

/// One root for the causes that hold their objects alike.
fn roots_of(causes: &[&Cause], gravest: Weight) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    let mut positions: HashMap<(&Clause, Weight), usize> = HashMap::new();
    for cause in causes {
        let mut position = roots.len();
        // What is down for reasons of its own shares no cause with the next thing that is.
        if cause.trouble != BlockReason::Down {
            position = *positions.entry((&cause.reason.clause, cause.weight())).or_insert(position);
        }
        if position == roots.len() {
            roots.push(Root {
                holds: Vec::new(),
                reason: cause.reason.to_string(),
                certain: cause.is_certain(),
                decisive: cause.weight() == gravest,
                trouble: Some(cause.trouble.clone()),
                objects: Vec::new(),
                evidence: cause.reason.notes(),
                advice: cause.advice.clone(),
            });
        }
        if let Some(root) = roots.get_mut(position) {
            root.holds.push(cause.held.object.clone());
            root.objects.extend(cause.objects().into_iter().cloned());
        }
    }
    for root in &mut roots {
        let mut seen: HashSet<ObjectRef> = HashSet::new();
        root.objects.retain(|id| seen.insert(id.clone()));
    }
    roots
}

/// The edges that lead from the graph's first nodes to a cause or a cycle, nearest first, and the gravest first.
fn chain(waits: &Waits, part: &Part, causes: &[&Cause], cycles: &[&Cycle]) -> Vec<Link> {
    let graph = &waits.graph;
    let mut leaves: HashMap<NodeId, Vec<&Cause>> = HashMap::new();
    let mut ends: Vec<NodeId> = cycles.iter().flat_map(|cycle| &cycle.members).copied().collect();
    for cause in causes {
        let Some(node) = graph.find(&cause.held) else { continue };
        leaves.entry(node).or_default().push(cause);
        ends.push(node);
    }
    let ranks: HashMap<NodeId, usize> =
        waits.behind(ends).iter().enumerate().map(|(rank, waiter)| (waiter.node, rank)).collect();
    let mut queue: VecDeque<NodeId> = waits.starts.iter().copied().collect();
    let mut seen: HashSet<NodeId> = queue.iter().copied().collect();
    let mut links: Vec<Link> = Vec::new();
    while let Some(node) = queue.pop_front() {
        let mut onward: BTreeSet<(usize, EdgeId)> = BTreeSet::new();
        for edge in graph.outgoing(node).iter().filter(|edge| part.edges.contains(edge)) {
            onward.extend(ranks.get(&graph.edge(*edge).to).map(|rank| (*rank, *edge)));
        }
        for cause in leaves.get(&node).into_iter().flatten() {
            // Where the graph goes on behind a cause, its edge says the same.
            if !onward.iter().any(|(_, edge)| Some(*edge) == cause.onward) {
                links.extend(cause.link());
            }
        }
        for (_, edge) in onward {
            links.push(graph.link(edge));
            if seen.insert(graph.edge(edge).to) {
                queue.push_back(graph.edge(edge).to);
            }
        }
    }
    links
}
