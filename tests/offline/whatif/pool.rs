//! Expands the short form of `pools.yaml` into the objects of a running cluster.

use serde::Deserialize;
use serde_json::{Value, json};

/// Three nodes of 4 CPUs, one in each zone, with these workloads.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Pool {
    /// Merge patches, by the node's name. A new name adds a node.
    nodes: serde_json::Map<String, Value>,
    apps: Vec<App>,
    webhooks: Vec<Hook>,
    objects: Vec<Value>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct App {
    name: String,
    /// Deployment if empty, Pod for bare pods, or any other kind of controller.
    kind: String,
    /// The node of each pod.
    at: Vec<usize>,
    /// How many of them, from the first, are not ready.
    unready: usize,
    cpu: Option<String>,
    /// The `app` label, if that is not the name.
    label: Option<String>,
    /// Merged into the spec of the template and of the pods.
    spec: Value,
    /// Merged into each pod.
    pod: Value,
    /// Merged into the workload, once its pods have been made.
    workload: Value,
    budget: Value,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Hook {
    /// Such as `CREATE pods`.
    rule: String,
    /// Whether it leaves out the namespace of its backend, the app `gate`.
    spares_itself: bool,
    patch: Value,
}

fn merged(mut value: Value, patch: &Value) -> Value {
    if !patch.is_null() {
        json_patch::merge(&mut value, patch);
    }
    value
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, rest: Value) -> Value {
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("{kind}-{name}")});
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), &rest)
}

pub fn node(name: &str, zone: &str) -> Value {
    let labels = json!({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone, "pool": "main"});
    let status =
        json!({"allocatable": {"cpu": "4", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]});
    object("v1", "Node", "", name, json!({"metadata": {"labels": labels}, "status": status}))
}

/// A ready pod of the workload, made from its template.
pub fn pod_of(workload: &Value, number: usize, node: &str) -> Value {
    let name = workload["metadata"]["name"].as_str().unwrap();
    let (kind, controller) = match workload["kind"].as_str().unwrap() {
        "Deployment" => ("ReplicaSet", format!("{name}-7d9c")),
        kind => (kind, name.to_owned()),
    };
    let owner = json!({"apiVersion": workload["apiVersion"], "kind": kind, "name": controller, "controller": true});
    let rest = json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {"nodeName": node},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    });
    let namespace = workload["metadata"]["namespace"].as_str().unwrap_or_default();
    let pod = object("v1", "Pod", namespace, &format!("{name}-{number}"), workload["spec"]["template"].clone());
    merged(pod, &rest)
}

impl Pool {
    /// A stream of JSON objects.
    pub fn text(&self) -> String {
        let mut all: Vec<Value> = Vec::new();
        let usual = [("node-1", "a"), ("node-2", "b"), ("node-3", "c")];
        for (name, zone) in usual {
            all.push(merged(node(name, zone), self.nodes.get(name).unwrap_or(&Value::Null)));
        }
        for (name, patch) in self.nodes.iter().filter(|(name, _)| usual.iter().all(|(known, _)| known != name)) {
            all.push(merged(node(name, "a"), patch));
        }
        all.extend(["shop", "policy"].map(|name| object("v1", "Namespace", "", name, Value::Null)));
        all.extend(self.apps.iter().flat_map(App::objects));
        all.extend(self.webhooks.iter().enumerate().map(|(number, hook)| hook.object(number)));
        all.extend_from_slice(&self.objects);
        all.iter().map(|object| format!("{object}\n")).collect()
    }
}

impl App {
    fn objects(&self) -> Vec<Value> {
        let name = self.name.as_str();
        let namespace = if matches!(name, "gate" | "registry") { "policy" } else { "shop" };
        let (api_version, kind) = match self.kind.as_str() {
            "" => ("apps/v1", "Deployment"),
            "Job" => ("batch/v1", "Job"),
            kind @ ("StatefulSet" | "DaemonSet" | "Pod") => ("apps/v1", kind),
            kind => ("example.com/v1", kind),
        };
        let labels = json!({"app": self.label.as_deref().unwrap_or(name)});
        let requests = self.cpu.as_ref().map_or(json!({}), |cpu| json!({"cpu": cpu}));
        let container = json!({"name": "main", "image": "images.example/app:1", "resources": {"requests": requests}});
        let template =
            json!({"metadata": {"labels": labels}, "spec": merged(json!({"containers": [container]}), &self.spec)});
        let (replicas, ready) = (self.at.len(), self.at.len() - self.unready);
        let fields = json!({
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
            "status": {"observedGeneration": 1, "readyReplicas": ready, "desiredNumberScheduled": replicas, "numberReady": ready},
        });
        let workload = object(api_version, kind, namespace, name, fields);

        let mut all: Vec<Value> = Vec::new();
        for (number, node) in self.at.iter().enumerate() {
            let mut pod = pod_of(&workload, number, &format!("node-{node}"));
            if number < self.unready {
                pod["status"]["conditions"][0]["status"] = json!("False");
            }
            if kind == "Pod" {
                pod["metadata"]["ownerReferences"] = json!([]);
            }
            all.push(merged(pod, &self.pod));
        }
        if kind != "Pod" {
            all.push(merged(workload, &self.workload));
        }
        if namespace == "policy" {
            let spec = json!({"selector": labels, "ports": [{"port": 443}]});
            all.push(object("v1", "Service", namespace, name, json!({"spec": spec})));
        }
        if !self.budget.is_null() {
            let spec = merged(json!({"selector": {"matchLabels": labels}}), &self.budget);
            all.push(object("policy/v1", "PodDisruptionBudget", namespace, name, json!({"spec": spec})));
        }
        all
    }
}

impl Hook {
    fn object(&self, number: usize) -> Value {
        let (operation, resource) = self.rule.split_once(' ').unwrap();
        let mut webhook = json!({
            "name": format!("gate-{number}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "policy", "name": "gate"}},
            "rules": [{"apiGroups": ["", "discovery.k8s.io", "policy"], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}],
        });
        if self.spares_itself {
            let others = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["policy"]});
            webhook["namespaceSelector"] = json!({"matchExpressions": [others]});
        }
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": format!("gate-{number}")}, "webhooks": [merged(webhook, &self.patch)],
        })
    }
}
