//! The smallest change that ends each finding. None is offered before the maintenance has been played through again on
//! a copy of the cluster with that change.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};

use super::findings::Trouble;
use crate::admission::{NAME_LABEL, Webhook};
use crate::disruption::placement::Cluster;
use crate::kinds::{Amount, HOST_NAME, Limit, Workload};
use crate::model::prose::{count, kubectl, listing};
use crate::model::{Object, ObjectRef, Snapshot, Text, View, kinds};
use crate::plan::Change;
use crate::rules::{Context, narrow_exemptions};
use crate::waits::Inputs;
use crate::waits::disruption::{self, Action, Lever, Maintenance, Outcome, Stake};
use crate::waits::startup::{Interception, admits_more_pods};

const MAX_TRIES: usize = 16;
/// Divided by the size of a maintenance, the number of tries that it gets.
const EFFORT: usize = 180_000;

/// From the least to the most that it changes or gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    AnotherOrder,
    OneMoreReplica,
    LooserBudget,
    SpareNode,
    Exemption,
    Deletion,
    ReplaceNode,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WayOut {
    /// The id of the finding that it ends.
    pub finding: String,
    pub kind: Remedy,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The workloads that the finding harms all the same.
    pub leaves: Vec<ObjectRef>,
}

struct Candidate {
    kind: Remedy,
    summary: String,
    command: Option<String>,
    written: Vec<Object>,
    removed: Option<ObjectRef>,
    maintenance: Option<Maintenance>,
}

/// Each takes as long as the prediction itself, so a large maintenance gets few or none.
pub fn tries(view: &View, outcome: &Outcome) -> usize {
    let size = Cluster::of(view).pods.len() + 10 * outcome.displaced;
    (EFFORT / size.max(1)).min(MAX_TRIES)
}

/// Adds each way out to its finding's advice too.
pub fn find(context: &Context, maintenance: &Maintenance, outcome: &Outcome, troubles: &mut [Trouble]) -> Vec<WayOut> {
    let mut tries_left = tries(context.view, outcome);
    // What was tried for one finding may end others too.
    let mut tried: Vec<(Candidate, BTreeSet<Stake>)> = Vec::new();
    let mut found: Vec<WayOut> = Vec::new();
    for trouble in troubles {
        let mut candidates: Vec<Candidate> = Vec::new();
        if tries_left > 0 {
            candidates.extend(trouble.levers.iter().flat_map(|lever| candidates_for(context, maintenance, lever)));
            candidates.extend(other_orders(maintenance, outcome));
            candidates.sort_by_key(|candidate| candidate.kind);
        }
        let mut candidates = candidates.into_iter();
        while tries_left > 0 && !tried.iter().any(|(_, after)| judge(trouble, outcome, after) == Some(Vec::new())) {
            let is_new = |candidate: &Candidate| tried.iter().all(|(other, _)| other.summary != candidate.summary);
            let Some(candidate) = candidates.find(is_new) else { break };
            tries_left -= 1;
            let after = try_out(context, maintenance, &candidate);
            tried.push((candidate, after.unwrap_or_else(|| outcome.stakes.clone())));
        }
        let helping = tried.iter().filter_map(|(candidate, after)| Some((candidate, judge(trouble, outcome, after)?)));
        if let Some((candidate, leaves)) = helping.min_by_key(|(candidate, leaves)| (leaves.len(), candidate.kind)) {
            let Candidate { kind, summary, command, .. } = candidate;
            let (finding, summary, command) = (trouble.finding.id.clone(), summary.clone(), command.clone());
            let way_out = WayOut { finding, kind: *kind, summary, command, leaves };
            trouble.finding.advice.splice(..0, way_out.advice());
            found.push(way_out);
        }
    }
    found
}

impl WayOut {
    fn advice(&self) -> Vec<String> {
        let mut line = format!("Way out, tried on a copy: {}.", self.summary);
        if !self.leaves.is_empty() {
            line += &format!(" That does not help {}.", listing(&self.leaves, 3));
        }
        [line].into_iter().chain(self.command.iter().map(|command| format!("  {command}"))).collect()
    }
}

/// The workloads whose gravest trouble from this finding remains. `None` if the change mends nothing, or harms another.
fn judge(trouble: &Trouble, before: &Outcome, after: &BTreeSet<Stake>) -> Option<Vec<ObjectRef>> {
    let is_grave = |stake: &&Stake| !matches!(stake, Stake::Short(_));
    let mut wanted: Vec<&Stake> = trouble.stakes.iter().filter(is_grave).collect();
    if wanted.is_empty() {
        wanted.extend(&trouble.stakes);
    }
    let remaining: Vec<&Stake> = wanted.iter().copied().filter(|stake| after.contains(stake)).collect();
    if remaining.len() == wanted.len() {
        return None;
    }
    // A drain that gets further may meet the next budget, which is no fault of the change.
    let was_stuck = before.sticks_at.is_some();
    let is_harm = |stake: &Stake| match stake {
        Stake::Down(id) => !before.already_down.contains(id),
        Stake::Held(_) => !was_stuck,
        Stake::Short(_) => false,
    };
    if after.difference(&before.stakes).any(is_harm) {
        return None;
    }
    let ids = remaining.into_iter().map(|(Stake::Held(id) | Stake::Down(id) | Stake::Short(id))| id.clone());
    Some(ids.collect::<BTreeSet<ObjectRef>>().into_iter().collect())
}

/// `None` if the copy could not be judged.
fn try_out(context: &Context, maintenance: &Maintenance, candidate: &Candidate) -> Option<BTreeSet<Stake>> {
    let mut copy: Snapshot = context.view.snapshot.clone();
    for object in &candidate.written {
        copy.insert(object.clone());
    }
    if let Some(id) = &candidate.removed {
        copy.remove(id);
    }
    let mut changed = candidate.written.iter().map(|object| &object.id).chain(&candidate.removed);
    let moves_pods = changed.any(|id| id.is(&kinds::POD) || id.is(&kinds::NODE));
    let outcome = context.view.on_copy(&copy, |view| {
        let cluster: Rc<Cluster> = Cluster::of(if moves_pods { view } else { context.view });
        let inputs = Inputs { view, ..context.inputs() };
        disruption::predict(&inputs, candidate.maintenance.as_ref().unwrap_or(maintenance), cluster)
    });
    (!outcome.was_given_up).then_some(outcome.stakes)
}

impl Candidate {
    fn new(kind: Remedy, summary: String) -> Candidate {
        Candidate { kind, summary, command: None, written: Vec::new(), removed: None, maintenance: None }
    }

    fn of_order(kind: Remedy, summary: impl Into<String>, maintenance: Maintenance) -> Candidate {
        Candidate { maintenance: Some(maintenance), ..Candidate::new(kind, summary.into()) }
    }

    /// One that a JSON merge patch makes.
    fn patching(kind: Remedy, summary: String, object: &Object, patch: &Value) -> Option<Candidate> {
        let command = kubectl("patch", &object.id, &["--type=merge", "-p", &patch.to_string()]);
        Some(Candidate {
            command: Some(command),
            written: vec![patched(object, patch)?],
            ..Candidate::new(kind, summary)
        })
    }
}

fn patched(object: &Object, patch: &Value) -> Option<Object> {
    let mut value = object.to_json();
    json_patch::merge(&mut value, patch);
    object.rewritten(&value)
}

fn candidates_for(context: &Context, maintenance: &Maintenance, lever: &Lever) -> Vec<Candidate> {
    let view = context.view;
    match lever {
        Lever::Budget(id, limit, expected) => looser_budgets(view, id, *limit, *expected),
        Lever::Replica { workload, like } => Vec::from_iter(one_more_replica(view, workload, like)),
        Lever::SpareNode(like) => spare_nodes(view, like, maintenance.nodes.len()),
        Lever::Exemption(webhook, namespace, write) => {
            Vec::from_iter(exemption(context, webhook, namespace, write.as_ref()))
        }
        Lever::Removal(id) => vec![Candidate {
            command: Some(kubectl("delete", id, &[])),
            removed: Some(id.clone()),
            ..Candidate::new(Remedy::Deletion, format!("delete {id} first, if you can do without it"))
        }],
        Lever::LostNode if maintenance.action == Action::Lose && !maintenance.replaces => {
            let summary = "once the node is certain to be off, delete its Node and bring a fresh one";
            vec![Candidate::of_order(
                Remedy::ReplaceNode,
                summary,
                Maintenance { replaces: true, ..maintenance.clone() },
            )]
        }
        Lever::LostNode => Vec::new(),
    }
}

fn other_orders(maintenance: &Maintenance, outcome: &Outcome) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    if maintenance.action == Action::Lose || maintenance.nodes.len() < 2 {
        return candidates;
    }
    if let Some(stuck) = outcome.sticks_at.as_ref().filter(|id| maintenance.nodes.last() != Some(&id.name)) {
        let mut nodes: Vec<Text> = maintenance.nodes.clone();
        nodes.sort_by_key(|name| *name == stuck.name);
        let reordered = Maintenance { nodes, ..maintenance.clone() };
        // With the others out of the way, a drain that stops at this node would only seem to have got better.
        if maintenance.replaces || maintenance.action == Action::Drain {
            candidates.push(Candidate::of_order(Remedy::AnotherOrder, format!("drain {stuck} last"), reordered));
        }
    }
    if maintenance.action == Action::Drain || !maintenance.replaces {
        let rolling = Maintenance { action: Action::DrainOneByOne, replaces: true, ..maintenance.clone() };
        let summary = "drain one node at a time, and bring it back before the next (--one-by-one --replace)";
        candidates.push(Candidate::of_order(Remedy::AnotherOrder, summary, rolling));
    }
    candidates
}

fn looser_budgets(view: &View, id: &ObjectRef, limit: Limit, expected: i64) -> Vec<Candidate> {
    let Some(object) = view.snapshot.get(id) else { return Vec::new() };
    let mut changes: Vec<(String, Value)> = Vec::new();
    let unhealthy = "unhealthyPodEvictionPolicy";
    changes.push((format!("let unready pods go: set {unhealthy}: AlwaysAllow"), json!({unhealthy: "AlwaysAllow"})));
    let unavailable = match limit {
        Limit::MinAvailable(least) => expected - least.rounded_up(expected),
        Limit::MaxUnavailable(most) => most.rounded_up(expected),
        Limit::Unset => 0,
    };
    for most in (1..=2).map(|more| unavailable.max(0) + more).filter(|most| *most <= expected.max(1)) {
        let looser = Limit::MaxUnavailable(Amount::Pods(most));
        changes.push((format!("set {looser}"), json!({"minAvailable": null, "maxUnavailable": most})));
    }
    // A whole number of pods needs no controller's scale, so it also mends a budget that cannot be computed.
    for least in (1..=2).map(|fewer| expected - unavailable.max(0) - fewer + 1).filter(|least| *least > 0) {
        let counted = Limit::MinAvailable(Amount::Pods(least));
        if !matches!(limit, Limit::MinAvailable(Amount::Pods(_))) {
            changes.push((format!("set {counted}"), json!({"minAvailable": least, "maxUnavailable": null})));
        }
    }
    let patching = |(words, spec): (String, Value)| {
        Candidate::patching(Remedy::LooserBudget, format!("{words} in {id}"), object, &json!({"spec": spec}))
    };
    changes.into_iter().filter_map(patching).collect()
}

fn one_more_replica(view: &View, id: &ObjectRef, like: &ObjectRef) -> Option<Candidate> {
    let (object, pod) = (view.snapshot.get(id)?, view.snapshot.get(like)?);
    let workload = Workload::of(object)?;
    if !admits_more_pods(view, &workload, pod, 1) {
        return None;
    }
    let replicas = workload.replicas.saturating_add(1);
    let name = if id.is(&kinds::STATEFUL_SET) {
        workload.pod_at(workload.ordinals.end)
    } else {
        format!("{}-more", like.name)
    };
    let pending = json!({
        "metadata": {"name": name, "deletionTimestamp": null},
        "spec": {"nodeName": null},
        "status": {"phase": "Pending", "conditions": null},
    });
    let mut more = patched(pod, &pending)?;
    more.from_server = false;
    let summary = format!("first run {replicas} replicas of {id}, the new one on another node");
    Some(Candidate {
        command: Some(kubectl("scale", id, &[&format!("--replicas={replicas}")])),
        written: vec![patched(object, &json!({"spec": {"replicas": replicas}}))?, more],
        ..Candidate::new(Remedy::OneMoreReplica, summary)
    })
}

/// One, and then as many as are taken out.
fn spare_nodes(view: &View, like: &ObjectRef, taken_out: usize) -> Vec<Candidate> {
    let Some(node) = view.snapshot.get(like) else { return Vec::new() };
    let mut taints: Vec<Value> = node.json()["spec"]["taints"].as_array().cloned().unwrap_or_default();
    taints.retain(|taint| !taint["key"].as_str().is_some_and(|key| key.starts_with("node.kubernetes.io/")));
    let spare = |number: usize| {
        let name = format!("{}-spare-{number}", like.name);
        let fresh = json!({
            "metadata": {"name": name, "labels": {HOST_NAME: name}},
            "spec": {"unschedulable": null, "taints": taints},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        });
        let mut spare = patched(node, &fresh)?;
        spare.from_server = false;
        Some(spare)
    };
    let adding = |nodes: usize| Candidate {
        written: (0..nodes).filter_map(spare).collect(),
        ..Candidate::new(Remedy::SpareNode, format!("first add {} like {like}", count(nodes, "node")))
    };
    BTreeSet::from([1, taken_out.max(1)]).into_iter().map(adding).collect()
}

/// For a start, the narrowest exemption that `fix` would make. For anything else, that of the namespace.
fn exemption(
    context: &Context,
    webhook: &Webhook,
    namespace: &Text,
    write: Option<&Interception>,
) -> Option<Candidate> {
    let configuration = context.view.snapshot.get(&webhook.configuration)?;
    let narrowest = write.and_then(|write| narrow_exemptions(context, write).into_iter().next());
    let (change, exempted) = match (narrowest, write) {
        (Some((_, change)), Some(interception)) => {
            (change, format!("{} in namespace {namespace}", interception.write.describe()))
        }
        _ if namespace.is_empty() => return None,
        _ => {
            let requirement = json!({"key": NAME_LABEL, "operator": "NotIn", "values": [namespace]});
            let path = webhook.path().key("namespaceSelector").key("matchExpressions").member(requirement.clone());
            (Change::set(configuration, path, requirement), format!("namespace {namespace}"))
        }
    };
    let mut value = configuration.to_json();
    change.path.set(&mut value, change.after.clone());
    let list = if change.after.as_ref()?.get("expression").is_some() { "matchConditions" } else { "namespaceSelector" };
    Some(Candidate {
        command: Some(format!("{}   # add to its {list}: {}", kubectl("edit", &configuration.id, &[]), change.after?)),
        written: vec![configuration.rewritten(&value)?],
        ..Candidate::new(
            Remedy::Exemption,
            format!("exempt {exempted} from webhook {}, which stops checking that", webhook.name),
        )
    })
}
