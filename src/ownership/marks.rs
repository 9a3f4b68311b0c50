//! The labels and annotations by which installers sign their objects. A mark shows only its last writer.

use std::ops::Bound;
use std::sync::Arc;

use super::Owner;
use crate::model::{FastSet, Labels, OMITTED, Object};
use crate::packs::ownership::{Installer, Mark, Ownership, Place, Template, Variables};

/// The owners that the object's marks name, in the packs' order.
pub fn read(ownership: &Ownership, object: &Object) -> Vec<Owner> {
    let mut owners = Vec::new();
    if object.labels.is_empty() && object.annotations.is_empty() {
        return owners;
    }
    for installer in &ownership.installers {
        let Some(first) = installer.marks.first() else { continue };
        match first.key.strip_suffix('*') {
            Some(prefix) => {
                let keys = entries(first, object).range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
                let names = keys.map_while(|(key, _)| key.strip_prefix(prefix));
                owners.extend(names.map(|name| Owner::new(installer, "", name)));
            }
            None => owners.extend(read_one(installer, object)),
        }
    }
    owners
}

/// The keys by which [`read`] recognises installers. An object has few keys, and the packs have many installers.
#[derive(Default)]
pub struct Keys<'a> {
    whole: FastSet<&'a str>,
    prefixes: Vec<&'a str>,
}

impl<'a> Keys<'a> {
    pub fn of(ownership: &'a Ownership) -> Keys<'a> {
        let mut keys = Keys::default();
        for mark in ownership.installers.iter().filter_map(|installer| installer.marks.first()) {
            match mark.key.strip_suffix('*') {
                Some(prefix) => keys.prefixes.push(prefix),
                None => drop(keys.whole.insert(&mark.key)),
            }
        }
        keys
    }

    /// If not, [`read`] finds nothing.
    pub fn are_on(&self, object: &Object) -> bool {
        let mut keys = object.labels.keys().chain(object.annotations.keys());
        keys.any(|key| self.whole.contains(key.as_str()) || self.prefixes.iter().any(|prefix| key.starts_with(prefix)))
    }
}

pub fn read_one(installer: &Arc<Installer>, object: &Object) -> Option<Owner> {
    value(installer.marks.first()?, object)?;
    let mut variables = Variables::default();
    for mark in &installer.marks {
        let Some(text) = value(mark, object) else { continue };
        // The object's own name may hold a separator, and so fit a form that was not meant.
        let fits = |form: &&Template| {
            let mut own = Variables::default();
            form.read(text, &mut own) && names_itself(&own, object)
        };
        match mark.values.iter().find(fits) {
            Some(form) => drop(form.read(text, &mut variables)),
            // It was copied from another object.
            None if mark.values.iter().any(|form| form.uses("object.name")) => return None,
            None => {}
        }
    }
    let name = variables.get("name").filter(|name| !name.is_empty())?;
    let mut owner = Owner::new(installer, variables.get("namespace").unwrap_or_default(), name);
    if let Some(kind) = variables.get("kind").filter(|kind| !kind.is_empty()) {
        owner.kind = kind.into();
    }
    Some(owner)
}

fn names_itself(variables: &Variables, object: &Object) -> bool {
    let id = &object.id;
    let agrees = |variable: &str, actual: &str| variables.get(variable).is_none_or(|written| written == actual);
    agrees("object.group", &id.group)
        && agrees("object.kind", &id.kind)
        && agrees("object.name", &id.name)
        && (id.namespace.is_empty() || agrees("object.namespace", &id.namespace))
}

pub fn value<'a>(mark: &Mark, object: &'a Object) -> Option<&'a str> {
    entries(mark, object).get(&mark.key).map(String::as_str).filter(|value| *value != OMITTED)
}

pub fn entries<'a>(mark: &Mark, object: &'a Object) -> &'a Labels {
    if mark.place == Place::Label { &object.labels } else { &object.annotations }
}

fn entries_mut<'a>(mark: &Mark, object: &'a mut Object) -> &'a mut Labels {
    if mark.place == Place::Label { Arc::make_mut(&mut object.labels) } else { &mut object.annotations }
}

/// The installer's marks that the object bears, with their values. A key that others use too may hold another's.
pub fn present<'a>(installer: &'a Installer, object: &'a Object) -> impl Iterator<Item = (&'a Mark, &'a str)> {
    let marks = installer.marks.iter().filter_map(|mark| Some((mark, value(mark, object)?)));
    marks.filter(|(mark, text)| mark.values.iter().any(|form| form.read(text, &mut Variables::default())))
}

pub fn erase(installer: &Installer, object: &mut Object) {
    let before = object.clone();
    present(installer, &before).for_each(|(mark, _)| drop(entries_mut(mark, object).remove(&mark.key)));
}

pub fn write(owner: &Owner, object: &mut Object) -> Result<(), String> {
    let id = object.id.clone();
    let value = |variable: &str| match variable {
        "name" => Some(owner.name.as_str()),
        "namespace" => Some(owner.namespace.as_str()),
        "kind" => Some(owner.kind.as_str()),
        "object.group" => Some(id.group.as_str()),
        "object.kind" => Some(id.kind.as_str()),
        "object.namespace" => Some(id.namespace.as_str()),
        "object.name" => Some(id.name.as_str()),
        _ => None,
    };
    for mark in &owner.installer.marks {
        let text = mark.values.iter().find_map(|form| form.fill(value));
        let text = text.ok_or_else(|| format!("the pack does not say what to write into {}", mark.key))?;
        entries_mut(mark, object).insert(mark.key.clone(), text);
    }
    Ok(())
}
