//! Pauses, hooks and drains of Cluster API, and Crossplane's pause.

use super::*;
use crate::program::items;

const HOOK: &str = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup";

/// The kinds of the fixes of each finding.
fn fixes_of(fixture: &Fixture) -> Vec<Vec<String>> {
    let report = fixture.run("check -o json").json();
    let kinds = |finding: &Value| items(&finding["fixes"]).iter().map(|fix| text(&fix["kind"]).to_owned()).collect();
    items(&report["findings"]).iter().map(kinds).collect()
}

#[test]
fn a_pause_is_named_and_resuming_is_the_only_fix() {
    let fixture = vendor("paused-objects-not-seen");
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"; 3]);
    assert_eq!(fixes_of(&fixture), [["resume"]; 3]);
    let report = fixture.run("check -o json").json();
    let fixes = items(&report["findings"]).iter().map(|finding| &finding["fixes"][0]);
    assert!(fixes.clone().all(|fix| fix["unattended"] == false));
    let resumed: Vec<String> = fixes.flat_map(|fix| names(&fix["targets"])).collect();
    assert_eq!(resumed, ["cluster/edge", "demomachine/other-1", "bucket/logs"]);
    assert_eq!(fixture.why("machine/edge-1 -n fleet"), ["waiting", "cluster/edge", "machine/edge-1"]);
}

#[test]
fn a_pause_is_inherited_by_label_and_only_from_the_spec() {
    let case = "paused-objects-not-seen";
    let labelled = vendor(case)
        .replacing("annotations: {cluster.x-k8s.io/paused: \"\"}", "labels: {cluster.x-k8s.io/cluster-name: edge}");
    assert_eq!(rules_of(&labelled).len(), 2, "one paused Cluster is one finding");
    assert_eq!(labelled.why("demomachine/other-1 -n fleet"), ["waiting", "cluster/edge", "demomachine/other-1"]);

    let annotated =
        vendor(case).replacing("]}, spec: {paused: true}", "], annotations: {cluster.x-k8s.io/paused: ''}}, spec: {}");
    assert!(!annotated.run("why machine/edge-1 -n fleet").stdout.contains("paused"));
    let unpaused = vendor(case).replacing("crossplane.io/paused: \"true\"", "crossplane.io/paused: \"false\"");
    assert!(!unpaused.run("why bucket/logs").stdout.contains("paused"));
}

#[test]
fn the_hook_of_every_control_plane_machine_holds_nothing_and_another_does() {
    let (fixture, cluster) = (vendor("capi-kcp-cleanup-hook"), "cluster/edge -n fleet");
    assert_eq!(fixture.why(cluster), ["free"]);
    assert_eq!(fixture.replacing("/kcp-cleanup", "/backup").why(cluster), ["waiting", "machine/edge-cp-1"]);
}

#[test]
fn a_machine_at_the_hook_of_a_control_plane_that_waits_for_it_is_a_cycle() {
    let case = "machine-hook-of-deleting-control-plane";
    assert_eq!(rules_of(&vendor(case)), ["error deletion-cycle"]);
    assert_eq!(fixes_of(&vendor(case)), [["skip-hook"]]);
    vendor(case).run("why machine/prod-a -n fleet").says(1, HOOK).says(1, "kubeadmcontrolplane/prod");
    let lately = vendor(case).replacing("2025-01-02T00:00:00Z", "2026-12-26T11:30:00Z");
    assert_eq!(rules_of(&lately), ["warning deletion-cycle"]);

    let finalizer = "finalizers: [kubeadm.controlplane.cluster.x-k8s.io]}";
    let busy = "\nstatus: {conditions: [{type: Deleting, status: 'True', reason: WaitingForWorkersDeletion}]}";
    for near_miss in [
        vendor(case).replacing(&format!("deletionTimestamp: \"2025-01-02T00:00:00Z\", {finalizer}"), finalizer),
        vendor(case).replacing(finalizer, &format!("{finalizer}{busy}")),
        vendor(case)
            .replacing("cleanup: \"\"", "cleanup: '', pre-terminate.delete.hook.machine.cluster.x-k8s.io/b: ''"),
        vendor(case).replacing("WaitingForPreTerminateHook", "WaitingForVolumeDetach"),
    ] {
        assert_eq!(rules_of(&near_miss), ["warning deletion-waiting"]);
    }
}

#[test]
fn a_drain_that_a_budget_refuses_is_overdue_and_gets_no_nudge() {
    let fixture = vendor("machine-drain-held-by-budget");
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"]);
    assert!(fixes_of(&fixture)[0].is_empty());
    fixture.run("check").says(0, "a disruption budget refuses an eviction").says(0, "shop/web-1");
    let slow =
        fixture.replacing("the disruption budget of pod shop/web-1 refuses its eviction", "a pod is still stopping");
    assert!(!slow.run("check").stdout.contains("budget"));
}

#[test]
fn a_hook_that_times_out_in_the_newer_wording_is_only_slow() {
    assert_eq!(rules_of(&vendor("capi-hook-timeout-wording")), ["warning extension-unreachable"]);
}
