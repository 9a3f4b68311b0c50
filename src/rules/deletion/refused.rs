//! `deletion-refused`. A refusal that is meant is for its owner to lift, so this rule only advises.

use crate::graph::Goal;
use crate::model::kinds;
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::{BlockReason, Cause};

pub const RULE: Rule =
    Rule { name: "deletion-refused", manual: include_str!("../../../docs/rules/deletion-refused.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let waits = super::waits(context);
    let groups = waits.grouped(|cause| {
        // An object that many others name is one cause, and so is one policy that refuses many objects.
        let refuser = cause.target.as_ref().filter(|target| target.goal != Goal::GONE).map(|target| &target.object);
        (cause.trouble == BlockReason::Refused && cause.is_reportable())
            .then(|| refuser.unwrap_or(&cause.held.object).to_string())
    });
    let report = |(key, causes): (&String, &Vec<&Cause>)| {
        let severity = Severity::error_if(causes.iter().any(|cause| cause.is_certain()));
        let mut finding = super::finding(&RULE, key, severity, "cannot go", &waits, causes)?;
        if let Some(refuser) = causes.first()?.culprit().filter(|id| id.group == kinds::POLICY.group) {
            let advice = format!("The refusal is deliberate: ask whoever owns {refuser}, then use its own opt-out.");
            finding.advice.insert(0, advice);
        }
        Some(finding)
    };
    groups.iter().filter_map(report).collect()
}
