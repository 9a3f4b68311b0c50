//! An Application that deploys its own project, under a controller that acts as Argo CD 3.4 does; and pauses.

use std::time::Duration;

use serde_json::{Value, json};

use super::gardener::definition;
use super::{Controller, check, fix, is_terminating};
use crate::lab::{Api, Lab, items, text};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/default/applications";
const PROJECTS: &str = "/apis/argoproj.io/v1alpha1/namespaces/default/appprojects";
const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const MARK: &str = "argocd.argoproj.io/tracking-id";

fn application(name: &str, project: &str) -> Value {
    let spec = json!({"project": project, "destination": {"name": "in-cluster"}});
    let metadata = json!({"name": name, "finalizers": [FINALIZER]});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
}

fn project(name: &str) -> Value {
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name}})
}

fn deployed_by_root(mut object: Value) -> Value {
    let mark = format!("root:argoproj.io/{}:default/{}", text(&object["kind"]), text(&object["metadata"]["name"]));
    object["metadata"]["annotations"] = json!({MARK: mark});
    object
}

fn install(lab: &Lab, self_heal: bool) {
    let mut root = application("root", "default");
    root["spec"]["syncPolicy"] = json!({"automated": {"selfHeal": self_heal}});
    lab.create(PROJECTS, &deployed_by_root(project("team")));
    lab.create(APPLICATIONS, &deployed_by_root(application("child", "team")));
    lab.create(APPLICATIONS, &root);
    let entry =
        |kind: &str, name: &str| json!({"group": "argoproj.io", "kind": kind, "namespace": "default", "name": name});
    let resources = [entry("AppProject", "team"), entry("Application", "child")];
    lab.patch(&format!("{APPLICATIONS}/root/status"), &json!({"status": {"resources": resources}}));
}

/// An Application is finalized only while its project exists. It deletes what bears its mark all at once, and waits.
/// With `selfHeal` it makes again what is missing. A project with the finalizer waits for its Applications.
fn reconcile(api: &Api) {
    let all = |collection: &str| -> Vec<(String, Value)> {
        let list = api.call("GET", collection, &Value::Null).body;
        let path = |object: &Value| format!("{collection}/{}", text(&object["metadata"]["name"]));
        items(&list["items"]).iter().map(|object| (path(object), object.clone())).collect()
    };
    let release = |path: &str| api.call("PATCH", path, &json!({"metadata": {"finalizers": null}}));
    let (projects, applications) = (all(PROJECTS), all(APPLICATIONS));
    for (path, application) in &applications {
        if !is_terminating(application) {
            if application["spec"]["syncPolicy"]["automated"]["selfHeal"] == true {
                api.call("POST", APPLICATIONS, &deployed_by_root(self::application("child", "team")));
            }
            continue;
        }
        if projects.iter().all(|(_, project)| project["metadata"]["name"] != application["spec"]["project"]) {
            continue;
        }
        let mark = format!("{}:", text(&application["metadata"]["name"]));
        let mut marked: Vec<&(String, Value)> = projects.iter().chain(&applications).collect();
        marked.retain(|(_, object)| text(&object["metadata"]["annotations"][MARK]).starts_with(&mark));
        for (path, _) in &marked {
            api.call("DELETE", path, &Value::Null);
        }
        if marked.is_empty() {
            release(path);
        }
    }
    for (path, project) in projects.iter().filter(|(_, project)| is_terminating(project)) {
        if applications.iter().all(|(_, each)| each["spec"]["project"] != project["metadata"]["name"]) {
            release(path);
        }
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn delete_finishes_the_application_that_deploys_its_project_where_kubectl_hangs() {
    let lab = Lab::api_only();
    lab.apply(&definition("argoproj.io", "v1alpha1", "Application", "applications", "Namespaced"));
    lab.apply(&definition("argoproj.io", "v1alpha1", "AppProject", "appprojects", "Namespaced"));
    lab.create(PROJECTS, &project("default"));
    let _controller = Controller::start(&lab, Duration::from_millis(100), reconcile);

    for self_heal in [false, true] {
        install(&lab, self_heal);
        lab.extguard("delete application/root --yes").exits(0);
        assert!(lab.list(APPLICATIONS).is_empty() && lab.list(PROJECTS).len() == 1);
    }

    install(&lab, false);
    lab.delete(&format!("{APPLICATIONS}/root"));
    lab.wait_until("the child is being deleted", || is_terminating(&lab.get(&format!("{APPLICATIONS}/child"))));
    check(&lab).exits(1).says("Create appproject/team (default) again");
    lab.create(PROJECTS, &project("team"));
    lab.wait_until_gone(&format!("{APPLICATIONS}/root"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_paused_resource_is_resumed_only_when_asked_and_then_goes() {
    const BUCKETS: &str = "/apis/storage.example.com/v1/buckets";
    const PAUSED: &str = "crossplane.io/paused";
    let lab = Lab::api_only();
    lab.apply(&definition("storage.example.com", "v1", "Bucket", "buckets", "Cluster"));
    let finalizers = ["finalizer.managedresource.crossplane.io"];
    let metadata = json!({"name": "logs", "finalizers": finalizers, "annotations": {PAUSED: "true"}});
    lab.create(BUCKETS, &json!({"apiVersion": "storage.example.com/v1", "kind": "Bucket", "metadata": metadata}));
    let path = format!("{BUCKETS}/logs");
    lab.delete(&path);
    let _provider = Controller::start(&lab, Duration::from_millis(100), |api| {
        let path = format!("{BUCKETS}/logs");
        if api.find(&path).is_some_and(|bucket| bucket["metadata"]["annotations"][PAUSED] != "true") {
            api.call("PATCH", &path, &json!({"metadata": {"finalizers": null}}));
        }
    });

    lab.extguard("fix --all --yes --stuck-after 0");
    assert!(lab.writes().is_empty());
    fix(&lab, &check(&lab).finding("deletion-waiting"), "--allow-irreversible").exits(0);
    lab.wait_until_gone(&path);
    assert_eq!(check(&lab).json()["findings"], json!([]));
}
