//! Reminders of what a killed run has left open.

use crate::apply::Api;
use crate::apply::journal::{ClusterId, Entry, Record, Run, Store};
use crate::apply::reverse::is_in_force;
use crate::cli::terminal;

/// Looks whether this cluster's leftover openings are still in force, and says so or notes that they are not.
pub async fn remind(api: Api<'_>, cluster: &ClusterId, store: &Store, undo: &str) {
    let runs = store.list().unwrap_or_default().runs;
    for run in runs.iter().filter(|run| run.header.cluster.is(cluster)) {
        for entry in run.left_open() {
            match api.find(&entry.write.object, Some(&entry.write.version)).await {
                Ok(live) if !is_in_force(&entry.write, live.as_ref()) => {
                    // If this fails, the next command looks again.
                    let _ = store.amend(&run.header.id, &[Record::Closed { number: entry.write.number }]);
                }
                live => remind_of(run, entry, live.is_ok(), undo),
            }
        }
    }
}

/// `undo` is the command line that takes a run's id.
pub fn remind_of(run: &Run, entry: &Entry, certain: bool, undo: &str) {
    let (id, is) = (&run.header.id, if certain { "is still open" } else { "may be still open" });
    terminal::note(format!("warning: what run {id} opened for now in context {} {is}:", run.header.cluster.context));
    terminal::note(format!("  {}", entry.write.describe()));
    terminal::note(format!("  To close it: {undo} {id} --close-only (without the flag, the whole run is taken back)"));
}
