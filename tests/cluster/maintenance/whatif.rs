//! `whatif` from the menu and from a snapshot, held against the drain that follows.

use std::time::Duration;

use serde_json::{Value, json};

use super::three_nodes;
use crate::lab::{Lab, Screen, names, text};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_drain_that_strands_a_webhooks_backend_is_foreseen() {
    let lab = Lab::fleet(Duration::from_secs(600));
    for (name, zone) in [("node-1", "east"), ("node-2", "west")] {
        lab.add_node(name, json!({"topology.kubernetes.io/zone": zone}));
    }
    lab.wait_for_nodes();
    lab.apply(include_str!("../../cases/maintenance/drain-strands-webhook-backend.yaml"));

    let live = lab.extguard("whatif drain node-1 -o json").exits(1).json();
    assert_eq!(live["finishes"], "yes");
    assert_eq!([&live["down"][0]["name"], &live["down"][1]["name"]], ["gate", "web"]);
    assert_eq!(live["waysOut"][0]["kind"], "exemption");
    let saved = lab.write("saved.json", lab.extguard("snapshot").exits(0).stdout);
    let later = lab.extguard(format!("whatif drain node-1 -o json -f {saved}")).exits(1).json();
    for field in ["finishes", "down", "atRisk", "chain", "unknown"] {
        assert_eq!(later[field], live[field], "{field}");
    }

    let mut screen = lab.screen(80, "whatif");
    screen.choose("Nodes", "west").choose("What if", "lose").shows("nothing would stay down");
    screen.shows("whatif lose --selector").asks("Nodes").press(Screen::ESC).exits(0);

    lab.kubectl("drain node-1 --ignore-daemonsets --delete-emptydir-data --timeout=60s");
    lab.wait_until("the StatefulSet is refused its pod", || {
        lab.kubectl("get events -n shop --field-selector reason=FailedCreate").stdout.contains("statefulset/web")
    });
    assert!(lab.workloads_up().is_empty());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_lost_backend_that_guards_its_own_deletion_stays_down_until_its_node_goes() {
    let lab = three_nodes(Duration::from_secs(20));
    lab.apply(include_str!("../../cases/maintenance/webhook-on-pod-delete-outlives-nodes.yaml"));
    let pod = lab.list("/api/v1/namespaces/policy/pods").remove(0);
    let (name, node) = (text(&pod["metadata"]["name"]), text(&pod["spec"]["nodeName"]));

    let foreseen = lab.extguard(format!("whatif lose {node} -o json")).exits(1).json();
    assert!(names(&foreseen["down"]).contains(&"deployment/policy/gate".to_owned()), "{foreseen:#}");
    assert_eq!(lab.extguard(format!("whatif lose {node} --replace -o json")).exits(0).json()["down"], json!([]));

    lab.lose_node(node);
    let path = format!("/api/v1/namespaces/policy/pods/{name}");
    // The taint's controller sets this condition just before it deletes the pod.
    lab.wait_for_condition(&path, "DisruptionTarget", "True");
    let refusal = lab.call("DELETE", &path, &Value::Null);
    assert!(refusal.message().contains("gate.example.com"), "{}", refusal.message());
    assert_eq!(lab.list("/api/v1/namespaces/policy/pods").len(), 1);

    lab.delete(&format!("/api/v1/nodes/{node}"));
    lab.wait_until("the backend runs elsewhere", || lab.workloads_up().contains("deployment/policy/gate"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_config_map_that_only_the_next_pod_would_miss_is_a_risk() {
    let lab = three_nodes(Duration::from_secs(600));
    lab.apply(
        "apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: 'images.example/app:1', envFrom: [{configMapRef: {name: settings}}]}]
",
    );
    lab.wait_until("the pod runs", || lab.workloads_up().contains("deployment/default/web"));
    let pods = lab.list("/api/v1/namespaces/default/pods");
    let drain = format!("whatif drain {} -o json", text(&pods[0]["spec"]["nodeName"]));
    assert_eq!(lab.extguard(&drain).exits(0).json()["atRisk"], json!([]));

    lab.delete("/api/v1/namespaces/default/configmaps/settings");
    let live = lab.extguard(&drain).json();
    assert_eq!(names(&live["atRisk"]), ["deployment/default/web"]);
    let saved = lab.write("saved.json", lab.extguard("snapshot").exits(0).stdout);
    assert_eq!(lab.extguard(format!("{drain} -f {saved}")).json()["atRisk"], live["atRisk"]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dead_webhook_on_the_status_of_budgets_stops_evictions() {
    let lab = three_nodes(Duration::from_secs(600));
    lab.apply(include_str!("../../cases/maintenance/webhook-on-budget-status.yaml"));
    lab.wait_for_condition("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web", "DisruptionAllowed", "True");
    let pods = lab.list("/api/v1/namespaces/shop/pods");
    let node = text(&pods[0]["spec"]["nodeName"]);

    assert_eq!(lab.extguard(format!("whatif drain {node} -o json")).exits(1).json()["finishes"], "no");
    let drain = lab.try_kubectl(format!("drain {node} --ignore-daemonsets --delete-emptydir-data --timeout=30s"));
    drain.exits(1).says("failed calling webhook \"gate.example.com\"");
    lab.extguard(format!("why node/{node}")).exits(1).says("gate.example.com");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_drain_is_unknown_while_anything_that_could_refuse_it_cannot_be_read() {
    let lab = three_nodes(Duration::from_secs(600));
    lab.apply(include_str!("../../cases/maintenance/budget-on-single-replica.yaml"));
    lab.delete("/apis/policy/v1/namespaces/mesh/poddisruptionbudgets/gateway");
    lab.wait_until("the pod runs", || lab.workloads_up().contains("deployment/mesh/gateway"));
    let pods = lab.list("/api/v1/namespaces/mesh/pods");
    let drain = format!("whatif drain {} -o json", text(&pods[0]["spec"]["nodeName"]));
    let listed = lab.kubectl("api-resources --verbs=list -o name").stdout;

    for (hidden, finishes) in
        [("secrets", "yes"), ("resourcequotas", "unknown"), ("validatingadmissionpolicybindings", "unknown")]
    {
        let mut resources: Vec<&str> = listed.lines().map(|line| line.split('.').next().unwrap()).collect();
        resources.retain(|resource| *resource != hidden);
        let rule = json!({"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]});
        let role = json!({"metadata": {"name": hidden}, "rules": [rule]});
        lab.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role);
        let user = lab.user_with_role(&format!("without-{hidden}"), hidden, None);
        assert_eq!(lab.extguard_as(&user, &drain).json()["finishes"], finishes, "{hidden}");
    }
}
