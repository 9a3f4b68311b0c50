//! `check`, `why` and `coldstart` never contradict each other, on any fixture.

use std::collections::BTreeSet;

use extguard::{ClusterState, Extent, ObjectRef, Question, Reader, Verdict};
use serde_json::Value;

use crate::fixtures::{self, Fixture};
use crate::program::{items, text};

fn reference(value: &Value) -> ObjectRef {
    ObjectRef::new(text(&value["group"]), text(&value["kind"]), text(&value["namespace"]), text(&value["name"]))
}

fn references(list: &Value) -> BTreeSet<ObjectRef> {
    items(list).iter().map(reference).collect()
}

/// What `check` and `coldstart` say of one fixture. `why` is asked for many objects, so it runs in this process.
struct Answers {
    cluster: ClusterState,
    terminating: Vec<ObjectRef>,
    findings: Vec<Value>,
    forecast: Value,
}

impl Answers {
    fn of(reader: &Reader, fixture: &Fixture) -> Answers {
        let saved = fixture.run("snapshot").exits(0);
        fixture.folder().write("saved.json", &saved.stdout);
        let mut terminating = Vec::new();
        for entry in items(&saved.json()["objects"]) {
            let (object, metadata) = (&entry["object"], &entry["object"]["metadata"]);
            if metadata["deletionTimestamp"].is_string() {
                let group = text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
                let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
                terminating.push(ObjectRef::new(group, text(&object["kind"]), namespace, name));
            }
        }
        Answers {
            cluster: reader.read_files([fixture.folder().path("saved.json")], Extent::Complete).unwrap(),
            terminating,
            findings: items(&fixture.run("check -o json").json()["findings"]).to_vec(),
            forecast: fixture.run("coldstart -o json").json(),
        }
    }

    /// Whether a finding that is more than a note names one of these.
    fn reports<'a>(&self, objects: impl IntoIterator<Item = &'a ObjectRef>) -> bool {
        let grave = self.findings.iter().filter(|finding| finding["severity"] != "info");
        let named: BTreeSet<ObjectRef> = grave
            .flat_map(|finding| [references(&finding["objects"]), references(&finding["affected"])])
            .flatten()
            .collect();
        objects.into_iter().any(|object| named.contains(object))
    }

    fn coldstart_against_check(&self) -> Vec<String> {
        let mut contradictions = Vec::new();
        for cycle in items(&self.forecast["findings"]) {
            if !self.findings.iter().any(|each| each["id"] == cycle["id"] && each["severity"] == cycle["severity"]) {
                contradictions.push(format!("check lacks the cycle {}", cycle["id"]));
            }
        }
        for dead_end in items(&self.forecast["deadEnds"]).iter().filter(|dead_end| dead_end["certain"] == true) {
            let object = reference(&dead_end["object"]);
            if !self.reports(references(&dead_end["affected"]).iter().chain([&object])) {
                contradictions.push(format!("check lacks the dead end {object}"));
            }
        }
        let back: BTreeSet<ObjectRef> = items(&self.forecast["waves"]).iter().flat_map(references).collect();
        for finding in &self.findings {
            if ["cold-start-cycle", "start-blocked"].contains(&text(&finding["rule"])) {
                for workload in references(&finding["affected"]).intersection(&back) {
                    contradictions.push(format!("{workload} is in a wave, and a victim of {}", finding["id"]));
                }
            }
        }
        contradictions
    }

    /// The contradictions, and how many objects `why` calls stuck.
    async fn why_against_both(&mut self) -> (Vec<String>, usize) {
        let blocked = references(&self.forecast["blocked"]);
        let back: BTreeSet<ObjectRef> = items(&self.forecast["waves"]).iter().flat_map(references).collect();
        let workloads = [blocked.clone(), references(&self.forecast["atRisk"]), back.clone()];
        let mut contradictions = Vec::new();
        let mut stuck = 0;
        for object in workloads.into_iter().flatten().chain(self.terminating.clone()) {
            let why = self.cluster.explain(&object).await.unwrap();
            if why.question == Question::IfDeleted || why.verdict != Verdict::Stuck {
                continue;
            }
            stuck += 1;
            let is_reported = self.reports(why.causes.iter().flat_map(|cause| &cause.objects).chain([&object]));
            if !is_reported {
                contradictions.push(format!("{object} is stuck, with no finding"));
            }
            // A cold start takes away the old pods that these wait for.
            let waits_for_old_pods = self.findings.iter().any(|finding| {
                ["rollout-stuck", "node-lost"].contains(&text(&finding["rule"]))
                    && [&finding["objects"], &finding["affected"]].iter().any(|list| references(list).contains(&object))
            });
            if why.question == Question::Start && back.contains(&object) && !waits_for_old_pods {
                contradictions.push(format!("{object} cannot start, and is in a wave"));
            }
        }
        for finding in self.findings.iter().filter(|finding| finding["severity"] == "error") {
            let is_about_deletion = text(&finding["rule"]).starts_with("deletion-");
            for object in references(&finding["objects"]).iter().filter(|id| self.terminating.contains(id)) {
                if is_about_deletion && self.cluster.explain(object).await.unwrap().verdict != Verdict::Stuck {
                    contradictions.push(format!("{object} has the error {}, and is not stuck", finding["id"]));
                }
            }
        }
        (contradictions, stuck)
    }
}

#[tokio::test]
async fn check_why_and_coldstart_agree_on_every_fixture() {
    let reader = Reader::new().unwrap();
    let mut contradictions: Vec<String> = Vec::new();
    let mut all_stuck = 0;
    for fixture in fixtures::all() {
        let mut answers = Answers::of(&reader, &fixture);
        let (mut found, stuck) = answers.why_against_both().await;
        found.extend(answers.coldstart_against_check());
        contradictions.extend(found.iter().map(|line| format!("{}: {line}", fixture.name)));
        all_stuck += stuck;
    }
    assert!(contradictions.is_empty(), "{}", contradictions.join("\n"));
    assert!(all_stuck > 10, "only {all_stuck} objects were stuck");
}
