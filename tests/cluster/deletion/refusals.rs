//! Refusals that only the server can show.

use super::{assert_why, check};
use crate::lab::{Behaviour, Lab, names};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_working_webhook_that_denies_is_found_by_a_probe_and_by_the_namespace_it_holds() {
    let lab = Lab::start();
    lab.scenario("webhook-blocks-finalizer-removal");
    let (invoice, guard) = (
        "/apis/billing.example.com/v1/namespaces/billing/invoices/march",
        "validatingwebhookconfiguration/invoice-guard",
    );
    lab.set_backend("guard-system", "guard", Behaviour::Deny("keep it"));
    lab.wait_until_undeletable(invoice);

    let calls = lab.backend_calls("guard-system", "guard");
    assert_why(&lab, "invoice/march -n billing", "unknown", "invoice/billing/march");
    assert_eq!(lab.backend_calls("guard-system", "guard"), calls);
    assert_why(&lab, "invoice/march -n billing --probe", "stuck", guard);
    assert_why(&lab, "namespace/billing --probe", "stuck", guard);
    assert!(lab.writes().is_empty() && !super::is_terminating(&lab.get("/api/v1/namespaces/billing")));

    lab.delete("/api/v1/namespaces/billing");
    lab.wait_for_condition("/api/v1/namespaces/billing", "NamespaceDeletionContentFailure", "True");
    assert!(names(&check(&lab).exits(1).finding("deletion-refused")["objects"]).contains(&guard.to_owned()));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_that_may_not_go_is_not_emptied() {
    let lab = Lab::api_only();
    lab.apply(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default, finalizers: [example.com/a]}}",
    );
    lab.extguard("delete namespace/default --yes").exits(1).says("may not be deleted");
    assert!(lab.writes().is_empty());
}
