//! The requests that the executor makes, and what their failures mean to it.

use http::Method;
use serde_json::Value;

use super::Failure;
use super::journal::ClusterId;
use crate::model::{GroupKind, Json, ObjectRef, kinds};
use crate::plan::Step;
use crate::source::{ApiError, Cluster};

/// The name under which `managedFields` records our writes.
pub const MANAGER: &str = "kubectl-extguard";
const JSON: &str = "application/json";

#[derive(Clone, Copy)]
pub struct Api<'a>(pub &'a Cluster);

pub(super) enum Request {
    Patch { operations: Vec<Value>, status: bool },
    Create(Value),
    Delete(Value),
}

impl Api<'_> {
    /// Without the right to read `kube-system`, a cluster is known by its address alone.
    pub async fn identity(self) -> Result<ClusterId, ApiError> {
        let uid = match self.0.get(&kinds::NAMESPACE.object("", "kube-system"), "v1").await {
            Ok(namespace) => namespace.and_then(|namespace| Some(namespace.text("metadata.uid")?.to_owned())),
            Err(error) if error.is_forbidden() => None,
            Err(error) => return Err(error),
        };
        Ok(ClusterId { context: self.0.context_name().into(), server: self.0.server().into(), uid })
    }

    /// Reads at `version`, or else at the first that works: a dead conversion webhook leaves only the stored one.
    pub async fn find(self, id: &ObjectRef, version: Option<&str>) -> Result<Option<Value>, ApiError> {
        let first = self.0.get(id, version.unwrap_or_default()).await;
        if version.is_none() && first.as_ref().is_err_and(|error| error.code == 500) {
            let catalog = self.0.catalog().await?;
            for version in catalog.get(&id.group_kind()).iter().flat_map(|each| each.versions.iter().skip(1)) {
                if let Ok(found) = self.0.get(id, version).await {
                    return Ok(found);
                }
            }
        }
        first
    }

    pub(super) async fn list(self, kind: &GroupKind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let path = self.0.path(&kind.object(namespace, "any"), "").await?;
        let selector: String = url::form_urlencoded::byte_serialize(selector.as_bytes()).collect();
        let path = format!("{}?labelSelector={selector}", collection(&path));
        Ok(self.0.send(Method::GET, &path, JSON, None).await?.list("items").to_vec())
    }

    pub(super) async fn write(self, step: &Step, request: Request, dry: bool) -> Result<Value, ApiError> {
        let path = self.0.path(&step.target, &step.version).await?;
        let dry_run = if dry { "dryRun=All&" } else { "" };
        let query = format!("?{dry_run}fieldManager={MANAGER}");
        let (method, path, content_type, body) = match request {
            Request::Patch { operations, status } => {
                let path = path + if status { "/status" } else { "" } + &query;
                (Method::PATCH, path, "application/json-patch+json", operations.into())
            }
            Request::Create(body) => (Method::POST, collection(&path).to_owned() + &query, JSON, body),
            Request::Delete(mut options) => {
                // Options in a deletion's body replace those in its query, which the audit log shows.
                if dry {
                    options["dryRun"] = ["All"].into();
                }
                (Method::DELETE, path + if dry { "?dryRun=All" } else { "" }, JSON, options)
            }
        };
        self.0.send(method, &path, content_type, Some(&body)).await
    }
}

fn collection(object_path: &str) -> &str {
    object_path.rsplit_once('/').map_or(object_path, |(collection, _)| collection)
}

pub(super) trait Diagnosis {
    /// The write certainly did not happen.
    fn is_final(&self) -> bool;
    /// A precondition failed.
    fn is_race(&self) -> bool;
    /// The server, or the way to it, is in trouble.
    fn is_passing(&self) -> bool;
    fn lacks_rights(&self) -> bool;
    fn ends(&self, step: &Step, doing: &str) -> Failure;
}

impl Diagnosis for ApiError {
    fn is_final(&self) -> bool {
        let is_from_webhook = self.message.contains("webhook");
        (400..500).contains(&self.code) || (self.code == 500 && is_from_webhook)
    }

    fn is_race(&self) -> bool {
        // A failed `test` is not named, and has the status of invalid content.
        let failed_test = ["the server rejected our request", "testing value"].iter().any(|t| self.message.contains(t));
        self.code == 409 || (self.code == 422 && failed_test)
    }

    fn is_passing(&self) -> bool {
        self.code == 429 || !(self.is_final() || self.reason == "Credentials")
    }

    fn lacks_rights(&self) -> bool {
        self.code == 401 || (self.is_forbidden() && self.message.contains("\" cannot "))
    }

    fn ends(&self, step: &Step, doing: &str) -> Failure {
        let what = format!("{doing} {}: {self}", step.target);
        match () {
            () if self.is_race() || self.is_not_found() => Failure::Conflict(what),
            () if self.is_final() => Failure::Failed(what),
            () => Failure::Failed(what + "; the write may have happened"),
        }
    }
}
