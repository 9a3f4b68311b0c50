//! Creations and deletions.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::api::{Diagnosis, MANAGER, Request};
use super::journal::{Effect, Record};
use super::{Executor, Failure};
use crate::model::json::has_omissions;
use crate::model::{Json, ObjectRef, kinds};
use crate::plan::secrecy::{COPIES, withhold};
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
        self.remember(step, uid);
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
                self.remember(step, uid);
                self.tell(format!("{} is already being deleted", step.target));
                return Ok(());
            }
            if undoable && self.has_new_spec(step, &live) {
                return Err(Failure::Conflict(format!("{} has changed since it was read", step.target)));
            }
            let saved = if undoable { to_save(&step.target, &live) } else { None };
            // What is saved must be the object's last state.
            let version = saved.as_ref().and(live.text("metadata.resourceVersion"));
            let preconditions = json!({"uid": uid, "resourceVersion": version});
            let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
            let number = self.intend(step, uid, Effect::Delete { saved })?;
            match self.send(step, number, Request::Delete(options)).await {
                Ok(_) => {
                    if let Some(number) = number {
                        self.record(&Record::Written { number, uid: None, stored: Vec::new() });
                    }
                    self.remember(step, uid);
                    self.tell(format!("{} deleted", step.target));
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

/// The body that would bring the object back. `None` if that takes credentials, which no journal holds.
fn to_save(object: &ObjectRef, live: &Value) -> Option<Value> {
    const SET_BY_SERVER: [&str; 6] =
        ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
    let mut body = live.clone();
    FieldPath::of("status").set(&mut body, None);
    for key in SET_BY_SERVER {
        FieldPath::of("metadata").key(key).set(&mut body, None);
    }
    // Where the object has no credentials, neither has a copy of it; but a workload's copy may be older than its spec.
    let copies = COPIES.map(|key| (FieldPath::annotation(key), FieldPath::annotation(key).get(&body).cloned()));
    for (path, _) in &copies {
        path.set(&mut body, None);
    }
    if object.is(&kinds::SECRET) || withhold(object, &FieldPath::default(), &body) != body {
        return None;
    }
    if !body.to_string().contains("\"containers\":") {
        for (path, value) in copies {
            path.set(&mut body, value);
        }
    }
    Some(body)
}

/// Whether an object that was missing just before a creation sent at `time` is that creation, whose answer was lost.
pub fn was_created_by_us(live: &Value, time: Timestamp) -> bool {
    let created = live.text("metadata.creationTimestamp").and_then(|text| text.parse::<Timestamp>().ok());
    // An object that is created empty has no managers.
    let managers = live.list("metadata.managedFields");
    created.is_some_and(|created| created.duration_since(time).abs() < CLOCK_SKEW)
        && (managers.is_empty() || managers.iter().any(|each| each.text("manager") == Some(MANAGER)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_body_has_neither_credentials_nor_the_servers_fields() {
        let metadata = json!({"name": "a", "uid": "u", "annotations": {COPIES[0]: "copy"}});
        let save = |kind: crate::model::GroupKind, spec: Value| {
            to_save(&kind.object("", "a"), &json!({"metadata": metadata, "spec": spec, "status": {"a": 1}}))
        };
        let expected = json!({"metadata": {"name": "a", "annotations": {COPIES[0]: "copy"}}, "spec": {"b": 2}});
        assert_eq!(save(kinds::API_SERVICE, json!({"b": 2})), Some(expected));
        assert_eq!(save(kinds::SECRET, json!({})), None);
        assert_eq!(save(kinds::POD, json!({"containers": [{"env": [{"name": "A", "value": "b"}]}]})), None);
        assert!(!save(kinds::POD, json!({"containers": []})).unwrap().to_string().contains("copy"));
    }
}
