//! One request and its answer. Every request is bounded in time, and only what is safe to repeat is repeated.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{Method, Request};
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use super::{ApiError, ErrorKind};

const MAX_PAUSE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 1 << 30;

/// How long one request may take, retries included, and when all of them must have ended.
#[derive(Clone, Copy, Debug)]
pub(in crate::source) struct Timeouts {
    pub request: Duration,
    pub deadline: Instant,
}

pub(super) struct Call<'a> {
    pub method: Method,
    /// With the query.
    pub path: &'a str,
    pub accept: &'a str,
    /// The content type, and the content.
    pub body: Option<(&'a str, &'a Value)>,
}

impl<'a> Call<'a> {
    pub fn get(path: &'a str, accept: &'a str) -> Call<'a> {
        Call { method: Method::GET, path, accept, body: None }
    }
}

pub(super) struct Answer {
    pub body: Vec<u8>,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

struct FailedAttempt {
    error: ApiError,
    /// The pause that the server asked for.
    retry_after: Option<Duration>,
}

impl From<ApiError> for FailedAttempt {
    fn from(error: ApiError) -> FailedAttempt {
        FailedAttempt { error, retry_after: None }
    }
}

pub(super) async fn exchange(client: &kube::Client, call: &Call<'_>, timeouts: Timeouts) -> Result<Answer, ApiError> {
    let started = Instant::now();
    let end = timeouts.deadline.min(started + timeouts.request);
    let timed_out = ApiError::timeout(end.saturating_duration_since(started));
    let mut attempts = 0;
    loop {
        if Instant::now() >= end {
            return Err(timed_out);
        }
        let failed = match timeout_at(end, attempt(client, call)).await {
            Ok(Ok(answer)) => {
                tracing::debug!("{} {}: OK after {:.0?}", call.method, call.path, started.elapsed());
                return Ok(answer);
            }
            Ok(Err(failed)) => failed,
            Err(_) => timed_out.clone().into(),
        };
        tracing::debug!("{} {}: {:?} after {:.0?}", call.method, call.path, failed.error.kind, started.elapsed());
        attempts += 1;
        let pause = failed.retry_after.unwrap_or(Duration::from_millis(50 << attempts)).min(MAX_PAUSE);
        if attempts >= max_attempts(&call.method, &failed.error) || Instant::now() + pause >= end {
            return Err(failed.error);
        }
        sleep(pause).await;
    }
}

async fn attempt(client: &kube::Client, call: &Call<'_>) -> Result<Answer, FailedAttempt> {
    let mut request = Request::builder().method(&call.method).uri(call.path).header(ACCEPT, call.accept);
    let mut content = Vec::new();
    if let Some((content_type, body)) = call.body {
        request = request.header(CONTENT_TYPE, content_type);
        content = body.to_string().into_bytes();
    }
    let request = request.body(content.into()).map_err(|error| ApiError::new(ErrorKind::Invalid, error.to_string()))?;

    let (head, mut frames) = client.send(request).await.map_err(|error| ApiError::transport(&error))?.into_parts();
    let mut body = Vec::new();
    while let Some(frame) = frames.frame().await {
        if let Some(data) = frame.map_err(|error| ApiError::transport(&error))?.data_ref() {
            body.extend_from_slice(data);
        }
        if body.len() > MAX_ANSWER_BYTES {
            return Err(ApiError::new(ErrorKind::Undecodable, "the answer is larger than 1 GiB").into());
        }
    }
    if !head.status.is_success() {
        let seconds = head.headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let error = ApiError::refusal(head.status, &body, call.path);
        return Err(FailedAttempt { error, retry_after: seconds.map(Duration::from_secs) });
    }
    let warnings = head.headers.get_all(WARNING).iter().filter_map(|value| Some(value.to_str().ok()?.to_owned()));
    Ok(Answer { body, warnings: warnings.collect() })
}

/// A write is repeated only after 429, which the server sends before it does anything.
fn max_attempts(method: &Method, error: &ApiError) -> u32 {
    match error.code() {
        Some(429) => 8,
        _ if method != Method::GET => 1,
        Some(500) => 2,
        Some(502..=504) => 3,
        _ if error.kind == ErrorKind::Unreachable => 3,
        _ => 1,
    }
}

pub(super) fn decode(body: &[u8]) -> Result<Value, ApiError> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(body).map_err(|_| ApiError::undecodable())
}
