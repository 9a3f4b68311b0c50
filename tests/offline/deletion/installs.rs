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
