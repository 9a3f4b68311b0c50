//! Applies rounds of fixes, and looks at the cluster again until it agrees that they worked.

mod facts;
mod report;
mod round;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

pub use report::{Effect, Left, Report};
pub use round::{Goal, Remedy};

use super::{Error, Event, Next, Outcome, Round, Run, Workflow, drive};
use crate::apply::{Failure, Pending, Reverted};
use crate::engine;
use crate::model::{ObjectRef, Snapshot, View};
use crate::plan::managed_fields::opening_run;
use crate::plan::{State, Until};
use crate::rules::{Context, Finding, Options, Severity};
use crate::source::Scope;
use round::MAX_ROUNDS;

/// How long an error must outlast the fixes before it counts as left, and not as about to end.
const GRACE: Duration = Duration::from_secs(4);

/// For how many of the wanted findings the fixes are tried. A trial can cost as much as a whole analysis.
#[derive(Clone, Copy)]
pub enum Trials {
    All,
    Affordable,
}

/// The cluster's findings, from which the caller makes a [`Goal`].
pub struct Survey {
    pub snapshot: Snapshot,
    pub findings: Vec<Finding>,
    options: Options,
    began: Instant,
    /// The findings whose fixes have been tried since the last round, with those fixes, by fingerprint.
    tried: BTreeMap<String, Finding>,
}

impl Survey {
    pub async fn take(
        run: &Run<'_>,
        options: Options,
        trials: Trials,
        is_wanted: impl Fn(&Finding) -> bool,
    ) -> Result<Survey, Error> {
        let (snapshot, findings, tried) = Default::default();
        let mut survey = Survey { snapshot, findings, options, began: Instant::now(), tried };
        survey.repeat(run, trials, is_wanted).await?;
        for (object, other) in openings(&survey.snapshot) {
            run.emit(Event::OpenElsewhere { object, run: other });
        }
        Ok(survey)
    }

    async fn repeat(
        &mut self,
        run: &Run<'_>,
        trials: Trials,
        is_wanted: impl Fn(&Finding) -> bool,
    ) -> Result<(), Error> {
        self.began = Instant::now();
        self.snapshot = run.read(Scope::Full).await?;
        let most = match trials {
            Trials::All => usize::MAX,
            Trials::Affordable => engine::affordable(&self.snapshot),
        };
        let (packs, options) = (run.environment.packs, &self.options);
        let is_due = |finding: &Finding| is_wanted(finding) && !self.tried.contains_key(&finding.fingerprint);
        let plain = |view: &View| engine::findings(&Context::new(view, packs, options));
        self.findings = run.analyse(&mut self.snapshot, plain).await;
        // Trying fixes is the costly part, and while waiting there is mostly nothing new to try.
        if self.findings.iter().any(is_due) {
            let check = |view: &View| engine::check_where(&Context::new(view, packs, options), most, is_due);
            self.findings = run.analyse(&mut self.snapshot, check).await;
        }
        for finding in self.findings.iter().filter(|finding| is_wanted(finding) && !finding.fixes_untried) {
            self.tried.entry(finding.fingerprint.clone()).or_insert_with(|| finding.clone());
        }
        Ok(())
    }
}

/// The objects that some run has open for now, each with that run.
fn openings(snapshot: &Snapshot) -> Vec<(&ObjectRef, &str)> {
    let mut openings = Vec::new();
    for object in snapshot.objects() {
        let runs = object.managers.iter().filter_map(|manager| opening_run(&manager.name));
        openings.extend(runs.map(|run| (&object.id, run)));
    }
    openings
}

/// Afterwards `survey` is the last look at the cluster. The report is empty if the run was declined or stopped.
pub async fn apply(run: &mut Run<'_>, survey: &mut Survey, goal: &Goal) -> Result<(Outcome, Report), Error> {
    let mut fixing = Fixing {
        goal,
        wait: run.settings.wait,
        first_gaps: survey.snapshot.coverage.gaps.iter().map(|gap| gap.resource.clone()).collect(),
        survey,
        is_survey_used: false,
        rounds: 0,
        last_round: Instant::now(),
        left_since: (Vec::new(), Instant::now()),
        batch: Vec::new(),
        has_more: false,
        proposed: BTreeMap::new(),
        applied: Vec::new(),
        failed: Vec::new(),
        pending: Vec::new(),
        reverted: Vec::new(),
        report: Report::default(),
    };
    let outcome = drive(run, &mut fixing).await?;
    let is_success = fixing.failed.is_empty() && fixing.report.is_success();
    Ok((if outcome.is_success() && !is_success { Outcome::Failed } else { outcome }, fixing.report))
}

struct Fixing<'a> {
    goal: &'a Goal,
    wait: Duration,
    survey: &'a mut Survey,
    is_survey_used: bool,
    /// The resources that could not be read at the start.
    first_gaps: BTreeSet<String>,
    rounds: usize,
    last_round: Instant,
    /// The fingerprints of the findings that are left, and since when it has been these.
    left_since: (Vec<String>, Instant),
    /// The remedies of the current round, and whether others are waiting for the next.
    batch: Vec<Remedy>,
    has_more: bool,
    /// Every finding that has been in a round, by fingerprint.
    proposed: BTreeMap<String, Finding>,
    applied: Vec<Remedy>,
    failed: Vec<Remedy>,
    pending: Vec<Pending>,
    reverted: Vec<Reverted>,
    report: Report,
}

impl Workflow for Fixing<'_> {
    async fn plan(&mut self, run: &Run<'_>) -> Result<Next, Error> {
        if !run.writes() {
            return Ok(self.plan_all_rounds(run).await);
        }
        loop {
            if std::mem::replace(&mut self.is_survey_used, true) {
                self.look_again(run).await?;
            }
            let remedies: Vec<Remedy> = self.survey.findings.iter().filter_map(|each| self.goal.remedy(each)).collect();
            if !remedies.is_empty() && self.rounds < MAX_ROUNDS {
                let (packs, options) = (run.environment.packs, &self.survey.options);
                let batching = |view: &View| round::batch(&Context::new(view, packs, options), &remedies);
                let batch = run.analyse(&mut self.survey.snapshot, batching).await;
                self.has_more = batch.len() < remedies.len();
                return Ok(self.round(batch));
            }
            if self.applied.iter().any(|remedy| self.persists(remedy)) {
                // Only the reason is lost if this fails: the finding itself says that the fix has not worked.
                self.reverted = run.reverted().await.unwrap_or_default();
            }
            if self.is_over(run) {
                return Ok(Next::Finish(self.conclude()));
            }
            if let Err(failure) = self.await_effect(run).await {
                return Ok(Next::Finish(Outcome::of_failure(run, &failure)));
            }
        }
    }

    fn executed(&mut self, index: usize, result: &Result<(), Failure>) {
        let Some(remedy) = self.batch.get(index).cloned() else { return };
        self.last_round = Instant::now();
        if result.is_err() {
            return self.failed.push(remedy);
        }
        for until in &remedy.fix.proposal.plan.expects {
            if !self.wait.is_zero() && !self.pending.iter().any(|each| each.until == *until) {
                self.pending.push(Pending::unseen(until));
            }
        }
        self.applied.push(remedy);
    }

    async fn verify(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error> {
        self.rounds += 1;
        if !run.writes() {
            return Ok(Some(Outcome::Done));
        }
        if self.has_more {
            return Ok(None);
        }
        Ok(self.await_effect(run).await.err().map(|failure| Outcome::of_failure(run, &failure)))
    }
}

impl Fixing<'_> {
    /// Where nothing is written there is nothing to look at again, so all rounds are planned on copies.
    async fn plan_all_rounds(&mut self, run: &Run<'_>) -> Next {
        let Survey { snapshot, findings, options, .. } = self.survey;
        let packs = run.environment.packs;
        let planning = |view: &View| round::plan_offline(&Context::new(view, packs, options), self.goal, findings);
        let (remedies, left) = run.analyse(snapshot, planning).await;
        self.report.left = left.into_iter().map(|finding| self.with_reason(finding)).collect();
        if remedies.is_empty() { Next::Finish(Outcome::Done) } else { self.round(remedies) }
    }

    fn round(&mut self, batch: Vec<Remedy>) -> Next {
        let mut round = Round::of(self.survey.snapshot.clone(), batch.iter().map(Remedy::proposal).collect());
        for Remedy { finding, .. } in &batch {
            self.proposed.insert(finding.fingerprint.clone(), finding.clone());
            if matches!(self.goal, Goal::Errors { .. }) {
                round.findings.push(finding.clone());
            }
        }
        self.survey.tried.clear();
        self.batch = batch;
        Next::Write(Box::new(round))
    }

    async fn look_again(&mut self, run: &Run<'_>) -> Result<(), Error> {
        let settled: BTreeSet<&String> =
            self.applied.iter().chain(&self.failed).map(|remedy| &remedy.finding.fingerprint).collect();
        let is_wanted = |finding: &Finding| self.goal.covers(finding) && !settled.contains(&finding.fingerprint);
        self.survey.repeat(run, Trials::All, is_wanted).await
    }

    /// Waits until the next look at the whole cluster is due, which is the rarer the longer it has been.
    async fn await_effect(&mut self, run: &Run<'_>) -> Result<(), Failure> {
        let remaining = self.wait.saturating_sub(self.last_round.elapsed());
        let slice = self.last_round.elapsed().min(Duration::from_secs(30)).min(remaining);
        if self.pending.iter().all(|each| each.hopeless) {
            sleep(slice.min(GRACE)).await;
        } else {
            let expects: Vec<Until> = self.pending.iter().map(|each| each.until.clone()).collect();
            self.pending = run.wait(&expects, slice.max(Duration::from_secs(8)).min(remaining)).await?;
        }
        if let Some(time) = run.settles_at() {
            sleep_until(time).await;
        }
        Ok(())
    }

    fn is_over(&mut self, run: &Run<'_>) -> bool {
        let left: Vec<String> = self.left().into_iter().map(|finding| finding.fingerprint.clone()).collect();
        if left != self.left_since.0 {
            self.left_since = (left, Instant::now());
        }
        if self.applied.is_empty() {
            return true;
        }
        // An earlier look would not show a change that is put back a moment later.
        if run.settles_at().is_some_and(|time| self.survey.began < time) {
            return false;
        }
        let is_steady = self.left_since.0.is_empty() || self.left_since.1.elapsed() >= GRACE;
        self.last_round.elapsed() >= self.wait || (is_steady && !self.may_yet_work())
    }

    fn is_settled(&self, finding: &Finding) -> bool {
        self.applied.iter().chain(&self.failed).any(|remedy| remedy.is_for(finding))
    }

    /// The errors, and the chosen findings, that have had no fix.
    fn left(&self) -> Vec<&Finding> {
        let mut left = Vec::new();
        for finding in &self.survey.findings {
            let matters = self.goal.covers(finding) || self.pending.iter().any(|pending| holds_up(finding, pending));
            if matters && !self.is_settled(finding) && !self.is_returning(finding) {
                left.push(finding);
            }
        }
        left
    }

    /// Without a wait, what the fixes are bringing back is still down.
    fn is_returning(&self, finding: &Finding) -> bool {
        let mut expects = self.applied.iter().flat_map(|remedy| &remedy.fix.proposal.plan.expects);
        self.wait.is_zero()
            && expects.any(|until| until.state != State::Gone && finding.objects.contains(&until.object))
    }

    fn persists(&self, remedy: &Remedy) -> bool {
        let is_as_grave = |finding: &Finding| remedy.is_for(finding) && finding.severity >= remedy.finding.severity;
        let should_end_it = remedy.fix.cures || !remedy.fix.put_back.is_empty();
        should_end_it && !self.wait.is_zero() && self.survey.findings.iter().any(is_as_grave)
    }

    fn reverted_of(&self, remedy: &Remedy) -> Vec<Reverted> {
        let is_its = |each: &&Reverted| remedy.fix.proposal.plan.steps.iter().any(|step| step.target == *each.object());
        self.reverted.iter().filter(is_its).cloned().collect()
    }

    fn may_yet_work(&self) -> bool {
        let findings = &self.survey.findings;
        let is_held_up = |pending| findings.iter().any(|each| !self.is_settled(each) && holds_up(each, pending));
        self.pending.iter().any(|pending| !pending.hopeless && !is_held_up(pending))
            || self.applied.iter().any(|remedy| self.persists(remedy) && self.reverted_of(remedy).is_empty())
            || self.sees_less()
    }

    /// A finding that is missing from a poorer read may not be gone.
    fn sees_less(&self) -> bool {
        self.survey.snapshot.coverage.gaps.iter().any(|gap| !self.first_gaps.contains(&gap.resource))
    }

    fn conclude(&mut self) -> Outcome {
        let applied = self.applied.iter().map(|remedy| (remedy.clone(), self.effect_of(remedy))).collect();
        let mut left = Vec::new();
        for finding in self.left() {
            let with_fixes = self.survey.tried.get(&finding.fingerprint).unwrap_or(finding);
            left.push(self.with_reason(with_fixes.clone()));
        }
        // A finding that has vanished between its preview and its fix may only be hidden.
        let openings = openings(&self.survey.snapshot);
        for finding in self.proposed.values().filter(|finding| !self.is_settled(finding)) {
            if openings.iter().any(|(object, _)| finding.objects.contains(object)) {
                left.retain(|(other, _)| other.fingerprint != finding.fingerprint);
                left.push((finding.clone(), Left::OpenElsewhere));
            } else if self.sees_less() && left.iter().all(|(other, _)| other.fingerprint != finding.fingerprint) {
                left.push((finding.clone(), Left::Unseen));
            }
        }
        self.report = Report { applied, left };
        if self.applied.is_empty() && self.failed.is_empty() {
            return Outcome::Unchanged("There is nothing left to fix.".into());
        }
        Outcome::Done
    }

    fn effect_of(&self, remedy: &Remedy) -> Effect {
        let is_its = |each: &&Pending| remedy.fix.proposal.plan.expects.contains(&each.until);
        let pending: Vec<Pending> = self.pending.iter().filter(is_its).cloned().collect();
        if self.wait.is_zero() {
            Effect::NotAwaited
        } else if self.persists(remedy) {
            Effect::Persists(self.reverted_of(remedy))
        } else if !pending.is_empty() {
            Effect::StillWaiting(pending)
        } else if self.sees_less() {
            Effect::Unseen
        } else {
            Effect::Worked
        }
    }

    fn with_reason(&self, finding: Finding) -> (Finding, Left) {
        let reason = match self.goal {
            _ if !self.goal.covers(&finding) => Left::InTheWay,
            _ if self.goal.remedy(&finding).is_some() => Left::StillToDo,
            Goal::Chosen(_) => Left::ChoiceGone,
            Goal::Errors { .. } if finding.fixes.is_empty() => Left::NoFix,
            Goal::Errors { .. } => Left::NeedsDecision,
        };
        (finding, reason)
    }
}

/// Whether the error keeps an object from going, so that waiting for that is pointless.
fn holds_up(finding: &Finding, pending: &Pending) -> bool {
    finding.severity == Severity::Error
        && pending.until.state == State::Gone
        && finding.objects.iter().chain(&finding.affected).any(|object| *object == pending.until.object)
}
