//! What is decided before a request is sent: bad flags, and whether a credential plugin may run. Nothing listens at
//! the server's address.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::program::{Folder, Run};

const SERVER: &str = "https://127.0.0.1:1";

#[test]
fn no_flag_value_panics_and_no_credential_is_printed() {
    let folder = Folder::new();
    let check = |flag: &str, value: &str| {
        let mut words = vec!["check".to_owned(), format!("--{flag}={value}")];
        words.extend((flag != "server").then(|| format!("--server={SERVER}")));
        words.extend((flag != "as").then(|| "--as=me".to_owned()));
        words.push("--insecure-skip-tls-verify".to_owned());
        folder.run_words(&words).exits(2)
    };
    let flags = "token username as as-group as-uid as-user-extra tls-server-name client-certificate context namespace";
    for flag in flags.split(' ') {
        for value in ["a=b\r", "é\u{1b}=\u{7f}"] {
            check(flag, value);
        }
    }
    assert!(!check("token", "CANARY\r").notes("the token holds a line break").stderr.contains("CANARY"));
    check("as", "josé").notes("cannot read the cluster at");
    let addresses = [
        "https://me:CANARY@127.0.0.1:1",
        "https://me:CAN/ARY@127.0.0.1:1",
        "me:CANARY@127.0.0.1:1",
        "https://127.0.0.1:1/?token=CANARY",
        "https://127.0.0.1:99999",
        "ftp://127.0.0.1:1",
        "https://",
        "/",
    ];
    for address in addresses {
        assert!(!check("server", address).stderr.contains("ARY"), "{address}");
    }
}

/// A folder whose kubeconfig runs `exec`. Each of its two programs called `login` leaves a file beside itself.
fn with_plugin(exec: Value) -> Folder {
    let kubeconfig = json!({
        "current-context": "own", "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "clusters": [{"name": "own", "cluster": {"server": SERVER, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "own", "user": {"exec": exec}}],
    });
    let folder = Folder::with(&[("kubeconfig", kubeconfig.to_string())]);
    for program in ["bin/login", "other/login"] {
        folder.write(program, "#!/bin/sh\n: > \"$0.ran\"\n");
        std::fs::set_permissions(folder.path(program), std::fs::Permissions::from_mode(0o700)).unwrap();
    }
    folder
}

/// Which of the programs ran, if any.
fn program_run(folder: &Folder, flags: &[&str], variables: &[(&str, &str)]) -> Option<&'static str> {
    let mut command = folder.command();
    command.arg("check").args(flags).env("PATH", folder.path("bin")).envs(variables.iter().copied());
    Run::of(&mut command).exits(2);
    ["bin", "other"].into_iter().find(|place| std::fs::remove_file(folder.path(&format!("{place}/login.ran"))).is_ok())
}

fn kuberc(policy: &str) -> String {
    format!("apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n{policy}\n")
}

#[test]
fn kuberc_decides_which_credential_plugin_may_run() {
    let allow = |entry: &str| format!("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{{{entry}}}]");
    let cases = [
        ("login", String::new(), Some("bin")),
        ("login", "credentialPluginPolicy: AllowAll".to_owned(), Some("bin")),
        ("login", "credentialPluginPolicy: DenyAll".to_owned(), None),
        ("login", "credentialPluginPolicy: denyall".to_owned(), None),
        ("login", "credentialPluginPolicy: [".to_owned(), None),
        ("login", "credentialPluginPolicy: Allowlist".to_owned(), None),
        ("login", "credentialPluginAllowlist: [{name: login}]".to_owned(), None),
        ("login", allow("name: login"), Some("bin")),
        ("login", allow("command: HOME/bin/login"), Some("bin")),
        ("login", allow("command: HOME/other/login"), None),
        ("./bin/login", allow("name: login"), Some("bin")),
        ("./other/login", allow("name: login"), None),
    ];
    for (command, policy, expected) in cases {
        let folder = with_plugin(json!({"command": command, "env": [{"name": "PATH", "value": "other"}]}));
        folder.write(".kube/kuberc", kuberc(&policy.replace("HOME/", folder.path("").to_str().unwrap())));
        assert_eq!(program_run(&folder, &[], &[]), expected, "{command} under {policy}");
    }
}

#[test]
fn kuberc_is_found_where_kubectl_finds_it() {
    let folder = with_plugin(json!({"command": "login"}));
    folder.write(".kube/kuberc", kuberc("credentialPluginPolicy: DenyAll"));
    folder.write("lenient", kuberc(""));
    folder.run("check").exits(2).notes("login is not allowed: the policy in").notes(".kube/kuberc is DenyAll");
    for variable in [("KUBERC", "off"), ("KUBERC", "lenient"), ("KUBECTL_KUBERC", "false")] {
        assert_eq!(program_run(&folder, &[], &[variable]), Some("bin"), "{variable:?}");
    }
    assert_eq!(program_run(&folder, &["--kuberc", "lenient"], &[("KUBERC", ".kube/kuberc")]), Some("bin"));
    assert_eq!(program_run(&folder, &[], &[("KUBERC", "absent")]), None);
}
