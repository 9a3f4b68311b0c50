//! Who is in the way of a deletion, for certain and at this moment.

use std::collections::BTreeSet;

use crate::deletion::{Dependent, dependents};
use crate::model::{Depth, Object, ObjectRef, Resource, View};
use crate::operator::cache::forget;
use crate::operator::reader::Reader;
use crate::packs::Packs;

const MOST_NAMED: usize = 3;
/// Bounds the search for a circle. Where it is reached, one is supposed.
const MOST_FOLLOWED: usize = 20;

pub struct Obstacles {
    /// Each was just read from the server.
    pub confirmed: Vec<Dependent>,
    /// Others that the cache holds.
    pub more: usize,
}

/// The cache may lag, so a dependent is dropped from it and fetched anew before it counts.
pub async fn obstacles(reader: &Reader, guarded: &[Resource], object: Object) -> Option<Obstacles> {
    let (id, mut snapshot) = (object.id.clone(), reader.cache.snapshot());
    snapshot.insert(object);
    let mut fetched: BTreeSet<ObjectRef> = BTreeSet::new();
    loop {
        let found = reader.analyse(&mut snapshot, |view| in_the_way(view, &reader.packs, guarded, &id)).await?;
        let named = found.confirmed.iter().map(|each| &each.object);
        let doubtful: Vec<ObjectRef> = named.filter(|each| fetched.insert((*each).clone())).cloned().collect();
        if doubtful.is_empty() {
            // One whose GET failed is known by name only.
            return found.confirmed.iter().all(|each| snapshot.get(&each.object).is_some()).then_some(found);
        }
        doubtful.iter().for_each(|each| forget(&mut snapshot, each));
        reader.analyse(&mut snapshot, |view| doubtful.iter().for_each(|each| _ = view.find(each, Depth::Listed))).await;
    }
}

fn in_the_way(view: &View, packs: &Packs, guarded: &[Resource], id: &ObjectRef) -> Option<Obstacles> {
    let mut all = certain_dependents(view, packs, id).into_iter();
    let candidates =
        all.by_ref().take(MOST_FOLLOWED).filter(|each| !leads_back(view, packs, guarded, &each.object, id));
    let confirmed: Vec<Dependent> = candidates.take(MOST_NAMED).collect();
    (!confirmed.is_empty()).then(|| Obstacles { confirmed, more: all.count() })
}

/// One for each object.
fn certain_dependents(view: &View, packs: &Packs, id: &ObjectRef) -> Vec<Dependent> {
    let mut found = dependents(view, packs, id);
    let mut seen = BTreeSet::new();
    found.retain(|each| each.because.certain && seen.insert(each.object.clone()));
    found
}

/// Whether the guard would in turn keep `dependent` for the sake of `id`, so that neither could ever go.
fn leads_back(view: &View, packs: &Packs, guarded: &[Resource], dependent: &ObjectRef, id: &ObjectRef) -> bool {
    let (mut pending, mut followed) = (vec![dependent.clone()], BTreeSet::new());
    while let Some(next) = pending.pop() {
        if next == *id || followed.len() >= MOST_FOLLOWED {
            return true;
        }
        if guarded.iter().any(|resource| next.is(&resource.kind)) && followed.insert(next.clone()) {
            pending.extend(certain_dependents(view, packs, &next).into_iter().map(|each| each.object));
        }
    }
    false
}
