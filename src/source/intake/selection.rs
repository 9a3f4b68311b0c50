//! Cuts a JSON value down to chosen paths while it is parsed, so that what is dropped is never built.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::model::OMITTED;
use crate::packs::fields::Fields;

/// A tree of keys. A list on the way stands for each of its items.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Whether this value is kept or left out. Undecided, it follows its parent.
    keep: Option<bool>,
    /// Whether it is kept if it is a string, though `keep` says otherwise.
    keeps_string: bool,
    below: BTreeMap<String, Selection>,
}

impl Selection {
    pub const NOTHING: &Selection = &Selection { keep: None, keeps_string: false, below: BTreeMap::new() };
    pub const EVERYTHING: &Selection = &Selection { keep: Some(true), keeps_string: false, below: BTreeMap::new() };

    pub fn add(&mut self, fields: &Fields) {
        for path in fields.keep.iter().filter(|path| !path.is_in_metadata()) {
            for keys in path.kept() {
                self.keep(keys);
            }
        }
        for keys in fields.keep_strings.iter().filter_map(|path| path.kept().pop()) {
            self.at(keys).keeps_string = true;
        }
        for keys in fields.omit.iter().filter_map(|path| path.keys()) {
            *self.at(keys) = Selection { keep: Some(false), ..Selection::default() };
        }
    }

    /// Whether the value at `path`, or a part of it, is left out by name.
    pub fn omits(&self, path: &str) -> bool {
        if self.keep == Some(false) {
            return true;
        }
        if path.is_empty() {
            return self.below.values().any(|part| part.omits(""));
        }
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        self.below.get(key).is_some_and(|part| part.omits(rest))
    }

    /// Keeps the value at `path`, unless it is one that was left out by name.
    pub fn keep<'a>(&mut self, path: impl IntoIterator<Item = &'a str>) {
        let mut node = self;
        for key in path {
            if node.keep.is_some() {
                return;
            }
            node = node.below.entry(key.to_owned()).or_default();
        }
        node.keep.get_or_insert(true);
    }

    fn at<'a>(&mut self, path: impl IntoIterator<Item = &'a str>) -> &mut Selection {
        path.into_iter().fold(self, |node, key| node.below.entry(key.to_owned()).or_default())
    }

    /// The cut for one of an object's top-level fields.
    pub fn field(&self, key: &str) -> Cut<'_> {
        Cut { node: self, inside_kept: false }.field(key)
    }
}

#[derive(Clone, Copy)]
pub struct Cut<'a> {
    node: &'a Selection,
    inside_kept: bool,
}

impl<'a> Cut<'a> {
    fn kept(self) -> bool {
        self.node.keep.unwrap_or(self.inside_kept)
    }

    fn field(self, key: &str) -> Cut<'a> {
        Cut { node: self.node.below.get(key).unwrap_or(Selection::NOTHING), inside_kept: self.kept() }
    }

    pub fn drops_all(self) -> bool {
        self.node.keep == Some(false) || (!self.kept() && self.node.below.is_empty())
    }

    fn scalar<E>(self, value: impl Into<Value>) -> Result<Value, E> {
        Ok(if self.kept() { value.into() } else { OMITTED.into() })
    }
}

impl<'de> DeserializeSeed<'de> for Cut<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.drops_all() {
            IgnoredAny::deserialize(deserializer).map(|_| OMITTED.into())
        } else if self.node.below.is_empty() {
            Value::deserialize(deserializer)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de> Visitor<'de> for Cut<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = map.next_value_seed(self.field(&key))?;
            fields.insert(key, value);
        }
        Ok(Value::Object(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        if self.node.keeps_string { Ok(value.into()) } else { self.scalar(value) }
    }
}
