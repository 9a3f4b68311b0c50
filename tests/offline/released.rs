//! What release 0.1 offered still works. `tests/formats/release-0.1` holds files that it wrote, and `surface.json`
//! there lists its commands, flags, JSON fields, exit statuses, rules and finding ids. None of them is ever edited.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::program::{Folder, Run, items, repository, run};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Surface {
    global_flags: Vec<String>,
    /// The flags that each command has beside the global ones.
    commands: BTreeMap<String, Vec<String>>,
    samples: Vec<Sample>,
    findings: Vec<Finding>,
    rules: Vec<String>,
}

#[derive(Deserialize)]
struct Sample {
    command: String,
    exit: i32,
    /// Paths such as `.findings[].id`.
    fields: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Finding {
    file: String,
    rule: String,
    id: String,
}

fn release() -> PathBuf {
    repository().join("tests/formats/release-0.1")
}

fn surface() -> Surface {
    serde_json::from_slice(&fs::read(release().join("surface.json")).unwrap()).unwrap()
}

/// Runs a command with `-o json` among the release's files, and with a copy of its journals.
fn run_on_release(command_line: &str) -> Run {
    let folder = Folder::new();
    for journal in release().join("journal").read_dir().unwrap() {
        let journal = journal.unwrap();
        folder.write(&format!("state/extguard/{}", journal.file_name().display()), fs::read(journal.path()).unwrap());
    }
    Run::of(folder.command().current_dir(release()).args(command_line.split(' ')).args(["-o", "json"]))
}

fn add_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    for item in items(value) {
        add_fields(item, &format!("{path}[]"), fields);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        add_fields(item, &format!("{path}.{key}"), fields);
    }
}

#[test]
fn every_command_keeps_its_flags() {
    let surface = surface();
    for (command, flags) in &surface.commands {
        let help = run(&format!("{command} --help")).exits(0).stdout;
        // A description is indented further than a flag, and may mention flags that the command does not have.
        let flag_lines = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let offered: BTreeSet<&str> = flag_lines.flat_map(|line| line.split([' ', ',', '[', '=', '.'])).collect();
        for flag in flags.iter().chain(&surface.global_flags) {
            assert!(offered.contains(flag.as_str()), "`{command}` has lost {flag}");
        }
    }
}

#[test]
fn stored_files_give_the_same_exit_status_and_json_fields() {
    for sample in surface().samples {
        let run = run_on_release(&sample.command);
        assert_eq!(run.code, Some(sample.exit), "{}\n{}", sample.command, run.stderr);
        let mut fields = BTreeSet::new();
        add_fields(&run.json(), "", &mut fields);
        let lost: Vec<&String> = sample.fields.difference(&fields).collect();
        assert!(lost.is_empty(), "`{}` has lost {lost:?}", sample.command);
    }
}

#[test]
fn every_finding_keeps_its_id() {
    for Finding { file, rule, id } in surface().findings {
        let complete = if file.ends_with(".yaml") { " --complete" } else { "" };
        let report = run_on_release(&format!("check -f {file}{complete}")).json();
        let is_kept = items(&report["findings"]).iter().any(|found| found["rule"] == *rule && found["id"] == *id);
        assert!(is_kept, "{file} has lost {rule} {id}");
    }
}

#[test]
fn every_rule_keeps_its_name() {
    for rule in surface().rules {
        run(&format!("explain {rule}")).exits(0);
    }
}
