//! A cold start, for people.

use std::fmt::Display;

use console::{StyledObject, style};

use super::{Detail, findings, printable};
use crate::model::ObjectRef;
use crate::model::prose::{count, listing};
use crate::report::coldstart::Forecast;

/// How many workloads of a list are shown without `-o wide`.
const MAX_NAMED: usize = 8;

pub fn forecast(forecast: &Forecast, detail: Detail) -> String {
    let most = if detail == Detail::Wide { usize::MAX } else { MAX_NAMED };
    let mut text = String::new();
    for (index, wave) in forecast.waves.iter().enumerate() {
        text += &workloads(style(format!("Wave {}", index + 1)).green(), wave, most);
    }
    text += &workloads(style("At risk".into()).yellow(), &forecast.at_risk, most);
    text += &workloads(style("Blocked".into()).red(), &forecast.blocked, most);
    for finding in &forecast.findings {
        text += &format!("\n{}", findings::explanation(finding, detail));
    }
    for dead_end in &forecast.dead_ends {
        let title = if dead_end.certain { style("dead end").red() } else { style("possible dead end").yellow() };
        let cause = printable(format!("{}: {}", dead_end.object, dead_end.reason));
        let affected = printable(listing(&dead_end.affected, most));
        text += &format!("\n{}  {cause}\n  Affected: {affected}\n", title.bold());
    }
    text
}

fn workloads(title: StyledObject<String>, workloads: &[ObjectRef], most: usize) -> String {
    objects(title, workloads, "workload", most)
}

/// A list under a title that counts it. Nothing if there are none.
pub(super) fn objects(title: StyledObject<impl Display>, ids: &[ObjectRef], noun: &str, most: usize) -> String {
    if ids.is_empty() {
        return String::new();
    }
    let mut text = format!("{}: {}\n", title.bold(), count(ids.len(), noun));
    for id in ids.iter().take(most) {
        text += &format!("  {}\n", printable(id));
    }
    if ids.len() > most {
        text += &format!("  … and {} more; -o wide lists all\n", ids.len() - most);
    }
    text
}
