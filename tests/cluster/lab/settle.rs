//! Decides, by evidence instead of by the clock, that the cluster has got as far as it ever will.
//!
//! Whether a write is admitted depends only on which Services answer. So the cluster is at rest once everything
//! still undone has been tried, and has failed, since that set last changed.

use std::collections::{BTreeSet, HashMap};
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::audit::Duty;
use super::control_plane::LEADER_LEASE;
use super::kubelet::has_work;
use super::node::{PODS, Report, SERVICES, SLICES};
use super::routes::{is_running, key, routed, service_of, workload_of};
use super::{Api, Lab, items, text, wait_until};

/// How long a controller is left to its own back-off.
const NUDGE_AFTER: Duration = Duration::from_secs(3);
/// How long to wait for work that is neither done nor refused, such as a pod for which there is no node.
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);

impl Lab {
    /// The workloads that have no running pod at this moment, sorted.
    pub fn workloads_down(&self) -> Vec<String> {
        Cluster::read(self).down()
    }

    /// Loses the pods of a namespace, whatever admission and finalizers say, and waits for nothing.
    pub fn lose_pods(&self, namespace: &str) {
        self.plane.erase_pods(Some(namespace));
    }

    /// Loses every pod at once, lets the real controllers and admission recover, and returns what stays down.
    pub fn cold_start(&self) -> Vec<String> {
        self.stop_controllers();
        wait_until("every pod is lost", || {
            // A write that was under way can still store a pod.
            self.plane.erase_pods(None);
            self.node().retry();
            self.node().report().pods == 0 && self.list(PODS).is_empty()
        });
        self.start_controllers();
        self.settle()
    }

    /// Waits until every pod and endpoint that can come has come, and returns the workloads that are down.
    ///
    /// It ends the controllers' back-off by restarting them. To see whether the program did that for itself, ask
    /// [`Self::workloads_down`] instead.
    pub fn settle(&self) -> Vec<String> {
        assert!(self.plane.has_controllers(), "nothing settles without the controllers");
        if self.fleet.is_some() {
            self.settle_fleet();
            return self.workloads_down();
        }
        let started = Timestamp::now();
        let (mut last, mut quiet_since, mut nudged_for) = (None, Instant::now(), None);
        loop {
            let round = Instant::now();
            let (node, refusals) = (self.node().report(), self.plane.audit.refusals());
            let since = started.max(node.routed_since);
            let cluster = Cluster::read(self);
            let last_refusal =
                |duty: &Duty| refusals.get(duty).max(duty.token().and_then(|token| refusals.get(&token)));
            let refused = |duty: &Duty| last_refusal(duty).is_some_and(|time| *time >= since);
            let leaderless = refused(&Duty::Lead) && text(&self.get(LEADER_LEASE)["spec"]["holderIdentity"]).is_empty();
            let crash_loops = self.revive_controllers().is_some_and(|time| time >= since);
            let mut duties = if leaderless || crash_loops { Vec::new() } else { cluster.duties() };
            duties.retain(|duty| !refused(duty));
            let untried = cluster.untried_pods(&node, since);
            let in_step = cluster.routed() == node.routed && self.node().report().routed_since == node.routed_since;
            if duties.is_empty() && untried == 0 && in_step {
                return cluster.down();
            }

            let state = Some((since, duties.len(), cluster.pods.iter().filter(|pod| is_running(pod)).count()));
            if state != last {
                (last, quiet_since) = (state, Instant::now());
            } else if quiet_since.elapsed() > GIVE_UP_AFTER {
                eprintln!("settling without {duties:?} and {untried} pods, which were neither done nor refused");
                return cluster.down();
            } else if untried > 0 {
                self.node().retry();
            } else if quiet_since.elapsed() > NUDGE_AFTER
                && nudged_for != Some(since)
                && duties.iter().any(|duty| last_refusal(duty).is_some())
            {
                nudged_for = Some(since);
                self.end_back_off();
            }
            sleep(round.elapsed().clamp(Duration::from_millis(100), Duration::from_secs(2)));
        }
    }

    /// The controller manager exits when it is refused the namespace controller's token. This restarts it, as its
    /// supervisor would, and returns the time of that refusal.
    fn revive_controllers(&self) -> Option<Timestamp> {
        self.plane.controllers_have_exited().then(|| {
            let refusal = self.plane.audit.refusals().remove(&Duty::Token("namespace-controller".into()));
            let refusal = refusal.expect("the controller manager exits only when it is refused a token");
            self.stop_controllers();
            self.start_controllers();
            refusal
        })
    }

    /// A new controller manager tries everything at once. Unlike touching each object, no webhook can refuse that,
    /// unless it guards the lease.
    fn end_back_off(&self) {
        let release = json!({"spec": {"holderIdentity": ""}});
        if self.call("PATCH", &format!("{LEADER_LEASE}?dryRun=All"), &release).is_ok() {
            self.stop_controllers();
            self.start_controllers();
        }
    }
}

struct Cluster {
    /// By `kind/NAMESPACE/NAME`.
    workloads: Vec<(String, Value)>,
    pods: Vec<Value>,
    services: Vec<Value>,
    slices: Vec<Value>,
}

impl Cluster {
    fn read(api: &Api) -> Self {
        let mut workloads = Vec::new();
        for kind in ["daemonset", "deployment", "statefulset"] {
            let objects = api.list(&format!("/apis/apps/v1/{kind}s")).into_iter();
            let living = objects.filter(|each| each["metadata"]["deletionTimestamp"].is_null());
            workloads.extend(living.map(|each| (format!("{kind}/{}", key(&each)), each)));
        }
        Self { workloads, pods: api.list(PODS), services: api.list(SERVICES), slices: api.list(SLICES) }
    }

    fn pods_by_workload(&self) -> HashMap<String, Vec<&Value>> {
        let mut owned: HashMap<_, Vec<_>> = HashMap::new();
        for pod in &self.pods {
            if let Some(workload) = workload_of(text(&pod["metadata"]["namespace"]), pod) {
                owned.entry(workload).or_default().push(pod);
            }
        }
        owned
    }

    fn down(&self) -> Vec<String> {
        let owned = self.pods_by_workload();
        let is_up = |name| owned.get(name).is_some_and(|pods| pods.iter().any(|pod| is_running(pod)));
        let down = self.workloads.iter().filter(|(name, workload)| wanted(workload) > 0 && !is_up(name));
        let sorted: BTreeSet<_> = down.map(|(name, _)| name.clone()).collect();
        sorted.into_iter().collect()
    }

    fn routed(&self) -> BTreeSet<String> {
        let with_endpoints = routed(&self.slices, &self.pods);
        self.services.iter().map(key).filter(|service| with_endpoints.contains(service)).collect()
    }

    fn untried_pods(&self, node: &Report, since: Timestamp) -> usize {
        let tried = |pod: &Value| node.stuck.get(text(&pod["metadata"]["uid"])).is_some_and(|time| *time >= since);
        self.pods.iter().filter(|pod| has_work(pod) && !tried(pod)).count()
    }

    /// What the controllers have yet to write.
    fn duties(&self) -> Vec<Duty> {
        let owned = self.pods_by_workload();
        let mut duties = Vec::new();
        for (name, workload) in &self.workloads {
            let pods = owned.get(name).map_or(&[][..], Vec::as_slice);
            let running = pods.iter().filter(|pod| is_running(pod)).count() as u64;
            if pods.iter().any(|pod| has_work(pod)) {
                continue; // The node has the next move.
            }
            if running != wanted(workload) {
                duties.push(Duty::Pods(name.clone()));
            } else if !status_is_current(workload) {
                duties.push(Duty::Status(text(&workload["metadata"]["namespace"]).to_owned()));
            }
        }
        duties.extend(self.outdated_services().map(Duty::Endpoints));
        duties
    }

    fn outdated_services(&self) -> impl Iterator<Item = String> {
        let mut listed: HashMap<_, BTreeSet<_>> = HashMap::new();
        for slice in &self.slices {
            let ready = items(&slice["endpoints"]).iter().map(|each| (each, &each["conditions"]));
            let ready = ready.filter(|(_, state)| state["serving"] == true && state["terminating"] != true);
            listed.entry(service_of(slice)).or_default().extend(ready.map(|(each, _)| text(&each["addresses"][0])));
        }
        let mut running: HashMap<_, Vec<_>> = HashMap::new();
        for pod in self.pods.iter().filter(|pod| is_running(pod)) {
            running.entry(text(&pod["metadata"]["namespace"])).or_default().push(pod);
        }
        self.services.iter().filter_map(move |service| {
            let selector =
                service["spec"]["selector"].as_object().filter(|_| service["spec"]["type"] != "ExternalName")?;
            let neighbours = running.get(text(&service["metadata"]["namespace"])).into_iter().flatten();
            let selected = neighbours.filter(|pod| selector.iter().all(|(k, v)| pod["metadata"]["labels"][k] == *v));
            let addresses: BTreeSet<_> = selected.map(|pod| text(&pod["status"]["podIP"])).collect();
            (listed.get(&key(service)) != Some(&addresses)).then(|| key(service))
        })
    }
}

fn wanted(workload: &Value) -> u64 {
    let status = &workload["status"];
    let scheduled = status["desiredNumberScheduled"].as_u64().filter(|_| status["observedGeneration"].is_u64());
    workload["spec"]["replicas"].as_u64().or(scheduled).unwrap_or(1)
}

fn status_is_current(workload: &Value) -> bool {
    let status = &workload["status"];
    let ready = status["readyReplicas"].as_u64().or(status["numberReady"].as_u64()).unwrap_or_default();
    status["observedGeneration"] == workload["metadata"]["generation"] && ready == wanted(workload)
}
