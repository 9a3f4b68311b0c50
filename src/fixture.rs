//! Snapshots for unit tests, written as YAML.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::engine;
use crate::model::{Catalog, Depth, Object, Origin, Resource, Snapshot, View, kinds};
use crate::packs::Packs;
use crate::rules::{Context, Finding, Options};

pub fn now() -> Timestamp {
    "2026-06-01T12:00:00Z".parse().unwrap()
}

/// A whole cluster. Objects without a `uid` are manifests; nothing is defaulted or trimmed.
pub fn snapshot(yaml: &str) -> Snapshot {
    let mut snapshot = Snapshot::default();
    snapshot.coverage.origin = Origin::CompleteFiles;
    for value in serde_saphyr::from_multiple::<Value>(yaml).unwrap() {
        snapshot.insert(Object::from_json(&value, Depth::Whole).unwrap());
    }
    let mut catalog = Catalog::builtin();
    snapshot.list(&kinds::CRD, "").filter_map(|each| Resource::defined_by(each)).for_each(|each| catalog.insert(each));
    for object in snapshot.objects() {
        if catalog.get(&object.id.group_kind()).is_none() {
            catalog.insert(Resource::guessed_from(object));
        }
    }
    snapshot.catalog = Arc::new(catalog);
    snapshot
}

/// Runs `analysis` with the built-in packs, at [`now`].
pub fn analyse<T>(snapshot: &Snapshot, analysis: impl FnOnce(&Context) -> T) -> T {
    analysis(&Context::new(&View::new(snapshot, now()), &Packs::builtin().unwrap(), &Options::default()))
}

pub fn check(snapshot: &Snapshot) -> Vec<Finding> {
    analyse(snapshot, engine::check)
}
