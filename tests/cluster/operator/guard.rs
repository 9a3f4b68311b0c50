//! The deletion guard, as the real API server calls it.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::lossy_proxy::LossyProxy;
use super::replica::{Installed, Replica};
use super::{NAMESPACE, definition};
use crate::lab::{Behaviour, Lab, Options, Reply, items, text, wait_until};

const GROUP: &str = "core.gardener.cloud";
const BUCKETS: &str = "/apis/core.gardener.cloud/v1beta1/backupbuckets";
const ENTRIES: &str = "/apis/core.gardener.cloud/v1beta1/namespaces/default/backupentries";
const CONFIGURATION: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/extguard";

const CLAIM_IN_USE: &str = "
apiVersion: v1
kind: ServiceAccount
metadata: {name: default}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  nodeName: lab-node
  containers: [{name: main, image: images.example.com/db}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
";

fn define_backups(lab: &Lab) {
    lab.apply(&definition(GROUP, "BackupBucket", "backupbuckets", "Cluster"));
    lab.apply(&definition(GROUP, "BackupEntry", "backupentries", "Namespaced"));
}

/// With an entry of the same name. Gives the bucket's path.
fn bucket(lab: &Lab, name: &str) -> String {
    let object = |kind: &str, field: &str, value: Value| json!({"apiVersion": format!("{GROUP}/v1beta1"), "kind": kind, "metadata": {"name": name}, field: value});
    lab.create(BUCKETS, &object("BackupBucket", "status", json!({"lastOperation": {"state": "Succeeded"}})));
    lab.create(ENTRIES, &object("BackupEntry", "spec", json!({"bucketName": name})));
    format!("{BUCKETS}/{name}")
}

fn install_at_url<'a>(lab: &'a Lab, flags: &str) -> (Installed<'a>, String) {
    let address = format!("{}:19443", lab.address());
    (Installed::with(lab, &format!("{flags} --guard-url https://{address}")), format!("--guard-listen={address}"))
}

fn dry_run(lab: &Lab, path: &str) -> Reply {
    lab.call("DELETE", &format!("{path}?dryRun=All"), &Value::Null)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_bucket_with_entries_cannot_be_deleted_until_they_are_gone() {
    let lab = Lab::api_only();
    define_backups(&lab);
    let (installed, listen) = install_at_url(&lab, "--guard deny");
    let replica = installed.start(&listen);
    let [first, ordered, forced, last] = ["first", "ordered", "forced", "last"].map(|name| bucket(&lab, name));
    lab.wait_until_undeletable(&last);
    assert_eq!(replica.metric("guard_decisions"), None, "dry runs are not counted");

    let before = lab.get(&first);
    let refusal = lab.try_kubectl("delete backupbucket first").exits(1).says("backupentry/first (default)");
    refusal.says("kubectl extguard delete backupbucket.core.gardener.cloud/first --include-dependents");
    assert!(!lab.call("DELETE", BUCKETS, &Value::Null).is_ok());
    assert_eq!(lab.get(&first), before);
    lab.kubectl("delete backupentry first");
    lab.kubectl("delete backupbucket first");

    lab.extguard("delete backupbucket/ordered --include-dependents --yes").exits(0);
    assert!(!lab.exists(&ordered));

    for user in ["generic-garbage-collector", "namespace-controller"] {
        let user = format!("system:serviceaccount:kube-system:{user}");
        lab.kubectl(format!("delete backupbucket forced --dry-run=server --as {user} --as-group system:masters"));
    }
    lab.kubectl("annotate backupbucket forced extguard.dev/allow-deletion=true");
    lab.delete(&forced);

    let rules = lab.get(CONFIGURATION)["webhooks"][0]["rules"].take();
    assert!(items(&rules).iter().all(|rule| rule["resources"] != json!(["secrets"])), "it may not see Secrets");
    assert_eq!(dry_run(&lab, &last).status, 403);
    replica.process.kill();
    lab.kubectl("delete backupbucket last");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dependent_that_only_the_cache_still_has_refuses_nothing() {
    let lab = Lab::api_only();
    define_backups(&lab);
    let path = bucket(&lab, "stale");
    let (installed, listen) = install_at_url(&lab, "--guard deny");
    let proxy = LossyProxy::start(&lab, &installed.kubeconfig, "backupentries");
    let _replica = Replica::spawn(installed.command(&proxy.kubeconfig, &listen)).ready();
    let is_watch = |uri: &str| uri.contains("/backupentries?") && uri.contains("watch=true");
    wait_until("entries are watched", || lab.requests().iter().any(|request| is_watch(&request.uri)));
    lab.wait_until_undeletable(&path);
    proxy.state.cut.store(true, Relaxed);
    lab.delete(&format!("{ENTRIES}/stale"));
    wait_until("the event is lost", || proxy.state.deletions_lost.load(Relaxed) == 1);
    assert_eq!(lab.kubectl("delete backupbucket stale").stderr, "");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn warn_only_warns_and_deleting_the_configuration_turns_it_off() {
    let lab = Lab::api_only();
    define_backups(&lab);
    let path = bucket(&lab, "warned");
    let (installed, listen) = install_at_url(&lab, "--guard warn");
    let replica = installed.start(&listen);
    wait_until("it warns", || {
        lab.kubectl("delete backupbucket warned --dry-run=server").stderr.contains("backupentry")
    });
    lab.kubectl("delete backupbucket warned").says("Warning: backupentry/warned (default)");
    assert!(!lab.exists(&path));
    assert_eq!(replica.metric(r#"guard_decisions_total{decision="warned"}"#), Some(1));

    lab.delete(CONFIGURATION);
    replica.wait_for_metric("guard_active", 0);
    assert_eq!((lab.exists(CONFIGURATION), replica.get("/readyz").0), (false, 200));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn it_lets_pass_what_could_make_it_part_of_a_deadlock() {
    let lab = Lab::api_only();
    lab.apply(&definition("example.com", "Link", "links", "Namespaced"));
    let pack = "{apiVersion: extguard.dev/v1, kind: Pack, name: links, deletion: {references: [
        {from: [Link.example.com], to: [Link.example.com], field: spec.next, refuses: true}]}}";
    let pack = format!("--pack {}", lab.write("pack.yaml", pack));
    let (installed, listen) = install_at_url(&lab, &format!("--guard deny {pack}"));
    let link = |namespace: &str, name: &str, next: &str| {
        let links = format!("/apis/example.com/v1beta1/namespaces/{namespace}/links");
        let link = json!({
            "apiVersion": "example.com/v1beta1", "kind": "Link", "metadata": {"name": name}, "spec": {"next": next},
        });
        lab.create(&links, &link);
        format!("{links}/{name}")
    };
    let ring = [("a", "b"), ("b", "c"), ("c", "a")].map(|(name, next)| link("default", name, next));
    let [own, other] = [NAMESPACE, "default"].map(|namespace| {
        link(namespace, "head", "tail");
        link(namespace, "tail", "")
    });
    lab.apply(CLAIM_IN_USE);
    let _replica = installed.start(&format!("{listen} {pack}"));
    lab.wait_until_undeletable(&other);
    assert!(ring.iter().chain([&own]).all(|path| dry_run(&lab, path).is_ok()));

    let as_controller = "--dry-run=server --as system:serviceaccount:shop:operator --as-group system:masters";
    lab.wait_until_undeletable("/api/v1/namespaces/default/persistentvolumeclaims/data");
    lab.kubectl(format!("delete pvc data {as_controller}"));
    lab.try_kubectl(format!("delete link tail {as_controller}")).exits(1).says("link/head");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn both_replicas_are_trusted_behind_the_service_and_stay_so_through_renewals() {
    let lab = Lab::with(Options { garbage_collector: false, ..Options::default() });
    define_backups(&lab);
    let path = bucket(&lab, "kept");
    let installed = Installed::with(&lab, "--guard deny");
    let flags = format!("--guard-listen={}:0 --guard-certificate-lifetime=20s", lab.address());
    let replicas = [(); 2].map(|()| installed.start(&flags));
    let each_refuses = || {
        for replica in &replicas {
            let address = text(&replica.logged("the guard listens")[0]["address"]).parse().unwrap();
            lab.set_backend(NAMESPACE, "extguard", Behaviour::Forward(address));
            lab.wait_until_undeletable(&path);
        }
    };
    each_refuses();
    // By the second renewal, the first certificates have expired.
    wait_until("both have renewed twice", || {
        replicas.iter().all(|each| each.logged("the guard's certificate").len() >= 2)
    });
    each_refuses();

    lab.patch(CONFIGURATION, &json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]));
    wait_until("the bundle is back", || lab.get(CONFIGURATION)["webhooks"][0]["clientConfig"]["caBundle"].is_string());
    each_refuses();
}
