//! Conditions, in whichever of its layouts a release of Cluster API writes them.

use jiff::Timestamp;
use serde::Serialize;

use crate::model::{Json, Object};
use crate::plan::FieldPath;

/// Standard conditions before legacy ones: `status.conditions` is legacy exactly where `status.v1beta2` can exist.
const LAYOUTS: [&str; 3] = ["status.v1beta2.conditions", "status.conditions", "status.deprecated.v1beta1.conditions"];

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub name: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    #[serde(rename = "lastTransitionTime")]
    pub since: Option<Timestamp>,
    /// Whether it was written for an earlier generation of the object.
    pub outdated: bool,
    #[serde(skip)]
    layout: &'static str,
}

impl Condition {
    /// One condition of each type.
    pub fn all(object: &Object) -> Vec<Condition> {
        let mut conditions: Vec<Condition> = Vec::new();
        for layout in LAYOUTS {
            for entry in object.json().list(layout) {
                let text = |field: &str| entry.text(field).unwrap_or_default().to_owned();
                if conditions.iter().any(|known| Some(known.name.as_str()) == entry.text("type")) {
                    continue;
                }
                conditions.push(Condition {
                    name: text("type"),
                    status: text("status"),
                    reason: text("reason"),
                    message: text("message"),
                    since: text("lastTransitionTime").parse().ok(),
                    outdated: entry.integer("observedGeneration").is_some_and(|seen| Some(seen) < object.generation),
                    layout,
                });
            }
        }
        conditions
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }

    pub fn message_path(&self) -> FieldPath {
        FieldPath::of(self.layout).item("type", &self.name).key("message")
    }
}
