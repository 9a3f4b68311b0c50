//! What must be seen to move before a fix counts as having worked.

use std::collections::BTreeSet;

use crate::backends::Workload;
use crate::graph::{self, Goal, Node};
use crate::model::{ObjectRef, kinds};
use crate::plan::{State, Until};
use crate::rules::{Context, Finding};
use crate::waits::deletion;

/// What the finding holds now and nothing holds on the fixed copy. What something else holds too will not move yet.
pub fn expected(before: &Context, copy: &Context, finding: &Finding) -> Vec<Until> {
    let stay_down = down_for_other_reasons(before, finding);
    let mut expected = Vec::new();
    for id in finding.involved().filter(|id| !stay_down.contains(id)) {
        if let Some(state) = next_state(before, copy, finding, id) {
            expected.push(Until { object: id.clone(), state });
        }
    }
    expected
}

/// The victims that are down, and lack something else too, such as their ServiceAccount. A trial cannot tell, since it
/// forgets their status and so takes them for manifests, which may leave such things out.
pub fn down_for_other_reasons(context: &Context, finding: &Finding) -> BTreeSet<ObjectRef> {
    let is_down = |id: &&ObjectRef| {
        let object = context.view.snapshot.get(id).filter(|object| object.from_server && object.deleted.is_none());
        object.is_some_and(|object| Workload::of(object).is_some()) && !still_runs(context, finding, id)
    };
    let mut down: BTreeSet<ObjectRef> = finding.affected.iter().filter(is_down).cloned().collect();
    if down.is_empty() {
        return down;
    }
    let start = context.cold_start();
    let mut held = BTreeSet::new();
    for (node, _) in start.dead_ends() {
        if !finding.objects.contains(&start.graph.node(node).object) {
            held.extend(start.graph.objects(start.solution.victims(&start.graph, node).into_iter().chain([node])));
        }
    }
    down.retain(|id| held.contains(id));
    down
}

fn next_state(before: &Context, copy: &Context, finding: &Finding, id: &ObjectRef) -> Option<State> {
    // A manifest has no state to leave.
    let object = before.view.snapshot.get(id).filter(|object| object.from_server)?;
    if object.deleted.is_some() {
        deletion::will_finish(copy.view, copy.packs, id).then_some(State::Gone)
    } else if Workload::of(object).is_some() {
        (!still_runs(before, finding, id) && is_free(copy, id, Goal::RUNNING)).then_some(State::Running)
    } else if id.is(&kinds::SERVICE) && finding.closed_now == Some(true) {
        is_free(copy, id, Goal::SERVING).then_some(State::Serving)
    } else {
        None
    }
}

fn is_free(context: &Context, id: &ObjectRef, goal: Goal) -> bool {
    let start = context.cold_start();
    start.graph.find(&Node::new(id, goal)).is_some_and(|node| start.solution.state(node) == graph::State::Free)
}

/// Whether this is a workload that the finding has not brought down yet.
pub fn still_runs(context: &Context, finding: &Finding, id: &ObjectRef) -> bool {
    let object = context.view.snapshot.get(id).filter(|object| object.deleted.is_none());
    let Some(workload) = object.and_then(|object| Workload::of(object)) else { return false };
    let is_refused = workload.ready == Some(0) && workload.failure.is_some();
    !is_refused && finding.closed_now != Some(true)
}
