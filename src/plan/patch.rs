//! An edit as one JSON patch, which tests exactly what it relies on.

use serde_json::{Value, json};

use super::{Change, Edit, FieldPath, Place, RESOURCE_VERSION, Segment};
use crate::model::json::has_omissions;
use crate::model::{Json, OMITTED, redact};

/// What a patch tests besides the uid and the names of the list items that it reaches by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The value, or absence, of each field that the edit names. Writes to other fields do not disturb it.
    Fields,
    /// That nothing at all was written meanwhile.
    Version,
    /// Nothing more: for a manifest, whose fields the server will have defaulted.
    Names,
}

#[derive(Debug, Default)]
pub struct Patch {
    pub operations: Vec<Value>,
    /// What it changes, from the object's real values. Empty when there is nothing left to write.
    pub changes: Vec<Change>,
    /// Where the items that it removes were.
    pub places: Vec<Place>,
    /// The object afterwards.
    pub result: Value,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("{0} has changed since it was read")]
    Changed(FieldPath),
    #[error("the new value of {0} has parts that were not read")]
    Incomplete(FieldPath),
}

impl Patch {
    pub fn new(object: &Value, edit: &Edit, guard: Guard) -> Result<Patch, Unfit> {
        let mut patch = Patch { result: object.clone(), ..Patch::default() };
        let version = object.text("metadata.resourceVersion").unwrap_or_default();
        if let Some(uid) = object.text("metadata.uid") {
            patch.test("/metadata/uid", json!(uid));
        }
        let (stamped, plain): (Vec<&Change>, Vec<&Change>) = edit.changes.iter().partition(|each| is_stamped(each));
        if guard == Guard::Version || !stamped.is_empty() {
            patch.test("/metadata/resourceVersion", json!(version));
        }
        for change in &plain {
            patch.add(change, &edit.places, guard)?;
        }
        // A stamped change holds the resourceVersion, so it would differ on every run. It is written only along with a
        // real change, or when it is all that the edit is for.
        if !patch.changes.is_empty() || plain.iter().all(|change| change.before == change.after) {
            for change in stamped {
                let text = change.after.as_ref().and_then(Value::as_str).unwrap_or_default();
                let after = Some(text.replace(RESOURCE_VERSION, version).into());
                patch.add(&Change { after, ..change.clone() }, &[], guard)?;
            }
        }
        Ok(patch)
    }

    /// The server compares a tested string as it is spelled, and Go's encoder escapes these where ours does not.
    pub fn has_unreliable_tests(&self) -> bool {
        let mut tests = self.operations.iter().filter(|each| each["op"] == "test");
        tests.any(|test| test.to_string().contains(['<', '>', '&', '\u{2028}', '\u{2029}']))
    }

    fn add(&mut self, change: &Change, places: &[Place], guard: Guard) -> Result<(), Unfit> {
        let changed = || Unfit::Changed(change.path.clone());
        let current = change.path.get(&self.result).cloned();
        let is_as_read = holds(change.before.as_ref(), current.as_ref());
        if !is_as_read && !holds(change.after.as_ref(), current.as_ref()) {
            return Err(changed());
        }
        let spot = Spot::find(&self.result, &change.path);
        spot.names.iter().for_each(|(pointer, name)| self.test(pointer, name.clone()));
        if guard == Guard::Fields {
            let (pointer, value) = spot.witness();
            self.test(&pointer, value);
        }
        let both_empty = is_empty(current.as_ref()) && is_empty(change.after.as_ref());
        if !is_as_read || change.before == change.after || current == change.after || both_empty {
            return Ok(());
        }
        if change.after.as_ref().is_some_and(has_omissions) {
            return Err(Unfit::Incomplete(change.path.clone()));
        }
        let place = places.iter().find(|place| place.path == change.path);
        let operation = spot.operation(change.after.clone(), place).ok_or_else(changed)?;
        if change.after.is_none() {
            self.places.extend(place_of(&self.result, &change.path));
        }
        let parsed = serde_json::from_value(operation.clone()).map_err(|_| changed())?;
        json_patch::patch(&mut self.result, &[parsed]).map_err(|_| changed())?;
        self.operations.push(operation);
        self.changes.push(Change { before: current, ..change.clone() });
        Ok(())
    }

    fn test(&mut self, pointer: &str, value: Value) {
        let test = json!({"op": "test", "path": pointer, "value": value});
        if !self.operations.iter().rev().take_while(|each| each["op"] == "test").any(|each| *each == test) {
            self.operations.push(test);
        }
    }
}

/// As far as a path leads into an object.
struct Spot<'a> {
    pointer: String,
    value: Value,
    /// The segments that lead nowhere yet.
    missing: &'a [Segment],
    /// What identifies each list item on the way.
    names: Vec<(String, Value)>,
}

impl<'a> Spot<'a> {
    fn find(root: &Value, path: &'a FieldPath) -> Spot<'a> {
        let (mut pointer, mut value, mut missing, mut names) = (String::new(), root, path.0.as_slice(), Vec::new());
        while let Some((segment, rest)) = missing.split_first() {
            let Some(child) = segment.get(value) else { break };
            let index = value.as_array().and_then(|items| segment.position(items)).unwrap_or_default();
            match segment {
                Segment::Key(key) => pointer = join(&pointer, key),
                Segment::Item { key, value } => {
                    pointer = format!("{pointer}/{index}");
                    names.push((join(&pointer, key), json!(value)));
                }
                Segment::Member(member) => {
                    pointer = format!("{pointer}/{index}");
                    names.push((pointer.clone(), member.clone()));
                }
            }
            (value, missing) = (child, rest);
        }
        Spot { pointer, value: value.clone(), missing, names }
    }

    /// The test that proves the field's value. To the API server a missing key equals null; that an item is missing
    /// takes the whole list to say.
    fn witness(&self) -> (String, Value) {
        match self.missing.first() {
            Some(Segment::Key(key)) => (join(&self.pointer, key), Value::Null),
            _ => (self.pointer.clone(), self.value.clone()),
        }
    }

    /// `None` if there is no place to write to.
    fn operation(&self, after: Option<Value>, place: Option<&Place>) -> Option<Value> {
        let Some(after) = after else { return Some(json!({"op": "remove", "path": self.pointer})) };
        match self.missing {
            [] => Some(json!({"op": "replace", "path": self.pointer, "value": after})),
            [Segment::Key(key), rest @ ..] if self.value.is_object() => {
                let mut value = if rest.is_empty() { after.clone() } else { Value::Null };
                (rest.is_empty() || FieldPath(rest.to_vec()).set(&mut value, Some(after)))
                    .then(|| json!({"op": "add", "path": join(&self.pointer, key), "value": value}))
            }
            [Segment::Item { .. } | Segment::Member(_)] => {
                let items = self.value.as_array()?;
                let index = place.and_then(|place| place.followers.iter().find_map(|each| each.position(items)));
                let index = index.map_or_else(|| "-".into(), |index| index.to_string());
                Some(json!({"op": "add", "path": join(&self.pointer, &index), "value": after}))
            }
            _ => None,
        }
    }
}

fn join(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn place_of(root: &Value, path: &FieldPath) -> Option<Place> {
    let (item, list) = path.0.split_last()?;
    let items = FieldPath(list.to_vec()).get(root)?.as_array()?;
    let followers = items.iter().skip(item.position(items)? + 1).filter_map(|each| match item {
        Segment::Item { key, .. } => Some(Segment::Item { key: key.clone(), value: each.get(key)?.as_str()?.into() }),
        _ => Some(Segment::Member(each.clone())),
    });
    Some(Place { path: path.clone(), followers: followers.collect() })
}

/// Whether the change writes the resourceVersion that it replaces.
pub fn is_stamped(change: &Change) -> bool {
    change.before != change.after
        && change.after.as_ref().and_then(Value::as_str).is_some_and(|text| text.contains(RESOURCE_VERSION))
}

/// Whether a field has the expected value, up to what the server makes of it: defaults filled in, and empty maps and
/// lists dropped. A part that was not read matches anything.
pub fn holds(expected: Option<&Value>, actual: Option<&Value>) -> bool {
    match (expected, actual) {
        (Some(expected), Some(_)) if expected == OMITTED => true,
        (Some(Value::String(expected)), Some(Value::String(actual))) if expected.contains(OMITTED) => {
            *expected == redact::urls_in(actual)
        }
        (Some(Value::Object(expected)), Some(Value::Object(actual))) => {
            let mut added = actual.iter().filter(|(key, _)| !expected.contains_key(*key));
            expected.iter().all(|(key, value)| holds(Some(value), actual.get(key)))
                && added.all(|(key, value)| is_empty(Some(value)) || is_default(key, value))
        }
        (Some(Value::Array(expected)), Some(Value::Array(actual))) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(a, b)| holds(Some(a), Some(b)))
        }
        _ => expected == actual || (is_empty(expected) && is_empty(actual)),
    }
}

fn is_empty(value: Option<&Value>) -> bool {
    match value {
        None | Some(Value::Null) => true,
        Some(Value::Array(items)) => items.is_empty(),
        Some(Value::Object(fields)) => fields.values().all(|each| is_empty(Some(each))),
        Some(_) => false,
    }
}

/// The defaults of the admission and registration kinds, which are the ones whose parts fixes write whole.
fn is_default(key: &str, value: &Value) -> bool {
    match key {
        "failurePolicy" => value == "Fail",
        "matchPolicy" => value == "Equivalent",
        "port" => value == 443,
        "reinvocationPolicy" => value == "Never",
        "scope" => value == "*",
        "timeoutSeconds" => value == 10,
        _ => false,
    }
}

#[cfg(test)]
mod tests;
