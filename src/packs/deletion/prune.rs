//! What an installer deletes when one of its own objects is deleted.

use serde::Deserialize;

use super::Test;
use crate::model::{GroupKind, Object};
use crate::packs::ownership::Template;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Prune {
    /// The installer's objects, such as Kustomizations.
    #[serde(deserialize_with = "crate::packs::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// Its name in the `ownership` section, which says where its lists are and what its marks look like.
    pub installer: String,
    /// Where the object is not itself the owner: the names that the owner's record may have, in the same namespace.
    #[serde(default)]
    pub records: Vec<Template>,
    /// It prunes only while the object has this finalizer; `*` ends a prefix.
    pub finalizer: Option<String>,
    /// Tests that the object must all pass.
    #[serde(default)]
    pub when: Vec<Test>,
    /// Tests of which the object must pass one, if any are given.
    #[serde(default)]
    pub when_any: Vec<Test>,
    pub selects: Selection,
    #[serde(default)]
    pub spares: Vec<Sign>,
    #[serde(default, deserialize_with = "crate::packs::kinds::list")]
    pub spares_kinds: Vec<GroupKind>,
    /// Whether the object stays until all that it prunes is gone.
    #[serde(default)]
    pub awaits: bool,
    /// Whether it also deletes what bears its mark and is on nobody's list.
    #[serde(default)]
    pub takes_unlisted: bool,
    /// The annotations that may hold an object's wave. It deletes the highest wave first, and awaits each.
    #[serde(default)]
    pub waves: Vec<String>,
    /// Tests of which one passes if it at once makes again what someone else deletes.
    #[serde(default)]
    pub restores: Vec<Test>,
    #[serde(default)]
    pub hooks: Vec<DeletionHook>,
    /// A kubectl verb and its flags, which make the object leave what it installed.
    #[serde(default)]
    pub let_go: Vec<String>,
    /// What else to know about letting go.
    pub advice: Option<String>,
}

/// Jobs that an installer runs when its object is deleted, and waits for.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeletionHook {
    /// The finalizer that waits.
    pub finalizer: String,
    /// The labels and annotations of which such a Job has one.
    signs: Vec<Sign>,
}

impl DeletionHook {
    pub fn includes(&self, job: &Object) -> bool {
        self.signs.iter().any(|sign| sign.is_on(job))
    }
}

/// How an installer picks what it deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    Listed,
    ListedAndMarked,
    Marked,
    /// It deletes nothing itself, and leaves that to the garbage collector.
    Owned,
}

/// A label or annotation with a certain value. It may hold several options, separated by commas.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    label: Option<String>,
    annotation: Option<String>,
    values: Vec<String>,
    /// The value counts in any letter case.
    #[serde(default)]
    loose: bool,
}

impl Prune {
    pub fn spares(&self, object: &Object) -> bool {
        super::any_matches(&self.spares_kinds, &object.id.group_kind())
            || self.spares.iter().any(|sign| sign.is_on(object))
    }

    pub(super) fn annotations(&self) -> impl Iterator<Item = &str> {
        let signs = self.spares.iter().chain(self.hooks.iter().flat_map(|hook| &hook.signs));
        signs.filter_map(|sign| sign.annotation.as_deref()).chain(self.waves.iter().map(String::as_str))
    }
}

impl Sign {
    fn is_on(&self, object: &Object) -> bool {
        let label = self.label.as_deref().and_then(|key| object.label(key));
        let annotation = self.annotation.as_deref().and_then(|key| object.annotation(key));
        let mut options = label.into_iter().chain(annotation).flat_map(|text| text.split(','));
        options.any(|option| self.accepts(option.trim()))
    }

    fn accepts(&self, option: &str) -> bool {
        self.values.iter().any(|value| value == option || (self.loose && value.eq_ignore_ascii_case(option)))
    }
}
