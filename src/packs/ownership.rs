//! The `ownership` section.

use serde::Deserialize;

pub const BUILTIN: &[&str] = &[];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ownership {}

impl Ownership {
    pub fn extend(&mut self, _other: Ownership) {}
}
