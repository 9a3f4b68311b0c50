//! What must go before what.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::attribution::{Attribution, Condition};
use super::cascade::Cascade;
use super::controllers::Controllers;
use super::dependent::{Dependent, STILL_NEEDED};
use super::effects::{Wait, Without, puts_referrer_first};
use super::parameters;
use super::references::References;
use crate::admission::Webhooks;
use crate::backends::{self, Endpoint, Service, Workload};
use crate::cluster_api;
use crate::graph::Reason;
use crate::kinds::{ApiService, maker};
use crate::model::{Assumption, Depth, GroupKind, Object, ObjectRef, View, kinds};
use crate::packs::Packs;
use crate::packs::deletion::any_matches;

const IS_THE_CONTROLLER: Assumption =
    Assumption::of("controller-is-this", "this is the controller, and no other stays");

/// The kinds for which packs know of dependents, where the cluster serves both.
pub fn ordered_kinds(view: &View, packs: &Packs) -> BTreeSet<GroupKind> {
    let served: Vec<&GroupKind> = view.snapshot.catalog.iter().map(|resource| &resource.kind).collect();
    let mut ordered = BTreeSet::new();
    for rule in &packs.deletion.references {
        if puts_referrer_first(rule) && served.iter().any(|kind| any_matches(&rule.from, kind)) {
            ordered.extend(served.iter().copied().filter(|kind| any_matches(&rule.to, kind)).cloned());
        }
    }
    ordered
}

/// Everything that must go before one of the doomed objects, whether it is doomed itself or not.
pub(super) fn precedences<'a>(
    references: &References<'a>,
    controllers: &Controllers,
    cascade: &Cascade<'a>,
) -> Vec<Dependent> {
    let view = references.view;
    let mut found = Vec::new();
    for removal in &cascade.all {
        found.extend(by_reference(references, cascade, removal.object));
    }
    if cascade.all.iter().any(|removal| helps_run_something(&removal.object.id)) {
        found.extend(by_finalizer(view, controllers, cascade));
        found.extend(by_webhook(view, cascade));
        found.extend(by_api(view, cascade));
    }
    found.extend(parameters::precedences(view, cascade));
    let doomed = cascade.all.iter().map(|removal| removal.object.as_ref());
    for order in cluster_api::teardown::precedences(view, doomed, |id| cascade.contains(id)) {
        found.push(Dependent::new(&order.first, &order.then, order.reason));
    }
    found.retain(|dependent| dependent.object != dependent.of);
    // Of several reasons for one pair, the gravest is kept.
    found.sort_by_cached_key(|each| {
        (each.object.clone(), each.of.clone(), each.webhook.clone(), !each.reason.is_certain(), each.is_awaited)
    });
    found.dedup_by(|a, b| a.object == b.object && a.of == b.of && a.webhook == b.webhook);
    found
}

/// Whether a controller or a backend could depend on the object.
fn helps_run_something(id: &ObjectRef) -> bool {
    id.group == kinds::ROLE.group
        || [kinds::SERVICE_ACCOUNT, kinds::SERVICE, kinds::POD].iter().chain(&Workload::KINDS).any(|kind| id.is(kind))
}

fn by_reference<'a>(references: &References<'a>, cascade: &Cascade, target: &'a Arc<Object>) -> Vec<Dependent> {
    let view = references.view;
    let dependent = |object: &'a Arc<Object>, lead: &str| {
        // A workload that goes anyway must go before its pod, which it would otherwise make again.
        let workload = maker(view, object);
        let object = if cascade.contains(&workload.id) { workload } else { object };
        Dependent::new(&object.id, &target.id, Reason::naming(lead, &target.id))
    };
    let mut found = Vec::new();
    for (user, without) in references.needing(target) {
        found.push(match without {
            Without::Hangs => dependent(user, "cannot be deleted without"),
            Without::SkipsCleanUp => dependent(user, "skips its clean-up without"),
        });
    }
    for tie in references.awaited_by(target).found {
        let Some(other) = view.snapshot.get(&tie.other) else { continue };
        match tie.wait {
            Wait::Refused => found.push(dependent(other, "uses")),
            Wait::UntilGone => {
                let lead = if tie.names_it { "uses" } else { "is waited for by" };
                found.push(Dependent { is_awaited: true, ..dependent(other, lead) });
            }
            // The target's own deletion takes care of these.
            Wait::Deletes | Wait::IfTerminating => {}
        }
    }
    found
}

/// An object must go before the controller that clears its finalizer, and before that one's account and rights.
fn by_finalizer(view: &View, controllers: &Controllers, cascade: &Cascade) -> Vec<Dependent> {
    let mut found = Vec::new();
    for object in view.snapshot.objects() {
        for name in &object.finalizers {
            let attribution = controllers.of(object, name);
            let Attribution::Found { controllers, certain } = attribution.as_ref() else { continue };
            let alive = controllers.iter().filter(|controller| controller.condition < Condition::Gone);
            let losses: Vec<_> =
                alive.map(|controller| (controller, controller.losses(|id| cascade.contains(id)))).collect();
            // Which of several controllers is the one cannot be told. If one stays, the order is only a precaution.
            let certain = *certain && losses.iter().all(|(_, lost)| !lost.is_empty());
            for (controller, lost) in losses {
                for of in lost {
                    let words = if controller.runner.as_ref() == Some(of) {
                        format!("has finalizer {name}, which is cleared by")
                    } else {
                        format!("has finalizer {name}, whose controller needs")
                    };
                    let doubt = (!certain).then_some(IS_THE_CONTROLLER);
                    let reason = Reason::naming(words, of).noting(controller.evidence.clone()).assuming_all(doubt);
                    found.push(Dependent::new(&object.id, of, reason));
                }
            }
        }
    }
    found
}

/// A webhook must be unregistered before its backend goes. Its configuration counts only if no other needs to stay.
fn by_webhook(view: &View, cascade: &Cascade) -> Vec<Dependent> {
    let webhooks = Webhooks::of(view);
    let mut found = Vec::new();
    let mut still_needed: BTreeSet<&ObjectRef> = BTreeSet::new();
    for webhook in &webhooks.all {
        let lost = lost_backends(view, cascade, webhook.endpoint.as_ref());
        if lost.is_empty() && !cascade.contains(&webhook.configuration) {
            still_needed.insert(&webhook.configuration);
        }
        for of in lost {
            let doubt = (!webhook.fails_closed).then_some(STILL_NEEDED);
            let words = format!("has webhook {}, which is served by", webhook.name);
            let reason = Reason::naming(words, &of).assuming_all(doubt);
            let whole = Dependent::new(&webhook.configuration, &of, reason);
            found.push(Dependent { webhook: Some(webhook.name.clone()), ..whole });
        }
    }
    for dependent in &mut found {
        if !still_needed.contains(&dependent.object) {
            dependent.webhook = None;
        }
    }
    found
}

/// An aggregated API or a conversion must be unregistered before its backend goes.
fn by_api(view: &View, cascade: &Cascade) -> Vec<Dependent> {
    let mut found = Vec::new();
    for api in view.list(&kinds::API_SERVICE, "", Depth::SelectedFields) {
        for of in lost_backends(view, cascade, ApiService::endpoint_of(api).as_ref()) {
            found.push(Dependent::new(&api.id, &of, Reason::naming("is served by", &of)));
        }
    }
    for definition in view.list(&kinds::CRD, "", Depth::SelectedFields) {
        if cascade.contains(&definition.id) {
            continue;
        }
        for of in lost_backends(view, cascade, backends::conversion_endpoint(definition).as_ref()) {
            // Never certain: including it would erase every instance, which is too much to do in passing.
            let reason = Reason::naming("is converted by", &of).assuming(STILL_NEEDED);
            found.push(Dependent::new(&definition.id, &of, reason));
        }
    }
    found
}

/// The doomed objects behind an endpoint, if it would not answer without them.
fn lost_backends(view: &View, cascade: &Cascade, endpoint: Option<&Endpoint>) -> Vec<ObjectRef> {
    let id = endpoint.and_then(|endpoint| endpoint.service(view));
    let Some(service) = id.and_then(|id| Service::of(view.snapshot.get(&id)?)) else { return Vec::new() };
    let workloads = backends::backing_workloads(view, &service);
    let mut lost: Vec<ObjectRef> =
        workloads.iter().map(|each| each.id.clone()).filter(|id| cascade.contains(id)).collect();
    if cascade.contains(&service.id) {
        lost.push(service.id.clone());
    } else if lost.len() < workloads.len() {
        lost.clear();
    }
    lost
}
