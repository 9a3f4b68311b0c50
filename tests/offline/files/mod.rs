//! Files, folders and standard input, through the built program. `snapshot` shows what it understood.

mod bad_input;
mod forms;
mod no_panic;
mod overlay;
mod snapshots;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

const SHOP: &str = include_str!("shop.yaml");

/// A scratch folder, in which the program runs without a kubeconfig.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with<C: AsRef<[u8]>>(files: &[(&str, C)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("stdin", "");
        files.iter().for_each(|(name, content)| folder.write(name, content));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Its standard input is the file `stdin`.
    fn run(&self, args: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-extguard"));
        command.args(args.split(' ')).current_dir(self.0.path()).stdin(File::open(self.path("stdin")).unwrap());
        let output = command.env("KUBECONFIG", "kubeconfig").env_remove("KUBERNETES_SERVICE_HOST").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The entries of `objects` in the snapshot of what `args` name.
    #[track_caller]
    fn read(&self, args: &str) -> Vec<Value> {
        self.run(&format!("snapshot {args}")).exits(0).json()["objects"].as_array().unwrap().clone()
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
fn read(content: impl AsRef<[u8]>) -> Vec<Value> {
    Folder::with(&[("in", content)]).read("-f in")
}

/// As `Kind NAMESPACE/NAME` or `Kind NAME`, sorted.
fn names(objects: &[Value]) -> Vec<String> {
    let name = |entry: &Value| {
        let (kind, meta) = (entry["object"]["kind"].as_str().unwrap(), &entry["object"]["metadata"]);
        let namespace = meta["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{kind} {namespace}{}", meta["name"].as_str().unwrap())
    };
    let mut names: Vec<String> = objects.iter().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn only<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    &objects.iter().find(|entry| entry["object"]["kind"] == kind).unwrap()["object"]
}

fn shop_documents() -> Vec<Value> {
    serde_saphyr::from_multiple(SHOP).unwrap()
}

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}
