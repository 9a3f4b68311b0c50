//! The menu's history: the runs on this cluster, and their undo.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{CommandLine, Menu};
use crate::apply::journal::{Run, Store};
use crate::cli::prompt::Picker;
use crate::cli::terminal;
use crate::model::prose::age;
use crate::render;
use crate::workflows::undo;

/// How many runs the journal holds, if it can be read.
pub fn count() -> Option<usize> {
    Some(Store::of_user().ok()?.list().ok()?.runs.len())
}

pub async fn browse(menu: &Menu) -> Result<()> {
    let session = menu.session().await?;
    let cluster = session.cluster().context("the menu needs a live cluster")?;
    loop {
        let journals = Store::of_user()?.list()?;
        let mut list = menu.list("Run", &["RUN", "AGE", "STATUS", "SUMMARY"]);
        for run in journals.runs.iter().rev() {
            let header = &run.header;
            // `undo` itself makes sure that it is the same cluster.
            if header.cluster.context == cluster.context_name() || header.cluster.server == cluster.server() {
                list.row(run, [&header.id, &age(header.started, Timestamp::now()), run.status(), &header.summary]);
            }
        }
        if list.is_empty() {
            terminal::note("extguard has written nothing to this cluster from here.");
            return Ok(());
        }
        let Some(run) = list.one()? else { return Ok(()) };
        terminal::note(&run.header.summary);
        terminal::show(&terminal::table(&render::history::writes(run), true));
        let actions = actions(run);
        if actions.is_empty() {
            terminal::note("Nothing of this run can be taken back.");
        } else if let Some(command) = actions.one()? {
            menu.act(&command).await;
        }
    }
}

fn actions(run: &Run) -> Picker<CommandLine> {
    let mut actions = Picker::new("Action");
    if run.header.undoable && undo::has_effect(run) {
        actions.row(CommandLine::new(["undo", &run.header.id]), ["undo", "Take this run back"]);
    }
    if run.left_open().next().is_some() {
        let close = CommandLine::new(["undo", &run.header.id, "--close-only"]);
        actions.row(close, ["close", "Close what it left open, and keep the rest"]);
    }
    actions
}
