//! Deletes wave by wave, and stops at one that sticks.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Args, plan};
use crate::cli::session::Session;
use crate::cli::write::Writer;
use crate::cli::{Exit, terminal, why};
use crate::model::Snapshot;
use crate::model::prose::{count, listing};
use crate::plan::{Plan, Until};
use crate::render;
use crate::rules::Options;
use crate::source::Scope;
use crate::waits::deletion::{Agreement, Teardown};
use crate::waits::{Explanation, Verdict};

/// How long a wave may take before the cluster is read to see whether it is stuck. It doubles each time.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const RAREST_LOOK: Duration = Duration::from_secs(60);
/// Each costs an analysis, and the rest are mostly alike.
const MAX_EXPLAINED: usize = 5;

/// A dry run removes nothing, so a refusal in a later wave may be only for the sake of an earlier one.
pub async fn rehearse(writer: &mut Writer<'_>, snapshot: &Snapshot, teardown: &Teardown) -> Exit {
    let mut exit = Exit::Done;
    for (index, wave) in teardown.waves.iter().enumerate() {
        for step in wave.plans().into_iter().flat_map(|plan| plan.steps) {
            match writer.execute(snapshot, &Plan::of([step])).await {
                Ok(()) => {}
                Err(failure) if index == 0 => exit = writer.fail(&failure),
                Err(failure) => {
                    terminal::note(format!("warning: refused while the earlier waves are there: {failure}"))
                }
            }
        }
    }
    exit
}

pub struct Run<'a> {
    pub args: &'a Args,
    pub session: &'a Session,
    pub options: &'a Options,
    pub next: why::Next,
}

impl Run<'_> {
    /// Plans again before each wave, since the cluster changes meanwhile.
    pub async fn all(&self, writer: &mut Writer<'_>, snapshot: &mut Snapshot, teardown: &Teardown) -> Result<Exit> {
        let mut agreement = Agreement::to(teardown, snapshot);
        let mut untouched = teardown.waves.len();
        for number in 1.. {
            *snapshot = self.session.read(Scope::Full).await?;
            let request = agreement.remainder();
            let next = self.session.analyse(snapshot, |view| plan(view, self.session, self.options, &request)).await;
            let departures = agreement.departures(&next);
            if !departures.is_empty() {
                terminal::show(&render::teardown::departures(&departures));
                return Ok(stopped(Exit::Failed, number, untouched.saturating_sub(1)));
            }
            let waves = agreement.waves_left(next);
            let Some((wave, later)) = waves.split_first() else { break };
            untouched = later.len();
            let size = count(wave.members.len(), "object");
            terminal::note(format!("Wave {number} of {}: {size}", number + untouched));
            for plan in wave.plans() {
                if let Err(failure) = writer.execute(snapshot, &plan).await {
                    return Ok(stopped(writer.fail(&failure), number, untouched));
                }
            }
            if !self.finish(writer, snapshot, wave.expects()).await? {
                return Ok(stopped(Exit::Failed, number, untouched));
            }
            agreement.finish(wave);
        }
        let back = agreement.made_again(snapshot);
        if back.is_empty() {
            terminal::note("All are gone.");
            return Ok(Exit::Done);
        }
        terminal::note(format!("Deleted, but made again by whatever manages them: {}", listing(back, 5)));
        Ok(Exit::Failed)
    }

    /// Whether all went. `--wait` counts from the last time that one did.
    async fn finish(&self, writer: &Writer<'_>, snapshot: &mut Snapshot, mut left: Vec<Until>) -> Result<bool> {
        let (mut moved, mut pause) = (Instant::now(), FIRST_LOOK);
        loop {
            let pending =
                match writer.wait(&left, pause.min(self.args.write.wait.saturating_sub(moved.elapsed()))).await {
                    Ok(pending) if pending.is_empty() => return Ok(true),
                    Ok(pending) => pending,
                    Err(failure) => return Ok(writer.fail(&failure) == Exit::Done),
                };
            if let Some(unseen) = pending.iter().find(|each| each.hopeless) {
                terminal::note(format!("error: cannot tell whether {unseen}"));
                return Ok(false);
            }
            if pending.len() < left.len() {
                moved = Instant::now();
            }
            left = pending.into_iter().map(|each| each.until).collect();
            let is_late = moved.elapsed() >= self.args.write.wait;
            match self.worst(snapshot, &left).await? {
                Some(worst) if is_late || worst.verdict == Verdict::Stuck => {
                    let next = self.next.steps(self.session, snapshot, self.options, &worst).await;
                    terminal::tell(
                        self.args.write.output,
                        &format!("\n{}{next}\n", render::why::explanation(&worst, false)),
                    )?;
                    terminal::note(format!("Still there: {}", listing(left.iter().map(|until| &until.object), 5)));
                    return Ok(false);
                }
                None if is_late && left.len() <= MAX_EXPLAINED => return Ok(true),
                _ => pause = (pause * 2).min(RAREST_LOOK),
            }
        }
    }

    async fn worst(&self, snapshot: &mut Snapshot, left: &[Until]) -> Result<Option<Explanation>> {
        *snapshot = self.session.read_quietly(Scope::Full).await?;
        let mut explanations = Vec::new();
        for until in left.iter().take(MAX_EXPLAINED) {
            explanations.extend(why::ask(self.session, snapshot, self.options, &until.object, false).await?);
        }
        Ok(explanations.into_iter().min_by_key(|each| std::cmp::Reverse(each.verdict)))
    }
}

fn stopped(exit: Exit, number: usize, later: usize) -> Exit {
    let untouched = match later {
        0 => String::new(),
        waves => format!(", with {} untouched", count(waves, "later wave")),
    };
    terminal::note(format!("Stopped at wave {number}{untouched}. Run the same command again to resume."));
    exit
}
