//! Runs that end early.

use nix::sys::signal::Signal;
use serde_json::json;

use super::proxy::{Fate, Proxy};
use super::*;
use crate::lab::{Api, Process, Run};

/// Two leftover webhooks in front of one that stays, and a leftover APIService.
const LEFTOVERS: &str = r#"
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: leftovers}
webhooks:
- name: first.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {caBundle: LAB_CA, service: {name: first, namespace: removed}}
  rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}]
- name: second.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {caBundle: LAB_CA, service: {name: second, namespace: removed}}
  rules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [cronjobs]}]
  matchConditions: [{name: escaped, expression: "1 < 2 && 2 > 1"}]
- name: idle.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  clientConfig: {caBundle: LAB_CA, service: {name: hook, namespace: one, port: 8443}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: leftover}
webhooks:
- name: third.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {caBundle: LAB_CA, service: {name: third, namespace: removed}}
  rules: [{apiGroups: [policy], apiVersions: [v1], operations: [CREATE], resources: [poddisruptionbudgets]}]
"#;

const FIX_ALL: &str = "fix --all --yes --wait=0";

fn lab_with_many_errors() -> Lab {
    let lab = lab_with_cycles(&["one", "two"]);
    lab.apply(LEFTOVERS);
    lab
}

/// Kills the command at its write number `step`. `None` if it has no such write, and ran to its end.
fn kill_at(lab: &Lab, command: &str, step: usize, fate: Fate) -> Option<Run> {
    let proxy = Proxy::start(lab, move |_, number, _| if number == step { fate } else { Fate::Pass });
    proxy.run_until_held(command).ok().map(Process::kill)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_fix_that_is_killed_at_any_write_can_be_undone_whether_or_not_the_write_arrived() {
    let lab = lab_with_many_errors();
    let start = state(&lab);
    let moments = (0..).flat_map(|step| [(step, Fate::HoldRequest), (step, Fate::HoldAnswer)]);
    let mut steps = 0;
    for (step, fate) in moments {
        let killed = kill_at(&lab, FIX_ALL, step, fate);
        assert_eq!(state(&lab) == start, (step, fate) == (0, Fate::HoldRequest), "write {step}, {fate:?}");
        lab.extguard("undo --yes").exits(0);
        assert_eq!(state(&lab), start, "write {step}, {fate:?}");
        steps = step;
        if killed.is_none() {
            break;
        }
    }
    assert!(steps >= 5, "the plan had only {steps} writes");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_undo_that_is_killed_at_any_write_can_be_run_again() {
    let lab = lab_with_many_errors();
    let start = state(&lab);
    for step in 0.. {
        lab.extguard(FIX_ALL).exits(0);
        assert_ne!(state(&lab), start);
        let killed = kill_at(&lab, "undo --yes", step, Fate::HoldAnswer);
        lab.extguard("undo --yes").exits(0);
        assert_eq!(state(&lab), start, "write {step}");
        if killed.is_none() {
            return assert!(step >= 5, "the plan had only {step} writes");
        }
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn lost_answers_neither_repeat_a_write_nor_hide_it_from_undo() {
    let lab = lab_with_many_errors();
    let start = state(&lab);
    lab.extguard(FIX_ALL).exits(0);
    let fixed = state(&lab);
    lab.extguard("undo --yes").exits(0);

    let proxy = Proxy::start(&lab, |_, _, _| Fate::LoseAnswer);
    proxy.run(FIX_ALL).exits(0);
    assert_eq!(state(&lab), fixed);
    proxy.run("undo --yes").exits(0);
    assert_eq!(state(&lab), start);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_open_webhook_is_closed_after_a_signal_and_reported_after_a_kill() {
    let lab = Lab::start();
    lab.scenario("namespace-label-refused");
    lab.trigger("namespace-label-refused");
    let (start, fix) = (state(&lab), fix_by_label(&lab) + " --yes");
    let at_the_label = || {
        let judge = |_: &_, _, path: &str| if path.starts_with("/api/v1/") { Fate::HoldRequest } else { Fate::Pass };
        let proxy = Proxy::start(&lab, judge);
        let process = proxy.run_until_held(&fix).unwrap_or_else(|run| panic!("no label was written by {run}"));
        assert_eq!(failure_policies(&lab, "gate"), ["Fail", "Ignore"]);
        (proxy, process)
    };

    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let (_proxy, process) = at_the_label();
        process.signal(signal);
        process.wait().exits(128 + signal as i32).says("closed again");
        assert_eq!(state(&lab), start, "{signal}");
    }
    assert!(runs(&lab).iter().all(|run| run["status"] == "interrupted" && run["stillOpen"] == json!([])));

    let (_proxy, process) = at_the_label();
    assert_eq!(runs(&lab).last().unwrap()["status"], "running");
    lab.extguard("undo --yes").exits(1).says("still running");
    process.kill();
    lab.extguard("history").exits(0).says("STILL OPEN").says("namespaces.gate.example.com");
    lab.extguard("fix --all --dry-run").says("is still open");
    lab.extguard("undo --yes").exits(0);
    assert_eq!(state(&lab), start);
    assert!(!lab.extguard("history").exits(0).stderr.contains("open"));

    // Whoever closes it by hand is not nagged.
    at_the_label().1.kill();
    let close = json!([{"op": "replace", "path": "/webhooks/1/failurePolicy", "value": "Fail"}]);
    lab.patch(&format!("{VALIDATING}/gate"), &close);
    assert!(!lab.extguard("fix --all --dry-run").stderr.contains("still open"));
    assert_eq!(runs(&lab).last().unwrap()["stillOpen"], json!([]));

    // The label has landed, and the closing write never does.
    let labelled =
        |api: &Api| api.get("/api/v1/namespaces/gate-system")["metadata"]["labels"]["example.com/exempt"].is_string();
    let proxy = Proxy::start(&lab, move |api, _, _| if labelled(api) { Fate::HoldRequest } else { Fate::Pass });
    proxy.run_until_held(&fix).unwrap_or_else(|run| panic!("nothing was closed by {run}")).kill();
    lab.extguard("undo --close-only --yes").exits(0);
    assert_eq!(failure_policies(&lab, "gate"), ["Fail", "Fail"]);
    assert!(labelled(&lab));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_refused_write_closes_what_was_opened_for_it() {
    let lab = Lab::api_only();
    lab.scenario("namespace-label-refused");
    let role = json!({"metadata": {"name": "hooks-only"}, "rules": [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["patch"]},
    ]});
    lab.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role);
    let (start, user) = (state(&lab), lab.user_with_role("limited", "hooks-only", None));
    let run = lab.extguard_as(&user, fix_by_label(&lab) + " --yes");
    run.exits(1).says("opened for now").says("cannot patch resource").says("closed again");
    assert_eq!(state(&lab), start);
    lab.extguard("undo --yes").exits(0).says("no run to undo");
}
