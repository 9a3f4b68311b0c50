//! Inventories in Secrets: each encoding, their bounds, and what snapshots keep of them.

use super::*;

const CONFLICT: [&str; 3] = ["conflict", "helm/b contender", "ClusterExtension/a contender"];

fn beside_release_b(others: Vec<Value>) -> Files {
    Files::of(&[vec![settings(&[helm_mark("b")]), deployed("b"), extension("a")], others].concat())
}

#[test]
fn chunks_are_joined_in_any_order() {
    let mut secrets = olm_release("a", &["settings"], 3);
    for _ in 0..3 {
        secrets.rotate_left(1);
        assert_eq!(beside_release_b(secrets.clone()).claims(), CONFLICT);
    }
}

#[test]
fn object_sets_are_followed_into_their_secrets() {
    let text = settings(&[]).to_string().into_bytes();
    for bytes in [gzip(&text), text] {
        let body = json!({"type": format!("{OLM}/object-data"), "data": {"k": BASE64_STANDARD.encode(bytes)}});
        let set = object_set("a-1", "a", "Active", json!({"ref": {"name": "a-1", "namespace": "olm", "key": "k"}}));
        assert_eq!(beside_release_b(vec![set, object("v1", "Secret", "olm/a-1", &[body])]).claims(), CONFLICT);
    }
}

#[test]
fn releases_are_read_from_config_maps_and_from_other_namespaces() {
    let mut stored = deployed("a");
    let data = json!({"release": BASE64_STANDARD.encode(packed(&["settings"]))});
    json_patch::merge(&mut stored, &json!({"kind": "ConfigMap", "type": null, "data": data}));
    stored["metadata"]["namespace"] = "storage".into();
    let files = Files::of(&[settings(&[helm_mark("a")]), stored]);
    let shown = files.run("owners show cm/settings -n shop -f cluster.json --complete -o json").json();
    assert_eq!((&shown["verdict"], &shown["claims"][0]["listed"]), (&json!("owned"), &json!(true)));
}

#[test]
fn a_snapshot_carries_the_names_and_nothing_else() {
    let files = beside_release_b(olm_release("a", &["settings"], 2));
    let before = files.check("--complete");
    let snapshot = files.run("snapshot -f cluster.json --complete").stdout;
    assert!(!snapshot.contains(PASSWORD) && !snapshot.contains("H4sI") && !snapshot.contains("SDRzSU"), "{snapshot}");
    assert_eq!(before.len(), 1);
    assert_eq!(files.write("cluster.json", snapshot).check(""), before);
}

#[test]
fn what_cannot_be_decoded_is_a_gap_and_proves_nothing() {
    let member = gzip(&vec![b' '; 65 << 20]);
    let cases = [
        (member, "more than 64 MiB"),
        (packed(&["settings"])[..40].to_vec(), "damaged"),
        (gzip(format!("{{\"manifest\": [\"{PASSWORD}\"]}}").as_bytes()), "not in the form"),
        (gzip(format!("{{\"manifest\": \"a: [{PASSWORD}\"}}").as_bytes()), "not valid YAML"),
    ];
    for (bytes, reason) in cases {
        let mut broken = deployed("a");
        broken["data"]["release"] = BASE64_STANDARD.encode(BASE64_STANDARD.encode(bytes)).into();
        let run = Files::of(&[settings(&[helm_mark("a")]), broken]).run("check -f cluster.json --complete -o json");
        let report = run.json();
        assert_eq!(report["findings"], json!([]), "{run:#?}");
        assert!(report["gaps"][0]["reason"].as_str().unwrap().contains(reason), "{run:#?}");
        assert!(!format!("{run:?}").contains(PASSWORD), "{run:#?}");
    }
}
