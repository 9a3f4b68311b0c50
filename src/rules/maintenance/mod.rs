//! Maintenance rules: drains, rollouts and lost nodes.
//!
//! Every fix here overrides what someone has decided or risks data, so `fix --all` takes none of them.

mod eviction;
mod eviction_fixes;
mod lost_node;
mod rollout;

use super::Rule;
use crate::kinds::{DisruptionBudget, Kind};
use crate::model::{View, kinds};

pub const RULES: &[Rule] = &[eviction::RULE, rollout::RULE, lost_node::RULE];

/// For a snapshot of an earlier release, which has only the names of these.
pub fn unchecked(view: &View) -> Vec<String> {
    let mut notes = Vec::new();
    if view.snapshot.list(&kinds::DISRUPTION_BUDGET, "").any(|budget| DisruptionBudget::of(budget).is_none()) {
        notes.push("Not checked: eviction-blocked, since only the names of the budgets were saved.".to_owned());
    }
    notes
}
