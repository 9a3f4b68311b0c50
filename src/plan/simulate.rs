//! What a snapshot would look like after a plan.

use jiff::Timestamp;

use super::{Action, Plan, RESOURCE_VERSION, Step};
use crate::model::{Depth, Object, Snapshot};

/// A copy with the plan's lasting changes made, and without the status that they outdate. Controllers do not run.
pub fn simulate(snapshot: &Snapshot, plan: &Plan, now: Timestamp) -> Snapshot {
    let mut copy = snapshot.clone();
    for step in &plan.steps {
        let Some(object) = outcome(&copy, step, now) else { continue };
        if object.deleted.is_some() && object.finalizers.is_empty() && !is_held_by_spec(&object) {
            copy.remove(&object.id);
        } else {
            copy.insert(object);
        }
    }
    for id in &plan.invalidates_status {
        if let Some(object) = copy.get(id) {
            let body = object.body.as_ref().map(|body| body.without("status"));
            let mut object = Object::clone(object);
            (object.body, object.from_server) = (body, false);
            copy.insert(object);
        }
    }
    copy
}

/// The step's target afterwards, if the step changes it for good.
pub fn outcome(snapshot: &Snapshot, step: &Step, now: Timestamp) -> Option<Object> {
    match &step.action {
        Action::Create(body) => Object::from_json(body, Depth::Whole),
        Action::Edit(edit) => {
            let object = snapshot.get(&step.target)?;
            if let [only] = edit.changes.as_slice()
                && let Some(name) = only.removed_finalizer()
            {
                let mut released = Object::clone(object);
                if let Some(position) = released.finalizers.iter().position(|each| each == name) {
                    released.finalizers.remove(position);
                }
                return Some(released);
            }
            let mut value = object.to_json();
            for change in &edit.changes {
                let stamp = |text: &str| text.replace(RESOURCE_VERSION, &object.resource_version).into();
                let stamped = change.after.as_ref().and_then(|after| after.as_str()).map(stamp);
                change.path.set(&mut value, stamped.or_else(|| change.after.clone()));
            }
            object.rewritten(&value)
        }
        Action::Delete => {
            let mut object = Object::clone(snapshot.get(&step.target)?);
            object.deleted.get_or_insert(now);
            Some(object)
        }
        Action::Open(_) | Action::GiveBack(_) | Action::Nudge | Action::Wait(_) | Action::DoneIf(_) | Action::Probe => {
            None
        }
    }
}

/// A namespace has a second list of finalizers, which waits for its content.
fn is_held_by_spec(object: &Object) -> bool {
    object.id.is(&crate::model::kinds::NAMESPACE)
}
