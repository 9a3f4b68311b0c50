//! `extensions list` and `extensions describe`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::{handler_table, indented};
use crate::backends::{Health, health};
use crate::cluster_api::{Condition, Config, Handler, RuntimeExtensions};
use crate::model::prose::{listing, shell};
use crate::model::{Json, ObjectRef, View};
use crate::render::{Table, printable};

/// A config with all that is known about it. Of its settings only the keys, since values can be credentials.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: String,
    version: String,
    address: String,
    service: Option<ObjectRef>,
    /// `serving`, `down` or `unknown`.
    backend: &'static str,
    /// Why its next discovery would fail.
    pub problem: Option<String>,
    discovered: Option<bool>,
    paused: bool,
    terminating: bool,
    ca: String,
    namespace_selector: String,
    /// `None` where settings were not read.
    setting_keys: Option<Vec<String>>,
    handlers: Vec<Handler>,
    conditions: Vec<Condition>,
    cluster_classes: BTreeSet<ObjectRef>,
    clusters: Vec<ObjectRef>,
    /// The Clusters and ClusterClasses that are stuck on it.
    held: Vec<ObjectRef>,
    created: Option<Timestamp>,
}

impl Summary {
    pub fn of(view: &View, runtime: &RuntimeExtensions, config: &Config) -> Summary {
        let (endpoint, trouble) = (config.endpoint(), runtime.troubles.get(config.name()));
        Summary {
            name: config.name().to_owned(),
            version: config.object.version.to_string(),
            address: config.address(),
            service: endpoint.as_ref().and_then(|endpoint| endpoint.service(view)),
            backend: match endpoint.map(|endpoint| health(view, &endpoint)) {
                Some(Health::Serving) => "serving",
                _ if trouble.is_some_and(|trouble| trouble.calls_fail && trouble.reason.is_certain()) => "down",
                _ => "unknown",
            },
            problem: trouble.map(|trouble| trouble.reason.clause.to_string()),
            discovered: config.discovered().filter(|each| each.is_true() || each.is_false()).map(Condition::is_true),
            paused: config.is_paused(),
            terminating: config.object.deleted.is_some(),
            ca: match (config.ca_secret(), config.client_config().text("caBundle")) {
                (Some(Ok(secret)), _) => format!("injected from {secret}"),
                (_, Some(bundle)) if !bundle.is_empty() => "caBundle".into(),
                _ => "the system's roots".into(),
            },
            namespace_selector: config.selector.as_ref().map_or_else(|_| "<invalid>".into(), ToString::to_string),
            setting_keys: config.setting_keys(),
            handlers: config.handlers.clone(),
            conditions: config.conditions.clone(),
            cluster_classes: runtime.references_to(config.name()).map(|(class, _)| class.id.clone()).collect(),
            clusters: runtime.dependents(view, config).iter().map(|cluster| cluster.id.clone()).collect(),
            held: runtime.victims(view, config.name()).iter().map(|victim| victim.object.id.clone()).collect(),
            created: config.object.created,
        }
    }

    fn state(&self) -> String {
        let discovery = match self.discovered {
            Some(false) => "NotDiscovered",
            _ if self.problem.is_some() => "Failing",
            Some(true) => "Discovered",
            None => "Pending",
        };
        let marks = [(true, discovery), (self.paused, "Paused"), (self.terminating, "Terminating")];
        marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark).collect::<Vec<&str>>().join(",")
    }
}

pub fn table(summaries: &[Summary], wide: bool, now: Timestamp) -> Table {
    let columns =
        ["NAME", "STATUS", "BACKEND", "HANDLERS", "CLASSES", "CLUSTERS", "AGE", "ADDRESS", "SELECTOR", "HOOKS"];
    let shown = if wide { columns.len() } else { columns.len() - 2 };
    let mut table = Table::new(&columns[..shown]);
    for each in summaries {
        let hooks: BTreeSet<&str> = each.handlers.iter().map(|handler| handler.hook.as_str()).collect();
        let cells = [
            each.name.clone(),
            each.state(),
            each.backend.into(),
            each.handlers.len().to_string(),
            each.cluster_classes.len().to_string(),
            each.clusters.len().to_string(),
            age(each.created, now),
            each.address.clone(),
            each.namespace_selector.clone(),
            Vec::from_iter(hooks).join(","),
        ];
        table.row(cells.into_iter().take(shown));
    }
    table
}

pub fn description(summary: &Summary, wide: bool, now: Timestamp) -> String {
    let or = |text: String, empty: &str| if text.is_empty() { empty.to_owned() } else { text };
    let most = if wide { usize::MAX } else { 10 };
    let backend = match (summary.backend, &summary.service) {
        ("serving", Some(service)) => format!("{service} has ready endpoints"),
        ("down", _) => "down".into(),
        _ => format!("unknown; test it with: kubectl extguard extensions probe {}", shell([&summary.name])),
    };
    let pause = if summary.paused { " (a paused config's handlers are still called)" } else { "" };
    let fields = [
        ("Name", Some(summary.name.clone())),
        ("Status", Some(summary.state() + pause)),
        ("Problem", summary.problem.as_ref().map(|problem| format!("{problem}; the controller cannot restart"))),
        ("Holds", (!summary.held.is_empty()).then(|| listing(&summary.held, most))),
        ("Address", Some(summary.address.clone())),
        ("Backend", Some(backend)),
        ("CA", Some(summary.ca.clone())),
        ("Namespaces", Some(or(summary.namespace_selector.clone(), "all"))),
        ("Setting keys", Some(summary.setting_keys.as_ref().map_or("<not read>".into(), |keys| keys.join(", ")))),
        ("ClusterClasses", Some(listing(&summary.cluster_classes, most))),
        ("Clusters", Some(listing(&summary.clusters, most))),
    ];
    let line = |name: &str, value: String| format!("{:<17}{}\n", format!("{name}:"), printable(or(value, "<none>")));
    let mut text: String = fields.into_iter().filter_map(|(name, value)| Some(line(name, value?))).collect();
    text += &match summary.handlers.as_slice() {
        [] => line("Handlers", String::new()),
        handlers => format!("Handlers:\n{}", handler_table(handlers)),
    };
    let mut conditions = Table::new(&["TYPE", "STATUS", "REASON", "SINCE", "MESSAGE"]);
    for each in &summary.conditions {
        let status = format!("{}{}", each.status, if each.outdated { " (before the last edit)" } else { "" });
        conditions.row([&each.name, &status, &each.reason, &age(each.since, now), &each.message]);
    }
    match summary.conditions.as_slice() {
        [] => text + &line("Conditions", String::new()),
        _ => text + "Conditions:\n" + &indented(&conditions),
    }
}

fn age(since: Option<Timestamp>, now: Timestamp) -> String {
    since.map(|since| crate::model::prose::age(since, now)).unwrap_or_default()
}
