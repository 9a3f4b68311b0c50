//! Which ServiceAccounts may write a kind, as RBAC says. Removing a finalizer takes that right.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::kinds::{Kind, PolicyRule, Role, RoleBinding, Subject};
use crate::model::{Depth, Object, ObjectRef, Presence, Resource, Text, View, kinds};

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
    let mut grants = grants_by(view, resource, view.list(&kind, namespace, Depth::SelectedFields));
    grants.complete &= view.snapshot.covers(&kind, namespace);
    grants
}

/// What RoleBindings grant to accounts from other namespaces than their own, as for an operator that serves tenants.
pub fn grants_across_namespaces(view: &View, resource: &Resource) -> Vec<Grant> {
    let _ = view.list(&kinds::ROLE, "", Depth::SelectedFields);
    let mut found = grants_by(view, resource, view.list(&kinds::ROLE_BINDING, "", Depth::SelectedFields)).found;
    found.retain(|grant| grant.account.namespace != grant.binding.namespace);
    found
}

fn grants_by<'a>(view: &View, resource: &Resource, bindings: impl Iterator<Item = &'a Arc<Object>>) -> Grants {
    let mut grants = Grants { found: Vec::new(), complete: true };
    // One list is cheaper than a GET for each binding.
    let _ = view.list(&kinds::CLUSTER_ROLE, "", Depth::SelectedFields);
    for binding in bindings {
        let namespace: &str = &binding.id.namespace;
        let Some(written) = RoleBinding::of(binding) else {
            grants.complete = false;
            continue;
        };
        let accounts: Vec<ObjectRef> = written.subjects.iter().filter_map(|each| account(each, namespace)).collect();
        let Some(id) = role_of(&written, namespace) else { continue };
        if accounts.is_empty() {
            continue;
        }
        let role = match view.find(&id, Depth::SelectedFields) {
            Presence::Found(role) => Role::of(role),
            Presence::Absent => continue,
            Presence::Unknown => None,
        };
        let Some(role) = role else {
            grants.complete = false;
            continue;
        };
        let rules = &role.rules;
        let own: Vec<&PolicyRule> = rules.iter().filter(|rule| writes(rule, resource, "")).collect();
        if own.is_empty() {
            continue;
        }
        let general = id.name.starts_with("system:") || matches!(id.name.as_str(), "admin" | "edit");
        let specific = !general && own.iter().any(|rule| rule.groups.iter().any(|group| group != "*"));
        let reconciles =
            rules.iter().any(|rule| writes(rule, resource, "status") || writes(rule, resource, "finalizers"));
        let named = rules.iter().filter(|_| !general).flat_map(|rule| &rule.groups);
        let groups: BTreeSet<Text> = named.map(Text::from).collect();
        let parts = parts_of(view, &id, &role, resource);
        grants.found.extend(accounts.into_iter().map(|account| {
            let (binding, role, groups) = (binding.id.clone(), id.clone(), groups.clone());
            Grant { account, binding, role, parts: parts.clone(), specific, reconciles, groups }
        }));
    }
    grants
}

fn parts_of(view: &View, id: &ObjectRef, role: &Role, resource: &Resource) -> Vec<ObjectRef> {
    if role.aggregates.is_empty() {
        return Vec::new();
    }
    let parts = view.snapshot.list(&kinds::CLUSTER_ROLE, "").filter(|part| {
        part.id != *id
            && role.aggregates.iter().any(|selector| selector.matches(&part.labels))
            && Role::of(part).is_some_and(|part| part.rules.iter().any(|rule| writes(rule, resource, "")))
    });
    parts.map(|part| part.id.clone()).collect()
}

fn role_of(binding: &RoleBinding, namespace: &str) -> Option<ObjectRef> {
    let name = binding.role_name.as_ref()?;
    if binding.role_kind == "Role" {
        return Some(kinds::ROLE.object(namespace, name));
    }
    Some(kinds::CLUSTER_ROLE.object("", name))
}

fn account(subject: &Subject, own_namespace: &str) -> Option<ObjectRef> {
    let (namespace, name) = match subject.kind.as_str() {
        "ServiceAccount" => (subject.namespace.as_deref().unwrap_or(own_namespace), subject.name.as_str()),
        "User" => subject.name.strip_prefix("system:serviceaccount:")?.split_once(':')?,
        _ => return None,
    };
    Some(kinds::SERVICE_ACCOUNT.object(namespace, name))
}

fn writes(rule: &PolicyRule, resource: &Resource, subresource: &str) -> bool {
    let covers = |name: &Text| match name.split_once('/') {
        Some((plural, sub)) => sub == subresource && (plural == "*" || resource.plural == plural),
        None => name == "*" || (subresource.is_empty() && resource.plural == *name),
    };
    rule.verbs.iter().any(|verb| matches!(verb.as_str(), "update" | "patch" | "*"))
        && rule.groups.iter().any(|group| group == "*" || resource.kind.group == *group)
        && rule.resources.iter().any(covers)
        && rule.names.is_empty()
}
