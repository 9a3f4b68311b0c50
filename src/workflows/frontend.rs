//! How a workflow talks to whoever runs it.

use super::{Error, Receipt};
use crate::apply::{self, Failure, journal};
use crate::model::{ObjectRef, Snapshot};
use crate::plan::{Proposal, Until};
use crate::rules::Finding;
use crate::source::Progress;

pub trait Frontend: Send + Sync {
    fn event(&self, event: Event<'_>);

    /// Asked only when something would really be written, and after the [`Event::Preview`] of it.
    fn consent(&self, question: &Question<'_>) -> Result<Answer, Error>;
}

pub enum Event<'a> {
    /// A read is taking a while. This is repeated until [`Event::ReadingEnded`].
    Reading(&'a Progress),
    ReadingEnded,
    /// A run of this user has died with something open. `is_certain` is false if the object could not be read.
    LeftOpen {
        run: &'a journal::Run,
        entry: &'a journal::Entry,
        is_certain: bool,
    },
    /// The cluster shows that another run has this object open for now, which may hide a finding.
    OpenElsewhere {
        object: &'a ObjectRef,
        run: &'a str,
    },
    /// What is about to be asked for, or all there will be in a dry run. The plans were made from `snapshot`.
    /// `findings` are those that they are for, unless the user has chosen them.
    Preview {
        snapshot: &'a Snapshot,
        proposals: &'a [Proposal],
        findings: &'a [Finding],
    },
    /// The cluster has changed under the plan, in this way.
    Replanning(&'a str),
    /// Until [`Event::Idle`] something may be open, so the process should not end: use [`super::Settings::stop`].
    Working,
    Idle(Option<&'a Receipt>),
    Executor(apply::Event<'a>),
    /// A wave of a teardown begins, with `size` DELETEs. Waves are numbered from 1.
    Wave {
        number: usize,
        of: usize,
        size: usize,
    },
    /// What was stuck has moved.
    Reached(&'a [Until]),
    /// Something went wrong after the first write. The outcome will be [`super::Outcome::Failed`].
    Failed(&'a Failure),
}

pub struct Question<'a> {
    /// In the imperative, without the cluster's name: "Apply this".
    pub action: &'a str,
    /// For a change that cannot be undone: the name by which the user shows that they mean it.
    pub name_to_type: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// A person has agreed, after however long.
    Yes,
    /// It was agreed beforehand, so no time has passed.
    Presumed,
    No,
}
