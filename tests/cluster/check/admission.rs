//! Policies that find no parameter, serving certificates and fights, as a real server shows them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use super::parts::{admits_pod, app, assert_no_findings, fix, namespaces, webhook};
use crate::lab::{Authority, Lab, Options, server_minor};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_binding_that_finds_no_parameter_is_an_error_until_its_fix_lets_requests_pass() {
    // The case is written in v1beta1, which Kubernetes has from 1.34 on.
    let has_mutating_policies = server_minor() >= 34;
    let mut api_server_flags = Vec::new();
    if has_mutating_policies {
        api_server_flags.push("--feature-gates=MutatingAdmissionPolicy=true".to_owned());
        api_server_flags.push("--runtime-config=admissionregistration.k8s.io/v1beta1=true".to_owned());
    }
    let lab = Lab::with(Options { api_server_flags, garbage_collector: false, ..Options::default() });
    let check_and_fix = |case: &str, is_admitted: &dyn Fn() -> bool, words: &str| {
        lab.apply(case);
        lab.wait_until("the binding refuses", || !is_admitted());
        let finding = lab.extguard("check -o json").exits(1).finding("policy-parameter-missing");
        let option = format!("fix {} --yes --allow-irreversible", crate::lab::text(&finding["id"]));
        lab.extguard(option).exits(0).says(words);
        lab.wait_until("requests pass", is_admitted);
        assert_no_findings(&lab);
    };
    let case = include_str!("../../cases/foresight/policy-parameter-version-not-served.yaml");
    check_and_fix(case, &|| admits_pod(&lab, "oldversion", "any"), "remove");
    let case = include_str!("../../cases/foresight/policy-namespaced-parameter-on-cluster-object.yaml");
    let victim = "/apis/rbac.authorization.k8s.io/v1/clusterroles/victim";
    check_and_fix(case, &|| lab.call("DELETE", victim, &json!({"dryRun": ["All"]})).is_ok(), "remove");
    if has_mutating_policies {
        let case = include_str!("../../cases/foresight/mutating-policy-parameter-missing.yaml");
        check_and_fix(case, &|| admits_pod(&lab, "mapped", "any"), "while its parameter is missing");
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_serving_certificate_is_judged_from_its_secret_or_by_a_handshake() {
    let lab = Lab::start();
    let guard = |bundle: String| {
        let fields = json!({"namespaceSelector": namespaces("In", &["shop"]), "clientConfig": {"caBundle": bundle}});
        webhook("guard", fields)
    };
    lab.apply(&(app("guard") + &app("shop")));
    lab.apply(&guard(Authority::generate().bundle()));
    lab.wait_until("the webhook refuses pods", || !admits_pod(&lab, "shop", "any"));
    assert_no_findings(&lab);
    lab.extguard("check --probe --via direct").exits(1).says("that its backend serves is not signed");

    let mount = |certificate: String| {
        let metadata = json!({"name": "tls", "namespace": "guard"});
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"tls.crt": certificate}});
        let mounting = app("guard")
            .replace("spec: {containers", "spec: {volumes: [{name: tls, secret: {secretName: tls}}], containers");
        lab.apply(&format!("{secret}\n---\n{mounting}"));
    };
    mount(lab.ca().issue(&["guard.guard.svc"]).certificate);
    lab.kubectl("-n guard rollout status deployment guard");
    let finding = lab.extguard("check -o json").exits(1).says("secret/tls").finding("webhook-certificate");

    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]);
    lab.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": "lister"}, "rules": rules}),
    );
    let lister = lab.user_with_role("lister", "lister", None);
    let blind = lab.extguard_as(&lister, "check -o json").says("Not checked").json();
    assert!(blind["findings"] == json!([]) && !blind["gaps"].to_string().contains("secrets"), "{blind}");

    fix(&lab, &finding, "Ignore").exits(0);
    lab.wait_until("pods pass", || admits_pod(&lab, "shop", "any"));
    lab.apply(&guard(lab.ca().bundle()).replace("\"sideEffects\"", "\"failurePolicy\": \"Fail\", \"sideEffects\""));
    assert_no_findings(&lab);
    mount(lab.ca().issue(&["guard.elsewhere.svc"]).certificate);
    lab.extguard("check --probe --via direct").exits(0).says("still serves a sound one");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_handshake_shows_the_certificates_of_an_aggregated_api_and_of_a_conversion() {
    let lab = Lab::start();
    lab.scenario("apiservice-service-gone");
    let definition = |bundle: &str| {
        let schema = json!({"openAPIV3Schema": {"type": "object"}});
        let version = |name: &str| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
        let client = json!({"service": {"name": "meter", "namespace": "meter", "port": 8443}, "caBundle": bundle});
        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client});
        let spec = json!({
            "group": "example.com", "scope": "Cluster", "names": {"kind": "Dial", "plural": "dials"},
            "versions": [version("v1"), version("v2")], "conversion": {"strategy": "Webhook", "webhook": webhook},
        });
        let (api_version, metadata) = ("apiextensions.k8s.io/v1", json!({"name": "dials.example.com"}));
        json!({"apiVersion": api_version, "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    };
    let probe = || lab.extguard("check --probe --via direct --fail-on warning -o json");
    let stranger = Authority::generate().bundle();
    let api = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.meter.example.com";

    lab.patch(api, &json!({"spec": {"caBundle": stranger}}));
    assert!(lab.extguard("check -o json").findings("apiservice-unavailable").is_empty());
    probe().exits(1).says("that its backend serves is not signed").finding("apiservice-unavailable");

    lab.delete(api);
    lab.apply(&definition(&lab.ca().bundle()).to_string());
    probe().exits(0);
    lab.apply(&definition(&stranger).to_string());
    assert_no_findings(&lab);
    probe().exits(1).says("that its backend serves is not signed").finding("conversion-unavailable");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_fight_is_reported_while_it_lasts() {
    let lab = Lab::api_only();
    lab.apply(&app("shop"));
    let path = "/apis/apps/v1/namespaces/shop/deployments/shop";
    let round = || {
        for (manager, replicas) in [("operator", 1), ("scaler", 2)] {
            let patch = json!({"metadata": {"labels": {manager: "here"}}, "spec": {"replicas": replicas}});
            lab.patch(&format!("{path}?fieldManager={manager}"), &patch);
        }
    };
    for _ in 0..50 {
        round();
    }
    let (is_over, started) = (AtomicBool::new(false), Instant::now());
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) && started.elapsed() < Duration::from_secs(90) {
                round();
                std::thread::sleep(Duration::from_millis(150));
            }
        });
        let run = lab.extguard("check --rule write-fight");
        is_over.store(true, Ordering::Relaxed);
        run
    });
    run.exits(0).says("operator and scaler keep rewriting deployment/shop").says("while it was read again");
    assert_eq!(lab.extguard("check -o json").findings("write-fight").len(), 0);
}
