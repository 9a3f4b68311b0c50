//! The commands that read and change configs.

use serde_json::json;

use super::{Fleet, PAUSED, nowhere, refused_call};
use crate::lab::{Authority, Lab, Terminal, items, names, text};

const HANDLERS: &[(&str, &str)] = &[("save", "BeforeClusterDelete"), ("patch", "GeneratePatches")];

fn fill(fleet: &Fleet) {
    fleet.config("backup", nowhere(), HANDLERS);
    fleet.class("patch.backup");
    fleet.cluster("fleet", "prod");
    fleet.cluster("spare", "test");
}

fn every_command_works(fleet: &Fleet) {
    fill(fleet);
    let (lab, path) = (&fleet.lab, fleet.config_path("backup"));
    let listed = lab.extguard("extensions list -o json").exits(0).json();
    let config = &listed["extensions"][0];
    assert_eq!((&config["discovered"], &config["backend"]), (&json!(true), &json!("unknown")));
    assert_eq!(names(&config["clusterClasses"]), ["clusterclass/fleet/standard"]);
    assert_eq!(names(&config["clusters"]), ["cluster/fleet/prod", "cluster/spare/test"]);
    lab.extguard("extensions probe").exits(1).says("connection:");

    let edit = "extensions edit backup --namespace-selector tier=gold --service fleet/hooks:9443/v1 --set token=hush";
    lab.extguard(edit).exits(2).says("--yes");
    lab.extguard(format!("{edit} --dry-run=server"))
        .exits(0)
        .says("1 Cluster loses its hooks")
        .says("cluster/test (spare)");
    assert_eq!(lab.writes(), []);
    let ca = lab.write("ca.pem", lab.ca().pem());
    lab.extguard(format!("{edit} --ca-file {ca} --yes")).exits(0).says("service/hooks (fleet) does not exist");
    let service = json!({"namespace": "fleet", "name": "hooks", "port": 9443, "path": "/v1"});
    let edited = json!({
        "clientConfig": {"service": service, "caBundle": lab.ca().bundle()},
        "namespaceSelector": {"matchLabels": {"tier": "gold"}},
        "settings": {"token": "hush"},
    });
    assert_eq!(lab.get(&path)["spec"], edited);
    for command in ["extensions describe backup", "extensions describe backup -o json", "snapshot"] {
        let run = lab.extguard(command).exits(0).says("save.backup");
        assert!(!run.stdout.contains("hush"), "{run}");
    }

    let called = |arguments: &str| -> Vec<String> {
        let report = lab.extguard(format!("extensions hooks {arguments} -o json")).exits(0).json();
        items(&report["handlers"])
            .iter()
            .map(|each| format!("{} {}", text(&each["name"]), text(&each["blocks"])))
            .collect()
    };
    assert_eq!(called("--cluster-name prod -n fleet"), ["patch.backup yes", "save.backup yes"]);
    assert_eq!(called("BeforeClusterDelete"), ["save.backup yes"]);
    assert_eq!(called("-n spare"), [""; 0]);

    lab.extguard("extensions pause backup --yes").exits(0).says("still called");
    assert_eq!(called("BeforeClusterDelete --cluster-name prod"), ["save.backup yes"]);
    lab.extguard("extensions resume backup --yes").exits(0).says("still called");
    assert!(lab.get(&path)["metadata"]["annotations"][PAUSED].is_null());

    let before = lab.writes();
    lab.extguard("extensions remove backup --yes").exits(1).says("clusterclass/standard (fleet)").says("--force");
    lab.extguard("extensions evict backup --yes").exits(1).says("touches no existing config");
    assert_eq!(lab.writes(), before);
    lab.extguard("extensions remove backup --yes --force").exits(0);
    assert!(!lab.exists(&path));
    lab.extguard("undo --yes").exits(0);
    assert_eq!(lab.get(&path)["spec"], edited);

    lab.extguard("extensions edit backup --unset token --url https://127.0.0.1:2 --yes").exits(0);
    let spec = lab.get(&path)["spec"].take();
    assert!(spec["settings"]["token"].is_null() && spec["clientConfig"]["service"].is_null(), "{spec}");

    lab.extguard("extensions evict gone --yes").exits(0);
    assert!(fleet.writes().ends_with(&["create extensionconfigs".into(), "delete extensionconfigs/gone".into()]));
    assert_eq!(lab.list(&fleet.configs()).len(), 1);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_command_works_without_a_schema() {
    every_command_works(&Fleet::on(Lab::api_only()));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_command_works_with_v1alpha1_on_upstream_files() {
    every_command_works(&Fleet::upstream("v1.10"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_command_works_with_v1beta2_on_upstream_files() {
    every_command_works(&Fleet::upstream("v1.14"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn bad_input_and_missing_rights_are_explained_and_write_nothing() {
    let lab = Lab::api_only();
    lab.extguard("extensions list").exits(0).says("Cluster API is not installed");
    lab.extguard("extensions evict gone --yes").exits(2).says("Cluster API is not installed");
    let fleet = Fleet::on(lab);
    fill(&fleet);
    let lab = &fleet.lab;
    let identity = Authority::generate().issue(&["hooks"]);
    let (both, junk) = (lab.write("both.pem", identity.certificate + &identity.key), lab.write("junk.pem", "junk"));
    for (arguments, complaint) in [
        ("backup --url http://127.0.0.1", "https is the only"),
        ("backup --service fleet/Hooks", "DNS label"),
        ("backup --service fleet/hooks:70000", "1 to 65535"),
        ("backup --namespace-selector 'a in'", "not a label requirement"),
        ("backup --set a=1 --unset a", "both set and removed"),
        (&format!("backup --ca-file {both}"), "private key"),
        (&format!("backup --ca-file {junk}"), "no PEM certificate"),
        ("backup", "say what to change"),
        ("bakup --set a=1", "there is backup"),
    ] {
        lab.extguard(format!("extensions edit {arguments} --yes")).exits(2).says(complaint);
    }
    let rules = json!([{"apiGroups": ["runtime.cluster.x-k8s.io"], "resources": ["*"], "verbs": ["*"]}]);
    let half_blind = fleet.user("half-blind", rules);
    lab.extguard_as(&half_blind, "extensions list").exits(3).says("clusterclasses");
    lab.extguard_as(&half_blind, "extensions remove backup --yes").exits(1).says("not every ClusterClass");
    lab.extguard_as(&lab.user("blind"), "extensions probe").exits(2).says("could be read");
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn edit_without_arguments_asks_its_way_to_a_diff() {
    let fleet = Fleet::on(Lab::api_only());
    fleet.config("audit", nowhere(), &[]);
    fill(&fleet);
    let mut terminal = fleet.lab.terminal("extensions edit");
    terminal.expect("Choose the ExtensionConfig").send(Terminal::DOWN).send(Terminal::ENTER);
    terminal.expect("Change").send_line("url").expect("https://HOST").send_line("\x7f2");
    terminal.expect("review").send_line("namespaces").expect("Namespace selector").send_line("tier=gold");
    terminal.expect("2 changes").send(Terminal::ENTER);
    terminal.expect("https://127.0.0.1:2").expect("cluster/test (spare)").expect("Apply this");
    assert_eq!(fleet.lab.writes(), []);
    terminal.send_line("y").finish().exits(0);
    let expected =
        json!({"clientConfig": {"url": "https://127.0.0.1:2"}, "namespaceSelector": {"matchLabels": {"tier": "gold"}}});
    assert_eq!(fleet.lab.get(&fleet.config_path("backup"))["spec"], expected);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn remove_fails_while_a_cluster_still_reports_a_call() {
    let fleet = Fleet::on(Lab::api_only());
    fleet.config("backup", nowhere(), &[("greet", "BeforeClusterCreate")]);
    fleet.report(&fleet.cluster("fleet", "new"), &refused_call("BeforeClusterCreate", "greet.backup"));
    fleet.lab.extguard("extensions remove backup --yes --wait 1s").exits(1).says("extensions evict backup");
}
