//! Dry runs, and plans printed as kubectl commands.

use super::*;
use crate::lab::{Run, scenario_path, tool};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn dry_runs_write_nothing_and_leave_no_journal() {
    let lab = Lab::api_only();
    lab.scenario("namespace-label-refused");
    let (start, by_label) = (state(&lab), fix_by_label(&lab));
    lab.extguard("fix --all --dry-run").exits(0).says("In context lab").says("(dry run)");
    assert!(lab.requests().iter().all(|request| matches!(request.verb.as_str(), "get" | "list")));

    lab.extguard("fix --all --dry-run=server").exits(0).says("patched (server dry run)");
    lab.extguard(format!("{by_label} --dry-run=server")).exits(0).says("could not be tried");
    assert!(lab.requests().iter().any(|request| request.verb == "patch" && request.status == 200));
    lab.extguard("fix --all --dry-run server").exits(2);
    assert_eq!((state(&lab), lab.writes(), runs(&lab)), (start, vec![], vec![]));
}

/// Runs what the program printed, as a user who pastes it into a shell would.
fn shell(lab: &Lab, script: &str) -> Run {
    let kubectl = lab.tool_command("kubectl", "");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-e", "-c", script]).current_dir(lab.dir()).env_clear();
    shell.envs(kubectl.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let folder = tool("kubectl").parent().unwrap().display().to_string();
    shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    Run::of(shell)
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn every_printed_plan_works_in_a_shell_whether_it_came_from_a_snapshot_or_from_manifests() {
    let lab = Lab::api_only();
    lab.scenario("namespace-label-refused");
    let snapshot = lab.write("snapshot.json", lab.extguard("snapshot").exits(0).stdout);
    let manifests = scenario_path("namespace-label-refused");
    let manifests = std::fs::read_to_string(manifests).unwrap().replace("LAB_CA", &lab.ca().bundle());
    let manifests = lab.write("manifests.yaml", manifests);
    let objects = [format!("{VALIDATING}/gate"), "/apis/apps/v1/namespaces/gate-system/deployments/gate".into()];
    let originals = objects.clone().map(|path| lab.get(&path));
    let set_policy = |policy: &str| {
        let patch = json!([{"op": "replace", "path": "/webhooks/1/failurePolicy", "value": policy}]);
        lab.patch(&objects[0], &patch);
    };

    for (file, is_stuck) in [(snapshot, true), (manifests, false)] {
        let finding = lab.extguard(["check", "-o", "json", "-f", &file]).finding("cold-start-cycle");
        let fixes = items(&finding["fixes"]).iter().zip(1..).filter(|(fix, _)| fix["cures"] == true);
        assert!(fixes.clone().count() >= 2, "{finding:#}");
        // Manifests do not say that the webhook is down, so their plans do not open it for the label.
        for (fix, number) in fixes.filter(|(fix, _)| is_stuck || !text(&fix["summary"]).starts_with("label namespace"))
        {
            let id = text(&finding["id"]);
            let script = lab.extguard(format!("fix {id} --option {number} -f {file}")).exits(0).stdout;
            assert_eq!(lab.writes(), []);
            shell(&lab, &script).exits(0);
            assert_eq!(lab.extguard("check -o json").findings("cold-start-cycle"), [] as [Value; 0], "{fix}\n{script}");
            assert_eq!(failure_policies(&lab, "gate"), ["Fail", "Fail"]);

            set_policy("Ignore");
            let unlabel = json!({"metadata": {"labels": {"example.com/exempt": null}}});
            lab.wait_until("the label is off", || {
                lab.call("PATCH", "/api/v1/namespaces/gate-system", &unlabel).is_ok()
            });
            lab.patch(&objects[0], &json!({"webhooks": originals[0]["webhooks"]}));
            lab.patch(&objects[1], &json!([{"op": "replace", "path": "/spec", "value": originals[1]["spec"]}]));
        }
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_script_saves_what_it_removes_and_stops_if_its_reason_has_ended() {
    let lab = Lab::api_only();
    let manifests = gate("gate", 0).replace("# stage\n", "");
    let (service, configuration) = ("/api/v1/namespaces/gate/services/gate", format!("{VALIDATING}/gate"));
    lab.apply(&manifests);
    lab.delete(service);
    let webhooks = lab.get(&configuration)["webhooks"].take();
    let snapshot = lab.write("snapshot.json", lab.extguard("snapshot").exits(0).stdout);
    let script = lab.extguard(["fix", "--all", "-f", &snapshot]).exits(0).says("saved first").stdout;

    lab.apply(&manifests);
    shell(&lab, &script).exits(1);
    assert!(lab.exists(&configuration));

    lab.delete(service);
    shell(&lab, &script).exits(0);
    assert!(!lab.exists(&configuration));
    shell(&lab, "kubectl create -f extguard-saved.*").exits(0);
    assert_eq!(lab.get(&configuration)["webhooks"], webhooks);
}
