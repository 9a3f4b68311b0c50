//! `undo` and `history`.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::*;
use crate::lab::Run;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn undo_leaves_and_names_a_field_that_someone_has_changed_since() {
    let lab = lab_with_cycles(&["one", "two"]);
    lab.extguard(fix_by_label(&lab) + " --yes --wait=0 --context lab").exits(0).says("extguard undo --context lab 2");
    lab.patch("/api/v1/namespaces/one", &json!({"metadata": {"labels": {"exempt": "theirs"}}}));
    let undo = lab.extguard("undo --yes").exits(1);
    undo.says("namespace/one: someone has changed metadata.labels.exempt since").says("brings back cold-start-cycle");
    assert_eq!((label(&lab, "one", "exempt"), label(&lab, "two", "exempt")), (json!("theirs"), Value::Null));
    assert_eq!(runs(&lab)[0]["status"], "partly undone");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn only_a_real_undo_says_that_no_more_of_a_run_can_be_taken_back() {
    let lab = lab_with_cycles(&["one", "two"]);
    lab.extguard("roles set default earlier --yes").exits(0);
    lab.extguard(fix_by_label(&lab) + " --yes --wait=0").exits(0);
    lab.patch("/api/v1/namespaces/one", &json!({"metadata": {"labels": {"exempt": "theirs"}}}));
    let rehearsal = lab.extguard("undo --dry-run").exits(1).says("someone has changed");
    assert!(!rehearsal.stderr.contains("No more of run"), "{rehearsal}");
    lab.extguard("undo --yes").exits(1).says("No more of run").says(text(&runs(&lab)[0]["id"]));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn runs_are_listed_undone_by_name_and_redone() {
    let lab = lab_with_cycles(&["one", "two"]);
    lab.extguard("history").exits(0).says("No runs found");
    let start = state(&lab);
    for namespace in ["one", "two"] {
        lab.extguard(format!("fix --all -n {namespace} --yes --wait=0")).exits(0);
    }
    let fixed = state(&lab);
    let names = lab.extguard("history -o name").exits(0).stdout;
    let [first, second] = names.lines().collect::<Vec<_>>()[..] else { panic!("two runs, not {names}") };
    lab.extguard("history -o wide").exits(0).says(lab.server()).says("validatingwebhookconfiguration/two");
    lab.extguard("history -o yaml").exits(0).says("apiVersion: extguard.dev/v1");
    lab.extguard(["history", first])
        .exits(0)
        .says("validatingwebhookconfiguration/one: webhooks[name=pods.one.example.com]");
    for file in std::fs::read_dir(lab.state_home().join("extguard")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().mode() & 0o777, 0o600);
    }

    lab.extguard(["undo", first, "--yes"]).exits(0);
    assert_eq!(lab.extguard("check -o json").finding("cold-start-cycle")["objects"][0]["namespace"], "one");
    lab.extguard(["undo", first, "--yes"]).exits(0).says("already undone");
    lab.extguard(["undo", text(&runs(&lab)[2]["id"]), "--yes"]).exits(0);
    assert_eq!(state(&lab), fixed);

    lab.extguard("undo --yes").exits(0).says(second);
    lab.extguard("undo --yes").exits(0).says(first);
    assert_eq!(state(&lab), start);
    lab.extguard("undo --yes").exits(0).says("no run to undo");
    lab.extguard("undo nonsense --yes").exits(2).says("there is no run");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn undo_refuses_another_cluster_though_its_context_has_the_same_name() {
    let state_home = tempfile::tempdir().unwrap();
    let run = |lab: &Lab, args: &str| {
        let mut command = lab.command(args);
        command.env("XDG_STATE_HOME", state_home.path());
        Run::of(command)
    };
    let first = lab_with_cycles(&["one"]);
    let other = lab_with_cycles(&["one"]);
    run(&first, "fix --all --yes --wait=0").exits(0);
    run(&other, "undo --yes").exits(1).says("another cluster");
    assert_eq!(other.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn nothing_is_written_without_a_journal() {
    let lab = lab_with_cycles(&["one"]);
    let mut command = lab.command("fix --all --yes --wait=0");
    command.env("XDG_STATE_HOME", lab.write("a-file", ""));
    Run::of(command).exits(1).says("writing a journal");
    assert_eq!(lab.writes(), []);
}
