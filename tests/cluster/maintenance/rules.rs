//! The maintenance rules and their fixes, against the real scheduler, controllers and eviction API.

use std::time::Duration;

use serde_json::{Value, json};

use super::three_nodes;
use crate::lab::{Lab, has_condition, is_ready, items, names, text, wait_for};

const CHECK: &str = "check -o json --stuck-after 1s";

fn case(name: &str) -> String {
    let path = format!("{}/tests/cases/maintenance/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn finding(lab: &Lab, rule: &str, namespace: &str) -> Option<Value> {
    let findings = lab.extguard(CHECK).findings(rule);
    findings.into_iter().find(|finding| text(&finding["objects"][0]["namespace"]) == namespace)
}

#[track_caller]
fn await_error(lab: &Lab, rule: &str, namespace: &str) -> Value {
    wait_for(&format!("{rule} is an error in {namespace}"), || {
        finding(lab, rule, namespace).filter(|finding| finding["severity"] == "error")
    })
}

/// Applies the finding's fix of this kind, after seeing that `fix --all` may take none of them.
#[track_caller]
fn fix(lab: &Lab, finding: &Value, kind: &str) {
    let fixes = items(&finding["fixes"]);
    assert!(fixes.iter().all(|fix| fix["unattended"] == false), "{finding:#}");
    let option = fixes.iter().position(|fix| fix["kind"] == kind).unwrap_or_else(|| panic!("no {kind}: {finding:#}"));
    let force = if kind == "fence-node" { "--allow-irreversible" } else { "" };
    let run =
        lab.extguard(format!("fix {} --option {} --yes --stuck-after 1s {force}", text(&finding["id"]), option + 1));
    run.exits(0);
}

fn pods(lab: &Lab, namespace: &str) -> Vec<Value> {
    lab.list(&format!("/api/v1/namespaces/{namespace}/pods"))
}

fn node_in(lab: &Lab, namespace: &str) -> String {
    text(&pods(lab, namespace)[0]["spec"]["nodeName"]).to_owned()
}

/// The status with which the server answers a dry run of evicting a pod whose name begins so.
fn eviction(lab: &Lab, namespace: &str, prefix: &str) -> u16 {
    let all = pods(lab, namespace);
    let name = all.iter().map(|pod| text(&pod["metadata"]["name"])).find(|name| name.starts_with(prefix)).unwrap();
    let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    lab.call("POST", &format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All"), &body).status
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn budgets_that_hold_a_drain_are_found_and_each_fix_lets_the_eviction_pass() {
    let lab = three_nodes(Duration::from_secs(600));
    let single = |namespace: &str| case("budget-on-single-replica").replace("mesh", namespace);
    let generous = |namespace: &str| single(namespace).replace("minAvailable: 1", "maxUnavailable: 1");
    let second = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: all, namespace: twice}\n\
                  spec: {maxUnavailable: 1, selector: {}}\n";
    let manifests = [
        single("mesh"),
        single("grow"),
        generous("twice"),
        second.to_owned(),
        generous("sick"),
        case("budget-selects-a-job"),
        case("drains-wait-for-each-other"),
    ];
    lab.apply(&manifests.join("---\n"));
    lab.wait_until("the Job's pod has broken its budget", || eviction(&lab, "batch", "worker") == 429);
    assert_eq!(lab.extguard(CHECK).exits(0).rules("warning"), ["eviction-blocked"; 4]);

    let sick = format!("/api/v1/namespaces/sick/pods/{}/status", text(&pods(&lab, "sick")[0]["metadata"]["name"]));
    let crashing = json!({"name": "main", "image": "app", "imageID": "", "ready": false, "restartCount": 5,
                          "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
    let unready = json!([{"type": "Ready", "status": "False"}]);
    lab.patch(&sick, &json!({"status": {"conditions": unready, "containerStatuses": [crashing]}}));
    lab.kubectl("cordon node-1 node-2 node-3");
    let first = node_in(&lab, "search");
    lab.kubectl(format!("drain {first} --pod-selector app=index"));

    let cycle = await_error(&lab, "eviction-blocked", "search");
    let held = text(&cycle["chain"][0]["from"]["name"]).to_owned();
    assert_eq!(cycle["chain"][2]["waitsFor"], cycle["chain"][0]["from"], "{cycle:#}");
    let why = lab.extguard(format!("why node/{held} -o json")).json();
    assert_eq!(why["verdict"], "stuck");
    assert!(names(&why["rootCauses"]).contains(&"poddisruptionbudget/search/index".to_owned()), "{why:#}");
    lab.extguard("fix --all --yes").exits(1);
    assert_eq!(lab.writes(), []);

    for (namespace, prefix, refusal, kind) in [
        ("mesh", "gateway", 429, "loosen-budget"),
        ("twice", "gateway", 500, "remove-budget"),
        ("sick", "gateway", 429, "allow-unready"),
        ("batch", "worker", 429, "narrow-budget"),
        ("search", "index-2", 429, "uncordon"),
        ("grow", "gateway", 429, "scale-up"),
    ] {
        assert_eq!(eviction(&lab, namespace, prefix), refusal, "{namespace}");
        fix(&lab, &finding(&lab, "eviction-blocked", namespace).unwrap(), kind);
        lab.wait_until(&format!("a pod in {namespace} can be evicted"), || eviction(&lab, namespace, prefix) == 201);
    }
    assert_eq!(lab.extguard(CHECK).exits(0).findings("eviction-blocked"), [Value::Null; 0]);
    lab.kubectl(format!("drain {held} --pod-selector app=index"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_stuck_rollout_ends_with_its_fix_and_a_fenced_node_gives_up_its_pods() {
    let lab = three_nodes(Duration::from_secs(20));
    let volume = case("rollout-against-own-volume").replace("ReadWriteOnce", "ReadWriteOncePod");
    let is_installed = |document: &&str| {
        !["Node", "Pod", "VolumeAttachment"].iter().any(|kind| document.contains(&format!("kind: {kind}\n")))
    };
    let volume: Vec<&str> = volume.split("---\n").filter(is_installed).collect();
    lab.apply(
        &[case("rollout-against-own-anti-affinity"), case("statefulset-on-lost-node"), volume.join("---\n")]
            .join("---\n"),
    );
    lab.wait_until("the volume is bound and used", || pods(&lab, "wiki").iter().any(is_ready));
    assert_eq!(lab.extguard(CHECK).exits(0).rules("warning"), ["rollout-stuck"; 2]);

    for name in ["proxy", "wiki"] {
        lab.kubectl(format!("rollout restart deployment/{name} -n {name}"));
        let stuck = await_error(&lab, "rollout-stuck", name);
        assert!(pods(&lab, name).iter().any(|pod| has_condition(pod, "PodScheduled", "False")));
        assert_eq!(lab.extguard(format!("why deployment/{name} -n {name} -o json")).json()["verdict"], "stuck");
        fix(&lab, &stuck, "change-strategy");
        lab.kubectl(format!("rollout status deployment/{name} -n {name}"));
    }
    assert_eq!(lab.extguard(CHECK).exits(0).json()["findings"], json!([]));

    let node = node_in(&lab, "data");
    lab.kubectl(format!("cordon -l kubernetes.io/hostname!={node}"));
    lab.apply(
        "apiVersion: batch/v1
kind: Job
metadata: {name: import, namespace: default}
spec:
  podReplacementPolicy: Failed
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'images.example/app:1'}]}}
",
    );
    lab.wait_until("the Job's pod runs", || pods(&lab, "default").iter().any(is_ready));
    lab.kubectl("uncordon -l kubernetes.io/hostname");
    let foreseen = lab.extguard(format!("whatif lose {node} -o json")).exits(1).json();
    assert!(names(&foreseen["down"]).contains(&"job/default/import".to_owned()), "{foreseen:#}");

    lab.lose_node(&node);
    lab.wait_until_terminating("/api/v1/namespaces/data/pods/db-0");
    let lost = wait_for("the Job waits for the node", || {
        let lost = await_error(&lab, "node-lost", "");
        names(&lost["affected"]).contains(&"job/default/import".to_owned()).then_some(lost)
    });
    assert_eq!(pods(&lab, "default").len(), 1);
    assert!(names(&lost["affected"]).contains(&"statefulset/data/db".to_owned()), "{lost:#}");
    assert_eq!(lost["fixes"][0]["safety"], "irreversible");
    assert_eq!(lab.extguard(CHECK).findings("deletion-waiting"), [Value::Null; 0]);
    let why = lab.extguard("why statefulset/db -n data -o json --stuck-after 1s").json();
    assert_eq!(why["verdict"], "stuck");
    assert!(names(&why["rootCauses"]).contains(&format!("node/{node}")), "{why:#}");
    let writes = lab.writes().len();
    lab.extguard("fix --all --yes --stuck-after 1s").exits(1);
    assert_eq!(lab.writes().len(), writes);
    fix(&lab, &lost, "fence-node");
    lab.wait_until("the StatefulSet runs elsewhere", || lab.workloads_up().contains("statefulset/data/db"));
    lab.wait_until("the Job runs elsewhere", || pods(&lab, "default").iter().any(is_ready));
    assert_eq!(finding(&lab, "node-lost", ""), None);
}
