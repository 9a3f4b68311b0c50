//! The `destroys` section: what the deletion of an object ends outside the cluster.

use serde::Deserialize;

use super::deletion::Test;
use crate::model::GroupKind;

/// Its tests keep no fields: only `delete` asks, and that fetches the object.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destruction {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// It holds only for an object with one of these finalizers; `*` ends a prefix.
    #[serde(default)]
    pub finalizers: Vec<String>,
    #[serde(default)]
    pub when: Vec<Test>,
    /// What is lost: "the cloud instance".
    pub what: String,
}
