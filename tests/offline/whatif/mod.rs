//! `whatif` on files. `pools.yaml` holds the pools, each with its right answer.

mod pool;

use serde_json::{Map, Value, json};

use crate::fixtures::Fixture;
use crate::program::{Folder, items, repository, text};
use pool::Pool;

struct Case {
    claim: String,
    pool: Map<String, Value>,
}

impl Case {
    fn all() -> Vec<Case> {
        let written = std::fs::read_to_string(repository().join("tests/offline/whatif/pools.yaml")).unwrap();
        let cases: Vec<Map<String, Value>> = serde_saphyr::from_multiple(&written).unwrap();
        cases.into_iter().map(|mut pool| Case { claim: text(&pool.remove("claim").unwrap()).into(), pool }).collect()
    }

    fn folder(&self) -> Folder {
        let mut fields = self.pool.clone();
        fields.retain(|key, _| key != "run" && key != "expect");
        let pool: Pool = serde_json::from_value(fields.into()).unwrap();
        Folder::with(&[("in.json", pool.text())])
    }

    /// What is wrong with the answer. `down` and `atRisk` must be empty unless the case names them.
    fn faults(&self) -> Vec<String> {
        let run = self.folder().run(&format!("whatif {} -f in.json --complete -o json", text(&self.pool["run"])));
        let report = run.json();
        let mut expected = json!({"down": [], "atRisk": []});
        json_patch::merge(&mut expected, &self.pool["expect"]);
        let mut faults = Vec::new();
        for (field, wanted) in expected.as_object().unwrap() {
            let found = match field.as_str() {
                "finishes" => report[field].clone(),
                "sticksAt" => report[field]["name"].clone(),
                "heldPods" => json!(items(&report["held"]).len()),
                "wayOut" => report["waysOut"][0]["kind"].clone(),
                "loses" => items(&report["losses"]).iter().map(|loss| loss["pod"]["name"].clone()).collect(),
                "says" if run.stdout.contains(text(wanted)) => wanted.clone(),
                "says" => report["findings"].clone(),
                _ => json!(names(&report[field])),
            };
            if found != *wanted {
                faults.push(format!("{}: {field} is {found}, not {wanted}", self.claim));
            }
        }
        let has_failed = report["finishes"] == "no" || !items(&report["down"]).is_empty();
        let code = if has_failed { 1 } else { 3 * i32::from(report["finishes"] == "unknown") };
        let has_error = items(&report["findings"]).iter().any(|finding| finding["severity"] == "error");
        if run.code != Some(code) || has_error != has_failed {
            faults.push(format!("{}: exit {:?}, with the findings {}", self.claim, run.code, report["findings"]));
        }
        faults
    }
}

fn names(references: &Value) -> Vec<&str> {
    items(references).iter().map(|each| text(&each["name"])).collect()
}

fn case(words: &str) -> Case {
    Case::all().into_iter().find(|case| case.claim.contains(words)).unwrap()
}

#[test]
fn every_pool_gets_its_right_answer() {
    let cases = Case::all();
    assert!(cases.len() > 50);
    let faults: Vec<String> = cases.iter().flat_map(Case::faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_manuals_examples_are_real() {
    let stranded = case("strands the backend").folder().run("whatif drain node-1 -f in.json --complete").exits(1);
    let upgrade = case("sticks at the second node").folder();
    let upgrade = upgrade.run("whatif drain -l pool=main --one-by-one -f in.json --complete").exits(1);
    let manual = std::fs::read_to_string(repository().join("docs/maintenance.md")).unwrap();
    for printed in [stranded.stdout, upgrade.stdout] {
        assert!(manual.contains(&printed), "the manual does not show:\n{printed}");
    }
}

#[test]
fn a_snapshot_gives_the_same_answer_unless_it_lacks_what_that_rests_on() {
    let folder = case("zonal volume").folder();
    let from_file = folder.run("whatif drain node-1 -f in.json --complete -o json").exits(1).json();
    let mut snapshot = folder.run("snapshot -f in.json --complete").exits(0).json();
    folder.write("saved.json", snapshot.to_string());
    assert_eq!(folder.run("whatif drain node-1 -f saved.json -o json").exits(1).json(), from_file);

    for entry in snapshot["objects"].as_array_mut().unwrap() {
        if entry["object"]["kind"] == "Pod" {
            entry["object"]["spec"]["tolerations"] = json!("<omitted>");
        }
    }
    folder.write("older.json", snapshot.to_string());
    let report = folder.run("whatif drain node-1 -f older.json -o json").exits(3).json();
    assert_eq!((&report["finishes"], &report["down"]), (&json!("unknown"), &json!([])));
    folder.run("whatif lose node-1 -f older.json").says(3, "take a new one");
}

#[test]
fn part_of_a_cluster_is_never_called_fine_and_bad_arguments_are_refused() {
    let folder = case("once the first replacement is ready").folder();
    folder.run("whatif drain node/node-1 -f in.json --complete").says(0, "would finish");
    folder.run("whatif drain node-1 --ignore-daemonsets --delete-emptydir-data -f in.json --complete").exits(0);
    folder.run("whatif drain node-1 -f in.json").says(3, "--complete");
    folder.run("whatif drain node-9 -f in.json").says(2, "node node-9 was not found");
    folder.run("whatif lose -l pool=none -f in.json").says(2, "no node matches");
    folder.run("whatif lose -l= -f in.json").exits(2);
    folder.run("whatif lose -f in.json").says(2, "no terminal");
    folder.run("whatif lose node-1 -l pool=main -f in.json").exits(2);
    folder.run("__complete whatif drain -f in.json node-1 no").says(0, "node-2\nnode-3\n");
}

/// With an empty node left standing, the answer comes from playing the loss through and not from the cold start's model.
#[test]
fn losing_and_replacing_every_node_agrees_with_a_cold_start() {
    let mut blocked_in_all = 0;
    for entry in repository().join("tests/scenarios").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if !std::fs::read_to_string(&path).unwrap().contains("WebhookConfiguration") {
            continue;
        }
        let fixture = Fixture::named(&format!("scenarios/{}", path.file_stem().unwrap().to_str().unwrap()));
        let mut added = vec![pool::node("busy", "a"), pool::node("empty", "a")];
        for workload in fixture.objects().iter().filter(|object| object["spec"]["template"].is_object()) {
            let replicas = workload["spec"]["replicas"].as_u64().unwrap_or(1) as usize;
            added.extend((0..replicas).map(|number| pool::pod_of(workload, number, "busy")));
        }
        let folder = fixture.folder();
        folder.write("pods.json", added.iter().map(|object| format!("{object}\n")).collect::<String>());
        let run = |command: &str| folder.run(&format!("{command} -f in.yaml,pods.json --complete -o json")).json();
        let cold_start = run("coldstart");
        blocked_in_all += items(&cold_start["blocked"]).len();

        let all = run("whatif lose busy empty --replace");
        assert_eq!((&all["down"], &all["atRisk"]), (&cold_start["blocked"], &cold_start["atRisk"]), "{}", fixture.name);
        let played = run("whatif lose busy --replace");
        let is_in = |id: &Value, lists: [&Value; 2]| lists.iter().any(|list| items(list).contains(id));
        for id in items(&cold_start["blocked"]) {
            assert!(is_in(id, [&played["down"], &played["atRisk"]]), "{}: {id} comes back", fixture.name);
        }
        for id in items(&played["down"]) {
            assert!(is_in(id, [&cold_start["blocked"], &cold_start["atRisk"]]), "{}: {id} stays down", fixture.name);
        }
    }
    assert!(blocked_in_all >= 5, "only {blocked_in_all} workloads were blocked");
}
