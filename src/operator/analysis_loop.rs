//! The main loop: survey when kinds may have changed, analyse when objects have, and do both from time to time.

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
use super::watchers::Watchers;
use crate::cluster_api::{EXTENSION_CONFIG, Registry};
use crate::engine;
use crate::model::{Snapshot, View};
use crate::rules::{Context, Options};

/// Counted from the first change, so that no stream of changes can put an analysis off.
const DEBOUNCE: Duration = Duration::from_secs(1);
/// Deletions grow old and certificates expire while no object changes.
const ANALYSE_EVERY: Duration = Duration::from_secs(15);
const SURVEY_EVERY: Duration = Duration::from_secs(30);
/// Discovery lags behind the CRDs and APIServices that it is made from.
const SURVEY_AGAIN: Duration = Duration::from_secs(3);
/// The pause after an analysis, in multiples of its computing time.
const REST: u32 = 9;
/// How long a new gap casts doubt: until a survey has had the chance to close it.
const DOUBT: Duration = Duration::from_secs(45);

pub struct AnalysisLoop {
    reader: Arc<Reader>,
    status: Arc<Status>,
    options: Options,
    watchers: Watchers,
    registry: Registry,
    survey_every: Duration,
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
            registry: Registry::default(),
            survey_every: resync.min(SURVEY_EVERY),
            doubt_until: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        let mut next_survey = Instant::now();
        loop {
            let is_prompted = self.reader.cache.take_survey_due();
            if is_prompted || Instant::now() >= next_survey {
                if !self.rediscover().await {
                    next_survey = Instant::now();
                    sleep(SURVEY_AGAIN).await;
                    continue;
                }
                next_survey = Instant::now() + if is_prompted { SURVEY_AGAIN } else { self.survey_every };
            }
            let computed = self.analyse().await;
            let next = next_survey.min(Instant::now() + ANALYSE_EVERY);
            sleep((computed * REST).min(SURVEY_EVERY)).await;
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
        let (began, computed) = (Instant::now(), Cell::new(Duration::ZERO));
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
        (extent.catalog, extent.coverage) = (Arc::clone(&snapshot.catalog), snapshot.coverage.clone());
        let report = Arc::new(Report {
            began,
            ended: Timestamp::now(),
            findings: findings.iter().map(|each| (each.fingerprint.clone(), Notice::of(each, &snapshot))).collect(),
            extent,
            in_doubt,
            handlers: self.registry.handlers().count(),
            objects: snapshot.objects().count(),
            watched_kinds: self.reader.cache.watched_kinds(),
            guarded: guard::resources(&snapshot, &self.reader.packs),
        });
        log_changes(before.as_deref(), &report);
        self.status.analyses.inc();
        self.status.reports.send_replace(Some(report));
        computed.get()
    }

    /// One doubt cannot prolong another, so that a flapping API does not hold back good news for ever.
    fn is_in_doubt(&mut self, before: Option<&Report>, snapshot: &Snapshot) -> bool {
        if before.is_some_and(|before| !before.in_doubt && !snapshot.coverage.gaps.is_subset(before.gaps())) {
            self.doubt_until = Instant::now() + DOUBT;
        }
        Instant::now() < self.doubt_until
    }

    /// While the configs cannot be read, the last known handlers stay.
    fn resync_registry(&mut self, snapshot: &Snapshot) {
        let names =
            |registry: &Registry| BTreeSet::from_iter(registry.handlers().map(|each| each.handler.name.clone()));
        if snapshot.covers(&EXTENSION_CONFIG, "") {
            let before = names(&self.registry);
            self.registry.resync(snapshot.list(&EXTENSION_CONFIG, ""));
            let after = names(&self.registry);
            after.difference(&before).for_each(|handler| tracing::info!(handler, "handler registered"));
            before.difference(&after).for_each(|handler| tracing::info!(handler, "handler removed"));
        }
    }
}

fn log_changes(before: Option<&Report>, now: &Report) {
    let (no_findings, no_gaps) = (BTreeMap::new(), BTreeSet::new());
    let (findings, gaps) = before.map_or((&no_findings, &no_gaps), |report| (&report.findings, report.gaps()));
    let log = |notice: &Notice, what: &str| {
        let (Notice { id, rule, summary, .. }, severity) = (notice, notice.severity.name());
        let object = notice.object.as_ref().map(ToString::to_string);
        tracing::info!(id, rule, severity, object, summary, "finding {what}");
    };
    for (_, notice) in findings.iter().filter(|(key, _)| !now.findings.contains_key(*key)) {
        log(notice, "cleared");
    }
    for (key, notice) in &now.findings {
        match findings.get(key) {
            None => log(notice, "appeared"),
            Some(old) if old.severity != notice.severity => log(notice, "changed"),
            Some(_) => {}
        }
    }
    gaps.difference(now.gaps())
        .for_each(|gap| tracing::info!(resource = gap.resource, reason = gap.reason, "gap closed"));
    now.gaps()
        .difference(gaps)
        .for_each(|gap| tracing::warn!(resource = gap.resource, reason = gap.reason, "gap opened"));
}
