//! Reading JSON that may have any shape, without panicking on the wrong one.

use serde_json::Value;

/// Stands where a value was left out, so that "not kept" is never mistaken for "not set".
pub const OMITTED: &str = "<omitted>";

/// Paths are keys joined by dots. Anything missing, omitted or of another type reads as null, `None` or empty.
pub trait Json {
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> Option<&str> {
        self.at(path).as_str().filter(|text| *text != OMITTED)
    }

    fn integer(&self, path: &str) -> Option<i64> {
        self.at(path).as_i64()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, path: &str) -> impl Iterator<Item = &str> {
        self.list(path).iter().filter_map(Value::as_str)
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| value.get(key).unwrap_or(&Value::Null))
    }
}

/// The string entries of a map such as `labels` or a Service's `selector`.
pub fn string_map(value: &Value) -> super::Labels {
    let entries = value.as_object().into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
}

/// Whether any part of the value was left out, be it only the path of a URL.
pub fn has_omissions(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(OMITTED),
        Value::Array(items) => items.iter().any(has_omissions),
        Value::Object(fields) => fields.values().any(has_omissions),
        _ => false,
    }
}
