//! Applies rounds of fixes, and looks at the cluster again until it agrees that they worked.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::round::{self, Goal, MAX_ROUNDS, Remedy};
use crate::apply::{Failure, Pending};
use crate::cli::session::Session;
use crate::cli::write::{self, MAX_CONFLICTS, Mode, Writer};
use crate::cli::{Exit, terminal};
use crate::engine;
use crate::model::prose::{count, listing};
use crate::model::{Gap, Snapshot, View};
use crate::plan::{Proposal, State, Until};
use crate::render::{self, printable};
use crate::rules::{Context, Finding, Options, Severity};
use crate::source::Scope;

/// How long an error must outlast the fixes before it counts as left, and not as about to end.
const GRACE: Duration = Duration::from_secs(4);

pub struct FixRun<'a> {
    session: &'a Session,
    options: Options,
    timeout: Duration,
    /// The command line that takes a finding's id.
    command: String,
    pub snapshot: Snapshot,
    pub findings: Vec<Finding>,
    /// The findings whose fixes have been tried on the cluster as it is since the last write, with those fixes.
    tried: HashMap<String, Finding>,
    applied: Vec<Remedy>,
    failed: Vec<Remedy>,
    pending: Vec<Pending>,
    conflicts: usize,
}

impl<'a> FixRun<'a> {
    pub fn new(
        session: &'a Session,
        options: Options,
        snapshot: Snapshot,
        timeout: Duration,
        command: String,
    ) -> FixRun<'a> {
        let (findings, tried, applied, failed, pending) = Default::default();
        FixRun { session, options, timeout, command, snapshot, findings, tried, applied, failed, pending, conflicts: 0 }
    }

    /// Finds the snapshot's findings, and tries the fixes of the first `most` that are `wanted` and not tried yet.
    pub async fn survey(&mut self, most: usize, wanted: impl Fn(&Finding) -> bool) {
        let (packs, options, tried) = (&self.session.packs, &self.options, &self.tried);
        let is_due = |finding: &Finding| wanted(finding) && !tried.contains_key(&finding.fingerprint);
        let plain = |view: &View| engine::findings(&Context::new(view, packs, options));
        self.findings = self.session.analyse(&mut self.snapshot, plain).await;
        // Trying fixes is the costly part, and while waiting there is mostly nothing new to try.
        if self.findings.iter().any(is_due) {
            let check = |view: &View| engine::check_where(&Context::new(view, packs, options), most, is_due);
            self.findings = self.session.analyse(&mut self.snapshot, check).await;
        }
        let new: Vec<Finding> =
            self.findings.iter().filter(|each| is_due(each) && !each.fixes_untried).cloned().collect();
        self.tried.extend(new.into_iter().map(|finding| (finding.fingerprint.clone(), finding)));
    }

    pub async fn follow(&mut self, goal: &Goal, writer: &mut Writer<'_>) -> Result<Exit> {
        if writer.mode != Mode::Write {
            return self.rehearse(goal, writer).await;
        }
        let old_gaps = self.snapshot.coverage.gaps.clone();
        let (mut rounds, mut written, mut left_since) = (0, Instant::now(), (Vec::new(), Instant::now()));
        loop {
            let remedies: Vec<Remedy> = self.findings.iter().filter_map(|finding| goal.remedy(finding)).collect();
            let mut has_more = false;
            if !remedies.is_empty() && rounds < MAX_ROUNDS {
                let (packs, options) = (&self.session.packs, &self.options);
                let batching = |view: &View| round::batch(&Context::new(view, packs, options), &remedies);
                let batch = self.session.analyse(&mut self.snapshot, batching).await;
                if let Some(exit) = self.apply(goal, writer, batch).await? {
                    return Ok(exit);
                }
                has_more = remedies.iter().any(|remedy| !self.is_settled(&remedy.finding));
                (rounds, written) = (rounds + 1, Instant::now());
            } else {
                let left: Vec<String> =
                    self.left(goal).into_iter().map(|finding| finding.fingerprint.clone()).collect();
                if left != left_since.0 {
                    left_since = (left, Instant::now());
                }
                let is_steady = left_since.0.is_empty() || left_since.1.elapsed() >= GRACE;
                let is_over = self.applied.is_empty() || written.elapsed() >= self.timeout;
                if is_over || (is_steady && !self.may_yet_work(&old_gaps)) {
                    return Ok(self.conclude(goal, &old_gaps));
                }
            }
            if !has_more && let Err(failure) = self.wait(writer, written).await {
                return Ok(writer.fail(&failure));
            }
            self.snapshot = self.session.read(Scope::Full).await?;
            let settled: BTreeSet<String> = self.settled().map(|remedy| remedy.finding.fingerprint.clone()).collect();
            self.survey(usize::MAX, |finding| goal.covers(finding) && !settled.contains(&finding.fingerprint)).await;
        }
    }

    /// Where nothing is written there is nothing to look at again, so all rounds are planned on copies.
    async fn rehearse(&mut self, goal: &Goal, writer: &mut Writer<'_>) -> Result<Exit> {
        let (packs, options, findings) = (&self.session.packs, &self.options, &self.findings);
        let foresight = |view: &View| round::plan_offline(&Context::new(view, packs, options), goal, findings);
        let (remedies, left) = self.session.analyse(&mut self.snapshot, foresight).await;
        if self.offer(goal, writer, &remedies)?.is_none() {
            for remedy in &remedies {
                if let Err(failure) = writer.execute(&self.snapshot, &remedy.fix.plan).await {
                    return Ok(writer.fail(&failure));
                }
            }
        }
        name_left(goal, &self.command, &left.iter().collect::<Vec<_>>());
        Ok(if left.is_empty() { Exit::Done } else { Exit::Failed })
    }

    fn offer(&self, goal: &Goal, writer: &mut Writer<'_>, remedies: &[Remedy]) -> Result<Option<Exit>> {
        for remedy in remedies.iter().filter(|_| matches!(goal, Goal::Errors { .. })) {
            terminal::show(&(render::findings::headline(&remedy.finding) + "\n"));
        }
        writer.offer(&self.snapshot, &remedies.iter().map(Remedy::proposal).collect::<Vec<Proposal>>())
    }

    /// `Some` ends the command. A fix that fails does not hold up the others.
    async fn apply(&mut self, goal: &Goal, writer: &mut Writer<'_>, batch: Vec<Remedy>) -> Result<Option<Exit>> {
        if let Some(exit) = self.offer(goal, writer, &batch)? {
            return Ok(Some(exit));
        }
        self.tried.clear();
        for remedy in batch {
            match writer.execute(&self.snapshot, &remedy.fix.plan).await {
                Ok(()) => {
                    let expects = remedy.fix.plan.expects.iter().filter(|_| !self.timeout.is_zero());
                    let new = expects.filter(|until| !self.pending.iter().any(|each| each.until == **until));
                    let new: Vec<Pending> = new.map(Pending::unseen).collect();
                    self.pending.extend(new);
                    self.applied.push(remedy);
                }
                Err(Failure::Conflict(what)) if self.conflicts < MAX_CONFLICTS => {
                    self.conflicts += 1;
                    write::replanning(&what);
                    break;
                }
                Err(Failure::Stopped) => return Ok(Some(Exit::Failed)),
                Err(failure) => {
                    writer.fail(&failure);
                    self.failed.push(remedy);
                }
            }
        }
        Ok(None)
    }

    /// Waits until the next look at the whole cluster is due, which is the rarer the longer it has been.
    async fn wait(&mut self, writer: &Writer<'_>, written: Instant) -> Result<(), Failure> {
        let remaining = self.timeout.saturating_sub(written.elapsed());
        let slice = written.elapsed().min(Duration::from_secs(30)).min(remaining);
        if self.pending.iter().all(|each| each.hopeless) {
            sleep(slice.min(GRACE)).await;
            return Ok(());
        }
        let expects: Vec<Until> = self.pending.iter().map(|each| each.until.clone()).collect();
        self.pending = writer.wait(&expects, slice.max(Duration::from_secs(8)).min(remaining)).await?;
        Ok(())
    }

    fn settled(&self) -> impl Iterator<Item = &Remedy> {
        self.applied.iter().chain(&self.failed)
    }

    fn is_settled(&self, finding: &Finding) -> bool {
        self.settled().any(|remedy| remedy.is_for(finding))
    }

    /// The errors, and the chosen findings, that have had no fix.
    fn left(&self, goal: &Goal) -> Vec<&Finding> {
        let is_left = |finding: &&Finding| goal.covers(finding) || self.pending.iter().any(|it| holds_up(finding, it));
        // Without a wait, what the fixes are bringing back is still down.
        let expects = || self.applied.iter().flat_map(|remedy| &remedy.fix.plan.expects);
        let is_returning = |finding: &Finding| {
            self.timeout.is_zero()
                && expects().any(|until| until.state != State::Gone && finding.objects.contains(&until.object))
        };
        self.findings.iter().filter(|it| is_left(it) && !self.is_settled(it) && !is_returning(it)).collect()
    }

    fn persists(&self, remedy: &Remedy) -> bool {
        let is_as_grave = |finding: &Finding| remedy.is_for(finding) && finding.severity >= remedy.finding.severity;
        remedy.fix.cures && !self.timeout.is_zero() && self.findings.iter().any(is_as_grave)
    }

    fn may_yet_work(&self, old_gaps: &BTreeSet<Gap>) -> bool {
        let is_held_up = |each: &Pending| self.findings.iter().any(|it| !self.is_settled(it) && holds_up(it, each));
        self.pending.iter().any(|each| !each.hopeless && !is_held_up(each))
            || self.applied.iter().any(|remedy| self.persists(remedy))
            || self.is_blinder_than(old_gaps)
    }

    /// A finding that is missing from a poorer read may not be gone.
    fn is_blinder_than(&self, old_gaps: &BTreeSet<Gap>) -> bool {
        self.snapshot.coverage.gaps.iter().any(|gap| !old_gaps.iter().any(|old| old.resource == gap.resource))
    }

    fn conclude(&self, goal: &Goal, old_gaps: &BTreeSet<Gap>) -> Exit {
        let mut is_done = self.failed.is_empty();
        for remedy in &self.applied {
            let name = format!("{} {}", remedy.finding.rule, remedy.finding.id);
            let is_own = |each: &&Pending| remedy.fix.plan.expects.contains(&each.until);
            let pending: Vec<&Pending> = self.pending.iter().filter(is_own).collect();
            let doubt = match () {
                () if self.timeout.is_zero() => None,
                () if self.persists(remedy) => Some("the finding is still there".to_owned()),
                () if !pending.is_empty() => Some(format!("it is not yet so that {}", listing(pending, 5))),
                () if self.is_blinder_than(old_gaps) => Some("the cluster could not be read again in full".to_owned()),
                () => None,
            };
            is_done &= doubt.is_none();
            terminal::note(match doubt {
                Some(doubt) => format!("error: the fix for {name} was applied, but {doubt}"),
                None if self.timeout.is_zero() => {
                    format!("Applied the fix for {name}, without waiting for its effect.")
                }
                None if remedy.fix.cures => format!("Fixed {name}."),
                None => format!("The first aid for {name} has worked; its cause is still there."),
            });
        }
        let left: Vec<&Finding> =
            self.left(goal).into_iter().map(|it| self.tried.get(&it.fingerprint).unwrap_or(it)).collect();
        name_left(goal, &self.command, &left);
        if is_done && left.is_empty() { Exit::Done } else { Exit::Failed }
    }
}

/// Whether the error keeps an object from going, so that waiting for that is pointless.
fn holds_up(finding: &Finding, pending: &Pending) -> bool {
    finding.severity == Severity::Error
        && pending.until.state == State::Gone
        && finding.objects.iter().chain(&finding.affected).any(|object| *object == pending.until.object)
}

fn name_left(goal: &Goal, command: &str, left: &[&Finding]) {
    if !left.is_empty() {
        terminal::note(format!("{} left:", count(left.len(), "finding")));
    }
    for finding in left {
        let command = format!("{command} {}", finding.id);
        let next = match (goal, finding.fixes.is_empty()) {
            (Goal::Errors { .. }, false) if goal.remedy(finding).is_some() => vec![format!("Still to do: {command}")],
            (Goal::Errors { .. }, false) => vec![format!("This needs your decision: {command}")],
            (Goal::Errors { .. }, true) if goal.covers(finding) => {
                ["extguard has no fix to offer.".to_owned()].into_iter().chain(finding.advice.clone()).collect()
            }
            _ if goal.covers(finding) => vec![format!("The chosen fix no longer applies. Choose again: {command}")],
            _ => vec![format!("Next: {command}")],
        };
        let lines = next.iter().map(|line| format!("  {}\n", printable(line)));
        terminal::show(&(render::findings::headline(finding) + "\n" + &lines.collect::<String>()));
    }
}
