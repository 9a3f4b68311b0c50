//! The objects of a large cluster: teams with ten applications each, custom kinds, and webhooks.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub const DEFINITIONS: usize = 100;
pub const WEBHOOKS: usize = 200;
pub const PER_APP: usize = 20;
pub const PER_TEAM: usize = 10 * PER_APP;

/// Stores an object in a collection, and returns it with its uid.
type Create<'a> = dyn FnMut(&str, Value) -> Value + 'a;

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

fn create(store: &mut Create, api_version: &str, kind: &str, namespace: &str, name: &str, fields: Value) -> Value {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let within = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    let collection = format!("/{root}/{api_version}{within}/{}s", kind.to_lowercase());
    store(&collection, object(api_version, kind, namespace, name, fields))
}

fn group(kind: usize) -> String {
    format!("g{}.example.com", kind / 10)
}

pub fn definition(number: usize) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({"spec": {
        "group": group(number), "scope": "Namespaced",
        "names": {"plural": format!("thing{number}s"), "kind": format!("Thing{number}")},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        &format!("thing{number}s.{}", group(number)),
        spec,
    )
}

/// Each ConfigMap holds `data_bytes`, and each Secret twice as many.
pub fn team(number: usize, data_bytes: usize, store: &mut Create) {
    let (namespace, mut dice) = (&format!("team-{number}"), Rng::with_seed(number as u64));
    let labels = json!({"metadata": {"labels": {"gate": (number % WEBHOOKS).to_string()}}});
    create(store, "v1", "Namespace", "", namespace, labels);
    create(store, "v1", "ServiceAccount", namespace, "default", json!({}));
    for app in 0..PER_TEAM / PER_APP {
        let name = format!("app-{app}");
        serve(namespace, &name, 6, &mut dice, store);
        for copy in 0..3 {
            let data = json!({"data": {"text": noise(&mut dice, data_bytes)}});
            create(store, "v1", "ConfigMap", namespace, &format!("{name}-{copy}"), data);
        }
        for copy in 0..2 {
            let data = json!({"data": {"key": noise(&mut dice, 2 * data_bytes)}});
            create(store, "v1", "Secret", namespace, &format!("{name}-{copy}"), data);
        }
        for copy in 0..6 {
            let kind = dice.usize(..DEFINITIONS);
            let spec: Map<String, Value> =
                (0..20).map(|n| (format!("field{n}"), noise(&mut dice, 48).into())).collect();
            let (version, name) = (format!("{}/v1", group(kind)), format!("{name}-{copy}"));
            create(store, &version, &format!("Thing{kind}"), namespace, &name, json!({"spec": spec}));
        }
    }
}

/// A Deployment with its ReplicaSet, its pods and a Service.
fn serve(namespace: &str, name: &str, replicas: usize, dice: &mut Rng, store: &mut Create) {
    let labels = json!({"app": name});
    let env: Vec<Value> = (0..12).map(|n| json!({"name": format!("SETTING_{n}"), "value": noise(dice, 32)})).collect();
    let pod = json!({"containers": [{"name": "main", "image": format!("images.example/{name}:1"), "env": env}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    let under = |owner: &Value, spec: &Value| {
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        let reference =
            json!({"apiVersion": "apps/v1", "kind": owner["kind"], "name": name, "uid": uid, "controller": true});
        json!({"metadata": {"labels": labels, "ownerReferences": [reference]}, "spec": spec})
    };
    let deployment = create(store, "apps/v1", "Deployment", namespace, name, json!({"spec": spec}));
    let replica_set = create(store, "apps/v1", "ReplicaSet", namespace, name, under(&deployment, &spec));
    create(store, "v1", "Service", namespace, name, json!({"spec": {"selector": labels, "ports": [{"port": 8080}]}}));
    for copy in 0..replicas {
        create(store, "v1", "Pod", namespace, &format!("{name}-{copy}"), under(&replica_set, &pod));
    }
}

/// A fail-closed webhook and its backend. The first intercepts every pod, its own too, so that there is a cycle with
/// fixes to try. Of the rest, nine cover every team's pods, half guard a custom kind, and the others are opted into.
pub fn webhook(number: usize, ca_bundle: &str, store: &mut Create) {
    let namespace = &format!("gate-{number}");
    create(store, "v1", "Namespace", "", namespace, json!({}));
    serve(namespace, "gate", 1, &mut Rng::with_seed(number as u64), store);
    let rule = |group: &str, resource: &str| json!([{"operations": ["CREATE", "UPDATE"], "apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}]);
    let mut webhook = json!({
        "name": format!("{namespace}.example.com"), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": namespace, "name": "gate", "port": 8080}, "caBundle": ca_bundle},
        "rules": rule("", "pods"),
    });
    match number {
        0 => {}
        1..10 => webhook["namespaceSelector"] = json!({"matchExpressions": [{"key": "gate", "operator": "Exists"}]}),
        10..100 => webhook["namespaceSelector"] = json!({"matchLabels": {"gate": number.to_string()}}),
        _ => webhook["rules"] = rule(&group(number - 100), &format!("thing{}s", number - 100)),
    }
    if number % 5 == 4 {
        webhook["matchConditions"] =
            json!([{"name": "not-skipped", "expression": "!('skip' in object.metadata.labels)"}]);
    }
    let fields = json!({"webhooks": [webhook]});
    create(store, "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", namespace, fields);
}

/// Valid as base64, when its length is a multiple of four.
fn noise(dice: &mut Rng, length: usize) -> String {
    let mut text = String::new();
    while text.len() < length {
        text += &format!("{:016x}", dice.u64(..));
    }
    text
}
