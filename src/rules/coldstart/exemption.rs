//! An exemption is a fix of one edit that lets a write past a webhook. A cycle may need several, joined into one fix.

use std::collections::BTreeMap;

use kube::core::Expression as Requirement;
use serde_json::Value;

use crate::admission::Webhook;
use crate::model::{FastSet, Object, ObjectRef, View, kinds};
use crate::plan::{Action, Change, FieldPath, Plan, Safety, Step};
use crate::rules::{Fix, FixKind, Loss, Reach};

/// A field of a webhook's entry, and the value that makes the webhook see less.
pub struct Narrowing {
    pub kind: FixKind,
    pub reach: Reach,
    pub path: FieldPath,
    pub value: Value,
    /// What the webhook no longer sees. It ends the sentence "stops checking …".
    pub exempted: String,
}

/// An exemption that changes the webhook itself.
pub fn in_webhook(view: &View, webhook: &Webhook, narrowing: Narrowing) -> Option<Fix> {
    let Narrowing { kind, reach, path, value, exempted } = narrowing;
    let configuration = webhook.written_in(view)?;
    let summary = format!("exempt {exempted} from webhook {}", webhook.name);
    let mut fix = edit(kind, summary, configuration, Change::set(configuration, path, value));
    fix.cost.loss = Loss { opted_in: usize::from(is_opt_in(webhook)), ..Loss::of(reach) };
    Some(fix.noting(stops_checking(webhook, &exempted)))
}

pub fn edit(kind: FixKind, summary: String, object: &Object, change: Change) -> Fix {
    Fix::new(kind, Safety::Reversible, summary, Plan::of([Step::edit(object, [change])]))
}

/// Exemptions of one kind as one fix, with one write for each object. `None` if there are none.
pub fn join(exemptions: &[Fix]) -> Option<Fix> {
    let mut steps: BTreeMap<&ObjectRef, Step> = BTreeMap::new();
    for step in exemptions.iter().flat_map(|each| &each.proposal.plan.steps) {
        if let Some(Step { action: Action::Edit(earlier), .. }) = steps.get_mut(&step.target) {
            earlier.changes.extend_from_slice(step.changes());
        } else {
            steps.insert(&step.target, step.clone());
        }
    }
    let summaries: Vec<&str> = exemptions.iter().map(|each| each.proposal.summary.as_str()).collect();
    let kind = exemptions.first()?.id.kind;
    let mut fix = Fix::new(kind, Safety::Reversible, summaries.join("; "), Plan::of(steps.into_values()));
    let mut noted: FastSet<&String> = FastSet::default();
    for each in exemptions {
        fix.proposal.side_effects.extend(each.proposal.side_effects.iter().filter(|note| noted.insert(note)).cloned());
        fix.cost.add(each.cost);
    }
    Some(fix)
}

pub fn stops_checking(webhook: &Webhook, what: &str) -> String {
    let verb = if webhook.configuration.is(&kinds::MUTATING_WEBHOOKS) { "checking and changing" } else { "checking" };
    format!("webhook {} stops {verb} {what}", webhook.name)
}

/// What an opt-in webhook intercepts was meant for it, whereas a catch-all takes things by accident.
fn is_opt_in(webhook: &Webhook) -> bool {
    let mut requirements = webhook.filter.namespaces.requirements().chain(webhook.filter.objects.requirements());
    requirements.any(|(_, each)| matches!(each, Requirement::In(..) | Requirement::Equal(..) | Requirement::Exists(_)))
}
