//! The order in which real installs are torn down.

use serde_json::{Value, json};

use super::*;
use crate::fixtures::Fixture;

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn instances_go_first_webhooks_before_backends_and_namespaces_last_on_upstream_files() {
    let upstream = crate::fixtures::upstream().display().to_string();
    for (name, instance) in [
        ("cloudnative-pg", Some(("postgresql.cnpg.io/v1", "Database", "default/i"))),
        ("gatekeeper", Some(("templates.gatekeeper.sh/v1", "ConstraintTemplate", "i"))),
        ("ingress-nginx", None),
        ("metallb", Some(("metallb.io/v1beta1", "IPAddressPool", "metallb-system/i"))),
        ("olm", Some(("olm.operatorframework.io/v1", "ClusterCatalog", "i"))),
    ] {
        let file = format!("{upstream}/installs/{name}.yaml");
        let instances =
            Cluster::of(&Vec::from_iter(instance.map(|(version, kind, id)| object(version, kind, id, json!({})))));
        let waves = instances.waves(&format!("-f {file} --from {file}"));
        let places = |kinds: &[&str]| -> Vec<usize> {
            let has = |wave: &Vec<String>| wave.iter().any(|name| kinds.iter().any(|kind| name.starts_with(kind)));
            (0..waves.len()).filter(|index| has(&waves[*index])).collect()
        };
        let before = |first: &[&str], then: &[&str]| {
            let (first, then) = (places(first), places(then));
            assert!(!first.is_empty() && !then.is_empty() && first.last() < then.first(), "{name}: {waves:#?}");
        };
        before(
            &["validatingwebhookconfiguration/", "mutatingwebhookconfiguration/"],
            &["deployment/", "daemonset/", "service/"],
        );
        before(&["deployment/", "daemonset/"], &["serviceaccount/", "clusterrole", "role"]);
        if let Some((_, kind, _)) = instance {
            before(&[&format!("{}/i", kind.to_lowercase())], &["deployment/", "customresourcedefinition/"]);
        }
        assert!(waves.last().unwrap().iter().all(|name| name.starts_with("namespace/")), "{name}");
        assert_eq!(places(&["namespace/"]), [waves.len() - 1], "{name}");
        let documents: Vec<Value> = serde_saphyr::from_multiple(&std::fs::read_to_string(&file).unwrap()).unwrap();
        assert_eq!(waves.concat().len(), documents.len() + usize::from(instance.is_some()), "{name}");
    }
}

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn packs_find_the_controller_of_each_vendors_finalizer_on_upstream_files() {
    let upstream = crate::fixtures::upstream().display().to_string();
    for (install, api_version, kind, finalizer, workload) in [
        ("argo-cd", "batch/v1", "Job", "argocd.argoproj.io/hook-finalizer", "argocd-application-controller"),
        ("aws-lb-controller", "v1", "Service", "service.k8s.aws/resources", "aws-load-balancer-controller"),
        (
            "capsule",
            "capsule.clastix.io/v1beta2",
            "TenantResource",
            "controller.projectcapsule.dev/finalize",
            "capsule-controller-manager",
        ),
        ("cert-manager", "acme.cert-manager.io/v1", "Challenge", "acme.cert-manager.io/finalizer", "cert-manager"),
        ("crossplane", "example.org/v1", "Database", "finalizer.apiextensions.crossplane.io", "crossplane"),
        (
            "external-secrets",
            "external-secrets.io/v1alpha1",
            "PushSecret",
            "pushsecret.externalsecrets.io/finalizer",
            "external-secrets",
        ),
        ("flux", "image.toolkit.fluxcd.io/v1", "ImagePolicy", "finalizers.fluxcd.io", "image-reflector-controller"),
        (
            "flux",
            "image.toolkit.fluxcd.io/v1",
            "ImageUpdateAutomation",
            "finalizers.fluxcd.io",
            "image-automation-controller",
        ),
        ("flux", "notification.toolkit.fluxcd.io/v1", "Receiver", "finalizers.fluxcd.io", "notification-controller"),
        ("karpenter", "v1", "Node", "karpenter.sh/termination", "karpenter"),
        ("keda", "keda.sh/v1alpha1", "ScaledObject", "finalizer.keda.sh", "keda-operator"),
        ("knative-serving", "serving.knative.dev/v1", "Route", "routes.serving.knative.dev", "controller"),
        ("kueue", "v1", "Pod", "kueue.x-k8s.io/managed", "kueue-controller-manager"),
        ("longhorn", "longhorn.io/v1beta2", "Volume", "longhorn.io", "longhorn-manager"),
        ("rook", "ceph.rook.io/v1", "CephBlockPool", "cephblockpool.ceph.rook.io", "rook-ceph-operator"),
        ("rook", "v1", "Secret", "ceph.rook.io/disaster-protection", "rook-ceph-operator"),
        ("velero", "velero.io/v1", "Restore", "restores.velero.io/external-resources-finalizer", "velero"),
    ] {
        let id = if kind == "Node" { "stuck" } else { "default/stuck" };
        let cluster = Cluster::of(&[deleted(held(object(api_version, kind, id, json!({})), finalizer))]);
        let file = format!("{upstream}/ecosystem/{install}.yaml");
        let answer = cluster.run(&format!("why {}/stuck -n default -o json -f {file}", kind.to_lowercase())).json();
        let link = &answer["chain"][0];
        assert_eq!(link["waitsFor"]["name"], workload, "{install}: {answer:#}");
        // Rights alone often point to the same workload, and would hide a wrong name or label in the pack.
        assert_eq!(link["evidence"].to_string().matches("a pack knows").count(), 1, "{install}: {answer:#}");
    }
}

#[test]
fn an_api_service_and_a_webhook_go_before_the_namespace_of_their_backend() {
    for (scenario, namespace, registration) in [
        ("apiservice-service-gone", "meter", "v1beta1.meter.example.com"),
        ("webhook-blocks-finalizer-removal", "guard-system", "invoice-guard"),
    ] {
        let (cluster, command) = (Cluster::scenario(scenario), format!("delete namespace/{namespace}"));
        cluster.run(&command).says(1, registration);
        let plan = cluster.run(&format!("{command} --include-dependents -o json")).json();
        assert_eq!(plan["waves"][0][0]["name"], registration);
    }
}

#[test]
fn a_crd_lists_what_it_takes_with_it() {
    Fixture::named("scenarios/crd-stuck-on-instances")
        .run("delete crd/queues.mq.example.com")
        .says(0, "takes 2 objects with it")
        .says(0, "may hang in any order");
}
