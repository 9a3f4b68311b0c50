//! The part of a cluster that a plan can affect, so that its trial can skip the rest.

use super::movement;
use crate::model::kinds;
use crate::plan::{Action, Change, Plan, Segment, Step};
use crate::rules::{Context, Finding, Focus};

pub fn of(context: &Context, finding: &Finding, plan: &Plan) -> Focus {
    let mut focus = Focus::default();
    for step in &plan.steps {
        focus.objects.insert(step.target.clone());
        if step.target.is(&kinds::NAMESPACE) {
            focus.namespaces.insert(step.target.name.clone());
        }
        focus.widens_admission |= may_widen_admission(step);
    }
    focus.objects.extend(finding.objects.iter().cloned());
    // One webhook can have every workload for a victim, but those that still run have nothing to show in a trial.
    for victim in &finding.affected {
        if !movement::still_runs(context, finding, victim) {
            focus.objects.insert(victim.clone());
        }
    }
    focus.homes = focus.objects.iter().chain(&plan.invalidates_status).map(|id| id.home().clone()).collect();
    focus
}

fn may_widen_admission(step: &Step) -> bool {
    if step.target.group != kinds::POLICY.group {
        return false;
    }
    match &step.action {
        Action::Create(_) => true,
        Action::Edit(edit) => !edit.changes.iter().all(refuses_no_more),
        _ => false,
    }
}

/// Removing a part, adding a filter, failing open, or calling another backend holds up no request that passed before.
fn refuses_no_more(change: &Change) -> bool {
    let Some(value) = &change.after else { return true };
    change.path.0.iter().any(|segment| match segment {
        Segment::Key(key) if key == "failurePolicy" => value == "Ignore",
        Segment::Key(key) if key == "parameterNotFoundAction" => value == "Allow",
        Segment::Key(key) => {
            matches!(key.as_str(), "matchConditions" | "matchExpressions" | "timeoutSeconds" | "clientConfig")
        }
        Segment::Item { .. } | Segment::Member(_) => false,
    })
}
