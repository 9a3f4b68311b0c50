//! The one language in which packs name fields. `docs/packs.md` describes it.

use serde::Deserialize;
use serde_json::Value;

use super::{Body, Depth, OMITTED, Object};

/// Equality, or a prefix when the pattern ends in `*`.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |prefix| text.starts_with(prefix))
}

/// `spec.volumes.name`, `metadata.labels[example.com/key]`, `status.conditions[type=Ready].message`.
/// A list on the way stands for each of its items.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    text: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Key(String),
    /// Every key of a map that matches this pattern, which ends in `*`.
    Prefix(String),
    /// The items of a list whose field has this value.
    Where(String, String),
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Path, String> {
        let malformed =
            || format!("{text:?} is not a field path such as spec.name or metadata.labels[example.com/key]");
        let mut parts = Vec::new();
        let mut rest = text.as_str();
        loop {
            let after = if let Some(inside) = rest.strip_prefix('[') {
                let (word, after) = inside.split_once(']').ok_or_else(malformed)?;
                if word == "*" || word.parse::<usize>().is_ok() {
                    return Err(format!("{text:?} needs no [{word}]: a list on the way stands for each of its items"));
                }
                parts.push(Part::bracketed(word).ok_or_else(malformed)?);
                after
            } else {
                let (word, after) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
                parts.push(Part::key(word).ok_or_else(malformed)?);
                after
            };
            match after.strip_prefix('.') {
                Some(next) => rest = next,
                None if after.starts_with('[') => rest = after,
                None if after.is_empty() && matches!(parts.first(), Some(Part::Key(_))) => break,
                None => return Err(malformed()),
            }
        }
        Ok(Path { text, parts })
    }
}

impl Path {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it names `apiVersion`, `kind` or a part of `metadata`, which are held of every object.
    pub fn is_in_metadata(&self) -> bool {
        matches!(self.parts.first(), Some(Part::Key(key)) if !Body::has_field(key))
    }

    /// The values at this path. `None` when the way there was not kept.
    pub fn read(&self, object: &Object) -> Option<Vec<Value>> {
        // Installers test the kind of every object that they list, which is not worth a copy of its metadata.
        if self.text == "kind" {
            return Some(vec![object.id.kind.as_str().into()]);
        }
        if self.is_in_metadata() {
            let mut bare = object.clone();
            bare.body = None;
            return Some(self.select(&bare.to_json())?.into_iter().cloned().collect());
        }
        if object.depth == Depth::Metadata {
            return None;
        }
        Some(self.select(object.json())?.into_iter().cloned().collect())
    }

    /// The values at this path within `root`. `None` when the way there was not kept.
    pub fn select<'a>(&self, root: &'a Value) -> Option<Vec<&'a Value>> {
        let mut values = vec![root];
        for part in &self.parts {
            if values.iter().any(|value| *value == OMITTED) {
                return None;
            }
            values = values.into_iter().flat_map(|value| part.select(value)).flat_map(spread).collect();
        }
        Some(values)
    }

    /// The strings at this path that are held and not empty.
    pub fn texts(&self, object: &Object) -> Vec<String> {
        let values = self.read(object).unwrap_or_default();
        values.iter().filter_map(Value::as_str).filter(|text| !["", OMITTED].contains(text)).map(Into::into).collect()
    }

    /// The keys, if the path is nothing but keys, as a field that is written or left out must be.
    pub fn keys(&self) -> Option<Vec<&str>> {
        self.parts.iter().map(|part| if let Part::Key(key) = part { Some(key.as_str()) } else { None }).collect()
    }

    /// Builds the same path in another form, from its keys and the list items that it picks by a field's value.
    /// `None` if it has a pattern.
    pub fn fold<T>(&self, start: T, key: impl Fn(T, &str) -> T, item: impl Fn(T, &str, &str) -> T) -> Option<T> {
        self.parts.iter().try_fold(start, |built, part| match part {
            Part::Key(name) => Some(key(built, name)),
            Part::Where(field, value) => Some(item(built, field, value)),
            Part::Prefix(_) => None,
        })
    }

    /// The annotation that this names, or the pattern of those that it names.
    pub fn annotation(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Key(top), Part::Key(map), Part::Key(key) | Part::Prefix(key)]
                if top == "metadata" && map == "annotations" =>
            {
                Some(key)
            }
            _ => None,
        }
    }

    /// This path, and then another from each value that it leads to.
    pub fn join(&self, other: &Path) -> Path {
        Path { text: format!("{}.{}", self.text, other.text), parts: [&*self.parts, &*other.parts].concat() }
    }

    /// The keys of each field that must be kept for this path to be readable. The field itself comes last.
    pub fn kept(&self) -> Vec<Vec<&str>> {
        let mut kept = Vec::new();
        let mut keys = Vec::new();
        for part in &self.parts {
            match part {
                Part::Key(key) => keys.push(key.as_str()),
                Part::Prefix(_) => break,
                Part::Where(key, _) => kept.push([keys.as_slice(), &[key.as_str()]].concat()),
            }
        }
        kept.push(keys);
        kept
    }
}

impl Part {
    fn key(word: &str) -> Option<Part> {
        let stem = word.strip_suffix('*').unwrap_or(word);
        if word.is_empty() || stem.contains('*') || word.contains(char::is_whitespace) {
            return None;
        }
        Some(if stem == word { Part::Key(word.into()) } else { Part::Prefix(word.into()) })
    }

    fn bracketed(word: &str) -> Option<Part> {
        let Some((key, value)) = word.split_once('=') else { return Part::key(word) };
        if key.is_empty() || word.contains(char::is_whitespace) {
            return None;
        }
        Some(Part::Where(key.into(), value.into()))
    }

    fn select<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        match self {
            Part::Key(key) => value.get(key).into_iter().collect(),
            Part::Prefix(pattern) => {
                let fields = value.as_object().into_iter().flatten();
                fields.filter(|(key, _)| matches_pattern(pattern, key)).map(|(_, value)| value).collect()
            }
            Part::Where(key, wanted) if value.get(key).is_some_and(|found| is_written_as(found, wanted)) => vec![value],
            Part::Where(..) => Vec::new(),
        }
    }
}

fn is_written_as(value: &Value, text: &str) -> bool {
    value == text || value.as_bool().is_some_and(|flag| text.parse() == Ok(flag))
}

fn spread(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        _ => std::slice::from_ref(value),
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
    fn the_kind_and_the_metadata_are_read_like_the_body() {
        assert_eq!(read("kind"), Some(vec![json!("Thing")]));
        assert_eq!(read("metadata.name"), Some(vec![json!("a")]));
    }

    #[test]
    fn what_is_kept_is_enough_to_read_the_path() {
        let kept = |text: &str| {
            let path = Path::try_from(text.to_owned()).unwrap();
            path.kept().iter().map(|keys| keys.join("/")).collect::<Vec<String>>()
        };
        assert_eq!(kept("status.conditions[type=A].message"), ["status/conditions/type", "status/conditions/message"]);
        assert_eq!(kept("data[a.b]"), ["data/a.b"]);
        assert_eq!(kept("spec.parts[a-*].name"), ["spec/parts"]);
    }

    #[test]
    fn malformed_paths_are_refused() {
        for path in ["", "spec.", ".spec", "a..b", "a[b", "a]b", "a[]", "a[b]c", "a b", "*", "[a=b].c", "a*b", "a[=b]"]
        {
            assert!(Path::try_from(path.to_owned()).is_err(), "{path}");
        }
    }
}
