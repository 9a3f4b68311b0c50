//! Conflict, layering, inheritance and stale marks.

use super::*;

const HERE: &str = "https://kubernetes.default.svc";
const ID: &str = "shop_settings__ConfigMap";

fn managed_resource(name: &str, class: Value) -> Value {
    let listed = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "settings"});
    let body = json!({"spec": {"class": class}, "status": {"resources": [listed]}});
    object("resources.gardener.cloud/v1alpha1", "ManagedResource", &format!("garden/{name}"), &[body])
}

fn origin(value: &str) -> Value {
    annotations(json!({"resources.gardener.cloud/origin": value}))
}

#[test]
fn two_inventories_are_a_conflict_whatever_the_mark_says() {
    let inline = || json!({"object": settings(&[])});
    let rivals = [
        ("helm/a", vec![deployed("a")]),
        ("helm/a", vec![release("a", 1, "failed", &["settings"])]),
        ("helm/a", vec![deployed("a"), release("a", 2, "failed", &[])]),
        ("ClusterExtension/a", [vec![extension("a")], olm_release("a", &["settings"], 1)].concat()),
        ("ClusterExtension/a", vec![extension("a"), object_set("a-1", "a", "Active", inline())]),
        ("Application/a", vec![application("a", HERE, "settings")]),
        ("Kustomization/a", vec![flux("Kustomization", "a", ID, json!({}))]),
        ("HelmRelease/a", vec![flux("HelmRelease", "a", ID, json!({}))]),
        ("ManagedResource/a", vec![managed_resource("a", json!("seed"))]),
    ];
    for (name, rival) in rivals {
        let found = Files::of(&[vec![settings(&[helm_mark("b")]), deployed("b")], rival].concat()).check("");
        let [finding] = found.as_slice() else { panic!("{name}: {found:?}") };
        assert!(finding.starts_with("error ownership-conflict: configmap/settings (shop) is claimed by"), "{finding}");
        assert!(finding.contains(name) && finding.contains("helm/b"), "{name}: {finding}");
    }
}

#[test]
fn one_finding_covers_all_objects_and_says_what_will_happen() {
    let both = |name| release(name, 1, "deployed", &["settings", "other"]);
    let files = Files::of(&[settings(&[helm_mark("b")]), both("a"), both("b")]);
    let expected = "error ownership-conflict: 2 objects are claimed by helm/a and helm/b: \
                    uninstalling release a deletes these objects";
    assert_eq!(files.check(""), [expected]);
    // With all files at hand, the second object is known not to exist.
    assert!(files.check("--complete")[0].ends_with("uninstalling release a deletes this object"));
}

#[test]
fn history_and_other_clusters_contend_for_nothing() {
    let remote = json!({"kubeConfig": {"secretRef": {"name": "far"}}});
    let bystanders = [
        vec![release("a", 1, "superseded", &["settings"]), release("a", 2, "deployed", &["other"])],
        vec![release("a", 9, "superseded", &["settings"]), release("a", 10, "deployed", &["other"])],
        vec![release("a", 1, "uninstalled", &["settings"])],
        vec![extension("a"), object_set("a-1", "a", "Archived", json!({"object": settings(&[])}))],
        [vec![extension("another")], olm_release("orphaned", &["settings"], 1)].concat(),
        vec![application("a", "https://far.example.com", "settings")],
        vec![flux("Kustomization", "a", ID, remote)],
        vec![managed_resource("a", Value::Null)],
    ];
    for others in bystanders {
        let files = Files::of(&[vec![settings(&[helm_mark("b")]), deployed("b")], others.clone()].concat());
        assert_eq!(files.claims(), ["owned", "helm/b owner"], "{others:?}");
    }
}

#[test]
fn an_inventory_is_of_this_cluster_when_its_mark_is_here() {
    let files = Files::of(&[settings(&[origin("seed:garden/a")]), managed_resource("a", Value::Null), deployed("b")]);
    assert_eq!(files.claims(), ["conflict", "ManagedResource/a contender", "helm/b contender"]);
}

#[test]
fn layers_of_one_installation_are_one_claim() {
    let inline = || json!({"object": settings(&[])});
    let helm_release = flux("HelmRelease", "web", ID, json!({"targetNamespace": "shop"}));
    let cases = [
        (
            "ClusterExtension/a",
            vec![olm_mark("a"), helm_mark("a"), olm_controller("ClusterExtension", "a")],
            [vec![extension("a")], olm_release("a", &["settings"], 1)].concat(),
        ),
        (
            "ClusterExtension/a",
            vec![olm_mark("a"), helm_mark("a"), olm_controller("ClusterObjectSet", "a-2")],
            vec![
                extension("a"),
                object_set("a-1", "a", "Active", inline()),
                object_set("a-2", "a", "Active", inline()),
            ],
        ),
        (
            "BundleDeployment/a",
            vec![labels(json!({"core.rukpak.io/owner-name": "a"})), helm_mark("a")],
            vec![object("core.rukpak.io/v1alpha2", "BundleDeployment", "a", &[]), deployed("a")],
        ),
        (
            "HelmRelease/web",
            vec![flux_mark("helm", "web"), helm_mark("shop-web")],
            vec![
                helm_release,
                deployed("shop-web"),
                flux("Kustomization", "apps", "flux-system_web_helm.toolkit.fluxcd.io_HelmRelease", json!({})),
            ],
        ),
        ("HelmRelease/far", vec![flux_mark("helm", "far"), helm_mark("a")], vec![deployed("a")]),
        (
            "Application/a",
            vec![argo_mark("a"), labels(json!({"app.kubernetes.io/managed-by": "Helm"}))],
            vec![application("a", HERE, "settings")],
        ),
        ("helm/a", vec![helm_mark("a"), controller("example.com/v1", "Shop", "adopter")], vec![deployed("a")]),
        (
            "helm/a",
            vec![helm_mark("a"), annotations(json!({"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}))],
            vec![deployed("a"), flux("Kustomization", "k", ID, json!({}))],
        ),
    ];
    for (owner, marks, others) in cases {
        let files = Files::of(&[vec![settings(&marks)], others].concat());
        assert_eq!(files.claims(), ["owned".to_owned(), format!("{owner} owner")]);
        assert_eq!(files.check("--complete"), [""; 0], "{owner}");
    }
}

#[test]
fn olm_v0_packages_share_an_object() {
    let marks = labels(json!({
        "olm.owner": "a.v1", "olm.owner.namespace": "shop", "olm.owner.kind": "ClusterServiceVersion",
        "operators.coreos.com/a.shop": "", "operators.coreos.com/b.shop": "",
    }));
    let version = object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "shop/a.v1", &[]);
    let expected =
        ["owned", "ClusterServiceVersion/a.v1 owner", "olm-v0-package/a.shop shared", "olm-v0-package/b.shop shared"];
    assert_eq!(Files::of(&[settings(&[marks]), version]).claims(), expected);
}

#[test]
fn marks_that_controllers_copy_are_inherited() {
    let old = || [helm_mark("gone"), olm_mark("gone")];
    let child =
        |api_version, kind, parent: Value| object(api_version, kind, "shop/web", &[&old()[..], &[parent]].concat());
    let files = Files::of(&[
        object("v1", "Service", "shop/web", &[]),
        child("v1", "Endpoints", json!({})),
        child("discovery.k8s.io/v1", "EndpointSlice", controller("v1", "Service", "web")),
        child("apps/v1", "ReplicaSet", controller("apps/v1", "Deployment", "web")),
        object("example.com/v1", "Shop", "shop/parent", &[argo_mark("x"), flux_mark("kustomize", "k")]),
        settings(&[flux_mark("kustomize", "k"), controller("example.com/v1", "Shop", "parent")]),
    ]);
    assert_eq!(files.check("--complete").iter().filter(|line| line.contains("ownership")).count(), 0);
    assert_eq!(files.claims(), ["owned", "Kustomization/k inherited"]);
}

#[test]
fn signs_that_name_different_owners_are_a_warning() {
    let cases = [
        vec![settings(&[olm_mark("b"), helm_mark("a")])],
        vec![settings(&[olm_mark("b"), olm_controller("ClusterExtension", "a")])],
        vec![settings(&[olm_mark("b")]), release("a", 1, "failed", &["settings"])],
        vec![settings(&[helm_mark("b")]), deployed("a"), release("b", 1, "deployed", &["other"])],
    ];
    for objects in cases {
        let found = Files::of(&objects).check("");
        assert!(found.len() == 1 && found[0].starts_with("warning ownership-conflict"), "{found:?}");
    }
}

#[test]
fn an_installer_that_prunes_by_its_mark_contends_while_its_record_exists() {
    let kapp_record = [labels(json!({"kapp.k14s.io/is-app": ""})), json!({"data": {"spec": r#"{"labelValue":"17"}"#}})];
    let parent = labels(json!({"applyset.kubernetes.io/id": "applyset-x-v1"}));
    let cases = [
        (json!({"kapp.k14s.io/app": "17"}), object("v1", "ConfigMap", "shop/app", &kapp_record)),
        (json!({"applyset.kubernetes.io/part-of": "applyset-x-v1"}), object("v1", "Secret", "shop/set", &[parent])),
    ];
    for (mark, record) in cases {
        let mut objects = vec![settings(&[helm_mark("a"), labels(mark)]), deployed("a")];
        assert_eq!(Files::of(&objects).check("--complete"), [""; 0]);
        objects.push(record);
        assert_eq!(Files::of(&objects).claims()[0], "conflict");
    }
}

#[test]
fn an_owner_is_gone_only_where_it_would_have_been_seen() {
    for (mark, owner) in [(helm_mark("a"), "Helm release a (shop)"), (olm_mark("a"), "ClusterExtension a")] {
        let files = Files::of(&[settings(&[mark])]);
        assert_eq!(files.check(""), [""; 0]);
        let expected = format!(
            "warning ownership-stale: configmap/settings (shop) is marked as belonging to {owner}, which no longer exists"
        );
        assert_eq!(files.check("--complete"), [expected]);
    }
    for mark in [argo_mark("hub"), flux_mark("kustomize", "hub"), origin("seed:shoot--a/core")] {
        assert_eq!(Files::of(&[settings(&[mark])]).check("--complete"), [""; 0]);
    }
    let kept = settings(&[helm_mark("a"), annotations(json!({"helm.sh/resource-policy": "keep"}))]);
    assert!(Files::of(&[kept]).check("--complete")[0].starts_with("info ownership-stale"));
}

#[test]
fn of_two_unrelated_marks_the_unlisted_one_is_stale() {
    let both = settings(&[helm_mark("a"), argo_mark("b")]);
    assert_eq!(
        Files::of(&[both.clone(), deployed("a"), application("b", HERE, "other")]).claims(),
        ["stale", "Application/b stale", "helm/a owner"]
    );
    assert_eq!(Files::of(&[both]).check(""), [""; 0]);
}

#[test]
fn a_manifest_is_told_apart_from_its_owners_own_update() {
    let instance = |name: &str| labels(json!({"app.kubernetes.io/instance": name}));
    let files = Files::of(&[settings(&[helm_mark("a"), instance("a")]), deployed("a")]);
    let with = |parts: &[Value]| files.write("new.json", settings(parts)).check("--with new.json");
    let taken = "error ownership-conflict: applying the manifests would take configmap/settings (shop) for \
                 ClusterExtension b, though Helm release a (shop) owns it";
    assert_eq!(with(&[olm_mark("b")]), [taken]);
    assert!(with(&[helm_mark("b")])[0].starts_with("error ownership-conflict"));
    assert!(with(&[instance("b")])[0].starts_with("error ownership-conflict"));
    assert!(with(&[])[0].starts_with("warning ownership-conflict"));
    assert_eq!(with(&[helm_mark("a")]), [""; 0]);
    assert_eq!(with(&[instance("a")]), [""; 0]);
    let other = |parts: &[Value]| object("v1", "ConfigMap", "shop/other", parts);
    let two = Files::of(&[settings(&[helm_mark("a"), instance("a")]), other(&[helm_mark("a")]), deployed("a")]);
    let chart = json!({"apiVersion": "v1", "kind": "List", "items": [settings(&[instance("a")]), other(&[])]});
    assert_eq!(two.write("new.json", chart).check("--with new.json"), [""; 0]);
    let elsewhere = object("v1", "ConfigMap", "shop/new", &[helm_mark("b")]);
    assert_eq!(files.write("new.json", elsewhere).check("--with new.json"), [""; 0]);
}

#[test]
fn a_pack_adds_an_installer() {
    let pack = "
apiVersion: extguard.dev/v1
kind: Pack
name: shipit
fields: [{kinds: [Shipment.example.com], keep: [status.shipped], always: true}]
ownership:
  installers:
  - name: shipit
    title: Shipment
    kind: Shipment.example.com
    marks: [{annotation: example.com/shipment, value: '{namespace}/{name}'}]
    records: [{kinds: [Shipment.example.com], entries: status.shipped}]
";
    let shipped = json!({"status": {"shipped": [{"kind": "ConfigMap", "namespace": "shop", "name": "settings"}]}});
    let mark = annotations(json!({"example.com/shipment": "shop/s"}));
    let files =
        Files::of(&[settings(&[mark]), object("example.com/v1", "Shipment", "shop/s", &[shipped]), deployed("a")]);
    assert_eq!(files.check(""), [""; 0]);
    let found = files.write("pack.yaml", pack).check("--pack pack.yaml");
    assert!(found[0].starts_with("error ownership-conflict") && found[0].contains("Shipment/s"), "{found:?}");
}

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn real_installs_have_no_ownership_finding_on_upstream_files() {
    let installs = crate::fixtures::upstream().join("installs");
    for flags in ["", "--complete"] {
        let found = Files::of(&[]).check(&format!("-f {} {flags}", installs.display()));
        assert!(!found.iter().any(|line| line.contains("ownership-")), "{found:?}");
    }
}
