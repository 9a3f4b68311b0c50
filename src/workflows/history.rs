//! The runs in the journal, as a document for programs.

use jiff::Timestamp;
use serde::Serialize;

use crate::apply::journal::{ClusterId, Entry, Run};
use crate::model::ObjectRef;

#[derive(Serialize)]
pub struct History<'a> {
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

impl<'a> History<'a> {
    pub fn of(runs: &[&'a Run]) -> History<'a> {
        History { runs: runs.iter().map(|run| summarise(run)).collect() }
    }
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
