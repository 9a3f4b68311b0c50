//! Workloads, and the pods that they would create. A blocked pod does not exist, so its template must speak for it.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::pod::PodSpec;
use super::{Conditions, Kind, Known, Pod, PodShape, fields};
use crate::model::json::string_map;
use crate::model::{GroupKind, LabelSelector, Labels, Object, ObjectRef, Text, kinds};

/// Stands for the hashes and random suffixes that controllers generate.
const GENERATED: &str = "7d9c5b6f84";
const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
const POD_INDEX: &str = "apps.kubernetes.io/pod-index";

fields! {
    /// The fields of all five kinds. Each has only some of them.
    pub(super) struct WorkloadFields {
        replicas: Option<i64> = "spec.replicas",
        /// A plain map for a ReplicationController, and a label selector for the others.
        selector: Value = "spec.selector",
        pod_labels: Labels = "spec.template.metadata.labels",
        pod: PodSpec = "spec.template.spec",
        paused: bool = "spec.paused",
        first_ordinal: i64 = "spec.ordinals.start",
        pod_management_policy: Known<Text> = "spec.podManagementPolicy",
        partition: Known<i64> = "spec.updateStrategy.rollingUpdate.partition",
        claims_when_deleted: Known<Text> = "spec.persistentVolumeClaimRetentionPolicy.whenDeleted",
        claim_templates: Vec<ClaimTemplate> = "spec.volumeClaimTemplates",
        observed_generation: Option<i64> = "status.observedGeneration",
        ready_replicas: i64 = "status.readyReplicas",
        wanted_on_nodes: Option<i64> = "status.desiredNumberScheduled",
        ready_on_nodes: i64 = "status.numberReady",
        current_revision: Text = "status.currentRevision",
        update_revision: Text = "status.updateRevision",
        conditions: Conditions = "status.conditions",
    }

    struct ClaimTemplate {
        name: Text = "metadata.name",
    }
}

impl Kind for WorkloadFields {
    const KINDS: &[GroupKind] = &Workload::KINDS;
}

impl WorkloadFields {
    fn is_mid_rollout(&self) -> bool {
        let progress = self.conditions.get("Progressing").and_then(|condition| condition.reason.as_ref());
        let may_be_partitioned = self.partition != Ok(0);
        self.paused
            || progress.is_some_and(|reason| reason != "NewReplicaSetAvailable")
            || (may_be_partitioned && self.current_revision != self.update_revision)
    }

    fn selected_keys(&self, id: &ObjectRef) -> Vec<String> {
        if id.is(&kinds::REPLICATION_CONTROLLER) {
            return string_map(&self.selector).into_keys().collect();
        }
        let selector = LabelSelector::parse(&self.selector).unwrap_or_default();
        selector.requirements().map(|(key, _)| key.to_owned()).collect()
    }

    fn failure(&self) -> Option<String> {
        let condition = self.conditions.get("ReplicaFailure").filter(|condition| condition.is_true())?;
        condition.message.as_ref().map(Text::to_string)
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
    /// Whether its controller has looked at it.
    pub was_observed: bool,
    /// Those of its first pod, with the ones that its controller adds.
    pub pod_labels: Labels,
    /// What the names of its pods begin with; for a StatefulSet, the name of the first.
    pub pod_name: String,
    pub pod: PodShape,
    /// The numbers of a StatefulSet's pods. Empty for other kinds.
    pub ordinals: Range<i64>,
    /// Whether a StatefulSet is known to create a pod without waiting until the one before is ready.
    pub starts_in_parallel: bool,
    /// The label keys in its own selector.
    pub selects_on: Vec<String>,
    /// Whether some of its pods may be made from an earlier template.
    pub is_mid_rollout: bool,
    pub is_paused: bool,
    /// The revision that a StatefulSet gives its next pod. Empty if that is not known, or depends on the pod.
    pub next_revision: Text,
    /// Where a StatefulSet's partition lies. The pods below it are made from `current_revision`.
    pub first_updated_ordinal: i64,
    pub current_revision: Text,
    /// The names of a StatefulSet's claim templates.
    pub claim_templates: Vec<Text>,
    /// Whether those claims are deleted with it.
    pub deletes_claims: Known<bool>,
    /// Why its controller last failed to create a pod.
    pub failure: Option<String>,
}

impl Workload {
    pub const KINDS: [GroupKind; 5] =
        [kinds::DAEMON_SET, kinds::DEPLOYMENT, kinds::REPLICA_SET, kinds::REPLICATION_CONTROLLER, kinds::STATEFUL_SET];

    /// `None` means unknown, as for [`Kind::of`].
    pub fn of(object: &Object) -> Option<Arc<Workload>> {
        // An object keeps one view, so that of another kind must not be asked for this one.
        if !Workload::KINDS.iter().any(|kind| object.id.is(kind)) {
            return None;
        }
        Option::clone(&object.typed(|object| Workload::read(object).map(Arc::new)))
    }

    fn read(object: &Object) -> Option<Workload> {
        let fields = WorkloadFields::parse(object)?;
        let name = &object.id.name;
        let mut workload = Workload {
            id: object.id.clone(),
            template_in: object.id.clone(),
            replicas: fields.replicas.unwrap_or(1),
            ready: Some(fields.ready_replicas),
            was_observed: object.from_server && fields.observed_generation.is_some(),
            pod_labels: fields.pod_labels.clone(),
            pod_name: format!("{name}-"),
            pod: PodShape::of(&fields.pod),
            ordinals: 0..0,
            starts_in_parallel: fields.pod_management_policy.as_deref() == Ok("Parallel"),
            selects_on: fields.selected_keys(&object.id),
            is_mid_rollout: fields.is_mid_rollout(),
            is_paused: fields.paused,
            next_revision: if fields.partition == Ok(0) { fields.update_revision.clone() } else { Text::EMPTY },
            first_updated_ordinal: 0,
            current_revision: fields.current_revision.clone(),
            claim_templates: fields.claim_templates.iter().map(|template| template.name.clone()).collect(),
            deletes_claims: fields.claims_when_deleted.clone().map(|policy| policy == "Delete"),
            failure: fields.failure(),
        };
        if object.id.is(&kinds::DEPLOYMENT) {
            workload.pod_labels.insert("pod-template-hash".into(), GENERATED.into());
            workload.pod_name = format!("{name}-{GENERATED}-");
        } else if object.id.is(&kinds::STATEFUL_SET) {
            let first = fields.first_ordinal.max(0);
            workload.first_updated_ordinal = first.saturating_add(fields.partition.unwrap_or(0));
            workload.ordinals = first..first.saturating_add(workload.replicas);
            workload.pod_labels.insert("controller-revision-hash".into(), format!("{name}-{GENERATED}"));
            workload = workload.at_ordinal(first);
        } else if object.id.is(&kinds::DAEMON_SET) {
            workload.pod_labels.insert("controller-revision-hash".into(), GENERATED.into());
            workload.pod_labels.insert("pod-template-generation".into(), object.generation.unwrap_or(1).to_string());
            // Until its controller has looked at it, a DaemonSet's status says that it wants no pod.
            workload.replicas = if workload.was_observed { fields.wanted_on_nodes.unwrap_or(1) } else { 1 };
            workload.ready = Some(fields.ready_on_nodes);
        }
        if !object.from_server {
            workload.ready = None;
            workload.failure = None;
        }
        Some(workload)
    }

    /// The owner of a pod, where only the pod shows what it would create.
    pub fn behind(pod: &Object, owner: ObjectRef) -> Workload {
        // Until the pod's body has been fetched, nothing is known to be needed that not every pod needs.
        let mut shape = Pod::of(pod).map_or_else(PodShape::plain, |pod| PodShape::of(&pod.spec));
        // This pod has a node, and its successor has to be given one.
        shape.scheduler = Some(PodShape::DEFAULT_SCHEDULER.into());
        Workload {
            template_in: pod.id.clone(),
            replicas: 1,
            ready: None,
            was_observed: false,
            pod_labels: Labels::clone(&pod.labels),
            pod_name: format!("{}-", owner.name),
            pod: shape,
            ordinals: 0..0,
            starts_in_parallel: false,
            selects_on: Vec::new(),
            is_mid_rollout: false,
            is_paused: false,
            next_revision: Text::EMPTY,
            first_updated_ordinal: 0,
            current_revision: Text::EMPTY,
            claim_templates: Vec::new(),
            deletes_claims: Ok(false),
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

    /// Whether a StatefulSet's template has changed since this pod was made.
    pub fn has_outgrown(&self, pod: &Object) -> bool {
        let revision = pod.label("controller-revision-hash");
        !self.next_revision.is_empty() && revision.is_some_and(|revision| self.next_revision != revision)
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
