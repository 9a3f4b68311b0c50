//! States in which a deletion waits on purpose, and the annotations by which controllers hold one.

use serde::Deserialize;

use super::{Path, Test};
use crate::model::GroupKind;

/// A state in which a deletion waits on purpose.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Pause {
    #[serde(deserialize_with = "crate::packs::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// It holds only an object with one of these finalizers, if any are given; `*` ends a prefix.
    #[serde(default)]
    pub finalizers: Vec<String>,
    /// Where the tests are made on another object than the one that waits.
    pub inherited_from: Option<Parent>,
    /// Tests that must all pass.
    #[serde(default)]
    pub when: Vec<Test>,
    /// Tests of which one must pass, if any are given.
    #[serde(default)]
    pub when_any: Vec<Test>,
    /// A clause that follows the object's name. The parent's name completes that of an inherited pause.
    pub reason: String,
    pub until: Option<Deadline>,
    /// Fields in which the controller says more.
    #[serde(default)]
    pub progress: Vec<Path>,
    /// Entries that name the objects for whose sake it waits.
    pub concerns: Option<Path>,
    pub advice: Option<String>,
    /// A kubectl verb and its flags that end the pause. `{deleted}` is the time at which the deletion began.
    #[serde(default)]
    pub command: Vec<String>,
    /// Whether a fix may end the pause, by removing the fields that `when` tests.
    #[serde(default)]
    pub may_be_lifted: bool,
}

impl Pause {
    /// The paths that are read on the object that is tested.
    pub fn tested_paths(&self) -> impl Iterator<Item = &Path> {
        let tests = self.when.iter().chain(&self.when_any).flat_map(Test::paths);
        tests.chain(self.until.iter().map(|until| &until.field)).chain(&self.progress)
    }
}

/// An object in the same namespace.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parent {
    #[serde(deserialize_with = "crate::packs::kinds::one")]
    pub kind: GroupKind,
    /// The first of these that is set holds its name.
    pub fields: Vec<Path>,
}

/// A time within a text field.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deadline {
    pub field: Path,
    /// The words that come before the time.
    #[serde(default)]
    pub after: String,
}

/// An annotation that an owner's controller puts on every healthy object, and removes when the deletion gets to it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OwnerHook {
    #[serde(deserialize_with = "crate::packs::kinds::list")]
    pub kinds: Vec<GroupKind>,
    pub annotation: String,
    #[serde(deserialize_with = "crate::packs::kinds::one")]
    pub owner: GroupKind,
    /// Tests of which one passes once the deletion has got to the hook.
    pub reached: Vec<Test>,
    /// Tests of which one passes while an owner that is being deleted has something else to do first.
    #[serde(default)]
    pub owner_is_busy: Vec<Test>,
}
