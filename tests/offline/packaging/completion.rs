//! What is offered for a command line, in kubectl's protocol.

use std::path::Path;

use super::{PROGRAM, home, isolated, repository, silent_server, stdout};

/// The candidates, then the directive. A line that ends in a space starts a new word.
fn offered(home: &Path, line: &str) -> Vec<String> {
    let answer = stdout(isolated(PROGRAM, home).arg("__complete").args(line.split(' ')));
    answer.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

#[test]
fn commands_flags_and_their_values_are_offered() {
    let (_server, address) = silent_server();
    let home = home(&address);
    for (line, expected) in [
        ("ch", "check :4"),
        ("-n check col", "coldstart :4"),
        ("extensions pr", "probe :4"),
        ("check --fail", "--fail-on :4"),
        ("roles set --cont", "--context :4"),
        ("check --passw", ":4"),
        ("check -o s", "sarif :4"),
        ("check --output=j", "json :4"),
        ("check -Aoj", "-Aojson :4"),
        ("check -Ro j", "json :4"),
        ("check -v --fail-on w", "warning :4"),
        ("check --rule cold", "cold-start-cycle :4"),
        ("check --skip-rule=hook-blocking,cold", "hook-blocking,cold-start-cycle :4"),
        ("explain cold", "cold-start-cycle :4"),
        ("completion z", "zsh :4"),
        ("check -f ", ":0"),
        ("check --baseline=", ":0"),
        ("snapshot ", ":0"),
        ("check --timeout ", ":4"),
        ("nothing ch", ":4"),
        ("why --seed-context p", "prod :4"),
        ("check --cluster ", "one :4"),
        ("check --user ", "me :4"),
    ] {
        assert_eq!(offered(home.path(), line).join(" "), expected, "{line}");
    }
}

#[test]
fn a_name_that_a_shell_would_expand_is_not_offered() {
    let (_server, address) = silent_server();
    assert_eq!(offered(home(&address).path(), "check --context "), ["arn:aws:eks:staging", "prod", ":4"]);
}

#[test]
fn names_come_from_the_files_on_the_line() {
    let (_server, address) = silent_server();
    let home = home(&address);
    let capture = repository("tests/captures/capi-1.13-healthy.yaml");
    std::fs::copy(capture, home.path().join("capi.yaml")).unwrap();
    assert_eq!(offered(home.path(), "check -f seed.yaml -n k"), ["kyverno", ":4"]);
    assert_eq!(offered(home.path(), "check -f - -n k"), [":4"]);
    assert_eq!(offered(home.path(), "why -f seed.yaml -n garden deploy/gardenl"), ["deploy/gardenlet", ":4"]);
    assert_eq!(offered(home.path(), "delete -f none.yaml --from seed.yaml ns/k"), ["ns/kyverno", ":4"]);
    assert_eq!(offered(home.path(), "extensions describe -f capi.yaml b"), ["backup-hooks", ":4"]);
}

#[test]
fn a_cluster_that_never_answers_offers_nothing_and_says_nothing() {
    let (server, address) = silent_server();
    // Without the bound, these flags would make it wait for a year.
    assert_eq!(offered(home(&address).path(), "check --timeout 0 --request-timeout 0 -v=1 -n "), [":4"]);
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_ok());
}

#[test]
fn under_the_name_that_kubectl_calls_the_program_completes() {
    let home = tempfile::tempdir().unwrap();
    let link = home.path().join("kubectl_complete-extguard");
    std::os::unix::fs::symlink(PROGRAM, &link).unwrap();
    assert_eq!(stdout(isolated(&link, home.path()).arg("vers")), "version\tPrint the version\n:4\n");
    assert!(stdout(&mut isolated(&link, home.path())).contains("check\t"));
}
