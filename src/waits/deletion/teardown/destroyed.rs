//! What a teardown destroys outside the cluster, where no list of objects shows it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::{Depth, Object, ObjectRef, Truth};
use crate::packs::deletion::{Test, any_matches};
use crate::packs::destroys::Destruction;
use crate::packs::matches_pattern;
use crate::waits::Inputs;

/// One kind of loss, and the objects whose deletion causes it.
#[derive(Clone, Debug, Serialize)]
pub struct Destroyed {
    pub what: String,
    /// False if it depends on fields that could not be read.
    pub certain: bool,
    pub objects: BTreeSet<ObjectRef>,
}

pub fn find<'a>(inputs: &Inputs, doomed: impl IntoIterator<Item = &'a ObjectRef>) -> Vec<Destroyed> {
    let mut found: BTreeMap<(Truth, &str), BTreeSet<ObjectRef>> = BTreeMap::new();
    for object in doomed.into_iter().filter_map(|id| inputs.view.snapshot.get(id)) {
        let kind = object.id.group_kind();
        let mut likeliest: Option<(Truth, &str)> = None;
        // Of equally likely entries the last counts, so that a user's pack overrides a built-in one.
        for entry in inputs.packs.destroys.iter().filter(|entry| any_matches(&entry.kinds, &kind)) {
            let truth = applies(inputs, entry, object);
            if truth != Truth::False && likeliest.is_none_or(|(best, _)| truth >= best) {
                likeliest = Some((truth, &entry.what));
            }
        }
        if let Some(key) = likeliest {
            found.entry(key).or_default().insert(object.id.clone());
        }
    }
    let mut destroyed = Vec::new();
    for ((truth, what), objects) in found {
        destroyed.push(Destroyed { what: what.to_owned(), certain: truth == Truth::True, objects });
    }
    destroyed.sort_by_key(|each| !each.certain);
    destroyed
}

fn applies(inputs: &Inputs, entry: &Destruction, object: &Object) -> Truth {
    let has = |pattern: &String| object.finalizers.iter().any(|name| matches_pattern(pattern, name));
    if !entry.finalizers.is_empty() && !entry.finalizers.iter().any(has) {
        return Truth::False;
    }
    let truth = Test::all_hold(&entry.when, object);
    if truth == Truth::Unknown {
        inputs.view.optionally(|| inputs.view.find(&object.id, Depth::Whole));
    }
    truth
}
