//! Every style of exemption, applied to a closed cycle.

use serde_json::json;

use crate::check::parts::{CONFIGURATIONS, admits_pod, app, assert_no_findings, fix, rule, webhook};
use crate::lab::{Behaviour, Lab, items, text};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn each_style_brings_the_pods_back_and_stops_checking_just_what_it_says() {
    let lab = Lab::start();
    lab.apply(&(app("gate") + &app("shop")));
    let opt_out = json!({"matchExpressions": [{"key": "example.com/skip", "operator": "DoesNotExist"}]});
    lab.apply(&webhook("gate", json!({"namespaceSelector": opt_out, "objectSelector": opt_out})));
    let probes = [("gate", "gate"), ("gate", "other"), ("shop", "gate"), ("shop", "other")];
    for (words, exempt) in [
        ("new pods labelled app=gate", [true, false, false, false]),
        ("everything in namespace gate", [true, true, false, false]),
        ("label namespace gate", [true, true, false, false]),
        ("objects labelled app=gate", [true, false, true, false]),
        ("for now", [false; 4]),
        ("label the pods", [false; 4]),
    ] {
        assert_eq!(lab.cold_start().len(), 2, "{words}");
        let cycle = lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
        assert!(text(&cycle["fixes"][0]["summary"]).contains("new pods"));
        fix(&lab, &cycle, words).exits(0);
        assert!(!lab.workloads_down().contains(&"deployment/gate/gate".to_owned()), "{words}");
        assert_eq!(lab.get(&format!("{CONFIGURATIONS}/gate"))["webhooks"][0]["failurePolicy"], "Fail");

        lab.set_backend("gate", "gate", Behaviour::Deny("checked"));
        lab.wait_until(words, || probes.map(|(namespace, app)| admits_pod(&lab, namespace, app)) == exempt);
        lab.set_backend("gate", "gate", Behaviour::Admit);
        if words != "for now" {
            assert_no_findings(&lab);
            lab.extguard("undo --yes").exits(0);
        }
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn conditions_added_to_a_catch_all_webhook_fail_on_no_other_request() {
    let lab = Lab::start();
    lab.apply(&(app("gate") + &app("shop")));
    lab.apply(&webhook("gate", json!({"rules": [rule("*", "*", &["*/*"])]})));
    lab.extguard("fix --all --yes").exits(0);
    assert_no_findings(&lab);
    // Requests without a namespace, a name, labels, an object, or even metadata.
    lab.kubectl("create clusterrole probe --verb get --resource pods");
    lab.kubectl("delete clusterrole probe");
    lab.kubectl("auth can-i get pods");
    lab.create(
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases",
        &json!({"metadata": {"generateName": "a-"}}),
    );
    lab.kubectl("-n gate run bare --image images.example/bare --overrides '{\"metadata\":{\"labels\":null}}'");
    let exec = lab.try_kubectl("-n gate exec deployment/gate -- true");
    assert!(!exec.stderr.contains("resulted in error"), "{exec}");
    lab.kubectl("-n gate delete pod bare");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_installer_that_may_put_a_fix_back_is_named_with_a_patch_that_works() {
    let lab = Lab::start();
    lab.apply(&app("gate"));
    lab.apply(&webhook("gate", json!({"rules": [rule("", "CREATE", &["configmaps", "pods/binding"])]})));
    lab.kubectl("label validatingwebhookconfiguration gate kustomize.toolkit.fluxcd.io/name=policy kustomize.toolkit.fluxcd.io/namespace=flux");
    let cycle = || lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
    let best = cycle()["fixes"][0].clone();
    assert!(
        items(&best["sideEffects"])
            .iter()
            .any(|each| text(each).contains("policy") && text(each).contains("put this back")),
        "{best:#}"
    );

    fix(&lab, &cycle(), "all pods/binding").exits(0);
    assert_eq!(
        lab.get(&format!("{CONFIGURATIONS}/gate"))["webhooks"][0]["rules"][0]["resources"],
        json!(["configmaps"])
    );
    lab.extguard("undo --yes").exits(0);

    let patch = lab.write("patch.yaml", text(&best["sourcePatches"][0]));
    lab.kubectl(format!("patch validatingwebhookconfiguration gate --patch-file {patch}"));
    assert_eq!(lab.extguard("check -o json").exits(0).rules("error"), [""; 0]);
    assert_eq!(lab.cold_start(), [""; 0]);
}
