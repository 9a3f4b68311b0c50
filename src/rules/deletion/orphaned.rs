//! `finalizer-orphaned`.

use std::sync::Arc;

use serde_json::json;

use super::{lend_rights, strip};
use crate::backends::Workload;
use crate::model::{Object, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::deletion::{Condition, is_frozen};
use crate::waits::{BlockReason, Cause};

pub const RULE: Rule =
    Rule { name: "finalizer-orphaned", manual: include_str!("../../../docs/rules/finalizer-orphaned.md"), check };

const CLEAN_UP_RUNS: &str = "the clean-up may erase data, which undo cannot bring back; someone may have stopped the controller to prevent that";

fn check(context: &Context) -> Vec<Finding> {
    let waits = super::waits(context);
    let groups = waits.grouped(|cause| {
        let is_orphaned = matches!(
            cause.trouble,
            BlockReason::Unclaimed | BlockReason::Unattended(_) | BlockReason::Missing | BlockReason::Race
        );
        let counts = is_orphaned
            && cause.is_reportable()
            && super::terminating(context, cause).is_some_and(|object| !is_frozen(context.view, object));
        let lacking =
            || cause.culprit().map_or_else(|| cause.held.object.group_kind().to_string(), ToString::to_string);
        counts.then(|| format!("{} {}", cause.finalizer, lacking()))
    });
    let report = |(key, causes): (&String, &Vec<&Cause>)| {
        let first = causes.first()?;
        let severity = Severity::error_if(causes.iter().any(|cause| cause.is_certain()));
        let mut finding = super::finding(&RULE, key, severity, "cannot go", &waits, causes)?;
        finding.message += state(first);
        let held: Vec<&Arc<Object>> = causes.iter().filter_map(|cause| super::terminating(context, cause)).collect();
        if context.wants_fixes {
            finding.fixes.extend(restore(context, first, &held));
            match strip::fix(context, &held, &first.finalizer) {
                Ok(fix) => {
                    let one = strip::command(held.first()?, &first.finalizer).filter(|_| held.len() > 1);
                    finding
                        .advice
                        .extend(one.map(|command| format!("To release only one, skipping its clean-up: {command}")));
                    finding.fixes.push(fix);
                }
                Err(advice) => finding.advice.push(advice),
            }
        }
        Some(finding)
    };
    groups.iter().filter_map(report).collect()
}

/// Ends a reason that names what is lacking.
fn state(cause: &Cause) -> &'static str {
    match cause.trouble {
        BlockReason::Missing | BlockReason::Unattended(Condition::Gone) => ", which is gone",
        BlockReason::Race => ", which may not outlast it",
        BlockReason::Unattended(Condition::NotReady) => ", which is down",
        BlockReason::Unattended(Condition::ScaledToZero) => ", which is scaled to zero",
        BlockReason::Unattended(Condition::LacksAccount) => ", whose ServiceAccount is gone",
        BlockReason::Unattended(Condition::LacksRights) => ", which lacks the rights",
        BlockReason::Unattended(Condition::NoWorkload) => ", which nothing uses any more",
        _ => "",
    }
}

/// Brings the controller back, so that it does its clean-up. Someone may have stopped it to prevent just that.
fn restore(context: &Context, cause: &Cause, held: &[&Arc<Object>]) -> Option<Fix> {
    let snapshot = context.view.snapshot;
    let object = snapshot.get(cause.culprit()?)?;
    let id = &Workload::of(object)?.id.clone();
    if snapshot.get(&kinds::NAMESPACE.object("", &id.namespace)).is_some_and(|home| home.deleted.is_some()) {
        return None;
    }
    match cause.trouble {
        BlockReason::Unattended(Condition::ScaledToZero) if !id.is(&kinds::DAEMON_SET) => {
            let mut plan = Plan::of([Step::edit(object, [Change::set(object, FieldPath::of("spec.replicas"), 1)])]);
            plan.invalidates_status.push(id.clone());
            plan.expects.push(Until { object: id.clone(), state: State::Running });
            let released = held.iter().filter(|each| each.finalizers.len() == 1);
            plan.expects.extend(released.map(|each| Until { object: each.id.clone(), state: State::Gone }));
            let fix = Fix::new(
                FixKind::ScaleUp,
                Safety::Irreversible,
                format!("Scale {id} to 1, so that it does its clean-up"),
                plan,
            );
            Some(fix.noting(CLEAN_UP_RUNS).noting("the controller acts on all of its other objects again too"))
        }
        BlockReason::Unattended(Condition::LacksAccount) => {
            let account = kinds::SERVICE_ACCOUNT.object(&id.namespace, &Workload::of(object)?.pod.service_account);
            let metadata = json!({"name": account.name, "namespace": account.namespace});
            let body = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
            let mut plan = Plan::of([Step::create(account.clone(), "v1", body)]);
            plan.invalidates_status.push(id.clone());
            let fix = Fix::new(
                FixKind::RecreateServiceAccount,
                Safety::Irreversible,
                format!("Create {account} again"),
                plan,
            );
            let fix = fix
                .noting(CLEAN_UP_RUNS)
                .noting("the account regains all that its bindings grant")
                .noting("its former annotations and pull secrets are not restored");
            Some(fix.noting(format!("pods of {id} that still run hold a void token until they are restarted")))
        }
        BlockReason::Unattended(Condition::LacksRights) => {
            let account = kinds::SERVICE_ACCOUNT.object(&id.namespace, &Workload::of(object)?.pod.service_account);
            Some(lend_rights::fix(context, &account, held)?.noting(CLEAN_UP_RUNS))
        }
        _ => None,
    }
}
