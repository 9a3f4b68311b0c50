//! Asks for the namespace, the role or the label that the command line left out.

use anyhow::{Result, bail};

use super::{label_key, label_value};
use crate::cli::prompt::{self, Picker};
use crate::cli::session::Session;
use crate::cli::terminal;
use crate::model::prose::count;
use crate::model::{LabelSelector, Text};
use crate::render;
use crate::report::known_roles::{KnownRoles, known_keys};
use crate::report::roles::{NamespaceRole, Roles};
use crate::source::Scope;

/// Which namespaces an edit can apply to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    All,
    WithRole,
}

pub async fn roles(session: &Session, key: &str) -> Result<Roles> {
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let all = LabelSelector::default();
    let roles = session.analyse(&mut snapshot, |view| Roles::of(view, key, session.namespace(), &all)).await;
    render::findings::gaps(&roles.gaps).iter().for_each(terminal::note);
    Ok(roles)
}

pub fn headers(key: &str) -> [&str; 3] {
    ["NAMESPACE", key, "PODS MUST PASS"]
}

pub fn with_rows<'a>(mut picker: Picker<&'a NamespaceRole>, all: &'a [NamespaceRole]) -> Picker<&'a NamespaceRole> {
    for each in all {
        let webhooks = if each.webhooks.is_empty() { String::new() } else { count(each.webhooks.len(), "webhook") };
        picker.row(each, [each.namespace.as_str(), each.role.as_deref().unwrap_or("<none>"), &webhooks]);
    }
    picker
}

/// `None` if the user leaves.
pub async fn namespace(session: &Session, key: &str, offer: Offer) -> Result<Option<Text>> {
    terminal::require_for("the namespace")?;
    let mut namespaces = roles(session, key).await?.namespaces;
    if namespaces.is_empty() {
        bail!("there is nothing to choose: no namespace was found");
    }
    namespaces.retain(|each| offer == Offer::All || each.role.is_some());
    if namespaces.is_empty() {
        bail!("there is nothing to choose: no namespace has the label {key}");
    }
    let picked = with_rows(Picker::new("Choose the namespace").with_headers(&headers(key)), &namespaces).one()?;
    Ok(picked.map(|each| each.namespace.clone()))
}

/// One of the roles that someone knows, or one that is typed. `None` if the user leaves.
pub async fn role(session: &Session, namespace: &str, key: &str) -> Result<Option<String>> {
    terminal::require_for("the role")?;
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let known = session.analyse(&mut snapshot, |view| KnownRoles::of(view, &session.packs, key, namespace)).await;
    let present = known.present.as_deref();
    loop {
        if !known.roles.is_empty() {
            let mut picker = Picker::new("Role").with_headers(&["ROLE", "EFFECT"]);
            for role in &known.roles {
                picker.row(Some(role.name.as_str()), [&role.name, &render::roles::effect(role, present)]);
            }
            picker.row(None, ["another…", "Type a role that is not listed"]);
            if present.is_some() {
                picker.start_at(|role| *role == present);
            }
            match picker.one()? {
                Some(Some(role)) => return Ok(Some(role.to_owned())),
                Some(None) => {}
                None => return Ok(None),
            }
        }
        let parse = |text: &str| label_value(text).map_err(str::to_owned);
        let typed = prompt::text("Role", &format!("The value of {key}"), present.unwrap_or_default(), parse)?;
        if typed.is_some() || known.roles.is_empty() {
            return Ok(typed);
        }
    }
}

/// One of the labels that webhooks, policies or packs know, or one that is typed. `None` if the user leaves.
pub async fn key(session: &Session, present: &str) -> Result<Option<String>> {
    let mut snapshot = session.read(Scope::AsNeeded).await?;
    let keys = session.analyse(&mut snapshot, |view| known_keys(view, &session.packs)).await;
    let mut picker = Picker::new("Label");
    for key in &keys {
        picker.row(Some(key.as_str()), [key]);
    }
    picker.row(None, ["another…"]);
    picker.start_at(|key| *key == Some(present));
    match picker.one()? {
        Some(None) => prompt::text("Label", "A label's key", present, |text| label_key(text).map_err(str::to_owned)),
        picked => Ok(picked.flatten().map(str::to_owned)),
    }
}
