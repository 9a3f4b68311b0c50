//! Where the API server, or a controller, sends its calls.

use std::fmt;

use serde_json::Value;

use super::{Field, fields};
use crate::model::{Depth, ObjectRef, Text, View, kinds};

const HTTPS_PORT: i64 = 443;

fields! {
    /// A `clientConfig`, or the same fields in an APIService's `spec`.
    pub struct ClientConfig {
        service_name: Option<Text> = "service.name",
        service_namespace: Option<Text> = "service.namespace",
        service_port: Option<i64> = "service.port",
        url: Option<Text> = "url",
        pub ca_bundle: Text = "caBundle",
    }
}

impl ClientConfig {
    /// A Service wins over a URL.
    pub fn endpoint(&self) -> Option<Endpoint> {
        if let Some(name) = &self.service_name {
            let service = kinds::SERVICE.object(self.service_namespace.as_ref()?, name);
            return Some(Endpoint::Service { service, port: self.service_port.unwrap_or(HTTPS_PORT) });
        }
        let url = url::Url::parse(self.url.as_ref()?).ok()?;
        let host = url.host_str()?.trim_matches(['[', ']']).trim_end_matches('.').to_owned();
        Some(Endpoint::Url { host, port: url.port().map_or(HTTPS_PORT, i64::from) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Endpoint {
    Service { service: ObjectRef, port: i64 },
    Url { host: String, port: i64 },
}

impl Endpoint {
    /// For the `clientConfig` of a kind that has no view.
    pub fn of(config: &Value) -> Option<Endpoint> {
        ClientConfig::read(config).ok()?.endpoint()
    }

    pub fn port(&self) -> i64 {
        match self {
            Endpoint::Service { port, .. } | Endpoint::Url { port, .. } => *port,
        }
    }

    /// The name that the server's certificate must have.
    pub fn host(&self) -> String {
        match self {
            Endpoint::Service { service, .. } => format!("{}.{}.svc", service.name, service.namespace),
            Endpoint::Url { host, .. } => host.clone(),
        }
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host(), self.port())
    }

    /// The Service that is referred to, or an existing one that the URL names as `NAME.NAMESPACE.svc`. A URL that
    /// names no Service here may mean one in the cluster that hosts the control plane.
    pub fn service(&self, view: &View) -> Option<ObjectRef> {
        match self {
            Endpoint::Service { service, .. } => Some(service.clone()),
            Endpoint::Url { host, .. } => {
                service_named_by(host).filter(|id| view.find(id, Depth::SelectedFields).found().is_some())
            }
        }
    }
}

/// `NAME.NAMESPACE.svc`, with or without the cluster's domain.
pub fn service_named_by(host: &str) -> Option<ObjectRef> {
    match host.split('.').collect::<Vec<&str>>().as_slice() {
        [name, namespace, "svc", ..] => Some(kinds::SERVICE.object(*namespace, *name)),
        _ => None,
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Endpoint::Service { service, .. } => service.fmt(f),
            Endpoint::Url { host, port } => write!(f, "{host}:{port}"),
        }
    }
}
