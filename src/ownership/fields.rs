//! Reads the paths and conditions that packs are written in.

use serde_json::Value;

use crate::model::{OMITTED, Object};
use crate::packs::matches_pattern;
use crate::packs::ownership::{Condition, Place};

/// The values at a path, where a list stands for each of its items.
pub fn walk<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    let items = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    path.split('.').fold(vec![root], |values, key| {
        values.into_iter().filter_map(|value| value.get(key)).flat_map(items).filter(|each| !each.is_null()).collect()
    })
}

/// The first text at a path.
pub fn text<'a>(object: &'a Object, path: &str) -> Option<&'a str> {
    walk(object.json(), path).first()?.as_str().filter(|text| !text.is_empty() && *text != OMITTED)
}

pub fn any_holds(conditions: &[Condition], object: &Object) -> bool {
    conditions.iter().any(|condition| {
        let key = condition.key.as_str();
        let value = match condition.place {
            Place::Label => object.label(key),
            Place::Annotation => object.annotations.get(key).map(String::as_str),
            Place::Field if key == "kind" => Some(object.id.kind.as_str()),
            Place::Field => walk(object.json(), key).first().map(|value| value.as_str().unwrap_or(OMITTED)),
        };
        condition.values.iter().any(|pattern| matches_pattern(pattern, value.unwrap_or_default()))
    })
}
