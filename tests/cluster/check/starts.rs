//! Pods that cannot be created, and what else a start needs: `check`, `why` and `coldstart` against the real controllers.

use serde_json::{Value, json};

use super::parts::{app, namespaces, rule, webhook};
use crate::lab::{Lab, items, names, text};

const MISSING_ACCOUNT: &str = include_str!("../../cases/why/check-silent-on-missing-account.yaml");
const DRIVER: &str = include_str!("../../cases/why/pod-security-refuses-the-driver.yaml");
const POLICY: &str = include_str!("../../cases/why/why-down-deployment-says-free.yaml");
const QUOTA: &str = include_str!("../../cases/foresight/quota-refuses-the-replacement.yaml");
const SELF_DELETION: &str = include_str!("../../cases/why/webhook-statefulset-cannot-delete-itself.yaml");
const NO_ELECTION: &str = include_str!("../../cases/foresight/no-leader-election.yaml");

/// Each `start-blocked` finding as `SEVERITY KIND/NAME` of its cause.
fn blockages(lab: &Lab) -> Vec<String> {
    let outline = |finding: &Value| {
        let cause = &finding["objects"][0];
        format!("{} {}/{}", text(&finding["severity"]), text(&cause["kind"]), text(&cause["name"]))
    };
    let mut found: Vec<String> = lab.extguard("check -o json").findings("start-blocked").iter().map(outline).collect();
    found.sort();
    found
}

/// A webhook's backend that runs, in a namespace whose restricted level it would not meet.
fn restrict_a_backend(lab: &Lab) {
    lab.apply(&app("gate"));
    lab.apply(&webhook("gate", json!({"rules": [rule("", "CREATE", &["secrets"])]})));
    lab.kubectl("label namespace gate pod-security.kubernetes.io/enforce=restricted");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_refused_start_is_certain_once_the_cluster_bears_it_out() {
    let lab = Lab::start();
    lab.apply(&[POLICY, MISSING_ACCOUNT, DRIVER, &QUOTA.replace("shop", "rationed")].join("\n---\n"));
    // Admission goes by a quota's status, and the controller that writes it does not run here.
    let status = json!({"status": {"hard": {"requests.memory": "1Gi"}, "used": {"requests.memory": "0"}}});
    lab.patch("/api/v1/namespaces/rationed/resourcequotas/memory/status", &status);
    restrict_a_backend(&lab);
    lab.kubectl("scale deployment/denied -n default --replicas=1");
    assert_eq!(lab.settle(), ["daemonset/storage/csi-node", "deployment/default/denied", "deployment/shop/web"]);

    let mut expected = [
        "warning Namespace/gate",
        "warning Namespace/storage",
        "warning ResourceQuota/memory",
        "warning ServiceAccount/gone",
        "warning ValidatingAdmissionPolicyBinding/need-owner",
    ];
    assert_eq!(blockages(&lab), expected);
    let forecast = lab.extguard("coldstart -o json").exits(1).json();
    assert_eq!(names(&forecast["atRisk"]), ["deployment/gate/gate"]);
    let mut down = names(&forecast["blocked"]);
    down.extend(names(&forecast["atRisk"]));
    down.sort();
    assert_eq!(lab.cold_start(), down);

    expected[0] = "error Namespace/gate";
    lab.wait_until("the refusal is reported", || blockages(&lab) == expected);
    assert_eq!(names(&lab.extguard("coldstart -o json").json()["blocked"]), down);
    for workload in ["daemonset/csi-node -n storage", "deployment/denied -n default", "deployment/web -n rationed"] {
        let why = lab.extguard(format!("why {workload} -o json")).exits(1).json();
        assert_eq!((text(&why["question"]), text(&why["verdict"])), ("start", "stuck"), "{workload}");
    }

    let findings = lab.extguard("check -o json").findings("start-blocked");
    let account = findings.iter().find(|finding| finding["objects"][0]["name"] == "gone").unwrap();
    assert_eq!(account["fixes"][0]["unattended"], false);
    lab.extguard(format!("fix {} --yes", text(&account["id"]))).exits(0);
    // The conditions still quote the refusals, until the controllers try again.
    lab.kubectl("label namespace gate --overwrite pod-security.kubernetes.io/enforce=privileged");
    lab.kubectl("delete resourcequota memory -n rationed");
    assert_eq!(blockages(&lab), [expected[1], expected[4]]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_backend_that_cannot_delete_its_own_pod_is_freed_and_one_at_zero_is_scaled_up() {
    let lab = Lab::start();
    lab.apply(SELF_DELETION);
    assert_eq!(lab.extguard("check -o json").exits(0).rules("warning"), ["cold-start-cycle"]);
    let listed = lab.extguard("webhooks list -o json").exits(0).json();
    let gate = &listed["webhooks"][0];
    assert_eq!((&gate["backend"]["readyReplicas"], items(&gate["backend"]["nodes"]).len()), (&json!(1), 1));
    assert!(gate["certificate"]["expires"].is_string());

    lab.kubectl("delete pod gate-0 -n policy --wait=false");
    // A real kubelet reports that the pod has stopped, and the stand-in does not.
    let stopped = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    lab.patch("/api/v1/namespaces/policy/pods/gate-0/status", &stopped);
    let is_closed = || lab.extguard("check -o json").rules("error") == ["cold-start-cycle"];
    lab.wait_until("the cycle has closed", is_closed);
    let why = lab.extguard("why pod/gate-0 -n policy --stuck-after 1s -o json").exits(1).json();
    assert!(items(&why["rootCauses"]).iter().all(|cause| cause["kind"] != "Node"), "{why}");
    lab.extguard("fix --all --yes").exits(0);
    assert_eq!(lab.workloads_down(), [""; 0]);

    lab.apply(&app("idle"));
    lab.apply(&webhook("idle", json!({"namespaceSelector": namespaces("In", &["default"])})));
    lab.kubectl("scale deployment/idle -n idle --replicas=0");
    lab.wait_until("the outage shows", || !lab.extguard("check -o json").findings("webhook-unavailable").is_empty());
    super::parts::fix_on_request(&lab, "webhook-unavailable", "scale-up", "").exits(0);
    super::parts::assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_control_plane_without_leader_leases_waits_for_none() {
    let lab = Lab::api_only();
    lab.apply(NO_ELECTION);
    // No controller runs here, so the test says that the backend does.
    lab.apply(
        "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: '', port: 8443}],
          metadata: {name: policy, namespace: policy, labels: {kubernetes.io/service-name: policy}},
          endpoints: [{addresses: [198.18.0.2]}]}",
    );
    super::parts::assert_no_findings(&lab);

    let lease =
        "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: kube-scheduler, namespace: kube-system}}";
    let check = lab.extguard(["check", "-o", "json", "--with", &lab.write("lease.yaml", lease)]);
    assert_eq!(check.rules("error"), ["cold-start-cycle"]);
}
