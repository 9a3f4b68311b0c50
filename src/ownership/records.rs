//! Which owners there are, and what each lists as its own.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::inventory::Inventory;
use super::refusals::{self, Refusal};
use super::{Owner, fields, marks};
use crate::model::{Depth, GroupKind, Object, ObjectRef, Presence, Text, Truth, View};
use crate::packs::ownership::{Installer, Ownership, Record, Template, Variables};

/// A record that is in force.
pub struct Entry<'a> {
    pub owner: Owner,
    pub holder: &'a Arc<Object>,
    pub inventory: Inventory,
    pub record: &'a Record,
    is_local: OnceCell<bool>,
}

/// The owner that another works through, as far as it can be told.
pub struct Driven<'a> {
    pub installer: &'a Arc<Installer>,
    pub name: Option<String>,
    pub namespace: Option<String>,
}

pub struct Records<'a> {
    pub view: &'a View<'a>,
    pub ownership: &'a Ownership,
    entries: Vec<Entry<'a>>,
    by_name: HashMap<Text, Vec<usize>>,
    existence: RefCell<BTreeMap<Owner, Truth>>,
    /// What owners say that they want and cannot have, by that object.
    pub(super) refusals: BTreeMap<ObjectRef, Vec<Refusal>>,
}

impl<'a> Records<'a> {
    pub fn read(view: &'a View<'a>, ownership: &'a Ownership) -> Records<'a> {
        let mut entries = Vec::new();
        for installer in &ownership.installers {
            for record in &installer.records {
                let moved_on = owners_with_records_of(view, installer, &record.replaced_by);
                for holder in in_force(view, record) {
                    if !owner_name(record, holder).is_some_and(|name| moved_on.contains(name)) {
                        entries.extend(Entry::new(view, installer, record, holder));
                    }
                }
            }
        }
        let mut by_name: HashMap<Text, Vec<usize>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            by_name.entry(entry.owner.name.clone()).or_default().push(index);
        }
        let (existence, refusals) = (RefCell::default(), BTreeMap::new());
        let mut records = Records { view, ownership, entries, by_name, existence, refusals };
        records.refusals = refusals::read(&records);
        records
    }

    /// The record that an object's controller reference must name for the owner to take it, if the owner goes by that.
    pub fn controlling_record(&self, owner: &Owner, id: &ObjectRef) -> Option<&Entry<'a>> {
        let candidates = self.of(owner).filter(|entry| entry.record.adopts_by_controller.is_some());
        let alive = candidates.filter(|entry| entry.holder.deleted.is_none());
        alive.max_by_key(|entry| (entry.inventory.lists(id), entry.holder.created, &entry.holder.id))
    }

    /// Those of all the installer's owners.
    pub fn of_installer(&self, installer: &Arc<Installer>) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.owner.installer == *installer)
    }

    pub fn of(&self, owner: &Owner) -> impl Iterator<Item = &Entry<'a>> {
        self.named(&owner.name).filter(|entry| entry.owner.fits(owner) && self.is_local(entry))
    }

    /// Every owner that is known to exist, some of them twice.
    pub fn owners(&self) -> impl Iterator<Item = Owner> {
        let objects = self.ownership.installers.iter().flat_map(|installer| {
            let objects = installer.kind.iter().flat_map(|kind| self.view.snapshot.list(kind, ""));
            objects.map(move |object| Owner::new(installer, &object.id.namespace, &object.id.name))
        });
        objects.chain(self.entries.iter().map(|entry| entry.owner.clone()))
    }

    /// The records that list one object.
    pub fn listing(&self, id: &ObjectRef) -> Vec<&Entry<'a>> {
        self.entries.iter().filter(|entry| entry.inventory.lists(id) && self.is_local(entry)).collect()
    }

    /// The same for every object, in one pass.
    pub fn listings(&self) -> HashMap<&ObjectRef, Vec<&Entry<'a>>> {
        let mut listings: HashMap<&ObjectRef, Vec<&Entry>> = HashMap::new();
        for entry in self.entries.iter().filter(|entry| self.is_local(entry)) {
            entry.inventory.objects().for_each(|id| listings.entry(id).or_default().push(entry));
        }
        listings
    }

    /// Whether the owner has a list, and all of it is known.
    pub fn knows_list(&self, owner: &Owner) -> bool {
        self.of(owner).next().is_some() && self.of(owner).all(|entry| entry.inventory.is_complete)
    }

    /// Whether a list of the owner's may have been missed.
    pub fn has_unread_list(&self, owner: &Owner) -> bool {
        let driven = self.driven(owner).map(|driven| driven.installer);
        let records = [&owner.installer].into_iter().chain(driven).flat_map(|installer| &installer.records);
        !self.covers(records, &owner.namespace)
            || self.of(owner).any(|entry| entry.record.has_list() && !entry.inventory.is_complete)
    }

    pub fn exists(&self, owner: &Owner) -> Truth {
        let known = self.existence.borrow().get(owner).copied();
        known.unwrap_or_else(|| {
            let exists = self.look_for(owner);
            self.existence.borrow_mut().insert(owner.clone(), exists);
            exists
        })
    }

    fn look_for(&self, owner: &Owner) -> Truth {
        let installer = &owner.installer;
        if self.of(owner).next().is_some() {
            return Truth::True;
        }
        let as_object = match owner.id() {
            Some(id) if installer.may_be_elsewhere && self.view.snapshot.get(&id).is_none() => Truth::Unknown,
            // A mark may name a kind of another group.
            Some(id) if owner.kind != installer.owner_kind() && self.view.snapshot.lacks_kind(&id.group_kind()) => {
                Truth::Unknown
            }
            Some(id) => match self.view.find(&id, Depth::Metadata) {
                Presence::Found(_) => return Truth::True,
                Presence::Absent => Truth::False,
                Presence::Unknown => Truth::Unknown,
            },
            None if installer.kind.is_some() || installer.records.is_empty() => Truth::Unknown,
            None => Truth::False,
        };
        // A record that could not be decoded may be of an owner in any namespace.
        let is_undecoded = |entry: &Entry| entry.record.encoded && entry.inventory.namespace.is_none();
        let may_be_hidden = installer.may_be_elsewhere
            || !self.covers(installer.records.iter().filter(|record| !record.passive), &owner.namespace)
            || self.named(&owner.name).any(|entry| entry.owner.installer == *installer && is_undecoded(entry));
        as_object.max(self.has_driver(owner)).max(if may_be_hidden { Truth::Unknown } else { Truth::False })
    }

    /// A driver may keep the records of what it drives in a form of its own.
    fn has_driver(&self, owner: &Owner) -> Truth {
        let mut found = Truth::False;
        for installer in self.ownership.installers.iter().filter(|each| each.drives_installer(&owner.installer)) {
            let Some(kind) = &installer.kind else { continue };
            let objects = self.view.list(kind, "", Depth::SelectedFields);
            let mut drivers = objects.map(|each| Owner::new(installer, &each.id.namespace, &each.id.name));
            if drivers.any(|driver| self.drives(&driver, owner) == Truth::True) {
                return Truth::True;
            } else if !self.view.snapshot.covers(kind, "") {
                found = Truth::Unknown;
            }
        }
        found
    }

    /// Whether `driver` works through `other`.
    pub fn drives(&self, driver: &Owner, other: &Owner) -> Truth {
        if !driver.installer.drives_installer(&other.installer) {
            return Truth::False;
        }
        let Some(Driven { name: Some(name), namespace, .. }) = self.driven(driver) else { return Truth::Unknown };
        let is_there = namespace.is_none_or(|namespace| other.namespace.is_empty() || other.namespace == *namespace);
        (other.name == *name && is_there).into()
    }

    pub fn driven(&self, driver: &Owner) -> Option<Driven<'a>> {
        let drives = driver.installer.drives.as_ref()?;
        let held = driver.id().filter(|id| self.view.snapshot.get(id).is_some());
        let object =
            held.and_then(|id| self.view.find(&id, Depth::SelectedFields).found()).filter(|each| each.body.is_some());
        let mut texts = BTreeMap::new();
        for path in &drives.paths {
            texts.insert(path.as_str(), object.map(|object| path.texts(object)).unwrap_or_default());
        }
        let value = |variable: &str| match variable {
            "name" => Some(driver.name.as_str()),
            "namespace" => Some(driver.namespace.as_str()),
            path => texts.get(path)?.first().map(String::as_str),
        };
        // Without the object there is no telling whether a later template is the one that applies.
        let usable = if object.is_some() { usize::MAX } else { 1 };
        let fill = |templates: &[Template]| templates.iter().take(usable).find_map(|each| each.fill(value));
        let installer = self.ownership.installer(&drives.installer)?;
        Some(Driven { installer, name: fill(&drives.name), namespace: fill(&drives.namespace) })
    }

    /// The owner that an object is, or is a record of. `marked` stands in where a record cannot be read.
    pub fn behind(&self, id: &ObjectRef, marked: &[Owner]) -> Option<Owner> {
        if let Some(owner) = marked.iter().find(|owner| owner.kind == id.kind && owner.name == id.name) {
            return Some(owner.clone());
        }
        self.ownership.installers.iter().filter(|installer| installer.hand_over).find_map(|installer| {
            if installer.kind.as_ref().is_some_and(|kind| id.is(kind)) {
                return Some(Owner::new(installer, &id.namespace, &id.name));
            }
            let is_of_kind = |record: &&Record| !record.encoded && record.kinds.iter().any(|kind| id.is(kind));
            let mut records = installer.records.iter().filter(is_of_kind).peekable();
            records.peek()?;
            match self.view.snapshot.get(id) {
                Some(holder) => {
                    let name = records.find_map(|record| identify(record, holder)?.get("name"))?;
                    Some(Owner::new(installer, &id.namespace, name))
                }
                None => marked.iter().find(|owner| owner.installer == *installer).cloned(),
            }
        })
    }

    /// False if [`Records::behind`] finds nobody behind an unmarked object's reference to a kind of this name.
    pub(super) fn may_stand_for_owner(&self, kind: &Text) -> bool {
        self.ownership.installers.iter().filter(|installer| installer.hand_over).any(|installer| {
            let of_records = installer.records.iter().flat_map(|record| &record.kinds);
            installer.kind.iter().chain(of_records).any(|known| known.kind == *kind)
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Entry<'a>> {
        self.by_name.get(name).into_iter().flatten().filter_map(|index| self.entries.get(*index))
    }

    fn covers<'r>(&self, records: impl Iterator<Item = &'r Record>, namespace: &str) -> bool {
        records.flat_map(|record| &record.kinds).all(|kind| self.view.snapshot.covers(kind, namespace))
    }

    fn is_local(&self, entry: &Entry) -> bool {
        *entry.is_local.get_or_init(|| {
            let bears_mark = |id: &ObjectRef| {
                let mark = self.view.snapshot.get(id).and_then(|each| marks::read_one(&entry.owner.installer, each));
                mark.is_some_and(|mark| mark.fits(&entry.owner))
            };
            let conditions = &entry.record.local;
            conditions.is_empty()
                || fields::any_holds(conditions, entry.holder)
                || entry.inventory.objects().any(bears_mark)
        })
    }
}

impl<'a> Entry<'a> {
    fn new(view: &View, installer: &Arc<Installer>, record: &'a Record, holder: &'a Arc<Object>) -> Option<Entry<'a>> {
        let mut owner = Owner::new(installer, &holder.id.namespace, owner_name(record, holder)?);
        let served = owner.id().filter(|id| record.passive && view.snapshot.catalog.get(&id.group_kind()).is_some());
        if served.is_some_and(|id| matches!(view.find(&id, Depth::Metadata), Presence::Absent)) {
            return None;
        }
        let inventory = Inventory::of(view, record, holder);
        if let Some(name) = &inventory.name {
            owner.name = name.clone();
        }
        if let Some(namespace) = inventory.namespace.as_ref().filter(|_| installer.is_namespaced()) {
            owner.namespace = namespace.clone();
        }
        Some(Entry { owner, holder, inventory, record, is_local: OnceCell::new() })
    }

    pub fn is_encoded(&self) -> bool {
        self.record.encoded
    }
}

/// What a record's labels say, if the object is one.
pub fn identify<'a>(record: &'a Record, object: &'a Object) -> Option<Variables<'a>> {
    let mut variables = Variables::default();
    let fits = |(key, form): (&String, &'a Template)| object.label(key).is_some_and(|it| form.read(it, &mut variables));
    record.labels.iter().all(fits).then_some(variables)
}

fn owner_name<'a>(record: &'a Record, holder: &'a Object) -> Option<&'a str> {
    Some(identify(record, holder)?.get("name").unwrap_or(&holder.id.name))
}

/// The names of the owners that have a record of one of these kinds, in force or not.
fn owners_with_records_of<'a>(view: &View<'a>, installer: &'a Installer, kinds: &[GroupKind]) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for record in &installer.records {
        for kind in record.kinds.iter().filter(|kind| kinds.contains(kind)) {
            names.extend(view.list(kind, "", Depth::Metadata).filter_map(|holder| owner_name(record, holder)));
        }
    }
    names
}

/// Picked by their metadata, so that no old revision is ever fetched.
fn in_force<'a>(view: &'a View<'a>, record: &'a Record) -> impl Iterator<Item = &'a Arc<Object>> {
    let has_body = record.entries.is_some() || !record.named.is_empty();
    let depth = if has_body && !record.one_by_one { Depth::SelectedFields } else { Depth::Metadata };
    let mut current = Vec::new();
    let mut histories: BTreeMap<(&str, &str), BTreeMap<u64, &Arc<Object>>> = BTreeMap::new();
    for object in record.kinds.iter().flat_map(|kind| view.list(kind, "", depth)) {
        let Some(variables) = identify(record, object) else { continue };
        match variables.get("name").zip(variables.get("revision").and_then(|text| text.parse().ok())) {
            Some((name, revision)) => {
                histories.entry((&object.id.namespace, name)).or_default().insert(revision, object);
            }
            None => current.push(object),
        }
    }
    let is_retired = |object: &Object| fields::any_holds(&record.retired, object);
    for history in histories.values() {
        let Some(last) = history.values().next_back().filter(|last| !is_retired(last)) else { continue };
        let applied = history.values().rev().find(|each| fields::any_holds(&record.in_force, each));
        current.push(last);
        current.extend(applied.filter(|applied| applied.id != last.id));
    }
    current.retain(|object| !is_retired(object));
    if record.one_by_one {
        for object in &current {
            view.find(&object.id, Depth::SelectedFields);
        }
    }
    current.into_iter()
}
