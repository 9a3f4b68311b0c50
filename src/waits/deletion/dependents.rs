//! What must go before what.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::attribution::{Attribution, Condition};
use super::cascade::{Cascade, maker};
use super::controllers::Controllers;
use super::references::References;
use crate::admission::Webhooks;
use crate::backends::{self, Endpoint, Service, Workload};
use crate::cluster_api;
use crate::graph::Reason;
use crate::model::{Assumption, Depth, GroupKind, Json, Object, ObjectRef, View, kinds};
use crate::packs::Packs;
use crate::packs::deletion::{Effect, Reference, any_matches};
use crate::waits::deletion::DeletionContext;

/// `object` must be gone before `of` is deleted.
#[derive(Clone, Debug)]
pub struct Dependent {
    pub object: ObjectRef,
    pub of: ObjectRef,
    /// A clause about `object` that ends in the name of `of`. An assumed one must not refuse a deletion.
    pub reason: Reason,
}

impl Serialize for Dependent {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Dependent { object, of, reason } = self;
        json!({"object": object, "of": of, "reason": reason.to_string(), "certain": reason.is_certain()})
            .serialize(serializer)
    }
}

/// The objects that must go before this one, and that its own deletion does not take care of.
pub fn dependents<'a>(view: &'a View<'a>, packs: &'a Packs, id: &ObjectRef) -> Vec<Dependent> {
    let setting = &DeletionContext::ageless(view, packs);
    let references = References::new(setting);
    let cascade = Cascade::of(setting.view, &references, setting.view.find(id, Depth::Metadata).found());
    let mut found = precedences(setting, &references, &Controllers::new(setting), &cascade);
    found.retain(|dependent| !cascade.contains(&dependent.object));
    found
}

/// The kinds for which packs know of dependents, where the cluster serves both.
pub fn ordered_kinds(view: &View, packs: &Packs) -> BTreeSet<GroupKind> {
    let served = |patterns: &[GroupKind]| -> Vec<GroupKind> {
        view.snapshot
            .catalog
            .iter()
            .map(|each| &each.kind)
            .filter(|kind| any_matches(patterns, kind))
            .cloned()
            .collect()
    };
    let rules = packs.deletion.references.iter().filter(|rule| orders(rule) && !served(&rule.from).is_empty());
    rules.flat_map(|rule| served(&rule.to)).collect()
}

fn orders(rule: &Reference) -> bool {
    rule.refuses
        || rule.target.effect == Some(Effect::Waits)
        || matches!(rule.referrer.effect, Some(Effect::Needs | Effect::Prefers | Effect::Lends))
}

/// Everything that must go before one of the doomed objects, whether it is doomed itself or not.
pub(super) fn precedences<'a>(
    setting: &DeletionContext<'a>,
    references: &References<'a>,
    controllers: &Controllers,
    cascade: &Cascade<'a>,
) -> Vec<Dependent> {
    let mut found = Vec::new();
    for removal in &cascade.all {
        by_reference(setting.view, references, removal.object, &mut found);
    }
    let runs_something = |id: &ObjectRef| {
        id.group == kinds::ROLE.group
            || [kinds::SERVICE_ACCOUNT, kinds::SERVICE, kinds::POD]
                .iter()
                .chain(&Workload::KINDS)
                .any(|kind| id.is(kind))
    };
    if cascade.all.iter().any(|removal| runs_something(&removal.object.id)) {
        by_finalizer(setting.view, controllers, cascade, &mut found);
        by_backend(setting.view, cascade, &mut found);
    }
    by_extension(setting.view, cascade, &mut found);
    found.retain(|dependent| dependent.object != dependent.of);
    found.sort_by(|a, b| (&a.object, &a.of, !a.reason.is_certain()).cmp(&(&b.object, &b.of, !b.reason.is_certain())));
    found.dedup_by(|a, b| a.object == b.object && a.of == b.of);
    found
}

fn by_reference<'a>(view: &View<'a>, references: &References<'a>, target: &'a Arc<Object>, found: &mut Vec<Dependent>) {
    let mut add = |object: &'a Arc<Object>, of: &ObjectRef, lead: &str| {
        let reason = Reason::naming(lead, of);
        found.push(Dependent { object: maker(view, object).id.clone(), of: of.clone(), reason });
    };
    for tie in references.to(&target.id, orders).found {
        match (tie.rule.referrer.on(tie.referrer), tie.rule.target.on(target)) {
            (_, Some((Effect::Deletes, _))) => {}
            (Some((Effect::Needs, _)), _) => add(tie.referrer, &target.id, "cannot be deleted without"),
            (Some((Effect::Prefers, _)), _) => add(tie.referrer, &target.id, "skips its clean-up without"),
            (Some((Effect::Lends, _)), _) => {
                let users = references.to(&tie.referrer.id, orders).found;
                for user in users.iter().filter(|user| user.rule.referrer.on(user.referrer).is_some()) {
                    add(user.referrer, &target.id, "cannot be deleted without");
                }
            }
            (_, Some((Effect::Waits, _))) => add(tie.referrer, &target.id, "uses"),
            _ if tie.rule.refuses => add(tie.referrer, &target.id, "uses"),
            _ => {}
        }
    }
    for tie in references.from(target, |effect| effect == Effect::Waits).found {
        view.snapshot.get(&tie.target).into_iter().for_each(|other| add(other, &target.id, "is waited for by"));
    }
}

fn by_finalizer(view: &View, controllers: &Controllers, cascade: &Cascade, found: &mut Vec<Dependent>) {
    for object in view.snapshot.objects() {
        for name in &object.finalizers {
            let attribution = controllers.of(object, name);
            let Attribution::Found { controllers, certain } = attribution.as_ref() else { continue };
            let alive = controllers.iter().filter(|controller| controller.condition < Condition::Gone);
            let losses: Vec<_> =
                alive.map(|controller| (controller, controller.losses(|id| cascade.contains(id)))).collect();
            // Which of several controllers is the one cannot be told. If one stays, the order is only a precaution.
            let certain = *certain && losses.iter().all(|(_, lost)| !lost.is_empty());
            for (controller, of) in losses.iter().flat_map(|(each, lost)| lost.iter().map(move |id| (each, *id))) {
                let reason = match controller.runner.as_ref() == Some(of) {
                    true => format!("has finalizer {name}, which is cleared by {of}"),
                    false => format!("has finalizer {name}, whose controller needs {of}"),
                };
                let doubt = (!certain)
                    .then_some(Assumption::of("controller-is-this", "this is the controller, and no other stays"));
                let reason = Reason::new(reason).noting(controller.evidence.clone()).assuming_all(doubt);
                found.push(Dependent { object: object.id.clone(), of: of.clone(), reason });
            }
        }
    }
}

/// Whatever the API server calls must be unregistered before its backend goes.
fn by_backend(view: &View, cascade: &Cascade, found: &mut Vec<Dependent>) {
    let mut add = |object: &ObjectRef, endpoint: Option<&Endpoint>, lead: String, certain: bool| {
        for of in endpoint.map(|endpoint| lost_backends(view, cascade, endpoint)).unwrap_or_default() {
            let doubt = (!certain).then_some(Assumption::of("still-needed", "it is still needed"));
            let reason = Reason::naming(lead.as_str(), &of).assuming_all(doubt);
            found.push(Dependent { object: object.clone(), of, reason });
        }
    };
    for webhook in &Webhooks::of(view).all {
        let lead = format!("has webhook {}, which is served by", webhook.name);
        add(&webhook.configuration, webhook.endpoint.as_ref(), lead, webhook.fails_closed);
    }
    for api in view.list(&kinds::API_SERVICE, "", Depth::SelectedFields) {
        add(&api.id, Endpoint::of(api.json().at("spec")).as_ref(), "is served by".into(), true);
    }
    for definition in view.list(&kinds::CRD, "", Depth::SelectedFields).filter(|each| !cascade.contains(&each.id)) {
        // Never certain: including it would erase every instance, which is too much to do in passing.
        add(&definition.id, backends::conversion_endpoint(definition).as_ref(), "is converted by".into(), false);
    }
}

/// The doomed objects behind an endpoint, if it would not answer without them.
fn lost_backends(view: &View, cascade: &Cascade, endpoint: &Endpoint) -> Vec<ObjectRef> {
    let Some(service) = endpoint.service(view).and_then(|id| Service::of(view.snapshot.get(&id)?)) else {
        return Vec::new();
    };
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

/// Clusters go before the ExtensionConfigs that they call, and those before their servers.
fn by_extension(view: &View, cascade: &Cascade, found: &mut Vec<Dependent>) {
    for config in view.list(&cluster_api::EXTENSION_CONFIG, "", Depth::SelectedFields) {
        for of in cluster_api::servers(view, config).into_iter().filter(|id| cascade.contains(id)) {
            let reason = Reason::naming("must be discoverable, for which it needs", &of);
            found.push(Dependent { object: config.id.clone(), of, reason });
        }
    }
    for config in
        cascade.all.iter().map(|removal| &removal.object.id).filter(|id| id.is(&cluster_api::EXTENSION_CONFIG))
    {
        // Never certain: including a class would take its Clusters along.
        for (class, _) in cluster_api::RuntimeExtensions::of(view).references_to(&config.name) {
            let reason = Reason::new(format!("names handlers of {config}"))
                .assuming(Assumption::of("class-in-use", "the class is still in use"));
            found.push(Dependent { object: class.id.clone(), of: config.clone(), reason });
        }
    }
    for cluster in cascade.all.iter().map(|removal| removal.object).filter(|object| object.id.is(&cluster_api::CLUSTER))
    {
        let called = cluster_api::deletion_waits(view, cluster).into_iter().map(|wait| wait.config);
        for of in called.filter(|config| cascade.contains(config)) {
            let reason = Reason::naming("has a deletion hook in", &of);
            found.push(Dependent { object: cluster.id.clone(), of, reason });
        }
    }
}
