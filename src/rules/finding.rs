//! What a rule reports.

use std::collections::HashSet;
use std::fmt::Display;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Fix, Rule};
use crate::graph::{Link, Node};
use crate::model::{Assumption, ObjectRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// Waiting for a good reason.
    Info,
    /// Rests on an assumption, which it states.
    Warning,
    /// Stuck now, or certain to be at the next cold start.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }

    pub fn error_if(certain: bool) -> Severity {
        if certain { Severity::Error } else { Severity::Warning }
    }
}

/// One root cause, with its victims.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// A prefix of `fingerprint`: six digits, unless two findings would share those.
    pub id: String,
    #[serde(skip)]
    pub fingerprint: String,
    pub rule: &'static str,
    pub severity: Severity,
    /// One line.
    pub message: String,
    /// Further lines: evidence, assumptions, consequences.
    pub details: Vec<String>,
    /// The cause, the main object first.
    pub objects: Vec<ObjectRef>,
    pub affected: Vec<ObjectRef>,
    /// Drawn as a tree from the first link's `from`.
    pub chain: Vec<Link>,
    /// For a cold-start cycle: whether it holds already, and not only at the next cold start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_now: Option<bool>,
    /// Nothing is held up yet: it takes an event, such as a cold start, a drain or an expiry. Alerts tell the two apart.
    #[serde(skip)]
    pub is_latent: bool,
    /// A rule lists candidates; the engine keeps those that pass their trial, the best first.
    pub fixes: Vec<Fix>,
    /// It may have fixes, but too many graver findings came first.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fixes_untried: bool,
    /// What a person can do that extguard will not.
    pub advice: Vec<String>,
    /// The Service whose absence or outage is all of its cause.
    #[serde(skip)]
    pub dead_service: Option<ObjectRef>,
    /// In the report of `check`: what other rules found of the same dead Service.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symptoms: Vec<Finding>,
}

impl Finding {
    /// `cause` names the root cause, and must not change while that lasts: the id is made from it.
    pub fn new(rule: &Rule, cause: impl Display, severity: Severity, message: impl Into<String>) -> Finding {
        Finding::named(rule.name, cause, severity, message)
    }

    /// For a prediction of what the rule with this name would report.
    pub fn named(rule: &'static str, cause: impl Display, severity: Severity, message: impl Into<String>) -> Finding {
        let digest = Sha256::digest(format!("{rule}\n{cause}"));
        let fingerprint: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        Finding {
            id: fingerprint.chars().take(6).collect(),
            fingerprint,
            rule,
            severity,
            message: message.into(),
            details: Vec::new(),
            objects: Vec::new(),
            affected: Vec::new(),
            chain: Vec::new(),
            closed_now: None,
            is_latent: false,
            fixes: Vec::new(),
            fixes_untried: false,
            advice: Vec::new(),
            dead_service: None,
            symptoms: Vec::new(),
        }
    }

    /// Its causes, then its victims.
    pub fn involved(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects.iter().chain(&self.affected)
    }

    /// States, as the next line of its details, what it takes for granted.
    pub fn assume(&mut self, assumption: &Assumption) {
        self.details.push(assumption.to_string());
    }

    pub fn touches(&self, namespace: &str) -> bool {
        self.involved().any(|object| object.home() == namespace)
    }

    /// Whether its chain has no end: everything that is waited for waits in turn.
    pub fn is_cycle(&self) -> bool {
        let waiting: HashSet<&Node> = self.chain.iter().map(|link| &link.from).collect();
        !self.chain.is_empty() && self.chain.iter().all(|link| waiting.contains(&link.to))
    }
}
