//! What the other packs know, and a user's own.

use serde_json::{Value, json};

use super::*;
use crate::fixtures::Fixture;

#[test]
fn an_argo_application_needs_its_project() {
    let finalizer = "resources-finalizer.argocd.argoproj.io";
    let application =
        held(object("argoproj.io/v1alpha1", "Application", "team/shop", json!({"spec": {"project": "p"}})), finalizer);
    let project = object("argoproj.io/v1alpha1", "AppProject", "argocd/p", json!({}));
    let controller = deployment("argocd/argocd-application-controller");
    let cluster = Cluster::of(&[application.clone(), project.clone(), controller.clone()]);
    assert_eq!(cluster.waves("appproject/p -n argocd --include-dependents"), [["application/shop"], ["appproject/p"]]);
    assert_eq!(Cluster::of(&[just_deleted(application.clone()), project, controller.clone()]).rules(), [""; 0]);
    Cluster::of(&[just_deleted(application), controller]).run("check").says(1, "needs appproject/p");
}

#[test]
fn a_flux_release_without_its_account_goes_but_is_not_uninstalled() {
    let spec = json!({"spec": {"serviceAccountName": "deployer"}});
    let release = held(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/web", spec), "finalizers.fluxcd.io");
    let (account, controller) =
        (object("v1", "ServiceAccount", "shop/deployer", json!({})), deployment("flux/helm-controller"));
    let cluster = Cluster::of(&[namespace("shop"), release.clone(), account, controller.clone()]);
    assert_eq!(cluster.waves("namespace/shop"), [["helmrelease/web"], ["serviceaccount/deployer"], ["namespace/shop"]]);
    cluster.run("why namespace/shop").says(0, "skips its clean-up without serviceaccount/deployer");
    assert_eq!(Cluster::of(&[just_deleted(release), controller]).rules(), [""; 0]);
}

#[test]
fn a_managed_resource_needs_its_provider_config_and_that_ones_secret() {
    let bucket = |policy: &str| {
        let spec = json!({"spec": {"providerConfigRef": {"name": "default"}, "deletionPolicy": policy, "managementPolicies": ["*"]}});
        held(object("s3.aws.upbound.io/v1beta1", "Bucket", "logs", spec), "finalizer.managedresource.crossplane.io")
    };
    let credentials = json!({"source": "Secret", "secretRef": {"namespace": "crossplane", "name": "aws"}});
    let config =
        object("aws.upbound.io/v1beta1", "ProviderConfig", "default", json!({"spec": {"credentials": credentials}}));
    let (config, secret) = (held(config, "in-use.crossplane.io"), object("v1", "Secret", "crossplane/aws", json!({})));
    let other = object("gcp.upbound.io/v1beta1", "ProviderConfig", "default", json!({}));
    let cluster = Cluster::of(&[bucket("Delete"), config.clone(), secret, other]);
    assert_eq!(cluster.waves("secret/aws -n crossplane --include-dependents"), [["bucket/logs"], ["secret/aws"]]);
    cluster.run("delete providerconfig.aws.upbound.io/default").says(1, "bucket/logs");
    assert_eq!(cluster.waves("providerconfig.gcp.upbound.io/default"), [["providerconfig/default"]]);
    Cluster::of(&[just_deleted(bucket("Delete")), config.clone()]).run("check").says(1, "needs secret/aws");
    assert_eq!(Cluster::of(&[just_deleted(bucket("Orphan")), config]).rules(), [""; 0]);
}

fn cluster_api(patch: Value) -> Vec<Value> {
    let version = "cluster.x-k8s.io/v1beta2";
    let infrastructure = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "DevCluster", "name": "c"});
    let spec = json!({"spec": {"infrastructureRef": infrastructure, "topology": {"classRef": {"name": "class"}}}});
    vec![
        with(held(object(version, "Cluster", "fleet/c", spec), "cluster.cluster.x-k8s.io"), patch),
        held(object(version, "Machine", "fleet/m", json!({"spec": {"clusterName": "c"}})), "machine.cluster.x-k8s.io"),
        held(
            object("infrastructure.cluster.x-k8s.io/v1beta2", "DevCluster", "fleet/c", json!({})),
            "dev.infrastructure.cluster.x-k8s.io",
        ),
        object(version, "ClusterClass", "fleet/class", json!({})),
        deployment("capi/capi-controller-manager"),
        namespace("fleet"),
    ]
}

#[test]
fn a_cluster_deletes_its_own_parts_and_goes_before_its_class() {
    let cluster = Cluster::of(&cluster_api(json!({})));
    let waves = [vec!["cluster/c", "devcluster/c", "machine/m"], vec!["clusterclass/class"], vec!["namespace/fleet"]];
    assert_eq!(cluster.waves("namespace/fleet"), waves);
    let script = cluster.run("delete namespace/fleet").stdout;
    let deletes: Vec<&str> = script.lines().filter(|line| line.starts_with("kubectl delete")).collect();
    assert_eq!(deletes.len(), 3, "{script}");
}

#[test]
fn a_paused_cluster_waits_and_its_finalizer_is_never_stripped() {
    let mut objects = cluster_api(deleted(json!({"spec": {"paused": true}})));
    Cluster::of(&objects).run("check").says(0, "it is paused");
    objects[4]["spec"]["replicas"] = json!(0);
    let findings = Cluster::of(&objects).findings();
    let orphaned = findings.iter().find(|each| each["rule"] == "finalizer-orphaned").unwrap();
    assert_eq!(safeties(orphaned), ["irreversible"]);
    assert_eq!(orphaned["fixes"][0]["kind"], "scale-up");
}

#[test]
fn a_dead_extension_is_the_root_cause_of_a_clusters_deletion() {
    let why = Fixture::named("captures/capi-1.13-server-gone").run("why cluster/old -n fleet -o json");
    assert_eq!(names(&why.says(1, "stuck").json()["rootCauses"]), ["extensionconfig/backup-hooks"]);
}

#[test]
fn an_olm_extension_goes_before_the_controller_that_only_a_pack_can_name() {
    let extension = object("olm.operatorframework.io/v1", "ClusterExtension", "argocd", json!({}));
    let controller = deployment("olmv1-system/operator-controller-controller-manager");
    let cluster = Cluster::of(&[
        held(extension, "olm.operatorframework.io/cleanup-unpack-cache"),
        controller,
        namespace("olmv1-system"),
    ]);
    cluster.run("delete namespace/olmv1-system").says(1, "clusterextension/argocd");
}

#[test]
fn the_documented_example_pack_works_without_a_fields_section() {
    let page = include_str!("../../../docs/packs-deletion.md");
    let example = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let pack = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&pack, example).unwrap();
    let database =
        object("db.example.com/v1", "Database", "shop/orders", json!({"spec": {"serverRef": {"name": "main"}}}));
    let server = object("db.example.com/v1", "Server", "shop/main", json!({}));
    let cluster = Cluster::of(&[held(database, "db.example.com/drop"), server]);
    assert_eq!(cluster.waves("server/main -n shop"), [["server/main"]]);
    cluster.run(&format!("delete server/main -n shop --pack {}", pack.path().display())).says(1, "database/orders");
}
