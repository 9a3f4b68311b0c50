//! The maintenance rules, and what a cold start needs of new nodes.

mod budgets;
mod lost_nodes;
mod new_nodes;
mod rollouts;

use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::program::{Folder, items, text};

fn case(name: &str) -> Fixture {
    Fixture::named(&format!("cases/maintenance/{name}"))
}

impl Fixture {
    fn adding(self, documents: &str) -> Fixture {
        let written = std::fs::read_to_string(self.folder().path("in.yaml")).unwrap();
        self.folder().write("in.yaml", format!("{written}\n---\n{documents}"));
        self
    }

    /// `SEVERITY RULE` for each finding.
    fn verdicts(&self) -> Vec<String> {
        let report = self.run("check -o json").json();
        items(&report["findings"])
            .iter()
            .map(|each| format!("{} {}", text(&each["severity"]), text(&each["rule"])))
            .collect()
    }

    /// Those of the first finding, none of which may run unattended.
    fn fix_kinds(&self) -> Vec<String> {
        let report = self.run("check -o json").json();
        let fixes = items(&report["findings"][0]["fixes"]);
        assert!(fixes.iter().all(|fix| fix["unattended"] == false), "{report:#}");
        fixes.iter().map(|fix| text(&fix["kind"]).to_owned()).collect()
    }

    fn verdict_on(&self, object: &str) -> String {
        text(&self.run(&format!("why {object} -o json")).json()["verdict"]).to_owned()
    }
}

const NOTHING: [&str; 0] = [];

/// Ready nodes named `node-1` and so on, each with this spec.
fn nodes(specs: &[&str]) -> String {
    let mut documents = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        let name = format!("node-{}", index + 1);
        documents.push(format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: {name}, labels: {{kubernetes.io/hostname: {name}}}}}, \
              spec: {spec}, status: {{conditions: [{{type: Ready, status: 'True'}}]}}}}"
        ));
    }
    documents.join("\n---\n")
}

/// The fixture as an earlier release would have saved it: without the fields that only these rules read.
fn as_saved_earlier(fixture: &Fixture) -> Folder {
    let mut snapshot = fixture.run("snapshot").exits(0).json();
    let entries: &mut Vec<Value> = snapshot["objects"].as_array_mut().unwrap();
    for object in entries.iter_mut().map(|entry| &mut entry["object"]) {
        if ["Node", "PodDisruptionBudget", "VolumeAttachment"].contains(&text(&object["kind"])) {
            object["spec"] = json!("<omitted>");
        }
    }
    Folder::with(&[("saved.json", snapshot.to_string())])
}

#[test]
#[ignore = "needs the folder in EXTGUARD_UPSTREAM: use tests/run"]
fn real_installs_are_warned_only_of_budgets_on_one_replica_on_upstream_files() {
    let mut warned = Vec::new();
    for entry in crate::fixtures::upstream().join("ecosystem").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let rules = "--rule eviction-blocked,rollout-stuck,node-lost";
        let report = crate::program::run(&format!("check -o json {rules} -f {}", path.display())).exits(0).json();
        warned.extend(items(&report["findings"]).iter().map(|finding| text(&finding["objects"][0]["name"]).to_owned()));
    }
    warned.sort();
    assert_eq!(warned, ["activator-pdb", "eventing-webhook", "webhook-pdb"]);
}
