//! `deletion-waiting`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::strip;
use crate::graph::NodeId;
use crate::model::prose::listing;
use crate::model::{Object, ObjectRef, Truth, kinds};
use crate::packs::deletion::Test;
use crate::plan::{Action, Change, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::{BlockReason, Cause, Waits};

pub const RULE: Rule =
    Rule { name: "deletion-waiting", manual: include_str!("../../../docs/rules/deletion-waiting.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let waits = super::waits(context);
    let mut groups: BTreeMap<String, Vec<&Cause>> = BTreeMap::new();
    for cause in waits.telling_causes().into_iter().chain(unexplained(context, &waits)) {
        if !cause.is_reportable() || super::terminating(context, cause).is_none() {
            continue;
        }
        let held = &cause.held.object;
        let key = match (&cause.trouble, cause.culprit()) {
            (BlockReason::InUse, _) => format!("in use {held}"),
            (BlockReason::Paused(_), parent) => format!("paused {}", parent.unwrap_or(held)),
            (BlockReason::Recreated, _) => format!("recreated {held}"),
            (BlockReason::Delayed, Some(culprit)) => format!("behind {culprit}"),
            (BlockReason::Working | BlockReason::Elsewhere(_), _) => {
                format!("slow {} {}", held.group_kind(), cause.finalizer)
            }
            _ => continue,
        };
        groups.entry(key).or_default().push(cause);
    }
    let report = |(key, causes): (&String, &Vec<&Cause>)| {
        let severity =
            if causes.iter().any(|cause| is_worrying(context, cause)) { Severity::Warning } else { Severity::Info };
        let mut finding = super::finding(&RULE, key, severity, "is not gone yet", &waits, causes)?;
        // Of those that are slow alike, the one of which most is known speaks for all.
        let telling =
            causes.iter().rev().filter(|cause| is_slow(cause)).max_by_key(|cause| cause.reason.evidence.len());
        if let Some(slow) = telling {
            finding.details = slow.reason.notes();
            finding.advice.clone_from(&slow.advice);
            finding.advice.extend(last_resort(context, slow));
        }
        if let Some(BlockReason::Elsewhere(role)) =
            causes.iter().map(|cause| &cause.trouble).find(|each| matches!(each, BlockReason::Elsewhere(_)))
        {
            finding
                .advice
                .push(format!("The trail goes on in the {role} cluster: `why` follows it with --seed-context."));
        }
        if context.wants_fixes {
            finding.fixes.extend(retry(context, &waits, causes));
            finding.fixes.extend(resume(context, causes));
        }
        Some(finding)
    };
    groups.iter().filter_map(report).collect()
}

/// Lifts the pauses of one object, unless it also waits for something that no fix may lift.
fn resume(context: &Context, causes: &[&Cause]) -> Option<Fix> {
    let first = causes.first()?;
    let paused = context.view.snapshot.get(first.culprit().unwrap_or(&first.held.object))?;
    let mut changes: Vec<Change> = Vec::new();
    for cause in causes {
        if cause.lifted_by.is_empty() {
            return None;
        }
        for change in &cause.lifted_by {
            if !changes.contains(change) {
                changes.push(change.clone());
            }
        }
    }
    let summary = format!("Resume {}", paused.id);
    let fix = Fix::new(FixKind::Resume, Safety::Irreversible, summary, Plan::of([Step::edit(paused, changes)]));
    Some(
        fix.noting("the clean-up may erase data, which undo cannot bring back; the pause may be there to prevent that")
            .noting("its controllers also make every other change that was held back"),
    )
}

/// Nudges the slow objects whose controller is known to listen.
fn retry(context: &Context, waits: &Waits, causes: &[&Cause]) -> Option<Fix> {
    let has_wake = |id: &ObjectRef| context.packs.deletion.wake(&id.group_kind()).is_some();
    let mut slow: Vec<&Cause> = causes.to_vec();
    slow.retain(|cause| is_slow(cause) && (cause.target.is_some() || has_wake(&cause.held.object)));
    let objects: Vec<&Arc<Object>> = slow.iter().filter_map(|cause| super::terminating(context, cause)).collect();
    if objects.is_empty() {
        return None;
    }
    let mut plan = Plan::of(objects.iter().map(|object| Step::on(object, Action::Nudge)));
    // What has waited for them is in back-off too, and its controller will not notice that they are gone.
    let victims = waits.victims(&slow);
    let next = victims.iter().filter(|id| has_wake(id)).filter_map(|id| context.view.snapshot.get(id));
    let next: Vec<&Arc<Object>> = next.filter(|object| object.deleted.is_some()).collect();
    if !next.is_empty() {
        plan.steps.extend(objects.iter().map(|object| Step::on(object, Action::Wait(State::Gone))));
    }
    for object in next {
        plan.steps.push(Step::on(object, Action::Nudge));
        plan.expects.push(Until { object: object.id.clone(), state: State::Gone });
    }
    let objects = listing(objects.iter().map(|object| &object.id), 2);
    let summary = format!("Touch {objects}, so that a controller in back-off tries again now");
    // Where a pack knows the controller to be in back-off, that is the whole cause, and the objects should go.
    let cures = slow.iter().all(|cause| cause.is_alarming && has_wake(&cause.held.object));
    if cures {
        plan.expects.extend(slow.iter().map(|cause| Until { object: cause.held.object.clone(), state: State::Gone }));
    }
    let fix = Fix::new(FixKind::Retry, Safety::Safe, summary, plan);
    Some(if cures { fix } else { fix.first_aid() })
}

/// The overdue namespaces that wait only for what no rule reports yet, such as content whose own deletion is young.
fn unexplained<'a>(context: &Context, waits: &'a Waits) -> Vec<&'a Cause> {
    let mut reported: Vec<NodeId> = waits.solution.cycles.iter().flat_map(|cycle| &cycle.members).copied().collect();
    for cause in waits.telling_causes() {
        let has_finding = match cause.trouble {
            BlockReason::Broken | BlockReason::Hooked | BlockReason::Stranded => true,
            BlockReason::Refused => cause.is_reportable(),
            BlockReason::Unseen | BlockReason::Skips => false,
            _ => cause.is_reportable() && super::terminating(context, cause).is_some(),
        };
        if has_finding {
            reported.extend(waits.graph.find(&cause.held));
        }
    }
    let explained: HashSet<NodeId> = waits.behind(reported).iter().map(|waiter| waiter.node).collect();
    let slow = waits.causes.iter().filter(|cause| cause.trouble == BlockReason::Working);
    slow.filter(|cause| cause.held.object.is(&kinds::NAMESPACE))
        .filter(|cause| waits.graph.find(&cause.held).is_some_and(|node| !explained.contains(&node)))
        .collect()
}

fn is_slow(cause: &Cause) -> bool {
    cause.trouble == BlockReason::Working
}

/// That a controller is slow for a while is no cause for alarm, however it was identified.
fn is_worrying(context: &Context, cause: &Cause) -> bool {
    // In the trial of a fix, the time has passed for the reason that the fix ends.
    let is_alarming = cause.is_alarming && context.focus.is_none();
    is_alarming || cause.way_out_deadlocks || (!cause.is_certain() && !is_slow(cause))
}

/// The way out where a controller outside the cluster seems never to have served the object. It is no fix, since
/// only the provider can say what is left there.
fn last_resort(context: &Context, cause: &Cause) -> Option<String> {
    let object = super::terminating(context, cause)?;
    let known = context.packs.deletion.finalizer(&object.id.group_kind(), &cause.finalizer)?;
    if Test::all_hold(&known.served, object) != Truth::False {
        return None;
    }
    let consequence = strip::consequence(context, object, &cause.finalizer).ok()?;
    let command = strip::command(object, &cause.finalizer)?;
    Some(format!("If nothing serves it, remove this one finalizer, which {consequence}: {command}"))
}
