//! Reads a live cluster. It is run when the cluster is broken: whatever fails becomes a gap, and the rest goes on.

mod conversion;
mod fetch;
mod record;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::Semaphore;

use fetch::{Fetcher, LANES, Listing, Target};
use record::Record;

use super::cluster::{ApiError, Cluster, Discovery, Timeouts, path};
use super::labelled::LabelledList;
use super::{Intake, Scope};
use crate::model::{Catalog, Depth, Need, Object, ObjectRef, Origin, Resource, Snapshot, Text, kinds};

/// Bounds the requests that have become slow, and so hold no lane.
const MAX_UNDER_WAY: usize = 48;

/// How far a read has come, for whoever shows it.
#[derive(Debug, Default)]
pub struct Progress {
    planned: AtomicUsize,
    done: AtomicUsize,
    objects: AtomicUsize,
}

impl Progress {
    /// The lists and GETs that have ended, those that are planned, and the objects read.
    pub fn counts(&self) -> (usize, usize, usize) {
        (self.done.load(Relaxed), self.planned.load(Relaxed), self.objects.load(Relaxed))
    }

    pub(super) fn reset(&self) {
        [&self.planned, &self.done, &self.objects].into_iter().for_each(|count| count.store(0, Relaxed));
    }

    fn add_objects(&self, count: usize) {
        self.objects.fetch_add(count, Relaxed);
    }
}

pub(super) struct Live<'a> {
    fetcher: Fetcher<'a>,
    /// Where to look when a list of all namespaces is forbidden.
    own_namespaces: &'a [Text],
}

enum Answer {
    /// The list that was asked for, then those that stood in for it, each with its namespace.
    Lists(Resource, Depth, Vec<(Text, Listing)>),
    Object(Resource, ObjectRef, Box<Result<Option<Object>, ApiError>>),
}

impl<'a> Live<'a> {
    pub fn new(cluster: &'a Cluster, intake: &'a Arc<Intake>, timeouts: Timeouts, progress: &'a Progress) -> Live<'a> {
        let fetcher = Fetcher { cluster, intake, timeouts, progress, lanes: Semaphore::new(LANES) };
        Live { fetcher, own_namespaces: &[] }
    }

    pub fn falling_back_to(self, own_namespaces: &'a [Text]) -> Live<'a> {
        Live { own_namespaces, ..self }
    }

    pub async fn read(&self, scope: Scope) -> Result<Snapshot, ApiError> {
        self.read_into(Snapshot::default(), scope).await
    }

    pub async fn read_into(&self, mut snapshot: Snapshot, scope: Scope) -> Result<Snapshot, ApiError> {
        let discovery = self.fetcher.cluster.discover(self.fetcher.timeouts).await?;
        snapshot.cluster = Some(self.fetcher.cluster.identity());
        snapshot.taken = Some(Timestamp::now());
        snapshot.catalog = Arc::clone(&discovery.catalog);
        snapshot.server_minor = discovery.server_minor;
        snapshot.coverage.origin = Origin::Cluster;
        snapshot.coverage.discovered = discovery.failure.is_none();
        snapshot.coverage.stale_groups = discovery.stale.keys().cloned().collect();
        if let Some(error) = &discovery.failure {
            snapshot.coverage.record_gap("API discovery", error.to_string());
        }
        if scope == Scope::Full {
            self.scan(&discovery, &mut snapshot).await;
        }
        Ok(snapshot)
    }

    async fn scan(&self, discovery: &Discovery, snapshot: &mut Snapshot) {
        for group in discovery.stale.keys() {
            Record { snapshot }.stale_group(discovery, group);
        }
        let intake = self.fetcher.intake;
        let list = |resource: &Resource| Need::List {
            kind: resource.kind.clone(),
            namespace: Text::EMPTY,
            depth: intake.scan_depth(&resource.kind),
        };
        let builtin = Catalog::builtin();
        let mut resources: Vec<&Resource> = discovery.catalog.iter().filter(|each| is_scanned(each, intake)).collect();
        resources.retain(|each| snapshot.coverage.depth(&each.kind, "").is_none());
        // What the rules need most comes first, in case time runs out.
        resources
            .sort_by_key(|each| (intake.scan_depth(&each.kind) == Depth::Metadata, builtin.get(&each.kind).is_none()));
        // Which version to read of a custom kind that has several is told by its definition.
        let (later, first): (Vec<&Resource>, Vec<&Resource>) =
            resources.into_iter().partition(|each| each.versions.len() > 1 && builtin.get(&each.kind).is_none());
        self.meet(first.into_iter().map(list).collect(), snapshot).await;

        let mut needs: Vec<Need> = later.into_iter().map(list).collect();
        if !snapshot.covers(&kinds::NAMESPACE, "") {
            let own = |name| Need::Object { id: kinds::NAMESPACE.object("", name), depth: Depth::SelectedFields };
            needs.extend(self.own_namespaces.iter().map(own));
        }
        self.meet(needs, snapshot).await;
        conversion::check(&self.fetcher, snapshot).await;
    }

    /// Fetches what is needed. Afterwards each need is met, or its resource has a gap.
    pub async fn meet(&self, needs: Vec<Need>, snapshot: &mut Snapshot) {
        let mut record = Record { snapshot };
        let discovery = match self.fetcher.cluster.discovery(self.fetcher.timeouts).await {
            Ok(discovery) => discovery,
            Err(error) => return record.gap("API discovery".into(), error.to_string()),
        };
        let mut requests = Vec::new();
        for need in needs {
            if let Some(target) = plan(&need, &discovery, &mut record) {
                requests.push(self.answer(target, need));
            }
        }
        self.fetcher.progress.planned.fetch_add(requests.len(), Relaxed);
        let mut answers = stream::iter(requests).buffer_unordered(MAX_UNDER_WAY);
        while let Some(answer) = answers.next().await {
            self.fetcher.progress.done.fetch_add(1, Relaxed);
            match answer {
                Answer::Object(resource, id, found) => match *found {
                    Ok(Some(object)) => record.object(object),
                    Ok(None) => record.absent(&id),
                    Err(error) => record.failure(&resource, &error),
                },
                Answer::Lists(resource, depth, lists) => {
                    let error = lists.first().and_then(|(_, listing)| listing.error.clone());
                    for (namespace, listing) in lists {
                        record.list(&resource, &namespace, depth, listing);
                    }
                    if let Some(error) = error {
                        record.failure(&resource, &error);
                    }
                }
            }
        }
    }

    /// A failure is no gap: what a list does not bring is asked for again, object by object.
    pub async fn meet_by_labels(&self, lists: &[LabelledList], snapshot: &mut Snapshot) {
        let mut requests = Vec::new();
        for list in lists {
            let Some(resource) = snapshot.catalog.get(&list.kind) else { continue };
            let target = Target::new(resource, snapshot);
            requests.push(async move {
                let listing =
                    self.fetcher.list_labelled(&target, &list.namespace, &list.selector, Depth::SelectedFields).await;
                (list, listing)
            });
        }
        self.fetcher.progress.planned.fetch_add(requests.len(), Relaxed);
        let mut record = Record { snapshot };
        for (list, listing) in join_all(requests).await {
            self.fetcher.progress.done.fetch_add(1, Relaxed);
            for object in listing.objects.into_iter().filter(|object| list.wanted.contains(&object.id)) {
                record.object(object);
            }
        }
    }

    async fn answer(&self, target: Target, need: Need) -> Answer {
        match need {
            Need::Object { id, depth } => {
                let found = self.fetcher.get(&target, &id, depth).await;
                Answer::Object(target.resource, id, Box::new(found))
            }
            Need::List { namespace, depth, .. } => {
                let listing = self.fetcher.list(&target, &namespace, depth).await;
                let forbidden = listing.error.as_ref().is_some_and(ApiError::is_forbidden);
                let falls_back = forbidden && namespace.is_empty() && target.resource.namespaced;
                let mut lists = vec![(namespace, listing)];
                if falls_back {
                    let each = self.own_namespaces.iter().map(|namespace| self.fetcher.list(&target, namespace, depth));
                    lists.extend(self.own_namespaces.iter().cloned().zip(join_all(each).await));
                }
                Answer::Lists(target.resource, depth, lists)
            }
        }
    }
}

/// Where to ask for a need; `None` when its answer is known without asking, and has been recorded.
fn plan(need: &Need, discovery: &Discovery, record: &mut Record<'_>) -> Option<Target> {
    let kind = match need {
        Need::Object { id, .. } => id.group_kind(),
        Need::List { kind, .. } => kind.clone(),
    };
    let resource = discovery.catalog.get(&kind);
    if resource.is_none() && (discovery.stale.contains_key(&kind.group) || discovery.failure.is_some()) {
        record.stale_group(discovery, &kind.group);
        return None;
    }
    let can_exist = |resource: &&Resource| match need {
        Need::Object { id, .. } => {
            let has_its_scope =
                if resource.namespaced { path::is_name(&id.namespace) } else { id.namespace.is_empty() };
            has_its_scope && path::is_name(&id.name)
        }
        Need::List { namespace, .. } => {
            resource.allows("list") && (namespace.is_empty() || (resource.namespaced && path::is_name(namespace)))
        }
    };
    match (resource.filter(can_exist), need) {
        (Some(_), _) if record.snapshot.coverage.failures.contains_key(&kind) => {}
        (Some(resource), _) => return Some(Target::new(resource, record.snapshot)),
        (None, Need::Object { id, .. }) => record.absent(id),
        (None, Need::List { namespace, depth, .. }) => record.snapshot.coverage.record_list(&kind, namespace, *depth),
    }
    None
}

/// The version at which the kind is most likely to be read without conversion.
pub fn version_to_read(resource: &Resource, snapshot: &Snapshot) -> Text {
    Target::new(resource, snapshot).versions.into_iter().next().unwrap_or_else(|| resource.version().into())
}

/// Nothing waits for an Event, which expires by itself, nor for a view that cannot be deleted, such as metrics.
pub fn is_scanned(resource: &Resource, intake: &Intake) -> bool {
    let is_event = resource.kind.kind == "Event" && ["", "events.k8s.io"].contains(&resource.kind.group.as_str());
    let is_noise = is_event || !resource.allows("delete");
    resource.allows("list") && (!is_noise || intake.scan_depth(&resource.kind) > Depth::Metadata)
}
