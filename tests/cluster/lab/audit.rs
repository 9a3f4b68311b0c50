//! The API server's audit log: what the program asked for, and what the controllers were refused.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::text;
use super::control_plane::{CONTROLLER_MANAGER, HARNESS, KUBELET, SCHEDULER};
use super::routes::workload_of;

pub const LOG: &str = "audit.log";
const POLICIES: [&str; 2] = ["validatingadmissionpolicies", "mutatingadmissionpolicies"];

pub fn policy() -> Value {
    let controllers = ["system:serviceaccounts:kube-system"];
    let writes = ["create", "update", "patch"];
    let of = |group: &str, resource: &str| json!({"group": group, "resources": [resource]});
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
        {"level": "Request", "userGroups": controllers, "verbs": writes,
         "resources": [of("", "pods"), of("discovery.k8s.io", "endpointslices")]},
        {"level": "Metadata", "userGroups": controllers, "verbs": writes, "resources": [of("apps", "*/status")]},
        {"level": "Metadata", "users": [CONTROLLER_MANAGER], "verbs": writes,
         "resources": [of("coordination.k8s.io", "leases"), of("", "serviceaccounts/token")]},
        {"level": "Metadata", "verbs": writes, "resources": POLICIES.map(|kind| of("admissionregistration.k8s.io", kind))},
        {"level": "None", "userGroups": controllers},
        {"level": "None", "users": [HARNESS, CONTROLLER_MANAGER, SCHEDULER, KUBELET, "system:apiserver"]},
        {"level": "Metadata"},
    ]})
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The path with its query.
    pub uri: String,
    pub status: u64,
}

impl Request {
    pub fn is_write(&self) -> bool {
        let only_asks = ["/apis/authorization.k8s.io/", "/apis/authentication.k8s.io/"];
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
            && !self.uri.contains("dryRun=All")
            && !self.uri.contains("/portforward")
            && !only_asks.iter().any(|group| self.uri.starts_with(group))
    }
}

/// Something that a controller has to write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Duty {
    /// The pods of a workload.
    Pods(String),
    /// The EndpointSlices of the Service `NAMESPACE/NAME`.
    Endpoints(String),
    /// The status of the workloads in a namespace.
    Status(String),
    Lead,
    /// The token with which a controller, by the name of its ServiceAccount, does all else.
    Token(String),
}

impl Duty {
    /// The token without which this is never even attempted.
    pub fn token(&self) -> Option<Self> {
        let controller = match self {
            Self::Pods(workload) if workload.starts_with("daemonset/") => "daemon-set",
            Self::Pods(workload) if workload.starts_with("statefulset/") => "statefulset",
            Self::Pods(_) => "replicaset",
            Self::Endpoints(_) => "endpointslice",
            Self::Status(_) => "deployment",
            Self::Lead | Self::Token(_) => return None,
        };
        Some(Self::Token(format!("{controller}-controller")))
    }
}

pub struct AuditLog {
    path: PathBuf,
    read: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    offset: u64,
    /// Requests that began earlier belong to the test that had the server before.
    since: Timestamp,
    has_policy: bool,
    requests: Vec<Request>,
    refusals: HashMap<Duty, Timestamp>,
}

impl AuditLog {
    /// What the server in this folder logs from now on.
    pub fn from_now(folder: &Path) -> Self {
        let path = folder.join(LOG);
        let offset = path.metadata().map_or(0, |file| file.len());
        Self { path, read: Mutex::new(Entries { offset, since: Timestamp::now(), ..Entries::default() }) }
    }

    /// Whether anyone has written an admission policy.
    pub fn has_seen_a_policy(&self) -> bool {
        self.catch_up().has_policy
    }

    pub fn requests(&self) -> Vec<Request> {
        self.catch_up().requests.clone()
    }

    /// When each duty was last attempted in vain.
    pub fn refusals(&self) -> HashMap<Duty, Timestamp> {
        self.catch_up().refusals.clone()
    }

    fn catch_up(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.read.lock().unwrap();
        let mut log = BufReader::new(File::open(&self.path).expect("the API server keeps an audit log"));
        log.seek(SeekFrom::Start(entries.offset)).unwrap();
        let mut line = Vec::new();
        while log.read_until(b'\n', &mut line).unwrap() > 0 && line.ends_with(b"\n") {
            entries.offset += line.len() as u64;
            // A killed server can leave half a line.
            if let Ok(event) = serde_json::from_slice(&line) {
                entries.add(&event);
            }
            line.clear();
        }
        entries
    }
}

impl Entries {
    fn add(&mut self, event: &Value) {
        let time: Timestamp = text(&event["requestReceivedTimestamp"]).parse().unwrap();
        let user = text(&event["user"]["username"]);
        if time < self.since {
            return;
        }
        let is_write = ["create", "update", "patch"].contains(&text(&event["verb"]));
        self.has_policy |= is_write && POLICIES.contains(&text(&event["objectRef"]["resource"]));
        if user == HARNESS {
            return;
        }
        let status = event["responseStatus"]["code"].as_u64().unwrap_or_default();
        if user != CONTROLLER_MANAGER && !user.starts_with("system:serviceaccount:kube-system:") {
            // A watch is logged when it starts, and again when it ends.
            if (event["verb"] == "watch") == (event["stage"] == "ResponseStarted") || status >= 400 {
                let (verb, uri) = (text(&event["verb"]).to_owned(), text(&event["requestURI"]).to_owned());
                self.requests.push(Request { user: user.to_owned(), verb, uri, status });
            }
        } else if is_refusal(status) {
            // That account is about to be made, so the refusal proves nothing but that the controller backs off.
            let passing = text(&event["responseStatus"]["message"]).contains(r#"serviceaccount "default" not found"#);
            self.refusals.extend(duty(event).map(|duty| (duty, if passing { Timestamp::UNIX_EPOCH } else { time })));
        }
    }
}

/// Whether the same write would fail again, unlike one that lost a race.
pub fn is_refusal(status: u64) -> bool {
    matches!(status, 400 | 403 | 422 | 500)
}

fn duty(event: &Value) -> Option<Duty> {
    let (namespace, object) = (text(&event["objectRef"]["namespace"]), &event["requestObject"]);
    match text(&event["objectRef"]["resource"]) {
        "pods" => workload_of(namespace, object).map(Duty::Pods),
        "endpointslices" => {
            let service = text(&object["metadata"]["labels"]["kubernetes.io/service-name"]);
            Some(Duty::Endpoints(format!("{namespace}/{service}")))
        }
        "serviceaccounts" => Some(Duty::Token(text(&event["objectRef"]["name"]).to_owned())),
        "leases" => Some(Duty::Lead),
        _ => Some(Duty::Status(namespace.to_owned())),
    }
}
