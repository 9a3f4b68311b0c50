//! `webhook-unavailable`.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::repoint::{self, Reference};
use super::shared::{
    configurations, dead_service, held_by_webhooks, is_held_by_cycle, outage_advice, requests_of, saved_first,
};
use crate::admission::Webhook;
use crate::backends::{Endpoint, Health, health};
use crate::graph::NodeId;
use crate::kinds::{Kind, WebhookConfiguration};
use crate::model::prose::{count, listing};
use crate::model::{Assumption, Handshake, ObjectRef, Text, View};
use crate::plan::{Action, Change, Plan, Safety, State, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Loss, Reach, Rule, Severity};
use crate::waits::startup::Interception;

pub const RULE: Rule =
    Rule { name: "webhook-unavailable", manual: include_str!("../../../docs/rules/webhook-unavailable.md"), check };

fn check(context: &Context) -> Vec<Finding> {
    let (view, webhooks) = (context.view, super::in_focus::webhooks(context));
    let mut by_backend: BTreeMap<&Endpoint, Vec<&Webhook>> = BTreeMap::new();
    for webhook in webhooks.0.iter().filter(|webhook| !webhook.filter.rules.is_empty()) {
        if let Some(endpoint) = &webhook.endpoint {
            by_backend.entry(endpoint).or_default().push(webhook);
        }
    }
    let mut findings: Vec<Finding> = Vec::new();
    for (endpoint, webhooks) in by_backend {
        match health(view, endpoint) {
            Health::NoEndpoints if is_held_by_cycle(context, endpoint) => {}
            Health::Serving | Health::Unknown => findings.extend(
                failed_handshake(view, endpoint, &webhooks)
                    .or_else(|| reported_failure(context, endpoint, &webhooks))
                    .or_else(|| super::latent_failure::check(&RULE, context, endpoint, &webhooks)),
            ),
            dead => findings.push(dead_backend(context, endpoint, dead, &webhooks)),
        }
    }
    findings.extend(faulty_conditions(context));
    findings
}

fn subject(webhooks: &[&Webhook]) -> String {
    match webhooks {
        [only] => format!("webhook {}", only.name),
        _ => count(webhooks.len(), "webhook"),
    }
}

fn dead_backend(context: &Context, endpoint: &Endpoint, health: Health, webhooks: &[&Webhook]) -> Finding {
    let view = context.view;
    let closed: Vec<&Webhook> = webhooks.iter().copied().filter(|webhook| webhook.fails_closed).collect();
    let state =
        format!("{}: {endpoint} {}", if health == Health::Gone { "leftover" } else { "outage" }, health.predicate());
    let (severity, message) = match closed.len() {
        0 => (Severity::Info, format!("{state}, so requests pass {} unchecked", subject(webhooks))),
        1 => (Severity::Error, format!("{state}, so {} refuses every request", subject(&closed))),
        _ => (Severity::Error, format!("{state}, so {} refuse every request", subject(&closed))),
    };
    let mut finding = Finding::new(&RULE, format!("{endpoint} {}", endpoint.port()), severity, message);
    finding.objects = configurations(webhooks);
    finding.objects.extend(endpoint.service(view));
    finding.affected = held_by_webhooks(context, &closed);
    finding.details = closed.iter().map(|each| format!("{} blocks {}", each.name, requests_of(&each.filter))).collect();
    finding.advice = outage_advice(view, endpoint, health);
    finding.dead_service = dead_service(view, endpoint, health);
    if health == Health::Gone {
        add_leftover_fixes(context, &mut finding, endpoint, webhooks);
    } else if !closed.is_empty() {
        finding.fixes.extend(super::scale_up::fix(context, endpoint, &[]));
        finding.fixes.extend(outage_fixes(view, endpoint, &closed));
    }
    finding
}

fn add_leftover_fixes(context: &Context, finding: &mut Finding, endpoint: &Endpoint, webhooks: &[&Webhook]) {
    let mut references = Vec::new();
    let mut removals = Vec::new();
    for object in configurations(webhooks).iter().filter_map(|id| context.view.snapshot.get(id)) {
        let own: Vec<&&Webhook> = webhooks.iter().filter(|webhook| webhook.configuration == object.id).collect();
        references.extend(own.iter().map(|each| Reference { object, client_config: each.path().key("clientConfig") }));
        if WebhookConfiguration::parse(object).is_some_and(|written| written.webhooks.len() == own.len()) {
            removals.push(Step::on(object, Action::Delete));
        } else {
            removals.push(Step::edit(object, own.iter().map(|each| Change::remove(object, each.path()))));
        }
    }
    repoint::offer(context, finding, endpoint, &references);

    let saved = saved_first(references.iter().map(|each| each.object));
    let summary = format!("remove the leftover {}{saved}", subject(webhooks));
    let mut removal = Fix::new(FixKind::RemoveWebhook, Safety::Reversible, summary, Plan::of(removals));
    removal.proposal.side_effects =
        webhooks.iter().map(|each| format!("{} stops checking {}", each.name, requests_of(&each.filter))).collect();
    removal.cost.loss = Loss::of(Reach::Everything);
    finding.fixes.push(removal);
}

/// A backend that is merely down is expected back, so its webhooks stay.
fn outage_fixes(view: &View, endpoint: &Endpoint, webhooks: &[&Webhook]) -> Vec<Fix> {
    let opened: Vec<Step> = webhooks.iter().filter_map(|webhook| webhook.opened(view)).collect();
    let unchecked = format!("requests pass {} unchecked while the backend is down", subject(webhooks));
    let lasting =
        opened.iter().filter_map(|step| Some(Step::edit(view.snapshot.get(&step.target)?, step.changes().to_vec())));
    let summary = format!("set {} to failurePolicy: Ignore", subject(webhooks));
    let mut ignore = Fix::new(FixKind::IgnoreFailures, Safety::Reversible, summary, Plan::of(lasting))
        .noting(format!("{unchecked}, now and later"));
    ignore.cost.loss = Loss::of(Reach::Everything);
    let service = endpoint
        .service(view)
        .and_then(|id| view.snapshot.get(&id))
        .filter(|_| health(view, endpoint) == Health::NoEndpoints);
    let for_now = service.map(|service| {
        let steps = opened.iter().cloned().chain([Step::on(service, Action::Wait(State::Serving))]);
        let summary = format!("open {} for now, and close again when {endpoint} is back", subject(webhooks));
        Fix::new(FixKind::OpenWebhook, Safety::Reversible, summary, Plan::of(steps)).noting(&unchecked).first_aid()
    });
    for_now.into_iter().chain([ignore]).collect()
}

/// A backend that is ready, and did not answer `check --probe`.
fn failed_handshake(view: &View, endpoint: &Endpoint, webhooks: &[&Webhook]) -> Option<Finding> {
    let Handshake::Failed(error) = view.snapshot.coverage.handshakes.get(&endpoint.address())? else { return None };
    let severity = if webhooks.iter().any(|webhook| webhook.fails_closed) { Severity::Warning } else { Severity::Info };
    let message = format!("{endpoint}, which serves {}, did not answer a TLS handshake", subject(webhooks));
    let mut finding = Finding::new(&RULE, format!("{endpoint} {}", endpoint.port()), severity, message);
    finding.objects = configurations(webhooks);
    finding.objects.extend(endpoint.service(view));
    finding.details.push(format!("The probe: {error}"));
    finding.assume(&Assumption::of("same-route", "the API server fares no better"));
    finding.advice = outage_advice(view, endpoint, Health::Serving);
    Some(finding)
}

/// A backend outside the cluster, or one that is ready and does not answer, shows only in others' conditions.
fn reported_failure(context: &Context, endpoint: &Endpoint, webhooks: &[&Webhook]) -> Option<Finding> {
    let (webhook, witness, error) = webhooks.iter().filter(|each| each.fails_closed).find_map(|webhook| {
        let (witness, error) = super::reported_errors::failed_call(context.view, webhook)?;
        (!super::reported_errors::is_about_certificates(&error)).then_some((webhook, witness, error))
    })?;
    let message = format!("calls to webhook {} at {endpoint} have been failing", webhook.name);
    let mut finding = Finding::new(&RULE, format!("{endpoint} {}", endpoint.port()), Severity::Warning, message);
    finding.objects = configurations(webhooks);
    finding.details = super::reported_errors::details(&witness, &error);
    finding.affected = vec![witness];
    Some(finding)
}

/// What one faulty match condition refuses.
#[derive(Default)]
struct Refused {
    held: BTreeSet<NodeId>,
    writes: BTreeSet<&'static str>,
    certain: bool,
}

/// A match condition that fails on a write refuses it without any call, however well the backend runs.
fn faulty_conditions(context: &Context) -> Vec<Finding> {
    let start = context.cold_start();
    let in_cycles = LazyCell::new(|| BTreeSet::from_iter(start.solution.cycles.iter().flat_map(|cycle| &cycle.edges)));
    let mut faults: BTreeMap<(&ObjectRef, &Text, &Text), Refused> = BTreeMap::new();
    for (edge, Interception { webhook, write, faulty_condition }) in start.interceptions.iter() {
        let Some(condition) = faulty_condition.as_ref().filter(|_| !in_cycles.contains(edge)) else { continue };
        let Refused { held, writes, certain } =
            faults.entry((&webhook.configuration, &webhook.name, condition)).or_default();
        let edge = start.graph.edge(*edge);
        held.insert(edge.from);
        writes.insert(write.describe());
        // No cold start needs a node's registration for certain.
        *certain |= edge.reason.is_certain() && !start.graph.node(edge.from).object.namespace.is_empty();
    }
    let report = |((configuration, webhook, condition), Refused { held, writes, certain }): (
        (&ObjectRef, &Text, &Text),
        Refused,
    )| {
        let message = format!(
            "match condition {condition} of webhook {webhook} fails on writes that pods need, and so refuses them"
        );
        let mut finding =
            Finding::new(&RULE, format!("{configuration} {webhook} {condition}"), Severity::error_if(certain), message);
        finding.objects = vec![configuration.clone()];
        finding.affected = start.graph.objects(held);
        finding.details = vec![format!("It reads a key that is not there, in {}", listing(writes, 4))];
        finding.advice = vec!["Test for the key first, with has() or `in`.".into()];
        finding
    };
    faults.into_iter().map(report).collect()
}
