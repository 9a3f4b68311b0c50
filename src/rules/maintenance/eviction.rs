//! `eviction-blocked`.

use std::collections::BTreeSet;

use super::eviction_fixes;
use crate::model::prose::{kubectl, listing};
use crate::model::{Depth, ObjectRef, Text, kinds};
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::maintenance::evictions::{self, Blockage, Fault};

pub const RULE: Rule =
    Rule { name: "eviction-blocked", manual: include_str!("../../../docs/rules/eviction-blocked.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let budgets = context.view.list(&kinds::DISRUPTION_BUDGET, "", Depth::SelectedFields);
    let mut namespaces: BTreeSet<&Text> = budgets.map(|budget| &budget.id.namespace).collect();
    if let Some(focus) = context.focus {
        namespaces.retain(|namespace| focus.objects.iter().any(|id| id.namespace == **namespace));
    }
    let mut findings = Vec::new();
    for namespace in namespaces {
        let blockages = evictions::in_namespace(&context.inputs(), namespace);
        findings.extend(blockages.iter().filter_map(|blockage| report(context, blockage)));
    }
    findings
}

fn report(context: &Context, blockage: &Blockage) -> Option<Finding> {
    let budgets: Vec<ObjectRef> = blockage.budgets.iter().map(|budget| budget.object.id.clone()).collect();
    let first = budgets.first()?;
    let nodes: BTreeSet<&ObjectRef> = blockage.held.iter().map(|held| &held.node).collect();
    let message = match blockage.fault {
        Fault::Passing => return None,
        _ if !nodes.is_empty() => format!("{first} holds the drain of {}: {}", listing(&nodes, 2), blockage.reason()),
        _ => format!("{first} would hold any drain of its pods: {}", blockage.reason()),
    };
    let severity = Severity::error_if(!nodes.is_empty() && blockage.doubts.is_empty());
    let mut finding = Finding::new(&RULE, listing(&budgets, usize::MAX), severity, message);
    finding.is_latent = nodes.is_empty();
    finding.objects = budgets;
    finding.affected = nodes.into_iter().chain(&blockage.workloads).cloned().collect();
    if let Some(held) = blockage.held.first() {
        let story = blockage.story(held);
        finding.chain = story.chain();
        finding.details.extend(story.links.iter().flat_map(|link| link.reason.evidence.clone()));
        for cause in &story.causes {
            if matches!(blockage.fault, Fault::Short(..)) && cause.target.is_none() {
                finding.details.push(format!("{}: {}", cause.held.object, cause.reason));
            }
            finding.details.extend(cause.reason.evidence.iter().cloned());
            finding.advice.extend(cause.advice.iter().cloned());
        }
    }
    finding.details.extend(blockage.doubts.iter().map(ToString::to_string));
    if let Fault::Uncomputable(controller) = &blockage.fault {
        finding.objects.push(controller.clone());
    }
    finding.advice.extend(advice(blockage));
    if context.wants_fixes {
        finding.fixes = eviction_fixes::of(context, blockage);
    }
    Some(finding)
}

fn advice(blockage: &Blockage) -> Option<String> {
    match (&blockage.fault, &blockage.scalable) {
        (Fault::Uncomputable(controller), _) if controller.is(&kinds::JOB) => Some(format!(
            "A pod that has completed still counts. Once it is done: {}",
            kubectl("delete", controller, &[])
        )),
        (Fault::NeverAllows(_), Some(workload)) if !blockage.held.is_empty() && workload.is(&kinds::DEPLOYMENT) => {
            Some(format!("A restart moves its pods without an eviction: {}", kubectl("rollout restart", workload, &[])))
        }
        _ => None,
    }
}
