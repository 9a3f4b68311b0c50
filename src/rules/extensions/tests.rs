//! The cases that no capture of a real controller shows.

use serde_json::{Value, json};

use crate::fixture;
use crate::rules::{Finding, Severity};

const REFUSED: &str = "http call failed: Post \"https://hooks.example/x\": dial tcp: connection refused";

fn merged(mut base: Value, rest: Value) -> Value {
    json_patch::merge(&mut base, &rest);
    base
}

fn condition(kind: &str, status: &str, message: &str, time: &str) -> Value {
    json!({"type": kind, "status": status, "message": message, "lastTransitionTime": format!("2026-06-01T{time}:00Z")})
}

fn config(rest: Value) -> Value {
    let handler = |name: &str, hook: &str| json!({"name": name, "requestHook": {"hook": hook}});
    let base = json!({
        "apiVersion": "runtime.cluster.x-k8s.io/v1beta2", "kind": "ExtensionConfig",
        "metadata": {"name": "backup", "uid": "c"},
        "spec": {"clientConfig": {"url": "https://hooks.example"}},
        "status": {
            "handlers": [handler("save.backup", "BeforeClusterDelete"), handler("patch.backup", "GeneratePatches")],
            "conditions": [condition("Discovered", "True", "", "10:00")],
        },
    });
    merged(base, rest)
}

fn undiscovered() -> Value {
    let message = format!("Error in discovery: failed to discover extension \"backup\": {REFUSED}");
    json!({"status": {"conditions": [condition("Discovered", "False", &message, "10:00")]}})
}

fn cluster(error: &str, rest: Value) -> Value {
    let base = json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster",
        "metadata": {"name": "prod", "namespace": "fleet", "uid": "p"},
        "spec": {"topology": {"classRef": {"name": "standard"}}},
        "status": {"conditions": [condition("TopologyReconciled", "False", error, "11:00")]},
    });
    merged(base, rest)
}

fn deleting(since: &str) -> Value {
    let waiting = json!({"type": "Deleting", "status": "True", "reason": "WaitingForBeforeDeleteHook"});
    let metadata =
        json!({"deletionTimestamp": format!("2026-06-01T{since}Z"), "finalizers": ["cluster.cluster.x-k8s.io"]});
    cluster("", json!({"metadata": metadata, "status": {"conditions": [waiting]}}))
}

fn class(field: &str, handler: &str) -> Value {
    json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "ClusterClass",
        "metadata": {"name": "standard", "namespace": "fleet", "uid": "s"},
        "spec": {"patches": [{"name": "outside", "external": {field: handler}}]},
    })
}

fn controller(ready: i64) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": "capi-controller-manager", "namespace": "fleet", "uid": "m"},
        "spec": {}, "status": {"readyReplicas": ready},
    })
}

fn call(handler: &str, error: &str) -> String {
    format!("failed to call extension handler \"{handler}\": {error}")
}

fn check(objects: &[Value]) -> Vec<Finding> {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fleet", "uid": "n"}});
    let documents: Vec<String> = objects.iter().chain([&namespace]).map(Value::to_string).collect();
    let mut findings = fixture::check(&fixture::snapshot(&documents.join("\n---\n")));
    findings.retain(|finding| super::RULES.iter().any(|rule| rule.name == finding.rule));
    findings
}

#[track_caller]
fn expect(objects: &[Value], expected: &[(&str, Severity)]) -> Vec<Finding> {
    let findings = check(objects);
    assert_eq!(findings.iter().map(|each| (each.rule, each.severity)).collect::<Vec<_>>(), expected, "{findings:#?}");
    findings
}

fn offers(finding: &Finding, words: &str) -> bool {
    finding.fixes.iter().any(|fix| fix.proposal.summary.contains(words))
}

#[test]
fn a_deleted_config_whose_server_answers_with_an_error_is_stale_too() {
    let error =
        call("save.gone", "got failure response with message: List cannot be called on a registry not yet ready");
    expect(&[cluster(&error, json!({}))], &[("extension-stale", Severity::Error)]);
}

#[test]
fn a_paused_or_released_cluster_shows_nothing_current() {
    let error = call("save.gone", REFUSED);
    expect(&[cluster(&error, json!({"spec": {"paused": true}}))], &[]);
    let released = json!({"metadata": {"annotations": {"runtime.cluster.x-k8s.io/ok-to-delete": ""}}});
    expect(&[merged(deleting("11:00:00"), released)], &[]);
}

#[test]
fn a_silent_deletion_is_suspect_only_when_it_is_overdue_and_nothing_else_explains_it() {
    expect(&[deleting("11:00:00"), controller(1)], &[("extension-stale", Severity::Warning)]);
    expect(&[deleting("11:59:59"), controller(1)], &[]);
    expect(&[deleting("11:00:00"), controller(0)], &[]);
    expect(&[deleting("11:00:00"), config(json!({}))], &[("hook-blocking", Severity::Info)]);
}

#[test]
fn a_restart_is_not_offered_beside_a_config_in_trouble() {
    let stale = cluster(&call("save.gone", REFUSED), json!({}));
    assert!(offers(&check(&[stale.clone(), controller(1), config(json!({}))])[0], "restart"));
    assert!(check(&[stale, controller(1), config(undiscovered())]).iter().all(|each| !offers(each, "restart")));
}

#[test]
fn an_ignored_handler_holds_no_deletion_but_still_breaks_the_next_start() {
    let ignored =
        json!({"name": "save.backup", "requestHook": {"hook": "BeforeClusterDelete"}, "failurePolicy": "Ignore"});
    let config = merged(config(undiscovered()), json!({"status": {"handlers": [ignored]}}));
    let expected = [("extension-unreachable", Severity::Error), ("hook-blocking", Severity::Info)];
    assert_eq!(expect(&[config, deleting("11:00:00")], &expected)[0].affected, []);
}

#[test]
fn an_error_from_before_a_discovery_or_a_move_and_a_timeout_are_only_warnings() {
    let failing = |error: &str| cluster(&call("patch.backup", error), json!({}));
    expect(&[config(json!({})), failing(REFUSED)], &[("extension-unreachable", Severity::Error)]);
    let warning = [("extension-unreachable", Severity::Warning)];
    expect(
        &[config(json!({"status": {"conditions": [condition("Discovered", "True", "", "11:30")]}})), failing(REFUSED)],
        &warning,
    );
    expect(&[config(json!({"spec": {"clientConfig": {"url": "https://new.example"}}})), failing(REFUSED)], &warning);
    let slow = "http call failed: Post \"https://hooks.example/x\": context deadline exceeded";
    expect(&[config(json!({})), failing(slow)], &warning);
}

#[test]
fn a_server_that_answers_with_an_error_is_not_unreachable() {
    let error = call("patch.backup", "http call failed: got response with status code 500 != 200: response: \"boom\"");
    expect(&[config(json!({})), cluster(&error, json!({}))], &[("hook-blocking", Severity::Warning)]);
}

#[test]
fn every_wording_of_a_deferral_is_a_note_that_names_the_hook() {
    for message in [
        "hook \"BeforeClusterUpgrade\" is blocking: wait",
        "Cluster is upgrading to v1.34.0\n  * Following hooks are blocking upgrade: BeforeClusterUpgrade: wait",
    ] {
        let found = expect(&[config(json!({})), cluster(message, json!({}))], &[("hook-blocking", Severity::Info)]);
        assert!(found[0].message.ends_with("BeforeClusterUpgrade") && found[0].fixes.is_empty(), "{found:#?}");
    }
}

#[test]
fn a_config_that_a_class_names_is_not_offered_for_deletion() {
    let found = check(&[config(undiscovered()), class("generatePatchesExtension", "patch.backup")]);
    assert!(!offers(&found[0], "Delete") && found[0].advice.concat().contains("--force"), "{found:#?}");
}

#[test]
fn every_way_in_which_a_reference_can_dangle_is_found() {
    let (user, error) = (cluster("", json!({})), [("extension-handler-missing", Severity::Error)]);
    let good = class("generatePatchesExtension", "patch.backup");
    expect(&[config(json!({})), good.clone(), user.clone()], &[]);
    for (field, handler) in [
        ("generateExtension", "patch.gone"),
        ("generatePatchesExtension", "other.backup"),
        ("validateTopologyExtension", "patch.backup"),
        ("discoverVariablesExtension", "patch"),
    ] {
        expect(&[config(json!({})), class(field, handler), user.clone()], &error);
        expect(&[config(json!({})), class(field, handler)], &[("extension-handler-missing", Severity::Warning)]);
    }
    expect(
        &[config(json!({"spec": {"namespaceSelector": {"matchLabels": {"a": "b"}}}})), good.clone(), user.clone()],
        &error,
    );
    expect(&[config(json!({"status": null})), good, user], &[]);
}
