//! Each scenario gets the finding in its header, that root cause from `why`, and a fix that lets the object go.

use serde_json::Value;

use super::{assert_why, check, fix};
use crate::lab::{Lab, items, names};

fn stuck(scenario: &str) -> Lab {
    let lab = Lab::start();
    lab.scenario(scenario);
    lab.trigger(scenario);
    lab
}

/// The only finding that is more than a note, unless a note is expected.
#[track_caller]
fn only(lab: &Lab, severity: &str, rule: &str, object: &str) -> Value {
    let run = check(lab);
    let all = run.json();
    let counted = items(&all["findings"]).iter().filter(|each| each["severity"] != "info" || severity == "info");
    assert_eq!(counted.count(), 1, "{run}");
    let finding = run.finding(rule);
    assert!(finding["severity"] == severity && names(&finding["objects"]).contains(&object.to_owned()), "{run}");
    finding
}

#[track_caller]
fn strip(lab: &Lab, finding: &Value) {
    let writes = lab.writes().len();
    fix(lab, finding, "").exits(1).says("--allow-irreversible");
    assert_eq!(lab.writes().len(), writes);
    fix(lab, finding, "--allow-irreversible").exits(0).says("skips the clean-up");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_finalizer_whose_operator_went_with_the_namespace_is_an_error_at_once() {
    let lab = stuck("finalizer-lost-operator");
    lab.extguard("check").exits(1).says("clusterrolebinding/db-operator").says("from another namespace");
    assert_why(&lab, "namespace/shop", "stuck", "database/shop/orders");
    strip(&lab, &only(&lab, "error", "finalizer-orphaned", "database/shop/orders"));
    lab.wait_until_gone("/api/v1/namespaces/shop");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_crd_is_freed_by_releasing_its_instance() {
    let lab = stuck("crd-stuck-on-instances");
    assert_eq!(lab.extguard("check --stuck-after 1h -o json").exits(0).json()["findings"], serde_json::json!([]));
    assert_why(&lab, "crd/queues.mq.example.com", "stuck", "queue/queue-a/held");
    strip(&lab, &only(&lab, "warning", "finalizer-orphaned", "queue/queue-a/held"));
    lab.wait_until_gone("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/queues.mq.example.com");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_foreground_owner_is_freed_by_releasing_its_dependent() {
    let lab = stuck("foreground-dependent-held");
    assert_why(&lab, "cm/parent -n family", "stuck", "configmap/family/child");
    strip(&lab, &only(&lab, "warning", "finalizer-orphaned", "configmap/family/child"));
    lab.wait_until_gone("/api/v1/namespaces/family/configmaps/parent");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_pod_that_holds_a_silent_namespace_is_found() {
    let lab = stuck("pod-finalizer-silent");
    assert_why(&lab, "namespace/batch", "stuck", "pod/batch/job");
    strip(&lab, &only(&lab, "warning", "finalizer-orphaned", "pod/batch/job"));
    lab.wait_until_gone("/api/v1/namespaces/batch");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_ownership_cycle_ends_with_one_edge() {
    let lab = stuck("ownership-cycle");
    assert_why(&lab, "cm/left -n ring", "stuck", "configmap/ring/right");
    only(&lab, "error", "deletion-cycle", "configmap/ring/left");
    lab.extguard("fix --all --yes").exits(0);
    lab.wait_until("both are gone", || {
        lab.list("/api/v1/namespaces/ring/configmaps").iter().all(|each| !super::is_terminating(each))
    });
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn stranded_objects_get_their_namespace_back_and_can_then_be_released() {
    let lab = stuck("namespace-finalize-orphans");
    assert_why(&lab, "crate/held -n attic", "stuck", "crate/attic/held");
    fix(&lab, &only(&lab, "error", "object-stranded", "crate/attic/held"), "--allow-irreversible").exits(0);
    let labels = &lab.get("/api/v1/namespaces/attic")["metadata"]["labels"];
    assert_eq!(labels["pod-security.kubernetes.io/enforce"], "restricted");
    strip(&lab, &only(&lab, "warning", "finalizer-orphaned", "crate/attic/held"));
    assert!(!lab.exists("/apis/attic.example.com/v1/namespaces/attic/crates/held"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn stranded_objects_can_be_cleared_out_in_one_step() {
    let lab = stuck("namespace-finalize-orphans");
    fix(&lab, &check(&lab).finding("object-stranded"), "--option 2 --allow-irreversible").exits(0);
    assert!(lab.list("/apis/attic.example.com/v1/crates").is_empty() && !lab.exists("/api/v1/namespaces/attic"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_deliberate_denial_is_named_and_only_advised_on() {
    let lab = stuck("policy-denies-delete");
    let finding = only(&lab, "error", "deletion-refused", "validatingadmissionpolicy/no-delete");
    let refused: Vec<String> =
        names(&finding["objects"]).into_iter().filter(|name| name.starts_with("configmap")).collect();
    assert_eq!((refused, items(&finding["fixes"]).len()), (vec!["configmap/vault/keep".to_owned()], 0));
    assert_why(&lab, "namespace/vault", "stuck", "configmap/vault/keep");
    lab.extguard("why namespace/vault --probe").exits(1).says("A dry run was refused");
    lab.extguard("fix --all --yes").exits(1);
    assert!(lab.writes().is_empty());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_claim_in_use_is_a_note_that_names_the_workload() {
    let lab = stuck("pvc-in-use");
    assert!(items(&only(&lab, "info", "deletion-waiting", "deployment/store/writer")["fixes"]).is_empty());
    assert_why(&lab, "pvc/data -n store", "waiting", "deployment/store/writer");
    lab.extguard("check").exits(0).says("kubectl scale deployment.apps/writer -n store --replicas=0");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_leftover_webhook_hides_an_orphaned_finalizer() {
    let lab = stuck("webhook-blocks-finalizer-removal");
    let configuration = "validatingwebhookconfiguration/invoice-guard";
    assert_why(&lab, "namespace/billing", "stuck", configuration);
    fix(&lab, &only(&lab, "error", "webhook-unavailable", configuration), "").exits(0);
    lab.wait_until_terminating("/apis/billing.example.com/v1/namespaces/billing/invoices/march");
    strip(&lab, &only(&lab, "warning", "finalizer-orphaned", "invoice/billing/march"));
    lab.wait_until_gone("/api/v1/namespaces/billing");
}

fn is_reported_once_and_fixed(scenario: &str, namespace: &str, rule: &str, cause: &str) {
    let lab = stuck(scenario);
    assert_why(&lab, &format!("namespace/{namespace}"), "stuck", cause);
    fix(&lab, &only(&lab, "error", rule, cause), "--allow-irreversible").exits(0);
    lab.wait_until_gone(&format!("/api/v1/namespaces/{namespace}"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_is_traced_to_a_dead_api_service() {
    let cause = "apiservice/v1beta1.meter.example.com";
    is_reported_once_and_fixed("apiservice-service-gone", "bystander", "apiservice-unavailable", cause);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_is_traced_to_a_dead_conversion_webhook() {
    let cause = "customresourcedefinition/widgets.conv.example.com";
    is_reported_once_and_fixed("conversion-webhook-gone", "widgets", "conversion-unavailable", cause);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_is_traced_to_a_missing_policy_parameter() {
    let cause = "validatingadmissionpolicybinding/change-freeze";
    is_reported_once_and_fixed("policy-param-missing", "tenant", "policy-parameter-missing", cause);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_workload_that_cannot_start_is_traced_to_its_webhook() {
    let lab = stuck("namespace-label-refused");
    assert_why(&lab, "deploy/gate -n gate-system", "stuck", "validatingwebhookconfiguration/gate");
    lab.extguard("why deploy/gate -n gate-system").says("cannot start").says("kubectl extguard fix ");
}
