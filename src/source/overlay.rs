//! Lays manifests over a snapshot, as an apply would.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Json, Object, Snapshot};
use crate::ownership::{Owner, marks};

/// `release` is the owner that the manifests would be installed for, if the user has named it.
pub fn lay(manifests: Vec<Arc<Object>>, release: Option<&Owner>, snapshot: &mut Snapshot) {
    snapshot.laid_over = Arc::new(manifests.iter().map(|manifest| manifest.id.clone()).collect());
    for manifest in manifests {
        let old = snapshot.get(&manifest.id).cloned();
        let mut object = applied(&manifest, old).unwrap_or_else(|| Object::clone(&manifest));
        // Only the manifest is marked. On a new object, the mark would name a release that does not exist yet.
        if let (Some(release), Some(written)) = (release, &mut object.manifest) {
            // A mark that a pack cannot fill leaves the manifest as one that names no owner.
            _ = marks::write(release, Arc::make_mut(written));
        }
        snapshot.insert(object);
    }
}

fn applied(manifest: &Arc<Object>, old: Option<Arc<Object>>) -> Option<Object> {
    let mut written = manifest.to_json();
    // A manifest that was exported from a cluster carries fields that only a server sets.
    written.as_object_mut()?.remove("status");
    let metadata = written.get_mut("metadata")?.as_object_mut()?;
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"] {
        metadata.remove(field);
    }
    let mut merged = old.as_ref().map(|old| old.to_json()).unwrap_or_default();
    merge(&mut merged, written);

    let mut object = Object::from_json(&merged, manifest.depth)?;
    if let Some(old) = &old {
        object.finalizers.clone_from(&old.finalizers);
        object.finalizers.extend(manifest.finalizers.iter().filter(|name| !old.finalizers.contains(name)).cloned());
        object.managers.clone_from(&old.managers);
    }
    object.from_server = false;
    object.location.clone_from(&manifest.location);
    object.manifest = old.is_some().then(|| Arc::clone(manifest));
    object.replaces = old;
    Some(object)
}

/// Maps are merged, null removes, and all else is replaced.
fn merge(old: &mut Value, new: Value) {
    let (Some(fields), Value::Object(_)) = (old.as_object_mut(), &new) else {
        *old = new;
        return;
    };
    let Value::Object(new) = new else { return };
    for (key, value) in new {
        // An apply also removes what the last one set and this one does not. That is surely so within a selector
        // or a complete pod template, where a label that lingered would change the outcome.
        let stands_alone = key == "selector" || (key == "template" && !value.at("spec.containers").is_null());
        if value.is_null() {
            fields.remove(&key);
        } else if stands_alone {
            fields.insert(key, value);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), value);
        }
    }
}
