//! Every cluster that the repository keeps as a file, for tests that must hold on all of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::program::{Folder, Run, items, repository, text};

/// The time as of which a fixture is judged, so that ages, grace periods and certificates read the same in any year.
const NOW: &str = "2026-12-26T12:00:00Z";

/// One cluster, named by its path under `tests` without the extension, such as `scenarios/pvc-in-use`; or `demo`.
pub struct Fixture {
    pub name: String,
    folder: Folder,
}

/// The demo, then every YAML file under `tests/scenarios`, `tests/captures` and `tests/cases`.
pub fn all() -> Vec<Fixture> {
    let mut names = vec!["demo".to_owned()];
    for folder in ["scenarios", "captures", "cases"] {
        add_names(folder, &mut names);
    }
    names.iter().map(|name| Fixture::named(name)).collect()
}

/// The folder of other projects' manifests. A test that reads it is marked `#[ignore]`, and its name ends in
/// `on_upstream_files`, by which `tests/run` leaves it out when there is no such folder.
pub fn upstream() -> PathBuf {
    std::env::var_os("EXTGUARD_UPSTREAM").expect("EXTGUARD_UPSTREAM names a folder").into()
}

fn add_names(folder: &str, names: &mut Vec<String>) {
    let Ok(entries) = repository().join("tests").join(folder).read_dir() else {
        return;
    };
    let mut files: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    files.sort();
    for file in files {
        match file.strip_suffix(".yaml") {
            Some(stem) => names.push(format!("{folder}/{stem}")),
            None => add_names(&format!("{folder}/{file}"), names),
        }
    }
}

impl Fixture {
    #[track_caller]
    pub fn named(name: &str) -> Fixture {
        let folder = Folder::new();
        if name != "demo" {
            let path = Path::new("tests").join(format!("{name}.yaml"));
            // Only a control plane has an authority to put in the placeholder.
            folder.write("in.yaml", fs::read_to_string(repository().join(path)).unwrap().replace("LAB_CA", "''"));
            folder.write("now.json", &*EMPTY_SNAPSHOT);
        }
        Fixture { name: name.to_owned(), folder }
    }

    /// A neighbouring case: the fixture with one piece of its text replaced.
    #[track_caller]
    pub fn replacing(self, from: &str, to: &str) -> Fixture {
        let text = fs::read_to_string(self.folder.path("in.yaml")).unwrap();
        assert!(text.contains(from), "{} has no {from:?}", self.name);
        self.folder.write("in.yaml", text.replace(from, to));
        self
    }

    /// Runs a command on the fixture, taken as a whole cluster at a fixed time.
    pub fn run(&self, command_line: &str) -> Run {
        let input = if self.name == "demo" {
            "--demo"
        } else if command_line.starts_with("delete") {
            "--from now.json,in.yaml"
        } else {
            "-f now.json,in.yaml"
        };
        self.folder().run(&format!("{command_line} {input}"))
    }

    /// The verdict of a `why`, then its root causes as `kind/name`, sorted.
    pub fn why(&self, args: &str) -> Vec<String> {
        let answer = self.run(&format!("why {args} -o json")).json();
        let name = |id: &Value| format!("{}/{}", text(&id["kind"]).to_lowercase(), text(&id["name"]));
        let mut words: Vec<String> = items(&answer["rootCauses"]).iter().map(name).collect();
        words.sort();
        words.insert(0, text(&answer["verdict"]).to_owned());
        words
    }

    /// For a test that chooses its own flags. The fixture is the file `in.yaml`; the demo has no file.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Its objects, as the program read them.
    pub fn objects(&self) -> Vec<Value> {
        let snapshot = self.run("snapshot").exits(0).json();
        items(&snapshot["objects"]).iter().map(|entry| entry["object"].clone()).collect()
    }
}

/// The snapshot of a whole cluster without objects, taken at [`NOW`]. Files that are read with a snapshot are added
/// to it, and judged as of its time.
static EMPTY_SNAPSHOT: LazyLock<String> = LazyLock::new(|| {
    let folder = Folder::with(&[("in.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: default}}")]);
    let mut snapshot = folder.run("snapshot -f in.yaml --complete").exits(0).json();
    snapshot["objects"] = json!([]);
    snapshot["taken"] = json!(NOW);
    snapshot.to_string()
});
