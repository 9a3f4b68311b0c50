//! The cluster's one node, or all of a fleet: a thread that watches the cluster, starts its pods and serves its Services.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;

use super::backend::{Backends, Behaviour, Call};
use super::control_plane::{ControlPlane, KUBELET, SCHEDULER};
use super::fleet::Fleet;
use super::kubelet::{Kubelet, NODE};
use super::routes::{Hosts, key, routed};
use super::text;
use super::wait::PATIENCE;
use super::watch::{Change, Mirror, follow};

pub const PODS: &str = "/api/v1/pods";
pub const SERVICES: &str = "/api/v1/services";
pub const SLICES: &str = "/apis/discovery.k8s.io/v1/endpointslices";
const INGRESSES: &str = "/apis/networking.k8s.io/v1/ingresses";

/// The node's view after its last pass.
#[derive(Clone, Default)]
pub struct Report {
    pub pods: usize,
    /// The Services that answer, and since when it has been exactly these.
    pub routed: BTreeSet<String>,
    pub routed_since: Timestamp,
    /// By uid, when each stuck pod was last tried.
    pub stuck: HashMap<String, Timestamp>,
}

enum Message {
    Changed(&'static str, Change),
    /// The sender is dropped after the next pass.
    Pass(Sender<()>),
    Stop,
}

struct Shared {
    report: Mutex<Report>,
    backends: Mutex<Backends>,
    /// By namespace, when a pod last changed.
    pod_changes: Mutex<HashMap<String, Instant>>,
}

pub struct Node {
    shared: Arc<Shared>,
    inbox: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

impl Node {
    pub fn start(plane: &ControlPlane, fleet: Option<Arc<Fleet>>) -> Self {
        if fleet.is_none() {
            register(plane);
        }
        authorize(plane);
        let backends = Backends::new(plane.servers.ca.clone()).into();
        let shared = Arc::new(Shared { report: Mutex::default(), backends, pod_changes: Mutex::default() });
        let (inbox, messages) = mpsc::channel();
        for collection in [PODS, SERVICES, SLICES, INGRESSES] {
            let inbox = inbox.clone();
            let report = move |change| drop(inbox.send(Message::Changed(collection, change)));
            follow(plane.api.clone(), collection, Arc::downgrade(&shared), report);
        }
        let worker = Worker {
            shared: shared.clone(),
            address: plane.servers.address,
            kubelet: Kubelet::new(plane.api_as(SCHEDULER), plane.api_as(KUBELET)),
            mirrors: [PODS, SERVICES, SLICES, INGRESSES].map(|collection| (collection, Mirror::new())).into(),
            hosts: Hosts::default(),
            fleet,
        };
        Self { shared, inbox, thread: Some(thread::spawn(move || worker.run(&messages))) }
    }

    pub fn report(&self) -> Report {
        self.shared.report.lock().unwrap().clone()
    }

    /// For how long no pod has changed in the namespaces whose names begin with `prefix`.
    pub fn quiet_for(&self, prefix: &str) -> Duration {
        let changes = self.shared.pod_changes.lock().unwrap();
        let times = changes.iter().filter(|(namespace, _)| namespace.starts_with(prefix)).map(|(_, time)| time);
        times.max().map_or(Duration::MAX, Instant::elapsed)
    }

    /// Tries every stuck pod again, and returns when that is done.
    pub fn retry(&self) {
        let (done, wait) = mpsc::channel();
        self.inbox.send(Message::Pass(done)).expect("the node runs");
        let _ = wait.recv_timeout(PATIENCE);
    }

    pub fn set_behaviour(&self, service: String, behaviour: Behaviour) {
        self.shared.backends.lock().unwrap().set_behaviour(service, behaviour);
        self.retry();
    }

    pub fn calls(&self, service: &str) -> Vec<Call> {
        self.shared.backends.lock().unwrap().calls(service)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.inbox.send(Message::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn register(plane: &ControlPlane) {
    let (api, path) = (&plane.api, format!("/api/v1/nodes/{NODE}"));
    let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/hostname": NODE});
    let status = json!({
        "conditions": [{"type": "Ready", "status": "True"}],
        "addresses": [{"type": "InternalIP", "address": plane.servers.address.to_string()}],
    });
    api.create("/api/v1/nodes", &json!({"metadata": {"name": NODE, "labels": labels}, "status": status}));
    api.patch(&path, &json!({"spec": {"taints": null}}));
}

/// The Node authorizer learns of a pod a moment after its kubelet does, and would refuse the first token.
fn authorize(plane: &ControlPlane) {
    let subjects = json!({"subjects": [{"kind": "Group", "name": "system:nodes"}]});
    plane.api.patch("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:node", &subjects);
}

struct Worker {
    shared: Arc<Shared>,
    address: Ipv4Addr,
    kubelet: Kubelet,
    mirrors: HashMap<&'static str, Mirror>,
    hosts: Hosts,
    fleet: Option<Arc<Fleet>>,
}

impl Worker {
    fn run(mut self, messages: &Receiver<Message>) {
        loop {
            let idle = self.kubelet.next_retry().map_or(PATIENCE, |at| at.saturating_duration_since(Instant::now()));
            let first = messages.recv_timeout(idle).ok();
            // Changes come in bursts, and one pass serves a whole burst.
            thread::sleep(Duration::from_millis(20));
            let (mut waiting, mut hosts_changed) = (Vec::new(), false);
            for message in first.into_iter().chain(messages.try_iter()) {
                match message {
                    Message::Changed(collection, change) => {
                        hosts_changed |= matches!(collection, SERVICES | INGRESSES);
                        if let (PODS, Change::Stored(pod) | Change::Deleted(pod)) = (collection, &change) {
                            let namespace = text(&pod["metadata"]["namespace"]).to_owned();
                            self.shared.pod_changes.lock().unwrap().insert(namespace, Instant::now());
                        }
                        change.apply_to(self.mirrors.entry(collection).or_default());
                    }
                    Message::Pass(done) => waiting.push(done),
                    Message::Stop => return,
                }
            }
            if hosts_changed {
                self.index_hosts();
            }
            if !waiting.is_empty() {
                self.kubelet.end_back_off();
            }
            self.pass();
        }
    }

    fn index_hosts(&mut self) {
        self.hosts = Hosts::default();
        self.mirrors[SERVICES].values().for_each(|service| self.hosts.add_service(service, self.address));
        self.mirrors[INGRESSES].values().for_each(|ingress| self.hosts.add_ingress(ingress));
    }

    fn pass(&mut self) {
        let (pods, services) = (&self.mirrors[PODS], &self.mirrors[SERVICES]);
        self.kubelet.nodes = self.fleet.as_ref().map(|fleet| fleet.alive());
        let answering = pods.values().filter(|pod| self.kubelet.has_power(pod));
        let with_endpoints = routed(self.mirrors[SLICES].values(), answering);
        let served: Vec<_> = services.values().filter(|service| with_endpoints.contains(&key(service))).collect();
        let routed: BTreeSet<_> = served.iter().map(|service| key(service)).collect();
        self.shared.backends.lock().unwrap().serve(served.into_iter());
        let served_at = Timestamp::now();

        self.kubelet.advance(pods, |image| self.hosts.can_pull(image, &routed));

        let mut report = self.shared.report.lock().unwrap();
        let routed_since = if report.routed == routed { report.routed_since } else { served_at };
        *report = Report { pods: pods.len(), routed, routed_since, stuck: self.kubelet.stuck() };
    }
}
