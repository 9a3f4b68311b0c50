//! Many contexts, as far as that needs no server: what is refused, and baselines that tell clusters apart.

use serde_json::{Value, json};

use super::{Folder, LEFTOVER, folder_with};

/// What `check --all-contexts -o json` said of `prod-eu`, which has [`LEFTOVER`], of `test`, and of a dead context.
const FROZEN: &str = include_str!("../../formats/baseline-clusters-v1.json");

#[test]
fn what_cannot_be_meant_for_many_clusters_is_refused() {
    let kubeconfig = json!({"contexts": [{"name": "prod", "context": {"cluster": "missing"}}]}).to_string();
    let folder = Folder::with(&[("kubeconfig", kubeconfig)]);
    for (flags, cause) in [
        ("--contexts prod,prdo", "no context matches \"prdo\""),
        ("--contexts '['", "--contexts"),
        ("--contexts ''", "no context matches"),
        ("--all-contexts --kubeconfig /dev/null", "no contexts"),
        ("--all-contexts --contexts prod", "cannot be used with"),
        ("--all-contexts --demo", "cannot be used with"),
        ("--all-contexts -f in.yaml", "cannot be used with"),
        ("--all-contexts --context prod", "--context is for one context"),
        ("--all-contexts --token abc", "--token is for one context"),
        ("--all-contexts --parallel 0", "--parallel"),
        ("--parallel 2", "--all-contexts"),
    ] {
        assert_eq!(folder.run(&format!("check {flags}")).exits(2).notes(cause).stdout, "");
    }
    for format in ["name", "dot", "mermaid", "sarif"] {
        folder.run(&format!("check --all-contexts -o {format}")).exits(2).notes("describes one cluster");
    }
    folder.run("check --all-contexts -o markdown").says(3, "\n| prod | NotRead |");
    let broken = folder.run("check --all-contexts -o json").exits(3).json();
    assert_eq!(
        broken["clusters"],
        json!([{"context": "prod", "error": "the kubeconfig has no cluster named \"missing\""}])
    );
}

#[test]
fn a_baseline_hides_findings_only_in_the_cluster_that_it_was_made_of() {
    let many: Value = serde_json::from_str(FROZEN).unwrap();
    let [_, eu, test] = &many["clusters"].as_array().unwrap()[..] else { panic!("the sample has three contexts") };
    let one = json!({
        "apiVersion": "extguard.dev/v1", "kind": "Check",
        "cluster": eu["cluster"], "clusterId": eu["clusterId"], "findings": eu["findings"],
    });
    let anonymous = json!({"apiVersion": "extguard.dev/v1", "kind": "Check", "findings": eu["findings"]});

    let other = json!("other");
    let (context, server) = (&eu["cluster"]["context"], &eu["cluster"]["server"]);
    let cases = [
        (context, server, &other, 0),
        (&other, &other, &eu["clusterId"], 0),
        (context, &other, &other, 1),
        (&other, server, &other, 1),
        (&test["cluster"]["context"], &test["cluster"]["server"], &test["clusterId"], 1),
    ];
    for (context, server, id, status) in cases {
        let system = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": id}});
        let folder = folder_with(&format!("{LEFTOVER}---\n{system}"));
        let mut snapshot = folder.run("snapshot -f in.yaml --complete").exits(0).json();
        snapshot["cluster"] = json!({"context": context, "server": server});
        folder.write("saved", snapshot.to_string());
        for (baseline, status) in [(&many, status), (&one, status), (&anonymous, 0)] {
            folder.write("baseline.json", baseline.to_string());
            folder.run("check -f saved --baseline baseline.json").exits(status);
        }
    }

    let files = folder_with(LEFTOVER);
    files.write("one.json", one.to_string());
    files.write("many.json", FROZEN);
    files.run("check -f in.yaml --complete --baseline one.json").exits(0);
    files.run("check -f in.yaml --complete --baseline many.json").exits(1).notes("not of this cluster");
}
