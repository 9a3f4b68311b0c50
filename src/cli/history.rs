//! `history`: the runs in the journal. It asks no cluster.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::session::GlobalArgs;
use super::{Exit, terminal, write};
use crate::apply::journal::{ClusterId, Entry, Run, Store};
use crate::model::ObjectRef;
use crate::model::prose::listing;
use crate::render::{self, Format, Table, printable};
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

#[derive(Serialize)]
struct History<'a> {
    runs: Vec<RunSummary<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RunSummary<'a> {
    id: &'a str,
    started: Timestamp,
    summary: &'a str,
    cluster: &'a ClusterId,
    status: &'static str,
    undoable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<&'a str>,
    still_open: Vec<&'a ObjectRef>,
    writes: Vec<WriteSummary<'a>>,
}

#[derive(Serialize)]
struct WriteSummary<'a> {
    action: &'static str,
    object: &'a ObjectRef,
    fields: Vec<String>,
    /// False if the server's answer never came.
    confirmed: bool,
}

pub async fn run(args: Args, _global: &GlobalArgs) -> Result<Exit> {
    let journals = Store::of_user()?.list()?;
    let runs: Vec<&Run> = match &args.run {
        Some(name) => vec![undo::named(&journals, name)?],
        None => journals.runs.iter().collect(),
    };
    match args.output {
        Format::Json | Format::Yaml => {
            let history = History { runs: runs.iter().map(|run| summarise(run)).collect() };
            terminal::print(&render::document(args.output, "History", &history)?)?;
        }
        Format::Name => terminal::print(&runs.iter().map(|run| printable(&run.header.id) + "\n").collect::<String>())?,
        Format::Table | Format::Wide if runs.is_empty() => terminal::note("No runs found."),
        Format::Table | Format::Wide => {
            terminal::print(&table(&runs, args.output == Format::Wide).render(!args.no_headers))?;
            for run in runs.iter().filter(|_| args.run.is_some()) {
                terminal::print(&format!("\n{}", writes(run).render(!args.no_headers)))?;
            }
        }
    }
    for run in &journals.runs {
        run.left_open().for_each(|entry| write::remind_of(run, entry, entry.confirmed, "kubectl extguard undo"));
    }
    journals.unreadable.iter().for_each(|(_, why)| terminal::note(format!("warning: cannot read {why}")));
    Ok(Exit::Done)
}

fn summarise<'a>(run: &'a Run) -> RunSummary<'a> {
    let write = |entry: &'a Entry| {
        let changes = entry.write.effect.fields().into_iter().flat_map(|fields| &fields.changes);
        let (action, fields) = (entry.write.effect.name(), changes.map(|change| change.path.to_string()).collect());
        WriteSummary { action, object: &entry.write.object, fields, confirmed: entry.confirmed }
    };
    RunSummary {
        id: &run.header.id,
        started: run.header.started,
        summary: &run.header.summary,
        cluster: &run.header.cluster,
        status: run.status(),
        undoable: run.header.undoable,
        undoes: run.header.undoes.as_deref(),
        still_open: run.left_open().map(|entry| &entry.write.object).collect(),
        writes: run.entries.iter().map(write).collect(),
    }
}

fn table(runs: &[&Run], wide: bool) -> Table {
    let more: &[&str] = if wide { &["SERVER", "OBJECTS"] } else { &[] };
    let mut table = Table::new(&[&["RUN", "AGE", "CONTEXT", "STATUS", "CHANGES"], more, &["SUMMARY"]].concat());
    for run in runs {
        let (header, open) = (&run.header, if run.left_open().next().is_some() { ", STILL OPEN" } else { "" });
        let (status, changes) = (format!("{}{open}", run.status()), run.lasting().count().to_string());
        let mut cells = vec![header.id.clone(), age(header.started), header.cluster.context.clone(), status, changes];
        if wide {
            let objects: BTreeSet<&ObjectRef> = run.lasting().map(|entry| &entry.write.object).collect();
            cells.extend([header.cluster.server.clone(), listing(objects, 3)]);
        }
        let width = if wide || runs.len() == 1 { usize::MAX } else { 100 };
        table.row(cells.into_iter().chain([console::truncate_str(&header.summary, width, "…").into_owned()]));
    }
    table
}

fn writes(run: &Run) -> Table {
    let mut table = Table::new(&["TIME", "ACTION", "STATE", "WRITE"]);
    for entry in &run.entries {
        let state = match (entry.closed, entry.confirmed) {
            (true, _) => "taken back",
            (false, true) => "written",
            (false, false) => "unanswered",
        };
        let time = entry.write.time.strftime("%H:%M:%SZ").to_string();
        table.row([time.as_str(), entry.write.effect.name(), state, &entry.write.describe()]);
    }
    table
}

/// In kubectl's style: `45s`, `12m`, `5h`, `3d`.
fn age(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
