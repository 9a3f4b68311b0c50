//! Reading a live cluster, healthy or broken. `snapshot` shows what was read.

mod broken;
mod canaries;
mod connection;
mod faults;
mod kubeconfig_forms;
mod releases;
mod repositories;
mod scripted;
mod snapshots;
mod speed;

use serde_json::Value;

use crate::lab::{items, text};

/// The names of a snapshot's objects of one kind, in order.
fn held(snapshot: &Value, kind: &str) -> Vec<String> {
    let objects = items(&snapshot["objects"]).iter().map(|entry| &entry["object"]);
    objects.filter(|object| object["kind"] == kind).map(|object| text(&object["metadata"]["name"]).into()).collect()
}

/// Why a resource is among the gaps of a snapshot or a report.
fn gap<'a>(document: &'a Value, resource: &str) -> Option<&'a str> {
    items(&document["gaps"]).iter().find(|gap| gap["resource"] == resource).map(|gap| text(&gap["reason"]))
}
