//! Lists and GETs. Each ends by its deadline with whatever it has, and none depends on a conversion webhook.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Progress;
use crate::kinds::{Crd, Kind};
use crate::model::{Catalog, Depth, GroupKind, Object, ObjectRef, Resource, Snapshot, Text, kinds};
use crate::source::Intake;
use crate::source::cluster::{ApiError, Cluster, JSON, METADATA_LIST, Timeouts, path};

pub const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";

/// Requests in flight: few, because the server may be struggling.
pub const LANES: usize = 6;
/// A request that takes longer gives up its lane, so that a few silent APIs cannot hold up all the others.
const SLOW: Duration = Duration::from_secs(2);
const MAX_RESTARTS: usize = 2;
/// Each page costs a round trip, and the record of a release is some tens of kilobytes.
const LABELLED_PAGE_SIZE: usize = 250;

/// A resource, and the versions at which to try it.
pub struct Target {
    pub resource: Resource,
    pub versions: Vec<Text>,
    pub converts_by_webhook: bool,
}

impl Target {
    /// Objects are read at the version that they are stored in, which takes no conversion. Without the definition,
    /// that version is found by trying.
    pub fn new(resource: &Resource, snapshot: &Snapshot) -> Target {
        let mut versions = resource.versions.clone();
        let definition = snapshot.get(&kinds::CRD.object("", resource.qualified_plural()));
        let crd = definition.and_then(|crd| Crd::of(crd.replaces.as_ref().unwrap_or(crd)));
        let converts_by_webhook = crd.as_ref().is_some_and(|crd| crd.converts_by_webhook());
        match crd {
            Some(crd) if converts_by_webhook => {
                let storage = crd.storage_version();
                versions.sort_by_key(|version| (Some(version) != storage, !crd.stored_versions.contains(version)));
            }
            None if versions.len() > 1 && Catalog::builtin().get(&resource.kind).is_none() => {
                let worked = snapshot.list(&resource.kind, "").find(|object| object.from_server);
                versions.sort_by_key(|version| Some(version) != worked.map(|object| &object.version));
            }
            _ => versions.truncate(1),
        }
        Target { resource: resource.clone(), versions, converts_by_webhook }
    }
}

/// What a list gave. With an error, the objects are only some of those there are.
pub struct Listing {
    pub objects: Vec<Object>,
    pub error: Option<ApiError>,
}

pub struct Fetcher<'a> {
    pub cluster: &'a Cluster,
    pub intake: &'a Arc<Intake>,
    pub timeouts: Timeouts,
    pub progress: &'a Progress,
    pub lanes: Semaphore,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(default)]
    kind: String,
    metadata: Option<PageMetadata>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Page<'_> {
    /// An answer that is no list must not pass for an empty one. A real one may lack `items`: Kubernetes 1.30 leaves
    /// them out of an empty list of admission policies.
    fn is_a_list(&self) -> bool {
        self.items.is_some() || self.kind.ends_with("List")
    }
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(rename = "continue")]
    next: Option<String>,
}

impl Fetcher<'_> {
    pub async fn get(&self, target: &Target, id: &ObjectRef, depth: Depth) -> Result<Option<Object>, ApiError> {
        let accept = if depth == Depth::Metadata { METADATA } else { JSON };
        let path = |version: &str| path::object(&target.resource, version, &id.namespace, &id.name);
        let (version, answer) = match self.at_any_version(target, accept, path).await {
            Err(error) if error.is_not_found() => return Ok(None),
            other => other?,
        };
        let json = str::from_utf8(&answer).map_err(|_| ApiError::undecodable())?;
        self.intake.served(json, &target.resource.kind, &version, depth).map(Some).map_err(|_| ApiError::undecodable())
    }

    pub async fn list(&self, target: &Target, namespace: &str, depth: Depth) -> Listing {
        self.list_labelled(target, namespace, "", depth).await
    }

    /// An empty selector takes every object.
    pub async fn list_labelled(&self, target: &Target, namespace: &str, selector: &str, depth: Depth) -> Listing {
        let mut objects = Vec::new();
        let mut restarts = 0;
        loop {
            let error = self.pages(target, namespace, selector, depth, &mut objects).await.err();
            match error {
                // The continue token has expired.
                Some(error) if error.code() == Some(410) && restarts < MAX_RESTARTS => objects.clear(),
                // The kind was removed since discovery, and its objects with it.
                Some(error) if error.is_not_found() && objects.is_empty() => return Listing { objects, error: None },
                _ => return Listing { objects, error },
            }
            restarts += 1;
        }
    }

    async fn pages(
        &self,
        target: &Target,
        namespace: &str,
        selector: &str,
        depth: Depth,
        out: &mut Vec<Object>,
    ) -> Result<(), ApiError> {
        let kind = &target.resource.kind;
        let accept = if depth == Depth::Metadata { METADATA_LIST } else { JSON };
        let query = match selector {
            "" => format!("limit={}", page_size(kind, depth)),
            _ => format!("limit={LABELLED_PAGE_SIZE}&labelSelector={}", path::escape(selector)),
        };
        let first = |version: &str| format!("{}?{query}", path::collection(&target.resource, version, namespace));
        let (version, mut answer) = self.at_any_version(target, accept, first).await?;
        let mut last_token = None;
        loop {
            let (token_sender, token) = tokio::sync::oneshot::channel();
            let (intake, kind, at) = (Arc::clone(self.intake), kind.clone(), version.clone());
            let parsed = tokio::task::spawn_blocking(move || {
                let page = serde_json::from_slice(&answer).ok().filter(Page::is_a_list)?;
                // The next page is on its way while this one is taken in.
                let _ = token_sender.send(page.metadata.and_then(|metadata| metadata.next));
                let items = page.items.into_iter().flatten();
                items.map(|item| intake.served(item.get(), &kind, &at, depth).ok()).collect::<Option<Vec<_>>>()
            });
            let token = token.await.ok().flatten().filter(|token| !token.is_empty());
            let next = match &token {
                None => None,
                Some(_) if token == last_token => Some(Err(ApiError::undecodable())),
                Some(token) => {
                    let path = format!("{}&continue={}", first(&version), path::escape(token));
                    Some(self.request(target, &path, accept).await)
                }
            };
            let objects = parsed.await.ok().flatten().ok_or_else(ApiError::undecodable)?;
            self.progress.add_objects(objects.len());
            out.extend(objects);
            let Some(next) = next else { return Ok(()) };
            (answer, last_token) = (next?, token);
        }
    }

    /// Tries the next version as soon as one fails or is slow, and takes the first answer.
    async fn at_any_version(
        &self,
        target: &Target,
        accept: &str,
        path: impl Fn(&str) -> String,
    ) -> Result<(Text, Vec<u8>), ApiError> {
        let mut untried = target.versions.iter();
        let mut tries = FuturesUnordered::new();
        let mut first_error = None;
        let mut lane = self.lanes.acquire().await.ok();
        loop {
            if let Some(version) = untried.next() {
                let path = path(version);
                tries
                    .push(async move { (version, self.cluster.fetch(&path, accept, self.patience_for(target)).await) });
            }
            match timeout(SLOW, tries.next()).await {
                Ok(Some((version, Ok(answer)))) => return Ok((version.clone(), answer)),
                Ok(Some((_, Err(error)))) if matches!(error.code(), Some(401 | 403 | 404)) => return Err(error),
                Ok(Some((_, Err(error)))) => first_error = first_error.or(Some(error)),
                Ok(None) => return Err(first_error.unwrap_or_else(ApiError::undecodable)),
                Err(_) => drop(lane.take()),
            }
        }
    }

    async fn request(&self, target: &Target, path: &str, accept: &str) -> Result<Vec<u8>, ApiError> {
        let lane = self.lanes.acquire().await;
        let mut answer = std::pin::pin!(self.cluster.fetch(path, accept, self.patience_for(target)));
        if let Ok(answer) = timeout(SLOW, &mut answer).await {
            return answer;
        }
        drop(lane);
        answer.await
    }

    /// Objects that are stored at several versions cannot be listed at any while their converter hangs.
    fn patience_for(&self, target: &Target) -> Timeouts {
        let shortened = target.converts_by_webhook && self.cluster.request_timeout().is_none();
        Timeouts { request: self.timeouts.request / if shortened { 2 } else { 1 }, ..self.timeouts }
    }
}

/// Pages of a few megabytes.
fn page_size(kind: &GroupKind, depth: Depth) -> usize {
    match depth {
        Depth::Metadata => 2000,
        _ if [kinds::CRD, kinds::SECRET, kinds::CONFIG_MAP].contains(kind) => 100,
        _ => 500,
    }
}
