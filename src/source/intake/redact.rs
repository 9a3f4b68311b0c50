//! What is never held, at any depth: Secret data, environment values, and annotations that copy the whole object.

use serde_json::{Map, Value};

use crate::model::OMITTED;

pub const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// Appliers keep the manifest that they last sent in an annotation, secrets and all.
pub fn copies_object(annotation: &str) -> bool {
    const MARKS: [&str; 6] = [
        "last-applied",
        "lastApplied",
        "kapp.k14s.io/original",
        "objectset.rio.cattle.io/applied",
        "configmanagement.gke.io/declared-config",
        "kopf.zalando.org/last-handled-configuration",
    ];
    MARKS.iter().any(|mark| annotation.contains(mark))
}

/// Redacts an object's fields at every level, since custom resources embed pod templates and whole manifests.
/// The values of embedded annotations stay only where `keeps_annotation` says so.
pub fn fields(fields: &mut Map<String, Value>, keeps_annotation: &dyn Fn(&str) -> bool) {
    let is_secret = fields.get("kind").is_some_and(|kind| kind == "Secret");
    for (key, value) in fields {
        match (key.as_str(), &mut *value) {
            (key, _) if is_secret && SECRET_FIELDS.contains(&key) => *value = OMITTED.into(),
            ("annotations", Value::Object(annotations)) => {
                let dropped = annotations.iter_mut().filter(|(key, _)| copies_object(key) || !keeps_annotation(key));
                dropped.for_each(|(_, value)| *value = OMITTED.into());
            }
            (key, Value::Array(variables)) if key.starts_with("env") || key.contains("Env") => {
                let values = variables.iter_mut().filter_map(|variable| variable.get_mut("value"));
                values.for_each(|value| *value = OMITTED.into());
            }
            _ => {}
        }
        descend(value, keeps_annotation);
    }
}

fn descend(value: &mut Value, keeps_annotation: &dyn Fn(&str) -> bool) {
    match value {
        Value::Object(inner) => fields(inner, keeps_annotation),
        Value::Array(items) => items.iter_mut().for_each(|item| descend(item, keeps_annotation)),
        _ => {}
    }
}
