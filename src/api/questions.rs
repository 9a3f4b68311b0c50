//! Asks the analyses, and fetches what they need. The public methods call these, and so does `check`.
//!
//! `why` adds findings to the explanation. `delete` and the guard plan again as the cluster changes. So those call the
//! same analyses themselves.

use std::sync::Arc;

use crate::model::{Depth, Object, ObjectRef, Presence, Snapshot, View};
use crate::packs::Packs;
use crate::report::check::{Check, Selection};
use crate::rules::{self, Context, Options};
use crate::source::Source;
use crate::waits::deletion::{self, Obstacles, Purpose, Teardown, TeardownRequest};
use crate::waits::{self, Explanation};

#[derive(Clone, Copy)]
pub struct Questions<'a> {
    pub source: &'a Source,
    pub packs: &'a Packs,
    pub options: &'a Options,
}

/// Why there is no answer about an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Absent,
    Unseen,
}

impl Questions<'_> {
    pub async fn check(self, snapshot: &mut Snapshot, selection: &Selection) -> Check {
        if self.source.cluster().is_some() && selection.includes_rule("write-fight") {
            let suspects = self.source.analyse(snapshot, rules::fight_suspects).await;
            self.source.reread(&suspects, snapshot).await;
        }
        let check = |view: &View<'_>| Check::without_fixes(&Context::new(view, self.packs, self.options), selection);
        self.source.analyse(snapshot, check).await
    }

    /// Trying fixes is costly, so it starts only once all that the findings need has been fetched.
    pub async fn check_with_fixes(self, snapshot: &mut Snapshot, selection: &Selection) -> Check {
        let report = self.check(snapshot, selection).await;
        if report.findings.is_empty() {
            return report;
        }
        self.source.analyse(snapshot, |view| Check::of(&Context::new(view, self.packs, self.options), selection)).await
    }

    pub async fn explain(self, snapshot: &mut Snapshot, id: &ObjectRef) -> Result<Explanation, Missing> {
        let explain = |view: &View<'_>| {
            let object = find(view, id)?;
            Ok(waits::explain(&Context::new(view, self.packs, self.options).inputs(), object))
        };
        self.source.analyse(snapshot, explain).await
    }

    pub async fn obstacles(self, snapshot: &mut Snapshot, id: &ObjectRef) -> Result<Obstacles, Missing> {
        let obstacles = |view: &View<'_>| {
            find(view, id)?;
            Ok(deletion::obstacles(view, self.packs, id, Purpose::Plan))
        };
        self.source.analyse(snapshot, obstacles).await
    }

    pub async fn teardown(self, snapshot: &mut Snapshot, request: &TeardownRequest) -> Teardown {
        let order = |view: &View<'_>| Teardown::of(&Context::new(view, self.packs, self.options).inputs(), request);
        self.source.analyse(snapshot, order).await
    }
}

fn find<'a>(view: &View<'a>, id: &ObjectRef) -> Result<&'a Arc<Object>, Missing> {
    match view.find(id, Depth::SelectedFields) {
        Presence::Found(object) => Ok(object),
        Presence::Absent => Err(Missing::Absent),
        Presence::Unknown => Err(Missing::Unseen),
    }
}
