//! Who makes a pod: its controller, and the controllers above that.

use std::sync::Arc;

use crate::model::{Object, View, kinds};

/// A Deployment cuts a name that is longer than this to make room for the hash.
const LONG_NAME: usize = 200;

/// The built-in workload that keeps making this pod, ReplicaSet or Job; or else the object itself.
pub fn maker<'a>(view: &View<'a>, object: &'a Arc<Object>) -> &'a Arc<Object> {
    // No chain is longer than pod, ReplicaSet or Job, and Deployment or CronJob. A limit also ends a loop of owners.
    let Some(controller) = builtin_controller(view, object) else { return object };
    builtin_controller(view, controller).unwrap_or(controller)
}

fn builtin_controller<'a>(view: &View<'a>, object: &Object) -> Option<&'a Arc<Object>> {
    if ![kinds::POD, kinds::REPLICA_SET, kinds::JOB].iter().any(|kind| object.id.is(kind)) {
        return None;
    }
    let id = view.owner_id(&object.id, object.controller()?);
    let is_builtin = matches!(id.group.as_str(), "apps" | "batch") || id.is(&kinds::REPLICATION_CONTROLLER);
    if is_builtin { view.snapshot.get(&id) } else { None }
}

/// Whether `workload` makes this pod or ReplicaSet. A selector cannot tell, since selectors may overlap.
pub fn is_made_by(object: &Object, workload: &Object) -> bool {
    let Some(controller) = object.controller() else { return false };
    if !(workload.id.is(&kinds::DEPLOYMENT) && controller.group_kind() == kinds::REPLICA_SET) {
        return !workload.uid.is_empty() && controller.uid == workload.uid;
    }
    // A Deployment names its ReplicaSets after itself and a hash, so the one in between need not be read.
    let Some((stem, _hash)) = controller.name.rsplit_once('-') else { return false };
    workload.id.name == stem || (stem.len() > LONG_NAME && workload.id.name.starts_with(stem))
}
