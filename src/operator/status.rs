//! What the parts of the operator tell each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::Instant;

use super::tally::Tally;
use crate::model::{Gap, ObjectRef, Resource, Snapshot, Text};
use crate::rules::{Finding, Severity};

#[derive(Default)]
pub struct Status {
    /// `None` until the first analysis.
    pub reports: watch::Sender<Option<Arc<Report>>>,
    /// Since when this replica leads, if it does.
    pub leading: watch::Sender<Option<Instant>>,
    /// Whether the last rediscovery failed, so that the report is growing old.
    pub cut_off: AtomicBool,
    /// Whether the API server has yet to be told of the guard's certificate.
    pub guard_pending: AtomicBool,
    /// Whether the webhook configuration sends deletions here.
    pub guard_active: AtomicBool,
    pub analyses: Counter,
    pub watch_events: Counter,
    pub decisions: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Status {
    pub fn new(guards: bool) -> Status {
        Status { guard_pending: guards.into(), ..Status::default() }
    }

    pub fn report(&self) -> Option<Arc<Report>> {
        self.reports.borrow().clone()
    }

    pub fn leading_since(&self) -> Option<Instant> {
        *self.leading.borrow()
    }

    pub fn why_unready(&self) -> Option<&'static str> {
        if self.cut_off.load(Relaxed) {
            Some("the cluster is out of reach")
        } else if self.report().is_none() {
            Some("the first analysis has not ended")
        } else {
            self.guard_pending
                .load(Relaxed)
                .then_some("the guard's certificate is not in its webhook configuration yet")
        }
    }
}

/// The outcome of one analysis.
pub struct Report {
    pub began: Instant,
    pub ended: Timestamp,
    /// By fingerprint.
    pub findings: BTreeMap<String, Notice>,
    pub tally: Tally,
    /// The catalog and the coverage, without the objects.
    pub extent: Snapshot,
    /// Whether a gap has just opened, which may be all that makes a finding vanish.
    pub in_doubt: bool,
    pub handlers: usize,
    pub objects: usize,
    pub watched_kinds: usize,
    pub guarded: Vec<Resource>,
}

impl Report {
    pub fn gaps(&self) -> &BTreeSet<Gap> {
        &self.extent.coverage.gaps
    }
}

/// As much of a finding as an Event tells. The ledger stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    #[serde(skip)]
    pub summary: String,
    /// The main object, with the version and uid by which `kubectl describe` finds its Events.
    pub object: Option<ObjectRef>,
    pub version: Text,
    pub uid: Text,
}

impl Notice {
    pub fn of(finding: &Finding, snapshot: &Snapshot) -> Notice {
        let object = finding.objects.first();
        let held = object.and_then(|id| snapshot.get(id));
        Notice {
            id: finding.id.clone(),
            rule: finding.rule.into(),
            severity: finding.severity,
            summary: finding.message.clone(),
            object: object.cloned(),
            version: held.map_or(Text::of("v1"), |held| held.version.clone()),
            uid: held.map(|held| held.uid.clone()).unwrap_or_default(),
        }
    }
}
