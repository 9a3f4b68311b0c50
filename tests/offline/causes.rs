//! One cause makes one finding, and comes before what it holds up. Fights.

use crate::fixtures::Fixture;
use crate::program::items;

const TWO_APIS: &str = "cases/foresight/one-backend-many-findings";
const FIGHT: &str = "cases/foresight/two-reconcilers-rewrite-one-object";

#[test]
fn the_apis_of_one_backend_share_a_finding_and_a_fix() {
    let report = Fixture::named(TWO_APIS).run("check -o json").exits(1).json();
    let [finding] = items(&report["findings"]) else { panic!("{report:#}") };
    assert_eq!(items(&finding["fixes"][0]["targets"]).len(), 2);

    let name = "name: v1beta1.custom.metrics.k8s.io";
    let accepted = format!("{name}, annotations: {{extguard.dev/ignore: '*'}}");
    Fixture::named(TWO_APIS).replacing(name, &accepted).run("check").says(1, "API v1beta1.external.metrics.k8s.io is");
}

#[test]
fn a_dead_service_behind_a_webhook_and_an_api_is_one_finding_whose_symptom_keeps_its_id() {
    let case = Fixture::named("cases/foresight/one-service-behind-webhook-and-api");
    let report = case.run("check -o json").exits(1);
    let json = report.json();
    let [finding] = items(&json["findings"]) else { panic!("{json:#}") };
    let [symptom] = items(&finding["symptoms"]) else { panic!("{json:#}") };
    assert_eq!(items(&finding["objects"]).len(), 3);
    for part in [finding, symptom] {
        let (id, rule) = (part["id"].as_str().unwrap(), part["rule"].as_str().unwrap());
        assert_eq!(case.run(&format!("check --rule {rule} -o json")).column("findings", "id"), [id]);
        assert_eq!(case.run("check").stdout.lines().filter(|line| line.ends_with(id)).count(), 1);
        case.run(&format!("fix {id} --allow-irreversible")).says(0, "kubectl delete");
    }
    case.folder().write("accepted.json", report.stdout);
    case.run("check --baseline accepted.json").exits(0);

    let apart = case.replacing("{name: meter, namespace: meter, port: 8443}", "{name: other, namespace: meter}");
    assert_eq!(apart.run("check -o json").column("findings", "rule").len(), 2);
}

#[test]
fn a_cause_is_printed_before_the_outage_that_it_holds() {
    let case = || Fixture::named("cases/foresight/policy-holds-webhook-backend");
    let run = case().run("check -o json").says(1, "Start with");
    assert_eq!(run.column("findings", "rule"), ["policy-parameter-missing", "webhook-unavailable"]);
    let unrelated = case().replacing("resources: [pods]", "resources: [secrets]").run("check -o json");
    assert_eq!(unrelated.column("findings", "rule"), ["webhook-unavailable", "policy-parameter-missing"]);
}

#[test]
fn two_managers_that_keep_rewriting_an_object_are_named() {
    Fixture::named(FIGHT).run("check").says(0, "night-scaler and site-operator keep rewriting deployment/web");
    let fixture = Fixture::named(FIGHT);
    let saved = fixture.run("snapshot").exits(0).json();
    fixture.folder().write("saved.json", saved.to_string());
    assert_eq!(fixture.folder().run("check -f saved.json -o json").column("findings", "rule"), ["write-fight"]);
}

#[test]
fn a_busy_object_is_not_always_fought_over() {
    for (from, to) in [
        ("generation: 4000", "generation: 12"),
        ("creationTimestamp: \"2026-01-01", "creationTimestamp: \"2025-01-01"),
        ("00:10:00Z", "00:00:00Z"),
        ("night-scaler", "site-operator"),
        ("night-scaler,", "night-scaler, subresource: status,"),
        ("{\"f:spec\": {\"f:replicas\": {}}}", "{\"f:status\": {}}"),
        ("  managedFields:\n", "  managedFields:\n  - {manager: autoscaler, subresource: scale}\n"),
    ] {
        let rules = Fixture::named(FIGHT).replacing(from, to).run("check -o json").column("findings", "rule");
        assert!(rules.is_empty(), "{to}: {rules:?}");
    }
}
