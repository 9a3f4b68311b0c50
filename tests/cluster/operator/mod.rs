//! Real operator processes, with the arguments, the ServiceAccount and the rights that `operator manifests` gives them.

mod findings;
mod guard;
mod install;
mod lossy_proxy;
mod memory;
mod recovery;
mod replica;

use serde_json::{Value, json};

use crate::lab::{Lab, text};

const NAMESPACE: &str = "extguard-system";

/// A kind without a schema, whose status is written with the rest.
pub fn definition(group: &str, kind: &str, plural: &str, scope: &str) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = if group.ends_with("x-k8s.io") { "v1beta2" } else { "v1beta1" };
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    });
    definition.to_string()
}

/// The operator's Events about one rule.
fn events(lab: &Lab, rule: &str) -> Vec<Value> {
    let mut events = lab.list(&format!("/apis/events.k8s.io/v1/events?labelSelector=extguard.dev/rule%3D{rule}"));
    events.sort_by_key(|event| text(&event["eventTime"]).to_owned());
    events
}
