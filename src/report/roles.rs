//! The role of each namespace, and the webhooks that its pods must pass.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::admission::Webhooks;
use crate::model::{Depth, Gap, LabelSelector, Text, View, kinds};

#[derive(Debug, Serialize)]
pub struct Roles {
    /// The label that holds the role.
    pub key: String,
    pub namespaces: Vec<NamespaceRole>,
    pub gaps: BTreeSet<Gap>,
    /// Whether some webhook configurations could not be read, so that each namespace may have more webhooks.
    #[serde(skip)]
    pub may_lack_webhooks: bool,
}

#[derive(Debug, Serialize)]
pub struct NamespaceRole {
    pub namespace: Text,
    pub role: Option<String>,
    /// The fail-closed webhooks on the creation of its pods.
    pub webhooks: Vec<Text>,
}

impl Roles {
    /// For the namespace `only`, or for all, as far as they have these labels.
    pub fn of(view: &View, key: &str, only: Option<&str>, labels: &LabelSelector) -> Roles {
        let candidates = match only {
            Some(name) => Vec::from_iter(view.find(&kinds::NAMESPACE.object("", name), Depth::Metadata).found()),
            None => view.list(&kinds::NAMESPACE, "", Depth::Metadata).collect(),
        };
        let mut namespaces = Vec::new();
        for namespace in candidates.into_iter().filter(|each| labels.matches(&each.labels)) {
            let webhooks = Webhooks::of(view).guarding_pods(view, &namespace.id.name);
            namespaces.push(NamespaceRole {
                namespace: namespace.id.name.clone(),
                role: namespace.label(key).map(str::to_owned),
                webhooks: webhooks.iter().map(|webhook| webhook.name.clone()).collect(),
            });
        }
        let gaps = view.snapshot.coverage.gaps.clone();
        let configurations = [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS];
        let may_lack_webhooks = !gaps.is_empty() && configurations.iter().any(|kind| !view.snapshot.covers(kind, ""));
        Roles { key: key.to_owned(), namespaces, gaps, may_lack_webhooks }
    }
}
