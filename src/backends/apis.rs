//! Whether an aggregated API or a CRD's conversion works.

use super::certificate::{Bundle, Flaw};
use super::serving::Serving;
use super::{Endpoint, Health, health};
use crate::kinds::{ApiService, Crd, Kind};
use crate::model::{Object, Resource, View};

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
pub fn broken_api_service(view: &View, object: &Object) -> Option<Breakage> {
    let api = ApiService::of(object)?;
    let mut reported = None;
    if let Some(available) = api.conditions.get("Available")
        && available.is_false()
        && object.from_server
    {
        let reason = available.reason.as_deref().unwrap_or("not available");
        reported = Some(format!("{reason}: {}", available.message.as_deref().unwrap_or_default()));
    }
    let endpoint = api.client.endpoint()?;
    // The check behind that condition verifies no certificate, but the calls do.
    if reported.is_none() && object.from_server && !api.skips_verification {
        let bundle = Bundle::decode(&api.client.ca_bundle);
        // A dump may leave the bundle out, so an empty one counts only when discovery bears it out.
        let group = object.id.name.split_once('.').map_or("", |(_, group)| group);
        if !matches!(bundle, Bundle::Empty) || view.snapshot.coverage.stale_groups.contains(group) {
            reported = certificate_failure(view, &endpoint, &bundle);
        }
    }
    Breakage::of(view, endpoint, reported)
}

/// The CRD's conversion webhook, if it has one and more than one version to convert between.
pub fn conversion_endpoint(definition: &Object) -> Option<Endpoint> {
    Crd::of(definition)?.conversion_endpoint()
}

pub fn broken_conversion(view: &View, definition: &Object) -> Option<Breakage> {
    let endpoint = conversion_endpoint(definition)?;
    let reported = if definition.from_server { conversion_failure(view, definition, &endpoint) } else { None };
    Breakage::of(view, endpoint, reported)
}

/// Why conversion fails even if its Service has endpoints.
fn conversion_failure(view: &View, definition: &Object, endpoint: &Endpoint) -> Option<String> {
    let bundle = Bundle::decode(&Crd::of(definition)?.converter.ca_bundle);
    if let Some(failure) = certificate_failure(view, endpoint, &bundle) {
        return Some(failure);
    }
    let cause = view.snapshot.coverage.failed_conversions.get(&Resource::defined_by(definition)?.kind)?;
    Some(format!("a read through {endpoint} failed: {cause}"))
}

/// Why the API server's handshake with a backend fails for certain: "its caBundle is empty".
pub fn certificate_failure(view: &View, endpoint: &Endpoint, bundle: &Bundle) -> Option<String> {
    match bundle.flaw(endpoint, true, view.now) {
        Some(Flaw::Expiring(_)) | None => Some(Serving::of(view, endpoint, bundle).failure()?.to_string()),
        Some(flaw) => Some(format!("its caBundle {flaw}")),
    }
}
