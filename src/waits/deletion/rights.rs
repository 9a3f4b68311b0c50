//! Which ServiceAccounts may write a kind, as RBAC says. Removing a finalizer takes that right.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::{Depth, Json, LabelSelector, Object, ObjectRef, Presence, Resource, Text, View, kinds};

/// One account's right to update a kind.
#[derive(Clone, Debug)]
pub struct Grant {
    pub account: ObjectRef,
    pub binding: ObjectRef,
    pub role: ObjectRef,
    /// For an aggregated role, the roles from which it has the right. Any one is enough.
    pub parts: Vec<ObjectRef>,
    /// The role is made for this API group, unlike `edit` or a wildcard.
    pub specific: bool,
    /// It covers `status` or `finalizers` too, as a controller's role does.
    pub reconciles: bool,
    /// Every API group that the role names.
    pub groups: BTreeSet<Text>,
}

impl Grant {
    /// The objects that `is_lost` accepts and whose loss ends the right.
    pub fn losses(&self, is_lost: impl Fn(&ObjectRef) -> bool) -> Vec<&ObjectRef> {
        let parts = if self.parts.iter().all(&is_lost) { self.parts.as_slice() } else { &[] };
        [&self.binding, &self.role].into_iter().filter(|id| is_lost(id)).chain(parts).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Grants {
    pub found: Vec<Grant>,
    pub complete: bool,
}

/// What ClusterRoleBindings grant if `namespace` is empty, and else what that namespace's RoleBindings do.
pub fn grants(view: &View, resource: &Resource, namespace: &str) -> Grants {
    let kind = if namespace.is_empty() { kinds::CLUSTER_ROLE_BINDING } else { kinds::ROLE_BINDING };
    let mut grants = Grants { found: Vec::new(), complete: view.snapshot.covers(&kind, namespace) };
    // One list is cheaper than a GET for each binding.
    let _ = view.list(&kinds::CLUSTER_ROLE, "", Depth::SelectedFields);
    for binding in view.list(&kind, namespace, Depth::SelectedFields) {
        grants.complete &= binding.body.is_some();
        let accounts: Vec<ObjectRef> =
            binding.json().list("subjects").iter().filter_map(|subject| account(subject, namespace)).collect();
        let Some(id) = role_of(binding).filter(|_| !accounts.is_empty()) else { continue };
        let role = match view.find(&id, Depth::SelectedFields) {
            Presence::Found(role) if role.body.is_some() => role,
            Presence::Absent => continue,
            Presence::Found(_) | Presence::Unknown => {
                grants.complete = false;
                continue;
            }
        };
        let rules = role.json().list("rules");
        let own: Vec<&Value> = rules.iter().filter(|rule| writes(rule, resource, "")).collect();
        if own.is_empty() {
            continue;
        }
        let general = id.name.starts_with("system:") || matches!(id.name.as_str(), "admin" | "edit");
        let specific = !general && own.iter().any(|rule| rule.texts("apiGroups").any(|group| group != "*"));
        let reconciles =
            rules.iter().any(|rule| writes(rule, resource, "status") || writes(rule, resource, "finalizers"));
        let named = rules.iter().filter(|_| !general).flat_map(|rule| rule.texts("apiGroups"));
        let groups: BTreeSet<Text> = named.map(Text::from).collect();
        let parts = parts_of(view, role, resource);
        grants.found.extend(accounts.into_iter().map(|account| {
            let (binding, role, groups) = (binding.id.clone(), id.clone(), groups.clone());
            Grant { account, binding, role, parts: parts.clone(), specific, reconciles, groups }
        }));
    }
    grants
}

fn parts_of(view: &View, role: &Object, resource: &Resource) -> Vec<ObjectRef> {
    let written = role.json().list("aggregationRule.clusterRoleSelectors").iter();
    let selectors: Vec<LabelSelector> = written.filter_map(|each| LabelSelector::parse(each).ok()).collect();
    if selectors.is_empty() {
        return Vec::new();
    }
    let parts = view.snapshot.list(&kinds::CLUSTER_ROLE, "").filter(|part| {
        part.id != role.id
            && selectors.iter().any(|selector| selector.matches(&part.labels))
            && part.json().list("rules").iter().any(|rule| writes(rule, resource, ""))
    });
    parts.map(|part| part.id.clone()).collect()
}

fn role_of(binding: &Object) -> Option<ObjectRef> {
    let name = binding.json().text("roleRef.name")?;
    Some(match binding.json().text("roleRef.kind") {
        Some("Role") => kinds::ROLE.object(&binding.id.namespace, name),
        _ => kinds::CLUSTER_ROLE.object("", name),
    })
}

fn account(subject: &Value, own_namespace: &str) -> Option<ObjectRef> {
    let name = subject.text("name")?;
    let (namespace, name) = match subject.text("kind")? {
        "ServiceAccount" => (subject.text("namespace").unwrap_or(own_namespace), name),
        "User" => name.strip_prefix("system:serviceaccount:")?.split_once(':')?,
        _ => return None,
    };
    Some(kinds::SERVICE_ACCOUNT.object(namespace, name))
}

fn writes(rule: &Value, resource: &Resource, subresource: &str) -> bool {
    let covers = |name: &str| match name.split_once('/') {
        Some((plural, sub)) => sub == subresource && (plural == "*" || resource.plural == plural),
        None => name == "*" || (subresource.is_empty() && resource.plural == name),
    };
    rule.texts("verbs").any(|verb| matches!(verb, "update" | "patch" | "*"))
        && rule.texts("apiGroups").any(|group| group == "*" || resource.kind.group == group)
        && rule.texts("resources").any(covers)
        && rule.list("resourceNames").is_empty()
}
