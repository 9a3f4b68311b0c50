//! The cluster changes between a plan and its write, or just after the write.

use serde_json::json;

use super::proxy::{Fate, Proxy};
use super::*;
use crate::lab::Process;

fn service_of(gate: &str) -> String {
    format!("/api/v1/namespaces/{gate}/services/gate")
}

fn new_service() -> Value {
    json!({"metadata": {"name": "gate"}, "spec": {"selector": {"app": "gate"}, "ports": [{"port": 8443}]}})
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_fix_is_not_applied_once_its_reason_has_ended() {
    let lab = Lab::start();
    lab.apply(&[gate("a", 1), gate("b", 1)].join("---"));
    let start = state(&lab);

    // The Service is back before the user answers.
    lab.delete(&service_of("a"));
    let mut terminal = lab.terminal("fix --all");
    terminal.expect("Apply this");
    lab.apply(&gate("a", 1));
    terminal.send_line("y").finish().exits(0).says("planning again").says("nothing left to fix");
    assert_eq!(lab.writes(), []);

    // An outage ends before the user answers.
    lab.kubectl("scale deployment/gate -n a --replicas=0");
    let mut terminal = lab.terminal(fix_of_gate(&lab, "a", "set"));
    terminal.expect("Apply this");
    lab.apply(&gate("a", 1));
    terminal.send_line("y").finish().exits(0).says("nothing left to fix");
    assert_eq!((lab.writes(), failure_policies(&lab, "a")), (vec![], vec!["Fail".to_owned()]));
    assert_eq!(state(&lab)[0], start[0]);

    // Nobody is asked, and the second Service is back while the first fix of the round is written.
    lab.delete(&service_of("a"));
    lab.delete(&service_of("b"));
    let proxy = Proxy::start(&lab, |api, number, _| {
        if number == 0 {
            api.create("/api/v1/namespaces/b/services", &new_service());
        }
        Fate::Pass
    });
    proxy.run("fix --all --yes --wait=0").says("It is no longer so that service/gate (b) does not exist");
    assert!(!lab.exists(&format!("{VALIDATING}/a")) && lab.exists(&format!("{VALIDATING}/b")));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_second_run_takes_nothing_that_the_first_has_opened_for_lasting() {
    let lab = Lab::start();
    lab.apply(&gate("gate", 0));
    let (for_now, for_good) = (fix_of_gate(&lab, "gate", "open"), fix_of_gate(&lab, "gate", "set"));
    let mut previewed = lab.terminal(&for_good);
    previewed.expect("Apply this");

    // Its journal is on another machine.
    let mut first = lab.command(format!("{for_now} --yes"));
    first.env("XDG_STATE_HOME", lab.dir().join("elsewhere"));
    let mut first = Process::spawn(first);
    first.wait_for_output("opened for now");
    previewed.send_line("y").finish().exits(1).says("Another run has its cause open");
    lab.extguard("fix --all --yes").says("open for now, which may hide a finding");

    lab.delete(&service_of("gate"));
    let id = lab.extguard("check -o json").finding("webhook-unavailable")["id"].take();
    lab.extguard(["fix", text(&id), "--yes"]).exits(1).says("has it open for now");
    assert_eq!(runs(&lab), [] as [Value; 0]);

    lab.apply(gate("gate", 1).split("# stage").next().unwrap());
    first.wait().exits(0).says("closed again");
    assert_eq!(failure_policies(&lab, "gate"), ["Fail"]);
    assert!(!lab.get(&format!("{VALIDATING}/gate"))["metadata"]["managedFields"].to_string().contains("extguard"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_change_that_is_put_back_is_no_success() {
    let lab = Lab::api_only();
    lab.apply(&gate("gate", 0).replace("# stage\n", ""));
    let put_back = |args: &str, written: &str, revert: &dyn Fn()| {
        let mut command = lab.command(args);
        command.env_remove("EXTGUARD_SETTLE");
        let mut process = Process::spawn(command);
        process.wait_for_output(written);
        revert();
        process.wait()
    };
    let relabel = || drop(lab.kubectl("label namespace gate role=theirs --overwrite"));
    put_back("roles set gate ours --key role --yes", "patched", &relabel)
        .exits(1)
        .says("has not lasted")
        .says("changed again by kubectl-label");

    lab.delete(&service_of("gate"));
    let mut configuration = lab.get(&format!("{VALIDATING}/gate"));
    configuration["metadata"] = json!({"name": "gate"});
    let run = put_back("fix --all --yes", "deleted", &|| drop(lab.create(VALIDATING, &configuration)));
    assert!(!run.exits(1).says("has been created again").stderr.contains("Fixed"));

    // The server accepts this write, and drops the label that names a namespace.
    let unset = "roles unset gate --key kubernetes.io/metadata.name --yes --wait=0";
    lab.extguard(unset).exits(1).says("did not store");
}
