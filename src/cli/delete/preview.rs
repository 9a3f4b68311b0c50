//! Where `delete` prints its plan.

use anyhow::Result;
use console::style;

use crate::cli::terminal;
use crate::cli::write::Mode;
use crate::model::Snapshot;
use crate::render::teardown::{self, Document};
use crate::render::{self, Detail, Format, printable};
use crate::waits::deletion::Teardown;

/// `context` is `None` for files.
pub fn show(format: Format, mode: Mode, context: Option<&str>, snapshot: &Snapshot, plan: &Teardown) -> Result<()> {
    let detail = if format == Format::Wide { Detail::Wide } else { Detail::Brief };
    match format {
        Format::Json | Format::Yaml => {
            terminal::print(&render::document_of(snapshot.cluster.as_ref(), format, "Teardown", &Document::of(plan))?)?;
        }
        Format::Name => terminal::print(&render::names(Document::of(plan).waves.into_iter().flatten()))?,
        Format::Table | Format::Wide => {}
    }
    if plan.waves.is_empty() {
        terminal::show(&teardown::left_alone(plan, detail));
    } else if plan.refusal.is_none() && (format.is_for_people() || mode == Mode::Write) {
        // Whatever a program is told, a person has to see what is really deleted.
        let heading = context.map(|name| format!("In context {}:\n", style(printable(name)).cyan().bold()));
        let text = heading.unwrap_or_default() + &teardown::preview(plan, detail);
        match mode {
            Mode::Write => terminal::show(&text),
            Mode::Script => terminal::print(&teardown::script(snapshot, plan, &text))?,
            Mode::ClientDryRun | Mode::ServerDryRun => terminal::say(&text)?,
        }
    }
    if mode != Mode::Write {
        terminal::show(&teardown::avoided_hazards(plan, detail));
    }
    terminal::show(&teardown::lasting_hazards(plan, detail));
    if let Some(refusal) = &plan.refusal {
        terminal::show(&teardown::refusal(plan, refusal, detail));
    }
    Ok(())
}
