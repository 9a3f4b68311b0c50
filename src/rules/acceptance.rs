//! The annotation with which an object's owner accepts the findings that it causes.

use crate::model::{ObjectRef, Snapshot};

/// Holds rule names, separated by commas, or `*`.
pub const IGNORE: &str = "extguard.dev/ignore";

/// A rule that joins objects into one finding keeps those apart that differ in this, so that none hides the others.
pub fn accepted_rules<'a>(snapshot: &'a Snapshot, id: &ObjectRef) -> Option<&'a str> {
    snapshot.get(id)?.annotation(IGNORE)
}
