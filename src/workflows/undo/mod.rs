//! Takes a run back, through the same loop as any other change.

mod select;

use select::Selection;
pub use select::{has_effect, named};

use super::{Error, Next, Outcome, Refusal, Round, Run, Workflow, drive};
use crate::apply::Failure;
use crate::apply::journal::{self, Effect, Record, Store};
use crate::apply::reverse::{self, Live, Reversal};
use crate::engine;
use crate::model::{Text, View, kinds};
use crate::plan::{self, Plan, Proposal, Safety, Step};
use crate::rules::{Context, Options, Severity};
use crate::source::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// Only close what the run opened for now and did not live to close.
    Openings,
}

#[derive(Default)]
pub struct Report {
    /// What cannot be taken back, and why.
    pub left: Vec<String>,
    /// When all that can be taken back of a run has been, but not all of it: its id, and that of the run before it.
    pub exhausted: Option<(String, String)>,
}

/// `name` is a run's id, or its beginning or end. Without one, this takes the last run that is still in force.
pub async fn undo(run: &mut Run<'_>, name: Option<&str>, extent: Extent) -> Result<(Outcome, Report), Error> {
    let (store, here) = run.history()?.clone();
    let journals = store.list().map_err(Error::journal)?;
    let target = match select::select(&journals, name, extent, &here)? {
        Selection::Run(target) => target,
        Selection::Nothing(why) => return Ok((Outcome::Unchanged(why), Report::default())),
        Selection::Refuse(why) => return Ok((Outcome::Refused(Refusal::new(why)), Report::default())),
    };
    let extent = if target.header.undoable { extent } else { Extent::Openings };
    let mut undo = Undo { all: &journals.runs, target, extent, left: Vec::new(), has_failed: false };
    run.describe(|header| header.undoes = Some(target.header.id.clone()));
    run.may_close(undo.openers().map(|opener| opener.header.id.clone()).collect());

    let mut outcome = drive(run, &mut undo).await?;
    let has_ended_well = outcome.is_success() && !undo.has_failed;
    let mut report = Report::default();
    if run.writes()
        && let Err(error) = undo.mark(run, &store, has_ended_well)
    {
        outcome = Outcome::of_error(run, error)?;
    }
    if matches!(outcome, Outcome::Declined | Outcome::Stopped) {
        return Ok((outcome, report));
    }
    if run.writes() && has_ended_well && !undo.left.is_empty() {
        let earlier = select::before(&journals.runs, target);
        report.exhausted = earlier.map(|earlier| (target.header.id.clone(), earlier.header.id.clone()));
    }
    report.left = undo.left;
    Ok((if has_ended_well && report.left.is_empty() { outcome } else { Outcome::Failed }, report))
}

struct Undo<'a> {
    all: &'a [journal::Run],
    target: &'a journal::Run,
    extent: Extent,
    left: Vec<String>,
    has_failed: bool,
}

/// A reversal, with the way cleared for it.
struct Staged {
    proposal: Proposal,
    /// Steps that admission treats alike, with whatever they need opened.
    stages: Vec<Plan>,
    /// What admission would deny.
    denials: Vec<String>,
}

impl Workflow for Undo<'_> {
    async fn plan(&mut self, run: &Run<'_>) -> Result<Next, Error> {
        let work = self.work();
        let reversal = reverse::plan(&work, self.all, read(run, &work).await?);
        self.left.clone_from(&reversal.left);
        self.has_failed = false;
        if reversal.steps.is_empty() && reversal.left.is_empty() && !run.has_sent() {
            let nothing = format!("Nothing of run {} is left to take back.", self.target.header.id);
            return Ok(Next::Finish(Outcome::Unchanged(nothing)));
        }
        if reversal.steps.is_empty() {
            return Ok(Next::Finish(Outcome::Done));
        }
        let mut snapshot = run.read(Scope::Full).await?;
        let options = Options::default();
        let staging = |view: &View| self.stage(&Context::new(view, run.environment.packs, &options), &reversal);
        let Staged { proposal, stages, denials } = run.analyse(&mut snapshot, staging).await;
        self.has_failed = !denials.is_empty();
        self.left.extend(denials);
        if stages.is_empty() {
            return Ok(Next::Finish(Outcome::Failed));
        }
        // A later stage may be the one that closes a webhook, so each is a plan, and runs even after a failure.
        Ok(Next::Write(Box::new(Round { plans: stages, ..Round::of(snapshot, vec![proposal]) })))
    }

    fn executed(&mut self, _: usize, result: &Result<(), Failure>) {
        self.has_failed |= result.is_err();
    }

    async fn verify(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error> {
        Ok(Some(match run.verify(&[]).await {
            Ok(()) => Outcome::Done,
            Err(failure) => Outcome::of_failure(run, &failure),
        }))
    }
}

async fn read(run: &Run<'_>, work: &journal::Run) -> Result<Live, Error> {
    let api = run.environment.api()?;
    let mut live = Live::new();
    for (object, version) in reverse::objects(work) {
        let found = api.find(&object, version.as_deref()).await;
        let found = found.map_err(|error| Error::Unreadable(format!("cannot read {object}: {error}")))?;
        live.insert(object, found);
    }
    Ok(live)
}

impl Undo<'_> {
    /// The runs whose openings this undo closes: an earlier attempt at it may have been killed as well.
    fn openers(&self) -> impl Iterator<Item = &journal::Run> {
        let attempts = self.all.iter().filter(|each| each.header.undoes.as_ref() == Some(&self.target.header.id));
        attempts.filter(|attempt| !attempt.running).chain([self.target])
    }

    /// The writes to take back. The openings come first, so that they are closed last.
    fn work(&self) -> journal::Run {
        let mut entries: Vec<journal::Entry> = self.openers().flat_map(journal::Run::left_open).cloned().collect();
        for entry in self.target.entries.iter().filter(|entry| !entry.is_open()) {
            if self.extent == Extent::Whole || matches!(entry.write.effect, Effect::Nudge(_)) {
                entries.push(entry.clone());
            }
        }
        journal::Run { entries, ..self.target.clone() }
    }

    /// The steps must keep their order, since a restored webhook can refuse the next one. So the way is cleared for each
    /// stage, in the cluster that the last one leaves.
    fn stage(&self, context: &Context, reversal: &Reversal) -> Staged {
        let view = context.view;
        let mut copy = view.snapshot.clone();
        let (mut stages, mut notes, mut denials) = (Vec::new(), Vec::new(), Vec::new());
        for steps in reversal.steps.chunk_by(|one, next| admission_kind(one) == admission_kind(next)) {
            let cleared = view.on_copy(&copy, |then| engine::bypass_broken_admission(then, &Plan::of(steps.to_vec())));
            match cleared {
                Ok(cleared) => {
                    copy = plan::simulate(&copy, &cleared.plan, view.now);
                    notes.extend(cleared.notes);
                    stages.push(cleared.plan);
                }
                Err(denial) => denials.push(denial.to_string()),
            }
        }
        let plan = Plan::of(stages.iter().flat_map(|stage| stage.steps.clone()));
        let caused = engine::try_plan(context, &plan).caused;
        let errors = caused.iter().filter(|finding| finding.severity == Severity::Error);
        let header = &self.target.header;
        let summary = match self.extent {
            Extent::Whole => format!("Undo run {}: {}", header.id, header.summary),
            Extent::Openings => format!("Close what run {} left open", header.id),
        };
        let safety = if reversal.losses.is_empty() { Safety::Reversible } else { Safety::Irreversible };
        let proposal = Proposal::new(safety, summary, plan)
            .noting(reversal.losses.iter().cloned().chain(notes))
            .noting(errors.map(|finding| format!("brings back {}: {}", finding.rule, finding.message)))
            .noting(reversal.left.iter().chain(&denials).map(|line| format!("left alone: {line}")));
        Staged { proposal, stages, denials }
    }

    /// Notes the outcome in the journals of the runs concerned.
    fn mark(&self, run: &Run<'_>, store: &Store, has_ended_well: bool) -> Result<(), Error> {
        let amend = |id: &str, records: &[Record]| store.amend(id, records).map_err(Error::journal);
        for opener in self.openers() {
            let closed: Vec<Record> = opener.left_open().map(|it| Record::Closed { number: it.write.number }).collect();
            if has_ended_well && !closed.is_empty() {
                amend(&opener.header.id, &closed)?;
            }
        }
        let complete = has_ended_well && self.left.is_empty();
        if self.extent == Extent::Openings || !(complete || run.receipt().is_some()) {
            return Ok(());
        }
        amend(&self.target.header.id, &[Record::Undone { by: run.id(), complete }])?;
        match self.all.iter().find(|each| Some(&each.header.id) == self.target.header.undoes.as_ref()) {
            Some(original) => amend(&original.header.id, &[Record::Redone]),
            None => Ok(()),
        }
    }
}

/// The kind of the step's target, if that is part of admission.
fn admission_kind(step: &Step) -> Option<&Text> {
    (step.target.group == kinds::POLICY.group).then_some(&step.target.kind)
}
