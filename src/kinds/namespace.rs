//! Namespaces.

use super::{Conditions, Kind, Known, fields};
use crate::model::{GroupKind, ObjectRef, Text, kinds};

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

/// The controller manager keeps these in every namespace that is not being deleted.
pub fn is_in_every_namespace(id: &ObjectRef) -> bool {
    (id.is(&kinds::CONFIG_MAP) && id.name == "kube-root-ca.crt")
        || (id.is(&kinds::SERVICE_ACCOUNT) && id.name == "default")
}
