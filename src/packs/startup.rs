//! The `startup` section: what a cold start depends on, and what namespace roles switch on.

use serde::Deserialize;

use crate::model::{GroupKind, Labels};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Startup {
    /// Annotations that publish a Service or Ingress under host names, separated by commas.
    pub host_annotations: Vec<String>,
    pub autoscalers: Vec<Autoscaler>,
    /// The labels that name the pool of a node.
    pub pool_labels: Vec<String>,
    /// Annotations that have a `caBundle` injected from the object that they name as `NAMESPACE/NAME`.
    pub ca_injection_annotations: Vec<String>,
    pub ca_injectors: Vec<CaInjector>,
    pub infrastructure: Vec<Infrastructure>,
    pub taints: Vec<StartupTaint>,
    pub csi_drivers: Vec<CsiDriver>,
    pub roles: Vec<Role>,
}

impl Startup {
    pub fn extend(&mut self, other: Startup) {
        self.host_annotations.extend(other.host_annotations);
        self.autoscalers.extend(other.autoscalers);
        self.pool_labels.extend(other.pool_labels);
        self.ca_injection_annotations.extend(other.ca_injection_annotations);
        self.ca_injectors.extend(other.ca_injectors);
        self.infrastructure.extend(other.infrastructure);
        self.taints.extend(other.taints);
        self.csi_drivers.extend(other.csi_drivers);
        self.roles.extend(other.roles);
    }

    /// What a namespace label switches on, beyond the webhooks that select on it.
    pub fn role_effects(&self, key: &str, value: &str) -> Vec<&str> {
        let roles = self.roles.iter().filter(|role| role.key == key && super::matches_pattern(&role.value, value));
        roles.flat_map(|role| &role.effects).map(String::as_str).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Utility {
    PodNetwork,
    ServiceProxy,
    Dns,
    /// The agents through which a control plane outside the cluster reaches its Services.
    ControlPlaneTunnel,
}

/// Recognises something that adds nodes for pods that fit nowhere. Any one sign is enough.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Autoscaler {
    /// Workload names; `*` ends a prefix.
    pub workloads: Vec<String>,
    /// The keys of labels that its nodes have.
    pub node_labels: Vec<String>,
    /// ConfigMaps in `kube-system`, for one that runs outside the cluster.
    pub config_maps: Vec<String>,
}

/// Recognises the workloads that provide a utility. Any one sign is enough.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Infrastructure {
    pub provides: Utility,
    /// Workload names; `*` ends a prefix.
    #[serde(default)]
    pub names: Vec<String>,
    #[serde(default)]
    pub pod_labels: Vec<Labels>,
    /// Host folders that a DaemonSet's pods mount.
    #[serde(default)]
    pub host_paths: Vec<String>,
}

/// Recognises a workload. Any one sign is enough.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadSigns {
    /// `*` ends a prefix.
    pub names: Vec<String>,
    pub pod_labels: Vec<Labels>,
}

/// A taint that keeps pods off a new node until a controller has set the node up.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StartupTaint {
    pub key: String,
    pub removed_by: WorkloadSigns,
    /// Whether new nodes have it wherever its remover runs. Otherwise it counts only if a node has it now.
    #[serde(default)]
    pub on_every_new_node: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CsiDriver {
    pub name: String,
    /// Needed only if its folder under the kubelet's `plugins` is not named after the driver.
    #[serde(default)]
    pub node_plugin: WorkloadSigns,
    #[serde(default)]
    pub attacher: WorkloadSigns,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub key: String,
    pub value: String,
    pub effects: Vec<String>,
}

/// A controller that fills in the `caBundle` of the objects that have its annotation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CaInjector {
    pub name: String,
    pub annotation: String,
    /// The kind of the object that the annotation names as `NAMESPACE/NAME`.
    #[serde(default, deserialize_with = "super::kinds::optional")]
    pub source: Option<GroupKind>,
    /// Its workload has one of these names, or one of the sets of pod labels.
    #[serde(default)]
    pub workloads: Vec<String>,
    #[serde(default)]
    pub pod_labels: Vec<Labels>,
}
