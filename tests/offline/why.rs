//! `why` answers the question that was meant, about whatever it is given.

use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::{Run, items, text};

const CRASH: &str = "cases/why/application-crashes";
/// Its Service, which does not exist, and its configuration, which has no caBundle.
const DEAD_GATE: [&str; 2] = ["gate", "gate"];

fn outline(run: &Run) -> Value {
    let answer = run.json();
    json!([answer["question"], answer["verdict"], run.column("rootCauses", "name")])
}

#[test]
fn whatever_leads_to_a_crashing_pod_quotes_that_pod_and_blames_no_webhook() {
    let fixture = Fixture::named(CRASH);
    for object in ["ingress/web", "service/web", "deployment/web", "pod/web-1-a"] {
        let run = fixture.run(&format!("why {object} -n shop -o json")).exits(0);
        assert_eq!(outline(&run), json!(["start", "unknown", ["web-1-a"]]), "{object}");
        let evidence = run.json()["causes"][0]["evidence"].to_string();
        for wanted in ["CrashLoopBackOff", "exit code 137 (OOMKilled)", "Event BackOff"] {
            assert!(evidence.contains(wanted), "{object}: {evidence}");
        }
        assert!(!run.stdout.contains("own output"));
    }
    assert!(!fixture.run("why service/web -n shop").stdout.contains("extguard delete"));
}

#[test]
fn a_pod_leads_on_to_its_node_and_its_claim() {
    for (from, to, root) in
        [("status: 'True'", "status: Unknown", "node-1"), ("phase: Bound", "phase: Pending", "data")]
    {
        let run = Fixture::named(CRASH).replacing(from, to).run("why pod/web-1-a -n shop -o json");
        assert_eq!(outline(&run), json!(["start", "unknown", [root]]));
    }
}

#[test]
fn a_workload_without_its_pod_waits_for_the_dead_webhook_and_one_that_runs_does_not() {
    let without_pod = Fixture::named(CRASH).replacing("name: web-1, uid: r", "name: other-1, uid: r");
    let run = without_pod.run("why deployment/web -n shop -o json").exits(1);
    assert_eq!(outline(&run), json!(["start", "stuck", DEAD_GATE]));
    assert_eq!(run.column("findings", "rule"), ["webhook-unavailable"]);

    let running = Fixture::named(CRASH).replacing("readyReplicas: 0", "readyReplicas: 1");
    assert_eq!(outline(&running.run("why deployment/web -n shop -o json")), json!(["ifDeleted", "free", []]));
    let stopped = running.replacing("replicas: 1\n", "replicas: 0\n").run("why deployment/web -n shop -o json");
    assert_eq!(outline(&stopped), json!(["start", "waiting", ["web"]]));
}

#[test]
fn either_question_can_be_forced() {
    let fixture = Fixture::named(CRASH);
    let deletion = fixture.run("why deployment/web -n shop --question deletion -o json");
    assert_eq!(outline(&deletion), json!(["ifDeleted", "free", []]));
    assert_eq!(outline(&fixture.run("why node/node-1 --question start -o json")), json!(["start", "free", []]));
}

#[test]
fn an_object_that_works_is_told_its_findings_and_not_offered_for_deletion() {
    let demo = Fixture::named("demo");
    for (object, rule) in [
        ("deployment/provider-azure -n extension-provider-azure", "cold-start-cycle"),
        ("configmap/dashboards -n fleet", "ownership-conflict"),
    ] {
        assert!(demo.run(&format!("why {object} -o json")).column("findings", "rule").contains(&rule.to_owned()));
        let run = demo.run(&format!("why {object}")).says(0, rule);
        assert!(!run.stdout.contains("extguard delete") && !run.stdout.contains("go first"), "{}", run.stdout);
    }
}

#[test]
fn every_finding_can_be_asked_about_by_its_id() {
    let demo = Fixture::named("demo");
    for finding in items(&demo.run("check -o json").json()["findings"]) {
        let id = text(&finding["id"]);
        let run = demo.run(&format!("why {id} -o json")).exits(i32::from(finding["severity"] == "error"));
        assert_eq!(run.column("findings", "id"), [id]);
        assert_eq!(run.json()["chain"], finding["chain"]);
    }
    demo.run("why abcdef").says(2, "no finding has the id abcdef");
}

#[test]
fn a_webhook_is_found_by_its_name_and_in_a_pasted_message() {
    let fixture = Fixture::named(CRASH);
    let message = "Error from server (InternalError): Internal error occurred: failed calling\n webhook \\\"pods.gate.example.com\\\": no";
    fixture.folder().write("stdin", message);
    for question in
        ["webhook/pods.gate.example.com", "webhook gate", "validatingwebhookconfiguration/gate", "--error -"]
    {
        let run = fixture.run(&format!("why {question} -o json")).exits(1);
        assert_eq!(outline(&run), json!(["start", "stuck", DEAD_GATE]), "{question}");
        assert_eq!(run.column("findings", "rule"), ["webhook-unavailable"]);
    }
    fixture.run("why webhook/other").says(2, "there is no webhook");
    fixture.run("why --error 'connection refused'").says(2, "failed calling webhook");
}

#[test]
fn a_webhook_outside_the_cluster_is_not_called_free_nor_told_its_siblings_trouble() {
    let hosted =
        "webhooks:\n- {name: hosted.example.com, failurePolicy: Ignore, clientConfig: {url: 'https://127.0.0.1:9/x'}}";
    let run =
        Fixture::named(CRASH).replacing("webhooks:", hosted).run("why webhook/hosted.example.com -o json").exits(0);
    assert_eq!(outline(&run), json!(["start", "unknown", []]));
    assert_eq!(run.column("findings", "rule"), [""; 0]);
}

#[test]
fn a_failed_pull_leads_to_the_workload_with_that_image() {
    let run = Fixture::named(CRASH).run(r#"why --error 'Back-off pulling image "images.example/web:1"' -o json"#);
    assert_eq!(outline(&run), json!(["start", "unknown", ["web-1-a"]]));
}

#[test]
fn a_pasted_message_leads_to_what_it_names() {
    for (fixture, message, kind) in [
        (
            "scenarios/apiservice-service-gone",
            "unable to retrieve the complete list of server APIs: meter.example.com/v1beta1: stale",
            "APIService",
        ),
        (
            "scenarios/apiservice-service-gone",
            "the server is currently unable to handle the request (get pods.meter.example.com)",
            "APIService",
        ),
        (
            "scenarios/conversion-webhook-gone",
            "conversion webhook for conv.example.com/v1, Kind=Widget failed: Post",
            "CustomResourceDefinition",
        ),
        (
            "scenarios/policy-param-missing",
            "is forbidden: ValidatingAdmissionPolicy 'change-freeze' with binding 'change-freeze' denied request",
            "ValidatingAdmissionPolicyBinding",
        ),
        (
            "cases/harm/advice-creates-in-terminating-namespace",
            "unable to create new content in namespace argocd because it is being terminated",
            "Namespace",
        ),
        (
            "demo",
            "Unable to continue with install: ConfigMap \"dashboards\" in namespace \"fleet\" exists and cannot be imported into the current release",
            "ConfigMap",
        ),
    ] {
        let fixture = Fixture::named(fixture);
        fixture.folder().write("stdin", message);
        assert_eq!(fixture.run("why --error - -o json").json()["object"]["kind"], kind, "{message}");
    }
}

#[test]
fn a_gap_makes_an_answer_unknown_only_if_it_could_change_it() {
    let verdict = |unread: &str, object: &str| {
        let fixture = Fixture::named(CRASH);
        let mut snapshot = fixture.run("snapshot").exits(0).json();
        let kinds = items(&snapshot["catalog"]).iter().map(|resource| text(&resource["kind"]).to_owned());
        let read = kinds.filter(|kind| !kind.starts_with(unread)).map(|kind| (kind, json!({"": "listed"})));
        snapshot["coverage"]["listed"] = read.collect::<serde_json::Map<_, _>>().into();
        snapshot["coverage"]["origin"] = json!("cluster");
        snapshot["coverage"]["discovered"] = json!(true);
        snapshot["gaps"] = json!([{"resource": unread, "reason": "forbidden"}]);
        fixture.folder().write("saved.json", snapshot.to_string());
        fixture.folder().run(&format!("why {object} -f saved.json -o json")).json()["verdict"].clone()
    };
    assert_eq!(verdict("Secret", "node/node-1"), "free");
    assert_eq!(verdict("MutatingWebhookConfiguration", "node/node-1"), "unknown");
    assert_eq!(verdict("Secret", "namespace/shop"), "unknown");
}
