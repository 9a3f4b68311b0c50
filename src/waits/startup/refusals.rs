//! What refuses a workload's pods though nothing is down: Pod Security, a quota, or a policy that denies them.
//!
//! A refusal is *predicted* from the template, and *reported* in the workload's `ReplicaFailure` condition. Neither is
//! proof alone. Admission may change a pod first, exemptions cannot be seen, and a condition keeps its text until a
//! retry succeeds. So a refusal is certain when it is predicted and the cluster bears it out, or nothing unseen can
//! change it.

use std::sync::Arc;

use super::writes::{Write, controller_of};
use super::{live_pods, revisions};
use crate::admission::pod_security::{ENFORCE_LABEL, Level};
use crate::admission::{self, Webhooks, answer, bindings, quota};
use crate::graph::{Goal, NodeId, Reason};
use crate::kinds::{Kind, LimitRange, PodDemands, ResourceQuota, Workload};
use crate::model::prose::{kubectl, listing};
use crate::model::{Assumption, Depth, Object, ObjectRef, Origin, View, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;

const UNCHANGED: Assumption = Assumption::of("pod-unchanged", "nothing that was not seen changes its pods first");
const NOT_EXEMPT: Assumption =
    Assumption::of("not-exempt", "the API server's own configuration does not exempt its pods from Pod Security");
const STILL_REFUSED: Assumption =
    Assumption::of("still-refused", "they still are; a condition keeps its text until a retry succeeds");

struct Refusal {
    /// A namespace for Pod Security, a quota, a policy's binding, or a webhook configuration.
    by: ObjectRef,
    evidence: Vec<String>,
    doubt: Option<Assumption>,
}

fn foreseen(view: &View, workload: &Arc<Workload>) -> Vec<Refusal> {
    let mut refusals: Vec<Refusal> = Vec::new();
    refusals.extend(by_pod_security(view, workload));
    refusals.extend(by_quotas(view, workload));
    refusals.extend(by_policies(view, workload));
    refusals
}

/// Whether nothing is seen that would refuse so many more of the workload's pods. `like` is one of them, or their
/// template.
pub fn admits_more_pods(view: &View, workload: &Arc<Workload>, like: &Object, pods: i64) -> bool {
    if workload.failure.is_some() || !foreseen(view, workload).is_empty() {
        return false;
    }
    let Some(demands) = PodDemands::of(like) else { return true };
    let mut quotas = quotas_of(view, workload).filter_map(|object| ResourceQuota::of(object));
    quotas.all(|limits| !limits.covers_every_pod() || quota::has_room_for(&limits, &demands, pods))
}

/// Records each refusal of the workload's pods as a cause that holds the node.
pub fn blame_refusals(view: &View, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>) {
    let mut refusals: Vec<Refusal> = foreseen(view, workload);
    if let Some(failure) = &workload.failure {
        weigh_report(view, workload, failure, &mut refusals);
    } else if let [only] = refusals.as_mut_slice()
        && lacks_pods_for_no_other_reason(view, workload)
    {
        only.evidence.push(format!("{} has no pod", workload.id));
        only.doubt = None;
    }
    for refusal in refusals {
        let words = match refusal.by.is(&kinds::NAMESPACE) {
            true => "its pods are refused by Pod Security in",
            false => "its pods are refused by",
        };
        let mut reason = Reason::naming(words, &refusal.by).noting(refusal.evidence).assuming_all(refusal.doubt);
        reason = reason.assuming_all(revisions::doubt(workload));
        if controller_of(workload).is_none() && workload.failure.is_none() {
            reason = reason.assuming(Assumption::of("same-pods", "its controller creates the same pods again"));
        }
        let cause = Cause::of(draft.waits.graph.node(id).clone(), BlockReason::PodRefused, reason);
        draft.blame(cause.on(&refusal.by, Goal::of("admitting")).advising([advice(&refusal.by)]));
    }
}

fn advice(by: &ObjectRef) -> String {
    if by.is(&kinds::NAMESPACE) {
        format!("Make the pods meet that level, or ask whoever owns {by} to change its label {ENFORCE_LABEL}.")
    } else if by.is(&kinds::RESOURCE_QUOTA) {
        let look = kubectl("describe", by, &[]);
        format!("State the resources in the pods or in a LimitRange, or make room in the quota: {look}")
    } else {
        format!("The refusal is deliberate: change the pods, or ask whoever owns {by} for an exemption.")
    }
}

/// What is wrong with the workload's next pod. Where admission may mend the template, a live pod shows whether it does.
fn faults<T>(view: &View, workload: &Arc<Workload>, judge: impl Fn(&PodDemands) -> Vec<T>) -> Vec<T> {
    let Some(template) = view.snapshot.get(&workload.template_in).and_then(|object| PodDemands::of(object)) else {
        return Vec::new();
    };
    let found = judge(&template);
    if !found.is_empty()
        && workload.failure.is_none()
        && live_pods::may_be_mutated(view, workload)
        && let Some(live) = live_pods::fetch_newest(view, workload).and_then(|pod| PodDemands::of(&pod))
    {
        return judge(&live);
    }
    found
}

fn namespace_of<'a>(view: &View<'a>, workload: &Workload) -> Option<&'a Arc<Object>> {
    view.list(&kinds::NAMESPACE, "", Depth::Metadata).next()?;
    view.snapshot.get(&kinds::NAMESPACE.object("", &workload.id.namespace))
}

fn by_pod_security(view: &View, workload: &Arc<Workload>) -> Option<Refusal> {
    let namespace = namespace_of(view, workload)?;
    let level = Level::enforced_in(namespace).filter(|level| *level != Level::Privileged)?;
    let violations = faults(view, workload, |pod| level.violations(pod));
    if violations.is_empty() {
        return None;
    }
    let evidence = vec![format!("Level {} is enforced there, and {}", level.name(), listing(violations, 4))];
    Some(Refusal { by: namespace.id.clone(), evidence, doubt: Some(NOT_EXEMPT) })
}

/// One list for the whole cluster is cheaper than one for each namespace.
fn quotas_of<'a>(view: &View<'a>, workload: &Workload) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
    let _listed = view.list(&kinds::RESOURCE_QUOTA, "", Depth::SelectedFields);
    view.snapshot.list(&kinds::RESOURCE_QUOTA, &workload.id.namespace)
}

/// `None` if one of them could not be read.
fn limit_ranges(view: &View, namespace: &str) -> Option<Vec<Arc<LimitRange>>> {
    let _listed = view.list(&kinds::LIMIT_RANGE, "", Depth::SelectedFields);
    if view.is_of_cluster() && !view.snapshot.covers(&kinds::LIMIT_RANGE, namespace) {
        return None;
    }
    view.snapshot.list(&kinds::LIMIT_RANGE, namespace).map(|range| LimitRange::of(range)).collect()
}

fn by_quotas(view: &View, workload: &Arc<Workload>) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for object in quotas_of(view, workload) {
        let Some(limits) = ResourceQuota::of(object).filter(|limits| limits.covers_every_pod()) else { continue };
        let by = object.id.clone();
        if quota::allows_no_pod(&limits) || (quota::is_full_of_pods(&limits) && live_pods::has_none(view, workload)) {
            refusals.push(Refusal { by, evidence: vec!["It has no room for a pod".into()], doubt: None });
            continue;
        }
        let Some(ranges) = limit_ranges(view, &workload.id.namespace) else { continue };
        let unstated = faults(view, workload, |pod| quota::unstated(&limits, &ranges, pod));
        if unstated.is_empty() {
            continue;
        }
        let is_all_seen = view.snapshot.coverage.origin != Origin::Files
            && view.snapshot.covers(&kinds::MUTATING_WEBHOOKS, "")
            && !live_pods::may_be_mutated(view, workload);
        let evidence =
            format!("Every container must state {}, and no LimitRange does it for them", listing(unstated, 4));
        refusals.push(Refusal { by, evidence: vec![evidence], doubt: (!is_all_seen).then_some(UNCHANGED) });
    }
    refusals
}

fn by_policies(view: &View, workload: &Arc<Workload>) -> Vec<Refusal> {
    if bindings(view).is_empty() {
        return Vec::new();
    }
    // Policies see the resources that these fill in.
    limit_ranges(view, &workload.id.namespace);
    let mut request = Write::PodCreation(Arc::clone(workload)).request(view);
    if workload.ready != Some(0) {
        // Deciding a validation is not worth one request for each workload that runs.
        request.source = None;
    }
    let mut refusals = Vec::new();
    for refusal in admission::policy_refusals(view, &request, true) {
        let is_denial = matches!(refusal.cause, admission::Cause::Denied { .. }) && refusal.is_certain();
        if is_denial && !was_admitted_since(view, workload, &refusal.by) {
            refusals.push(Refusal { by: refusal.by, evidence: vec![refusal.reason], doubt: Some(UNCHANGED) });
        }
    }
    refusals
}

/// A pod that is younger than the binding has passed it, so admission mends what the template lacks.
fn was_admitted_since(view: &View, workload: &Arc<Workload>, binding: &ObjectRef) -> bool {
    if workload.failure.is_some() || !live_pods::may_be_mutated(view, workload) {
        return false;
    }
    let Some(bound) = view.snapshot.get(binding).and_then(|binding| binding.created) else { return false };
    live_pods::fetch_newest(view, workload).is_some_and(|pod| pod.created >= Some(bound))
}

/// StatefulSets and DaemonSets have no condition for a refusal. That their controller has seen them and made no pod is
/// all that they show.
fn lacks_pods_for_no_other_reason(view: &View, workload: &Arc<Workload>) -> bool {
    if !workload.was_observed
        || !live_pods::has_none(view, workload)
        || !view.snapshot.covers(&kinds::POD, &workload.id.namespace)
    {
        return false;
    }
    let account = kinds::SERVICE_ACCOUNT.object(&workload.id.namespace, &workload.pod.service_account);
    let others = admission::refusals(view, &Write::PodCreation(Arc::clone(workload)).request(view));
    view.find(&account, Depth::Metadata).found().is_some()
        && others.iter().all(|other| matches!(other.cause, admission::Cause::Denied { .. }))
}

/// Confirms the prediction that the workload's own report names, or adds the refusal that it names.
fn weigh_report(view: &View, workload: &Arc<Workload>, failure: &str, refusals: &mut Vec<Refusal>) {
    let Some(by) = refuser_named_in(view, workload, failure) else { return };
    let report = format!("{} reports: {failure}", workload.id);
    if let Some(predicted) = refusals.iter_mut().find(|refusal| refusal.by == by) {
        predicted.evidence.push(report);
        predicted.doubt = None;
    } else if live_pods::has_none(view, workload) {
        let limits = view.snapshot.get(&by).filter(|_| by.is(&kinds::RESOURCE_QUOTA));
        let limits = limits.and_then(|object| ResourceQuota::of(object));
        let is_current = limits.is_some_and(|limits| quota::is_still_exceeded(&limits, failure));
        refusals.push(Refusal { by, evidence: vec![report], doubt: (!is_current).then_some(STILL_REFUSED) });
    }
}

/// `None` too for one that is gone or switched off since.
fn refuser_named_in(view: &View, workload: &Workload, failure: &str) -> Option<ObjectRef> {
    if failure.contains("violates PodSecurity") {
        let namespace = namespace_of(view, workload)?;
        return (Level::enforced_in(namespace) != Some(Level::Privileged)).then(|| namespace.id.clone());
    }
    if let Some(name) = answer::denying_webhook(failure) {
        let webhooks = Webhooks::of(view);
        return Some(webhooks.all.iter().find(|webhook| webhook.name == name)?.configuration.clone());
    }
    // A policy that lacks its parameter is refused in the same words, and has a rule of its own.
    if answer::names_a_policy(failure) && !failure.contains("failed to configure") {
        let bindings = bindings(view);
        let named = bindings.iter().find(|(binding, _)| answer::names_binding(failure, &binding.id.name));
        return named.filter(|(binding, _)| binding.denies).map(|(binding, _)| binding.id.clone());
    }
    let name = failure.split_once(" quota: ")?.1.split([',', ':']).next()?;
    Some(quotas_of(view, workload).find(|object| object.id.name == name)?.id.clone())
}
