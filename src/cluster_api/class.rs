//! A ClusterClass, and the handlers that it calls by name.

use super::{Condition, Hook, Stuck};
use crate::model::{Json, Object};
use crate::plan::FieldPath;

/// The fields of a patch's `external`: two were renamed in `v1beta2`.
const PATCH_FIELDS: [(&str, &Hook); 5] = [
    ("discoverVariablesExtension", &Hook::DISCOVER_VARIABLES),
    ("generateExtension", &Hook::GENERATE_PATCHES),
    ("generatePatchesExtension", &Hook::GENERATE_PATCHES),
    ("validateExtension", &Hook::VALIDATE_TOPOLOGY),
    ("validateTopologyExtension", &Hook::VALIDATE_TOPOLOGY),
];
const UPGRADE_FIELD: &str = "spec.upgrade.external.generateUpgradePlanExtension";

/// Nothing checks at admission that the handler exists.
#[derive(Debug)]
pub struct Reference {
    pub handler: String,
    pub hook: &'static Hook,
    pub field: FieldPath,
}

#[derive(Debug)]
pub struct Class {
    pub references: Vec<Reference>,
    pub stuck: Option<Stuck>,
}

impl Class {
    pub fn of(object: &Object) -> Class {
        let mut references = Vec::new();
        let mut add = |handler: Option<&str>, hook, field| {
            let handler = handler.filter(|name| !name.is_empty());
            references.extend(handler.map(|handler| Reference { handler: handler.to_owned(), hook, field }));
        };
        for patch in object.json().list("spec.patches") {
            let path = FieldPath::of("spec.patches").item("name", patch.text("name").unwrap_or_default());
            for (field, hook) in PATCH_FIELDS {
                add(patch.at("external").text(field), hook, path.clone().key("external").key(field));
            }
        }
        add(object.json().text(UPGRADE_FIELD), &Hook::GENERATE_UPGRADE_PLAN, FieldPath::of(UPGRADE_FIELD));
        let conditions = Condition::all(object);
        let variables = conditions.iter().find(|each| matches!(&*each.name, "VariablesReady" | "VariablesReconciled"));
        Class { references, stuck: variables.and_then(Stuck::read) }
    }
}
