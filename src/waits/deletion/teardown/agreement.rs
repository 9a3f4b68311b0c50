//! What the user agreed to, and whether a later plan of the same teardown stays within it.
//!
//! Controllers make and remake objects while a teardown runs, so it is planned again before each wave. Every object of
//! the preview is pinned by its uid. What is new may go only as the content of something that was agreed to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Teardown, TeardownRequest, Unread, Wave};
use crate::kinds::Workload;
use crate::model::{Object, ObjectRef, Snapshot, Text, kinds};
use crate::waits::deletion::{DeletedBy, Dependent};

/// A way in which the cluster is no longer as the preview showed it.
#[derive(Clone, Debug, PartialEq)]
pub enum Departure {
    /// Another object has taken this name.
    Replaced(ObjectRef),
    /// It would go, and the preview did not say so.
    NotShown(ObjectRef),
    /// It must go first, and has appeared or come back since.
    InTheWay(ObjectRef),
    Unreadable(ObjectRef),
    /// Some of what would go with this object can no longer be listed.
    ContentUnseen(ObjectRef),
    /// The objects now wait for each other.
    NoOrder,
}

pub struct Agreement {
    previewed: Teardown,
    /// The cluster as it was when the preview was made.
    seen: Snapshot,
    /// The names that the request is planned from.
    seeds: Vec<ObjectRef>,
    /// What the waves so far have removed.
    finished: BTreeSet<ObjectRef>,
    /// The finished registrations that are deleted once more, should they be back.
    reopened: BTreeSet<ObjectRef>,
    /// The webhooks that are still to be removed, and whose backends stay, so that no later plan would find them.
    webhooks: Vec<Dependent>,
}

impl Agreement {
    pub fn to(teardown: &Teardown, snapshot: &Snapshot) -> Agreement {
        let mut aliases: BTreeMap<&ObjectRef, &ObjectRef> = BTreeMap::new();
        for wave in &teardown.waves {
            aliases.extend(wave.members.iter().map(|member| (&member.id, &wave.addressee(member).id)));
        }
        let mut seeds = Vec::new();
        for (id, (_, deleted_by)) in &teardown.doomed {
            if *deleted_by == DeletedBy::User {
                seeds.push(aliases.get(id).copied().unwrap_or(id).clone());
            }
        }
        let mut webhooks = teardown.dependents.clone();
        webhooks.retain(|each| each.webhook.is_some() && !teardown.doomed.contains_key(&each.of));
        Agreement {
            webhooks,
            previewed: teardown.clone(),
            seen: snapshot.clone(),
            seeds,
            finished: BTreeSet::new(),
            reopened: BTreeSet::new(),
        }
    }

    /// The request for what is left. It includes every dependent, so that [`Agreement::departures`] sees the new ones.
    pub fn remainder(&self) -> TeardownRequest {
        let is_left = |id: &&ObjectRef| !self.finished.contains(id) || is_registration(id);
        TeardownRequest {
            objects: self.seeds.iter().filter(is_left).cloned().collect(),
            manifests: Vec::new(),
            webhooks: self.webhooks.clone(),
            spared: self.previewed.kept.iter().map(|kept| kept.object.clone()).collect(),
            include_dependents: true,
            force: true,
            allow_gaps: true,
        }
    }

    /// Empty if the plan may go on.
    pub fn departures(&self, next: &Teardown) -> Vec<Departure> {
        let mut found = Vec::new();
        for dependent in &next.dependents {
            let is_agreed = match &dependent.webhook {
                Some(webhook) => self.removes_webhook(&dependent.object, webhook),
                // What was agreed to and is still to go is part of the request.
                None => false,
            };
            if !is_agreed {
                found.push(Departure::InTheWay(dependent.object.clone()));
            }
        }
        found.dedup();
        if found.is_empty() {
            for (object, deleted_by) in next.doomed.values() {
                found.extend(self.departure(object, *deleted_by));
            }
        }
        for edit in next.waves.iter().flat_map(|wave| &wave.webhook_edits) {
            if self.seen.get(&edit.target).is_some_and(|seen| seen.uid != edit.uid) {
                found.push(Departure::Replaced(edit.target.clone()));
            }
        }
        let elsewhere = next.prune_elsewhere.iter().filter(|id| !self.previewed.prune_elsewhere.contains(id));
        found.extend(elsewhere.cloned().map(Departure::InTheWay));
        let unreadable = next.unreadable.iter().filter(|id| !self.finished.contains(id));
        found.extend(unreadable.cloned().map(Departure::Unreadable));
        if let Some(unseen) = next.unseen.iter().find(|each| self.is_new_gap(&each.what)) {
            found.push(Departure::ContentUnseen(unseen.object.clone()));
        }
        if !next.cycles.is_empty() {
            found.push(Departure::NoOrder);
        }
        found
    }

    fn is_new_gap(&self, what: &Unread) -> bool {
        // Discovery may go on listing a kind whose CRD an earlier wave has deleted.
        if let Unread::Content(kind) = what
            && let Some(resource) = self.seen.catalog.get(kind)
            && self.finished.contains(&kinds::CRD.object("", resource.qualified_plural()))
        {
            return false;
        }
        what.hides_a_loss() && self.previewed.unseen.iter().all(|known| known.what != *what)
    }

    fn removes_webhook(&self, configuration: &ObjectRef, webhook: &Text) -> bool {
        let entry = (configuration.clone(), webhook.clone());
        self.previewed.waves.iter().any(|wave| wave.removed_webhooks.contains(&entry))
    }

    fn departure(&self, object: &Object, deleted_by: DeletedBy) -> Option<Departure> {
        let id = &object.id;
        if self.finished.contains(id) {
            return None;
        }
        if let Some((previewed, _)) = self.previewed.doomed.get(id) {
            // A controller that remakes what it owns, as a StatefulSet does its pods, has replaced nothing of worth.
            let is_remade = deleted_by != DeletedBy::User && object.controller().is_some() && !holds_data(object);
            return (previewed.uid != object.uid && !is_remade).then(|| Departure::Replaced(id.clone()));
        }
        let was_there = self.seen.get(id).is_some_and(|seen| seen.uid == object.uid);
        let is_in_agreed_namespace = self.previewed.doomed.contains_key(&kinds::NAMESPACE.object("", &id.namespace));
        let is_newly_pruned = deleted_by == DeletedBy::Installer && !is_in_agreed_namespace;
        (was_there || is_newly_pruned || holds_data(object)).then(|| Departure::NotShown(id.clone()))
    }

    /// The waves of a plan, less what has had its DELETE. What comes back, as a namespace's default account does, may
    /// still go with its container.
    pub fn waves_left(&self, next: Teardown) -> Vec<Wave> {
        let mut waves = next.waves;
        for wave in &mut waves {
            wave.members.retain(|member| !self.finished.contains(&member.id) || self.reopened.contains(&member.id));
        }
        waves.retain(|wave| !wave.members.is_empty() || !wave.removed_webhooks.is_empty());
        waves
    }

    pub fn finish(&mut self, wave: &Wave) {
        // An operator that registers its own webhooks makes them again, until it is gone itself.
        if wave.objects().any(|object| Workload::KINDS.iter().any(|kind| object.id.is(kind))) {
            self.reopened.extend(self.finished.iter().filter(|id| is_registration(id)).cloned());
        }
        for (configuration, name) in &wave.removed_webhooks {
            self.webhooks.retain(|each| each.object != *configuration || each.webhook.as_ref() != Some(name));
        }
        for object in wave.objects() {
            self.reopened.remove(&object.id);
            self.finished.insert(object.id.clone());
            self.finished.insert(wave.addressee(object).id.clone());
        }
    }

    /// The previewed objects that are there again, but for those that the preview said would be.
    pub fn made_again(&self, snapshot: &Snapshot) -> Vec<ObjectRef> {
        let previewed = &self.previewed;
        let mut foreseen: BTreeSet<&ObjectRef> = BTreeSet::new();
        for dependent in &previewed.dependents {
            // A StatefulSet makes the claim again with the pod.
            if previewed.recreated.get(&dependent.object).is_some_and(|workload| workload.is(&kinds::STATEFUL_SET)) {
                foreseen.insert(&dependent.of);
            }
        }
        foreseen.extend(previewed.recreated.keys());
        let awaited: Vec<&Arc<Object>> = previewed.waves.iter().flat_map(Wave::objects).collect();
        let back = awaited.into_iter().filter(|each| snapshot.get(&each.id).is_some() && !foreseen.contains(&each.id));
        back.map(|object| object.id.clone()).collect()
    }
}

/// Whether the object has the API server call a backend, or apply a policy.
pub(super) fn is_registration(id: &ObjectRef) -> bool {
    id.group == kinds::POLICY.group || id.is(&kinds::API_SERVICE)
}

/// A claim, unless it is a pod's scratch space.
fn holds_data(object: &Object) -> bool {
    let is_ephemeral = object.controller().is_some_and(|owner| owner.group_kind() == kinds::POD);
    object.id.is(&kinds::PERSISTENT_VOLUME_CLAIM) && !is_ephemeral
}
