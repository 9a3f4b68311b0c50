//! What a start needs beyond its template's webhooks, and what refuses it.

use serde_json::Value;

use crate::fixtures::Fixture;
use crate::program::{items, text};

const SIDECAR: &str = "cases/foresight/injected-sidecar-image";
const QUOTA: &str = "cases/foresight/quota-refuses-the-replacement";
const DRIVER: &str = "cases/why/pod-security-refuses-the-driver";
const TIMEOUTS: &str = "cases/foresight/open-webhooks-outlast-the-request";
const NOTHING: [&str; 0] = [];

fn findings(fixture: &Fixture) -> Vec<Value> {
    items(&fixture.run("check -o json").json()["findings"]).to_vec()
}

/// Each finding as `SEVERITY RULE`.
fn outline(fixture: &Fixture) -> Vec<String> {
    findings(fixture).iter().map(|each| format!("{} {}", text(&each["severity"]), text(&each["rule"]))).collect()
}

fn names(references: &Value) -> Vec<&str> {
    items(references).iter().map(|reference| text(&reference["name"])).collect()
}

fn forecast(fixture: &Fixture, list: &str) -> Vec<String> {
    fixture.run("coldstart -o json").column(list, "name")
}

#[test]
fn an_image_that_only_the_live_pod_has_is_followed() {
    assert_eq!(forecast(&Fixture::named(SIDECAR), "atRisk"), ["registry"]);
    let outside = Fixture::named(SIDECAR).replacing("registry.infra.svc/agent", "images.example/agent");
    assert_eq!(outline(&outside), NOTHING);
}

#[test]
fn a_service_leads_to_the_workload_of_a_pod_that_labelled_itself_or_is_a_slices_target() {
    let case = || Fixture::named("cases/foresight/service-selects-runtime-label");
    for fixture in [case(), case().replacing("selector: {role: leader}, ", "")] {
        assert_eq!(outline(&fixture), ["error cold-start-cycle"]);
        assert_eq!(forecast(&fixture, "blocked"), ["gate"]);
    }
}

#[test]
fn a_webhook_on_a_write_that_a_start_may_need_is_a_warning_with_an_exemption() {
    for (case, workload, guarded, other) in [
        ("foresight/node-update-webhook", "node-labels", "[UPDATE]", "[DELETE]"),
        ("foresight/apiserver-start-needs-webhook", "rbac-guard", "[CREATE, UPDATE]", "[DELETE]"),
        ("why/webhook-statefulset-cannot-delete-itself", "gate", "[DELETE]", "[UPDATE]"),
    ] {
        let fixture = Fixture::named(&format!("cases/{case}"));
        assert_eq!(outline(&fixture), ["warning cold-start-cycle"], "{case}");
        let finding = &findings(&fixture)[0];
        assert_eq!(names(&finding["objects"])[0], workload);
        assert_eq!(finding["fixes"][0]["kind"], "exempt-write", "{case}");
        assert_eq!(outline(&fixture.replacing(guarded, other)), NOTHING, "{case}");
    }
}

#[test]
fn the_exemption_for_a_tunnelled_webhook_covers_the_agents_and_the_finding_keeps_its_id() {
    let case = || Fixture::named("cases/foresight/konnectivity-agent-behind-webhook");
    let finding = &findings(&case())[0];
    assert!(names(&finding["objects"]).contains(&"konnectivity-agent"));
    let summary = text(&finding["fixes"][0]["summary"]);
    assert!(summary.contains("konnectivity-agent") && summary.contains("kube-dns"), "{summary}");

    let without_tunnel = &findings(&case().replacing("konnectivity-agent", "other-agent"))[0];
    assert_eq!(names(&without_tunnel["affected"]), ["other-agent"]);
    assert_eq!(finding["id"], without_tunnel["id"]);
}

#[test]
fn only_a_plugin_on_the_host_network_is_taken_for_the_pod_network() {
    let case = || Fixture::named("cases/foresight/chained-cni-taken-for-pod-network");
    assert_eq!(outline(&case()), NOTHING);
    let on_host = case().replacing("spec: {volumes:", "spec: {hostNetwork: true, volumes:");
    assert_eq!(outline(&on_host), ["warning cold-start-cycle"]);
}

#[test]
fn webhooks_that_fail_open_are_reported_once_their_timeouts_outlast_the_request() {
    let fixture = Fixture::named(TIMEOUTS);
    assert_eq!(outline(&fixture), ["warning webhook-timeout"]);
    assert_eq!(findings(&fixture)[0]["fixes"][0]["kind"], "lower-timeout");
    assert_eq!(outline(&Fixture::named(TIMEOUTS).replacing("timeoutSeconds: 10", "timeoutSeconds: 3")), NOTHING);
    assert_eq!(outline(&Fixture::named(TIMEOUTS).replacing("kind: Mutating", "kind: Validating")), NOTHING);
}

#[test]
fn a_quota_blocks_only_pods_that_nothing_gives_a_request() {
    assert_eq!(outline(&Fixture::named(QUOTA)), ["warning start-blocked"]);
    assert_eq!(forecast(&Fixture::named(QUOTA), "blocked"), ["web"]);
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: r, namespace: shop},
        spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}\n---";
    for (from, to) in [
        ("name: main,", "name: main, resources: {limits: {memory: 1Mi}},"),
        ("# stage", range),
        ("spec: {hard:", "spec: {scopes: [Terminating], hard:"),
        ("requests.memory", "requests.storage"),
    ] {
        assert_eq!(outline(&Fixture::named(QUOTA).replacing(from, to)), NOTHING, "{to}");
    }
}

#[test]
fn pod_security_is_a_risk_until_the_cluster_bears_it_out() {
    assert_eq!(outline(&Fixture::named(DRIVER)), ["warning start-blocked"]);
    assert_eq!(forecast(&Fixture::named(DRIVER), "atRisk"), ["csi-node"]);
    assert_eq!(outline(&Fixture::named(DRIVER).replacing("enforce: baseline", "warn: baseline")), NOTHING);

    let plain = || Fixture::named(DRIVER).replacing("privileged: true", "runAsNonRoot: true");
    assert_eq!(outline(&plain()), NOTHING);
    let restricted = || plain().replacing("enforce: baseline", "enforce: restricted");
    assert_eq!(outline(&restricted()), ["warning start-blocked"]);
    let hardened = "runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, \
                    seccompProfile: {type: RuntimeDefault}";
    assert_eq!(outline(&restricted().replacing("runAsNonRoot: true", hardened)), NOTHING);
}

#[test]
fn a_namespace_that_is_overdue_is_named_while_the_deletion_of_its_content_is_still_young() {
    let case = || Fixture::named("cases/why/namespace-older-than-its-contents-deletion");
    assert_eq!(outline(&case()), ["info deletion-waiting"]);
    assert_eq!(names(&findings(&case())[0]["objects"]), ["late"]);
    assert_eq!(outline(&case().replacing("11:59:59", "11:50:00")), ["warning finalizer-orphaned"]);
}
