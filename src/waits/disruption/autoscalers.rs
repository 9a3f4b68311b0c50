//! Whether something adds nodes for pods that fit nowhere.

use crate::kinds::workloads;
use crate::model::{Depth, kinds};
use crate::packs::matches_pattern;
use crate::waits::Inputs;

pub fn is_present(inputs: &Inputs) -> bool {
    let view = inputs.view;
    let mut running = workloads(view, "");
    running.retain(|workload| workload.replicas > 0);
    inputs.packs.startup.autoscalers.iter().any(|signs| {
        let is_named = |name: &str| signs.workloads.iter().any(|pattern| matches_pattern(pattern, name));
        let mut nodes = view.snapshot.list(&kinds::NODE, "");
        let exists = |name: &String| {
            let id = kinds::CONFIG_MAP.object("kube-system", name);
            view.optionally(|| view.find(&id, Depth::Metadata).found().is_some())
        };
        running.iter().any(|workload| is_named(&workload.id.name))
            || nodes.any(|node| signs.node_labels.iter().any(|key| node.labels.contains_key(key)))
            || signs.config_maps.iter().any(exists)
    })
}
