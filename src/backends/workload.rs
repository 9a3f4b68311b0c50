//! Workloads, and the pods that they would create. A blocked pod does not exist, so its template must speak for it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use crate::model::json::string_map;
use crate::model::{Depth, GroupKind, Json, Labels, Object, ObjectRef, Text, View, kinds};

/// Stands for the hashes and random suffixes that controllers generate.
const GENERATED: &str = "7d9c5b6f84";
const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
const POD_INDEX: &str = "apps.kubernetes.io/pod-index";

/// The facts of a pod's spec that decide what it needs in order to start.
#[derive(Clone, Debug)]
pub struct PodShape {
    /// Those that a node may have to pull.
    pub images: Vec<Text>,
    pub port_names: Vec<Text>,
    pub service_account: Text,
    /// `None` leaves it to the ServiceAccount.
    pub automounts_token: Option<bool>,
    pub projects_token: bool,
    pub host_network: bool,
    pub uses_cluster_dns: bool,
    pub host_paths: Vec<Text>,
    /// `None` when the pod names its node itself.
    pub scheduler: Option<Text>,
}

impl PodShape {
    pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

    pub fn of(spec: &Value) -> PodShape {
        let set = |path: &str| spec.text(path).filter(|text| !text.is_empty());
        let containers = || spec.list("initContainers").iter().chain(spec.list("containers"));
        let volumes = || spec.list("volumes").iter();
        let pulled = containers().filter(|each| each.text("imagePullPolicy") != Some("Never"));
        let mounted = volumes().filter(|each| each.text("image.pullPolicy") != Some("Never"));
        let images =
            pulled.filter_map(|each| each.text("image")).chain(mounted.filter_map(|v| v.text("image.reference")));
        let ports = containers().flat_map(|each| each.list("ports"));
        let mut projected = volumes().flat_map(|volume| volume.list("projected.sources"));
        let host_network = spec.at("hostNetwork") == true;
        PodShape {
            images: images.map(Text::from).collect(),
            port_names: ports.filter_map(|port| port.text("name")).map(Text::from).collect(),
            service_account: set("serviceAccountName").or(set("serviceAccount")).unwrap_or("default").into(),
            automounts_token: spec.at("automountServiceAccountToken").as_bool(),
            projects_token: projected.any(|source| !source.at("serviceAccountToken").is_null()),
            host_network,
            uses_cluster_dns: match set("dnsPolicy").unwrap_or("ClusterFirst") {
                "ClusterFirst" => !host_network,
                policy => policy == "ClusterFirstWithHostNet",
            },
            host_paths: volumes().filter_map(|volume| volume.text("hostPath.path")).map(Text::from).collect(),
            scheduler: match set("nodeName") {
                Some(_) => None,
                None => Some(set("schedulerName").unwrap_or(PodShape::DEFAULT_SCHEDULER).into()),
            },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: ObjectRef,
    /// The object that holds its pod template: itself, or one of its pods when its kind is not a built-in one.
    pub template_in: ObjectRef,
    /// For a DaemonSet, the number of nodes that it wants, or 1 when its status does not say.
    pub replicas: i64,
    /// As its status says, which lags when the controller is down. `None` for a manifest.
    pub ready: Option<i64>,
    /// Those of its first pod, with the ones that its controller adds.
    pub pod_labels: Labels,
    /// What the names of its pods begin with; for a StatefulSet, the name of the first.
    pub pod_name: String,
    pub pod: PodShape,
    /// The numbers of a StatefulSet's pods. Empty for other kinds.
    pub ordinals: Range<i64>,
    /// Whether a StatefulSet creates a pod without waiting until the one before is ready.
    pub starts_in_parallel: bool,
    /// The label keys in its own selector.
    pub selects_on: Vec<String>,
    /// Whether some of its pods may be made from an earlier template.
    pub is_mid_rollout: bool,
    /// Why its controller last failed to create a pod.
    pub failure: Option<String>,
}

impl Workload {
    pub const KINDS: [GroupKind; 5] =
        [kinds::DAEMON_SET, kinds::DEPLOYMENT, kinds::REPLICA_SET, kinds::REPLICATION_CONTROLLER, kinds::STATEFUL_SET];

    /// `None` for another kind, and when only metadata was read.
    pub fn of(object: &Object) -> Option<Arc<Workload>> {
        let is_workload = Workload::KINDS.iter().any(|kind| object.id.is(kind));
        (is_workload && object.body.is_some()).then(|| object.typed(Workload::read))
    }

    fn read(object: &Object) -> Workload {
        let body = object.body.as_ref().map(|body| body.parse()).unwrap_or_default();
        let (id, name) = (object.id.clone(), &object.id.name);
        let mut pod_labels = string_map(body.at("spec.template.metadata.labels"));
        let mut add = |key: &str, value: &str| drop(pod_labels.insert(key.into(), value.into()));
        let (mut replicas, mut ready) = (body.integer("spec.replicas"), body.integer("status.readyReplicas"));
        let (mut pod_name, mut ordinals) = (format!("{name}-"), 0..0);
        if id.is(&kinds::DEPLOYMENT) {
            add("pod-template-hash", GENERATED);
            pod_name = format!("{name}-{GENERATED}-");
        } else if id.is(&kinds::STATEFUL_SET) {
            let first = body.integer("spec.ordinals.start").unwrap_or(0).max(0);
            ordinals = first..first.saturating_add(replicas.unwrap_or(1));
            pod_name += &first.to_string();
            add("controller-revision-hash", &format!("{name}-{GENERATED}"));
            add(POD_NAME, &pod_name);
            add(POD_INDEX, &first.to_string());
        } else if id.is(&kinds::DAEMON_SET) {
            add("controller-revision-hash", GENERATED);
            add("pod-template-generation", &object.generation.unwrap_or(1).to_string());
            let judged = object.from_server && body.integer("status.observedGeneration").is_some();
            (replicas, ready) =
                (body.integer("status.desiredNumberScheduled").filter(|_| judged), body.integer("status.numberReady"));
        }
        let expressions = body.list("spec.selector.matchExpressions").iter().filter_map(|each| each.text("key"));
        let plain = if id.is(&kinds::REPLICATION_CONTROLLER) { "spec.selector" } else { "spec.selector.matchLabels" };
        let failure = body.condition("ReplicaFailure").filter(|each| object.from_server && each.at("status") == "True");
        let progress = body.condition("Progressing").and_then(|each| each.text("reason"));
        let is_mid_rollout = body.at("spec.paused") == true
            || progress.is_some_and(|reason| reason != "NewReplicaSetAvailable")
            || (body.integer("spec.updateStrategy.rollingUpdate.partition") > Some(0)
                && body.text("status.currentRevision") != body.text("status.updateRevision"));
        Workload {
            is_mid_rollout,
            replicas: replicas.unwrap_or(1),
            ready: object.from_server.then(|| ready.unwrap_or(0)),
            pod_labels,
            pod_name,
            pod: PodShape::of(body.at("spec.template.spec")),
            ordinals,
            starts_in_parallel: body.at("spec.podManagementPolicy") == "Parallel",
            selects_on: string_map(body.at(plain)).into_keys().chain(expressions.map(str::to_owned)).collect(),
            failure: failure.and_then(|each| each.text("message")).map(str::to_owned),
            template_in: id.clone(),
            id,
        }
    }

    /// The owner of a pod, where only the pod shows what it would create.
    pub fn behind(pod: &Object, owner: ObjectRef) -> Workload {
        Workload {
            template_in: pod.id.clone(),
            replicas: 1,
            ready: None,
            pod_labels: pod.labels.clone(),
            pod_name: format!("{}-", owner.name),
            pod: PodShape {
                scheduler: Some(PodShape::DEFAULT_SCHEDULER.into()),
                ..PodShape::of(pod.json().at("spec"))
            },
            ordinals: 0..0,
            starts_in_parallel: false,
            selects_on: Vec::new(),
            is_mid_rollout: false,
            failure: None,
            id: owner,
        }
    }

    /// Whether the controller, not the template, gives pods this label.
    pub fn generates_label(key: &str) -> bool {
        matches!(
            key,
            "pod-template-hash" | "controller-revision-hash" | "pod-template-generation" | POD_NAME | POD_INDEX
        )
    }

    /// The name of a StatefulSet's pod.
    pub fn pod_at(&self, ordinal: i64) -> String {
        format!("{}-{ordinal}", self.id.name)
    }

    /// A StatefulSet as seen through another of its pods than the first.
    pub fn at_ordinal(&self, ordinal: i64) -> Workload {
        let mut copy = Workload { pod_name: self.pod_at(ordinal), ..self.clone() };
        copy.pod_labels.extend([(POD_NAME.into(), copy.pod_name.clone()), (POD_INDEX.into(), ordinal.to_string())]);
        copy
    }

    /// The one pod of a StatefulSet that the selector names, if there is such a pod.
    pub fn ordinal_in(&self, selector: &Labels) -> Option<i64> {
        let number = selector.get(POD_INDEX).map(String::as_str).or_else(|| selector.get(POD_NAME)?.rsplit('-').next());
        number?.parse().ok().filter(|ordinal| self.ordinals.contains(ordinal))
    }

    /// Whether a Service with this selector picks any of its pods.
    pub fn is_selected_by(&self, selector: &Labels) -> bool {
        let named = self.ordinal_in(selector).map(|ordinal| self.at_ordinal(ordinal));
        let labels = &named.as_ref().unwrap_or(self).pod_labels;
        let matches = |(key, wanted): (&String, &String)| match labels.get(key) {
            Some(value) if value == wanted => true,
            // The real hash is unknown, so the selector's other labels decide.
            Some(value) => value.ends_with(GENERATED) && selector.len() > 1,
            None => false,
        };
        !selector.is_empty() && selector.iter().all(matches)
    }
}

/// The workloads in `namespace` (empty: everywhere), those scaled to zero included. A Deployment stands for its
/// ReplicaSets; a ReplicaSet of any other owner, such as a rollout controller, stands for itself.
pub fn workloads(view: &View, namespace: &str) -> Vec<Arc<Workload>> {
    let mut found: Vec<Arc<Workload>> = Vec::new();
    for kind in &Workload::KINDS {
        let depth = if *kind == kinds::REPLICA_SET { Depth::Metadata } else { Depth::SelectedFields };
        for object in view.list(kind, namespace, depth).filter(|object| object.deleted.is_none()) {
            if object.controller().is_none_or(|owner| *kind != kinds::REPLICA_SET || owner.kind != "Deployment") {
                if object.depth < Depth::SelectedFields {
                    view.find(&object.id, Depth::SelectedFields);
                }
                found.extend(Workload::of(object));
            }
        }
    }
    found
}
