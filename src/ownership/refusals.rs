//! The objects that owners say they want and cannot have.
//!
//! An installer that refuses to take an object may write no record of having wanted it. Its status is the only trace.

use std::collections::BTreeMap;

use super::Owner;
use super::records::Records;
use crate::model::{Depth, GroupKind, ObjectRef, Resource};
use crate::packs::ownership::Variables;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub owner: Owner,
    /// The part of the owner's status that says so.
    pub quote: String,
    /// Whether that shows the owner's record to list the object.
    pub is_listed: bool,
}

pub(super) fn read(records: &Records) -> BTreeMap<ObjectRef, Vec<Refusal>> {
    let mut by_object: BTreeMap<ObjectRef, Vec<Refusal>> = BTreeMap::new();
    for installer in &records.ownership.installers {
        let (Some(kind), Some(progress)) = (&installer.kind, &installer.progress) else { continue };
        for object in records.view.list(kind, "", Depth::SelectedFields).filter(|object| object.deleted.is_none()) {
            let owner = Owner::new(installer, &object.id.namespace, &object.id.name);
            let message = progress.message.texts(object).join("\n");
            for form in &progress.refusals {
                for (quote, variables) in form.text.find_in(&message) {
                    let Some(id) = named_object(records, &owner, &variables) else { continue };
                    let known = by_object.entry(id).or_default();
                    if known.iter().all(|refusal| refusal.owner != owner) {
                        known.push(Refusal { owner: owner.clone(), quote: quote.to_owned(), is_listed: form.listed });
                    }
                }
            }
        }
    }
    by_object
}

/// A message may leave out the group, which is then that of the object that exists, and the namespace, which is then
/// the one that the owner installs into.
fn named_object(records: &Records, owner: &Owner, variables: &Variables) -> Option<ObjectRef> {
    let name = variables.get("name").filter(|name| !name.is_empty())?;
    let namespace = match variables.get("namespace") {
        Some(namespace) => namespace.to_owned(),
        None => records.driven(owner).and_then(|driven| driven.namespace).unwrap_or(owner.namespace.to_string()),
    };
    if let (Some(api_version), Some(kind)) = (variables.get("apiVersion"), variables.get("kind")) {
        return Some(GroupKind::from_api_version(api_version, kind).object(namespace, name));
    }
    let is_meant = |resource: &Resource| match variables.get("kind") {
        Some(kind) => resource.kind.kind == kind,
        None => variables.get("resource") == Some(resource.qualified_plural().as_str()),
    };
    let mut candidates: Vec<ObjectRef> = Vec::new();
    for resource in records.view.snapshot.catalog.iter().filter(|resource| is_meant(resource)) {
        if !resource.namespaced {
            candidates.push(resource.kind.object("", name));
        } else if !namespace.is_empty() {
            candidates.push(resource.kind.object(namespace.as_str(), name));
        }
    }
    if candidates.len() > 1 {
        candidates.retain(|id| records.view.find(id, Depth::Metadata).found().is_some());
    }
    candidates.into_iter().next()
}
