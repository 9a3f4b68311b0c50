//! Deletion rules. They start from the objects that are being deleted, and share one graph.

mod cycle;
mod lend_rights;
mod orphaned;
mod refused;
mod stranded;
mod strip;
mod waiting;

use std::rc::Rc;
use std::sync::Arc;

use super::{Context, Finding, Rule, Severity};
use crate::model::{FastSet, Object, ObjectRef};
use crate::waits::{Cause, Waits};

pub const RULES: &[Rule] = &[cycle::RULE, refused::RULE, orphaned::RULE, stranded::RULE, waiting::RULE];

/// A trial that touches no deletion, and cannot make admission refuse more, need not look at any.
fn waits(context: &Context) -> Rc<Waits> {
    let is_terminating = |id: &ObjectRef| context.view.snapshot.get(id).is_some_and(|object| object.deleted.is_some());
    match context.focus {
        Some(focus) if !focus.widens_admission && !focus.objects.iter().any(is_terminating) => Rc::default(),
        _ => Waits::now(&context.inputs()),
    }
}

/// One finding for causes that hold their objects alike. `state` is what is said of those objects: "cannot go".
fn finding(
    rule: &Rule,
    key: &str,
    severity: Severity,
    state: &str,
    waits: &Waits,
    causes: &[&Cause],
) -> Option<Finding> {
    let first = causes.iter().find(|cause| cause.is_certain()).or(causes.first())?;
    let held = distinct(causes.iter().map(|cause| &cause.held.object));
    let others = match held.len() {
        0 | 1 => String::new(),
        number => format!(", like {} more,", number - 1),
    };
    let mut finding =
        Finding::new(rule, key, severity, format!("{}{others} {state}: {}", first.held.object, first.reason));
    finding.objects = distinct([first].into_iter().chain(causes).flat_map(|cause| cause.objects()));
    let listed: FastSet<&ObjectRef> = finding.objects.iter().collect();
    let victims = waits.victims(causes);
    finding.affected = distinct(held.iter().filter(|id| held.len() > 1 || !listed.contains(id)).chain(&victims));
    finding.chain = waits.story(first);
    finding.details = first.reason.notes();
    finding.advice.clone_from(&first.advice);
    Some(finding)
}

/// The object that a cause holds, if its deletion has begun.
fn terminating<'a>(context: &Context<'a>, cause: &Cause) -> Option<&'a Arc<Object>> {
    context.view.snapshot.get(&cause.held.object).filter(|object| object.deleted.is_some())
}

fn distinct<'a>(ids: impl IntoIterator<Item = &'a ObjectRef>) -> Vec<ObjectRef> {
    let mut seen = FastSet::default();
    ids.into_iter().filter(|id| seen.insert(*id)).cloned().collect()
}
