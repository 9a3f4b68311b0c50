//! Puts what was fetched, and what could not be, into the snapshot.

use super::fetch::Listing;
use crate::model::{Depth, Object, ObjectRef, ReadFailure, Resource, Snapshot, Text};
use crate::source::cluster::Discovery;
use crate::source::{ApiError, inventory};

/// One cluster's snapshot, while it is filled.
pub struct Record<'a> {
    pub snapshot: &'a mut Snapshot,
}

impl Record<'_> {
    pub fn list(&mut self, resource: &Resource, namespace: &str, depth: Depth, listing: Listing) {
        if listing.error.is_none() {
            let was_listed = self.snapshot.list(&resource.kind, namespace).next().is_some();
            if was_listed {
                self.forget_missing(resource, namespace, &listing.objects);
            }
            self.snapshot.coverage.record_list(&resource.kind, namespace, depth);
        }
        for object in listing.objects {
            self.object(object);
        }
    }

    /// Removes what an earlier list had and this one lacks.
    fn forget_missing(&mut self, resource: &Resource, namespace: &str, listed: &[Object]) {
        let names: std::collections::HashSet<_> =
            listed.iter().map(|each| (&each.id.namespace, &each.id.name)).collect();
        let held = self.snapshot.list(&resource.kind, namespace);
        let gone = held.filter(|old| old.from_server && !names.contains(&(&old.id.namespace, &old.id.name)));
        for id in gone.map(|old| old.id.clone()).collect::<Vec<_>>() {
            self.snapshot.remove(&id);
        }
    }

    /// Never replaces a manifest that was laid over the cluster, nor an object with a shallower copy of itself.
    pub fn object(&mut self, object: Object) {
        if self.snapshot.withdrawn.contains(&object.id) {
            return;
        }
        let held = self.snapshot.get(&object.id);
        if held.is_none_or(|held| held.from_server && (held.depth <= object.depth || held.uid != object.uid)) {
            self.snapshot.coverage.gaps.extend(inventory::gap(&object));
            self.snapshot.insert(object);
        }
    }

    pub fn absent(&mut self, id: &ObjectRef) {
        if self.snapshot.get(id).is_none_or(|held| held.from_server) {
            self.snapshot.remove(id);
        }
    }

    /// One gap to a resource: the first cause stands.
    pub fn gap(&mut self, resource: String, reason: impl Into<String>) {
        if !self.snapshot.coverage.gaps.iter().any(|gap| gap.resource == resource) {
            self.snapshot.coverage.record_gap(resource, reason);
        }
    }

    pub fn failure(&mut self, resource: &Resource, error: &ApiError) {
        let lists = self.snapshot.coverage.listed.get(&resource.kind).into_iter().flat_map(|lists| lists.keys());
        let readable: Vec<&str> = lists.map(Text::as_str).filter(|namespace| !namespace.is_empty()).collect();
        // A cause has one wording, whatever the resource, so that reports can show it once.
        let reason = match error.code() {
            Some(403) if readable.is_empty() => "forbidden to this user".into(),
            Some(403) => format!("forbidden to this user outside namespace {}", readable.join(", ")),
            Some(410) => "the list kept expiring before its last page".into(),
            Some(429) => format!("the server is too busy (429): {error}"),
            _ if error.is_timeout() => "no answer in time; --timeout allows more".into(),
            _ => error.to_string(),
        };
        self.gap(resource.qualified_plural(), reason);
        // A refusal is quick, and may not hold for another namespace or name.
        if !error.is_forbidden() {
            self.snapshot.coverage.failures.entry(resource.kind.clone()).or_insert_with(|| classify(error));
        }
    }

    /// The kinds of this group are unknown, because its own server is down.
    pub fn stale_group(&mut self, discovery: &Discovery, group: &str) {
        for version in discovery.stale.get(group).into_iter().flatten() {
            self.gap(format!("{group}/{version}"), "the aggregated API does not answer, so its objects are unknown");
        }
    }
}

/// The server has no reason or code for a failed conversion, so its message has to tell.
pub fn classify(error: &ApiError) -> ReadFailure {
    if error.is_timeout() {
        ReadFailure::TimedOut
    } else if error.message.contains("conversion webhook") || error.message.contains("storage is (re)initializing") {
        ReadFailure::Conversion(error.message.clone())
    } else {
        ReadFailure::Other
    }
}
