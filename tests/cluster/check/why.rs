//! `why` for what does not work, on what the real controllers write.

use crate::lab::{Lab, Run, names, wait_for};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn all_that_a_closed_cycle_holds_is_told_that_cycle() {
    let lab = Lab::start();
    let case = include_str!("../../cases/why/why-pod-answers-deletion.yaml");
    let (rest, webhook) = case.rsplit_once("---\n").unwrap();
    let (backend, job) = rest.rsplit_once("---\n").unwrap();
    let (namespace, backend) = backend.split_once("---\n").unwrap();
    let chart = lab.write("chart/Chart.yaml", "apiVersion: v2\nname: gate\nversion: 1.0.0\n");
    lab.write("chart/templates/gate.yaml", backend);
    lab.apply_now(namespace);
    lab.helm(format!("install gate {} -n gate", chart.trim_end_matches("/Chart.yaml")));
    lab.apply(job);
    assert_eq!(lab.extguard("why helm/gate/gate -o json").exits(0).json()["question"], "ifDeleted");

    lab.apply(&webhook.replace("clientConfig: {", "clientConfig: {caBundle: LAB_CA, "));
    lab.lose_pods("gate");
    lab.wait_until("the Deployment is refused", || {
        lab.kubectl("-n gate get deploy/gate -o yaml").stdout.contains("failed calling webhook")
    });
    lab.kubectl(r#"-n gate patch job/report -p '{"spec":{"suspend":false}}'"#);
    let set = lab.kubectl("-n gate get replicaset -o name").stdout;
    for object in [
        "deploy/gate",
        "job/report",
        "svc/gate",
        set.trim(),
        "validatingwebhookconfiguration/gate",
        "webhook/pods.gate.example.com",
        "helm/gate",
    ] {
        let run = lab.extguard(format!("why {object} -n gate -o json")).exits(1);
        let answer = run.json();
        assert_eq!(answer["question"], "start", "{run}");
        assert!(names(&answer["rootCauses"]).contains(&"deployment/gate/gate".to_owned()), "{run}");
        assert_eq!(answer["findings"][0]["rule"], "cold-start-cycle", "{run}");
    }
    let refusal = lab.try_kubectl("-n gate run probe --image=images.example/probe:1").stderr;
    Run::with_stdin(lab.command("why --error -"), &refusal).exits(1).says("cold-start-cycle");
    let told = wait_for("the Job's Event", || {
        Some(lab.extguard("why job/report -n gate").stdout).filter(|told| told.contains("Event FailedCreate"))
    });
    assert!(!told.contains("extguard delete"), "{told}");
}
