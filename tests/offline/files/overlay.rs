//! `--with` lays manifests over the source.

use serde_json::json;

use super::{Folder, SHOP, config_map, names, only};
use crate::program::{items, text};

#[test]
fn a_manifest_is_merged_as_an_apply_would() {
    let old = "apiVersion: v1\nkind: Service\nmetadata:\n  {name: a, namespace: shop, uid: u1, labels: {team: x, tier: old}, \
               finalizers: [a.example.com/held]}\nspec: {clusterIP: 10.0.0.1, selector: {app: old, tier: web}}\n\
               status: {loadBalancer: {}}\n";
    let new = "apiVersion: v1\nkind: Service\nmetadata: {name: a, uid: u2, labels: {tier: new}}\nspec: {selector: {app: new}}\n";
    let objects = Folder::with(&[("old", old), ("new", new)]).read("-f old --with new -n shop");
    assert_eq!(
        *only(&objects, "Service"),
        json!({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"name": "a", "namespace": "shop", "uid": "u1", "labels": {"team": "x", "tier": "new"},
                         "finalizers": ["a.example.com/held"]},
            "spec": {"clusterIP": "10.0.0.1", "selector": {"app": "new"}},
            "status": {"loadBalancer": {}},
        })
    );
    assert_eq!(objects[0]["observed"], false);
    assert_eq!(objects[0]["replaces"]["object"]["metadata"]["labels"]["tier"], "old");
}

#[test]
fn new_objects_join_the_source() {
    let folder = Folder::with(&[("shop", SHOP), ("stdin", &config_map("added"))]);
    let objects = folder.read("-f shop --with -");
    assert_eq!((objects.len(), names(&objects)[0].as_str()), (6, "ConfigMap default/added"));
    assert!(objects.iter().all(|entry| entry["replaces"].is_null()));
}

#[test]
fn a_snapshot_is_no_manifest() {
    let folder = Folder::with(&[("saved", include_str!("../../formats/snapshot-v1.json"))]);
    assert!(folder.run("snapshot --demo --with saved").exits(2).stderr.contains("saved holds a snapshot"));
}

/// The messages of the errors about the demo's webhook, once the change is made.
fn outages(folder: &Folder, change: &str) -> Vec<String> {
    let run = folder.run(&format!("check --demo -n extension-provider-azure -o json {change}"));
    let report = run.json();
    let errors = items(&report["findings"]).iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| format!("{}: {}", text(&finding["rule"]), text(&finding["message"]))).collect()
}

#[test]
fn a_change_that_takes_a_webhooks_last_backend_is_one_error() {
    let scaled = |replicas: u32| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: provider-azure}}, spec: {{replicas: {replicas}}}}}"
        )
    };
    let rollout = "{apiVersion: delivery.example.com/v1, kind: Rollout, metadata: {name: r, namespace: extension-provider-azure}, spec: {replicas: 1}}";
    let folder = Folder::with(&[("zero", scaled(0)), ("two", scaled(2)), ("rollout", rollout.to_owned())]);
    for change in ["--with zero", "--without deployment/provider-azure"] {
        let errors = outages(&folder, change);
        assert!(errors.len() == 1 && errors[0].starts_with("webhook-unavailable: outage"), "{change}: {errors:?}");
    }
    for change in ["--with two", "--with zero --with rollout"] {
        let errors = outages(&folder, change);
        assert!(!errors.iter().any(|error| error.contains("outage")), "{change}: {errors:?}");
    }
    let errors = outages(&folder, "--without namespace/extension-provider-azure");
    assert!(errors.len() == 1 && errors[0].starts_with("webhook-unavailable: leftover"), "{errors:?}");

    folder.write("saved", folder.run("snapshot --demo -n extension-provider-azure --with zero").stdout);
    folder.run("check -f saved").says(1, "The change that is previewed would cause this");
}

#[test]
fn what_is_to_be_taken_out_must_exist() {
    let folder = Folder::new();
    folder.run("check --demo --without deployment/typo").says(2, "deployment/typo (default), which was not found");
    folder.run("check --demo --without widget/a").says(2, "no resource type");
    folder.run("check --demo --without deployment").says(2, "write TYPE/NAME");
}
