//! Snapshots of a real cluster, and manifests laid over one.

use serde_json::json;

use super::held;
use crate::lab::{Lab, Options, items};

const SHOP: &str = include_str!("../../offline/files/shop.yaml");

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_snapshot_gives_the_findings_of_its_cluster_and_none_of_its_secrets() {
    let lab = Lab::with(Options { garbage_collector: false, ..Options::default() });
    // A client-side apply copies each object, Secrets too, into an annotation.
    let without_webhook = SHOP.rsplit_once("---").unwrap().0;
    lab.kubectl(["apply", "-f", &lab.write("shop.yaml", without_webhook)]);
    lab.scenario("hibernated-seed");

    lab.extguard("snapshot saved.json -v 9").exits(0);
    let saved = std::fs::read_to_string(lab.dir().join("saved.json")).unwrap();
    assert!(saved.contains("\"keys\"") && !saved.contains("hunter2") && !saved.contains("aHVudGVy"));
    for command in ["check -o json", "coldstart -o json"] {
        let live = lab.extguard(command).exits(1).json();
        assert_eq!(lab.extguard(format!("{command} -f saved.json")).exits(1).json(), live);
        assert_eq!(live["cluster"]["context"], "lab");
        assert_eq!(live["cluster"]["server"], lab.server());
        assert_eq!(live["cluster"]["version"], lab.get("/version")["gitVersion"]);
    }
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_install_is_previewed_over_the_live_cluster() {
    let lab = Lab::api_only();
    let (installed, webhook) = SHOP.rsplit_once("---").unwrap();
    lab.apply_now(installed);
    lab.write("webhook.yaml", webhook);
    lab.write(
        "scaled.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: gate, namespace: shop}\nspec: {replicas: 0}",
    );

    lab.extguard("coldstart").exits(0);
    lab.extguard("coldstart --with webhook.yaml").exits(1);
    lab.extguard("check -o json --with webhook.yaml").exits(1).finding("cold-start-cycle");
    // The lists that coldstart asks for later must not undo the overlay.
    let waves = lab.extguard("coldstart -o json --with webhook.yaml --with scaled.yaml").json();
    assert_eq!(waves["blocked"], json!([]));
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn long_lists_are_read_in_pages_and_events_not_at_all() {
    let lab = Lab::api_only();
    for number in 0..520 {
        lab.create("/api/v1/namespaces", &json!({"metadata": {"name": format!("team-{number}")}}));
    }
    let snapshot = lab.extguard("snapshot").exits(0).json();
    assert_eq!(held(&snapshot, "Namespace").len(), lab.list("/api/v1/namespaces").len());
    assert_eq!(items(&snapshot["gaps"]).len(), 0);
    let requests = lab.requests();
    assert_eq!(requests.iter().filter(|each| each.uri.starts_with("/api/v1/namespaces?limit=500")).count(), 2);
    assert!(!requests.iter().any(|each| each.uri.contains("/events")));
}
