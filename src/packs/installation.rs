//! The `installation` section: what an installer waits for while it installs. See `docs/packs-installation.md`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::deletion::Test;
use super::fields::Fields;
use super::ownership::Condition;
use crate::model::{GroupKind, Object, Path};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Installation {
    pub locks: Vec<Lock>,
    pub dependencies: Vec<Dependencies>,
    pub orders: Vec<Order>,
}

impl Installation {
    pub fn extend(&mut self, other: Installation) {
        self.locks.extend(other.locks);
        self.dependencies.extend(other.dependencies);
        self.orders.extend(other.orders);
    }

    /// The fields that this section reads, so that no pack has to list them twice.
    pub(super) fn fields(&self) -> Vec<Fields> {
        let mut fields = Vec::new();
        for entry in &self.dependencies {
            let kinds = entry.kinds.as_slice();
            let tests = entry.when.iter().chain(&entry.ready).flat_map(Test::paths);
            fields.extend(tests.map(|path| Fields::reading(kinds, path)));
            if let Some(list) = &entry.field {
                fields.push(Fields::naming(kinds, list));
                fields.extend(entry.weakened_by.iter().map(|field| Fields::reading(kinds, &list.join(field))));
            }
        }
        for sync in self.orders.iter().filter_map(|order| order.sync.as_ref()) {
            let kinds = sync.kinds.as_slice();
            fields.extend(sync.when.iter().flat_map(Test::paths).map(|path| Fields::reading(kinds, path)));
            fields.extend(sync.awaited.iter().chain([&sync.unapplied]).map(|list| Fields::naming(kinds, list)));
            fields.push(Fields::reading(kinds, &sync.unapplied.join(&sync.wave)));
        }
        fields
    }

    /// The annotations whose values this section reads.
    pub(super) fn annotations(&self) -> Vec<String> {
        let mut keys: Vec<String> = Vec::new();
        for lock in &self.locks {
            keys.extend(lock.hooks.iter().filter_map(Condition::annotation).map(str::to_owned));
        }
        for order in &self.orders {
            keys.extend(order.phases.iter().map(|phases| phases.annotation.clone()));
            keys.extend(order.waves.iter().cloned());
        }
        keys
    }
}

/// A state of an owner's last record in which the installer refuses to begin another operation.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Lock {
    /// Its name in the `ownership` section, which says where its records are.
    pub installer: String,
    /// The record's label that holds its state.
    pub label: String,
    /// `*` ends a prefix.
    pub states: Vec<String>,
    /// A label that holds the time of the record's last change, in seconds since 1970.
    pub changed_label: Option<String>,
    /// For how long an operation may well be running.
    pub minutes: u16,
    /// Conditions for the Jobs that an operation waits for.
    #[serde(default)]
    pub hooks: Vec<Condition>,
    /// The installer's error while the lock is held.
    pub refusal: String,
    /// The program and its arguments that end it, with `{name}`, `{namespace}` and `{revision}`.
    pub rollback: Vec<String>,
}

/// The objects that must be ready before an installer's object can be.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Dependencies {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// Entries with a `name`, and perhaps a `namespace` and a kind. What they leave out is as in the object itself.
    pub field: Option<Path>,
    /// An entry with one of these fields set may ask for less than readiness.
    #[serde(default)]
    pub weakened_by: Vec<Path>,
    /// Whether it waits for the installers' objects that bear its mark.
    #[serde(default)]
    pub marked: bool,
    #[serde(default)]
    pub when: Vec<Test>,
    /// A clause that the other object's name completes.
    pub reason: String,
    /// The tests that an object of these kinds passes when it is ready.
    pub ready: Vec<Test>,
    pub advice: Option<String>,
}

/// The steps in which an installer applies objects. It goes on only when the Jobs of a step have ended.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Order {
    /// What the installer is called in a sentence.
    pub title: String,
    /// A manifest with one of these annotations is taken to be meant for this installer.
    pub signs: Vec<String>,
    /// The first annotation that an object has counts. One without any is in phase 0.
    pub phases: Vec<Phases>,
    /// The annotations that may hold the number of an object's wave within its phase.
    #[serde(default)]
    pub waves: Vec<String>,
    pub sync: Option<SyncStatus>,
    pub advice: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phases {
    /// It may name several phases, separated by commas.
    pub annotation: String,
    /// The place of each phase in the order.
    pub values: BTreeMap<String, i64>,
}

/// Where an installer's object reports on a sync.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SyncStatus {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// Tests that pass while the sync has not succeeded.
    pub when: Vec<Test>,
    /// Entries that name what the sync waits for.
    pub awaited: Vec<Path>,
    /// Entries that name what it has yet to apply in phase 0.
    pub unapplied: Path,
    /// The field of such an entry that holds its wave.
    pub wave: Path,
}

/// A place in an [`Order`]. Earlier steps sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    pub phase: i64,
    pub wave: i64,
}

impl Order {
    /// The first step in which the object is applied. `None` if it belongs to no known phase, as a test hook does.
    pub fn step_of(&self, object: &Object) -> Option<Step> {
        let wave = wave_of(&self.waves, object);
        let Some(phases) = self.phases.iter().find(|phases| object.annotations.contains_key(&phases.annotation)) else {
            return Some(Step { phase: 0, wave });
        };
        let names = object.annotation(&phases.annotation)?.split(',');
        let phase = names.filter_map(|name| phases.values.get(name.trim())).min()?;
        Some(Step { phase: *phase, wave })
    }
}

/// The number in the first of the annotations that holds one, or else 0.
pub fn wave_of(annotations: &[String], object: &Object) -> i64 {
    annotations.iter().find_map(|key| object.annotation(key)?.parse().ok()).unwrap_or(0)
}
