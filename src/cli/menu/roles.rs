//! The menu's namespace roles.

use anyhow::Result;

use super::{CommandLine, Menu};
use crate::cli::prompt::Picker;
use crate::cli::roles::{DEFAULT_KEY, pick};
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::report::roles::NamespaceRole;

#[derive(Clone, Copy)]
enum Action {
    Set,
    Unset,
    SwitchLabel,
}

pub async fn browse(menu: &Menu) -> Result<()> {
    let mut key = menu.role_key.clone();
    let mut last_name = String::new();
    loop {
        let session = menu.session().await?;
        let roles = pick::roles(&session, &key).await?;
        let mut list = pick::with_rows(menu.list("Namespace", &pick::headers(&key)), &roles.namespaces);
        if list.is_empty() {
            terminal::note("No namespaces found.");
            return Ok(());
        }
        list.start_at(|each| each.namespace.as_str() == last_name);
        let Some(namespace) = list.one()? else { return Ok(()) };
        last_name = namespace.namespace.to_string();
        if menu.describe(&command(["describe", &last_name], &key)).await.is_none() {
            continue;
        }
        if let Some(other) = edit(menu, &session, namespace, &key).await? {
            key = other;
        }
    }
}

/// `Some` if the user wants the list to show another label.
async fn edit(menu: &Menu, session: &Session, namespace: &NamespaceRole, key: &str) -> Result<Option<String>> {
    let name = namespace.namespace.as_str();
    loop {
        let mut actions = Picker::new("Action");
        if let Some(role) = &namespace.role {
            actions.row(Action::Set, ["set", &format!("Replace the role {role}")]);
            actions.row(Action::Unset, ["unset", &format!("Take the role {role} away")]);
        } else {
            actions.row(Action::Set, ["set", "Give it a role"]);
        }
        actions.row(Action::SwitchLabel, ["label", "Work on another label that webhooks or packs know"]);
        let chosen = match actions.one()? {
            None => return Ok(None),
            Some(Action::SwitchLabel) => match pick::key(session, key).await? {
                Some(other) => return Ok(Some(other)),
                None => continue,
            },
            Some(Action::Unset) => command(["unset", name], key),
            Some(Action::Set) => match pick::role(session, name, key).await? {
                Some(role) if namespace.role.is_some() => command(["set", name, &role, "--overwrite"], key),
                Some(role) => command(["set", name, &role], key),
                None => continue,
            },
        };
        menu.act(&chosen).await;
        return Ok(None);
    }
}

fn command<'a>(words: impl IntoIterator<Item = &'a str>, key: &str) -> CommandLine {
    let command = CommandLine::new(["roles"].into_iter().chain(words));
    if key == DEFAULT_KEY { command } else { command.flag("--key", key) }
}
