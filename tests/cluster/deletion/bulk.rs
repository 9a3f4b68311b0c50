//! A wave of many objects costs one request for each.

use std::time::Duration;

use serde_json::json;

use super::gardener::definition;
use super::{Controller, is_terminating};
use crate::lab::{Lab, items, text};

const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";
const INSTANCES: usize = 120;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_instances_of_a_crd_get_a_delete_each_and_are_awaited_by_lists() {
    let lab = Lab::api_only();
    lab.apply(&definition("example.com", "v1", "Widget", "widgets", "Namespaced"));
    for number in 0..INSTANCES {
        let finalizers = if number % 2 == 0 { vec!["example.com/clean-up"] } else { Vec::new() };
        let metadata = json!({"name": format!("w{number}"), "finalizers": finalizers});
        lab.create(WIDGETS, &json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata}));
    }
    // It is slow enough for the wait to find the instances still there, and then lets all go at once.
    let _operator = Controller::start(&lab, Duration::from_secs(1), |api| {
        let widgets = api.call("GET", WIDGETS, &json!(null)).body;
        let widgets = items(&widgets["items"]);
        if widgets.iter().all(is_terminating) {
            for widget in widgets {
                let path = format!("{WIDGETS}/{}", text(&widget["metadata"]["name"]));
                api.call("PATCH", &path, &json!({"metadata": {"finalizers": null}}));
            }
        }
    });

    lab.extguard("delete crd/widgets.example.com --yes").exits(0).says("Wave 1 of 2: 120 objects");
    let requests = lab.requests();
    let count =
        |verb: &str| requests.iter().filter(|each| each.verb == verb && each.uri.contains("/widgets/w")).count();
    assert_eq!(count("delete"), INSTANCES);
    assert!(count("get") < INSTANCES / 2, "{} GETs", count("get"));
    assert!(!lab.exists("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com"));
}
