//! Asks the API server, by dry runs, whether it would let objects go.

use crate::apply::{Api, is_refusal};
use crate::model::{Object, ObjectRef, Snapshot};
use crate::waits::{Explanation, Probes};

/// Every probe calls the live webhooks.
const MAX_PROBES: usize = 200;

#[derive(Default)]
pub struct DryRuns {
    pub answers: Probes,
    /// The objects whose answer says nothing about admission, each with that answer.
    pub failures: Vec<(ObjectRef, String)>,
    /// How many objects were beyond the limit.
    pub left_out: usize,
}

/// Tries the DELETE of each live object that the explanation rests on, and the removal of a finalizer from each that is
/// being deleted.
pub async fn send(api: Api<'_>, snapshot: &Snapshot, explanation: &Explanation) -> DryRuns {
    let mut objects: Vec<&Object> =
        explanation.worth_probing().into_iter().filter_map(|id| Some(snapshot.get(id)?.as_ref())).collect();
    let mut runs = DryRuns { left_out: objects.len().saturating_sub(MAX_PROBES), ..DryRuns::default() };
    objects.truncate(MAX_PROBES);
    for (object, answer) in api.try_deletions(&objects).await {
        match answer {
            Ok(()) => drop(runs.answers.insert(object.id.clone(), None)),
            Err(error) if is_refusal(&error) => drop(runs.answers.insert(object.id.clone(), Some(error.message))),
            Err(error) => runs.failures.push((object.id.clone(), error.to_string())),
        }
    }
    runs
}
