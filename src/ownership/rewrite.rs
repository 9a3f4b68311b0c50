//! A hand-over as one write: the marks, the references, and the ticket that the single-owner policy asks for.

use serde_json::{Value, json};

use super::adoption::{self, Attempt};
use super::records::Records;
use super::{Claim, Owner, marks, policy};
use crate::model::{Depth, GroupKind, Object, ObjectRef, OwnerReference, Presence};
use crate::packs::ownership::{Mark, Place};
use crate::plan::{Action, Alive, Change, Edit, FieldPath, Step};

/// Why an object may not be handed over.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// Takes the signs of `leaving` off the object and puts those of `to` on. `None` if that changes nothing.
pub fn step(
    records: &Records,
    object: &Object,
    leaving: &[&Claim],
    to: Option<&Owner>,
) -> Result<Option<Step>, Refused> {
    let mut after = object.clone();
    let mut edit = Edit::default();
    for layer in leaving.iter().flat_map(|claim| &claim.layers).filter(|layer| layer.marked) {
        marks::erase(&layer.owner.installer, &mut after);
    }
    for owner in to.into_iter().flat_map(|to| [Some(to.clone()), driven_by(records, object, to, leaving)]).flatten() {
        marks::write(&owner, &mut after).map_err(Refused)?;
    }

    let old: Vec<&OwnerReference> = leaving.iter().flat_map(|claim| claim.references()).collect();
    after.owners.retain(|reference| !old.contains(&reference));
    let alive =
        |each: &OwnerReference| Alive { object: records.view.owner_id(&object.id, each), uid: each.uid.clone() };
    edit.undo_requires = old.iter().copied().map(alive).collect();
    let old_controller = old.iter().copied().find(|reference| reference.controller == Some(true));
    if let Some(to) = to {
        if let Some(id) = next_controller(records, &after, old_controller, to)? {
            let new = reference_to(records, &id, object, old_controller)?;
            edit.requires.push(alive(&new));
            after.owners.retain(|reference| reference.uid != new.uid && reference.controller != Some(true));
            after.owners.push(new);
        }
        edit.is_taken_over = adoption::attempt(records, to) != Attempt::Unreported
            || records.controlling_record(to, &object.id).is_some();
    }
    // The new owner would take the old one's stamp for that of a revision of its own.
    let is_left = after.controller().is_none() && !leaving.is_empty();
    if is_left || after.controller() != object.controller() {
        for key in records.ownership.installers.iter().flat_map(|installer| installer.stamps()) {
            after.annotations.remove(key);
        }
    }

    edit.changes = changes(records, object, &after);
    if edit.changes.iter().all(|change| change.before == change.after) {
        return Ok(None);
    }
    let path = FieldPath::annotation(policy::HANDOVER);
    let written = object.annotations.get(policy::HANDOVER).map(|value| json!(value));
    let [forth, back] = [(object, &after), (&after, object)].map(|(a, b)| policy::ticket(records.ownership, a, b));
    if let Some(ticket) = forth {
        edit.changes.push(Change { path: path.clone(), before: written.clone(), after: Some(ticket.into()) });
    }
    // Taking it back is a hand-over too, with a ticket of its own; and naming any field makes the undo indivisible.
    edit.undo.push(Change { path, before: None, after: back.map(Value::from).or(written) });
    Ok(Some(Step::on(object, Action::Edit(edit))))
}

/// The first mark of every installer is among them, changed or not, so that a rival's write in between is noticed.
fn changes(records: &Records, before: &Object, after: &Object) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for (index, mark) in records.ownership.installers.iter().flat_map(|installer| installer.marks.iter().enumerate()) {
        let [before, after] =
            [before, after].map(|object| marks::entries(mark, object).get(&mark.key).map(|it| json!(it)));
        let (path, is_guard) = (path_of(mark), index == 0 && !mark.key.ends_with('*'));
        if (is_guard || before != after) && changes.iter().all(|change| change.path != path) {
            changes.push(Change { path, before, after });
        }
    }
    for key in before.annotations.keys().filter(|key| !after.annotations.contains_key(*key)) {
        let path = FieldPath::annotation(key);
        if changes.iter().all(|change| change.path != path) {
            changes.push(Change::remove(before, path));
        }
    }
    let references = |object: &Object| -> Option<Value> { (!object.owners.is_empty()).then(|| json!(object.owners)) };
    let path = FieldPath::of("metadata.ownerReferences");
    changes.push(Change { path, before: references(before), after: references(after) });
    changes
}

fn path_of(mark: &Mark) -> FieldPath {
    if mark.place == Place::Label { FieldPath::label(&mark.key) } else { FieldPath::annotation(&mark.key) }
}

/// An owner that works through another adopts only what bears that one's marks too.
fn driven_by(records: &Records, object: &Object, to: &Owner, leaving: &[&Claim]) -> Option<Owner> {
    if records.controlling_record(to, &object.id).is_some() {
        return None;
    }
    let driven = records.driven(to)?;
    let mut layers = leaving.iter().flat_map(|claim| &claim.layers);
    let old = layers.find(|layer| layer.marked && layer.owner.installer == *driven.installer);
    // One whose records are objects of their own applies by itself.
    if old.is_none() && records.of(to).any(|entry| !entry.is_encoded()) {
        return None;
    }
    let namespace = driven.namespace.or(old.map(|layer| layer.owner.namespace.to_string()))?;
    Some(Owner::new(driven.installer, &namespace, &driven.name?))
}

/// What the object's controller reference must name for `to` to have it, if that needs a change. `object` has lost the
/// references of those who leave, among them `old`.
fn next_controller(
    records: &Records,
    object: &Object,
    old: Option<&OwnerReference>,
    to: &Owner,
) -> Result<Option<ObjectRef>, Refused> {
    let Some(record) = records.controlling_record(to, &object.id) else {
        return Ok(old.and_then(|old| successor(records, old, to)));
    };
    if let Some(present) = object.controller().map(|reference| records.view.owner_id(&object.id, reference)) {
        if records.of(to).any(|entry| entry.holder.id == present) {
            return Ok(None);
        }
        if !records.behind(&present, &[]).is_some_and(|owner| owner.fits(to)) {
            return Err(Refused(format!(
                "{} is controlled by {present}, and {to} takes only what it controls",
                object.id
            )));
        }
    }
    Ok(Some(record.holder.id.clone()))
}

/// What takes the place of the old controller: the new owner's latest record of the same kind, or else that owner.
fn successor(records: &Records, old: &OwnerReference, to: &Owner) -> Option<ObjectRef> {
    let (own, old_kind) = (to.id()?, old.group_kind());
    let alike = records.of(to).map(|entry| entry.holder).filter(|holder| holder.id.is(&old_kind));
    let latest = alike.filter(|holder| holder.deleted.is_none()).max_by_key(|holder| (holder.created, &holder.id));
    let group = if old_kind.kind == own.kind { old_kind.group } else { own.group };
    Some(latest.map_or_else(|| GroupKind::new(group, own.kind).object(own.namespace, own.name), |it| it.id.clone()))
}

/// The garbage collector deletes an object whose reference names the wrong uid, or an owner that it cannot have.
fn reference_to(
    records: &Records,
    id: &ObjectRef,
    object: &Object,
    old: Option<&OwnerReference>,
) -> Result<OwnerReference, Refused> {
    let refuse =
        |why: &str| format!("{id} {why}, and a controller reference to it would get {} garbage-collected", object.id);
    let owner = match records.view.find(id, Depth::Metadata) {
        Presence::Found(owner) if owner.deleted.is_some() => return Err(Refused(refuse("is being deleted"))),
        Presence::Found(owner) if !owner.uid.is_empty() => owner,
        Presence::Absent => return Err(Refused(refuse("does not exist"))),
        Presence::Found(_) | Presence::Unknown => {
            return Err(Refused(format!(
                "{id} could not be read, so the controller reference of {} cannot move",
                object.id
            )));
        }
    };
    if !id.namespace.is_empty() && id.namespace != object.id.namespace {
        return Err(Refused(format!("{id} cannot be the controller of {}, which is not in its namespace", object.id)));
    }
    let api_version = id.group_kind().api_version(&owner.version).into();
    Ok(OwnerReference {
        api_version,
        kind: id.kind.clone(),
        name: id.name.clone(),
        uid: owner.uid.clone(),
        controller: Some(true),
        block_owner_deletion: old.map_or(Some(true), |old| old.block_owner_deletion),
    })
}
