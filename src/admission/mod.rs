//! Who intercepts a request, decided as the API server decides it, and who would refuse it.
//!
//! What mutating webhooks do to an object cannot be known; later webhooks and policies are matched against the object
//! as it was sent.

pub mod answer;
mod candidates;
mod cel;
pub mod limit_range;
mod matching;
mod membership;
pub mod pod_security;
mod policy;
pub mod programs;
pub mod quota;
mod refusal;
mod request;
pub mod run_time;
#[cfg(test)]
mod tests;
mod webhook;

use std::collections::BTreeSet;

pub use cel::open_ended;
pub use matching::{Filter, Match, NAME_LABEL, namespace_labels};
pub use membership::{Relabelling, selected_labels};
pub use policy::{Binding, Parameters, Policy, bindings};
pub use refusal::{Cause, Refusal, policy_refusals, refusals};
pub use request::{Operation, Payload, Phase, Request, User, as_shown_to_cel};
pub use webhook::{Webhook, Webhooks};

use crate::model::View;

/// The name of the operator's deletion guard, by which `delete` knows its refusals.
pub const GUARD_WEBHOOK: &str = "guard.extguard.dev";

/// What the cluster's own CEL expressions look at, which a snapshot must keep for them to give the same answers.
#[derive(Debug, Default)]
pub struct FieldsRead {
    /// From the root of an object or parameter; `*` stands for each item of a list.
    pub paths: Vec<Vec<String>>,
    /// Every string in them. One may be the key of an annotation.
    pub literals: BTreeSet<String>,
}

pub fn fields_read(view: &View) -> FieldsRead {
    let (webhooks, bindings) = (Webhooks::of(view), bindings(view));
    let conditions = webhooks.all.iter().flat_map(|webhook| &webhook.conditions);
    let policies = bindings.iter().flat_map(|(_, policy)| policy.conditions.iter().chain(&policy.validations));
    let mut read = FieldsRead::default();
    for condition in conditions.chain(policies) {
        condition.expression.note_reads(&mut read);
    }
    read.paths.sort();
    read.paths.dedup();
    read
}
