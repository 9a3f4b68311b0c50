//! `rollout-stuck`.

use super::*;

const WARNING: [&str; 1] = ["warning rollout-stuck"];

#[test]
fn anti_affinity_to_itself_stalls_the_next_rollout_only_without_a_spare_node() {
    let on = |specs: &[&str]| case("rollout-against-own-anti-affinity").adding(&nodes(specs));
    assert_eq!(on(&["{}"; 3]).verdicts(), WARNING);
    assert_eq!(on(&["{}"; 3]).fix_kinds(), ["change-strategy"]);
    assert_eq!(on(&["{}", "{}", "{}", "{taints: [{key: gpu, effect: NoSchedule}]}"]).verdicts(), WARNING);
    assert_eq!(on(&["{}"; 4]).verdicts(), NOTHING);
    assert_eq!(case("rollout-against-own-anti-affinity").verdicts(), NOTHING);
    assert_eq!(on(&["{}"; 4]).replacing("replicas: 3", "replicas: 4").verdicts(), NOTHING, "25% of four is one");
    let by_revision = on(&["{}"; 3]).replacing("[{topologyKey:", "[{matchLabelKeys: [pod-template-hash], topologyKey:");
    assert_eq!(by_revision.verdicts(), NOTHING);
    let by_port = by_revision.replacing("[{name: main,", "[{name: main, ports: [{containerPort: 80, hostPort: 80}],");
    assert_eq!(by_port.verdicts(), WARNING);
}

#[test]
fn a_new_pod_that_waits_for_the_old_ones_volume_is_an_error() {
    let wiki = || case("rollout-against-own-volume");
    assert_eq!(wiki().verdicts(), ["error rollout-stuck"]);
    assert_eq!(wiki().fix_kinds(), ["change-strategy"]);
    assert_eq!(wiki().verdict_on("deployment/wiki -n wiki"), "stuck");
    assert_eq!(wiki().verdict_on("pod/wiki-new -n wiki"), "stuck");
    assert_eq!(wiki().replacing("{nodeName: node-2", "{nodeName: node-1").verdicts(), WARNING);
    assert_eq!(wiki().replacing("[ReadWriteOnce]", "[ReadWriteMany]").verdicts(), NOTHING);
    assert_eq!(wiki().replacing("  replicas: 1\n", "  strategy: {type: Recreate}\n").verdicts(), NOTHING);
    let driver = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {attachRequired: false}}";
    assert_eq!(wiki().adding(driver).verdicts(), NOTHING);
}
