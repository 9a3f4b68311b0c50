//! The source of edges for maintenance that is under way: drains, rollouts, and nodes that are lost.
//!
//! Each analysis here tells what it finds as a [`Story`]. A rule prints that as its chain and `why` adds it to the
//! graph, so the two cannot disagree.

mod drains;
pub mod evictions;
mod leftovers;
pub mod lost_nodes;
pub mod rollouts;
mod unplaced;

use std::sync::Arc;

use super::cause::{BlockReason, Cause};
use super::draft::Draft;
use super::scenario::Inputs;
use crate::graph::{EdgeKind, Goal, Link, Node, NodeId, Reason};
use crate::kinds::{Kind, Pod, Workload, is_made_by};
use crate::model::{Assumption, Depth, Object, ObjectRef, kinds};

pub const DRAINED: Goal = Goal::of("drained");
pub const ROLLED_OUT: Goal = Goal::of("rolled out");
pub const ALLOWING: Goal = Goal::of("allowing");
const READY: Goal = Goal::of("ready");

/// A chain of waits that closes on itself, or ends in a cause.
#[derive(Default)]
pub struct Story {
    pub links: Vec<Link>,
    pub causes: Vec<Cause>,
}

impl Story {
    /// `words` are completed by the name of what is waited for.
    fn link(&mut self, from: &Node, words: impl Into<String>, to: &Node) -> &mut Reason {
        let reason = Reason::naming(words.into(), &to.object);
        self.links.push(Link { from: from.clone(), to: to.clone(), kind: EdgeKind::Required, reason });
        let last = self.links.len() - 1;
        &mut self.links[last].reason
    }

    /// With the links that its causes add.
    pub fn chain(&self) -> Vec<Link> {
        self.links.iter().cloned().chain(self.causes.iter().filter_map(Cause::link)).collect()
    }

    fn add_to(self, draft: &mut Draft) {
        let graph = &mut draft.waits.graph;
        for link in self.links {
            let (from, to) = (graph.add(link.from), graph.add(link.to));
            if !graph.outgoing(from).iter().any(|edge| graph.edge(*edge).to == to) {
                graph.connect(from, link.kind, to, link.reason);
            }
        }
        for cause in self.causes {
            if !draft.waits.causes.iter().any(|known| known.held == cause.held && known.reason == cause.reason) {
                draft.blame(cause);
            }
        }
    }
}

fn standstill(held: &Node, reason: Reason) -> Cause {
    Cause::of(held.clone(), BlockReason::Standstill, reason)
}

fn ready(pod: &ObjectRef) -> Node {
    Node::new(pod, READY)
}

/// The goal that maintenance gives an object of this kind, beside working.
pub fn goal_of(id: &ObjectRef) -> Option<Goal> {
    let goals = [(kinds::NODE, DRAINED), (kinds::DEPLOYMENT, ROLLED_OUT), (kinds::DISRUPTION_BUDGET, ALLOWING)];
    goals.into_iter().find(|(kind, _)| id.is(kind)).map(|(_, goal)| goal)
}

pub(super) fn expand(inputs: &Inputs, draft: &mut Draft, id: NodeId, object: &Arc<Object>) {
    if object.id.is(&kinds::NODE) {
        drains::expand(inputs, draft, id, object);
    } else if object.id.is(&kinds::DEPLOYMENT) {
        if let Some(stall) = rollouts::of(inputs, object).filter(|stall| stall.pods.is_some()) {
            stall.story().add_to(draft);
        }
    } else {
        for blockage in evictions::in_namespace(inputs, &object.id.namespace).iter() {
            if blockage.budgets.iter().any(|budget| budget.object.id == object.id) {
                blockage.story_of_budget(&object.id, None).add_to(draft);
            }
        }
    }
}

/// What maintenance has to do with a pod that is not ready.
pub(super) fn pod(inputs: &Inputs, draft: &mut Draft, object: &Arc<Object>, pod: &Pod) {
    let view = inputs.view;
    let mut story = Story::default();
    let may_lack_volume = pod.spec.node().is_some() && pod.is_pending() && pod.spec.claims().next().is_some();
    if may_lack_volume || pod.is_unschedulable() {
        story = lost_nodes::story_of_pod(inputs, &object.id);
    }
    for deployment in view.snapshot.list(&kinds::DEPLOYMENT, &object.id.namespace) {
        if pod.is_pending()
            && (object.controller().is_none() || is_made_by(object, deployment))
            && let Some(stall) = rollouts::of(inputs, deployment)
            && stall.pods.as_ref().is_some_and(|pods| pods.new == object.id)
        {
            story = stall.story();
        }
    }
    if story.links.is_empty()
        && pod.is_unschedulable()
        && !drains::cordoned(view).is_empty()
        && let Some(unplaced) = unplaced::Unplaced::of(view, object).filter(|it| !it.cordoned.is_empty())
    {
        let doubt = Assumption::of("stays-cordoned", "no node is uncordoned or added");
        story.causes.push(unplaced.cause(&object.id).assuming(doubt));
    }
    story.add_to(draft);
}

/// A StatefulSet's next pod has the name of the old one, so it waits for as long as a lost node holds that.
pub(super) fn stateful_set(inputs: &Inputs, draft: &mut Draft, set: &Workload) {
    let Some(object) = inputs.view.find(&set.id, Depth::Metadata).found() else { return };
    for loss in lost_nodes::all(inputs).iter() {
        for held in loss.pods.iter().filter(|held| is_made_by(&held.pod, object)) {
            loss.story(held).add_to(draft);
        }
    }
}

/// Whether the object has existed for longer than a start may take.
fn is_overdue(inputs: &Inputs, object: &Object) -> bool {
    object.created.is_some_and(|created| inputs.has_lasted(inputs.view.now.duration_since(created)))
}

fn node_of(pod: &Object) -> Option<ObjectRef> {
    Some(kinds::NODE.object("", Pod::of(pod)?.spec.node()?))
}
