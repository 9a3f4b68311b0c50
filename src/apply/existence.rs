//! Creations and deletions.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::api::{Diagnosis, Request};
use super::give_back::to_give_back;
use super::journal::{Effect, Record};
use super::lasting::Made;
use super::{Executor, Failure};
use crate::model::Json;
use crate::model::json::has_omissions;
use crate::plan::managed_fields::MANAGER;
use crate::plan::secrecy::{copy_for_journal, is_copied};
use crate::plan::{FieldPath, Step};

/// How far this machine's clock may be from the API server's.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);

impl Executor<'_> {
    pub(super) async fn create(&self, step: &Step, body: &Value) -> Result<(), Failure> {
        if has_omissions(body) {
            return Err(Failure::Failed(format!("the new {} has parts that were not read", step.target)));
        }
        self.memory().created.remove(&step.target);
        let any_incarnation = Step { uid: Default::default(), ..step.clone() };
        let (mut retry, mut unanswered) = (self.retry(), None);
        let (number, created) = loop {
            match (self.read(&any_incarnation, &mut retry).await?, unanswered) {
                (Some(live), Some((number, time))) if was_created_by_us(&live, time) => break (number, live),
                (Some(_), _) => return Err(Failure::Conflict(format!("{} exists already", step.target))),
                (None, _) => (),
            }
            let number = self.intend(step, &step.uid, Effect::Create)?;
            match self.send(step, number, Request::Create(body.clone())).await {
                Ok(created) => break (number, created),
                Err(error) if !retry.allows(&error).await => return Err(error.ends(step, "creating")),
                Err(error) if error.is_final() => (),
                Err(_) => unanswered = Some((number, Timestamp::now())),
            }
        };
        let uid = created.text("metadata.uid").unwrap_or_default();
        if let Some(number) = number {
            self.record(&Record::Written { number, uid: Some(uid.into()), stored: Vec::new() });
        }
        self.memory().created.insert(step.target.clone(), uid.into());
        self.remember(step, uid, Made::Created);
        self.tell(format!("{} created", step.target));
        Ok(())
    }

    pub(super) async fn delete(&self, step: &Step) -> Result<(), Failure> {
        let undoable = self.recorder().is_some_and(|recorder| recorder.is_undoable());
        let mut retry = self.retry();
        loop {
            let Some(live) = self.read(step, &mut retry).await? else {
                self.tell(format!("{} is already gone", step.target));
                return Ok(());
            };
            let uid = live.text("metadata.uid").unwrap_or_default();
            // A second deletion would end a foreground deletion's wait for its dependents.
            if live.text("metadata.deletionTimestamp").is_some() {
                self.remember(step, uid, Made::Deleted);
                self.tell(format!("{} is already being deleted", step.target));
                return Ok(());
            }
            let whole = vec![FieldPath::default()];
            if undoable {
                self.require_unopened(step, &live, &whole)?;
            }
            if undoable && self.has_new_spec(step, &live) {
                return Err(Failure::Conflict(format!("{} has changed since it was read", step.target)));
            }
            let saved = if undoable { copy_for_journal(&step.target, &live) } else { None };
            let was_promised = undoable && self.basis.get(&step.target).is_some_and(|seen| is_copied(seen));
            if was_promised && saved.is_none() {
                let why = "a part of it that was not read may be a credential, so the journal cannot keep a copy";
                return Err(Failure::Failed(format!("{} was not deleted: {why}", step.target)));
            }
            // What is saved must be the object's last state.
            let version = saved.as_ref().and(live.text("metadata.resourceVersion"));
            let preconditions = json!({"uid": uid, "resourceVersion": version});
            let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
            let owners = saved.as_ref().and_then(|_| to_give_back(&live, whole)).unwrap_or_default().owners;
            let number = self.intend(step, uid, Effect::Delete { saved, owners })?;
            match self.send(step, number, Request::Delete(options)).await {
                Ok(_) => {
                    self.note_deleted(step, uid, number);
                    return Ok(());
                }
                Err(error) if error.is_not_found() => return Ok(()),
                Err(error) if retry.allows(&error).await => (),
                Err(error) => return Err(error.ends(step, "deleting")),
            }
        }
    }

    /// The reason to delete an object may have ended while the user was reading the plan.
    fn has_new_spec(&self, step: &Step, live: &Value) -> bool {
        let seen = self.basis.get(&step.target).filter(|seen| seen.uid == step.uid).and_then(|seen| seen.generation);
        seen.is_some()
            && seen != live.integer("metadata.generation")
            && !self.memory().written.contains_key(&step.target)
    }
}

/// Whether an object that was missing just before a creation sent at `time` is that creation, whose answer was lost.
pub fn was_created_by_us(live: &Value, time: Timestamp) -> bool {
    let created = live.text("metadata.creationTimestamp").and_then(|text| text.parse::<Timestamp>().ok());
    // An object that is created empty has no managers.
    let managers = live.list("metadata.managedFields");
    created.is_some_and(|created| created.duration_since(time).abs() < CLOCK_SKEW)
        && (managers.is_empty() || managers.iter().any(|each| each.text("manager") == Some(MANAGER)))
}
