//! Which fixes are offered, how they are classed, and which of them `fix --all` takes.

mod tenants;

use serde_json::{Value, json};

use crate::program::{Folder, items, repository, text};

/// The objects of a whole cluster.
#[derive(Clone)]
struct Cluster(Vec<Value>);

impl Cluster {
    fn read(name: &str) -> Cluster {
        let yaml = std::fs::read_to_string(repository().join(format!("tests/{name}.yaml"))).unwrap();
        Cluster(Vec::new()).with(&yaml.replace("LAB_CA", "''"))
    }

    fn case(name: &str) -> Cluster {
        Cluster::read(&format!("cases/harm/{name}"))
    }

    fn seed() -> Cluster {
        Cluster::read("scenarios/hibernated-seed")
    }

    /// The seed after hibernation: nothing serves, and the one pod that is admitted cannot pull its image.
    fn stuck_seed() -> Cluster {
        Cluster::seed().without_endpoints().and(waiting_pod("garden", "reg.seed.example/resource-manager:dev"))
    }

    fn with(mut self, yaml: &str) -> Cluster {
        self.0.extend(serde_saphyr::from_multiple::<Value>(yaml).unwrap());
        self
    }

    fn and(mut self, object: Value) -> Cluster {
        self.0.push(object);
        self
    }

    /// Merges a patch into every object of this kind and name.
    fn patch(mut self, kind: &str, name: &str, patch: Value) -> Cluster {
        for object in self.0.iter_mut().filter(|each| each["kind"] == kind && each["metadata"]["name"] == name) {
            json_patch::merge(object, &patch);
        }
        self
    }

    /// As a server shows the Services when none has a ready pod.
    fn without_endpoints(mut self) -> Cluster {
        let mut slices = Vec::new();
        for service in self.0.iter_mut().filter(|each| each["kind"] == "Service") {
            service["metadata"]["resourceVersion"] = json!("1");
            let name = &service["metadata"]["name"];
            let labels = json!({"kubernetes.io/service-name": name});
            let metadata = json!({"name": name, "namespace": service["metadata"]["namespace"], "labels": labels});
            slices.push(json!({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata}));
        }
        self.0.extend(slices);
        self
    }

    fn run(&self, args: &str) -> Value {
        Folder::with(&[("in.json", list(&self.0))]).run(&format!("{args} -f in.json --complete -o json")).json()
    }

    #[track_caller]
    fn finding(&self, rule: &str) -> Value {
        let report = self.run("check");
        let found: Vec<&Value> = items(&report["findings"]).iter().filter(|each| each["rule"] == rule).collect();
        assert_eq!(found.len(), 1, "{report:#}");
        found[0].clone()
    }

    /// The kubectl commands that stand for `fix --all`.
    fn unattended(&self) -> Vec<String> {
        commands(&self.run("fix --all"))
    }

    #[track_caller]
    fn assert_left_alone(&self) {
        assert_eq!(self.unattended(), [""; 0]);
    }
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn commands(report: &Value) -> Vec<String> {
    let lines = items(&report["commands"]).iter().map(|line| text(line).to_owned());
    lines.filter(|line| line.contains("kubectl ")).collect()
}

fn kinds(finding: &Value) -> Vec<&str> {
    items(&finding["fixes"]).iter().map(|fix| text(&fix["kind"])).collect()
}

#[track_caller]
fn fix<'a>(finding: &'a Value, kind: &str) -> &'a Value {
    let found = items(&finding["fixes"]).iter().find(|fix| fix["kind"] == kind);
    found.unwrap_or_else(|| panic!("no fix is of kind {kind} in {finding:#}"))
}

#[track_caller]
fn assert_says(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "no {words:?} in {value:#}");
}

fn waiting_pod(namespace: &str, image: &str) -> Value {
    let status = json!({"name": "main", "image": image, "state": {"waiting": {"reason": "ImagePullBackOff"}}});
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "waiting", "namespace": namespace, "resourceVersion": "1"},
        "spec": {"containers": [{"name": "main", "image": image}]}, "status": {"containerStatuses": [status]},
    })
}

#[test]
fn a_deny_for_a_missing_parameter_is_overridden_only_on_request() {
    let cluster = Cluster::case("fix-all-disables-policy");
    cluster.assert_left_alone();
    assert_eq!(fix(&cluster.finding("policy-parameter-missing"), "allow-missing-parameter")["safety"], "irreversible");
}

#[test]
fn a_tenants_annotation_earns_no_exemption_even_when_the_tenants_own_pods_fail() {
    let cluster = Cluster::case("fix-all-exempts-tenant");
    cluster.assert_left_alone();
    let cycle = cluster.finding("cold-start-cycle");
    assert_says(&fix(&cycle, "exempt-write")["needsDecision"], "service/mirror (team)");
    assert_says(&fix(&cycle, "exempt-write")["sideEffects"], "anyone who may create pods in namespace team");

    let down = cluster.without_endpoints();
    down.clone().and(waiting_pod("team", "registry.example/gate:1")).assert_left_alone();
    down.and(waiting_pod("policy", "elsewhere.example/other:1")).assert_left_alone();
}

#[test]
fn a_registry_is_exempted_unattended_once_pods_fail_to_pull_from_it_or_the_user_names_it() {
    Cluster::seed().assert_left_alone();
    Cluster::seed().without_endpoints().assert_left_alone();
    let exemption = Cluster::stuck_seed().unattended();
    assert!(exemption.len() == 1 && exemption[0].contains("matchConditions"), "{exemption:?}");
    assert_eq!(commands(&Cluster::seed().run("fix --all --registry reg.seed.example=registry/registry")), exemption);

    let container = json!({"name": "manager", "image": "registry.registry.svc:5000/resource-manager"});
    let by_name = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    assert_eq!(Cluster::seed().patch("Deployment", "gardener-resource-manager", by_name).unattended(), exemption);
}

#[test]
fn a_tenant_cannot_stand_in_for_a_registry_that_is_really_down() {
    let impostor = "
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: team}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: team}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: images.example/web}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: team}
spec: {rules: [{host: reg.seed.example}], defaultBackend: {service: {name: web, port: {number: 80}}}}";
    let image = "reg.seed.example/resource-manager:dev";
    let cluster = Cluster::seed().with(impostor).without_endpoints().and(waiting_pod("garden", image));
    assert_says(&cluster.finding("cold-start-cycle")["objects"], "team");
    cluster.assert_left_alone();
}

#[test]
fn the_pod_network_is_exempted_unattended_only_in_kube_system() {
    for (namespace, is_exempted) in [("kube-system", true), ("team", false)] {
        let network = format!(
            "apiVersion: apps/v1
kind: DaemonSet
metadata: {{name: calico-node, namespace: {namespace}}}
spec:
  selector: {{matchLabels: {{app: network}}}}
  template: {{metadata: {{labels: {{app: network}}}}, spec: {{containers: [{{name: c, image: images.example/c}}]}}}}
---
{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}"
        );
        let writes = Cluster::case("fix-offers-openshift-run-level").with(&network).unattended();
        assert_eq!((writes.len(), writes[0].contains("network")), (1, is_exempted), "{writes:?}");
    }
}

#[test]
fn nothing_is_pointed_at_a_namesake_or_removed_beside_one_unattended() {
    let cluster = Cluster::case("fix-all-repoints-at-tenant");
    cluster.assert_left_alone();
    let webhook = cluster.finding("webhook-unavailable");
    assert_says(&fix(&webhook, "repoint")["sideEffects"], "whoever runs service/gate (team)");
    assert_says(&fix(&webhook, "remove-webhook")["needsDecision"], "service/gate (team)");
    assert_says(&fix(&cluster.finding("apiservice-unavailable"), "repoint")["sideEffects"], "does not verify");

    let alone = cluster.patch("Service", "gate", json!({"metadata": {"name": "other"}})).unattended();
    assert!(alone.iter().any(|line| line.contains("delete validatingwebhookconfiguration")), "{alone:?}");
}

#[test]
fn a_repointed_webhook_gets_its_bundle_from_the_new_namespace_or_is_not_repointed() {
    let cluster = Cluster::case("repoint-leaves-empty-bundle");
    cluster.assert_left_alone();
    let finding = cluster.finding("webhook-unavailable");
    assert_eq!(kinds(&finding), ["repoint", "remove-webhook"]);
    let plan = cluster.run(&format!("fix {}", text(&finding["id"])));
    assert_says(&plan["commands"], "tools/policy-gate");
    assert_says(&plan["commands"], "/webhooks/0/clientConfig/service/namespace");

    let uninjected =
        cluster.patch("ValidatingWebhookConfiguration", "policy-gate", json!({"metadata": {"annotations": null}}));
    uninjected.assert_left_alone();
    let finding = uninjected.finding("webhook-unavailable");
    assert_eq!(kinds(&finding), ["remove-webhook"]);
    assert_says(&finding["advice"], "service/policy-gate (tools)");
}

#[test]
fn a_stopped_operator_is_woken_only_on_request_and_before_any_finalizer_is_stripped() {
    let deleted = json!({"metadata": {"uid": "u1", "deletionTimestamp": "2026-01-01T00:00:00Z"}});
    let flux = json!({"kustomize.toolkit.fluxcd.io/name": "ops", "kustomize.toolkit.fluxcd.io/namespace": "flux"});
    let cluster = Cluster::case("fix-all-wakes-paused-operator").patch("Database", "prod", deleted);
    let cluster = cluster.patch("Deployment", "op", json!({"metadata": {"uid": "u2", "labels": flux}}));
    cluster.assert_left_alone();
    let finding = cluster.finding("finalizer-orphaned");
    assert_eq!(kinds(&finding), ["scale-up", "remove-finalizer"]);
    assert_eq!(fix(&finding, "scale-up")["safety"], "irreversible");
}

#[test]
fn a_lost_namespace_comes_back_only_on_request_and_under_pod_security() {
    let cluster = Cluster::case("stranded-fix-drops-pod-security");
    cluster.assert_left_alone();
    let finding = cluster.finding("object-stranded");
    let recreate = fix(&finding, "recreate-namespace");
    assert_eq!(recreate["safety"], "irreversible");
    assert_says(&recreate["sideEffects"], "labels and annotations are lost");
    assert_says(&recreate["sideEffects"], "rolebinding/dev (left)");
    assert_says(&cluster.run(&format!("fix {}", text(&finding["id"])))["commands"], "restricted");
}

#[test]
fn a_label_says_what_it_switches_off_and_an_edit_who_puts_it_back() {
    let cycle = Cluster::case("fix-offers-openshift-run-level").finding("cold-start-cycle");
    assert_says(&fix(&cycle, "label-namespace")["sideEffects"], "SecurityContextConstraints");
    assert_says(&fix(&cycle, "exempt-write")["sideEffects"], "the add-on manager");
    for each in items(&cycle["fixes"]) {
        assert_eq!(
            each["unattended"],
            each["kind"] == "exempt-write" || each["kind"] == "exempt-namespace",
            "{each:#}"
        );
        assert_says(&each["sideEffects"], "anyone");
    }
}

#[test]
fn a_namespace_on_a_cluster_scoped_parameter_is_dropped_and_not_forgiven() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-node-critical}, value: 1}";
    let cluster = Cluster::case("policy-parameter-namespace-on-cluster-kind");
    // Without the parameter the server would go on refusing.
    assert_eq!(kinds(&cluster.finding("policy-parameter-missing")), [""; 0]);

    let cluster = cluster.with(class);
    assert_eq!(kinds(&cluster.finding("policy-parameter-missing")), ["drop-parameter-namespace"]);
    let allow = json!({"spec": {"paramRef": {"parameterNotFoundAction": "Allow"}}});
    let forgiving = cluster.patch("ValidatingAdmissionPolicyBinding", "wrongscope", allow);
    assert_eq!(forgiving.finding("policy-parameter-missing")["severity"], "error");
}

#[test]
fn an_api_that_is_down_with_the_cycle_does_not_cost_it_its_lasting_fixes() {
    let api = "
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.meter.example.com, uid: u1}
spec: {group: meter.example.com, version: v1, service: {name: gate, namespace: gate, port: 8443}}
status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]}";
    let healthy = Cluster::case("lasting-fixes-vanish-with-conversion");
    let before = healthy.finding("cold-start-cycle");
    let stuck = healthy.with(api).without_endpoints();
    assert_eq!(kinds(&stuck.finding("cold-start-cycle")), [kinds(&before), vec!["open-webhook"]].concat());
    assert_eq!(stuck.unattended().len(), 1);
    assert!(!stuck.finding("cold-start-cycle")["fixes"].to_string().contains("uncovers"));

    // A fault of the API's own was hidden by the outage, and is no fault of the fix.
    let wrong_port = stuck.patch("APIService", "v1.meter.example.com", json!({"spec": {"service": {"port": 1}}}));
    let cycle = wrong_port.finding("cold-start-cycle");
    assert_says(&fix(&cycle, "exempt-write")["sideEffects"], "uncovers apiservice-unavailable");
}

#[test]
fn an_extension_that_lost_an_object_is_not_told_to_upgrade_it_away() {
    let finding = Cluster::case("olm-loser-advice-and-effect").finding("ownership-conflict");
    assert_says(&finding["message"], "upgrading ClusterExtension/a to a bundle without this object deletes");
    assert_says(&finding["details"], "deleting ClusterExtension/b deletes it");
    assert_says(&finding["advice"], "an upgrade to a bundle without it would delete it");
}

#[test]
fn a_leftover_is_removed_unattended_despite_an_annotation_that_is_not_saved_but_not_despite_a_field() {
    let leftover = Cluster::case("repoint-leaves-empty-bundle");
    let leftover = leftover.patch("Service", "policy-gate", json!({"metadata": {"name": "other"}}));
    let link = json!({"metadata": {"annotations": {"example.com/board": "https://grafana.example/d?orgId=1"}}});
    let mut leftover = leftover.patch("ValidatingWebhookConfiguration", "policy-gate", link);
    let finding = leftover.finding("webhook-unavailable");
    let removal = fix(&finding, "remove-webhook");
    assert_eq!(removal["unattended"], true);
    assert_says(&removal["sideEffects"], "without its annotation example.com/board,");

    let configuration = leftover.0.last_mut().unwrap();
    configuration["webhooks"][0]["clientConfig"]["url"] = json!("https://host/token");
    let finding = leftover.finding("webhook-unavailable");
    let removal = fix(&finding, "remove-webhook");
    assert_says(&removal["sideEffects"], "webhooks.clientConfig.url");
    assert!(!text(&removal["summary"]).contains("saved"));
    leftover.assert_left_alone();
}

#[test]
fn credentials_in_the_servers_address_are_not_printed() {
    let run = Folder::new().run("check --timeout 2s -s https://me:CANARY@127.0.0.1:1/CANARY?t=CANARY").exits(2);
    assert!(run.stderr.contains("127.0.0.1:1") && !run.stderr.contains("CANARY"), "{}", run.stderr);
}
