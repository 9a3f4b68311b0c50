//! `why` and `delete` on random namespaces, compared with what really happens when they are deleted.

mod generator;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{extguard, numbers, seed};
use crate::deletion::Controller;
use crate::lab::{Api, Lab, items, text};
use generator::{Case, KINDS, generate, group, operator_name, plural};

const NAMESPACES: usize = 60;
/// Each run of the program reads the whole cluster, so a cluster's cost grows with the square of its namespaces.
const PER_CLUSTER: usize = 15;
/// The namespace controller looks at a namespace with finalizers left every 8 seconds.
const QUIET: Duration = Duration::from_secs(18);

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn why_foresees_which_namespaces_hang() {
    let cases = draw();
    let (mut wrong, mut hung, mut unknown) = (Vec::new(), 0, 0);
    for cluster in cases.chunks(PER_CLUSTER) {
        let (lab, _operators) = install(cluster);
        for turn in turns(cluster) {
            let _api = Registered::for_turn(&lab, &turn);
            let mut answers: BTreeMap<&String, Value> = BTreeMap::new();
            for case in &turn {
                let answer = extguard(&lab, &format!("why namespace/{} -o json", case.namespace)).json();
                answers.insert(&case.namespace, answer);
            }
            for case in &turn {
                lab.delete(&path(case));
            }
            let left = wait_for_deletions(&lab, &turn, |case| answers[&case.namespace]["verdict"] == "free");
            hung += left.len();
            for case in turn {
                let answer = &answers[&case.namespace];
                let has_hung = left.iter().any(|each| each.namespace == case.namespace);
                match (text(&answer["verdict"]), has_hung) {
                    ("free", false) | ("stuck", true) => {}
                    ("unknown", _) => unknown += 1,
                    _ => {
                        let status = lab.find(&path(case)).map(|namespace| namespace["status"].clone());
                        eprintln!("# {}: {answer}\n# now: {status:?}\n{}", case.namespace, case.manifests());
                        wrong.push(&case.namespace);
                    }
                }
            }
        }
    }

    let summary = format!("of {} namespaces, {hung} hung and {unknown} were unknown", cases.len());
    eprintln!("{summary}");
    assert!(wrong.is_empty(), "the verdict is wrong for {wrong:?}");
    if cases.len() >= NAMESPACES {
        assert!(unknown * 5 <= cases.len(), "{summary}");
        assert!(hung.min(cases.len() - hung) * 4 >= cases.len(), "{summary}");
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn delete_finishes_every_namespace_that_it_accepts() {
    let cases = draw();
    let (refused, wrong) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    for cluster in cases.chunks(PER_CLUSTER) {
        let (lab, _operators) = install(cluster);
        for turn in turns(cluster) {
            let _api = Registered::for_turn(&lab, &turn);
            in_parallel(&turn, 8, |case| {
                let run = extguard(
                    &lab,
                    &format!("delete namespace/{} --include-dependents --yes --wait 5m -o json", case.namespace),
                );
                let is_refused = run.json()["refused"] == true;
                let is_right = if is_refused {
                    refused.lock().unwrap().push(&case.namespace);
                    run.code == 1 && lab.get(&path(case))["status"]["phase"] == "Active"
                } else {
                    run.code == 0 && !lab.exists(&path(case))
                };
                if !is_right {
                    eprintln!("# {}: {run}\n{}", case.namespace, case.manifests());
                    wrong.lock().unwrap().push(&case.namespace);
                }
            });
        }
    }

    let (refused, wrong) = (refused.into_inner().unwrap(), wrong.into_inner().unwrap());
    let summary = format!("of {} namespaces, delete refused {refused:?}", cases.len());
    eprintln!("{summary}");
    assert!(wrong.is_empty(), "delete began and did not finish {wrong:?}");
    assert!(cases.len() < NAMESPACES || refused.len() * 4 <= cases.len(), "{summary}");
}

fn path(case: &Case) -> String {
    format!("/api/v1/namespaces/{}", case.namespace)
}

fn draw() -> Vec<Case> {
    numbers(NAMESPACES).into_iter().map(|number| generate(seed(), number)).collect()
}

fn install(cases: &[Case]) -> (Lab, Controller) {
    let lab = Lab::start();
    let list = |items: Vec<&Value>| json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    lab.apply(&list(generator::shared().iter().collect()));
    lab.apply(&list(cases.iter().flat_map(|case| &case.objects).collect()));

    // The server loads policies in the background. Once the last one refuses, it has loaded them all.
    let last = [
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "last"},
            "spec": {"validations": [{"expression": "false"}], "matchConstraints": {"resourceRules": [{
                "apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["serviceaccounts"],
            }], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}}},
        }),
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": "last"}, "spec": {"policyName": "last", "validationActions": ["Deny"]},
        }),
    ];
    lab.apply_now(&list(cases.iter().flat_map(|case| &case.admission).chain(&last).collect()));
    lab.wait_until_undeletable("/api/v1/namespaces/default/serviceaccounts/default");
    let operators = Controller::start(&lab, Duration::from_millis(500), finalize);
    (lab, operators)
}

/// Stands in for every operator. Each works only while its pod runs, and writes as its own account, so that the real
/// RBAC and admission decide whether it can.
fn finalize(api: &Api) {
    let list = |path: &str| items(&api.call("GET", path, &Value::Null).body["items"]).to_vec();
    for kind in KINDS {
        let (root, name) = (format!("/apis/{}/v1", group(kind)), operator_name(kind));
        for instance in list(&format!("{root}/{}", plural(kind))) {
            let (metadata, home) = (&instance["metadata"], text(&instance["spec"]["operatorNamespace"]));
            if metadata["deletionTimestamp"].is_null() {
                continue;
            }
            let pods = list(&format!("/api/v1/namespaces/{home}/pods?labelSelector=app={name}"));
            if !pods.iter().any(|pod| pod["status"]["phase"] == "Running") {
                continue;
            }
            let user = format!("system:serviceaccount:{home}:{name}");
            let headers = [("Content-Type", "application/merge-patch+json"), ("Impersonate-User", user.as_str())];
            let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
            let path = format!("{root}/namespaces/{namespace}/{}/{name}", plural(kind));
            api.call_with("PATCH", &path, &headers, &json!({"metadata": {"finalizers": null}}));
        }
    }
}

/// Each case with an aggregated API alone, and then all the others together. The API must be gone before the next turn,
/// and the namespaces that hang would slow down every later one.
fn turns(cases: &[Case]) -> Vec<Vec<&Case>> {
    let (alone, together): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(|case| case.api_service.is_some());
    let mut turns: Vec<Vec<&Case>> = alone.into_iter().map(|case| vec![case]).collect();
    turns.push(together);
    turns
}

fn in_parallel<'a>(cases: &[&'a Case], threads: usize, work: impl Fn(&'a Case) + Sync) {
    let queue = Mutex::new(cases.iter().copied());
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}

/// A turn's aggregated API, for as long as this value lives.
struct Registered<'a>(&'a Lab, String);

impl<'a> Registered<'a> {
    fn for_turn(lab: &'a Lab, turn: &[&Case]) -> Option<Registered<'a>> {
        let api = turn.first()?.api_service.as_ref()?;
        lab.apply_now(&api.to_string());
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{}", text(&api["metadata"]["name"]));
        let has_backend = api["spec"]["service"]["name"] != "removed";
        lab.wait_for_condition(&path, "Available", if has_backend { "True" } else { "False" });
        Some(Registered(lab, path))
    }
}

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.0.call("DELETE", &self.1, &Value::Null);
    }
}

/// Returns the namespaces that hang: the controller has reported on each, and none has gone for a while. The patience
/// for those that `must_go` is long, so that a busy machine cannot make one look stuck.
fn wait_for_deletions<'a>(lab: &Lab, turn: &[&'a Case], must_go: impl Fn(&Case) -> bool) -> Vec<&'a Case> {
    let (mut left, mut since): (Vec<&Case>, Instant) = (turn.to_vec(), Instant::now());
    loop {
        let namespaces: Vec<Value> = lab.list("/api/v1/namespaces");
        let find = |case: &Case| namespaces.iter().find(|each| each["metadata"]["name"] == case.namespace.as_str());
        let count = left.len();
        left.retain(|case| find(case).is_some());
        if left.len() < count {
            since = Instant::now();
        }
        let is_tried = |case: &Case| find(case).is_some_and(|each| each["status"]["conditions"].is_array());
        let patience = if left.iter().all(|case| is_tried(case) && !must_go(case)) { QUIET } else { 6 * QUIET };
        if left.is_empty() || since.elapsed() > patience {
            return left;
        }
        thread::sleep(Duration::from_millis(500));
    }
}
