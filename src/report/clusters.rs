//! What `check` found in several clusters.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::check::Check;
use crate::rules::Finding;

/// The `kind` of its document.
pub const KIND: &str = "CheckList";

/// Serialised, it is the body of `check --all-contexts -o json`.
#[derive(Serialize)]
pub struct CheckList {
    /// In the order of their contexts' names.
    pub clusters: Vec<ClusterCheck>,
}

#[derive(Serialize)]
pub struct ClusterCheck {
    pub context: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Checked(Box<Check>),
    /// Nothing is known of the cluster.
    Failed {
        error: String,
    },
}

/// A finding that one cluster or several have. Its id is the same in all of them, and its severity need not be.
pub struct SharedFinding<'a> {
    /// Each context with the finding as it is there, the gravest first. Never empty.
    pub occurrences: Vec<(&'a str, &'a Finding)>,
}

impl<'a> SharedFinding<'a> {
    pub fn gravest(&self) -> (&'a str, &'a Finding) {
        self.occurrences[0]
    }
}

impl CheckList {
    /// The contexts that could be read, with their reports.
    pub fn checked(&self) -> impl Iterator<Item = (&str, &Check)> {
        self.clusters.iter().filter_map(|each| match &each.outcome {
            Outcome::Checked(check) => Some((each.context.as_str(), &**check)),
            Outcome::Failed { .. } => None,
        })
    }

    /// Each finding once, the gravest first. Among equals, a cause stays ahead of what it holds up.
    pub fn distinct_findings(&self) -> Vec<SharedFinding<'_>> {
        let mut distinct: Vec<SharedFinding> = Vec::new();
        let mut positions: HashMap<&str, usize> = HashMap::new();
        for (context, check) in self.checked() {
            for finding in &check.findings {
                let position = *positions.entry(&finding.fingerprint).or_insert(distinct.len());
                match distinct.get_mut(position) {
                    Some(shared) => shared.occurrences.push((context, finding)),
                    None => distinct.push(SharedFinding { occurrences: vec![(context, finding)] }),
                }
            }
        }
        for shared in &mut distinct {
            shared.occurrences.sort_by_key(|(_, finding)| (Reverse(finding.severity), finding.is_latent));
        }
        distinct.sort_by_key(|shared| Reverse(shared.gravest().1.severity));
        distinct
    }
}
