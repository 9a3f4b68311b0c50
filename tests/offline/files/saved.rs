//! The snapshot file.

use serde_json::{Value, json};

use super::{Folder, SHOP, only, read};

const FROZEN: &str = include_str!("../../formats/snapshot-v1.json");

#[test]
fn the_frozen_sample_is_read_and_written_again_without_loss() {
    let written = Folder::with(&[("saved", FROZEN)]).run("snapshot -f saved").exits(0);
    assert_eq!(written.json(), serde_json::from_str::<Value>(FROZEN).unwrap());
}

#[test]
fn reports_name_the_snapshots_cluster_and_its_age_but_no_credential() {
    let mut snapshot: Value = serde_json::from_str(FROZEN).unwrap();
    snapshot["cluster"] = json!({"context": "prod", "server": "https://me:hunter2@k8s.example", "version": "v1.34.3"});
    snapshot["taken"] = json!(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(73));
    let folder = Folder::with(&[("saved", snapshot.to_string())]);
    for command in
        ["check", "coldstart", "why namespace/shop", "webhooks list", "roles list", "owners list", "snapshot"]
    {
        let run = folder.run(&format!("{command} -f saved -o json")).notes("of context prod").notes("taken 3d ago");
        assert_eq!(run.json()["cluster"]["context"], "prod", "{command}");
        assert_eq!(run.json()["cluster"]["version"], "v1.34.3", "{command}");
        assert!(!run.stdout.contains("hunter2") && !run.stderr.contains("hunter2"), "{run:?}");
    }
    let sarif = folder.run("check -f saved -o sarif").json();
    assert_eq!(sarif["runs"][0]["properties"]["cluster"]["context"], "prod");
}

#[test]
fn a_newer_format_is_refused() {
    let newer = r#"{"apiVersion": "extguard.dev/v1", "kind": "Snapshot", "format": 2, "objects": "of a new shape"}"#;
    let said = Folder::with(&[("saved", newer)]).run("snapshot -f saved").exits(2).stderr;
    assert!(said.contains("format 2") && said.contains("upgrade extguard"), "{said}");
}

#[test]
fn damage_is_reported_on_its_own_line() {
    let cases = [
        (r#""serverMinor": 34"#, r#""serverMinor": "34""#, "serverMinor must be a whole number, not a string"),
        (r#""origin": "cluster""#, r#""origin": "moon""#, "coverage.origin has a value that is not valid there"),
        (r#""plural":"namespaces""#, r#""plural":7"#, "catalog[1].plural must be a string"),
        (r#"{"depth":"listed""#, r#"{"depth":"deep""#, "objects[1].depth has a value that is not valid there"),
        (r#""name":"shop","uid":"u2""#, r#""uid":"u2""#, "objects[1] lacks its apiVersion, kind or name"),
    ];
    for (good, bad, cause) in cases {
        let line = FROZEN.lines().position(|line| line.contains(good)).unwrap() + 1;
        for ending in ["\n", "\r\n"] {
            let damaged = FROZEN.replacen(good, bad, 1).replace('\n', ending);
            let said = Folder::with(&[("saved", damaged)]).run("check -f saved").exits(2).stderr;
            assert!(said.contains(&format!("saved:{line}: the snapshot is damaged: {cause}")), "{said}");
        }
    }
}

#[test]
fn secrets_are_left_out_and_their_places_marked() {
    let objects = read(SHOP);
    assert!(!json!(objects).to_string().contains("hunter2"));
    assert_eq!(only(&objects, "Secret")["stringData"], "<omitted>");
    let deployment = only(&objects, "Deployment");
    assert_eq!(deployment["metadata"]["annotations"]["extguard.dev/note"], "kept: ünïcode and \"quotes\" {[\\");
    assert_eq!(deployment["metadata"]["annotations"]["example.com/password"], "<omitted>");
    assert_eq!(
        deployment["spec"]["template"]["spec"]["containers"],
        json!([{"name": "main", "image": "images.example.com/gate:1", "args": "<omitted>", "env": [{"name": "<omitted>", "value": "<omitted>"}], "resources": {"limits": {"cpu": 0.5, "memory": 1_000_000}}}])
    );
}

#[test]
fn a_pack_adds_fields_but_cannot_add_secrets() {
    let pack = "apiVersion: extguard.dev/v1\nkind: Pack\nname: mine\nannotations: [kubectl.kubernetes.io/*]\nfields:\n\
                - {kinds: [Secret, Deployment.apps], keep: [stringData, spec], omit: [spec.template.spec.containers.args]}\n";
    let objects = Folder::with(&[("shop", SHOP), ("pack", pack)]).read("-f shop --pack pack");
    assert!(!json!(objects).to_string().contains("hunter2"));
    let container = &only(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["env"], json!([{"name": "PASSWORD", "value": "<omitted>"}]));
    assert_eq!(container["resources"]["limits"]["cpu"], 0.5);
}

#[test]
fn what_a_match_condition_reads_is_kept_so_that_the_findings_stay_the_same() {
    let condition = "object.metadata.annotations['example.com/token'] != '' && \
                     object.spec.containers.all(c, 'cpu' in c.resources.limits)";
    let folder =
        Folder::with(&[("shop", format!("{SHOP}  matchConditions: [{{name: a, expression: \"{condition}\"}}]\n"))]);
    folder.run("snapshot saved -f shop").exits(0);
    let findings = |file: &str| {
        let report = folder.run(&format!("check -o json -f {file}")).exits(1).json();
        let summary = |each: &Value| json!([each["id"], each["severity"], each["message"], each["chain"]]);
        report["findings"].as_array().unwrap().iter().map(summary).collect::<Vec<Value>>()
    };
    assert_eq!(findings("saved"), findings("shop"));
    let saved = std::fs::read_to_string(folder.path("saved")).unwrap();
    assert_eq!(saved.matches("hunter2").count(), 1, "only the annotation that the condition names");
}

#[cfg(unix)]
#[test]
fn the_file_is_private_and_survives_a_failed_run() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(&[("shop", SHOP), ("broken", "a: ["), ("out/saved", "earlier")]);
    folder.run("snapshot out/saved -f broken").exits(2);
    assert_eq!(std::fs::read_to_string(folder.path("out/saved")).unwrap(), "earlier");
    folder.run("snapshot out/saved -f shop").exits(0);
    assert_eq!(folder.path("out/saved").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 1);
    assert_eq!(folder.read("-f out/saved"), read(SHOP));
}
