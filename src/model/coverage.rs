//! What was read. An object's absence is evidence only where this says that it would have been seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::prose::listing;
use super::{Depth, GroupKind, Object, ObjectRef, Text};

/// For how long an object is read again and again, to see who changes it.
pub const REREAD_SPAN: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// Read from an API server, now or for a snapshot.
    Cluster,
    /// Plain files: part of a cluster, at most.
    #[default]
    Files,
    /// Files that the user declared to hold everything.
    CompleteFiles,
}

/// Something that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    pub resource: String,
    pub reason: String,
}

/// A way for a read to fail that would cost as much time again, so that its kind is not asked for twice in one run.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadFailure {
    TimedOut,
    /// The server says, in these words, that it cannot convert the objects.
    Conversion(String),
    Other,
}

/// How a TLS handshake with a backend went.
#[derive(Clone, Debug)]
pub enum Handshake {
    /// The certificates that it showed, as DER, its own first.
    Presented(Vec<Vec<u8>>),
    /// It was reached as far as the cluster's network goes, and did not answer.
    Failed(String),
    /// It could not be tried from here, which says nothing about the backend.
    NotMade(String),
}

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub origin: Origin,
    /// The lists that were read to their end, by kind and namespace. The empty namespace stands for all.
    pub listed: BTreeMap<GroupKind, BTreeMap<Text, Depth>>,
    /// Objects for which a GET answered "not found".
    pub absent: BTreeSet<ObjectRef>,
    /// Whether discovery answered, so that a kind which the catalog lacks is not served.
    pub discovered: bool,
    /// API groups whose own discovery fails; the catalog may lack some of their kinds.
    pub stale_groups: BTreeSet<Text>,
    /// Kinds that could not be read at a version that needs their conversion webhook, and how that failed.
    pub failed_conversions: BTreeMap<GroupKind, String>,
    pub gaps: BTreeSet<Gap>,
    /// The resources of those gaps that are files. Other gaps in plain files leave the exit status alone.
    pub unread_files: BTreeSet<String>,
    /// The first lasting failure of each kind. It steers the rest of the read, and is not saved.
    pub failures: BTreeMap<GroupKind, ReadFailure>,
    /// Fields that analyses read, and that a snapshot was saved without. They are no gaps, so that a snapshot of an
    /// earlier release keeps its exit status.
    pub not_kept: BTreeMap<GroupKind, BTreeSet<String>>,
    /// What `check --probe` saw, by the address that was called. It is not saved.
    pub handshakes: BTreeMap<String, Handshake>,
    /// Later states of the objects that were read again, in order. They are not saved.
    pub rereads: BTreeMap<ObjectRef, Vec<Arc<Object>>>,
}

impl Coverage {
    pub fn record_list(&mut self, kind: &GroupKind, namespace: &str, depth: Depth) {
        let known = self.listed.entry(kind.clone()).or_default().entry(namespace.into()).or_insert(depth);
        *known = depth.max(*known);
    }

    pub fn record_gap(&mut self, resource: impl Into<String>, reason: impl Into<String>) {
        self.gaps.insert(Gap { resource: resource.into(), reason: reason.into() });
    }

    pub fn record_unread_files(&mut self, gaps: &BTreeSet<Gap>) {
        self.gaps.extend(gaps.iter().cloned());
        self.unread_files.extend(gaps.iter().map(|gap| gap.resource.clone()));
    }

    /// What to tell the reader of a snapshot that lacks fields.
    pub fn note_on_fields(&self) -> Option<String> {
        if self.not_kept.is_empty() {
            return None;
        }
        let kinds = self.not_kept.iter().map(|(kind, paths)| format!("{} ({})", kind.kind, listing(paths, 3)));
        Some(format!(
            "This snapshot was saved without some fields of {}. What rests on them was not judged; a new snapshot has them.",
            listing(kinds, usize::MAX)
        ))
    }

    /// How deeply all objects of the kind in `namespace` (empty: everywhere) were read, if they were.
    pub fn depth(&self, kind: &GroupKind, namespace: &str) -> Option<Depth> {
        if self.origin == Origin::CompleteFiles {
            return Some(Depth::SelectedFields);
        }
        let lists = self.listed.get(kind)?;
        lists.get("").max(lists.get(namespace)).copied()
    }
}
