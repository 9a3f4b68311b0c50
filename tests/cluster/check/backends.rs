//! The backend rules: each fires, has a near miss, and is fixed.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::parts::{
    CONFIGURATIONS, admits_pod, app, app_in, assert_no_findings, fix, fix_on_request, namespaces, rule, webhook,
};
use crate::lab::{Authority, Lab, items, names, new_key, text, wait_for};

/// A webhook on the pods of namespace `shop`.
fn guard(fields: Value) -> String {
    let mut all = json!({"namespaceSelector": namespaces("In", &["shop"])});
    json_patch::merge(&mut all, &fields);
    webhook("guard", all)
}

fn guarded_shop() -> Lab {
    let lab = Lab::start();
    lab.apply(&(app("guard") + &app("shop")));
    lab.apply(&guard(json!({})));
    assert_no_findings(&lab);
    lab
}

fn wait_until_refused(lab: &Lab) {
    lab.wait_until("the webhook refuses pods", || !admits_pod(lab, "shop", "any"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_outage_is_named_with_what_it_blocks_and_never_weakened_unattended() {
    let lab = guarded_shop();
    lab.kubectl("-n guard scale deployment guard --replicas=0");
    wait_until_refused(&lab);
    let finding = lab.extguard("check -o json").exits(1).finding("webhook-unavailable");
    assert!(text(&finding["message"]).starts_with("outage"), "{finding}");
    assert_eq!(names(&finding["affected"]), ["deployment/shop/shop"]);
    lab.extguard("check").says("blocks CREATE of pods").says("--replicas=1");
    lab.extguard("fix --all --yes").exits(1);
    assert!(lab.writes().iter().all(|write| !format!("{write:?}").contains("webhookconfigurations")));

    fix(&lab, &finding, "failurePolicy: Ignore").exits(0);
    assert_eq!(lab.extguard("check -o json").exits(0).rules("info"), ["webhook-unavailable"]);
    lab.extguard("undo --yes").exits(0);

    let mut opened = crate::lab::Process::spawn(lab.command(format!("fix {} --yes", text(&finding["id"]))));
    lab.wait_until("the webhook is open", || opened.is_running() && admits_pod(&lab, "shop", "any"));
    lab.kubectl("-n guard scale deployment guard --replicas=1");
    opened.wait().exits(0);
    assert_eq!(lab.get(&format!("{CONFIGURATIONS}/guard"))["webhooks"][0]["failurePolicy"], "Fail");
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_leftover_is_repointed_when_its_service_has_moved_and_otherwise_removed() {
    let lab = guarded_shop();
    lab.delete("/api/v1/namespaces/guard/services/guard");
    wait_until_refused(&lab);
    lab.lose_pods("shop");
    lab.wait_for_condition("/apis/apps/v1/namespaces/shop/deployments/shop", "ReplicaFailure", "True");
    lab.extguard("check").exits(1).says("leftover");
    lab.extguard("fix --all --yes").exits(0).says("remove the leftover");
    assert!(!lab.exists(&format!("{CONFIGURATIONS}/guard")));
    assert_eq!(lab.workloads_down(), [""; 0]);

    lab.apply(&app_in("elsewhere", "guard"));
    lab.extguard("undo --yes").exits(0);
    wait_until_refused(&lab);
    fix_on_request(&lab, "webhook-unavailable", "repoint", "").exits(0).says("service/guard (elsewhere)");
    lab.wait_until("the new backend is called", || {
        admits_pod(&lab, "shop", "any") && lab.backend_calls("elsewhere", "guard") > 0
    });
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_bundle_is_an_error_exactly_when_the_server_fails_on_it() {
    let lab = guarded_shop();
    let mut expired = rcgen::CertificateParams::default();
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = expired.self_signed(&new_key()).unwrap().pem();
    let set_bundle = |bundle: String| lab.apply(&guard(json!({"clientConfig": {"caBundle": bundle}})));
    for (bundle, words) in
        [(expired.as_str(), "expired on 2020"), ("nonsense", "holds no certificate"), ("\n", "is empty")]
    {
        set_bundle(BASE64_STANDARD.encode(bundle));
        wait_until_refused(&lab);
        let finding = lab.extguard("check -o json").exits(1).says(words).finding("webhook-certificate");
        fix(&lab, &finding, "Ignore").exits(0);
        lab.wait_until("pods pass", || admits_pod(&lab, "shop", "any"));
        lab.delete(CONFIGURATIONS);
    }
    set_bundle(BASE64_STANDARD.encode(expired + &lab.ca().pem()));
    assert_no_findings(&lab);

    set_bundle(Authority::generate().bundle());
    wait_until_refused(&lab);
    lab.lose_pods("shop");
    lab.wait_for_condition("/apis/apps/v1/namespaces/shop/deployments/shop", "ReplicaFailure", "True");
    assert_eq!(lab.extguard("check -o json").exits(0).says("x509").rules("warning"), ["webhook-certificate"]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_match_condition_that_fails_refuses_pods_while_the_backend_is_up() {
    let lab = guarded_shop();
    let condition = |expression: &str| guard(json!({"matchConditions": [{"name": "team", "expression": expression}]}));
    lab.apply(&condition("'team' in object.metadata.labels && object.metadata.labels.team == 'a'"));
    assert_no_findings(&lab);
    lab.apply(&condition("object.metadata.labels.team == 'a'"));
    wait_until_refused(&lab);
    let finding = lab.extguard("check -o json").exits(1).finding("webhook-unavailable");
    assert_eq!(names(&finding["affected"]), ["deployment/shop/shop"]);
}

/// Sets the scenario off, and returns its one error.
#[track_caller]
fn incident(lab: &Lab, scenario: &str, rule: &str, victim: &str) -> Value {
    lab.scenario(scenario);
    // The server takes a moment to learn what a new aggregated API serves.
    lab.wait_until("all can be read", || lab.extguard("check").code != 3);
    assert_no_findings(lab);
    lab.trigger(scenario);
    let check = lab.extguard("check -o json --allow-gaps").exits(1);
    assert_eq!(check.rules("error"), [rule]);
    let finding = check.finding(rule);
    assert!(names(&finding["affected"]).contains(&format!("namespace/{victim}")), "{finding:#}");
    finding
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dead_api_service_is_removed_only_on_request_and_the_namespace_then_goes() {
    let lab = Lab::start();
    incident(&lab, "apiservice-service-gone", "apiservice-unavailable", "bystander");
    fix_on_request(&lab, "apiservice-unavailable", "remove-api-service", "--allow-irreversible")
        .exits(0)
        .says("(irreversible)");
    assert!(!lab.exists("/api/v1/namespaces/bystander"));
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dead_converter_is_repointed_once_it_runs_elsewhere() {
    let lab = Lab::start();
    let finding = incident(&lab, "conversion-webhook-gone", "conversion-unavailable", "widgets");
    assert_eq!(items(&finding["fixes"]).iter().map(|fix| &fix["safety"]).collect::<Vec<_>>(), ["irreversible"]);
    lab.extguard("check").says("kubectl get widgets.v1.conv.example.com");
    lab.apply(&app_in("elsewhere", "converter"));
    fix_on_request(&lab, "conversion-unavailable", "repoint", "--wait 5m").exits(0);
    assert!(!lab.exists("/api/v1/namespaces/widgets"));
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_binding_without_its_parameter_is_let_pass_on_request() {
    let lab = Lab::start();
    incident(&lab, "policy-param-missing", "policy-parameter-missing", "tenant");
    fix_on_request(&lab, "policy-parameter-missing", "allow-missing-parameter", "--allow-irreversible").exits(0);
    assert!(!lab.exists("/api/v1/namespaces/tenant"));
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_binding_that_refuses_the_fix_is_opened_before_the_configuration_and_closed_again() {
    let lab = Lab::start();
    lab.apply(&app("guard"));
    lab.apply(&webhook("guard", json!({})));
    let rules = [rule("admissionregistration.k8s.io", "UPDATE", &["validatingwebhookconfigurations"])];
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "lock"}, "spec": spec});
    let policy = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "matchConstraints": {"resourceRules": rules},
        "validations": [{"expression": "params.data.locked != 'yes'", "message": "webhooks are locked"}],
    });
    // Only a warning is asked for, and yet the server refuses.
    let parameter = json!({"name": "lock", "namespace": "default", "parameterNotFoundAction": "Deny"});
    let binding = json!({"policyName": "lock", "validationActions": ["Warn"], "paramRef": parameter});
    lab.apply(&format!(
        "{}\n---\n{}",
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding)
    ));
    let wait_for_refusal = |words: &str| {
        let (path, touch) = (format!("{CONFIGURATIONS}/guard?dryRun=All"), json!({"metadata": {"labels": {"a": "b"}}}));
        wait_for(words, || lab.call("PATCH", &path, &touch).message().contains(words).then_some(()));
    };
    wait_for_refusal("no params found");
    let cycle = lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
    fix(&lab, &cycle, "new pods").exits(0).says("lets binding lock pass");
    let binding = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/lock";
    assert_eq!(lab.get(binding)["spec"]["paramRef"]["parameterNotFoundAction"], "Deny");
    lab.extguard("undo --yes").exits(0);

    // A denial that is meant is named, and not overridden.
    lab.kubectl("create configmap lock --from-literal locked=yes");
    lab.patch(binding, &json!({"spec": {"validationActions": ["Deny"]}}));
    wait_for_refusal("webhooks are locked");
    let cycle = lab.extguard("check -o json").exits(1).says("webhooks are locked").finding("cold-start-cycle");
    assert_eq!(cycle["fixes"], json!([]));
}
