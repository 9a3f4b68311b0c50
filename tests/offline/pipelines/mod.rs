//! What a pipeline relies on, through the built program: SARIF, rule selection, the ignore annotation, baselines, and
//! output that is safe to show and to paste.

mod baseline;
mod clusters;
mod hostile_text;
mod markdown;
mod no_panic;
mod sarif;
mod selection;

use serde_json::json;

use crate::program::{Folder, Run, items, repository};

const CYCLE: &str = "cold-start-cycle";
const DEAD_WEBHOOK: &str = "webhook-unavailable";

/// A webhook whose Service a complete cluster lacks.
const LEFTOVER: &str = "---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: leftover, uid: '1'}
webhooks:
- name: leftover.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: gone, namespace: kyverno}}
  rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
";

/// Manifests with one cold-start cycle, whose one victim is the Deployment gardenlet.
fn seed() -> String {
    include_str!("../../scenarios/hibernated-seed.yaml").replace("LAB_CA", "''")
}

/// A folder with the file `in.yaml`, which is also the program's standard input.
fn folder_with(manifests: &str) -> Folder {
    Folder::with(&[("in.yaml", manifests), ("stdin", manifests)])
}

/// Replaces `in.yaml` with the snapshot of a cluster that holds its objects, and whose Secrets could not be read.
fn add_gap(folder: &Folder) {
    let mut snapshot = folder.run("snapshot -f in.yaml").exits(0).json();
    snapshot["coverage"]["origin"] = json!("cluster");
    snapshot["gaps"] = json!([{"resource": "secrets", "reason": "forbidden"}]);
    folder.write("in.yaml", snapshot.to_string());
}
