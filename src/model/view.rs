//! How analyses read a snapshot.
//!
//! Every question is answered from what is held. When a better answer could be fetched, the view notes a [`Need`];
//! the source meets the needs and runs the analysis again. So an analysis never does I/O, and must give a sound,
//! if less certain, result when its needs stay unmet.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;

use super::snapshot::Holdings;
use super::{Depth, FastMap, GroupKind, Object, ObjectRef, Origin, OwnerReference, Snapshot, Text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A GET: for the body, or to confirm that the object is absent, since lists are not atomic.
    Object { id: ObjectRef, depth: Depth },
    /// A list in one namespace (empty: everywhere).
    List { kind: GroupKind, namespace: Text, depth: Depth },
}

pub type Needs = BTreeSet<Need>;

#[derive(Clone, Copy, Debug)]
pub enum Presence<'a> {
    /// Possibly at less than the depth that was asked for.
    Found(&'a Arc<Object>),
    Absent,
    Unknown,
}

impl<'a> Presence<'a> {
    pub fn found(self) -> Option<&'a Arc<Object>> {
        match self {
            Presence::Found(object) => Some(object),
            Presence::Absent | Presence::Unknown => None,
        }
    }
}

pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub now: Timestamp,
    needs: RefCell<Needs>,
    optional_needs: RefCell<Needs>,
    indexes: RefCell<FastMap<TypeId, Rc<dyn Any>>>,
    derived: RefCell<FastMap<DerivedKey, Rc<dyn Any>>>,
    /// What this view shares with the views of its copies.
    inherited: Rc<RefCell<FastMap<DerivedKey, Derived>>>,
    is_of_copy: bool,
}

/// The type of an index, and the first of the kinds that it is made from.
type DerivedKey = (TypeId, Option<GroupKind>);

struct Derived {
    from: Holdings,
    index: Rc<dyn Any>,
}

impl<'a> View<'a> {
    pub fn new(snapshot: &'a Snapshot, now: Timestamp) -> View<'a> {
        View {
            snapshot,
            now,
            needs: RefCell::default(),
            optional_needs: RefCell::default(),
            indexes: RefCell::default(),
            derived: RefCell::default(),
            inherited: Rc::default(),
            is_of_copy: false,
        }
    }

    /// Looks one object up, and asks for it if it is missing or held at less than `depth`.
    pub fn find(&self, id: &ObjectRef, depth: Depth) -> Presence<'a> {
        let need = || self.need(Need::Object { id: id.clone(), depth });
        if let Some(object) = self.snapshot.get(id) {
            if object.depth < depth {
                need();
            }
            return Presence::Found(object);
        }
        if id.cluster.is_some() {
            return Presence::Unknown;
        }
        if self.snapshot.coverage.absent.contains(id) || self.snapshot.lacks_kind(&id.group_kind()) {
            return Presence::Absent;
        }
        need();
        if self.snapshot.covers(&id.group_kind(), &id.namespace) { Presence::Absent } else { Presence::Unknown }
    }

    /// The objects of a kind in `namespace` (empty: everywhere), asking for the list if it was not read to `depth`.
    /// [`Snapshot::covers`] says whether these are all.
    pub fn list(
        &self,
        kind: &GroupKind,
        namespace: &str,
        depth: Depth,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        self.ask_for_list(kind, namespace, depth);
        self.snapshot.list(kind, namespace)
    }

    /// Notes the need that [`View::list`] would.
    pub fn ask_for_list(&self, kind: &GroupKind, namespace: &str, depth: Depth) {
        if self.snapshot.coverage.depth(kind, namespace) < Some(depth) && !self.snapshot.lacks_kind(kind) {
            self.need(Need::List { kind: kind.clone(), namespace: namespace.into(), depth });
        }
    }

    /// The object that an owner reference of `dependent` names.
    pub fn owner_id(&self, dependent: &ObjectRef, owner: &OwnerReference) -> ObjectRef {
        let kind = owner.group_kind();
        let cluster_scoped = self.snapshot.catalog.get(&kind).is_some_and(|resource| !resource.namespaced);
        let namespace = if cluster_scoped { Text::EMPTY } else { dependent.namespace.clone() };
        ObjectRef { cluster: dependent.cluster.clone(), ..kind.object(namespace, &owner.name) }
    }

    pub fn is_of_cluster(&self) -> bool {
        self.snapshot.coverage.origin == Origin::Cluster
    }

    pub fn need(&self, need: Need) {
        self.needs.borrow_mut().insert(need);
    }

    /// Analyses a changed copy of the snapshot, as of the same time. What the analysis would like fetched becomes a
    /// need of this view, since the copy is made anew from the fuller snapshot.
    pub fn on_copy<T>(&self, copy: &Snapshot, analysis: impl FnOnce(&View) -> T) -> T {
        let view = View { inherited: Rc::clone(&self.inherited), is_of_copy: true, ..View::new(copy, self.now) };
        let result = analysis(&view);
        self.adopt_optional_needs(&view);
        self.needs.borrow_mut().extend(view.into_needs());
        result
    }

    /// Runs an analysis whose needs leave no gap if they cannot be met, because it says itself what it could not see.
    /// It must build no [`View::shared`] index that others use, whose needs would become optional too.
    pub fn optionally<T>(&self, analysis: impl FnOnce() -> T) -> T {
        let required = self.needs.take();
        let result = analysis();
        self.optional_needs.borrow_mut().extend(self.needs.replace(required));
        result
    }

    pub fn take_optional_needs(&self) -> Needs {
        self.optional_needs.take()
    }

    pub fn adopt_optional_needs(&self, other: &View) {
        self.optional_needs.borrow_mut().extend(other.take_optional_needs());
    }

    /// The kinds that the analysis so far has asked a cluster for, without learning which objects there are.
    pub fn unread_kinds(&self) -> BTreeSet<GroupKind> {
        let mut unread = BTreeSet::new();
        for need in self.needs.borrow().iter().filter(|_| self.is_of_cluster()) {
            let (kind, namespace) = match need {
                Need::Object { id, .. } if self.snapshot.get(id).is_some() => continue,
                Need::Object { id, .. } => (id.group_kind(), &id.namespace),
                Need::List { kind, namespace, .. } => (kind.clone(), namespace),
            };
            if !self.snapshot.covers(&kind, namespace) {
                unread.insert(kind);
            }
        }
        unread
    }

    pub fn into_needs(self) -> Needs {
        self.needs.into_inner()
    }

    /// An index or analysis that several rules use, built on first use and kept as long as the view.
    pub fn shared<T: Any>(&self, build: impl FnOnce() -> T) -> Rc<T> {
        let kept = self.indexes.borrow().get(&TypeId::of::<T>()).cloned();
        kept.and_then(|index| index.downcast().ok()).unwrap_or_else(|| {
            let index = Rc::new(build());
            self.indexes.borrow_mut().insert(TypeId::of::<T>(), index.clone());
            index
        })
    }

    /// As [`View::shared`], for an index that is made from the objects of `kinds` alone. A copy of the snapshot that has
    /// left those kinds as they were takes the index over, so a trial builds only what it has changed.
    pub fn derived<T: Any>(&self, kinds: &[GroupKind], build: impl FnOnce() -> T) -> Rc<T> {
        let key: DerivedKey = (TypeId::of::<T>(), kinds.first().cloned());
        if let Some(index) = self.derived.borrow().get(&key).and_then(|index| Rc::clone(index).downcast().ok()) {
            return index;
        }
        let index: Rc<T> = self.inherit(&key, kinds).unwrap_or_else(|| Rc::new(build()));
        let mut inherited = self.inherited.borrow_mut();
        // Every copy starts from the original, so that one's index is the likeliest to fit the next.
        if !self.is_of_copy || !inherited.contains_key(&key) {
            inherited.insert(key.clone(), Derived { from: self.snapshot.holdings(kinds), index: index.clone() });
        }
        self.derived.borrow_mut().insert(key, index.clone());
        index
    }

    fn inherit<T: Any>(&self, key: &DerivedKey, kinds: &[GroupKind]) -> Option<Rc<T>> {
        let inherited = self.inherited.borrow();
        let derived = inherited.get(key).filter(|derived| self.snapshot.still_has(kinds, &derived.from))?;
        Rc::clone(&derived.index).downcast().ok()
    }
}
