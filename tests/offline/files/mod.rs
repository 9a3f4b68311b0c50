//! Files, folders and standard input, through the built program. `snapshot` shows what it understood.

mod bad_input;
mod canaries;
mod dumps;
mod forms;
mod kept_fields;
mod no_panic;
mod overlay;
mod repositories;
mod saved;

use serde_json::Value;

use crate::program::Folder;

/// A webhook that guards the creation of its own pods.
const GATE: &str = include_str!("gate.yaml");
const SHOP: &str = include_str!("shop.yaml");

impl Folder {
    /// The entries of `objects` in the snapshot of what `args` name.
    #[track_caller]
    fn read(&self, args: &str) -> Vec<Value> {
        self.run(&format!("snapshot {args}")).exits(0).json()["objects"].as_array().unwrap().clone()
    }
}

#[track_caller]
fn read(content: impl AsRef<[u8]>) -> Vec<Value> {
    Folder::with(&[("in", content)]).read("-f in")
}

/// As `Kind NAMESPACE/NAME` or `Kind NAME`, sorted.
fn names(objects: &[Value]) -> Vec<String> {
    let name = |entry: &Value| {
        let (kind, meta) = (entry["object"]["kind"].as_str().unwrap(), &entry["object"]["metadata"]);
        let namespace = meta["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{kind} {namespace}{}", meta["name"].as_str().unwrap())
    };
    let mut names: Vec<String> = objects.iter().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    &objects.iter().find(|entry| entry["object"]["kind"] == kind).unwrap()["object"]
}

fn shop_documents() -> Vec<Value> {
    serde_saphyr::from_multiple(SHOP).unwrap()
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}
