//! `check -o sarif`.

use std::process::Command;

use serde_json::{Value, json};

use super::{CYCLE, DEAD_WEBHOOK, Folder, LEFTOVER, add_gap, folder_with, items, seed};

const VALIDATE: &str = "import json, sys, jsonschema
schema, log = (json.load(open(path, encoding='utf-8')) for path in sys.argv[1:])
jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())";

/// The log's only run. With EXTGUARD_SARIF_SCHEMA, Python's `jsonschema` validates the log against that file.
#[track_caller]
pub fn run_of(folder: &Folder, flags: &str) -> Value {
    let check = folder.run(&format!("check -o sarif --fail-on never --allow-gaps {flags}")).exits(0);
    match std::env::var_os("EXTGUARD_SARIF_SCHEMA") {
        Some(schema) => {
            folder.write("log.sarif", &check.stdout);
            let python =
                Command::new("python3").args(["-c", VALIDATE]).arg(schema).arg(folder.path("log.sarif")).output();
            let python = python.unwrap();
            assert!(python.status.success(), "{}", String::from_utf8_lossy(&python.stderr));
        }
        None => eprintln!("EXTGUARD_SARIF_SCHEMA is not set, so validation against the schema is left out"),
    }
    let log = check.json();
    assert_eq!((&log["version"], items(&log["runs"]).len()), (&json!("2.1.0"), 1));
    log["runs"][0].clone()
}

fn uri(result: &Value) -> &str {
    result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap()
}

#[test]
fn every_location_is_the_line_where_its_object_starts() {
    let manifests = seed() + LEFTOVER;
    let run = run_of(&folder_with(&manifests), "-f ./in.yaml --complete");
    let mut checked = 0;
    for result in items(&run["results"]) {
        assert_eq!(uri(result), "in.yaml");
        for location in items(&result["locations"]).iter().chain(items(&result["relatedLocations"])) {
            let object = &location["logicalLocations"][0];
            let line = location["physicalLocation"]["region"]["startLine"].as_u64().unwrap();
            if object["fullyQualifiedName"] == "kyverno/service/gone" {
                assert_eq!(location["physicalLocation"], result["locations"][0]["physicalLocation"]);
                continue;
            }
            let lines: Vec<&str> = manifests.lines().skip(line as usize - 1).take(3).collect();
            let kind = lines[1].strip_prefix("kind: ").unwrap_or_else(|| panic!("{location} points at {lines:?}"));
            assert!(object["fullyQualifiedName"].as_str().unwrap().contains(&kind.to_lowercase()), "{location}");
            assert!(lines[2].contains(object["name"].as_str().unwrap()), "{location}");
            checked += 1;
        }
    }
    assert!(checked >= 7, "{run:#}");
}

#[test]
fn a_result_carries_its_rule_and_the_manual_that_explain_prints() {
    let folder = folder_with(&(seed() + &LEFTOVER.replace("failurePolicy: Fail", "failurePolicy: Ignore")));
    let run = run_of(&folder, "-f in.yaml --complete");
    assert_eq!(items(&run["results"]).len(), 2);
    for (result, (name, level)) in items(&run["results"]).iter().zip([(CYCLE, "error"), (DEAD_WEBHOOK, "note")]) {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!([&result["ruleId"], &rule["id"], &result["level"]], [name, name, level]);
        assert_eq!(rule["help"]["markdown"], folder.run(&format!("explain {name}")).stdout);
    }
    let message = run["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.starts_with("3 workloads cannot restart") && message.contains("\nFix ("), "{message}");
    folder.run("check -f in.yaml -o sarif").exits(1);
}

#[test]
fn a_fingerprint_outlasts_moves_and_new_victims() {
    let fingerprint = |manifests: &str| {
        run_of(&folder_with(manifests), "-f in.yaml")["results"][0]["partialFingerprints"]["extguard/v1"].clone()
    };
    let first = fingerprint(&seed());
    assert_eq!(first.as_str().unwrap().len(), 16);
    assert_eq!(first, fingerprint(&format!("# Moved\n\n{}", seed().replace("gardenlet", "other"))));
    assert_ne!(first, fingerprint(&seed().replace("provider-azure", "provider-aws")));
}

#[test]
fn paths_are_uris_and_relative_to_the_working_folder() {
    let (folder, elsewhere) = (folder_with(&seed()), folder_with(&seed()));
    folder.write("my charts/a#b [é].yaml", seed());
    let first = |path: &str| uri(&run_of(&folder, &format!("-f '{path}'"))["results"][0]).to_owned();
    assert_eq!(first("my charts"), "my%20charts/a%23b%20%5B%C3%A9%5D.yaml");
    assert_eq!(first(folder.path("in.yaml").to_str().unwrap()), "in.yaml");
    assert_eq!(
        first(elsewhere.path("in.yaml").to_str().unwrap()),
        format!("file://{}", elsewhere.path("in.yaml").display())
    );
    assert_eq!(first("-"), "stdin");
    assert_eq!(uri(&run_of(&folder, "-f - --stdin-filename chart/Chart.yaml")["results"][0]), "chart/Chart.yaml");
}

#[test]
fn a_preview_points_at_the_manifest_under_review() {
    let manifests = seed();
    let (cluster, webhooks) = manifests.split_once("# stage\n").unwrap();
    let folder = folder_with(cluster);
    add_gap(&folder);
    folder.write("new.yaml", webhooks);
    assert_eq!(uri(&run_of(&folder, "-f in.yaml --with new.yaml")["results"][0]), "new.yaml");
}

#[test]
fn gaps_are_notifications_even_without_results() {
    let folder = folder_with(seed().split("# stage").next().unwrap());
    add_gap(&folder);
    let run = run_of(&folder, "-f in.yaml");
    assert_eq!(run["results"], json!([]));
    let gap = &run["invocations"][0]["toolExecutionNotifications"][0];
    assert_eq!(gap["message"]["text"], "Could not read secrets: forbidden");
    folder.run("check -f in.yaml -o sarif").exits(3);
}

#[test]
fn findings_of_the_baseline_stay_in_the_log_as_unchanged() {
    let folder = folder_with(&(seed() + LEFTOVER));
    folder.write("baseline.json", include_str!("../../formats/baseline-v1.json"));
    let run = run_of(&folder, "-f in.yaml --complete --baseline baseline.json");
    let states: Vec<[&Value; 2]> =
        items(&run["results"]).iter().map(|it| [&it["ruleId"], &it["baselineState"]]).collect();
    assert_eq!(states, [[DEAD_WEBHOOK, "new"], [CYCLE, "unchanged"]]);
}

#[test]
fn objects_that_no_manifest_holds_still_have_a_file() {
    let gate = include_str!("../files/gate.yaml");
    let leases = gate.replace("[CREATE], apiGroups: [\"\"]", "['*'], apiGroups: ['*']").replace("[pods]", "[leases]");
    let (manifests, snapshot) = (folder_with(&leases), folder_with(&seed()));
    add_gap(&snapshot);
    for (folder, flags, file) in
        [(&manifests, "-f in.yaml", "in.yaml"), (&snapshot, "-f in.yaml", "in.yaml"), (&snapshot, "--demo", "cluster")]
    {
        let run = run_of(folder, flags);
        assert!(!items(&run["results"]).is_empty());
        for result in items(&run["results"]) {
            for location in items(&result["locations"]).iter().chain(items(&result["relatedLocations"])) {
                assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], file);
                assert!(location["logicalLocations"][0]["name"].is_string());
            }
        }
    }
}
