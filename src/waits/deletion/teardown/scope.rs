//! What a teardown deletes: the request, less what is to be kept, plus the dependents that it may include.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::registered::{self, Registered};
use super::{Kept, TeardownRequest};
use crate::admission::{Webhook, Webhooks};
use crate::model::{Depth, Object, ObjectRef, Presence};
use crate::ownership::any_holds;
use crate::packs::Packs;
use crate::waits::deletion::cascade::{Cascade, stored};
use crate::waits::deletion::controllers::Controllers;
use crate::waits::deletion::dependent::Dependent;
use crate::waits::deletion::obstacles::Obstacles;
use crate::waits::deletion::precedence::precedences;
use crate::waits::deletion::references::References;

pub struct Scope<'a> {
    /// The objects of the request that are there and go.
    pub requested: Vec<&'a Arc<Object>>,
    /// Those of them that were named themselves, and not only through a manifest.
    pub named: HashSet<&'a ObjectRef>,
    /// For an object that was asked for under another kind, that alias. The user may have rights on it alone.
    pub aliases: HashMap<&'a ObjectRef, &'a Arc<Object>>,
    pub cascade: Cascade<'a>,
    /// The order among the doomed objects.
    pub precedences: Vec<Dependent>,
    pub dependents: Vec<Dependent>,
    pub doubts: Vec<Dependent>,
    pub kept: Vec<Kept>,
    pub registered: Vec<Registered>,
    pub absent: Vec<ObjectRef>,
    pub unreadable: Vec<ObjectRef>,
}

impl<'a> Scope<'a> {
    pub fn of(references: &References<'a>, controllers: &Controllers, request: &TeardownRequest) -> Scope<'a> {
        let mut scope = Scope {
            requested: Vec::new(),
            named: HashSet::new(),
            aliases: HashMap::new(),
            cascade: Cascade::for_preview(references, []),
            precedences: Vec::new(),
            dependents: Vec::new(),
            doubts: Vec::new(),
            kept: Vec::new(),
            registered: Vec::new(),
            absent: Vec::new(),
            unreadable: Vec::new(),
        };
        for id in &request.objects {
            if let Some(object) = scope.look_up(references, id) {
                scope.named.insert(&object.id);
                scope.requested.push(object);
            }
        }
        let mut marked: BTreeSet<&'a ObjectRef> = BTreeSet::new();
        for manifest in &request.manifests {
            let Some(object) = scope.look_up(references, &manifest.id) else { continue };
            let is_marked = is_to_be_kept(references.packs, manifest) || is_to_be_kept(references.packs, object);
            if !is_marked || object.deleted.is_some() || scope.named.contains(&object.id) {
                scope.requested.push(object);
            } else if marked.insert(&object.id) {
                scope.kept.push(Kept { object: object.id.clone(), for_the_sake_of: None });
            }
        }
        scope.settle(references, controllers, request, &marked);
        let webhooks = Webhooks::of(references.view);
        for dependent in &request.webhooks {
            let is_it = |each: &Webhook| {
                each.configuration == dependent.object && Some(&each.name) == dependent.webhook.as_ref()
            };
            if webhooks.all.iter().any(|each| is_it(each)) && !scope.cascade.contains(&dependent.object) {
                scope.dependents.push(dependent.clone());
            }
        }
        scope
    }

    fn look_up(&mut self, references: &References<'a>, id: &ObjectRef) -> Option<&'a Arc<Object>> {
        let view = references.view;
        match view.find(id, Depth::Metadata) {
            Presence::Found(found) => {
                let object = stored(view, references.packs, found);
                if object.id != found.id {
                    self.aliases.insert(&object.id, found);
                }
                return Some(object);
            }
            Presence::Unknown if view.is_of_cluster() => self.unreadable.push(id.clone()),
            Presence::Absent | Presence::Unknown => self.absent.push(id.clone()),
        }
        None
    }

    /// The webhook configurations that belong to the manifests, though they are not in them.
    fn include_registered(
        &mut self,
        references: &References<'a>,
        request: &TeardownRequest,
        cascade: &Cascade<'a>,
        precedences: &[Dependent],
    ) -> Vec<&'a Arc<Object>> {
        if request.manifests.is_empty() {
            return Vec::new();
        }
        let is_in_manifests = |id: &ObjectRef| cascade.contains(id) && request.manifests.iter().any(|it| it.id == *id);
        let found = registered::left_behind(references.view, references.packs, cascade, precedences, is_in_manifests);
        let mut objects = Vec::new();
        for (object, registered) in found {
            let is_spared = request.spared.contains(&object.id) || self.kept.iter().any(|it| it.object == object.id);
            if !is_spared && !is_to_be_kept(references.packs, object) {
                objects.push(object);
                self.registered.push(registered);
            }
        }
        objects
    }

    /// Adds dependents and drops what would take a `marked` object along, until neither changes anything.
    fn settle(
        &mut self,
        references: &References<'a>,
        controllers: &Controllers,
        request: &TeardownRequest,
        marked: &BTreeSet<&'a ObjectRef>,
    ) {
        let mut included: Vec<&'a Arc<Object>> = Vec::new();
        loop {
            let seeds = || self.requested.iter().chain(&included).copied();
            let cascade = Cascade::for_preview(references, seeds());
            let holders = holders_of(&cascade, marked);
            let mut dropped: BTreeMap<&ObjectRef, &ObjectRef> = BTreeMap::new();
            for seed in seeds().filter(|seed| !self.named.contains(&seed.id)) {
                if let Some(held) = holders.get(&seed.id) {
                    dropped.insert(&seed.id, held);
                }
            }
            if !dropped.is_empty() {
                self.requested.retain(|object| !dropped.contains_key(&object.id));
                for (holder, held) in dropped {
                    self.kept.push(Kept { object: holder.clone(), for_the_sake_of: Some(held.clone()) });
                }
                // What was included so far may have been in the way only of what now stays.
                included.clear();
                self.dependents.clear();
                self.registered.clear();
                continue;
            }

            let mut precedences = precedences(references, controllers, &cascade);
            let registered = self.include_registered(references, request, &cascade, &precedences);
            if !registered.is_empty() {
                included.extend(registered);
                continue;
            }
            let Obstacles { dependents, mut doubts, .. } = Obstacles::outside(&cascade, &precedences);
            let known = included.len();
            let mut webhooks = Vec::new();
            for dependent in dependents {
                let id = &dependent.object;
                if request.spared.contains(id) || self.kept.iter().any(|kept| kept.object == *id) {
                    doubts.push(dependent);
                } else if dependent.webhook.is_some() {
                    // Its configuration stays, so it is found again in each round.
                    webhooks.push(dependent);
                } else {
                    if request.include_dependents {
                        included.extend(references.view.snapshot.get(id));
                    }
                    self.dependents.push(dependent);
                }
            }
            if included.len() == known {
                precedences.retain(|each| cascade.contains(&each.object));
                // What was named itself may take a marked object along all the same.
                self.kept.retain(|kept| !cascade.contains(&kept.object));
                self.dependents.extend(webhooks);
                self.doubts = doubts;
                self.precedences = precedences;
                self.cascade = cascade;
                return;
            }
        }
    }
}

/// Whether the object is marked to outlive its installer's uninstall, as by `helm.sh/resource-policy: keep`.
pub(super) fn is_to_be_kept(packs: &Packs, object: &Object) -> bool {
    packs.ownership.installers.iter().any(|installer| any_holds(&installer.keeps, object))
}

/// Each doomed object that takes one of `marked` along, by however many steps, with that one.
fn holders_of<'a>(cascade: &Cascade<'a>, marked: &BTreeSet<&'a ObjectRef>) -> HashMap<&'a ObjectRef, &'a ObjectRef> {
    let mut holders: HashMap<&ObjectRef, &ObjectRef> = HashMap::new();
    let mut pending: Vec<(&ObjectRef, &ObjectRef)> =
        marked.iter().filter(|id| cascade.contains(id)).map(|id| (*id, *id)).collect();
    if pending.is_empty() {
        return holders;
    }
    let mut takers: HashMap<&ObjectRef, Vec<&'a ObjectRef>> = HashMap::new();
    for removal in &cascade.all {
        for (_, taken) in &removal.takes {
            takers.entry(&taken.id).or_default().push(&removal.object.id);
        }
    }
    while let Some((id, held)) = pending.pop() {
        for taker in takers.remove(id).unwrap_or_default() {
            holders.entry(taker).or_insert(held);
            pending.push((taker, held));
        }
    }
    holders
}
