//! What the real kubectl builds and dumps.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::held;
use crate::lab::{Lab, Run, items, text, tool};

const GATE: &str = include_str!("../../offline/files/gate.yaml");

const FAIL_CLOSED: &str = "resources: [../../base]
patches:
- target: {kind: ValidatingWebhookConfiguration}
  patch: '- {op: replace, path: /webhooks/0/failurePolicy, value: Fail}'
";

fn write(root: &Path, name: &str, content: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), content).unwrap();
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn of_two_overlays_only_the_one_that_adds_a_cycle_fails() {
    let lab = Lab::start();
    let repository = tempfile::tempdir().unwrap();
    let root = repository.path();
    let base = GATE
        .replace("failurePolicy: Fail", "failurePolicy: Ignore")
        .replace("name: gate, namespace: gate}\n", "name: gate}\n");
    write(root, "base/gate.yaml", &base);
    write(root, "base/namespace.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: gate}}\n");
    write(root, "base/kustomization.yaml", "namespace: gate\nresources: [namespace.yaml, gate.yaml]\n");
    write(root, "overlays/test/kustomization.yaml", "resources: [../../base]\nreplicas: [{name: gate, count: 2}]\n");
    write(root, "overlays/prod/kustomization.yaml", FAIL_CLOSED);
    let extguard = |args: &str| {
        let mut command = lab.command(args);
        let tools = tool("kubectl").parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths([tools].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        command.current_dir(root).env("PATH", path);
        Run::of(command)
    };

    extguard("check -k base").exits(0);
    extguard("check -k overlays/test").exits(0);
    assert_eq!(extguard("check -k overlays/prod -o json").exits(1).rules("error"), ["cold-start-cycle"]);
    extguard("check -R -f .").exits(3).says("check -k ./overlays/prod");
    extguard("check --with overlays/test").exits(0);
    assert_eq!(extguard("check --with overlays/prod -o json").exits(1).rules("error"), ["cold-start-cycle"]);
    let log = extguard("check -k overlays/prod -o sarif").json();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "overlays/prod/kustomization.yaml");

    // The patch that `fix` gives ends the cycle when kustomize applies it.
    let plan = extguard("fix -k overlays/prod --all -o json").exits(0).json();
    let patches: Vec<Value> =
        items(&plan["plans"][0]["sourcePatches"]).iter().map(|patch| json!({"patch": text(patch)})).collect();
    write(
        root,
        "fixed/kustomization.yaml",
        &json!({"resources": ["../overlays/prod"], "patches": patches}).to_string(),
    );
    extguard("check -k fixed").exits(0);

    write(root, "broken/kustomization.yaml", "resources: [absent.yaml]\n");
    extguard("check -k broken").exits(2).says("absent.yaml");

    lab.kubectl(["apply", "-k", root.join("overlays/test").to_str().unwrap()]);
    for format in ["json", "yaml"] {
        let dump = format!("cluster-info dump --namespaces gate -o {format}");
        write(root, "dump.txt", &lab.kubectl(&dump).stdout);
        lab.kubectl(format!("{dump} --output-directory {}", root.join(format).display()));
        for input in ["dump.txt", format] {
            let snapshot = extguard(&format!("snapshot -f {input}")).exits(0).json();
            assert_eq!([held(&snapshot, "Deployment"), held(&snapshot, "Service")], [["gate"], ["gate"]]);
            assert_eq!(snapshot["gaps"], json!([]));
        }
    }
    let teardown = extguard("delete -k overlays/test --dry-run=client").exits(0);
    teardown.says("validatingwebhookconfiguration/gate");
}
