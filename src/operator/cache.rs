//! The snapshot that is kept up to date.
//!
//! Each kind is either *watched*, or *polled*: read by every survey as `check` would read it, gaps and all. Coverage
//! is claimed only by a list that was read to its end. A body that an analysis fetched stays until its object changes.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::model::{Coverage, Depth, GroupKind, Object, ObjectRef, Snapshot, kinds};
use crate::packs::Packs;
use crate::source::inventory_gap;

pub struct Cache {
    packs: Arc<Packs>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    snapshot: Snapshot,
    watched: BTreeSet<GroupKind>,
    /// Whether kinds may have come or gone, or ceased to be watched.
    survey_due: bool,
}

impl Cache {
    pub fn new(packs: Arc<Packs>) -> Cache {
        Cache { packs, state: Mutex::default(), changed: Notify::new() }
    }

    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.state().snapshot.clone();
        let gaps: Vec<_> = snapshot.objects().filter_map(|object| inventory_gap(object)).collect();
        snapshot.coverage.gaps.extend(gaps);
        snapshot
    }

    pub fn watched_kinds(&self) -> usize {
        self.state().watched.len()
    }

    /// Ends once something has changed that an analysis could notice.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn take_survey_due(&self) -> bool {
        std::mem::take(&mut self.state().survey_due)
    }

    /// A watcher has listed its kind, and follows it from here.
    pub fn relist(&self, kind: &GroupKind, depth: Depth, objects: Vec<Arc<Object>>) {
        let mut state = self.state();
        let had_gap = !state.snapshot.covers(kind, "");
        let matters = self.replace(&mut state.snapshot, kind, objects);
        state.snapshot.coverage.listed.remove(kind);
        state.snapshot.coverage.record_list(kind, "", depth);
        state.watched.insert(kind.clone());
        state.survey_due |= had_gap;
        self.note(&mut state, kind, matters || had_gap);
    }

    pub fn apply(&self, object: Object) {
        let (mut state, kind) = (self.state(), object.id.group_kind());
        let matters = self.put(&mut state.snapshot, Arc::new(object));
        self.note(&mut state, &kind, matters);
    }

    pub fn delete(&self, id: &ObjectRef) {
        let mut state = self.state();
        forget(&mut state.snapshot, id);
        self.note(&mut state, &id.group_kind(), true);
    }

    /// The kind's watcher has ended. The survey that comes before the next analysis reads it, or names its gap.
    pub fn unwatch(&self, kind: &GroupKind) {
        let mut state = self.state();
        if state.watched.remove(kind) {
            state.survey_due = true;
            self.changed.notify_one();
        }
    }

    /// What a survey need not read.
    pub fn watched_part(&self) -> (Snapshot, BTreeSet<GroupKind>) {
        let (mut part, watched) = {
            let state = self.state();
            (state.snapshot.clone(), state.watched.clone())
        };
        let polled: Vec<GroupKind> = part.kinds().filter(|kind| !watched.contains(kind)).cloned().collect();
        polled.iter().for_each(|kind| _ = self.replace(&mut part, kind, Vec::new()));
        part.coverage.listed.retain(|kind, _| watched.contains(kind));
        part.coverage = Coverage { listed: part.coverage.listed, ..Coverage::default() };
        (part, watched)
    }

    /// Takes in a survey, which did not read the kinds in `skipped`.
    pub fn adopt(&self, discovered: &Snapshot, skipped: &BTreeSet<GroupKind>) {
        let State { snapshot, watched, .. } = &mut *self.state();
        let mut coverage = Coverage { absent: BTreeSet::new(), ..discovered.coverage.clone() };
        let held = snapshot.kinds().chain(snapshot.coverage.listed.keys());
        for kind in held.chain(discovered.kinds()).cloned().collect::<BTreeSet<_>>() {
            if discovered.catalog.get(&kind).is_none() {
                watched.remove(&kind);
                coverage.listed.remove(&kind);
                self.replace(snapshot, &kind, Vec::new());
            } else if watched.contains(&kind) {
                coverage.listed.extend(snapshot.coverage.listed.remove_entry(&kind));
            } else if !skipped.contains(&kind) {
                self.replace(snapshot, &kind, discovered.list(&kind, "").cloned().collect());
            }
        }
        snapshot.coverage = coverage;
        snapshot.catalog = Arc::clone(&discovered.catalog);
        (snapshot.taken, snapshot.server_minor) = (discovered.taken, discovered.server_minor);
    }

    /// Keeps the bodies that an analysis fetched. That spares the next one the requests, and marks the objects of
    /// which any change matters.
    pub fn keep_bodies(&self, analysed: &Snapshot) {
        let with_bodies: Vec<&Arc<Object>> = analysed.objects().filter(|object| object.body.is_some()).collect();
        let mut state = self.state();
        for object in with_bodies.into_iter().filter(|object| !object.resource_version.is_empty()) {
            match state.snapshot.get(&object.id).filter(|held| held.depth < object.depth) {
                Some(held) if is_same_version(held, object) => state.snapshot.insert(Arc::clone(object)),
                Some(_) if !is_heartbeat(object) => self.changed.notify_one(),
                _ => {}
            }
        }
    }

    fn replace(&self, snapshot: &mut Snapshot, kind: &GroupKind, objects: Vec<Arc<Object>>) -> bool {
        let listed: HashSet<&ObjectRef> = objects.iter().map(|object| &object.id).collect();
        let held = snapshot.list(kind, "").map(|object| &object.id);
        let gone: Vec<ObjectRef> = held.filter(|id| !listed.contains(id)).cloned().collect();
        gone.iter().for_each(|id| forget(snapshot, id));
        let mut matters = !gone.is_empty();
        for object in objects {
            matters |= self.put(snapshot, object);
        }
        matters
    }

    /// Whether the change matters.
    fn put(&self, snapshot: &mut Snapshot, object: Arc<Object>) -> bool {
        let matters = match snapshot.get(&object.id) {
            Some(held) if is_same_version(held, &object) && held.depth >= object.depth => return false,
            Some(held) => (held.depth > object.depth && !is_heartbeat(held)) || self.differs(held, &object),
            None => true,
        };
        snapshot.insert(object);
        matters
    }

    /// Annotations that no pack names are left out: some hold heartbeats. The periodic analysis sees them.
    fn differs(&self, old: &Object, new: &Object) -> bool {
        let named = |(key, _): &(&String, &String)| self.packs.keeps_annotation(key);
        let body = |object: &Object| object.body.as_ref().map(|body| body.parse());
        (&old.uid, old.deleted, &old.labels, &old.finalizers, &old.owners)
            != (&new.uid, new.deleted, &new.labels, &new.finalizers, &new.owners)
            || !old.annotations.keys().eq(new.annotations.keys())
            || !old.annotations.iter().filter(named).eq(new.annotations.iter().filter(named))
            || (new.body.is_some() && (old.generation != new.generation || body(old) != body(new)))
    }

    fn note(&self, state: &mut State, kind: &GroupKind, matters: bool) {
        if matters {
            state.survey_due |= [kinds::CRD, kinds::API_SERVICE].contains(kind);
            self.changed.notify_one();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes an object without recording that it is absent, which only a GET may say.
pub fn forget(snapshot: &mut Snapshot, id: &ObjectRef) {
    snapshot.remove(id);
    snapshot.coverage.absent.remove(id);
}

fn is_same_version(a: &Object, b: &Object) -> bool {
    !a.resource_version.is_empty()
        && (&a.uid, &a.resource_version, &a.version) == (&b.uid, &b.resource_version, &b.version)
}

/// What matters of a Lease is that it stops changing, which only time tells.
fn is_heartbeat(object: &Object) -> bool {
    object.id.is(&kinds::LEASE)
}

#[cfg(test)]
mod tests;
