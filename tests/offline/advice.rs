//! Advice is tried like a fix: what it asks for must be possible, and must not make things worse.

use serde_json::Value;

use crate::fixtures::Fixture;
use crate::program::{Run, items, text};

fn advice(list: &Value) -> String {
    let lines = items(list).iter().flat_map(|each| items(&each["advice"]));
    lines.map(text).collect::<Vec<_>>().join("\n")
}

/// Runs the command on a case in which `from` is replaced.
fn varied(name: &str, from: &str, to: &str, command: &str) -> Run {
    Fixture::named(name).replacing(from, to).run(command)
}

#[test]
fn nothing_is_to_be_created_in_a_namespace_or_of_a_kind_that_is_being_deleted() {
    let case = "cases/harm/advice-creates-in-terminating-namespace";
    let told = advice(&Fixture::named(case).run("check -o json").exits(1).json()["findings"]);
    assert!(told.contains("appproject/team (argocd) cannot be created again there: namespace/argocd"), "{told}");
    assert!(!told.contains("Create appproject"), "{told}");

    let deleted = r#", deletionTimestamp: "2026-02-01T00:00:00Z"}"#;
    let living = Fixture::named(case).replacing(&format!("name: argocd{deleted}"), "name: argocd}");
    let told = advice(&living.run("check -o json").exits(1).json()["findings"]);
    assert!(told.contains("Create appproject/team (argocd) again"), "{told}");

    let dying_kind =
        living.replacing("name: appprojects.argoproj.io}", &format!("name: appprojects.argoproj.io{deleted}"));
    let told = advice(&dying_kind.run("check -o json").exits(1).json()["findings"]);
    assert!(told.contains("cannot be created again there: customresourcedefinition/appprojects"), "{told}");
}

#[test]
fn a_finished_pod_is_deleted_by_itself_and_its_workload_left_running() {
    let (case, why) = ("cases/harm/finished-pod-called-running", "why pvc/data -n shop -o json");
    for phase in ["Failed", "Succeeded"] {
        let told = advice(&varied(case, "phase: Failed", &format!("phase: {phase}"), why).json()["causes"]);
        assert!(told.contains("kubectl delete pod/web-0-old -n shop") && !told.contains("scale"), "{told}");
    }
    let told = advice(&varied(case, "phase: Failed", "phase: Running", why).json()["causes"]);
    assert!(told.contains("kubectl scale deployment.apps/web -n shop --replicas=0"), "{told}");
}

#[test]
fn the_only_backend_of_a_webhook_is_not_to_be_stopped() {
    let webhook = "phase: Running}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
- name: gate.example.com
  clientConfig: {service: {namespace: shop, name: web}}
  rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]";
    let case = "cases/harm/finished-pod-called-running";
    let run = varied(case, "phase: Failed, reason: Evicted}", webhook, "why pvc/data -n shop -o json");
    let told = advice(&run.json()["causes"]);
    assert!(told.contains("gate.example.com") && !told.contains("--replicas=0"), "{told}");
}

#[test]
fn a_deletion_that_would_close_a_cycle_is_warned_of_and_not_advised() {
    let case = "cases/harm/gardener-advice-closes-the-cycle";
    let run = Fixture::named(case).run("check -o json").exits(0);
    assert_eq!(run.column("findings", "severity"), ["warning"]);
    let told = advice(&run.json()["findings"]);
    assert!(told.contains("would close a deadlock") && !told.contains("extguard delete"), "{told}");

    let begun = "  namespace: garden-dev\n  deletionTimestamp: '2026-01-02T00:00:00Z'\n";
    let followed = varied(case, "  namespace: garden-dev\n", begun, "check -o json").exits(1);
    assert!(followed.column("findings", "rule").contains(&"deletion-cycle".to_owned()));

    // An entry without its finalizer needs nothing of the bucket, so deleting it is the way out.
    let harmless = varied(case, "  finalizers:\n  - gardener\n  uid: u2", "  uid: u2", "check -o json").exits(0);
    assert!(!advice(&harmless.json()["findings"]).contains("deadlock"));
    assert!(advice(&harmless.json()["findings"]).contains("kubectl extguard delete backupentry"));
}

#[test]
fn a_cloud_providers_finalizer_is_not_orphaned() {
    let case = "cases/harm/gke-load-balancer-finalizers";
    let run = Fixture::named(case).run("check -o json").exits(0);
    assert_eq!(run.column("findings", "rule"), ["deletion-waiting"; 2]);
    assert!(items(&run.json()["findings"]).iter().all(|finding| items(&finding["fixes"]).is_empty()));

    // Another provider's cannot be told from an orphan, but its removal says what may be left behind.
    let unknown =
        varied(case, "gke.networking.io/l4-ilb-v2", "lb.cloud.example/cleanup", "check -o json").exits(0).json();
    let orphaned = items(&unknown["findings"]).iter().find(|each| each["rule"] == "finalizer-orphaned").unwrap();
    assert_eq!(orphaned["fixes"][0]["unattended"], false);
    assert!(text(&orphaned["fixes"][0]["sideEffects"][0]).contains("load balancer"));
}
