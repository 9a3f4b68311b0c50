//! Merged kubeconfigs, connection flags and credential plugins.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{Lab, Run, text};

/// A token of a ServiceAccount without rights, which may still use discovery.
fn token(lab: &Lab, account: &str) -> String {
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    lab.create(accounts, &json!({"metadata": {"name": account}}));
    text(&lab.create(&format!("{accounts}/{account}/token"), &json!({"spec": {}}))["status"]["token"]).to_owned()
}

/// Writes a kubeconfig for the lab's server.
fn kubeconfig(lab: &Lab, user: Value) -> String {
    let cluster = json!({"server": lab.server(), "certificate-authority-data": lab.ca().bundle()});
    let content = json!({
        "current-context": "own", "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "clusters": [{"name": "own", "cluster": cluster}], "users": [{"name": "own", "user": user}],
    });
    lab.write("own.json", content.to_string())
}

fn plugin(lab: &Lab, script: &str) -> String {
    fs::set_permissions(lab.write("plugin", format!("#!/bin/sh\n{script}\n")), fs::Permissions::from_mode(0o700))
        .unwrap();
    kubeconfig(lab, json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}}))
}

#[track_caller]
fn seen_as(lab: &Lab, account: &str) {
    let user = format!("system:serviceaccount:default:{account}");
    lab.wait_until(&format!("{user} is in the audit log"), || lab.requests().iter().any(|each| each.user == user));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn kubeconfigs_and_flags_mean_what_they_mean_to_kubectl() {
    let lab = Lab::api_only();
    let with = |list: &str, args: &str| {
        let mut command = lab.command(format!("coldstart {args}"));
        command.env("KUBECONFIG", list);
        Run::of(command)
    };
    lab.write("first/ca.crt", lab.ca().pem());
    lab.write("second/token", token(&lab, "merged") + "\n");
    let cluster = json!({"name": "c", "cluster": {"server": lab.server(), "certificate-authority": "ca.crt"}});
    lab.write("first/config", json!({"current-context": "", "clusters": [cluster]}).to_string());
    lab.write(
        "second/config",
        "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n\
         clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]\nusers: [{name: u, user: {tokenFile: token}}]\n",
    );
    let merged = format!("absent:first/config:second/config:{}", lab.kubeconfig().display());
    with(&merged, "").exits(3);
    seen_as(&lab, "merged");
    with(&merged, "--context lab").exits(0);
    with(&merged, "--context nowhere").exits(2).says("no context named \"nowhere\"");
    with(&merged, "--user nobody").exits(2).says("no user named \"nobody\"");
    with(&merged, "--kubeconfig second/config").exits(2).says("https://127.0.0.1:1");
    with(&merged, "--token expired").exits(2).says("does not accept the credentials");

    let direct = format!("-s {} --token {}", lab.server(), token(&lab, "direct"));
    with("absent", &format!("{direct} --certificate-authority first/ca.crt")).exits(3);
    seen_as(&lab, "direct");
    with("absent", &format!("{direct} --insecure-skip-tls-verify")).exits(3);
    with("absent", &direct).exits(2);
    lab.extguard("coldstart --tls-server-name other.example.com").exits(2).says("certificate");

    lab.extguard("coldstart --as someone").exits(3).says("forbidden");
    lab.extguard("coldstart --as someone --as-group system:masters").exits(0);

    lab.write("broken", "users:\n- name: u\n  user: {token: hunter2\n");
    assert!(!with("broken", "").exits(2).says("not a valid kubeconfig").stderr.contains("hunter2"));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_credential_plugin_runs_only_as_often_as_needed_and_cannot_hang_the_program() {
    let lab = Lab::api_only();
    let run = |script: &str, args: &str| lab.extguard_as(Path::new(&plugin(&lab, script)), format!("coldstart {args}"));
    let runs = || fs::read_to_string(lab.dir().join("runs")).unwrap().lines().count();
    let prints = |status: Value| {
        let credential = lab.write("credential", json!({"kind": "ExecCredential", "status": status}).to_string());
        format!("echo >> runs; cat {credential}")
    };
    let issued = token(&lab, "plugged");
    run(&prints(json!({"token": issued, "expirationTimestamp": "2100-01-01T00:00:00Z"})), "").exits(3);
    seen_as(&lab, "plugged");
    assert_eq!(runs(), 1);
    run(&prints(json!({"token": issued, "expirationTimestamp": "2000-01-01T00:00:00Z"})), "").exits(3);
    assert!(runs() > 2, "an expired token is renewed");

    let identity = lab.ca().issue_with(&[], |params| params.distinguished_name.push(rcgen::DnType::CommonName, "carl"));
    run(&prints(json!({"clientCertificateData": identity.certificate, "clientKeyData": identity.key})), "").exits(3);
    lab.wait_until("carl is in the audit log", || lab.requests().iter().any(|each| each.user == "carl"));

    // A plugin's cache may hold a token that has been revoked.
    let before = runs();
    let stale = lab.write("stale", json!({"kind": "ExecCredential", "status": {"token": "revoked"}}).to_string());
    let renewed = prints(json!({"token": token(&lab, "renewed")}));
    run(&format!("if [ -e {stale} ]; then echo >> runs; cat {stale}; rm {stale}; else {renewed}; fi"), "").exits(3);
    seen_as(&lab, "renewed");
    assert_eq!(runs(), before + 2, "the requests that were refused together share one more run");
    run(&prints(json!({"token": "revoked"})), "").exits(2).says("does not accept the credentials");
    assert_eq!(runs(), before + 4, "a plugin that is refused twice is not asked again");

    let failed = run("echo hunter2; echo please log in >&2; exit 7", "").exits(2).says("please log in");
    assert!(!failed.stderr.contains("hunter2"), "{failed}");
    run("exec sleep 1000", "--timeout 1s").exits(2).says("gave no answer within 1s");
}
