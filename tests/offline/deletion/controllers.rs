//! From a finalizer to its controller, and what Kubernetes itself waits for.

use serde_json::{Value, json};

use super::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn database() -> Value {
    held(object("db.example.com/v1", "Database", "shop/orders", json!({})), "db.example.com/deprovision")
}

/// An account in `system`, with rights on these resources of the group.
fn account(name: &str, group: &str, resources: &[&str]) -> [Value; 3] {
    let rules = json!({"rules": [{"apiGroups": [group], "resources": resources, "verbs": ["update"]}]});
    let subject = json!({"kind": "ServiceAccount", "name": name, "namespace": "system"});
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [subject]});
    [
        object("v1", "ServiceAccount", &format!("system/{name}"), json!({})),
        object(RBAC, "ClusterRole", name, rules),
        object(RBAC, "ClusterRoleBinding", name, binding),
    ]
}

fn install(operator: Value, others: &[Value]) -> Cluster {
    let rights = account("operator", "db.example.com", &["databases", "databases/status"]);
    Cluster::of(&[&[namespace("system"), namespace("shop"), operator], &rights[..], others].concat())
}

#[test]
fn a_healthy_deletion_in_progress_is_no_finding_and_an_overdue_one_is_a_warning() {
    let young = install(deployment("system/operator"), &[just_deleted(database())]);
    assert_eq!(young.rules(), [""; 0]);
    assert_eq!(young.why("database/orders -n shop")[0], "waiting");
    assert_eq!(install(deployment("system/operator"), &[deleted(database())]).rules(), ["warning deletion-waiting"]);
}

#[test]
fn a_controller_that_is_scaled_to_zero_is_brought_back_before_anything_is_stripped() {
    let stopped = with(deployment("system/operator"), json!({"spec": {"replicas": 0}, "status": null}));
    let cluster = install(stopped, &[just_deleted(database())]);
    assert_eq!(cluster.rules(), ["error finalizer-orphaned"]);
    assert_eq!(safeties(&cluster.findings()[0]), ["irreversible", "irreversible"]);
    assert_eq!(cluster.findings()[0]["fixes"][0]["kind"], "scale-up");
    assert_eq!(cluster.why("database/orders -n shop"), ["stuck", "database/orders", "deployment/operator"]);
    cluster.run("why database/orders -n shop").says(1, "clusterrolebinding/operator lets").says(1, "extguard fix ");
}

#[test]
fn a_controller_that_restarts_is_given_time() {
    let down = || with(deployment("system/operator"), json!({"status": {"readyReplicas": 0}}));
    assert_eq!(install(down(), &[just_deleted(database())]).rules(), [""; 0]);
    assert_eq!(install(down(), &[deleted(database())]).rules(), ["error finalizer-orphaned"]);
}

#[test]
fn another_workload_with_rights_makes_a_lost_controller_a_guess() {
    let [_, role, binding] = account("operator", "db.example.com", &["databases", "databases/status"]);
    let lost = [namespace("system"), role, binding, deleted(database())];
    assert_eq!(Cluster::of(&lost).rules(), ["error finalizer-orphaned"]);
    let rival =
        [&lost[..], &account("other", "db.example.com", &["databases"]), &[deployment("system/other")]].concat();
    assert_eq!(Cluster::of(&rival).rules(), ["warning finalizer-orphaned"]);
}

#[test]
fn rights_on_a_built_in_kind_name_no_controller_but_the_field_manager_does() {
    let map = deleted(held(object("v1", "ConfigMap", "shop/notes", json!({})), "example.com/hold"));
    let cluster = |map: Value| {
        Cluster::of(&[&account("editor", "", &["configmaps"])[..], &[deployment("system/editor"), map]].concat())
    };
    assert_eq!(cluster(map.clone()).rules(), ["warning finalizer-orphaned"]);
    let fields = json!({"f:metadata": {"f:finalizers": {"v:\"example.com/hold\"": {}}}});
    let managed = with(map, json!({"metadata": {"managedFields": [{"manager": "editor", "fieldsV1": fields}]}}));
    cluster(managed).run("why cm/notes -n shop").says(0, "cleared by deployment/editor");
}

#[test]
fn install_labels_and_leases_tell_two_workloads_of_one_account_apart() {
    let names = json!({"kind": "Database", "plural": "databases"});
    let spec = json!({"group": "db.example.com", "scope": "Namespaced", "names": names, "versions": [{"name": "v1"}]});
    let label = json!({"metadata": {"labels": {"app.kubernetes.io/instance": "db"}}});
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "databases.db.example.com",
        json!({"spec": spec}),
    );
    let twin = with(deployment("system/operator"), json!({"metadata": {"name": "second"}}));
    let labelled = [database(), with(crd, label.clone()), with(twin.clone(), label)];
    let why = |others: &[Value]| install(deployment("system/operator"), others).run("why database/orders -n shop");
    why(&labelled).says(0, "cleared by deployment/second").says(0, "share the label");
    let lease = object(
        "coordination.k8s.io/v1",
        "Lease",
        "system/1f.example.com",
        json!({"spec": {"holderIdentity": "second-5d_1"}}),
    );
    why(&[database(), twin, lease]).says(0, "cleared by deployment/second").says(0, "holds lease/1f.example.com");
}

#[test]
fn a_controller_and_its_rights_are_not_deleted_from_under_its_objects() {
    let cluster = install(deployment("system/operator"), &[database()]);
    for target in
        ["deploy/operator -n system", "sa/operator -n system", "clusterrolebinding/operator", "namespace/system"]
    {
        cluster.run(&format!("delete {target}")).says(1, "database/orders (shop) has finalizer");
        assert_eq!(cluster.waves(&format!("{target} --include-dependents"))[0], ["database/orders"], "{target}");
    }
    cluster.run("why deploy/operator -n system").says(0, "These should go first").says(0, "--include-dependents");
    assert_eq!(cluster.waves("namespace/shop"), [["database/orders"], ["namespace/shop"]]);
}

#[test]
fn many_objects_of_one_lost_controller_are_one_finding() {
    let named = |number: u32| deleted(with(database(), json!({"metadata": {"name": format!("d{number}")}})));
    let findings = Cluster::of(&(0..50).map(named).collect::<Vec<_>>()).findings();
    assert_eq!((findings.len(), names(&findings[0]["objects"]).len()), (1, 50));
}

#[test]
fn a_namespace_full_of_alike_objects_is_explained_in_a_few_lines() {
    let named = |number: u32| deleted(with(database(), json!({"metadata": {"name": format!("d{number}")}})));
    let objects: Vec<Value> = (0..50).map(named).chain([deleted(namespace("shop"))]).collect();
    let why = Cluster::of(&objects).run("why namespace/shop").says(1, "like 49 more").says(1, "and 46 more");
    assert!(why.stdout.lines().count() < 20, "{}", why.stdout);
}

#[test]
fn an_owner_loop_with_a_live_member_is_left_to_the_collector() {
    let owned = |name: &str, owner: &str| {
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": format!("ConfigMap-{owner}"), "blockOwnerDeletion": true});
        object("v1", "ConfigMap", &format!("ring/{name}"), json!({"metadata": {"ownerReferences": [owner]}}))
    };
    let waiting = |name: &str, owner: &str| just_deleted(held(owned(name, owner), "foregroundDeletion"));
    assert_eq!(Cluster::of(&[waiting("a", "b"), owned("b", "a")]).rules(), [""; 0]);
    for ring in [vec![waiting("a", "b"), waiting("b", "a")], vec![waiting("a", "a")]] {
        let findings = Cluster::of(&ring).findings();
        assert_eq!(
            (findings.len(), text(&findings[0]["rule"]), safeties(&findings[0])[0]),
            (1, "deletion-cycle", "safe")
        );
    }
}

#[test]
fn a_claim_waits_only_for_a_scheduled_pod_and_takes_no_more_than_that() {
    let claim = held(object("v1", "PersistentVolumeClaim", "shop/data", json!({})), "kubernetes.io/pvc-protection");
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "writer", "uid": "Deployment-writer", "controller": true});
    let pod = |node: Value| {
        let spec =
            json!({"nodeName": node, "volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
        object("v1", "Pod", "shop/p", json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}))
    };
    assert_eq!(Cluster::of(&[just_deleted(claim.clone()), pod(Value::Null)]).rules(), [""; 0]);
    let cluster = Cluster::of(&[claim, pod(json!("n")), deployment("shop/writer")]);
    assert_eq!(cluster.why("pvc/data -n shop"), ["waiting", "deployment/writer", "pod/p"]);
    assert_eq!(cluster.waves("pvc/data -n shop --include-dependents"), [["persistentvolumeclaim/data", "pod/p"]]);
}

#[test]
fn objects_are_stranded_only_where_the_files_hold_the_namespaces() {
    assert_eq!(Cluster::of(&[database()]).rules(), [""; 0]);
    assert_eq!(Cluster::of(&[database(), namespace("kube-system")]).rules(), ["error object-stranded"]);
}

#[test]
fn a_workload_that_cannot_start_is_explained_by_its_cycle() {
    Cluster::scenario("hibernated-seed")
        .run("why statefulset/registry -n registry")
        .says(1, "cannot start")
        .says(1, "deployment/provider-azure");
}

#[test]
fn bad_requests_get_a_clear_error() {
    let cluster = Cluster::of(&[namespace("shop")]);
    cluster.run("why").says(2, "name an object");
    cluster.run("why namespace/typo").says(2, "namespace/typo does not exist");
    cluster.run("why widget/a").says(2, "no resource type");
    cluster.run("why namespace/shop --probe").says(2, "--probe");
    cluster.run("delete").says(2, "name what to delete");
    cluster.run("delete namespace/typo").says(0, "Not found");
}

#[test]
fn an_editors_role_proves_nothing_beside_a_workload_that_may_do_everything() {
    let stopped = with(deployment("system/portal"), json!({"spec": {"replicas": 0}, "status": null}));
    let editor = [&account("portal", "db.example.com", &["databases"])[..], &[stopped, deleted(database())]].concat();
    assert_eq!(Cluster::of(&editor).rules(), ["error finalizer-orphaned"]);
    let cluster = Cluster::of(&[&editor, &account("admin", "*", &["*"])[..], &[deployment("system/admin")]].concat());
    assert_eq!(cluster.rules(), ["warning finalizer-orphaned"]);
    assert_eq!(cluster.waves("deploy/portal -n system --include-dependents"), [["deployment/portal"]]);
}

#[test]
fn the_last_part_of_an_aggregated_role_is_needed_like_the_role() {
    let [_, role, _] = account("operator", "db.example.com", &["databases", "databases/status"]);
    let part = |name: &str| with(role.clone(), json!({"metadata": {"name": name, "labels": {"part": "of"}}}));
    let whole =
        with(role.clone(), json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part": "of"}}]}}));
    let cluster =
        |parts: &[Value]| install(deployment("system/operator"), &[&[database(), whole.clone()], parts].concat());
    cluster(&[part("a")]).run("delete clusterrole/a").says(1, "whose controller needs clusterrole/a");
    assert_eq!(cluster(&[part("a"), part("b")]).waves("clusterrole/a"), [["clusterrole/a"]]);
}

#[test]
fn a_built_in_object_with_a_finalizer_of_unknown_origin_goes_before_the_workloads() {
    let ingress = object("networking.k8s.io/v1", "Ingress", "shop/web", json!({}));
    let waves = |ingress: Value| Cluster::of(&[ingress, deployment("shop/lb")]).waves("deploy/lb ingress/web -n shop");
    assert_eq!(waves(ingress.clone()), [["deployment/lb"], ["ingress/web"]]);
    assert_eq!(waves(held(ingress, "lb.example.com/resources")), [["ingress/web"], ["deployment/lb"]]);
}

#[test]
fn a_selector_picks_among_the_objects_of_some_types() {
    let labelled = |object: Value| with(object, json!({"metadata": {"labels": {"app": "web"}}}));
    let map = |id: &str| object("v1", "ConfigMap", id, json!({}));
    let cluster = Cluster::of(&[
        labelled(deployment("shop/web")),
        labelled(map("shop/a")),
        map("shop/b"),
        labelled(map("other/c")),
    ]);
    assert_eq!(cluster.waves("deploy,cm -l app=web -n shop"), [["deployment/web"], ["configmap/a"]]);
    cluster.run("delete cm/b -l app=web -n shop").says(2, "-l takes types");
}

#[test]
fn an_extension_config_is_deleted_with_the_care_of_remove() {
    let fields = json!({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}, "spec": {"clientConfig": {"url": "https://127.0.0.1:1"}}});
    let config = object("runtime.cluster.x-k8s.io/v1alpha1", "ExtensionConfig", "patcher", fields);
    let patches = json!({"spec": {"patches": [{"name": "p", "external": {"generateExtension": "patch.patcher"}}]}});
    let cluster = Cluster::of(&[config, object("cluster.x-k8s.io/v1beta1", "ClusterClass", "fleet/standard", patches)]);
    cluster.run("delete extensionconfig/patcher").says(1, "clusterclass/standard (fleet) names its handlers");
    let script = cluster.run("delete extensionconfig/patcher --force").says(0, "is removed").stdout;
    let commands: Vec<&str> = script.lines().filter(|line| line.starts_with("kubectl")).collect();
    assert!(commands[0].contains("paused") && commands[1].starts_with("kubectl delete"), "{script}");
    let both = cluster.waves("extensionconfig/patcher clusterclass/standard -n fleet");
    assert_eq!(both, [["clusterclass/standard"], ["extensionconfig/patcher"]]);
}
