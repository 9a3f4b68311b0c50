//! Whether a Service answers now.

use serde_json::Value;

use super::{Endpoint, Service};
use crate::model::{Depth, Json, ObjectRef, Presence, View, kinds};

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
    if !object.from_server {
        return Health::Unknown;
    }
    let slices = service.slices(view);
    let with_port = slices.iter().map(|slice| slice.json()).filter(|slice| {
        let mut names = slice.list("ports").iter().map(|port| port.text("name").unwrap_or_default());
        port_name.is_none_or(|wanted| names.any(|name| name == wanted))
    });
    if with_port.flat_map(|slice| slice.list("endpoints")).any(|endpoint| is_ready(view, id, endpoint)) {
        Health::Serving
    } else if (!slices.is_empty() || service.lacks_slices(view)) && slices.iter().all(|slice| slice.body.is_some()) {
        Health::NoEndpoints
    } else {
        Health::Unknown
    }
}

/// A slice that cannot be updated keeps calling its endpoints ready after their pods have gone.
fn is_ready(view: &View, service: &ObjectRef, endpoint: &Value) -> bool {
    if endpoint.at("conditions.ready") == false && endpoint.at("conditions.serving") != true {
        return false;
    }
    let target = endpoint.at("targetRef");
    let Some(name) = target.text("name").filter(|_| target.at("kind") == "Pod" && view.is_of_cluster()) else {
        return true;
    };
    match view.find(&kinds::POD.object(target.text("namespace").unwrap_or(&service.namespace), name), Depth::Metadata) {
        Presence::Found(pod) => target.text("uid").is_none_or(|uid| pod.uid == uid),
        Presence::Absent => false,
        Presence::Unknown => true,
    }
}
