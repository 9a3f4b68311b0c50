//! Asks the API server, by dry runs, whether it would let objects go.

use crate::apply::{Api, is_refusal};
use crate::cli::terminal;
use crate::model::Object;
use crate::waits::Probes;

/// Tries the DELETE of a live object, and the removal of a finalizer from one that is being deleted. Where the answer
/// says nothing about admission, the object is left out and a note says why.
pub async fn probe(api: Api<'_>, objects: &[&Object]) -> Probes {
    let (mut probes, mut failures) = (Probes::new(), Vec::new());
    for (object, answer) in api.try_deletions(objects).await {
        match answer {
            Ok(()) => drop(probes.insert(object.id.clone(), None)),
            Err(error) if is_refusal(&error) => drop(probes.insert(object.id.clone(), Some(error.message))),
            Err(error) => failures.push(format!("{}: {error}", object.id)),
        }
    }
    if let Some(first) = failures.first() {
        terminal::note(format!("Could not probe {} of {} objects, such as {first}", failures.len(), objects.len()));
    }
    probes
}
