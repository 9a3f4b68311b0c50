//! Why a request failed, without anything from the objects that it was about.

use std::error::Error;
use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use super::path;
use crate::model::{Json, redact};

const MAX_MESSAGE_LENGTH: usize = 2000;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ErrorKind {
    /// The API server itself says that the object, or its whole kind, does not exist. Nothing else is an absence.
    NotFound,
    /// Any other `Status` of the API server, with its one-word reason, such as `Conflict`.
    Refused {
        code: u16,
        reason: String,
    },
    /// An HTTP error that is not the API server's answer to this request: most likely a gateway's.
    Gateway {
        code: u16,
    },
    /// The request could not be put into words, so it was not sent.
    Invalid,
    /// Discovery could not tell where the kind is served, so the request was not sent.
    Undiscovered,
    /// There are no credentials to send the request with.
    Credentials,
    Timeout,
    Unreachable,
    Undecodable,
}

impl ApiError {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> ApiError {
        ApiError { kind, message: message.into() }
    }

    pub(super) fn timeout(waited: Duration) -> ApiError {
        ApiError::new(ErrorKind::Timeout, format!("no answer within {:.0?}", waited))
    }

    pub fn undecodable() -> ApiError {
        ApiError::new(ErrorKind::Undecodable, "the answer is not what a Kubernetes API server sends")
    }

    pub(super) fn transport(error: &kube::Error) -> ApiError {
        // The outer errors only name the layers that the failure passed through.
        let chain = || std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source());
        if let Some(own) = chain().find_map(|error| error.downcast_ref::<ApiError>()) {
            return own.clone();
        }
        if let Some(refusal) = chain().find_map(|error| error.downcast_ref::<kube::client::AuthError>()) {
            return ApiError::new(ErrorKind::Credentials, redact::message(&refusal.to_string()));
        }
        let cause = chain().last().map(ToString::to_string).unwrap_or_default();
        ApiError::new(ErrorKind::Unreachable, redact::message(&cause))
    }

    /// Only a `Status` is quoted. Any other body is a proxy's page, or something worse to print.
    pub(super) fn refusal(code: StatusCode, body: &[u8], path: &str) -> ApiError {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        if status.text("kind") != Some("Status") {
            let aside = if code == StatusCode::NOT_FOUND {
                ", but not as Kubernetes does: is a gateway in the way?"
            } else {
                ""
            };
            let message = format!("the server answered {code}{aside}");
            return ApiError::new(ErrorKind::Gateway { code: code.as_u16() }, message);
        }
        let mut message = status.text("message").map_or_else(|| format!("the server answered {code}"), redact::message);
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_LENGTH));
        let reason = status.text("reason").or(code.canonical_reason()).unwrap_or_default().replace(' ', "");
        if code == StatusCode::NOT_FOUND && status.text("reason") == Some("NotFound") && is_about(&status, path) {
            return ApiError::new(ErrorKind::NotFound, message);
        }
        ApiError::new(ErrorKind::Refused { code: code.as_u16(), reason }, message)
    }

    /// The HTTP status, if an answer came.
    pub fn code(&self) -> Option<u16> {
        match self.kind {
            ErrorKind::NotFound => Some(404),
            ErrorKind::Refused { code, .. } | ErrorKind::Gateway { code } => Some(code),
            _ => None,
        }
    }

    pub fn has_reason(&self, wanted: &str) -> bool {
        matches!(&self.kind, ErrorKind::Refused { reason, .. } if reason == wanted)
    }

    pub fn is_not_found(&self) -> bool {
        self.kind == ErrorKind::NotFound
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_timeout(&self) -> bool {
        self.kind == ErrorKind::Timeout
    }
}

/// A gateway that is itself built on Kubernetes has a `Status` for a cluster that it does not know.
fn is_about(status: &Value, path: &str) -> bool {
    match status.text("details.name") {
        Some(name) => path.split(['/', '?']).any(|segment| segment == path::escape(name)),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_servers_own_status_about_the_object_is_an_absence() {
        let is_absence = |body: String| {
            ApiError::refusal(StatusCode::NOT_FOUND, body.as_bytes(), "/api/v1/namespaces/a/services/b%3Ac?limit=1")
                .is_not_found()
        };
        let status =
            |name: &str| json!({"kind": "Status", "reason": "NotFound", "details": {"name": name}}).to_string();
        assert!(is_absence(status("b:c")));
        assert!(is_absence(status("a")));
        assert!(!is_absence(status("another-cluster")));
        assert!(!is_absence(json!({"kind": "Status", "code": 404}).to_string()));
        assert!(!is_absence(json!({"reason": "NotFound"}).to_string()));
        assert!(!is_absence("404 page not found".into()));
        assert!(!is_absence(String::new()));
    }
}
