//! Questions that only a write can answer. Each is sent as a dry run, which calls admission and stores nothing.

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::api::{Api, Diagnosis, Request, Sending};
use crate::admission::answer::names_a_webhook;
use crate::model::{Object, kinds};
use crate::plan::{Action, Step};
use crate::source::ApiError;

const AT_ONCE: usize = 8;

impl Api<'_> {
    /// Tries the deletion of each live object, and the removal of a finalizer from each that is being deleted. The
    /// answers are in the order of the objects, each on one line.
    pub async fn try_deletions<'o>(self, objects: &[&'o Object]) -> Vec<(&'o Object, Result<(), ApiError>)> {
        let asked = objects.iter().filter(|object| object.deleted.is_none() || !object.finalizers.is_empty());
        let answers = stream::iter(asked).map(|object| async move { (*object, self.try_deletion(object).await) });
        answers.buffered(AT_ONCE).collect().await
    }

    async fn try_deletion(self, object: &Object) -> Result<(), ApiError> {
        let request = match object.deleted {
            None => Request::Delete(json!({})),
            Some(_) => {
                let operations = vec![json!({"op": "remove", "path": "/metadata/finalizers/0"})];
                Request::Patch { operations, status: false }
            }
        };
        match self.write(&Step::on(object, Action::Delete), request, Sending::DryRun).await {
            Ok(_) => Ok(()),
            Err(error) => Err(ApiError { message: error.message.lines().collect::<Vec<&str>>().join("; "), ..error }),
        }
    }

    /// Tries to put these labels on a namespace, and returns the warnings that admission gives.
    pub async fn try_labels(self, namespace: &str, labels: Value) -> Result<Vec<String>, ApiError> {
        let path = self.cluster().path(&kinds::NAMESPACE.object("", namespace), "v1").await? + "?dryRun=All";
        self.0.warnings_of(&path, "application/merge-patch+json", &json!({"metadata": {"labels": labels}})).await
    }
}

/// Whether admission refused a dry run, as opposed to a lack of rights, an object that has gone, or no answer at all.
pub fn is_refusal(error: &ApiError) -> bool {
    if names_a_webhook(&error.message) {
        return true;
    }
    matches!(error.code(), Some(400 | 403 | 422)) && !error.lacks_rights() && !error.message.contains("dry run")
}
