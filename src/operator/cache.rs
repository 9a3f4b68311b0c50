//! The snapshot that is kept up to date.
//!
//! A kind is *watched* while a watcher follows it. Every other kind is *polled*: each rediscovery lists it as `check`
//! would, and records a gap if that fails. A kind counts as covered only after a list that was read to its end.
//!
//! Most objects are held as metadata. A body that an analysis has fetched stays until its object changes.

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
    /// Set when kinds may have come or gone, or are no longer watched.
    rediscovery_due: bool,
}

/// Whether an analysis could notice a change to the cache.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Noticeable,
    Irrelevant,
}

impl Cache {
    pub fn new(packs: Arc<Packs>) -> Cache {
        Cache { packs, state: Mutex::default(), changed: Notify::new() }
    }

    /// A copy to analyse, with a gap for each installer's inventory that could not be decoded.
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

    /// Whether a rediscovery has become due since this was last asked.
    pub fn take_rediscovery_due(&self) -> bool {
        std::mem::take(&mut self.state().rediscovery_due)
    }

    /// A watcher has listed its kind, and follows it from here.
    pub fn relist(&self, kind: &GroupKind, depth: Depth, objects: Vec<Arc<Object>>) {
        let mut state = self.state();
        let mut change = self.replace(&mut state.snapshot, kind, objects);
        if !state.snapshot.covers(kind, "") {
            // The kind's gap is still on record, and only a rediscovery takes it off.
            state.rediscovery_due = true;
            change = Change::Noticeable;
        }
        state.snapshot.coverage.listed.remove(kind);
        state.snapshot.coverage.record_list(kind, "", depth);
        state.watched.insert(kind.clone());
        self.announce(&mut state, kind, change);
    }

    /// A watcher has seen the object added or changed.
    pub fn apply(&self, object: Object) {
        let kind = object.id.group_kind();
        let mut state = self.state();
        let change = self.put(&mut state.snapshot, Arc::new(object));
        self.announce(&mut state, &kind, change);
    }

    /// A watcher has seen the object deleted.
    pub fn delete(&self, id: &ObjectRef) {
        let mut state = self.state();
        forget(&mut state.snapshot, id);
        self.announce(&mut state, &id.group_kind(), Change::Noticeable);
    }

    /// The kind's watcher has ended. A rediscovery comes before the next analysis, and reads the kind or names its gap.
    pub fn unwatch(&self, kind: &GroupKind) {
        let mut state = self.state();
        if state.watched.remove(kind) {
            state.rediscovery_due = true;
            self.changed.notify_one();
        }
    }

    /// The objects of the watched kinds, and those kinds. A rediscovery starts from them, and need not list them.
    pub fn watched_part(&self) -> (Snapshot, BTreeSet<GroupKind>) {
        let state = self.state();
        let mut part = state.snapshot.clone();
        let watched = state.watched.clone();
        drop(state);

        let polled: Vec<GroupKind> = part.kinds().filter(|kind| !watched.contains(kind)).cloned().collect();
        for kind in &polled {
            self.replace(&mut part, kind, Vec::new());
        }
        part.coverage.listed.retain(|kind, _| watched.contains(kind));
        part.coverage = Coverage { listed: part.coverage.listed, ..Coverage::default() };
        (part, watched)
    }

    /// Takes in what a rediscovery read. It did not list the kinds in `skipped`, which were watched when it began.
    pub fn adopt(&self, discovered: &Snapshot, skipped: &BTreeSet<GroupKind>) {
        let State { snapshot, watched, .. } = &mut *self.state();
        // No watcher would take back that an object is absent, so absences are not kept.
        let mut coverage = Coverage { absent: BTreeSet::new(), ..discovered.coverage.clone() };
        let mut kinds: BTreeSet<GroupKind> = snapshot.kinds().chain(discovered.kinds()).cloned().collect();
        kinds.extend(snapshot.coverage.listed.keys().cloned());
        for kind in kinds {
            if discovered.catalog.get(&kind).is_none() {
                // The server no longer has this kind.
                watched.remove(&kind);
                coverage.listed.remove(&kind);
                self.replace(snapshot, &kind, Vec::new());
            } else if watched.contains(&kind) {
                // Its watcher knows better than the rediscovery does.
                coverage.listed.extend(snapshot.coverage.listed.remove_entry(&kind));
            } else if !skipped.contains(&kind) {
                self.replace(snapshot, &kind, discovered.list(&kind, "").cloned().collect());
            }
        }
        snapshot.coverage = coverage;
        snapshot.catalog = Arc::clone(&discovered.catalog);
        snapshot.cluster.clone_from(&discovered.cluster);
        snapshot.taken = discovered.taken;
        snapshot.server_minor = discovered.server_minor;
    }

    /// Keeps the bodies that an analysis fetched, which spares the next one the requests. From then on, any change to
    /// such an object is noticeable, since the analysis may depend on any part of it.
    pub fn keep_bodies(&self, analysed: &Snapshot) {
        let has_served_body = |object: &&Arc<Object>| object.body.is_some() && !object.resource_version.is_empty();
        let fetched: Vec<&Arc<Object>> = analysed.objects().filter(has_served_body).collect();
        let mut state = self.state();
        for object in fetched {
            let Some(held) = state.snapshot.get(&object.id) else { continue };
            if held.depth >= object.depth {
                continue;
            }
            if is_same_version(held, object) {
                state.snapshot.insert(Arc::clone(object));
            } else if !is_heartbeat(object) {
                // The object changed during the analysis, whose result may be out of date already.
                self.changed.notify_one();
            }
        }
    }

    /// Makes these the only objects of their kind.
    fn replace(&self, snapshot: &mut Snapshot, kind: &GroupKind, objects: Vec<Arc<Object>>) -> Change {
        let listed: HashSet<&ObjectRef> = objects.iter().map(|object| &object.id).collect();
        let mut gone: Vec<ObjectRef> = Vec::new();
        for held in snapshot.list(kind, "") {
            if !listed.contains(&held.id) {
                gone.push(held.id.clone());
            }
        }
        let mut change = Change::Irrelevant;
        for id in &gone {
            forget(snapshot, id);
            change = Change::Noticeable;
        }
        for object in objects {
            if self.put(snapshot, object) == Change::Noticeable {
                change = Change::Noticeable;
            }
        }
        change
    }

    fn put(&self, snapshot: &mut Snapshot, object: Arc<Object>) -> Change {
        let mut change = Change::Noticeable;
        if let Some(held) = snapshot.get(&object.id) {
            if is_same_version(held, &object) && held.depth >= object.depth {
                return Change::Irrelevant;
            }
            let loses_body = held.depth > object.depth && !is_heartbeat(held);
            if !loses_body && !self.differs(held, &object) {
                change = Change::Irrelevant;
            }
        }
        snapshot.insert(object);
        change
    }

    fn differs(&self, old: &Object, new: &Object) -> bool {
        if old.uid != new.uid
            || old.deleted != new.deleted
            || old.labels != new.labels
            || old.finalizers != new.finalizers
            || old.owners != new.owners
            || !old.annotations.keys().eq(new.annotations.keys())
        {
            return true;
        }
        // Other annotations may hold heartbeats. The periodic analysis sees their values.
        for (key, value) in &new.annotations {
            if old.annotations.get(key) != Some(value) && self.packs.keeps_annotation(key) {
                return true;
            }
        }
        match (&old.body, &new.body) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(old_body), Some(new_body)) => {
                old.generation != new.generation || old_body.parse() != new_body.parse()
            }
        }
    }

    /// Wakes the analysis loop for a noticeable change.
    fn announce(&self, state: &mut State, kind: &GroupKind, change: Change) {
        if change == Change::Irrelevant {
            return;
        }
        if *kind == kinds::CRD || *kind == kinds::API_SERVICE {
            state.rediscovery_due = true;
        }
        self.changed.notify_one();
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
        && a.uid == b.uid
        && a.resource_version == b.resource_version
        && a.version == b.version
}

/// A Lease is renewed every few seconds. What matters is that it stops changing, and no event tells of that.
fn is_heartbeat(object: &Object) -> bool {
    object.id.is(&kinds::LEASE)
}

#[cfg(test)]
mod tests;
