//! The single-owner policy: an owner label changes only in a write that says so, by someone who may.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::kinds::{Kind, PolicyBinding};
use crate::model::names::{is_dns_label, is_label_key};
use crate::model::{Object, ObjectRef, kinds};
use crate::packs::ownership::{Installer, Mark, Ownership, Place};
use crate::plan::RESOURCE_VERSION;

/// The annotation that holds a hand-over's ticket.
pub const HANDOVER: &str = "extguard.dev/handover";
/// The label that makes the policy refuse a dry run, and so shows that it is in force.
pub const PROBE: &str = "extguard.dev/probe";
/// The annotations in which a policy names the labels that it guards.
pub const GUARDED: &str = "extguard.dev/owner-label";
pub const GUARDED_KIND: &str = "extguard.dev/owner-kind-label";
/// The installer that is guarded unless another is asked for.
pub const DEFAULT_INSTALLER: &str = "olm";
const NAME: &str = "extguard-single-owner";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Refuse the write
    Deny,
    /// Let it through, and warn the writer
    Warn,
    /// Let it through, and note it in the audit log only
    Audit,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Mode::Deny => "deny",
            Mode::Warn => "warn",
            Mode::Audit => "audit",
        }
    }

    pub fn of(binding: &Object) -> Mode {
        let actions = PolicyBinding::parse(binding).map(|binding| binding.actions).unwrap_or_default();
        let has = |action: &str| actions.iter().any(|each| each == action);
        [("Deny", Mode::Deny), ("Warn", Mode::Warn)].into_iter().find(|(it, _)| has(it)).map_or(Mode::Audit, |it| it.1)
    }

    fn actions(self) -> Value {
        match self {
            Mode::Deny => json!(["Deny", "Audit"]),
            Mode::Warn => json!(["Warn", "Audit"]),
            Mode::Audit => json!(["Audit"]),
        }
    }
}

/// What is known of an installed policy.
#[derive(Debug, serde::Serialize)]
pub struct Status {
    pub name: String,
    pub label: String,
    /// `None` without a binding.
    pub mode: Option<Mode>,
    /// What a dry-run write has shown, if one could be made.
    pub enforced: Option<bool>,
    /// Why it is not known to be enforced.
    pub note: String,
}

/// The policy for one pair of labels. Only valid label keys get in, and those can hold nothing that CEL would obey.
#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    pub label: String,
    kind_label: Option<String>,
    /// The annotation that names the release which an owner works through, and what that is called.
    driven: Option<(String, String)>,
}

impl Policy {
    pub fn for_installer(ownership: &Ownership, installer: &Installer) -> Result<Policy, String> {
        let (name, kind) = guarded_marks(installer).ok_or_else(|| {
            format!("{} does not name its owners in a label of their own, so no policy can guard them", installer.name)
        })?;
        let mut policy = Policy::new(&name.key, kind.map(|mark| mark.key.as_str()))?;
        if installer.name == DEFAULT_INSTALLER {
            policy.name = NAME.into();
        } else if is_dns_label(&installer.name) {
            policy.name = format!("{NAME}-{}", installer.name);
        }
        let same_name = installer.drives.as_ref().filter(|it| it.name.iter().all(|form| form.is_just("name")));
        let driven = same_name.and_then(|drives| ownership.installer(&drives.installer));
        if let Some((driven, mark)) = driven.and_then(|driven| Some((driven, driven.marks.first()?)))
            && mark.place == Place::Annotation
        {
            policy.driven = Some((checked(&mark.key)?, driven.title.clone()));
        }
        Ok(policy)
    }

    /// An installer's own label gets that installer's policy, which is the one that `transfer` writes tickets for.
    pub fn for_label(ownership: &Ownership, label: &str, kind_label: Option<&str>) -> Result<Policy, String> {
        let is_its = |installer: &Installer| {
            guarded_marks(installer).is_some_and(|(name, kind)| {
                name.key == label && kind_label.is_none_or(|key| kind.is_some_and(|mark| mark.key == key))
            })
        };
        match ownership.installers.iter().find(|installer| is_its(installer)) {
            Some(installer) => Policy::for_installer(ownership, installer),
            None => Policy::new(label, kind_label),
        }
    }

    fn new(label: &str, kind_label: Option<&str>) -> Result<Policy, String> {
        let kind_label = kind_label.map(checked).transpose()?;
        Ok(Policy {
            name: format!("{NAME}-{}", digest(&format!("{label} {}", kind_label.as_deref().unwrap_or_default()))),
            label: checked(label)?,
            kind_label,
            driven: None,
        })
    }

    /// The policy, then its bindings. They spell out the server's defaults, so that they compare equal once stored.
    pub fn manifests(&self, mode: Mode) -> Vec<Value> {
        let object = |kind: &str, name: &str, spec: Value| {
            let mut metadata = json!({"name": name, "annotations": {GUARDED: self.label}});
            if let Some(key) = &self.kind_label {
                metadata["annotations"][GUARDED_KIND] = json!(key);
            }
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
        };
        let binding = json!({"policyName": self.name, "validationActions": mode.actions()});
        let mut manifests = vec![
            object(&kinds::POLICY.kind, &self.name, self.spec(&self.probe_message())),
            object(&kinds::POLICY_BINDING.kind, &self.name, binding),
        ];
        // No client sees an audit, so the probe alone is answered with a warning.
        if mode == Mode::Audit {
            let probes = json!({"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": having(PROBE)});
            let spec = json!({"policyName": self.name, "validationActions": ["Warn"], "matchResources": probes});
            manifests.push(object(&kinds::POLICY_BINDING.kind, &format!("{}-probe", self.name), spec));
        }
        manifests
    }

    /// What this very version of the policy answers to a probe.
    pub fn probe_message(&self) -> String {
        format!("{} {} is in force", self.name, digest(&self.spec("").to_string()))
    }

    fn spec(&self, probe_message: &str) -> Value {
        let read = |object: &str, map: &str, key: Option<&String>| {
            key.map_or("''".into(), |key| format!("{object}.metadata.?{map}[?'{key}'].orValue('')"))
        };
        let mut variables = Vec::new();
        let mut define =
            |name: &str, expression: String| variables.push(json!({"name": name, "expression": expression}));
        for (age, object) in [("old", "oldObject"), ("new", "object")] {
            define(&format!("{age}Name"), read(object, "labels", Some(&self.label)));
            define(&format!("{age}Kind"), read(object, "labels", self.kind_label.as_ref()));
            define(&format!("{age}Release"), read(object, "annotations", self.driven.as_ref().map(|(key, _)| key)));
        }
        define(
            "relabelled",
            "variables.newName != variables.oldName || \
             (variables.oldKind != '' && variables.newKind != variables.oldKind)"
                .into(),
        );
        define(
            "moved",
            "variables.oldName != '' && (variables.relabelled || \
             !(variables.newRelease in ['', variables.oldRelease, variables.newName]))"
                .into(),
        );
        define(
            "ticket",
            "variables.oldKind + '/' + variables.oldName + '>' + variables.newKind + '/' + variables.newName + \
             '@' + oldObject.metadata.?resourceVersion.orValue('')"
                .into(),
        );
        let owner =
            |age: &str| format!("(variables.{age}Kind == '' ? '' : variables.{age}Kind + '/') + variables.{age}Name");
        // A JSON string is a CEL string.
        let release = json!(format!("{} ", self.driven.as_ref().map_or("release", |(_, title)| title)));
        define(
            "denial",
            format!(
                "'it is owned by ' + {} + ', and this write would ' + (variables.newName == '' ? 'leave it without an \
                 owner' : 'give it to ' + (variables.relabelled ? {} : {release} + variables.newRelease))",
                owner("old"),
                owner("new"),
            ),
        );

        let validation = |expression: String, ending: &str| {
            let message = format!("variables.denial + '{ending}'");
            json!({"expression": expression, "messageExpression": message, "reason": "Forbidden"})
        };
        let tickets = read("object", "annotations", Some(&HANDOVER.to_owned()));
        let probe = read("object", "labels", Some(&PROBE.to_owned()));
        let rule = |groups: Value, resources: Value| json!({"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": ["UPDATE"], "scope": "*"});
        json!({
            "failurePolicy": "Fail",
            "matchConstraints": {
                "matchPolicy": "Equivalent",
                "namespaceSelector": {},
                "objectSelector": having(&self.label),
                // Subresources too: several kinds store labels that are sent to /status.
                "resourceRules": [rule(json!(["*"]), json!(["*/*"]))],
                // Controllers copy labels to these, and would stall after every hand-over.
                "excludeResourceRules": [
                    rule(json!([""]), json!(["endpoints"])),
                    rule(json!(["discovery.k8s.io"]), json!(["endpointslices"])),
                    rule(json!(["apps"]), json!(["replicasets"])),
                ],
            },
            "variables": variables,
            "validations": [
                {
                    "expression": format!("{probe} != '{}' || !request.dryRun", self.name),
                    "message": probe_message,
                    "reason": "Forbidden",
                },
                validation(
                    format!("!variables.moved || variables.ticket in {tickets}.split(',')"),
                    "; use kubectl extguard owners transfer or release",
                ),
                validation(
                    "!variables.moved || authorizer.requestResource.check('transfer').allowed()".into(),
                    "; that takes the RBAC verb \"transfer\" on it",
                ),
            ],
            "auditAnnotations": [{"key": "handover", "valueExpression": "variables.moved ? string(variables.ticket) : ''"}],
        })
    }
}

/// Whether this is one of the policies, or one of their bindings.
pub fn is_ours(id: &ObjectRef) -> bool {
    id.name.starts_with(NAME)
}

/// The value of [`HANDOVER`] that lets `before` become `after`: one ticket for each owner label that it has.
pub fn ticket(ownership: &Ownership, before: &Object, after: &Object) -> Option<String> {
    let tickets = ownership.installers.iter().filter_map(|installer| {
        let (name, kind) = guarded_marks(installer)?;
        before.label(&name.key).filter(|name| !name.is_empty())?;
        let [from, to] = [before, after].map(|object| {
            let kind = kind.and_then(|mark| object.label(&mark.key)).unwrap_or_default();
            format!("{kind}/{}", object.label(&name.key).unwrap_or_default())
        });
        (installer.hand_over || from != to).then(|| format!("{from}>{to}@{RESOURCE_VERSION}"))
    });
    Some(tickets.collect::<Vec<String>>().join(",")).filter(|tickets| !tickets.is_empty())
}

/// The labels that hold an owner's name and kind.
fn guarded_marks(installer: &Installer) -> Option<(&Mark, Option<&Mark>)> {
    let is_label = |mark: &&Mark| mark.place == Place::Label && !mark.key.ends_with('*');
    Some((installer.marks.first().filter(is_label)?, installer.mark_of("kind").filter(is_label)))
}

fn having(label: &str) -> Value {
    json!({"matchExpressions": [{"key": label, "operator": "Exists"}]})
}

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

fn checked(key: &str) -> Result<String, String> {
    if is_label_key(key) { Ok(key.to_owned()) } else { Err(format!("{key:?} is not a label key")) }
}
