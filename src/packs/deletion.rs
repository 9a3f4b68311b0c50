//! The `deletion` section.

use serde::Deserialize;

pub const BUILTIN: &[&str] = &[];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Deletion {}

impl Deletion {
    pub fn extend(&mut self, _other: Deletion) {}
}
