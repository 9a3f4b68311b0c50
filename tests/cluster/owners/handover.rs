//! `claim`, `transfer`, `release` and their `undo`.

use super::*;
use crate::lab::{Options, Process, Terminal};

const EXTENSIONS: &str = "/apis/olm.operatorframework.io/v1/clusterextensions";

fn serve_extensions(lab: &Lab, names: &[&str]) {
    lab.apply(
        "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterextensions.olm.operatorframework.io}
spec:
  group: olm.operatorframework.io
  scope: Cluster
  names: {kind: ClusterExtension, plural: clusterextensions}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
",
    );
    for name in names {
        let (api_version, spec) = ("olm.operatorframework.io/v1", json!({"namespace": format!("{name}-system")}));
        let metadata = json!({"name": name});
        lab.create(
            EXTENSIONS,
            &json!({"apiVersion": api_version, "kind": "ClusterExtension", "metadata": metadata, "spec": spec}),
        );
    }
}

fn reference_to(lab: &Lab, extension: &str) -> Value {
    let uid = &lab.get(&format!("{EXTENSIONS}/{extension}"))["metadata"]["uid"];
    let api_version = "olm.operatorframework.io/v1";
    json!([{"apiVersion": api_version, "kind": "ClusterExtension", "name": extension, "uid": uid, "controller": true}])
}

/// As OLM's Helm applier leaves it.
fn create_installed(lab: &Lab, name: &str, extension: &str) {
    let mut labels = owner_labels(extension);
    labels["app.kubernetes.io/managed-by"] = "Helm".into();
    let annotations = json!({"meta.helm.sh/release-name": extension, "meta.helm.sh/release-namespace": format!("{extension}-system")});
    let references = reference_to(lab, extension);
    let metadata = json!({"name": name, "labels": labels, "annotations": annotations, "ownerReferences": references});
    lab.create(CONFIG_MAPS, &json!({"metadata": metadata}));
}

/// Labels, annotations but the ticket, and references.
fn signs(lab: &Lab, name: &str) -> Value {
    let metadata = &lab.get(&config_map(name))["metadata"];
    let mut annotations = metadata["annotations"].as_object().cloned().unwrap_or_default();
    annotations.remove(HANDOVER);
    json!([metadata["labels"], annotations, metadata["ownerReferences"]])
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn two_racing_claims_have_one_winner_without_the_policy() {
    let lab = Lab::api_only();
    for round in 0..20 {
        let labels = if round % 4 < 2 { json!({"app": "web"}) } else { Value::Null };
        lab.create(CONFIG_MAPS, &json!({"metadata": {"name": format!("x{round}"), "labels": labels}}));
        let rivals = ["ClusterExtension/a", if round % 2 == 0 { "ClusterExtension/b" } else { "helm/default/b" }];
        let claims = rivals.map(|to| Process::spawn(lab.command(format!("owners claim cm/x{round} --to {to} --yes"))));
        let [first, second] = claims.map(Process::wait);
        assert_eq!((first.code.min(second.code), first.code.max(second.code)), (0, 1), "{first}\n{second}");
        let owners = lab.extguard(format!("owners show cm/x{round} -o name")).stdout;
        assert_eq!(owners.trim(), rivals[usize::from(second.code == 0)]);
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn whoever_is_overtaken_at_the_prompt_takes_nothing() {
    let lab = Lab::api_only();
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "x"}}));
    for (slow, quick, refusal) in [
        ("claim cm/x --to helm/slow", "claim cm/x --to ClusterExtension/a", "is owned by ClusterExtension a"),
        ("transfer cm/x --to helm/slow", "transfer cm/x --to ClusterExtension/b", "has changed hands meanwhile"),
    ] {
        let mut terminal = lab.terminal(format!("owners {slow}"));
        terminal.expect("Apply this");
        lab.extguard(format!("owners {quick} --yes")).exits(0);
        terminal.send_line("y").finish().exits(1).says(refusal);
    }
    assert_eq!(signs(&lab, "x"), json!([owner_labels("b"), {}, null]));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn each_hand_over_is_one_write_and_is_undone_under_the_policy() {
    let lab = Lab::api_only();
    serve_extensions(&lab, &["a", "b"]);
    create_installed(&lab, "x", "a");
    create_installed(&lab, "as-b", "b");
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "free"}}));
    install_policy(&lab, "");
    install_policy(&lab, "--for rukpak");

    let mut claimed = signs(&lab, "as-b");
    claimed[2].take();
    let helm = json!({"meta.helm.sh/release-name": "r", "meta.helm.sh/release-namespace": "default"});
    let rukpak = json!({"core.rukpak.io/owner-kind": "BundleDeployment", "core.rukpak.io/owner-name": "r"});
    for (name, command, expected) in [
        ("x", "transfer --to ClusterExtension/b", signs(&lab, "as-b")),
        ("x", "transfer --to helm/r", json!([{"app.kubernetes.io/managed-by": "Helm"}, helm, null])),
        ("x", "release", json!([null, {}, null])),
        ("free", "claim --to ClusterExtension/b", claimed),
        ("free", "claim --to BundleDeployment/r", json!([rukpak, {}, null])),
    ] {
        let (before, writes) = (signs(&lab, name), lab.writes().len());
        Run::with_stdin(lab.command(format!("owners {command} - --yes")), &format!("configmap/{name}\n")).exits(0);
        assert_eq!((signs(&lab, name), lab.writes().len()), (expected, writes + 1), "{command}");
        lab.extguard("undo --yes").exits(0);
        assert_eq!((signs(&lab, name), lab.writes().len()), (before, writes + 2), "{command}");
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn transfer_and_undo_ask_for_everything_on_a_terminal() {
    let lab = Lab::api_only();
    serve_extensions(&lab, &["a", "b"]);
    create_installed(&lab, "x", "a");
    install_policy(&lab, "");
    let before = signs(&lab, "x");

    let mut terminal = lab.terminal("owners transfer");
    terminal.expect("configmap/x").send(Terminal::ENTER);
    terminal.expect("ClusterExtension/b").send(Terminal::ENTER);
    terminal.expect("owner-name]: b").expect("Apply this in context lab?").send_line("y").finish().exits(0);
    assert_eq!(signs(&lab, "x")[2], reference_to(&lab, "b"));

    let mut terminal = lab.terminal("undo");
    terminal.expect("Transfer configmap/x").expect("in context lab?").send_line("y").finish().exits(0);
    assert_eq!(signs(&lab, "x"), before);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn no_reference_is_written_or_restored_that_would_get_the_object_collected() {
    let lab = Lab::with(Options { controllers: false, node: false, ..Options::default() });
    serve_extensions(&lab, &["a", "b", "leaving"]);
    lab.start_controllers();
    create_installed(&lab, "x", "a");
    create_installed(&lab, "witness", "a");
    lab.patch(&format!("{EXTENSIONS}/leaving"), &json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    lab.delete(&format!("{EXTENSIONS}/leaving"));

    let transfer = |to: &str| lab.extguard(format!("owners transfer cm/x --to ClusterExtension/{to} --force --yes"));
    transfer("missing").exits(1).says("does not exist");
    transfer("leaving").exits(1).says("is being deleted");
    assert!(lab.writes().is_empty());

    transfer("b").exits(0);
    lab.delete(&format!("{EXTENSIONS}/a"));
    lab.wait_until_gone(&config_map("witness"));
    lab.extguard("undo --yes").exits(1);
    serve_extensions(&lab, &["a"]);
    lab.extguard("undo --yes").exits(1);
    assert_eq!((owner_of(&lab, &config_map("x")), &signs(&lab, "x")[2]), ("b".into(), &reference_to(&lab, "b")));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_stale_mark_is_fixed_and_restored_under_the_policy() {
    let lab = Lab::api_only();
    serve_extensions(&lab, &["a"]);
    create_owned(&lab, "x", "gone");
    create_owned(&lab, "near-miss", "a");
    install_policy(&lab, "");
    let finding = lab.extguard("check -o json").exits(0).finding("ownership-stale");
    assert_eq!(crate::lab::names(&finding["objects"]), ["configmap/default/x"]);

    lab.extguard("fix --all --yes");
    assert_eq!(owner_of(&lab, &config_map("x")), "gone");
    lab.extguard(format!("fix {} --yes", text(&finding["id"]))).exits(0);
    lab.extguard("check --fail-on info").exits(0);
    lab.extguard("undo --yes").exits(0);
    assert_eq!(owner_of(&lab, &config_map("x")), "gone");
}
