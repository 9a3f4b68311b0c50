//! `rollout-stuck`.

use serde_json::json;

use crate::model::prose::count;
use crate::model::{Depth, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::maintenance::rollouts::{self, Conflict, Stall};

pub const RULE: Rule =
    Rule { name: "rollout-stuck", manual: include_str!("../../../docs/rules/rollout-stuck.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let inputs = context.inputs();
    let mut findings = Vec::new();
    for deployment in context.view.list(&kinds::DEPLOYMENT, "", Depth::SelectedFields) {
        if context.focus.is_none_or(|focus| focus.objects.contains(&deployment.id)) {
            findings.extend(rollouts::of(&inputs, deployment).map(|stall| report(&stall)));
        }
    }
    findings
}

fn report(stall: &Stall) -> Finding {
    let id = &stall.deployment.id;
    let places = |number: i64, noun: &str| count(usize::try_from(number).unwrap_or(0), noun);
    let conflict = match &stall.conflict {
        Conflict::AntiAffinity { key, domains } => {
            format!("its anti-affinity by {key} leaves {}, which the old pods fill", places(*domains, "place"))
        }
        Conflict::HostPort { number, domains } => {
            format!("the old pods hold host port {number} on all of its {}", places(*domains, "node"))
        }
        Conflict::Volume { claim, for_one_pod: true } => format!("only one pod at a time can use claim {}", claim.name),
        Conflict::Volume { claim, .. } => format!("only one node at a time can use claim {}", claim.name),
    };
    let message = match (&stall.pods, &stall.doubt) {
        (Some(_), _) => format!("the rollout of {id} waits for itself: {conflict}"),
        (None, Some(_)) => format!("the next rollout of {id} may wait for itself: {conflict}"),
        (None, None) => format!("the next rollout of {id} will wait for itself: {conflict}"),
    };
    let mut finding =
        Finding::new(&RULE, id, Severity::error_if(stall.pods.is_some() && stall.doubt.is_none()), message);
    finding.is_latent = stall.pods.is_none();
    finding.objects.push(id.clone());
    if let Conflict::Volume { claim, .. } = &stall.conflict {
        finding.objects.push(claim.clone());
    }
    finding.chain = stall.story().chain();
    match &stall.pods {
        Some(pods) => finding.affected.push(pods.new.clone()),
        None => finding.details.push(format!(
            "Its maxUnavailable comes to {} of {}, so the others stay until a new pod is ready",
            stall.may_stop, stall.replicas
        )),
    }
    finding.details.extend(stall.doubt.iter().map(ToString::to_string));
    finding.fixes.push(fix(stall));
    finding
}

fn fix(stall: &Stall) -> Fix {
    let object = &stall.deployment;
    let (change, summary, stopped) = match stall.conflict {
        Conflict::AntiAffinity { domains, .. } | Conflict::HostPort { domains, .. } => {
            let most = stall.replicas - domains + 1;
            let change = Change::set(object, FieldPath::of("spec.strategy.rollingUpdate.maxUnavailable"), most);
            (
                change,
                format!("set maxUnavailable {most} in {}", object.id),
                if domains > 1 { "one old pod" } else { "its only pod" },
            )
        }
        Conflict::Volume { .. } => {
            let change = Change::set(object, FieldPath::of("spec.strategy"), json!({"type": "Recreate"}));
            (change, format!("set the strategy Recreate in {}", object.id), "every old pod")
        }
    };
    let when = if stall.pods.is_some() { "this rollout, at once," } else { "each rollout" };
    Fix::new(FixKind::ChangeStrategy, Safety::Reversible, summary, Plan::of([Step::edit(object, [change])]))
        .noting(format!("{when} stops {stopped} before a new one is ready; undo does not bring a pod back"))
}
