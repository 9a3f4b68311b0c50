//! The single-owner policy.

use std::sync::Barrier;

use super::*;
use crate::lab::{Api, Options, Reply, items};

const ROUNDS: usize = 100;

/// How many of two writers got through, in each round.
fn race(lab: &Lab, prefix: &str, by_apply: bool, with_labels: bool) -> Vec<usize> {
    let api: &Api = lab;
    let round = |round: usize| {
        let name = format!("{prefix}-{by_apply}-{with_labels}-{round}");
        let labels = if with_labels { json!({"app": "web"}) } else { Value::Null };
        api.create(CONFIG_MAPS, &json!({"metadata": {"name": name, "labels": labels}}));
        let start = Barrier::new(2);
        let write = |owner: &str| {
            let metadata = json!({"name": name, "labels": owner_labels(owner)});
            let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
            start.wait();
            if !by_apply {
                return api.call("PATCH", &config_map(&name), &body);
            }
            let path = format!("{}?fieldManager={owner}&force=true", config_map(&name));
            api.call_with("PATCH", &path, &[("Content-Type", "application/apply-patch+yaml")], &body)
        };
        let replies = std::thread::scope(|scope| {
            [scope.spawn(|| write("a")), scope.spawn(|| write("b"))].map(|writer| writer.join().unwrap())
        });
        if replies[0].is_ok() != replies[1].is_ok() {
            let winner = if replies[0].is_ok() { "a" } else { "b" };
            assert_eq!(text(&api.get(&config_map(&name))["metadata"]["labels"][NAME]), winner);
            assert_eq!(replies[0].status.max(replies[1].status), 403, "{replies:?}");
        }
        replies.iter().filter(|reply| reply.is_ok()).count()
    };
    (0..ROUNDS).map(round).collect()
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn of_two_racing_writers_both_win_without_the_policy_and_one_with_it() {
    let lab = Lab::api_only();
    let ways = [(false, false), (false, true), (true, false), (true, true)];
    for (by_apply, with_labels) in ways {
        assert_eq!(race(&lab, "free", by_apply, with_labels), [2; ROUNDS]);
    }
    install_policy(&lab, "");
    for (by_apply, with_labels) in ways {
        assert_eq!(race(&lab, "guarded", by_apply, with_labels), [1; ROUNDS]);
    }
}

#[track_caller]
fn assert_denied(reply: Reply, wanted: &str) {
    assert!(reply.status == 403 && reply.message().contains(wanted), "expected a denial with {wanted:?}: {reply:?}");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_way_around_a_hand_over_is_denied() {
    let lab = Lab::api_only();
    let mut object = create_owned(&lab, "x", "a");
    let spec = json!({"ports": [{"port": 8080}]});
    lab.create(
        "/api/v1/namespaces/default/services",
        &json!({"metadata": {"name": "s", "labels": owner_labels("a")}, "spec": spec}),
    );
    install_policy(&lab, "").says("deletes the rightful owner's object");
    let path = config_map("x");
    let patch = |body: Value| lab.call("PATCH", &path, &body);

    let both = "owned by ClusterExtension/a, and this write would give it to ClusterExtension/b";
    assert_denied(patch(relabel(json!({NAME: "b"}))), both);
    assert_denied(patch(relabel(json!({NAME: null}))), "leave it without an owner");
    assert_denied(patch(relabel(json!({NAME: ""}))), "leave it without an owner");
    assert_denied(patch(json!([{"op": "remove", "path": "/metadata/labels"}])), "leave it without an owner");
    assert_denied(patch(relabel(json!({KIND: "Other"}))), "give it to Other/a");
    assert_denied(patch(json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "b"}}})), "Helm release b");
    let status = "/api/v1/namespaces/default/services/s/status";
    assert_denied(lab.call("PATCH", status, &relabel(json!({NAME: "b"}))), both);
    object["metadata"]["labels"].take();
    assert_denied(lab.call("PUT", &path, &object), "leave it without an owner");
    lab.patch(&path, &json!({"data": {"k": "v"}, "metadata": {"labels": {"other": "label"}}}));
    lab.patch(status, &json!({"status": {"loadBalancer": {}}}));

    lab.extguard("owners transfer cm/x --to ClusterExtension/b --yes").exits(0);
    let ticket = lab.get(&path)["metadata"]["annotations"][HANDOVER].clone();
    assert!(text(&ticket).starts_with("ClusterExtension/a>ClusterExtension/b@"), "{ticket}");
    assert_denied(patch(relabel(json!({NAME: "c"}))), "owned by ClusterExtension/b");
    lab.extguard("owners transfer cm/x --to ClusterExtension/a --yes").exits(0);
    assert_denied(patch(json!({"metadata": {"labels": {NAME: "b"}, "annotations": {HANDOVER: ticket}}})), both);

    let rule = |verbs: &str| format!("--verb={verbs} --resource=configmaps");
    lab.kubectl(format!("create clusterrole editor {}", rule("get,list,patch")));
    let editor = lab.user_with_role("editor", "editor", None);
    lab.extguard_as(&editor, "owners release cm/x --yes").exits(1).says("RBAC verb");
    let grant = json!([{"op": "add", "path": "/rules/0/verbs/-", "value": "transfer"}]);
    lab.patch("/apis/rbac.authorization.k8s.io/v1/clusterroles/editor", &grant);
    lab.wait_until("the editor may release", || lab.extguard_as(&editor, "owners release cm/x --yes").code == 0);
    assert_eq!(owner_of(&lab, &path), "");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn install_returns_once_each_mode_is_in_force_and_uninstall_once_it_is_lifted() {
    let lab = Lab::api_only();
    create_owned(&lab, "x", "a");
    let steal = || lab.try_kubectl(format!("label cm/x --overwrite --dry-run=server {NAME}=b"));
    let status = || lab.extguard("owners policy status -o json").exits(0).json()["policies"].clone();
    lab.extguard("owners policy status").exits(1).says("not installed");
    lab.extguard("owners policy install").exits(2).says("--yes");
    lab.extguard("owners policy install --dry-run=server").exits(0);
    assert!(lab.writes().is_empty());

    for (mode, code, is_told) in [("warn", 0, true), ("audit", 0, false), ("deny", 1, true), ("audit", 0, false)] {
        install_policy(&lab, &format!("--mode {mode}"));
        let stolen = steal().exits(code);
        assert_eq!(stolen.stderr.contains("owned by ClusterExtension/a"), is_told, "{stolen}");
        assert_eq!((&status()[0]["mode"], &status()[0]["enforced"]), (&json!(mode), &json!(true)));
    }
    install_policy(&lab, "");
    install_policy(&lab, "").says("installed already");
    lab.extguard("check").exits(0);
    lab.extguard("owners policy uninstall --yes").exits(0);
    steal().exits(0);
    assert!(lab.list("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings").is_empty());

    // What is printed is what is installed.
    lab.apply_now(&lab.extguard("owners policy print").exits(0).stdout);
    install_policy(&lab, "").says("installed already");
    let binding = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/extguard-single-owner";
    lab.patch(binding, &json!({"spec": {"matchResources": {"objectSelector": {"matchLabels": {"no": "such"}}}}}));
    lab.wait_until("the narrowed binding is loaded", || steal().code == 0);
    lab.extguard("owners policy status").exits(1).says("does not react");
    install_policy(&lab, "");
    steal().exits(1);
    for (flags, key) in [("--for rukpak", "core.rukpak.io/owner-name"), ("--label example.com/o", "example.com/o")] {
        install_policy(&lab, flags);
        lab.patch(&config_map("x"), &relabel(json!({key: "one"})));
        assert_denied(lab.call("PATCH", &config_map("x"), &relabel(json!({key: "two"}))), "one, and this write");
    }
    assert_eq!(items(&status()).len(), 3);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn controllers_go_on_working_after_a_transfer() {
    let lab = Lab::with(Options { garbage_collector: false, ..Options::default() });
    let labels = owner_labels("a");
    let mut pod_labels = labels.clone();
    pod_labels["app"] = "web".into();
    lab.apply(&format!(
        "
{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {labels}}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: web, namespace: shop, labels: {labels}}}
spec: {{selector: {{app: web}}, ports: [{{port: 8080}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: shop, labels: {labels}}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template: {{metadata: {{labels: {pod_labels}}}, spec: {{containers: [{{name: web, image: web}}]}}}}
"
    ));
    install_policy(&lab, "");
    lab.extguard("owners transfer -n shop deploy/web svc/web --to ClusterExtension/b --yes").exits(0);
    lab.kubectl("scale -n shop deploy/web --replicas=3");
    lab.wait_until("the endpoints follow", || {
        let slices = lab.list("/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices");
        slices.iter().map(|slice| items(&slice["endpoints"]).len()).sum::<usize>() == 3
            && slices.iter().all(|slice| slice["metadata"]["labels"][NAME] == "b")
    });
    // The lab runs no controller for Endpoints; this is its write.
    lab.create("/api/v1/namespaces/shop/endpoints", &json!({"metadata": {"name": "web", "labels": labels}}));
    lab.patch("/api/v1/namespaces/shop/endpoints/web", &relabel(owner_labels("b")));
    let listed = lab.extguard("owners list -n shop -o name").exits(0).stdout;
    assert_eq!(listed, "namespace/shop\ndeployment.apps/web\nservice/web\n");
    lab.delete("/api/v1/namespaces/shop");
    lab.wait_until_gone("/api/v1/namespaces/shop");
}
