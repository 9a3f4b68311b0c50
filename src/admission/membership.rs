//! Which webhooks and policies a namespace leaves or enters when its labels change.

use super::{Webhooks, bindings};
use crate::model::{LabelSelector, Labels, View};

#[derive(Debug, Default)]
pub struct Relabelling {
    /// In words: "webhook a.example.com".
    pub leaves: Vec<String>,
    pub enters: Vec<String>,
}

impl Relabelling {
    pub fn of(view: &View, before: &Labels, after: &Labels) -> Relabelling {
        let mut found = Relabelling::default();
        let mut compare = |name: &dyn Fn() -> String, selectors: &[&LabelSelector]| {
            let selects = |labels: &Labels| selectors.iter().all(|selector| selector.matches(labels));
            match (selects(before), selects(after)) {
                (true, false) => found.leaves.push(name()),
                (false, true) => found.enters.push(name()),
                _ => {}
            }
        };
        for webhook in &Webhooks::of(view).all {
            compare(&|| format!("webhook {}", webhook.name), &[&webhook.filter.namespaces]);
        }
        for (binding, policy) in bindings(view).iter() {
            compare(&|| format!("policy {}", policy.id.name), &[&policy.filter.namespaces, &binding.filter.namespaces]);
        }
        found
    }
}
