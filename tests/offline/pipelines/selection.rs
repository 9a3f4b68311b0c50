//! `--rule`, `--skip-rule` and the ignore annotation.

use super::{CYCLE, DEAD_WEBHOOK, LEFTOVER, add_gap, folder_with, seed};

const CAUSE: &str = "name: gardener-extension-provider-azure";
const VICTIM: &str = "name: gardenlet, namespace: garden";

fn ignoring(object: &str, rules: &str) -> String {
    assert!(seed().contains(object));
    seed().replace(object, &format!("{object}, annotations: {{extguard.dev/ignore: '{rules}'}}"))
}

#[test]
fn flags_choose_the_rules_that_are_reported() {
    let folder = folder_with(&(seed() + LEFTOVER));
    let rules =
        |flags: &str| folder.run(&format!("check -f in.yaml --complete -o json {flags}")).column("findings", "rule");
    assert_eq!(rules(""), [CYCLE, DEAD_WEBHOOK]);
    assert_eq!(rules("--rule webhook-unavailable"), [DEAD_WEBHOOK]);
    assert_eq!(rules("--skip-rule webhook-unavailable"), [CYCLE]);
    assert_eq!(rules("--rule cold-start-cycle,webhook-unavailable"), [CYCLE, DEAD_WEBHOOK]);
    assert_eq!(
        rules("--rule cold-start-cycle --rule webhook-unavailable --skip-rule cold-start-cycle"),
        [DEAD_WEBHOOK]
    );
    let other = folder.run("check -f in.yaml --complete --rule hook-blocking").exits(0);
    other.notes("Hidden: 2 findings by --rule or --skip-rule.").notes("No other findings");
}

#[test]
fn a_label_selector_keeps_the_findings_that_involve_a_matching_object() {
    let labelled = |manifests: &str, name: &str| manifests.replacen(name, &format!("{name}, labels: {{team: a}}"), 1);
    let rules = |manifests: String, selector: &str| {
        let run = folder_with(&manifests).run(&format!("check -f in.yaml --complete -o json -l {selector}"));
        run.column("findings", "rule")
    };
    assert_eq!(rules(labelled(&seed(), VICTIM) + LEFTOVER, "team=a"), [CYCLE]);
    assert_eq!(rules(seed() + &labelled(LEFTOVER, "name: leftover"), "team"), [DEAD_WEBHOOK]);
    assert_eq!(rules(labelled(&seed(), VICTIM) + LEFTOVER, "team=b"), [""; 0]);
}

#[test]
fn files_can_be_listed_with_commas_unless_one_is_named_so() {
    let folder = folder_with(&seed());
    folder.write("more.yaml", LEFTOVER);
    let rules = || folder.run("check -f in.yaml,more.yaml --complete -o json").column("findings", "rule");
    assert_eq!(rules(), [CYCLE, DEAD_WEBHOOK]);
    folder.write("in.yaml,more.yaml", seed());
    assert_eq!(rules(), [CYCLE]);
    folder.run("check -f in.yaml,absent.yaml").exits(2).notes("cannot read absent.yaml");
}

#[test]
fn a_selection_that_would_check_less_than_it_says_is_refused() {
    let folder = folder_with(&seed());
    folder.run("check -f in.yaml --rule coldstart-cycle").exits(2).notes(CYCLE);
    folder.run("check -f in.yaml --skip-rule nothing").exits(2).notes("nothing");
    folder.run("check -f in.yaml --rule cold-start-cycle --skip-rule cold-start-cycle").exits(2).notes("no rule");
}

#[test]
fn the_annotation_on_a_cause_hides_the_rules_that_it_names() {
    for rules in ["cold-start-cycle", "*", "webhook-unavailable, cold-start-cycle"] {
        let folder = folder_with(&ignoring(CAUSE, rules));
        let run = folder.run("check -f in.yaml").exits(0).notes("1 finding by the annotation extguard.dev/ignore");
        assert_eq!(run.stdout, "");
        let report = folder.run("check -f in.yaml -o json").exits(0);
        assert_eq!(report.column("suppressed", "by"), ["annotation"]);
        assert_eq!(report.column("suppressed", "rule"), [CYCLE]);
    }
    for rules in ["webhook-unavailable", "cold-start", ""] {
        folder_with(&ignoring(CAUSE, rules)).run("check -f in.yaml").exits(1);
    }
}

#[test]
fn the_annotation_on_a_victim_hides_nothing() {
    let report = folder_with(&ignoring(VICTIM, "*")).run("check -f in.yaml -o json").exits(1).json();
    assert_eq!(report["findings"][0]["affected"][0]["name"], "gardenlet");
}

#[test]
fn hiding_every_finding_does_not_hide_the_gaps() {
    let folder = folder_with(&seed());
    add_gap(&folder);
    folder.write("baseline.json", folder.run("check -f in.yaml -o json --fail-on warning").exits(1).stdout);
    for flags in ["--skip-rule cold-start-cycle", "--rule hook-blocking", "--baseline baseline.json"] {
        folder.run(&format!("check -f in.yaml --fail-on warning {flags}")).exits(3).notes("Could not read secrets");
        folder.run(&format!("check -f in.yaml {flags} --allow-gaps")).exits(0).notes("Could not read secrets");
    }
    let folder = folder_with(&ignoring(CAUSE, "*"));
    add_gap(&folder);
    folder
        .run("check -f in.yaml --fail-on warning")
        .exits(3)
        .notes("1 finding by the annotation")
        .notes("may hide more");
}

#[test]
fn allow_gaps_with_a_list_accepts_only_those_gaps() {
    let folder = folder_with(seed().split("# stage").next().unwrap());
    add_gap(&folder);
    let cases = [("", 0), ("=secrets", 0), ("=Secret", 0), ("=cm,secrets", 0), ("=configmaps", 3), ("=", 2)];
    for (list, status) in cases {
        folder.run(&format!("check -f in.yaml --allow-gaps{list}")).exits(status);
    }
    let mut snapshot = folder.run("snapshot -f in.yaml").json();
    snapshot["gaps"]
        .as_array_mut()
        .unwrap()
        .push(serde_json::json!({"resource": "deployments.apps", "reason": "slow"}));
    folder.write("in.yaml", snapshot.to_string());
    folder.run("check -f in.yaml --allow-gaps=secrets").exits(3);
    folder.run("coldstart -f in.yaml --allow-gaps=secrets --allow-gaps=deploy").exits(0);
}
