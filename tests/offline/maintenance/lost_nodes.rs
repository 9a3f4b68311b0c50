//! `node-lost`.

use super::*;

const TERMINATING: &str = "deletionTimestamp: '2026-12-26T11:50:00Z',";

/// The StatefulSet's pod, on a node that fell silent an hour ago.
fn lost() -> Fixture {
    let live = format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: node-1, uid: node}}, spec: {{taints: []}},
           status: {{conditions: [{{type: Ready, status: Unknown, lastTransitionTime: '2026-12-26T11:00:00Z'}}]}}}}\n---\n\
         {{apiVersion: v1, kind: Pod, spec: {{nodeName: node-1, containers: [{{name: main}}]}}, status: {{phase: Running}},
           metadata: {{name: db-0, namespace: data, uid: p, {TERMINATING}
             ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set, controller: true}}]}}}}"
    );
    case("statefulset-on-lost-node")
        .replacing("name: db, namespace: data", "name: db, namespace: data, uid: set")
        .adding(&live)
}

#[test]
fn a_stateful_sets_pod_on_a_lost_node_is_one_error_with_an_irreversible_fix() {
    assert_eq!(lost().verdicts(), ["error node-lost"]);
    assert_eq!(lost().fix_kinds(), ["fence-node"]);
    let finding = &lost().run("check -o json").json()["findings"][0];
    assert_eq!(finding["fixes"][0]["safety"], "irreversible");
    assert_eq!(finding["affected"][0]["kind"], "StatefulSet");
    for object in ["statefulset/db -n data", "pod/db-0 -n data", "node/node-1"] {
        assert_eq!(lost().verdict_on(object), "stuck", "{object}");
    }
    assert_eq!(lost().replacing(TERMINATING, "").verdicts(), ["error node-lost"], "nothing has evicted it in an hour");
}

#[test]
fn what_is_replaced_or_has_only_just_begun_is_no_error() {
    assert_eq!(lost().replacing("replicas: 1", "replicas: 0").verdicts(), ["warning node-lost"]);
    assert_eq!(lost().replacing("T11:50:00Z", "T11:59:50Z").verdicts(), NOTHING);
    assert_eq!(lost().replacing(TERMINATING, "").replacing("T11:00:00Z", "T11:58:00Z").verdicts(), NOTHING);
    assert!(!lost().replacing("status: Unknown", "status: 'True'").verdicts().concat().contains("node-lost"));
}

#[test]
fn a_volume_on_a_lost_node_holds_the_pod_that_wants_it() {
    let ready = "{name: node-1}\nstatus: {conditions: [{type: Ready, status: \"True\"}]}";
    let moved = case("rollout-against-own-volume")
        .replacing(ready, &ready.replace("\"True\"", "Unknown"))
        .replacing("  replicas: 1\n", "  strategy: {type: Recreate}\n");
    assert_eq!(moved.verdicts(), ["error node-lost"]);
    assert_eq!(moved.verdict_on("pod/wiki-new -n wiki"), "stuck");
}

#[test]
fn a_job_waits_for_its_lost_pod_only_under_that_policy() {
    let job = |policy: &str| {
        lost()
            .replacing(
                "apiVersion: apps/v1, kind: StatefulSet, name: db, uid: set",
                "apiVersion: batch/v1, kind: Job, name: work, uid: job",
            )
            .replacing("uid: p,", "uid: p, finalizers: [batch.kubernetes.io/job-tracking],")
            .adding(&format!(
                "{{apiVersion: batch/v1, kind: Job, metadata: {{name: work, namespace: data, uid: job}},
                   spec: {{podReplacementPolicy: {policy}, template: {{spec: {{containers: [{{name: main}}]}}}}}}}}"
            ))
    };
    assert_eq!(job("Failed").verdicts(), ["error node-lost"]);
    assert_eq!(job("Failed").fix_kinds(), ["fence-node"]);
    assert_eq!(job("Failed").verdict_on("pod/db-0 -n data"), "stuck");
    assert_eq!(job("TerminatingOrFailed").verdicts(), ["warning node-lost"]);
}

#[test]
fn a_terminating_pod_that_keeps_its_successor_from_any_node_is_an_error() {
    let cache = || case("lost-pod-keeps-successor-out");
    let verdicts = |fixture: Fixture| fixture.run("check --rule node-lost -o json").column("findings", "severity");
    assert_eq!(verdicts(cache()), ["error"]);
    assert_eq!(cache().verdict_on("deployment/cache -n shop"), "stuck");
    assert_eq!(
        verdicts(cache().replacing("name: node-2, labels: {zone: a}", "name: node-2, labels: {zone: b}")),
        ["warning"]
    );

    let elsewhere = || cache().replacing("name: node-2, labels: {zone: a}", "name: node-2, labels: {zone: b}");
    assert_eq!(verdicts(elsewhere().replacing("podAntiAffinity", "podAffinity")), ["error"]);
    assert_eq!(verdicts(elsewhere().replacing("ReadWriteMany", "ReadWriteOncePod")), ["error"]);
}

#[test]
fn a_snapshot_of_an_earlier_release_keeps_its_warning() {
    let run = as_saved_earlier(&lost())
        .run("check -o json -f saved.json")
        .exits(0)
        .notes("saved without some fields of Node");
    assert_eq!(run.column("findings", "rule"), ["deletion-waiting"]);
}
