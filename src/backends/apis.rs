//! Whether an aggregated API or a CRD's conversion works.

use std::collections::BTreeSet;

use super::certificate::Bundle;
use super::{Endpoint, Health, health};
use crate::model::{Json, Object, Resource, View};

#[derive(Clone, Debug)]
pub struct Breakage {
    pub endpoint: Endpoint,
    pub health: Health,
    /// A clause: "service/meter (meter) does not exist".
    pub cause: String,
}

impl Breakage {
    fn of(view: &View, endpoint: Endpoint, reported: Option<String>) -> Option<Breakage> {
        let health = health(view, &endpoint);
        let cause = if health.is_dead() { format!("{endpoint} {}", health.predicate()) } else { reported? };
        Some(Breakage { endpoint, health, cause })
    }
}

/// `None` for one that the API server serves itself. The `Available` condition lags, so the Service is read too.
pub fn broken_api_service(view: &View, api: &Object) -> Option<Breakage> {
    let unavailable = api.json().condition("Available").filter(|each| api.from_server && each.at("status") == "False");
    let reported = unavailable.map(|each| {
        format!("{}: {}", each.text("reason").unwrap_or("not available"), each.text("message").unwrap_or_default())
    });
    Breakage::of(view, Endpoint::of(api.json().at("spec"))?, reported)
}

/// The CRD's conversion webhook, if it has one and more than one version to convert between.
pub fn conversion_endpoint(definition: &Object) -> Option<Endpoint> {
    let body = definition.json();
    let used =
        body.list("spec.versions").iter().filter(|each| each.at("served") != false || each.at("storage") == true);
    let versions: BTreeSet<&str> =
        used.filter_map(|each| each.text("name")).chain(body.texts("status.storedVersions")).collect();
    let converts = body.at("spec.conversion.strategy") == "Webhook" && versions.len() > 1;
    Endpoint::of(body.at("spec.conversion.webhook.clientConfig")).filter(|_| converts)
}

pub fn broken_conversion(view: &View, definition: &Object) -> Option<Breakage> {
    let endpoint = conversion_endpoint(definition)?;
    let bundle = Bundle::of(definition.json().at("spec.conversion.webhook.clientConfig"));
    let flaw = bundle.flaw(&endpoint, true, view.now).filter(|flaw| flaw.fails_now());
    let failed =
        Resource::defined_by(definition).and_then(|each| view.snapshot.coverage.failed_conversions.get(&each.kind));
    let reported = (flaw.map(|flaw| format!("its caBundle {flaw}")))
        .or_else(|| failed.map(|cause| format!("a read through {endpoint} failed: {cause}")));
    Breakage::of(view, endpoint, reported.filter(|_| definition.from_server))
}
