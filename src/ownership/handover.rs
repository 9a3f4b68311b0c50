//! Decides whether an object may be claimed, transferred or released, and what the user should know first.

use super::records::Records;
use super::rewrite::Refused;
use super::{Case, Claim, Owner, Standing, adoption, rewrite};
use crate::model::prose::{kubectl, listing};
use crate::model::{Depth, Truth};
use crate::plan::Step;

#[derive(Clone, Debug)]
pub enum Request {
    Claim(Owner),
    Transfer { to: Owner, force: bool },
    Release,
}

impl Request {
    pub fn target(&self) -> Option<&Owner> {
        match self {
            Request::Claim(to) | Request::Transfer { to, .. } => Some(to),
            Request::Release => None,
        }
    }
}

pub struct Handover {
    /// `None` when the object is as it should be already.
    pub step: Option<Step>,
    pub from: Vec<Owner>,
    pub warnings: Vec<String>,
}

pub fn plan(records: &Records, case: &Case, request: &Request) -> Result<Handover, Refused> {
    let id = &case.id;
    let object = case.object.as_deref().ok_or_else(|| Refused(format!("{id} does not exist")))?;
    let target = request.target();
    let is_targets = |claim: &&Claim| {
        target.is_some_and(|to| {
            claim.owner.fits(to) || (claim.listed != Truth::True && records.drives(to, &claim.owner) == Truth::True)
        })
    };
    // One that only waits for the object has nothing to give up.
    let is_waiting = |claim: &&Claim| claim.standing == Standing::Blocked && !claim.is_marked() && !claim.controls();
    let (waiting, present): (Vec<&Claim>, Vec<&Claim>) = case.claims.iter().partition(is_waiting);
    let (own, others): (Vec<&Claim>, Vec<&Claim>) = present.into_iter().partition(is_targets);
    if let Some(copied) = case.with(Standing::Inherited).next() {
        let parent = case.controller.as_ref().map_or("the object that it was made for".into(), ToString::to_string);
        return Err(Refused(format!("{id} has the marks of {} only from {parent}: hand that over", copied.owner)));
    }
    let can_leave = |claim: &&Claim| claim.owner.installer.hand_over || claim.standing == Standing::Stale;
    let (leaving, staying): (Vec<&Claim>, Vec<&Claim>) = others.iter().copied().partition(can_leave);

    match request {
        Request::Claim(to) => refuse_if_owned(case, &others, to)?,
        _ if leaving.is_empty() && own.is_empty() => refuse_if_not_ours(case, &staying, target)?,
        Request::Transfer { force: false, .. } => refuse_if_listed(records, case, &leaving)?,
        Request::Transfer { force: true, .. } | Request::Release => {}
    }
    let step = rewrite::step(records, object, &leaving, target)?;

    let mut warnings = Vec::new();
    if let Some(to) = target {
        refuse_if_marks_will_not_do(records, case, to)?;
        if step.is_some() && adoption::is_unwanted(records, id, to) {
            let why = format!("{to} has installed all that it wants, and will not take {id}");
            if !matches!(request, Request::Transfer { force: true, .. }) {
                return Err(Refused(format!("{why}. Upgrade it to a version that has the object, and then try again")));
            }
            warnings.push(format!("{why} before an upgrade brings it"));
        }
    }
    for claim in waiting.iter().filter(|claim| !is_targets(claim)) {
        warnings.push(format!("{} waits for {id} too, and stays blocked", claim.owner));
    }
    for claim in leaving.iter().filter(|claim| claim.listed == Truth::True) {
        let effects = listing(claim.effects_unreferenced("it"), 2);
        warnings.push(format!("{} still lists {id}, so {effects}", claim.owner));
    }
    warnings.extend(staying.iter().map(|claim| format!("{} claims {id} too, and goes on doing so", claim.owner)));
    warnings.extend(target.and_then(|to| doubt_about(records, to)));
    warnings.extend(target.and_then(|to| doubt_about_marks(records, to)));
    if target.is_none_or(|to| to.id().is_none()) && leaving.iter().any(|claim| claim.controls()) {
        warnings.push(format!("{id} loses its controller reference, so the garbage collector will never delete it"));
    }
    Ok(Handover { step, from: leaving.iter().map(|claim| claim.owner.clone()).collect(), warnings })
}

fn refuse_if_owned(case: &Case, others: &[&Claim], to: &Owner) -> Result<(), Refused> {
    let id = &case.id;
    // A mark that is meant to stand beside others outlives its installer, and makes nobody the owner.
    if let Some(claim) = others.iter().find(|claim| !claim.owner.installer.shared) {
        let gone = if claim.exists == Truth::False { ", which no longer exists" } else { "" };
        let mut refusal = format!("{id} is owned by {}{gone}", claim.owner);
        if claim.owner.installer.hand_over {
            refusal += &format!("; to move it: {}", kubectl("extguard owners transfer", id, &["--to", &to.handle()]));
        }
        return Err(Refused(refusal));
    }
    case.controller.as_ref().map_or(Ok(()), |controller| Err(Refused(format!("{id} is controlled by {controller}"))))
}

fn refuse_if_not_ours(case: &Case, staying: &[&Claim], target: Option<&Owner>) -> Result<(), Refused> {
    let id = &case.id;
    match (staying.first(), &case.controller, target) {
        (Some(claim), ..) => {
            Err(Refused(format!("{id} belongs to {}, which goes by its source: change that", claim.owner)))
        }
        (None, Some(controller), _) => {
            Err(Refused(format!("{id} is controlled by {controller}, which is no installer")))
        }
        (None, None, Some(to)) => Err(Refused(format!(
            "{id} has no owner; to give it one: {}",
            kubectl("extguard owners claim", id, &["--to", &to.handle()])
        ))),
        (None, None, None) => Ok(()),
    }
}

fn refuse_if_listed(records: &Records, case: &Case, leaving: &[&Claim]) -> Result<(), Refused> {
    let id = &case.id;
    for claim in leaving {
        let Claim { owner, listed, exists, .. } = claim;
        if *listed == Truth::True {
            let effects = listing(claim.effects_unreferenced("it"), 2);
            let way = claim.let_go("it").map(|way| format!(" To make it let go, {way}.")).unwrap_or_default();
            return Err(Refused(format!(
                "{owner} still lists {id}, so {effects}.{way} --force transfers it all the same"
            )));
        } else if *exists != Truth::False && records.has_unread_list(owner) {
            return Err(Refused(format!(
                "the inventory of {owner} could not be read, and may still list {id}. --force transfers it all the same"
            )));
        }
    }
    Ok(())
}

/// Where owners go by the controller reference, one that has no record for it to name cannot be given anything.
fn refuse_if_marks_will_not_do(records: &Records, case: &Case, to: &Owner) -> Result<(), Refused> {
    let has_asked = case.claims.iter().any(|claim| claim.owner.fits(to) && claim.refusal.is_some());
    if has_asked || records.of(to).next().is_some() {
        return Ok(());
    }
    match records.of_installer(&to.installer).find(|entry| entry.record.adopts_by_controller.is_some()) {
        Some(example) => Err(Refused(format!(
            "labels will not do: {to} takes {} only once that has a controller reference to its {}, and it has none \
             yet. Let it try to install first, and then try again",
            case.id, example.holder.id.kind
        ))),
        None => Ok(()),
    }
}

/// The same doubt, in a cluster that has no record yet to show which way its owners go.
fn doubt_about_marks(records: &Records, to: &Owner) -> Option<String> {
    if records.of_installer(&to.installer).next().is_some() {
        return None;
    }
    let by_controller = to.installer.records.iter().filter(|record| record.adopts_by_controller.is_some());
    let kind = by_controller
        .flat_map(|record| &record.kinds)
        .find(|kind| records.view.snapshot.catalog.get(kind).is_some())?;
    Some(format!("if {to} gets a {}, labels will not do: run this again then", kind.kind))
}

fn doubt_about(records: &Records, to: &Owner) -> Option<String> {
    let object = to.id().and_then(|id| records.view.find(&id, Depth::Metadata).found());
    match records.exists(to) {
        Truth::False => Some(format!("{to} does not exist; the marks will be stale until it does")),
        Truth::Unknown => Some(format!("could not tell whether {to} exists")),
        Truth::True => object.and_then(|object| object.deleted).map(|_| format!("{to} is being deleted")),
    }
}
