//! `explain packs`.

use super::{Detail, Table, field, printable};
use crate::model::Labels;
use crate::model::prose::listing;
use crate::packs::summary::{Summary, WebhookProgram};

pub fn table(packs: &[&Summary], detail: Detail) -> Table {
    let mut table = Table::new(&["NAME", "KNOWS", "FROM"]);
    for pack in packs {
        let mut origins: Vec<String> = pack.file.iter().cloned().collect();
        origins.extend(pack.sources.iter().map(ToString::to_string));
        let from = match (detail, pack.file.as_ref().or(pack.sources.first().map(|source| &source.from))) {
            (Detail::Brief, Some(first)) => first.clone(),
            _ => origins.join(", "),
        };
        table.row([pack.name.clone(), topics(pack).join(","), from]);
    }
    table
}

fn topics(pack: &Summary) -> Vec<&'static str> {
    let deletes = !pack.finalizers.is_empty() || !pack.ordered_kinds.is_empty() || !pack.destroys.is_empty();
    let all = [
        ("startup", !pack.startup.is_empty()),
        ("webhooks", !pack.webhooks.is_empty() || !pack.enforcers.is_empty()),
        ("deletion", deletes),
        ("ownership", !pack.installers.is_empty()),
        ("installation", !pack.installation.is_empty()),
    ];
    let topics: Vec<&str> = all.into_iter().filter(|(_, is_known)| *is_known).map(|(topic, _)| topic).collect();
    if topics.is_empty() && !pack.read_kinds.is_empty() { vec!["fields"] } else { topics }
}

pub fn description(pack: &Summary) -> String {
    let mut text = field("Name", &pack.name) + &field("File", pack.file.as_deref().unwrap_or("built in"));
    let mut workloads = Vec::new();
    for each in &pack.workloads {
        let mut signs = each.names.clone();
        signs.extend(each.labels.iter().map(selector));
        workloads.push(format!("{}: {}", each.program, signs.join(" or ")));
    }
    let mut webhooks: Vec<String> = pack.webhooks.iter().flat_map(webhook_lines).collect();
    webhooks.extend(pack.enforcers.iter().map(|name| format!("{name} makes every webhook spare its own namespaces")));
    let mut destroys = Vec::new();
    for each in &pack.destroys {
        let mut line = listing(&each.kinds, usize::MAX);
        if !each.finalizers.is_empty() {
            line += &format!(" with finalizer {}", each.finalizers.join(" or "));
        }
        let condition = if each.conditional { ", depending on its fields" } else { "" };
        destroys.push(format!("{line}{condition}: {}", each.what));
    }
    text += &section("Sources", &pack.sources);
    text += &section("Workloads", &workloads);
    text += &section("Start-up", &pack.startup);
    text += &section("Webhooks", &webhooks);
    text += &section("Finalizers", &pack.finalizers);
    text += &section("Orders the deletion of", &pack.ordered_kinds);
    text += &section("Destroyed outside the cluster", &destroys);
    text += &section("Installers", &pack.installers);
    text += &section("Installation", &pack.installation);
    text + &section("Keeps fields of", &pack.read_kinds)
}

fn webhook_lines(program: &WebhookProgram) -> Vec<String> {
    let verb = if program.registers { "registers" } else { "has" };
    let signs = &program.configurations;
    let mut configurations = signs.names.clone();
    configurations.extend(signs.labels.iter().map(|labels| format!("those labelled {}", selector(labels))));
    configurations.extend(signs.annotations.iter().map(|key| format!("those annotated {key}")));
    let mut lines = vec![format!("{} {verb} {}", program.program, listing(configurations, usize::MAX))];
    if let Some(moment) = program.rewrites {
        let what = match program.rewritten_fields.as_slice() {
            [] => "any edit".to_owned(),
            fields => format!("an edit to {}", listing(fields.iter().map(|field| field.key()), usize::MAX)),
        };
        lines.push(format!("  It puts back {what} {}", moment.words()));
    }
    if !program.assumes.is_empty() {
        lines.push(format!("  A check of files assumes {}", listing(&program.assumes, usize::MAX)));
    }
    lines.extend(program.settings.iter().map(|(field, setting)| format!("  {}: {setting}", field.key())));
    lines
}

fn selector(labels: &Labels) -> String {
    let pairs: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    pairs.join(",")
}

/// Nothing without lines.
fn section<T: std::fmt::Display>(title: &str, lines: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for line in lines {
        text += &format!("  {}\n", printable(line));
    }
    if text.is_empty() { text } else { format!("{title}:\n{text}") }
}
