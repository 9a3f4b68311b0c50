//! Claims, transfers or releases a set of objects.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::planner::{Decision, carry_out};
use super::{Environment, Error, Outcome, Refusal, Run};
use crate::model::prose::{count, gaps, listing};
use crate::model::{Depth, ObjectRef, Presence, View};
use crate::ownership::handover::{self, Refused, Request};
use crate::ownership::{Case, Handle, Owner, Records, marks};
use crate::plan::{Plan, Proposal, Safety, Step};

pub struct Handover {
    pub objects: Vec<ObjectRef>,
    pub request: Request,
    /// Refuse unless this is the present owner.
    pub from: Option<Handle>,
}

pub async fn hand_over(run: &mut Run<'_>, handover: &Handover) -> Result<Outcome, Error> {
    let Environment { packs, connection, .. } = run.environment;
    let planner = Planner { handover, is_live: connection.is_some(), first_seen: RefCell::default() };
    carry_out(run, |view| planner.decide(&Records::read(view, &packs.ownership))).await
}

struct Planner<'a> {
    handover: &'a Handover,
    is_live: bool,
    /// The marks that each object had when it was first read. Whoever loses a race must not rob the winner.
    first_seen: RefCell<BTreeMap<ObjectRef, Vec<Owner>>>,
}

impl Planner<'_> {
    /// One refusal stops all: half a set of objects is worse than none.
    fn decide(&self, records: &Records) -> Result<Decision, Error> {
        let Handover { objects, request, .. } = self.handover;
        self.require_objects(records.view)?;
        let mut steps: Vec<Step> = Vec::new();
        let mut old_owners: BTreeSet<Owner> = BTreeSet::new();
        let mut warnings: Vec<String> = Vec::new();
        let mut refusals: Vec<String> = Vec::new();
        for id in objects {
            match self.plan(records, &records.case(id)) {
                Ok(planned) => {
                    steps.extend(planned.step);
                    old_owners.extend(planned.from);
                    warnings.extend(planned.warnings.into_iter().map(|warning| format!("warning: {warning}")));
                }
                Err(Refused(why)) => refusals.push(why),
            }
        }
        match refusals.as_slice() {
            [] => (),
            [only] => return Ok(Decision::refuse(only)),
            _ => {
                let why = "nothing was changed, because".into();
                return Ok(Decision::Refuse(Refusal { why, particulars: refusals }));
            }
        }
        if steps.is_empty() {
            let owner = request.target().map_or("no owner's marks".into(), |to| format!("the marks of {to}"));
            let has = if objects.len() == 1 { "has" } else { "have" };
            return Ok(Decision::Nothing(format!("Nothing to do: {} {has} {owner}.", name(objects.iter().collect()))));
        }
        let what = name(steps.iter().map(|step| &step.target).collect());
        let summary = match request {
            Request::Release => format!("Release {what} from {}", listing(&old_owners, 2)),
            Request::Transfer { to, .. } if !old_owners.is_empty() => {
                format!("Transfer {what} from {} to {to}", listing(&old_owners, 2))
            }
            Request::Claim(to) | Request::Transfer { to, .. } => format!("Claim {what} for {to}"),
        };
        for gap in gaps(&records.view.snapshot.coverage.gaps) {
            warnings.push(format!("warning: a claim may have been missed. {gap}"));
        }
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, Plan::of(steps)).noting(warnings)))
    }

    fn require_objects(&self, view: &View) -> Result<(), Error> {
        // Every object is asked for before the first that is missing ends the round.
        let found: Vec<Presence> = self.handover.objects.iter().map(|id| view.find(id, Depth::Metadata)).collect();
        for (id, presence) in self.handover.objects.iter().zip(found) {
            match presence {
                Presence::Found(_) => {}
                Presence::Absent => return Err(Error::Invalid(format!("{id} does not exist"))),
                Presence::Unknown if self.is_live => {
                    return Err(Error::for_gaps(format!("cannot read {id}"), view.snapshot));
                }
                Presence::Unknown => return Err(Error::Invalid(format!("{id} is not in these files"))),
            }
        }
        Ok(())
    }

    fn plan(&self, records: &Records, case: &Case) -> Result<handover::Handover, Refused> {
        let marked = case.object.as_deref().map(|object| marks::read(records.ownership, object)).unwrap_or_default();
        let has_moved =
            *self.first_seen.borrow_mut().entry(case.id.clone()).or_insert_with(|| marked.clone()) != marked;
        let planned = handover::plan(records, case, &self.handover.request)?;
        let now = if marked.is_empty() { "nobody".into() } else { listing(&marked, 3) };
        match &self.handover.from {
            _ if planned.step.is_none() => Ok(planned),
            _ if has_moved => {
                Err(Refused(format!("{} has changed hands meanwhile, and now belongs to {now}", case.id)))
            }
            Some(from) if !marked.iter().any(|owner| from.names(owner)) => {
                Err(Refused(format!("{} belongs to {now}, not to {from}", case.id)))
            }
            _ => Ok(planned),
        }
    }
}

fn name(ids: Vec<&ObjectRef>) -> String {
    match ids[..] {
        [only] => only.to_string(),
        _ => count(ids.len(), "object"),
    }
}
