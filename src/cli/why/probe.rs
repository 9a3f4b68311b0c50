//! Asks the API server, by dry runs, whether it would let objects go.

use crate::apply::{Api, is_refusal};
use crate::cli::terminal;
use crate::model::prose::count;
use crate::model::{Object, Snapshot};
use crate::waits::{Explanation, Probes};

/// Every probe calls the live webhooks.
const MAX_PROBES: usize = 200;

/// Tries the DELETE of a live object, and the removal of a finalizer from one that is being deleted. Where the answer
/// says nothing about admission, the object is left out and a note says why.
pub async fn probe(api: Api<'_>, snapshot: &Snapshot, explanation: &Explanation) -> Probes {
    let mut objects: Vec<&Object> =
        explanation.worth_probing().into_iter().filter_map(|id| Some(snapshot.get(id)?.as_ref())).collect();
    if objects.len() > MAX_PROBES {
        terminal::note(format!("Probing the first {MAX_PROBES} of {} objects.", objects.len()));
        objects.truncate(MAX_PROBES);
    }
    let mut probes = Probes::new();
    let mut failures: Vec<String> = Vec::new();
    for (object, answer) in api.try_deletions(&objects).await {
        match answer {
            Ok(()) => drop(probes.insert(object.id.clone(), None)),
            Err(error) if is_refusal(&error) => drop(probes.insert(object.id.clone(), Some(error.message))),
            Err(error) => failures.push(format!("{}: {error}", object.id)),
        }
    }
    if let Some(first) = failures.first() {
        terminal::note(format!("Could not probe {} of {} objects, such as {first}", failures.len(), objects.len()));
    }
    let refused = probes.values().flatten().count();
    terminal::note(format!("Sent {}; refused: {refused}.", count(probes.len(), "dry run")));
    probes
}
