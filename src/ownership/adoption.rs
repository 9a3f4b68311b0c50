//! Whether an owner will take an object that exists already, and whether it has.

use std::sync::Arc;

use super::records::{Entry, Records};
use super::{Case, Claim, Owner, Standing, any_holds, marks};
use crate::model::prose::{kubectl, listing};
use crate::model::{Depth, Object, ObjectRef, Truth, redact};
use crate::plan::{Action, FieldPath, State, Step, Until};

/// How an owner's installation is going, by its own status.
#[derive(Clone, Debug, PartialEq)]
pub enum Attempt {
    /// It does not exist, has no such status, or no controller has written that.
    Unreported,
    /// With its last message.
    UnderWay(String),
    Done,
}

/// What has become of an object that was handed to an owner.
#[derive(Debug, PartialEq)]
pub enum Adoption {
    Taken,
    /// With a sentence on how things stand.
    Pending(String),
    /// Waiting will not help, as this sentence says.
    Failed(String),
}

pub fn attempt(records: &Records, owner: &Owner) -> Attempt {
    let (Some(progress), Some(object)) = (&owner.installer.progress, object_of(records, owner)) else {
        return Attempt::Unreported;
    };
    if any_holds(&progress.done, object) {
        return Attempt::Done;
    }
    progress.message.texts(object).pop().map_or(Attempt::Unreported, Attempt::UnderWay)
}

fn object_of<'a>(records: &Records<'a>, owner: &Owner) -> Option<&'a Arc<Object>> {
    records.view.snapshot.get(&owner.id()?)
}

/// Whether the owner waits for the object, and leaves it alone meanwhile. `listing` has the records that list it.
pub(super) fn is_blocked(records: &Records, object: Option<&Object>, listing: &[&Entry], claim: &Claim) -> bool {
    let own: Vec<&Entry> = listing.iter().copied().filter(|entry| entry.owner.fits(&claim.owner)).collect();
    // On any other record it acts, whoever has the object. That makes it a contender.
    if own.iter().any(|entry| entry.record.adopts_by_controller.is_none()) {
        return false;
    }
    let is_refused = claim.refusal.as_ref().is_some_and(|refusal| !refusal.is_listed);
    let Some(object) = object else { return is_refused };
    let waits = |entry: &&Entry| {
        let mut adoption = entry.record.adopts_by_controller.iter();
        entry.holder.deleted.is_none() && adoption.any(|each| any_holds(&each.waits_when, entry.holder))
    };
    let must_wait = !own.is_empty() && own.iter().all(waits);
    // A status outlives its reason for as long as the controller is in back-off.
    (is_refused || must_wait) && !would_adopt(records, object, claim)
}

fn would_adopt(records: &Records, object: &Object, claim: &Claim) -> bool {
    if let Some(entry) = records.controlling_record(&claim.owner, &object.id) {
        let mut controllers = claim.references().filter(|reference| reference.controller == Some(true));
        return controllers.any(|reference| entry.record.kinds.contains(&reference.group_kind()));
    }
    let installer = records.driven(&claim.owner).map_or(&claim.owner.installer, |driven| driven.installer);
    claim.layers.iter().any(|layer| layer.marked && layer.owner.installer == *installer)
        && marks::present(installer, object).count() == installer.marks.len()
}

/// Whether the owner has installed all that it wants, and the object is not among that.
pub(super) fn is_unwanted(records: &Records, id: &ObjectRef, owner: &Owner) -> bool {
    attempt(records, owner) == Attempt::Done
        && records.knows_list(owner)
        && !records.of(owner).any(|entry| entry.inventory.lists(id))
}

/// Whether the owner is at work, and can be seen to take the object.
pub fn is_awaited(records: &Records, case: &Case, owner: &Owner) -> bool {
    let is_waiting = case.with(Standing::Blocked).any(|claim| claim.owner.fits(owner));
    is_waiting || (attempt(records, owner) != Attempt::Unreported && !is_unwanted(records, &case.id, owner))
}

/// The last step of a hand-over. An owner that has been refused for long is in back-off.
pub fn wake_owner(records: &Records, owner: &Owner) -> Option<Step> {
    Some(Step::on(object_of(records, owner)?, Action::Nudge))
}

/// The state in which the owner no longer makes the complaint that this claim has.
pub fn end_of_complaint(claim: &Claim) -> Option<Until> {
    let message = &claim.owner.installer.progress.as_ref()?.message;
    let message = message.fold(FieldPath::default(), FieldPath::key, FieldPath::item)?;
    Some(Until { object: claim.owner.id()?, state: State::Lacks(message, claim.refusal.as_ref()?.quote.clone()) })
}

/// The side effect of a hand-over to an owner that is at work.
pub fn consequence(owner: &Owner) -> String {
    format!("{owner} then writes its own version of what it takes, and undo does not bring the old content back")
}

/// `handed` are all the objects of the hand-over.
pub fn judge(records: &Records, case: &Case, owner: &Owner, handed: &[ObjectRef]) -> Adoption {
    let id = &case.id;
    let Some(object) = case.object.as_deref() else { return Adoption::Failed(format!("{id} is gone")) };
    let Some(claim) = case.claims.iter().find(|claim| claim.owner.fits(owner) && claim.is_marked()) else {
        let marked = marks::read(records.ownership, object);
        let now = if marked.is_empty() { "nobody".into() } else { listing(&marked, 2) };
        return Adoption::Failed(format!("the change has not lasted: {id} is marked for {now} again"));
    };
    let attempt = attempt(records, owner);
    let is_stamped = claim.controls() && owner.installer.stamps().any(|key| object.annotations.contains_key(key));
    let is_installed = attempt == Attempt::Done && claim.listed != Truth::False;
    if claim.standing != Standing::Blocked && claim.refusal.is_none() && (is_stamped || is_installed) {
        return Adoption::Taken;
    }
    if let Some(other) = other_obstacle(records, owner, handed) {
        let command = kubectl("extguard why", &other, &[]);
        return Adoption::Failed(format!(
            "{owner} has not taken {id}, because it waits for {other} too. The marks stay. For the way out: {command}"
        ));
    }
    Adoption::Pending(match attempt {
        Attempt::UnderWay(message) => {
            format!("{owner} has not taken {id}. It reports: {}", redact::message(&message).replace('\n', " "))
        }
        Attempt::Done => format!("{owner} has not taken {id}, and reports no trouble"),
        Attempt::Unreported => format!("{owner} has not taken {id}, and reports nothing: is its controller running?"),
    })
}

/// An object besides these on which the owner says that it is blocked.
pub fn other_obstacle(records: &Records, owner: &Owner, besides: &[ObjectRef]) -> Option<ObjectRef> {
    for (id, refusals) in &records.refusals {
        let is_named = !besides.contains(id) && refusals.iter().any(|refusal| refusal.owner.fits(owner));
        if is_named
            && records.view.find(id, Depth::Metadata).found().is_some()
            && records.case(id).with(Standing::Blocked).any(|claim| claim.owner.fits(owner))
        {
            return Some(id.clone());
        }
    }
    None
}
