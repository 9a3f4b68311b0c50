//! The connection to one API server. Every request is bounded in time, and only what is safe to repeat is repeated.

mod credentials;
mod discovery;
mod error;
mod kubeconfig;
pub(super) mod path;

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request};
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

pub use discovery::Discovery;
pub use error::ApiError;
pub use kubeconfig::{ConnectionFlags, parse_duration};

use crate::model::{Catalog, ObjectRef};

pub(super) const JSON: &str = "application/json";
/// Longer than the 30 seconds that a webhook may take, so that the server gets to say which one failed.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(40);
const MAX_PAUSE: Duration = Duration::from_secs(5);
const LARGEST_ANSWER: usize = 1 << 30;

/// How long one request may take, retries included, and when all of them must have ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeouts {
    pub request: Duration,
    pub deadline: Instant,
}

#[derive(Clone)]
pub struct Cluster(Arc<Connection>);

struct Connection {
    client: kube::Client,
    context: String,
    server: String,
    request_timeout: Option<Duration>,
    discovery: RwLock<Option<Arc<Discovery>>>,
}

/// A failed attempt, and the pause that the server asked for.
type Failure = (ApiError, Option<Duration>);

impl Cluster {
    /// Sends nothing yet. `patience` bounds a credential plugin.
    pub async fn connect(flags: &ConnectionFlags, timeouts: Duration) -> anyhow::Result<Cluster> {
        let (context, config) = flags.resolve()?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = credentials::client(config, timeouts).await?;
        let request_timeout = flags.request_timeout;
        Ok(Cluster(Arc::new(Connection { client, context, server, request_timeout, discovery: RwLock::default() })))
    }

    /// For watches and port-forwards. It neither retries nor times out.
    pub fn client(&self) -> kube::Client {
        self.0.client.clone()
    }

    pub fn context_name(&self) -> &str {
        &self.0.context
    }

    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// The context's namespace, or `default`.
    pub fn default_namespace(&self) -> &str {
        self.0.client.default_namespace()
    }

    /// The kinds, as of the last discovery.
    pub async fn catalog(&self) -> Result<Arc<Catalog>, ApiError> {
        Ok(Arc::clone(&self.discovery(self.timeouts()).await?.catalog))
    }

    /// The URL path of an object, at `version` (empty: the preferred one). "Not found" if the kind is not served.
    pub async fn path(&self, id: &ObjectRef, version: &str) -> Result<String, ApiError> {
        let kind = id.group_kind();
        let mut discovery = self.discovery(self.timeouts()).await?;
        if discovery.catalog.get(&kind).is_none() {
            discovery = self.discover(self.timeouts()).await?;
        }
        match discovery.catalog.get(&kind) {
            Some(resource) if path::is_name(&id.name) && (!resource.namespaced || path::is_name(&id.namespace)) => {
                let version = if version.is_empty() { resource.version() } else { version };
                Ok(path::object(resource, version, &id.namespace, &id.name))
            }
            Some(_) => Err(ApiError::new(400, "BadRequest", format!("{id} is not a valid name, or lacks a namespace"))),
            None if discovery.failure.is_some() || discovery.stale.contains_key(&kind.group) => {
                Err(ApiError::new(503, "ServiceUnavailable", format!("the API that serves {kind} does not answer")))
            }
            None => Err(ApiError::new(404, "NotFound", format!("the server has no kind {kind}"))),
        }
    }

    /// The object as the server has it, untrimmed: the caller must not print or store a Secret's data.
    pub async fn get(&self, id: &ObjectRef, version: &str) -> Result<Option<Value>, ApiError> {
        let answer = async { self.fetch_json(&self.path(id, version).await?, JSON, self.timeouts()).await };
        match answer.await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Any request. `path` includes the query; `content_type` is ignored without a body.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let body = body.map(|body| (content_type, body.to_string()));
        decode(&self.exchange(method, path, JSON, body, self.timeouts()).await?)
    }

    pub(super) fn request_timeout(&self) -> Option<Duration> {
        self.0.request_timeout
    }

    fn timeouts(&self) -> Timeouts {
        let request = self.0.request_timeout.unwrap_or(REQUEST_TIMEOUT);
        Timeouts { request, deadline: Instant::now() + request }
    }

    pub(super) async fn discovery(&self, timeouts: Timeouts) -> Result<Arc<Discovery>, ApiError> {
        let cached = self.0.discovery.read().unwrap_or_else(PoisonError::into_inner).clone();
        match cached {
            Some(discovery) => Ok(discovery),
            None => self.discover(timeouts).await,
        }
    }

    /// Asks anew, since kinds come and go.
    pub(super) async fn discover(&self, timeouts: Timeouts) -> Result<Arc<Discovery>, ApiError> {
        let discovery = Arc::new(discovery::run(self, timeouts).await?);
        *self.0.discovery.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&discovery));
        Ok(discovery)
    }

    pub(super) async fn fetch(&self, path: &str, accept: &str, timeouts: Timeouts) -> Result<Vec<u8>, ApiError> {
        self.exchange(Method::GET, path, accept, None, timeouts).await
    }

    async fn fetch_json(&self, path: &str, accept: &str, timeouts: Timeouts) -> Result<Value, ApiError> {
        decode(&self.fetch(path, accept, timeouts).await?)
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, String)>,
        timeouts: Timeouts,
    ) -> Result<Vec<u8>, ApiError> {
        let started = Instant::now();
        let end = timeouts.deadline.min(started + timeouts.request);
        let mut attempts = 0;
        loop {
            let mut request = Request::builder().method(&method).uri(path).header(ACCEPT, accept);
            if let Some((content_type, _)) = &body {
                request = request.header(CONTENT_TYPE, *content_type);
            }
            let request =
                request.body(body.as_ref().map(|(_, text)| text.clone().into_bytes()).unwrap_or_default().into());
            let request = request.map_err(|error| ApiError::new(400, "BadRequest", error.to_string()))?;
            let timed_out = || Err((ApiError::timeout(end.saturating_duration_since(started)), None));
            let outcome = match Instant::now() < end {
                true => timeout_at(end, self.attempt(request, path)).await.unwrap_or_else(|_| timed_out()),
                false => timed_out(),
            };
            let status = outcome.as_ref().map_or_else(|(error, _)| error.reason.as_str(), |_| "OK");
            tracing::debug!("{method} {path}: {status} after {:.0?}", started.elapsed());
            let (error, asked_pause) = match outcome {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            attempts += 1;
            let pause = asked_pause.unwrap_or(Duration::from_millis(50 << attempts)).min(MAX_PAUSE);
            if attempts >= most_attempts(&method, &error) || Instant::now() + pause >= end {
                return Err(error);
            }
            sleep(pause).await;
        }
    }

    async fn attempt(&self, request: Request<kube::client::Body>, path: &str) -> Result<Vec<u8>, Failure> {
        let broken = |error| (ApiError::transport(&error), None);
        let (head, mut body) = self.0.client.send(request).await.map_err(broken)?.into_parts();
        let mut answer = Vec::new();
        while let Some(frame) = body.frame().await {
            answer.extend_from_slice(frame.map_err(broken)?.data_ref().map_or(&[], |data| data));
            if answer.len() > LARGEST_ANSWER {
                return Err((ApiError::new(0, "Undecodable", "the answer is larger than 1 GiB"), None));
            }
        }
        if head.status.is_success() {
            return Ok(answer);
        }
        let pause = head.headers.get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        Err((ApiError::refusal(head.status, &answer, path), pause.map(Duration::from_secs)))
    }
}

/// A write is repeated only after 429, which the server sends before it does anything.
fn most_attempts(method: &Method, error: &ApiError) -> u32 {
    match error.code {
        429 => 8,
        _ if method != Method::GET => 1,
        500 => 2,
        502..=504 => 3,
        0 if error.reason == "Unreachable" => 3,
        _ => 1,
    }
}

fn decode(answer: &[u8]) -> Result<Value, ApiError> {
    if answer.is_empty() {
        Ok(Value::Null)
    } else {
        serde_json::from_slice(answer).map_err(|_| ApiError::undecodable())
    }
}
