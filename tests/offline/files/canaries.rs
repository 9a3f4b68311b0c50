//! No credential leaves, by any command that reads files. `tests/cluster/reading/canaries.rs` adds those that write.

use serde_json::{Value, json};

use crate::program::{Folder, Run, items};

const FORMATS: &[&str] = &["table", "wide", "json", "yaml"];

/// The objects as a dump of their cluster would show them, after the deletion of the namespace `widgets`.
fn dump() -> String {
    let objects: Vec<Value> = serde_saphyr::from_multiple(include_str!("canaries.yaml")).unwrap();
    let mut dump = String::new();
    for (number, mut object) in objects.into_iter().enumerate() {
        object["metadata"]["uid"] = json!(format!("uid-{number}"));
        if object["metadata"]["name"] == "widgets" {
            object["metadata"]["deletionTimestamp"] = json!("2020-01-01T00:00:00Z");
        }
        if object["kind"] == "Deployment" {
            let message = r#"failed calling webhook "pods.gate.example.com": Post "https://h/CANARY-quoted": EOF"#;
            object["status"] =
                json!({"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]});
        }
        dump += &format!("{object}\n");
    }
    dump
}

/// Runs a command that must work, and must print no marker.
#[track_caller]
fn discreetly(folder: &Folder, command: &str) -> Run {
    let run = folder.run(command);
    assert!(matches!(run.code, Some(0 | 1)), "{command}: {run:?}");
    for line in run.stdout.lines().chain(run.stderr.lines()) {
        assert!(!line.contains("CANARY"), "{command}: {line}");
    }
    run
}

#[test]
fn no_command_prints_a_credential_from_a_file() {
    let folder = Folder::with(&[("in.yaml", dump())]);
    let commands = [
        "check",
        "coldstart",
        "why namespace/widgets",
        "why deployment/gate -n vault",
        "why secret/keys -n vault",
        "extensions list",
        "extensions describe hooks",
        "extensions hooks",
        "extensions edit hooks --service vault/gate:8443 --unset token",
        "extensions edit hooks --url https://127.0.0.1:2/CANARY-typed",
        "extensions remove hooks",
        "owners list -A",
        "owners show deployment/gate -n vault",
        "roles list",
        "fix --all",
    ];
    for format in FORMATS {
        for command in commands {
            discreetly(&folder, &format!("{command} -f in.yaml --complete -o {format}"));
        }
        discreetly(&folder, &format!("delete namespace/vault --from in.yaml --complete --dry-run=client -o {format}"));
    }
    for format in ["sarif", "dot", "mermaid"] {
        discreetly(&folder, &format!("check -f in.yaml --complete -o {format}"));
    }

    let report = discreetly(&folder, "check -f in.yaml --complete -o json").json();
    let mut fixed = Vec::new();
    for finding in items(&report["findings"]) {
        for option in 1..=items(&finding["fixes"]).len() {
            let id = finding["id"].as_str().unwrap();
            discreetly(&folder, &format!("fix {id} --option {option} -f in.yaml --complete --allow-irreversible"));
            fixed.push(finding["rule"].as_str().unwrap());
        }
    }
    for rule in ["cold-start-cycle", "webhook-unavailable", "conversion-unavailable", "extension-unreachable"] {
        assert!(fixed.contains(&rule), "no fix of {rule} was printed, only {fixed:?}");
    }
}

#[test]
fn no_snapshot_holds_a_credential_even_where_a_pack_keeps_the_whole_spec() {
    let folder = Folder::with(&[("in.yaml", dump().replace("CANARY-unlisted", "listed by the pack"))]);
    let saved = discreetly(&folder, "snapshot -f in.yaml").stdout;
    assert!(saved.contains("https://127.0.0.1:1/<omitted>") && !saved.contains("listed by the pack"));

    let kinds = "[Secret, Deployment.apps, Widget.conv.example.com, ExtensionConfig.runtime.cluster.x-k8s.io]";
    let fields = format!("[{{kinds: {kinds}, keep: [spec, status, data, stringData]}}]");
    folder.write("pack.yaml", format!("{{apiVersion: extguard.dev/v1, kind: Pack, name: all, fields: {fields}}}"));
    assert!(discreetly(&folder, "snapshot -f in.yaml --pack pack.yaml").stdout.contains("listed by the pack"));
}
