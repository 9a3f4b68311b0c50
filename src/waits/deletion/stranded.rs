//! Objects whose namespace was removed from under them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cascade::is_stored;
use crate::model::{Depth, Object, Presence, Text, View, kinds};

pub fn is_stranded(view: &View, object: &Object) -> bool {
    // A dump of some objects seldom holds their namespaces. One that holds `kube-system` was meant to hold all.
    let has_namespaces =
        || view.is_of_cluster() || view.snapshot.get(&kinds::NAMESPACE.object("", "kube-system")).is_some();
    object.from_server
        && !object.id.namespace.is_empty()
        && has_namespaces()
        && matches!(view.find(&kinds::NAMESPACE.object("", &object.id.namespace), Depth::Metadata), Presence::Absent)
}

/// Whether the server refuses to update objects whose namespace is gone, as it did up to Kubernetes 1.36.
pub fn freezes_stranded(view: &View) -> bool {
    view.snapshot.server_minor.is_none_or(|minor| minor <= 36)
}

/// Whether the object is stranded, and cannot be updated for that reason.
pub fn is_frozen(view: &View, object: &Object) -> bool {
    freezes_stranded(view) && is_stranded(view, object)
}

/// By namespace.
pub fn stranded<'a>(view: &View<'a>) -> BTreeMap<Text, Vec<&'a Arc<Object>>> {
    let mut found: BTreeMap<Text, Vec<&Arc<Object>>> = BTreeMap::new();
    for kind in view.snapshot.kinds().filter(|kind| is_stored(view, kind)) {
        // The list is in order of namespace, so each is judged once.
        let mut judged = (&Text::EMPTY, false);
        for object in view.snapshot.list(kind, "").filter(|object| object.from_server) {
            if *judged.0 != object.id.namespace {
                judged = (&object.id.namespace, is_stranded(view, object));
            }
            if judged.1 {
                // Lists are not atomic: the object may have gone with its namespace since it was listed.
                view.find(&object.id, Depth::Whole);
                found.entry(object.id.namespace.clone()).or_default().push(object);
            }
        }
    }
    found
}
