//! `extensions hooks`.

use crate::cluster_api::Call;
use crate::render::Table;

pub fn table(calls: &[Call], wide: bool) -> Table {
    let columns = ["HOOK", "HANDLER", "TIMEOUT", "POLICY", "BLOCKS", "WHY", "SELECTOR"];
    let shown = if wide { columns.len() } else { columns.len() - 1 };
    let mut table = Table::new(&columns[..shown]);
    for call in calls {
        let unsure = if call.certain { "" } else { " (if it is called: the namespace or class was not read)" };
        let cells = [
            call.hook.to_owned(),
            call.name.clone(),
            call.timeout_seconds.map(|seconds| format!("{seconds}s")).unwrap_or_default(),
            call.failure_policy.map(|policy| policy.name().to_owned()).unwrap_or_default(),
            call.blocks.to_owned(),
            format!("{}{unsure}", call.why),
            call.namespace_selector.clone(),
        ];
        table.row(cells.into_iter().take(shown));
    }
    table
}
