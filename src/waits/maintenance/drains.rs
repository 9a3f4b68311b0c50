//! What the drain of a cordoned node waits for now.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::{DRAINED, evictions, lost_nodes, node_of, standstill};
use crate::admission::{Request, Webhooks, policy_refusals};
use crate::disruption::budget::{Budgets, PodState};
use crate::disruption::strength::is_drained;
use crate::graph::{Clause, EdgeKind, Goal, Node, NodeId, Reason};
use crate::kinds::{Kind, NodeScheduling, Pod};
use crate::model::{Assumption, Depth, Object, ObjectRef, Text, View, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::scenario::Inputs;
use crate::waits::subject::Subject;

struct Cordoned(Rc<BTreeSet<ObjectRef>>);

pub fn cordoned(view: &View) -> Rc<BTreeSet<ObjectRef>> {
    let found = view.shared(|| {
        let nodes = view.list(&kinds::NODE, "", Depth::SelectedFields);
        let cordoned = nodes.filter(|node| NodeScheduling::of(node).is_some_and(|fields| fields.is_cordoned));
        Cordoned(Rc::new(cordoned.map(|node| node.id.clone()).collect()))
    });
    Rc::clone(&found.0)
}

pub fn expand(inputs: &Inputs, draft: &mut Draft, id: NodeId, node: &Object) {
    let view = inputs.view;
    for loss in lost_nodes::all(inputs).iter().filter(|loss| loss.node.id == node.id && loss.is_stuck()) {
        draft.blame(loss.cause_of_node());
    }
    if !cordoned(view).contains(&node.id) {
        return;
    }
    let all = view.list(&kinds::POD, "", Depth::SelectedFields);
    let pods: Vec<&Arc<Object>> =
        all.filter(|pod| is_drained(pod) && node_of(pod).as_ref() == Some(&node.id)).collect();
    let drained = Node::new(&node.id, DRAINED);
    let namespaces: BTreeSet<&Text> = pods.iter().map(|pod| &pod.id.namespace).collect();
    for namespace in namespaces {
        for blockage in evictions::in_namespace(inputs, namespace).iter() {
            if let Some(held) = blockage.held.iter().find(|held| held.node == node.id) {
                blockage.story(held).add_to(draft);
            }
        }
        if view.is_of_cluster() && Budgets::of(view, namespace).is_partial {
            draft.blame(Cause::of(
                drained.clone(),
                BlockReason::Unseen,
                Reason::new("its pods' budgets were not read"),
            ));
        }
    }
    let mut asked: BTreeSet<(ObjectRef, Text)> = BTreeSet::new();
    for pod in pods {
        if pod.deleted.is_some() {
            let reason = Reason::naming("its drain waits for the end of", &pod.id);
            draft.wait(id, EdgeKind::Required, Subject::Deletion(Arc::clone(pod)), reason);
            continue;
        }
        if pod.controller().is_none() && Pod::of(pod).is_some_and(|pod| !pod.is_finished()) {
            let reason = Reason::naming("kubectl evicts nothing while no controller would bring back", &pod.id)
                .assuming(Assumption::of("drain-not-forced", "the drain runs without --force"));
            draft.blame(standstill(&drained, reason).on(&pod.id, Goal::GONE));
        }
        admit_eviction(view, draft, id, pod, &mut asked);
    }
}

/// Each webhook and policy is named once for a node: `asked` holds those that have been.
fn admit_eviction(view: &View, draft: &mut Draft, id: NodeId, pod: &Object, asked: &mut BTreeSet<(ObjectRef, Text)>) {
    let budgets = Budgets::of(view, &pod.id.namespace);
    let eviction = Request::eviction(pod);
    for refusal in policy_refusals(view, &eviction, true) {
        if asked.insert((refusal.by.clone(), Text::EMPTY)) {
            let reason = Reason::new(format!("evicting {} is refused: {}", pod.id, refusal.reason));
            let held = draft.waits.graph.node(id).clone();
            let cause = Cause::of(held, BlockReason::Refused, reason.assuming_all(refusal.assumptions));
            draft.blame(Cause { related_objects: vec![refusal.by], ..cause });
        }
    }

    let mut requests: Vec<Request> = vec![eviction];
    if let [budget] = budgets.selecting(&pod.labels)[..]
        && PodState::of(pod) == Some(PodState::Ready)
    {
        requests.push(Request::budget_status(&budget.object));
    }
    for request in &requests {
        for (webhook, found) in Webhooks::of(view).intercepting(view, request, |webhook| webhook.fails_closed) {
            if asked.insert((webhook.configuration.clone(), webhook.name.clone())) {
                let clause = Clause::naming_part(format!("evicting {} needs", pod.id), "webhook", &webhook.name);
                let reason = Reason::new(clause).assuming_all(found.assumptions);
                draft.wait(id, EdgeKind::Required, Subject::Webhook(webhook), reason);
            }
        }
    }
}
