//! The built-in kinds that the analyses name.

use super::GroupKind;

pub const CONFIG_MAP: GroupKind = GroupKind::of("", "ConfigMap");
pub const ENDPOINTS: GroupKind = GroupKind::of("", "Endpoints");
pub const LIMIT_RANGE: GroupKind = GroupKind::of("", "LimitRange");
pub const NAMESPACE: GroupKind = GroupKind::of("", "Namespace");
pub const NODE: GroupKind = GroupKind::of("", "Node");
pub const PERSISTENT_VOLUME: GroupKind = GroupKind::of("", "PersistentVolume");
pub const PERSISTENT_VOLUME_CLAIM: GroupKind = GroupKind::of("", "PersistentVolumeClaim");
pub const POD: GroupKind = GroupKind::of("", "Pod");
pub const REPLICATION_CONTROLLER: GroupKind = GroupKind::of("", "ReplicationController");
pub const RESOURCE_QUOTA: GroupKind = GroupKind::of("", "ResourceQuota");
pub const SECRET: GroupKind = GroupKind::of("", "Secret");
pub const SERVICE: GroupKind = GroupKind::of("", "Service");
pub const SERVICE_ACCOUNT: GroupKind = GroupKind::of("", "ServiceAccount");
pub const MUTATING_POLICY: GroupKind = GroupKind::of("admissionregistration.k8s.io", "MutatingAdmissionPolicy");
pub const MUTATING_POLICY_BINDING: GroupKind =
    GroupKind::of("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding");
pub const MUTATING_WEBHOOKS: GroupKind = GroupKind::of("admissionregistration.k8s.io", "MutatingWebhookConfiguration");
pub const POLICY: GroupKind = GroupKind::of("admissionregistration.k8s.io", "ValidatingAdmissionPolicy");
pub const POLICY_BINDING: GroupKind = GroupKind::of("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding");
pub const VALIDATING_WEBHOOKS: GroupKind =
    GroupKind::of("admissionregistration.k8s.io", "ValidatingWebhookConfiguration");
pub const CRD: GroupKind = GroupKind::of("apiextensions.k8s.io", "CustomResourceDefinition");
pub const API_SERVICE: GroupKind = GroupKind::of("apiregistration.k8s.io", "APIService");
pub const DAEMON_SET: GroupKind = GroupKind::of("apps", "DaemonSet");
pub const DEPLOYMENT: GroupKind = GroupKind::of("apps", "Deployment");
pub const REPLICA_SET: GroupKind = GroupKind::of("apps", "ReplicaSet");
pub const STATEFUL_SET: GroupKind = GroupKind::of("apps", "StatefulSet");
pub const AUTOSCALER: GroupKind = GroupKind::of("autoscaling", "HorizontalPodAutoscaler");
pub const CRON_JOB: GroupKind = GroupKind::of("batch", "CronJob");
pub const JOB: GroupKind = GroupKind::of("batch", "Job");
pub const LEASE: GroupKind = GroupKind::of("coordination.k8s.io", "Lease");
pub const ENDPOINT_SLICE: GroupKind = GroupKind::of("discovery.k8s.io", "EndpointSlice");
pub const INGRESS: GroupKind = GroupKind::of("networking.k8s.io", "Ingress");
pub const DISRUPTION_BUDGET: GroupKind = GroupKind::of("policy", "PodDisruptionBudget");
pub const CLUSTER_ROLE: GroupKind = GroupKind::of("rbac.authorization.k8s.io", "ClusterRole");
pub const CLUSTER_ROLE_BINDING: GroupKind = GroupKind::of("rbac.authorization.k8s.io", "ClusterRoleBinding");
pub const ROLE: GroupKind = GroupKind::of("rbac.authorization.k8s.io", "Role");
pub const ROLE_BINDING: GroupKind = GroupKind::of("rbac.authorization.k8s.io", "RoleBinding");
pub const CSI_DRIVER: GroupKind = GroupKind::of("storage.k8s.io", "CSIDriver");
pub const VOLUME_ATTACHMENT: GroupKind = GroupKind::of("storage.k8s.io", "VolumeAttachment");
pub const EXTENSION_CONFIG: GroupKind = GroupKind::of("runtime.cluster.x-k8s.io", "ExtensionConfig");
