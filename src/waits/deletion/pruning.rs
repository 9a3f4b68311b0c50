//! What installers delete when one of their own objects goes, as the packs' `prunes` describe it.
//!
//! Where that cannot be told for certain, the answer errs towards more: a preview must not hide a loss.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::model::{Depth, GroupKind, Object, ObjectRef, Text, Truth, View};
use crate::ownership::{Claim, Owner, Records, any_holds, marks};
use crate::packs::deletion::{Prune, Selection, Test, any_matches};
use crate::packs::ownership::Installer;
use crate::packs::{Packs, matches_pattern};

/// What one object of an installer will prune.
pub struct Pruning<'a> {
    pub rule: &'a Prune,
    pub objects: Vec<&'a Arc<Object>>,
    /// It has installed to another cluster, and will prune there.
    pub elsewhere: bool,
    /// The kinds of the objects on its list that could not be read.
    pub unseen: BTreeSet<GroupKind>,
}

/// The objects that bear one installer's marks, by the owner's name.
type Marked<'a> = HashMap<Text, Vec<(Owner, &'a Arc<Object>)>>;

pub struct Installers<'a> {
    view: &'a View<'a>,
    packs: &'a Packs,
    /// Read only once an installer's object is met, since that fetches every release.
    records: OnceCell<Records<'a>>,
    /// By the installer's name.
    marked: RefCell<BTreeMap<String, Marked<'a>>>,
}

/// The last entry for a kind counts, so that a user's pack overrides a built-in one.
pub fn rule_for<'a>(packs: &'a Packs, id: &ObjectRef) -> Option<&'a Prune> {
    let kind = id.group_kind();
    packs.deletion.prunes.iter().rfind(|rule| any_matches(&rule.kinds, &kind))
}

impl<'a> Installers<'a> {
    pub fn new(view: &'a View<'a>, packs: &'a Packs) -> Installers<'a> {
        Installers { view, packs, records: OnceCell::new(), marked: RefCell::default() }
    }

    /// `None` unless this is an installer's object that is set to prune.
    pub fn pruning(&self, object: &Object) -> Option<Pruning<'a>> {
        let rule = rule_for(self.packs, &object.id)?;
        let installer = self.packs.ownership.installer(&rule.installer)?;
        if !self.is_set_to_prune(rule, object) {
            return None;
        }
        let mut pruning = Pruning { rule, objects: Vec::new(), elsewhere: false, unseen: BTreeSet::new() };
        if rule.selects == Selection::Owned {
            return Some(pruning);
        }
        for owner in self.owners(rule, installer, object) {
            if rule.selects == Selection::Marked {
                pruning.objects.extend(self.marked_by(&owner));
            } else if self.is_elsewhere(&owner) {
                pruning.elsewhere = true;
            } else {
                pruning.objects.extend(self.listed_by(rule, &owner, &mut pruning.unseen));
            }
        }
        pruning.objects.retain(|other| other.id != object.id && !rule.spares(other));
        Some(pruning)
    }

    fn is_set_to_prune(&self, rule: &Prune, object: &Object) -> bool {
        if let Some(pattern) = &rule.finalizer
            && !object.finalizers.iter().any(|name| matches_pattern(pattern, name))
        {
            return false;
        }
        self.view.find(&object.id, Depth::SelectedFields);
        Test::all_hold(&rule.when, object).min(Test::one_holds(&rule.when_any, object)) != Truth::False
    }

    fn records(&self) -> &Records<'a> {
        self.records.get_or_init(|| Records::read(self.view, &self.packs.ownership))
    }

    /// The owner that the object is, or those whose records it keeps.
    fn owners(&self, rule: &Prune, installer: &Arc<Installer>, object: &Object) -> BTreeSet<Owner> {
        let id = &object.id;
        if rule.records.is_empty() {
            return BTreeSet::from([Owner::new(installer, &id.namespace, &id.name)]);
        }
        let value = |variable: &str| (variable == "name").then_some(id.name.as_str());
        let names: Vec<String> = rule.records.iter().filter_map(|template| template.fill(value)).collect();
        let is_its_record =
            |holder: &ObjectRef| holder.namespace == id.namespace && names.iter().any(|name| holder.name == **name);
        let records = self.records();
        let candidates = records.owners().filter(|owner| owner.installer == *installer);
        candidates.filter(|owner| records.of(owner).any(|entry| is_its_record(&entry.holder.id))).collect()
    }

    /// An object that holds its own list has no record here only if that list is of another cluster.
    fn is_elsewhere(&self, owner: &Owner) -> bool {
        let may_be = owner.installer.records.iter().any(|record| !record.local.is_empty());
        may_be && self.records().of(owner).next().is_none()
    }

    fn listed_by(&self, rule: &Prune, owner: &Owner, unseen: &mut BTreeSet<GroupKind>) -> Vec<&'a Arc<Object>> {
        let records = self.records();
        let mut layers = vec![owner.clone()];
        if let Some(driven) = records.driven(owner)
            && let Some(name) = &driven.name
        {
            layers.push(Owner::new(driven.installer, driven.namespace.as_deref().unwrap_or_default(), name));
        }

        let mut listed: BTreeMap<&ObjectRef, &'a Arc<Object>> = BTreeMap::new();
        for layer in &layers {
            let ids = records.of(layer).flat_map(|entry| entry.inventory.objects());
            for id in ids {
                let Some(object) = self.view.snapshot.get(id) else {
                    if !self.view.snapshot.covers(&id.group_kind(), &id.namespace) {
                        unseen.insert(id.group_kind());
                    }
                    continue;
                };
                // A driver may list more than it hands to the installer that it drives, and leaves that alone.
                if layers.len() == 1 || !any_holds(&layer.installer.yields, object) {
                    listed.insert(&object.id, object);
                }
            }
        }
        if !layers.iter().any(|layer| records.knows_list(layer)) {
            // Without the list, its marks are the best sign of what is on it.
            let marked = layers.iter().flat_map(|layer| self.marked_by(layer));
            listed.extend(marked.map(|object| (&object.id, object)));
        }

        if rule.takes_unlisted {
            for object in self.marked_by(owner) {
                // A mark that names no namespace also fits a namesake, whose list then shows whose the object is.
                if !listed.contains_key(&object.id) && !self.is_listed_by_namesake(owner, &object.id) {
                    listed.insert(&object.id, object);
                }
            }
        }

        let mut objects: Vec<&'a Arc<Object>> = listed.into_values().collect();
        // If none bears a mark, the installer may be set up to mark in a way that no pack knows.
        let uses_known_marks = objects.iter().any(|object| marks::read_one(&owner.installer, object).is_some());
        if rule.selects == Selection::ListedAndMarked && uses_known_marks {
            objects.retain(|object| marks::read_one(&owner.installer, object).is_some_and(|mark| mark.fits(owner)));
        }
        objects
    }

    fn is_listed_by_namesake(&self, owner: &Owner, id: &ObjectRef) -> bool {
        let in_any_namespace = Owner::new(&owner.installer, "", &owner.name);
        self.records().of(&in_any_namespace).any(|entry| entry.inventory.lists(id))
    }

    fn marked_by(&self, owner: &Owner) -> Vec<&'a Arc<Object>> {
        let mut indexes = self.marked.borrow_mut();
        let index = indexes.entry(owner.installer.name.clone()).or_insert_with(|| {
            let mut index = Marked::new();
            for object in self.view.snapshot.objects() {
                // What a controller makes inherits its marks, and goes with its owner.
                if object.controller().is_none()
                    && let Some(mark) = marks::read_one(&owner.installer, object)
                {
                    index.entry(mark.name.clone()).or_default().push((mark, object));
                }
            }
            index
        });
        let namesakes = index.get(&owner.name).into_iter().flatten();
        namesakes.filter(|(mark, _)| mark.fits(owner)).map(|(_, object)| *object).collect()
    }
}

/// Whether the owner would leave the object when it prunes: for want of its mark, or because the object opts out.
pub fn is_spared_by(packs: &Packs, claim: &Claim, object: &Object) -> bool {
    let opts_out = claim.owner.id().and_then(|id| rule_for(packs, &id)).is_some_and(|rule| rule.spares(object));
    opts_out || (deletes_only_marked(packs, &claim.owner) && !claim.is_marked())
}

pub fn deletes_only_marked(packs: &Packs, owner: &Owner) -> bool {
    owner.id().and_then(|id| rule_for(packs, &id)).is_some_and(|rule| rule.selects == Selection::ListedAndMarked)
}
