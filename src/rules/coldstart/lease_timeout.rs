//! `lease-webhook-timeout`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{exemption, match_condition};
use crate::admission::{Phase, Webhook, Webhooks};
use crate::model::prose::listing;
use crate::model::{Assumption, ObjectRef, View, kinds};
use crate::plan::{Change, Plan, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::startup::{LEADER_LEASES, Write};

pub const RULE: Rule =
    Rule { name: "lease-webhook-timeout", manual: include_str!("../../../docs/rules/lease-webhook-timeout.md"), check };

/// Leader election gives each request half of its 10 s renew deadline.
const DEADLINE_SECONDS: i64 = 5;

fn check(context: &Context) -> Vec<Finding> {
    let view = context.view;
    let mut slow: Vec<Arc<Webhook>> = Vec::new();
    let mut leases: Vec<ObjectRef> = Vec::new();
    let mut assumptions: BTreeSet<Assumption> = BTreeSet::new();
    let mut worst = 0;
    for name in LEADER_LEASES {
        let request = Write::Lease(name).request(view);
        let mut found = Webhooks::of(view).intercepting(view, &request, |webhook| !webhook.fails_closed);
        // Under Ignore, a condition that fails skips the webhook.
        found.retain(|(_, matched)| matched.faulty_condition.is_none());
        let delay = delay(found.iter().map(|(webhook, _)| (webhook.phase, webhook.timeout_seconds)));
        if delay >= DEADLINE_SECONDS {
            worst = worst.max(delay);
            leases.push(kinds::LEASE.object("kube-system", name));
            for (webhook, matched) in found {
                assumptions.extend(matched.assumptions);
                if !slow.iter().any(|each| Arc::ptr_eq(each, &webhook)) {
                    slow.push(webhook);
                }
            }
        }
    }
    if slow.is_empty() {
        return Vec::new();
    }
    let message = format!(
        "webhooks can delay the control plane's leader election by {worst} s, and it gives up after {DEADLINE_SECONDS} s"
    );
    let mut finding = Finding::new(&RULE, "leader Leases", Severity::Warning, message);
    finding.objects = slow.iter().map(|webhook| webhook.configuration.clone()).collect();
    finding.objects.dedup();
    finding.affected = leases;
    finding.details = slow
        .iter()
        .map(|each| format!("webhook {} waits {} s before it is ignored", each.name, each.timeout_seconds))
        .collect();
    finding
        .details
        .push("Assumed: calls to their backends hang when those are down, and are not refused at once".into());
    finding.details.extend(assumptions.iter().map(Assumption::to_string));
    finding.fixes = [lower_timeouts(view, &slow), exempt_leases(view, &slow)].into_iter().flatten().collect();
    vec![finding]
}

/// Mutating webhooks are called one after another, validating ones together.
fn delay(webhooks: impl Iterator<Item = (Phase, i64)>) -> i64 {
    let (mutating, validating): (Vec<_>, Vec<_>) = webhooks.partition(|(phase, _)| *phase == Phase::Mutating);
    mutating.iter().map(|(_, seconds)| seconds).sum::<i64>()
        + validating.iter().map(|(_, seconds)| *seconds).max().unwrap_or(0)
}

fn lower_timeouts(view: &View, webhooks: &[Arc<Webhook>]) -> Option<Fix> {
    let fits =
        |cap: &i64| delay(webhooks.iter().map(|each| (each.phase, each.timeout_seconds.min(*cap)))) < DEADLINE_SECONDS;
    // At most 3 s, so that the write itself has time too.
    let cap = (1..=3).rev().find(fits)?;
    let lowered: Vec<&Arc<Webhook>> = webhooks.iter().filter(|each| each.timeout_seconds > cap).collect();
    let steps = lowered.iter().filter_map(|webhook| {
        let object = view.snapshot.get(&webhook.configuration)?;
        Some(Step::edit(object, [Change::set(object, webhook.path().key("timeoutSeconds"), cap)]))
    });
    let names = listing(lowered.iter().map(|each| &each.name), 3);
    let fix = Fix::new(
        FixKind::LowerTimeout,
        Safety::Reversible,
        format!("lower the timeout of webhook {names} to {cap} s"),
        Plan::of(steps),
    );
    Some(fix.noting(format!("any request that {names} takes more than {cap} s to answer passes unchecked")))
}

fn exempt_leases(view: &View, webhooks: &[Arc<Webhook>]) -> Option<Fix> {
    let exemptions =
        webhooks.iter().map(|webhook| match_condition::exempt(view, webhook, &Write::Lease(LEADER_LEASES[0])));
    exemption::join(&exemptions.collect::<Option<Vec<Fix>>>()?)
}
