//! `webhook-timeout`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::timeouts;
use crate::admission::{Webhook, Webhooks};
use crate::kinds::Workload;
use crate::model::prose::count;
use crate::model::{Assumption, ObjectRef, View};
use crate::rules::{Context, Finding, Rule, Severity};
use crate::waits::startup::Write;

pub const RULE: Rule =
    Rule { name: "webhook-timeout", manual: include_str!("../../../docs/rules/webhook-timeout.md"), check };

/// What the API server gives a creation, admission included.
const DEADLINE_SECONDS: i64 = 34;
/// The server's default for a webhook.
const HIGHEST_CAP: i64 = 10;

/// Webhooks that are too slow together, and the workloads whose pods meet too many of them.
struct Pileup {
    webhooks: Vec<Arc<Webhook>>,
    workloads: Vec<ObjectRef>,
    assumptions: BTreeSet<Assumption>,
}

fn check(context: &Context) -> Vec<Finding> {
    let view = context.view;
    if timeouts::delay(Webhooks::of(view).all.iter().filter(|webhook| !webhook.fails_closed)) < DEADLINE_SECONDS {
        return Vec::new();
    }
    let start = context.cold_start();
    let objects = start.workloads.iter().filter_map(|id| view.snapshot.get(&start.graph.node(*id).object));
    let mut each: Vec<Pileup> = objects.filter_map(|object| Pileup::before(view, Workload::of(object)?)).collect();

    // Lowering the timeouts of a set of webhooks also helps those who meet only some of them.
    each.sort_by_key(|pileup| Reverse(pileup.webhooks.len()));
    let mut merged: Vec<Pileup> = Vec::new();
    for pileup in each {
        match merged.iter_mut().find(|wider| wider.includes(&pileup)) {
            Some(wider) => {
                wider.workloads.extend(pileup.workloads);
                wider.assumptions.extend(pileup.assumptions);
            }
            None => merged.push(pileup),
        }
    }
    merged.into_iter().map(|pileup| report(view, pileup)).collect()
}

impl Pileup {
    fn before(view: &View, workload: Arc<Workload>) -> Option<Pileup> {
        let mut pileup = Pileup { webhooks: Vec::new(), workloads: vec![workload.id.clone()], assumptions: [].into() };
        let mut request = Write::PodCreation(workload).request(view);
        // A warning can state an undecided condition, so no body is fetched for one.
        request.source = None;
        for (webhook, matched) in Webhooks::of(view).intercepting(view, &request, |webhook| !webhook.fails_closed) {
            // Under Ignore, a condition that fails skips the webhook.
            if matched.faulty_condition.is_none() {
                pileup.webhooks.push(webhook);
                pileup.assumptions.extend(matched.assumptions);
            }
        }
        (timeouts::delay(&pileup.webhooks) >= DEADLINE_SECONDS).then_some(pileup)
    }

    fn includes(&self, other: &Pileup) -> bool {
        other.webhooks.iter().all(|webhook| self.webhooks.iter().any(|own| Arc::ptr_eq(own, webhook)))
    }
}

fn report(view: &View, pileup: Pileup) -> Finding {
    let Pileup { webhooks, mut workloads, assumptions } = pileup;
    let names: Vec<String> = webhooks.iter().map(|each| format!("{} {}", each.configuration, each.name)).collect();
    let message = format!(
        "{} that fail open can delay the creation of a pod by {} s, and the API server gives up after {DEADLINE_SECONDS} s",
        count(webhooks.len(), "webhook"),
        timeouts::delay(&webhooks)
    );
    let mut finding = Finding::new(&RULE, names.join("\n"), Severity::Warning, message);
    finding.is_latent = true;
    finding.objects = webhooks.iter().map(|webhook| webhook.configuration.clone()).collect();
    finding.objects.dedup();
    workloads.sort();
    finding.affected = workloads;
    finding.details = timeouts::details(&webhooks);
    finding.details.push(timeouts::CALLS_HANG.to_string());
    finding.details.extend(assumptions.iter().map(Assumption::to_string));
    finding.fixes.extend(timeouts::lower(view, &webhooks, DEADLINE_SECONDS, HIGHEST_CAP));
    finding
}
