use std::fmt;
use std::sync::Arc;

use super::questions::{Missing, Questions};
use super::{Dependents, Error, Explanation, Finding, Gap, ObjectRef, Obstacles, Report, Teardown};
use crate::model::{Origin, Snapshot};
use crate::packs::Packs;
use crate::report::check::Selection;
use crate::rules::Options;
use crate::source::Source;
use crate::waits::deletion::TeardownRequest;

/// What a [`Reader`](super::Reader) saw, to be asked about. It does not follow later changes: read again for those.
///
/// On a live cluster a question may fetch bodies, and keeps them for the next one. On files and objects its future is
/// ready at once, and needs no runtime. The analysis itself runs on the task that awaits it.
pub struct ClusterState {
    source: Source,
    snapshot: Snapshot,
    packs: Arc<Packs>,
    options: Options,
}

impl ClusterState {
    pub(super) fn new(source: Source, snapshot: Snapshot, packs: Arc<Packs>, options: Options) -> ClusterState {
        ClusterState { source, snapshot, packs, options }
    }

    /// What is stuck now, and what will be at the next cold start, as `kubectl extguard check` reports it.
    pub async fn check(&mut self) -> Report {
        let (questions, snapshot) = self.begin();
        let check = questions.check(snapshot, &Selection::default()).await;
        Report { findings: check.findings.iter().map(Finding::from_inner).collect(), gaps: self.gaps() }
    }

    /// What an object waits for, or would wait for if it were deleted, as `kubectl extguard why` tells it.
    pub async fn explain(&mut self, object: &ObjectRef) -> Result<Explanation, Error> {
        let (questions, snapshot) = self.begin();
        match questions.explain(snapshot, &object.to_inner()).await {
            Ok(explanation) => Ok(Explanation::from_inner(&explanation, self.gaps())),
            Err(missing) => Err(error_for(missing, object)),
        }
    }

    /// What must be gone before this object is deleted, or before its controller acts on its deletion.
    pub async fn obstacles(&mut self, object: &ObjectRef) -> Result<Obstacles, Error> {
        let (questions, snapshot) = self.begin();
        match questions.obstacles(snapshot, &object.to_inner()).await {
            Ok(obstacles) => Ok(Obstacles::from_inner(&obstacles, self.gaps())),
            Err(missing) => Err(error_for(missing, object)),
        }
    }

    /// An order in which deleting these objects finishes, as `kubectl extguard delete` plans it. It deletes nothing.
    ///
    /// An object that does not exist is listed in [`Teardown::absent`]. One that was not seen is [`Error::NotSeen`].
    pub async fn order_teardown(&mut self, objects: &[ObjectRef], dependents: Dependents) -> Result<Teardown, Error> {
        let request = TeardownRequest {
            objects: objects.iter().map(ObjectRef::to_inner).collect(),
            include_dependents: dependents == Dependents::Include,

            ..TeardownRequest::default()
        };
        let (questions, snapshot) = self.begin();
        let teardown = questions.teardown(snapshot, &request).await;
        // The teardown takes files at their word, even where they are only a part of the cluster.
        let is_partial = self.snapshot.coverage.origin == Origin::Files;
        let missing_from_part = if is_partial { teardown.absent.first() } else { None };
        match teardown.unreadable.first().or(missing_from_part) {
            Some(unseen) => Err(error_for(Missing::Unseen, &ObjectRef::from_inner(unseen))),
            None => Ok(Teardown::from_inner(&teardown, self.gaps())),
        }
    }

    /// Gives the next question the whole timeout.
    fn begin(&mut self) -> (Questions<'_>, &mut Snapshot) {
        self.source.restart_clock();
        (Questions { source: &self.source, packs: &self.packs, options: &self.options }, &mut self.snapshot)
    }

    fn gaps(&self) -> Vec<Gap> {
        let coverage = &self.snapshot.coverage;
        let mut gaps = Vec::new();
        for gap in &coverage.gaps {
            gaps.push(Gap { resource: gap.resource.clone(), reason: gap.reason.clone() });
        }
        if coverage.origin == Origin::Files {
            gaps.push(Gap { resource: "*".into(), reason: "only a part of the cluster was given".into() });
        }
        gaps
    }
}

fn error_for(missing: Missing, object: &ObjectRef) -> Error {
    match missing {
        Missing::Absent => Error::NotFound(Box::new(object.clone())),
        Missing::Unseen => Error::NotSeen(Box::new(object.clone())),
    }
}

/// Shows none of the objects.
impl fmt::Debug for ClusterState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClusterState").field("gaps", &self.gaps()).finish_non_exhaustive()
    }
}
