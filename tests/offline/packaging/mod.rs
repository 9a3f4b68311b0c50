//! What a user installs: the archives and manifest of `krew/package`, and shell completion. `tests/cluster/shipping`
//! has what needs real krew, kubectl or a cluster.
#![cfg(unix)]

mod archives;
mod completion;
mod shells;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::program::PROGRAM;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A command that runs in `home`, has the program on its PATH, and inherits nothing else.
fn isolated(program: impl AsRef<Path>, home: &Path) -> Command {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(program.as_ref());
    command.env_clear().env("PATH", path).env("HOME", home).env("XDG_STATE_HOME", home).current_dir(home);
    command
}

/// What the command prints, having asserted that it succeeds and says nothing on stderr.
#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// A home folder with `seed.yaml`, and a kubeconfig whose contexts all lead to `server`.
fn home(server: &str) -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let context = |name| serde_json::json!({"name": name, "context": {"cluster": "one", "user": "me"}});
    let kubeconfig = serde_json::json!({
        "current-context": "prod",
        "contexts": (["prod", "arn:aws:eks:staging", "a$(touch${IFS}ran)"].map(context)),
        "clusters": [{"name": "one", "cluster": {"server": server}}],
        "users": [{"name": "me", "user": {}}],
    });
    std::fs::create_dir(home.path().join(".kube")).unwrap();
    std::fs::write(home.path().join(".kube/config"), kubeconfig.to_string()).unwrap();
    let seed = include_str!("../../scenarios/hibernated-seed.yaml").replace("LAB_CA", "''");
    std::fs::write(home.path().join("seed.yaml"), seed).unwrap();
    home
}

/// A server that takes connections and never answers, and its address.
fn silent_server() -> (std::net::TcpListener, String) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    (listener, address)
}
