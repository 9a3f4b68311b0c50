//! The nodes of a maintenance: named, selected by label, or picked on the terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::cli::prompt::Picker;
use crate::cli::session::Session;
use crate::model::prose::{self, count};
use crate::model::{Depth, LabelSelector, Object, Snapshot, Text, View, kinds};
use crate::packs::Packs;

const ZONE: &str = "topology.kubernetes.io/zone";

#[derive(Clone)]
pub struct Choice {
    pub nodes: Vec<Text>,
    /// The label that selects just these, if a zone or a pool was picked.
    pub selector: Option<String>,
}

/// Every node, by name. It fails if there is none.
pub async fn read(session: &Session, snapshot: &mut Snapshot) -> Result<Vec<Arc<Object>>> {
    let list = |view: &View| view.list(&kinds::NODE, "", Depth::SelectedFields).cloned().collect();
    let nodes: Vec<Arc<Object>> = session.analyse(snapshot, list).await;
    if nodes.is_empty() {
        let gaps = prose::gaps(&snapshot.coverage.gaps);
        bail!("no node was found{}", gaps.iter().map(|gap| format!(". {gap}")).collect::<String>());
    }
    Ok(nodes)
}

/// In the order given. As for kubectl, a name may begin with `node/`.
pub fn named(all: &[Arc<Object>], words: &[String]) -> Result<Vec<Text>> {
    let known: BTreeSet<&str> = all.iter().map(|node| node.id.name.as_str()).collect();
    let mut seen: BTreeSet<&str> = BTreeSet::new();
    let mut names: Vec<Text> = Vec::new();
    for word in words {
        let name = match word.split_once('/') {
            Some(("node" | "nodes" | "no", name)) => name,
            _ => word,
        };
        if !known.contains(name) {
            let nearest = known.iter().min_by_key(|other| strsim::levenshtein(name, other));
            bail!("node {name} was not found; the nearest name is {}", nearest.unwrap_or(&""));
        }
        if seen.insert(name) {
            names.push(name.into());
        }
    }
    Ok(names)
}

pub fn selected(all: &[Arc<Object>], selector: &LabelSelector) -> Result<Vec<Text>> {
    let matching = all.iter().filter(|node| selector.matches(&node.labels));
    let names: Vec<Text> = matching.map(|node| node.id.name.clone()).collect();
    if names.is_empty() {
        bail!("no node matches {selector}");
    }
    Ok(names)
}

/// Offers the zones, the pools and then each node. `None` if the user leaves the list.
pub fn pick(all: &[Arc<Object>], packs: &Packs) -> Result<Option<Choice>> {
    let pools = packs.startup.pool_labels.iter().map(|key| ("pool", key.as_str()));
    let groupings: Vec<(&str, &str)> = [("zone", ZONE)].into_iter().chain(pools).collect();
    let mut picker = Picker::new("Nodes").with_headers(&["NAME", "KIND", "DETAIL"]);
    for (kind, key) in &groupings {
        let mut groups: BTreeMap<&str, Vec<Text>> = BTreeMap::new();
        for node in all {
            if let Some(value) = node.label(key) {
                groups.entry(value).or_default().push(node.id.name.clone());
            }
        }
        for (value, nodes) in groups {
            let size = count(nodes.len(), "node");
            picker.row(Choice { nodes, selector: Some(format!("{key}={value}")) }, [value, *kind, size.as_str()]);
        }
    }
    for node in all {
        let groups: Vec<&str> = groupings.iter().filter_map(|(_, key)| node.label(key)).collect();
        let choice = Choice { nodes: vec![node.id.name.clone()], selector: None };
        picker.row(choice, [node.id.name.as_str(), "node", groups.join(", ").as_str()]);
    }
    let mut choices: Vec<Choice> = picker.several()?;
    if choices.len() <= 1 {
        return Ok(choices.pop());
    }
    let nodes: BTreeSet<Text> = choices.into_iter().flat_map(|choice| choice.nodes).collect();
    Ok(Some(Choice { nodes: nodes.into_iter().collect(), selector: None }))
}
