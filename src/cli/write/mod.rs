//! What all writing commands share: their flags, and the terminal's side of a workflow.
//!
//! Most commands hand their action to [`run`]. Those with more to say open a [`Writer`] themselves.

mod consent;
mod console;
mod flags;
mod progress;
mod report;
mod writer;

use anyhow::Result;

pub use flags::WriteArgs;
pub use writer::Writer;

use super::session::Session;
use super::{Exit, analysis, terminal};
use crate::apply::journal;
use crate::model::prose::shell;
pub use crate::workflows::Mode;
use crate::workflows::{Error, Outcome, Run};

pub async fn run(
    session: &Session,
    args: &WriteArgs,
    action: impl AsyncFnOnce(&mut Run<'_>) -> Result<Outcome, Error>,
) -> Result<Exit> {
    let mut writer = Writer::open(session, args).await?;
    let result = action(&mut writer.run).await.map(|outcome| writer.exit(&outcome));
    writer.finish(result.map_err(Into::into))
}

pub fn refuse(why: &str, particulars: &[String]) -> Exit {
    terminal::note(format!("Refused: {why}"));
    for line in particulars {
        terminal::note(format!("  {line}"));
    }
    Exit::Failed
}

/// The command line that takes a run's id.
pub fn undo_command(session: &Session) -> String {
    shell(analysis::command_words(session.global(), "undo"))
}

/// Warns of an opening that a dead run has left. `undo` is an [`undo_command`].
pub fn remind_of(run: &journal::Run, entry: &journal::Entry, is_certain: bool, undo: &str) {
    let id = &run.header.id;
    let is = if is_certain { "is still open" } else { "may be still open" };
    terminal::note(format!("warning: what run {id} opened for now in context {} {is}:", run.header.cluster.context));
    terminal::note(format!("  {}", entry.write.describe()));
    terminal::note(format!("  To close it: {undo} {id} --close-only (without the flag, the whole run is taken back)"));
}
