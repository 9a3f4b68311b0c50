//! Shapes from public incident reports, each judged live and as a file, then really cold-started.

use serde_json::json;

use super::parts::{CONFIGURATIONS, app, assert_no_findings, fix, namespaces, rule, webhook};
use crate::lab::{Lab, items, names, text};

const CNI: &str = "apiVersion: v1
kind: Namespace
metadata: {name: calico-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: calico-system}
spec:
  selector: {matchLabels: {k8s-app: calico-node}}
  template:
    metadata: {labels: {k8s-app: calico-node}}
    spec: {hostNetwork: true, containers: [{name: main, image: images.example/calico}]}
---
";

/// Asserts the severity of the one cycle, or that there is no finding; returns what a real cold start leaves down.
#[track_caller]
fn judge(lab: &Lab, workloads: &str, webhooks: &str, severity: Option<&str>) -> Vec<String> {
    lab.apply(workloads);
    lab.apply(webhooks);
    let file = lab.write("shape.yaml", format!("{workloads}{webhooks}").replace("LAB_CA", &lab.ca().bundle()));
    for source in [String::new(), format!("-f {file}")] {
        let check = lab.extguard(format!("check -o json {source}")).exits((severity == Some("error")).into());
        let report = check.json();
        let found: Vec<_> =
            items(&report["findings"]).iter().map(|each| (each["rule"].as_str(), each["severity"].as_str())).collect();
        assert_eq!(found, Vec::from_iter(severity.map(|each| (Some("cold-start-cycle"), Some(each)))), "{check}");
    }
    let predicted = names(&lab.extguard("coldstart -o json").json()["blocked"]);
    assert_eq!(lab.cold_start(), predicted);
    lab.delete(CONFIGURATIONS);
    predicted
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn pod_webhooks_deadlock_unless_one_of_them_can_start() {
    let lab = Lab::start();
    let workloads = app("one") + &app("two");
    let all_but =
        |name: &str, exempt: &str| webhook(name, json!({"namespaceSelector": namespaces("NotIn", &[exempt])}));
    let each_other = all_but("one", "one") + &all_but("two", "two");
    for webhooks in [webhook("one", json!({})), all_but("one", "kube-system"), each_other] {
        assert_eq!(judge(&lab, &workloads, &webhooks, Some("error")).len(), 2);
        assert_eq!(lab.cold_start(), [""; 0]);
    }
    let mut everything = rule("*", "*", &["*/*"]);
    everything["scope"] = json!("Namespaced");
    let opt_in = json!({"namespaceSelector": {"matchLabels": {"inject": "on"}}, "rules": [everything]});
    assert_eq!(judge(&lab, &workloads, &webhook("one", opt_in), None), [""; 0]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_webhook_that_exempts_itself_but_covers_the_cni_is_a_warning() {
    let lab = Lab::start();
    let workloads = app("one") + CNI;
    let all_but = |exempt: &[&str]| webhook("one", json!({"namespaceSelector": namespaces("NotIn", exempt)}));
    // The stand-in node needs no CNI, which is why the edge is only assumed.
    assert_eq!(judge(&lab, &workloads, &all_but(&["one"]), Some("warning")), [""; 0]);
    assert_eq!(judge(&lab, &workloads, &all_but(&["one", "calico-system"]), None), [""; 0]);

    // With both covered, the best fix frees the CNI too. Outside kube-system that is only a name, so it needs the id.
    lab.apply(&webhook("one", json!({})));
    assert!(!lab.extguard("fix --all --dry-run").exits(0).stdout.contains("k8s-app=calico-node"));
    let cycle = lab.extguard("check -o json").finding("cold-start-cycle");
    lab.extguard(format!("fix {} --yes", text(&cycle["id"]))).exits(0).says("k8s-app=calico-node");
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_fail_closed_webhook_on_leases_is_an_error_that_fix_ends() {
    let lab = Lab::start();
    let on_leases = webhook("one", json!({"rules": [rule("coordination.k8s.io", "*", &["leases"])]}));
    lab.apply(&(app("one") + &app("two")));
    lab.apply(&on_leases);
    lab.extguard("fix --all --yes").exits(0);
    assert_eq!(lab.cold_start(), [""; 0]);
    lab.delete(CONFIGURATIONS);
    assert_eq!(judge(&lab, &(app("one") + &app("two")), &on_leases, Some("error")).len(), 2);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_service_that_cannot_get_its_endpoints_is_a_cycle_while_its_pod_runs() {
    let lab = Lab::start();
    lab.apply(&app("one"));
    lab.apply(&webhook("one", json!({"rules": [rule("discovery.k8s.io", "UPDATE", &["endpointslices"])]})));
    assert_eq!(lab.cold_start(), [""; 0]);
    let check = lab.extguard("check -o json").exits(1);
    assert_eq!(check.rules("error"), ["cold-start-cycle"]);
    let cycle = check.finding("cold-start-cycle");
    assert_eq!(names(&cycle["objects"]), ["service/one/one", "validatingwebhookconfiguration/one"]);
    assert_eq!(cycle["closedNow"], true);
    lab.extguard("fix --all --yes").exits(0);
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn slow_fail_open_webhooks_on_leases_are_a_warning_until_their_timeouts_fit() {
    let lab = Lab::start();
    lab.apply(&(app("one") + &app("two")));
    let on_leases = |name: &str, seconds: u8| {
        let rules = [rule("coordination.k8s.io", "UPDATE", &["leases"])];
        webhook(name, json!({"failurePolicy": "Ignore", "timeoutSeconds": seconds, "rules": rules}))
    };
    lab.apply(&(on_leases("one", 4) + &on_leases("two", 4)));
    assert_no_findings(&lab);
    lab.apply(&on_leases("one", 1).replace("Validating", "Mutating"));
    for option in ["lower the timeout", "exempt the leader Leases"] {
        let check = lab.extguard("check -o json").exits(0);
        assert_eq!(check.rules("warning"), ["lease-webhook-timeout"]);
        fix(&lab, &check.finding("lease-webhook-timeout"), option).exits(0);
        assert_no_findings(&lab);
        lab.extguard("undo --yes").exits(0);
    }
}
