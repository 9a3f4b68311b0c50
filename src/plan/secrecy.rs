//! What of a plan may be shown and journalled, and what its user must be told about the rest.

use std::sync::LazyLock;

use serde_json::Value;

use super::{Action, Change, FieldPath, Plan, Safety, Segment};
use crate::model::prose::{kubectl, listing};
use crate::model::redact::{self, Destination};
use crate::model::{Object, ObjectRef, Snapshot};
use crate::packs::Packs;

/// The value at `path` of `object`, as it may be shown.
pub fn withhold(object: &ObjectRef, path: &FieldPath, value: &Value) -> Value {
    redacted(object, path, value, Destination::Output)
}

/// The change as it may be shown.
pub fn withhold_change(object: &ObjectRef, change: &Change) -> Change {
    redacted_change(object, change, Destination::Output)
}

/// The change as a journal may hold it.
pub fn journalled_change(object: &ObjectRef, change: &Change) -> Change {
    redacted_change(object, change, Destination::Journal)
}

fn redacted_change(object: &ObjectRef, change: &Change, destination: Destination) -> Change {
    Change {
        path: change.path.clone(),
        before: change.before.as_ref().map(|value| redacted(object, &change.path, value, destination)),
        after: change.after.as_ref().map(|value| redacted(object, &change.path, value, destination)),
    }
}

fn redacted(object: &ObjectRef, path: &FieldPath, value: &Value, destination: Destination) -> Value {
    let mut keys = Vec::new();
    for segment in &path.0 {
        if let Segment::Key(key) = segment {
            keys.push(key.as_str());
        }
    }
    redact::field(&object.group_kind(), &keys, value, destination)
}

fn may_be_journalled(object: &ObjectRef, path: &FieldPath, value: &Value) -> bool {
    redacted(object, path, value, Destination::Journal) == *value
}

/// The body that would bring the object back, if a journal may hold all of it but [`unsaved_annotations`]. Without any
/// other part it would be of no use.
pub fn copy_for_journal(object: &ObjectRef, live: &Value) -> Option<Value> {
    const SET_BY_SERVER: [&str; 6] =
        ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];
    if !redact::may_be_copied(&object.group_kind()) {
        return None;
    }
    let mut body = live.clone();
    FieldPath::of("status").set(&mut body, None);
    for key in SET_BY_SERVER {
        FieldPath::of("metadata").key(key).set(&mut body, None);
    }
    // An applier's copy may be older than the object, so it is judged by itself. The object works without it.
    let mut harmless_copies = Vec::new();
    for (key, copy) in live["metadata"]["annotations"].as_object().into_iter().flatten() {
        if !redact::is_appliers_copy(key) {
            continue;
        }
        FieldPath::annotation(key).set(&mut body, None);
        let manifest: Value = serde_json::from_str(copy.as_str().unwrap_or_default()).unwrap_or_default();
        if manifest.is_object()
            && may_be_journalled(object, &FieldPath::default(), &manifest)
            && unsaved_annotations(object, &manifest).is_empty()
        {
            harmless_copies.push((key, copy));
        }
    }
    for key in unsaved_annotations(object, live) {
        FieldPath::annotation(&key).set(&mut body, None);
    }
    if !may_be_journalled(object, &FieldPath::default(), &body) {
        return None;
    }
    for (key, copy) in harmless_copies {
        FieldPath::annotation(key).set(&mut body, Some(copy.clone()));
    }
    Some(body)
}

/// The annotations that a copy of this body goes without, apart from appliers' copies. Anyone may put anything in an
/// annotation, so only switches and those that a built-in pack lists are kept.
fn unsaved_annotations(object: &ObjectRef, body: &Value) -> Vec<String> {
    static PACKS: LazyLock<Packs> = LazyLock::new(|| Packs::builtin().unwrap_or_default());
    let mut unsaved = Vec::new();
    for (key, value) in body["metadata"]["annotations"].as_object().into_iter().flatten() {
        let is_switch = matches!(value.as_str(), Some("" | "true" | "false"));
        let is_listed = PACKS.keeps_annotation(key) && may_be_journalled(object, &FieldPath::annotation(key), value);
        if !is_switch && !is_listed && !redact::is_appliers_copy(key) {
            unsaved.push(key.clone());
        }
    }
    unsaved
}

/// The first field whose value the redactor changes, such as `spec.clientConfig.url`.
fn first_difference(whole: &Value, redacted: &Value) -> Option<String> {
    match (whole, redacted) {
        (Value::Object(fields), Value::Object(_)) => {
            let (key, value) = fields.iter().find(|(key, value)| redacted[*key] != **value)?;
            Some(first_difference(value, &redacted[key]).map_or_else(|| key.clone(), |inner| format!("{key}.{inner}")))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.iter().zip(others).find_map(|(item, other)| first_difference(item, other))
        }
        _ => None,
    }
}

/// An object that cannot be copied, with the field that is the reason, where it is a field and not its kind.
fn describe_unsaved(object: &Object) -> String {
    let mut body = object.to_json();
    for part in ["metadata", "status"] {
        FieldPath::of(part).set(&mut body, None);
    }
    match first_difference(&body, &redacted(&object.id, &FieldPath::default(), &body, Destination::Journal)) {
        Some(field) if redact::may_be_copied(&object.id.group_kind()) => format!("{} (for its {field})", object.id),
        _ => object.id.to_string(),
    }
}

/// The object works without these, so the plan stays reversible.
fn note_on_annotations(snapshot: &Snapshot, object: &Object) -> Option<String> {
    let keys = unsaved_annotations(&object.id, &object.to_json());
    if keys.is_empty() {
        return None;
    }
    Some(format!(
        "undo brings {} back without its annotation {}, since the journal keeps none that may hold a credential. To save it first:  {}",
        object.id,
        listing(keys, usize::MAX),
        read_command(snapshot, &object.id),
    ))
}

/// Whether the journal will keep a copy of the object when a plan deletes it.
pub fn is_copied(object: &Object) -> bool {
    copy_for_journal(&object.id, &object.to_json()).is_some()
}

/// Says what the plan takes away that the journal will not keep. Since `undo` cannot bring that back, such a plan is
/// not reversible. A safe plan takes away nothing that is wanted again.
pub fn account_for_unsaved(snapshot: &Snapshot, plan: &Plan, safety: &mut Safety, side_effects: &mut Vec<String>) {
    if *safety == Safety::Safe {
        return;
    }
    let mut unsaved: Vec<(&ObjectRef, String)> = Vec::new();
    for step in &plan.steps {
        let Some(object) = snapshot.get(&step.target) else { continue };
        match &step.action {
            Action::Delete if !is_copied(object) => unsaved.push((&step.target, describe_unsaved(object))),
            Action::Delete => {
                side_effects.extend(note_on_annotations(snapshot, object).filter(|note| !side_effects.contains(note)));
            }
            Action::Edit(edit) if !edit.status => {
                for change in edit.changes.iter().filter(|change| loses_a_value(&step.target, change)) {
                    unsaved.push((&step.target, format!("{} of {}", change.path, step.target)));
                }
            }
            _ => {}
        }
    }
    let Some((first, _)) = unsaved.first() else { return };
    let note = format!(
        "the journal keeps no copy of {}, which may hold credentials, so undo cannot restore that. To save {} first:  {}",
        listing(unsaved.iter().map(|(_, what)| what), usize::MAX),
        if unsaved.len() == 1 { "it" } else { "one" },
        read_command(snapshot, first),
    );
    *safety = Safety::Irreversible;
    if !side_effects.contains(&note) {
        side_effects.push(note);
    }
}

fn loses_a_value(object: &ObjectRef, change: &Change) -> bool {
    let Some(before) = &change.before else { return false };
    change.before != change.after && !may_be_journalled(object, &change.path, before)
}

/// Names the version that the object was read at, since the preferred one may need a converter that is down.
fn read_command(snapshot: &Snapshot, id: &ObjectRef) -> String {
    let mut versioned = id.clone();
    if let Some(object) = snapshot.get(id)
        && !id.group.is_empty()
    {
        versioned.group = format!("{}.{}", object.version, id.group).into();
    }
    kubectl("get", &versioned, &["-o", "yaml"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{GroupKind, kinds};
    use crate::plan::Step;

    const COPY: &str = "kubectl.kubernetes.io/last-applied-configuration";

    #[test]
    fn a_copy_is_whole_or_not_made() {
        let save = |kind: GroupKind, spec: Value| {
            let live = json!({"metadata": {"name": "a", "uid": "u"}, "spec": spec, "status": {"a": 1}});
            copy_for_journal(&kind.object("", "a"), &live)
        };
        let plain = json!({"clientConfig": {"url": "https://host:9443"}, "settings": {"region": "eu"}});
        let expected = json!({"metadata": {"name": "a"}, "spec": plain});
        assert_eq!(save(kinds::EXTENSION_CONFIG, plain), Some(expected));
        assert_eq!(save(kinds::EXTENSION_CONFIG, json!({"clientConfig": {"url": "https://host/token"}})), None);
        assert_eq!(save(kinds::SECRET, json!({})), None);
        assert_eq!(save(GroupKind::new("example.com", "Widget"), json!({"password": "a"})), None);
    }

    #[test]
    fn an_appliers_copy_is_saved_only_if_it_could_be_saved_as_an_object() {
        let saved = |copy: &str| {
            let live = json!({"metadata": {"name": "a", "annotations": {COPY: copy}}});
            let body = copy_for_journal(&kinds::VALIDATING_WEBHOOKS.object("", "a"), &live).unwrap();
            body["metadata"]["annotations"][COPY] == copy
        };
        assert!(saved(r#"{"webhooks": [{"clientConfig": {"url": "https://host"}}]}"#));
        assert!(!saved(r#"{"webhooks": [{"clientConfig": {"url": "https://host/token"}}]}"#));
        assert!(!saved("H4sIAAAA"));
    }

    #[test]
    fn a_copy_keeps_settings_switches_and_listed_annotations_and_no_other() {
        let kept = json!({"meta.helm.sh/release-name": "a", "example.com/inject": "true"});
        let mut annotations = json!({"api-token": "HIDDEN", "notify": "https://host/HIDDEN"});
        annotations[COPY] = json!({"metadata": {"annotations": annotations}}).to_string().into();
        json_patch::merge(&mut annotations, &kept);
        let spec = json!({"settings": {"endpoint": "https://host/v2", "extraArgs": "--fast"}});
        let live = json!({"metadata": {"annotations": annotations}, "spec": spec});
        let copy = copy_for_journal(&kinds::EXTENSION_CONFIG.object("", "a"), &live);
        assert_eq!(copy, Some(json!({"metadata": {"annotations": kept}, "spec": spec})));
    }

    #[test]
    fn a_plan_that_loses_what_is_not_saved_says_so_and_is_irreversible() {
        let snapshot = crate::fixture::snapshot(
            "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: a}\n\
             webhooks:\n- {name: plain, clientConfig: {url: 'https://host'}}\n\
             - {name: secretive, clientConfig: {url: 'https://host/token'}}",
        );
        let object = snapshot.objects().next().unwrap();
        let removal = |name| Step::edit(object, [Change::remove(object, FieldPath::of("webhooks").item("name", name))]);
        let cases = [
            (removal("plain"), Safety::Reversible, 0),
            (removal("secretive"), Safety::Irreversible, 1),
            (Step::on(object, Action::Delete), Safety::Irreversible, 1),
        ];
        for (step, expected, notes) in cases {
            let (mut safety, mut side_effects) = (Safety::Reversible, Vec::new());
            account_for_unsaved(&snapshot, &Plan::of([step]), &mut safety, &mut side_effects);
            assert_eq!((safety, side_effects.len()), (expected, notes));
        }
    }
}
