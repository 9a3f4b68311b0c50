//! `lease-webhook-timeout`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{exemption, match_condition, timeouts};
use crate::admission::{Webhook, Webhooks};
use crate::model::{Assumption, ObjectRef, View, kinds};
use crate::rules::{Context, Finding, Fix, Rule, Severity};
use crate::waits::startup::{LEADER_LEASES, Write, elects_leaders};

pub const RULE: Rule =
    Rule { name: "lease-webhook-timeout", manual: include_str!("../../../docs/rules/lease-webhook-timeout.md"), check };

/// Leader election gives each request half of its 10 s renew deadline.
const DEADLINE_SECONDS: i64 = 5;
/// So that the write itself has time too.
const HIGHEST_CAP: i64 = 3;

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
        let delay = timeouts::delay(found.iter().map(|(webhook, _)| webhook));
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
    if slow.is_empty() || !elects_leaders(view) {
        return Vec::new();
    }
    let message = format!(
        "webhooks can delay the control plane's leader election by {worst} s, and it gives up after {DEADLINE_SECONDS} s"
    );
    let mut finding = Finding::new(&RULE, "leader Leases", Severity::Warning, message);
    finding.is_latent = true;
    finding.objects = slow.iter().map(|webhook| webhook.configuration.clone()).collect();
    finding.objects.dedup();
    finding.affected = leases;
    finding.details = timeouts::details(&slow);
    finding.details.push(timeouts::CALLS_HANG.to_string());
    finding.details.extend(assumptions.iter().map(Assumption::to_string));
    finding.fixes.extend(timeouts::lower(view, &slow, DEADLINE_SECONDS, HIGHEST_CAP));
    finding.fixes.extend(exempt_leases(view, &slow));
    vec![finding]
}

fn exempt_leases(view: &View, webhooks: &[Arc<Webhook>]) -> Option<Fix> {
    let exemptions =
        webhooks.iter().map(|webhook| match_condition::exempt(view, webhook, &Write::Lease(LEADER_LEASES[0])));
    exemption::join(&exemptions.collect::<Option<Vec<Fix>>>()?)
}
