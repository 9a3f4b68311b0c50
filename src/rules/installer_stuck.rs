//! `installer-stuck`. What mends these lies in the installer's source or records, so this rule only advises.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::Cycle;
use crate::model::prose::listing;
use crate::model::{ObjectRef, kinds};
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::installation::locked_releases;
use crate::waits::{BlockReason, Cause, Waits};

pub const RULES: &[Rule] = &[RULE];

const RULE: Rule = Rule { name: "installer-stuck", manual: include_str!("../../docs/rules/installer-stuck.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    // No fix changes what an installer waits for.
    if context.focus.is_some() {
        return Vec::new();
    }
    let waits = Waits::of_installers(&context.inputs());
    let mut findings: Vec<Finding> = waits.solution.cycles.iter().filter_map(|cycle| of_cycle(&waits, cycle)).collect();
    let mut by_missing: BTreeMap<&ObjectRef, Vec<&Cause>> = BTreeMap::new();
    for cause in &waits.causes {
        match (&cause.trouble, cause.culprit()) {
            (BlockReason::Abandoned, _) => findings.extend(of_release(context, cause)),
            (BlockReason::Lacking, Some(missing)) if has_waited(context, cause) => {
                by_missing.entry(missing).or_default().push(cause);
            }
            _ => {}
        }
    }
    findings.extend(by_missing.iter().filter_map(|(missing, causes)| of_missing(&waits, missing, causes)));
    findings
}

fn of_cycle(waits: &Waits, cycle: &Cycle) -> Option<Finding> {
    let graph = &waits.graph;
    let members = graph.objects(cycle.members.iter().copied());
    let chain: Vec<_> = cycle.edges.iter().map(|edge| graph.link(*edge)).collect();
    let can = if cycle.certain { "cannot" } else { "may not" };
    let message = match (chain.iter().find(|link| link.from.object.is(&kinds::JOB)), members.as_slice()) {
        (Some(link), _) => {
            format!("{} {can} finish: it needs {}, which is applied only after it", link.from.object, link.to.object)
        }
        (None, [only]) => format!("{only} {can} become ready: it waits for itself"),
        (None, all) => format!("{} {can} become ready: they wait for each other", listing(all, 2)),
    };
    let first = members.first()?;
    let cause = format!("cycle {} {}", first.type_and_name(), first.namespace);
    let mut finding = Finding::new(&RULE, cause, Severity::error_if(cycle.certain), message);
    let assumptions: BTreeSet<String> = chain.iter().flat_map(|link| link.reason.notes()).collect();
    finding.details.extend(assumptions);
    finding.advice = waits.advice_on(cycle);
    finding.affected = graph.objects(cycle.victims.iter().copied());
    finding.objects = members;
    finding.chain = chain;
    Some(finding)
}

fn of_release(context: &Context, cause: &Cause) -> Option<Finding> {
    let releases = locked_releases(&context.inputs());
    let release = releases.iter().find(|release| release.record.id == cause.held.object)?;
    let message = format!("{} cannot be upgraded: {}", release.owner, cause.reason);
    let mut finding = Finding::new(&RULE, release.owner.handle(), Severity::error_if(cause.is_certain()), message);
    finding.objects = vec![cause.held.object.clone()];
    finding.details = cause.reason.notes();
    finding.advice.clone_from(&cause.advice);
    Some(finding)
}

/// During a bootstrap, an object may be applied a moment before the one that it depends on.
fn has_waited(context: &Context, cause: &Cause) -> bool {
    let created = context.view.snapshot.get(&cause.held.object).and_then(|object| object.created);
    created.is_none_or(|time| context.view.now.duration_since(time) >= context.options.stuck_after)
}

fn of_missing(waits: &Waits, missing: &ObjectRef, causes: &[&Cause]) -> Option<Finding> {
    let first = causes.first()?;
    let held: Vec<ObjectRef> = causes.iter().map(|cause| cause.held.object.clone()).collect();
    let message = format!("{} cannot become ready without {missing}, which does not exist", listing(&held, 2));
    let cause = format!("missing {} {}", missing.type_and_name(), missing.namespace);
    let mut finding = Finding::new(&RULE, cause, Severity::Warning, message);
    finding.objects = held;
    finding.objects.push(missing.clone());
    finding.affected = waits.victims(causes);
    finding.chain.extend(first.link());
    finding.details.extend(first.reason.assumptions.iter().map(ToString::to_string));
    finding.advice.push(format!("Create {missing}, or correct the name in the source."));
    Some(finding)
}
