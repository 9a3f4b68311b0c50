//! Drains, rollouts and lost nodes, on several nodes with the real scheduler.

mod differential;
mod pools;
mod rules;
mod whatif;

use std::time::Duration;

use serde_json::json;

use crate::lab::Lab;

fn three_nodes(grace: Duration) -> Lab {
    let lab = Lab::fleet(grace);
    for name in ["node-1", "node-2", "node-3"] {
        lab.add_node(name, json!({}));
    }
    lab.wait_for_nodes();
    lab
}
