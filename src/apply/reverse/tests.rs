use serde_json::json;

use super::*;
use crate::apply::journal::tests::sample;

/// The objects as the sample journal's run left them, after `alter`.
fn reversal_of(run: &Run, alter: impl FnOnce(&mut Value)) -> Reversal {
    let mut by_name = json!({
        "gate": {"metadata": {"uid": "gate-uid"}, "webhooks": [{"name": "b.example.com", "failurePolicy": "Ignore"}]},
        "limits": {"metadata": {"uid": "limits-uid"}},
        "held": {"metadata": {"uid": "held-uid", "labels": {"owner": "b"}, "annotations": {"extguard.dev/handover": "a>b@7"}}},
        "a": {"metadata": {"uid": "a-uid"}},
        "shop": {"metadata": {"uid": "shop-uid", "labels": {"exempt": "true"}}},
    });
    alter(&mut by_name);
    let find = |id: &ObjectRef| by_name.get(id.name.as_str()).filter(|value| !value.is_null()).cloned();
    plan(run, &[], objects(run).into_keys().map(|id| (id.clone(), find(&id))).collect())
}

fn reversal(alter: impl FnOnce(&mut Value)) -> Reversal {
    reversal_of(&sample(), alter)
}

fn targets(reversal: &Reversal) -> Vec<&str> {
    reversal.steps.iter().map(|step| step.target.name.as_str()).collect()
}

#[test]
fn every_write_is_taken_back_the_last_one_first() {
    let all = reversal(|_| ());
    assert_eq!(targets(&all), ["shop", "gate", "held", "limits", "v1.meter.example.com", "gate"]);
    assert!(all.left.is_empty(), "{:?}", all.left);
    assert_eq!((&all.steps[3].action, all.steps[3].uid.as_str()), (&Action::Delete, "limits-uid"));
    assert_eq!(all.steps[2].changes()[1].after, Some(json!("b>a@<resourceVersion>")));
}

#[test]
fn a_write_that_never_landed_needs_no_undo() {
    let some = reversal(|live| live["shop"]["metadata"]["labels"] = json!({}));
    assert!(!targets(&some).contains(&"shop") && some.left.is_empty());
}

#[test]
fn what_others_have_changed_or_replaced_is_left_and_named() {
    let some = reversal(|live| {
        live["shop"]["metadata"]["labels"]["exempt"] = json!("theirs");
        live["limits"]["metadata"]["uid"] = json!("theirs");
        live["v1.meter.example.com"] = json!({"metadata": {"uid": "theirs"}});
    });
    assert_eq!(targets(&some), ["gate", "held", "gate"]);
    let expected = [
        "namespace/shop: someone has changed metadata.labels.exempt since",
        "apiservice/v1.meter.example.com has been created again by someone else",
    ];
    assert_eq!(some.left, expected);
}

#[test]
fn a_hand_over_is_not_taken_back_to_an_owner_that_is_going() {
    let some = reversal(|live| live["a"]["metadata"]["deletionTimestamp"] = json!("2026-06-01T04:00:00Z"));
    assert!(!targets(&some).contains(&"held"));
    assert!(some.left[0].ends_with("configmap/a (shop), which is being deleted"), "{:?}", some.left);
}

#[test]
fn an_object_that_the_run_made_and_deleted_is_not_made_again() {
    let mut run = sample();
    let mut deletion = run.entries[2].clone();
    (deletion.write.uid, deletion.created) = ("limits-uid".into(), None);
    deletion.write.effect = Effect::Delete { saved: Some(json!({})), owners: Vec::new() };
    run.entries.push(deletion);
    let some = reversal_of(&run, |live| live["limits"] = Value::Null);
    assert!(!targets(&some).contains(&"limits") && some.left.is_empty());
}

#[test]
fn a_finalizer_cannot_return_to_an_object_in_deletion() {
    let mut run = sample();
    let path = FieldPath::of("metadata.finalizers").member("example.com/clean");
    let changes = vec![Change { path, before: Some(json!("example.com/clean")), after: None }];
    run.entries.last_mut().unwrap().write.effect = Effect::Edit(Fields { changes, ..Fields::default() });
    assert!(targets(&reversal_of(&run, |_| ())).contains(&"shop"));
    let some = reversal_of(&run, |live| live["shop"]["metadata"]["deletionTimestamp"] = json!("2026-06-01T04:00:00Z"));
    assert!(!targets(&some).contains(&"shop") && some.left[0].contains("cannot be put back"));
}
