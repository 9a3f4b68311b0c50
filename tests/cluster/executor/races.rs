//! Other writers, between the program's read and its write.

use serde_json::json;

use super::proxy::{Fate, Proxy};
use super::*;
use crate::lab::Api;

const NAMESPACE: &str = "/api/v1/namespaces/one";

fn before_the_first_write<'a>(lab: &'a Lab, race: impl Fn(&Api) + Send + Sync + 'static) -> Proxy<'a> {
    Proxy::start(lab, move |api, number, _| {
        if number == 0 {
            race(api);
        }
        Fate::Pass
    })
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_write_that_races_with_another_loses_nothing() {
    let lab = lab_with_cycles(&["one"]);
    let fix = fix_by_label(&lab) + " --yes --wait=0";

    // Another field of the same map costs not even a second attempt.
    let theirs = |key: &'static str| {
        move |api: &Api| drop(api.patch(NAMESPACE, &json!({"metadata": {"labels": {key: "theirs"}}})))
    };
    let proxy = before_the_first_write(&lab, theirs("other"));
    proxy.run(&fix).exits(0);
    assert_eq!((proxy.writes(), label(&lab, "one", "other")), (1, json!("theirs")));
    assert!(label(&lab, "one", "exempt").is_string());
    lab.extguard("undo --yes").exits(0);
    assert_eq!((label(&lab, "one", "exempt"), label(&lab, "one", "other")), (Value::Null, json!("theirs")));

    // The same field stays theirs, and it happens to end the cycle.
    before_the_first_write(&lab, theirs("exempt")).run(&fix).exits(0).says("planning again");
    assert_eq!(label(&lab, "one", "exempt"), "theirs");
    lab.extguard("undo --yes").exits(0).says("no run to undo");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_edit_follows_its_webhook_when_the_list_shifts() {
    let lab = lab_with_cycles(&["one"]);
    let (path, (id, number)) = (format!("{VALIDATING}/one"), narrowing(&lab));
    let original = lab.get(&path)["webhooks"][0].take();
    let mut newcomer = original.clone();
    (newcomer["name"], newcomer["failurePolicy"]) = (json!("new.example.com"), json!("Ignore"));
    let insert = json!([{"op": "add", "path": "/webhooks/0", "value": newcomer}]);
    let race = move |api: &Api| drop(api.patch(&format!("{VALIDATING}/one"), &insert));
    before_the_first_write(&lab, race).run(format!("fix {id} --option {number} --yes --wait=0")).exits(0);
    assert_eq!(lab.get(&path)["webhooks"][0], newcomer);
    assert_ne!(lab.get(&path)["webhooks"][1], original);
    lab.extguard("undo --yes").exits(0);
    assert_eq!(lab.get(&path)["webhooks"], json!([newcomer, original]));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_object_that_is_replaced_meanwhile_is_planned_for_and_shown_again() {
    let lab = lab_with_cycles(&["one"]);
    let (id, number) = narrowing(&lab);
    let proxy = before_the_first_write(&lab, |api| {
        let mut copy = api.get(&format!("{VALIDATING}/one"));
        copy["metadata"] = json!({"name": "one"});
        api.delete(&format!("{VALIDATING}/one"));
        api.create(VALIDATING, &copy);
    });
    let run = proxy.run(format!("fix {id} --option {number} --yes --wait=0")).exits(0).says("has been replaced");
    assert_eq!(run.stderr.matches("In context proxied").count(), 2, "{run}");
    assert_eq!(lab.extguard("check -o json").findings("cold-start-cycle"), [] as [Value; 0]);
}
