//! What a teardown could not see, and that might go with it or stand in its way.

use std::collections::BTreeMap;

use crate::backends;
use crate::kinds::Workload;
use crate::model::{Catalog, GroupKind, Object, ObjectRef, Origin, Resource, View, kinds};
use crate::waits::deletion::cascade::{Cascade, is_container, is_stored};
use crate::waits::deletion::references::References;

#[derive(Clone, Debug, PartialEq)]
pub struct Unseen {
    /// The first doomed object that this concerns.
    pub object: ObjectRef,
    pub what: Unread,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// Objects of this kind would go with it, and could not be listed.
    Content(GroupKind),
    /// Discovery failed, so that it is not known which kinds a namespace may hold.
    Kinds,
    /// The server cannot get at this kind either. So nothing of it is deleted, and the deletion waits.
    OutOfReach(GroupKind),
    /// Objects of this kind may have to go before it, or be reclaimed after it.
    Related(GroupKind),
    /// The files are only a part of the cluster.
    RestOfTheCluster,
}

impl Unread {
    /// Whether the teardown would destroy what it cannot show.
    pub fn hides_a_loss(&self) -> bool {
        matches!(self, Unread::Content(_) | Unread::Kinds)
    }
}

pub fn find<'a>(references: &References<'a>, cascade: &Cascade<'a>) -> Vec<Unseen> {
    let view = references.view;
    let objects = cascade.all.iter().map(|removal| removal.object);
    if view.snapshot.coverage.origin == Origin::Files {
        let first = objects.clone().find(|object| is_container(&object.id)).or(objects.clone().next());
        return Vec::from_iter(
            first.map(|object| Unseen { object: object.id.clone(), what: Unread::RestOfTheCluster }),
        );
    }
    let builtin = Catalog::builtin();
    let mut found: BTreeMap<Unread, &ObjectRef> = BTreeMap::new();
    for object in objects {
        let mut kinds = unread_content(view, &builtin, object);
        kinds.extend(cascade.pruning(&object.id).into_iter().flat_map(|pruning| pruning.unseen.iter().cloned()));
        let mut unread = Vec::new();
        for kind in kinds {
            unread.push(if is_out_of_reach(view, &kind) { Unread::OutOfReach(kind) } else { Unread::Content(kind) });
        }
        if object.id.is(&kinds::NAMESPACE) && view.is_of_cluster() && !view.snapshot.coverage.discovered {
            unread.push(Unread::Kinds);
        }
        unread.extend(references.unread_around(object).into_iter().map(Unread::Related));
        for what in unread {
            found.entry(what).or_insert(&object.id);
        }
    }
    found.into_iter().map(|(what, object)| Unseen { object: object.clone(), what }).collect()
}

/// The kinds that were not listed where the object would take them along.
fn unread_content(view: &View, builtin: &Catalog, object: &Object) -> Vec<GroupKind> {
    let id = &object.id;
    let (mut kinds, namespace) = if id.is(&kinds::NAMESPACE) {
        let listable = view.snapshot.catalog.iter().filter(|each| each.namespaced && each.allows("list"));
        let stored = listable.map(|each| each.kind.clone()).filter(|kind| is_stored(view, kind));
        (stored.collect(), id.name.as_str())
    } else if id.is(&kinds::CRD) {
        (Vec::from_iter(Resource::defined_by(object).map(|resource| resource.kind)), "")
    } else if builtin.get(&id.group_kind()).is_none() || may_delete_claims(object) {
        // Any object can own any other. Only these are known to own claims, where a loss weighs most.
        (vec![kinds::PERSISTENT_VOLUME_CLAIM], id.namespace.as_str())
    } else {
        return Vec::new();
    };
    kinds.retain(|kind| !view.snapshot.covers(kind, namespace));
    kinds
}

fn may_delete_claims(object: &Object) -> bool {
    object.id.is(&kinds::STATEFUL_SET) && Workload::of(object).is_none_or(|set| set.deletes_claims != Ok(false))
}

/// Whether the kind's aggregated API or conversion webhook is down.
fn is_out_of_reach(view: &View, kind: &GroupKind) -> bool {
    let snapshot = view.snapshot;
    let name = snapshot.catalog.get(kind).map(Resource::qualified_plural).unwrap_or_default();
    let definition = snapshot.get(&kinds::CRD.object("", name));
    snapshot.coverage.stale_groups.contains(&kind.group)
        || snapshot.coverage.failed_conversions.contains_key(kind)
        || definition.is_some_and(|definition| backends::broken_conversion(view, definition).is_some())
}
