//! The operator finds what `check` finds.

use std::collections::BTreeSet;
use std::time::Instant;
use std::{fs, thread};

use serde_json::json;

use super::replica::{Installed, Replica, picture_of};
use super::{definition, events};
use crate::lab::{Behaviour, Lab, items, scenario_path, text, wait_for, wait_until};

const STUCK_AFTER: &str = "--stuck-after 2s";

fn scenario_text(name: &str) -> String {
    fs::read_to_string(scenario_path(name)).unwrap()
}

/// Installed before the scenarios' kinds exist, so that it has to follow them as they come and go.
fn install<'a>(lab: &'a Lab, scenarios: &[&str]) -> Installed<'a> {
    let texts: String = scenarios.iter().map(|name| scenario_text(name)).collect();
    let reads = texts.lines().filter_map(|line| Some(format!(" --read '*.{}'", line.strip_prefix("  group: ")?)));
    Installed::with(lab, &format!("{STUCK_AFTER}{}", reads.collect::<String>()))
}

/// Waits until both have the same findings and gaps, among them a new finding of the rule that the scenario expects.
fn agree(
    lab: &Lab,
    installed: &Installed,
    replica: &Replica,
    scenario: &str,
    before: &BTreeSet<String>,
) -> BTreeSet<String> {
    let header = scenario_text(scenario);
    let expected = header.lines().find(|line| line.starts_with("# Expected:")).unwrap();
    let mut shown = Default::default();
    wait_for(&format!("the operator and check agree on {scenario}"), || {
        let report = lab.extguard_as(&installed.kubeconfig, format!("check -o json {STUCK_AFTER}")).json();
        let (checked, watched) = (picture_of(&report), replica.picture());
        let is_expected =
            |line: &String| expected.contains(line.rsplit(' ').next().unwrap()) && !line.starts_with("gap");
        let counts = ["findings", "gaps"].map(|name| replica.metric(name) == Some(items(&report[name]).len() as u64));
        if shown != (checked.clone(), watched.clone()) {
            eprintln!("{scenario}\n  check    {checked:?}\n  operator {watched:?}");
            shown = (checked.clone(), watched.clone());
        }
        (checked == watched && counts == [true; 2] && checked.difference(before).any(is_expected)).then_some(checked)
    })
}

/// The deadlocks pile up in one cluster, those that would disturb others last. A replica that starts in the wreck
/// must come to the same findings as the one that saw it happen.
fn follows(lab: &Lab, scenarios: &[&str]) {
    let installed = install(lab, scenarios);
    let replica = installed.start("");
    let (mut before, mut picture) = (BTreeSet::new(), BTreeSet::new());
    for name in scenarios {
        lab.scenario(name);
        lab.trigger(name);
        let next = agree(lab, &installed, &replica, name, &picture);
        before = std::mem::replace(&mut picture, next);
    }
    agree(lab, &installed, &installed.start(""), scenarios.last().unwrap(), &before);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn it_agrees_with_check_on_stuck_deletions() {
    let lab = Lab::start();
    let scenarios = [
        "foreground-dependent-held",
        "ownership-cycle",
        "pvc-in-use",
        "pod-finalizer-silent",
        "namespace-finalize-orphans",
        "crd-stuck-on-instances",
        "finalizer-lost-operator",
        "policy-denies-delete",
        "policy-param-missing",
        "webhook-blocks-finalizer-removal",
        "conversion-webhook-gone",
        "apiservice-service-gone",
    ];
    follows(&lab, &scenarios);
    wait_until("a finding in a namespace that takes no Events is announced", || {
        events(&lab, "finalizer-orphaned").iter().any(|event| event["regarding"]["namespace"] == "batch")
    });
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn it_agrees_with_check_on_a_hibernated_seed_and_tells_when_the_cycle_closes() {
    let lab = Lab::start();
    let installed = install(&lab, &[]);
    let replica = installed.start("");
    let cycles = |state: &str| format!(r#"rule="cold-start-cycle",severity="error",state="{state}"}}"#);
    let expect = |state: &str, other: &str| {
        replica.wait_for_metric(&format!("state_findings{{{}", cycles(state)), 1);
        assert_eq!(replica.metric(&format!("state_findings{{{}", cycles(other))), Some(0));
        assert_eq!(replica.metric(&format!(r#"namespace_findings{{namespace="registry",{}"#, cycles(state))), Some(1));
        assert_eq!(replica.metric(r#"namespace_findings{namespace="default""#), None);
        assert_eq!(replica.metric(r#"findings{rule="cold-start-cycle",severity="error"}"#), Some(1));
    };
    lab.scenario("hibernated-seed");
    expect("latent", "live");
    lab.trigger("hibernated-seed");
    expect("live", "latent");
    for replica in [&replica, &installed.start("")] {
        agree(&lab, &installed, replica, "hibernated-seed", &BTreeSet::new());
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn it_agrees_with_check_on_a_webhook_that_blocks_itself() {
    follows(&Lab::start(), &["namespace-label-refused"]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_converter_that_never_answers_does_not_stop_its_start() {
    let (lab, name) = (Lab::start(), "conversion-webhook-gone");
    let installed = install(&lab, &[name]);
    lab.scenario(name);
    lab.set_backend("widget-system", "converter", Behaviour::Hang);
    agree(&lab, &installed, &installed.start(""), name, &BTreeSet::new());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn time_alone_brings_a_finding_and_heartbeats_bring_no_analysis() {
    let lab = Lab::api_only();
    let replica = Installed::with(&lab, "--stuck-after 20s").start("");
    let lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    lab.create(lease, &json!({"metadata": {"name": "pulse"}}));
    let held = "/api/v1/namespaces/default/configmaps";
    lab.create(held, &json!({"metadata": {"name": "held", "finalizers": ["example.com/nobody"]}}));
    lab.delete(&format!("{held}/held"));

    let (started, analyses) = (Instant::now(), replica.metric("analyses_total").unwrap());
    let mut beats = 0;
    wait_until("the deletion counts as stuck", || {
        beats += 1;
        lab.patch(&format!("{lease}/pulse"), &json!({"spec": {"leaseTransitions": beats}}));
        replica.metric(r#"findings{rule="finalizer-orphaned""#) == Some(1)
    });
    assert!(replica.metric("watch_events_total").unwrap() > beats / 2);
    // Start-up and the changes above account for a few; a slower machine makes fewer, not more.
    let allowed = 6 + started.elapsed().as_secs() / 10;
    assert!(replica.metric("analyses_total").unwrap() - analyses <= allowed);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn kinds_are_followed_as_they_come_and_go_while_changes_never_pause() {
    let lab = Lab::api_only();
    let replica = Installed::with(&lab, "--read widgets.example.com").start("");
    thread::scope(|scope| {
        let follow = scope.spawn(|| {
            let gaps = |name: &str| replica.picture().iter().filter(|line| line.contains(name)).count();
            lab.apply(&definition("example.com", "Widget", "widgets", "Cluster"));
            lab.apply(&definition("example.com", "Gadget", "gadgets", "Cluster"));
            replica.wait_for_metric(r#"unreadable{resource="gadgets.example.com"}"#, 1);
            let is_watch = |uri: &str| uri.contains("/widgets?") && uri.contains("watch=true");
            wait_until("widgets are watched", || lab.requests().iter().any(|request| is_watch(&request.uri)));
            assert_eq!(gaps("widgets"), 0);
            lab.kubectl("delete crd widgets.example.com gadgets.example.com");
            wait_until("the gap has closed", || gaps("example.com") == 0 && replica.metric("gaps") == Some(1));
            assert_eq!(replica.metric(r#"unreadable{resource="gadgets"#), None);
        });
        let mut turn = 0;
        while !follow.is_finished() {
            turn += 1;
            lab.patch("/api/v1/namespaces/default", &json!({"metadata": {"labels": {"turn": turn.to_string()}}}));
            thread::sleep(std::time::Duration::from_millis(50));
        }
    });
    assert!(replica.logged("").iter().all(|entry| text(&entry["level"]) != "ERROR"));
}
