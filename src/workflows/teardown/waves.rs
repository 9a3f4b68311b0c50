//! The rounds of a teardown: read the cluster, plan what is left, delete one wave, and wait until that is gone.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Ending, Halt, Report, analyse};
use crate::apply::Failure;
use crate::model::{Depth, Presence, Snapshot, View};
use crate::plan::{Plan, Until};
use crate::rules::{Context, Options};
use crate::source::Scope;
use crate::waits::deletion::{Agreement, Teardown, Wave};
use crate::waits::{self, Explanation, Verdict};
use crate::workflows::{Error, Event, Next, Outcome, Round, Run, Workflow};

/// How long a wave may take before the cluster is read to see whether it is stuck. It doubles each time.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const RAREST_LOOK: Duration = Duration::from_secs(60);
/// Each costs an analysis, and the rest are mostly alike.
const MAX_EXPLAINED: usize = 5;

pub struct Waves<'a> {
    options: &'a Options,
    agreement: Agreement,
    snapshot: Snapshot,
    /// The wave that is under way or comes next, from 1.
    number: usize,
    /// How many waves follow that one.
    later: usize,
    wave: Wave,
    /// The wave's plans that are still to come. Each takes a round, so that none runs after one that has failed.
    plans: VecDeque<Plan>,
    last_plan: LastPlan,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LastPlan {
    /// None has run yet, or it met a conflict.
    Unfinished,
    Succeeded,
    Failed,
}

impl<'a> Waves<'a> {
    pub fn new(teardown: &Teardown, snapshot: Snapshot, options: &'a Options) -> Waves<'a> {
        Waves {
            options,
            agreement: Agreement::to(teardown, &snapshot),
            snapshot,
            number: 1,
            later: teardown.waves.len().saturating_sub(1),
            wave: Wave::default(),
            plans: VecDeque::new(),
            last_plan: LastPlan::Unfinished,
            ending: None,
        }
    }

    pub fn into_report(self, outcome: Outcome) -> Report {
        let stopped = self.stopped(Halt::Failed);
        Report { outcome, ending: Some(self.ending.unwrap_or(stopped)), snapshot: self.snapshot }
    }

    fn stopped(&self, halt: Halt) -> Ending {
        Ending::Stopped { wave: self.number, untouched_waves: self.later, halt }
    }

    fn end(&mut self, ending: Ending) -> Outcome {
        let outcome = if matches!(ending, Ending::AllGone) { Outcome::Done } else { Outcome::Failed };
        self.ending = Some(ending);
        outcome
    }

    /// Chooses the next wave from the cluster as it is now. `Some` if there is none to run.
    async fn begin_wave(&mut self, run: &Run<'_>) -> Result<Option<Ending>, Error> {
        self.snapshot = run.read(Scope::Full).await?;
        let next = analyse(run, &mut self.snapshot, self.options, &self.agreement.remainder()).await;
        let departures = self.agreement.departures(&next);
        if !departures.is_empty() {
            return Ok(Some(self.stopped(Halt::Changed(departures))));
        }
        let mut waves = self.agreement.waves_left(next).into_iter();
        let Some(wave) = waves.next() else { return self.conclude(run).await.map(Some) };
        self.later = waves.len();
        run.emit(Event::Wave { number: self.number, of: self.number + self.later, size: wave.members.len() });
        self.plans = wave.plans().into();
        self.wave = wave;
        Ok(None)
    }

    /// A deletion counts only once it has lasted.
    async fn conclude(&mut self, run: &Run<'_>) -> Result<Ending, Error> {
        if let Some(time) = run.settles_at()
            && time > Instant::now()
        {
            sleep_until(time).await;
            self.snapshot = run.read(Scope::Full).await?;
        }
        let back = self.agreement.made_again(&self.snapshot);
        Ok(if back.is_empty() { Ending::AllGone } else { Ending::MadeAgain(back) })
    }

    /// `None` once the whole wave is gone. The time allowed counts from the last time that an object went.
    async fn await_wave(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error> {
        let mut left = self.wave.expects();
        let mut last_moved = Instant::now();
        let mut pause = FIRST_LOOK;
        loop {
            let timeout = pause.min(run.settings.wait.saturating_sub(last_moved.elapsed()));
            let pending = match run.wait(&left, timeout).await {
                Ok(pending) if pending.is_empty() => return Ok(None),
                Ok(pending) => pending,
                Err(failure) => return Ok(Some(Outcome::of_failure(run, &failure))),
            };
            if let Some(unseen) = pending.iter().find(|each| each.hopeless) {
                return Ok(Some(Outcome::of_failure(run, &Failure::Failed(format!("cannot tell whether {unseen}")))));
            }
            if pending.len() < left.len() {
                last_moved = Instant::now();
            }
            left = pending.into_iter().map(|each| each.until).collect();
            let is_late = last_moved.elapsed() >= run.settings.wait;
            match self.explain_worst(run, &left).await? {
                Some(worst) if is_late || worst.verdict == Verdict::Stuck => {
                    let left = left.into_iter().map(|until| until.object).collect();
                    let stopped = self.stopped(Halt::Held { explanation: Box::new(worst), left });
                    return Ok(Some(self.end(stopped)));
                }
                // They went while the cluster was being read.
                None if is_late && left.len() <= MAX_EXPLAINED => return Ok(None),
                _ => pause = (pause * 2).min(RAREST_LOOK),
            }
        }
    }

    /// `None` if the first few objects are gone by now.
    async fn explain_worst(&mut self, run: &Run<'_>, left: &[Until]) -> Result<Option<Explanation>, Error> {
        // Not through the run, whose progress bar would flicker over the wait's.
        self.snapshot = run.environment.source.read(Scope::Full).await.map_err(Error::unreadable)?;
        let options = self.options;
        let explain = |view: &View<'_>| {
            let context = Context::new(view, run.environment.packs, options);
            let mut explanations = Vec::new();
            for until in left.iter().take(MAX_EXPLAINED) {
                match view.find(&until.object, Depth::SelectedFields) {
                    Presence::Found(object) => explanations.push(waits::explain(&context.inputs(), object)),
                    Presence::Absent => {}
                    Presence::Unknown => return Err(Error::Unreadable(format!("{} could not be read", until.object))),
                }
            }
            Ok(explanations.into_iter().min_by_key(|explanation| Reverse(explanation.verdict)))
        };
        run.analyse(&mut self.snapshot, explain).await
    }
}

impl Workflow for Waves<'_> {
    async fn plan(&mut self, run: &Run<'_>) -> Result<Next, Error> {
        let goes_on = self.last_plan == LastPlan::Succeeded && !self.plans.is_empty();
        if !goes_on && let Some(ending) = self.begin_wave(run).await? {
            return Ok(Next::Finish(self.end(ending)));
        }
        self.last_plan = LastPlan::Unfinished;
        // The user has agreed to the teardown as a whole, so there is no proposal to ask about.
        let mut round = Round::of(self.snapshot.clone(), Vec::new());
        round.plans.extend(self.plans.pop_front());
        Ok(Next::Write(Box::new(round)))
    }

    fn executed(&mut self, _: usize, result: &Result<(), Failure>) {
        self.last_plan = if result.is_ok() { LastPlan::Succeeded } else { LastPlan::Failed };
    }

    async fn verify(&mut self, run: &Run<'_>) -> Result<Option<Outcome>, Error> {
        if self.last_plan == LastPlan::Failed {
            return Ok(Some(Outcome::Failed));
        }
        if !self.plans.is_empty() {
            return Ok(None);
        }
        if let Some(outcome) = self.await_wave(run).await? {
            return Ok(Some(outcome));
        }
        self.agreement.finish(&self.wave);
        self.number += 1;
        self.later = self.later.saturating_sub(1);
        Ok(None)
    }
}
