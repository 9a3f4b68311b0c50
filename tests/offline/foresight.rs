//! `why` carries a deletion out on a copy, so that it does not call free what would break its own way out.

use crate::fixtures::Fixture;
use crate::program::Run;

/// The verdict, and the kinds of the root causes.
fn answer(fixture: &Fixture, object: &str) -> (String, Vec<String>) {
    let run = fixture.run(&format!("why {object} -o json"));
    (run.json()["verdict"].as_str().unwrap().to_owned(), run.column("rootCauses", "kind"))
}

#[test]
fn a_namespace_that_holds_what_its_own_deletion_needs_is_not_free() {
    for (case, object, culprit) in [
        ("namespace-holds-its-aggregated-api", "namespace/meter", "APIService"),
        ("predict-namespace-holds-api-backend", "namespace/scaler", "APIService"),
        ("namespace-holds-its-delete-webhook", "namespace/guard", "ValidatingWebhookConfiguration"),
        ("predict-parameter-goes-with-namespace", "namespace/edge", "ValidatingAdmissionPolicyBinding"),
        ("predict-inventory-holds-operator", "kustomization/db -n flux-system", "Deployment"),
    ] {
        let (verdict, kinds) = answer(&Fixture::named(&format!("cases/foresight/{case}")), object);
        assert!(verdict == "unknown" || verdict == "stuck", "{case}: {verdict}");
        assert!(kinds.iter().any(|kind| kind == culprit), "{case}: {kinds:?}");
    }
}

#[test]
fn a_webhook_that_fails_open_or_sees_no_deletion_holds_nothing() {
    let case = "cases/foresight/namespace-holds-its-delete-webhook";
    for (from, to) in [("sideEffects: None", "sideEffects: None\n  failurePolicy: Ignore"), ("[DELETE]", "[CREATE]")] {
        assert_eq!(answer(&Fixture::named(case).replacing(from, to), "namespace/guard").0, "free", "{to}");
    }
}

/// The fixture as a snapshot of a server of this minor version.
fn on_version(fixture: &Fixture, minor: u32, command: &str) -> Run {
    let mut snapshot = fixture.run("snapshot").exits(0).json();
    snapshot["serverMinor"] = minor.into();
    fixture.folder().write("saved.json", snapshot.to_string());
    fixture.folder().run(&format!("{command} -f saved.json"))
}

#[test]
fn ordered_deletion_makes_the_loss_of_a_race_certain() {
    for (name, why) in [
        ("cases/foresight/namespace-holds-its-delete-webhook", "why namespace/guard -o json"),
        ("scenarios/finalizer-lost-operator", "why namespace/shop -o json"),
    ] {
        let fixture = Fixture::named(name);
        assert_eq!(on_version(&fixture, 32, why).json()["verdict"], "unknown", "{name}");
        assert_eq!(on_version(&fixture, 33, why).json()["verdict"], "stuck", "{name}");
    }
}

#[test]
fn a_server_that_updates_stranded_objects_leaves_them_free_to_go() {
    let fixture = Fixture::named("cases/harm/stranded-fix-drops-pod-security");
    on_version(&fixture, 36, "check").says(1, "cannot be updated");
    on_version(&fixture, 37, "check").says(0, "can be updated and deleted");
}

#[test]
fn a_policy_sees_the_namespace_as_terminating_when_its_content_goes() {
    let is_terminating = "has(namespaceObject.metadata.deletionTimestamp)";
    let fixture = || Fixture::named("cases/foresight/policy-reads-terminating-namespace");
    assert_eq!(answer(&fixture(), "namespace/shop").0, "free");
    assert_eq!(answer(&fixture(), "configmap/settings -n shop").0, "stuck");
    assert_eq!(
        answer(&fixture().replacing(is_terminating, &format!("!{is_terminating}")), "namespace/shop").0,
        "stuck"
    );
}
