//! Where snapshots come from: a live cluster, files, or the embedded demo. `docs/reading.md` is the manual.
//!
//! Nothing here writes to a cluster, and a [`Cluster`] has no method that could.

mod cluster;
mod files;
mod intake;
mod inventory;
mod labelled;
mod live;
mod needs;
mod overlay;
mod preview;
mod vicinity;
pub mod wire;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use cluster::Timeouts;
pub use cluster::{ApiError, Cluster, Connection, ErrorKind};
#[cfg(feature = "cli")]
pub use cluster::{ConnectionOptions, Kubeconfig, Login};
pub use files::{Contents, Inputs, read_text, settle};
pub use intake::Intake;
pub use inventory::gap as inventory_gap;
use labelled::LabelledLists;
use live::Live;
pub use live::{Progress, is_scanned, version_to_read};
use needs::Rounds;
pub use vicinity::Vicinity;

use crate::admission::run_time::assumed_webhooks;
use crate::model::{
    ClusterIdentity, Depth, Gap, Need, Object, ObjectRef, REREAD_SPAN, ReadFailure, Snapshot, Text, View,
};
use crate::ownership::Owner;

pub const DEMO: &[u8] = include_bytes!("demo.json");

const REREAD_PAUSE: Duration = Duration::from_millis(400);

/// How much of a live cluster is read before any analysis has asked for something.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// The metadata of every object, and the bodies of the kinds that packs mark `always`.
    Full,
    /// Discovery only.
    AsNeeded,
}

pub enum Base {
    Live(Cluster),
    /// Files or a snapshot, which cannot be asked for more.
    Stored(Box<Snapshot>),
}

pub struct Source {
    base: Base,
    pub intake: Arc<Intake>,
    pub progress: Progress,
    /// Manifests to lay over every snapshot, with their namespaces as written.
    pub overlay: Vec<Arc<Object>>,
    /// What could not be read of those manifests.
    pub overlay_gaps: BTreeSet<Gap>,
    /// The release that those manifests stand for.
    pub release: Option<Owner>,
    /// Objects to take out of every snapshot, with all that their deletion takes along.
    pub without: Vec<ObjectRef>,
    /// The user's own namespaces, which are read when the whole cluster may not be. The first is the default one.
    pub namespaces: Vec<Text>,
    /// Set for a question about one object, which does without the inventories of far-off installs.
    pub vicinity: Option<Vicinity>,
    /// Bounds the time spent waiting for servers, from one read up to the next.
    timeout: Duration,
    waited: Mutex<Duration>,
}

impl Source {
    pub fn new(base: Base, intake: Arc<Intake>, timeout: Duration) -> Source {
        Source {
            base,
            intake,
            progress: Progress::default(),
            overlay: Vec::new(),
            overlay_gaps: BTreeSet::new(),
            release: None,
            without: Vec::new(),
            namespaces: Vec::new(),
            vicinity: None,
            timeout,
            waited: Mutex::default(),
        }
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        match &self.base {
            Base::Live(cluster) => Some(cluster),
            Base::Stored(_) => None,
        }
    }

    /// Which cluster is read, or which one the snapshot was saved from.
    pub fn identity(&self) -> Option<ClusterIdentity> {
        match &self.base {
            Base::Live(cluster) => Some(cluster.identity()),
            Base::Stored(snapshot) => snapshot.cluster.clone(),
        }
    }

    pub fn default_namespace(&self) -> &str {
        self.namespaces.first().map_or("default", Text::as_str)
    }

    /// Whether its snapshots show a change that has not been made.
    pub fn is_preview(&self) -> bool {
        !self.overlay.is_empty() || !self.without.is_empty()
    }

    /// The time as of which a snapshot is judged: a stored one does not age.
    pub fn now(&self, snapshot: &Snapshot) -> Timestamp {
        snapshot.taken.filter(|_| self.cluster().is_none()).unwrap_or_else(Timestamp::now)
    }

    /// Gives the next analysis the whole timeout, for a caller whose snapshots do not come from [`Source::read`].
    pub fn restart_clock(&self) {
        *lock(&self.waited) = Duration::ZERO;
        self.progress.reset();
    }

    /// Waits for a live cluster's first answer, as long as [`Source::read`] would.
    pub async fn reach(&self) -> Result<(), Unreachable> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        let discovered = self.live(cluster, Instant::now()).read(Scope::AsNeeded).await;
        discovered.map(drop).map_err(|error| unreachable(cluster, error))
    }

    /// Fails only when the cluster cannot be reached at all.
    pub async fn read(&self, scope: Scope) -> Result<Snapshot, Unreachable> {
        self.restart_clock();
        let started = Instant::now();
        // What a deletion takes along can be of any kind.
        let scope = if self.without.is_empty() { scope } else { Scope::Full };
        let mut snapshot = match &self.base {
            Base::Stored(snapshot) => Snapshot::clone(snapshot),
            Base::Live(cluster) => {
                self.live(cluster, started).read(scope).await.map_err(|error| unreachable(cluster, error))?
            }
        };
        self.intake.record_omissions(&mut snapshot);
        snapshot.coverage.record_unread_files(&self.overlay_gaps);
        *lock(&self.waited) += started.elapsed();
        if self.is_preview() {
            self.preview(&mut snapshot).await;
        }
        if self.is_preview() || self.cluster().is_none() {
            let assumed = self.analyse(&mut snapshot, |view| assumed_webhooks(view, self.intake.packs())).await;
            snapshot.assumed_webhooks = Arc::new(assumed);
        }
        Ok(snapshot)
    }

    /// A full read for a caller that watches: the kinds that `held` covers are not listed again.
    pub async fn read_beyond(&self, held: Snapshot) -> Result<Snapshot, Unreachable> {
        let Some(cluster) = self.cluster() else { return Ok(held) };
        self.restart_clock();
        let read = self.live(cluster, Instant::now()).read_into(held, Scope::Full).await;
        read.map_err(|error| unreachable(cluster, error))
    }

    /// Runs `analysis`, fetches what it needed, and runs it again, until nothing new can be fetched.
    pub async fn analyse<T>(&self, snapshot: &mut Snapshot, analysis: impl Fn(&View<'_>) -> T) -> T {
        let mut rounds = Rounds::default();
        let mut optional_rounds = Rounds::default();
        let mut labelled = LabelledLists::default();
        let mut last_round = false;
        loop {
            let (round, optional, lists) = {
                let view = View::new(snapshot, self.now(snapshot));
                let result = analysis(&view);
                if self.cluster().is_none() {
                    return result;
                }
                let optional = optional_rounds.next(view.take_optional_needs()).fetch;
                let mut needs = view.into_needs();
                if let Some(vicinity) = &self.vicinity {
                    vicinity.drop_distant(&mut needs, snapshot, self.intake.packs());
                }
                let lists = labelled.replace(&mut needs, snapshot);
                let round = rounds.next(needs);
                let is_settled = round.fetch.is_empty() && round.refused.is_empty() && optional.is_empty();
                if last_round || (is_settled && lists.is_empty()) {
                    return result;
                }
                (round, optional, lists)
            };
            // The result may carry the gaps, so the analysis runs once more after the last of them is recorded.
            last_round = round.fetch.is_empty() && optional.is_empty() && lists.is_empty();
            for need in &round.refused {
                let kind = match need {
                    Need::Object { id, .. } => id.group_kind(),
                    Need::List { kind, .. } => kind.clone(),
                };
                let resource = snapshot.catalog.get(&kind).map_or(kind.to_string(), |known| known.qualified_plural());
                snapshot.coverage.record_gap(resource, "the analysis needed more requests than one run makes");
                snapshot.coverage.failures.entry(kind).or_insert(ReadFailure::Other);
            }
            let started = Instant::now();
            let optional: Vec<Need> = optional.into_iter().filter(|need| !round.fetch.contains(need)).collect();
            self.meet(round.fetch, snapshot, started).await;
            if let Some(cluster) = self.cluster() {
                self.live(cluster, started).meet_by_labels(&lists, snapshot).await;
            }
            self.meet_without_gaps(optional, snapshot, started).await;
            *lock(&self.waited) += started.elapsed();
        }
    }

    async fn meet_without_gaps(&self, needs: Vec<Need>, snapshot: &mut Snapshot, started: Instant) {
        let (gaps, failures) = (snapshot.coverage.gaps.clone(), snapshot.coverage.failures.clone());
        self.meet(needs, snapshot, started).await;
        snapshot.coverage.gaps = gaps;
        snapshot.coverage.failures = failures;
    }

    /// Reads the metadata of these objects several times more, into [`Coverage::rereads`](crate::model::Coverage).
    /// It does nothing for files, nor when little of the timeout is left.
    pub async fn reread(&self, ids: &[ObjectRef], snapshot: &mut Snapshot) {
        let left = self.timeout.saturating_sub(*lock(&self.waited));
        if ids.is_empty() || self.cluster().is_none() || left < REREAD_SPAN * 2 {
            return;
        }
        let started = Instant::now();
        while started.elapsed() < REREAD_SPAN {
            tokio::time::sleep(REREAD_PAUSE).await;
            let mut later = snapshot.clone();
            for id in ids {
                later.remove(id);
            }
            let needs = ids.iter().map(|id| Need::Object { id: id.clone(), depth: Depth::Metadata }).collect();
            self.meet(needs, &mut later, started).await;
            for object in ids.iter().filter_map(|id| later.get(id)) {
                snapshot.coverage.rereads.entry(object.id.clone()).or_default().push(Arc::clone(object));
            }
        }
        *lock(&self.waited) += started.elapsed();
    }

    async fn meet(&self, needs: Vec<Need>, snapshot: &mut Snapshot, started: Instant) {
        if let Some(cluster) = self.cluster().filter(|_| !needs.is_empty()) {
            self.live(cluster, started).meet(needs, snapshot).await;
        }
    }

    /// One silent resource may take a part of the time only, which leaves the rest for what the rules need.
    pub fn share_of(timeout: Duration) -> Duration {
        (timeout / 3).max((timeout / 2).min(Duration::from_secs(10)))
    }

    fn live<'a>(&'a self, cluster: &'a Cluster, started: Instant) -> Live<'a> {
        let share = Source::share_of(self.timeout);
        let deadline = started + self.timeout.saturating_sub(*lock(&self.waited));
        let timeouts = Timeouts { request: cluster.request_timeout().unwrap_or(share), deadline };
        Live::new(cluster, &self.intake, timeouts, &self.progress).falling_back_to(&self.namespaces)
    }
}

/// The cluster gave no usable answer at all.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unreachable {
    message: String,
    pub cause: ApiError,
}

fn unreachable(cluster: &Cluster, cause: ApiError) -> Unreachable {
    let (server, context) = (cluster.server(), cluster.context_name());
    let message = match cause.code() {
        Some(401) => format!("{server} does not accept the credentials of context {context}: log in again"),
        _ => format!("cannot read the cluster at {server} (context {context}): {cause}"),
    };
    Unreachable { message, cause }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
