//! The workflow of every action that is one proposal, made by a pure function.

use super::{Error, Next, Outcome, Refusal, Round, Run, Workflow, drive};
use crate::apply::Failure;
use crate::engine;
use crate::model::View;
use crate::plan::secrecy::account_for_unsaved;
use crate::plan::{Proposal, Until};
use crate::source::Scope;

/// What a planner makes of the cluster.
pub enum Decision {
    Write(Proposal),
    /// All is as wanted, as this sentence says.
    Nothing(String),
    Refuse(Refusal),
}

impl Decision {
    pub fn refuse(why: impl Into<String>) -> Decision {
        Decision::Refuse(Refusal::new(why))
    }
}

/// The planner may be called several times, and must cope with a cluster in which some of its steps are done.
pub async fn carry_out(
    run: &mut Run<'_>,
    planner: impl Fn(&View<'_>) -> Result<Decision, Error>,
) -> Result<Outcome, Error> {
    drive(run, &mut Planned { planner, expects: Vec::new(), has_failed: false }).await
}

struct Planned<F> {
    planner: F,
    expects: Vec<Until>,
    has_failed: bool,
}

impl<F: Fn(&View<'_>) -> Result<Decision, Error>> Planned<F> {
    /// Puts the steps in an order that admission lets through, or names the denial that stands in their way.
    fn decide(&self, view: &View<'_>) -> Result<Decision, Error> {
        let mut proposal = match (self.planner)(view)? {
            Decision::Write(proposal) => proposal,
            other => return Ok(other),
        };
        let cleared = match engine::bypass_broken_admission(view, &proposal.plan) {
            Ok(cleared) => cleared,
            Err(denial) => return Ok(Decision::refuse(denial.to_string())),
        };
        proposal.plan = cleared.plan;
        proposal.note(cleared.notes);
        account_for_unsaved(view.snapshot, &proposal.plan, &mut proposal.safety, &mut proposal.side_effects);
        Ok(Decision::Write(proposal))
    }

    async fn conclude(&self, run: &Run<'_>) -> Outcome {
        match run.verify(&self.expects).await {
            Ok(()) => Outcome::Done,
            Err(failure) => Outcome::of_failure(run, &failure),
        }
    }
}

impl<F: Fn(&View<'_>) -> Result<Decision, Error>> Workflow for Planned<F> {
    async fn plan(&mut self, run: &Run<'_>) -> Result<Next, Error> {
        let mut snapshot = run.read(Scope::AsNeeded).await?;
        Ok(match run.analyse(&mut snapshot, |view| self.decide(view)).await? {
            Decision::Write(proposal) => {
                self.expects.clone_from(&proposal.plan.expects);
                Next::Write(Box::new(Round::of(snapshot, vec![proposal])))
            }
            // The steps before a conflict may have been all that was needed.
            Decision::Nothing(_) if run.receipt().is_some() => Next::Finish(self.conclude(run).await),
            Decision::Nothing(why) => Next::Finish(Outcome::Unchanged(why)),
            Decision::Refuse(refusal) => Next::Finish(Outcome::Refused(refusal)),
        })
    }

    fn executed(&mut self, _: usize, result: &Result<(), Failure>) {
        self.has_failed = result.is_err();
    }

    async fn verify(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error> {
        Ok(Some(if self.has_failed { Outcome::Failed } else { self.conclude(run).await }))
    }
}
