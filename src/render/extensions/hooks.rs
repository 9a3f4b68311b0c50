//! `extensions hooks`.

use crate::render::{Detail, Table, printable};
use crate::report::extensions::Hooks;

pub fn names(hooks: &Hooks) -> String {
    hooks.handlers.iter().map(|call| printable(&call.name) + "\n").collect()
}

pub fn table(hooks: &Hooks, detail: Detail) -> Table {
    let mut table = Table::new(&["HOOK", "HANDLER", "TIMEOUT", "POLICY", "BLOCKS", "WHY", "SELECTOR"]);
    for call in &hooks.handlers {
        let unsure = if call.certain { "" } else { " (if it is called: the namespace or class was not read)" };
        table.row([
            call.hook.to_owned(),
            call.name.clone(),
            call.timeout_seconds.map(|seconds| format!("{seconds}s")).unwrap_or_default(),
            call.failure_policy.map(|policy| policy.name().to_owned()).unwrap_or_default(),
            call.blocks.to_owned(),
            format!("{}{unsure}", call.why),
            call.namespace_selector.clone(),
        ]);
    }
    if detail == Detail::Brief {
        table.hide(&["SELECTOR"]);
    }
    table
}
