//! `--with` lays manifests over the source.

use serde_json::json;

use super::{Folder, SHOP, config_map, names, only};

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
