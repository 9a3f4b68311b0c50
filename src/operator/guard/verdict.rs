//! Confirms with the server that what the cache says is in the way of a deletion is there at this moment.

use std::collections::BTreeSet;

use crate::model::{Depth, Object, ObjectRef, View};
use crate::operator::cache::forget;
use crate::operator::reader::Reader;
use crate::waits::deletion::{self, Obstacles, Purpose};

/// Where this many rounds of fetching do not settle it, the deletion passes.
const MAX_ROUNDS: usize = 20;

/// `None` lets the deletion pass. The cache may lag, so a dependent is dropped from it and fetched anew before it
/// counts.
pub async fn confirmed_obstacles(reader: &Reader, object: &Object, purpose: Purpose<'_>) -> Option<Obstacles> {
    let mut snapshot = reader.cache.snapshot();
    snapshot.insert(object.clone());
    let mut fetched: BTreeSet<ObjectRef> = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let judge = |view: &View<'_>| deletion::obstacles(view, &reader.packs, &object.id, purpose);
        let found = reader.analyse(&mut snapshot, judge).await;
        let mut unconfirmed: Vec<ObjectRef> = found.dependents.iter().map(|each| each.object.clone()).collect();
        unconfirmed.retain(|id| fetched.insert(id.clone()));
        if unconfirmed.is_empty() {
            // One whose GET failed is known by name only.
            let all_exist = found.dependents.iter().all(|each| snapshot.get(&each.object).is_some());
            return (all_exist && !found.dependents.is_empty()).then_some(found);
        }
        for id in &unconfirmed {
            forget(&mut snapshot, id);
        }
        let fetch = |view: &View<'_>| {
            for id in &unconfirmed {
                view.find(id, Depth::SelectedFields);
            }
        };
        reader.analyse(&mut snapshot, fetch).await;
    }
    None
}
