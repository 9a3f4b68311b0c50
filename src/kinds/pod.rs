//! Pods, and the spec that they share with the templates of workloads.

use serde_json::Value;

use super::conditions::BriefConditions;
use super::{Kind, Known, fields};
use crate::model::{GroupKind, Object, Text, Truth, kinds};

fields! {
    pub struct Pod {
        pub spec: PodSpec = "spec",
        phase: Text = "status.phase",
        conditions: BriefConditions = "status.conditions",
        init_statuses: Known<Vec<ContainerStatus>> = "status.initContainerStatuses",
        statuses: Known<Vec<ContainerStatus>> = "status.containerStatuses",
    }

    struct ContainerStatus {
        image: Known<Option<Text>> = "image",
        waiting_reason: Text = "state.waiting.reason",
    }

    pub struct PodSpec {
        init_containers: Vec<Container> = "initContainers",
        containers: Vec<Container> = "containers",
        volumes: Vec<Volume> = "volumes",
        service_account_name: Text = "serviceAccountName",
        /// The older name of that field. A server fills in both.
        service_account_alias: Known<Text> = "serviceAccount",
        automounts_token: Option<bool> = "automountServiceAccountToken",
        host_network: bool = "hostNetwork",
        dns_policy: Text = "dnsPolicy",
        scheduler_name: Text = "schedulerName",
        node_name: Text = "nodeName",
    }

    struct Container {
        image: Known<Option<Text>> = "image",
        pull_policy: Text = "imagePullPolicy",
        ports: Known<Vec<ContainerPort>> = "ports",
    }

    struct ContainerPort {
        name: Option<Text> = "name",
        number: i64 = "containerPort",
    }

    struct Volume {
        image: Known<Option<ImageVolume>> = "image",
        host_path: Known<Option<Text>> = "hostPath.path",
        claim: Known<Option<Text>> = "persistentVolumeClaim.claimName",
        projections: Vec<Projection> = "projected.sources",
        secret: Known<Option<Text>> = "secret.secretName",
    }

    struct ImageVolume {
        reference: Text = "reference",
        pull_policy: Text = "pullPolicy",
    }

    struct Projection {
        token: Option<Value> = "serviceAccountToken",
        secret: Known<Option<Text>> = "secret.name",
    }
}

impl Kind for Pod {
    const KINDS: &[GroupKind] = &[kinds::POD];
}

impl Pod {
    /// False also if the pod's body was not read.
    pub fn mounts(object: &Object, claim: &Text) -> bool {
        Pod::of(object).is_some_and(|pod| pod.spec.claims().any(|each| each == claim))
    }

    /// Whether its containers have ended for good.
    pub fn is_finished(&self) -> bool {
        matches!(self.phase.as_str(), "Succeeded" | "Failed")
    }

    pub fn is_pending(&self) -> bool {
        self.phase == "Pending"
    }

    /// Whether the scheduler has turned it down.
    pub fn is_unschedulable(&self) -> bool {
        self.spec.node().is_none() && self.conditions.is_true("PodScheduled") == Some(false)
    }

    pub fn is_crashing(&self) -> bool {
        let mut statuses = self.init_statuses.iter().chain(&self.statuses).flatten();
        statuses.any(|status| status.waiting_reason == "CrashLoopBackOff")
    }

    /// The images that its kubelet is known to fail to pull. `None` for one that its status does not name.
    pub fn failed_pulls(&self) -> Vec<Option<&Text>> {
        let mut images = Vec::new();
        for status in self.init_statuses.iter().chain(&self.statuses).flatten() {
            if matches!(status.waiting_reason.as_str(), "ErrImagePull" | "ImagePullBackOff") {
                images.push(status.image.as_ref().ok().and_then(Option::as_ref));
            }
        }
        images
    }

    pub fn has_succeeded(&self) -> bool {
        self.phase == "Succeeded"
    }

    /// Whether it counts as one of its controller's replicas: it is neither finished nor being deleted.
    pub fn is_active(object: &Object) -> Truth {
        if object.deleted.is_some() {
            return Truth::False;
        }
        Pod::of(object).map_or(Truth::Unknown, |pod| Truth::from(!pod.is_finished()))
    }

    /// Whether it is active, and its kubelet says that it can serve.
    pub fn is_ready(object: &Object) -> Truth {
        let reported = Pod::of(object).map(|pod| pod.conditions.is_true("Ready") == Some(true));
        Pod::is_active(object).min(reported.map_or(Truth::Unknown, Truth::from))
    }
}

impl PodSpec {
    /// `None` until it is scheduled.
    pub fn node(&self) -> Option<&Text> {
        if self.node_name.is_empty() { None } else { Some(&self.node_name) }
    }

    /// The claims that it is known to mount.
    pub fn claims(&self) -> impl Iterator<Item = &Text> {
        self.volumes.iter().filter_map(|volume| volume.claim.as_ref().ok()?.as_ref())
    }

    pub fn service_account(&self) -> Text {
        match &self.service_account_alias {
            _ if !self.service_account_name.is_empty() => self.service_account_name.clone(),
            Ok(alias) if !alias.is_empty() => alias.clone(),
            _ => Text::of("default"),
        }
    }

    pub fn port_named(&self, name: &str) -> Option<i64> {
        let mut ports = self.all_containers().flat_map(|container| container.ports.iter().flatten());
        ports.find(|port| port.name.as_deref() == Some(name)).map(|port| port.number)
    }

    fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    fn secrets(&self) -> Vec<Known<Text>> {
        let mut secrets = Vec::new();
        for volume in &self.volumes {
            secrets.extend(volume.secret.clone().transpose());
            secrets.extend(volume.projections.iter().filter_map(|projection| projection.secret.clone().transpose()));
        }
        secrets
    }

    /// The images that a node may have to pull.
    pub fn images(&self) -> Vec<Known<Text>> {
        let mut images = Vec::new();
        for container in self.all_containers().filter(|container| container.pull_policy != "Never") {
            images.extend(container.image.clone().transpose());
        }
        for volume in &self.volumes {
            match &volume.image {
                Ok(Some(image)) if image.pull_policy != "Never" => images.push(Ok(image.reference.clone())),
                Ok(_) => {}
                Err(not_kept) => images.push(Err(*not_kept)),
            }
        }
        images
    }
}

/// The facts of a pod's spec that decide what it needs in order to start.
#[derive(Clone, Debug)]
pub struct PodShape {
    /// Those that a node may have to pull.
    pub images: Vec<Known<Text>>,
    pub port_names: Vec<Text>,
    pub service_account: Text,
    /// `None` leaves it to the ServiceAccount.
    pub automounts_token: Option<bool>,
    pub projects_token: bool,
    pub host_network: bool,
    pub uses_cluster_dns: bool,
    pub host_paths: Vec<Known<Text>>,
    /// The Secrets that it mounts.
    pub secrets: Vec<Known<Text>>,
    /// The claims that it is known to mount.
    pub claims: Vec<Text>,
    /// `None` when the pod names its node itself.
    pub scheduler: Option<Text>,
}

impl PodShape {
    pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

    /// The shape of a pod that sets nothing.
    pub(super) fn plain() -> PodShape {
        PodShape {
            images: Vec::new(),
            port_names: Vec::new(),
            service_account: Text::of("default"),
            automounts_token: None,
            projects_token: false,
            host_network: false,
            uses_cluster_dns: true,
            host_paths: Vec::new(),
            secrets: Vec::new(),
            claims: Vec::new(),
            scheduler: Some(PodShape::DEFAULT_SCHEDULER.into()),
        }
    }

    pub(super) fn of(spec: &PodSpec) -> PodShape {
        let ports = spec.all_containers().flat_map(|container| container.ports.iter().flatten());
        let mut projections = spec.volumes.iter().flat_map(|volume| &volume.projections);
        PodShape {
            images: spec.images(),
            port_names: ports.filter_map(|port| port.name.clone()).collect(),
            service_account: spec.service_account(),
            automounts_token: spec.automounts_token,
            projects_token: projections.any(|projection| projection.token.is_some()),
            host_network: spec.host_network,
            uses_cluster_dns: match spec.dns_policy.as_str() {
                "" | "ClusterFirst" => !spec.host_network,
                policy => policy == "ClusterFirstWithHostNet",
            },
            host_paths: spec.volumes.iter().filter_map(|volume| volume.host_path.clone().transpose()).collect(),
            secrets: spec.secrets(),
            claims: spec.claims().cloned().collect(),
            scheduler: match spec.scheduler_name.as_str() {
                _ if spec.node().is_some() => None,
                "" => Some(PodShape::DEFAULT_SCHEDULER.into()),
                name => Some(name.into()),
            },
        }
    }
}
