//! What `check` found, what it left out, and what it could not see.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::baseline::{Accepted, Baseline, Novelty};
use crate::engine;
use crate::model::{ClusterIdentity, Gap, LabelSelector, Location, ObjectRef, Origin, Snapshot};
use crate::rules::{self, Context, Finding, Severity};

/// Which findings to report. The default is all that no annotation ignores. Gaps are never left out.
#[derive(Debug, Default)]
pub struct Selection {
    pub scope: Scope,
    /// Empty for every rule.
    pub rules: Vec<String>,
    pub skipped_rules: Vec<String>,
    pub baseline: Option<Baseline>,
}

/// The part of the cluster that a report is about. A finding is in it if one of its causes or victims is.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub namespace: Option<String>,
    pub labels: Option<LabelSelector>,
}

/// Why a finding that is in scope is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Suppressor {
    /// Its rule was not selected.
    Flag,
    Annotation,
    Baseline,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suppressed {
    pub by: Suppressor,
    /// Without fixes.
    #[serde(flatten)]
    pub finding: Finding,
}

/// Something that the reader should know, and that is neither a finding nor a gap.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// Nothing was found in this namespace because it does not exist.
    NoSuchNamespace(String),
    /// The baseline was made of other clusters.
    NotInBaseline,
    /// This many findings of the baseline were not found again.
    GoneSinceBaseline(usize),
    /// A sentence on something that the rules could not judge.
    Unchecked(String),
}

/// Serialised, it is the body of `check -o json`.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterIdentity>,
    /// By this a baseline knows its cluster under another name.
    #[serde(rename = "clusterId", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppressed: Vec<Suppressed>,
    pub gaps: BTreeSet<Gap>,
    #[serde(skip)]
    pub notes: Vec<Note>,
    #[serde(skip)]
    pub scope: Scope,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    pub objects_read: usize,
    /// Where the findings' objects were written, for those that came from files.
    #[serde(skip)]
    pub locations: BTreeMap<ObjectRef, Location>,
    /// How each finding compares with the baseline, by fingerprint. Empty without a baseline.
    #[serde(skip)]
    pub novelty: BTreeMap<String, Novelty>,
}

impl Check {
    /// With the fixes that pass their trial, for as many of the findings as [`engine::affordable`] allows.
    ///
    /// Trials are the costly part. On a live cluster, first run [`Check::without_fixes`] until its needs are met, and
    /// this only if that has findings.
    pub fn of(context: &Context, selection: &Selection) -> Check {
        let snapshot = context.view.snapshot;
        let is_reported = |finding: &Finding| {
            selection.scope.includes(snapshot, finding) && selection.suppressor(snapshot, finding).is_none()
        };
        let all = engine::unfiltered_with_fixes(context, engine::affordable(snapshot), is_reported);
        let mut check = Check::select(context, selection, all);
        check.findings = super::symptoms::fold(check.findings);
        check
    }

    pub fn without_fixes(context: &Context, selection: &Selection) -> Check {
        Check::select(context, selection, engine::unfiltered(context))
    }

    /// The severity of the gravest finding that is reported.
    pub fn severity(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    fn select(context: &Context, selection: &Selection, all: Vec<Finding>) -> Check {
        let snapshot = context.view.snapshot;
        let mut check = Check {
            cluster: snapshot.cluster.clone(),
            cluster_id: snapshot.cluster_id().map(str::to_owned),
            findings: Vec::new(),
            suppressed: Vec::new(),
            gaps: snapshot.coverage.gaps.clone(),
            notes: rules::unchecked(context).into_iter().map(Note::Unchecked).collect(),
            scope: selection.scope.clone(),
            origin: snapshot.coverage.origin,
            objects_read: snapshot.objects().count(),
            locations: BTreeMap::new(),
            novelty: BTreeMap::new(),
        };
        let gone = selection.accepted_in(snapshot).map_or(0, |accepted| accepted.unmatched(&all));
        for finding in all {
            if selection.scope.includes(snapshot, &finding) {
                check.add(snapshot, selection, finding);
            }
        }
        if let Some(name) = &selection.scope.namespace
            && check.findings.is_empty()
            && snapshot.lacks_namespace(name)
        {
            check.notes.push(Note::NoSuchNamespace(name.clone()));
        }
        if selection.baseline.is_some() && selection.accepted_in(snapshot).is_none() {
            check.notes.push(Note::NotInBaseline);
        }
        if gone > 0 {
            check.notes.push(Note::GoneSinceBaseline(gone));
        }
        check
    }

    fn add(&mut self, snapshot: &Snapshot, selection: &Selection, finding: Finding) {
        for id in finding.involved() {
            if let Some(location) = snapshot.get(id).and_then(|object| object.location.as_ref()) {
                self.locations.insert(id.clone(), location.clone());
            }
        }
        if selection.baseline.is_some() {
            self.novelty.insert(finding.fingerprint.clone(), selection.novelty(snapshot, &finding));
        }
        match selection.suppressor(snapshot, &finding) {
            Some(by) => self.suppressed.push(Suppressed { by, finding }),
            None => self.findings.push(finding),
        }
    }
}

impl Selection {
    pub fn includes_rule(&self, name: &str) -> bool {
        let is_wanted = self.rules.is_empty() || self.rules.iter().any(|rule| rule == name);
        is_wanted && !self.skipped_rules.iter().any(|rule| rule == name)
    }

    fn accepted_in(&self, snapshot: &Snapshot) -> Option<&Accepted> {
        self.baseline.as_ref()?.accepted_in(snapshot)
    }

    fn novelty(&self, snapshot: &Snapshot, finding: &Finding) -> Novelty {
        self.accepted_in(snapshot).map_or(Novelty::New, |accepted| accepted.novelty(finding))
    }

    fn suppressor(&self, snapshot: &Snapshot, finding: &Finding) -> Option<Suppressor> {
        if !self.includes_rule(finding.rule) {
            Some(Suppressor::Flag)
        } else if engine::is_ignored(snapshot, finding) {
            Some(Suppressor::Annotation)
        } else if self.novelty(snapshot, finding) == Novelty::Known {
            Some(Suppressor::Baseline)
        } else {
            None
        }
    }
}

impl Scope {
    fn includes(&self, snapshot: &Snapshot, finding: &Finding) -> bool {
        // What `--with` brings belongs to the install that is previewed, wherever it lies.
        let is_brought = || finding.involved().any(|id| snapshot.laid_over.contains(id));
        if self.namespace.as_ref().is_some_and(|name| !finding.touches(name) && !is_brought()) {
            return false;
        }
        let Some(selector) = &self.labels else { return true };
        finding.involved().filter_map(|id| snapshot.get(id)).any(|object| selector.matches(&object.labels))
    }
}
