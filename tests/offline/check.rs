//! `check`, `coldstart` and `explain` on files and on the demo.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{fixtures, program};

fn run(args: &[&str]) -> (i32, String) {
    let run = program::run(&shlex::try_join(args.iter().copied()).unwrap());
    (run.code.unwrap(), run.stdout)
}

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn real_installs_give_no_false_finding_alone_or_together_on_upstream_files() {
    let folder = fixtures::upstream().join("installs");
    let installs: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(installs.len() >= 5);
    for path in installs.iter().chain([&folder]).map(|path| path.to_str().unwrap()) {
        for more in [&[][..], &["--complete"]] {
            let (code, report) = run(&[&["check", "-o", "json", "-f", path], more].concat());
            let findings = serde_json::from_str::<Value>(&report).unwrap()["findings"].take();
            // OLM really ships two budgets that need the only replica of their Deployments.
            let is_true = |finding: &Value| {
                let is_olms = finding["objects"][0]["namespace"] == "olmv1-system";
                finding["severity"] == "info" || (finding["rule"] == "eviction-blocked" && is_olms)
            };
            assert!(code == 0 && program::items(&findings).iter().all(is_true), "{path} {more:?}\n{report}");
        }
    }
}

#[test]
fn the_demos_cycle_is_drawn_with_each_of_its_edges() {
    let (code, forecast) = run(&["coldstart", "--demo", "-o", "json"]);
    let forecast: Value = serde_json::from_str(&forecast).unwrap();
    assert_eq!((code, forecast["blocked"].as_array().unwrap().len()), (1, 5));
    let edges = forecast["cycles"][0].as_array().unwrap();
    for (edge, next) in edges.iter().zip(edges.iter().cycle().skip(1)) {
        assert_eq!((&edge["waitsFor"], &edge["waitsForGoal"]), (&next["from"], &next["fromGoal"]));
    }
    assert_eq!(run(&["coldstart", "--demo", "-o", "dot"]).1.matches("color=red").count(), edges.len());
    let mermaid = run(&["coldstart", "--demo", "-o", "mermaid"]).1;
    assert_eq!(mermaid.lines().last().unwrap().split(',').count(), edges.len(), "{mermaid}");
}

#[test]
fn explain_prints_the_page_of_every_rule() {
    let pages = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules");
    let list = run(&["explain"]).1;
    let rules: Vec<&str> = list.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(rules.len() + 1, pages.read_dir().unwrap().count());
    for rule in rules {
        assert_eq!(run(&["explain", rule]), (0, std::fs::read_to_string(pages.join(format!("{rule}.md"))).unwrap()));
    }
    assert_eq!(run(&["explain", "no-such-rule"]).0, 2);
}

#[test]
fn many_findings_of_one_shape_are_grouped_except_in_wide_output() {
    let leftover = |number: usize| {
        let annotations =
            json!({"meta.helm.sh/release-name": format!("r{number}"), "meta.helm.sh/release-namespace": "a"});
        let labels = json!({"app.kubernetes.io/managed-by": "Helm"});
        let metadata =
            json!({"name": format!("c{number}"), "namespace": "a", "labels": labels, "annotations": annotations});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    };
    for (releases, in_full) in [(10, 10), (300, 1)] {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((0..releases).map(leftover))});
        let folder = program::Folder::with(&[("in.json", list.to_string())]);
        let headlines = |flags: &str| {
            let report = folder.run(&format!("check -f in.json --complete {flags}")).stdout;
            report.lines().filter(|line| line.contains("  ownership-stale  ")).count()
        };
        assert_eq!((headlines(""), headlines("-o wide")), (in_full, releases));
    }
}
