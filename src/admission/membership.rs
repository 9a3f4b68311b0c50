//! Which webhooks and policies a namespace leaves or enters when its labels change.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::Expression;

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

/// Each label that the namespace selector of a webhook or a policy tests, with the values that they name.
pub fn selected_labels(view: &View) -> BTreeMap<String, BTreeSet<String>> {
    let (webhooks, bindings) = (Webhooks::of(view), bindings(view));
    let mut selectors: Vec<&LabelSelector> = webhooks.all.iter().map(|webhook| &webhook.filter.namespaces).collect();
    for (binding, policy) in bindings.iter() {
        selectors.extend([&policy.filter.namespaces, &binding.filter.namespaces]);
    }
    let mut labels: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (key, requirement) in selectors.into_iter().flat_map(LabelSelector::requirements) {
        let known = labels.entry(key.to_owned()).or_default();
        match requirement {
            Expression::In(_, values) | Expression::NotIn(_, values) => known.extend(values.iter().cloned()),
            Expression::Equal(_, value) | Expression::NotEqual(_, value) => known.extend([value.clone()]),
            Expression::Exists(_) | Expression::DoesNotExist(_) => {}
        }
    }
    labels
}
