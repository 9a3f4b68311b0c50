//! Manifests for small clusters, and ways to act on findings.

use serde_json::{Value, json};

use crate::lab::{Lab, Run, items, text};

pub const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

/// A namespace, and in it a Deployment and a Service, all of this name.
pub fn app(name: &str) -> String {
    app_in(name, name)
}

pub fn app_in(namespace: &str, name: &str) -> String {
    format!(
        "apiVersion: v1
kind: Namespace
metadata: {{name: {namespace}}}
---
apiVersion: v1
kind: Service
metadata: {{name: {name}, namespace: {namespace}}}
spec: {{selector: {{app: {name}}}, ports: [{{port: 8443}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}, namespace: {namespace}}}
spec:
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec: {{containers: [{{name: main, image: images.example/{name}}}]}}
---
"
    )
}

/// A fail-closed webhook on pod creation, served by [`app`] of the same name, with `fields` laid over it.
pub fn webhook(name: &str, fields: Value) -> String {
    let mut entry = json!({
        "name": format!("{name}.test.example"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"caBundle": "LAB_CA", "service": {"name": name, "namespace": name, "port": 8443}},
        "rules": [rule("", "CREATE", &["pods"])],
    });
    json_patch::merge(&mut entry, &fields);
    let kind = "ValidatingWebhookConfiguration";
    let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": [entry]});
    format!("{configuration}\n---\n")
}

pub fn rule(group: &str, operation: &str, resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "operations": [operation], "resources": resources})
}

pub fn namespaces(operator: &str, names: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": operator, "values": names}]})
}

/// Whether the API server would take a pod with this `app` label.
pub fn admits_pod(lab: &Lab, namespace: &str, app: &str) -> bool {
    let spec = json!({"containers": [{"name": "main", "image": "images.example/probe"}]});
    let pod = json!({"metadata": {"name": "probe", "labels": {"app": app}}, "spec": spec});
    lab.call("POST", &format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), &pod).is_ok()
}

/// Applies the finding's fix whose summary holds `words`.
#[track_caller]
pub fn fix(lab: &Lab, finding: &Value, words: &str) -> Run {
    let index = items(&finding["fixes"]).iter().position(|fix| text(&fix["summary"]).contains(words));
    let option = index.unwrap_or_else(|| panic!("no fix says {words:?} in {finding:#}")) + 1;
    lab.extguard(format!("fix {} --option {option} --yes", text(&finding["id"])))
}

/// Shows that `fix --all` leaves the rule's finding alone, then applies its best fix, which must be of this kind.
#[track_caller]
pub fn fix_on_request(lab: &Lab, rule: &str, kind: &str, flags: &str) -> Run {
    let writes = lab.writes().len();
    lab.extguard("fix --all --yes --allow-irreversible").exits(1).says("needs your decision");
    assert_eq!(lab.writes().len(), writes);
    let finding = lab.extguard("check -o json").finding(rule);
    assert_eq!(finding["fixes"][0]["kind"], kind);
    lab.extguard(format!("fix {} --yes {flags}", text(&finding["id"])))
}

#[track_caller]
pub fn assert_no_findings(lab: &Lab) {
    let check = lab.extguard("check -o json").exits(0);
    assert_eq!(check.json()["findings"], json!([]), "{check}");
}
