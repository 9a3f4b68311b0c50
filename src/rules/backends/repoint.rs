//! Pointing a webhook, an APIService or a conversion at a Service that may have moved to another namespace.

use crate::admission::Webhooks;
use crate::backends::certificate::Bundle;
use crate::backends::{Endpoint, conversion_endpoint, service_health};
use crate::kinds::ApiService;
use crate::model::prose::listing;
use crate::model::{Depth, FastMap, Json, Object, ObjectRef, Text, View, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind};

/// The names that scaffolding gives to the Services of many vendors.
const COMMON_NAMES: [&str; 6] = ["api", "server", "webhook", "webhooks", "webhook-server", "webhook-service"];

/// One place that refers to the Service that is gone.
pub struct Reference<'a> {
    pub object: &'a Object,
    /// The field that holds `service` and `caBundle`.
    pub client_config: FieldPath,
}

struct ServicesByName(FastMap<Text, Vec<ObjectRef>>);

/// The Services in other namespaces that have the name of the endpoint's.
pub fn namesakes(view: &View, endpoint: &Endpoint) -> Vec<ObjectRef> {
    let Endpoint::Service { service, .. } = endpoint else { return Vec::new() };
    view.ask_for_list(&kinds::SERVICE, "", Depth::SelectedFields);
    let index = view.derived(&[kinds::SERVICE], || {
        let mut by_name: FastMap<Text, Vec<ObjectRef>> = FastMap::default();
        for each in view.snapshot.list(&kinds::SERVICE, "") {
            by_name.entry(each.id.name.clone()).or_default().push(each.id.clone());
        }
        ServicesByName(by_name)
    });
    index.0.get(&service.name).into_iter().flatten().filter(|each| *each != service).cloned().collect()
}

/// A webhook configuration, APIService or CRD that has the API server call this Service.
pub fn caller_of(view: &View, service: &ObjectRef) -> Option<ObjectRef> {
    let calls = |endpoint: Option<&Endpoint>| endpoint.and_then(|each| each.service(view)).as_ref() == Some(service);
    for webhook in &Webhooks::of(view).all {
        if calls(webhook.endpoint.as_ref()) {
            return Some(webhook.configuration.clone());
        }
    }
    for api in view.snapshot.list(&kinds::API_SERVICE, "") {
        if calls(ApiService::endpoint_of(api).as_ref()) {
            return Some(api.id.clone());
        }
    }
    let mut definitions = view.snapshot.list(&kinds::CRD, "");
    definitions.find(|each| calls(conversion_endpoint(each).as_ref())).map(|each| each.id.clone())
}

/// Adds the fix if exactly one Service has the name and can be called; otherwise names the candidates as advice.
pub fn offer(context: &Context, finding: &mut Finding, endpoint: &Endpoint, references: &[Reference]) {
    let Endpoint::Service { service: gone, port } = endpoint else { return };
    let candidates = namesakes(context.view, endpoint);
    match candidates.as_slice() {
        [] => {}
        [moved] if !service_health(context.view, moved, Some(*port)).is_dead() => {
            match fix(context, gone, moved, references) {
                Some(fix) => finding.fixes.push(fix),
                None => finding.advice.push(format!(
                    "It may have moved to {moved}. If so, correct the namespace and set the caBundle, which is empty."
                )),
            }
        }
        _ => finding.advice.push(format!("It may have moved: see {}.", listing(&candidates, 3))),
    }
}

/// `None` if the API server would still refuse to call it, for lack of a `caBundle`.
fn fix(context: &Context, gone: &ObjectRef, moved: &ObjectRef, references: &[Reference]) -> Option<Fix> {
    let mut plan = Plan::default();
    let mut notes =
        vec![format!("whoever runs {moved} then sees and answers the requests; its name does not show who")];
    for same_object in references.chunk_by(|a, b| a.object.id == b.object.id) {
        let object = same_object.first()?.object;
        let injections = corrected_injections(context, object, gone, moved);
        let mut changes = Vec::new();
        for reference in same_object {
            let config = reference.client_config.get(object.json())?;
            if config.at("insecureSkipTLSVerify") == true {
                notes.push(format!("{} does not verify that server's certificate", object.id));
            } else if injections.is_empty() && object.from_server && matches!(Bundle::of(config), Bundle::Empty) {
                return None;
            } else if injections.is_empty() {
                notes
                    .push(format!("the caBundle must verify a certificate for {}.{}.svc", moved.name, moved.namespace));
            }
            let namespace = reference.client_config.clone().key("service").key("namespace");
            changes.push(Change::set(object, namespace, moved.namespace.as_str()));
        }
        for injection in &injections {
            let source = injection.after.as_ref().and_then(|value| value.as_str()).unwrap_or_default();
            notes.push(format!("the caBundle is then injected from {source}, and calls fail until it is"));
        }
        // What it reports, and an empty caBundle that is about to be filled in, say nothing of the new backend.
        if !injections.is_empty() || object.id.group != kinds::VALIDATING_WEBHOOKS.group {
            plan.invalidates_status.push(object.id.clone());
        }
        changes.extend(injections);
        plan.steps.push(Step::edit(object, changes));
    }

    let summary = format!("point it at {moved}, which has the same name");
    let mut fix = notes.into_iter().fold(Fix::new(FixKind::Repoint, Safety::Reversible, summary, plan), Fix::noting);
    // Planned again, it is the same fix only if it leads to the same Service.
    fix.id.targets.push(moved.clone());
    if let Some(doubt) = doubt(context.view, moved) {
        fix = fix.noting(format!("{moved} may be another vendor's: {doubt}"));
        fix.cost.side_effects += 1;
    }
    Some(fix)
}

/// The annotations that have the `caBundle` injected from the old namespace, changed to the new one.
fn corrected_injections(context: &Context, object: &Object, gone: &ObjectRef, moved: &ObjectRef) -> Vec<Change> {
    let mut changes = Vec::new();
    for key in &context.packs.startup.ca_injection_annotations {
        if let Some((namespace, name)) = object.annotation(key).and_then(|value| value.split_once('/'))
            && gone.namespace == namespace
        {
            changes.push(Change::set(object, FieldPath::annotation(key), format!("{}/{name}", moved.namespace)));
        }
    }
    changes
}

fn doubt(view: &View, service: &ObjectRef) -> Option<String> {
    if let Some(caller) = caller_of(view, service) {
        return Some(format!("it serves {caller} already"));
    }
    COMMON_NAMES.contains(&service.name.as_str()).then(|| "that name is a common one".to_owned())
}
