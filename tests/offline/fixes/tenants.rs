//! Whatever someone with the `edit` role creates in a namespace, `fix --all` writes nothing more because of it.
//! The one exception is a cycle among the tenant's own deleted objects, which is ended by a write to one of them.
//!
//! The objects are drawn from the words of the fixture that they are added to, since only those can be mistaken for
//! anything. `EXTGUARD_SEED=7` draws others.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Cluster, commands, list, waiting_pod};
use crate::fixtures;

const UTILITIES: [&str; 3] = ["calico-node", "kube-proxy", "coredns"];

/// What a tenant may imitate.
#[derive(Default)]
struct Words {
    hosts: BTreeSet<String>,
    names: BTreeSet<String>,
    accounts: BTreeSet<String>,
    images: BTreeSet<String>,
}

impl Words {
    fn of(fixture: &Value) -> Words {
        let mut words = Words::default();
        words.names.extend(UTILITIES.map(String::from));
        words.accounts.insert("default".into());
        words.images.insert("tenant.example/app".into());
        words.collect("", fixture);
        words.hosts.extend(words.images.iter().filter_map(|image| Some(image.split_once('/')?.0.to_owned())));
        words
    }

    fn collect(&mut self, key: &str, value: &Value) {
        if let Some(name) = value["service"]["name"].as_str() {
            self.names.insert(name.into());
        }
        match (key, value) {
            (_, Value::Object(fields)) => fields.iter().for_each(|(key, value)| self.collect(key, value)),
            (_, Value::Array(items)) => items.iter().for_each(|item| self.collect(key, item)),
            ("image", Value::String(image)) => drop(self.images.insert(image.clone())),
            ("serviceAccountName", Value::String(name)) => drop(self.accounts.insert(name.clone())),
            ("url", Value::String(url)) => self.hosts.extend(url.split(['/', ':']).nth(3).map(String::from)),
            _ => {}
        }
    }
}

fn pick(rng: &mut Rng, words: &BTreeSet<String>) -> String {
    rng.choice(words).unwrap().clone()
}

/// A workload and its Service, with some of the things that could tie them to the rest of the cluster.
fn draw_app(rng: &mut Rng, words: &Words, namespace: &str, name: &str) -> Vec<Value> {
    let object = |api_version: &str, kind: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
    let labels = json!({"app": pick(rng, &words.names), "k8s-app": name});
    let pod = json!({
        "containers": [{"name": "main", "image": pick(rng, &words.images)}],
        "serviceAccountName": pick(rng, &words.accounts),
    });
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let kind = if UTILITIES.contains(&name) { "DaemonSet" } else { ["Deployment", "StatefulSet"][rng.usize(..2)] };
    let mut workload = object("apps/v1", kind, json!({"selector": {"matchLabels": labels}, "template": template}));
    if kind != "DaemonSet" && rng.u8(..6) == 0 {
        workload["spec"]["replicas"] = json!(0);
    }
    let ports = [443, 5000, 8443].map(|port| json!({"name": format!("p{port}"), "port": port}));
    let mut service = object("v1", "Service", json!({"selector": labels, "ports": ports}));
    let mut objects = vec![workload];
    let host = pick(rng, &words.hosts);
    match rng.u8(..6) {
        0 | 1 => service["metadata"]["annotations"] = json!({"external-dns.alpha.kubernetes.io/hostname": host}),
        2 => service["metadata"]["annotations"] = json!({"dns.gardener.cloud/dnsnames": "*.example"}),
        3 => {
            let backend = json!({"service": {"name": name, "port": {"number": 443}}});
            let spec = json!({"rules": [{"host": host}], "defaultBackend": backend});
            objects.push(object("networking.k8s.io/v1", "Ingress", spec));
        }
        4 => service["spec"] = json!({"type": "ExternalName", "externalName": host}),
        _ => {}
    }
    objects.push(service);
    objects
}

fn tenant_namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

fn draw(rng: &mut Rng, words: &Words) -> Vec<Value> {
    let mut objects = Vec::new();
    for namespace in ["tenant-a", "tenant-b"] {
        objects.push(tenant_namespace(namespace));
        let names: BTreeSet<String> = (0..rng.usize(..3)).map(|_| pick(rng, &words.names)).collect();
        for name in names {
            objects.extend(draw_app(rng, words, namespace, &name));
        }
        // A tenant writes no status, but can leave Services without pods and ask for images that do not exist.
        if rng.bool() {
            objects.push(waiting_pod(namespace, &pick(rng, &words.images)));
        }
    }
    if rng.bool() { Cluster(objects).without_endpoints().0 } else { objects }
}

fn rng() -> Rng {
    Rng::with_seed(std::env::var("EXTGUARD_SEED").map_or(1, |seed| seed.parse().expect("EXTGUARD_SEED is a number")))
}

/// `fix_all` runs the command on the fixture with some objects added.
fn assert_not_steered(rng: &mut Rng, name: &str, fixture: &Value, draws: usize, fix_all: impl Fn(&[Value]) -> Value) {
    let words = Words::of(fixture);
    let allowed = LazyCell::new(|| commands(&fix_all(&[tenant_namespace("tenant-a")])));
    for _ in 0..draws {
        let added = draw(rng, &words);
        for command in commands(&fix_all(&added)) {
            assert!(allowed.contains(&command), "in {name}, these objects:\n{}\nled to:\n{command}", json!(added));
        }
    }
}

#[test]
fn tenants_steer_fix_all_in_no_fixture() {
    let mut rng = rng();
    for fixture in fixtures::all() {
        let flag = if fixture.name == "demo" { "--with" } else { "-f" };
        assert_not_steered(&mut rng, &fixture.name, &json!(fixture.objects()), 2, |added| {
            fixture.folder().write("tenants.json", list(added));
            fixture.run(&format!("fix --all -o json {flag} tenants.json")).json()
        });
    }
}

/// These have webhooks on every pod, so that most draws close a cycle or join one.
#[test]
fn tenants_do_not_steer_fix_all_where_they_can_reach_a_cycle() {
    let mut rng = rng();
    for (name, cluster) in [
        ("the seed", Cluster::seed()),
        ("the stuck seed", Cluster::stuck_seed()),
        ("a webhook that blocks its own pod", Cluster::case("fix-offers-openshift-run-level")),
    ] {
        let fix_all = |added: &[Value]| Cluster([&cluster.0, added].concat()).run("fix --all");
        assert_not_steered(&mut rng, name, &json!(cluster.0), 15, fix_all);
    }
}

#[test]
fn a_cycle_among_a_tenants_deleted_objects_is_ended_by_writing_to_those_alone() {
    let owned = |name: &str, owner: &str| {
        let reference =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": owner, "blockOwnerDeletion": true});
        let metadata = json!({
            "name": name, "namespace": "tenant-a", "uid": name, "ownerReferences": [reference],
            "finalizers": ["foregroundDeletion"], "deletionTimestamp": "2026-01-01T00:00:00Z",
        });
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    };
    let with_cycle =
        |cluster: Cluster| cluster.and(tenant_namespace("tenant-a")).and(owned("a", "b")).and(owned("b", "a"));
    let writes = with_cycle(Cluster::seed()).unattended();
    assert!(
        writes.len() == 1 && writes[0].contains("patch configmap/") && writes[0].contains("-n tenant-a"),
        "{writes:?}"
    );

    // A dead webhook that would refuse that write is not opened for it.
    let on_updates = json!({"webhooks": [{
        "name": "gate.example.com", "clientConfig": {"service": {"namespace": "policy", "name": "gate", "port": 8443}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["configmaps"]}],
    }]});
    let guarded = Cluster::case("fix-all-exempts-tenant").patch("ValidatingWebhookConfiguration", "gate", on_updates);
    with_cycle(guarded.without_endpoints()).assert_left_alone();
}
