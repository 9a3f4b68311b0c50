//! `extensions probe`.

use console::style;

use super::handler_table;
use crate::model::prose::count;
use crate::probe::Probe;
use crate::render::printable;

pub fn probe(probe: &Probe) -> String {
    let verdict = if probe.ok { style("ok    ").green() } else { style("failed").red() };
    let via = probe.pod.as_ref().map(|pod| format!(", by port-forward to pod/{pod}")).unwrap_or_default();
    let mut text = format!("{}  {}\n", verdict.bold(), printable(format!("{}   {}{via}", probe.name, probe.address)));
    let verdict = match (&probe.error, probe.differences.as_slice()) {
        (Some(error), _) => error.clone(),
        (None, []) => format!("{}, as in status.handlers", count(probe.handlers.len(), "handler")),
        (None, _) => format!("{}, not as in status.handlers:", count(probe.handlers.len(), "handler")),
    };
    if !probe.handlers.is_empty() {
        text += &handler_table(&probe.handlers);
    }
    text += &format!("  {}\n", printable(verdict));
    text + &probe.differences.iter().map(|line| format!("    {}\n", printable(line))).collect::<String>()
}
