//! Returns fields to their former managers. This changes no value, so the journal has nothing to say of it.

use serde_json::{Value, json};

use super::api::{Diagnosis, Request};
use super::{Executor, Failure};
use crate::model::Json;
use crate::plan::managed_fields::{GiveBack, is_applied, owners_at};
use crate::plan::{FieldPath, Step};

impl Executor<'_> {
    /// Whether anything had to be written. It takes a write of its own: the one that restores a value makes us its owner.
    pub(super) async fn give_back(&self, step: &Step, give_back: &GiveBack) -> Result<bool, Failure> {
        let mut retry = self.retry();
        loop {
            let Some(live) = self.read(step, &mut retry).await? else { return Ok(false) };
            let Some(entries) = give_back.entries(&live) else { return Ok(false) };
            let operations = vec![
                json!({"op": "test", "path": "/metadata/resourceVersion", "value": live.at("metadata.resourceVersion")}),
                json!({"op": "replace", "path": "/metadata/managedFields", "value": entries}),
            ];
            match self.send(step, None, Request::Patch { operations, status: false }).await {
                Ok(_) => return Ok(true),
                Err(error) if retry.allows(&error).await => (),
                Err(error) => return Err(error.ends(step, "giving back the fields of")),
            }
        }
    }
}

/// What it will take to give these fields back. `None` where nobody applies the object, and so nobody would notice.
pub fn to_give_back(live: &Value, paths: Vec<FieldPath>) -> Option<GiveBack> {
    is_applied(live).then(|| GiveBack { owners: owners_at(live, &paths), paths })
}
