//! `roles`.

use serde_json::{Value, json};

use crate::lab::Screen;
use crate::lab::{Lab, items};

fn role(lab: &Lab, namespace: &str) -> Value {
    lab.get(&format!("/api/v1/namespaces/{namespace}"))["metadata"]["labels"]["gardener.cloud/role"].clone()
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_role_ends_the_seeds_cycle_and_is_not_taken_away_or_replaced_lightly() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    let list = lab.extguard("roles list -o json").exits(0).json();
    let registry = items(&list["namespaces"]).iter().find(|each| each["namespace"] == "registry").unwrap();
    assert_eq!(
        *registry,
        json!({"namespace": "registry", "role": null, "webhooks": ["topology.azure.extensions.gardener.cloud"]})
    );

    lab.trigger("hibernated-seed");
    lab.extguard("roles set registry extension").exits(2);
    lab.extguard("roles set registry 'not valid' --yes").exits(2);
    lab.extguard("roles set nowhere extension --yes").exits(2).says("no namespace nowhere");
    assert!(lab.writes().is_empty());
    let set = lab.extguard("roles set registry extension --yes").exits(0);
    set.says("deny-all NetworkPolicy").says("leaves webhook topology").says("ends the cycle");
    assert_eq!(lab.workloads_down(), [""; 0]);
    lab.extguard("roles set registry extension --yes").exits(0).says("already");

    lab.extguard("roles unset registry --yes").exits(1).says("closes a new cold-start cycle");
    lab.extguard("roles set garden project --yes").exits(1).says("--overwrite");
    assert_eq!((role(&lab, "registry"), role(&lab, "garden")), (json!("extension"), json!("garden")));
    lab.extguard("roles set garden project --overwrite --yes").exits(0).says("the namespace is deleted");
    lab.extguard("undo --yes").exits(0);
    lab.extguard("roles unset registry --force --yes").exits(0);
    assert_eq!((role(&lab, "registry"), role(&lab, "garden")), (Value::Null, json!("garden")));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_role_that_opts_the_namespace_into_another_webhook_is_refused_with_the_new_cycle() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    let selector = json!({"matchExpressions": [{"key": "gardener.cloud/role", "operator": "Exists"}]});
    let patch = json!([{"op": "replace", "path": "/webhooks/0/namespaceSelector", "value": selector}]).to_string();
    lab.kubectl(["patch", "mutatingwebhookconfiguration", "gardener-resource-manager", "--type=json", "-p", &patch]);
    let refused = lab.extguard("roles set registry extension --yes").exits(1);
    refused.says("enters webhook projected-token-mount").says("closes a new cold-start cycle");
    assert_eq!(role(&lab, "registry"), Value::Null);
    let offered = lab.extguard("check -o json").finding("cold-start-cycle")["fixes"].to_string();
    assert!(!offered.contains("label namespace registry"), "{offered}");

    lab.extguard("roles set registry extension --force --yes").exits(0);
    assert_eq!(lab.cold_start().len(), 5);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn on_a_terminal_set_asks_for_what_is_missing_and_writes_only_on_a_yes() {
    let lab = Lab::api_only();
    for (answer, status, expected) in [("n", 1, Value::Null), ("y", 0, json!("extension"))] {
        let mut terminal = lab.terminal("roles set");
        terminal.expect("Choose the namespace").send("\r").expect("Role").send("extension\r");
        terminal.expect("NetworkPolicy").expect("y/").send_line(answer).finish().exits(status);
        assert_eq!(role(&lab, "default"), expected);
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_menu_sets_a_role_and_undoes_that() {
    let lab = Lab::api_only();
    let mut screen = lab.screen(80, "");
    screen.shows("No findings").choose("Open", "roles").choose("Namespace", "default").choose("Action", "set");
    screen.choose("Role", "another").asks("Role").press("extention\r").shows("did you mean extension?");
    // One key writes nothing.
    screen.asks("y/N").press("y").asks("y/N › y").press(Screen::ESC).shows("Nothing was written.");
    assert_eq!(lab.writes(), []);

    screen.choose("Namespace", "default").choose("Action", "set").asks("Role").shows("deny-all NetworkPolicy");
    screen.choose("Role", "extension").confirm().shows("As a command: kubectl extguard roles set default extension");
    screen.asks("Namespace").wait_until("a fresh list", |screen| screen.selected().contains("extension"));
    assert_eq!(role(&lab, "default"), "extension");

    screen.press(Screen::ESC).undo_and_quit();
    assert_eq!(role(&lab, "default"), Value::Null);

    lab.screen(160, "roles --key example.com/tier")
        .asks("Namespace")
        .shows("example.com/tier")
        .press(Screen::ESC)
        .exits(0);
    for bare in ["", "roles", "owners", "extensions"] {
        lab.extguard(bare).exits(2).says("Usage:");
    }
}
