//! EndpointSlices and Ingresses.

use super::{Kind, Known, fields};
use crate::model::{GroupKind, ObjectRef, Text, kinds};

fields! {
    pub struct EndpointSlice {
        ports: Vec<SlicePort> = "ports",
        pub endpoints: Vec<SliceEndpoint> = "endpoints",
    }

    struct SlicePort {
        name: Text = "name",
    }

    pub struct SliceEndpoint {
        ready: Option<bool> = "conditions.ready",
        serving: Option<bool> = "conditions.serving",
        target_kind: Text = "targetRef.kind",
        target_namespace: Option<Text> = "targetRef.namespace",
        target_name: Option<Text> = "targetRef.name",
        pub target_uid: Option<Text> = "targetRef.uid",
        pub node: Known<Option<Text>> = "nodeName",
    }

    pub struct Ingress {
        pub rules: Vec<IngressRule> = "spec.rules",
        pub default_backend: Option<IngressBackend> = "spec.defaultBackend",
        pub load_balancer: LoadBalancer = "status.loadBalancer",
    }

    pub struct IngressRule {
        pub host: Option<Text> = "host",
        pub paths: Vec<IngressPath> = "http.paths",
    }

    pub struct IngressPath {
        pub path: Option<Text> = "path",
        pub backend: IngressBackend = "backend",
    }

    pub struct IngressBackend {
        pub service: Option<Text> = "service.name",
        pub port_number: Option<i64> = "service.port.number",
        pub port_name: Option<Text> = "service.port.name",
    }

    /// Of a Service or an Ingress.
    pub struct LoadBalancer {
        entrances: Vec<Entrance> = "ingress",
    }

    struct Entrance {
        ip: Option<Text> = "ip",
        hostname: Option<Text> = "hostname",
    }
}

impl Kind for EndpointSlice {
    const KINDS: &[GroupKind] = &[kinds::ENDPOINT_SLICE];
}

impl EndpointSlice {
    /// The label by which a slice names its Service.
    pub const SERVICE_LABEL: &str = "kubernetes.io/service-name";

    pub fn has_port(&self, name: &str) -> bool {
        self.ports.iter().any(|port| port.name == name)
    }
}

impl SliceEndpoint {
    /// Whether the slice says that it answers. One that is terminating still does while it is `serving`, and gets the
    /// Service's traffic when no other is left.
    pub fn is_ready(&self) -> bool {
        self.ready != Some(false) || self.serving == Some(true)
    }

    /// The pod behind it, for a slice in this namespace.
    pub fn pod(&self, namespace: &Text) -> Option<ObjectRef> {
        if self.target_kind != "Pod" {
            return None;
        }
        Some(kinds::POD.object(self.target_namespace.as_ref().unwrap_or(namespace), self.target_name.as_ref()?))
    }
}

impl Kind for Ingress {
    const KINDS: &[GroupKind] = &[kinds::INGRESS];
}

impl LoadBalancer {
    pub fn addresses(&self) -> impl Iterator<Item = &Text> {
        self.entrances.iter().flat_map(|entrance| [&entrance.ip, &entrance.hostname]).flatten()
    }
}
