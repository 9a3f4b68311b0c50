//! Whether a Service answers now.

use super::{Endpoint, Service};
use crate::kinds::{EndpointSlice, Kind, SliceEndpoint};
use crate::model::{Depth, ObjectRef, Presence, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It has a ready endpoint. Whether that endpoint answers well cannot be seen.
    Serving,
    /// A manifest, a backend outside the cluster, or something that could not be read.
    Unknown,
    /// The Service does not exist: what refers to it is a leftover.
    Gone,
    /// The Service has no port of this number.
    NoPort(i64),
    /// An outage.
    NoEndpoints,
}

impl Health {
    pub fn is_dead(self) -> bool {
        !matches!(self, Health::Serving | Health::Unknown)
    }

    /// What is said of the Service: "does not exist".
    pub fn predicate(self) -> String {
        match self {
            Health::Serving => "has ready endpoints".into(),
            Health::Unknown => "could not be judged".into(),
            Health::Gone => "does not exist".into(),
            Health::NoPort(port) => format!("has no port {port}"),
            Health::NoEndpoints => "has no ready endpoints".into(),
        }
    }
}

pub fn health(view: &View, endpoint: &Endpoint) -> Health {
    endpoint.service(view).map_or(Health::Unknown, |id| service_health(view, &id, Some(endpoint.port())))
}

/// The API server calls a Service at its cluster IP, unless it has been told to route to endpoints.
pub fn is_headless(view: &View, endpoint: &Endpoint) -> bool {
    let Endpoint::Service { service, .. } = endpoint else { return false };
    view.snapshot.get(service).and_then(|object| Service::of(object)).is_some_and(|service| service.headless)
}

/// The health of one port, or of any.
pub fn service_health(view: &View, id: &ObjectRef, port: Option<i64>) -> Health {
    let object = match view.find(id, Depth::SelectedFields) {
        Presence::Found(object) => object,
        Presence::Absent => return Health::Gone,
        Presence::Unknown => return Health::Unknown,
    };
    let Some(service) = Service::of(object).filter(|service| service.external_name.is_none()) else {
        return Health::Unknown;
    };
    let port_name = match port.filter(|_| !service.headless).map(|number| service.port(number).ok_or(number)) {
        Some(Ok(port)) => Some(port.name.as_str()),
        Some(Err(number)) => return Health::NoPort(number),
        None => None,
    };
    if view.snapshot.emptied_services.contains(id) {
        return Health::NoEndpoints;
    }
    if !object.from_server {
        return Health::Unknown;
    }
    let slices = service.slices(view);
    let mut all_known = !slices.is_empty() || service.lacks_slices(view);
    for slice in slices {
        let Some(slice) = EndpointSlice::of(slice) else {
            all_known = false;
            continue;
        };
        let has_port = port_name.is_none_or(|name| slice.has_port(name));
        if has_port && slice.endpoints.iter().any(|endpoint| endpoint.is_ready() && !has_lost_pod(view, id, endpoint)) {
            return Health::Serving;
        }
    }
    if all_known { Health::NoEndpoints } else { Health::Unknown }
}

/// A slice that cannot be updated keeps calling its endpoints ready after their pods have gone.
fn has_lost_pod(view: &View, service: &ObjectRef, endpoint: &SliceEndpoint) -> bool {
    if !view.is_of_cluster() {
        return false;
    }
    let Some(pod) = endpoint.pod(&service.namespace) else { return false };
    match view.find(&pod, Depth::Metadata) {
        Presence::Found(pod) => endpoint.target_uid.as_ref().is_some_and(|uid| *uid != pod.uid),
        // Whether a pod that is only supposed gone would be replaced was judged when it was taken out.
        Presence::Absent => !view.snapshot.withdrawn.contains(&pod),
        Presence::Unknown => false,
    }
}
