//! Refusals that only the server can show.

use serde_json::json;

use super::{assert_why, check};
use crate::check::parts::{app, rule, webhook};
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

const CLAIM: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: data, namespace: shop, finalizers: [example.com/keep]}
---
";

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_that_a_webhook_or_rbac_protects_is_not_emptied() {
    let lab = Lab::start();
    lab.apply(&(app("guard") + &app("shop") + CLAIM));
    let admin = lab.user_with_role("bob", "admin", Some("shop"));
    lab.extguard_as(&admin, "delete namespace/shop -n shop --yes").exits(1).says("cannot delete resource");

    let guard = webhook("guard", json!({"rules": [rule("", "DELETE", &["namespaces"])]}));
    lab.apply(&guard);
    lab.set_backend("guard", "guard", Behaviour::Deny("protected"));
    lab.wait_until_undeletable("/api/v1/namespaces/shop");
    for flags in ["--yes", "--dry-run=server"] {
        lab.extguard(format!("delete namespace/shop {flags}")).exits(1).says("protected").says("--force");
    }
    assert!(lab.writes().is_empty());

    // The refusal is no obstacle when its webhook goes in an earlier wave.
    lab.patch("/api/v1/namespaces/shop/configmaps/data", &json!({"metadata": {"finalizers": null}}));
    lab.extguard("delete namespace/shop validatingwebhookconfiguration/guard --yes").exits(0);
    assert!(!lab.exists("/api/v1/namespaces/shop"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dry_run_counts_only_where_the_real_deletion_meets_the_same_webhook() {
    let lab = Lab::start();
    lab.scenario("webhook-blocks-finalizer-removal");
    let invoice = "/apis/billing.example.com/v1/namespaces/billing/invoices/march";
    lab.patch(invoice, &json!({"metadata": {"finalizers": null}}));
    let people = json!([{"name": "people", "expression": "!request.userInfo.username.startsWith('system:')"}]);
    let patch = json!([{"op": "add", "path": "/webhooks/0/matchConditions", "value": people}]).to_string();
    lab.kubectl(["patch", "validatingwebhookconfiguration/invoice-guard", "--type=json", "-p", &patch]);
    lab.set_backend("guard-system", "guard", Behaviour::Deny("keep it"));
    lab.wait_until_undeletable(invoice);

    lab.extguard("why invoice/march -n billing --probe").exits(1);
    lab.extguard("why crd/invoices.billing.example.com --probe").exits(0);
    lab.extguard("why namespace/billing --probe").exits(0);
    lab.delete("/api/v1/namespaces/billing");
    lab.wait_until_gone("/api/v1/namespaces/billing");
}
