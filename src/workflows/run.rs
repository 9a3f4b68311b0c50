//! One run: all that an action reads and writes, and its entry in the history.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Answer, Error, Event, Frontend, Question};
use crate::apply::journal::{ClusterId, Ending, Header, Record, Store};
use crate::apply::reverse::is_in_force;
use crate::apply::{self, Api, Executor, Failure, Pending, Recorder, Reverted};
use crate::model::prose::listing;
use crate::model::{Snapshot, View};
use crate::packs::Packs;
use crate::plan::{Plan, Until};
use crate::source::{Connection, Scope, Source};

/// A wait of zero skips the wait for the effect, but a step that waits is part of the plan.
const MIN_STEP_TIMEOUT: Duration = Duration::from_secs(10);
/// A quicker read is not reported, which spares a terminal the flicker.
const PROGRESS_DELAY: Duration = Duration::from_millis(250);
const PROGRESS_TICK: Duration = Duration::from_millis(80);

/// What an action works on.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub source: &'a Source,
    pub packs: &'a Packs,
    /// The server that `source` reads. `None` for files.
    pub connection: Option<&'a Connection>,
}

impl<'a> Environment<'a> {
    /// For files, and for a cluster on which a change is previewed, a plan can only be printed.
    pub fn mode(&self, wanted: Mode) -> Mode {
        if self.connection.is_none() || self.source.is_preview() { Mode::Script } else { wanted }
    }

    pub fn api(&self) -> Result<Api<'a>, Error> {
        self.connection.map(Api).ok_or_else(|| Error::Invalid("this needs a live cluster".into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The plan is not about a live cluster alone, so it can only be printed as commands.
    Script,
    ClientDryRun,
    ServerDryRun,
    Write,
}

pub struct Settings {
    /// As far as [`Environment::mode`] allows.
    pub mode: Mode,
    /// How long to wait for a change to take effect. With zero, success only means that the writes were stored.
    pub wait: Duration,
    /// How long a change must last to count, as far as `wait` allows.
    pub settle: Duration,
    /// Turns true when the user wants out.
    pub stop: watch::Receiver<bool>,
}

/// What the history has of a run that has changed something, or has left something open.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub id: String,
    pub is_undoable: bool,
}

pub struct Run<'a> {
    pub environment: Environment<'a>,
    pub settings: Settings,
    frontend: Arc<dyn Frontend>,
    /// For a live cluster: the user's journals, and which cluster this is in them.
    history: Option<(Store, ClusterId)>,
    /// For the modes that send writes.
    executor: Option<Executor<'a>>,
}

impl<'a> Run<'a> {
    /// Also reports what an earlier run has left open in this cluster.
    pub async fn open(
        environment: Environment<'a>,
        mut settings: Settings,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Run<'a>, Error> {
        settings.mode = environment.mode(settings.mode);
        let mut run = Run { environment, settings, frontend, history: None, executor: None };
        if run.mode() == Mode::Script {
            return Ok(run);
        }
        let api = environment.api()?;
        let store = Store::of_user().map_err(Error::journal)?;
        let cluster = api.identity().await.map_err(|error| {
            let (server, context) = (api.cluster().server(), api.cluster().context_name());
            Error::Unreadable(format!("cannot read the cluster at {server} (context {context}): {error}"))
        })?;
        run.report_openings(api, &store, &cluster).await;
        if run.mode() != Mode::ClientDryRun {
            let frontend = Arc::clone(&run.frontend);
            let settings = apply::Settings {
                recorder: run.writes().then(|| Recorder::new(store.clone(), Header::new("", cluster.clone()))),
                timeout: run.settings.wait.max(MIN_STEP_TIMEOUT),
                stop: run.settings.stop.clone(),
                report: Box::new(move |event| frontend.event(Event::Executor(event))),
            };
            run.executor = Some(Executor::new(api, settings));
        }
        run.history = Some((store, cluster));
        Ok(run)
    }

    /// An opening that someone has closed by hand is noted as closed instead.
    async fn report_openings(&self, api: Api<'_>, store: &Store, cluster: &ClusterId) {
        let runs = store.list().unwrap_or_default().runs;
        for run in runs.iter().filter(|run| run.header.cluster.is(cluster)) {
            for entry in run.left_open() {
                match api.find(&entry.write.object, Some(&entry.write.version)).await {
                    Ok(live) if !is_in_force(&entry.write, live.as_ref()) => {
                        // If this fails, the next run looks again.
                        let _ = store.amend(&run.header.id, &[Record::Closed { number: entry.write.number }]);
                    }
                    live => self.emit(Event::LeftOpen { run, entry, is_certain: live.is_ok() }),
                }
            }
        }
    }

    pub fn mode(&self) -> Mode {
        self.settings.mode
    }

    /// Whether this is no dry run of any kind.
    pub fn writes(&self) -> bool {
        self.mode() == Mode::Write
    }

    pub fn emit(&self, event: Event<'_>) {
        self.frontend.event(event);
    }

    pub(super) fn history(&self) -> Result<&(Store, ClusterId), Error> {
        self.history.as_ref().ok_or_else(|| Error::Invalid("this needs a live cluster".into()))
    }

    /// Changes what the history says of the run. It has no effect after the first write.
    pub fn describe(&self, change: impl FnOnce(&mut Header)) {
        if let Some(recorder) = self.recorder() {
            recorder.describe(change);
        }
    }

    /// Lets this run change what these runs have opened for now.
    pub(super) fn may_close(&mut self, runs: Vec<String>) {
        if let Some(executor) = &mut self.executor {
            executor.may_close(runs);
        }
    }

    pub async fn read(&self, scope: Scope) -> Result<Snapshot, Error> {
        self.reading(self.environment.source.read(scope)).await.map_err(Error::unreadable)
    }

    /// Runs `analysis` until all that it needs, and that can be had, is in the snapshot.
    pub async fn analyse<T>(&self, snapshot: &mut Snapshot, analysis: impl Fn(&View<'_>) -> T) -> T {
        self.reading(self.environment.source.analyse(snapshot, analysis)).await
    }

    async fn reading<T>(&self, work: impl Future<Output = T>) -> T {
        let result = while_reading(work, || self.emit(Event::Reading(&self.environment.source.progress))).await;
        self.emit(Event::ReadingEnded);
        result
    }

    /// A dry run needs no consent.
    pub fn ask(&self, question: &Question<'_>) -> Result<Answer, Error> {
        if self.writes() { self.frontend.consent(question) } else { Ok(Answer::Presumed) }
    }

    /// Runs the steps of a plan that was made from `snapshot`, and does not wait for `plan.expects`. Where the mode
    /// only prints, this does nothing.
    pub async fn execute(&mut self, snapshot: &Snapshot, plan: &Plan) -> Result<(), Failure> {
        self.base_on(snapshot);
        self.execute_next(plan).await
    }

    pub(super) fn base_on(&mut self, snapshot: &Snapshot) {
        if let Some(executor) = &mut self.executor {
            executor.base_on(snapshot);
        }
    }

    /// Runs a plan that was made from the same snapshot as the last one.
    pub(super) async fn execute_next(&self, plan: &Plan) -> Result<(), Failure> {
        self.at_work(async |executor| executor.execute(plan).await).await
    }

    /// Waits, nudges what [`Until::nudged`] names, and returns what has not come true.
    pub async fn wait(&self, expects: &[Until], timeout: Duration) -> Result<Vec<Pending>, Failure> {
        self.at_work(async |executor| executor.wait(expects, timeout).await).await
    }

    /// When the last write will have lasted long enough to count.
    pub(super) fn settles_at(&self) -> Option<Instant> {
        Some(self.executor.as_ref()?.last_write()? + self.settings.settle.min(self.settings.wait))
    }

    /// Waits until [`Run::settles_at`], and returns the writes that have not lasted.
    pub(super) async fn reverted(&self) -> Result<Vec<Reverted>, Failure> {
        match (&self.executor, self.settles_at()) {
            (Some(executor), Some(time)) => {
                sleep_until(time).await;
                executor.reverted().await
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Fails unless `expects` come true in time and all that was written lasts. A wait of zero does not even look.
    pub async fn verify(&self, expects: &[Until]) -> Result<(), Failure> {
        if self.settings.wait.is_zero() || !self.writes() {
            return Ok(());
        }
        let pending = self.wait(expects, self.settings.wait).await?;
        if !pending.is_empty() {
            return Err(Failure::Failed(format!("gave up waiting until {}", listing(pending, 5))));
        }
        let reverted = self.reverted().await?;
        if !reverted.is_empty() {
            return Err(Failure::Failed(format!("the change has not lasted: {}", listing(reverted, 5))));
        }
        if !expects.is_empty() {
            self.emit(Event::Reached(expects));
        }
        Ok(())
    }

    async fn at_work<T: Default>(
        &self,
        work: impl AsyncFnOnce(&Executor<'a>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let Some(executor) = &self.executor else { return Ok(T::default()) };
        self.emit(Event::Working);
        let result = work(executor).await;
        self.emit(Event::Idle(self.receipt().as_ref()));
        match result {
            Ok(_) | Err(Failure::Conflict(_)) if self.is_stopped() => Err(Failure::Stopped),
            result => result,
        }
    }

    fn is_stopped(&self) -> bool {
        *self.settings.stop.borrow()
    }

    /// Whether any write may have reached the server, even one that has been taken back since.
    pub fn has_sent(&self) -> bool {
        self.executor.as_ref().is_some_and(Executor::has_sent)
    }

    /// The run's id, once it has a journal.
    pub fn id(&self) -> Option<String> {
        self.recorder()?.id()
    }

    /// `None` while the cluster is certainly as the run found it.
    pub fn receipt(&self) -> Option<Receipt> {
        let recorder = self.recorder().filter(|recorder| recorder.has_effect())?;
        Some(Receipt { id: recorder.id()?, is_undoable: recorder.is_undoable() })
    }

    /// Closes the journal.
    pub fn finish(self, succeeded: bool) -> Option<Receipt> {
        let ending = match succeeded {
            _ if self.is_stopped() => Ending::Interrupted,
            true => Ending::Succeeded,
            false => Ending::Failed,
        };
        self.recorder()?.note(&Record::End { ending });
        self.receipt()
    }

    fn recorder(&self) -> Option<&Recorder> {
        self.executor.as_ref()?.recorder()
    }
}

/// Calls `tick` several times a second for as long as a slow read lasts.
pub async fn while_reading<T>(work: impl Future<Output = T>, mut tick: impl FnMut()) -> T {
    let ticks = async {
        sleep(PROGRESS_DELAY).await;
        loop {
            tick();
            sleep(PROGRESS_TICK).await;
        }
    };
    tokio::select! {
        biased;
        result = work => result,
        never = ticks => never,
    }
}
