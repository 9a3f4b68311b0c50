//! One change that lets a write past a webhook, and what that costs.

use std::sync::Arc;

use kube::core::Expression as Requirement;
use serde_json::Value;

use crate::admission::Webhook;
use crate::model::{Object, View, kinds};
use crate::plan::{Change, FieldPath};
use crate::rules::Cost;

pub struct Exemption {
    pub object: Arc<Object>,
    pub change: Change,
    pub summary: String,
    /// What stops being checked, then anything else that follows.
    pub effects: Vec<String>,
    pub cost: Cost,
}

/// How much a webhook stops seeing. Within one reach, the smaller number of workloads wins.
#[derive(Clone, Copy)]
pub enum Reach {
    Write = 10,
    Workload = 20,
    Namespace = 1_000,
    LabelEverywhere = 100_000,
    ResourceEverywhere = 10_000_000,
}

impl Exemption {
    /// A change to the webhook itself. `what` it stops seeing ends the sentence "stops checking …".
    pub fn in_webhook(
        view: &View,
        webhook: &Webhook,
        path: FieldPath,
        value: Value,
        what: &str,
        reach: Reach,
    ) -> Option<Exemption> {
        let object = view.snapshot.get(&webhook.configuration)?.clone();
        Some(Exemption {
            change: Change::set(&object, path, value),
            object,
            summary: format!("exempt {what} from webhook {}", webhook.name),
            effects: vec![format!("webhook {} stops {} {what}", webhook.name, verb(webhook))],
            cost: Cost { loss: reach as usize + usize::from(is_opt_in(webhook)), ..Cost::default() },
        })
    }

    pub fn noting(mut self, effect: String) -> Exemption {
        self.effects.push(effect);
        self
    }
}

pub fn verb(webhook: &Webhook) -> &'static str {
    if webhook.configuration.is(&kinds::MUTATING_WEBHOOKS) { "checking and changing" } else { "checking" }
}

/// What an opt-in webhook intercepts was meant for it, whereas a catch-all takes things by accident.
fn is_opt_in(webhook: &Webhook) -> bool {
    let mut requirements = webhook.filter.namespaces.requirements().chain(webhook.filter.objects.requirements());
    requirements.any(|(_, each)| matches!(each, Requirement::In(..) | Requirement::Equal(..) | Requirement::Exists(_)))
}
