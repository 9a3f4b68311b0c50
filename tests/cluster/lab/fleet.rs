//! A lab of several nodes, with the real scheduler and node lifecycle controller. See [`Lab::fleet`].

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::control_plane::HARNESS;
use super::node::PODS;
use super::routes::{is_running, key, workload_of};
use super::servers::Servers;
use super::{Api, Lab, Options, items, text, wait_until};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
/// So many heartbeats are sent side by side, each on a connection of its own, so that a busy server loses no node.
const HEARTS: usize = 48;

/// The nodes that have power.
#[derive(Default)]
pub struct Fleet(Mutex<BTreeSet<String>>);

impl Fleet {
    /// Renews the Lease of each node three times within `grace`, for as long as the result lives.
    pub fn start(servers: &Servers, grace: Duration) -> Arc<Fleet> {
        let fleet = Arc::new(Fleet::default());
        for share in 0..HEARTS {
            let (api, fleet) = (servers.api_as(HARNESS), Arc::downgrade(&fleet));
            thread::spawn(move || beat(&api, &fleet, share, grace / 3));
        }
        fleet
    }

    pub fn alive(&self) -> BTreeSet<String> {
        self.0.lock().unwrap().clone()
    }
}

fn beat(api: &Api, fleet: &Weak<Fleet>, share: usize, period: Duration) {
    while let Some(alive) = fleet.upgrade().map(|fleet| fleet.alive()) {
        let started = Instant::now();
        for name in alive.iter().skip(share).step_by(HEARTS) {
            let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.000000Z").to_string();
            let lease = json!({"metadata": {"name": name}, "spec": {"holderIdentity": name, "renewTime": now}});
            if api.call("PATCH", &format!("{LEASES}/{name}"), &lease).status == 404 {
                api.call("POST", LEASES, &lease);
            }
        }
        thread::sleep(period.saturating_sub(started.elapsed()));
    }
}

/// Whether the pod is active, and its kubelet has said that it is ready.
pub fn is_ready(pod: &Value) -> bool {
    is_running(pod) && has_condition(pod, "Ready", "True")
}

pub fn has_condition(object: &Value, kind: &str, status: &str) -> bool {
    items(&object["status"]["conditions"]).iter().any(|each| each["type"] == kind && each["status"] == status)
}

impl Lab {
    /// A cluster without nodes. A node that falls silent is noticed after `grace`, and its pods are deleted a second
    /// later. A deleted pod stops at once, and its object is removed a step later, as a kubelet does it.
    pub fn fleet(grace: Duration) -> Lab {
        Lab::with(Options {
            garbage_collector: false,
            node_grace: Some(grace),
            api_server_flags: vec!["--default-unreachable-toleration-seconds=1".into()],
            ..Options::default()
        })
    }

    /// Registers a node with 4 CPUs and 8Gi, which has these labels beside its host name.
    pub fn add_node(&self, name: &str, mut labels: Value) {
        labels[HOSTNAME] = name.into();
        labels["kubernetes.io/os"] = "linux".into();
        let capacity = json!({"cpu": "4", "memory": "8Gi", "pods": "110"});
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": now, "lastTransitionTime": now});
        let status = json!({"capacity": capacity, "allocatable": capacity, "conditions": [ready]});
        self.powered().0.lock().unwrap().insert(name.into());
        self.create("/api/v1/nodes", &json!({"metadata": {"name": name, "labels": labels}, "status": status}));
    }

    /// Waits until the node lifecycle controller has taken the taint off every new node.
    pub fn wait_for_nodes(&self) {
        wait_until("the new nodes take pods", || {
            self.list("/api/v1/nodes").iter().all(|node| items(&node["spec"]["taints"]).is_empty())
        });
    }

    /// Cuts the node's power: its heartbeat ends, its pods stop answering, and nothing removes them.
    pub fn lose_node(&self, name: &str) {
        assert!(self.powered().0.lock().unwrap().remove(name), "{name} has no power");
        self.node().retry();
    }

    /// For how long no pod has changed in the namespaces whose names begin with `prefix`.
    pub fn quiet_for(&self, prefix: &str) -> Duration {
        self.node().quiet_for(prefix)
    }

    /// The workloads that have a ready pod on a node with power.
    pub fn workloads_up(&self) -> BTreeSet<String> {
        let alive = self.powered().alive();
        let mut up = BTreeSet::new();
        for pod in self.list(PODS) {
            if is_ready(&pod) && alive.contains(text(&pod["spec"]["nodeName"])) {
                up.extend(workload_of(text(&pod["metadata"]["namespace"]), &pod));
            }
        }
        up
    }

    /// Waits until each workload has all of its pods running, or one that the scheduler has turned down, and until
    /// the statuses of workloads and budgets say so.
    pub(super) fn settle_fleet(&self) {
        wait_until("every pod runs or fits nowhere", || {
            thread::sleep(Duration::from_millis(300));
            self.quiet_for("") > Duration::from_secs(1) && self.has_placed_all() && self.has_counted_budgets()
        });
    }

    fn has_placed_all(&self) -> bool {
        let mut owned: HashMap<String, Vec<Value>> = HashMap::new();
        for pod in self.list(PODS) {
            if pod["status"]["phase"] == "Pending" && !has_condition(&pod, "PodScheduled", "False") {
                return false;
            }
            if let Some(workload) = workload_of(text(&pod["metadata"]["namespace"]), &pod) {
                owned.entry(workload).or_default().push(pod);
            }
        }
        for kind in ["daemonset", "deployment", "statefulset"] {
            for workload in self.list(&format!("/apis/apps/v1/{kind}s")) {
                let pods = owned.remove(&format!("{kind}/{}", key(&workload))).unwrap_or_default();
                let status = &workload["status"];
                let wanted = workload["spec"]["replicas"].as_u64().or(status["desiredNumberScheduled"].as_u64());
                let is_complete = Some(pods.len() as u64) >= wanted || pods.iter().any(|pod| !is_ready(pod));
                let reported = status["readyReplicas"].as_u64().or(status["numberReady"].as_u64()).unwrap_or(0);
                // A DaemonSet's pod on a node that has been tainted since runs on, and is counted apart.
                let reported = reported + status["numberMisscheduled"].as_u64().unwrap_or(0);
                let is_current = status["observedGeneration"] == workload["metadata"]["generation"]
                    && reported == pods.iter().filter(|pod| is_ready(pod)).count() as u64;
                if !(is_complete && is_current) {
                    return false;
                }
            }
        }
        true
    }

    fn has_counted_budgets(&self) -> bool {
        self.list("/apis/policy/v1/poddisruptionbudgets").iter().all(|budget| {
            budget["status"]["observedGeneration"] == budget["metadata"]["generation"]
                || budget["status"]["conditions"][0]["reason"] == "SyncFailed"
        })
    }

    fn powered(&self) -> &Fleet {
        self.fleet.as_ref().expect("this lab was not started as a fleet")
    }
}
