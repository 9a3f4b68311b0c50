//! Draws a node pool with its workloads, and a maintenance for it. It predicts nothing.
//!
//! Pools share one control plane and cannot touch each other: each has its own nodes, zones and namespaces, and every
//! name that it owns at the cluster's level begins with its own.

use serde_json::{Value, json};

use crate::differential::dice::Dice;
use crate::lab::{HOSTNAME, ZONE};

const POOL: &str = "example.com/pool";
const DISK: &str = "example.com/disk";
pub const DEDICATED: &str = "example.com/dedicated";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maintenance {
    Drain,
    OneByOne,
    /// One by one, and each node takes pods again before the next is drained.
    Replace,
    Lose,
}

/// What happens to a pool once its pods run.
#[derive(Clone, Debug)]
pub enum Mishap {
    /// A node that is not chosen gets a NoSchedule taint.
    Taint,
    /// A node that is not chosen is cordoned.
    Cordon,
    /// A pod of this app stops being ready.
    Unready(String),
    /// A pod of this app gets a finalizer that nobody removes.
    Finalizer(String),
}

pub struct Pool {
    /// Also the namespace of its applications.
    pub name: String,
    pub maintenance: Maintenance,
    /// How many of its nodes the maintenance takes.
    pub taken: usize,
    /// Each with its labels.
    pub nodes: Vec<(String, Value)>,
    pub namespaces: Vec<Value>,
    pub workloads: Vec<Value>,
    /// Budgets and webhook configurations, which come once the pods run.
    pub guards: Vec<Value>,
    pub mishaps: Vec<Mishap>,
}

pub fn generate(seed: u64, number: usize, ca_bundle: &str) -> Pool {
    use Maintenance::{Drain, Lose, OneByOne, Replace};
    let mut dice = Dice::new(seed.wrapping_mul(1_000_003).wrapping_add(number as u64));
    let name = format!("pool{number:03}");
    let maintenance = [Drain, Lose, Drain, OneByOne, Drain, Lose, Drain, Replace][number % 8];
    let size = dice.pick(&[2, 3, 3, 3, 4]);
    let zones = dice.between(2, 3);
    let mut nodes = Vec::new();
    for index in 0..size {
        let disk = if index == 0 || dice.chance(30) { "fast" } else { "slow" };
        let labels = json!({POOL: name, ZONE: format!("{name}-{}", index % zones), DISK: disk});
        nodes.push((format!("{name}-node{index}"), labels));
    }
    let taken = match maintenance {
        Replace => size.min(3),
        OneByOne => 2,
        _ if size > 2 && dice.chance(20) => 2,
        _ => 1,
    };
    let (namespaces, workloads, guards, mishaps) = Default::default();
    let pool = Pool { name, maintenance, taken, nodes, namespaces, workloads, guards, mishaps };
    let mut generator = Generator { dice, pool, apps: Vec::new() };
    generator.fill(ca_bundle);
    generator.pool
}

struct Generator {
    dice: Dice,
    pool: Pool,
    /// The applications so far.
    apps: Vec<String>,
}

impl Generator {
    fn fill(&mut self, ca_bundle: &str) {
        let namespace = self.pool.name.clone();
        self.namespace(&namespace);
        for index in 0..self.dice.between(1, 3) {
            self.application(&format!("app{index}"));
        }
        if self.dice.chance(15) {
            let spec = self.pod_spec();
            self.pool.workloads.push(workload("DaemonSet", &namespace, "agent", None, spec));
        }
        if self.dice.chance(10) {
            self.stranger();
        }
        if self.dice.chance(45) {
            self.webhook(ca_bundle);
        }
        let app = self.dice.pick(&self.apps);
        for (percent, mishap) in
            [(12, Mishap::Taint), (8, Mishap::Cordon), (12, Mishap::Unready(app.clone())), (7, Mishap::Finalizer(app))]
        {
            if self.dice.chance(percent) {
                self.pool.mishaps.push(mishap);
            }
        }
    }

    fn namespace(&mut self, name: &str) {
        self.pool.namespaces.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }

    fn pod_spec(&self) -> Value {
        json!({
            "nodeSelector": {POOL: self.pool.name},
            "automountServiceAccountToken": false,
            "containers": [{"name": "main", "image": "images.example/app:1"}],
        })
    }

    fn application(&mut self, app: &str) {
        let namespace = self.pool.name.clone();
        // A loss seldom keeps a Deployment down.
        let stateful = if self.pool.maintenance == Maintenance::Lose { 55 } else { 33 };
        let kind = if self.dice.chance(stateful) { "StatefulSet" } else { "Deployment" };
        let mut replicas = self.dice.between(1, 3);
        let mut spec = self.pod_spec();
        for _ in 0..self.dice.pick(&[0, 1, 1, 1, 2]) {
            replicas = replicas.min(self.constrain(app, &mut spec));
        }
        if self.dice.chance(15) {
            spec["tolerations"] = json!([{"key": DEDICATED, "operator": "Exists"}]);
        }
        let mut object = workload(kind, &namespace, app, Some(replicas), spec);
        if kind == "StatefulSet" && self.dice.chance(30) {
            object["spec"]["podManagementPolicy"] = "Parallel".into();
        }
        self.pool.workloads.push(object);
        self.apps.push(app.to_owned());
        if self.dice.chance(80) {
            self.budget(&namespace, app, json!({"matchLabels": {"app": app}}));
        }
        if self.dice.chance(7) {
            self.budget(&namespace, &format!("{app}-all"), json!({}));
        }
    }

    /// Adds one rule of placement, and returns for how many replicas it leaves room.
    fn constrain(&mut self, app: &str, spec: &mut Value) -> usize {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        let nodes = self.pool.nodes.len();
        let term = |app: &str, key: &str| json!([{"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}]);
        let other = self.apps.last().cloned();
        match (self.dice.between(0, 10), other) {
            (0, _) => spec["nodeSelector"][DISK] = "fast".into(),
            (1, _) => {
                let names: Vec<&String> = self.pool.nodes.iter().take(2).map(|(name, _)| name).collect();
                let within = json!({"key": HOSTNAME, "operator": "In", "values": names});
                spec["affinity"]["nodeAffinity"][REQUIRED] =
                    json!({"nodeSelectorTerms": [{"matchExpressions": [within]}]});
            }
            (2, _) => {
                spec["affinity"]["podAntiAffinity"][REQUIRED] = term(app, ZONE);
                return 2;
            }
            (3, Some(other)) => {
                spec["affinity"]["podAntiAffinity"][REQUIRED] = term(&other, HOSTNAME);
                return 1;
            }
            (4, Some(other)) => {
                spec["affinity"]["podAffinity"][REQUIRED] = term(&other, self.dice.pick(&[HOSTNAME, ZONE]))
            }
            (5, _) => {
                let mut spread = term(app, self.dice.pick(&[HOSTNAME, ZONE]));
                spread[0]["maxSkew"] = 1.into();
                spread[0]["whenUnsatisfiable"] =
                    self.dice.pick(&["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]).into();
                spread[0]["nodeTaintsPolicy"] = self.dice.pick(&["Ignore", "Ignore", "Honor"]).into();
                spec["topologySpreadConstraints"] = spread;
            }
            (6, _) => {
                let port = 9000 + self.apps.len();
                spec["containers"][0]["ports"] = json!([{"containerPort": port, "hostPort": port}]);
                return nodes;
            }
            (7 | 8, _) => {
                let field = self.dice.pick(&["requests", "limits"]);
                spec["containers"][0]["resources"] = json!({field: {"cpu": self.dice.pick(&["1", "1500m", "2500m"])}});
                return nodes;
            }
            (9, _) if self.pool.maintenance != Maintenance::Replace && spec["volumes"].is_null() => {
                self.volume(app);
                spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": app}}]);
                return 1;
            }
            _ => {
                spec["affinity"]["podAntiAffinity"][REQUIRED] = term(app, HOSTNAME);
                return nodes;
            }
        }
        usize::MAX
    }

    /// A claim, bound to a volume that only the first node or its zone can reach.
    fn volume(&mut self, app: &str) {
        let (namespace, (node, labels)) = (&self.pool.name, &self.pool.nodes[0]);
        let (key, value) = self.dice.pick(&[(HOSTNAME, json!(node)), (ZONE, labels[ZONE].clone())]);
        let name = format!("{namespace}-{app}");
        let reach =
            json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]});
        let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": {
            "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": reach},
            "nfs": {"server": "files.example", "path": "/"}, "claimRef": {"namespace": namespace, "name": app},
        }});
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": app, "namespace": namespace},
            "spec": {"accessModes": ["ReadWriteMany"], "volumeName": name, "resources": {"requests": {"storage": "1Gi"}}},
        });
        self.pool.workloads.extend([volume, claim]);
    }

    fn budget(&mut self, namespace: &str, name: &str, selector: Value) {
        let (field, amount) = self.dice.pick(&[
            ("maxUnavailable", json!(1)),
            ("maxUnavailable", json!(1)),
            ("maxUnavailable", json!(1)),
            ("maxUnavailable", json!("34%")),
            ("maxUnavailable", json!(0)),
            ("minAvailable", json!(1)),
            ("minAvailable", json!(1)),
            ("minAvailable", json!(2)),
            ("minAvailable", json!("50%")),
            ("minAvailable", json!("67%")),
        ]);
        let mut spec = json!({field: amount, "selector": selector});
        if self.dice.chance(25) {
            spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow".into();
        }
        let metadata = json!({"name": name, "namespace": namespace});
        self.pool.guards.push(
            json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}),
        );
    }

    /// A Job's pod, or one without a controller, with the label of the first application.
    fn stranger(&mut self) {
        let mut spec = self.pod_spec();
        spec["restartPolicy"] = "Never".into();
        let labels = json!({"app": "app0"});
        let metadata = json!({"name": "once", "namespace": self.pool.name, "labels": labels});
        let object = if self.dice.chance(60) {
            let template = json!({"metadata": {"labels": labels}, "spec": spec});
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}})
        } else {
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        };
        self.pool.workloads.push(object);
    }

    fn webhook(&mut self, ca_bundle: &str) {
        let namespace = format!("{}-gate", self.pool.name);
        self.namespace(&namespace);
        let mut spec = self.pod_spec();
        if self.dice.chance(40) {
            spec["nodeSelector"][HOSTNAME] = self.pool.nodes[0].0.as_str().into();
        }
        let (kind, replicas) =
            (self.dice.pick(&["Deployment", "Deployment", "StatefulSet"]), self.dice.pick(&[1, 1, 2]));
        self.pool.workloads.push(workload(kind, &namespace, "gate", Some(replicas), spec));
        self.pool.workloads.push(json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "gate", "namespace": namespace},
            "spec": {"selector": {"app": "gate"}, "ports": [{"port": 8443}]},
        }));
        if replicas > 1 && self.dice.chance(60) {
            self.budget(&namespace, "gate", json!({"matchLabels": {"app": "gate"}}));
        }
        let (operation, resource) = self.dice.pick(&[
            ("CREATE", "pods"),
            ("CREATE", "pods"),
            ("CREATE", "pods"),
            ("CREATE", "pods/eviction"),
            ("DELETE", "pods"),
            ("UPDATE", "pods/status"),
        ]);
        let mut covered = vec![self.pool.name.clone()];
        if self.dice.chance(40) {
            covered.push(namespace.clone());
        }
        let selector = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": covered});
        self.pool.guards.push(json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": namespace},
            "webhooks": [{
                "name": format!("{namespace}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "failurePolicy": if self.dice.chance(90) { "Fail" } else { "Ignore" }, "timeoutSeconds": 30,
                "clientConfig": {"caBundle": ca_bundle, "service": {"namespace": namespace, "name": "gate", "port": 8443}},
                "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}],
                "namespaceSelector": {"matchExpressions": [selector]},
            }],
        }));
    }
}

fn workload(kind: &str, namespace: &str, app: &str, replicas: Option<usize>, spec: Value) -> Value {
    let labels = json!({"app": app});
    let mut object = json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": app, "namespace": namespace},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    });
    if let Some(replicas) = replicas {
        object["spec"]["replicas"] = replicas.into();
    }
    if kind == "StatefulSet" {
        object["spec"]["serviceName"] = app.into();
    }
    object
}
