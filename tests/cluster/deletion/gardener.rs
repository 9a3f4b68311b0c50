//! Controllers that follow Gardener's flow up to v1.60, in which a bucket accepts its deletion while it has entries.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Controller, assert_why, check, fix, is_terminating};
use crate::lab::{Api, Lab, items, text};

const BUCKET: &str = "/apis/core.gardener.cloud/v1beta1/backupbuckets/b";
const ENTRIES: &str = "/apis/core.gardener.cloud/v1beta1/backupentries";
const ENTRY: &str = "/apis/core.gardener.cloud/v1beta1/namespaces/default/backupentries/e";

const OBJECTS: &str = "
{apiVersion: core.gardener.cloud/v1beta1, kind: BackupBucket, metadata: {name: b, finalizers: [gardener]}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: BackupEntry
metadata: {name: e, namespace: default, finalizers: [gardener]}
spec: {bucketName: b}
";

pub fn definition(group: &str, version: &str, kind: &str, plural: &str, scope: &str) -> String {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let spec =
        json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]});
    let metadata = json!({"name": format!("{plural}.{group}")});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec}).to_string()
}

fn report(api: &Api, bucket: &Value, kind: &str, state: &str) {
    let status = json!({"observedGeneration": bucket["metadata"]["generation"], "lastOperation": {"type": kind, "state": state}});
    api.call("PATCH", &format!("{BUCKET}/status"), &json!({"status": status}));
}

fn release(api: &Api, path: &str) {
    api.call("PATCH", path, &json!({"metadata": {"finalizers": null}}));
}

fn entry_path(name: &str) -> String {
    format!("/apis/core.gardener.cloud/v1beta1/namespaces/default/backupentries/{name}")
}

/// gardenlet in a back-off that outlasts the test: it acts once for each generation, and when it is asked to with the
/// annotation, which it removes. `seen` holds the generations that it has acted on.
fn is_woken(api: &Api, path: &str, object: &Value, seen: &mut HashMap<String, Value>) -> bool {
    const OPERATION: &str = "gardener.cloud/operation";
    let generation = &object["metadata"]["generation"];
    let is_new = seen.insert(path.to_owned(), generation.clone()).as_ref() != Some(generation);
    let is_asked = object["metadata"]["annotations"][OPERATION] == "reconcile";
    if is_asked {
        api.call("PATCH", path, &json!({"metadata": {"annotations": {OPERATION: null}}}));
    }
    is_new || is_asked
}

/// Deletes the bucket and then these entries, and returns once gardenlet has failed on each.
fn deadlock(lab: &Lab, entries: &[&str]) {
    lab.delete(BUCKET);
    lab.wait_until("the bucket is Processing", || lab.get(BUCKET)["status"]["lastOperation"]["state"] == "Processing");
    for path in entries.iter().map(|name| entry_path(name)) {
        lab.delete(&path);
        lab.wait_until("the entry has failed", || lab.get(&path)["status"]["lastError"].is_object());
    }
}

/// A healthy bucket with one entry, both controllers, and how often the entry's backups were erased.
fn garden() -> (Lab, [Controller; 2], Arc<AtomicUsize>) {
    let lab = Lab::api_only();
    lab.apply(&definition("core.gardener.cloud", "v1beta1", "BackupBucket", "backupbuckets", "Cluster"));
    lab.apply(&definition("core.gardener.cloud", "v1beta1", "BackupEntry", "backupentries", "Namespaced"));
    lab.apply(OBJECTS);
    report(&lab, &lab.get(BUCKET), "Reconcile", "Succeeded");
    let (controllers, erased) = gardenlet(&lab);
    (lab, controllers, erased)
}

fn gardenlet(lab: &Lab) -> ([Controller; 2], Arc<AtomicUsize>) {
    let mut seen = HashMap::new();
    let buckets = Controller::start(lab, Duration::from_millis(150), move |api| {
        let bucket = api.call("GET", BUCKET, &Value::Null).body;
        if is_terminating(&bucket) && is_woken(api, BUCKET, &bucket, &mut seen) {
            report(api, &bucket, "Delete", "Processing");
            if items(&api.get(ENTRIES)["items"]).is_empty() {
                release(api, BUCKET);
            }
        }
    });
    let (erased, mut seen) = (Arc::new(AtomicUsize::new(0)), HashMap::new());
    let counter = Arc::clone(&erased);
    let entries = Controller::start(lab, Duration::from_millis(200), move |api| {
        for entry in api.list(ENTRIES).iter().filter(|entry| is_terminating(entry)) {
            let path = entry_path(text(&entry["metadata"]["name"]));
            if !is_woken(api, &path, entry, &mut seen) {
                continue;
            }
            let bucket = api.call("GET", BUCKET, &Value::Null).body;
            let status = &bucket["status"];
            if status["observedGeneration"] == bucket["metadata"]["generation"]
                && status["lastOperation"]["state"] == "Succeeded"
            {
                counter.fetch_add(1, Ordering::SeqCst);
                release(api, &path);
            } else {
                let error = json!({"lastError": {"description": "the bucket is not ready"}});
                api.call("PATCH", &format!("{path}/status"), &json!({"status": error}));
            }
        }
    });
    ([buckets, entries], erased)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_bucket_deleted_with_its_entry_deadlocks_and_the_fix_skips_no_clean_up() {
    let (lab, controllers, erased) = garden();
    lab.apply(&OBJECTS.replace("name: e,", "name: second,"));
    deadlock(&lab, &["e", "second"]);
    assert_eq!(lab.extguard("check -o json").exits(1).rules("error"), ["deletion-cycle"]);
    assert_why(&lab, "backupentry/e", "stuck", "backupbucket/b");
    assert_eq!(erased.load(Ordering::SeqCst), 0);

    lab.extguard("fix --all --yes").exits(0);
    assert!(lab.list(ENTRIES).is_empty() && !lab.exists(BUCKET));
    assert_eq!(erased.load(Ordering::SeqCst), 2);

    // As a fix leaves them that has written the status and got no further.
    lab.apply(OBJECTS);
    drop(controllers);
    let (_controllers, erased) = gardenlet(&lab);
    deadlock(&lab, &["e"]);
    report(&lab, &lab.get(BUCKET), "Delete", "Succeeded");
    fix(&lab, &check(&lab).finding("deletion-waiting"), "").exits(0);
    assert!(!lab.exists(ENTRY) && !lab.exists(BUCKET));
    assert_eq!(erased.load(Ordering::SeqCst), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn delete_refuses_a_bucket_with_entries_and_finishes_when_they_are_included() {
    let (lab, _controllers, erased) = garden();
    lab.extguard("delete backupbucket/b --yes").exits(1).says("backupentry/e").says("--include-dependents");
    assert!(lab.writes().is_empty());
    lab.extguard("delete backupbucket/b --yes --include-dependents").exits(0);
    assert!(!lab.exists(ENTRY) && !lab.exists(BUCKET));
    assert_eq!(erased.load(Ordering::SeqCst), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_entry_is_followed_to_its_twin_in_the_seed() {
    let seed = Lab::api_only();
    seed.apply(&definition("extensions.gardener.cloud", "v1alpha1", "BackupEntry", "backupentries", "Cluster"));
    let metadata = json!({"name": "e", "finalizers": ["extensions.gardener.cloud/backupentry"]});
    let twins = "/apis/extensions.gardener.cloud/v1alpha1/backupentries";
    seed.create(
        twins,
        &json!({"apiVersion": "extensions.gardener.cloud/v1alpha1", "kind": "BackupEntry", "metadata": metadata}),
    );
    seed.patch(&format!("{twins}/e/status"), &json!({"status": {"lastError": {"description": "access denied"}}}));
    seed.delete(&format!("{twins}/e"));
    let garden =
        seed.write("garden.yaml", OBJECTS.replace("name: e,", "name: e, deletionTimestamp: '2020-01-01T00:00:00Z',"));

    let why = format!("why backupentry/e -f {garden} --complete --stuck-after 0");
    seed.extguard(&why).exits(0).says("--seed-context");
    seed.extguard(format!("{why} --seed-context lab")).exits(1).says("access denied");
    let causes = seed.extguard(format!("{why} --seed-context lab -o json")).json()["rootCauses"].take();
    assert_eq!(
        causes,
        json!([{"group": "extensions.gardener.cloud", "kind": "BackupEntry", "namespace": "", "name": "e", "cluster": "lab"}])
    );
    seed.extguard(format!("{why} --seed-context typo")).exits(2).says("typo");
}
