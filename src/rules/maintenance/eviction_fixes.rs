//! The ways past a budget that allows no eviction.

use std::collections::BTreeSet;

use serde_json::json;

use crate::disruption::budget::{Budget, Counts, PodState};
use crate::disruption::strength::JOB_NAME;
use crate::kinds::{Amount, Limit, NodeScheduling, Taint, Workload};
use crate::model::{ObjectRef, kinds};
use crate::plan::{Action, Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Fix, FixKind, Preference};
use crate::waits::maintenance::evictions::{Blockage, Fault, Unhealthy};
use crate::waits::startup::admits_more_pods;

/// More replicas than this are a decision about capacity, and no fix.
const MAX_ADDED_REPLICAS: i64 = 4;
const MAX_NODES: usize = 2;

pub fn of(context: &Context, blockage: &Blockage) -> Vec<Fix> {
    let Some(budget) = blockage.budgets.first() else { return Vec::new() };
    let mut fixes = Vec::new();
    match &blockage.fault {
        Fault::Overlap => fixes.extend(blockage.budgets.iter().map(|budget| remove(budget))),
        Fault::Uncomputable(controller) => fixes.extend(leave_out(budget, controller)),
        Fault::NeverAllows(counts) => {
            fixes.extend(blockage.scalable.as_ref().and_then(|id| scale_up(context, budget, id, counts)));
            fixes.push(loosen(budget, counts));
        }
        Fault::Short(counts, unhealthy) => {
            fixes.extend(uncordon(context, blockage, unhealthy));
            if blockage.held.iter().all(|held| held.state == PodState::Unready) {
                fixes.push(allow_unready(budget));
            } else {
                let mut fix = loosen(budget, counts).noting("its next pod may fare no better than those that it lacks");
                fix.cost.preference = Preference::Fallback;
                fixes.push(fix);
            }
        }
        Fault::Passing => {}
    }
    fixes
}

fn edit(budget: &Budget, kind: FixKind, summary: String, changes: Vec<Change>) -> Fix {
    Fix::new(kind, Safety::Reversible, summary, Plan::of([Step::edit(&budget.object, changes)]))
}

/// The strictest limit that allows one eviction with these counts.
fn loosen(budget: &Budget, counts: &Counts) -> Fix {
    let object = &budget.object;
    let (least, most) = (FieldPath::of("spec.minAvailable"), FieldPath::of("spec.maxUnavailable"));
    let (limit, kept, dropped, amount) = match budget.limit {
        // Only a number of pods is computed without the scale of their controllers, which bare pods lack.
        limit if counts.expected == 0 || matches!(limit, Limit::MinAvailable(Amount::Pods(_))) => {
            let pods = (counts.healthy - 1).max(0);
            (Limit::MinAvailable(Amount::Pods(pods)), least, most, pods)
        }
        _ => {
            let pods = (counts.expected - counts.healthy).max(0) + 1;
            (Limit::MaxUnavailable(Amount::Pods(pods)), most, least, pods)
        }
    };
    let mut changes = vec![Change::set(object, kept, amount), Change::remove(object, dropped)];
    changes.retain(|change| change.before != change.after);
    let effect = match counts.healthy {
        ..=1 => "a drain then evicts its only healthy pod, and it is down until the next one is ready".to_owned(),
        healthy => format!("a drain may then leave {} of its pods healthy", healthy - 1),
    };
    edit(budget, FixKind::LoosenBudget, format!("set {limit} in {}", object.id), changes).noting(effect)
}

fn allow_unready(budget: &Budget) -> Fix {
    let change = Change::set(&budget.object, FieldPath::of("spec.unhealthyPodEvictionPolicy"), "AlwaysAllow");
    let summary = format!("let {} allow the eviction of pods that are not ready", budget.object.id);
    edit(budget, FixKind::AllowUnready, summary, vec![change])
        .noting("such a pod may be evicted just before it recovers")
}

/// Narrows the selector by a label that only the pods of that kind of controller have.
fn leave_out(budget: &Budget, controller: &ObjectRef) -> Option<Fix> {
    let (key, kind) = match controller {
        _ if controller.is(&kinds::JOB) || controller.is(&kinds::CRON_JOB) => (JOB_NAME, "Jobs"),
        _ if controller.is(&kinds::DAEMON_SET) => ("pod-template-generation", "DaemonSets"),
        _ => return None,
    };
    let requirement = json!({"key": key, "operator": "DoesNotExist"});
    let path = FieldPath::of("spec.selector.matchExpressions").member(requirement.clone());
    let summary = format!("leave the pods of {kind} out of {}", budget.object.id);
    let fix = edit(budget, FixKind::NarrowBudget, summary, vec![Change::set(&budget.object, path, requirement)]);
    Some(fix.noting(format!("it no longer protects the pods of {kind}")))
}

fn remove(budget: &Budget) -> Fix {
    let plan = Plan::of([Step::on(&budget.object, Action::Delete)]);
    Fix::new(FixKind::RemoveBudget, Safety::Reversible, format!("delete {} ({})", budget.object.id, budget.limit), plan)
        .noting("pods that only this budget selects are then evicted freely")
}

fn scale_up(context: &Context, budget: &Budget, workload: &ObjectRef, counts: &Counts) -> Option<Fix> {
    let mut larger = (1..=MAX_ADDED_REPLICAS).map(|added| counts.healthy.saturating_add(added));
    let replicas = larger.find(|replicas| Counts::new(budget.limit, *replicas, *replicas).allowed() > 0)?;
    let object = context.view.snapshot.get(workload)?;
    if !admits_more_pods(context.view, &Workload::of(object)?, object, replicas - counts.healthy) {
        return None;
    }
    let plan = Plan::of([Step::edit(object, [Change::set(object, FieldPath::of("spec.replicas"), replicas)])]);
    let fix = Fix::new(FixKind::ScaleUp, Safety::Reversible, format!("scale {workload} to {replicas}"), plan);
    Some(fix.noting("the program must be able to run as that many replicas, and they need room"))
}

/// Nodes whose own drain is not held come first.
fn uncordon(context: &Context, blockage: &Blockage, unhealthy: &[Unhealthy]) -> Vec<Fix> {
    let nodes: BTreeSet<&ObjectRef> = unhealthy.iter().flat_map(|each| &each.fits_on).collect();
    let mut nodes: Vec<&ObjectRef> = nodes.into_iter().collect();
    nodes.sort_by_key(|node| blockage.held.iter().any(|held| held.node == **node));
    let mut fixes = Vec::new();
    for node in nodes.into_iter().take(MAX_NODES).filter_map(|id| context.view.snapshot.get(id)) {
        let mut changes = vec![Change::remove(node, FieldPath::of("spec.unschedulable"))];
        // The node controller would take it off a moment later. A trial runs no controller.
        if NodeScheduling::of(node).is_some_and(|it| it.taints.iter().any(|taint| taint.key == Taint::CORDONED.key)) {
            changes.push(Change::remove(node, FieldPath::of("spec.taints").item("key", &Taint::CORDONED.key)));
        }
        let mut plan = Plan::of([Step::edit(node, changes)]);
        let placed = unhealthy.iter().filter(|each| each.fits_on.contains(&node.id));
        plan.invalidates_status = placed.map(|each| each.cause.held.object.clone()).collect();
        let fix = Fix::new(FixKind::Uncordon, Safety::Reversible, format!("uncordon {}", node.id), plan);
        fixes.push(
            fix.noting("pods land on it again and stay after an undo, so its own maintenance must be over or wait"),
        );
    }
    fixes
}
