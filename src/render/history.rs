//! The runs in the journal, as tables.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Format, Table};
use crate::apply::journal::Run;
use crate::model::ObjectRef;
use crate::model::prose::{age, listing};

pub fn table(runs: &[&Run], format: Format, now: Timestamp) -> Table {
    let wide = format == Format::Wide;
    let more: &[&str] = if wide { &["SERVER", "OBJECTS"] } else { &[] };
    let mut table = Table::new(&[&["RUN", "AGE", "CONTEXT", "STATUS", "CHANGES"], more, &["SUMMARY"]].concat());
    for run in runs {
        let (header, open) = (&run.header, if run.left_open().next().is_some() { ", STILL OPEN" } else { "" });
        let (status, changes) = (format!("{}{open}", run.status()), run.lasting().count().to_string());
        let mut cells =
            vec![header.id.clone(), age(header.started, now), header.cluster.context.clone(), status, changes];
        if wide {
            let objects: BTreeSet<&ObjectRef> = run.lasting().map(|entry| &entry.write.object).collect();
            cells.extend([header.cluster.server.clone(), listing(objects, 3)]);
        }
        let width = if wide || runs.len() == 1 { usize::MAX } else { 100 };
        table.row(cells.into_iter().chain([console::truncate_str(&header.summary, width, "…").into_owned()]));
    }
    table
}

pub fn writes(run: &Run) -> Table {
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
