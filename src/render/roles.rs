//! `roles list`.

use super::Table;
use crate::model::{Text, kinds};
use crate::report::roles::Roles;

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
