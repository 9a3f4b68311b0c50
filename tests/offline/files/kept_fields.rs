//! A snapshot keeps every field that a finding rests on, and says so when it does not.

use serde_json::{Value, json};

use crate::fixtures::{self, Fixture};
use crate::program::{Folder, items};

const IMAGE_VOLUME: &str = "cases/foresight/omitted-field-reads-as-unset";

/// A snapshot does not know which file an object came from, so it has no patch for that file.
fn forget_patches_for_files(from_file: &mut Value, from_snapshot: &mut Value) {
    let mut pointers = Vec::new();
    let mut findings: Vec<String> =
        (0..items(&from_file["findings"]).len()).map(|index| format!("/findings/{index}")).collect();
    while let Some(pointer) = findings.pop() {
        let finding = from_file.pointer(&pointer).unwrap();
        findings.extend((0..items(&finding["symptoms"]).len()).map(|index| format!("{pointer}/symptoms/{index}")));
        for (fix, each) in items(&finding["fixes"]).iter().enumerate() {
            if each["sourcePatches"].to_string().contains("# For in.yaml:") {
                pointers.push(format!("{pointer}/fixes/{fix}"));
            }
        }
    }
    for report in [from_file, from_snapshot] {
        for pointer in &pointers {
            if let Some(Value::Object(fix)) = report.pointer_mut(pointer) {
                fix.remove("sourcePatches");
            }
        }
    }
}

#[test]
fn every_fixture_and_its_own_snapshot_give_the_same_findings() {
    let mut differences = Vec::new();
    let mut compared = 0;
    for fixture in fixtures::all() {
        let saved = fixture.run("snapshot").exits(0);
        fixture.folder().write("saved.json", saved.stdout);
        let from_file = fixture.run("check -o json");
        let from_snapshot = fixture.folder().run("check -o json -f saved.json");
        assert!(!from_snapshot.stderr.contains("saved without"), "{}: {}", fixture.name, from_snapshot.stderr);
        let (mut expected, mut found) = (from_file.json(), from_snapshot.json());
        forget_patches_for_files(&mut expected, &mut found);
        compared += items(&expected["findings"]).len();
        if from_file.code != from_snapshot.code || expected != found {
            differences.push(format!("{}: {}", fixture.name, json_patch::diff(&expected, &found)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared > 20, "only {compared} findings were compared");
}

#[test]
fn a_cycle_through_an_image_volume_is_found_in_a_snapshot() {
    let saved = Fixture::named(IMAGE_VOLUME).run("snapshot").exits(0).stdout;
    let report = Folder::with(&[("saved", saved)]).run("check -o json -f saved").exits(1);
    assert_eq!(report.column("findings", "rule"), ["cold-start-cycle"]);
}

#[test]
fn an_older_snapshot_keeps_its_exit_status_and_says_what_it_lacks() {
    let mut snapshot = Fixture::named(IMAGE_VOLUME).run("snapshot").exits(0).json();
    let objects: &mut Vec<Value> = snapshot["objects"].as_array_mut().unwrap();
    let pod = objects.iter_mut().find(|entry| entry["object"]["kind"] == "Pod").unwrap();
    pod["object"]["spec"]["volumes"][0]["image"] = json!("<omitted>");
    let folder = Folder::with(&[("saved", snapshot.to_string())]);
    folder.run("check -f saved").exits(0).notes("saved without some fields of Pod (spec.volumes.image");
}
