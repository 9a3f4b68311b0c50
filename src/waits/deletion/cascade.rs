//! All that goes when some objects go, by any route: a namespace's content, a CRD's instances, an owner's dependents,
//! claims under a retention policy, what controllers delete or reclaim, and what installers prune.

use std::cell::OnceCell;
use std::sync::Arc;

use jiff::Timestamp;

use super::pruning::{Installers, Pruning};
use super::references::References;
use crate::kinds::Workload;
use crate::model::{Depth, FastMap, GroupKind, Object, ObjectRef, OwnerReference, Resource, View, kinds};
use crate::packs::Packs;
use crate::packs::installation::wave_of;

pub const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";

/// Who sends an object's DELETE. When several would, the first of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeletedBy {
    /// Whoever did, or the user who asks.
    User,
    /// Nobody else: it is the parent, under another kind.
    Alias,
    /// The controller of the parent, which knows the right order.
    Controller,
    /// The installer of the parent, which prunes what it installed in no set order.
    Installer,
    Definition,
    Namespace,
    /// The garbage collector, while the owner waits.
    Foreground,
    /// The garbage collector, once the owner is gone.
    Background,
    /// A controller that cleans up once the parent is gone, as a provisioner does with a claim's volume.
    Reclaimer,
}

impl DeletedBy {
    /// Whether the object goes only for lying in a namespace, or being of a CRD's kind.
    pub fn is_container(self) -> bool {
        matches!(self, DeletedBy::Definition | DeletedBy::Namespace)
    }

    /// Whether the parent would make the object again, were it deleted first.
    fn recreates(self) -> bool {
        matches!(self, DeletedBy::Controller | DeletedBy::Installer | DeletedBy::Foreground | DeletedBy::Background)
    }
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
    /// All that this one takes along directly, also where another route counts as theirs.
    pub takes: Vec<(DeletedBy, &'a Arc<Object>)>,
}

/// How far a cascade looks beyond a deletion that is already under way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Not at what is reclaimed afterwards. That holds nothing up, and finding it can take a list of every pod.
    UntilGone,
    All,
}

pub struct Cascade<'a> {
    view: &'a View<'a>,
    /// In the order in which they were found.
    pub all: Vec<Removal<'a>>,
    positions: FastMap<&'a ObjectRef, usize>,
    prunings: FastMap<&'a ObjectRef, Pruning<'a>>,
    by_owner: OnceCell<FastMap<&'a str, Vec<&'a Arc<Object>>>>,
}

impl<'a> Cascade<'a> {
    /// Everything that goes with `seeds`, which are being deleted or are supposed to be.
    pub fn of(
        view: &'a View<'a>,
        references: &References<'a>,
        seeds: impl IntoIterator<Item = &'a Arc<Object>>,
    ) -> Cascade<'a> {
        Cascade::grow(view, references, seeds, Reach::UntilGone)
    }

    /// The same, with what is reclaimed after deletions that are under way: a preview must show that too.
    pub fn for_preview(references: &References<'a>, seeds: impl IntoIterator<Item = &'a Arc<Object>>) -> Cascade<'a> {
        Cascade::grow(references.view, references, seeds, Reach::All)
    }

    fn grow(
        view: &'a View<'a>,
        references: &References<'a>,
        seeds: impl IntoIterator<Item = &'a Arc<Object>>,
        reach: Reach,
    ) -> Cascade<'a> {
        let mut cascade = Cascade {
            view,
            all: Vec::new(),
            positions: FastMap::default(),
            prunings: FastMap::default(),
            by_owner: OnceCell::new(),
        };
        for object in seeds {
            cascade.add(object, DeletedBy::User, None);
        }
        let installers = Installers::new(view, references.packs);
        let mut next = 0;
        while let Some(object) = cascade.all.get(next).map(|removal| removal.object) {
            if let Some(pruning) = installers.pruning(object) {
                cascade.prunings.insert(&object.id, pruning);
            }
            let takes = cascade.taken_by(&cascade.all[next], references, reach);
            for (deleted_by, other) in &takes {
                cascade.add(other, *deleted_by, Some(object));
            }
            cascade.all[next].takes = takes;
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

    /// What a doomed object prunes, if it is an installer's and set to.
    pub fn pruning(&self, id: &ObjectRef) -> Option<&Pruning<'a>> {
        self.prunings.get(id)
    }

    /// The installer's object that prunes this one, and how.
    pub fn pruner_of(&self, id: &ObjectRef) -> Option<(&'a Arc<Object>, &Pruning<'a>)> {
        let (DeletedBy::Installer, pruner) = self.get(id)?.recreated_by? else { return None };
        Some((pruner, self.pruning(&pruner.id)?))
    }

    /// Whether one installer prunes both objects, and sees `first` gone before it deletes `then`.
    pub fn is_pruned_before(&self, first: &Object, then: &Object) -> bool {
        let Some((pruner, pruning)) = self.pruner_of(&then.id) else { return false };
        // A namespace that goes as well takes its content in no set order.
        let is_only_route = then.deleted.is_none()
            && self.get(&then.id).is_some_and(|removal| removal.deleted_by == DeletedBy::Installer)
            && !self.contains(&kinds::NAMESPACE.object("", &then.id.namespace));
        is_only_route
            && self.pruner_of(&first.id).is_some_and(|(other, _)| other.id == pruner.id)
            && wave_of(&pruning.rule.waves, first) > wave_of(&pruning.rule.waves, then)
    }

    /// The objects that name this one as an owner.
    pub fn dependents(&self, owner: &Object) -> &[&'a Arc<Object>] {
        let index = self.by_owner.get_or_init(|| {
            let mut index: FastMap<&str, Vec<&Arc<Object>>> = FastMap::default();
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
        let recreated_by = match parent {
            Some(parent) if deleted_by.recreates() && parent.id != object.id => Some((deleted_by, parent)),
            _ => None,
        };
        let position = *self.positions.entry(&object.id).or_insert(self.all.len());
        let Some(removal) = self.all.get_mut(position) else {
            self.all.push(Removal { object, deleted_by, parent, since, recreated_by, takes: Vec::new() });
            return;
        };
        // An alias leads back to where it was reached from, and that is no second route.
        if deleted_by < removal.deleted_by && deleted_by != DeletedBy::Alias {
            removal.deleted_by = deleted_by;
            removal.parent = parent;
        }
        removal.since = removal.since.or(since);
        removal.recreated_by =
            removal.recreated_by.into_iter().chain(recreated_by).min_by_key(|(deleted_by, _)| *deleted_by);
    }

    /// What one doomed object takes along directly. Every route is listed here.
    fn taken_by(
        &self,
        removal: &Removal<'a>,
        references: &References<'a>,
        reach: Reach,
    ) -> Vec<(DeletedBy, &'a Arc<Object>)> {
        let object = removal.object;
        let container = if object.id.is(&kinds::CRD) { DeletedBy::Definition } else { DeletedBy::Namespace };
        let collector = if self.is_in_foreground(object) { DeletedBy::Foreground } else { DeletedBy::Background };
        let mut routes = vec![
            (DeletedBy::Alias, aliases(self.view, references.packs, object)),
            (container, contents(self.view, object)),
            (DeletedBy::Controller, references.deleted_by(object)),
            (collector, self.collected_with(removal, reach)),
        ];
        if let Some(pruning) = self.pruning(&object.id) {
            routes.push((DeletedBy::Installer, pruning.objects.clone()));
        }
        if reach == Reach::All || removal.since.is_none() {
            routes.push((DeletedBy::Reclaimer, references.reclaimed_after(object)));
        }
        let mut takes = Vec::new();
        for (deleted_by, others) in routes {
            takes.extend(others.into_iter().map(|other| (deleted_by, other)));
        }
        takes
    }

    /// The dependents that the garbage collector deletes with their owner.
    fn collected_with(&self, removal: &Removal<'a>, reach: Reach) -> Vec<&'a Arc<Object>> {
        let owner = removal.object;
        // Pods come and go all the time, and should not cost an index of every object.
        let is_passing_pod = owner.id.is(&kinds::POD) && owner.deleted.is_some() && !self.is_in_foreground(owner);
        if is_passing_pod && reach == Reach::UntilGone {
            return Vec::new();
        }
        // A DELETE that names its propagation policy overrides the finalizer. Only the collector's heeds it.
        let heeds_finalizer = owner.deleted.is_some() || removal.deleted_by == DeletedBy::Background;
        if heeds_finalizer && owner.finalizers.iter().any(|name| name == ORPHAN) {
            return Vec::new();
        }
        let mut collected = self.dependents(owner).to_vec();
        collected.retain(|dependent| !dependent.owners.iter().any(|other| self.survives(dependent, other)));
        collected.extend(claims_deleted_with(self.view, owner));
        collected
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

pub fn is_container(id: &ObjectRef) -> bool {
    id.is(&kinds::NAMESPACE) || id.is(&kinds::CRD)
}

/// Whether the API server refuses the object's deletion, whoever asks.
pub fn is_immortal(id: &ObjectRef) -> bool {
    id.is(&kinds::NAMESPACE) && matches!(id.name.as_str(), "default" | "kube-system" | "kube-public")
}

/// The claims that a StatefulSet's retention policy gives up, and that its controller has yet to give an owner.
fn claims_deleted_with<'a>(view: &View<'a>, owner: &Object) -> Vec<&'a Arc<Object>> {
    let Some(set) = Workload::of(owner).filter(|set| set.deletes_claims == Ok(true)) else { return Vec::new() };
    let mut claims = Vec::new();
    for template in &set.claim_templates {
        let prefix = format!("{template}-{}-", owner.id.name);
        for claim in view.snapshot.list(&kinds::PERSISTENT_VOLUME_CLAIM, &owner.id.namespace) {
            let has_ordinal = claim.id.name.strip_prefix(&prefix).is_some_and(|rest| rest.parse::<u32>().is_ok());
            if has_ordinal && claim.owners.is_empty() {
                claims.push(claim);
            }
        }
    }
    claims
}

/// The object that is really stored: the Namespace for an OpenShift Project, and otherwise the object itself.
pub fn stored<'a>(view: &View<'a>, packs: &Packs, object: &'a Arc<Object>) -> &'a Arc<Object> {
    let Some(alias) = packs.deletion.aliases.iter().find(|alias| object.id.is(&alias.kind)) else { return object };
    view.find(&alias.of.object(&object.id.namespace, &object.id.name), Depth::SelectedFields).found().unwrap_or(object)
}

/// The same object under its other kinds.
fn aliases<'a>(view: &View<'a>, packs: &Packs, object: &Object) -> Vec<&'a Arc<Object>> {
    let id = &object.id;
    let mut found = Vec::new();
    for alias in &packs.deletion.aliases {
        if id.is(&alias.kind) {
            found.extend(view.snapshot.get(&alias.of.object(&id.namespace, &id.name)));
        } else if id.is(&alias.of) {
            found.extend(view.snapshot.get(&alias.kind.object(&id.namespace, &id.name)));
        }
    }
    found
}
