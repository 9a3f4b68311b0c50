//! The kinds that every API server has, for sources that come without discovery.

use super::{GroupKind, Resource, Text};

const NAMESPACED: bool = true;
const CLUSTER: bool = false;

/// Group, versions (preferred first), kind, plural, scope and short names.
#[rustfmt::skip]
const KINDS: &[(&str, &str, &str, &str, bool, &str)] = &[
    ("", "v1", "ComponentStatus", "componentstatuses", CLUSTER, "cs"),
    ("", "v1", "ConfigMap", "configmaps", NAMESPACED, "cm"),
    ("", "v1", "Endpoints", "endpoints", NAMESPACED, "ep"),
    ("", "v1", "Event", "events", NAMESPACED, "ev"),
    ("", "v1", "LimitRange", "limitranges", NAMESPACED, "limits"),
    ("", "v1", "Namespace", "namespaces", CLUSTER, "ns"),
    ("", "v1", "Node", "nodes", CLUSTER, "no"),
    ("", "v1", "PersistentVolume", "persistentvolumes", CLUSTER, "pv"),
    ("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", NAMESPACED, "pvc"),
    ("", "v1", "Pod", "pods", NAMESPACED, "po"),
    ("", "v1", "PodTemplate", "podtemplates", NAMESPACED, ""),
    ("", "v1", "ReplicationController", "replicationcontrollers", NAMESPACED, "rc"),
    ("", "v1", "ResourceQuota", "resourcequotas", NAMESPACED, "quota"),
    ("", "v1", "Secret", "secrets", NAMESPACED, ""),
    ("", "v1", "Service", "services", NAMESPACED, "svc"),
    ("", "v1", "ServiceAccount", "serviceaccounts", NAMESPACED, "sa"),
    ("admissionregistration.k8s.io", "v1", "MutatingAdmissionPolicy", "mutatingadmissionpolicies", CLUSTER, ""),
    ("admissionregistration.k8s.io", "v1", "MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings", CLUSTER, ""),
    ("admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", CLUSTER, ""),
    ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", CLUSTER, ""),
    ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", CLUSTER, ""),
    ("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", CLUSTER, ""),
    ("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", CLUSTER, "crd crds"),
    ("apiregistration.k8s.io", "v1", "APIService", "apiservices", CLUSTER, ""),
    ("apps", "v1", "ControllerRevision", "controllerrevisions", NAMESPACED, ""),
    ("apps", "v1", "DaemonSet", "daemonsets", NAMESPACED, "ds"),
    ("apps", "v1", "Deployment", "deployments", NAMESPACED, "deploy"),
    ("apps", "v1", "ReplicaSet", "replicasets", NAMESPACED, "rs"),
    ("apps", "v1", "StatefulSet", "statefulsets", NAMESPACED, "sts"),
    ("autoscaling", "v2 v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers", NAMESPACED, "hpa"),
    ("batch", "v1", "CronJob", "cronjobs", NAMESPACED, "cj"),
    ("batch", "v1", "Job", "jobs", NAMESPACED, ""),
    ("certificates.k8s.io", "v1", "CertificateSigningRequest", "certificatesigningrequests", CLUSTER, "csr"),
    ("coordination.k8s.io", "v1", "Lease", "leases", NAMESPACED, ""),
    ("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", NAMESPACED, ""),
    ("events.k8s.io", "v1", "Event", "events", NAMESPACED, "ev"),
    ("flowcontrol.apiserver.k8s.io", "v1", "FlowSchema", "flowschemas", CLUSTER, ""),
    ("flowcontrol.apiserver.k8s.io", "v1", "PriorityLevelConfiguration", "prioritylevelconfigurations", CLUSTER, ""),
    ("networking.k8s.io", "v1", "IPAddress", "ipaddresses", CLUSTER, "ip"),
    ("networking.k8s.io", "v1", "Ingress", "ingresses", NAMESPACED, "ing"),
    ("networking.k8s.io", "v1", "IngressClass", "ingressclasses", CLUSTER, ""),
    ("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies", NAMESPACED, "netpol"),
    ("networking.k8s.io", "v1", "ServiceCIDR", "servicecidrs", CLUSTER, ""),
    ("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", CLUSTER, ""),
    ("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", NAMESPACED, "pdb"),
    ("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", CLUSTER, ""),
    ("rbac.authorization.k8s.io", "v1", "ClusterRoleBinding", "clusterrolebindings", CLUSTER, ""),
    ("rbac.authorization.k8s.io", "v1", "Role", "roles", NAMESPACED, ""),
    ("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", NAMESPACED, ""),
    ("resource.k8s.io", "v1", "DeviceClass", "deviceclasses", CLUSTER, ""),
    ("resource.k8s.io", "v1", "ResourceClaim", "resourceclaims", NAMESPACED, ""),
    ("resource.k8s.io", "v1", "ResourceClaimTemplate", "resourceclaimtemplates", NAMESPACED, ""),
    ("resource.k8s.io", "v1", "ResourceSlice", "resourceslices", CLUSTER, ""),
    ("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", CLUSTER, "pc"),
    ("storage.k8s.io", "v1", "CSIDriver", "csidrivers", CLUSTER, ""),
    ("storage.k8s.io", "v1", "CSINode", "csinodes", CLUSTER, ""),
    ("storage.k8s.io", "v1", "CSIStorageCapacity", "csistoragecapacities", NAMESPACED, ""),
    ("storage.k8s.io", "v1", "StorageClass", "storageclasses", CLUSTER, "sc"),
    ("storage.k8s.io", "v1", "VolumeAttachment", "volumeattachments", CLUSTER, ""),
    ("storage.k8s.io", "v1", "VolumeAttributesClass", "volumeattributesclasses", CLUSTER, "vac"),
];

pub fn resources() -> impl Iterator<Item = Resource> {
    let words = |text: &'static str| -> Vec<Text> { text.split_whitespace().map(Text::of).collect() };
    KINDS.iter().map(move |&(group, versions, kind, plural, namespaced, short_names)| Resource {
        kind: GroupKind::of(group, kind),
        plural: Text::of(plural),
        namespaced,
        versions: words(versions),
        short_names: words(short_names),
        verbs: Vec::new(),
    })
}
