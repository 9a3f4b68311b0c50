//! What decides on which nodes a pod may run.
//!
//! Most analyses never ask for these views, so none is kept with its object.

use serde_json::Value;

use super::{Kind, Known, PodShape, Quantities, Workload, fields};
use crate::model::{GroupKind, LabelSelector, Labels, Object, Text, kinds};

pub const HOST_NAME: &str = "kubernetes.io/hostname";

fields! {
    pub(super) struct OwnScheduling {
        scheduling: Known<Scheduling> = "spec",
    }

    pub(super) struct TemplateScheduling {
        scheduling: Known<Scheduling> = "spec.template.spec",
    }

    /// Of a pod, or of a workload's template.
    pub struct Scheduling {
        /// In a template, it bypasses the scheduler.
        pub node_name: Text = "nodeName",
        scheduler_name: Text = "schedulerName",
        pub node_selector: Labels = "nodeSelector",
        /// A node must match one of them. Empty for any node.
        pub node_terms: Vec<NodeTerm> =
            "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
        pub affinity: Vec<PodTerm> = "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        pub anti_affinity: Vec<PodTerm> = "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        pub tolerations: Vec<Toleration> = "tolerations",
        pub spread: Vec<SpreadConstraint> = "topologySpreadConstraints",
        /// Admission fills it in, so a template has none.
        pub priority: Option<i64> = "priority",
        pub priority_class: Text = "priorityClassName",
        preemption_policy: Text = "preemptionPolicy",
        pub runtime_class: Text = "runtimeClassName",
        pub grace_seconds: Option<i64> = "terminationGracePeriodSeconds",
        pub gates: Vec<Value> = "schedulingGates",
        pub device_claims: Vec<Value> = "resourceClaims",
        host_network: bool = "hostNetwork",
        init_containers: Vec<ContainerRoom> = "initContainers",
        containers: Vec<ContainerRoom> = "containers",
        pod_requests: Quantities = "resources.requests",
        overhead: Quantities = "overhead",
        volumes: Vec<PodVolume> = "volumes",
    }

    pub struct NodeTerm {
        labels: Vec<NodeRequirement> = "matchExpressions",
        fields: Vec<NodeRequirement> = "matchFields",
    }

    struct NodeRequirement {
        key: Text = "key",
        operator: Text = "operator",
        values: Vec<Text> = "values",
    }

    /// One term of required pod affinity or anti-affinity.
    pub struct PodTerm {
        /// `None` selects no pod.
        pub selector: Option<LabelSelector> = "labelSelector",
        pub topology_key: Text = "topologyKey",
        pub namespaces: Vec<Text> = "namespaces",
        pub namespace_selector: Option<LabelSelector> = "namespaceSelector",
        pub match_keys: Vec<Text> = "matchLabelKeys",
        pub mismatch_keys: Vec<Text> = "mismatchLabelKeys",
    }

    pub struct SpreadConstraint {
        pub selector: Option<LabelSelector> = "labelSelector",
        pub topology_key: Text = "topologyKey",
        pub max_skew: i64 = "maxSkew",
        pub min_domains: i64 = "minDomains",
        pub match_keys: Vec<Text> = "matchLabelKeys",
        when_unsatisfiable: Text = "whenUnsatisfiable",
        node_affinity_policy: Text = "nodeAffinityPolicy",
        node_taints_policy: Text = "nodeTaintsPolicy",
    }

    pub struct Toleration {
        key: Text = "key",
        operator: Text = "operator",
        value: Text = "value",
        effect: Text = "effect",
        /// For how long the pod stays on a node with a NoExecute taint. `None` for ever.
        pub seconds: Option<i64> = "tolerationSeconds",
    }

    pub struct Taint {
        pub key: Text = "key",
        pub value: Text = "value",
        pub effect: Text = "effect",
    }

    struct ContainerRoom {
        requests: Quantities = "resources.requests",
        limits: Quantities = "resources.limits",
        restart_policy: Text = "restartPolicy",
        ports: Vec<PortRoom> = "ports",
    }

    struct PortRoom {
        number: i64 = "containerPort",
        on_host: i64 = "hostPort",
        protocol: Text = "protocol",
        host_address: Text = "hostIP",
    }

    struct PodVolume {
        name: Text = "name",
        empty_dir: Option<Value> = "emptyDir",
        claim: Option<Text> = "persistentVolumeClaim.claimName",
    }

    pub(super) struct NodeFields {
        scheduling: Known<NodeScheduling> = "",
    }

    pub struct NodeScheduling {
        pub is_cordoned: bool = "spec.unschedulable",
        pub taints: Vec<Taint> = "spec.taints",
        /// Empty until a kubelet has reported.
        pub allocatable: Quantities = "status.allocatable",
    }
}

impl Kind for OwnScheduling {
    const KINDS: &[GroupKind] = &[kinds::POD];
}

impl Kind for TemplateScheduling {
    const KINDS: &[GroupKind] = &Workload::KINDS;
}

impl Kind for NodeFields {
    const KINDS: &[GroupKind] = &[kinds::NODE];
}

impl NodeScheduling {
    /// `None` means unknown.
    pub fn of(node: &Object) -> Option<NodeScheduling> {
        NodeFields::parse(node)?.scheduling.ok()
    }
}

/// A port of the node that a pod takes.
#[derive(Clone, Debug)]
pub struct HostPort {
    pub number: i64,
    protocol: Text,
    /// Empty for every address.
    address: Text,
}

impl HostPort {
    pub fn collides_with(&self, other: &HostPort) -> bool {
        let shares_address = self.address.is_empty() || other.address.is_empty() || self.address == other.address;
        self.number == other.number && self.protocol == other.protocol && shares_address
    }
}

impl Scheduling {
    /// Of a pod, or of a workload's template. `None` means unknown.
    pub fn of(object: &Object) -> Option<Scheduling> {
        if object.id.is(&kinds::POD) {
            return OwnScheduling::parse(object)?.scheduling.ok();
        }
        TemplateScheduling::parse(object)?.scheduling.ok()
    }

    /// `None` for the default one.
    pub fn other_scheduler(&self) -> Option<&Text> {
        let is_default = self.scheduler_name.is_empty() || self.scheduler_name == PodShape::DEFAULT_SCHEDULER;
        if is_default { None } else { Some(&self.scheduler_name) }
    }

    pub fn may_preempt(&self) -> bool {
        self.preemption_policy != "Never"
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.covers(taint))
    }

    /// Whether the node meets its node selector and its required node affinity.
    pub fn selects(&self, node: &Object) -> bool {
        self.node_selector.iter().all(|(key, value)| node.label(key) == Some(value))
            && NodeTerm::any_matches(&self.node_terms, node)
    }

    /// What the scheduler reserves. Init containers run one at a time, beside the sidecars that began before them.
    pub fn requests(&self) -> Quantities {
        let init_containers = self.init_containers.iter().map(|each| (each.requested(), each.is_sidecar()));
        let mut running = Quantities::peak(init_containers, self.containers.iter().map(ContainerRoom::requested));
        running.0.extend(self.pod_requests.0.clone());
        running.add(&self.overhead);
        running
    }

    pub fn host_ports(&self) -> Vec<HostPort> {
        let lasting = self.init_containers.iter().filter(|container| container.is_sidecar()).chain(&self.containers);
        let mut taken = Vec::new();
        for port in lasting.flat_map(|container| &container.ports) {
            let number = if self.host_network && port.on_host == 0 { port.number } else { port.on_host };
            if number > 0 {
                let protocol = if port.protocol.is_empty() { Text::of("TCP") } else { port.protocol.clone() };
                let address = if port.host_address == "0.0.0.0" { Text::EMPTY } else { port.host_address.clone() };
                taken.push(HostPort { number, protocol, address });
            }
        }
        taken
    }

    /// Whether it asks for certain nodes by their names, so that no other node will do, however like them.
    pub fn names_nodes(&self) -> bool {
        !self.node_name.is_empty()
            || self.node_selector.contains_key(HOST_NAME)
            || (!self.node_terms.is_empty() && self.node_terms.iter().all(NodeTerm::names_nodes))
    }

    pub fn has_claims(&self) -> bool {
        self.volumes.iter().any(|volume| volume.claim.is_some())
    }

    /// The names of its emptyDir volumes.
    pub fn empty_dirs(&self) -> Vec<Text> {
        self.volumes.iter().filter(|volume| volume.empty_dir.is_some()).map(|volume| volume.name.clone()).collect()
    }

    /// This template, with these requests for each container that states neither a request nor a limit.
    pub fn with_default_requests(mut self, defaults: &Quantities) -> Scheduling {
        for container in self.init_containers.iter_mut().chain(&mut self.containers) {
            container.requests = container.requested().or(defaults);
        }
        self
    }

    /// This template, with what admission gave to a pod that was made from it.
    pub fn admitted_like(mut self, pod: &Scheduling) -> Scheduling {
        for (key, value) in &pod.node_selector {
            self.node_selector.entry(key.clone()).or_insert_with(|| value.clone());
        }
        take_if_set(&mut self.node_terms, &pod.node_terms);
        take_if_set(&mut self.affinity, &pod.affinity);
        take_if_set(&mut self.anti_affinity, &pod.anti_affinity);
        take_if_set(&mut self.spread, &pod.spread);
        self.tolerations.extend_from_slice(&pod.tolerations);
        if self.other_scheduler().is_none() {
            self.scheduler_name = pod.scheduler_name.clone();
        }
        let mut requests = self.requests();
        requests.raise_to(&pod.requests());
        (self.pod_requests, self.overhead) = (requests, Quantities::default());
        self.with_priority_of(pod)
    }

    /// This template, with the priority that its class gave to an earlier pod.
    pub fn with_priority_of(mut self, pod: &Scheduling) -> Scheduling {
        if self.priority_class.is_empty() || self.priority_class == pod.priority_class {
            (self.priority, self.preemption_policy) = (pod.priority, pod.preemption_policy.clone());
        }
        self
    }
}

fn take_if_set<T: Clone>(own: &mut Vec<T>, other: &[T]) {
    if !other.is_empty() {
        *own = other.to_vec();
    }
}

impl ContainerRoom {
    /// A limit without a request is the request.
    fn requested(&self) -> Quantities {
        self.requests.clone().or(&self.limits)
    }

    fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl NodeTerm {
    /// No terms match every node, and a term without requirements matches none.
    pub fn any_matches(terms: &[NodeTerm], node: &Object) -> bool {
        terms.is_empty() || terms.iter().any(|term| term.matches(node))
    }

    pub fn names_nodes(&self) -> bool {
        let mut by_name = self.labels.iter().filter(|requirement| requirement.key == HOST_NAME).chain(&self.fields);
        by_name.any(|requirement| requirement.operator == "In")
    }

    fn matches(&self, node: &Object) -> bool {
        !(self.labels.is_empty() && self.fields.is_empty())
            && self.labels.iter().all(|requirement| requirement.accepts(node.label(&requirement.key)))
            && self.fields.iter().all(|requirement| requirement.accepts(Some(&node.id.name)))
    }
}

impl NodeRequirement {
    fn accepts(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.iter().any(|each| each == value));
        let numbers = || value?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
            _ => false,
        }
    }
}

impl SpreadConstraint {
    pub fn is_required(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }

    /// Whether only the nodes that the pod selects count as domains.
    pub fn honors_node_affinity(&self) -> bool {
        self.node_affinity_policy != "Ignore"
    }

    /// Whether only the nodes whose taints the pod tolerates count as domains.
    pub fn honors_taints(&self) -> bool {
        self.node_taints_policy == "Honor"
    }
}

impl Toleration {
    pub fn covers(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl Taint {
    pub const CORDONED: Taint = Taint::of("node.kubernetes.io/unschedulable", "NoSchedule");
    pub const NOT_READY: Taint = Taint::of("node.kubernetes.io/not-ready", "NoSchedule");
    pub const UNREACHABLE: Taint = Taint::of("node.kubernetes.io/unreachable", "NoSchedule");

    pub const fn of(key: &'static str, effect: &'static str) -> Taint {
        Taint { key: Text::of(key), value: Text::EMPTY, effect: Text::of(effect) }
    }

    /// PreferNoSchedule does not.
    pub fn keeps_pods_off(&self) -> bool {
        matches!(self.effect.as_str(), "NoSchedule" | "NoExecute")
    }
}
