//! What each command prints, as text and as JSON, for the demo and for every scenario and capture that it applies to.
//!
//! After a correction, `INSTA_UPDATE=always cargo test --test offline snapshots` rewrites the files beside this one.

use std::fmt::Write;
use std::sync::LazyLock;

use serde_json::Value;

use crate::fixtures::{self, Fixture};
use crate::program::{items, text};

/// A fixture, with what decides which commands apply to it.
struct Subject {
    fixture: Fixture,
    objects: Vec<Value>,
}

/// The cases are left out: each has a test of its own, which states the right answer.
static SUBJECTS: LazyLock<Vec<Subject>> = LazyLock::new(|| {
    let fixtures = fixtures::all().into_iter().filter(|fixture| !fixture.name.starts_with("cases/"));
    fixtures.map(|fixture| Subject { objects: fixture.objects(), fixture }).collect()
});

impl Subject {
    fn has(&self, kinds: &[&str]) -> bool {
        self.objects.iter().any(|object| kinds.contains(&text(&object["kind"])))
    }

    fn is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.fixture.name.starts_with(prefix))
    }

    /// The objects that are being deleted. A scenario has none before its trigger, so its namespaces stand in.
    fn deletion_targets(&self) -> Vec<String> {
        let mut targets = Vec::new();
        for object in &self.objects {
            let is_terminating = object["metadata"]["deletionTimestamp"].is_string();
            if is_terminating || (self.is(&["scenarios/"]) && object["kind"] == "Namespace") {
                targets.push(target(object));
            }
        }
        targets
    }
}

/// The arguments that name an object on the command line.
fn target(object: &Value) -> String {
    let mut kind = text(&object["kind"]).to_lowercase();
    if let Some((group, _version)) = text(&object["apiVersion"]).split_once('/') {
        kind = format!("{kind}.{group}");
    }
    let name = format!("{kind}/{}", text(&object["metadata"]["name"]));
    match text(&object["metadata"]["namespace"]) {
        "" => name,
        namespace => format!("{name} -n {namespace}"),
    }
}

/// Compares what the command lines print with one file for each fixture, in the folder `command`.
fn assert_snapshots(command: &str, command_lines: impl Fn(&Subject) -> Vec<String>) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(command);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    let mut compared = 0;
    for subject in SUBJECTS.iter() {
        let lines = command_lines(subject);
        if lines.is_empty() {
            continue;
        }
        let transcripts: Vec<String> = lines.iter().map(|line| transcript(&subject.fixture, line)).collect();
        let name = subject.fixture.name.rsplit('/').next().unwrap();
        insta::assert_snapshot!(name, transcripts.join("\n"));
        compared += 1;
    }
    assert!(compared > 0, "no fixture applies to {command}");
}

/// The command's text, its notes on stderr (marked `2>`), its exit status, and then its JSON.
fn transcript(fixture: &Fixture, command_line: &str) -> String {
    let plain = fixture.run(command_line);
    let mut transcript = format!("$ {command_line}\n{}", plain.stdout);
    for line in plain.stderr.lines() {
        writeln!(transcript, "{}", format!("2> {line}").trim_end()).unwrap();
    }
    writeln!(transcript, "exit {}", plain.code.expect("the program was killed")).unwrap();

    let json = fixture.run(&format!("{command_line} -o json"));
    assert_eq!(json.code, plain.code, "{}: {command_line}", fixture.name);
    if !json.stdout.is_empty() {
        writeln!(transcript, "\n$ {command_line} -o json\n{}", readable(&json.json(), 0)).unwrap();
    }
    transcript
}

/// JSON in which each short value, such as a reference to an object, takes one line.
fn readable(value: &Value, depth: usize) -> String {
    let compact = value.to_string();
    let (open, entries, close): (char, Vec<String>, char) = match value {
        _ if compact.len() <= 160 => return compact,
        Value::Array(list) => ('[', list.iter().map(|item| readable(item, depth + 1)).collect(), ']'),
        Value::Object(map) => {
            ('{', map.iter().map(|(key, item)| format!("{key:?}: {}", readable(item, depth + 1))).collect(), '}')
        }
        _ => return compact,
    };
    let indent = "  ".repeat(depth);
    format!("{open}\n{indent}  {}\n{indent}{close}", entries.join(&format!(",\n{indent}  ")))
}

fn lines_if(applies: bool, lines: &[&str]) -> Vec<String> {
    if applies { lines.iter().map(|line| (*line).to_owned()).collect() } else { Vec::new() }
}

#[test]
fn check() {
    assert_snapshots("check", |_| vec!["check".to_owned()]);
}

#[test]
fn coldstart() {
    assert_snapshots("coldstart", |subject| {
        let is_intercepted = subject.has(&["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]);
        lines_if(is_intercepted && subject.has(&["Deployment", "StatefulSet", "DaemonSet"]), &["coldstart"])
    });
}

#[test]
fn why() {
    assert_snapshots("why", |subject| {
        subject.deletion_targets().iter().map(|target| format!("why {target}")).collect()
    });
}

#[test]
fn delete() {
    assert_snapshots("delete", |subject| {
        // The captures of Cluster API differ in why a deletion waits, and not in what it takes along.
        if subject.is(&["captures/capi-"]) && !subject.is(&["captures/capi-1.13-server-gone"]) {
            return Vec::new();
        }
        subject.deletion_targets().iter().map(|target| format!("delete {target} --dry-run=client")).collect()
    });
}

#[test]
fn fix() {
    assert_snapshots("fix", |subject| {
        let mut lines = lines_if(subject.is(&["demo"]), &["fix --all --dry-run=client"]);
        for finding in items(&subject.fixture.run("check -o json").json()["findings"]) {
            if !items(&finding["fixes"]).is_empty() {
                lines.push(format!("fix {} --dry-run=client", text(&finding["id"])));
            }
        }
        lines
    });
}

#[test]
fn extensions() {
    assert_snapshots("extensions", |subject| {
        lines_if(subject.is(&["demo", "captures/capi-"]), &["extensions list", "extensions hooks"])
    });
}

#[test]
fn owners() {
    assert_snapshots("owners", |subject| {
        let mut lines = lines_if(subject.is(&["demo", "captures/argo-", "captures/olm-"]), &["owners list -A"]);
        lines.extend(lines_if(subject.is(&["demo"]), &["owners show configmap/dashboards -n fleet"]));
        lines
    });
}

#[test]
fn roles() {
    assert_snapshots("roles", |subject| {
        let lines = ["roles list", "roles set registry extension --dry-run=client"];
        lines_if(subject.is(&["demo", "scenarios/hibernated-seed"]), &lines)
    });
}
