//! Claims, transfers or releases a set of objects.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::adoption::await_adoption;
use super::planner::{Decision, carry_out};
use super::{Environment, Error, Outcome, Refusal, Run};
use crate::model::prose::{count, gaps, listing};
use crate::model::{Depth, ObjectRef, Presence, View};
use crate::ownership::adoption::{self, Adoption};
use crate::ownership::handover::{self, Request};
use crate::ownership::rewrite::Refused;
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
    let planner = Planner {
        handover,
        is_live: connection.is_some(),
        first_seen: RefCell::default(),
        awaited: RefCell::default(),
    };
    let outcome = carry_out(run, |view| planner.decide(&Records::read(view, &packs.ownership))).await?;
    let awaited = planner.awaited.take();
    match handover.request.target() {
        Some(to) if outcome == Outcome::Done && !awaited.is_empty() => match await_adoption(run, &awaited, to).await {
            Ok(()) => Ok(Outcome::Done),
            Err(failure) => Ok(Outcome::of_failure(run, &failure)),
        },
        _ => Ok(outcome),
    }
}

struct Planner<'a> {
    handover: &'a Handover,
    is_live: bool,
    /// The marks that each object had when it was first read. Whoever loses a race must not rob the winner.
    first_seen: RefCell<BTreeMap<ObjectRef, Vec<Owner>>>,
    /// The objects that the new owner should be seen to take, by the last plan.
    awaited: RefCell<Vec<ObjectRef>>,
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
        let cases: Vec<Case> = objects.iter().map(|id| records.case(id)).collect();
        for case in &cases {
            match self.plan(records, case) {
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
        let mut awaited: Vec<&Case> = Vec::new();
        if let Some(to) = request.target() {
            for case in cases.iter().filter(|case| adoption::is_awaited(records, case, to)) {
                let is_written = steps.iter().any(|step| step.target == case.id);
                if is_written || adoption::judge(records, case, to, objects) != Adoption::Taken {
                    awaited.push(case);
                }
            }
        }
        self.awaited.replace(awaited.iter().map(|case| case.id.clone()).collect());
        if steps.is_empty() && awaited.is_empty() {
            let owner = request.target().map_or("no owner's marks".into(), |to| format!("the marks of {to}"));
            let has = if objects.len() == 1 { "has" } else { "have" };
            return Ok(Decision::Nothing(format!("Nothing to do: {} {has} {owner}.", name(objects.iter().collect()))));
        }
        let what = name(steps.iter().map(|step| &step.target).collect());
        let summary = match request {
            Request::Claim(to) | Request::Transfer { to, .. } if steps.is_empty() => {
                format!("Wake {to}, so that it takes {}", name(awaited.iter().map(|case| &case.id).collect()))
            }
            Request::Release => format!("Release {what} from {}", listing(&old_owners, 2)),
            Request::Transfer { to, .. } if !old_owners.is_empty() => {
                format!("Transfer {what} from {} to {to}", listing(&old_owners, 2))
            }
            Request::Claim(to) | Request::Transfer { to, .. } => format!("Claim {what} for {to}"),
        };
        for gap in gaps(&records.view.snapshot.coverage.gaps) {
            warnings.push(format!("warning: a claim may have been missed. {gap}"));
        }
        let mut plan = Plan::of(steps);
        if let Some(to) = request.target().filter(|_| !awaited.is_empty()) {
            plan.steps.extend(adoption::wake_owner(records, to));
            let objects_to_take = name(awaited.iter().map(|case| &case.id).collect());
            warnings.push(format!("this succeeds only once {to} has taken {objects_to_take}"));
            warnings.push(adoption::consequence(to));
            if let Some(other) = adoption::other_obstacle(records, to, objects) {
                warnings.push(format!("warning: {to} waits for {other} too, and may take nothing until it has that"));
            }
        }
        Ok(Decision::Write(Proposal::new(Safety::Reversible, summary, plan).noting(warnings)))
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
