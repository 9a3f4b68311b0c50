//! Label selectors, on top of kube's matcher.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use kube::core::{Expression, Selector, SelectorExt};
use serde::Deserialize;
use serde_json::Value;

use super::Labels;

/// The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector {
    requirements: Vec<Expression>,
}

impl LabelSelector {
    /// Null selects everything, as it does in webhooks and policies.
    pub fn parse(value: &Value) -> Result<LabelSelector, String> {
        let written = Option::<meta::LabelSelector>::deserialize(value).map_err(|error| error.to_string())?;
        let selector = Selector::try_from(written.unwrap_or_default()).map_err(|error| error.to_string())?;
        Ok(LabelSelector { requirements: selector.into_iter().collect() })
    }

    /// This selector, narrowed.
    pub fn and(mut self, more: impl IntoIterator<Item = Expression>) -> LabelSelector {
        self.requirements.extend(more);
        self
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.requirements.iter().all(|each| each.matches(labels))
    }

    pub fn selects_all(&self) -> bool {
        self.requirements.is_empty()
    }

    /// Each requirement, with the label key that it tests.
    pub fn requirements(&self) -> impl Iterator<Item = (&str, &Expression)> {
        self.requirements.iter().map(|each| match each {
            Expression::In(key, _)
            | Expression::NotIn(key, _)
            | Expression::Equal(key, _)
            | Expression::NotEqual(key, _)
            | Expression::Exists(key)
            | Expression::DoesNotExist(key) => (key.as_str(), each),
        })
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self.requirements.iter().map(Expression::to_string).collect();
        f.write_str(&parts.join(","))
    }
}
