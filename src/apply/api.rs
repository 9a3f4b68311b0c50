//! The requests that the executor makes, and what their failures mean to it.

use http::Method;
use serde_json::Value;

use super::Failure;
use super::journal::ClusterId;
use crate::admission::answer::names_a_webhook;
use crate::model::{Json, ObjectRef, kinds};
use crate::plan::Step;
use crate::plan::managed_fields::MANAGER;
use crate::source::{ApiError, Cluster, Connection, ErrorKind};

const JSON: &str = "application/json";

#[derive(Clone, Copy)]
pub struct Api<'a>(pub &'a Connection);

pub(super) enum Request {
    Patch { operations: Vec<Value>, status: bool },
    Create(Value),
    Delete(Value),
}

/// Whether a write is to be stored, and under which field manager.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sending<'a> {
    DryRun,
    As(&'a str),
}

impl<'a> Api<'a> {
    pub fn cluster(self) -> &'a Cluster {
        self.0.cluster()
    }

    /// Without the right to read `kube-system`, a cluster is known by its address alone.
    pub async fn identity(self) -> Result<ClusterId, ApiError> {
        let uid = match self.cluster().get(&kinds::NAMESPACE.object("", "kube-system"), "v1").await {
            Ok(namespace) => namespace.and_then(|namespace| Some(namespace.text("metadata.uid")?.to_owned())),
            Err(error) if error.is_forbidden() => None,
            Err(error) => return Err(error),
        };
        Ok(ClusterId { context: self.cluster().context_name().into(), server: self.cluster().server().into(), uid })
    }

    /// Reads at `version`, or else at the first that works: a dead conversion webhook leaves only the stored one.
    pub async fn find(self, id: &ObjectRef, version: Option<&str>) -> Result<Option<Value>, ApiError> {
        let first = self.cluster().get(id, version.unwrap_or_default()).await;
        if version.is_none() && first.as_ref().is_err_and(|error| error.code() == Some(500)) {
            let catalog = self.cluster().catalog().await?;
            for version in catalog.get(&id.group_kind()).iter().flat_map(|each| each.versions.iter().skip(1)) {
                if let Ok(found) = self.cluster().get(id, version).await {
                    return Ok(found);
                }
            }
        }
        first
    }

    pub(super) async fn write(self, step: &Step, request: Request, sending: Sending<'_>) -> Result<Value, ApiError> {
        let path = self.cluster().path(&step.target, &step.version).await?;
        let dry = sending == Sending::DryRun;
        let query = match sending {
            Sending::DryRun => format!("?dryRun=All&fieldManager={MANAGER}"),
            Sending::As(manager) => format!("?fieldManager={manager}"),
        };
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

pub trait Diagnosis {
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
        match self.kind {
            ErrorKind::NotFound | ErrorKind::Invalid | ErrorKind::Credentials => true,
            // A gateway that has lost its route may find it again, and does not say how far the request came.
            ErrorKind::Gateway { code: 404 } | ErrorKind::Refused { code: 404, .. } => false,
            ErrorKind::Refused { code: 500, .. } => self.message.contains("webhook"),
            ErrorKind::Gateway { code } | ErrorKind::Refused { code, .. } => (400..500).contains(&code),
            ErrorKind::Undiscovered | ErrorKind::Timeout | ErrorKind::Unreachable | ErrorKind::Undecodable => false,
        }
    }

    fn is_race(&self) -> bool {
        // A failed `test` is not named, and has the status of invalid content.
        let failed_test = ["the server rejected our request", "testing value"].iter().any(|t| self.message.contains(t));
        self.code() == Some(409) || (self.code() == Some(422) && failed_test)
    }

    fn is_passing(&self) -> bool {
        self.code() == Some(429) || !self.is_final()
    }

    fn lacks_rights(&self) -> bool {
        let is_from_rbac = self.message.contains("\" cannot ") && !names_a_webhook(&self.message);
        self.code() == Some(401) || (self.is_forbidden() && is_from_rbac)
    }

    fn ends(&self, step: &Step, doing: &str) -> Failure {
        let what = format!("{doing} {}: {self}", step.target);
        if self.is_race() || self.is_not_found() {
            Failure::Conflict(what)
        } else if self.is_final() {
            Failure::Failed(what)
        } else {
            Failure::Failed(what + "; the write may have happened")
        }
    }
}
