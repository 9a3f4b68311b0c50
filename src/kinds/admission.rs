//! Webhook configurations, admission policies and their bindings, as they are written. `admission` applies the
//! server's defaults, and matches requests against them.

use super::{ClientConfig, Kind, fields};
use crate::model::{GroupKind, LabelSelector, Text, kinds};

fields! {
    /// Mutating or validating.
    pub struct WebhookConfiguration {
        pub webhooks: Vec<WebhookEntry> = "webhooks",
    }

    pub struct WebhookEntry {
        pub name: Text = "name",
        pub failure_policy: Option<Text> = "failurePolicy",
        pub timeout_seconds: Option<i64> = "timeoutSeconds",
        pub client: ClientConfig = "clientConfig",
        pub rules: Vec<Rule> = "rules",
        pub matches: MatchResources = "",
        pub conditions: Vec<Expression> = "matchConditions",
    }

    /// What webhooks, policies and bindings have in common. Their rules differ in the name of the field.
    pub struct MatchResources {
        pub excluded: Vec<Rule> = "excludeResourceRules",
        pub match_policy: Option<Text> = "matchPolicy",
        pub namespaces: LabelSelector = "namespaceSelector",
        pub objects: LabelSelector = "objectSelector",
    }

    pub struct Rule {
        pub operations: Vec<Text> = "operations",
        pub groups: Vec<Text> = "apiGroups",
        pub versions: Vec<Text> = "apiVersions",
        pub resources: Vec<Text> = "resources",
        pub names: Vec<Text> = "resourceNames",
        pub scope: Option<Text> = "scope",
    }

    /// A match condition or a variable, which has a name; or a validation, which may have a message.
    pub struct Expression {
        pub name: Option<Text> = "name",
        pub message: Option<Text> = "message",
        pub source: Text = "expression",
    }

    /// Validating or mutating. A mutating one has no validations.
    pub struct AdmissionPolicy {
        pub failure_policy: Option<Text> = "spec.failurePolicy",
        pub parameter_kind: Option<ParameterKind> = "spec.paramKind",
        pub rules: Vec<Rule> = "spec.matchConstraints.resourceRules",
        pub matches: MatchResources = "spec.matchConstraints",
        pub variables: Vec<Expression> = "spec.variables",
        pub conditions: Vec<Expression> = "spec.matchConditions",
        pub validations: Vec<Expression> = "spec.validations",
    }

    pub struct ParameterKind {
        pub api_version: Text = "apiVersion",
        pub kind: Text = "kind",
    }

    pub struct PolicyBinding {
        pub policy: Text = "spec.policyName",
        pub actions: Vec<Text> = "spec.validationActions",
        pub rules: Vec<Rule> = "spec.matchResources.resourceRules",
        pub matches: MatchResources = "spec.matchResources",
        pub parameter: Option<ParameterReference> = "spec.paramRef",
    }

    pub struct ParameterReference {
        pub name: Text = "name",
        pub namespace: Text = "namespace",
        pub selector: LabelSelector = "selector",
        pub not_found_action: Option<Text> = "parameterNotFoundAction",
    }
}

impl Kind for WebhookConfiguration {
    const KINDS: &[GroupKind] = &[kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS];
}

impl Kind for AdmissionPolicy {
    const KINDS: &[GroupKind] = &[kinds::POLICY, kinds::MUTATING_POLICY];
}

impl Kind for PolicyBinding {
    const KINDS: &[GroupKind] = &[kinds::POLICY_BINDING, kinds::MUTATING_POLICY_BINDING];
}
