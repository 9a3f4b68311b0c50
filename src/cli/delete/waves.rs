//! Deletes wave by wave, and stops at one that sticks.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Args, outlook};
use crate::backends::Workload;
use crate::cli::session::Session;
use crate::cli::write::Writer;
use crate::cli::{Exit, terminal, why};
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, Snapshot, View, kinds};
use crate::plan::{Action, Plan, State, Step, Until};
use crate::render;
use crate::rules::Options;
use crate::source::Scope;
use crate::waits::deletion::{Explanation, Teardown, Verdict, Wave};

/// How long a wave may take before the cluster is read to see whether it is stuck. It doubles each time.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const RAREST_LOOK: Duration = Duration::from_secs(60);
/// Each costs an analysis, and the rest are mostly alike.
const MAX_EXPLAINED: usize = 5;

pub fn plan(wave: &Wave) -> Plan {
    let deletions = wave.members.iter().map(|object| Step::on(object, Action::Delete));
    let mut plan = Plan::of(wave.preparations.iter().cloned().chain(deletions));
    plan.expects = wave.objects().map(|object| Until { object: object.id.clone(), state: State::Gone }).collect();
    plan
}

/// A dry run removes nothing, so a refusal in a later wave may be only for the sake of an earlier one.
pub async fn rehearse(writer: &mut Writer<'_>, snapshot: &Snapshot, teardown: &Teardown) -> Exit {
    let mut exit = Exit::Done;
    for (index, wave) in teardown.waves.iter().enumerate() {
        for step in plan(wave).steps {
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
    /// Plans again after each wave, since controllers make objects meanwhile. What was not agreed to is deleted only
    /// if its namespace or CRD was.
    pub async fn all(&self, writer: &mut Writer<'_>, snapshot: &mut Snapshot, mut teardown: Teardown) -> Result<Exit> {
        let agreed: Vec<ObjectRef> =
            teardown.waves.iter().flat_map(Wave::objects).map(|each| each.id.clone()).collect();
        let mut done: HashSet<ObjectRef> = HashSet::new();
        for number in 1.. {
            // What comes back, as a namespace's default account does, may still go with its container.
            teardown.waves.iter_mut().for_each(|wave| wave.members.retain(|object| !done.contains(&object.id)));
            teardown.waves.retain(|wave| !wave.members.is_empty());
            let Some((wave, later)) = teardown.waves.split_first() else { break };
            terminal::note(format!(
                "Wave {number} of {}: {}",
                number + later.len(),
                count(wave.members.len(), "object")
            ));
            if let Err(failure) = writer.execute(snapshot, &plan(wave)).await {
                return Ok(stopped(writer.fail(&failure), number, later));
            }
            if !self.finish(writer, snapshot, plan(wave).expects).await? {
                return Ok(stopped(Exit::Failed, number, later));
            }
            // An operator that registers its own webhooks makes them again, until it is gone itself.
            if wave.objects().any(|object| Workload::KINDS.iter().any(|kind| object.id.is(kind))) {
                done.retain(|id| id.group != kinds::POLICY.group && !id.is(&kinds::API_SERVICE));
            }
            done.extend(wave.objects().map(|object| object.id.clone()));

            *snapshot = self.session.read(Scope::Full).await?;
            let plan_again = |view: &View<'_>| outlook(view, self.session, self.options, &agreed, false);
            let next = self.session.analyse(snapshot, plan_again).await;
            let unreadable = next.unreadable.iter().filter(|id| !done.contains(id));
            let obstacles: Vec<&ObjectRef> =
                next.teardown.dependents.iter().map(|each| &each.object).chain(unreadable).collect();
            if !obstacles.is_empty() || !next.teardown.cycles.is_empty() {
                let named = listing(obstacles, 3);
                terminal::note(format!("The cluster has changed, and the plan no longer holds. In the way: {named}"));
                return Ok(stopped(Exit::Failed, number, later));
            }
            teardown = next.teardown;
        }
        let back: Vec<&ObjectRef> = agreed.iter().filter(|id| snapshot.get(id).is_some()).collect();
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

fn stopped(exit: Exit, number: usize, later: &[Wave]) -> Exit {
    let untouched = match later.len() {
        0 => String::new(),
        waves => format!(", with {} untouched", count(waves, "later wave")),
    };
    terminal::note(format!("Stopped at wave {number}{untouched}. Run the same command again to resume."));
    exit
}
