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
fn a_node_that_is_too_small_is_no_spare() {
    let with_fourth = |cpu: &str| {
        case("rollout-against-own-anti-affinity")
            .replacing("[{name: main,", "[{name: main, resources: {requests: {cpu: '2'}},")
            .adding(&nodes(&["{}"; 3]))
            .adding(&format!(
                "{{apiVersion: v1, kind: Node, metadata: {{name: node-4, labels: {{kubernetes.io/hostname: node-4}}}},
                   status: {{allocatable: {{cpu: '{cpu}'}}}}}}"
            ))
    };
    assert_eq!(with_fourth("1").verdicts(), WARNING);
    assert_eq!(with_fourth("2").verdicts(), NOTHING);
}

#[test]
fn a_spare_node_that_is_full_does_not_end_a_stall() {
    let with_room_for = |pods: usize| {
        let mut live = String::new();
        for number in 1..=4 {
            let room = if number == 4 { pods } else { 110 };
            live += &format!(
                "---\n{{apiVersion: v1, kind: Node, status: {{allocatable: {{pods: '{room}'}}}},
                   metadata: {{name: node-{number}, labels: {{kubernetes.io/hostname: node-{number}}}}}}}\n"
            );
            let (revision, node, status) = match number {
                4 => ("new", String::new(), "{phase: Pending, conditions: [{type: PodScheduled, status: 'False'}]}"),
                _ => ("old", format!("node-{number}"), "{phase: Running, conditions: [{type: Ready, status: 'True'}]}"),
            };
            live += &format!(
                "---\n{{apiVersion: v1, kind: Pod, status: {status},
                   metadata: {{name: proxy-{number}, namespace: proxy, labels: {{app: proxy, pod-template-hash: {revision}}}}},
                   spec: {{nodeName: '{node}', containers: [{{name: main}}], affinity: {{podAntiAffinity: {{
                     requiredDuringSchedulingIgnoredDuringExecution:
                       [{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: proxy}}}}}}]}}}}}}}}\n"
            );
        }
        case("rollout-against-own-anti-affinity").adding(&live)
    };
    assert_eq!(with_room_for(0).verdicts(), ["error rollout-stuck"]);
    assert_eq!(with_room_for(0).fix_kinds(), ["change-strategy"]);
    assert_eq!(with_room_for(1).verdicts(), NOTHING);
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
