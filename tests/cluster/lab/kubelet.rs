//! Stands in for the scheduler and the kubelet: makes the writes that start a pod, under their real identities.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::{Api, Reply, items, text};
use super::watch::Mirror;

pub const NODE: &str = "lab-node";

const FIRST_BACK_OFF: Duration = Duration::from_millis(200);
const MAX_BACK_OFF: Duration = Duration::from_secs(5);

pub struct Kubelet {
    /// In a fleet, the nodes that have power. The real scheduler then binds the pods.
    pub nodes: Option<BTreeSet<String>>,
    scheduler: Api,
    kubelet: Api,
    pods: HashMap<String, Progress>,
    addresses_used: u32,
}

#[derive(Default)]
struct Progress {
    /// The version that the last write replaced: until the watch delivers a newer one, there is nothing to do.
    outdated: Value,
    has_tokens: bool,
    back_off: Duration,
    retry_at: Option<Instant>,
    stuck_at: Option<Timestamp>,
}

enum Step {
    Wrote(Reply),
    AwaitsImage,
}

/// Whether this node still has to bind, start or remove the pod.
pub fn has_work(pod: &Value) -> bool {
    let ours = matches!(text(&pod["spec"]["nodeName"]), "" | NODE) && items(&pod["spec"]["schedulingGates"]).is_empty();
    ours && must_start_or_stop(pod)
}

fn must_start_or_stop(pod: &Value) -> bool {
    match pod["metadata"]["deletionGracePeriodSeconds"].as_u64() {
        Some(grace) => grace > 0,
        None => pod["status"]["phase"] == "Pending",
    }
}

impl Kubelet {
    pub fn new(scheduler: Api, kubelet: Api) -> Self {
        Self { nodes: None, scheduler, kubelet, pods: HashMap::new(), addresses_used: 0 }
    }

    /// False for a pod of a fleet that has no node yet, or whose node is lost.
    pub fn has_power(&self, pod: &Value) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.contains(text(&pod["spec"]["nodeName"])))
    }

    /// Takes every pod that is not backing off one step further.
    pub fn advance(&mut self, pods: &Mirror, can_pull: impl Fn(&str) -> bool) {
        let mut known = std::mem::take(&mut self.pods);
        for (uid, pod) in pods {
            let is_due =
                if self.nodes.is_some() { self.has_power(pod) && must_start_or_stop(pod) } else { has_work(pod) };
            if !is_due {
                continue;
            }
            let mut progress = known.remove(uid).unwrap_or_default();
            let version = &pod["metadata"]["resourceVersion"];
            if progress.outdated != *version && progress.retry_at.is_none_or(|time| time <= Instant::now()) {
                let started = Timestamp::now();
                let step = self.step(pod, &mut progress, &can_pull);
                progress.record(&step, version, started);
            }
            self.pods.insert(uid.clone(), progress);
        }
    }

    pub fn end_back_off(&mut self) {
        self.pods.values_mut().for_each(|progress| progress.retry_at = None);
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.pods.values().filter_map(|progress| progress.retry_at).min()
    }

    /// By uid, when each stuck pod was last tried.
    pub fn stuck(&self) -> HashMap<String, Timestamp> {
        self.pods.iter().filter_map(|(uid, progress)| Some((uid.clone(), progress.stuck_at?))).collect()
    }

    fn step(&mut self, pod: &Value, progress: &mut Progress, can_pull: impl Fn(&str) -> bool) -> Step {
        let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
        let path = format!("/api/v1/namespaces/{}/pods/{}", text(&metadata["namespace"]), text(&metadata["name"]));
        if !metadata["deletionTimestamp"].is_null() {
            // A kubelet reports that the containers have ended before it removes the object.
            if self.nodes.is_some() && pod["status"]["phase"] == "Running" {
                let ended = json!({"phase": "Succeeded", "conditions": [{"type": "Ready", "status": "False"}]});
                let patch = json!({"metadata": {"uid": metadata["uid"]}, "status": ended});
                return Step::Wrote(self.kubelet.call("PATCH", &format!("{path}/status"), &patch));
            }
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
            return Step::Wrote(self.kubelet.call("DELETE", &path, &options));
        }
        if spec["nodeName"].is_null() {
            let binding = json!({
                "metadata": {"name": metadata["name"], "uid": metadata["uid"]},
                "target": {"kind": "Node", "name": NODE},
            });
            return Step::Wrote(self.scheduler.call("POST", &format!("{path}/binding"), &binding));
        }
        if !progress.has_tokens {
            if let Some(refusal) = self.request_tokens(pod) {
                return Step::Wrote(refusal);
            }
            progress.has_tokens = true;
        }
        let mut containers = items(&spec["initContainers"]).iter().chain(items(&spec["containers"]));
        let pulled = containers.all(|container| can_pull(text(&container["image"])));
        if !pulled && !pod["status"]["containerStatuses"].is_null() {
            return Step::AwaitsImage;
        }
        let address = pod["status"]["podIP"].as_str().map_or_else(|| self.new_address(), str::to_owned);
        let patch = json!({"metadata": {"uid": metadata["uid"]}, "status": status(pod, pulled, &address)});
        Step::Wrote(self.kubelet.call("PATCH", &format!("{path}/status"), &patch))
    }

    /// One request for each projected token. Returns the first that fails.
    fn request_tokens(&self, pod: &Value) -> Option<Reply> {
        let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
        let (namespace, account) = (text(&metadata["namespace"]), text(&spec["serviceAccountName"]));
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let sources = items(&spec["volumes"]).iter().flat_map(|volume| items(&volume["projected"]["sources"]));
        let replies = sources.filter_map(|source| source.get("serviceAccountToken")).map(|token| {
            let request = json!({"spec": {
                "audiences": token["audience"].as_str().map(|audience| [audience]),
                "expirationSeconds": token["expirationSeconds"],
                "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]},
            }});
            self.kubelet.call("POST", &path, &request)
        });
        replies.into_iter().find(|reply| !reply.is_ok())
    }

    /// Endpoints may not be loopback addresses. These are from the range for benchmarks, and nothing dials them.
    fn new_address(&mut self) -> String {
        self.addresses_used += 1;
        Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() + self.addresses_used).to_string()
    }
}

impl Progress {
    fn record(&mut self, step: &Step, version: &Value, started: Timestamp) {
        (self.retry_at, self.stuck_at) = (None, None);
        match step {
            Step::Wrote(reply) if reply.is_ok() => (self.outdated, self.back_off) = (version.clone(), Duration::ZERO),
            Step::Wrote(reply) => {
                self.back_off = (self.back_off * 2).clamp(FIRST_BACK_OFF, MAX_BACK_OFF);
                self.retry_at = Some(Instant::now() + self.back_off);
                // 404: the pod's ServiceAccount is gone.
                self.stuck_at =
                    (super::audit::is_refusal(reply.status.into()) || reply.status == 404).then_some(started);
            }
            Step::AwaitsImage => self.stuck_at = Some(started),
        }
    }
}

fn status(pod: &Value, running: bool, address: &str) -> Value {
    let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let state = if running {
        json!({"running": {"startedAt": now}, "waiting": null})
    } else {
        json!({"waiting": {"reason": "ImagePullBackOff"}})
    };
    let container = |each: &Value| {
        json!({
            "name": each["name"], "image": each["image"], "imageID": "",
            "ready": running, "restartCount": 0, "state": state,
        })
    };
    json!({
        "phase": if running { "Running" } else { "Pending" },
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": "Ready", "status": if running { "True" } else { "False" }, "lastTransitionTime": now}],
        "containerStatuses": items(&pod["spec"]["containers"]).iter().map(container).collect::<Vec<_>>(),
    })
}
