//! `start-blocked`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::cycle::apis_served_by;
use crate::backends::service_health;
use crate::graph::{Goal, NodeId};
use crate::kinds::Workload;
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, kinds};
use crate::plan::{Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::deletion::Condition;
use crate::waits::startup::utility_providers;
use crate::waits::{BlockReason, Cause, Waits};

pub const RULE: Rule =
    Rule { name: "start-blocked", manual: include_str!("../../../docs/rules/start-blocked.md"), check };

/// All that one object keeps from starting.
#[derive(Default)]
struct Blockage<'a> {
    causes: Vec<&'a Cause>,
    /// The nodes that these hold, directly or not.
    held: BTreeSet<NodeId>,
    /// Those of them that are held for certain.
    surely_held: BTreeSet<NodeId>,
}

fn check(context: &Context) -> Vec<Finding> {
    let start = context.cold_start();
    let mut blockages: BTreeMap<&ObjectRef, Blockage> = BTreeMap::new();
    for cause in &start.causes {
        let Some(node) = start.graph.find(&cause.held) else { continue };
        let Some(culprit) = culprit(context, &start, cause, node) else { continue };
        let mut held = start.solution.victims(&start.graph, node);
        held.push(node);
        // A ReplicaSet may be refused while its Deployment has another.
        if start.workloads_among(&held).is_empty() {
            continue;
        }
        let blockage = blockages.entry(culprit).or_default();
        blockage.causes.push(cause);
        blockage.held.extend(&held);
        if cause.is_certain() {
            blockage.surely_held.extend(held);
        }
    }
    blockages.iter().filter_map(|(culprit, blockage)| report(context, &start, culprit, blockage)).collect()
}

/// The object to blame, unless the cause is for another rule to report.
fn culprit<'a>(context: &Context, start: &Waits, cause: &'a Cause, node: NodeId) -> Option<&'a ObjectRef> {
    let held = &cause.held.object;
    match cause.trouble {
        BlockReason::PodRefused => cause.culprit(),
        BlockReason::Lacking | BlockReason::Broken if held.is(&kinds::SERVICE) && cause.held.goal == Goal::SERVING => {
            let is_own = cause.is_certain() && !has_backend_finding(context, start, node);
            // A refused write of its EndpointSlices is the refuser's fault.
            let is_at_fault = cause.trouble == BlockReason::Lacking || context.view.snapshot.get(held).is_none();
            (is_own && is_at_fault).then_some(held)
        }
        BlockReason::Lacking if !has_orphaned_finalizers(context, held) => cause.related_objects.first(),
        _ => None,
    }
}

/// Whether a rule for webhooks or runtime extensions speaks of this Service.
fn has_backend_finding(context: &Context, start: &Waits, service: NodeId) -> bool {
    let graph = &start.graph;
    let is_dead = service_health(context.view, &graph.node(service).object, None).is_dead();
    graph.incoming(service).iter().any(|edge| {
        let caller = graph.node(graph.edge(*edge).from);
        let is_foreseen = context.view.is_of_cluster() && caller.object.group == kinds::VALIDATING_WEBHOOKS.group;
        caller.goal == Goal::ANSWERING && (is_dead || is_foreseen)
    })
}

/// `finalizer-orphaned` reports the lost account of a controller that deletions wait for.
fn has_orphaned_finalizers(context: &Context, workload: &ObjectRef) -> bool {
    Waits::now(&context.inputs()).causes.iter().any(|cause| {
        cause.trouble == BlockReason::Unattended(Condition::LacksAccount)
            && cause.culprit() == Some(workload)
            && cause.is_reportable()
    })
}

fn report(context: &Context, start: &Waits, culprit: &ObjectRef, blockage: &Blockage) -> Option<Finding> {
    let first = blockage.causes.iter().find(|cause| cause.is_certain()).or(blockage.causes.first())?;
    let workloads = start.workloads_among(&blockage.held);
    let sure_dependents = dependents(context, start, &blockage.surely_held);
    // Files rarely hold whatever makes the pods behind a Service.
    let is_grave = !sure_dependents.is_empty() && (context.view.is_of_cluster() || !culprit.is(&kinds::SERVICE));

    let mut finding = Finding::new(&RULE, culprit, Severity::error_if(is_grave), message(context, first, &workloads));
    finding.is_latent = !workloads.is_empty() && workloads.iter().all(|id| runs(context, id));
    let directly_held: BTreeSet<&ObjectRef> = blockage.causes.iter().map(|cause| &cause.held.object).collect();
    finding.objects = vec![culprit.clone()];
    finding.objects.extend(directly_held.into_iter().filter(|id| *id != culprit).cloned());
    let affected: BTreeSet<ObjectRef> =
        workloads.into_iter().chain(dependents(context, start, &blockage.held)).collect();
    finding.affected = affected.into_iter().collect();
    finding.chain.extend(first.link());
    finding.details.clone_from(&first.reason.evidence);
    if !sure_dependents.is_empty() {
        finding.details.push(format!("The cluster depends on it, through {}", listing(&sure_dependents, 3)));
    }
    finding.details.extend(first.reason.assumptions.iter().map(ToString::to_string));
    finding.advice.clone_from(&first.advice);
    if culprit.is(&kinds::SERVICE_ACCOUNT) {
        finding.fixes.extend(create_account(context, culprit));
    } else if culprit.is(&kinds::SERVICE) {
        finding.advice.push(format!("Bring back what serves {culprit}, or stop using it."));
    }
    Some(finding)
}

/// Whether the workload has a ready pod.
fn runs(context: &Context, id: &ObjectRef) -> bool {
    let workload = context.view.snapshot.get(id).and_then(|object| Workload::of(object));
    workload.is_some_and(|workload| workload.ready > Some(0))
}

fn message(context: &Context, first: &Cause, workloads: &[ObjectRef]) -> String {
    let held = &first.held.object;
    if held.is(&kinds::SERVICE) {
        return format!("{} cannot start without {held}: {}", count(workloads.len(), "workload"), first.reason);
    }
    let can = if first.is_certain() { "cannot" } else { "may not" };
    let start = if runs(context, held) { "start again once it is down" } else { "start" };
    let others = match workloads.len() {
        0 | 1 => String::new(),
        number => format!(", like {} more,", number - 1),
    };
    format!("{held}{others} {can} {start}: {}", first.reason)
}

/// What makes the loss of these nodes more than one application's trouble: webhooks, runtime extensions, APIs, the
/// network, and the deletions that wait for a controller.
fn dependents(context: &Context, start: &Waits, held: &BTreeSet<NodeId>) -> BTreeSet<ObjectRef> {
    let workloads = start.workloads_among(held);
    if workloads.is_empty() {
        return BTreeSet::new();
    }
    let called = held.iter().map(|id| start.graph.node(*id)).filter(|node| node.goal == Goal::ANSWERING);
    let mut found: BTreeSet<ObjectRef> = called.map(|node| node.object.clone()).collect();
    found.extend(apis_served_by(context.view, &workloads).into_iter().filter(|id| !id.is(&kinds::SERVICE)));
    let providers = utility_providers(context.view, context.packs);
    found.extend(workloads.iter().filter(|id| providers.contains(id)).cloned());
    for cause in &Waits::now(&context.inputs()).causes {
        let waits_for_controller = matches!(cause.trouble, BlockReason::Unattended(_) | BlockReason::Working);
        if waits_for_controller && cause.culprit().is_some_and(|id| workloads.contains(id)) {
            found.insert(cause.held.object.clone());
        }
    }
    found
}

fn create_account(context: &Context, account: &ObjectRef) -> Option<Fix> {
    let namespace = context.view.snapshot.get(&kinds::NAMESPACE.object("", &account.namespace));
    if namespace.is_some_and(|namespace| namespace.deleted.is_some()) {
        return None;
    }
    let metadata = json!({"name": account.name, "namespace": account.namespace});
    let body = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
    let plan = Plan::of([Step::create(account.clone(), "v1", body)]);
    let fix = Fix::new(FixKind::RecreateServiceAccount, Safety::Reversible, format!("create {account}"), plan);
    Some(
        fix.noting("the account gains all that bindings to its name grant")
            .noting("it has no annotations or pull secrets, even if an earlier one had"),
    )
}
