//! `delete` shows all that goes, and takes the least.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::*;
use crate::fixtures::Fixture;
use crate::program::{Folder, items};

const FLUX: &str = "crd/kustomizations.kustomize.toolkit.fluxcd.io namespace/flux-system";
const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// All that a plan takes along, as `kind/name`.
fn taken(plan: &Value) -> Vec<String> {
    names(&items(&plan["taken"]).iter().flat_map(|each| items(&each["objects"])).cloned().collect())
}

impl Cluster {
    fn taken(&self, args: &str) -> Vec<String> {
        taken(&self.run(&format!("delete {args} -o json")).exits(0).json())
    }

    /// Deletes what these manifests name.
    fn uninstall(&self, manifests: &[Value], flags: &str) -> Run {
        let file = Cluster::of(manifests);
        self.run(&format!("delete -f {} {flags}", file.0.path().display()))
    }
}

fn annotated(object: Value, key: &str, value: &str) -> Value {
    with(object, json!({"metadata": {"annotations": {key: value}}}))
}

fn labelled(object: Value, labels: Value) -> Value {
    with(object, json!({"metadata": {"labels": labels}}))
}

fn owned(object: Value, owner: &Value) -> Value {
    let Value::Object(metadata) = &owner["metadata"] else { panic!("{owner}") };
    let reference = json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"],
        "controller": true,
    });
    with(object, json!({"metadata": {"ownerReferences": [reference]}}))
}

fn config_map(id: &str) -> Value {
    object("v1", "ConfigMap", id, json!({}))
}

fn claim(id: &str) -> Value {
    held(object("v1", "PersistentVolumeClaim", id, json!({})), "kubernetes.io/pvc-protection")
}

fn kustomization(name: &str, spec: Value, entries: &[&str]) -> Value {
    let entries: Vec<Value> = entries.iter().map(|id| json!({"id": id, "v": "v1"})).collect();
    let fields = json!({"spec": spec, "status": {"inventory": {"entries": entries}}});
    held(
        object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("flux/{name}"), fields),
        "finalizers.fluxcd.io",
    )
}

fn applied_by(name: &str, object: Value) -> Value {
    labelled(object, json!({"kustomize.toolkit.fluxcd.io/name": name, "kustomize.toolkit.fluxcd.io/namespace": "flux"}))
}

#[test]
fn uninstalling_flux_is_refused_while_it_would_prune_what_it_deployed() {
    let flux = Fixture::named("cases/harm/delete-plan-hides-gitops-prune");
    let refused = flux.run(&format!("delete {FLUX}")).says(1, "deployment/web (shop)").notes("namespace/shop");
    assert!(refused.notes(r#"--type=merge -p '{"spec":{"suspend":true}}'"#).stdout.is_empty());
    flux.run("delete -f in.yaml -l '!kustomize.toolkit.fluxcd.io/name'").says(1, "installers would prune");

    for request in [&format!("{FLUX} --include-dependents"), "kustomization/root -n flux-system"] {
        let shown = taken(&flux.run(&format!("delete {request} -o json")).exits(0).json());
        assert!(shown.contains(&"namespace/shop".into()) && shown.contains(&"deployment/web".into()), "{shown:?}");
    }
    // Nothing lies outside these requests.
    flux.run(&format!("delete {FLUX} namespace/shop")).exits(0);
    flux.run("delete -f in.yaml").exits(0);

    let suspended = include_str!("../../cases/harm/delete-plan-hides-gitops-prune.yaml")
        .replace("{prune: true}", "{prune: true, suspend: true}");
    let plan = Folder::with(&[("in.yaml", suspended)]).run(&format!("delete {FLUX} --from in.yaml --complete"));
    assert!(!plan.exits(0).stdout.contains("shop"));
}

#[test]
fn a_kustomization_prunes_as_its_policy_says() {
    for (spec, prunes) in [
        (json!({"prune": true}), true),
        (json!({"prune": false}), false),
        (json!({"prune": true, "deletionPolicy": "MirrorPrune"}), true),
        (json!({"prune": true, "deletionPolicy": "Orphan"}), false),
        (json!({"prune": false, "deletionPolicy": "Delete"}), true),
        (json!({"prune": false, "deletionPolicy": "WaitForTermination"}), true),
        (json!({"deletionPolicy": "Delete", "suspend": true}), false),
    ] {
        let root = kustomization("root", spec.clone(), &["shop_a__ConfigMap"]);
        let taken = Cluster::of(&[root, applied_by("root", config_map("shop/a"))]).taken("kustomization/root -n flux");
        assert_eq!(!taken.is_empty(), prunes, "{spec}");
    }
}

#[test]
fn flux_prunes_through_other_kustomizations_and_only_what_is_still_its_own() {
    let prune = json!({"prune": true});
    let entries =
        ["flux_apps_kustomize.toolkit.fluxcd.io_Kustomization", "shop_moved__ConfigMap", "shop_spared__ConfigMap"];
    let cluster = Cluster::of(&[
        kustomization("root", prune.clone(), &entries),
        applied_by("root", kustomization("apps", prune, &["shop_deep__ConfigMap"])),
        applied_by("apps", config_map("shop/deep")),
        applied_by("other", config_map("shop/moved")),
        annotated(applied_by("root", config_map("shop/spared")), "kustomize.toolkit.fluxcd.io/prune", "disabled"),
        applied_by("root", config_map("shop/unlisted")),
    ]);
    assert_eq!(cluster.taken("kustomization/root -n flux"), ["configmap/deep", "kustomization/apps"]);
}

#[test]
fn pruning_in_another_cluster_is_shown_and_takes_no_namesake_here() {
    let spec = json!({"prune": true, "kubeConfig": {"secretRef": {"name": "edge"}}});
    let cluster =
        Cluster::of(&[namespace("flux"), kustomization("edge", spec, &["shop_a__ConfigMap"]), config_map("shop/a")]);
    cluster.run("delete namespace/flux").says(1, "prunes what it installed in another cluster");
    cluster.run("delete kustomization/edge -n flux").says(0, "in another cluster");
    assert_eq!(cluster.taken("kustomization/edge -n flux"), [""; 0]);
}

#[test]
fn argo_cd_deletes_what_bears_its_mark_and_never_a_crd() {
    let mut resources =
        vec![json!({"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition", "name": "as.example.com"})];
    resources.extend(
        ["own", "theirs", "spared", "unpruned"]
            .map(|name| json!({"kind": "ConfigMap", "namespace": "shop", "name": name})),
    );
    let fields = json!({"spec": {"destination": {"name": "in-cluster"}}, "status": {"resources": resources}});
    let application = object("argoproj.io/v1alpha1", "Application", "argocd/a", fields);
    let tracked = |by: &str, name: &str| {
        annotated(
            config_map(&format!("shop/{name}")),
            "argocd.argoproj.io/tracking-id",
            &format!("{by}:/ConfigMap:shop/{name}"),
        )
    };
    let options = "argocd.argoproj.io/sync-options";
    let mut objects = vec![
        tracked("a", "own"),
        tracked("b", "theirs"),
        annotated(tracked("a", "spared"), options, "Replace=true, Delete=false"),
        annotated(tracked("a", "unpruned"), options, "Prune=false"),
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as.example.com", json!({})),
        application.clone(),
    ];
    assert_eq!(Cluster::of(&objects).taken("application/a -n argocd"), [""; 0]);
    objects[5] = held(application, ARGO_FINALIZER);
    assert_eq!(Cluster::of(&objects).taken("application/a -n argocd"), ["configmap/own", "configmap/unpruned"]);
}

#[test]
fn a_child_application_goes_before_the_one_that_would_prune_its_project() {
    let argo = Fixture::named("cases/vendors/argo-app-of-apps-deletes-its-project");
    let plan = argo.run("delete application/root -n argocd -o json").exits(0).json();
    let waves: Vec<Vec<String>> = items(&plan["waves"]).iter().map(names).collect();
    assert_eq!(waves, [vec!["application/child"], vec!["application/root", "appproject/team"]]);
    assert_eq!(argo.run("why application/root -n argocd -o json").json()["verdict"], "unknown");
}

#[test]
fn every_other_installer_that_is_swept_along_is_refused_until_it_lets_go() {
    let target = config_map("shop/a");
    let listed = json!([{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "a"}]);
    let managed = json!({"spec": {"class": "seed"}, "status": {"resources": listed}});
    let managed = object("resources.gardener.cloud/v1alpha1", "ManagedResource", "ops/i", managed);
    let release = json!({"status": {"inventory": {"entries": [{"id": "shop_a__ConfigMap"}]}}});
    let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "ops/i", release);
    let app = object("kappctrl.k14s.io/v1alpha1", "App", "ops/i", json!({}));
    let record = with(config_map("ops/i.app"), json!({"data": {"spec": r#"{"labelValue": "17"}"#}}));
    let record = labelled(record, json!({"kapp.k14s.io/is-app": ""}));
    let by_kapp = labelled(target.clone(), json!({"kapp.k14s.io/app": "17"}));
    for (installer, others, letting_go) in [
        (held(managed, "resources.gardener.cloud/gardener-resource-manager-seed"), vec![target.clone()], "keepObjects"),
        (held(release, "finalizers.fluxcd.io"), vec![target.clone()], "suspend"),
        (held(app, "finalizers.kapp-ctrl.k14s.io/delete"), vec![record, by_kapp], "noopDelete"),
    ] {
        let cluster = |installer: Value| Cluster::of(&[others.clone(), vec![namespace("ops"), installer]].concat());
        let patch = json!({"spec": {letting_go: true}});
        cluster(installer.clone()).run("delete namespace/ops").says(1, "configmap/a (shop)").notes(&patch.to_string());
        assert!(!cluster(with(installer, patch)).taken("namespace/ops").contains(&"configmap/a".into()));
    }

    let extension = object("olm.operatorframework.io/v1", "ClusterExtension", "e", json!({}));
    let cluster = Cluster::of(&[owned(target.clone(), &extension), extension.clone()]);
    cluster.uninstall(&[extension], "").says(1, "--cascade=orphan");
    assert_eq!(cluster.taken("clusterextension/e"), ["configmap/a"]);

    let version = object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "ops/v", json!({}));
    let marks = json!({"olm.owner": "v", "olm.owner.namespace": "ops", "olm.owner.kind": "ClusterServiceVersion"});
    Cluster::of(&[namespace("ops"), version, labelled(target, marks)])
        .run("delete namespace/ops")
        .says(1, "configmap/a");
}

#[test]
fn a_manifest_leaves_what_is_marked_to_be_kept_and_the_namespace_that_holds_it() {
    let kept = annotated(claim("shop/data"), "helm.sh/resource-policy", "keep");
    let objects = [namespace("shop"), kept, config_map("shop/settings")];
    let cluster = Cluster::of(&objects);
    // The mark counts on the live object too.
    for manifests in [&objects, &[namespace("shop"), claim("shop/data"), config_map("shop/settings")]] {
        let plan = cluster.uninstall(manifests, "-o json").exits(0).json();
        assert_eq!(names(&plan["kept"]), ["namespace/shop", "persistentvolumeclaim/data"]);
        assert_eq!(Vec::from_iter(items(&plan["waves"]).iter().map(names)), [["configmap/settings"]]);
    }
    assert_eq!(cluster.waves("pvc/data -n shop"), [["persistentvolumeclaim/data"]]);
    for (policy, is_kept) in [("Keep", true), (" keep ", true), ("keeper", false), ("delete", false)] {
        let marked = [annotated(claim("shop/data"), "helm.sh/resource-policy", policy)];
        let plan = Cluster::of(&marked).uninstall(&marked, "-o json").exits(0).json();
        assert_eq!(names(&plan["kept"]).len(), usize::from(is_kept), "{policy:?}");
    }

    let release = Fixture::named("cases/harm/delete-ignores-helm-keep").run("delete -f in.yaml");
    assert!(release.says(0, "persistentvolumeclaim/books-data").notes("Nothing to delete").stdout.is_empty());
}

#[test]
fn a_stateful_set_shows_every_claim_and_volume_that_its_policies_give_up() {
    let set = |policy: &str| {
        let templates = json!([{"metadata": {"name": "data"}}]);
        let spec =
            json!({"volumeClaimTemplates": templates, "persistentVolumeClaimRetentionPolicy": {"whenDeleted": policy}});
        with(deployment("shop/db"), json!({"kind": "StatefulSet", "spec": spec}))
    };
    let volume = |name: &str, claim: &str, policy: &str| {
        let spec = json!({"claimRef": {"namespace": "shop", "name": claim}, "persistentVolumeReclaimPolicy": policy});
        held(object("v1", "PersistentVolume", name, json!({"spec": spec})), "kubernetes.io/pv-protection")
    };
    let mut objects =
        vec![set("Delete"), volume("erased", "data-db-0", "Delete"), volume("retained", "data-db-1", "Retain")];
    objects.extend((0..5).map(|ordinal| claim(&format!("shop/data-db-{ordinal}"))));
    objects.push(claim("shop/data-db-backup"));
    let script = Cluster::of(&objects)
        .run("delete statefulset/db -n shop")
        .says(0, "5 PersistentVolumeClaims: data-db-0, data-db-1, data-db-2, data-db-3 and data-db-4\n")
        .says(0, "1 PersistentVolume: erased\n")
        .stdout;
    assert_eq!(script.matches("kubectl delete").count(), 1, "{script}");
    objects[0] = set("Retain");
    assert_eq!(Cluster::of(&objects).taken("statefulset/db -n shop"), [""; 0]);
}

#[test]
fn a_pod_whose_workload_stays_goes_just_after_its_claim() {
    let set = with(deployment("shop/db"), json!({"kind": "StatefulSet"}));
    let spec = json!({"nodeName": "n", "volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]});
    let pod = object("v1", "Pod", "shop/db-0", json!({"spec": spec}));
    let deletes = |objects: &[Value]| -> Vec<String> {
        let script = Cluster::of(objects).run("delete pvc/data -n shop --include-dependents").exits(0).stdout;
        script
            .lines()
            .filter_map(|line| line.strip_prefix("kubectl delete ")?.split(' ').next())
            .map(Into::into)
            .collect()
    };
    assert_eq!(
        deletes(&[claim("shop/data"), owned(pod.clone(), &set), set]),
        ["persistentvolumeclaim/data", "pod/db-0"]
    );
    assert_eq!(deletes(&[claim("shop/data"), pod]), ["pod/db-0", "persistentvolumeclaim/data"]);
}

#[test]
fn a_configuration_goes_only_with_the_last_of_its_webhooks() {
    let shared = Fixture::named("cases/harm/delete-takes-shared-webhook");
    let refused = shared.run("delete ns/old").says(1, "Remove only webhook legacy.example.com from");
    assert!(!refused.stderr.contains("Delete them yourself"));
    let plan = shared.run("delete ns/old --include-dependents -o json").exits(0);
    assert_eq!(plan.column("removedWebhooks", "name"), ["legacy.example.com"]);
    assert!(!plan.json()["waves"].to_string().contains("ValidatingWebhookConfiguration"));
    shared.run("delete ns/old --include-dependents").says(0, "kubectl patch validatingwebhookconfiguration");

    let both = shared.run("delete ns/old ns/policy --include-dependents -o json").exits(0).json();
    assert_eq!(names(&both["waves"][0]), ["validatingwebhookconfiguration/gate"]);
    assert_eq!(both["removedWebhooks"], json!([]));
}

#[test]
fn no_script_is_printed_for_what_the_server_would_refuse() {
    let system = Fixture::named("cases/harm/delete-script-empties-kube-system");
    for flags in ["", "--force", "--include-dependents"] {
        assert!(system.run(&format!("delete ns/kube-system {flags}")).says(1, "may not be deleted").stdout.is_empty());
    }
    system.run("delete pvc/data -n kube-system").says(0, "kubectl delete");

    let shoot = object("core.gardener.cloud/v1beta1", "Shoot", "shop/s", json!({}));
    Cluster::of(&[shoot]).run("delete shoot/s -n shop").says(1, "confirmation.gardener.cloud/deletion=true");

    let rules =
        json!([{"apiGroups": [""], "apiVersions": ["*"], "operations": ["DELETE"], "resources": ["namespaces"]}]);
    let webhook = json!({"name": "w.example.com", "rules": rules, "clientConfig": {"service": {"namespace": "x", "name": "gone"}}});
    let dead = object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "w",
        json!({"webhooks": [webhook]}),
    );
    let cluster = Cluster::of(&[namespace("shop"), claim("shop/data"), dead]);
    assert!(cluster.run("delete ns/shop").says(1, "--force").stdout.is_empty());
    cluster.run("delete ns/shop --force").exits(0);
    cluster.run("delete ns/shop validatingwebhookconfiguration/w").exits(0);
}

#[test]
fn a_script_stops_at_a_replaced_object_and_at_a_wave_that_does_not_go() {
    let script =
        Cluster::of(&[deployment("shop/web"), config_map("shop/a")]).run("delete deploy/web cm/a -n shop").stdout;
    // Stands in for kubectl, and says what it was asked to delete.
    let deleted = |get: &str, wait: &str| {
        let kubectl = format!("kubectl() {{ case $1 in get) {get};; wait) {wait};; *) echo $2;; esac; }}");
        Run::of(std::process::Command::new("sh").args(["-c", &format!("{kubectl}\n{script}")])).stdout
    };
    let uids = "case $2 in configmap/a) echo ConfigMap-a;; *) echo Deployment-web;; esac";
    assert_eq!(deleted(uids, "true"), "deployment.apps/web\nconfigmap/a\n");
    assert_eq!(deleted(uids, "false"), "deployment.apps/web\n");
    assert_eq!(deleted("echo another", "true"), "");
}

#[test]
fn an_openshift_project_is_its_namespace() {
    let cluster = Fixture::named("cases/harm/openshift-project-is-a-namespace");
    for command in ["delete", "why"] {
        let answer = |object: &str| cluster.run(&format!("{command} {object} -o json")).exits(0).json();
        assert_eq!(answer("project/shop"), answer("namespace/shop"));
    }
    let plan = cluster.run("delete project/shop -o json").json();
    assert_eq!(taken(&plan), ["configmap/held", "persistentvolumeclaim/data", "project/shop"]);
    // A project's administrator may delete the Project, and not the Namespace.
    cluster.run("delete project/shop").says(0, "kubectl delete project.project.openshift.io/shop");
}

/// Release `web` in `shop`, as Helm stores it in a ConfigMap.
fn release(manifests: &[Value]) -> Value {
    let manifest: String = manifests.iter().map(|each| format!("---\n{each}\n")).collect();
    let stored = BASE64_STANDARD.encode(json!({"namespace": "shop", "manifest": manifest}).to_string());
    let record = with(config_map("shop/sh.helm.release.v1.web.v1"), json!({"data": {"release": stored}}));
    labelled(record, json!({"owner": "helm", "name": "web", "version": "1", "status": "deployed"}))
}

#[test]
fn a_release_is_not_cleared_if_that_would_prune_or_its_driver_would_put_it_back() {
    let controller = deployment("flux/kustomize-controller");
    let root = kustomization("root", json!({"prune": true}), &["shop_a__ConfigMap"]);
    let installed = [controller, root];
    let others = [release(&installed), applied_by("root", config_map("shop/a"))];
    let flux = Cluster::of(&[installed, others].concat());
    flux.run("delete helm/shop/web").says(1, "installers would prune");
    assert_eq!(flux.waves("helm/shop/web --include-dependents"), [["kustomization/root"]]);

    let web = deployment("shop/web");
    let mut objects = vec![release(std::slice::from_ref(&web)), web];
    assert!(
        Cluster::of(&objects).run("delete helm/web -n shop").says(0, "helm uninstall web -n shop").stdout.is_empty()
    );
    Cluster::of(&objects).run("delete helm/shop/web -n other").says(2, "which -n names");
    objects.push(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop/web", json!({})));
    Cluster::of(&objects).run("delete helm/shop/web").says(2, "is managed by Flux HelmRelease web (shop)");
}

#[test]
fn a_race_that_the_waves_do_nothing_about_is_not_called_avoided() {
    // Each namespace has a parameter of its own, so the binding stays, and what is made again races with the parameter.
    let fixture =
        Fixture::named("scenarios/policy-param-missing").replacing("limits, namespace: tenant, p", "limits, p");
    let plan = fixture.run("delete namespace/tenant");
    assert!(!plan.says(0, "may hang in any order").stderr.contains("plain kubectl"));
}

#[test]
fn a_plan_from_a_part_of_the_cluster_says_that_more_may_go() {
    let folder = Folder::with(&[(
        "in.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [namespace("shop")]}).to_string(),
    )]);
    let script = folder.run("delete ns/shop --from in.json").exits(0).stdout;
    assert!(script.contains("more may go with namespace/shop"), "{script}");
    assert_eq!(items(&folder.run("delete ns/shop --from in.json -o json").json()["unseen"]).len(), 1);
    assert_eq!(folder.run("delete ns/shop --from in.json --complete -o json").json()["unseen"], json!([]));
}

#[test]
fn a_binding_goes_before_the_parameter_that_it_cannot_do_without() {
    let case = "cases/foresight/predict-parameter-goes-with-namespace";
    let plan = |fixture: Fixture| fixture.run("delete namespace/edge --dry-run=client -o json").json();
    let shared =
        || Fixture::named(case).replacing("paramRef: {name: ports,", "paramRef: {name: ports, namespace: edge,");
    let refused = plan(shared());
    assert_eq!(refused["refused"], true);
    assert_eq!(refused["dependents"][0]["object"]["kind"], "ValidatingAdmissionPolicyBinding");
    for fixture in [Fixture::named(case), shared().replacing("NotFoundAction: Deny", "NotFoundAction: Allow")] {
        let accepted = plan(fixture);
        assert_eq!((&accepted["refused"], items(&accepted["dependents"]).len()), (&json!(false), 0));
    }
}
