//! What must be seen to move before a fix counts as having worked.

use crate::backends::Workload;
use crate::graph::{self, Goal, Node};
use crate::model::{ObjectRef, kinds};
use crate::plan::{State, Until};
use crate::rules::{Context, Finding};
use crate::waits::deletion;

/// What the finding holds now and nothing holds on the fixed copy. What something else holds too will not move yet.
pub fn expected(before: &Context, copy: &Context, finding: &Finding) -> Vec<Until> {
    let is_closed_cycle = finding.closed_now == Some(true);
    let is_free = |id: &ObjectRef, goal: Goal| {
        let start = copy.cold_start();
        start.graph.find(&Node::new(id, goal)).is_some_and(|node| start.solution.state(node) == graph::State::Free)
    };
    let state = |id: &ObjectRef| {
        let object = before.view.snapshot.get(id).filter(|object| object.from_server)?;
        if object.deleted.is_some() {
            return deletion::will_finish(copy.view, copy.packs, id).then_some(State::Gone);
        }
        if Workload::of(object).is_some() {
            return (!still_runs(before, finding, id) && is_free(id, Goal::RUNNING)).then_some(State::Running);
        }
        (is_closed_cycle && id.is(&kinds::SERVICE) && is_free(id, Goal::SERVING)).then_some(State::Serving)
    };
    let held = finding.objects.iter().chain(&finding.affected);
    held.filter_map(|id| Some(Until { object: id.clone(), state: state(id)? })).collect()
}

/// Whether this is a workload that the finding has not brought down yet.
pub fn still_runs(context: &Context, finding: &Finding, id: &ObjectRef) -> bool {
    let object = context.view.snapshot.get(id).filter(|object| object.deleted.is_none());
    object.and_then(|object| Workload::of(object)).is_some_and(|workload| {
        finding.closed_now != Some(true) && (workload.ready != Some(0) || workload.failure.is_none())
    })
}
