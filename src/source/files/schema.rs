//! Refuses manifests that the API server could not decode.
//!
//! The analyses read a field of the wrong type as unset, so such a manifest would otherwise look harmless.

use std::sync::LazyLock;

use k8s_openapi::api::admissionregistration::v1 as admission;
use k8s_openapi::api::{apps, batch, core, discovery, networking};
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::malformed::{self, Malformed};
use crate::model::{Catalog, GroupKind, Json, kinds};
use crate::source::intake::make_whole_numbers;

type Check = fn(&Value) -> Result<(), Malformed>;

static CHECKS: [(GroupKind, Check); 16] = [
    (kinds::MUTATING_WEBHOOKS, webhooks::<admission::MutatingWebhookConfiguration>),
    (kinds::VALIDATING_WEBHOOKS, webhooks::<admission::ValidatingWebhookConfiguration>),
    (kinds::POLICY, decodes::<admission::ValidatingAdmissionPolicy>),
    (kinds::POLICY_BINDING, decodes::<admission::ValidatingAdmissionPolicyBinding>),
    (kinds::API_SERVICE, decodes::<APIService>),
    (kinds::DEPLOYMENT, decodes::<apps::v1::Deployment>),
    (kinds::STATEFUL_SET, decodes::<apps::v1::StatefulSet>),
    (kinds::DAEMON_SET, decodes::<apps::v1::DaemonSet>),
    (kinds::REPLICA_SET, decodes::<apps::v1::ReplicaSet>),
    (kinds::REPLICATION_CONTROLLER, decodes::<core::v1::ReplicationController>),
    (kinds::JOB, decodes::<batch::v1::Job>),
    (kinds::CRON_JOB, decodes::<batch::v1::CronJob>),
    (kinds::POD, decodes::<core::v1::Pod>),
    (kinds::SERVICE, decodes::<core::v1::Service>),
    (kinds::ENDPOINT_SLICE, decodes::<discovery::v1::EndpointSlice>),
    (kinds::INGRESS, decodes::<networking::v1::Ingress>),
];

/// The fields that hold a quantity, or a map of them. A quantity may be written as a number.
const QUANTITIES: [&str; 5] = ["limits", "requests", "overhead", "sizeLimit", "divisor"];

static BUILTIN: LazyLock<Catalog> = LazyLock::new(Catalog::builtin);

pub fn builtin() -> &'static Catalog {
    &BUILTIN
}

pub fn is_builtin(kind: &GroupKind) -> bool {
    BUILTIN.get(kind).is_some()
}

/// Refuses a built-in kind in the wrong case or group, which would pass for a custom kind that no rule looks at.
pub fn check_type(kind: &GroupKind) -> Result<(), Malformed> {
    if is_builtin(kind) {
        return Ok(());
    }
    // The group of a custom kind always has a dot.
    let could_be_custom = |group| kind.group.contains('.') && kind.group != group;
    let mut namesakes = BUILTIN.iter().filter(|each| each.kind.kind.eq_ignore_ascii_case(&kind.kind));
    match namesakes.find(|each| !could_be_custom(each.kind.group.as_str())) {
        Some(meant) => Err(Malformed(format!(
            "no server has this apiVersion and kind; it has {} {}",
            meant.kind.api_version(meant.version()),
            meant.kind.kind
        ))),
        None => Ok(()),
    }
}

pub fn check(kind: &GroupKind, json: &str) -> Result<(), Malformed> {
    let Some((_, check)) = CHECKS.iter().find(|(checked, _)| checked == kind) else { return Ok(()) };
    let mut manifest: Value = malformed::parse("", json)?;
    if let Some(fields) = manifest.as_object_mut() {
        fields.retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind" | "status"));
    }
    make_whole_numbers(&mut manifest);
    forgive(&mut manifest, false);
    check(&manifest)
}

/// Rewrites what the server's decoder accepts and the Rust types do not.
fn forgive(value: &mut Value, is_quantity: bool) {
    match value {
        Value::Number(number) if is_quantity => *value = number.to_string().into(),
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(|item| forgive(item, false));
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for (key, field) in fields {
                match field {
                    Value::String(bundle) if key == "caBundle" => bundle.retain(|c| !matches!(c, '\r' | '\n')),
                    _ => forgive(field, is_quantity || QUANTITIES.contains(&key.as_str())),
                }
            }
        }
        _ => {}
    }
}

fn decodes<T: DeserializeOwned>(manifest: &Value) -> Result<(), Malformed> {
    malformed::parse::<T>("", &manifest.to_string()).map(drop)
}

/// Stricter than the rest, as `kubectl apply` is: one misplaced key changes what a webhook intercepts.
fn webhooks<T: DeserializeOwned + Serialize>(manifest: &Value) -> Result<(), Malformed> {
    let decoded: T = malformed::parse("", &manifest.to_string())?;
    // What a server wrote may have fields that are newer than these types.
    if manifest.text("metadata.uid").is_none()
        && let Some(path) = unknown_field(manifest, &serde_json::to_value(decoded).unwrap_or_default())
    {
        return Err(Malformed(format!("{} is not a known field", path.trim_start_matches('.'))));
    }
    for (index, webhook) in manifest.list("webhooks").iter().enumerate() {
        let one_of = |field: &str, value: Option<&str>, allowed: &[&str]| match value {
            Some(value) if !allowed.contains(&value) => {
                Err(Malformed(format!("webhooks[{index}].{field} must be one of {}", allowed.join(", "))))
            }
            _ => Ok(()),
        };
        one_of("failurePolicy", webhook.text("failurePolicy"), &["Fail", "Ignore"])?;
        one_of("matchPolicy", webhook.text("matchPolicy"), &["Equivalent", "Exact"])?;
        for rule in webhook.list("rules") {
            one_of("rules.scope", rule.text("scope"), &["*", "Cluster", "Namespaced"])?;
            for operation in rule.texts("operations") {
                one_of("rules.operations", Some(operation), &["*", "CREATE", "UPDATE", "DELETE", "CONNECT"])?;
            }
        }
        for selector in ["namespaceSelector", "objectSelector"] {
            for expression in webhook.at(selector).list("matchExpressions") {
                let field = format!("{selector}.matchExpressions.operator");
                one_of(&field, expression.text("operator"), &["In", "NotIn", "Exists", "DoesNotExist"])?;
            }
        }
    }
    Ok(())
}

/// The path of the first field that was written and did not survive decoding.
fn unknown_field(written: &Value, understood: &Value) -> Option<String> {
    match (written, understood) {
        (Value::Object(written), Value::Object(understood)) => written.iter().find_map(|(key, value)| {
            let below = understood.get(key).map_or(Some(String::new()), |known| unknown_field(value, known))?;
            Some(format!(".{}{below}", key.escape_debug()))
        }),
        (Value::Array(written), Value::Array(understood)) => (written.iter().zip(understood).enumerate())
            .find_map(|(index, (value, known))| Some(format!("[{index}]{}", unknown_field(value, known)?))),
        _ => None,
    }
}
