//! An operator that finalizes only while its pod runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Controller, assert_why, check, fix, is_terminating};
use crate::lab::{Lab, items, scenario_path};

const SCENARIO: &str = "finalizer-lost-operator";
const DATABASE: &str = "/apis/db.example.com/v1/namespaces/shop/databases/orders";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/shop/deployments/db-operator";
const ACCOUNT: &str = "/api/v1/namespaces/shop/serviceaccounts/db-operator";
const BINDING: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/db-operator";
const NAMESPACE: &str = "/api/v1/namespaces/shop";
/// Its clean-up takes this many passes, and starts again if its pod or its rights go meanwhile.
const PASSES: usize = 15;

/// The lab with the operator installed, and how often that has finished a clean-up.
fn installed() -> (Lab, Controller, Arc<AtomicUsize>) {
    let lab = Lab::start();
    lab.scenario(SCENARIO);
    let (finalized, mut passes) = (Arc::new(AtomicUsize::new(0)), 0);
    let counter = Arc::clone(&finalized);
    let operator = Controller::start(&lab, Duration::from_millis(200), move |api| {
        let get = |path: &str| api.call("GET", path, &Value::Null);
        let works = is_terminating(&get(DATABASE).body) && {
            let pods = get("/api/v1/namespaces/shop/pods").body;
            let runs =
                items(&pods["items"]).iter().any(|pod| !is_terminating(pod) && pod["status"]["phase"] == "Running");
            runs && get(ACCOUNT).is_ok() && get(BINDING).is_ok()
        };
        passes = if works { passes + 1 } else { 0 };
        if passes >= PASSES {
            counter.fetch_add(1, Ordering::SeqCst);
            api.call("PATCH", DATABASE, &json!({"metadata": {"finalizers": null}}));
            passes = 0;
        }
    });
    (lab, operator, finalized)
}

fn manifest() -> String {
    format!("-f {}", scenario_path(SCENARIO).display())
}

fn hangs_as_predicted_and_finishes_in_order(target: &str, hazard: &str) {
    let (lab, _operator, finalized) = installed();
    lab.extguard(format!("delete {target} --dry-run=client"))
        .exits(0)
        .says("plain kubectl delete would hang")
        .says(hazard);
    assert_why(&lab, "namespace/shop", "stuck", "deployment/shop/db-operator");
    lab.extguard(format!("delete {target} --dry-run=server")).exits(0);
    lab.extguard(format!("delete {target}")).exits(2).says("--yes");
    assert!(lab.writes().is_empty());

    lab.extguard(format!("delete {target} --yes")).exits(0).says("no undo");
    assert!(!lab.exists(NAMESPACE));
    assert_eq!(finalized.load(Ordering::SeqCst), 1);
    lab.extguard(format!("delete {target} --yes")).exits(0).says("Nothing to delete");
    lab.extguard("undo --yes").says("undo");
    assert!(!lab.exists(NAMESPACE));

    lab.scenario(SCENARIO);
    lab.kubectl(format!("delete {target} --wait=false"));
    lab.wait_until_gone(DEPLOYMENT);
    lab.wait_for_condition(NAMESPACE, "NamespaceFinalizersRemaining", "True");
    check(&lab).finding("finalizer-orphaned");
    assert_eq!(finalized.load(Ordering::SeqCst), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_install_that_hangs_under_kubectl_is_torn_down_with_its_finalizer_run() {
    hangs_as_predicted_and_finishes_in_order(&manifest(), "A race");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_namespace_that_hangs_under_kubectl_is_torn_down_with_its_finalizer_run() {
    hangs_as_predicted_and_finishes_in_order("namespace shop", "go before all else in it");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_teardown_stops_at_a_wave_that_sticks_and_resumes_once_the_controller_is_back() {
    let (lab, _operator, finalized) = installed();
    lab.patch(DEPLOYMENT, &json!({"spec": {"replicas": 0}}));
    lab.settle();
    let delete = format!("delete {} --yes", manifest());
    lab.extguard(&delete).exits(1).says("is scaled to zero").says("Refused");
    assert!(lab.writes().is_empty());
    lab.extguard(format!("{delete} --force")).exits(1).says("is scaled to zero").says("Stopped at wave 1");
    assert!(lab.exists(DEPLOYMENT) && lab.exists(BINDING) && !is_terminating(&lab.get(NAMESPACE)));

    lab.extguard("fix --all --yes").exits(1).says("needs your decision");
    fix(&lab, &check(&lab).finding("finalizer-orphaned"), "--allow-irreversible").exits(0);
    lab.terminal(format!("delete {}", manifest()))
        .expect("This has no undo")
        .expect("in context lab?")
        .send_line("y")
        .finish()
        .exits(0);
    assert!(!lab.exists(NAMESPACE));
    assert_eq!(finalized.load(Ordering::SeqCst), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_webhook_that_its_operator_registers_again_is_deleted_again_after_it() {
    let lab = Lab::start();
    lab.scenario("webhook-blocks-finalizer-removal");
    let all = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    let configuration = json!({"metadata": {"name": "invoice-guard"}, "webhooks": lab.get(&format!("{all}/invoice-guard"))["webhooks"]});
    let _operator = Controller::start(&lab, Duration::from_millis(20), move |api| {
        let exists = |path: &str| api.call("GET", path, &Value::Null).is_ok();
        if !exists(&format!("{all}/invoice-guard")) && exists("/apis/apps/v1/namespaces/guard-system/deployments/guard")
        {
            api.call("POST", all, &configuration);
        }
    });
    lab.extguard("delete namespace/guard-system --include-dependents --yes").exits(0);
    assert!(lab.list(all).is_empty());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_controller_gets_its_lost_account_back() {
    let (lab, _operator, finalized) = installed();
    lab.delete(ACCOUNT);
    lab.delete(DATABASE);
    lab.terminal("why").expect("database/orders").send("\r").finish().exits(1).says("cannot call the API");
    lab.extguard("fix --all --yes").exits(1).says("needs your decision");
    fix(&lab, &check(&lab).finding("finalizer-orphaned"), "--allow-irreversible").exits(0);
    lab.wait_until_gone(DATABASE);
    assert_eq!(finalized.load(Ordering::SeqCst), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_controller_that_is_bound_only_elsewhere_is_lent_rights_until_it_has_finished() {
    let lab = Lab::start();
    lab.scenario(SCENARIO);
    lab.delete(BINDING);
    lab.kubectl(
        "create rolebinding db-operator -n default --clusterrole db-operator --serviceaccount shop:db-operator",
    );
    lab.delete(DATABASE);
    let lent = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/extguard-lent-shop-db-operator";
    let _operator = Controller::start(&lab, Duration::from_millis(200), move |api| {
        if api.call("GET", lent, &Value::Null).is_ok() {
            api.call("PATCH", DATABASE, &json!({"metadata": {"finalizers": null}}));
        }
    });
    fix(&lab, &check(&lab).finding("finalizer-orphaned"), "--allow-irreversible").exits(0).says("Lend");
    assert!(!lab.exists(DATABASE) && !lab.exists(lent));
}
