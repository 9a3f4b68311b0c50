//! `delete` takes the least, and only what it showed. The lab holds each run here against its preview.

use serde_json::{Value, json};

use super::gardener::definition;
use super::is_terminating;
use crate::check::parts::CONFIGURATIONS;
use crate::lab::{Lab, items, names, text};

const CLAIMS: &str = "/api/v1/namespaces/shop/persistentvolumeclaims";
const CONFIG_MAPS: &str = "/api/v1/namespaces/shop/configmaps";

fn uid(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

fn config_map(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

/// The cases share one control plane, and each leaves the next its namespace.
#[test]
#[ignore = "needs a control plane: use tests/run"]
fn only_what_is_in_the_way_goes_and_all_of_it_is_shown() {
    let lab = Lab::start();
    a_claim_takes_its_one_pod_and_a_stateful_set_shows_all_its_claims(&lab);
    one_webhook_leaves_a_configuration_that_others_share(&lab);
    the_orphan_finalizer_does_not_hide_what_a_delete_takes(&lab);
    what_helm_would_keep_is_kept(&lab);
}

fn a_claim_takes_its_one_pod_and_a_stateful_set_shows_all_its_claims(lab: &Lab) {
    lab.apply(include_str!("../../cases/harm/delete-one-claim-takes-all.yaml"));
    lab.settle();
    let set = lab.get("/apis/apps/v1/namespaces/shop/statefulsets/db");
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": uid(&set)});
    let secret = json!({"metadata": {"name": "backup-key", "ownerReferences": [owner]}});
    lab.create("/api/v1/namespaces/shop/secrets", &secret);
    let claims = lab.list(CLAIMS);

    let refused = lab.extguard("-n shop delete pvc/data-db-4 --yes -o json").exits(1).json();
    let dependents: Value = items(&refused["dependents"]).iter().map(|each| each["object"].clone()).collect();
    assert_eq!(names(&dependents), ["pod/shop/db-4"]);
    lab.extguard("-n shop delete pvc/data-db-4 --include-dependents --yes").exits(0);
    let left = lab.list(CLAIMS);
    let lost: Vec<&Value> = claims.iter().filter(|old| !left.iter().any(|new| uid(new) == uid(old))).collect();
    assert_eq!(lost, [&claims[4]]);
    assert!(lab.exists("/api/v1/namespaces/shop/secrets/backup-key"));

    lab.wait_until("the fifth replica is back", || lab.exists("/api/v1/namespaces/shop/pods/db-4"));
    lab.extguard("-n shop delete statefulset/db --yes")
        .exits(0)
        .says("data-db-0, data-db-1, data-db-2, data-db-3 and data-db-4")
        .says("backup-key");
    lab.wait_until("the claims are gone", || lab.list(CLAIMS).is_empty());
}

fn one_webhook_leaves_a_configuration_that_others_share(lab: &Lab) {
    let (backends, configuration) =
        include_str!("../../cases/harm/delete-takes-shared-webhook.yaml").split_once("# stage").unwrap();
    lab.apply(backends);
    lab.settle();
    lab.apply(configuration);
    lab.extguard("delete ns/old --yes").exits(1).says("legacy.example.com");
    lab.extguard("delete ns/old --include-dependents --yes").exits(0).says("webhook legacy.example.com is removed");
    let webhooks = lab.get(&format!("{CONFIGURATIONS}/gate"))["webhooks"].take();
    assert_eq!(Vec::from_iter(items(&webhooks).iter().map(|each| text(&each["name"]))), ["gate.example.com"]);
}

fn the_orphan_finalizer_does_not_hide_what_a_delete_takes(lab: &Lab) {
    let parent = lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "parent", "finalizers": ["orphan"]}}));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": uid(&parent)});
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "child", "ownerReferences": [owner]}}));
    lab.extguard("-n shop delete cm/parent --yes").exits(0).says("1 ConfigMap: child");
    lab.wait_until_gone(&format!("{CONFIG_MAPS}/child"));
}

fn what_helm_would_keep_is_kept(lab: &Lab) {
    let manifest = include_str!("../../cases/harm/delete-ignores-helm-keep.yaml").to_owned()
        + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: books}}\n";
    let file = lab.write("release.yaml", manifest);
    lab.kubectl(format!("apply -n shop -f {file}"));
    let plan = lab.extguard(format!("delete -f {file} -n shop --yes -o json")).exits(0).json();
    let kept = ["customresourcedefinition/ledgers.books.example.com", "persistentvolumeclaim/shop/books-data"];
    assert_eq!(names(&plan["kept"]), kept);
    assert!(!lab.exists(&format!("{CONFIG_MAPS}/books")) && !is_terminating(&lab.get(&format!("{CLAIMS}/books-data"))));
    lab.extguard("delete pvc/books-data -n shop --yes").exits(0);
    assert!(!lab.exists(&format!("{CLAIMS}/books-data")));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_changes_after_the_preview_is_not_deleted() {
    let lab = Lab::api_only();
    lab.apply(include_str!("../../cases/harm/delete-takes-replacement.yaml"));
    let settings = format!("{CONFIG_MAPS}/settings");
    let web = "/apis/apps/v1/namespaces/shop/deployments/web";
    let replace_settings = || {
        lab.delete(&settings);
        lab.create(CONFIG_MAPS, &config_map("settings"));
    };

    let mut terminal = lab.terminal("-n shop delete deploy/web cm/settings");
    terminal.expect("in context lab?");
    replace_settings();
    terminal
        .send_line("y")
        .finish()
        .exits(1)
        .says("configmap/settings (shop) has been replaced by another of that name");
    assert!(lab.writes().is_empty());

    let mut terminal = lab.terminal("delete namespace/shop");
    terminal.expect("in context lab?");
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    lab.create(CLAIMS, &json!({"metadata": {"name": "late"}, "spec": spec}));
    terminal.send_line("y").finish().exits(1).says("persistentvolumeclaim/late (shop) would go too, and was not shown");
    assert!(lab.writes().is_empty());

    // The same between two waves, while the first is held.
    lab.patch(web, &json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    let mut terminal = lab.terminal("-n shop delete deploy/web cm/settings --yes");
    lab.wait_until("the first wave has begun", || is_terminating(&lab.get(web)));
    replace_settings();
    lab.patch(web, &json!({"metadata": {"finalizers": null}}));
    terminal.finish().exits(1).says("has been replaced by another of that name");
    assert!(lab.exists(&settings) && !lab.exists(web));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_could_not_be_read_is_not_deleted_unasked() {
    let lab = Lab::api_only();
    lab.apply(&definition("kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "kustomizations", "Namespaced"));
    lab.apply(include_str!("../../cases/harm/delete-one-claim-takes-all.yaml"));
    lab.apply(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop},
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
{apiVersion: v1, kind: Pod, metadata: {name: user, namespace: shop}, spec: {nodeName: node,
  containers: [{name: c, image: x}], volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}}",
    );

    // A snapshot knows who holds a claim.
    lab.extguard("snapshot saved.json").exits(0);
    lab.extguard("delete pvc/data -n shop --from saved.json").exits(1).says("pod/user (shop) uses");

    // This user may delete anything, and list everything but claims and Kustomizations.
    let core = lab.get("/api/v1")["resources"].take();
    let mut core: Vec<&str> = items(&core).iter().map(|each| text(&each["name"])).collect();
    core.retain(|name| *name != "persistentvolumeclaims");
    let groups = lab.get("/apis")["groups"].take();
    let mut groups: Vec<&str> = items(&groups).iter().map(|each| text(&each["name"])).collect();
    groups.retain(|name| *name != "kustomize.toolkit.fluxcd.io");
    let rules = json!([
        {"apiGroups": [""], "resources": core, "verbs": ["get", "list"]},
        {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "delete"]},
    ]);
    lab.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": "half"}, "rules": rules}),
    );
    let user = lab.user_with_role("bob", "half", None);
    for (target, kind) in [
        ("ns/shop", "PersistentVolumeClaim"),
        ("statefulset/db -n shop", "PersistentVolumeClaim"),
        ("crd/kustomizations.kustomize.toolkit.fluxcd.io", "Kustomization.kustomize.toolkit.fluxcd.io"),
    ] {
        let plan =
            lab.extguard_as(&user, format!("delete {target} --yes -o json")).exits(1).says("--allow-gaps").json();
        assert!(
            items(&plan["unseen"]).iter().any(|each| each["kind"] == kind && each["hidesLoss"] == true),
            "{plan:#}"
        );
    }
    assert!(lab.writes().is_empty());

    lab.create(CONFIG_MAPS, &config_map("plain"));
    lab.extguard_as(&user, "delete cm/plain -n shop --yes").exits(0);
    lab.extguard_as(&user, "delete statefulset/db -n shop --yes --allow-gaps").exits(0).says("Not seen");
    assert!(!lab.exists("/apis/apps/v1/namespaces/shop/statefulsets/db"));
}
