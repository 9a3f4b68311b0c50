//! What a pipeline relies on, through the built program: SARIF, rule selection, the ignore annotation, baselines, and
//! output that is safe to show and to paste.

mod baseline;
mod hostile_text;
mod no_panic;
mod sarif;
mod selection;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

const CYCLE: &str = "cold-start-cycle";
const DEAD_WEBHOOK: &str = "webhook-unavailable";

/// A webhook whose Service a complete cluster lacks.
const LEFTOVER: &str = "---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: leftover, uid: '1'}
webhooks:
- name: leftover.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig: {service: {name: gone, namespace: kyverno}}
  rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
";

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Manifests with one cold-start cycle, whose one victim is the Deployment gardenlet.
fn seed() -> String {
    include_str!("../../scenarios/hibernated-seed.yaml").replace("LAB_CA", "''")
}

/// A scratch folder, in which the program runs without a kubeconfig.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    /// With the file `in.yaml`, which is also the program's standard input.
    fn with(manifests: &str) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        folder.write("in.yaml", manifests);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn run(&self, args: &str) -> Run {
        self.run_words(&shlex::split(args).unwrap())
    }

    fn run_words(&self, words: &[String]) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-extguard"));
        command.args(words).current_dir(self.0.path()).stdin(File::open(self.path("in.yaml")).unwrap());
        command.env("KUBECONFIG", "kubeconfig").env("XDG_STATE_HOME", self.path("state"));
        let output = command.env_remove("KUBERNETES_SERVICE_HOST").env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Replaces `in.yaml` with the snapshot of a cluster that holds its objects, and whose Secrets could not be read.
    fn add_gap(&self) {
        let mut snapshot = self.run("snapshot -f in.yaml").exits(0).json();
        snapshot["coverage"]["origin"] = json!("cluster");
        snapshot["gaps"] = json!([{"resource": "secrets", "reason": "forbidden"}]);
        self.write("in.yaml", snapshot.to_string());
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn notes(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in {}", self.stderr);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// One field of each entry in a list of `check -o json`.
    fn column(&self, list: &str, field: &str) -> Vec<String> {
        items(&self.json()[list]).iter().map(|entry| entry[field].as_str().unwrap().to_owned()).collect()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
