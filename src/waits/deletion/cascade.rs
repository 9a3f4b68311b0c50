//! What goes when some objects go: a namespace's content, a CRD's instances, an owner's dependents, and what packs say
//! that controllers delete.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::references::References;
use crate::model::{Depth, GroupKind, Object, ObjectRef, OwnerReference, Resource, View, kinds};
use crate::packs::deletion::Effect;

pub const FOREGROUND: &str = "foregroundDeletion";

/// Who sends an object's DELETE. When several would, the first of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeletedBy {
    /// Whoever did, or the user who asks.
    User,
    /// The controller of the parent, which knows the right order.
    Controller,
    Definition,
    Namespace,
    /// The garbage collector, while the owner waits.
    Foreground,
    /// The garbage collector, once the owner is gone.
    Background,
}

#[derive(Clone, Debug)]
pub struct Removal<'a> {
    pub object: &'a Arc<Object>,
    pub deleted_by: DeletedBy,
    /// The object whose deletion brings this one about.
    pub parent: Option<&'a Arc<Object>>,
    /// When the deletion that leads here began. `None` if it is only being considered.
    pub since: Option<Timestamp>,
    /// A doomed object that would delete this one, and might make it again until then.
    pub recreated_by: Option<(DeletedBy, &'a Arc<Object>)>,
}

pub struct Cascade<'a> {
    view: &'a View<'a>,
    /// In the order in which they were found.
    pub all: Vec<Removal<'a>>,
    positions: HashMap<&'a ObjectRef, usize>,
    by_owner: OnceCell<HashMap<&'a str, Vec<&'a Arc<Object>>>>,
}

impl<'a> Cascade<'a> {
    /// Everything that goes with `seeds`, which are being deleted or are supposed to be.
    pub fn of(
        view: &'a View<'a>,
        references: &References<'a>,
        seeds: impl IntoIterator<Item = &'a Arc<Object>>,
    ) -> Cascade<'a> {
        let mut cascade = Cascade { view, all: Vec::new(), positions: HashMap::new(), by_owner: OnceCell::new() };
        for object in seeds {
            cascade.add(object, DeletedBy::User, None);
        }
        let mut next = 0;
        while let Some(object) = cascade.all.get(next).map(|removal| removal.object) {
            cascade.spread_from(object, references);
            next += 1;
        }
        cascade
    }

    pub fn get(&self, id: &ObjectRef) -> Option<&Removal<'a>> {
        self.all.get(*self.positions.get(id)?)
    }

    pub fn contains(&self, id: &ObjectRef) -> bool {
        self.positions.contains_key(id)
    }

    /// The objects that name this one as an owner.
    pub fn dependents(&self, owner: &Object) -> &[&'a Arc<Object>] {
        let index = self.by_owner.get_or_init(|| {
            let mut index: HashMap<&str, Vec<&Arc<Object>>> = HashMap::new();
            for object in self.view.snapshot.objects() {
                for owner in object.owners.iter().filter(|owner| !owner.uid.is_empty()) {
                    index.entry(&owner.uid).or_default().push(object);
                }
            }
            index
        });
        index.get(owner.uid.as_str()).map_or(&[], Vec::as_slice)
    }

    /// Whether the object's deletion waits for its blocking dependents, or will.
    pub fn is_in_foreground(&self, object: &Object) -> bool {
        match object.deleted {
            Some(_) => object.finalizers.iter().any(|name| name == FOREGROUND),
            None => self.get(&object.id).is_some_and(|removal| removal.deleted_by == DeletedBy::Foreground),
        }
    }

    fn add(&mut self, object: &'a Arc<Object>, deleted_by: DeletedBy, parent: Option<&'a Arc<Object>>) {
        let since = object.deleted.or_else(|| self.get(&parent?.id)?.since);
        let keeps = matches!(deleted_by, DeletedBy::Controller | DeletedBy::Foreground | DeletedBy::Background);
        let recreated_by = parent.filter(|parent| keeps && parent.id != object.id).map(|parent| (deleted_by, parent));
        let position = *self.positions.entry(&object.id).or_insert(self.all.len());
        match self.all.get_mut(position) {
            None => self.all.push(Removal { object, deleted_by, parent, since, recreated_by }),
            Some(removal) => {
                if deleted_by < removal.deleted_by {
                    (removal.deleted_by, removal.parent) = (deleted_by, parent);
                }
                removal.since = removal.since.or(since);
                removal.recreated_by =
                    removal.recreated_by.into_iter().chain(recreated_by).min_by_key(|(deleted_by, _)| *deleted_by);
            }
        }
    }

    fn spread_from(&mut self, object: &'a Arc<Object>, references: &References<'a>) {
        let deleted_by = if object.id.is(&kinds::CRD) { DeletedBy::Definition } else { DeletedBy::Namespace };
        for inner in contents(self.view, object) {
            self.add(inner, deleted_by, Some(object));
        }
        if !object.finalizers.is_empty() {
            let named = references.from(object, |effect| effect == Effect::Deletes).found;
            let named = named.iter().filter_map(|tie| self.view.snapshot.get(&tie.target));
            let naming = references.to(&object.id, |rule| matches!(rule.target.on(object), Some((Effect::Deletes, _))));
            for other in named.chain(naming.found.iter().map(|tie| tie.referrer)).collect::<Vec<_>>() {
                self.add(other, DeletedBy::Controller, Some(object));
            }
        }
        // Pods come and go all the time, and should not cost an index of every object.
        let foreground = self.is_in_foreground(object);
        if (object.id.is(&kinds::POD) && !foreground) || object.finalizers.iter().any(|name| name == "orphan") {
            return;
        }
        let deleted_by = if foreground { DeletedBy::Foreground } else { DeletedBy::Background };
        for dependent in self.dependents(object).to_vec() {
            if !dependent.owners.iter().any(|owner| self.survives(dependent, owner)) {
                self.add(dependent, deleted_by, Some(object));
            }
        }
    }

    fn survives(&self, dependent: &Object, owner: &OwnerReference) -> bool {
        let id = self.view.owner_id(&dependent.id, owner);
        match self.view.snapshot.get(&id) {
            Some(found) => found.uid == owner.uid && !self.contains(&id),
            None => !self.view.snapshot.covers(&id.group_kind(), &id.namespace),
        }
    }
}

/// What lies in a namespace, or the instances of a CRD. Nothing for another kind.
pub fn contents<'a>(view: &View<'a>, container: &Object) -> Vec<&'a Arc<Object>> {
    let snapshot = view.snapshot;
    if container.id.is(&kinds::NAMESPACE) {
        let kinds = snapshot.kinds().filter(|kind| is_stored(view, kind));
        kinds.flat_map(|kind| snapshot.list(kind, &container.id.name)).collect()
    } else if container.id.is(&kinds::CRD) {
        view.find(&container.id, Depth::SelectedFields);
        Resource::defined_by(container).iter().flat_map(|each| view.list(&each.kind, "", Depth::Metadata)).collect()
    } else {
        Vec::new()
    }
}

/// False for Events, which expire, and for what is computed on request, such as metrics.
pub fn is_stored(view: &View, kind: &GroupKind) -> bool {
    let is_event = kind.kind == "Event" && matches!(kind.group.as_str(), "" | "events.k8s.io");
    !is_event && view.snapshot.catalog.get(kind).is_none_or(|resource| resource.allows("delete"))
}

/// The workload that keeps making a pod, or else the object itself.
pub fn maker<'a>(view: &View<'a>, object: &'a Arc<Object>) -> &'a Arc<Object> {
    let owner = |object: &&'a Arc<Object>| {
        let is_made = [kinds::POD, kinds::REPLICA_SET, kinds::JOB].iter().any(|kind| object.id.is(kind));
        let id = view.owner_id(&object.id, object.controller().filter(|_| is_made)?);
        view.snapshot
            .get(&id)
            .filter(|_| matches!(id.group.as_str(), "apps" | "batch") || id.is(&kinds::REPLICATION_CONTROLLER))
    };
    std::iter::successors(Some(object), owner).take(3).last().unwrap_or(object)
}
