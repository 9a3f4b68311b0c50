//! A change to one field. List items are named by content, not position, so a change outlives a reordering.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{Body, Object};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Segment {
    /// A field of a map.
    Key(String),
    /// The item of a list whose field `key` is `value`, such as a webhook by its name.
    Item { key: String, value: String },
    /// The item of a list that equals this, such as a finalizer.
    Member(Value),
}

impl Segment {
    /// The index of the item that this names.
    pub fn position(&self, items: &[Value]) -> Option<usize> {
        items.iter().position(|item| match self {
            Segment::Key(_) => false,
            Segment::Item { key, value } => item.get(key).and_then(Value::as_str) == Some(value),
            Segment::Member(member) => item == member,
        })
    }

    pub fn get<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        match self {
            Segment::Key(key) => parent.get(key).filter(|value| !value.is_null()),
            _ => parent.get(self.position(parent.as_array()?)?),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Segment>);

impl FieldPath {
    /// Keys joined by dots. Use [`FieldPath::key`] for a key that holds a dot.
    pub fn of(dotted: &str) -> FieldPath {
        FieldPath(dotted.split('.').map(|key| Segment::Key(key.to_owned())).collect())
    }

    pub fn label(key: &str) -> FieldPath {
        FieldPath::of("metadata.labels").key(key)
    }

    pub fn annotation(key: &str) -> FieldPath {
        FieldPath::of("metadata.annotations").key(key)
    }

    pub fn key(mut self, key: &str) -> FieldPath {
        self.0.push(Segment::Key(key.to_owned()));
        self
    }

    pub fn item(mut self, key: &str, value: &str) -> FieldPath {
        self.0.push(Segment::Item { key: key.to_owned(), value: value.to_owned() });
        self
    }

    pub fn member(mut self, value: impl Into<Value>) -> FieldPath {
        self.0.push(Segment::Member(value.into()));
        self
    }

    /// Whether it leads to one of the object's finalizers.
    pub(super) fn is_in_finalizers(&self) -> bool {
        matches!(self.0.as_slice(), [Segment::Key(meta), Segment::Key(list), _] if meta == "metadata" && list == "finalizers")
    }

    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, segment| segment.get(value))
    }

    /// Sets the field, or removes it for `None`. Missing maps and lists on the way are made, but not a missing item:
    /// the result says whether there was a place to write to.
    pub fn set(&self, root: &mut Value, value: Option<Value>) -> bool {
        write(root, &self.0, value)
    }
}

/// The object with nothing but its finalizers. Thousands of objects may lose one at once.
fn finalizers_of(object: &Object) -> Value {
    serde_json::json!({"metadata": {"finalizers": object.finalizers}})
}

fn write(parent: &mut Value, path: &[Segment], value: Option<Value>) -> bool {
    let Some((segment, rest)) = path.split_first() else { return false };
    if value.is_none() && segment.get(parent).is_none() {
        return true;
    }
    if parent.is_null() {
        *parent = if matches!(segment, Segment::Key(_)) { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
    }
    match (segment, parent) {
        (Segment::Key(key), Value::Object(fields)) => match value {
            None if rest.is_empty() => drop(fields.remove(key)),
            Some(value) if rest.is_empty() => drop(fields.insert(key.clone(), value)),
            value => return write(fields.entry(key).or_insert(Value::Null), rest, value),
        },
        (Segment::Item { .. } | Segment::Member(_), Value::Array(items)) => match (segment.position(items), value) {
            (Some(index), value) if !rest.is_empty() => return write(&mut items[index], rest, value),
            (Some(index), Some(value)) => items[index] = value,
            (Some(index), None) => drop(items.remove(index)),
            (None, Some(value)) if rest.is_empty() => items.push(value),
            (None, _) => return false,
        },
        _ => return false,
    }
    true
}

/// `webhooks[name=a.example.com].failurePolicy`, `metadata.labels[example.com/exempt]`.
impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(index, segment)| match segment {
            Segment::Key(key) if key.contains(['.', '/']) => write!(f, "[{key}]"),
            Segment::Key(key) if index == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Item { key, value } => write!(f, "[{key}={value}]"),
            Segment::Member(value) => write!(f, "[{value}]"),
        })
    }
}

/// `None` stands for a field that is not set. Where `before` equals `after`, the change is only a precondition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: FieldPath,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Change {
    pub fn set(object: &Object, path: FieldPath, value: impl Into<Value>) -> Change {
        Change { after: Some(value.into()), ..Change::remove(object, path) }
    }

    pub fn remove(object: &Object, path: FieldPath) -> Change {
        let before = match path.0.first() {
            Some(Segment::Key(key)) if Body::has_field(key) => path.get(object.json()).cloned(),
            _ if path.is_in_finalizers() => path.get(&finalizers_of(object)).cloned(),
            _ => path.get(&object.to_json()).cloned(),
        };
        Change { before, after: None, path }
    }

    /// The finalizer that it removes, if that is all it does.
    pub(super) fn removed_finalizer(&self) -> Option<&str> {
        match self.path.0.last() {
            Some(Segment::Member(name)) if self.after.is_none() && self.path.is_in_finalizers() => name.as_str(),
            _ => None,
        }
    }

    /// Whether this sets the time of a pod template's last restart.
    pub fn is_restart(&self) -> bool {
        self.path == FieldPath::of("spec.template.metadata.annotations").key(super::RESTARTED_AT)
    }

    pub fn reversed(&self) -> Change {
        Change { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn items_are_found_by_content_and_missing_parents_are_made() {
        let mut value = json!({"webhooks": [{"name": "a"}, {"name": "b"}], "metadata": {"finalizers": ["x", "y"]}});
        let hook = |name: &str| FieldPath::of("webhooks").item("name", name);
        assert!(hook("b").key("matchConditions").item("name", "c").set(&mut value, Some(json!({"name": "c"}))));
        assert!(hook("a").set(&mut value, None));
        assert!(FieldPath::label("example.com/k").set(&mut value, Some(json!("v"))));
        assert!(FieldPath::of("metadata.finalizers").member("x").set(&mut value, None));
        assert!(FieldPath::annotation("never-set").set(&mut value, None));
        assert!(!hook("gone").key("failurePolicy").set(&mut value, Some(json!("Fail"))));
        let expected = json!({
            "webhooks": [{"name": "b", "matchConditions": [{"name": "c"}]}],
            "metadata": {"finalizers": ["y"], "labels": {"example.com/k": "v"}},
        });
        assert_eq!(value, expected);
    }
}
