//! Whether what a run has written is still there. An installer or operator may put it back within a second.

use std::fmt;

use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::time::Instant;

use super::{Executor, Failure};
use crate::model::prose::listing;
use crate::model::{Json, ObjectRef, Text};
use crate::plan::managed_fields::owners_at;
use crate::plan::patch::holds;
use crate::plan::{FieldPath, Step};

const AT_ONCE: usize = 8;

/// What the run has made of one object.
#[derive(Clone)]
pub struct Written {
    pub uid: Text,
    pub version: Text,
    pub state: Made,
    /// Whether this came after the read that the current plans were made from.
    pub is_new: bool,
}

#[derive(Clone)]
pub enum Made {
    /// Each field that should last, with the value that the server stored.
    Edited(Vec<(FieldPath, Option<Value>)>),
    Created,
    Deleted,
}

/// A write that has not lasted.
#[derive(Clone, Debug)]
pub enum Reverted {
    Field { object: ObjectRef, path: FieldPath, by: Vec<String> },
    DeletedAgain(ObjectRef),
    CreatedAgain(ObjectRef),
}

impl Reverted {
    pub fn object(&self) -> &ObjectRef {
        match self {
            Reverted::Field { object, .. } | Reverted::DeletedAgain(object) | Reverted::CreatedAgain(object) => object,
        }
    }
}

impl fmt::Display for Reverted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reverted::Field { object, path, by } if by.is_empty() => {
                write!(f, "{path} of {object} has been changed again")
            }
            Reverted::Field { object, path, by } => {
                write!(f, "{path} of {object} has been changed again by {}", listing(by, 3))
            }
            Reverted::DeletedAgain(object) => write!(f, "{object} has been deleted again"),
            Reverted::CreatedAgain(object) => write!(f, "{object} has been created again"),
        }
    }
}

impl Executor<'_> {
    /// When the run last wrote something that should last.
    pub fn last_write(&self) -> Option<Instant> {
        self.memory().last_write
    }

    /// Reads every object that the run has written to.
    pub async fn reverted(&self) -> Result<Vec<Reverted>, Failure> {
        let written = self.memory().written.clone();
        let mut looks = stream::iter(&written).map(|(id, written)| self.look_again(id, written)).buffered(AT_ONCE);
        let mut reverted = Vec::new();
        while let Some(found) = looks.next().await {
            reverted.extend(found?);
        }
        Ok(reverted)
    }

    async fn look_again(&self, id: &ObjectRef, written: &Written) -> Result<Option<Reverted>, Failure> {
        let live = self.api.find(id, Some(&written.version)).await;
        let live = live.map_err(|error| Failure::Failed(format!("cannot tell whether {id} has stayed so: {error}")))?;
        let is_same = live.as_ref().is_some_and(|live| live.text("metadata.uid") == Some(&written.uid));
        match (&written.state, live) {
            (Made::Created, _) if !is_same => Ok(Some(Reverted::DeletedAgain(id.clone()))),
            (Made::Deleted, Some(_)) if !is_same => Ok(Some(Reverted::CreatedAgain(id.clone()))),
            // An edited object that is gone has moved on, as one does whose last finalizer was removed.
            (Made::Edited(fields), Some(live)) => {
                let changed = fields.iter().find(|(path, stored)| !holds(stored.as_ref(), path.get(&live)));
                let Some((path, _)) = changed else { return Ok(None) };
                let by = owners_at(&live, std::slice::from_ref(path)).into_iter().map(|owner| owner.manager).collect();
                Ok(Some(Reverted::Field { object: id.clone(), path: path.clone(), by }))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn note_written(&self, step: &Step, uid: &str, mut state: Made) {
        let mut memory = self.memory();
        let earlier = memory.written.remove(&step.target).filter(|earlier| earlier.uid == uid);
        if let (Some(Made::Edited(mut old)), Made::Edited(new)) = (earlier.map(|earlier| earlier.state), &mut state) {
            let is_overwritten =
                |old: &FieldPath| new.iter().any(|(new, _)| new.0.starts_with(&old.0) || old.0.starts_with(&new.0));
            old.retain(|(path, _)| !is_overwritten(path));
            new.append(&mut old);
        }
        if !matches!(&state, Made::Edited(fields) if fields.is_empty()) {
            memory.last_write = Some(Instant::now());
        }
        let written = Written { uid: uid.into(), version: step.version.clone(), state, is_new: true };
        memory.written.insert(step.target.clone(), written);
    }

    /// Whether the run itself has changed the object since the current plans were made.
    pub(super) fn has_changed_since_read(&self, object: &ObjectRef) -> bool {
        self.memory().written.get(object).is_some_and(|written| written.is_new)
    }
}
