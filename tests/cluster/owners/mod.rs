//! Ownership on a real API server: the policy, hand-overs, and real Helm.

mod handover;
mod helm;
mod menu;
mod olm;
mod pending;
mod policy;

use serde_json::{Value, json};

use crate::lab::{Lab, Run, text};

const NAME: &str = "olm.operatorframework.io/owner-name";
const KIND: &str = "olm.operatorframework.io/owner-kind";
const HANDOVER: &str = "extguard.dev/handover";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn config_map(name: &str) -> String {
    format!("{CONFIG_MAPS}/{name}")
}

fn owner_labels(owner: &str) -> Value {
    json!({NAME: owner, KIND: "ClusterExtension"})
}

fn relabel(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn create_owned(lab: &Lab, name: &str, owner: &str) -> Value {
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": name, "labels": owner_labels(owner)}}))
}

fn owner_of(lab: &Lab, path: &str) -> String {
    text(&lab.get(path)["metadata"]["labels"][NAME]).to_owned()
}

#[track_caller]
fn install_policy(lab: &Lab, flags: &str) -> Run {
    lab.extguard(format!("owners policy install --yes {flags}")).exits(0)
}
