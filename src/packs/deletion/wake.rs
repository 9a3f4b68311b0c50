//! How to end a controller's back-off, for controllers that ignore changes to annotations they do not know.

use serde::Deserialize;

use super::Test;
use crate::model::GroupKind;

/// The annotation that makes the controller of some kinds try again at once. The controller removes it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Wake {
    #[serde(deserialize_with = "crate::packs::kinds::list")]
    pub kinds: Vec<GroupKind>,
    pub annotation: String,
    pub value: String,
    /// All of these hold of an object on which the controller's last attempt has failed.
    #[serde(default)]
    pub failed_when: Vec<Test>,
}
