//! Asks the API server, by dry runs, whether it would let objects go.

use futures::{StreamExt, stream};
use http::Method;
use serde_json::json;

use crate::admission::answer::names_a_webhook;
use crate::cli::terminal;
use crate::model::Object;
use crate::source::{ApiError, Cluster};
use crate::waits::Probes;

const AT_ONCE: usize = 8;

/// Tries the DELETE of a live object, and the removal of a finalizer from one that is being deleted. Where the answer
/// says nothing about admission, the object is left out and a note says why.
pub async fn probe(cluster: &Cluster, objects: &[&Object]) -> Probes {
    let (mut probes, mut failures) = (Probes::new(), Vec::new());
    for (object, answer) in dry_runs(cluster, objects).await {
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

/// The server's answers, in the order of the objects.
pub async fn dry_runs<'a>(cluster: &Cluster, objects: &[&'a Object]) -> Vec<(&'a Object, Result<(), ApiError>)> {
    let asked = objects.iter().filter(|object| object.deleted.is_none() || !object.finalizers.is_empty());
    let answers = stream::iter(asked).map(|object| async move { (*object, dry_run(cluster, object).await) });
    let mut answers: Vec<_> = answers.buffered(AT_ONCE).collect().await;
    for error in answers.iter_mut().filter_map(|(_, answer)| answer.as_mut().err()) {
        error.message = error.message.lines().collect::<Vec<&str>>().join("; ");
    }
    answers
}

async fn dry_run(cluster: &Cluster, object: &Object) -> Result<(), ApiError> {
    let path = cluster.path(&object.id, &object.version).await? + "?dryRun=All";
    let (method, content_type, body) = match object.deleted {
        // Options in a deletion's body replace those in its query.
        None => (Method::DELETE, "application/json", json!({"dryRun": ["All"]})),
        Some(_) => {
            (Method::PATCH, "application/json-patch+json", json!([{"op": "remove", "path": "/metadata/finalizers/0"}]))
        }
    };
    cluster.send(method, &path, content_type, Some(&body)).await.map(drop)
}

/// As opposed to the user's lack of rights, an object that has gone, or no answer at all.
pub fn is_refusal(error: &ApiError) -> bool {
    names_a_webhook(&error.message)
        || (matches!(error.code, 400 | 403 | 422) && !lacks_rights(error) && !error.message.contains("dry run"))
}

pub fn lacks_rights(error: &ApiError) -> bool {
    error.is_forbidden() && error.message.contains("\" cannot ") && !names_a_webhook(&error.message)
}
