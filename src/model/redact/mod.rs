//! The one redactor: everything that is held, shown, shared or journalled passes through here.
//!
//! Nothing is judged by how secret it looks. What leaves the process must be on a list first:
//!
//! | Destination | What is listed |
//! | --- | --- |
//! | A snapshot | The fields that analyses, packs and the cluster's own expressions read |
//! | A diff, a source patch, a journalled edit | The fields that the plan names |
//! | A journal's copy of a deleted object | The kinds in [`may_be_copied`] |
//! | A URL, wherever it stands | Its scheme, host and port, and the parts that a protocol dictates |
//!
//! A listed field can be a whole `spec`, with a pod template or a manifest in it. So the places that Kubernetes
//! provides for credentials are emptied within listed fields too, whatever a list says.

mod text;

use serde_json::{Map, Value};

pub use text::{link, message, url, urls_in};

use super::{GroupKind, OMITTED, kinds};

const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// Where a value is going. Each holds less than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    /// Analyses read a controller's flags, and the probe needs an extension's whole URL.
    Memory,
    /// A private file. It keeps an extension's settings, which `undo` puts back.
    Journal,
    /// A terminal, a log, a script or a snapshot.
    Output,
}

/// Appliers keep the manifest that they last sent in an annotation, secrets and all.
pub fn is_appliers_copy(annotation: &str) -> bool {
    const MARKS: [&str; 6] = [
        "last-applied",
        "lastApplied",
        "last-handled",
        "kapp.k14s.io/original",
        "objectset.rio.cattle.io/applied",
        "configmanagement.gke.io/declared-config",
    ];
    MARKS.iter().any(|mark| annotation.contains(mark))
}

/// Whether a journal may hold a whole object of this kind. These register extensions or rules, and their schemas
/// are known. Any field of any other kind could be a password.
pub fn may_be_copied(kind: &GroupKind) -> bool {
    let known = [kinds::API_SERVICE, kinds::DISRUPTION_BUDGET, kinds::EXTENSION_CONFIG, kinds::NAMESPACE];
    kind.group == kinds::POLICY.group || known.contains(kind)
}

/// Redacts an object of this kind, or its body.
pub fn object(kind: &GroupKind, fields: &mut Map<String, Value>, destination: Destination) {
    Position::root(kind, destination).redact_fields(fields);
}

/// A redacted copy of the value that `keys` lead to in an object of this kind. A list on the way has no key.
pub fn field(kind: &GroupKind, keys: &[&str], value: &Value, destination: Destination) -> Value {
    let mut position = Position::root(kind, destination);
    for key in keys {
        position = position.enter(key);
    }
    let mut value = value.clone();
    position.redact(&mut value);
    value
}

/// Leaves out the value of each annotation that is not listed, also in the templates that the object embeds.
pub fn unlisted_annotations(value: &mut Value, is_listed: &dyn Fn(&str) -> bool) {
    match value {
        Value::Object(fields) => {
            if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
                for (key, value) in annotations {
                    if !is_listed(key) {
                        *value = OMITTED.into();
                    }
                }
            }
            for inner in fields.values_mut() {
                unlisted_annotations(inner, is_listed);
            }
        }
        Value::Array(items) => {
            for item in items {
                unlisted_annotations(item, is_listed);
            }
        }
        _ => {}
    }
}

/// What the keys on the way to a value say about it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Content {
    /// The top of an object, or of a manifest within one.
    Object,
    Secret,
    Spec,
    Ordinary,
    /// Labels, selectors and field sets: the keys are the user's, so they mean nothing here.
    Names,
    Annotations,
    /// Text by a person, such as a policy's message. Its links are no credentials.
    Prose,
    Address,
    HttpGet,
    /// A field that is named like an environment. It may also just name one, as in `environment: production`.
    Environment,
    /// Environment variables, headers or settings: the names stay and the values go.
    Variables,
    Withheld,
}

#[derive(Clone, Copy)]
struct Position {
    content: Content,
    /// Controllers quote the URLs that they failed to call in their status, and findings quote the status.
    in_status: bool,
    destination: Destination,
}

impl Position {
    fn root(kind: &GroupKind, destination: Destination) -> Position {
        let content = if *kind == kinds::SECRET { Content::Secret } else { Content::Object };
        Position { content, in_status: false, destination }
    }

    fn enter(self, key: &str) -> Position {
        let in_status = self.in_status || (self.content == Content::Object && key == "status");
        Position { content: self.content_of(key), in_status, ..self }
    }

    fn content_of(self, key: &str) -> Content {
        let leaves = self.destination > Destination::Memory;
        match (self.content, key) {
            (Content::Withheld | Content::Names, _) => self.content,
            (Content::Secret, _) if SECRET_FIELDS.contains(&key) => Content::Withheld,
            (Content::Annotations, _) if is_appliers_copy(key) => Content::Withheld,
            (Content::Annotations, _) => Content::Prose,
            (Content::Environment | Content::Variables, _) => Content::Variables,
            (Content::Object, "spec") => Content::Spec,
            (Content::Spec, "settings") if self.destination == Destination::Output => Content::Variables,
            (Content::Spec, "settings") if self.destination == Destination::Journal => Content::Names,
            (_, "labels" | "matchLabels" | "selector" | "nodeSelector" | "managedFields" | "sysctls") => Content::Names,
            (_, "annotations") => Content::Annotations,
            _ if is_environment(key) => Content::Environment,
            _ if !leaves => Content::Ordinary,
            (Content::HttpGet, "path") | (_, "args" | "arguments" | "command" | "publicDer") => Content::Withheld,
            _ if key.ends_with("Args") => Content::Withheld,
            _ if key == "headers" || key.ends_with("Headers") => Content::Variables,
            (_, "httpGet") => Content::HttpGet,
            (_, "url") => Content::Address,
            (_, "message" | "messageExpression" | "expression" | "valueExpression") => Content::Prose,
            _ => Content::Ordinary,
        }
    }

    fn redact(self, value: &mut Value) {
        match (self.content, &mut *value) {
            (Content::Names, _) | (_, Value::Null) => {}
            (Content::Withheld, _) => *value = OMITTED.into(),
            (Content::Environment, Value::String(text)) if !text.contains('=') => {}
            (Content::Environment, Value::Bool(_) | Value::Number(_)) => {}
            (Content::Environment, _) => Position { content: Content::Variables, ..self }.redact(value),
            (_, Value::Object(fields)) => self.redact_fields(fields),
            (_, Value::Array(items)) => {
                for item in items {
                    self.redact_item(item);
                }
            }
            (Content::Variables, _) => *value = OMITTED.into(),
            (_, Value::String(text)) => self.redact_text(text),
            _ => {}
        }
    }

    fn redact_fields(mut self, fields: &mut Map<String, Value>) {
        let is_secret = fields.get("kind").is_some_and(|kind| kind == "Secret");
        if is_secret && self.content != Content::Variables {
            self.content = Content::Secret;
        }
        for (key, value) in fields {
            self.enter(key).redact(value);
        }
    }

    fn redact_item(self, item: &mut Value) {
        let Value::Object(fields) = item else { return self.redact(item) };
        if self.content == Content::Variables {
            // A variable's name, and the names of the objects that it is taken from, are no credentials.
            for (key, value) in fields {
                if !(key == "name" || is_reference(key)) {
                    self.redact(value);
                }
            }
            return;
        }
        // A list of names and values is an environment, whatever its field is called.
        if self.destination > Destination::Memory
            && fields.contains_key("name")
            && let Some(value) = fields.get_mut("value")
        {
            *value = OMITTED.into();
        }
        self.redact_fields(fields);
    }

    fn redact_text(self, text: &mut String) {
        if self.destination == Destination::Memory && !self.in_status {
            return;
        }
        match self.content {
            Content::Address => *text = url(text),
            _ if !text.contains("://") => {}
            Content::Prose if !self.in_status => *text = text::prose(text),
            _ => *text = urls_in(text),
        }
    }
}

/// `env`, `extraEnv`, `envVars`, `environment`, `extra_env`; but neither `envoy` nor `envFrom`.
fn is_environment(key: &str) -> bool {
    // Every key of every object comes here, and on so short a text this is quicker than `contains`.
    let has_the_letters = key.as_bytes().windows(2).any(|pair| pair == b"nv");
    if !has_the_letters || is_reference(key) {
        return false;
    }
    let mut words = String::new();
    for character in key.chars() {
        if character.is_ascii_uppercase() {
            words.push('_');
        }
        words.push(character.to_ascii_lowercase());
    }
    words.split(['_', '-']).any(|word| matches!(word, "env" | "envs" | "envvars" | "environment"))
}

fn is_reference(key: &str) -> bool {
    ["Ref", "Refs", "From", "Name", "Selector"].iter().any(|ending| key.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(value: &Value, destination: Destination) -> Value {
        field(&GroupKind::new("example.com", "Widget"), &[], value, destination)
    }

    #[test]
    fn secrets_environments_and_copies_are_not_even_held() {
        let specs = [
            json!({"manifests": [{"kind": "Secret", "data": {"a": "HIDDEN"}, "stringData": {"a": "HIDDEN"}}]}),
            json!({"containers": [{"env": [{"name": "A", "value": "HIDDEN"}]}]}),
            json!({"extraEnvVars": [{"key": "HIDDEN", "val": "HIDDEN"}], "extra_env": "A=HIDDEN"}),
            json!({"environment": ["A=HIDDEN"], "envs": {"A": "HIDDEN", "name": "HIDDEN", "B": {"value": "HIDDEN"}}}),
            json!({"template": {"metadata": {"annotations": {"banzaicloud.com/last-applied": "HIDDEN"}}}}),
        ];
        for spec in specs {
            let held = redacted(&json!({"spec": spec}), Destination::Memory);
            assert!(!held.to_string().contains("HIDDEN"), "{held}");
        }
    }

    #[test]
    fn command_lines_probes_and_urls_are_held_and_do_not_leave() {
        let specs = [
            json!({"args": ["--password=HIDDEN"], "extraArgs": {"a": "HIDDEN"}, "exec": {"command": ["HIDDEN"]}}),
            json!({"httpGet": {"path": "/?t=HIDDEN", "httpHeaders": [{"name": "A", "value": "HIDDEN"}]}}),
            json!({"parameters": [{"name": "A", "value": {"nested": "HIDDEN"}}]}),
            json!({"url": "https://me:HIDDEN@host/HIDDEN?t=HIDDEN", "address": "https://host/HIDDEN"}),
            json!({"annotations": {"dsn": "postgres://me:HIDDEN@host/db"}}),
        ];
        for spec in specs {
            let object = json!({"spec": spec});
            assert_eq!(redacted(&object, Destination::Memory), object);
            for destination in [Destination::Journal, Destination::Output] {
                assert!(!redacted(&object, destination).to_string().contains("HIDDEN"), "{object}");
            }
        }
    }

    #[test]
    fn what_only_resembles_a_place_for_credentials_stays() {
        let object = json!({
            "metadata": {"labels": {"env": "prod", "command": "a"}, "annotations": {"docs": "https://example.com/a"}},
            "spec": {
                "selector": {"env": "prod"}, "envoy": {"image": "a"}, "envFrom": [{"secretRef": {"name": "a"}}],
                "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}],
                "environment": "production", "providerID": "aws:///zone/instance", "url": "https://host:9443/",
                "validations": [{"message": "see https://example.com/rules"}],
            },
        });
        assert_eq!(redacted(&object, Destination::Output), object);
    }

    #[test]
    fn a_field_is_redacted_as_it_would_be_within_its_object() {
        let hidden = json!("HIDDEN");
        assert_eq!(field(&kinds::SECRET, &["data", "key"], &hidden, Destination::Journal), OMITTED);
        assert_eq!(field(&kinds::POD, &["spec", "containers", "env", "value"], &hidden, Destination::Journal), OMITTED);
        let setting = ["spec", "settings", "token"];
        assert_eq!(field(&kinds::EXTENSION_CONFIG, &setting, &hidden, Destination::Output), OMITTED);
        assert_eq!(field(&kinds::EXTENSION_CONFIG, &setting, &hidden, Destination::Journal), hidden);
    }
}
