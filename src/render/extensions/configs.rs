//! `extensions list` and `extensions describe`.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{handler_table, indented};
use crate::cluster_api::EXTENSION_CONFIG;
use crate::model::prose::{age, listing, shell};
use crate::render::{self, Detail, Table, field};
use crate::report::extensions::{Backend, Discovery, Extension, Extensions};

pub fn table(report: &Extensions, detail: Detail) -> Table {
    let mut table = Table::new(&[
        "NAME", "STATUS", "BACKEND", "HANDLERS", "CLASSES", "CLUSTERS", "AGE", "ADDRESS", "SELECTOR", "HOOKS",
    ]);
    for each in &report.extensions {
        let hooks: BTreeSet<&str> = each.handlers.iter().map(|handler| handler.hook.as_str()).collect();
        let backend = match each.backend {
            Backend::Serving => "serving",
            Backend::Down => "down",
            Backend::Unknown => "unknown",
        };
        table.row([
            each.name.clone(),
            status(each),
            backend.to_owned(),
            each.handlers.len().to_string(),
            each.cluster_classes.len().to_string(),
            each.clusters.len().to_string(),
            age_if_known(each.created, report.now),
            each.address.clone(),
            each.namespace_selector.clone(),
            Vec::from_iter(hooks).join(","),
        ]);
    }
    if detail == Detail::Brief {
        table.hide(&["SELECTOR", "HOOKS"]);
    }
    table
}

pub fn names(report: &Extensions) -> String {
    render::names(report.extensions.iter().map(|each| EXTENSION_CONFIG.object("", &each.name)))
}

/// The troubles that a table has no room for.
pub fn notes(report: &Extensions) -> Vec<String> {
    let mut notes = Vec::new();
    for each in &report.extensions {
        if let Some(problem) = &each.problem {
            notes.push(format!("{}: {problem}", each.name));
        }
    }
    for name in report.stale.iter().flatten() {
        let command = shell(["kubectl", "extguard", "extensions", "evict", name]);
        notes.push(format!("{name} is gone, but its handlers were still called: {command}"));
    }
    notes
}

pub fn descriptions(report: &Extensions, detail: Detail) -> String {
    let texts: Vec<String> = report.extensions.iter().map(|each| description(each, detail, report.now)).collect();
    texts.join("\n")
}

fn description(extension: &Extension, detail: Detail, now: Timestamp) -> String {
    let most = if detail == Detail::Wide { usize::MAX } else { 10 };
    let pause = if extension.paused { " (a paused config's handlers are still called)" } else { "" };
    let mut text = field("Name", &extension.name);
    text += &field("Status", &(status(extension) + pause));
    if let Some(problem) = &extension.problem {
        text += &field("Problem", &format!("{problem}; the controller cannot restart"));
    }
    if !extension.held.is_empty() {
        text += &field("Holds", &listing(&extension.held, most));
    }
    text += &field("Address", &extension.address);
    text += &field("Backend", &backend(extension));
    text += &field("CA", &extension.ca);
    let selector = &extension.namespace_selector;
    text += &field("Namespaces", if selector.is_empty() { "all" } else { selector });
    text +=
        &field("Setting keys", &extension.setting_keys.as_ref().map_or("<not read>".into(), |keys| keys.join(", ")));
    text += &field("ClusterClasses", &listing(&extension.cluster_classes, most));
    text += &field("Clusters", &listing(&extension.clusters, most));
    if extension.handlers.is_empty() {
        text += &field("Handlers", "");
    } else {
        text += &format!("Handlers:\n{}", handler_table(&extension.handlers));
    }
    text + &conditions(extension, now)
}

pub fn status(extension: &Extension) -> String {
    let mut words = vec![match extension.discovery {
        Discovery::Pending => "Pending",
        Discovery::Discovered => "Discovered",
        Discovery::Failing => "Failing",
        Discovery::NotDiscovered => "NotDiscovered",
    }];
    if extension.paused {
        words.push("Paused");
    }
    if extension.terminating {
        words.push("Terminating");
    }
    words.join(",")
}

fn backend(extension: &Extension) -> String {
    match (extension.backend, &extension.service) {
        (Backend::Serving, Some(service)) => format!("{service} has ready endpoints"),
        (Backend::Down, _) => "down".into(),
        _ => format!("unknown; test it with: kubectl extguard extensions probe {}", shell([&extension.name])),
    }
}

fn conditions(extension: &Extension, now: Timestamp) -> String {
    if extension.conditions.is_empty() {
        return field("Conditions", "");
    }
    let mut table = Table::new(&["TYPE", "STATUS", "REASON", "SINCE", "MESSAGE"]);
    for each in &extension.conditions {
        let status = format!("{}{}", each.status, if each.outdated { " (before the last edit)" } else { "" });
        table.row([&each.name, &status, &each.reason, &age_if_known(each.since, now), &each.message]);
    }
    format!("Conditions:\n{}", indented(&table))
}

fn age_if_known(since: Option<Timestamp>, now: Timestamp) -> String {
    since.map(|since| age(since, now)).unwrap_or_default()
}
