//! A program that registers its own webhook and puts back every edit, as Kyverno does.

use std::time::Duration;

use serde_json::{Value, json};

use super::Controller;
use crate::lab::{Lab, text};

const CASE: &str = include_str!("../../cases/vendors/webhook-registered-at-run-time.yaml");
const ALL: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const NAME: &str = "kyverno-resource-validating-webhook-cfg";
const PROGRAM: &str = "/apis/apps/v1/namespaces/kyverno/deployments/kyverno-admission-controller";

fn start_kyverno(lab: &Lab, spared: &[&str]) -> Controller {
    let selector = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": spared});
    let webhooks = json!([{
        "name": "vpol.validate.kyverno.svc-fail", "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun",
        "clientConfig": {"service": {"name": "kyverno-svc", "namespace": "kyverno", "port": 8443}, "caBundle": lab.ca().bundle()},
        "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        "namespaceSelector": {"matchExpressions": [selector]},
    }]);
    let path = format!("{ALL}/{NAME}");
    let controller = Controller::start(lab, Duration::from_millis(100), move |api| {
        if api.call("GET", PROGRAM, &Value::Null).is_ok()
            && !api.call("PATCH", &path, &json!({"webhooks": webhooks})).is_ok()
        {
            api.call("POST", ALL, &json!({"metadata": {"name": NAME}, "webhooks": webhooks}));
        }
    });
    lab.wait_until("the webhook is registered", || {
        let found = lab.find(&format!("{ALL}/{NAME}"));
        found.is_some_and(|it| it["webhooks"][0]["namespaceSelector"]["matchExpressions"][0]["values"] == json!(spared))
    });
    controller
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn its_webhook_is_foreseen_fixed_around_and_deleted_with_its_manifests() {
    let lab = Lab::start();
    let case = CASE
        .replace("port: 443", "port: 8443")
        .replace("namespace: queue}}", "namespace: queue, port: 8443}, caBundle: LAB_CA}");
    let [program, service, queue, queue_service, queue_webhook, policy] = case.split("---\n").collect::<Vec<_>>()[..]
    else {
        panic!("the case has six objects");
    };
    lab.kubectl("create namespace kyverno");
    lab.kubectl("create namespace queue");
    lab.apply(&[program, service, queue, queue_service].join("---\n"));
    lab.apply(queue_webhook);
    lab.extguard("check --fail-on warning").exits(0);
    let foreseen = lab.extguard(format!("check --with {} -o json", lab.write("policy.yaml", policy))).exits(0);
    assert_eq!(foreseen.rules("warning"), ["cold-start-cycle"]);

    let kyverno = start_kyverno(&lab, &["kube-system", "kyverno"]);
    let finding = lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
    assert_eq!(finding["id"], foreseen.finding("cold-start-cycle")["id"]);
    lab.extguard("fix --all --yes").exits(0);
    lab.extguard("check --fail-on warning").exits(0);
    drop(kyverno);

    // Now only its own webhook is on the cycle.
    lab.delete(&format!("{ALL}/queue"));
    let _kyverno = start_kyverno(&lab, &["kube-system"]);
    let finding = lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
    lab.extguard("fix --all --yes").exits(1).says("Kyverno");
    lab.extguard(format!("fix {} --yes", text(&finding["id"]))).exits(1).says("Kyverno will put this back");

    let manifests = lab.write("kyverno.yaml", [program, service].join("---\n"));
    lab.extguard(format!("delete -f {manifests} --yes")).exits(0).says("Kyverno registered them");
    assert!(lab.list(ALL).is_empty());
}
