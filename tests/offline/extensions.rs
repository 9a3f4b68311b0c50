//! What the real Cluster API controller wrote, through the built program. Each capture's header has its diagnosis.
//! The snapshots hold the wording.

use serde_json::Value;

use crate::fixtures::Fixture;

/// The exit status and the JSON of a command that reads one capture.
fn run(capture: &str, arguments: &str) -> (i32, Value) {
    let fixture = Fixture::named(&format!("captures/capi-{capture}"));
    let run = fixture.folder().run(&format!("{arguments} -f in.yaml -o json"));
    (run.code.unwrap(), run.json())
}

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// The errors and warnings.
fn findings(capture: &str, arguments: &str) -> Vec<Value> {
    let (code, report) = run(capture, arguments);
    let all = report["findings"].as_array().unwrap();
    assert_eq!(code, i32::from(all.iter().any(|finding| finding["severity"] == "error")), "{capture}");
    all.iter().filter(|finding| finding["severity"] != "info").cloned().collect()
}

/// Asserts that the capture has exactly one finding, and returns it.
#[track_caller]
fn diagnosis(capture: &str, severity: &str, rule: &str, objects: &[&str], affected: &[&str]) -> Value {
    let found = findings(capture, "check --complete");
    let [finding] = found.as_slice() else { panic!("{capture}: {found:#?}") };
    assert_eq!((finding["severity"].as_str(), finding["rule"].as_str()), (Some(severity), Some(rule)), "{capture}");
    assert_eq!(
        (each(&finding["objects"], "name"), each(&finding["affected"], "name")),
        (objects.to_vec(), affected.to_vec()),
        "{capture}"
    );
    finding.clone()
}

fn offers(finding: &Value, kind: &str) -> bool {
    each(&finding["fixes"], "kind").contains(&kind)
}

#[test]
fn healthy_and_silent_captures_get_no_error_or_warning() {
    for capture in ["1.13-healthy", "1.9-healthy", "1.13-stale-watch-filter-silent", "1.9-stale-paused-silent"] {
        assert_eq!(findings(capture, "check --complete"), [Value::Null; 0], "{capture}");
    }
}

#[test]
fn a_call_to_a_deleted_config_is_a_stale_entry_that_may_be_cleared_already() {
    for (capture, affected) in [
        ("1.13-stale-watch-filter-create", &["new-a", "new-b"][..]),
        ("1.13-stale-watch-filter-create-and-delete", &["new-a", "new-b", "old-a", "old-b"]),
        ("1.13-stale-watch-filter-delete", &["old"]),
        ("1.13-stale-watch-filter-cleared-not-retried", &["new-a", "new-b", "old-a", "old-b", "probe"]),
        ("1.9-stale-paused-create", &["new-a", "new-b"]),
        ("1.9-stale-paused-cleared-not-retried", &["new-a", "new-b", "old-a", "old-b"]),
    ] {
        let finding = diagnosis(capture, "error", "extension-stale", &["backup-hooks"], affected);
        let first = &finding["fixes"][0];
        assert!(first["kind"] == "evict-extension" && first["unattended"] == false, "{first}");
    }
}

#[test]
fn a_deletion_that_names_no_handler_is_only_suspected() {
    let finding = diagnosis("1.9-stale-paused-delete", "warning", "extension-stale", &["old"], &["old"]);
    assert!(!offers(&finding, "evict-extension"), "{finding}");
    assert_eq!(each(&finding["fixes"], "safety"), ["irreversible"]);
}

#[test]
fn files_that_may_lack_the_config_prove_no_stale_entry() {
    let found = findings("1.13-stale-watch-filter-create", "check");
    assert!(
        found.iter().all(|finding| finding["severity"] == "warning" && !offers(finding, "evict-extension")),
        "{found:#?}"
    );
    assert_eq!(found.len(), 1);
}

#[test]
fn a_config_whose_server_is_gone_is_unreachable_and_forbids_a_restart() {
    for capture in ["1.13-server-gone", "1.13-server-gone-discovered-true", "1.9-server-gone"] {
        let finding = diagnosis(capture, "error", "extension-unreachable", &["backup-hooks"], &["new", "old"]);
        assert!(
            !offers(&finding, "restart-controller")
                && !offers(&finding, "evict-extension")
                && offers(&finding, "remove-extension"),
            "{finding}"
        );
    }
}

#[test]
fn a_cold_registry_is_blamed_on_the_undiscoverable_config() {
    for capture in ["1.13-warmup-failing", "1.9-manager-exited"] {
        let finding =
            diagnosis(capture, "error", "extension-unreachable", &["backup-hooks"], &["during", "new", "old"]);
        assert_eq!(each(&finding["fixes"], "kind"), ["remove-extension"], "edits need the webhooks");
    }
}

#[test]
fn a_dangling_class_reference_is_no_stale_entry() {
    let capture = "1.13-dangling-class-reference";
    let finding = diagnosis(capture, "error", "extension-handler-missing", &["patched", "patcher"], &["uses-patch"]);
    assert!(!offers(&finding, "restart-controller") && !offers(&finding, "evict-extension"), "{finding}");
    let (_, hooks) = run(capture, "extensions hooks --cluster-name uses-patch --complete");
    assert_eq!(
        (each(&hooks["handlers"], "name"), each(&hooks["handlers"], "blocks")),
        (vec!["generate-patches.patcher"], vec!["yes"])
    );
}

#[test]
fn why_reaches_the_dead_extension() {
    for capture in ["1.13-server-gone", "1.9-server-gone", "1.13-stale-watch-filter-delete", "1.13-warmup-failing"] {
        let (_, why) = run(capture, "why cluster/old -n fleet --complete");
        assert_eq!(
            (why["verdict"].as_str(), each(&why["rootCauses"], "name")),
            (Some("stuck"), vec!["backup-hooks"]),
            "{capture}"
        );
    }
}

#[test]
fn both_versions_are_listed_alike_and_a_url_is_never_called_healthy() {
    for capture in ["1.13-healthy", "1.9-healthy"] {
        let (code, report) = run(capture, "extensions list");
        let config = &report["extensions"][0];
        assert_eq!((code, &config["discovered"], config["backend"].as_str()), (0, &Value::Bool(true), Some("unknown")));
        assert_eq!(each(&config["handlers"], "hook"), ["BeforeClusterCreate", "BeforeClusterDelete"]);
        assert_eq!(each(&config["clusters"], "name"), ["prod"]);
    }
}
