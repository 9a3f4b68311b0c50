//! What a pod asks for that built-in admission judges, privileges and resources, and the quotas that it is held to.

use serde_json::Value;

use super::{Field, Kind, Known, Quantities, Workload, fields};
use crate::model::{GroupKind, Object, Text, kinds};

fields! {
    pub(super) struct TemplateDemands {
        demands: Known<PodDemands> = "spec.template.spec",
    }

    pub(super) struct OwnDemands {
        demands: Known<PodDemands> = "spec",
    }

    pub struct PodDemands {
        pub host_network: bool = "hostNetwork",
        pub host_pid: bool = "hostPID",
        pub host_ipc: bool = "hostIPC",
        pub host_users: Option<bool> = "hostUsers",
        pub os: Text = "os.name",
        pub security: SharedSecurity = "securityContext",
        /// Those of the pod as a whole.
        pub resources: Resources = "resources",
        pub volumes: Vec<VolumeDemands> = "volumes",
        pub init_containers: Vec<ContainerDemands> = "initContainers",
        pub containers: Vec<ContainerDemands> = "containers",
    }

    pub struct ContainerDemands {
        pub name: Text = "name",
        pub security: SharedSecurity = "securityContext",
        pub privileged: bool = "securityContext.privileged",
        pub allows_escalation: Option<bool> = "securityContext.allowPrivilegeEscalation",
        pub added_capabilities: Vec<Text> = "securityContext.capabilities.add",
        pub dropped_capabilities: Vec<Text> = "securityContext.capabilities.drop",
        pub ports: Vec<PortDemands> = "ports",
        restart_policy: Text = "restartPolicy",
        pub resources: Resources = "resources",
    }

    /// The settings that a container inherits from its pod.
    pub struct SharedSecurity {
        pub runs_as_non_root: Option<bool> = "runAsNonRoot",
        pub user: Option<i64> = "runAsUser",
        pub seccomp: Option<Text> = "seccompProfile.type",
        pub app_armor: Option<Text> = "appArmorProfile.type",
        pub host_process: bool = "windowsOptions.hostProcess",
    }

    pub struct PortDemands {
        pub host_port: i64 = "hostPort",
    }

    pub struct VolumeDemands {
        pub host_path: Option<Text> = "hostPath.path",
    }

    pub struct Resources {
        pub requests: Amounts = "requests",
        pub limits: Amounts = "limits",
    }

    /// Quantities by the name of their resource.
    pub struct Amounts {
        all: Value = "",
    }

    pub struct ResourceQuota {
        pub hard: Amounts = "spec.hard",
        pub used: Amounts = "status.used",
        scopes: Vec<Text> = "spec.scopes",
        scope_selector: Vec<Value> = "spec.scopeSelector.matchExpressions",
    }

    pub struct LimitRange {
        limits: Vec<LimitRangeItem> = "spec.limits",
    }

    /// One entry of a LimitRange.
    pub struct LimitRangeItem {
        applies_to: Text = "type",
        default_limit: Amounts = "default",
        default_request: Amounts = "defaultRequest",
        pub min: Amounts = "min",
        pub max: Amounts = "max",
        pub max_ratio: Amounts = "maxLimitRequestRatio",
    }
}

impl Kind for TemplateDemands {
    const KINDS: &[GroupKind] = &Workload::KINDS;
}

impl Kind for OwnDemands {
    const KINDS: &[GroupKind] = &[kinds::POD];
}

impl PodDemands {
    /// Of a pod, or of a workload's template. `None` means unknown. Few are ever asked for, so none is kept.
    pub fn of(object: &Object) -> Option<PodDemands> {
        if object.id.is(&kinds::POD) {
            return OwnDemands::parse(object)?.demands.ok();
        }
        TemplateDemands::parse(object)?.demands.ok()
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &ContainerDemands> {
        self.init_containers.iter().chain(&self.containers)
    }
}

impl ContainerDemands {
    /// Whether this init container goes on running beside the others.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Amounts {
    pub fn has(&self, resource: &str) -> bool {
        self.get(resource).is_some()
    }

    /// As it is written. A server writes each quantity in one way only.
    pub fn get(&self, resource: &str) -> Option<String> {
        match self.all.get(resource)? {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn quantities(&self) -> Quantities {
        Quantities::read(&self.all).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.all.as_object().is_none_or(|all| all.is_empty())
    }
}

impl Kind for ResourceQuota {
    const KINDS: &[GroupKind] = &[kinds::RESOURCE_QUOTA];
}

impl ResourceQuota {
    pub fn covers_every_pod(&self) -> bool {
        self.scopes.is_empty() && self.scope_selector.is_empty()
    }
}

impl Kind for LimitRange {
    const KINDS: &[GroupKind] = &[kinds::LIMIT_RANGE];
}

impl LimitRange {
    /// Whether a container that sets no limit for the resource is given one.
    pub fn supplies_limit(&self, resource: &str) -> bool {
        self.for_containers().any(|limits| limits.default_limits().0.contains_key(resource))
    }

    pub fn supplies_request(&self, resource: &str) -> bool {
        self.for_containers().any(|limits| limits.default_requests().0.contains_key(resource))
    }

    pub fn for_containers(&self) -> impl Iterator<Item = &LimitRangeItem> {
        self.limits.iter().filter(|limits| limits.applies_to == "Container")
    }

    pub fn for_pods(&self) -> impl Iterator<Item = &LimitRangeItem> {
        self.limits.iter().filter(|limits| limits.applies_to == "Pod")
    }
}

impl LimitRangeItem {
    /// The maximum is the default's default.
    pub fn default_limits(&self) -> Quantities {
        self.default_limit.quantities().or(&self.max.quantities())
    }

    /// The default request falls back on the default limit, and then on the minimum.
    pub fn default_requests(&self) -> Quantities {
        self.default_request.quantities().or(&self.default_limits()).or(&self.min.quantities())
    }
}
