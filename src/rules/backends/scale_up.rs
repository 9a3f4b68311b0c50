//! The fix for a backend that was scaled to zero. That was someone's decision, so `fix --all` never chooses it.

use crate::backends::{Endpoint, Health, health};
use crate::kinds::{Service, backing_workloads};
use crate::model::{ObjectRef, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Fix, FixKind, Preference};
use crate::waits::{BlockReason, Waits};

/// `callers` are the objects whose status may tell of the outage.
pub fn fix(context: &Context, endpoint: &Endpoint, callers: &[ObjectRef]) -> Option<Fix> {
    let view = context.view;
    if !context.wants_fixes || health(view, endpoint) != Health::NoEndpoints {
        return None;
    }
    let service = Service::of(view.snapshot.get(&endpoint.service(view)?)?)?;
    let workloads = backing_workloads(view, &service);
    // Of several, nothing tells which one is meant to run.
    let [workload] = workloads.as_slice() else { return None };
    if workload.replicas > 0 || workload.id.is(&kinds::DAEMON_SET) {
        return None;
    }
    let object = view.snapshot.get(&workload.id)?;
    let mut plan = Plan::of([Step::edit(object, [Change::set(object, FieldPath::of("spec.replicas"), 1)])]);
    plan.invalidates_status = [&[workload.id.clone(), service.id.clone()], callers].concat();
    plan.expects.push(Until { object: service.id.clone(), state: State::Serving });

    let cleans_up = Waits::now(&context.inputs())
        .causes
        .iter()
        .any(|cause| matches!(cause.trouble, BlockReason::Unattended(_)) && cause.culprit() == Some(&workload.id));
    let safety = if cleans_up { Safety::Irreversible } else { Safety::Reversible };
    let mut fix = Fix::new(FixKind::ScaleUp, safety, format!("scale {} to 1", workload.id), plan)
        .noting("someone scaled it to zero, and all else that it does starts again too");
    fix.cost.preference = Preference::Restores;
    if cleans_up {
        fix = fix.noting("it then cleans up objects that are being deleted, which undo cannot bring back");
    }
    Some(fix)
}
