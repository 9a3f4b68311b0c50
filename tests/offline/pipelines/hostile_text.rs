//! Text from a cluster stays text, in every command and format.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Folder, Run, folder_with, items, repository, sarif, seed};

/// Escape sequences, a line break, and ways out of every kind of quoting. The command `ran` must never run.
const TAINT: &str =
    "\u{1b}]0;T\u{7}\u{1b}[2J\u{9b}2J\u{7f}\u{202e}\r\nTAINT $(ran) `ran`';ran;'\";ran;\"\\\"];TAINT<b>|{0}[a](b)";
const TABLES: &[&str] = &["table", "wide", "json", "yaml", "name"];
const PICTURES: &[&str] = &["dot", "mermaid"];

/// Appends [`TAINT`] to free text, and to each of `names` wherever it stands, so that references still hold.
fn taint(value: &mut Value, field: &str, names: &BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let is_free = ["message", "reason", "image", "manager", "summary", "context", "server"].contains(&field);
            let is_finalizer = field == "finalizers" && text.starts_with("example.com/");
            let is_fixed = ["apiVersion", "kind", "type", "owner", "plural", "resources"].contains(&field);
            if is_free || is_finalizer || (names.contains(text) && !is_fixed) {
                text.push_str(TAINT);
            }
        }
        Value::Array(list) => list.iter_mut().for_each(|each| taint(each, field, names)),
        Value::Object(fields) => fields.iter_mut().for_each(|(field, each)| taint(each, field, names)),
        _ => {}
    }
}

/// The names of objects, webhooks and what they refer to, and namespaces' roles.
fn names_in(value: &Value, names: &mut BTreeSet<String>) {
    let own = ["name", "namespace", "gardener.cloud/role"].map(|field| value[field].as_str());
    let is_builtin = |name: &&str| ["v1", "v2", "v1beta1", "v1beta2", "v1alpha1", "kube-system"].contains(name);
    names.extend(own.into_iter().flatten().filter(|name| !is_builtin(name)).map(String::from));
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(items(value)).for_each(|inner| names_in(inner, names));
}

/// The dump in `in.yaml`: once with only its messages tainted, and once with its names too.
fn tainted(dump: &str) -> [Folder; 2] {
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(dump).unwrap();
    let mut names = BTreeSet::new();
    objects.iter().for_each(|object| names_in(object, &mut names));
    objects.retain(|object| !object.is_null());
    [BTreeSet::new(), names].map(|names| {
        let mut objects = objects.clone();
        objects.iter_mut().for_each(|object| taint(object, "", &names));
        folder_with(&objects.iter().map(|object| format!("{object}\n")).collect::<String>())
    })
}

/// Runs commands, and collects every way in which their output is more than text.
#[derive(Default)]
struct Inspector {
    faults: BTreeSet<String>,
    /// The commands that printed the taint at all, without which they would prove nothing.
    proven: BTreeSet<String>,
    /// The lines whose commands have been tried.
    hints: BTreeSet<String>,
}

impl Inspector {
    /// `command` is split at spaces. `more` are whole words.
    fn run(&mut self, folder: &Folder, command: &str, more: &[&str], format: &str) -> Run {
        let output = ["-o", format].into_iter().filter(|_| !format.is_empty());
        let words: Vec<String> = command.split(' ').chain(more.iter().copied()).chain(output).map(Into::into).collect();
        let run = folder.run_words(&words);
        assert!(matches!(run.code, Some(0..=3)), "{words:?}: {run:?}");
        if run.code != Some(2) && format!("{run:?}").contains("TAINT") {
            self.proven.insert(command.split(" -").next().unwrap().into());
        }
        let mut fault =
            |what: &str, line: &str| self.faults.insert(format!("{command} -o {format}: {what}: {line:.300?}"));
        let is_document = matches!(format, "json" | "yaml" | "sarif") || command.starts_with("snapshot");
        for (text, is_prose) in [(&run.stdout, !is_document), (&run.stderr, true)] {
            let is_obeyed = |each: char| each.is_control() || each == '\u{202e}';
            if let Some(line) = text.split('\n').find(|line| line.contains(is_obeyed)) {
                fault("a control character", line);
            }
            if let Some(line) = text.lines().find(|line| is_prose && line.trim_start().starts_with("TAINT")) {
                fault("a line of the cluster's own", line);
            }
            for line in text.lines().filter(|line| is_prose && line.contains("TAINT")) {
                if self.hints.insert(line.to_owned()) && hints(line).flat_map(beginnings).any(runs_taint) {
                    fault("a command that runs the cluster's text", line);
                }
            }
        }
        if let Some(line) = run.stdout.lines().find(|line| PICTURES.contains(&format) && leaves_its_label(line, format))
        {
            fault("text outside a label", line);
        }
        if run.code != Some(2) && format == "yaml" && serde_saphyr::from_str::<Value>(&run.stdout).is_err() {
            fault("not YAML", &run.stdout);
        }
        if command.starts_with("fix") && format.is_empty() && runs_taint(&run.stdout) {
            fault("a script that runs the cluster's text", &run.stdout);
        }
        run
    }

    fn run_in(&mut self, formats: &[&str], folder: &Folder, command: &str, more: &[&str]) {
        formats.iter().for_each(|format| drop(self.run(folder, command, more, format)));
    }

    /// `check`, then what a user would run next about each finding and its main object.
    fn follow_findings(&mut self, folder: &Folder) {
        const CHECK: &str = "check -f in.yaml --complete";
        let report = self.run(folder, CHECK, &[], "json");
        assert_ne!(report.code, Some(2), "{report:?}");
        self.run_in(&["wide", "yaml", "name", "dot", "mermaid", "sarif"], folder, CHECK, &[]);
        sarif::run_of(folder, "-f in.yaml --complete");
        self.run(folder, "snapshot -f in.yaml --complete", &[], "");
        self.run_in(&["", "yaml"], folder, "fix -f in.yaml --complete --all", &[]);
        for finding in items(&report.json()["findings"]) {
            for option in 1..=items(&finding["fixes"]).len() {
                let choice = [finding["id"].as_str().unwrap(), "--option", &option.to_string()];
                self.run(folder, "fix -f in.yaml --complete --allow-irreversible", &choice, "");
            }
        }
    }

    #[track_caller]
    fn conclude(self, commands: &[&str]) {
        assert!(self.faults.is_empty(), "{}", Vec::from_iter(self.faults).join("\n"));
        for command in commands {
            assert!(self.proven.contains(*command), "{command} never printed the text; only {:?} did", self.proven);
        }
    }
}

/// What a reader would copy from a line: each command in it, up to the end of the line or of its backquotes.
fn hints(line: &str) -> impl Iterator<Item = &str> {
    let starts = line.match_indices("kubectl ").chain(line.match_indices("helm ")).map(|(start, _)| start);
    let ends_prose =
        |start: &usize| line[..*start].trim().is_empty() || line[..*start].trim_end().ends_with([':', '`']);
    starts.filter(ends_prose).map(|start| match line[..start].ends_with('`') {
        true => line[start..].rsplit_once('`').map_or(&line[start..], |(command, _)| command),
        false => &line[start..],
    })
}

/// The whole, and each part that ends in a substitution: a syntax error further on must not hide one that is live.
fn beginnings(hint: &str) -> impl Iterator<Item = &str> {
    hint.match_indices("$(ran)").map(|(start, found)| &hint[..start + found.len()]).chain([hint])
}

/// Runs it in a shell that can find no program.
fn runs_taint(script: &str) -> bool {
    let stubs = "ran() { printf %s%s B ROKE >&3; }; kubectl() { :; }; sleep() { :; }; exec 3>&1 >/dev/null";
    let mut shell = Command::new("/bin/sh");
    let scratch = tempfile::tempdir().unwrap();
    shell.args(["-c", &format!("{stubs}\n{script}")]).env("PATH", scratch.path()).current_dir(scratch.path());
    shell.output().unwrap().stdout.starts_with(b"BROKE")
}

fn leaves_its_label(line: &str, format: &str) -> bool {
    // Only DOT has backslash escapes. Within Mermaid's quotes, HTML and Markdown are still live.
    let line = if format == "dot" { line.replace("\\\\", "").replace("\\\"", "") } else { line.to_owned() };
    let is_loose = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.contains("TAINT") || piece.contains("ran"),
        _ => format == "mermaid" && piece.contains(['<', '`', '|']),
    };
    line.matches('"').count() % 2 == 1 || line.split('"').enumerate().any(is_loose)
}

#[test]
fn the_inspection_sees_text_that_is_not_quoted() {
    assert!(hints("Next: kubectl get pod/$(ran)'").flat_map(beginnings).any(runs_taint));
    assert!(!hints("Next: kubectl get 'pod/$(ran)'").flat_map(beginnings).any(runs_taint));
    assert!(
        leaves_its_label(r#"n0 [label="a\\"];TAINT"];"#, "dot")
            && !leaves_its_label(r#"n0 [label="a\"TAINT"];"#, "dot")
    );
}

#[test]
fn names_in_a_cold_start_cycle_stay_text() {
    let mut inspector = Inspector::default();
    let [_, folder] = tainted(&seed());
    inspector.follow_findings(&folder);
    inspector.run_in(&[TABLES, PICTURES].concat(), &folder, "coldstart -f in.yaml", &[]);
    inspector.run_in(TABLES, &folder, "roles list -f in.yaml", &[]);
    let (workload, namespace) = (format!("deployment/gardenlet{TAINT}"), format!("garden{TAINT}"));
    inspector.run_in(&[TABLES, PICTURES].concat(), &folder, "why -f in.yaml", &[&workload, "-n", &namespace]);
    inspector.conclude(&["check", "snapshot", "fix", "coldstart", "roles list"]);
}

#[test]
fn names_and_messages_of_backends_deletions_and_owners_stay_text() {
    let mut inspector = Inspector::default();
    for (folder, suffix) in tainted(include_str!("troubled.yaml")).iter().zip(["", TAINT]) {
        inspector.follow_findings(folder);
        let (retired, shop) = (format!("namespace/retired{suffix}"), format!("namespace/shop{suffix}"));
        let web = [&format!("deployment/web{suffix}"), "-n", &format!("shop{suffix}")];
        inspector.run_in(&[TABLES, PICTURES].concat(), folder, "why -f in.yaml --complete", &[&retired]);
        inspector.run_in(TABLES, folder, "delete --from in.yaml --complete --dry-run=client", &[&shop, &retired]);
        inspector.run_in(TABLES, folder, "owners list -f in.yaml --complete -A", &[]);
        inspector.run_in(TABLES, folder, "owners show -f in.yaml --complete", &web);
    }
    inspector.conclude(&["check", "fix", "why", "delete", "owners list", "owners show"]);
}

#[test]
fn names_and_messages_of_runtime_extensions_stay_text() {
    let mut inspector = Inspector::default();
    for capture in ["capi-1.13-server-gone", "capi-1.13-stale-watch-filter-create-and-delete"] {
        for folder in tainted(&fs::read_to_string(repository().join(format!("tests/captures/{capture}.yaml"))).unwrap())
        {
            inspector.follow_findings(&folder);
            for command in ["list", "describe", "hooks"] {
                inspector.run_in(TABLES, &folder, &format!("extensions {command} -f in.yaml"), &[]);
            }
        }
    }
    inspector.conclude(&["check", "extensions list", "extensions describe", "extensions hooks"]);
}

#[test]
fn a_journal_stays_text() {
    let (mut inspector, folder) = (Inspector::default(), folder_with(""));
    let lines =
        include_str!("../../formats/journal-v1.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok());
    let line = |mut record: Value| {
        taint(&mut record, "", &["gate", "shop", "webhooks", "b.example.com"].map(String::from).into());
        format!("{record}\n")
    };
    // Cut short, as by a kill, it has an opening to remind of.
    let journal: Vec<String> = lines.map(line).collect();
    let open = journal.iter().position(|line| line.contains(r#""action":"open""#)).unwrap();
    folder.write("state/extguard/whole.jsonl", journal.concat());
    folder.write("state/extguard/killed.jsonl", journal[..=open].concat());
    inspector.run_in(TABLES, &folder, "history", &[]);
    inspector.run_in(TABLES, &folder, "history", &["whole"]);
    inspector.conclude(&["history"]);
}

#[test]
fn gaps_and_refused_input_stay_text() {
    let (mut inspector, folder) = (Inspector::default(), folder_with(&seed()));
    let mut snapshot = folder.run("snapshot -f in.yaml").json();
    snapshot["gaps"] = json!([{"resource": TAINT, "reason": TAINT}]);
    let object = |fields: Value| {
        let mut object = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": TAINT}});
        object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        object
    };
    let inputs = [
        snapshot,
        object(json!({"kind": TAINT})),
        object(json!({"apiVersion": format!("{TAINT}/v1")})),
        object(json!({"spec": {"ports": TAINT}})),
        object(json!({"metadata": {"name": "a", "labels": {TAINT: []}, "deletionTimestamp": TAINT}})),
        json!({"apiVersion": "extguard.dev/v1", "kind": "Pack", "name": "a", TAINT: 1}),
        json!({"apiVersion": TAINT, "kind": "Check", "findings": []}),
        json!({"apiVersion": "extguard.dev/v1", "kind": "Check", "findings": [{"id": "", "rule": "", "severity": TAINT}]}),
    ];
    for input in inputs {
        folder.write("other.json", input.to_string());
        inspector.run_in(&["table", "yaml", "sarif"], &folder, "check -f other.json", &[]);
        inspector.run(&folder, "check -f in.yaml --pack other.json", &[], "");
        inspector.run(&folder, "check -f in.yaml --baseline other.json", &[], "");
    }
    inspector.conclude(&["check"]);
}
