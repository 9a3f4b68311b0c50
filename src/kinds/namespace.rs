//! Namespaces.

use super::{Conditions, Kind, fields};
use crate::model::{GroupKind, kinds};

fields! {
    pub struct Namespace {
        /// Where the namespace controller says why a deletion does not finish.
        pub conditions: Conditions = "status.conditions",
    }
}

impl Kind for Namespace {
    const KINDS: &[GroupKind] = &[kinds::NAMESPACE];
}
