//! `webhooks list` and `webhooks describe`.

use std::collections::BTreeSet;

use super::{Detail, Table, findings, printable};
use crate::model::ObjectRef;
use crate::model::prose::{count, listing};
use crate::report::webhooks::{Backend, PodReach, WebhookSummary};

const COLUMNS: [&str; 13] = [
    "NAME",
    "POLICY",
    "TIMEOUT",
    "PODS",
    "READY",
    "FINDINGS",
    "TYPE",
    "CONFIGURATION",
    "RESOURCES",
    "BACKEND",
    "NODES",
    "EXPIRES",
    "INSTALLER",
];
/// These fit a terminal of 80 columns, unless a name is very long.
const BRIEF_COLUMNS: usize = 6;
/// How many items of a list a description shows without `-o wide`.
const MAX_NAMED: usize = 8;

pub fn table(webhooks: &[WebhookSummary], detail: Detail) -> Table {
    let shown = if detail == Detail::Wide { COLUMNS.len() } else { BRIEF_COLUMNS };
    let mut table = Table::new(&COLUMNS[..shown]);
    for webhook in webhooks {
        let backend = webhook.backend.as_ref();
        let expires = webhook.certificate.expires.into_iter().chain(webhook.certificate.serving_expires).min();
        let cells: [String; COLUMNS.len()] = [
            if webhook.assumed.is_some() { format!("{} (assumed)", webhook.name) } else { webhook.name.to_string() },
            format!("{:?}", webhook.failure_policy),
            format!("{}s", webhook.timeout_seconds),
            pods(webhook.pods).into(),
            backend.and_then(|backend| backend.ready_replicas).map_or("<unknown>".into(), |ready| ready.to_string()),
            findings::tally(&webhook.findings),
            webhook.phase.into(),
            webhook.configuration.name.to_string(),
            listing(&webhook.resources, 3),
            backend.map(|backend| backend.address.clone()).unwrap_or_default(),
            backend.map(|backend| nodes(backend, 3)).unwrap_or_default(),
            expires.map(|time| time.strftime("%F").to_string()).unwrap_or_default(),
            webhook.installer.clone().unwrap_or_default(),
        ];
        table.row(cells.into_iter().take(shown));
    }
    table
}

/// The lines of `-o name`. They name configurations, which are what kubectl takes.
pub fn names(webhooks: &[WebhookSummary]) -> String {
    let mut seen: BTreeSet<&ObjectRef> = BTreeSet::new();
    super::names(webhooks.iter().map(|webhook| &webhook.configuration).filter(|id| seen.insert(id)))
}

pub fn description(webhook: &WebhookSummary, detail: Detail) -> String {
    let mut text = fields(webhook, detail);
    for finding in &webhook.findings {
        text += &format!("\n{}", findings::explanation(finding, detail));
    }
    text
}

/// A description in which the findings are only counted, so that it fits a small screen.
pub fn fields(webhook: &WebhookSummary, detail: Detail) -> String {
    let most = if detail == Detail::Wide { usize::MAX } else { MAX_NAMED };
    let mut text = field("Name", &webhook.name);
    text += &field("Configuration", &webhook.configuration.to_string());
    if let Some(assumption) = &webhook.assumed {
        text += &field("Assumed", assumption);
    }
    text += &field("Failure policy", &format!("{:?}, after {} s", webhook.failure_policy, webhook.timeout_seconds));
    text += &field("Intercepts", &webhook.intercepts);
    text += &field("New pods", pods(webhook.pods));
    if webhook.namespace_selector.is_empty() {
        text += &field("Namespaces", "all");
    } else {
        text += &field("Namespaces", &listing(&webhook.namespaces, most));
    }
    text += &field("Match conditions", &listing(&webhook.match_conditions, most));
    match &webhook.backend {
        Some(backend) => text += &backend_fields(backend, most),
        None => text += &field("Backend", ""),
    }
    let authority = match (&webhook.certificate.problem, webhook.certificate.expires) {
        (Some(problem), _) => problem.clone(),
        (None, Some(time)) => format!("expires on {time}"),
        (None, None) => String::new(),
    };
    text += &field("CA bundle", &authority);
    let serving = webhook.certificate.serving_expires.map(|time| format!("expires on {time}"));
    text += &field("Certificate", serving.as_deref().unwrap_or("<unknown>"));
    text += &field("Installer", webhook.installer.as_deref().unwrap_or_default());
    text + &field("Findings", &findings::tally(&webhook.findings))
}

fn backend_fields(backend: &Backend, most: usize) -> String {
    let state = match (&backend.problem, backend.ready_replicas) {
        (Some(problem), _) => problem.clone(),
        (None, Some(ready)) => format!("has {}", count(ready, "ready replica")),
        (None, None) => "could not be judged".into(),
    };
    field("Backend", &format!("{} {state}", backend.address))
        + &field("Workloads", &listing(&backend.workloads, most))
        + &field("Nodes", &nodes(backend, most))
}

fn nodes(backend: &Backend, most: usize) -> String {
    if backend.nodes.is_empty() && backend.ready_replicas != Some(0) {
        return "<unknown>".into();
    }
    listing(&backend.nodes, most)
}

fn pods(reach: PodReach) -> &'static str {
    match reach {
        PodReach::All => "all",
        PodReach::Some => "some",
        PodReach::None => "none",
    }
}

fn field(name: &str, value: &str) -> String {
    let value = if value.is_empty() { "<none>" } else { value };
    format!("{:<19}{}\n", format!("{name}:"), printable(value))
}
