//! How an installer takes over an object that exists already, and how it says that it cannot.

use serde::Deserialize;

use super::{Condition, Template};
use crate::model::Path;

/// Where an owner's object tells how its installation is going.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Progress {
    /// The field that holds the last attempt's message.
    pub message: Path,
    /// The owner has installed all that it wants once any of these holds.
    pub done: Vec<Condition>,
    #[serde(default)]
    pub refusals: Vec<RefusalForm>,
}

/// A part of the message that names an object which the owner wants and cannot have.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RefusalForm {
    #[serde(deserialize_with = "names_an_object")]
    pub text: Template,
    /// Whether the owner says this only of an object that its record lists already.
    #[serde(default)]
    pub listed: bool,
}

fn names_an_object<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Template, D::Error> {
    const KNOWN: [&str; 6] = ["name", "namespace", "kind", "apiVersion", "resource", "any"];
    let text = Template::deserialize(deserializer)?;
    if let Some(unknown) = text.variables().find(|name| !KNOWN.contains(name)) {
        return Err(serde::de::Error::custom(format!(
            "a refusal cannot hold {{{unknown}}}, only {}",
            KNOWN.join(", ")
        )));
    }
    if !text.uses("name") || !(text.uses("kind") || text.uses("resource")) {
        return Err(serde::de::Error::custom("a refusal must hold {name}, and {kind} or {resource}"));
    }
    Ok(text)
}

/// For records whose owner goes by an object's controller reference, which must name one of them, and not by marks.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ByController {
    /// An annotation that the owner writes on each object that it has taken. A hand-over removes the old owner's.
    pub stamp: Option<String>,
    /// A record that meets one of these is sure to wait for a listed object that it does not control.
    #[serde(default)]
    pub waits_when: Vec<Condition>,
}
