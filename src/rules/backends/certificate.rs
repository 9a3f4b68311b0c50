//! `webhook-certificate`.

use std::collections::BTreeMap;

use super::reported_errors;
use super::shared::{held_by_webhooks, requests_of};
use crate::admission::{Webhook, Webhooks};
use crate::backends::certificate::Flaw;
use crate::backends::health;
use crate::model::ObjectRef;
use crate::plan::{Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "webhook-certificate", manual: include_str!("../../../docs/rules/webhook-certificate.md"), check };

const ADVICE: &str = "Renew the certificate, or restart whatever injects the caBundle.";

fn check(context: &Context) -> Vec<Finding> {
    let (view, webhooks) = (context.view, Webhooks::of(context.view));
    let mut by_configuration: BTreeMap<&ObjectRef, Vec<&Webhook>> = BTreeMap::new();
    for webhook in webhooks.all.iter().filter(|webhook| !webhook.filter.rules.is_empty()) {
        // A backend that is down is the cause to report; it often injects the bundle itself.
        if webhook.endpoint.as_ref().is_some_and(|endpoint| !health(view, endpoint).is_dead()) {
            by_configuration.entry(&webhook.configuration).or_default().push(webhook);
        }
    }
    let report = |(id, webhooks): (&ObjectRef, Vec<&Webhook>)| {
        flawed(context, id, &webhooks).or_else(|| reported(context, id, &webhooks))
    };
    by_configuration.into_iter().filter_map(report).collect()
}

fn flawed(context: &Context, configuration: &ObjectRef, webhooks: &[&Webhook]) -> Option<Finding> {
    let view = context.view;
    let flaws: Vec<(&Webhook, Flaw)> =
        webhooks.iter().filter_map(|each| Some((*each, each.certificate_flaw(view)?))).collect();
    let &(worst, flaw) = flaws.iter().rev().max_by_key(|(webhook, flaw)| (webhook.fails_closed, flaw.fails_now()))?;
    let (severity, outcome) = match (worst.fails_closed, flaw.fails_now() && worst.from_server) {
        (true, true) => (Severity::Error, "so it refuses every request"),
        (true, false) => (Severity::Warning, "and it refuses every request unless that is put right"),
        (false, true) => (Severity::Info, "so requests pass it unchecked"),
        (false, false) => (Severity::Info, "and requests pass it unchecked unless that is put right"),
    };
    let mut finding = Finding::new(
        &RULE,
        configuration,
        severity,
        format!("the caBundle of webhook {} {flaw}, {outcome}", worst.name),
    );
    finding.objects = vec![configuration.clone()];
    finding.advice = vec![ADVICE.into()];
    let closed: Vec<&Webhook> =
        flaws.iter().map(|(webhook, _)| *webhook).filter(|webhook| webhook.fails_closed).collect();
    finding.details = closed.iter().map(|each| format!("{} takes {}", each.name, requests_of(&each.filter))).collect();
    if severity == Severity::Warning {
        finding.details.push("Assumed: nothing replaces the caBundle in time".into());
    } else if severity == Severity::Error {
        finding.affected = held_by_webhooks(context, &closed);
        let changes = closed.iter().filter_map(|each| each.opened(view)).flat_map(|step| step.changes().to_vec());
        let plan = Plan::of([Step::edit(view.snapshot.get(configuration)?, changes)]);
        let fix = Fix::new(
            FixKind::IgnoreFailures,
            Safety::Reversible,
            "set failurePolicy: Ignore until the certificate is renewed",
            plan,
        );
        finding.fixes = vec![fix.noting("requests pass unchecked; run `undo` once the certificate works")];
    }
    Some(finding)
}

/// A bundle that is sound but belongs to another certificate shows only in failed calls.
fn reported(context: &Context, configuration: &ObjectRef, webhooks: &[&Webhook]) -> Option<Finding> {
    let (webhook, (witness, error)) = webhooks.iter().filter(|each| each.fails_closed).find_map(|webhook| {
        Some((
            webhook,
            reported_errors::failed_call(context.view, webhook)
                .filter(|(_, error)| reported_errors::is_about_certificates(error))?,
        ))
    })?;
    let message = format!("the API server has been rejecting the certificate of webhook {}", webhook.name);
    let mut finding = Finding::new(&RULE, configuration, Severity::Warning, message);
    finding.objects = vec![configuration.clone()];
    finding.details = reported_errors::details(&witness, &error);
    finding.affected = vec![witness];
    finding.advice = vec![ADVICE.into()];
    Some(finding)
}
