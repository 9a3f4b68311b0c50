//! The library on a live cluster, through the examples in `docs/examples`.

use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{Lab, Process};
use crate::operator::definition;

const BUCKETS: &str = "/apis/storage.example.com/v1/buckets";
const ENTRIES: &str = "/apis/storage.example.com/v1/namespaces/default/entries";
const CONFIGS: &str = "/apis/runtime.cluster.x-k8s.io/v1beta2/extensionconfigs";

fn start_example(lab: &Lab, name: &str, kubeconfig: &Path) -> Process {
    let program = Path::new(env!("CARGO_BIN_EXE_kubectl-extguard")).with_file_name("examples").join(name);
    assert!(program.is_file(), "{} is missing: use tests/run, which builds the examples", program.display());
    Process::spawn(lab.client(&program, kubeconfig, ""))
}

fn storage_object(kind: &str, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": "storage.example.com/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_controller_accepts_a_deletion_only_once_it_has_seen_that_no_dependent_is_left() {
    let lab = Lab::api_only();
    lab.apply(include_str!("../../docs/examples/buckets.yaml"));
    let status = |name: &str| lab.get(&format!("{BUCKETS}/{name}"))["status"].take();
    for name in ["used", "empty"] {
        lab.create(BUCKETS, &storage_object("Bucket", json!({"name": name}), json!({})));
    }
    let metadata = json!({"name": "monday", "finalizers": ["storage.example.com/entry"]});
    lab.create(ENTRIES, &storage_object("Entry", metadata, json!({"bucketName": "used"})));

    // A controller that may not list the Entries cannot know that a Bucket has none.
    let rules =
        json!([{"apiGroups": ["storage.example.com"], "resources": ["buckets", "buckets/status"], "verbs": ["*"]}]);
    lab.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": "buckets"}, "rules": rules}),
    );
    let mut blind = start_example(&lab, "deletion_guard", &lab.user_with_role("blind", "buckets", None));
    lab.wait_until("both are ready", || ["used", "empty"].iter().all(|name| status(name)["phase"] == "Ready"));
    lab.delete(&format!("{BUCKETS}/empty"));
    blind.wait_for_output("a read of entries.storage.example.com");
    assert_eq!(blind.kill().stdout, "");

    let mut controller = start_example(&lab, "deletion_guard", &lab.kubeconfig());
    lab.wait_until_gone(&format!("{BUCKETS}/empty"));
    lab.delete(&format!("{BUCKETS}/used"));
    lab.delete(&format!("{ENTRIES}/monday"));
    let waiting = json!({"phase": "Ready", "waitingFor": ["entry/monday (default)"]});
    lab.wait_until("the Bucket waits, and stays ready", || status("used") == waiting);
    assert_eq!(controller.stdout(), "empty: deletion accepted\n");

    lab.patch(&format!("{ENTRIES}/monday"), &json!({"metadata": {"finalizers": null}}));
    controller.wait_for_output("used: deletion accepted");
    lab.wait_until_gone(&format!("{BUCKETS}/used"));
    let writes = lab.writes();
    assert!(writes.iter().all(|write| write.uri.starts_with(BUCKETS)), "only the controller itself writes: {writes:?}");
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_registry_follows_the_configs_that_exist() {
    let lab = Lab::api_only();
    lab.apply(&definition("runtime.cluster.x-k8s.io", "ExtensionConfig", "extensionconfigs", "Cluster"));
    let handlers = |name: &str| json!({"handlers": [{"name": name, "requestHook": {"hook": "BeforeClusterDelete"}}]});
    let create = |name: &str, handler: &str| {
        let api_version = "runtime.cluster.x-k8s.io/v1beta2";
        let metadata = json!({"name": name});
        let config = json!({"apiVersion": api_version, "kind": "ExtensionConfig", "metadata": metadata, "status": handlers(handler)});
        lab.create(CONFIGS, &config);
    };
    create("backup", "save.backup");
    let mut example = start_example(&lab, "extension_registry", &lab.kubeconfig());
    example.wait_for_output("added save.backup");

    create("quota", "count.quota");
    lab.patch(&format!("{CONFIGS}/backup"), &json!({"status": handlers("copy.backup")}));
    lab.delete(&format!("{CONFIGS}/backup"));
    example.wait_for_output("removed copy.backup");
    let expected =
        ["added save.backup", "added count.quota", "added copy.backup", "removed save.backup", "removed copy.backup"];
    assert_eq!(example.stdout().lines().collect::<Vec<_>>(), expected);
}
