//! Random webhooks: each aims at a write that a pod needs, and is then narrowed or bent so that it may miss.

use serde_json::{Value, json};

use super::dice::Dice;
use super::generator::{CLUSTER_LABEL, EXEMPT_LABEL, Generator, PORT, TIER_LABEL, TIERS};

/// Group, resources, and the operation that a starting pod needs of them.
const TARGETS: [(&str, &[&str], &str); 20] = [
    ("", &["pods"], "CREATE"),
    ("", &["pods"], "CREATE"),
    ("", &["pods"], "CREATE"),
    ("", &["configmaps", "pods"], "CREATE"),
    ("", &["pods/binding"], "CREATE"),
    ("", &["pods/status"], "UPDATE"),
    ("", &["serviceaccounts/token"], "CREATE"),
    ("", &["serviceaccounts/*"], "CREATE"),
    ("", &["pods/*"], "CREATE"),
    ("", &["pods/*"], "UPDATE"),
    ("", &["*/status"], "UPDATE"),
    ("", &["*/binding", "*/token"], "CREATE"),
    ("", &["*"], "CREATE"),
    ("*", &["*"], "UPDATE"),
    ("*", &["*/*"], "CREATE"),
    ("*", &["*/*"], "UPDATE"),
    ("discovery.k8s.io", &["endpointslices"], "UPDATE"),
    ("discovery.k8s.io", &["*"], "UPDATE"),
    ("apps", &["*/*"], "UPDATE"),
    ("", &["bindings", "serviceaccounts", "services", "endpoints", "events", "pods/eviction"], "CREATE"),
];

const WRITERS: [&str; 5] = [
    "system:serviceaccount:kube-system:replicaset-controller",
    "system:serviceaccount:kube-system:statefulset-controller",
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:serviceaccount:kube-system:endpointslice-controller",
    "system:kube-scheduler",
];

/// Labels that controllers add to pods and EndpointSlices.
const ADDED_LABELS: [&str; 5] = [
    "pod-template-hash",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "kubernetes.io/service-name",
    "endpointslice.kubernetes.io/managed-by",
];

pub fn add(generator: &mut Generator) {
    for number in 0..generator.dice.between(1, 3) {
        let name = format!("{}-{number}", generator.cluster.name);
        let kind = generator.dice.pick(&["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]);
        let count = generator.dice.pick(&[1, 1, 1, 2]);
        let webhooks: Vec<_> =
            (0..count).map(|each| webhook(generator, &format!("h{each}.{name}.example.com"))).collect();
        generator.cluster.webhook_configurations.push(json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind,
            "metadata": {"name": name}, "webhooks": webhooks,
        }));
    }
}

fn webhook(generator: &mut Generator, name: &str) -> Value {
    let rules: Vec<_> = (0..generator.dice.pick(&[1, 1, 1, 2])).map(|_| rule(&mut generator.dice)).collect();
    let mut webhook = json!({
        "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None",
        // A busy machine must not make a live backend look dead.
        "timeoutSeconds": 30,
        "clientConfig": client(generator, name),
        "namespaceSelector": namespace_selector(generator),
        "rules": rules,
    });
    if generator.dice.chance(70) {
        webhook["failurePolicy"] = if generator.dice.chance(80) { "Fail" } else { "Ignore" }.into();
    }
    if generator.dice.chance(50) {
        webhook["matchPolicy"] = generator.dice.pick(&["Exact", "Equivalent"]).into();
    }
    if generator.dice.chance(40) {
        webhook["objectSelector"] = object_selector(generator);
    }
    if generator.dice.chance(40) {
        let count = generator.dice.pick(&[1, 1, 1, 2]);
        let conditions = (0..count).map(|each| json!({"name": format!("c{each}"), "expression": condition(generator)}));
        webhook["matchConditions"] = conditions.collect();
    }
    webhook
}

/// The path is the webhook's name, so that a backend's log tells who was called.
fn client(generator: &mut Generator, name: &str) -> Value {
    let position = generator.pick_service();
    let service = &generator.services[position];
    let mut client = json!({"caBundle": generator.site.ca_bundle});
    if generator.dice.chance(10) {
        client["url"] = format!("https://{}:{PORT}/{name}", service.cluster_ip).into();
        return client;
    }
    let is_leftover = generator.dice.chance(1);
    generator.cluster.has_dead_end |= is_leftover;
    let target = if is_leftover { "removed" } else { &service.name };
    client["service"] =
        json!({"namespace": service.namespace, "name": target, "port": PORT, "path": format!("/{name}")});
    client
}

fn rule(dice: &mut Dice) -> Value {
    let (group, resources, operation) = dice.pick(&TARGETS);
    let opposite = if operation == "CREATE" { "UPDATE" } else { "CREATE" };
    let operations = match dice.between(0, 9) {
        0..=4 => vec![operation],
        5 | 6 => vec!["CREATE", "UPDATE"],
        7 => vec!["*"],
        8 => vec![opposite],
        _ => vec![opposite, "DELETE", "CONNECT"],
    };
    let group = match dice.between(0, 19) {
        0..=3 => "*",
        // The group of a TokenRequest, but not of the resource that it is posted to.
        4 => "authentication.k8s.io",
        _ => group,
    };
    let versions = match dice.between(0, 19) {
        0..=4 => vec!["*"],
        5 => vec!["v1beta1"],
        6 => vec!["v1beta1", "v1"],
        _ => vec!["v1"],
    };
    let mut rule =
        json!({"apiGroups": [group], "apiVersions": versions, "operations": operations, "resources": resources});
    if dice.chance(50) {
        rule["scope"] =
            dice.pick(&["Namespaced", "Namespaced", "Namespaced", "Namespaced", "*", "*", "Cluster"]).into();
    }
    rule
}

fn namespace_selector(generator: &mut Generator) -> Value {
    let mut expressions = Vec::new();
    for _ in 0..generator.dice.pick(&[0, 0, 1, 1, 1, 2]) {
        let (dice, name) = (&mut generator.dice, "kubernetes.io/metadata.name");
        let namespace = dice.pick(&generator.namespaces);
        expressions.push(match dice.between(0, 4) {
            0 => requirement(name, "In", &[&namespace, &generator.cluster.tenant]),
            1 => requirement(name, "NotIn", &[&namespace, "kube-system"]),
            _ => common_requirement(dice),
        });
    }
    json!({"matchLabels": {CLUSTER_LABEL: generator.cluster.name}, "matchExpressions": expressions})
}

fn object_selector(generator: &mut Generator) -> Value {
    let workload = any_workload(generator);
    let dice = &mut generator.dice;
    let expression = match dice.between(0, 7) {
        0 => return json!({"matchLabels": {"app": workload}}),
        1 | 2 => requirement("app", "NotIn", &[&workload]),
        3 => requirement("app", dice.pick(&["Exists", "DoesNotExist"]), &[]),
        4 => requirement(dice.pick(&ADDED_LABELS), dice.pick(&["Exists", "DoesNotExist"]), &[]),
        5 => requirement("kubernetes.io/service-name", dice.pick(&["In", "NotIn"]), &[&workload]),
        _ => common_requirement(dice),
    };
    json!({"matchExpressions": [expression]})
}

fn common_requirement(dice: &mut Dice) -> Value {
    match dice.between(0, 5) {
        0 => requirement(EXEMPT_LABEL, "DoesNotExist", &[]),
        1 => requirement(EXEMPT_LABEL, "NotIn", &["true"]),
        2 => requirement(TIER_LABEL, "Exists", &[]),
        3 => requirement(TIER_LABEL, "In", &[dice.pick(&TIERS), dice.pick(&TIERS)]),
        _ => requirement(TIER_LABEL, "NotIn", &[dice.pick(&TIERS)]),
    }
}

fn requirement(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}

fn condition(generator: &mut Generator) -> String {
    let (workload, namespace) = (any_workload(generator), generator.dice.pick(&generator.namespaces));
    let dice = &mut generator.dice;
    let (tier, subresource) = (dice.pick(&TIERS), dice.pick(&["binding", "status", "token"]));
    if dice.chance(5) {
        // These fail where the field is absent, and a fail-closed webhook then refuses without being called.
        generator.cluster.has_dead_end = true;
        return dice.pick(&[
            format!("object.metadata.labels['{TIER_LABEL}'] != '{tier}'"),
            format!("request.subResource != '{subresource}'"),
        ]);
    }
    let labels = "object != null && has(object.metadata.labels)";
    let test = match dice.between(0, 13) {
        0 | 1 => format!("request.userInfo.username == '{}'", dice.pick(&WRITERS)),
        2 => format!(
            "request.userInfo.username.startsWith('{}')",
            dice.pick(&["system:node:", "system:serviceaccount:"])
        ),
        3 => format!(
            "'{}' in request.userInfo.groups",
            dice.pick(&["system:nodes", "system:serviceaccounts:kube-system"])
        ),
        4 => format!("{labels} && '{EXEMPT_LABEL}' in object.metadata.labels"),
        5 => format!(
            "{labels} && object.metadata.labels.exists(k, k == 'app' && object.metadata.labels[k] == '{workload}')"
        ),
        6 => format!("object != null && object.metadata.?labels[?'{TIER_LABEL}'].orValue('') == '{tier}'"),
        7 => format!("has(request.namespace) && request.namespace == '{namespace}'"),
        8 => format!("has(request.subResource) && request.subResource == '{subresource}'"),
        9 => "has(request.subResource)".to_owned(),
        10 => format!("has(request.name) && request.name.startsWith('{workload}')"),
        11 => format!(
            "object != null && has(object.metadata.generateName) && object.metadata.generateName.startsWith('{workload}-')"
        ),
        12 => format!("request.kind.kind == 'Pod' && object != null && object.spec.serviceAccountName == '{workload}'"),
        _ => dice
            .pick(&["request.operation == 'UPDATE'", "request.resource.resource == 'pods'", "oldObject == null"])
            .into(),
    };
    if dice.chance(65) { format!("!({test})") } else { test }
}

fn any_workload(generator: &mut Generator) -> String {
    let position = generator.dice.between(0, generator.workloads.len() as u32 - 1);
    generator.workloads[position].name.clone()
}
