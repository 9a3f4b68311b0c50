//! Returns a used API server to the state in which it started, by rewriting its storage.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::Api;
use super::etcd::{Entry, Etcd};

const STORAGE: &str = "/registry";
/// The server's own heartbeat, which is left alone.
const HEARTBEAT: &str = "/registry/leases/kube-system/apiserver-";
/// Beyond this, a new server is cheaper.
const MAX_ADDED_KEYS: usize = 2000;
const GIVE_UP_AFTER: Duration = Duration::from_secs(20);

/// What a new API server stores and serves.
pub struct Pristine {
    entries: BTreeMap<String, Entry>,
    discovery: Value,
}

impl Pristine {
    pub fn record(etcd: &Etcd, api: &Api) -> Self {
        Self { entries: etcd.read_under(STORAGE), discovery: discovery(api) }
    }

    /// Whether the server is as new again. It learns of the changes as it would of another API server's writes.
    pub fn restore(&mut self, etcd: &Etcd, api: &Api) -> bool {
        let deadline = Instant::now() + GIVE_UP_AFTER;
        // The server's own controllers react to the changes, and what they write is taken back in turn.
        while Instant::now() < deadline {
            let stored = etcd.read_keys_under(STORAGE);
            let mut added: Vec<&String> = stored.keys().filter(|key| !self.entries.contains_key(*key)).collect();
            added.retain(|key| !key.starts_with(HEARTBEAT));
            if added.len() > MAX_ADDED_KEYS {
                return false;
            }
            etcd.delete(&added);
            let mut was_pristine = added.is_empty();
            for (key, entry) in &mut self.entries {
                let is_unchanged = stored.get(key).is_some_and(|now| now.revision == entry.revision);
                if !is_unchanged && !key.starts_with(HEARTBEAT) {
                    etcd.put(key, entry);
                    was_pristine = false;
                }
            }
            if was_pristine && discovery(api) == self.discovery {
                return ["Mutating", "Validating"].iter().all(|kind| has_forgotten_webhooks(api, kind, deadline));
            }
            sleep(Duration::from_millis(100));
        }
        false
    }
}

/// Every group with its resources, and whether each is stale.
fn discovery(api: &Api) -> Value {
    let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    api.call_with("GET", "/apis", &[("Accept", accept)], &Value::Null).body
}

/// Admission learns of changes late, but in order. So once a marker has come and gone, every earlier webhook is gone.
fn has_forgotten_webhooks(api: &Api, kind: &str, deadline: Instant) -> bool {
    let collection = format!("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations", kind.to_lowercase());
    let marker = json!({"metadata": {"name": "marker"}, "webhooks": [{
        "name": "marker.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    }]});
    let probe = || {
        let config_map = json!({"metadata": {"name": "probe"}});
        api.call("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", &config_map)
    };
    holds_by(deadline, || api.call("POST", &collection, &marker).is_ok())
        && holds_by(deadline, || probe().message().contains("marker.example.com"))
        && api.call("DELETE", &format!("{collection}/marker"), &Value::Null).is_ok()
        && holds_by(deadline, || probe().is_ok())
}

fn holds_by(deadline: Instant, condition: impl Fn() -> bool) -> bool {
    while Instant::now() < deadline {
        if condition() {
            return true;
        }
        sleep(Duration::from_millis(20));
    }
    false
}
