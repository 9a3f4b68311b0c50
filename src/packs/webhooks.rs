//! The `webhooks` section: who registers, fills in and rewrites webhook configurations. See `docs/packs-webhooks.md`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Serialize};

use super::deletion::{Controller, Test};
use super::fields::Fields;
use super::matches_pattern;
use crate::model::{GroupKind, Labels, Object, ObjectRef, Path, kinds};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhooks {
    pub programs: Vec<Program>,
    pub enforcers: Vec<Enforcer>,
}

impl Webhooks {
    pub fn extend(&mut self, other: Webhooks) {
        self.programs.extend(other.programs);
        self.enforcers.extend(other.enforcers);
    }

    /// What must be kept of the objects that webhooks are made from.
    pub fn fields(&self) -> Vec<Fields> {
        let templates = self.programs.iter().flat_map(|program| &program.assumes);
        templates.filter_map(|template| template.for_each.as_ref()).map(ForEach::fields).collect()
    }
}

/// A program, and the webhook configurations that are its own.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Program {
    pub by: Controller,
    pub configurations: Signs,
    /// It creates them itself, so that its manifests do not hold them.
    #[serde(default)]
    pub registers: bool,
    /// Another workload answers the webhooks, so that their backend does not show that this one is there.
    #[serde(default)]
    pub served_by_others: bool,
    pub rewrites: Option<Rewrites>,
    /// How to change a field for good, as a clause in the imperative.
    #[serde(default)]
    pub settings: BTreeMap<Field, String>,
    /// Tests on its workload. One that fails switches `assumes` off.
    #[serde(default)]
    pub when: Vec<Test>,
    #[serde(default)]
    pub assumes: Vec<Template>,
}

impl Program {
    pub fn setting(&self, field: Field) -> Option<&str> {
        self.settings.get(&field).or(self.settings.get(&Field::Other)).map(String::as_str)
    }
}

/// Recognises objects. Any one sign is enough.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    /// `*` ends a prefix.
    pub names: Vec<String>,
    pub labels: Vec<Labels>,
    /// Annotation keys; `*` ends a prefix.
    pub annotations: Vec<String>,
}

impl Signs {
    pub fn are_on(&self, object: &Object) -> bool {
        let has_all = |labels: &Labels| labels.iter().all(|(key, value)| object.label(key) == Some(value));
        let has_annotation = |pattern: &String| object.annotations.keys().any(|key| matches_pattern(pattern, key));
        self.names.iter().any(|pattern| matches_pattern(pattern, &object.id.name))
            || self.labels.iter().any(|labels| !labels.is_empty() && has_all(labels))
            || self.annotations.iter().any(has_annotation)
    }
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rewrites {
    pub when: Moment,
    /// Empty for the whole list of webhooks.
    #[serde(default)]
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Moment {
    /// It watches the configuration.
    AtOnce,
    Periodically,
    AtStart,
}

impl Moment {
    /// Ends the sentence "it will put this back …".
    pub fn words(self) -> &'static str {
        match self {
            Moment::AtOnce => "as soon as it sees it",
            Moment::Periodically => "within minutes",
            Moment::AtStart => "when it next starts",
        }
    }
}

/// A field of a webhook's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    NamespaceSelector,
    MatchConditions,
    ObjectSelector,
    FailurePolicy,
    Rules,
    TimeoutSeconds,
    ClientConfig,
    /// Any field that is not listed, or the entry as a whole.
    Other,
}

impl Field {
    pub fn named(key: &str) -> Field {
        serde_json::from_value(key.into()).unwrap_or(Field::Other)
    }

    pub fn key(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// A webhook that the program registers, or what it fills into one that its manifests hold.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Template {
    #[serde(rename = "type")]
    phase: Phase,
    configuration: String,
    /// The webhook's name. The default is that of the configuration.
    name: Option<String>,
    /// In the program's namespace. A webhook that is only filled in has its own.
    pub service: Option<ServicePort>,
    #[serde(default)]
    pub sets: Entry,
    pub for_each: Option<ForEach>,
    pub config_map: Option<ConfigMap>,
}

impl Template {
    pub fn configuration(&self) -> ObjectRef {
        match self.phase {
            Phase::Mutating => kinds::MUTATING_WEBHOOKS.object("", &self.configuration),
            Phase::Validating => kinds::VALIDATING_WEBHOOKS.object("", &self.configuration),
        }
    }

    pub fn name(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.configuration)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Phase {
    Mutating,
    Validating,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServicePort {
    pub name: String,
    pub port: i64,
}

/// Fields of a webhook's entry, as Kubernetes writes them. `{namespace}` stands for the program's namespace.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Entry {
    pub failure_policy: Option<FailurePolicy>,
    pub rules: Vec<Rule>,
    namespace_selector: Option<LabelSelector>,
    object_selector: Option<LabelSelector>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub enum FailurePolicy {
    Fail,
    Ignore,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    operations: Vec<Operation>,
    api_groups: Vec<String>,
    #[serde(default = "any_version")]
    api_versions: Vec<String>,
    resources: Vec<String>,
}

fn any_version() -> Vec<String> {
    vec!["*".to_owned()]
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    Any,
}

/// The objects, such as policies, for each of which the program registers a webhook.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ForEach {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    #[serde(default)]
    pub when: Vec<Test>,
    /// Where the object lists whole webhook entries.
    pub entries: Option<Path>,
    /// Where the object holds single fields of the entry.
    #[serde(default)]
    pub copies: BTreeMap<Field, Path>,
    pub kind_rules: Option<KindRules>,
    /// The webhook for an object in a namespace selects only that namespace.
    #[serde(default)]
    pub own_namespace: bool,
}

impl ForEach {
    fn fields(&self) -> Fields {
        let mut keep: Vec<Path> = self.entries.iter().chain(self.copies.values()).cloned().collect();
        keep.extend(self.when.iter().flat_map(Test::paths).cloned());
        if let Some(rules) = &self.kind_rules {
            keep.extend(rules.matches.iter().map(|path| rules.at.join(path)));
        }
        Fields { kinds: self.kinds.clone(), keep, for_manifests: true, ..Fields::default() }
    }
}

/// For an object whose rules name kinds, where a webhook's name resources.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindRules {
    /// The object's rules.
    pub at: Path,
    /// A rule counts if it has one of these keys.
    pub having: Vec<String>,
    /// Within a rule: maps with `kinds`, and perhaps `operations`.
    pub matches: Vec<Path>,
    /// For a map without `operations`.
    pub operations: Vec<Operation>,
}

/// A ConfigMap in the program's namespace, whose values take the place of what the template sets.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigMap {
    pub is: Signs,
    /// Each holds JSON: a map of fields, or the one field that the key is named after.
    pub keys: Vec<String>,
}

/// A managed control plane that makes every webhook spare its own namespaces.
#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Enforcer {
    pub name: String,
    /// Labels by which `kube-system` shows that the cluster has it.
    pub marks: Labels,
    /// The namespace labels that it makes webhooks spare.
    pub spares: Labels,
    /// A label or annotation that is `true` on the configurations that it leaves alone.
    pub unless: Option<String>,
}
