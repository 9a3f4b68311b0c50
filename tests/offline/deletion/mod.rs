//! `why`, `delete` and the deletion rules on files, through the built program.

mod attribution;
mod controllers;
mod gardener;
mod gitops;
mod installs;
mod losses;
mod machines;
mod overdue;
mod packs;

use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::{Run, run, text};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// An object as a server would show it. `id` is `NAMESPACE/NAME` or `NAME`, and `fields` is merged in.
fn object(api_version: &str, kind: &str, id: &str, fields: Value) -> Value {
    let (namespace, name) = id.split_once('/').unwrap_or(("", id));
    let metadata = json!({"name": name, "namespace": namespace, "uid": format!("{kind}-{name}"), "generation": 1});
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}), fields)
}

fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

fn held(object: Value, finalizer: &str) -> Value {
    with(object, json!({"metadata": {"finalizers": [finalizer]}}))
}

fn deleted(object: Value) -> Value {
    with(object, json!({"metadata": {"deletionTimestamp": LONG_AGO}}))
}

fn just_deleted(object: Value) -> Value {
    with(object, json!({"metadata": {"deletionTimestamp": jiff::Timestamp::now().to_string()}}))
}

fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name, json!({}))
}

/// With a ready pod, under the account of its own name.
fn deployment(id: &str) -> Value {
    let name = id.rsplit('/').next().unwrap();
    let pod = json!({"serviceAccountName": name, "containers": [{"name": "main", "image": "images.example/app:1"}]});
    let spec = json!({"template": {"metadata": {"labels": {"app": name}}, "spec": pod}});
    object("apps/v1", "Deployment", id, json!({"spec": spec, "status": {"readyReplicas": 1}}))
}

fn case(name: &str) -> Fixture {
    Fixture::named(&format!("cases/foresight/{name}"))
}

fn vendor(name: &str) -> Fixture {
    Fixture::named(&format!("cases/vendors/{name}"))
}

/// Each finding of a fixture as `SEVERITY RULE`.
fn rules_of(fixture: &Fixture) -> Vec<String> {
    let run = fixture.run("check -o json");
    let pairs = run.column("findings", "severity").into_iter().zip(run.column("findings", "rule"));
    pairs.map(|(severity, rule)| format!("{severity} {rule}")).collect()
}

/// A whole cluster, in a file.
struct Cluster(tempfile::NamedTempFile);

impl Cluster {
    fn of(objects: &[Value]) -> Cluster {
        let file = tempfile::NamedTempFile::new().unwrap();
        serde_json::to_writer(&file, &json!({"apiVersion": "v1", "kind": "List", "items": objects})).unwrap();
        Cluster(file)
    }

    /// As it is before its trigger.
    fn scenario(name: &str) -> Cluster {
        let (file, text) =
            (tempfile::NamedTempFile::new().unwrap(), std::fs::read_to_string(format!("tests/scenarios/{name}.yaml")));
        std::fs::write(&file, text.unwrap().replace("LAB_CA", "''")).unwrap();
        Cluster(file)
    }

    fn run(&self, args: &str) -> Run {
        let flag = if args.starts_with("delete") { "--from" } else { "-f" };
        run(&format!("{args} {flag} {} --complete", self.0.path().display()))
    }

    fn findings(&self) -> Vec<Value> {
        self.run("check -o json").json()["findings"].as_array().unwrap().clone()
    }

    /// Each finding as `SEVERITY RULE`.
    fn rules(&self) -> Vec<String> {
        self.findings().iter().map(|each| format!("{} {}", text(&each["severity"]), text(&each["rule"]))).collect()
    }

    /// The verdict, then the root causes as `kind/name`.
    fn why(&self, args: &str) -> Vec<String> {
        let answer = self.run(&format!("why {args} -o json")).json();
        [text(&answer["verdict"]).to_owned()].into_iter().chain(names(&answer["rootCauses"])).collect()
    }

    fn waves(&self, args: &str) -> Vec<Vec<String>> {
        let plan = self.run(&format!("delete {args} --dry-run=client -o json")).says(0, "").json();
        plan["waves"].as_array().unwrap().iter().map(names).collect()
    }
}

fn names(references: &Value) -> Vec<String> {
    let all = references.as_array().unwrap().iter();
    let mut names: Vec<String> =
        all.map(|each| format!("{}/{}", text(&each["kind"]).to_lowercase(), text(&each["name"]))).collect();
    names.sort();
    names
}

fn safeties(finding: &Value) -> Vec<&str> {
    finding["fixes"].as_array().unwrap().iter().map(|fix| text(&fix["safety"])).collect()
}
