//! The two ways to add an API: CustomResourceDefinitions and APIServices.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{ClientConfig, Conditions, Endpoint, Kind, fields};
use crate::model::{GroupKind, Object, Resource, Text, kinds};

fields! {
    pub struct Crd {
        group: Option<Text> = "spec.group",
        kind: Option<Text> = "spec.names.kind",
        plural: Option<Text> = "spec.names.plural",
        short_names: Vec<Text> = "spec.names.shortNames",
        scope: Text = "spec.scope",
        versions: Vec<Version> = "spec.versions",
        conversion_strategy: Text = "spec.conversion.strategy",
        pub converter: ClientConfig = "spec.conversion.webhook.clientConfig",
        /// Every version in which an object may still be stored.
        pub stored_versions: Vec<Text> = "status.storedVersions",
    }

    struct Version {
        name: Text = "name",
        served: Option<bool> = "served",
        storage: bool = "storage",
    }

    pub struct ApiService {
        pub client: ClientConfig = "spec",
        pub skips_verification: bool = "spec.insecureSkipTLSVerify",
        pub conditions: Conditions = "status.conditions",
    }
}

impl Kind for Crd {
    const KINDS: &[GroupKind] = &[kinds::CRD];
}

impl Version {
    fn is_served(&self) -> bool {
        self.served != Some(false)
    }
}

impl Crd {
    /// The version in which objects are written now.
    pub fn storage_version(&self) -> Option<&Text> {
        self.versions.iter().find(|version| version.storage).map(|version| &version.name)
    }

    pub fn converts_by_webhook(&self) -> bool {
        self.conversion_strategy == "Webhook"
    }

    /// Its conversion webhook, if it has one and more than one version to convert between.
    pub fn conversion_endpoint(&self) -> Option<Endpoint> {
        let in_use = self.versions.iter().filter(|version| version.is_served() || version.storage);
        let names: BTreeSet<&Text> = in_use.map(|version| &version.name).chain(&self.stored_versions).collect();
        if !self.converts_by_webhook() || names.len() < 2 {
            return None;
        }
        self.converter.endpoint()
    }
}

impl Resource {
    /// The resource that a CustomResourceDefinition defines; `None` when that is unknown.
    pub fn defined_by(definition: &Object) -> Option<Resource> {
        let crd = Crd::of(definition)?;
        let served = crd.versions.iter().filter(|version| version.is_served());
        let mut versions: Vec<Text> = served.map(|version| version.name.clone()).collect();
        versions.sort_by_key(|version| Reverse(kube::core::Version::parse(version).priority()));
        Some(Resource {
            kind: GroupKind::new(crd.group.as_ref()?, crd.kind.as_ref()?),
            plural: crd.plural.clone()?,
            namespaced: crd.scope != "Cluster",
            versions,
            short_names: crd.short_names.clone(),
            verbs: Vec::new(),
        })
    }
}

impl Kind for ApiService {
    const KINDS: &[GroupKind] = &[kinds::API_SERVICE];
}

impl ApiService {
    /// `None` for an API that the API server serves itself, and when it is unknown.
    pub fn endpoint_of(object: &Object) -> Option<Endpoint> {
        ApiService::of(object)?.client.endpoint()
    }
}
