//! How long webhooks that fail open can hold a request up, and the fix that shortens it.

use std::sync::Arc;

use crate::admission::{Phase, Webhook};
use crate::model::prose::listing;
use crate::model::{Assumption, View};
use crate::plan::{Change, Plan, Safety, Step};
use crate::rules::{Fix, FixKind};

pub const CALLS_HANG: Assumption =
    Assumption::of("calls-hang", "calls to their backends hang when those are down, and are not refused at once");

/// In seconds, if every call hangs.
pub fn delay<'a>(webhooks: impl IntoIterator<Item = &'a Arc<Webhook>>) -> i64 {
    capped_delay(webhooks, i64::MAX)
}

/// Mutating webhooks are called one after another, validating ones together.
fn capped_delay<'a>(webhooks: impl IntoIterator<Item = &'a Arc<Webhook>>, cap: i64) -> i64 {
    let mut mutating: i64 = 0;
    let mut validating: i64 = 0;
    for webhook in webhooks {
        let seconds = webhook.timeout_seconds.min(cap);
        match webhook.phase {
            Phase::Mutating => mutating += seconds,
            Phase::Validating => validating = validating.max(seconds),
        }
    }
    mutating + validating
}

/// One line for each webhook.
pub fn details(webhooks: &[Arc<Webhook>]) -> Vec<String> {
    let lines = webhooks.iter();
    lines.map(|each| format!("webhook {} waits {} s before it is ignored", each.name, each.timeout_seconds)).collect()
}

/// Caps every timeout at the highest value, up to `highest_cap`, that keeps the delay below the deadline.
pub fn lower(view: &View, webhooks: &[Arc<Webhook>], deadline: i64, highest_cap: i64) -> Option<Fix> {
    let cap = (1..=highest_cap).rev().find(|cap| capped_delay(webhooks, *cap) < deadline)?;
    let lowered: Vec<&Arc<Webhook>> = webhooks.iter().filter(|each| each.timeout_seconds > cap).collect();
    let steps = lowered.iter().filter_map(|webhook| {
        let object = view.snapshot.get(&webhook.configuration)?;
        Some(Step::edit(object, [Change::set(object, webhook.path().key("timeoutSeconds"), cap)]))
    });
    let names = listing(lowered.iter().map(|each| &each.name), 3);
    let summary = format!("lower the timeout of webhook {names} to {cap} s");
    let fix = Fix::new(FixKind::LowerTimeout, Safety::Reversible, summary, Plan::of(steps));
    Some(fix.noting(format!("any request that {names} takes more than {cap} s to answer passes unchecked")))
}
