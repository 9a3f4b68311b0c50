//! Draws namespaces that are to be deleted. It predicts nothing: the real controllers decide which of them go.

use serde_json::{Value, json};

use crate::differential::dice::Dice;

/// Where the operators and the backend that all namespaces share run.
const SHARED: &str = "platform";
/// Each is the kind of one operator: a shared one that runs, a shared one that is scaled to zero, and one that a
/// namespace brings along.
pub const KINDS: [&str; 3] = ["Cache", "Queue", "Database"];

#[derive(Default)]
pub struct Case {
    pub namespace: String,
    /// Created first: namespaces, accounts, rights, workloads and plain content.
    pub objects: Vec<Value>,
    /// Created once the workloads run: webhooks, policies and their bindings.
    pub admission: Vec<Value>,
    /// One that is down holds every namespace in the cluster, so it exists only during this case's turn.
    pub api_service: Option<Value>,
}

impl Case {
    pub fn manifests(&self) -> String {
        let all = self.objects.iter().chain(&self.admission).chain(&self.api_service);
        all.map(|object| format!("--- {object}\n")).collect()
    }

    /// A namespace beside this one, which is not deleted.
    fn neighbour(&mut self) -> String {
        let name = format!("{}-out", self.namespace);
        if !self.objects.contains(&namespace(&name)) {
            self.objects.push(namespace(&name));
        }
        name
    }
}

pub fn group(kind: &str) -> String {
    format!("{}.example.com", kind.to_lowercase())
}

pub fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}

pub fn shared() -> Vec<Value> {
    let mut objects = vec![namespace(SHARED), account(SHARED, "default")];
    for kind in KINDS {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        objects.push(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{}", plural(kind), group(kind))},
            "spec": {
                "group": group(kind), "scope": "Namespaced", "names": {"kind": kind, "plural": plural(kind)},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }));
        objects.push(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": operator_name(kind)},
            "rules": [{"apiGroups": [group(kind)], "resources": [plural(kind)], "verbs": ["get", "list", "watch", "update", "patch"]}],
        }));
    }
    for (kind, replicas) in [("Cache", 1), ("Queue", 0)] {
        objects.extend(operator(kind, SHARED, replicas));
        objects.push(binding(kind, SHARED, None));
    }
    objects.extend(backend(SHARED));
    objects
}

pub fn generate(seed: u64, number: usize) -> Case {
    let mut dice = Dice::new(seed * 1000 + number as u64);
    let name = format!("n{number}");
    let mut case = Case { namespace: name.clone(), ..Case::default() };
    case.objects.extend([namespace(&name), account(&name, "default"), config_map(&name, "settings")]);
    if dice.chance(50) {
        case.objects.push(content("v1", "Secret", &name, "password"));
    }
    if dice.chance(25) {
        case.objects.push(deployment(&name, "web", "default", 1));
    }
    if dice.chance(60) {
        add_operator(&mut dice, &mut case);
    }
    if dice.chance(55) {
        add_webhook(&mut dice, &mut case);
    }
    if dice.chance(40) {
        add_policy(&mut dice, &mut case);
    }
    // These are deleted one at a time, which is slow.
    if number % 20 == 19 {
        add_api_service(number / 20, &mut case);
    }
    case
}

fn add_operator(dice: &mut Dice, case: &mut Case) {
    let name = case.namespace.clone();
    let (kind, home) = match dice.between(1, 12) {
        1..=6 => ("Cache", SHARED.to_owned()),
        7 => ("Queue", SHARED.to_owned()),
        8 => ("Database", case.neighbour()),
        _ => ("Database", name.clone()),
    };
    if home != SHARED {
        case.objects.extend(operator(kind, &home, 1));
        case.objects.push(binding(kind, &home, Some(&name)));
    }
    for number in 0..dice.pick(&[0, 1, 1, 1, 2]) {
        let mut instance = content(&format!("{}/v1", group(kind)), kind, &name, &format!("instance-{number}"));
        instance["spec"] = json!({"operatorNamespace": home});
        if dice.chance(85) {
            instance["metadata"]["finalizers"] = json!([format!("{}/clean-up", group(kind))]);
        }
        case.objects.push(instance);
    }
}

fn add_webhook(dice: &mut Dice, case: &mut Case) {
    let (home, service) = match dice.between(1, 10) {
        1..=5 => (case.namespace.clone(), "backend"),
        6..=8 => (SHARED.to_owned(), "backend"),
        _ => (SHARED.to_owned(), "removed"),
    };
    if home != SHARED {
        case.objects.extend(backend(&home));
    }
    let mut webhook = json!({
        "name": format!("{}.example.com", case.namespace), "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": dice.pick(&["Fail", "Fail", "Fail", "Ignore"]), "timeoutSeconds": 10,
        "clientConfig": {"caBundle": "LAB_CA", "service": {"namespace": home, "name": service, "port": 8443}},
        "namespaceSelector": only(&case.namespace), "rules": [rule(dice)],
    });
    if dice.chance(25) {
        webhook["objectSelector"] = json!({"matchLabels": {"tier": dice.pick(&["data", "other"])}});
    }
    case.admission.push(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": dice.pick(&["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"]),
        "metadata": {"name": case.namespace}, "webhooks": [webhook],
    }));
}

fn add_policy(dice: &mut Dice, case: &mut Case) {
    let name = case.namespace.clone();
    let mut reference = json!({"name": "limits", "parameterNotFoundAction": dice.pick(&["Deny", "Deny", "Allow"])});
    match dice.between(1, 10) {
        1..=4 => case.objects.push(config_map(&name, "limits")),
        5..=8 => {
            let home = case.neighbour();
            case.objects.push(config_map(&home, "limits"));
            reference["namespace"] = home.into();
        }
        // The parameter is missing from the start.
        _ => {}
    }
    let protects = "oldObject == null || oldObject.metadata.?labels.tier.orValue('') != 'data'";
    let expression = if dice.chance(20) { protects } else { "true" };
    case.admission.push(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name},
        "spec": {
            "failurePolicy": dice.pick(&["Fail", "Fail", "Fail", "Ignore"]),
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConstraints": {"resourceRules": [rule(dice)], "namespaceSelector": only(&name)},
            "validations": [{"expression": expression}],
        },
    }));
    case.admission.push(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": name},
        "spec": {"policyName": name, "validationActions": [dice.pick(&["Deny", "Deny", "Warn"])], "paramRef": reference},
    }));
}

fn add_api_service(turn: usize, case: &mut Case) {
    let (home, service) = match turn % 3 {
        0 => (case.namespace.clone(), "backend"),
        1 => (SHARED.to_owned(), "backend"),
        _ => (SHARED.to_owned(), "removed"),
    };
    if home != SHARED && !case.objects.contains(&backend(&home)[0]) {
        case.objects.extend(backend(&home));
    }
    let group = format!("{}.example.com", case.namespace);
    case.api_service = Some(json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": format!("v1.{group}")},
        "spec": {
            "group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10, "caBundle": "LAB_CA",
            "service": {"namespace": home, "name": service, "port": 8443},
        },
    }));
}

fn rule(dice: &mut Dice) -> Value {
    let custom = [KINDS.map(group).to_vec(), KINDS.map(plural).to_vec()];
    let core = |resource: &str| [vec![String::new()], vec![resource.to_owned()]];
    let choices = [core("configmaps"), core("secrets"), core("pods"), core("services"), custom.clone(), custom];
    let [groups, resources] = dice.pick(&choices);
    let operations = dice.pick(&[&["DELETE"][..], &["DELETE"], &["CREATE", "UPDATE"], &["CREATE"], &["*"]]);
    json!({"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": operations})
}

fn only(namespace: &str) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}})
}

fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

fn content(version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let metadata = json!({"namespace": namespace, "name": name, "labels": {"tier": "data"}});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata})
}

fn config_map(namespace: &str, name: &str) -> Value {
    content("v1", "ConfigMap", namespace, name)
}

fn account(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": namespace, "name": name}})
}

pub fn operator_name(kind: &str) -> String {
    format!("{}-operator", kind.to_lowercase())
}

fn operator(kind: &str, home: &str, replicas: u32) -> [Value; 2] {
    let name = operator_name(kind);
    [account(home, &name), deployment(home, &name, &name, replicas)]
}

/// Gives an operator its rights in one namespace, or everywhere.
fn binding(kind: &str, home: &str, within: Option<&str>) -> Value {
    let name = operator_name(kind);
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": if within.is_some() { "RoleBinding" } else { "ClusterRoleBinding" },
        "metadata": {"name": name, "namespace": within},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": name}],
    })
}

fn backend(home: &str) -> [Value; 2] {
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"namespace": home, "name": "backend"},
        "spec": {"selector": {"app": "backend"}, "ports": [{"port": 8443}]},
    });
    [service, deployment(home, "backend", "default", 1)]
}

fn deployment(namespace: &str, name: &str, account: &str, replicas: u32) -> Value {
    // The namespace controller looks again after half of the grace period.
    let pod = json!({
        "serviceAccountName": account, "terminationGracePeriodSeconds": 2,
        "containers": [{"name": "main", "image": format!("images.example.com/{name}:1")}],
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "replicas": replicas, "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
        },
    })
}
