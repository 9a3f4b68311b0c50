//! Many Helm releases cost few requests.

use std::io::Write;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::lab::{Api, Lab, names};

/// The Secret in which Helm keeps one revision of a release that installs these ConfigMaps.
pub fn record(namespace: &str, name: &str, revision: u32, status: &str, listed: &[(&str, &str)]) -> Value {
    let mut manifest = String::new();
    for (namespace, name) in listed {
        manifest +=
            &format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: {namespace}\n");
    }
    let chart: String = std::iter::repeat_with(fastrand::alphanumeric).take(4000).collect();
    let release = json!({"name": name, "namespace": namespace, "manifest": manifest, "chart": chart});
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(release.to_string().as_bytes()).unwrap();
    let data = BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed.finish().unwrap()));
    let labels = json!({"owner": "helm", "name": name, "version": revision.to_string(), "status": status});
    json!({
        "metadata": {"name": format!("sh.helm.release.v1.{name}.v{revision}"), "namespace": namespace, "labels": labels},
        "type": "helm.sh/release.v1", "data": {"release": data},
    })
}

/// A ConfigMap with the marks of the release of its own name.
pub fn installed(namespace: &str, name: &str) -> Value {
    json!({"metadata": {
        "name": name, "namespace": namespace, "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace},
    }})
}

pub fn create_all(lab: &Lab, resource: &str, objects: &[Value]) {
    thread::scope(|scope| {
        for part in objects.chunks(objects.len().div_ceil(8)) {
            let api = Api::clone(lab);
            scope.spawn(move || {
                for object in part {
                    let namespace = object["metadata"]["namespace"].as_str().unwrap();
                    api.create(&format!("/api/v1/namespaces/{namespace}/{resource}"), object);
                }
            });
        }
    });
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn releases_are_listed_by_their_labels_and_why_reads_only_those_nearby() {
    let lab = Lab::api_only();
    let mut secrets = Vec::new();
    for number in 0..110 {
        let name = format!("app-{number}");
        secrets.push(record("kube-public", &name, 1, "superseded", &[]));
        secrets.push(record("kube-public", &name, 2, "deployed", &[]));
    }
    secrets.push(record("default", "shop", 1, "deployed", &[("default", "shop")]));
    secrets.push(record("default", "rival", 1, "failed", &[("default", "shop")]));
    secrets.push(record("kube-system", "far", 1, "deployed", &[("default", "shop")]));
    create_all(&lab, "secrets", &secrets);
    create_all(&lab, "configmaps", &[installed("default", "shop")]);
    let bodies_read = |since: usize| -> Vec<String> {
        let uris = lab.requests().into_iter().skip(since).map(|request| request.uri);
        uris.filter(|uri| uri.contains("/secrets/") || uri.contains("labelSelector")).collect()
    };

    let conflict = lab.extguard("check -o json").exits(1).finding("ownership-conflict");
    assert!(names(&conflict["objects"]).contains(&"configmap/default/shop".to_owned()), "{conflict}");
    assert!(conflict.to_string().contains("far") && conflict.to_string().contains("rival"), "{conflict}");
    let mut read = bodies_read(0);
    read.sort();
    let expected = [
        "/api/v1/namespaces/default/secrets/sh.helm.release.v1.rival.v1",
        "/api/v1/secrets?limit=250&labelSelector=owner%3Dhelm%2Cstatus%3Ddeployed",
    ];
    assert_eq!(read, expected);

    let before = lab.requests().len();
    let why = lab.extguard("why configmap/shop -o json").says("111 releases in other namespaces were not read");
    assert_eq!(why.json()["findings"][0]["rule"], "ownership-conflict");
    let read = bodies_read(before);
    assert!(read.len() == 2 && read.iter().all(|uri| uri.contains("/default/secrets/")), "{read:?}");
}
