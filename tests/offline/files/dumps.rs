//! What collectors save, in the shapes that their own samples have.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Folder, GATE, config_map, names, read};

/// As a typed client gives it: stamped by a server, and without `apiVersion` and `kind`.
fn stored(namespace: &str, name: &str) -> Value {
    json!({"metadata": {"name": name, "namespace": namespace, "uid": name, "resourceVersion": "7"}})
}

fn tar(files: &[(&str, String)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn a_support_bundle_reads_the_same_as_a_folder_and_as_an_archive() {
    let engines = "- apiVersion: example.com/v1\n  kind: Engine\n  metadata: {name: e}\n  spec:\n    address: ***HIDDEN***:10000\n";
    let files = [
        ("b/cluster-resources/nodes.json", json!([stored("", "n")]).to_string()),
        ("b/cluster-resources/pvcs/jobs.json", json!({"metadata": {}, "items": [stored("jobs", "c")]}).to_string()),
        ("b/cluster-resources/storage-classes.json", json!({"items": [stored("", "s")]}).to_string()),
        ("b/cluster-resources/custom-resources/engines.example.com.yaml", engines.into()),
        ("b/cluster-resources/groups.json", r#"[{"name": "apps"}]"#.into()),
        ("b/cluster-resources/pods-errors.json", r#"["pods is forbidden"]"#.into()),
        ("b/cluster-resources/pods/logs/a.log", config_map("logged")),
    ];
    let folder = Folder::with(&files);
    folder.write("b.tar.gz", gzip(&tar(&files)));
    folder.write("stdin", tar(&files));
    for input in ["b", "b.tar.gz", "-"] {
        let expected = ["Engine e", "Node n", "PersistentVolumeClaim jobs/c", "StorageClass s"];
        assert_eq!(names(&folder.read(&format!("-f {input}"))), expected, "{input}");
        let gaps = folder.run(&format!("check -f {input} -o json")).exits(3).column("gaps", "resource");
        assert!(matches!(&gaps[..], [gap] if gap.ends_with("pods-errors.json")), "{gaps:?}");
        folder.run(&format!("check -f {input} --exclude *-errors.json")).exits(0);
    }
}

#[test]
fn an_archive_that_is_cut_off_or_beyond_the_limits_is_refused() {
    let whole = tar(&[("a.yaml", config_map("a")), ("b.yaml", config_map("b"))]);
    let compressed = gzip(&whole);
    let mut huge = tar::Header::new_gnu();
    huge.set_path("a.log").unwrap();
    huge.set_size(9 << 30);
    huge.set_cksum();
    let long_name = tar(&[(&"a".repeat(2 << 20), String::new())]);
    let cases: [(&[u8], &str); 5] = [
        (&whole[..1024], "cut off"),
        (&whole[..1550], "cannot read in"),
        (&compressed[..compressed.len() - 6], "cannot read in"),
        (huge.as_bytes(), "8 GiB"),
        (&long_name, "1 MiB"),
    ];
    for (content, expected) in cases {
        Folder::with(&[("in", content)]).run("check -f in").exits(2).notes(expected);
    }
}

#[test]
fn a_cycle_is_found_in_an_insights_archive_whose_webhooks_have_no_kind_and_a_masked_bundle() {
    let (backend, webhooks) = GATE.rsplit_once("---\n").unwrap();
    let mut configuration = stored("", "gate");
    configuration["webhooks"] = serde_saphyr::from_str::<Value>(webhooks).unwrap()["webhooks"].take();
    configuration["webhooks"][0]["clientConfig"]["caBundle"] = json!(BASE64_STANDARD.encode("x".repeat(1200)));
    let folder = Folder::with(&[
        ("i/insights-operator/gathers.json", "{}"),
        ("i/backend.yaml", backend),
        ("i/config/validatingwebhookconfigurations/gate.json", &configuration.to_string()),
        ("i/config/dns/default.json", r#"{"apiVersion": "example.com/v1", "kind": "DNS", "name": "a", "spec": {}}"#),
    ]);
    let run = folder.run("check -f i -o json").exits(1);
    assert_eq!(run.column("findings", "rule"), ["cold-start-cycle"]);
    assert_eq!(run.json()["gaps"], json!([]));
}

#[test]
fn a_stored_object_whose_kind_cannot_be_told_is_a_gap() {
    let mut linked = stored("", "a");
    linked["metadata"]["selfLink"] = json!("/apis/example.com/v1/nodes/a");
    let cases = [
        ("things/a.json", stored("shop", "a")),
        ("all.json", json!([stored("shop", "a")])),
        // Kubernetes' own Ingress has a namespace.
        ("config/ingress.json", stored("", "cluster")),
        ("serving.knative.dev/services/a.json", stored("shop", "a")),
        ("nodes/a.json", linked),
    ];
    for (file, content) in cases {
        let path = format!("d/{file}");
        let folder = Folder::with(&[("d/map.yaml", config_map("a")), (&path, content.to_string())]);
        assert_eq!(folder.run("check -R -f d -o json").exits(3).column("gaps", "resource"), [path.as_str()]);
        folder.run(&format!("check -f {path}")).exits(2).notes("no apiVersion and kind");
    }
}

#[test]
fn the_logs_between_the_lists_of_a_cluster_info_dump_are_passed_over() {
    let list = |kind: &str| json!({"apiVersion": "v1", "kind": format!("{kind}List"), "items": [stored("shop", "a")]});
    let mut log = b"==== START logs for container c of pod shop/a ====\n{\"level\": \n---\n\xff\0 no break".to_vec();
    log.extend(b"==== END logs for container c of pod shop/a ====\n");
    let as_json = [format!("{:#}\n", list("Pod")), format!("{:#}\n", list("Service"))];
    let yaml = |kind: &str| format!("---\n{}", serde_saphyr::to_string(&list(kind)).unwrap());
    for [pods, services] in [as_json, [yaml("Pod"), yaml("Service")]] {
        let dump = [pods.as_bytes(), &log, &log, services.as_bytes()].concat();
        assert_eq!(names(&read(dump)), ["Pod shop/a", "Service shop/a"]);
        let cut = [pods.as_bytes(), &log[..60]].concat();
        Folder::with(&[("in", cut)]).run("check -f in").exits(2).notes("cut off");
    }
}

#[test]
fn a_bare_list_of_many_megabytes_loses_no_item() {
    let padding = "x".repeat(3000);
    let item = |n| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("c{n}")}, "data": {"a": padding}});
    let items: Vec<Value> = (0..800).map(item).collect();
    let from_yaml = read(items.iter().map(|item| format!("- {item}\n")).collect::<String>());
    assert_eq!(from_yaml.len(), 800);
    assert_eq!(read(format!("{:#}", json!(items))), from_yaml);
}
