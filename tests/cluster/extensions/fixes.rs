//! Each rule fires on a real server, and its fix is applied and checked again.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::controller::Controller;
use super::probe::backend;
use super::server::Server;
use super::{Fleet, PAUSED, WATCH_FILTER, nowhere, refused_call};
use crate::lab::{Lab, items, names, text};

const GREET: &[(&str, &str)] = &[("greet", "BeforeClusterCreate")];

/// A Cluster of the controller with filter `blue`, stuck on a handler of the config `backup`.
fn stuck_cluster(fleet: &Fleet) -> String {
    let cluster = fleet.cluster("fleet", "new");
    fleet.lab.patch(&cluster, &json!({"metadata": {"labels": {WATCH_FILTER: "blue"}}}));
    fleet.report(&cluster, &refused_call("BeforeClusterCreate", "greet.backup"));
    cluster
}

fn finding(lab: &Lab, rule: &str) -> Value {
    lab.extguard("check -o json").finding(rule)
}

/// The command that applies the finding's fix whose summary has these words.
fn fix(lab: &Lab, rule: &str, words: &str) -> String {
    let finding = finding(lab, rule);
    let index = items(&finding["fixes"]).iter().position(|fix| text(&fix["summary"]).contains(words));
    format!("fix {} --option {} --yes", text(&finding["id"]), index.unwrap_or_else(|| panic!("{finding}")) + 1)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_stale_entry_is_evicted_between_two_touches_and_never_unattended() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    stuck_cluster(&fleet);
    let controller = Controller::start(&fleet, "backup", "blue", true);
    lab.extguard("fix --all --yes").exits(1);
    assert_eq!(lab.writes(), []);

    let run = lab.extguard(fix(lab, "extension-stale", "Evict")).exits(0);
    assert!(!run.stderr.contains("To take it back"), "{run}");
    let touch = "patch clusters/new";
    assert_eq!(fleet.writes(), [touch, "create extensionconfigs", "delete extensionconfigs/backup", touch]);
    assert!(!controller.is_registered());
    lab.extguard("check").exits(0);
    lab.extguard("undo --yes");
    assert_eq!(lab.list(&fleet.configs()), [Value::Null; 0], "undo must not bring the placeholder back");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn an_error_that_a_touch_clears_causes_no_eviction() {
    let fleet = Fleet::on(Lab::api_only());
    stuck_cluster(&fleet);
    Controller::start(&fleet, "backup", "blue", false);
    fleet.lab.extguard(fix(&fleet.lab, "extension-stale", "Evict")).exits(0);
    assert_eq!(fleet.writes(), ["patch clusters/new"]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_paused_and_unwatched_config_is_removed_so_that_the_controller_notices() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    fleet.config("backup", nowhere(), GREET);
    lab.patch(&fleet.config_path("backup"), &json!({"metadata": {"annotations": {PAUSED: "true"}}}));
    stuck_cluster(&fleet);
    let controller = Controller::start(&fleet, "backup", "blue", true);
    lab.extguard(fix(lab, "extension-unreachable", "Delete")).exits(0);
    assert!(!controller.is_registered());
    lab.extguard("check").exits(0);
    lab.extguard("undo --yes").exits(0);
    let metadata = lab.get(&fleet.config_path("backup"))["metadata"].take();
    assert!(metadata["annotations"][PAUSED] == "true" && metadata["labels"][WATCH_FILTER].is_null(), "{metadata}");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_placeholder_that_could_not_be_deleted_is_an_error_that_fix_all_clears() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "create"]}]);
    lab.extguard_as(&fleet.user("maker", rules), "extensions evict backup --yes").exits(1).says("still there");
    let finding = finding(lab, "extension-unreachable");
    assert!(finding["severity"] == "error" && text(&finding["message"]).contains("placeholder"), "{finding}");
    lab.extguard("fix --all --yes").exits(0);
    assert!(!lab.exists(&fleet.config_path("backup")));
}

const CONTROLLER: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: capi-controller-manager, namespace: spare}
spec:
  selector: {matchLabels: {app: capi}}
  template:
    metadata: {labels: {app: capi}}
    spec: {containers: [{name: manager, image: capi, args: ['--feature-gates=RuntimeSDK=true']}]}";

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_controller_is_restarted_only_after_every_remaining_config_has_passed_a_probe() {
    let fleet = Fleet::on(Lab::start());
    let lab = &fleet.lab;
    lab.apply(CONTROLLER);
    let cluster = stuck_cluster(&fleet);
    fleet.config("other", nowhere(), &[]);
    let restart = fix(lab, "extension-stale", "restart");
    lab.extguard(&restart).exits(1).says("probe failed for other");
    assert_eq!(lab.writes(), []);

    let server =
        Server::start(lab.address(), lab.ca().issue(&[&lab.address().to_string()]).server_config(), HashMap::new());
    let client = json!({"url": server.url(""), "caBundle": lab.ca().bundle()});
    lab.patch(&fleet.config_path("other"), &json!({"spec": {"clientConfig": client}}));
    let deployment = "/apis/apps/v1/namespaces/spare/deployments/capi-controller-manager";
    std::thread::scope(|scope| {
        scope.spawn(|| {
            lab.wait_until("the controller restarts", || lab.get(deployment)["metadata"]["generation"] == 2);
            fleet.report(&cluster, "");
        });
        lab.extguard(&restart).exits(0);
    });
    assert_eq!(server.requests().len(), 1);
    lab.extguard("undo --yes");
    assert_eq!(lab.get(deployment)["metadata"]["generation"], 2, "undo must not restart it again, unprobed");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_stopped_server_holds_deletions_and_the_next_start_until_it_is_scaled_up() {
    let fleet = Fleet::on(Lab::start());
    let lab = &fleet.lab;
    lab.apply(CONTROLLER);
    backend(lab, 9443, &["hooks"]);
    let service = json!({"service": {"namespace": "fleet", "name": "hooks", "port": 9443}});
    fleet.config("backup", service, &[("save", "BeforeClusterDelete")]);
    fleet.class("unused");
    lab.patch(&fleet.path("fleet", "clusterclasses/standard"), &json!({"spec": {"patches": null}}));
    lab.patch(&fleet.cluster("fleet", "prod"), &json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}}));
    lab.extguard("check --fail-on warning").exits(0);
    let order = lab.extguard("delete deployment/hooks extensionconfig/backup -n fleet --dry-run=client -o json");
    let waves: Vec<Vec<String>> = items(&order.json()["waves"]).iter().map(names).collect();
    assert_eq!(waves, [["extensionconfig/backup"], ["deployment/fleet/hooks"]]);

    lab.kubectl("scale deployment/hooks -n fleet --replicas=0");
    lab.wait_until("the rule fires", || !lab.extguard("check -o json").findings("extension-unreachable").is_empty());
    assert!(text(&finding(lab, "extension-unreachable")["message"]).contains("crash-loop at its next restart"));
    assert_eq!(
        names(&lab.extguard("coldstart -o json").json()["blocked"]),
        ["deployment/spare/capi-controller-manager"]
    );
    let why = lab.extguard("why cluster/prod -n fleet -o json").json();
    assert_eq!((&why["verdict"], names(&why["rootCauses"])), (&json!("stuck"), vec!["extensionconfig/backup".into()]));

    lab.extguard(fix(lab, "extension-unreachable", "Scale") + " --allow-irreversible").exits(0);
    lab.extguard("check --fail-on warning").exits(0);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_class_is_pointed_at_the_renamed_config() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    fleet.config("patcher-v2", nowhere(), &[("patch", "GeneratePatches")]);
    fleet.class("patch.patcher");
    fleet.cluster("fleet", "prod");
    lab.extguard(fix(lab, "extension-handler-missing", "patch.patcher-v2") + " --allow-irreversible").exits(0);
    let class = lab.get(&fleet.path("fleet", "clusterclasses/standard"));
    assert_eq!(class["spec"]["patches"][0]["external"]["generatePatchesExtension"], "patch.patcher-v2");
    lab.extguard("check --fail-on warning").exits(0);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_deferred_deletion_is_released_only_as_an_irreversible_step() {
    let fleet = Fleet::on(Lab::api_only());
    let lab = &fleet.lab;
    fleet.config("backup", nowhere(), &[("save", "BeforeClusterDelete")]);
    let cluster = fleet.cluster("fleet", "old");
    lab.patch(&cluster, &json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}}));
    lab.delete(&cluster);
    fleet.report(&cluster, "Cluster is deleting. Following hooks are blocking delete: BeforeClusterDelete: 40% saved");
    assert_eq!(finding(lab, "hook-blocking")["severity"], "info");
    let release = fix(lab, "hook-blocking", "ok-to-delete");
    lab.extguard(&release).exits(1).says("--allow-irreversible");
    lab.extguard("extensions remove backup --yes").exits(1).says("without its clean-up").says("--allow-irreversible");
    assert_eq!(lab.writes(), []);
    lab.extguard(format!("{release} --allow-irreversible")).exits(0);
    assert_eq!(lab.get(&cluster)["metadata"]["annotations"]["runtime.cluster.x-k8s.io/ok-to-delete"], "");
    assert_eq!(lab.extguard("check -o json").findings("hook-blocking"), [Value::Null; 0]);
}
