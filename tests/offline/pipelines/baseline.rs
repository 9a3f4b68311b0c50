//! `--baseline`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::no_panic::damaged;
use super::{CYCLE, DEAD_WEBHOOK, Folder, LEFTOVER, Run, folder_with, seed};

/// What `check -o json` said of [`seed`]. Users commit such files, so neither the format nor the ids may drift.
const FROZEN: &str = include_str!("../../formats/baseline-v1.json");

fn against(folder: &Folder, baseline: impl AsRef<[u8]>, flags: &str) -> Run {
    folder.write("baseline.json", baseline);
    folder.run(&format!("check -f in.yaml --complete --baseline baseline.json {flags}"))
}

fn frozen_with(field: &str, value: Value) -> String {
    let mut report: Value = serde_json::from_str(FROZEN).unwrap();
    report["findings"][0][field] = value;
    report.to_string()
}

#[test]
fn only_a_new_finding_fails() {
    let known = against(&folder_with(&seed()), FROZEN, "").exits(0).notes("Hidden: 1 finding by the baseline.");
    assert_eq!(known.stdout, "");
    let new = against(&folder_with(&(seed() + LEFTOVER)), FROZEN, "-o json").exits(1);
    assert_eq!(new.column("findings", "rule"), [DEAD_WEBHOOK]);
    assert_eq!(new.column("suppressed", "rule"), [CYCLE]);
}

#[test]
fn a_finding_that_became_graver_fails_and_one_that_became_milder_does_not() {
    let check = |manifests: &str, baseline: &str| against(&folder_with(manifests), baseline, "--fail-on info -o json");
    let open = LEFTOVER.replace("failurePolicy: Fail", "failurePolicy: Ignore");
    let (mild, grave) = (check(&open, FROZEN).exits(1), check(LEFTOVER, FROZEN).exits(1));
    assert_eq!(mild.column("findings", "severity"), ["info"]);
    check(LEFTOVER, &mild.stdout).exits(1);
    check(&seed(), &frozen_with("severity", json!("warning"))).exits(1);

    let mut graver = mild.json();
    graver["findings"][0]["severity"] = grave.json()["findings"][0]["severity"].clone();
    check(&open, &graver.to_string()).exits(0);
}

#[test]
fn a_report_made_against_a_baseline_is_a_baseline_of_both() {
    let folder = folder_with(&(seed() + LEFTOVER));
    let renewed = against(&folder, FROZEN, "-o json").exits(1).stdout;
    against(&folder, renewed, "").exits(0).notes("2 findings by the baseline");
    let narrow = folder.run("check -f in.yaml --complete --rule cold-start-cycle -o json").stdout;
    against(&folder, narrow, "").exits(1);
}

#[test]
fn an_id_may_be_the_whole_fingerprint_and_never_less_than_six_digits() {
    let folder = folder_with(&seed());
    let log = folder.run("check -f in.yaml -o sarif").json();
    let fingerprint = log["runs"][0]["results"][0]["partialFingerprints"]["extguard/v1"].as_str().unwrap();
    against(&folder, frozen_with("id", json!(fingerprint)), "").exits(0);
    against(&folder, frozen_with("id", json!(format!("{}0000000000", &fingerprint[..6]))), "").exits(1);
    for id in ["", &fingerprint[..5]] {
        against(&folder, frozen_with("id", json!(id)), "").exits(2).notes("findings[0]: the id must be 6 or 16");
    }
}

#[test]
fn a_finding_that_has_ended_is_pointed_out() {
    let healthy = folder_with(seed().split("# stage").next().unwrap());
    against(&healthy, FROZEN, "").exits(0).notes("not found again: 1 finding");
}

#[test]
fn a_baseline_saved_on_windows_is_read() {
    let (folder, text) = (folder_with(&seed()), format!("\u{feff}{}", FROZEN.replace('\n', "\r\n")));
    against(&folder, &text, "").exits(0);
    against(&folder, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(), "").exits(0);
}

#[test]
fn what_is_not_a_baseline_is_refused_by_name() {
    let folder = folder_with(&seed());
    folder.run("check -f in.yaml --baseline none.json").exits(2).notes("cannot use the baseline none.json");
    against(&folder, "", "").exits(2).notes("it is empty");
    against(&folder, FROZEN.replace("extguard.dev/v1", "extguard.dev/v2"), "").exits(2).notes("extguard.dev/v2");
    for other in ["check -f in.yaml", "check -f in.yaml -o sarif", "coldstart -f in.yaml -o json"] {
        against(&folder, folder.run(other).stdout, "").exits(2).notes("not the output of `kubectl extguard check");
    }
}

#[test]
fn no_damaged_baseline_crashes_the_program() {
    let mut report: Value = serde_json::from_str(FROZEN).unwrap();
    // Damage to what is never read would prove little.
    report["findings"][0].as_object_mut().unwrap().retain(|field, _| !matches!(field.as_str(), "chain" | "fixes"));
    let folder = folder_with(LEFTOVER);
    let refused = (0..120).filter(|&seed| {
        let run = against(&folder, damaged(&report, &mut Rng::with_seed(seed)), "");
        assert!(matches!(run.code, Some(1 | 2)), "seed {seed}: {run:?}");
        run.code == Some(2)
    });
    assert!((1..120).contains(&refused.count()));
}
