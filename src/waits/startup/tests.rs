//! What the real control plane cannot show, or only slowly. The rest is compared with real cold starts.

use serde_json::{Value, json};

use super::*;
use crate::fixture;
use crate::graph::{Goal, Node, State};
use crate::model::{Origin, Snapshot, kinds};
use crate::waits::{Inputs, Scenario, Start, Waits};

fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> String {
    let mut value = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "ns"}});
    json_patch::merge(&mut value, &fields);
    format!("{value}\n---\n")
}

fn workload(name: &str, image: &str, pod: Value) -> String {
    let mut spec = json!({"containers": [{"name": "main", "image": image}]});
    json_patch::merge(&mut spec, &pod);
    let labels = json!({"app": name});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

fn service(name: &str, fields: Value) -> String {
    let mut all = json!({"spec": {"selector": {"app": name}, "ports": [{"port": 443}]}});
    json_patch::merge(&mut all, &fields);
    object("v1", "Service", name, all)
}

/// A webhook on pod creation, with its backend.
fn gate(fields: Value) -> String {
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]);
    let mut entry =
        json!({"name": "gate", "rules": rules, "clientConfig": {"service": {"name": "gate", "namespace": "ns"}}});
    json_patch::merge(&mut entry, &fields);
    let fields = json!({"metadata": {"namespace": null}, "webhooks": [entry]});
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gate", fields)
        + &service("gate", json!({}))
        + &workload("gate", "gate", json!({}))
}

fn state_in(snapshot: &Snapshot, registries: &[RegistryHost], name: &str) -> State {
    fixture::analyse(snapshot, |context| {
        let start = Waits::of(&Inputs { registries, ..context.inputs() }, &Scenario::ColdStart, Start::Everywhere);
        start
            .solution
            .state(start.graph.find(&Node::new(&kinds::DEPLOYMENT.object("ns", name), Goal::RUNNING)).unwrap())
    })
}

fn state(manifests: &str, name: &str) -> State {
    state_in(&fixture::snapshot(manifests), &[], name)
}

#[test]
fn a_registry_that_serves_its_own_image_is_found_by_every_address() {
    let fields = json!({
        "metadata": {"annotations": {"external-dns.alpha.kubernetes.io/hostname": "a.example., *.wild.example"}},
        "spec": {"clusterIP": "10.0.0.1", "externalIPs": ["192.0.2.1"], "ports": [{"port": 443, "nodePort": 30500}]},
        "status": {"loadBalancer": {"ingress": [{"hostname": "lb.example"}]}},
    });
    let paths =
        |path: &str, name: &str| json!({"path": path, "backend": {"service": {"name": name, "port": {"number": 443}}}});
    let rules = json!([{"host": "in.example", "http": {"paths": [paths("/", "portal"), paths("/v2", "registry")]}}]);
    let cluster = service("registry", fields)
        + &object("networking.k8s.io/v1", "Ingress", "in", json!({"spec": {"rules": rules}}));
    let with_host = |host: &str| cluster.clone() + &workload("registry", &format!("{host}/registry:2"), json!({}));
    let certain = ["registry.ns.svc", "registry.ns.svc.cluster.local:5000", "10.0.0.1", "192.0.2.1:443", "lb.example"];
    for host in certain.into_iter().chain(["A.example", "x.wild.example", "in.example", "localhost:30500"]) {
        assert_eq!(state(&with_host(host), "registry"), State::Blocked, "{host}");
    }
    for host in ["registry.ns:443", "some-node.example:30500"] {
        assert_eq!(state(&with_host(host), "registry"), State::AtRisk, "{host}");
    }
    for host in ["b.example", "localhost:30501", "registry", "docker.io"] {
        assert_eq!(state(&with_host(host), "registry"), State::Free, "{host}");
    }
    let told = ["docker.io=ns/registry".parse().unwrap()];
    assert_eq!(state_in(&fixture::snapshot(&with_host("library")), &told, "registry"), State::Blocked);
    let never = json!({"containers": [{"name": "main", "image": "a.example/registry", "imagePullPolicy": "Never"}]});
    assert_eq!(state(&(cluster + &workload("registry", "", never)), "registry"), State::Free);
}

#[test]
fn a_url_is_followed_only_to_a_service_that_is_here() {
    let by_url = |url: &str| state(&gate(json!({"clientConfig": {"service": null, "url": url}})), "gate");
    assert_eq!(by_url("https://gate.ns.svc:443/check"), State::Blocked);
    assert_eq!(by_url("https://gate.shoot--a--b.svc/check"), State::Free);
    assert_eq!(by_url("https://hooks.example/check"), State::Free);
}

#[test]
fn what_cannot_be_decided_is_assumed() {
    let breakglass = "!authorizer.group('').resource('pods').check('breakglass').allowed()";
    assert_eq!(
        state(&gate(json!({"matchConditions": [{"name": "a", "expression": breakglass}]})), "gate"),
        State::AtRisk
    );

    let opt_out = json!({"namespaceSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}});
    let mut snapshot = fixture::snapshot(&gate(opt_out));
    assert_eq!(state_in(&snapshot, &[], "gate"), State::Blocked);
    snapshot.coverage.origin = Origin::Files;
    assert_eq!(state_in(&snapshot, &[], "gate"), State::AtRisk);
}

#[test]
fn dns_and_node_registration_are_assumed_edges() {
    let not_itself =
        json!({"objectSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["gate"]}]}});
    assert_eq!(state(&gate(not_itself.clone()), "gate"), State::Free);
    assert_eq!(state(&(gate(not_itself) + &workload("coredns", "dns", json!({}))), "gate"), State::AtRisk);
    let on_nodes =
        json!({"rules": [{"apiGroups": [""], "apiVersions": ["*"], "operations": ["*"], "resources": ["nodes"]}]});
    assert_eq!(state(&gate(on_nodes), "gate"), State::AtRisk);
}

#[test]
fn a_service_comes_back_only_with_pods_that_do() {
    let behind = |owners: Value| {
        let pod =
            object("v1", "Pod", "p", json!({"metadata": {"labels": {"app": "registry"}, "ownerReferences": owners}}));
        state(&(pod + &service("registry", json!({})) + &workload("web", "registry.ns.svc/web", json!({}))), "web")
    };
    let owner = |api_version: &str, kind: &str| json!([{"apiVersion": api_version, "kind": kind, "name": "o", "controller": true}]);
    assert_eq!(behind(json!([])), State::Blocked);
    assert_eq!(behind(owner("v1", "Node")), State::Free);
    assert_eq!(behind(owner("sets.example/v1", "CloneSet")), State::Free);
}

#[test]
fn a_cycle_of_images_alone_gets_advice_and_no_fix() {
    let manifests = service("registry", json!({})) + &workload("registry", "registry.ns.svc/registry", json!({}));
    let findings = fixture::check(&fixture::snapshot(&manifests));
    assert_eq!(
        findings.iter().map(|each| (each.rule, each.fixes.len(), each.advice.len())).collect::<Vec<_>>(),
        [("cold-start-cycle", 0, 1)]
    );
}

#[test]
fn two_closed_cycles_each_keep_their_fixes_and_hide_the_outages_that_they_cause() {
    let closed = |name: &str| {
        let observed = json!({"metadata": {"uid": "1"}});
        let slice = json!({"metadata": {"labels": {"kubernetes.io/service-name": "gate"}}});
        let api = json!({"metadata": {"namespace": null}, "spec": {"service": {"name": "gate", "namespace": "ns"}}});
        let manifests = gate(json!({"objectSelector": {"matchLabels": {"app": "gate"}}}))
            + &service("gate", observed)
            + &object("discovery.k8s.io/v1", "EndpointSlice", "gate", slice)
            + &object("apiregistration.k8s.io/v1", "APIService", "v1.gate", api);
        manifests.replace("gate", name)
    };
    let findings = fixture::check(&fixture::snapshot(&(closed("one") + &closed("two"))));
    let found: Vec<_> = findings.iter().map(|each| (each.rule, each.closed_now, each.fixes.len() > 1)).collect();
    assert_eq!(found, [("cold-start-cycle", Some(true), true); 2]);
}
