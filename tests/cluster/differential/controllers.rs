//! Webhooks on the controller manager's own writes. They stop the whole cluster, so the random ones leave them out.

use serde_json::{Value, json};

use super::predict;
use crate::lab::{Lab, Options, names};

/// The webhook's backend is a DaemonSet, so that its controller and the application's can be stopped apart.
const INSTALL: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Service
metadata: {name: guard, namespace: shop}
spec: {selector: {app: guard}, ports: [{port: 8443}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: guard, namespace: shop}
spec:
  selector: {matchLabels: {app: guard}}
  template: {metadata: {labels: {app: guard}}, spec: {containers: [{name: main, image: guard}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}
";
const GUARD: &str = "daemonset/shop/guard";
const WEB: &str = "deployment/shop/web";

/// Each case is a webhook on one write in kube-system, and what then stays down.
fn compare(resource: &str, cases: &[(&str, &str, &[&str])]) {
    let lab = Lab::with(Options { garbage_collector: false, ..Options::default() });
    lab.apply(INSTALL);
    for (operation, condition, down) in cases {
        let case = format!("{operation} {resource} if {condition}");
        lab.apply(&webhook(resource, operation, condition).to_string());
        let before = predict(&lab);
        assert_eq!(lab.cold_start(), *down, "the real cold start, for {case}");
        assert_eq!(names(&before["blocked"]), *down, "the prediction before it, for {case}");
        assert_eq!(names(&predict(&lab)["blocked"]), *down, "the prediction after it, for {case}");
        lab.kubectl("delete validatingwebhookconfiguration guard");
        assert_eq!(lab.settle(), [""; 0]);
    }
}

fn webhook(resource: &str, operation: &str, condition: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "guard"},
        "webhooks": [{
            "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"caBundle": "LAB_CA", "service": {"namespace": "shop", "name": "guard", "port": 8443}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}},
            "matchConditions": [{"name": "case", "expression": condition}],
            "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}],
        }],
    })
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_webhook_on_the_leader_lease_stops_every_controller() {
    compare(
        "leases",
        &[
            ("UPDATE", "true", &[GUARD, WEB]),
            ("UPDATE", "request.userInfo.username == 'system:kube-controller-manager'", &[GUARD, WEB]),
            ("UPDATE", "!request.userInfo.username.startsWith('system:kube-')", &[]),
            // The Lease outlives its holder.
            ("CREATE", "true", &[]),
        ],
    );
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_webhook_on_tokens_stops_the_controllers_that_ask_for_them() {
    compare(
        "serviceaccounts/token",
        &[
            ("CREATE", "true", &[GUARD, WEB]),
            ("CREATE", "request.userInfo.username != 'system:kube-controller-manager'", &[]),
            ("CREATE", "request.name == 'daemon-set-controller'", &[GUARD]),
            ("CREATE", "request.name == 'replicaset-controller'", &[]),
        ],
    );
}
