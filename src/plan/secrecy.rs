//! What diffs and journals must not hold: a Secret's data, environment values, and the annotations that copy them.

use serde_json::Value;

use super::{Change, FieldPath, Segment};
use crate::model::{OMITTED, ObjectRef, kinds};

/// Annotations in which installers keep a copy of the whole object.
pub const COPIES: [&str; 3] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"];

pub fn withhold_change(object: &ObjectRef, change: &Change) -> Change {
    let part = |value: &Option<Value>| value.as_ref().map(|value| withhold(object, &change.path, value));
    Change { path: change.path.clone(), before: part(&change.before), after: part(&change.after) }
}

/// The value at `path` of `object`, with [`OMITTED`] for each part that may be a credential.
pub fn withhold(object: &ObjectRef, path: &FieldPath, value: &Value) -> Value {
    let keys = path.0.iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.as_str()),
        _ => None,
    });
    visit(object.is(&kinds::SECRET), &mut keys.collect(), value)
}

fn visit<'a>(is_secret: bool, keys: &mut Vec<&'a str>, value: &'a Value) -> Value {
    match (keys.as_slice(), value) {
        (["data" | "stringData", ..], _) if is_secret => OMITTED.into(),
        ([.., "env", "value"], _) => OMITTED.into(),
        ([.., "annotations", key], _) if COPIES.contains(key) => OMITTED.into(),
        (_, Value::Array(items)) => items.iter().map(|item| visit(is_secret, keys, item)).collect(),
        (_, Value::Object(fields)) => {
            let field = |(key, value): (&'a String, &'a Value)| {
                keys.push(key);
                let value = visit(is_secret, keys, value);
                keys.pop();
                (key.clone(), value)
            };
            Value::Object(fields.iter().map(field).collect())
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_withheld_wherever_the_path_begins() {
        let (secret, pod) = (kinds::SECRET.object("a", "b"), kinds::POD.object("a", "b"));
        let whole = json!({"data": {"k": "hidden"}, "metadata": {"annotations": {COPIES[0]: "hidden", "a": "shown"}}});
        let env = json!([{"name": "shown", "value": "hidden"}]);
        let env_path = FieldPath::of("spec.containers").item("name", "main").key("env");
        for value in [withhold(&secret, &FieldPath::default(), &whole), withhold(&pod, &env_path, &env)] {
            assert!(value.to_string().contains("shown") && !value.to_string().contains("hidden"), "{value}");
        }
        assert_eq!(withhold(&secret, &FieldPath::of("data.k"), &json!("hidden")), OMITTED);
    }
}
