//! Why a request failed, without anything from the objects that it was about.

use std::error::Error;
use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use crate::model::Json;

const MAX_MESSAGE_LENGTH: usize = 2000;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status; 0 when no answer came, so that a write may or may not have happened.
    pub code: u16,
    /// The server's one-word reason, such as `Conflict`; or `Timeout`, `Unreachable`, `Credentials` or `Undecodable`.
    pub reason: String,
    pub message: String,
}

impl ApiError {
    pub fn new(code: u16, reason: &str, message: impl Into<String>) -> ApiError {
        ApiError { code, reason: reason.to_owned(), message: message.into() }
    }

    pub(super) fn timeout(waited: Duration) -> ApiError {
        ApiError::new(0, "Timeout", format!("no answer within {:.0?}", waited))
    }

    pub fn undecodable() -> ApiError {
        ApiError::new(0, "Undecodable", "the answer is not what a Kubernetes API server sends")
    }

    pub(super) fn transport(error: &kube::Error) -> ApiError {
        // The outer errors only name the layers that the failure passed through.
        let chain = || std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source());
        if let Some(own) = chain().find_map(|error| error.downcast_ref::<ApiError>()) {
            return own.clone();
        }
        if let Some(refusal) = chain().find_map(|error| error.downcast_ref::<kube::client::AuthError>()) {
            return ApiError::new(0, "Credentials", refusal.to_string());
        }
        ApiError::new(0, "Unreachable", chain().last().map(ToString::to_string).unwrap_or_default())
    }

    /// Only a `Status` is quoted. Any other body is a proxy's page, or something worse to print.
    pub(super) fn refusal(code: StatusCode, body: &[u8], path: &str) -> ApiError {
        let status = serde_json::from_slice::<Value>(body).ok().filter(|status| status.text("kind") == Some("Status"));
        let status = status.unwrap_or_default();
        let mut message = status.text("message").map_or_else(|| format!("the server answered {code}"), str::to_owned);
        // A refused patch is quoted back with the whole object.
        if path.contains("/secrets")
            && let Some(value) = message.find("Invalid value")
        {
            message.truncate(value + "Invalid value".len());
        }
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_LENGTH));
        let reason = status.text("reason").or(code.canonical_reason()).unwrap_or_default().replace(' ', "");
        ApiError { code: code.as_u16(), reason, message }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    pub fn is_timeout(&self) -> bool {
        self.code == 0 && self.reason == "Timeout"
    }
}
