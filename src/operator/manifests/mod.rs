//! The objects that install the operator.

mod monitoring;
mod rights;
mod toleration;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use monitoring::Monitoring;
pub use rights::{Readable, holds_secrets, known_resources};
pub use toleration::Toleration;

use super::{GuardUrl, NAME, guard};
use crate::model::Resource;

pub const DEFAULT_NAMESPACE: &str = "extguard-system";
pub const METRICS_PORT: u16 = 8080;
pub const GUARD_PORT: u16 = guard::PORT;
const PACKS: &str = "extguard-packs";
const PACK_FOLDER: &str = "/etc/extguard";

pub struct Install {
    pub namespace: String,
    pub creates_namespace: bool,
    pub image: String,
    /// For `operator run`, besides the addresses and packs.
    pub flags: Vec<String>,
    pub guards: bool,
    pub guard_url: Option<GuardUrl>,
    /// The text of each.
    pub packs: Vec<String>,
    pub resources: Vec<Resource>,
    pub further: Vec<Readable>,
    pub priority_class: Option<String>,
    pub tolerations: Vec<Toleration>,
    pub monitoring: Monitoring,
}

impl Install {
    /// In the order in which to apply them.
    pub fn objects(&self) -> Vec<Value> {
        const RBAC: &str = "rbac.authorization.k8s.io/v1";
        let (here, everywhere) = (Some(self.namespace.as_str()), None);
        let binding = |role: &str| {
            json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": NAME},
                "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": self.namespace}],
            })
        };
        let cluster_rules = rights::cluster_rules(&self.resources, &self.further, self.guards);
        // An unready replica must never hold up the drain of a node.
        let budget = json!({"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": selector()});

        let mut objects = Vec::from_iter(self.creates_namespace.then(|| self.namespace()));
        objects.extend([
            object("v1", "ServiceAccount", here, json!({})),
            object(RBAC, "ClusterRole", everywhere, json!({"rules": cluster_rules})),
            object(RBAC, "ClusterRoleBinding", everywhere, binding("ClusterRole")),
            object(RBAC, "Role", here, json!({"rules": rights::namespace_rules()})),
            object(RBAC, "RoleBinding", here, binding("Role")),
        ]);
        if !self.packs.is_empty() {
            objects.push(object(
                "v1",
                "ConfigMap",
                here,
                json!({"metadata": {"name": PACKS}, "data": self.pack_files()}),
            ));
        }
        objects.extend([
            object("v1", "Service", here, self.service()),
            object("apps/v1", "Deployment", here, self.deployment()),
            object("policy/v1", "PodDisruptionBudget", here, json!({"spec": budget})),
        ]);
        if self.guards {
            let webhooks = guard::configuration(&self.namespace, self.guard_url.as_ref());
            objects.push(object(
                "admissionregistration.k8s.io/v1",
                "ValidatingWebhookConfiguration",
                everywhere,
                webhooks,
            ));
        }
        objects.extend(self.monitoring.objects(&self.namespace));
        objects
    }

    /// A namespace of another name may be shared, and enforcement there could keep others' pods from starting.
    fn namespace(&self) -> Value {
        let enforced = (self.namespace == DEFAULT_NAMESPACE).then_some("restricted");
        let labels = json!({"pod-security.kubernetes.io/enforce": enforced});
        object("v1", "Namespace", None, json!({"metadata": {"name": self.namespace, "labels": labels}}))
    }

    fn ports(&self) -> impl Iterator<Item = (&'static str, u16)> {
        [("metrics", METRICS_PORT)].into_iter().chain(self.guards.then_some(("guard", GUARD_PORT)))
    }

    fn pack_files(&self) -> BTreeMap<String, &String> {
        self.packs.iter().enumerate().map(|(index, text)| (format!("pack-{:03}.yaml", index + 1), text)).collect()
    }

    fn service(&self) -> Value {
        let ports = self.ports().map(|(name, port)| json!({"name": name, "port": port, "targetPort": name}));
        json!({"spec": {"selector": labels(), "ports": Vec::from_iter(ports)}})
    }

    fn deployment(&self) -> Value {
        let spread = json!({
            "maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": selector(),
        });
        let mut template = json!({
            "metadata": {
                "labels": labels(),
                "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": METRICS_PORT.to_string()},
            },
            "spec": {
                "serviceAccountName": NAME,
                "nodeSelector": {"kubernetes.io/os": "linux"},
                "priorityClassName": self.priority_class,
                "tolerations": (!self.tolerations.is_empty()).then_some(&self.tolerations),
                // The image names its user. OpenShift assigns another, and refuses a pod that asks for its own.
                "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
                "topologySpreadConstraints": [spread],
                "containers": [self.container()],
            },
        });
        if !self.packs.is_empty() {
            // Packs are read at the start, so other packs must make other pods.
            let digest: String =
                Sha256::digest(self.packs.concat()).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
            let volumes = json!([{"name": "packs", "configMap": {"name": PACKS}}]);
            let addition =
                json!({"metadata": {"annotations": {"extguard.dev/packs": digest}}, "spec": {"volumes": volumes}});
            json_patch::merge(&mut template, &addition);
        }
        json!({"spec": {"replicas": 2, "selector": selector(), "template": template}})
    }

    fn container(&self) -> Value {
        let mut args = vec!["operator".into(), "run".into(), format!("--listen=:{METRICS_PORT}")];
        args.extend(self.guards.then(|| format!("--guard-listen=:{GUARD_PORT}")));
        args.extend(self.flags.iter().cloned());
        args.extend(self.pack_files().keys().map(|file| format!("--pack={PACK_FOLDER}/{file}")));
        let probe = |path: &str| json!({"httpGet": {"path": path, "port": "metrics"}, "timeoutSeconds": 5});
        let mut container = json!({
            "name": NAME,
            "image": self.image,
            "args": args,
            "ports": Vec::from_iter(self.ports().map(|(name, port)| json!({"name": name, "containerPort": port}))),
            "livenessProbe": probe("/healthz"),
            "readinessProbe": probe("/readyz"),
            "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]},
            },
        });
        if !self.packs.is_empty() {
            let mount = json!({"name": "packs", "mountPath": PACK_FOLDER, "readOnly": true});
            json_patch::merge(&mut container, &json!({"volumeMounts": [mount]}));
        }
        container
    }
}

fn labels() -> Value {
    json!({"app.kubernetes.io/name": NAME})
}

fn selector() -> Value {
    json!({"matchLabels": labels()})
}

/// `fields` are merged in last, so they can give another name. Those that are null are left out.
fn object(api_version: &str, kind: &str, namespace: Option<&str>, fields: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": NAME, "labels": labels()}});
    json_patch::merge(&mut object, &json!({"metadata": {"namespace": namespace}}));
    json_patch::merge(&mut object, &fields);
    object
}
