//! Lost events, lost leaders and a lost API server.

use std::sync::atomic::Ordering::Relaxed;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::lossy_proxy::LossyProxy;
use super::replica::{Installed, Replica};
use super::{NAMESPACE, definition, events};
use crate::lab::{Lab, text, wait_for, wait_until};

const CONFIGS: &str = "/apis/runtime.cluster.x-k8s.io/v1beta2/extensionconfigs";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const RULE: &str = "webhook-unavailable";

/// Its Service does not exist, so the extension is down.
fn extension_config(name: &str, handlers: &[&str]) -> Value {
    let hook = json!({"apiVersion": "hooks.runtime.cluster.x-k8s.io/v1alpha1", "hook": "BeforeClusterCreate"});
    let handlers = handlers.iter().map(|handler| json!({"name": format!("{handler}.{name}"), "requestHook": hook}));
    json!({
        "apiVersion": "runtime.cluster.x-k8s.io/v1beta2", "kind": "ExtensionConfig", "metadata": {"name": name},
        "spec": {"clientConfig": {"service": {"namespace": "default", "name": name, "port": 8443}}},
        "status": {"handlers": Vec::from_iter(handlers)},
    })
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn handlers_leave_both_registries_though_the_deletion_event_is_lost() {
    let lab = Lab::api_only();
    lab.apply(&definition("runtime.cluster.x-k8s.io", "ExtensionConfig", "extensionconfigs", "Cluster"));
    lab.create(CONFIGS, &extension_config("backup", &["save", "restore"]));
    lab.create(CONFIGS, &extension_config("quota", &["count"]));
    let installed = Installed::with(&lab, "--resync 20s");
    let proxy = LossyProxy::start(&lab, &installed.kubeconfig, "extensionconfigs");
    let replicas = [(); 2].map(|()| Replica::spawn(installed.command(&proxy.kubeconfig, "")).ready());
    replicas.iter().for_each(|replica| replica.wait_for_metric("registry_handlers", 3));
    let is_watch = |uri: &str| uri.contains("/extensionconfigs?") && uri.contains("watch=true");
    wait_until("both watch", || lab.requests().iter().filter(|request| is_watch(&request.uri)).count() >= 2);

    // The watches stay cut to the end, so that only a list can tell.
    proxy.state.cut.store(true, Relaxed);
    lab.delete(&format!("{CONFIGS}/backup"));
    assert!(!lab.exists(&format!("{CONFIGS}/backup")), "no finalizer holds it");
    for replica in &replicas {
        replica.wait_for_metric("registry_handlers", 1);
        let removed = replica.logged("handler removed");
        assert_eq!(
            Vec::from_iter(removed.iter().map(|entry| text(&entry["handler"]))),
            ["restore.backup", "save.backup"]
        );
    }
    assert!(proxy.state.deletions_lost.load(Relaxed) > 0);
}

/// A webhook whose Service does not exist.
fn break_webhook(lab: &Lab, name: &str, resource: &str) {
    let webhook = json!({
        "name": format!("{name}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": name, "port": 8443}, "caBundle": lab.ca().bundle()},
        "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]}],
    });
    lab.create(WEBHOOKS, &json!({"metadata": {"name": name}, "webhooks": [webhook]}));
}

/// Waits for so many Events, which must be these.
#[track_caller]
fn assert_announced(lab: &Lab, wanted: &[&str]) {
    let found =
        wait_for("the Events are written", || Some(events(lab, RULE)).filter(|found| found.len() >= wanted.len()));
    assert!(found.iter().all(|event| text(&event["note"]).contains(RULE)));
    let line = |event: &Value| format!("{} {}", text(&event["reason"]), text(&event["regarding"]["name"]));
    assert_eq!(Vec::from_iter(found.iter().map(line)), wanted);
}

fn take_leader(replicas: &mut Vec<Replica>) -> Replica {
    let position = wait_for("one replica leads", || replicas.iter().position(|each| each.metric("leader") == Some(1)));
    let leader = replicas.remove(position);
    assert!(replicas.iter().all(|each| each.metric("leader") == Some(0)));
    leader
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_new_leader_neither_repeats_nor_loses_events() {
    let lab = Lab::api_only();
    let installed = Installed::with(&lab, "");
    let mut replicas = vec![installed.start(""), installed.start("")];
    let mut expected = vec!["FindingAppeared stays", "FindingAppeared goes"];
    break_webhook(&lab, "stays", "podtemplates");
    assert_announced(&lab, &expected[..1]);
    break_webhook(&lab, "goes", "podtemplates");
    assert_announced(&lab, &expected);
    let ledger = format!("/api/v1/namespaces/{NAMESPACE}/configmaps/extguard-announced");
    wait_until("both are in the ledger", || text(&lab.get(&ledger)["data"]["ledger"]).contains("goes"));

    // This one keeps its own announcement out of the ledger, as the leader's death at that moment would.
    break_webhook(&lab, "unsaved", "configmaps");
    expected.push("FindingAppeared unsaved");
    assert_announced(&lab, &expected);
    take_leader(&mut replicas).process.kill();
    lab.delete(&format!("{WEBHOOKS}/goes"));
    let successor = take_leader(&mut replicas);
    expected.push("FindingCleared goes");
    assert_announced(&lab, &expected);
    successor.wait_for_analysis();
    lab.delete(&format!("{WEBHOOKS}/unsaved"));
    expected.push("FindingCleared unsaved");
    assert_announced(&lab, &expected);
    successor.wait_for_metric(&format!(r#"findings{{rule="{RULE}",severity="error"}}"#), 1);

    successor.process.signal(Signal::SIGTERM);
    successor.process.wait().exits(0);
    let lease = lab.get(&format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/extguard"));
    assert_eq!(lease["spec"]["holderIdentity"], Value::Null);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn replicas_outlast_the_api_server_and_one_can_start_without_it() {
    let lab = Lab::api_only();
    let installed = Installed::with(&lab, "");
    let mut replicas = vec![installed.start(""), installed.start("")];
    break_webhook(&lab, "before", "podtemplates");
    assert_announced(&lab, &["FindingAppeared before"]);

    lab.stop_api_server();
    replicas.push(Replica::spawn(installed.command(&installed.kubeconfig, "")));
    for replica in &replicas {
        wait_until("it says that it is cut off", || replica.get("/readyz").1.contains("out of reach"));
        replica.wait_for_metric("leader", 0);
        assert_eq!(replica.get("/healthz").0, 200);
    }
    assert_eq!((replicas[2].metric("findings"), replicas[2].metric("gaps")), (None, Some(1)));

    lab.start_api_server();
    break_webhook(&lab, "after", "podtemplates");
    for replica in &replicas {
        replica.wait_for_metric("findings", 2);
        replica.wait_for_metric("gaps", 1);
        wait_until("it watches again", || {
            replica.metric("watched_kinds") > Some(40) && replica.get("/readyz").0 == 200
        });
    }
    assert_announced(&lab, &["FindingAppeared before", "FindingAppeared after"]);
}
