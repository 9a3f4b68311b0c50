//! The kinds whose objects are printed with their group, because another group has a kind of the same name.
//!
//! Packs name them. The set belongs to the process, since an [`ObjectRef`] is formatted in hundreds of places that
//! have no pack at hand. It only grows, and it changes nothing but words.

use std::sync::{PoisonError, RwLock};

use super::{GroupKind, ObjectRef};

static KINDS: RwLock<Vec<GroupKind>> = RwLock::new(Vec::new());

pub fn print_with_group(kinds: Vec<GroupKind>) {
    let mut known = KINDS.write().unwrap_or_else(PoisonError::into_inner);
    for kind in kinds {
        if !known.contains(&kind) {
            known.push(kind);
        }
    }
}

pub(super) fn is_printed_with_group(object: &ObjectRef) -> bool {
    KINDS.read().unwrap_or_else(PoisonError::into_inner).iter().any(|kind| object.is(kind))
}
