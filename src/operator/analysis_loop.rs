//! The main loop: rediscover when kinds may have changed, analyse when objects have, and do both from time to time.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use tokio::time::{Instant, sleep, timeout_at};

use super::guard;
use super::reader::Reader;
use super::status::{Notice, Report, Status};
use super::tally::Tally;
use super::watchers::Watchers;
use crate::ExtensionRegistry;
use crate::cluster_api::EXTENSION_CONFIG;
use crate::engine;
use crate::model::{Snapshot, View};
use crate::rules::{Context, Options};

/// Counted from the first change, so that no stream of changes can put an analysis off.
const DEBOUNCE: Duration = Duration::from_secs(1);
/// Deletions grow old and certificates expire while no object changes.
const ANALYSE_EVERY: Duration = Duration::from_secs(15);
const REDISCOVER_EVERY: Duration = Duration::from_secs(30);
/// Discovery lags behind the CRDs and APIServices that it is made from.
const REDISCOVER_AGAIN: Duration = Duration::from_secs(3);
/// The pause after an analysis, in multiples of its computing time.
const REST: u32 = 9;
/// How long a new gap casts doubt: until a rediscovery has had the chance to close it.
const DOUBT: Duration = Duration::from_secs(45);

pub struct AnalysisLoop {
    reader: Arc<Reader>,
    status: Arc<Status>,
    options: Options,
    watchers: Watchers,
    registry: ExtensionRegistry,
    rediscover_every: Duration,
    doubt_until: Instant,
}

impl AnalysisLoop {
    pub fn new(reader: Arc<Reader>, status: Arc<Status>, options: Options, resync: Duration) -> AnalysisLoop {
        let watchers = Watchers::new(Arc::clone(&reader), Arc::clone(&status), resync);
        AnalysisLoop {
            reader,
            status,
            options,
            watchers,
            registry: ExtensionRegistry::new(),
            rediscover_every: resync.min(REDISCOVER_EVERY),
            doubt_until: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        let mut next_rediscovery = Instant::now();
        loop {
            let is_prompted = self.reader.cache.take_rediscovery_due();
            if is_prompted || Instant::now() >= next_rediscovery {
                if !self.rediscover().await {
                    next_rediscovery = Instant::now();
                    sleep(REDISCOVER_AGAIN).await;
                    continue;
                }
                next_rediscovery = Instant::now() + if is_prompted { REDISCOVER_AGAIN } else { self.rediscover_every };
            }
            let computed = self.analyse().await;
            let next = next_rediscovery.min(Instant::now() + ANALYSE_EVERY);
            sleep((computed * REST).min(REDISCOVER_EVERY)).await;
            if timeout_at(next, self.reader.cache.changed()).await.is_ok() {
                sleep(DEBOUNCE).await;
            }
            // What has changed up to here is part of the next analysis.
            self.reader.cache.changed().now_or_never();
        }
    }

    /// Whether the cluster answered.
    async fn rediscover(&mut self) -> bool {
        let discovered = self.reader.rediscover().await;
        let was_cut_off = self.status.cut_off.swap(discovered.is_err(), Relaxed);
        match &discovered {
            Ok(discovered) => self.watchers.follow(discovered).await,
            Err(error) if !was_cut_off => tracing::error!(cause = error.to_string(), "the cluster is out of reach"),
            Err(_) => {}
        }
        if was_cut_off && discovered.is_ok() {
            tracing::info!("the cluster answers again");
            // A server that has just started may refuse what it will allow, and lack kinds that it will serve.
            self.doubt_until = Instant::now() + DOUBT;
        }
        discovered.is_ok()
    }

    /// Gives the time spent computing, as opposed to waiting for the server.
    async fn analyse(&mut self) -> Duration {
        let began = Instant::now();
        let computed = Cell::new(Duration::ZERO);
        let mut snapshot = self.reader.cache.snapshot();
        let analysis = |view: &View<'_>| {
            let started = Instant::now();
            let findings = engine::findings(&Context::new(view, &self.reader.packs, &self.options));
            computed.set(computed.get() + started.elapsed());
            findings
        };
        let findings = self.reader.analyse(&mut snapshot, analysis).await;
        self.resync_registry(&snapshot);

        let before = self.status.report();
        let in_doubt = self.is_in_doubt(before.as_deref(), &snapshot);
        let mut extent = Snapshot::default();
        extent.catalog = Arc::clone(&snapshot.catalog);
        extent.coverage = snapshot.coverage.clone();
        let report = Arc::new(Report {
            began,
            ended: Timestamp::now(),
            findings: findings.iter().map(|each| (each.fingerprint.clone(), Notice::of(each, &snapshot))).collect(),
            tally: Tally::of(&findings),
            extent,
            in_doubt,
            handlers: self.registry.handlers().len(),
            objects: snapshot.objects().count(),
            watched_kinds: self.reader.cache.watched_kinds(),
            guarded: guard::resources(&snapshot, &self.reader.packs),
        });
        log_changes(before.as_deref(), &report);
        self.status.analyses.inc();
        self.status.reports.send_replace(Some(report));
        computed.get()
    }

    /// Whether a gap has opened lately, so that a finding which is gone may merely be hidden. A gap that opens during
    /// that time does not prolong it, or a flapping API would keep findings from ever being announced as cleared.
    fn is_in_doubt(&mut self, before: Option<&Report>, snapshot: &Snapshot) -> bool {
        if before.is_some_and(|before| !before.in_doubt && !snapshot.coverage.gaps.is_subset(before.gaps())) {
            self.doubt_until = Instant::now() + DOUBT;
        }
        Instant::now() < self.doubt_until
    }

    /// While the configs cannot be read, the last known handlers stay.
    fn resync_registry(&mut self, snapshot: &Snapshot) {
        if !snapshot.covers(&EXTENSION_CONFIG, "") {
            return;
        }
        let changes = self.registry.resync_objects(snapshot.list(&EXTENSION_CONFIG, ""));
        for handler in changes.added {
            tracing::info!(handler, "handler registered");
        }
        for handler in changes.removed {
            tracing::info!(handler, "handler removed");
        }
    }
}

fn log_changes(before: Option<&Report>, now: &Report) {
    let no_findings = BTreeMap::new();
    let old_findings = before.map_or(&no_findings, |report| &report.findings);
    for (fingerprint, notice) in old_findings {
        if !now.findings.contains_key(fingerprint) {
            log_finding(notice, "cleared");
        }
    }
    for (fingerprint, notice) in &now.findings {
        match old_findings.get(fingerprint) {
            None => log_finding(notice, "appeared"),
            Some(old) if old.severity != notice.severity => log_finding(notice, "changed"),
            Some(_) => {}
        }
    }

    let no_gaps = BTreeSet::new();
    let old_gaps = before.map_or(&no_gaps, Report::gaps);
    for gap in old_gaps.difference(now.gaps()) {
        tracing::info!(resource = gap.resource, reason = gap.reason, "gap closed");
    }
    for gap in now.gaps().difference(old_gaps) {
        tracing::warn!(resource = gap.resource, reason = gap.reason, "gap opened");
    }
}

fn log_finding(notice: &Notice, what: &str) {
    let Notice { id, rule, summary, .. } = notice;
    let object = notice.object.as_ref().map(ToString::to_string);
    tracing::info!(id, rule, severity = notice.severity.name(), object, summary, "finding {what}");
}
