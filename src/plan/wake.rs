//! Nudges for controllers that listen only to an annotation of their own.

use std::fmt;

use super::{Action, Plan, Step};
use crate::model::ObjectRef;
use crate::packs::deletion::Deletion;

/// The annotation that takes the place of [`super::NUDGE`] on one object. It is left for the controller to remove.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wake {
    pub annotation: String,
    pub value: String,
}

/// As `kubectl annotate` takes it.
impl fmt::Display for Wake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.annotation, self.value)
    }
}

impl Step {
    /// The object that this step is sure to nudge.
    pub fn nudged(&self) -> Option<&ObjectRef> {
        match &self.action {
            Action::Nudge => Some(&self.target),
            Action::Edit(edit) => {
                edit.repeat_until.as_ref().map(|until| &until.object).filter(|id| **id != self.target)
            }
            _ => None,
        }
    }
}

impl Plan {
    /// Looks up how each object that the steps nudge is woken.
    pub fn look_up_wakes(&mut self, packs: &Deletion) {
        for object in self.steps.iter().filter_map(Step::nudged) {
            if let Some(known) = packs.wake(&object.group_kind()) {
                let wake = Wake { annotation: known.annotation.clone(), value: known.value.clone() };
                self.wakes.insert(object.clone(), wake);
            }
        }
    }
}
