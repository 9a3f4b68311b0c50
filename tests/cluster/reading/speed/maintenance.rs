//! A drain and the loss of a zone on 5,000 nodes and 150,000 pods, against `check` on the same file.

use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::{Value, json};

use super::timing::{Job, at_most, measure};
use super::{output, release_build};
use crate::lab::items;

const NODES: usize = 5_000;
const APPS: usize = 5_000;
const REPLICAS: usize = 30;
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

fn node(number: usize) -> Value {
    let name = format!("node-{number}");
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {HOST: name, ZONE: format!("zone-{}", number % 3)}},
        "status": {"allocatable": {"cpu": "16", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// One in ten is a StatefulSet. Of the others, a third avoid their own pods and a third spread over the zones.
fn app(number: usize) -> Vec<Value> {
    let (name, namespace) = (format!("app{number}"), format!("team-{}", number / 10));
    let selector = json!({"matchLabels": {"app": name}});
    let container =
        json!({"name": "main", "image": "images.example/app:1", "resources": {"requests": {"cpu": "250m"}}});
    let mut spec = json!({"containers": [container]});
    if number % 3 == 1 {
        let terms = json!([{"topologyKey": HOST, "labelSelector": selector}]);
        spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    } else if number % 3 == 2 {
        spec["topologySpreadConstraints"] = json!([{"maxSkew": 2, "topologyKey": ZONE, "labelSelector": selector}]);
    }
    let kind = if number.is_multiple_of(10) { "StatefulSet" } else { "ReplicaSet" };
    let metadata = json!({"name": name, "namespace": namespace, "uid": name});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    let mut objects = vec![
        json!({
            "apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "status": {"readyReplicas": REPLICAS},
            "spec": {"replicas": REPLICAS, "selector": selector, "template": template},
        }),
        json!({
            "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata,
            "spec": {"maxUnavailable": 1, "selector": selector},
        }),
    ];
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true});
    for replica in 0..REPLICAS {
        spec["nodeName"] = format!("node-{}", (number * REPLICAS + replica) % NODES).into();
        let pod = format!("{name}-{replica}");
        objects.push(json!({
            "apiVersion": "v1", "kind": "Pod", "spec": spec,
            "metadata": {"name": pod, "namespace": namespace, "uid": pod, "labels": {"app": name}, "ownerReferences": [owner]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }));
    }
    objects
}

#[test]
#[ignore = "a benchmark: use tests/benchmark"]
fn of_five_thousand_nodes() {
    let (program, folder) = (release_build(), tempfile::tempdir().unwrap());
    let mut file = BufWriter::new(File::create(folder.path().join("pool.json")).unwrap());
    for object in (0..NODES).map(node).chain((0..APPS).flat_map(app)) {
        writeln!(file, "{object}").unwrap();
    }
    file.flush().unwrap();
    let job = |name, command: &str| Job::new(name, &program, &format!("{command} -f pool.json --complete -o json"));
    let jobs = [
        job("check", "check"),
        job("drain", "whatif drain node-0"),
        job("lose", &format!("whatif lose -l {ZONE}=zone-0")),
    ];
    let [check, drain, lose] = measure(folder.path(), 5, jobs.each_ref());
    assert_eq!(output(folder.path(), "drain")["finishes"], "yes");
    assert!(items(&output(folder.path(), "lose")["degraded"]).len() >= APPS / 10);
    at_most("one node's drain, in times check", drain.seconds / check.seconds, 1.5);
    at_most("a zone's loss, in times check", lose.seconds / check.seconds, 3.0);
}
