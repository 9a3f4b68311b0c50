//! A toleration, written as `kubectl taint` writes the taint that it tolerates.

use std::str::FromStr;

use serde::Serialize;

use crate::model::names::{is_label_key, is_label_value};

const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// From `KEY[=VALUE][:EFFECT]`. What is left out can be anything, and the key `*` is every key.
#[derive(Clone, Serialize)]
pub struct Toleration {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    operator: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<String>,
}

impl FromStr for Toleration {
    type Err = String;

    fn from_str(text: &str) -> Result<Toleration, String> {
        let (taint, effect) = text.split_once(':').map_or((text, None), |(taint, effect)| (taint, Some(effect)));
        if effect.is_some_and(|effect| !EFFECTS.contains(&effect)) {
            return Err(format!("the effects are {}", EFFECTS.join(", ")));
        }
        let (key, value) = taint.split_once('=').map_or((taint, None), |(key, value)| (key, Some(value)));
        let is_valid = taint == "*" || (is_label_key(key) && value.is_none_or(is_label_value));
        if !is_valid {
            return Err("expected KEY[=VALUE][:EFFECT], such as dedicated=infra:NoSchedule".into());
        }
        Ok(Toleration {
            key: (key != "*").then(|| key.to_owned()),
            operator: if value.is_some() { "Equal" } else { "Exists" },
            value: value.map(str::to_owned),
            effect: effect.map(str::to_owned),
        })
    }
}
