//! Tests on the fields of an object.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{OMITTED, Object, Path, Truth};

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Is(Value),
    IsNot(Value),
    Set(bool),
    /// As Go's `ParseBool` reads it.
    Truthy(bool),
    SameAs(Path),
    /// A part of a text.
    Contains(String),
    /// The field holds no time that is as late as the one at this path.
    OlderThan(Path),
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
    contains: Option<String>,
    older_than: Option<Path>,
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
            test.contains.map(Expectation::Contains),
            test.older_than.map(Expectation::OlderThan),
        ];
        let mut written = written.into_iter().flatten();
        match (written.next(), written.next()) {
            (Some(expects), None) => Ok(Test { field: test.field, expects, otherwise: test.otherwise }),
            _ => Err("a test takes exactly one of is, isNot, set, truthy, sameAs, contains and olderThan"),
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
            Expectation::Contains(part) => values.iter().filter_map(Value::as_str).any(|it| it.contains(part)).into(),
            Expectation::OlderThan(other) => {
                let time = |path: &Path| path.texts(object).pop()?.parse::<Timestamp>().ok();
                time(&self.field).zip(time(other)).is_none_or(|(own, other)| own < other).into()
            }
        }
    }

    pub fn all_hold(tests: &[Test], object: &Object) -> Truth {
        tests.iter().map(|test| test.holds(object)).min().unwrap_or(Truth::True)
    }

    /// Whether one of the tests holds. Where none is given, nothing is asked.
    pub fn one_holds(tests: &[Test], object: &Object) -> Truth {
        tests.iter().map(|test| test.holds(object)).max().unwrap_or(Truth::True)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let other = match &self.expects {
            Expectation::SameAs(other) | Expectation::OlderThan(other) => Some(other),
            _ => None,
        };
        [&self.field].into_iter().chain(other)
    }
}
