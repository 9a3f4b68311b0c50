//! The loop: plan, ask, write, verify, and plan again.

use super::{Answer, Error, Event, Mode, Question, Run, appliers};
use crate::apply::Failure;
use crate::model::Snapshot;
use crate::model::prose::listing;
use crate::plan::{Action, Plan, Proposal, Safety};
use crate::rules::Finding;

/// How often a workflow plans again without having got any further, because the cluster has changed under it.
const MAX_FRUITLESS_CONFLICTS: usize = 5;
/// The same, counting the rounds that did get further, which a fight with another writer can do for ever.
const MAX_CONFLICTS: usize = 50;

/// What is particular to one kind of action. [`drive`] does the rest.
pub trait Workflow {
    /// Reads the cluster and says what comes next. It is called again after a person has agreed, after a conflict, and
    /// whenever [`Workflow::verify`] asks for it, so it must cope with a cluster in which some of its steps are done.
    async fn plan(&mut self, run: &Run<'_>) -> Result<Next, Error>;

    /// Notes how the last round's plan with this index has ended. It is not called for one that met a conflict.
    fn executed(&mut self, index: usize, result: &Result<(), Failure>);

    /// Waits for the effect of a round whose plans have all been executed, well or not. `None` asks for another round.
    async fn verify(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error>;
}

pub enum Next {
    Write(Box<Round>),
    Finish(Outcome),
}

pub struct Round {
    /// What the plans were made from.
    pub snapshot: Snapshot,
    /// What the user is shown and asked for, unless they have agreed to all of it in an earlier round. Empty for a
    /// workflow that has shown a preview of its own and called [`Run::ask`].
    pub proposals: Vec<Proposal>,
    /// The findings to name with the proposals.
    pub findings: Vec<Finding>,
    /// What is executed, in this order. One that fails does not hold up the others.
    pub plans: Vec<Plan>,
}

impl Round {
    pub fn of(snapshot: Snapshot, proposals: Vec<Proposal>) -> Round {
        let plans = proposals.iter().map(|proposal| proposal.plan.clone()).collect();
        Round { snapshot, proposals, findings: Vec::new(), plans }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// The plan was shown, and the mode allows no more.
    Previewed,
    /// All is as wanted, as this sentence says.
    Unchanged(String),
    Refused(Refusal),
    Declined,
    /// A write failed or did not have its effect; an [`Event::Failed`] or the action's report says which.
    Failed,
    Stopped,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        matches!(self, Outcome::Done | Outcome::Previewed | Outcome::Unchanged(_))
    }

    /// Reports a failure, and gives the outcome that it leads to.
    pub fn of_failure(run: &Run<'_>, failure: &Failure) -> Outcome {
        if matches!(failure, Failure::Stopped) {
            return Outcome::Stopped;
        }
        run.emit(Event::Failed(failure));
        Outcome::Failed
    }

    /// Keeps the promise that an [`Error`] means that nothing was written.
    pub fn of_error(run: &Run<'_>, error: Error) -> Result<Outcome, Error> {
        if run.has_sent() { Ok(Outcome::of_failure(run, &Failure::Failed(error.to_string()))) } else { Err(error) }
    }
}

/// Why an action will not do what it was asked to.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub why: String,
    /// Each takes a line.
    pub particulars: Vec<String>,
}

impl Refusal {
    pub fn new(why: impl Into<String>) -> Refusal {
        Refusal { why: why.into(), particulars: Vec::new() }
    }
}

pub async fn drive(run: &mut Run<'_>, workflow: &mut impl Workflow) -> Result<Outcome, Error> {
    match rounds(run, workflow).await {
        Ok(outcome) => Ok(outcome),
        Err(error) => Outcome::of_error(run, error),
    }
}

async fn rounds(run: &mut Run<'_>, workflow: &mut impl Workflow) -> Result<Outcome, Error> {
    let mut agreed: Vec<Proposal> = Vec::new();
    let mut conflicts = Conflicts::default();
    let mut was_just_asked = false;
    loop {
        let mut next = workflow.plan(run).await?;
        let mut is_agreed = false;
        if let Next::Write(round) = &mut next {
            appliers::warn_of_conflicts(run, round).await;
            is_agreed = round.proposals.iter().all(|proposal| proposal.is_part_of(&agreed));
        }
        if std::mem::take(&mut was_just_asked) && !is_agreed {
            run.emit(Event::Replanning("The cluster has changed since the plan was shown"));
        }
        let round = match next {
            Next::Write(round) => round,
            Next::Finish(outcome) => return Ok(outcome),
        };

        if !is_agreed {
            let answer = offer(run, &round)?;
            if answer == Answer::No {
                return Ok(Outcome::Declined);
            }
            if matches!(run.mode(), Mode::Script | Mode::ClientDryRun) {
                return Ok(Outcome::Previewed);
            }
            agreed.extend_from_slice(&round.proposals);
            // A question can stay open for minutes, in which the reason for the plan may end.
            if answer == Answer::Yes {
                was_just_asked = true;
                continue;
            }
        }

        match execute(run, workflow, &round, &mut conflicts).await {
            Execution::Ended => (),
            Execution::MetConflict => continue,
            Execution::Stopped => return Ok(Outcome::Stopped),
        }
        if let Some(outcome) = workflow.verify(run).await? {
            return Ok(outcome);
        }
    }
}

fn offer(run: &Run<'_>, round: &Round) -> Result<Answer, Error> {
    let Round { snapshot, proposals, findings, .. } = round;
    run.emit(Event::Preview { snapshot, proposals, findings });
    let irreversible = proposals.iter().find(|proposal| proposal.safety == Safety::Irreversible);
    run.ask(&Question { action: "Apply this", name_to_type: irreversible.map(|each| name_to_type(&each.plan)) })
}

/// The name of the first object that the plan changes for good.
fn name_to_type(plan: &Plan) -> &str {
    let lasting = plan.steps.iter().find(|step| matches!(step.action, Action::Edit(_) | Action::Delete));
    lasting.or(plan.steps.first()).map_or("yes", |step| &step.target.name)
}

enum Execution {
    Ended,
    MetConflict,
    Stopped,
}

#[derive(Default)]
struct Conflicts {
    all: usize,
    fruitless: usize,
}

async fn execute(run: &mut Run<'_>, workflow: &mut impl Workflow, round: &Round, met: &mut Conflicts) -> Execution {
    run.describe(|header| {
        if header.summary.is_empty() {
            header.summary = listing(round.proposals.iter().map(|proposal| &proposal.summary), 2);
        }
    });
    run.base_on(&round.snapshot);
    for (index, plan) in round.plans.iter().enumerate() {
        let result = run.execute_next(plan).await;
        let may_replan = run.writes() && met.fruitless < MAX_FRUITLESS_CONFLICTS && met.all < MAX_CONFLICTS;
        match &result {
            Ok(()) => met.fruitless = 0,
            Err(Failure::Stopped) => return Execution::Stopped,
            Err(Failure::Conflict(what)) if may_replan => {
                met.all += 1;
                met.fruitless += 1;
                run.emit(Event::Replanning(what));
                return Execution::MetConflict;
            }
            Err(failure) => run.emit(Event::Failed(failure)),
        }
        workflow.executed(index, &result);
    }
    Execution::Ended
}
