use super::*;

fn object() -> Value {
    json!({
        "metadata": {"uid": "u", "resourceVersion": "7", "labels": {"a": "1"}, "finalizers": ["x", "y"]},
        "webhooks": [{"name": "a", "failurePolicy": "Fail", "namespaceSelector": {}}, {"name": "b"}, {"name": "c"}],
    })
}

fn change(path: FieldPath, before: Option<Value>, after: Option<Value>) -> Change {
    Change { path, before, after }
}

fn patch(object: &Value, changes: Vec<Change>) -> Result<Patch, Unfit> {
    Patch::new(object, &Edit { changes, ..Edit::default() }, Guard::Fields)
}

fn hook(name: &str) -> FieldPath {
    FieldPath::of("webhooks").item("name", name)
}

#[test]
fn a_patch_tests_the_uid_the_item_and_the_field_and_nothing_else() {
    let open = change(hook("a").key("failurePolicy"), Some(json!("Fail")), Some(json!("Ignore")));
    let note = change(FieldPath::annotation("example.com/k"), None, Some(json!("v")));
    let expected = json!([
        {"op": "test", "path": "/metadata/uid", "value": "u"},
        {"op": "test", "path": "/webhooks/0/name", "value": "a"},
        {"op": "test", "path": "/webhooks/0/failurePolicy", "value": "Fail"},
        {"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"},
        {"op": "test", "path": "/metadata/annotations", "value": null},
        {"op": "add", "path": "/metadata/annotations", "value": {"example.com/k": "v"}},
    ]);
    assert_eq!(json!(patch(&object(), vec![open, note]).unwrap().operations), expected);
}

#[test]
fn another_writers_value_is_never_overwritten_and_the_wanted_one_is_not_written_again() {
    let label = |after: &str| vec![change(FieldPath::label("a"), None, Some(json!(after)))];
    assert_eq!(patch(&object(), label("2")).unwrap_err(), Unfit::Changed(FieldPath::label("a")));
    assert_eq!(patch(&object(), label("1")).unwrap().changes, []);
    let lost = change(hook("gone").key("failurePolicy"), None, Some(json!("Ignore")));
    assert!(matches!(patch(&object(), vec![lost]), Err(Unfit::Changed(_))));
}

#[test]
fn a_precondition_is_checked_and_not_written() {
    let keep = |value: &str| vec![change(FieldPath::label("a"), Some(json!(value)), Some(json!(value)))];
    let kept = patch(&object(), keep("1")).unwrap();
    assert!(kept.changes.is_empty() && kept.operations.iter().any(|each| each["path"] == "/metadata/labels/a"));
    assert!(patch(&object(), keep("0")).is_err());
}

#[test]
fn removed_items_return_to_their_places() {
    let remove = |name: &str| change(hook(name), hook(name).get(&object()).cloned(), None);
    let removed = patch(&object(), vec![remove("a"), remove("b")]).unwrap();
    assert_eq!(removed.result["webhooks"], json!([{"name": "c"}]));
    let changes = removed.changes.iter().rev().map(|each| change(each.path.clone(), None, each.before.clone()));
    let back = Edit { changes: changes.collect(), places: removed.places, ..Edit::default() };
    assert_eq!(Patch::new(&removed.result, &back, Guard::Fields).unwrap().result, object());
}

#[test]
fn a_stamp_is_the_tested_version_and_is_not_written_alone() {
    let stamp = || change(FieldPath::annotation("t"), None, Some(json!(format!("a>b@{RESOURCE_VERSION}"))));
    let label = |after: &str| change(FieldPath::label("a"), Some(json!("0")), Some(json!(after)));
    let moved = change(FieldPath::label("a"), Some(json!("1")), Some(json!("2")));
    let written = patch(&object(), vec![stamp(), moved]).unwrap();
    assert_eq!(written.result["metadata"]["annotations"]["t"], "a>b@7");
    assert_eq!(written.operations[1], json!({"op": "test", "path": "/metadata/resourceVersion", "value": "7"}));
    assert_eq!(patch(&object(), vec![stamp(), label("1")]).unwrap().changes, []);
}

#[test]
fn defaults_and_empty_values_are_no_difference_but_anything_else_is() {
    let same = |expected: Value, actual: Value| holds(Some(&expected), Some(&actual));
    assert!(same(json!([{"resources": ["pods"]}]), json!([{"resources": ["pods"], "scope": "*", "x": {}}])));
    assert!(!same(json!([{"resources": ["pods"]}]), json!([{"resources": ["pods"], "scope": "Cluster"}])));
    assert!(same(json!({"a": OMITTED}), json!({"a": {"b": 1}})));
    assert!(holds(Some(&json!({"matchExpressions": []})), None));
    assert!(!holds(None, Some(&json!(""))));
}

#[test]
fn a_value_with_parts_that_were_not_read_is_never_written() {
    let partial = change(hook("b"), Some(json!({"name": "b"})), Some(json!({"name": "b", "rules": OMITTED})));
    assert_eq!(patch(&object(), vec![partial]).unwrap_err(), Unfit::Incomplete(hook("b")));
}
