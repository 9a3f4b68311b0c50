//! Budgets that allow no eviction, and the cordoned nodes that they hold.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::unplaced::{Unplaced, doubt_of_new_nodes};
use super::{ALLOWING, DRAINED, Story, drains, is_overdue, node_of, ready, standstill};
use crate::disruption::budget::{Budget, Budgets, Counts, Eviction, PodState, Scale, Tally, Uncounted};
use crate::disruption::strength::{Strength, Strengths, is_drained};
use crate::graph::{Node, Reason};
use crate::kinds::{Kind, Pod, Workload};
use crate::model::prose::{kubectl, listing, pods};
use crate::model::{Assumption, Catalog, Depth, Object, ObjectRef, Text, View, redact};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::scenario::Inputs;

/// The pods of one budget mostly fail alike, so a few tell the story.
const MAX_PODS: usize = 3;

pub enum Fault {
    /// The budgets select the same pods.
    Overlap,
    /// It selects a pod of this controller, which has no scale.
    Uncomputable(ObjectRef),
    /// These are its counts even when every pod is ready.
    NeverAllows(Counts),
    /// It lacks healthy pods, and these are not going to be.
    Short(Counts, Vec<Unhealthy>),
    /// It lacks healthy pods that are on their way, or waits for a Job to end.
    Passing,
}

/// A pod that is not ready, or a workload that cannot create one.
pub struct Unhealthy {
    /// For how many pods it stands.
    pods: i64,
    pub cause: Cause,
    /// The cordoned nodes that would take it.
    pub fits_on: Vec<ObjectRef>,
}

/// A pod on a cordoned node that cannot be evicted.
pub struct Held {
    pub node: ObjectRef,
    pub pod: ObjectRef,
    pub state: PodState,
}

pub struct Blockage {
    /// Several for an overlap, and otherwise one.
    pub budgets: Vec<Rc<Budget>>,
    pub fault: Fault,
    /// The workloads whose pods cannot be evicted.
    pub workloads: Vec<ObjectRef>,
    pub held: Vec<Held>,
    pub doubts: Vec<Assumption>,
    /// The only workload that it selects, if no autoscaler sets its replicas.
    pub scalable: Option<ObjectRef>,
}

#[derive(Default)]
struct ByNamespace(RefCell<HashMap<Text, Rc<Vec<Blockage>>>>);

pub fn in_namespace(inputs: &Inputs, namespace: &Text) -> Rc<Vec<Blockage>> {
    let found = inputs.view.shared(ByNamespace::default);
    let mut found = found.0.borrow_mut();
    Rc::clone(found.entry(namespace.clone()).or_insert_with(|| Rc::new(find(inputs, namespace))))
}

fn find(inputs: &Inputs, namespace: &Text) -> Vec<Blockage> {
    let budgets = Budgets::of(inputs.view, namespace);
    let strengths = Strengths::of(inputs.view, namespace);
    let mut blockages: Vec<Blockage> =
        strengths.all.iter().filter_map(|each| of_budget(inputs, &budgets, each)).collect();
    for (ids, members) in strengths.overlaps {
        let own: Vec<Rc<Budget>> = ids.iter().filter_map(|id| budgets.named(&id.name)).cloned().collect();
        let Some(first) = own.first() else { continue };
        let mut held = on_cordoned_nodes(inputs.view, budgets.pods(inputs.view, first));
        held.retain(|(pod, _)| budgets.selecting(&pod.labels).iter().map(|budget| &budget.object.id).eq(&ids));
        blockages.push(Blockage {
            fault: Fault::Overlap,
            workloads: members.into_iter().collect(),
            held: held.into_iter().map(|(_, held)| held).collect(),
            doubts: own.iter().find_map(|budget| operator_of(&budget.object)).map(lifted_by).into_iter().collect(),
            scalable: None,
            budgets: own,
        });
    }
    blockages
}

fn of_budget(inputs: &Inputs, budgets: &Budgets, strength: &Strength) -> Option<Blockage> {
    let (view, budget) = (inputs.view, &strength.budget);
    let workloads: Vec<ObjectRef> =
        strength.members.iter().filter(|(_, member)| member.is_drained()).map(|(id, _)| id.clone()).collect();
    let at_best = strength.tally();
    let lasting = match at_best.counts() {
        _ if workloads.is_empty() => None,
        Ok(counts) if counts.allowed() == 0 => Some(Fault::NeverAllows(counts)),
        Err(Uncounted::Failed(controller)) => Some(Fault::Uncomputable(controller)),
        Ok(_) | Err(Uncounted::Unknown(_)) => None,
    };
    // The status of a budget that allows something spares reading its pods.
    let status = &budget.fields.status;
    let allows_now = budget.is_observed() && status.failure().is_none() && status.healthy > status.desired;
    let mut held: Vec<Held> = Vec::new();
    let mut now: Option<Tally> = None;
    if (lasting.is_some() || !allows_now) && !drains::cordoned(view).is_empty() {
        now = budgets.tally(view, budget);
        for (_, pod) in on_cordoned_nodes(view, budgets.pods(view, budget)) {
            if now.as_ref().is_some_and(|tally| tally.eviction(pod.state) == Eviction::Refused) {
                held.push(pod);
            }
        }
    }
    let mut doubts: Vec<Assumption> = Vec::new();
    let fault = match (lasting, now) {
        (Some(fault), _) => {
            doubts.extend(operator_doubt(view, strength));
            fault
        }
        (None, Some(now)) if !held.is_empty() => {
            let unhealthy = unhealthy(inputs, budgets, strength);
            shortage(&now, at_best.healthy, unhealthy, &held, &mut doubts)
        }
        (None, _) => return None,
    };
    let scalable = match Vec::from_iter(&strength.members).as_slice() {
        [(id, member)] if member.by_template && !member.is_autoscaled => Some((*id).clone()),
        _ => None,
    };
    Some(Blockage { budgets: vec![Rc::clone(budget)], fault, workloads, held, doubts, scalable })
}

/// Those of the pods that a drain under way has to get past a budget.
fn on_cordoned_nodes<'a>(view: &View, pods: &'a [Arc<Object>]) -> Vec<(&'a Arc<Object>, Held)> {
    let cordoned = drains::cordoned(view);
    let mut found = Vec::new();
    for pod in pods.iter().filter(|pod| !cordoned.is_empty() && is_drained(pod)) {
        view.find(&pod.id, Depth::SelectedFields);
        if let Some(node) = node_of(pod).filter(|node| cordoned.contains(node))
            && let Some(state) = PodState::of(pod).filter(|state| *state != PodState::Exempt)
        {
            found.push((pod, Held { node, pod: pod.id.clone(), state }));
        }
    }
    found
}

/// Whether the budget stays at zero once every pod that can still become ready has. `best` pods are wanted in all.
fn shortage(now: &Tally, best: i64, unhealthy: Vec<Unhealthy>, held: &[Held], doubts: &mut Vec<Assumption>) -> Fault {
    let holds_without = |lacking: i64| {
        let mut later = now.clone();
        later.healthy = now.healthy.max(best - lacking);
        lacking > 0 && held.iter().any(|pod| later.eviction(pod.state) == Eviction::Refused)
    };
    let surely: i64 = unhealthy.iter().filter(|each| each.cause.is_certain()).map(|each| each.pods).sum();
    let (Ok(counts), true) = (now.counts(), holds_without(unhealthy.iter().map(|each| each.pods).sum())) else {
        return Fault::Passing;
    };
    let is_certain = holds_without(surely);
    let mut telling: Vec<Unhealthy> =
        unhealthy.into_iter().filter(|each| each.cause.is_certain() == is_certain).collect();
    telling.truncate(MAX_PODS);
    doubts.extend(telling.iter().flat_map(|each| each.cause.reason.assumptions.clone()).collect::<BTreeSet<_>>());
    Fault::Short(counts, telling)
}

/// What is known or suspected never to count as healthy.
fn unhealthy(inputs: &Inputs, budgets: &Budgets, strength: &Strength) -> Vec<Unhealthy> {
    let view = inputs.view;
    let mut found: Vec<Unhealthy> = Vec::new();
    let mut made: HashMap<ObjectRef, i64> = HashMap::new();
    for object in budgets.pods(view, &strength.budget) {
        let Some(pod) = Pod::of(object).filter(|pod| object.deleted.is_none() && !pod.is_finished()) else { continue };
        if let Some(controller) = Scale::of(view, object).controller() {
            *made.entry(controller.clone()).or_default() += 1;
        }
        if PodState::of(object) != Some(PodState::Ready) {
            found.extend(unready_pod(inputs, object, &pod));
        }
    }
    for (id, member) in &strength.members {
        let missing = member.pods - made.get(id).copied().unwrap_or(0);
        let workload = view.snapshot.get(id).and_then(|object| Workload::of(object));
        let Some(workload) = workload.filter(|_| missing > 0) else { continue };
        let mut reason = Reason::new(format!("it lacks {}", pods(missing)));
        if let Some(failure) = &workload.failure {
            reason.evidence.push(format!("{id} reports: {}", redact::message(failure)));
        } else if !has_overdue_pod(inputs, budgets.pods(view, &strength.budget), id) {
            continue;
        }
        let reason = reason.assuming(Assumption::of("pods-stay-missing", "the pods that it lacks do not come"));
        found.push(Unhealthy { pods: missing, cause: standstill(&ready(id), reason), fits_on: Vec::new() });
    }
    found
}

/// Whether a StatefulSet has a pod that should have gone by now, whose name its next one needs.
fn has_overdue_pod(inputs: &Inputs, pods: &[Arc<Object>], set: &ObjectRef) -> bool {
    pods.iter().any(|pod| {
        pod.deleted.is_some_and(|due| inputs.has_lasted(inputs.view.now.duration_since(due)))
            && pod.controller().is_some_and(|owner| owner.kind == "StatefulSet" && owner.name == set.name)
    })
}

fn unready_pod(inputs: &Inputs, object: &Object, pod: &Pod) -> Option<Unhealthy> {
    let unplaced = if pod.is_unschedulable() { Unplaced::of(inputs.view, object) } else { None };
    if let Some(unplaced) = unplaced.filter(|unplaced| !unplaced.seems_to_fit) {
        let mut cause = unplaced.cause(&object.id);
        if let Some(doubt) = doubt_of_new_nodes(inputs, object) {
            cause = cause.assuming(doubt);
        }
        return Some(Unhealthy { pods: 1, cause, fits_on: unplaced.cordoned });
    }
    let reason = if pod.is_crashing() {
        Reason::new("it keeps crashing")
    } else if !pod.failed_pulls().is_empty() {
        Reason::new("its image cannot be pulled")
    } else if object.from_server && is_overdue(inputs, object) {
        Reason::new("it is not ready").assuming(Assumption::of("stays-unready", "the pods that are not ready stay so"))
    } else {
        return None;
    };
    let advice = format!("See why: {}", kubectl("extguard why", &object.id, &[]));
    Some(Unhealthy { pods: 1, cause: standstill(&ready(&object.id), reason).advising([advice]), fits_on: Vec::new() })
}

/// The custom resource that owns the object.
fn operator_of(object: &Object) -> Option<String> {
    let owner = object.owners.iter().find(|owner| Catalog::builtin().get(&owner.group_kind()).is_none())?;
    Some(format!("the operator of {} {}", owner.kind, owner.name))
}

fn lifted_by(operator: String) -> Assumption {
    let text =
        format!("{operator} neither lifts the budget nor moves the pods when their node is cordoned, as some do");
    Assumption::new("budget-not-lifted", text)
}

/// Some operators keep a budget at zero on purpose, and give way once a node is cordoned.
fn operator_doubt(view: &View, strength: &Strength) -> Option<Assumption> {
    if let Some(operator) = operator_of(&strength.budget.object) {
        return Some(lifted_by(operator));
    }
    for (id, member) in strength.members.iter().filter(|(_, member)| member.is_drained()) {
        if let Some(operator) = view.snapshot.get(id).and_then(|workload| operator_of(workload)) {
            return Some(lifted_by(operator));
        }
        match member.scale {
            Scale::Unknown(_) => return Some(lifted_by(format!("the operator of {} {}", id.kind, id.name))),
            Scale::Replicas(..) if !member.by_template && !strength.budget.picks_by_generated_label() => {
                return Some(lifted_by(format!("whatever labels the pods of {id}")));
            }
            _ => {}
        }
    }
    None
}

impl Blockage {
    /// A clause about the first budget.
    pub fn reason(&self) -> String {
        let Some(budget) = self.budgets.first() else { return String::new() };
        match &self.fault {
            Fault::Overlap => {
                let ids = listing(self.budgets.iter().map(|budget| &budget.object.id.name), 3);
                format!("the budgets {ids} select the same pods, and the eviction API refuses a pod that has several")
            }
            Fault::Uncomputable(controller) => {
                format!(
                    "{} cannot be computed while it selects a pod of {controller}, which has no scale",
                    budget.limit
                )
            }
            Fault::NeverAllows(counts) if counts.expected == 0 => {
                format!("with {} it expects no pod, and so allows nothing", budget.limit)
            }
            Fault::NeverAllows(Counts { desired, healthy, .. }) => {
                format!("{} needs {desired} healthy, and it selects only {}", budget.limit, pods(*healthy))
            }
            Fault::Short(Counts { desired, healthy, .. }, _) => {
                format!("it has {} healthy, and {} needs more than {desired}", pods(*healthy), budget.limit)
            }
            Fault::Passing => "it allows no eviction until more of its pods are ready, or have ended".to_owned(),
        }
    }

    /// From a cordoned node to what holds its drain.
    pub fn story(&self, held: &Held) -> Story {
        let mut story = Story::default();
        let Some(budget) = self.budgets.first().map(|budget| &budget.object.id) else { return story };
        let words = format!("evicting pod/{} needs", held.pod.name);
        let drained = Node::new(&held.node, DRAINED);
        if matches!(self.fault, Fault::Passing) {
            // The solver follows no edge to what will come round, so the wait is the node's own.
            let reason = Reason::naming(words, budget).noting([format!("{budget}: {}", self.reason())]);
            story.causes.push(Cause::of(drained, BlockReason::Delayed, reason).on(budget, ALLOWING));
            return story;
        }
        story.link(&drained, words, &Node::new(budget, ALLOWING));
        let rest = self.story_of_budget(budget, Some(&held.node));
        story.links.extend(rest.links);
        story.causes = rest.causes;
        story
    }

    /// A pod that would fit on the `drained` node closes a cycle.
    pub(super) fn story_of_budget(&self, budget: &ObjectRef, drained: Option<&ObjectRef>) -> Story {
        let (mut story, allowing) = (Story::default(), Node::new(budget, ALLOWING));
        let reason = Reason::new(self.reason());
        match &self.fault {
            Fault::Short(_, unhealthy) => {
                for each in unhealthy {
                    let link = story.link(&allowing, format!("{}, so it waits for", self.reason()), &each.cause.held);
                    link.assumptions.clone_from(&self.doubts);
                    match drained.filter(|node| each.fits_on.contains(node)) {
                        Some(node) => {
                            let words = "it fits only on nodes that stay cordoned until they are drained, such as";
                            let link = story.link(&each.cause.held, words, &Node::new(node, DRAINED));
                            link.evidence.clone_from(&each.cause.reason.evidence);
                        }
                        None => story.causes.push(each.cause.clone()),
                    }
                }
            }
            Fault::Passing => story.causes.push(Cause::of(allowing, BlockReason::Delayed, reason)),
            Fault::Overlap | Fault::Uncomputable(_) | Fault::NeverAllows(_) => {
                story.causes.push(standstill(&allowing, reason.assuming_all(self.doubts.clone())));
            }
        }
        story
    }
}
