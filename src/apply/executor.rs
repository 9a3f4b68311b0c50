//! Runs a plan's steps in order, and closes what they opened.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::api::{Api, Diagnosis, Request, Sending};
use super::edit::{Purpose, TemporaryBypass};
use super::journal::{Effect, Record};
use super::lasting::{Made, Written};
use super::retry::Retry;
use super::{Event, Failure, Recorder};
use crate::model::{Json, ObjectRef, Snapshot, Text, kinds};
use crate::plan::managed_fields::MANAGER;
use crate::plan::{Action, Plan, Step, Until, Wake};
use crate::probe::{self, Via};
use crate::source::ApiError;

/// How long [`Action::DoneIf`] gives the cluster.
const SHORT_WAIT: Duration = Duration::from_secs(15);

pub struct Settings {
    /// `None` asks the server for a dry run of each write.
    pub recorder: Option<Recorder>,
    /// How long a step may wait.
    pub timeout: Duration,
    /// Turns true when the user wants out.
    pub stop: watch::Receiver<bool>,
    pub report: Box<dyn Fn(Event) + Send + Sync>,
}

/// One run, of any number of plans.
pub struct Executor<'a> {
    pub(super) api: Api<'a>,
    pub(super) settings: Settings,
    /// What the plans were made from.
    pub(super) basis: Snapshot,
    /// The runs whose openings this one may close.
    pub(super) closes: Vec<String>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub written: HashMap<ObjectRef, Written>,
    /// When the run last wrote something that should last.
    pub last_write: Option<Instant>,
    /// The writes that have been sent for real and not refused.
    pub sent: usize,
    pub created: HashMap<ObjectRef, Text>,
    pub openings: Vec<TemporaryBypass>,
    /// When the run last changed something that admission looks at.
    pub admission_changed: Option<Instant>,
    /// When each object that is waited for was last nudged, and how often since anything moved.
    pub nudged: HashMap<ObjectRef, (Instant, u32)>,
    /// Those of the plans so far.
    pub wakes: HashMap<ObjectRef, Wake>,
}

impl<'a> Executor<'a> {
    pub fn new(api: Api<'a>, settings: Settings) -> Executor<'a> {
        Executor { api, settings, basis: Snapshot::default(), closes: Vec::new(), memory: Mutex::default() }
    }

    /// The following plans were made from this snapshot.
    pub fn base_on(&mut self, basis: &Snapshot) {
        self.basis = basis.clone();
        for written in self.memory().written.values_mut() {
            written.is_new = false;
        }
    }

    pub fn may_close(&mut self, runs: Vec<String>) {
        self.closes = runs;
    }

    /// Whether any write may have reached the server, even one that has been taken back since.
    pub fn has_sent(&self) -> bool {
        self.memory().sent > 0
    }

    pub fn recorder(&self) -> Option<&Recorder> {
        self.settings.recorder.as_ref()
    }

    /// Runs the steps. It does not wait for `plan.expects`.
    pub async fn execute(&self, plan: &Plan) -> Result<(), Failure> {
        if let Some(step) = plan.steps.iter().find(|step| step.target.cluster.is_some()) {
            return Err(Failure::Failed(format!("{} is not in this cluster: use --context", step.target)));
        }
        if self.is_dry() {
            return self.rehearse(plan).await;
        }
        self.unless_stopped(self.require_facts(&plan.rests_on)).await??;
        self.memory().wakes.extend(plan.wakes.clone());
        let mut left = plan.steps.as_slice();
        let mut ended = Ok(());
        while let Some(step) = left.first() {
            let in_bulk = left.iter().take_while(|step| self.is_bulk_deletion(step)).count();
            let (now, later) = left.split_at(in_bulk.max(1));
            // An opening or creation that is abandoned in flight could land after its clean-up.
            let result = match step.action {
                _ if *self.settings.stop.borrow() => Err(Failure::Stopped),
                _ if in_bulk > 0 => {
                    self.unless_stopped(self.delete_all(now)).await.and_then(|result| result.map(|()| Next::Continue))
                }
                Action::Open(_) | Action::Create(_) => self.step(step).await,
                _ => self.unless_stopped(self.step(step)).await.and_then(|result| result),
            };
            match result {
                Ok(Next::Continue) => {
                    left = later;
                    continue;
                }
                Ok(Next::Done) => (),
                Err(failure) => {
                    ended = Err(failure);
                    self.remove_placeholders(left.iter()).await;
                }
            }
            break;
        }
        (self.settings.report)(Event::Waiting(&[]));
        let closed = self.close_all().await;
        closed.and(ended)
    }

    async fn step(&self, step: &Step) -> Result<Next, Failure> {
        match &step.action {
            Action::Edit(edit) => match &edit.repeat_until {
                Some(until) if !self.is_dry() => self.edit_until(step, edit, until).await?,
                _ => self.edit_and_tell(step, edit, Purpose::Lasting).await?,
            },
            Action::Open(edit) => self.edit_and_tell(step, edit, Purpose::Open).await?,
            Action::Create(body) => self.create(step, body).await?,
            Action::Delete => self.delete(step).await?,
            Action::GiveBack(give_back) => {
                if self.give_back(step, give_back).await? {
                    self.tell(format!("{} has its former field managers again", step.target));
                }
            }
            Action::Nudge | Action::Wait(_) | Action::DoneIf(_) | Action::Probe if self.is_dry() => (),
            Action::Nudge => self.nudge_step(step).await,
            Action::Wait(state) => {
                let until = Until { object: step.target.clone(), state: state.clone() };
                if let Some(pending) = self.poll(&[until], self.settings.timeout).await.first() {
                    return Err(Failure::Failed(format!("gave up waiting until {pending}")));
                }
            }
            Action::Probe => {
                let (client, via) = (self.api.0.client(), Via::for_server(self.api.cluster().server()));
                let probed = probe::require_all(&client, via, &step.version).await;
                probed.map_err(|error| Failure::Failed(format!("{error:#}")))?;
                self.tell("every ExtensionConfig answers".into());
            }
            Action::DoneIf(all) => {
                if self.poll(all, SHORT_WAIT).await.is_empty() {
                    self.tell("that was enough: the remaining steps are not needed".into());
                    return Ok(Next::Done);
                }
            }
        }
        Ok(Next::Continue)
    }

    /// A dry run stores nothing, so a step that builds on an earlier one cannot be tried.
    async fn rehearse(&self, plan: &Plan) -> Result<(), Failure> {
        for step in &plan.steps {
            let builds_on_another = {
                let memory = self.memory();
                memory.admission_changed.is_some() || memory.written.contains_key(&step.target)
            };
            match self.step(step).await {
                Err(failure) if builds_on_another => self.warn(format!(
                    "{} could not be tried, as a dry run does not store the steps before it: {failure}",
                    step.target
                )),
                Err(failure) => return Err(failure),
                Ok(_) => (),
            }
        }
        Ok(())
    }

    /// An object that a plan creates only to delete it again must not outlast the plan. Containers are spared: their
    /// deletion takes other objects along.
    async fn remove_placeholders(&self, remaining: impl Iterator<Item = &Step>) {
        for step in remaining.filter(|step| step.action == Action::Delete && step.uid.is_empty()) {
            let is_container = step.target.is(&kinds::NAMESPACE) || step.target.is(&kinds::CRD);
            let is_ours = self.memory().created.contains_key(&step.target);
            if is_ours
                && !is_container
                && let Err(failure) = self.delete(step).await
            {
                self.warn(format!("{} was created for now, and is still there: {failure}", step.target));
            }
        }
    }

    pub(super) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let mut stop = self.settings.stop.clone();
        tokio::select! {
            biased;
            true = async { stop.wait_for(|stopped| *stopped).await.is_ok() } => Err(Failure::Stopped),
            result = work => Ok(result),
        }
    }

    /// The step's target, if it exists. Another incarnation than the step's is a conflict.
    pub(super) async fn read(&self, step: &Step, retry: &mut Retry) -> Result<Option<Value>, Failure> {
        let live = loop {
            match self.api.cluster().get(&step.target, &step.version).await {
                Ok(live) => break live,
                Err(error) if error.is_passing() && retry.allows(&error).await => (),
                Err(error) => return Err(Failure::Failed(format!("reading {}: {error}", step.target))),
            }
        };
        let wanted = Some(step.uid.clone()).filter(|uid| !uid.is_empty());
        let wanted = wanted.or_else(|| self.memory().created.get(&step.target).cloned());
        match (live, wanted) {
            (Some(live), Some(uid)) if live.text("metadata.uid") != Some(&uid) => {
                Err(Failure::Conflict(format!("{} has been replaced by another of that name", step.target)))
            }
            (live, _) => Ok(live),
        }
    }

    /// Journals a write, unless this is a dry run.
    pub(super) fn intend(&self, step: &Step, uid: &str, effect: Effect) -> Result<Option<u32>, Failure> {
        let number = self.recorder().map(|recorder| recorder.intend(step, uid, effect)).transpose();
        number.map_err(|error| Failure::Failed(format!("{error:#}")))
    }

    /// Sends a write. A refusal is journalled here; success is left to the caller, who knows what to say of it.
    pub(super) async fn send(&self, step: &Step, number: Option<u32>, request: Request) -> Result<Value, ApiError> {
        self.send_as(MANAGER, step, number, request).await
    }

    pub(super) async fn send_as(
        &self,
        manager: &str,
        step: &Step,
        number: Option<u32>,
        request: Request,
    ) -> Result<Value, ApiError> {
        if self.is_dry() {
            return self.api.write(step, request, Sending::DryRun).await;
        }
        self.memory().sent += 1;
        let answer = self.api.write(step, request, Sending::As(manager)).await;
        if answer.as_ref().is_err_and(Diagnosis::is_final) {
            self.memory().sent -= 1;
            if let Some(number) = number {
                self.record(&Record::Refused { number });
            }
        }
        answer
    }

    pub(super) fn remember(&self, step: &Step, uid: &str, made: Made) {
        self.note_written(step, uid, made);
        let is_new = matches!(step.action, Action::Create(_));
        if is_new || step.target.group == kinds::POLICY.group || is_consulted_by_admission(step) {
            self.memory().admission_changed = Some(Instant::now());
        }
    }

    pub(super) fn retry(&self) -> Retry {
        Retry::new(self.memory().admission_changed.filter(|_| !self.is_dry()))
    }

    pub(super) fn record(&self, record: &Record) {
        self.recorder().into_iter().for_each(|recorder| recorder.note(record));
    }

    pub(super) fn tell(&self, text: String) {
        (self.settings.report)(Event::Did(if self.is_dry() { text + " (server dry run)" } else { text }));
    }

    pub(super) fn warn(&self, text: String) {
        (self.settings.report)(Event::Warning(text));
    }

    pub(super) fn is_dry(&self) -> bool {
        self.settings.recorder.is_none()
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Next {
    Continue,
    Done,
}

/// A namespace's labels decide which webhooks are called, a Service where, and a CRD how its objects are converted.
fn is_consulted_by_admission(step: &Step) -> bool {
    step.action != Action::Delete && [kinds::NAMESPACE, kinds::SERVICE, kinds::CRD].iter().any(|k| step.target.is(k))
}
