//! A step, written for the chart or repository that its object comes from.

use serde_json::{Map, Value, json};

use super::secrecy::withhold;
use super::{Action, FieldPath, Segment, Step};
use crate::model::Object;

/// A strategic merge patch in YAML, as Kustomize and Helm post-renderers take it.
pub fn source_patch(object: &Object, step: &Step, source: &str) -> String {
    let mut after = object.to_json();
    let mut patch =
        json!({"apiVersion": after["apiVersion"], "kind": object.id.kind, "metadata": {"name": object.id.name}});
    if !object.id.namespace.is_empty() {
        patch["metadata"]["namespace"] = json!(object.id.namespace);
    }
    if step.action == Action::Delete {
        patch["$patch"] = json!("delete");
    }
    for change in step.changes() {
        change.path.set(&mut after, change.after.clone());
    }
    for change in step.changes() {
        copy_path(&change.path.0, &after, &mut patch);
    }
    let patch = withhold(&object.id, &FieldPath::default(), &patch);
    // A line break in a name would end the comment.
    let source = source.replace(char::is_control, " ");
    format!("# For {source}\n{}", serde_saphyr::to_string(&patch).unwrap_or_else(|_| patch.to_string()))
}

/// Copies what the path leads to. A list without a merge key can only be given whole.
fn copy_path(path: &[Segment], source: &Value, patch: &mut Value) {
    match (path.split_first(), patch) {
        (Some((Segment::Key(key), rest)), patch) if patch.is_null() || patch.is_object() => {
            copy_path(rest, source.get(key).unwrap_or(&Value::Null), &mut patch[key.as_str()]);
        }
        (Some((item @ Segment::Item { key, value }, rest)), patch) => {
            let mut items = patch.as_array().cloned().unwrap_or_default();
            let mut entry = match item.position(&items) {
                Some(index) => items.remove(index),
                None => Value::Object(Map::from_iter([(key.clone(), json!(value))])),
            };
            match item.get(source) {
                Some(source) => copy_path(rest, source, &mut entry),
                None => entry["$patch"] = json!("delete"),
            }
            items.push(entry);
            *patch = Value::Array(items);
        }
        (_, patch) => patch.clone_from(source),
    }
}
