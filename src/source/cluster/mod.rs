//! One API server. A [`Cluster`] can only read from it; writing takes the [`Connection`] that it came from.

#[cfg(feature = "cli")]
mod connect;
mod connection;
mod discovery;
mod error;
pub(super) mod path;
mod transport;

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

#[cfg(feature = "cli")]
pub use connect::{ConnectionOptions, Kubeconfig, Login};
pub use connection::Connection;
pub use discovery::Discovery;
pub use error::{ApiError, ErrorKind};
pub(super) use transport::Timeouts;
use transport::{Answer, Call, decode};

use crate::model::{Catalog, ClusterIdentity, GroupKind, Json, ObjectRef, Resource};

pub(super) const JSON: &str = "application/json";
pub(super) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
/// Longer than the 30 seconds that a webhook may take, so that the server gets to say which one failed.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(40);
/// How long discovery may go on listing a kind whose definition has been deleted.
const DISCOVERY_LAG: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Cluster(Arc<Shared>);

struct Shared {
    client: kube::Client,
    context: String,
    server: String,
    request_timeout: Option<Duration>,
    discovery: RwLock<Option<Arc<Discovery>>>,
    /// When discovery was last asked because of a 404. Requests that fail together share one answer.
    rediscovered: Mutex<Option<Instant>>,
}

impl Cluster {
    /// `context` and `server` are only names for messages and the journal.
    pub fn new(client: kube::Client, context: String, server: String, request_timeout: Option<Duration>) -> Cluster {
        let (discovery, rediscovered) = Default::default();
        let ClusterIdentity { context, server, .. } = ClusterIdentity::new(&context, &server, None);
        Cluster(Arc::new(Shared { client, context, server, request_timeout, discovery, rediscovered }))
    }

    pub fn context_name(&self) -> &str {
        &self.0.context
    }

    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// With the server's version as of the last discovery.
    pub fn identity(&self) -> ClusterIdentity {
        let discovery = self.0.discovery.read().unwrap_or_else(PoisonError::into_inner);
        let version = discovery.as_ref().and_then(|discovery| discovery.server_version.clone());
        ClusterIdentity { context: self.0.context.clone(), server: self.0.server.clone(), version }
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
        let resource = self.resource(&id.group_kind()).await?;
        if !path::is_name(&id.name) || (resource.namespaced && !path::is_name(&id.namespace)) {
            return Err(ApiError::new(ErrorKind::Invalid, format!("{id} is not a valid name, or lacks a namespace")));
        }
        let version = if version.is_empty() { resource.version() } else { version };
        Ok(path::object(&resource, version, &id.namespace, &id.name))
    }

    /// The object as the server has it, untrimmed: the caller must not print or store a Secret's data.
    pub async fn get(&self, id: &ObjectRef, version: &str) -> Result<Option<Value>, ApiError> {
        let answer = async { self.fetch(&self.path(id, version).await?, JSON, self.timeouts()).await };
        let object = match answer.await {
            Ok(body) => decode(&body)?,
            Err(error) if error.is_not_found() => return Ok(None),
            Err(error) => return Err(error),
        };
        // A gateway's empty page would read as an object in which no field is set.
        if object.text("metadata.name").is_none() {
            return Err(ApiError::undecodable());
        }
        Ok(Some(object))
    }

    /// The objects in `namespace` that a label selector takes, untrimmed and in one page.
    pub async fn list(&self, kind: &GroupKind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let resource = self.resource(kind).await?;
        let collection = path::collection(&resource, resource.version(), namespace);
        let path = format!("{collection}?labelSelector={}", path::escape(selector));
        Ok(decode(&self.fetch(&path, JSON, self.timeouts()).await?)?.list("items").to_vec())
    }

    /// The uid of every object of the kind in `namespace` (empty: everywhere).
    pub async fn uids(&self, kind: &GroupKind, namespace: &str) -> Result<BTreeMap<ObjectRef, String>, ApiError> {
        let resource = self.resource(kind).await?;
        let first_page = path::collection(&resource, resource.version(), namespace) + "?limit=2000";
        let mut path = first_page.clone();
        let mut uids = BTreeMap::new();
        loop {
            let page = decode(&self.fetch(&path, METADATA_LIST, self.timeouts()).await?)?;
            // A gateway's empty page would read as a list of nothing.
            if !page.text("kind").is_some_and(|kind| kind.ends_with("List")) {
                return Err(ApiError::undecodable());
            }
            for item in page.list("items") {
                let field = |path: &str| item.text(path).unwrap_or_default();
                let id = kind.object(field("metadata.namespace"), field("metadata.name"));
                uids.insert(id, field("metadata.uid").to_owned());
            }
            match page.text("metadata.continue") {
                None | Some("") => return Ok(uids),
                Some(token) => path = format!("{first_page}&continue={}", path::escape(token)),
            }
        }
    }

    async fn resource(&self, kind: &GroupKind) -> Result<Resource, ApiError> {
        let mut discovery = self.discovery(self.timeouts()).await?;
        if discovery.catalog.get(kind).is_none() {
            discovery = self.discover(self.timeouts()).await?;
        }
        match discovery.catalog.get(kind) {
            Some(resource) => Ok(resource.clone()),
            None if discovery.knows(&kind.group) => {
                Err(ApiError::new(ErrorKind::NotFound, format!("the server has no kind {kind}")))
            }
            None => Err(ApiError::new(ErrorKind::Undiscovered, format!("the API that serves {kind} does not answer"))),
        }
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
        let discovery = Arc::new(discovery::run(&self.0.client, timeouts).await?);
        *self.0.discovery.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(&discovery));
        Ok(discovery)
    }

    pub(super) async fn fetch(&self, path: &str, accept: &str, timeouts: Timeouts) -> Result<Vec<u8>, ApiError> {
        Ok(self.request(&Call::get(path, accept), timeouts).await?.body)
    }

    /// Every request about objects passes through here, which decides what a 404 without a `Status` means. The API
    /// server sends one for a custom kind that it no longer serves, and a gateway for anything: discovery tells which.
    async fn request(&self, call: &Call<'_>, timeouts: Timeouts) -> Result<Answer, ApiError> {
        let error = match transport::exchange(&self.0.client, call, timeouts).await {
            Err(error) if error.kind == (ErrorKind::Gateway { code: 404 }) => error,
            other => return other,
        };
        let Some((group, plural)) = path::group_and_plural(call.path) else { return Err(error) };
        if Catalog::builtin().iter().any(|resource| resource.kind.group == group) {
            return Err(error);
        }
        for pause in [Duration::ZERO, DISCOVERY_LAG] {
            sleep(pause).await;
            if self.has_stopped_serving(group, plural, timeouts).await {
                return Err(ApiError::new(ErrorKind::NotFound, format!("the server no longer has {plural}.{group}")));
            }
        }
        Err(error)
    }

    async fn has_stopped_serving(&self, group: &str, plural: &str, timeouts: Timeouts) -> bool {
        let asked = Instant::now();
        let mut rediscovered = self.0.rediscovered.lock().await;
        if rediscovered.is_none_or(|time| time < asked) {
            let started = Instant::now();
            if self.discover(timeouts).await.is_err() {
                return false;
            }
            *rediscovered = Some(started);
        }
        let Ok(discovery) = self.discovery(timeouts).await else { return false };
        let is_listed = discovery.catalog.iter().any(|each| each.kind.group == group && each.plural == plural);
        discovery.knows(group) && !is_listed
    }
}
