//! The little of Cluster API's controller that an eviction depends on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use super::{Fleet, PAUSED, WATCH_FILTER, condition};
use crate::lab::{Api, text};

/// Holds one config's entries, as v1.9 does: it overlooks the deletion of a paused or unwatched config. A Cluster is
/// reconciled only when it is touched, and loses its error if the entries are gone by then.
pub struct Controller {
    registered: Arc<AtomicBool>,
}

impl Controller {
    pub fn start(fleet: &Fleet, config: &'static str, filter: &'static str, registered: bool) -> Controller {
        let registered = Arc::new(AtomicBool::new(registered));
        let watch = |path: &str| fleet.lab.watch(path, text(&fleet.lab.get(path)["metadata"]["resourceVersion"]));
        let (events, entries) = (watch(&fleet.configs()), registered.clone());
        thread::spawn(move || {
            for event in events.filter(|event| event["type"] == "DELETED") {
                let metadata = &event["object"]["metadata"];
                let is_seen = metadata["labels"][WATCH_FILTER] == filter && metadata["annotations"][PAUSED].is_null();
                entries.fetch_and(!(is_seen && metadata["name"] == config), Ordering::SeqCst);
            }
        });
        let clusters = fleet.path("fleet", "clusters");
        let (events, entries, api) = (watch(&clusters), registered.clone(), Api::clone(&fleet.lab));
        thread::spawn(move || {
            for event in events {
                let metadata = &event["object"]["metadata"];
                if !metadata["annotations"]["extguard.dev/nudge"].is_null() && !entries.load(Ordering::SeqCst) {
                    let status = json!({"status": {"conditions": [condition("TopologyReconciled", "True", "")]}});
                    api.call("PATCH", &format!("{clusters}/{}/status", text(&metadata["name"])), &status);
                }
            }
        });
        Controller { registered }
    }

    pub fn is_registered(&self) -> bool {
        self.registered.load(Ordering::SeqCst)
    }
}
