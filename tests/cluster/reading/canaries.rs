//! No credential leaves a real cluster: not in output, a log, a snapshot or a journal.

use std::fs;

use serde_json::Value;

use crate::lab::{Lab, Run, items, text};

const RETIRED: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/retired";
const HOOKS: &str = "/apis/runtime.cluster.x-k8s.io/v1beta2/extensionconfigs/hooks";
/// `CANARY` in base64, as a Secret's data begins.
const MARKERS: [&str; 2] = ["CANARY", "Q0FOQVJZ"];

#[track_caller]
fn assert_unmarked(place: &str, content: &str) {
    for line in content.lines() {
        assert!(!MARKERS.iter().any(|marker| line.contains(marker)), "{place}: {line}");
    }
}

#[track_caller]
fn discreetly(lab: &Lab, command: &str) -> Run {
    let run = lab.extguard(format!("{command} -v 9"));
    assert_unmarked(command, &run.stdout);
    assert_unmarked(command, &run.stderr);
    run
}

#[track_caller]
fn finding_about(report: &Value, name: &str) -> String {
    let is_about = |finding: &&Value| items(&finding["objects"]).iter().any(|object| object["name"] == name);
    text(&items(&report["findings"]).iter().find(is_about).expect(name)["id"]).to_owned()
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn no_command_prints_or_stores_a_credential() {
    let lab = Lab::api_only();
    // The journal keeps an extension's settings, so that undo can put them back.
    lab.apply(&include_str!("../../offline/files/canaries.yaml").replace("CANARY-setting", "plain"));
    lab.kubectl("delete namespace widgets --wait=false");
    let refusal = || lab.try_kubectl("delete secret keys -n vault --dry-run=server").stderr;
    lab.wait_until("the server quotes the webhook's URL", || refusal().contains("CANARY"));

    let reading = [
        "check",
        "coldstart",
        "why namespace/widgets",
        "why secret/keys -n vault --probe",
        "extensions describe hooks",
        "extensions probe",
        "owners show deployment/gate -n vault",
        "delete namespace/vault --dry-run=client",
        "fix --all --dry-run=client",
    ];
    for command in reading {
        for format in ["wide", "json"] {
            let run = discreetly(&lab, &format!("{command} -o {format}"));
            assert_ne!(run.code, 2, "{run}");
        }
    }
    discreetly(&lab, "snapshot saved.json").exits(0);
    assert_unmarked("the snapshot", &fs::read_to_string(lab.dir().join("saved.json")).unwrap());
    let delete = "delete secret/keys -n vault --yes --allow-irreversible --force --wait=0";
    discreetly(&lab, delete).exits(1).says("https://127.0.0.1:1/<omitted>");

    // What is promised comes back.
    let report = discreetly(&lab, "check -o json").json();
    let webhooks = lab.get(RETIRED)["webhooks"].take();
    let removal = discreetly(&lab, &format!("fix {} --yes --wait=0", finding_about(&report, "retired"))).exits(0);
    assert!(!removal.stderr.contains("keeps no copy") && !lab.exists(RETIRED), "{removal}");
    discreetly(&lab, "undo --yes --wait=0").exits(0);
    assert_eq!(lab.get(RETIRED)["webhooks"], webhooks);

    // What cannot be kept is said first, and needs the consent for what is irreversible.
    let erase = format!("fix {} --yes --wait=0", finding_about(&report, "widgets.conv.example.com"));
    let erased = discreetly(&lab, &format!("{erase} --allow-irreversible")).exits(0);
    erased.says("keeps no copy of widget/secretive (widgets) and widget/unlisted (widgets)");
    let edit = "extensions edit hooks --url https://127.0.0.1:2 --yes --wait=0";
    for command in [edit, "extensions remove hooks --yes --wait=0"] {
        discreetly(&lab, command).says("keeps no copy").says("--allow-irreversible");
        assert!(text(&lab.get(HOOKS)["spec"]["clientConfig"]["url"]).contains("CANARY"));
    }
    discreetly(&lab, &format!("{edit} --allow-irreversible")).exits(0);

    // A new URL is not journalled either, and the old one, which has nothing to hide, still comes back.
    discreetly(&lab, "extensions edit hooks --url https://127.0.0.1:3/CANARY-typed --yes --wait=0").exits(0);
    discreetly(&lab, "undo --yes --wait=0").exits(0);
    assert_eq!(lab.get(HOOKS)["spec"]["clientConfig"]["url"], "https://127.0.0.1:2");

    discreetly(&lab, "fix --all --yes --wait=0");
    let runs = discreetly(&lab, "history -o json").exits(0).json();
    assert!(items(&runs["runs"]).len() >= 6, "{runs}");
    for run in items(&runs["runs"]) {
        discreetly(&lab, &format!("history {}", text(&run["id"]))).exits(0);
    }
    for journal in fs::read_dir(lab.state_home().join("extguard")).unwrap() {
        assert_unmarked("a journal", &fs::read_to_string(journal.unwrap().path()).unwrap());
    }
}
