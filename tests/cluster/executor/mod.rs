//! The write path, `fix`, `undo` and `history`.

mod appliers;
mod facts;
mod gateways;
mod interruptions;
mod prompts;
mod proxy;
mod races;
mod recovery;
mod rehearsals;
mod reports;
mod undo;

use serde_json::{Value, json};

use crate::lab::{Lab, items, text, wait_for};

const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// A webhook that intercepts only its own pods, in the namespace `name`, unless that has the label `exempt`.
fn cycle(name: &str) -> String {
    format!(
        r#"
apiVersion: v1
kind: Namespace
metadata: {{name: {name}, labels: {{guarded-by: {name}}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: hook, namespace: {name}}}
spec: {{selector: {{app: hook}}, ports: [{{port: 8443}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: hook, namespace: {name}}}
spec:
  selector: {{matchLabels: {{app: hook}}}}
  template:
    metadata: {{labels: {{app: hook}}}}
    spec: {{containers: [{{name: main, image: "images.example.com/hook:1"}}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: {name}}}
webhooks:
- name: pods.{name}.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {{caBundle: LAB_CA, service: {{name: hook, namespace: {name}, port: 8443}}}}
  namespaceSelector:
    matchLabels: {{guarded-by: {name}}}
    matchExpressions: [{{key: exempt, operator: DoesNotExist}}]
  rules: [{{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]
"#
    )
}

/// A webhook called `name` on the pods of another namespace, whose backend is in the namespace `name`.
fn gate(name: &str, replicas: usize) -> String {
    format!(
        r#"
{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{app: gate}}}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: gate, namespace: {name}}}
spec: {{selector: {{app: gate}}, ports: [{{port: 8443}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: gate, namespace: {name}}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: gate}}}}
  template:
    metadata: {{labels: {{app: gate}}}}
    spec: {{containers: [{{name: main, image: "images.example.com/gate:1"}}]}}
---
# stage
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: {name}}}
webhooks:
- name: {name}.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {{caBundle: LAB_CA, service: {{name: gate, namespace: {name}, port: 8443}}}}
  namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: team}}}}
  rules: [{{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]
"#
    )
}

/// The command for one of the fixes of a [`gate`], once its backend is down.
fn fix_of_gate(lab: &Lab, name: &str, beginning: &str) -> String {
    let finding = wait_for("the backend is down", || {
        let findings = lab.extguard("check -o json").findings("webhook-unavailable");
        findings.into_iter().find(|finding| finding["objects"][0]["name"] == name)
    });
    format!("fix {} --option {}", text(&finding["id"]), option_of(&finding, beginning))
}

/// An API server alone, with a cycle in each of these namespaces. No pod will ever run: fix with `--wait=0`.
fn lab_with_cycles(names: &[&str]) -> Lab {
    let lab = Lab::api_only();
    lab.apply(&names.iter().map(|name| cycle(name)).collect::<Vec<_>>().join("---"));
    lab
}

/// Every object of the kinds that these tests edit, without what the server and its controllers write.
fn state(lab: &Lab) -> Value {
    let collections = [
        VALIDATING,
        MUTATING,
        "/apis/apiregistration.k8s.io/v1/apiservices?labelSelector=!kube-aggregator.kubernetes.io/automanaged",
        "/api/v1/namespaces",
        "/api/v1/services",
        "/apis/apps/v1/deployments",
        "/apis/apps/v1/statefulsets",
    ];
    let essence = |object: Value| {
        let meta = &object["metadata"];
        let spec = [&object["spec"], &object["webhooks"]];
        json!([meta["namespace"], meta["name"], meta["labels"], meta["annotations"], spec])
    };
    collections.iter().flat_map(|collection| lab.list(collection)).map(essence).collect()
}

fn option_of(finding: &Value, beginning: &str) -> usize {
    let index = items(&finding["fixes"]).iter().position(|fix| text(&fix["summary"]).starts_with(beginning));
    index.unwrap_or_else(|| panic!("no fix to {beginning} in {finding:#}")) + 1
}

/// The id of the only cycle, and the number of a fix that edits its webhook.
fn narrowing(lab: &Lab) -> (String, usize) {
    let finding = lab.extguard("check -o json").finding("cold-start-cycle");
    (text(&finding["id"]).to_owned(), option_of(&finding, "exempt everything"))
}

/// The command that fixes every cycle, which must be alike, by labelling its namespace.
fn fix_by_label(lab: &Lab) -> String {
    let findings = lab.extguard("check -o json").findings("cold-start-cycle");
    let ids: Vec<&str> = findings.iter().map(|finding| text(&finding["id"])).collect();
    format!("fix {} --option {}", ids.join(" "), option_of(&findings[0], "label namespace"))
}

fn label(lab: &Lab, namespace: &str, key: &str) -> Value {
    lab.get(&format!("/api/v1/namespaces/{namespace}"))["metadata"]["labels"][key].take()
}

fn failure_policies(lab: &Lab, configuration: &str) -> Vec<String> {
    let configuration = lab.get(&format!("{VALIDATING}/{configuration}"));
    items(&configuration["webhooks"]).iter().map(|hook| text(&hook["failurePolicy"]).to_owned()).collect()
}

fn runs(lab: &Lab) -> Vec<Value> {
    items(&lab.extguard("history -o json").exits(0).json()["runs"]).to_vec()
}
