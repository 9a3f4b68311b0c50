//! What the rules could not judge, where that is no gap and so leaves the exit status alone.

use super::{Context, backends, maintenance, ownership};
use crate::model::{Depth, kinds};
use crate::waits::installation;

/// One sentence for each thing.
pub fn unchecked(context: &Context) -> Vec<String> {
    let view = context.view;
    let mut notes = backends::unchecked_certificates(view);
    if view.snapshot.list(&kinds::MUTATING_POLICY_BINDING, "").any(|binding| binding.depth == Depth::Metadata) {
        notes.push("Not checked: mutating admission policies, of which only the names were saved.".into());
    }
    if view.is_of_cluster() && ownership::lacks_write_times(view) {
        notes.push("Not checked: write-fight, since the times of writes were not saved.".into());
    }
    if ownership::lacks_progress(view, context.packs) {
        notes.push("Not checked: ownership-blocked, since the status of extensions was not saved.".into());
    }
    if installation::lacks_fields(&context.inputs()) {
        notes.push("Not checked: installer-stuck, where dependencies and syncs were not saved.".into());
    }
    notes.extend(maintenance::unchecked(view));
    notes.extend(crate::admission::run_time::notes(view));
    notes
}
