//! Real Helm 4, which applies server-side and does not force conflicts.

use super::*;
use crate::lab::Run;

const TEMPLATES: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, labels: {app: door}}
---
{{- if .Values.served }}
apiVersion: v1
kind: Service
metadata: {name: door}
spec: {selector: {app: door}, ports: [{port: 8443}]}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: door}
spec:
  selector: {matchLabels: {app: door}}
  template:
    metadata: {labels: {app: door}}
    spec: {containers: [{name: door, image: "images.example.com/door:1"}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: door}
webhooks:
- name: pods.door.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {caBundle: LAB_CA, service: {name: door, namespace: door, port: 8443}}
  namespaceSelector:
    matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [door, {{ .Values.watch }}]}]
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
"#;

/// Each entry's manager, operation and fields.
fn owners(lab: &Lab, path: &str) -> Vec<String> {
    let object = lab.get(path);
    let describe = |entry: &Value| format!("{} {} {}", entry["manager"], entry["operation"], entry["fieldsV1"]);
    items(&object["metadata"]["managedFields"]).iter().map(describe).collect()
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_fix_says_that_it_breaks_the_next_upgrade_and_its_undo_mends_that() {
    let lab = Lab::api_only();
    lab.write("chart/templates/all.yaml", TEMPLATES.replace("LAB_CA", &lab.ca().bundle()));
    lab.write("chart/Chart.yaml", "apiVersion: v2\nname: door\nversion: 1.0.0\n");
    let upgrade = |values: &str| {
        let args = format!("upgrade --install door ./chart -n door --create-namespace --set {values}");
        Run::of(lab.tool_command("helm", args))
    };
    let configuration = format!("{VALIDATING}/door");
    upgrade("served=true,watch=apps").exits(0);
    let helms = owners(&lab, &configuration);

    let (id, number) = narrowing(&lab);
    let fix = format!("fix {id} --option {number} --wait=0");
    lab.extguard(format!("{fix} --dry-run")).exits(0).says("helm applies").says("--force-conflicts");
    lab.extguard(format!("{fix} --yes")).exits(0);
    upgrade("served=true,watch=apps").exits(1).says("conflict with \"kubectl-extguard\"");
    lab.extguard("undo --yes").exits(0).says("back to helm");
    assert_eq!(owners(&lab, &configuration), helms);
    upgrade("served=true,watch=other").exits(0);

    // A deleted object comes back as Helm's, and a deletion is no conflict to warn of.
    upgrade("served=false,watch=other").exits(0);
    assert!(!lab.extguard("fix --all --yes --wait=0").exits(0).stderr.contains("--force-conflicts"));
    assert!(!lab.exists(&configuration));
    lab.extguard("undo --yes").exits(0);
    assert_eq!(owners(&lab, &configuration), helms);
    upgrade("served=true,watch=third").exits(0);

    let settings = "/api/v1/namespaces/door/configmaps/settings";
    let helms = owners(&lab, settings);
    lab.extguard("owners transfer cm/settings -n door --to helm/other --force --yes").exits(0).says("helm applies");
    lab.extguard("undo --yes").exits(0);
    assert_eq!(owners(&lab, settings), helms);
    lab.write("other/templates/all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    lab.write("other/Chart.yaml", "apiVersion: v2\nname: other\nversion: 1.0.0\n");
    lab.helm("install other ./other -n door --take-ownership");
}
