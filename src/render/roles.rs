//! Namespace roles.

use super::{Table, field};
use crate::model::prose::{count, listing};
use crate::model::{Text, kinds};
use crate::report::known_roles::KnownRole;
use crate::report::roles::{NamespaceRole, Roles};

pub fn table(roles: &Roles) -> Table {
    let mut table = Table::new(&["NAMESPACE", "ROLE", "FAIL-CLOSED POD WEBHOOKS"]);
    for each in &roles.namespaces {
        let mut webhooks: Vec<&str> = each.webhooks.iter().map(Text::as_str).collect();
        if roles.may_lack_webhooks {
            webhooks.push("<unknown>");
        }
        table.row([each.namespace.as_str(), each.role.as_deref().unwrap_or_default(), &webhooks.join(",")]);
    }
    table
}

pub fn names(roles: &Roles) -> String {
    super::names(roles.namespaces.iter().map(|each| kinds::NAMESPACE.object("", &each.namespace)))
}

/// `effects` are what packs say of its role.
pub fn description(roles: &Roles, namespace: &NamespaceRole, effects: &[&str]) -> String {
    let mut text = field("Namespace", &namespace.namespace);
    text += &field("Label", &roles.key);
    text += &field("Role", namespace.role.as_deref().unwrap_or_default());
    if !effects.is_empty() {
        text += &field("Effects", &effects.join("; "));
    }
    let mut webhooks: Vec<&str> = namespace.webhooks.iter().map(Text::as_str).collect();
    if roles.may_lack_webhooks {
        webhooks.push("<unknown>");
    }
    text + &field("Pods must pass", &webhooks.join(", "))
}

/// What a role would do to a namespace whose role is `present`, in one line.
pub fn effect(role: &KnownRole, present: Option<&str>) -> String {
    let mut parts = Vec::new();
    if present == Some(&role.name) {
        parts.push("its present role".to_owned());
    }
    for (verb, selectors) in [("leaves", &role.moves.leaves), ("enters", &role.moves.enters)] {
        if !selectors.is_empty() {
            parts.push(format!("{verb} {}", listing(selectors, 2)));
        }
    }
    parts.extend_from_slice(&role.effects);
    if role.namespaces > 0 {
        parts.push(format!("on {}", count(role.namespaces, "namespace")));
    }
    if parts.is_empty() { "changes no webhook or policy here".to_owned() } else { parts.join("; ") }
}
