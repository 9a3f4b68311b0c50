//! ExtensionConfigs, hooks and probes.

pub mod configs;
pub mod hooks;
pub mod probes;

use super::Table;
use crate::cluster_api::Handler;

/// Indented, to stand under a heading.
fn handler_table(handlers: &[Handler]) -> String {
    let mut table = Table::new(&["HANDLER", "HOOK", "TIMEOUT", "FAILURE POLICY"]);
    for each in handlers {
        table.row([&each.name, &each.hook, &format!("{}s", each.timeout_seconds), each.failure_policy.name()]);
    }
    indented(&table)
}

fn indented(table: &Table) -> String {
    table.render(true).lines().map(|line| format!("  {}\n", line.trim_end())).collect()
}
