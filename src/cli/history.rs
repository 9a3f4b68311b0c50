//! `history`: the runs in the journal. It asks no cluster.

use anyhow::Result;

use super::session::GlobalArgs;
use super::{Exit, terminal, write};
use crate::apply::journal::{Run, Store};
use crate::render::history::{table, writes};
use crate::render::{self, Format, printable};
use crate::workflows::history::History;
use crate::workflows::undo;

/// List the runs that have written to a cluster, or show the writes of one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard history                        List the runs, the last one last
  kubectl extguard history 20260601-031245-1a2b   Show what one run wrote")]
pub struct Args {
    /// A run's id, or its beginning or end
    run: Option<String>,
    /// The output format
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Leave out the table's first line
    #[arg(long)]
    no_headers: bool,
}

pub async fn run(args: Args, _global: &GlobalArgs) -> Result<Exit> {
    let journals = Store::of_user()?.list()?;
    let runs: Vec<&Run> = match &args.run {
        Some(name) => vec![undo::named(&journals, name)?],
        None => journals.runs.iter().collect(),
    };
    match args.output {
        Format::Json | Format::Yaml => {
            let history = History::of(&runs);
            terminal::print(&render::document(args.output, "History", &history)?)?;
        }
        Format::Name => terminal::print(&runs.iter().map(|run| printable(&run.header.id) + "\n").collect::<String>())?,
        Format::Table | Format::Wide if runs.is_empty() => terminal::note("No runs found."),
        Format::Table | Format::Wide => {
            terminal::say(&terminal::table(&table(&runs, args.output, jiff::Timestamp::now()), !args.no_headers))?;
            if let (Some(_), [run]) = (&args.run, runs.as_slice()) {
                terminal::say(&format!("\n{}", terminal::table(&writes(run), !args.no_headers)))?;
            }
        }
    }
    for run in &journals.runs {
        for entry in run.left_open() {
            write::remind_of(run, entry, entry.confirmed, "kubectl extguard undo");
        }
    }
    for (_, why) in &journals.unreadable {
        terminal::note(format!("warning: cannot read {why}"));
    }
    Ok(Exit::Done)
}
