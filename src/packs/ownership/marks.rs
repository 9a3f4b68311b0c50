//! Marks, which name an object's owner, and conditions, which are written in the same way.

use serde::Deserialize;
use serde_json::Value;

use super::Template;
use crate::model::{OMITTED, Object, Path, matches_pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Label,
    Annotation,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Place::Label => "label",
            Place::Annotation => "annotation",
        }
    }
}

/// A label or annotation. A key that ends in `*` stands for every key with that prefix, the rest being the name.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Condition")]
pub struct Mark {
    pub place: Place,
    pub key: String,
    /// The forms that its value takes. The first that fits is read.
    pub values: Vec<Template>,
}

/// Holds when the label, annotation or field has one of the values. `""` stands for unset, and `*` ends a prefix.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Condition {
    subject: Subject,
    values: Vec<String>,
    /// The value counts in any letter case, and with space around it.
    loose: bool,
    /// Any value but the empty one counts.
    set: bool,
}

#[derive(Debug)]
enum Subject {
    Label(String),
    Annotation(String),
    Field(Path),
}

impl Condition {
    /// Whether it is known to hold. A field that was not kept is neither unset nor any value.
    pub fn holds(&self, object: &Object) -> bool {
        match &self.subject {
            Subject::Label(key) => self.accepts(object.label(key).unwrap_or_default()),
            Subject::Annotation(key) => self.accepts(object.annotations.get(key).map_or("", String::as_str)),
            Subject::Field(path) => path.read(object).is_some_and(|values| match values.first() {
                None => self.accepts(""),
                Some(Value::String(text)) => self.accepts(text),
                // Of a map, only that it is set can be asked.
                Some(Value::Object(_) | Value::Array(_)) => self.accepts(OMITTED),
                Some(scalar) => self.accepts(&scalar.to_string()),
            }),
        }
    }

    fn accepts(&self, value: &str) -> bool {
        if self.set && !value.is_empty() {
            return true;
        }
        self.values.iter().any(|pattern| {
            matches_pattern(pattern, value) || (self.loose && pattern.eq_ignore_ascii_case(value.trim()))
        })
    }

    pub fn path(&self) -> Option<&Path> {
        if let Subject::Field(path) = &self.subject { Some(path) } else { None }
    }

    pub fn annotation(&self) -> Option<&str> {
        match &self.subject {
            Subject::Label(_) => None,
            Subject::Annotation(key) => Some(key),
            Subject::Field(path) => path.annotation(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    label: Option<String>,
    annotation: Option<String>,
    field: Option<Path>,
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
    #[serde(default)]
    loose: bool,
    #[serde(default)]
    set: bool,
}

impl TryFrom<Written> for Condition {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Condition, &'static str> {
        let subject = match (written.label, written.annotation, written.field) {
            (Some(key), None, None) => Subject::Label(key),
            (None, Some(key), None) => Subject::Annotation(key),
            (None, None, Some(path)) => Subject::Field(path),
            _ => return Err("give exactly one of label, annotation and field"),
        };
        let values: Vec<String> = written.value.into_iter().chain(written.values).collect();
        if values.is_empty() && !written.set {
            return Err("a mark or condition needs a value, or values");
        }
        Ok(Condition { subject, values, loose: written.loose, set: written.set })
    }
}

impl TryFrom<Condition> for Mark {
    type Error = String;

    fn try_from(written: Condition) -> Result<Mark, String> {
        const KNOWN: &[&str] =
            &["name", "namespace", "kind", "any", "object.group", "object.kind", "object.namespace", "object.name"];
        if written.set {
            return Err("a mark needs a value, and takes no `set`".into());
        }
        let (place, key) = match written.subject {
            Subject::Label(key) => (Place::Label, key),
            Subject::Annotation(key) => (Place::Annotation, key),
            Subject::Field(_) => return Err("a mark is a label or an annotation".into()),
        };
        let values = written.values.into_iter().map(Template::try_from).collect::<Result<Vec<Template>, String>>()?;
        if let Some(unknown) = values.iter().flat_map(Template::variables).find(|name| !KNOWN.contains(name)) {
            return Err(format!("a mark cannot hold {{{unknown}}}, only {}", KNOWN.join(", ")));
        }
        Ok(Mark { place, key, values })
    }
}
