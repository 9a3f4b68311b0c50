//! The shortcuts that large clusters take must give the answers of the long way round.

use serde_json::{Value, json};

use crate::program::{Folder, items, text};

fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    let labels = json!({"app": name, "tier": "web"});
    let pod = json!({"containers": [{"name": "main", "image": "images.example/main"}]});
    let spec =
        json!({"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

fn service(namespace: &str, selector: Value) -> Value {
    let spec = json!({"selector": selector, "ports": [{"port": 443}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": namespace, "name": "gate"}, "spec": spec})
}

/// On every pod, and served by the Service `gate` of this namespace.
fn webhook(namespace: &str) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": namespace},
        "webhooks": [{
            "name": format!("{namespace}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"service": {"namespace": namespace, "name": "gate"}}, "rules": [rule],
        }],
    })
}

/// Namespaces `t0`, `t1` and so on, each with a webhook's backend. `adapt` is given each number and webhook.
fn tenants(count: usize, adapt: impl Fn(usize, &mut Value)) -> Vec<Value> {
    let mut objects = Vec::new();
    for number in 0..count {
        let name = format!("t{number}");
        let mut configuration = webhook(&name);
        adapt(number, &mut configuration["webhooks"][0]);
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": name}}});
        objects.extend([
            namespace,
            configuration,
            workload("Deployment", &name, "gate"),
            service(&name, json!({"app": "gate"})),
        ]);
    }
    objects
}

fn cycles(objects: &[Value]) -> Vec<Value> {
    let dump: Vec<String> = objects.iter().map(Value::to_string).collect();
    let run = Folder::with(&[("dump.json", dump.join("\n"))]).run("check -f dump.json -o json --rule cold-start-cycle");
    items(&run.exits(1).json()["findings"]).to_vec()
}

/// Its Deployments and StatefulSets.
fn members(cycle: &Value) -> Vec<String> {
    let workloads = items(&cycle["objects"]).iter().filter(|object| object["group"] == "apps");
    workloads.map(|object| format!("{}/{}", text(&object["namespace"]), text(&object["name"]))).collect()
}

fn exemption_by_condition(cycle: &Value) -> Option<&str> {
    items(&cycle["fixes"]).iter().find(|fix| fix["kind"] == "exempt-write").map(|fix| text(&fix["summary"]))
}

#[test]
fn a_service_finds_its_workload_among_many() {
    for (selector, backend) in [
        (json!({"app": "a7", "tier": "web"}), "crowd/a7"),
        (json!({"app": "a7", "pod-template-hash": "5c689d88bb"}), "crowd/a7"),
        (json!({"statefulset.kubernetes.io/pod-name": "store-0"}), "crowd/store"),
    ] {
        let mut objects: Vec<Value> =
            (0..20).map(|number| workload("Deployment", "crowd", &format!("a{number}"))).collect();
        objects.extend([workload("StatefulSet", "crowd", "store"), service("crowd", selector), webhook("crowd")]);
        assert_eq!(cycles(&objects).iter().map(members).collect::<Vec<_>>(), [[backend]]);
    }
}

#[test]
fn a_webhook_that_namespaces_opt_into_meets_exactly_those() {
    let selectors = [
        json!({"matchLabels": {"team": "t1"}}),
        json!({"matchExpressions": [{"key": "team", "operator": "In", "values": ["none", "t0"]}]}),
        json!({"matchLabels": {"team": "t2", "unset": "yes"}}),
        json!({"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["t0", "t1", "t2"]}]}),
    ];
    let found = cycles(&tenants(4, |number, webhook| webhook["namespaceSelector"] = selectors[number].clone()));
    assert_eq!(found.iter().map(members).collect::<Vec<_>>(), [vec!["t0/gate", "t1/gate"], vec!["t3/gate"]]);
    assert!(found.iter().all(|cycle| exemption_by_condition(cycle).is_some()));
}

#[test]
fn webhooks_that_all_block_each_other_keep_half_of_their_checks() {
    let found = cycles(&tenants(4, |_, _| {}));
    assert_eq!(exemption_by_condition(&found[0]).unwrap().split("; ").count(), 4 + 3 + 2 + 1);
}

#[test]
fn no_fix_gives_a_webhook_more_conditions_than_the_server_accepts() {
    let with_conditions = |count: usize| {
        let conditions: Value =
            (0..count).map(|number| json!({"name": format!("c{number}"), "expression": "true"})).collect();
        cycles(&tenants(2, |_, webhook| webhook["matchConditions"] = conditions.clone())).remove(0)
    };
    assert!(exemption_by_condition(&with_conditions(62)).is_some());
    let crowded = with_conditions(63);
    assert_eq!(exemption_by_condition(&crowded), None);
    assert!(!items(&crowded["fixes"]).is_empty());
}
