//! `webhooks list` and `describe`.

use crate::fixtures::Fixture;
use crate::program::{items, run};

const TWO: &str = "cases/foresight/open-webhooks-outlast-the-request";

#[test]
fn those_that_fail_closed_come_first_and_then_those_on_all_pods() {
    let order = |fixture: Fixture| fixture.run("webhooks list -o json").exits(0).column("webhooks", "name");
    assert_eq!(order(Fixture::named(TWO)), ["sizer.example.com", "gate.example.com"]);
    for (from, to) in
        [("Ignore\n  timeoutSeconds: 10", "Fail"), ("timeoutSeconds: 30", "objectSelector: {matchLabels: {a: b}}")]
    {
        assert_eq!(order(Fixture::named(TWO).replacing(from, to)), ["gate.example.com", "sizer.example.com"], "{to}");
    }
}

#[test]
fn a_webhook_is_described_by_its_own_name_or_its_configurations() {
    let fixture = Fixture::named(TWO);
    for command in ["describe gate.example.com", "show gate", "get webhook/gate.example.com"] {
        let described = fixture.run(&format!("webhooks {command} -o json")).exits(0).json();
        let [gate] = items(&described["webhooks"]) else { panic!("{described}") };
        assert_eq!((&gate["failurePolicy"], &gate["timeoutSeconds"]), (&"Ignore".into(), &10.into()));
        assert_eq!(gate["backend"]["workloads"][0]["name"], "gate");
        assert!(gate["backend"]["readyReplicas"].is_null(), "a manifest has no replicas to count");
        assert_eq!(gate["findings"][0]["rule"], "webhook-timeout");
    }
    fixture.run("webhooks describe other").says(2, "no webhook or configuration is named other");
}

#[test]
fn each_finding_of_a_webhook_is_one_that_check_reports() {
    let ids = run("check --demo -o json").column("findings", "id");
    let list = run("webhooks list --demo -o json").exits(0).json();
    let findings: Vec<_> = items(&list["webhooks"]).iter().flat_map(|webhook| items(&webhook["findings"])).collect();
    assert!(!findings.is_empty());
    assert!(findings.iter().all(|finding| ids.iter().any(|id| finding["id"] == *id)));
}

#[test]
fn a_misspelt_namespace_is_named() {
    run("webhooks list --demo -n gardn").says(0, "there is no namespace gardn");
}
