//! Field paths, and tests on the fields that they name.

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Depth, OMITTED, Object, Truth};
use crate::packs::matches_pattern;

#[derive(Clone, Debug, PartialEq)]
enum Part {
    /// A key of a map; `*` ends a prefix.
    Key(String),
    /// The items of a list whose field has this value.
    Where(String, String),
}

/// `spec.volumes.name`, `metadata.labels[example.com/key]`, `status.conditions[type=Ready].message`.
/// A list on the way stands for each of its items.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    text: String,
    parts: Vec<Part>,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Path, String> {
        let bad = || format!("{text:?} is not a field path such as spec.name or metadata.labels[example.com/key]");
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        loop {
            let (word, after) = match rest.strip_prefix('[') {
                Some(inside) => inside.split_once(']').ok_or_else(bad)?,
                None => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
            };
            if rest.starts_with('[') && (word == "*" || word.parse::<usize>().is_ok()) {
                return Err(format!("{text:?} needs no [{word}]: a list on the way stands for each of its items"));
            }
            parts.push(match word.split_once('=') {
                _ if word.is_empty() || word.contains(char::is_whitespace) => return Err(bad()),
                Some((key, value)) if rest.starts_with('[') => Part::Where(key.into(), value.into()),
                _ => Part::Key(word.into()),
            });
            match after.strip_prefix('.') {
                Some(next) => rest = next,
                None if after.starts_with('[') => rest = after,
                None if after.is_empty() => return Ok(Path { text, parts }),
                None => return Err(bad()),
            }
        }
    }
}

impl Path {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_in_metadata(&self) -> bool {
        matches!(self.parts.first(), Some(Part::Key(key)) if key == "metadata")
    }

    /// The values at this path. `None` when the way there was not read.
    pub fn read(&self, object: &Object) -> Option<Vec<Value>> {
        let metadata;
        let mut values = if self.is_in_metadata() {
            let mut bare = object.clone();
            bare.body = None;
            metadata = bare.to_json();
            vec![&metadata]
        } else if object.depth == Depth::Metadata {
            return None;
        } else {
            vec![object.json()]
        };
        for part in &self.parts {
            if values.iter().any(|value| *value == OMITTED) {
                return None;
            }
            values = values.into_iter().flat_map(|value| part.select(value)).flat_map(spread).collect();
        }
        Some(values.into_iter().cloned().collect())
    }

    /// The strings at this path that are held and not empty.
    pub fn texts(&self, object: &Object) -> Vec<String> {
        let values = self.read(object).unwrap_or_default();
        values.iter().filter_map(Value::as_str).filter(|text| !["", OMITTED].contains(text)).map(Into::into).collect()
    }

    /// The keys, if the path is nothing but keys, as a field that is written must be.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.parts.iter().map(|part| if let Part::Key(key) = part { Some(key.as_str()) } else { None }).collect()
    }

    /// The annotation that this names.
    pub(super) fn annotation(&self) -> Option<&str> {
        if let ["metadata", "annotations", key] = self.keys()?.as_slice() { Some(key) } else { None }
    }

    /// What a `fields` entry must keep for this path to be readable.
    pub(super) fn kept(&self) -> Vec<String> {
        let (mut kept, mut keys) = (Vec::new(), Vec::new());
        for part in &self.parts {
            match part {
                Part::Key(key) if key.contains(['.', '*']) => break,
                Part::Key(key) => keys.push(key.as_str()),
                Part::Where(key, _) => kept.push(format!("{}.{key}", keys.join("."))),
            }
        }
        kept.push(keys.join("."));
        kept
    }
}

impl Part {
    fn select<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        match self {
            Part::Key(pattern) if pattern.ends_with('*') => {
                let fields = value.as_object().into_iter().flatten();
                fields.filter(|(key, _)| matches_pattern(pattern, key)).map(|(_, value)| value).collect()
            }
            Part::Key(key) => value.get(key).into_iter().collect(),
            Part::Where(key, wanted) => {
                value.get(key).filter(|found| *found == wanted).map(|_| value).into_iter().collect()
            }
        }
    }
}

fn spread(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        _ => std::slice::from_ref(value),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Is(Value),
    IsNot(Value),
    Set(bool),
    /// As Go's `ParseBool` reads it.
    Truthy(bool),
    SameAs(Path),
}

/// One field, and what is expected of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenTest")]
pub struct Test {
    pub field: Path,
    pub expects: Expectation,
    /// A clause about an object that fails the test.
    pub otherwise: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WrittenTest {
    field: Path,
    is: Option<Value>,
    is_not: Option<Value>,
    set: Option<bool>,
    truthy: Option<bool>,
    same_as: Option<Path>,
    otherwise: Option<String>,
}

impl TryFrom<WrittenTest> for Test {
    type Error = &'static str;

    fn try_from(test: WrittenTest) -> Result<Test, Self::Error> {
        let written = [
            test.is.map(Expectation::Is),
            test.is_not.map(Expectation::IsNot),
            test.set.map(Expectation::Set),
            test.truthy.map(Expectation::Truthy),
            test.same_as.map(Expectation::SameAs),
        ];
        let mut written = written.into_iter().flatten();
        match (written.next(), written.next()) {
            (Some(expects), None) => Ok(Test { field: test.field, expects, otherwise: test.otherwise }),
            _ => Err("a test takes exactly one of is, isNot, set, truthy and sameAs"),
        }
    }
}

impl Test {
    pub fn holds(&self, object: &Object) -> Truth {
        let Some(values) = self.field.read(object) else { return Truth::Unknown };
        let is_truthy =
            |value: &Value| *value == true || ["1", "t", "T", "true", "True", "TRUE"].iter().any(|word| value == word);
        match &self.expects {
            Expectation::Set(set) => {
                (values.iter().any(|value| value != "" || self.field.is_in_metadata()) == *set).into()
            }
            _ if values.iter().any(|value| value == OMITTED) => Truth::Unknown,
            Expectation::Is(wanted) => values.contains(wanted).into(),
            Expectation::IsNot(unwanted) => (!values.contains(unwanted)).into(),
            Expectation::Truthy(truthy) => (values.iter().any(is_truthy) == *truthy).into(),
            Expectation::SameAs(other) => other.read(object).map_or(Truth::Unknown, |other| (other == values).into()),
        }
    }

    pub fn all_hold(tests: &[Test], object: &Object) -> Truth {
        tests.iter().map(|test| test.holds(object)).min().unwrap_or(Truth::True)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let other = if let Expectation::SameAs(other) = &self.expects { Some(other) } else { None };
        [&self.field].into_iter().chain(other)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(path: &str) -> Option<Vec<Value>> {
        let object = json!({
            "apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a", "annotations": {"hook.example.com/x": ""}},
            "spec": OMITTED, "status": {"conditions": [{"type": "A", "message": "a"}, {"type": "B", "message": "b"}]},
        });
        Path::try_from(path.to_owned()).unwrap().read(&Object::from_json(&object, Depth::SelectedFields).unwrap())
    }

    #[test]
    fn paths_fan_out_over_lists_and_filter_them() {
        assert_eq!(read("status.conditions.message"), Some(vec![json!("a"), json!("b")]));
        assert_eq!(read("status.conditions[type=B].message"), Some(vec![json!("b")]));
        assert_eq!(read("metadata.annotations[hook.example.com/*]"), Some(vec![json!("")]));
    }

    #[test]
    fn a_field_that_was_not_kept_differs_from_one_that_is_not_set() {
        assert_eq!(read("status.phase"), Some(vec![]));
        assert_eq!(read("spec.paused"), None);
    }

    #[test]
    fn malformed_paths_are_refused() {
        for path in ["", "spec.", ".spec", "a..b", "a[b", "a]b", "a[]", "a[b]c", "a b"] {
            assert!(Path::try_from(path.to_owned()).is_err(), "{path}");
        }
    }
}
