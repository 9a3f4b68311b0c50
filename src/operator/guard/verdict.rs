//! Who is in the way of a deletion, for certain and at this moment.

use std::collections::BTreeSet;

use crate::model::{Depth, Object, ObjectRef, Resource, View};
use crate::operator::cache::forget;
use crate::operator::reader::Reader;
use crate::packs::Packs;
use crate::waits::deletion::{Dependent, dependents};

const MAX_NAMED: usize = 3;
/// Bounds each search. Where it is reached, the deletion passes.
const MAX_STEPS: usize = 20;

pub struct Deletion<'a> {
    pub object: Object,
    pub by_controller: bool,
    /// The kinds whose deletions the guard sees.
    pub guarded: &'a [Resource],
}

pub struct Obstacles {
    /// Each was just read from the server.
    pub confirmed: Vec<Dependent>,
    /// Others that the cache holds.
    pub more: usize,
}

impl Deletion<'_> {
    /// The cache may lag, so a dependent is dropped from it and fetched anew before it counts.
    pub async fn obstacles(&self, reader: &Reader) -> Option<Obstacles> {
        let mut snapshot = reader.cache.snapshot();
        snapshot.insert(self.object.clone());
        let mut fetched: BTreeSet<ObjectRef> = BTreeSet::new();
        for _ in 0..MAX_STEPS {
            let found = reader.analyse(&mut snapshot, |view| self.in_the_way(view, &reader.packs)).await?;
            let named = found.confirmed.iter().map(|each| &each.object);
            let doubtful: Vec<ObjectRef> = named.filter(|each| fetched.insert((*each).clone())).cloned().collect();
            if doubtful.is_empty() {
                // One whose GET failed is known by name only.
                return found.confirmed.iter().all(|each| snapshot.get(&each.object).is_some()).then_some(found);
            }
            doubtful.iter().for_each(|each| forget(&mut snapshot, each));
            let fetch = |view: &View<'_>| doubtful.iter().for_each(|each| _ = view.find(each, Depth::SelectedFields));
            reader.analyse(&mut snapshot, fetch).await;
        }
        None
    }

    fn in_the_way(&self, view: &View, packs: &Packs) -> Option<Obstacles> {
        let mut all = certain_dependents(view, packs, &self.object.id);
        if self.by_controller && !all.is_empty() && !self.object.finalizers.is_empty() {
            let harmed = self.harmed(view, packs);
            all.retain(|each| harmed.contains(&each.object));
        }
        let mut all = all.into_iter();
        let candidates = all.by_ref().take(MAX_STEPS).filter(|each| !self.leads_back(view, packs, &each.object));
        let confirmed: Vec<Dependent> = candidates.take(MAX_NAMED).collect();
        (!confirmed.is_empty()).then(|| Obstacles { confirmed, more: all.count() })
    }

    /// The dependents other than those for which the object's own finalizers merely wait. A controller may count on
    /// that wait, as when it deletes a claim and only then its pod, and would retry a refused deletion for ever.
    fn harmed(&self, view: &View, packs: &Packs) -> BTreeSet<ObjectRef> {
        let (mut snapshot, mut bare) = (view.snapshot.clone(), self.object.clone());
        bare.finalizers.clear();
        snapshot.insert(bare);
        let supposed = View::new(&snapshot, view.now);
        let harmed = certain_dependents(&supposed, packs, &self.object.id);
        supposed.into_needs().into_iter().for_each(|need| view.need(need));
        harmed.into_iter().map(|each| each.object).collect()
    }

    /// Whether the guard would in turn keep `dependent` for this object's sake, so that neither could ever go.
    fn leads_back(&self, view: &View, packs: &Packs, dependent: &ObjectRef) -> bool {
        let (mut pending, mut followed) = (vec![dependent.clone()], BTreeSet::new());
        while let Some(next) = pending.pop() {
            if next == self.object.id || followed.len() >= MAX_STEPS {
                return true;
            }
            if self.guarded.iter().any(|resource| next.is(&resource.kind)) && followed.insert(next.clone()) {
                pending.extend(certain_dependents(view, packs, &next).into_iter().map(|each| each.object));
            }
        }
        false
    }
}

/// One for each object.
fn certain_dependents(view: &View, packs: &Packs, id: &ObjectRef) -> Vec<Dependent> {
    let mut found = dependents(view, packs, id);
    let mut seen = BTreeSet::new();
    found.retain(|each| each.reason.is_certain() && seen.insert(each.object.clone()));
    found
}
