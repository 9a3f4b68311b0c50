//! `whatif` from the menu and from a snapshot, held against the drain that follows.

use std::time::Duration;

use serde_json::json;

use crate::lab::{Lab, Screen};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_drain_that_strands_a_webhooks_backend_is_foreseen() {
    let lab = Lab::fleet(Duration::from_secs(600));
    for (name, zone) in [("node-1", "east"), ("node-2", "west")] {
        lab.add_node(name, json!({"topology.kubernetes.io/zone": zone}));
    }
    lab.wait_for_nodes();
    lab.apply(include_str!("../../cases/maintenance/drain-strands-webhook-backend.yaml"));

    let live = lab.extguard("whatif drain node-1 -o json").exits(1).json();
    assert_eq!(live["finishes"], "yes");
    assert_eq!([&live["down"][0]["name"], &live["down"][1]["name"]], ["gate", "web"]);
    assert_eq!(live["waysOut"][0]["kind"], "exemption");
    let saved = lab.write("saved.json", lab.extguard("snapshot").exits(0).stdout);
    let later = lab.extguard(format!("whatif drain node-1 -o json -f {saved}")).exits(1).json();
    for field in ["finishes", "down", "atRisk", "chain", "unknown"] {
        assert_eq!(later[field], live[field], "{field}");
    }

    let mut screen = lab.screen(80, "whatif");
    screen.choose("Nodes", "west").choose("What if", "lose").shows("nothing would stay down");
    screen.shows("whatif lose --selector").asks("Nodes").press(Screen::ESC).exits(0);

    lab.kubectl("drain node-1 --ignore-daemonsets --delete-emptydir-data --timeout=60s");
    lab.wait_until("the StatefulSet is refused its pod", || {
        lab.kubectl("get events -n shop --field-selector reason=FailedCreate").stdout.contains("statefulset/web")
    });
    assert!(lab.workloads_up().is_empty());
}
