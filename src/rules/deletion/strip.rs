//! The last resort: removing one named finalizer.

use std::sync::Arc;

use serde_json::json;

use super::Context;
use crate::model::prose::{kubectl, listing, shell};
use crate::model::{Object, kinds};
use crate::plan::{Change, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Fix, FixKind};

pub fn step(object: &Object, finalizer: &str) -> Step {
    Step::edit(object, [Change::remove(object, FieldPath::of("metadata.finalizers").member(finalizer))])
}

/// What removing it skips, or as an error why it is never removed.
pub fn consequence(context: &Context, object: &Object, finalizer: &str) -> Result<String, String> {
    let known = context.packs.deletion.finalizer(&object.id.group_kind(), finalizer);
    match known.map(|known| (&known.never_strip, &known.skips)) {
        Some((Some(why), _)) => Err(format!("Do not remove finalizer {finalizer} by hand: {why}.")),
        Some((None, Some(skips))) => Ok(format!("skips the clean-up of {finalizer}: {skips}")),
        _ => Ok(format!("skips the clean-up of {finalizer}: whatever its controller would have removed stays")),
    }
}

/// The same as a command, for those who want to release one object of many.
pub fn command(object: &Object, finalizer: &str) -> Option<String> {
    let path = format!("/metadata/finalizers/{}", object.finalizers.iter().position(|name| name == finalizer)?);
    let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
    Some(kubectl("patch", &object.id, &["--type=json", "-p", &patch.to_string()]))
}

/// The error is advice against it.
pub fn fix(context: &Context, objects: &[&Arc<Object>], finalizer: &str) -> Result<Fix, String> {
    let kinds = objects.chunk_by(|a, b| a.id.kind == b.id.kind && a.id.group == b.id.group).filter_map(<[_]>::first);
    let mut skipped = kinds.map(|each| consequence(context, each, finalizer)).collect::<Result<Vec<_>, _>>()?;
    skipped.dedup();
    if let Some(namespace) = objects.iter().find(|object| !object.finalizers.iter().any(|name| name == finalizer)) {
        return Err(removal_from_spec(namespace, finalizer));
    }
    let mut plan = Plan::of(objects.iter().map(|object| step(object, finalizer)));
    let released = objects.iter().filter(|object| object.finalizers.len() == 1 && !object.id.is(&kinds::NAMESPACE));
    plan.expects = released.map(|object| Until { object: object.id.clone(), state: State::Gone }).collect();
    let summary = format!("Remove finalizer {finalizer} from {}", listing(objects.iter().map(|each| &each.id), 2));
    Ok(skipped.into_iter().fold(Fix::new(FixKind::RemoveFinalizer, Safety::Irreversible, summary, plan), Fix::noting))
}

/// No fix writes a namespace's `finalize` subresource. This command keeps the entry that waits for the content.
fn removal_from_spec(namespace: &Object, finalizer: &str) -> String {
    let read = kubectl("get", &namespace.id, &["-o", "json"]);
    let edit = shell(["jq", &format!(".spec.finalizers -= {}", json!([finalizer]))]);
    let path = format!("/api/v1/namespaces/{}/finalize", namespace.id.name);
    let write = shell(["kubectl", "replace", "--raw", &path, "-f", "-"]);
    format!("It is in spec.finalizers. To remove only this entry, and skip its clean-up: {read} | {edit} | {write}")
}
