//! Builds a webhook's entry from a pack's template, a program's ConfigMap, and the object that asks for it.

use serde_json::{Map, Value, json};

use crate::admission::NAME_LABEL;
use crate::model::{Json, OMITTED, Object, Truth, View};
use crate::packs::deletion::Test;
use crate::packs::webhooks::{Field, ForEach, KindRules, Template};

/// Adds fields to an entry. Lists grow, so that the terms of both selectors hold; any other value is replaced.
pub fn merge(entry: &mut Value, added: &Value) {
    match (entry, added) {
        (_, Value::Null) => {}
        (Value::Object(fields), Value::Object(added)) => {
            for (key, value) in added {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(added)) => {
            let new: Vec<Value> = added.iter().filter(|item| !items.contains(item)).cloned().collect();
            items.extend(new);
        }
        (entry, added) => entry.clone_from(added),
    }
}

/// The fields that the template sets, for a program in this namespace.
pub fn set_by(template: &Template, namespace: &str) -> Value {
    let mut fields = json!(template.sets);
    fill_in(&mut fields, namespace);
    fields
}

fn fill_in(value: &mut Value, namespace: &str) {
    match value {
        Value::String(text) => *text = text.replace("{namespace}", namespace),
        Value::Array(items) => {
            for item in items {
                fill_in(item, namespace);
            }
        }
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for inner in fields.values_mut() {
                fill_in(inner, namespace);
            }
        }
        _ => {}
    }
}

/// Puts the ConfigMap's settings in the place of the defaults. Returns whether it had any.
pub fn configure(fields: &mut Value, config_map: &Object, keys: &[String]) -> bool {
    let mut has_any = false;
    for key in keys {
        let text = config_map.json().at("data").get(key).and_then(Value::as_str);
        let Some(value) = text.and_then(|text| serde_json::from_str::<Value>(text).ok()) else { continue };
        has_any = true;
        if Field::named(key) != Field::Other {
            fields[key] = value;
            continue;
        }
        // A list of one map is taken for that map.
        let settings = value.get(0).unwrap_or(&value);
        for selector in ["namespaceSelector", "objectSelector"] {
            fields[selector] = settings.at(selector).clone();
        }
    }
    has_any
}

/// The entries that the object asks for. None if it fails a test, or its fields were not read.
pub fn asked_by(view: &View, for_each: &ForEach, object: &Object) -> Vec<Value> {
    if object.deleted.is_some() || Test::all_hold(&for_each.when, object) == Truth::False {
        return Vec::new();
    }
    let mut common = Map::new();
    for (field, path) in &for_each.copies {
        let mut values = path.read(object).unwrap_or_default();
        values.retain(|value| value != OMITTED);
        if matches!(field, Field::Rules | Field::MatchConditions) {
            // A policy's rule may be limited to some names, and a webhook's cannot.
            for rule in values.iter_mut().filter_map(Value::as_object_mut) {
                rule.remove("resourceNames");
            }
            common.insert(field.key(), values.into());
        } else if let Some(value) = values.pop() {
            common.insert(field.key(), value);
        }
    }
    let mut common = Value::Object(common);
    if let Some(kind_rules) = &for_each.kind_rules {
        merge(&mut common, &json!({"rules": rules_for_kinds(view, kind_rules, object)}));
    }
    if for_each.own_namespace && !object.id.namespace.is_empty() {
        common["namespaceSelector"] = json!({"matchLabels": {NAME_LABEL: object.id.namespace}});
    }
    let Some(path) = &for_each.entries else { return vec![common] };
    let mut entries = path.read(object).unwrap_or_default();
    entries.retain(Value::is_object);
    for entry in &mut entries {
        merge(entry, &common);
    }
    entries
}

fn rules_for_kinds(view: &View, kind_rules: &KindRules, object: &Object) -> Vec<Value> {
    let mut rules = Vec::new();
    for rule in kind_rules.at.read(object).unwrap_or_default() {
        if kind_rules.having.iter().all(|key| rule.get(key).is_none_or(Value::is_null)) {
            continue;
        }
        for matched in kind_rules.matches.iter().flat_map(|path| path.select(&rule).unwrap_or_default()) {
            let operations = match matched.list("operations") {
                [] => json!(kind_rules.operations),
                listed => json!(listed),
            };
            for (group, resource) in matched.texts("kinds").flat_map(|kind| resources_named(view, kind)) {
                let rule = json!({
                    "operations": operations, "apiGroups": [group], "apiVersions": ["*"], "resources": [resource],
                });
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
    }
    rules
}

/// The groups and resources that `[[GROUP/]VERSION/]KIND[/SUBRESOURCE]` stands for. Any part may be `*`.
fn resources_named(view: &View, text: &str) -> Vec<(String, String)> {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let is_kind = |part: &str| part.starts_with(char::is_uppercase);
    let parts: Vec<&str> = text.split('/').collect();
    let (group, kind, subresource) = match *parts.as_slice() {
        [kind] => ("*", kind, ""),
        [version, kind] if is_version(version) || is_kind(kind) => ("*", kind, ""),
        [kind, subresource] => ("*", kind, subresource),
        [version, kind, subresource] if is_version(version) || is_kind(kind) => ("*", kind, subresource),
        [group, _, kind] => (group, kind, ""),
        [group, _, kind, subresource] => (group, kind, subresource),
        _ => return Vec::new(),
    };
    let (kind, subresource) = kind.split_once('.').unwrap_or((kind, subresource));
    let resource = |plural: &str| match subresource {
        "" => plural.to_owned(),
        _ => format!("{plural}/{subresource}"),
    };
    if kind == "*" {
        return vec![(group.to_owned(), resource("*"))];
    }
    let mut found = Vec::new();
    for known in view.snapshot.catalog.iter() {
        if known.kind.kind == kind && (group == "*" || known.kind.group == group) {
            found.push((known.kind.group.to_string(), resource(&known.plural)));
        }
    }
    found
}
