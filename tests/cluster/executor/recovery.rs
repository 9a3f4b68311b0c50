//! Clusters that are really stuck come back.

use super::*;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_hibernated_seed_comes_back_and_stays_able_to() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    let start = state(&lab);
    assert_eq!(lab.cold_start().len(), 5);

    lab.extguard("fix --all --yes").exits(0).says("Fixed cold-start-cycle");
    assert_eq!(lab.workloads_down(), [] as [String; 0]);
    assert!(!lab.get("/apis/apps/v1/replicasets").to_string().contains("extguard.dev/nudge"));
    assert_eq!(lab.cold_start(), [] as [String; 0]);
    lab.extguard("fix --all --yes").exits(0).says("No errors to fix");

    lab.extguard("undo --yes").exits(0);
    assert_eq!(state(&lab), start);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_webhook_that_refuses_its_own_exemption_is_repaired_and_ends_fail_closed() {
    let lab = Lab::start();
    lab.scenario("namespace-label-refused");
    let original = lab.get(&format!("{VALIDATING}/gate"))["webhooks"].take();
    for by_label in [false, true] {
        lab.trigger("namespace-label-refused");
        let fix = if by_label { fix_by_label(&lab) } else { "fix --all".into() };
        let run = lab.extguard(fix + " --yes").exits(0);
        assert_eq!(run.stdout.contains("opened for now"), by_label, "{run}");
        assert_eq!(lab.workloads_down(), [] as [String; 0]);
        assert_eq!(failure_policies(&lab, "gate"), ["Fail", "Fail"]);

        // With the backend down again, taking the label off needs the same opening as putting it on.
        if by_label {
            lab.patch("/apis/apps/v1/namespaces/gate-system/deployments/gate", &json!({"spec": {"replicas": 0}}));
            lab.settle();
        }
        let undo = lab.extguard("undo --yes").exits(0);
        assert_eq!(undo.stdout.contains("opened for now"), by_label, "{undo}");
        assert_eq!(label(&lab, "gate-system", "example.com/exempt"), Value::Null);
        assert_eq!(lab.get(&format!("{VALIDATING}/gate"))["webhooks"], original);
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_status_that_claims_ready_pods_is_not_taken_for_success() {
    let lab = lab_with_cycles(&["one"]);
    let status =
        json!({"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1, "observedGeneration": 1}});
    let proxy = proxy::Proxy::start(&lab, move |api, _, _| {
        api.patch("/apis/apps/v1/namespaces/one/deployments/hook/status", &status);
        proxy::Fate::Pass
    });
    proxy
        .run("fix --all --yes --wait=2s")
        .exits(1)
        .says("deployment/hook (one) has a ready pod")
        .says("To take it back");
    assert_eq!(runs(&lab)[0]["status"], "failed");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn fifty_cycles_are_fixed_in_one_round_and_one_run() {
    let names: Vec<String> = (0..50).map(|number| format!("team-{number}")).collect();
    let lab = lab_with_cycles(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let run = lab.extguard("fix --all --yes --wait=0").exits(0);
    assert_eq!((run.stderr.matches("In context").count(), lab.writes().len(), runs(&lab).len()), (1, 50, 1));
    assert_eq!(lab.extguard("check -o json").findings("cold-start-cycle"), [] as [Value; 0]);
}
