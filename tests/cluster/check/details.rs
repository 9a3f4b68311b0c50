//! Where a pod is not simply its workload's template, and where a backend is up but of no use. Each prediction is
//! compared with a real cold start.

use serde_json::{Value, json};

use super::parts::{admits_pod, app, app_in, assert_no_findings, namespaces, rule, webhook};
use crate::lab::{Lab, names};

/// A webhook that [`app`] of this name serves, on the pods of that app's namespace.
fn gate(name: &str, fields: Value) -> String {
    let mut all = json!({"namespaceSelector": namespaces("In", &[name])});
    json_patch::merge(&mut all, &fields);
    webhook(name, all)
}

fn unless_labelled(key: &str, value: &str) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": "NotIn", "values": [value]}]})
}

#[track_caller]
fn assert_stay_down(lab: &Lab, expected: &[&str]) {
    assert_eq!(names(&lab.extguard("coldstart -o json").json()["blocked"]), expected);
    assert_eq!(lab.cold_start(), expected);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_paused_deployment_comes_back_with_its_old_pods() {
    let lab = Lab::start();
    let exempt = |name: &str| {
        app(name).replace(
            &format!("    metadata: {{labels: {{app: {name}"),
            &format!("    metadata: {{labels: {{skip: it, app: {name}"),
        )
    };
    lab.apply(&(exempt("was") + &app("will")));
    for (name, label) in [("was", Value::Null), ("will", json!("it"))] {
        lab.apply(&gate(name, json!({"objectSelector": unless_labelled("skip", "it")})));
        let spec = json!({"spec": {"paused": true, "template": {"metadata": {"labels": {"skip": label}}}}});
        lab.patch(&format!("/apis/apps/v1/namespaces/{name}/deployments/{name}"), &spec);
    }
    assert_stay_down(&lab, &["deployment/will/will"]);
    lab.extguard("fix --all --yes").exits(0);
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_binding_is_exempted_by_the_names_that_its_pods_really_get() {
    let lab = Lab::start();
    let long = "a".repeat(60);
    lab.apply(&(app(&long) + &app("gate") + &app_in("gate", "gate-tenant")));
    let on_bindings = || json!({"rules": [rule("", "CREATE", &["pods/binding"])]});
    lab.apply(&(gate(&long, on_bindings()) + &gate("gate", on_bindings())));
    lab.extguard("fix --all --yes").exits(0);
    let calls = lab.backend_calls("gate", "gate");
    assert_stay_down(&lab, &[]);
    assert!(lab.backend_calls("gate", "gate") > calls, "the tenant's binding is still checked");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn conditions_that_select_from_nothing_refuse_the_write() {
    let lab = Lab::start();
    let cases = [
        ("bind", "pods/binding", "has(object.spec.nodeName)"),
        ("host", "pods", "!object.spec.hostNetwork"),
        ("old", "pods", "oldObject.metadata.name != 'x'"),
        ("safe", "pods", "has(oldObject.metadata) || oldObject.?metadata.?name.hasValue()"),
    ];
    lab.apply(&cases.iter().fold(app("gate"), |all, (name, ..)| all + &app(name)));
    for (name, resource, expression) in cases {
        let fields = json!({
            "clientConfig": {"service": {"name": "gate", "namespace": "gate"}}, "rules": [rule("", "CREATE", &[resource])],
            "matchConditions": [{"name": "test", "expression": expression}],
        });
        lab.apply(&gate(name, fields));
    }
    assert_eq!(lab.extguard("check -o json").exits(1).rules("error"), ["webhook-unavailable"; 3]);
    assert_stay_down(&lab, &["deployment/bind/bind", "deployment/host/host", "deployment/old/old"]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_backend_that_would_not_be_back_or_cannot_be_called_is_a_warning() {
    let lab = Lab::start();
    lab.apply(&(app("gate") + &app("shop")));
    lab.apply(&webhook("gate", json!({"namespaceSelector": namespaces("In", &["shop"])})));
    assert_no_findings(&lab);
    let upgrade =
        lab.write("upgrade.yaml", app("gate").replace("spec: {selector: {app: gate}", "spec: {selector: {app: typo}"));
    let preview = lab.extguard(format!("check --with {upgrade} -o json")).exits(1).says("leaves no pod behind");
    assert_eq!(names(&preview.finding("webhook-unavailable")["affected"]), ["deployment/shop/shop"]);
    let preview = lab.extguard("check -n gate --without deployment/gate -o json").exits(1);
    assert_eq!(preview.rules("error"), ["webhook-unavailable"]);
    lab.extguard("fix --all --yes -n gate --without deployment/gate");
    assert_eq!(lab.writes(), []);

    lab.delete("/api/v1/namespaces/gate/services/gate");
    lab.apply(&app("gate").replace("ports:", "clusterIP: None, ports:"));
    lab.wait_until("the server cannot call it", || !admits_pod(&lab, "shop", "any"));
    assert_eq!(lab.extguard("check -o json").exits(0).says("headless").rules("warning"), ["webhook-unavailable"]);
    lab.delete("/api/v1/namespaces/gate/services/gate");
    lab.apply(&app("gate"));
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_leftover_is_not_pointed_at_another_vendors_service_of_the_same_name() {
    let lab = Lab::start();
    lab.apply(&(app_in("other", "hooks") + &app("shop")));
    let served_in = |name: &str| {
        let fields =
            json!({"clientConfig": {"service": {"name": "hooks"}}, "namespaceSelector": namespaces("In", &["shop"])});
        webhook(name, fields)
    };
    lab.apply(&(served_in("other") + &served_in("gone")));
    lab.extguard("check -o json").exits(1).says("may be another vendor's");
    lab.extguard("fix --all --yes").exits(0).says("remove the leftover webhook gone.test.example");
}
