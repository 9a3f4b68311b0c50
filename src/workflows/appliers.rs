//! Says, before a write, whose next server-side apply it will break.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};

use super::{Mode, Round, Run};
use crate::apply::Api;
use crate::model::Snapshot;
use crate::model::prose::listing;
use crate::plan::managed_fields::conflicting_appliers;
use crate::plan::{Action, FieldPath, Step};

const AT_ONCE: usize = 8;

pub async fn warn_of_conflicts(run: &Run<'_>, round: &mut Round) {
    let Ok(api) = run.environment.api() else { return };
    for proposal in &mut round.proposals {
        let warnings = stream::iter(&proposal.plan.steps).map(|step| warnings(api, &round.snapshot, step, run.mode()));
        let warnings: Vec<Vec<String>> = warnings.buffered(AT_ONCE).collect().await;
        proposal.note(warnings.concat());
    }
}

/// A snapshot does not hold who owns which field, so this reads the object.
async fn warnings(api: Api<'_>, snapshot: &Snapshot, step: &Step, mode: Mode) -> Vec<String> {
    let Action::Edit(edit) = &step.action else { return Vec::new() };
    let is_managed = snapshot.get(&step.target).is_some_and(|seen| seen.deleted.is_none() && !seen.managers.is_empty());
    // After a hand-over to an owner that is at work, it is that owner who applies the object next.
    if edit.status || edit.is_taken_over || !is_managed {
        return Vec::new();
    }
    let live = match api.find(&step.target, Some(&step.version)).await {
        Ok(Some(live)) => live,
        Ok(None) => return Vec::new(),
        Err(error) => return vec![format!("could not tell who applies {}: {error}", step.target)],
    };
    let mut taken: BTreeMap<String, Vec<&FieldPath>> = BTreeMap::new();
    for change in &edit.changes {
        for manager in conflicting_appliers(&live, change) {
            taken.entry(manager).or_default().push(&change.path);
        }
    }
    let way_back = if mode == Mode::Script { "" } else { "; undo gives the field back" };
    let warning = |(manager, paths): (String, Vec<&FieldPath>)| {
        format!(
            "{manager} applies {} of {} server-side, so its next upgrade or sync fails with a conflict, unless its \
             source has the new value or it uses --force-conflicts{way_back}",
            listing(paths, 2),
            step.target
        )
    };
    taken.into_iter().map(warning).collect()
}
