//! `node-lost`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::kinds::maker;
use crate::model::prose::{kubectl, listing};
use crate::model::{ObjectRef, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::maintenance::lost_nodes::{self, Loss, OUT_OF_SERVICE};
use crate::waits::{BlockReason, Cause, Waits};

pub const RULE: Rule = Rule { name: "node-lost", manual: include_str!("../../../docs/rules/node-lost.md"), check };

/// Of the pods, and of the volumes.
const MAX_TOLD: usize = 3;

fn check(context: &Context) -> Vec<Finding> {
    if context.focus.is_some_and(|focus| !focus.objects.iter().any(|id| id.is(&kinds::NODE))) {
        return Vec::new();
    }
    lost_nodes::all(&context.inputs()).iter().map(|loss| report(context, loss)).collect()
}

fn report(context: &Context, loss: &Loss) -> Finding {
    let node = &loss.node.id;
    let waits = Waits::now(&context.inputs());
    let is_its = |cause: &&Cause| cause.trouble == BlockReason::NodeLost && cause.culprit() == Some(node);
    let deletions = waits.victims(&waits.causes.iter().filter(is_its).collect::<Vec<&Cause>>());
    let mut waiting: BTreeSet<&ObjectRef> = loss.pods.iter().filter_map(|held| held.unreplaced.as_ref()).collect();
    waiting.extend(loss.pods.iter().filter_map(|held| held.keeps_out.as_ref()));
    waiting.extend(loss.volumes.iter().filter_map(|held| held.wanted_by.as_ref()));
    waiting.extend(&deletions);

    let mut message = format!("{node} is down, and holds {}", loss.holdings());
    if !waiting.is_empty() {
        message += &format!(" that {} must wait for", listing(&waiting, 1));
    } else if loss.is_stuck() {
        message += " that its drain must wait for";
    }
    let mut finding = Finding::new(&RULE, node, Severity::error_if(loss.is_stuck() || !deletions.is_empty()), message);
    finding.objects.push(node.clone());
    finding.affected = waiting.into_iter().cloned().collect();
    for pod in loss.pods.iter().filter_map(|held| context.view.snapshot.get(held.keeps_out.as_ref()?)) {
        let workload = &maker(context.view, pod).id;
        if !finding.affected.contains(workload) {
            finding.affected.push(workload.clone());
        }
    }
    finding.affected.extend(loss.pods.iter().map(|held| held.pod.id.clone()));
    finding.affected.extend(loss.volumes.iter().map(|held| held.attachment.clone()));

    let mut pods = Vec::from_iter(&loss.pods);
    pods.sort_by_key(|held| !held.is_awaited());
    finding.chain.extend(pods.into_iter().take(MAX_TOLD).flat_map(|held| loss.story(held).chain()));
    let wanted = loss.volumes.iter().filter(|held| held.wanted_by.is_some());
    finding.chain.extend(wanted.take(MAX_TOLD).flat_map(|held| loss.story_of_volume(held).chain()));
    finding.details.push(loss.state.clone());
    finding.advice.push(format!(
        "Bring it back, or make sure that it is powered off. Then fence it with the taint {OUT_OF_SERVICE}, or remove \
         it for good: {}",
        kubectl("delete", node, &[])
    ));
    finding.fixes.push(fence(loss));
    finding
}

fn fence(loss: &Loss) -> Fix {
    let node = &loss.node;
    let taint = json!({"key": OUT_OF_SERVICE, "value": "nodeshutdown", "effect": "NoExecute"});
    // A node that has come back since it was read is not fenced.
    let ready = Change::remove(node, FieldPath::of("status.conditions").item("type", "Ready").key("status"));
    let is_still_down = Change { after: ready.before.clone(), ..ready };
    let add = Change::set(node, FieldPath::of("spec.taints").item("key", OUT_OF_SERVICE), taint);
    let mut plan = Plan::of([Step::edit(node, [is_still_down, add])]);
    plan.invalidates_status.push(node.id.clone());
    for held in loss.pods.iter().filter(|held| held.pod.deleted.is_some()) {
        plan.expects.push(Until { object: held.pod.id.clone(), state: State::Gone });
    }
    let summary = format!("fence {}, which you know to be powered off", node.id);
    Fix::new(FixKind::FenceNode, Safety::Irreversible, summary, plan)
        .noting("if it still runs, two copies of a pod write to one volume, which can corrupt the data")
        .noting("its pods are removed and its volumes detached by force, apart from pods that tolerate the taint")
        .noting("the taint stays until you remove it, once the node has been restarted")
}
