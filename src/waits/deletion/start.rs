//! `why` for a workload that is down: the part of the cold-start graph that is down now too.

use std::collections::{BTreeSet, VecDeque};

use super::cause::BlockReason;
use super::why::{Explanation, Question, Root, Verdict};
use crate::backends::{Workload, service_health};
use crate::graph::{EdgeId, EdgeKind, Goal, NodeId, State};
use crate::model::prose::kubectl;
use crate::model::{Object, View, kinds};
use crate::packs::Packs;
use crate::waits::startup::{ColdStart, RegistryHost};

/// `None` if the object is no workload, runs, or waits for nothing that is known to be down.
pub fn explain_start(view: &View, packs: &Packs, registries: &[RegistryHost], object: &Object) -> Option<Explanation> {
    let is_down =
        |workload: &Workload| object.deleted.is_none() && workload.replicas > 0 && workload.ready.unwrap_or(0) == 0;
    let workload = Workload::of(object).filter(|workload| is_down(workload))?;
    let cold = ColdStart::of(view, packs, registries, None);
    let (graph, first) = (&cold.graph, cold.workload(&object.id)?);
    let edges = waits_of(view, &cold, first);
    if edges.is_empty() && graph.dead_end(first).is_none() {
        return None;
    }

    let nodes: BTreeSet<NodeId> = edges.iter().map(|edge| graph.edge(*edge).to).chain([first]).collect();
    let root = |holds: Vec<_>, reason: String, certain: bool, trouble: Option<BlockReason>| Root {
        objects: holds.clone(),
        holds,
        reason,
        certain,
        decisive: true,
        trouble,
        evidence: Vec::new(),
        advice: Vec::new(),
    };
    let mut causes: Vec<Root> = Vec::new();
    for members in graph.deadlocks(&nodes, &|edge| edges.contains(&edge)) {
        let certain = members.iter().all(|id| cold.solution.state(*id) == State::Blocked);
        let reason = "it is on a cycle of waits, which never ends by itself".into();
        let cycle = root(graph.objects(members.iter().copied()), reason, certain, None);
        let workloads = Some(cold.workloads_among(&members)).filter(|workloads| !workloads.is_empty());
        causes.push(Root { holds: workloads.unwrap_or_else(|| cycle.holds.clone()), ..cycle });
    }
    for id in nodes.iter().filter(|id| !edges.iter().any(|edge| graph.edge(*edge).from == **id)) {
        let (object, end) = (&graph.node(*id).object, graph.dead_end(*id));
        let reason = end.map_or("it is down, for a reason that lies outside this graph".into(), |end| end.to_string());
        let advice = end.is_none().then(|| format!("Look at it: {}", kubectl("describe", object, &[])));
        let cause =
            root(vec![object.clone()], reason, end.is_none_or(|end| end.is_certain()), Some(BlockReason::Broken));
        causes.push(Root { advice: advice.into_iter().collect(), ..cause });
    }
    if let (Some(cause), Some(failure)) = (causes.first_mut(), &workload.failure) {
        cause.evidence.push(format!("{} reports: {failure}", object.id));
    }
    let certain = causes.iter().any(|cause| cause.certain)
        && (edges.is_empty()
            || edges.iter().map(|edge| graph.edge(*edge)).any(|edge| edge.from == first && edge.reason.is_certain()));
    let root_causes: BTreeSet<_> = causes.iter().flat_map(|cause| cause.objects.clone()).collect();
    Some(Explanation {
        object: object.id.clone(),
        question: Question::Start,
        verdict: if certain { Verdict::Stuck } else { Verdict::Unknown },
        chain: edges.iter().map(|edge| graph.link(*edge)).collect(),
        root_causes: root_causes.into_iter().collect(),
        causes,
        dependents: Vec::new(),
        trails: Vec::new(),
        writes: Vec::new(),
    })
}

/// The edges from `first` that pass nothing that is up, and that end in something that is down.
fn waits_of(view: &View, cold: &ColdStart, first: NodeId) -> Vec<EdgeId> {
    let graph = &cold.graph;
    let (mut seen, mut queue, mut edges) = (BTreeSet::from([first]), VecDeque::from([first]), Vec::new());
    let mut down: Vec<NodeId> = Vec::new();
    while let Some(id) = queue.pop_front() {
        for edge in graph.outgoing(id).iter().copied().filter(|edge| graph.edge(*edge).kind != EdgeKind::Ordering) {
            let to = graph.edge(edge).to;
            let state = is_down(view, cold, to);
            if state != Some(false) {
                edges.push(edge);
                down.extend(state.map(|_| to));
                queue.extend(seen.insert(to).then_some(to));
            }
        }
    }
    let mut leads_there = BTreeSet::new();
    while let Some(id) = down.pop() {
        if leads_there.insert(id) {
            down.extend(edges.iter().map(|edge| graph.edge(*edge)).filter(|edge| edge.to == id).map(|edge| edge.from));
        }
    }
    edges.retain(|edge| leads_there.contains(&graph.edge(*edge).to));
    edges
}

/// `None` for what has no state of its own, such as a webhook. A manifest is down if it could never come up.
fn is_down(view: &View, cold: &ColdStart, id: NodeId) -> Option<bool> {
    let node = cold.graph.node(id);
    match view.snapshot.get(&node.object) {
        Some(object) if !object.from_server => Some(cold.solution.state(id) != State::Free),
        Some(object) if node.goal == Goal::RUNNING => Workload::of(object).map(|each| each.ready == Some(0)),
        _ if node.object.is(&kinds::SERVICE) => Some(service_health(view, &node.object, None).is_dead()),
        _ => cold.graph.dead_end(id).map(|_| true),
    }
}
