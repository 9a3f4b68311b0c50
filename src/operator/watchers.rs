//! One watcher for each kind that a rediscovery could list.
//!
//! A watcher ends at its first error, since kube's would retry in silence while the cache grew stale. Rediscoveries then
//! poll the kind, and start another watcher once they can list it.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, PartialObjectMeta};
use kube::runtime::watcher::{self, Event};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::reader::Reader;
use super::status::Status;
use crate::model::{Depth, GroupKind, Object, Resource, Snapshot, Text, kinds};
use crate::source::{is_scanned, version_to_read};

/// Lists under way at a time.
const LANES: usize = 4;
const PAGE_PATIENCE: Duration = Duration::from_secs(60);
/// A connection that was cut without a word is noticed after this long.
const WATCH_SECONDS: u32 = 60;
/// From one start to the next, so that a kind which can be listed and not watched costs little.
const RETRY: Duration = Duration::from_secs(20);

pub struct Watchers {
    shared: Arc<Shared>,
    started: BTreeMap<GroupKind, Started>,
}

struct Shared {
    reader: Arc<Reader>,
    status: Arc<Status>,
    resync: Duration,
    lanes: Semaphore,
}

struct Started {
    version: Text,
    at: Instant,
    task: JoinHandle<()>,
}

impl Watchers {
    pub fn new(reader: Arc<Reader>, status: Arc<Status>, resync: Duration) -> Watchers {
        let shared = Arc::new(Shared { reader, status, resync, lanes: Semaphore::new(LANES) });
        Watchers { shared, started: BTreeMap::new() }
    }

    /// Starts and stops watchers, so that they are those which this rediscovery calls for.
    pub async fn follow(&mut self, discovered: &Snapshot) {
        let intake = &self.shared.reader.intake;
        let watchable = discovered.catalog.iter().filter(|each| is_scanned(each, intake) && each.allows("watch"));
        let mut before = std::mem::take(&mut self.started);
        for resource in watchable.filter(|each| discovered.covers(&each.kind, "")) {
            let version = version_to_read(resource, discovered);
            let stays = |old: &Started| old.version == version && (!old.task.is_finished() || old.at.elapsed() < RETRY);
            let started = match before.remove(&resource.kind) {
                Some(old) if stays(&old) => old,
                old => {
                    stop(old).await;
                    let depth = intake.scan_depth(&resource.kind);
                    let (shared, resource) = (Arc::clone(&self.shared), resource.clone());
                    let watch = Watch { shared, resource, version: version.clone(), depth };
                    Started { version, at: Instant::now(), task: tokio::spawn(watch.run()) }
                }
            };
            self.started.insert(resource.kind.clone(), started);
        }
        stop(before.into_values()).await;
    }
}

/// Waits, so that nothing of an old watcher reaches the cache after the new one has begun.
async fn stop(watchers: impl IntoIterator<Item = Started>) {
    for Started { task, .. } in watchers {
        task.abort();
        let _ = task.await;
    }
}

struct Watch {
    shared: Arc<Shared>,
    resource: Resource,
    version: Text,
    depth: Depth,
}

/// However the task ends, the cache must not go on trusting it.
impl Drop for Watch {
    fn drop(&mut self) {
        self.shared.reader.cache.unwatch(&self.resource.kind);
    }
}

/// Objects as JSON text.
type Events = BoxStream<'static, Result<Event<String>>>;

impl Watch {
    async fn run(self) {
        if let Err(error) = self.keep_up().await {
            let (resource, cause) = (self.resource.qualified_plural(), error.root_cause().to_string());
            tracing::debug!(resource, cause, "a watch has ended, and the kind is polled for now");
        }
    }

    async fn keep_up(&self) -> Result<()> {
        let Shared { lanes, resync, .. } = &*self.shared;
        let mut lane = lanes.acquire().await?;
        loop {
            let mut events = match self.depth {
                Depth::Metadata => self.events::<PartialObjectMeta<DynamicObject>>(),
                _ => self.events::<DynamicObject>(),
            };
            self.list(&mut events).await?;
            drop(lane);
            lane = tokio::select! {
                ended = self.take_changes(&mut events) => return ended,
                lane = async { sleep(*resync).await; lanes.acquire().await } => lane?,
            };
        }
    }

    async fn list(&self, events: &mut Events) -> Result<()> {
        let mut objects = Vec::new();
        loop {
            match timeout(PAGE_PATIENCE, events.try_next()).await??.context("the list has no end")? {
                Event::InitApply(json) => objects.push(Arc::new(self.object(&json)?)),
                Event::InitDone => break,
                Event::Init | Event::Apply(_) | Event::Delete(_) => objects.clear(),
            }
        }
        self.shared.reader.cache.relist(&self.resource.kind, self.depth, objects);
        Ok(())
    }

    async fn take_changes(&self, events: &mut Events) -> Result<()> {
        let cache = &self.shared.reader.cache;
        loop {
            match events.try_next().await? {
                Some(Event::Apply(json)) => cache.apply(self.object(&json)?),
                Some(Event::Delete(json)) => cache.delete(&self.object(&json)?.id),
                _ => bail!("the watch has lost its place"),
            }
            self.shared.status.watch_events.inc();
        }
    }

    fn events<K>(&self) -> Events
    where
        K: kube::Resource<DynamicType = ApiResource> + Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let Resource { kind, plural, .. } = &self.resource;
        let resource = ApiResource {
            group: kind.group.to_string(),
            version: self.version.to_string(),
            api_version: kind.api_version(&self.version),
            kind: kind.kind.to_string(),
            plural: plural.to_string(),
        };
        // A page is held as a tree, and a definition's schema can run to a megabyte.
        let config = watcher::Config::default().page_size(if *kind == kinds::CRD { 20 } else { 500 });
        let api = Api::<K>::all_with(self.shared.reader.cluster.client(), &resource);
        let as_text = |event: watcher::Result<Event<K>>| {
            Ok(match event? {
                Event::Init => Event::Init,
                Event::InitApply(object) => Event::InitApply(serde_json::to_string(&object)?),
                Event::InitDone => Event::InitDone,
                Event::Apply(object) => Event::Apply(serde_json::to_string(&object)?),
                Event::Delete(object) => Event::Delete(serde_json::to_string(&object)?),
            })
        };
        watcher::watcher(api, config.timeout(WATCH_SECONDS)).map(as_text).boxed()
    }

    fn object(&self, json: &str) -> Result<Object> {
        Ok(self.shared.reader.intake.served(json, &self.resource.kind, &self.version, self.depth)?)
    }
}
