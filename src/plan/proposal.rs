//! A plan with all that its user is told before agreeing to it.

use serde::Serialize;

use super::{Action, Change, Plan, Safety, Step, Until};
use crate::model::ObjectRef;

/// Any change that is on offer: a fix, or what a command was asked to do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    /// One line, in the imperative. It also names the run in the history.
    pub summary: String,
    pub safety: Safety,
    #[serde(skip)]
    pub plan: Plan,
    /// Everything else that it does, and what the user should know first.
    pub side_effects: Vec<String>,
    /// For an edited object that an installer keeps: the same change, for that installer's source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_patches: Vec<String>,
}

impl Proposal {
    pub fn new(safety: Safety, summary: impl Into<String>, plan: Plan) -> Proposal {
        Proposal { summary: summary.into(), safety, plan, side_effects: Vec::new(), source_patches: Vec::new() }
    }

    pub fn noting(mut self, side_effects: impl IntoIterator<Item = String>) -> Proposal {
        self.note(side_effects);
        self
    }

    pub fn note(&mut self, side_effects: impl IntoIterator<Item = String>) {
        for each in side_effects {
            if !self.side_effects.contains(&each) {
                self.side_effects.push(each);
            }
        }
    }

    /// What may be nudged besides the targets of [`Action::Nudge`].
    pub fn may_nudge(&self) -> Vec<ObjectRef> {
        let during = |step: &Step| match &step.action {
            Action::Wait(state) => Vec::from_iter(Until { object: step.target.clone(), state: state.clone() }.nudged()),
            Action::DoneIf(all) => all.iter().filter_map(Until::nudged).collect(),
            Action::Edit(edit) => {
                edit.repeat_until.iter().map(|until| until.object.clone()).filter(|id| *id != step.target).collect()
            }
            _ => Vec::new(),
        };
        let after = self.plan.expects.iter().filter_map(Until::nudged);
        let mut objects: Vec<ObjectRef> = self.plan.steps.iter().flat_map(during).chain(after).collect();
        objects.sort();
        objects.dedup();
        objects
    }

    /// Whether someone who has agreed to `agreed` has agreed to this: it does nothing more, and for no higher price.
    pub fn is_part_of(&self, agreed: &[Proposal]) -> bool {
        let steps = || agreed.iter().flat_map(|each| &each.plan.steps);
        let nudged: Vec<ObjectRef> = agreed.iter().flat_map(Proposal::may_nudge).collect();
        agreed.iter().any(|each| self.safety <= each.safety)
            && self.side_effects.iter().all(|effect| agreed.iter().any(|each| each.side_effects.contains(effect)))
            && self.may_nudge().iter().all(|object| nudged.contains(object))
            && self.plan.steps.iter().all(|step| steps().any(|whole| is_part_of(step, whole)))
    }
}

fn is_part_of(step: &Step, whole: &Step) -> bool {
    (&step.target, &step.uid) == (&whole.target, &whole.uid)
        && match (&step.action, &whole.action) {
            (Action::Edit(part), Action::Edit(all)) | (Action::Open(part), Action::Open(all)) => part
                .changes
                .iter()
                .all(|change| change.before == change.after || all.changes.iter().any(|each| is_same(change, each))),
            (one, other) => one == other,
        }
}

/// A restart that is planned again has a later time, and is the same restart.
fn is_same(one: &Change, other: &Change) -> bool {
    one == other || (one.is_restart() && other.is_restart() && one.before == other.before)
}
