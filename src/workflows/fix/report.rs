//! What has become of the findings that a run of `fix` was for.

use super::Remedy;
use crate::apply::{Pending, Reverted};
use crate::rules::Finding;

#[derive(Default)]
pub struct Report {
    pub applied: Vec<(Remedy, Effect)>,
    /// The findings that were to be fixed, or stand in the way, and have had no fix.
    pub left: Vec<(Finding, Left)>,
}

pub enum Effect {
    /// What was stuck has moved and, unless this was first aid, the finding is gone.
    Worked,
    /// The wait was zero.
    NotAwaited,
    /// The finding is still there, perhaps because these writes have not lasted.
    Persists(Vec<Reverted>),
    StillWaiting(Vec<Pending>),
    /// Less of the cluster can be read than before, so a finding that is missing may not be gone.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    /// It has a fix, but the rounds have run out.
    StillToDo,
    /// None of its fixes may be applied unattended.
    NeedsDecision,
    NoFix,
    /// The fix that was chosen is no longer offered.
    ChoiceGone,
    /// It was not asked for, and holds up what was.
    InTheWay,
    /// It was about to be fixed, and now another run has its cause open for now.
    OpenElsewhere,
    /// It was about to be fixed, and now less of the cluster can be read.
    Unseen,
}

impl Report {
    pub fn is_success(&self) -> bool {
        let is_good = |effect: &Effect| matches!(effect, Effect::Worked | Effect::NotAwaited);
        self.left.is_empty() && self.applied.iter().all(|(_, effect)| is_good(effect))
    }
}
