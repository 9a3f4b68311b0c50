//! Namespaces.

use super::{Conditions, Kind, Known, fields};
use crate::model::{GroupKind, Text, kinds};

fields! {
    pub struct Namespace {
        /// Where the namespace controller says why a deletion does not finish.
        pub conditions: Conditions = "status.conditions",
        /// A second list of finalizers, which only the `finalize` subresource can change.
        pub finalizers: Known<Vec<Text>> = "spec.finalizers",
    }
}

impl Kind for Namespace {
    const KINDS: &[GroupKind] = &[kinds::NAMESPACE];
}

impl Namespace {
    /// The entry in `spec.finalizers` that the namespace controller removes once the content is gone.
    pub const CONTENT_FINALIZER: &str = "kubernetes";
}
