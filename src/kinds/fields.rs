//! How a view declares its fields, and how they are read.

use serde_json::Value;

use crate::model::json::{has_omissions, string_map};
use crate::model::{LabelSelector, Labels, OMITTED, Text};

/// The field was left out when its object was read or saved. It may well be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotKept;

/// A field that may not have been kept. `Known<Option<T>>` tells "not kept" from "not set".
pub type Known<T> = Result<T, NotKept>;

/// A field that some view reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declared {
    /// Keys joined by dots, from the object's root. A list on the way stands for each of its items.
    pub path: String,
    /// Whether the whole view is unknown without it, since it lies within no [`Known`].
    pub is_required: bool,
}

impl Declared {
    pub fn root() -> Declared {
        Declared { path: String::new(), is_required: true }
    }

    pub fn below(&self, path: &str) -> Declared {
        let path = format!("{}.{path}", self.path).trim_matches('.').to_owned();
        Declared { path, is_required: self.is_required }
    }

    /// Whether the field, or something on the way to it, was left out of this object.
    pub fn is_omitted_in(&self, object: &Value) -> bool {
        is_omitted(object, &self.path)
    }
}

fn is_omitted(value: &Value, path: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| is_omitted(item, path)),
        Value::Object(fields) => {
            let (key, rest) = path.split_once('.').unwrap_or((path, ""));
            fields.get(key).is_some_and(|field| is_omitted(field, rest))
        }
        _ => value == OMITTED,
    }
}

/// A type that a field can have. A value that is missing, or of another JSON type, reads as the empty one.
pub trait Field: Sized {
    /// Fails if any part that is not a [`Known`] was left out.
    fn read(value: &Value) -> Known<Self>;

    /// Whether the value has this JSON type, so that an `Option` of it is `Some`.
    fn fits(value: &Value) -> bool {
        value.is_object()
    }

    /// Adds what must be kept of the field `at`. By default that is all of it.
    fn declare(at: Declared, declared: &mut Vec<Declared>) {
        declared.push(at);
    }
}

/// Declares a struct whose fields are read from JSON paths, as in `ready: i64 = "status.readyReplicas"`. The empty path
/// is the struct's own value. Whatever a view of a kind declares is kept in memory and in snapshots.
macro_rules! fields {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty = $path:literal,)*
        }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        impl $crate::kinds::Field for $name {
            fn read(value: &serde_json::Value) -> $crate::kinds::Known<Self> {
                Ok($name { $($field: $crate::kinds::Field::read($crate::kinds::fields::at(value, $path))?,)* })
            }

            fn declare(at: $crate::kinds::Declared, declared: &mut Vec<$crate::kinds::Declared>) {
                $(<$type as $crate::kinds::Field>::declare(at.below($path), declared);)*
            }
        }
    )*};
}
pub(crate) use fields;

/// The value at a path; or the marker, if something on the way there was left out.
pub fn at<'a>(mut value: &'a Value, path: &str) -> &'a Value {
    for key in path.split('.').filter(|key| !key.is_empty()) {
        if value == OMITTED {
            break;
        }
        value = value.get(key).unwrap_or(&Value::Null);
    }
    value
}

fn kept(value: &Value) -> Known<&Value> {
    if value == OMITTED { Err(NotKept) } else { Ok(value) }
}

fn wholly_kept(value: &Value) -> Known<&Value> {
    if has_omissions(value) { Err(NotKept) } else { Ok(value) }
}

impl<T: Field> Field for Known<T> {
    fn read(value: &Value) -> Known<Self> {
        Ok(T::read(value))
    }

    fn declare(at: Declared, declared: &mut Vec<Declared>) {
        T::declare(Declared { is_required: false, ..at }, declared);
    }
}

impl<T: Field> Field for Option<T> {
    fn read(value: &Value) -> Known<Self> {
        if T::fits(kept(value)?) { T::read(value).map(Some) } else { Ok(None) }
    }

    fn declare(at: Declared, declared: &mut Vec<Declared>) {
        T::declare(at, declared);
    }
}

impl<T: Field> Field for Vec<T> {
    fn read(value: &Value) -> Known<Self> {
        kept(value)?.as_array().into_iter().flatten().map(T::read).collect()
    }

    fn fits(value: &Value) -> bool {
        value.is_array()
    }

    fn declare(at: Declared, declared: &mut Vec<Declared>) {
        T::declare(at, declared);
    }
}

impl Field for Text {
    fn read(value: &Value) -> Known<Self> {
        Ok(kept(value)?.as_str().unwrap_or_default().into())
    }

    fn fits(value: &Value) -> bool {
        value.is_string()
    }
}

impl Field for bool {
    fn read(value: &Value) -> Known<Self> {
        Ok(kept(value)?.as_bool().unwrap_or_default())
    }

    fn fits(value: &Value) -> bool {
        value.is_boolean()
    }
}

impl Field for i64 {
    fn read(value: &Value) -> Known<Self> {
        Ok(kept(value)?.as_i64().unwrap_or_default())
    }

    fn fits(value: &Value) -> bool {
        value.is_i64()
    }
}

impl Field for Labels {
    fn read(value: &Value) -> Known<Self> {
        Ok(string_map(wholly_kept(value)?))
    }
}

/// The server stores no selector that does not parse, and one in a file is refused when it is read.
impl Field for LabelSelector {
    fn read(value: &Value) -> Known<Self> {
        Ok(LabelSelector::parse(wholly_kept(value)?).unwrap_or_default())
    }
}

/// For a field of several types, such as a number or a percentage; or one of which only the presence counts.
impl Field for Value {
    fn read(value: &Value) -> Known<Self> {
        wholly_kept(value).cloned()
    }

    fn fits(value: &Value) -> bool {
        !value.is_null()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fields! {
        struct Thing {
            parts: Vec<Part> = "spec.parts",
            paused: Known<Option<bool>> = "status.paused",
        }

        struct Part {
            size: Option<i64> = "size",
        }
    }

    #[test]
    fn a_field_that_was_not_kept_never_reads_as_unset() {
        assert_eq!(Thing::read(&json!({})).unwrap().paused, Ok(None));
        for status in [json!(OMITTED), json!({"paused": OMITTED})] {
            assert_eq!(Thing::read(&json!({"status": status})).unwrap().paused, Err(NotKept));
        }
        assert_eq!(Thing::read(&json!({"spec": {"parts": [{"size": "large"}]}})).unwrap().parts[0].size, None);
        for spec in [json!(OMITTED), json!({"parts": OMITTED}), json!({"parts": [{"size": OMITTED}]})] {
            assert!(Thing::read(&json!({"spec": spec})).is_err());
        }
    }

    #[test]
    fn the_paths_of_nested_structs_are_declared_from_the_root() {
        let mut declared = Vec::new();
        Thing::declare(Declared::root(), &mut declared);
        let paths: Vec<(&str, bool)> = declared.iter().map(|field| (field.path.as_str(), field.is_required)).collect();
        assert_eq!(paths, [("spec.parts.size", true), ("status.paused", false)]);
    }
}
