//! Start-up taints and CSI drivers at a cold start.

use super::*;

const TAINT: &str =
    "spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: \"true\", effect: NoSchedule}]}";

#[test]
fn the_remover_of_a_start_up_taint_must_not_need_what_the_taint_keeps_off() {
    let taint = || case("startup-taint-needs-dns");
    assert_eq!(
        taint().run("coldstart -o json").exits(0).column("atRisk", "name"),
        ["cloud-controller-manager", "coredns"]
    );
    assert_eq!(taint().verdicts(), ["warning cold-start-cycle"]);
    let set_up = taint().replacing(TAINT, "spec: {}").run("check -o json").json();
    assert_eq!(set_up["findings"][0]["closedNow"], false);

    assert_eq!(taint().replacing("dnsPolicy: Default", "tolerations: [{operator: Exists}]").verdicts(), NOTHING);
    let waves = taint().replacing("dnsPolicy: ClusterFirst", "dnsPolicy: Default").run("coldstart -o json").json();
    assert_eq!(waves["waves"][1][0]["name"], "coredns");
    let intolerant = taint().replacing("      tolerations: [{key: node.cloud", "      tolerations: [{key: other.cloud");
    assert_eq!(intolerant.verdicts()[0], "error cold-start-cycle");
    assert_eq!(taint().replacing("cloud-controller-manager", "unknown").verdicts(), NOTHING);
}

#[test]
fn a_volume_needs_the_node_plugin_of_its_driver() {
    let registry = || case("registry-volume-needs-driver-image");
    assert_eq!(registry().run("coldstart -o json").exits(1).column("blocked", "name").len(), 2);
    let outside = registry().replacing("127.0.0.1:31999", "images.example").run("coldstart -o json").exits(0).json();
    assert_eq!(
        (&outside["waves"][0][0]["name"], &outside["waves"][1][0]["name"]),
        (&json!("disk-node"), &json!("registry"))
    );
    registry().replacing("csi: {driver: disk.example.com", "csi: {driver: other.example.com").run("coldstart").exits(0);
}
