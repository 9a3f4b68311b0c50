//! Cuts the variables down to what an operand reads. The operand is evaluated on that excerpt, so two requests with the
//! same excerpt are sure to get the same verdict.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::Variables;
use super::reads::{EACH, Extent, Read};
use crate::model::OMITTED;

/// What is read of a value, and of the values below it. At the top, the keys are the names of variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extract {
    extent: Extent,
    below: BTreeMap<String, Extract>,
}

impl Extract {
    pub fn of(reads: &[Read]) -> Extract {
        let mut top = Extract::default();
        for read in reads {
            let variable = top.below.entry(read.variable.clone()).or_default();
            // Which missing keys are errors for certain depends on the kind.
            if read.variable != "request" {
                variable.add(&["kind".to_owned()], Extent::Value);
            }
            variable.add(&read.path, read.extent);
        }
        top
    }

    fn add(&mut self, path: &[String], extent: Extent) {
        let mut part = self;
        for key in path {
            part = part.below.entry(key.clone()).or_default();
        }
        part.extent = part.extent.max(extent);
    }

    pub fn excerpt(&self, variables: &Variables) -> Variables {
        variables.iter().filter_map(|(name, value)| Some((*name, self.below.get(*name)?.cut(value)))).collect()
    }

    fn cut(&self, value: &Value) -> Value {
        let is_only_tested = self.extent == Extent::Presence && self.below.is_empty();
        match value {
            _ if self.extent == Extent::Value => value.clone(),
            Value::String(text) if is_only_tested && text != OMITTED => Value::String(String::new()),
            Value::Array(_) if is_only_tested => Value::Array(Vec::new()),
            Value::Array(items) if self.extent != Extent::Members && self.below.keys().all(|key| key == EACH) => {
                let each = self.below.get(EACH);
                items.iter().map(|item| each.map_or(Value::Null, |each| each.cut(item))).collect()
            }
            Value::Object(fields) => Value::Object(self.cut_fields(fields)),
            _ => value.clone(),
        }
    }

    fn cut_fields(&self, fields: &Map<String, Value>) -> Map<String, Value> {
        let reads_keys = self.extent != Extent::Presence || self.below.contains_key(EACH);
        let mut kept = Map::new();
        for (key, field) in fields {
            match self.below.get(key) {
                Some(part) => kept.insert(key.clone(), part.cut(field)),
                None if key == OMITTED => kept.insert(key.clone(), field.clone()),
                None if reads_keys => kept.insert(key.clone(), Value::Bool(true)),
                None => None,
            };
        }
        kept
    }
}
