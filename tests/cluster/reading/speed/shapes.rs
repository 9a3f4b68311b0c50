//! Clusters that are hard to analyse for their shape, written as dumps of what a server holds.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

const LONG_AGO: &str = "2024-01-01T00:00:00Z";
const RBAC: &str = "rbac.authorization.k8s.io";
const SHOP: &str = "shop.example.com";

/// A file that is being filled with the objects of one cluster.
pub struct Dump<'a> {
    file: BufWriter<File>,
    ca_bundle: &'a str,
    objects: usize,
}

/// Fills a dump with a shape of some size.
pub type Shape = fn(&mut Dump, usize);

pub fn write(path: &Path, ca_bundle: &str, shape: Shape, size: usize) {
    let mut dump = Dump { file: BufWriter::new(File::create(path).unwrap()), ca_bundle, objects: 0 };
    for name in ["default", "kube-system", "sys"] {
        dump.namespace(name);
    }
    shape(&mut dump, size);
    dump.file.flush().unwrap();
}

/// The yardstick: applications in one namespace, and a webhook that blocks its own pod.
pub fn flat(dump: &mut Dump, apps: usize) {
    dump.namespace("t0");
    for app in 0..apps {
        dump.app("t0", &format!("a{app}"));
    }
    dump.app("sys", "gate");
    dump.webhook("gate", "sys", "gate", json!({}));
}

/// Healthy webhooks on the pods of 1,000 workloads, each with three match conditions of its own.
pub fn cel(dump: &mut Dump, webhooks: usize) {
    dump.tenants(100, 10);
    for number in 0..webhooks {
        let conditions = [
            format!("!request.userInfo.username.startsWith('system:serviceaccount:x{number}:')"),
            format!("!has(object.metadata.labels) || !('skip{number}' in object.metadata.labels)"),
            format!(
                "!has(object.spec) || !has(object.spec.containers) || \
                 object.spec.containers.all(c, !c.image.matches('^trusted{number}[.]example/.*'))"
            ),
        ];
        let named = ["a", "b", "c"].into_iter().zip(conditions);
        let conditions: Vec<Value> = named.map(|(name, text)| json!({"name": name, "expression": text})).collect();
        let name = format!("h{number}");
        dump.app("sys", &name);
        let fields = json!({
            "rules": rules(&["CREATE", "UPDATE"], &["pods", "pods/status", "pods/binding"]),
            "namespaceSelector": by_name("NotIn", &["sys", "kube-system"]),
            "matchConditions": conditions,
        });
        dump.webhook(&name, "sys", &name, fields);
    }
}

/// Custom objects in deletion, whose operator is scaled to zero.
pub fn stuckdown(dump: &mut Dump, widgets: usize) {
    let version = json!({"name": "v1", "served": true, "storage": true});
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec = json!({"spec": {"group": SHOP, "scope": "Namespaced", "names": names, "versions": [version]}});
    dump.put("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("widgets.{SHOP}"), spec);
    dump.put("v1", "ServiceAccount", "sys", "op", json!({}));
    dump.workload("sys", "op", &Workload { pods: 0, account: "op", ..Workload::SMALL });
    let role = json!({"rules": [{"apiGroups": [SHOP], "resources": ["*"], "verbs": ["*"]}]});
    dump.put(&format!("{RBAC}/v1"), "ClusterRole", "", "op", role);
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "op"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "sys", "name": "op"}],
    });
    dump.put(&format!("{RBAC}/v1"), "ClusterRoleBinding", "", "op", binding);
    dump.tenants(10, 0);
    for number in 0..widgets {
        let metadata = json!({"finalizers": [format!("{SHOP}/cleanup")], "deletionTimestamp": LONG_AGO});
        let (namespace, name) = (format!("t{}", number % 10), format!("w{number}"));
        dump.put(&format!("{SHOP}/v1"), "Widget", &namespace, &name, json!({"metadata": metadata, "spec": {}}));
    }
}

/// One cycle through all webhooks: each blocks the backend of the next.
pub fn ring(dump: &mut Dump, webhooks: usize) {
    tenants_with_webhooks(dump, webhooks, |number| Some((number + 1) % webhooks));
}

/// As many cycles as webhooks: each blocks its own backend.
pub fn selves(dump: &mut Dump, webhooks: usize) {
    tenants_with_webhooks(dump, webhooks, Some);
}

/// Every webhook blocks every backend.
pub fn dense(dump: &mut Dump, webhooks: usize) {
    tenants_with_webhooks(dump, webhooks, |_| None);
}

/// `blocked` gives the one tenant that a webhook is limited to, if any.
fn tenants_with_webhooks(dump: &mut Dump, webhooks: usize, blocked: impl Fn(usize) -> Option<usize>) {
    dump.tenants(webhooks, 1);
    for number in 0..webhooks {
        let fields = match blocked(number) {
            Some(tenant) => json!({"namespaceSelector": by_name("In", &[&format!("t{tenant}")])}),
            None => json!({}),
        };
        dump.webhook(&format!("h{number}"), &format!("t{number}"), "a0", fields);
    }
}

/// Thirty pods to a node, some with volumes, and a webhook that blocks its own pod.
pub fn nodes(dump: &mut Dump, nodes: usize) {
    for number in 0..nodes {
        let address = json!({"type": "InternalIP", "address": format!("10.200.{}.{}", number / 256, number % 256)});
        let status = json!({"addresses": [address], "conditions": [{"type": "Ready", "status": "True"}]});
        let name = format!("node-{number}");
        dump.put("v1", "Node", "", &name, json!({"status": status}));
        dump.put("coordination.k8s.io/v1", "Lease", "kube-system", &name, json!({"spec": {}}));
    }
    let spread = Workload { nodes, ..Workload::SMALL };
    for name in ["calico-node", "kube-proxy", "logs"] {
        dump.workload("kube-system", name, &Workload { kind: "DaemonSet", pods: nodes, ..spread });
    }
    for tenant in 0..nodes / 10 {
        let namespace = &format!("t{tenant}");
        dump.namespace(namespace);
        for app in 0..9 {
            dump.workload(namespace, &format!("a{app}"), &Workload { pods: 29, ..spread });
        }
        dump.workload(namespace, "db", &Workload { kind: "StatefulSet", pods: 9, ..spread });
    }
    dump.app("sys", "gate");
    dump.webhook("gate", "sys", "gate", json!({}));
}

/// A DaemonSet is on the host's network and has no Service. Each pod of a StatefulSet has a volume.
#[derive(Clone, Copy)]
struct Workload {
    kind: &'static str,
    pods: usize,
    account: &'static str,
    /// How many nodes its pods are spread over.
    nodes: usize,
}

impl Workload {
    const SMALL: Workload = Workload { kind: "Deployment", pods: 1, account: "default", nodes: 1 };
}

impl Dump<'_> {
    /// Returns an owner reference to the object.
    fn put(&mut self, api_version: &str, kind: &str, namespace: &str, name: &str, mut object: Value) -> Value {
        self.objects += 1;
        let uid = format!("00000000-0000-4000-8000-{:012}", self.objects);
        merge(&mut object, json!({"apiVersion": api_version, "kind": kind}));
        let metadata = json!({"name": name, "uid": uid, "resourceVersion": "1", "creationTimestamp": LONG_AGO});
        merge(&mut object["metadata"], metadata);
        if !namespace.is_empty() {
            object["metadata"]["namespace"] = namespace.into();
        }
        writeln!(self.file, "{object}").unwrap();
        json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true, "blockOwnerDeletion": true})
    }

    fn namespace(&mut self, name: &str) {
        let fields = json!({
            "metadata": {"labels": {"kubernetes.io/metadata.name": name}},
            "spec": {"finalizers": ["kubernetes"]},
            "status": {"phase": "Active"},
        });
        self.put("v1", "Namespace", "", name, fields);
        self.put("v1", "ServiceAccount", name, "default", json!({}));
    }

    fn tenants(&mut self, tenants: usize, apps_each: usize) {
        for tenant in 0..tenants {
            let namespace = format!("t{tenant}");
            self.namespace(&namespace);
            for app in 0..apps_each {
                self.app(&namespace, &format!("a{app}"));
            }
        }
    }

    fn app(&mut self, namespace: &str, name: &str) {
        self.workload(namespace, name, &Workload::SMALL);
    }

    /// The workload, with all its pods ready, and what belongs to it.
    fn workload(&mut self, namespace: &str, name: &str, workload: &Workload) {
        let Workload { kind, pods, account, nodes } = *workload;
        let labels = json!({"app": name});
        let containers = json!([{"name": "c", "image": format!("images.example/{name}:1")}]);
        let pod = json!({"containers": containers, "serviceAccountName": account, "hostNetwork": kind == "DaemonSet"});
        let mut spec =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        let mut status = json!({"observedGeneration": 1});
        if kind == "DaemonSet" {
            merge(
                &mut status,
                json!({"desiredNumberScheduled": pods, "currentNumberScheduled": pods, "numberReady": pods}),
            );
        } else {
            spec["replicas"] = pods.into();
            for field in ["replicas", "readyReplicas", "availableReplicas", "updatedReplicas"] {
                status[field] = pods.into();
            }
        }
        let fields = json!({"metadata": {"generation": 1}, "spec": spec, "status": status});
        let mut owner = self.put("apps/v1", kind, namespace, name, fields);
        let under = |owner: &Value| json!({"labels": labels, "ownerReferences": [owner]});
        if kind == "Deployment" {
            let status = json!({"replicas": pods, "readyReplicas": pods});
            let fields = json!({"metadata": under(&owner), "spec": spec, "status": status});
            owner = self.put("apps/v1", "ReplicaSet", namespace, &format!("{name}-h1"), fields);
        }
        let mut endpoints = Vec::new();
        for number in 0..pods {
            let (name, mut spec) = (format!("{name}-{number}"), pod.clone());
            spec["nodeName"] = format!("node-{}", number % nodes).into();
            if kind == "StatefulSet" {
                spec["volumes"] = json!([self.volume(namespace, &name)]);
            }
            let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
            let pod = self.put(
                "v1",
                "Pod",
                namespace,
                &name,
                json!({"metadata": under(&owner), "spec": spec, "status": status}),
            );
            let target = json!({"kind": "Pod", "namespace": namespace, "name": name, "uid": pod["uid"]});
            endpoints.push(json!({"addresses": ["10.0.0.1"], "conditions": {"ready": true}, "targetRef": target}));
        }
        if kind != "DaemonSet" {
            self.service(namespace, name, &labels, &endpoints);
        }
    }

    /// A bound claim with its volume. Returns the pod's entry for it.
    fn volume(&mut self, namespace: &str, pod: &str) -> Value {
        let (claim, volume) = (format!("d-{pod}"), format!("pv-{namespace}-{pod}"));
        let bound = |finalizer: &str, spec: Value| json!({"metadata": {"finalizers": [finalizer]}, "spec": spec, "status": {"phase": "Bound"}});
        let fields = bound("kubernetes.io/pvc-protection", json!({"volumeName": volume}));
        self.put("v1", "PersistentVolumeClaim", namespace, &claim, fields);
        self.put("v1", "PersistentVolume", "", &volume, bound("kubernetes.io/pv-protection", json!({})));
        json!({"name": "d", "persistentVolumeClaim": {"claimName": claim}})
    }

    fn service(&mut self, namespace: &str, name: &str, selector: &Value, endpoints: &[Value]) {
        let address = std::net::Ipv4Addr::from((10 << 24) + u32::try_from(self.objects).unwrap());
        let spec = json!({"selector": selector, "clusterIP": address, "ports": [{"port": 443}]});
        let owner = self.put("v1", "Service", namespace, name, json!({"spec": spec, "status": {}}));
        let labels = json!({
            "kubernetes.io/service-name": name,
            "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
        });
        let slice = json!({
            "metadata": {"labels": labels, "ownerReferences": [owner]},
            "addressType": "IPv4", "ports": [{"name": "", "port": 443}], "endpoints": endpoints,
        });
        self.put("discovery.k8s.io/v1", "EndpointSlice", namespace, &format!("{name}-x"), slice);
    }

    /// A fail-closed webhook on the creation of every pod, unless `fields` say otherwise.
    fn webhook(&mut self, name: &str, namespace: &str, service: &str, fields: Value) {
        let service = json!({"namespace": namespace, "name": service, "port": 443});
        let mut webhook = json!({
            "name": format!("{name}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "failurePolicy": "Fail", "clientConfig": {"service": service, "caBundle": self.ca_bundle},
            "rules": rules(&["CREATE"], &["pods"]),
        });
        merge(&mut webhook, fields);
        let fields = json!({"metadata": {"generation": 1}, "webhooks": [webhook]});
        self.put("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", name, fields);
    }
}

fn rules(operations: &[&str], resources: &[&str]) -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["*"], "operations": operations, "resources": resources}])
}

fn by_name(operator: &str, namespaces: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": operator, "values": namespaces}]})
}

fn merge(object: &mut Value, fields: Value) {
    for (key, value) in fields.as_object().unwrap() {
        object[key] = value.clone();
    }
}
