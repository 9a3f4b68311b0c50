//! `installer-stuck`, and what `why` says of the same objects.

use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::{Folder, items, text};

fn case(name: &str) -> Fixture {
    Fixture::named(&format!("cases/vendors/{name}"))
}

/// The severities of the rule's findings, joined.
fn severities(fixture: &Fixture, flags: &str) -> String {
    fixture.run(&format!("check --rule installer-stuck -o json {flags}")).column("findings", "severity").join(" ")
}

/// As [`severities`], for files that are not the whole cluster.
fn in_files(objects: &[Value]) -> String {
    let folder =
        Folder::with(&[("in.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())]);
    folder.run("check -f in.json -o json").column("findings", "severity").join(" ")
}

#[test]
fn a_pending_release_is_reported_once_no_operation_can_be_running() {
    const PENDING: &str = "helm-release-left-pending";
    case(PENDING).run("check").says(1, "helm rollback web 8 -n shop");
    let message = "'UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress'";
    case(PENDING).run(&format!("why --error {message}")).says(1, "helm rollback web 8 -n shop");

    for (time, flags, severity, verdict) in [
        ("09:00", "", "error", "stuck"),
        ("11:30", "", "warning", "unknown"),
        ("11:30", "--stuck-after 1h", "", "waiting"),
        ("11:50", "", "", "waiting"),
        ("11:50", "--stuck-after 0", "warning", "unknown"),
    ] {
        let fixture = case(PENDING).replacing("2026-12-01T00:00", &format!("2026-12-26T{time}"));
        assert_eq!(severities(&fixture, flags), severity, "{time} {flags}");
        assert_eq!(fixture.why(&format!("helm/shop/web {flags}"))[0], verdict, "{time} {flags}");
    }
    let ended = case(PENDING)
        .replacing("pending-upgrade", "failed")
        .replacing("\"9\", status: failed", "\"9\", status: pending-upgrade");
    assert_eq!(severities(&ended, ""), "");
    ended.run(&format!("why --error {message}")).says(2, "no release");
    case(PENDING).replacing("status: deployed", "status: failed").run("check").says(1, "helm rollback web 10 -n shop");
}

#[test]
fn a_running_hook_or_a_driver_changes_what_is_said_of_a_pending_release() {
    let beside = |object: Value| {
        case("helm-release-left-pending")
            .replacing("pending-upgrade}\n", &format!("pending-upgrade}}\n---\n{object}\n"))
    };
    let metadata = json!({
        "name": "migrate", "namespace": "shop", "creationTimestamp": "2026-12-01T00:00:01Z",
        "annotations": {"helm.sh/hook": "pre-upgrade"},
    });
    assert_eq!(
        severities(&beside(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata})), ""),
        "warning"
    );
    let metadata = json!({"name": "web", "namespace": "shop"});
    let driven =
        beside(json!({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": metadata}));
    assert!(!driven.run("check").says(1, "Flux HelmRelease web").stdout.contains("helm rollback"));
}

#[test]
fn a_cycle_of_dependencies_is_one_finding_and_why_agrees() {
    const CYCLE: &str = "flux-depends-on-cycle";
    let report = case(CYCLE).folder().run("check -f in.yaml -o json").exits(1).json();
    let [finding] = items(&report["findings"]) else { panic!("{report:#}") };
    let names = |list: &str| -> Vec<&str> { items(&finding[list]).iter().map(|id| text(&id["name"])).collect() };
    assert_eq!((names("objects"), names("affected")), (vec!["configs", "controllers"], vec!["apps"]));
    let answer = case(CYCLE).why("kustomization/apps -n shop");
    assert_eq!(answer, ["stuck", "kustomization/configs", "kustomization/controllers"]);

    let entry = "spec: {dependsOn: [{name: configs}]}";
    for (spec, severity) in [
        ("spec: {}", ""),
        ("spec: {dependsOn: [{name: controllers}]}", "error"),
        ("spec: {suspend: true, dependsOn: [{name: configs}]}", ""),
        ("spec: {dependsOn: [{name: configs, readyExpr: 'true'}]}", "warning"),
        ("spec: {dependsOn: [{name: configs}]}\nstatus: {conditions: [{type: Ready, status: 'True'}]}", "warning"),
        ("spec: {dependsOn: [{name: configs, namespace: other}]}", "warning"),
        ("spec: {healthChecks: [{kind: Kustomization, name: configs}]}", "error"),
        ("spec: {healthChecks: [{kind: Deployment, name: configs}]}", ""),
        ("spec: {dependsOn: [7, {}, {name: [a]}]}", ""),
    ] {
        assert_eq!(severities(&case(CYCLE).replacing(entry, spec), ""), severity, "{spec}");
    }
    let releases = case(CYCLE)
        .replacing("kustomize.toolkit", "helm.toolkit")
        .replacing("kind: Kustomization", "kind: HelmRelease");
    assert_eq!(severities(&releases, ""), "error");
}

#[test]
fn a_parent_that_waits_for_a_child_which_depends_on_it_is_a_cycle() {
    let flux = |metadata: Value, spec: Value| json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec});
    let marks = json!({"kustomize.toolkit.fluxcd.io/name": "root", "kustomize.toolkit.fluxcd.io/namespace": "flux"});
    let root = |wait: bool| flux(json!({"name": "root", "namespace": "flux", "labels": marks}), json!({"wait": wait}));
    let child =
        flux(json!({"name": "child", "namespace": "flux", "labels": marks}), json!({"dependsOn": [{"name": "root"}]}));
    assert_eq!(in_files(&[root(true), child.clone()]), "error");
    assert_eq!(in_files(&[root(false), child.clone()]), "");
    assert_eq!(in_files(&[root(true)]), "");
    assert_eq!(in_files(&[child]), "", "files need not hold the dependency");
}

#[test]
fn a_snapshot_without_dependencies_says_so() {
    let mut snapshot = case("flux-depends-on-cycle").run("snapshot").exits(0).json();
    for entry in snapshot["objects"].as_array_mut().unwrap() {
        entry["object"]["spec"]["dependsOn"] = json!("<omitted>");
    }
    Folder::with(&[("old", snapshot.to_string())]).run("check -f old").exits(0).notes("Not checked: installer-stuck");
}

#[test]
fn a_sync_whose_hook_needs_a_later_object_is_stuck() {
    const HOOK: &str = "presync-hook-needs-later-account";
    assert_eq!(severities(&case(HOOK), ""), "error");
    for object in ["job/register -n forge", "application/forge -n argocd"] {
        assert_eq!(case(HOOK).why(object), ["stuck", "application/forge", "job/register", "serviceaccount/register"]);
    }
    let in_sync_phase = || case(HOOK).replacing("hook: PreSync", "hook: Sync");
    assert_eq!(severities(&in_sync_phase().replacing("OutOfSync", "OutOfSync, syncWave: 1"), ""), "error");
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: register, namespace: forge, uid: s}}";
    for near_miss in [
        in_sync_phase(),
        case(HOOK).replacing("hook: PreSync", "hook: PostSync"),
        case(HOOK).replacing("phase: Running, startedAt", "phase: Succeeded, startedAt"),
        case(HOOK).replacing("apiVersion: batch/v1", &format!("{account}\n---\napiVersion: batch/v1")),
    ] {
        assert_eq!(severities(&near_miss, ""), "");
    }
}

#[test]
fn in_manifests_the_annotations_say_what_comes_later() {
    let manifests = |job: Value, secret: Value, optional: bool| {
        let variable =
            json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "db", "key": "a", "optional": optional}}});
        let spec = json!({"template": {"spec": {"containers": [{"name": "main", "image": "a", "env": [variable]}]}}});
        in_files(&[
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate", "annotations": job}, "spec": spec}),
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "annotations": secret}}),
        ])
    };
    let argo = |hook: &str, wave: &str| json!({"argocd.argoproj.io/hook": hook, "argocd.argoproj.io/sync-wave": wave});
    let helm = |hook: &str, weight: &str| json!({"helm.sh/hook": hook, "helm.sh/hook-weight": weight});
    for (job, secret, severity) in [
        (argo("PreSync", "0"), json!({}), "warning"),
        (argo("PreSync", "0"), argo("PreSync", "1"), "warning"),
        (argo("PreSync", "0"), argo("PreSync", "0"), ""),
        (argo("PreSync", "0"), helm("pre-install", "-1"), ""),
        (argo("PostSync", "0"), json!({}), ""),
        (helm("pre-install,pre-upgrade", "0"), json!({}), "warning"),
        (helm("pre-install", "0"), helm("pre-install", "-5"), ""),
        (helm("pre-upgrade", "0"), json!({}), ""),
        (json!({}), argo("PostSync", "0"), ""),
    ] {
        assert_eq!(manifests(job.clone(), secret.clone(), false), severity, "{job} {secret}");
    }
    assert_eq!(manifests(argo("PreSync", "0"), json!({}), true), "");
}

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn real_installs_have_no_stuck_installer_on_upstream_files() {
    let ecosystem = crate::fixtures::upstream().join("ecosystem");
    let run = crate::program::run(&format!("check -f {} --rule installer-stuck -o json", ecosystem.display()));
    assert_eq!(run.column("findings", "message"), [""; 0]);
}
