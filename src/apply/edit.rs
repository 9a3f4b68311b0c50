//! Edits: lasting ones, repeated ones, and those that are taken back when the plan ends.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::api::{Diagnosis, Request};
use super::give_back::to_give_back;
use super::journal::{Effect, Fields, Record};
use super::lasting::Made;
use super::retry::Retry;
use super::{Executor, Failure};
use crate::model::prose::{count, listing};
use crate::model::{Json, Text};
use crate::plan::managed_fields::{GiveBack, MANAGER, opener};
use crate::plan::patch::{Guard, Patch, Unfit, holds, is_stamped};
use crate::plan::secrecy::journalled_change;
use crate::plan::{Alive, Change, Edit, FieldPath, Step, Until};

/// How often a field is written again for a controller that keeps overwriting it.
pub const MAX_REPEATS: u32 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Lasting,
    Open,
    Nudge,
    /// Takes back an opening or a nudge, whose intent says all there is to journal.
    Close,
}

/// A write that has to be taken back.
#[derive(Clone)]
pub struct TemporaryBypass {
    pub number: u32,
    pub purpose: Purpose,
    pub step: Step,
    back: Edit,
    give_back: Option<GiveBack>,
    /// False while the server has not answered.
    confirmed: bool,
}

impl Executor<'_> {
    pub(super) async fn edit_and_tell(&self, step: &Step, edit: &Edit, purpose: Purpose) -> Result<(), Failure> {
        let wrote = self.edit(step, edit, purpose).await?;
        match purpose {
            Purpose::Open if wrote => self.tell(format!("{} opened for now", step.target)),
            _ if wrote => self.tell(format!("{} patched", step.target)),
            _ if edit.changes.iter().all(|change| change.before == change.after) => (),
            _ => self.tell(format!("{} is already as planned", step.target)),
        }
        Ok(())
    }

    /// Whether anything had to be written.
    pub(super) async fn edit(&self, step: &Step, edit: &Edit, purpose: Purpose) -> Result<bool, Failure> {
        let mut retry = if purpose == Purpose::Close { Retry::insistent() } else { self.retry() };
        let mut guard = Guard::Fields;
        // The resourceVersion at which the last attempt lost a race.
        let mut lost_at: Option<String> = None;
        loop {
            let live = self.read(step, &mut retry).await?;
            let live = live.ok_or_else(|| Failure::Conflict(format!("{} is gone", step.target)))?;
            if matches!(purpose, Purpose::Lasting | Purpose::Open) {
                self.require_unopened(step, &live, &changed_paths(&edit.changes))?;
            }
            let version = live.text("metadata.resourceVersion").map(str::to_owned);
            // A test failed though nothing had moved: this server spells a value otherwise than it sends it.
            if lost_at.is_some() && lost_at == version {
                guard = Guard::Version;
            }
            let patch = Patch::new(&live, edit, guard).map_err(|unfit| match unfit {
                Unfit::Changed(_) => Failure::Conflict(format!("{}: {unfit}", step.target)),
                Unfit::Incomplete(_) => Failure::Failed(format!("{}: {unfit}", step.target)),
            })?;
            if patch.changes.is_empty() {
                return Ok(false);
            } else if guard == Guard::Fields && patch.has_unreliable_tests() {
                guard = Guard::Version;
                continue;
            }
            for required in &edit.requires {
                self.require(required).await?;
            }
            let uid = live.text("metadata.uid").unwrap_or_default();
            let number = self.intend_edit(step, &live, edit, &patch, purpose)?;
            let manager = match self.recorder().and_then(|recorder| recorder.id()) {
                Some(run) if purpose == Purpose::Open => opener(&run),
                _ => MANAGER.to_owned(),
            };
            let request = Request::Patch { operations: patch.operations.clone(), status: edit.status };
            match self.send_as(&manager, step, number, request).await {
                Ok(stored) => {
                    if let Some(number) = number {
                        self.confirm(step, number, &patch, &stored);
                    }
                    match purpose {
                        Purpose::Lasting => self.remember(step, uid, Made::Edited(to_last(edit, &patch, &stored))),
                        Purpose::Open => self.remember(step, uid, Made::Edited(Vec::new())),
                        Purpose::Nudge => return Ok(true),
                        Purpose::Close => (),
                    }
                    return require_stored(step, edit, &patch, &stored).map(|()| true);
                }
                Err(error) => {
                    if error.is_final() {
                        self.memory().openings.retain(|opening| Some(opening.number) != number);
                    }
                    lost_at = if error.is_race() { version } else { None };
                    // A nudge is not worth waiting for.
                    let insists = purpose != Purpose::Nudge || error.is_race();
                    if insists && retry.allows(&error).await {
                        continue;
                    }
                    return Err(match error.ends(step, "patching") {
                        // A conflict would pass for someone else having closed it.
                        Failure::Conflict(what) if purpose == Purpose::Close && error.is_race() => {
                            Failure::Failed(what)
                        }
                        failure => failure,
                    });
                }
            }
        }
    }

    fn intend_edit(
        &self,
        step: &Step,
        live: &Value,
        edit: &Edit,
        patch: &Patch,
        purpose: Purpose,
    ) -> Result<Option<u32>, Failure> {
        let uid = live.text("metadata.uid").unwrap_or_default();
        let takes_fields = purpose != Purpose::Nudge && !edit.status;
        let give_back = if takes_fields { to_give_back(live, changed_paths(&patch.changes)) } else { None };
        let fields = Fields {
            owners: give_back.clone().unwrap_or_default().owners,
            changes: patch.changes.iter().map(|change| journalled_change(&step.target, change)).collect(),
            status: edit.status,
            places: patch.places.clone(),
            requires: edit.requires.clone(),
            undo_requires: edit.undo_requires.clone(),
            undo: edit.undo.iter().map(|change| journalled_change(&step.target, change)).collect(),
            redo: edit.changes.iter().filter(|change| is_stamped(change)).cloned().collect(),
        };
        let number = match purpose {
            Purpose::Close => return Ok(None),
            Purpose::Lasting => return self.intend(step, uid, Effect::Edit(fields)),
            Purpose::Open => self.intend(step, uid, Effect::Open(fields))?,
            Purpose::Nudge => self.intend(step, uid, Effect::Nudge(fields))?,
        };
        let changes = patch.changes.iter().rev().map(Change::reversed).collect();
        let back = Edit { changes, status: edit.status, places: patch.places.clone(), ..Edit::default() };
        let step = Step { uid: uid.into(), ..step.clone() };
        self.memory().openings.extend(number.map(|number| TemporaryBypass {
            number,
            purpose,
            step,
            back,
            give_back,
            confirmed: false,
        }));
        Ok(number)
    }

    /// Journals the values that the server really stored, since those are what `undo` will find.
    fn confirm(&self, step: &Step, number: u32, patch: &Patch, answer: &Value) {
        let stored = patch.changes.iter().filter_map(|change| {
            let after = change.path.get(answer);
            let differs = after != change.path.get(&patch.result);
            differs.then(|| Change { path: change.path.clone(), before: None, after: after.cloned() })
        });
        let stored = stored.map(|change| journalled_change(&step.target, &change)).collect();
        self.record(&Record::Written { number, uid: None, stored });
        if let Some(opening) = self.memory().openings.iter_mut().find(|each| each.number == number) {
            opening.confirmed = true;
        }
    }

    async fn require(&self, Alive { object, uid }: &Alive) -> Result<(), Failure> {
        let live = self.api.find(object, None).await;
        let live = live.map_err(|error| Failure::Failed(format!("reading {object}: {error}")))?;
        match is_lost(live.as_ref(), uid) {
            Some(how) => Err(Failure::Conflict(format!("{object} {how}"))),
            None => Ok(()),
        }
    }

    /// Writes the fields whenever their controller has overwritten them, until the state is reached.
    pub(super) async fn edit_until(&self, step: &Step, edit: &Edit, until: &Until) -> Result<(), Failure> {
        let (deadline, mut writes) = (Instant::now() + self.settings.timeout, 0);
        let mut has_nudged = false;
        while let Some(pending) = self.pending(until).await {
            if Instant::now() > deadline || writes >= MAX_REPEATS {
                return Err(Failure::Failed(format!(
                    "gave up after {}, waiting until {pending}",
                    count(writes as usize, "write")
                )));
            }
            self.show_waiting(&[pending]);
            let Some(live) = self.read(step, &mut self.retry()).await? else { break };
            let mut edit = edit.clone();
            for change in edit.changes.iter_mut().filter(|change| change.before != change.after) {
                change.before = change.path.get(&live).cloned();
            }
            let is_as_required = Patch::new(&live, &edit, Guard::Fields).is_ok();
            match self.edit(step, &edit, Purpose::Lasting).await {
                Ok(wrote) => {
                    writes += u32::from(wrote);
                    // An earlier step may have written the same fields, for another object that waits on them.
                    if (wrote || !has_nudged) && until.object != step.target {
                        self.nudge_quietly(&until.object).await;
                        has_nudged = true;
                    }
                }
                Err(Failure::Conflict(_)) if is_as_required => (),
                Err(failure) => return Err(failure),
            }
            sleep(Duration::from_millis(250)).await;
        }
        self.tell(format!("{} patched {}", step.target, count(writes as usize, "time")));
        Ok(())
    }

    /// Takes back every opening and nudge, the last one first.
    pub(super) async fn close_all(&self) -> Result<(), Failure> {
        let (openings, mut still_open) = (self.memory().openings.clone(), Vec::new());
        for opening in openings.iter().rev() {
            match (self.close(opening).await, opening.purpose) {
                (Ok(()), _) => (),
                (Err(failure), Purpose::Nudge) => self.warn(format!("a nudge's annotation is left: {failure}")),
                (Err(failure), _) => still_open.push(format!("{} is STILL OPEN: {failure}", opening.step.target)),
            }
        }
        if still_open.is_empty() { Ok(()) } else { Err(Failure::Failed(listing(still_open, usize::MAX))) }
    }

    pub(super) async fn close(&self, opening: &TemporaryBypass) -> Result<(), Failure> {
        let TemporaryBypass { number, purpose, step, back, give_back, confirmed } = opening;
        let closed = self.edit(step, back, Purpose::Close).await;
        self.memory().openings.retain(|each| each.number != *number);
        match closed {
            // An unanswered write may yet arrive, so the journal keeps the doubt.
            Ok(false) if !confirmed => return Ok(()),
            Ok(_) if *purpose == Purpose::Open => self.tell(format!("{} closed again", step.target)),
            Err(Failure::Conflict(what)) if *purpose == Purpose::Open => {
                self.warn(format!("{what}, so it is left as it is now"));
            }
            Ok(_) | Err(Failure::Conflict(_)) => (),
            Err(failure) => return Err(failure),
        }
        self.record(&Record::Closed { number: *number });
        if let Some(give_back) = give_back
            && let Err(failure) = self.give_back(step, give_back).await
        {
            self.warn(format!("the next server-side apply of {} may need --force-conflicts: {failure}", step.target));
        }
        Ok(())
    }
}

fn changed_paths(changes: &[Change]) -> Vec<FieldPath> {
    changes.iter().filter(|change| change.before != change.after).map(|change| change.path.clone()).collect()
}

/// The fields that should keep the values that the server has stored. A status is its controller's to write again.
fn to_last(edit: &Edit, patch: &Patch, stored: &Value) -> Vec<(FieldPath, Option<Value>)> {
    if edit.status || edit.repeat_until.is_some() || edit.is_taken_over {
        return Vec::new();
    }
    patch.changes.iter().map(|change| (change.path.clone(), change.path.get(stored).cloned())).collect()
}

/// The server answers "OK" to a write whose change a mutating webhook, a default or a schema has taken out again.
fn require_stored(step: &Step, edit: &Edit, patch: &Patch, stored: &Value) -> Result<(), Failure> {
    // When the last finalizer goes, the answer may be the object as it was before.
    let is_terminating = stored.text("metadata.deletionTimestamp").is_some();
    let finalizers = FieldPath::of("metadata.finalizers");
    for change in &patch.changes {
        if edit.repeat_until.is_some() || (is_terminating && change.path.0.starts_with(&finalizers.0)) {
            continue;
        }
        let value = change.path.get(stored);
        if holds(change.before.as_ref(), value) && !holds(change.after.as_ref(), value) {
            return Err(Failure::Failed(format!(
                "the server accepted the write to {}, but did not store {}: a mutating webhook, a default or the \
                 schema has put it back",
                step.target, change.path
            )));
        }
    }
    Ok(())
}

/// Why an object no longer counts as alive, if it does not.
pub fn is_lost(live: Option<&Value>, uid: &Text) -> Option<&'static str> {
    match live {
        None => Some("is gone"),
        Some(live) if live.text("metadata.uid") != Some(uid) => Some("has been replaced by another of that name"),
        Some(live) => live.text("metadata.deletionTimestamp").map(|_| "is being deleted"),
    }
}
