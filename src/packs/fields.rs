//! The `fields` section: which parts of which kinds are held, and so end up in snapshots.

use serde::Deserialize;

use crate::model::GroupKind;

pub const BUILTIN: &[&str] =
    &[include_str!("builtin/fields/kubernetes.yaml"), include_str!("builtin/fields/extensions.yaml")];

/// Paths are keys joined by dots; a list on the way stands for each of its items. Entries for one kind add up.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    #[serde(default)]
    pub keep: Vec<String>,
    /// Parts of the kept fields that are left out all the same.
    #[serde(default)]
    pub omit: Vec<String>,
    /// Whether a full scan lists these kinds with their bodies, rather than fetching a body when a rule asks for it.
    #[serde(default)]
    pub always: bool,
}
