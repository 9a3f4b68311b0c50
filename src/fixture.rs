//! Snapshots for unit tests, written as YAML.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde_json::Value;

use crate::engine;
use crate::model::{Depth, GroupKind, Json, Snapshot, View};
use crate::packs::Packs;
use crate::rules::{Context, Finding, Options};
use crate::source::{Contents, Intake};

static INTAKE: LazyLock<Intake> = LazyLock::new(|| Intake::new(Arc::new(Packs::builtin().unwrap())));

pub fn now() -> Timestamp {
    "2026-06-01T12:00:00Z".parse().unwrap()
}

/// A whole cluster, as a scan reads it: a test cannot rest on a field that is not kept. Objects without a `uid` are
/// manifests, and nothing is defaulted.
pub fn snapshot(yaml: &str) -> Snapshot {
    read(yaml, Depth::SelectedFields)
}

/// As [`snapshot`], for an analysis that asks for whole objects.
pub fn snapshot_of_whole_objects(yaml: &str) -> Snapshot {
    read(yaml, Depth::Whole)
}

fn read(yaml: &str, depth: Depth) -> Snapshot {
    let mut contents = Contents::default();
    for value in serde_saphyr::from_multiple::<Value>(yaml).unwrap() {
        let api_version = value.text("apiVersion").unwrap();
        let kind = GroupKind::from_api_version(api_version, value.text("kind").unwrap());
        let version = api_version.rsplit('/').next().unwrap();
        // No built-in pack knows a made-up kind. A test that uses one brings its own.
        let depth = if kind.group.ends_with("example.com") { Depth::Whole } else { depth };
        contents.objects.push(Arc::new(INTAKE.read(&value.to_string(), &kind, version, depth).unwrap()));
    }
    contents.into_snapshot("default", true)
}

/// Runs `analysis` with the built-in packs, at [`now`].
pub fn analyse<T>(snapshot: &Snapshot, analysis: impl FnOnce(&Context) -> T) -> T {
    analysis(&Context::new(&View::new(snapshot, now()), INTAKE.packs(), &Options::default()))
}

pub fn check(snapshot: &Snapshot) -> Vec<Finding> {
    analyse(snapshot, engine::check)
}
