//! Seeded damage to packs, inventories and journals: the program may refuse them, but never crashes.
//! `tests/offline/files/no_panic.rs` does the same to manifests and snapshots.

use std::fs;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::{folder_with, items, repository, seed};

/// Replaces one value anywhere in `document`, or cuts into its text.
pub fn damaged(document: &Value, dice: &mut Rng) -> Vec<u8> {
    if dice.u8(..4) == 0 {
        return cut(document.to_string().into(), dice);
    }
    let odd =
        json!([null, "", "*", ".", "é/../%", "{é", "a..[", "ééé", -1, 1e300, u64::MAX, true, [], [null], [""], {}]);
    let (mut document, mut places) = (document.clone(), Vec::new());
    pointers(&document, String::new(), &mut places);
    *document.pointer_mut(dice.choice(&places).unwrap()).unwrap() = dice.choice(items(&odd)).unwrap().clone();
    document.to_string().into()
}

fn cut(mut bytes: Vec<u8>, dice: &mut Rng) -> Vec<u8> {
    let start = dice.usize(..=bytes.len());
    bytes.splice(start..(start + [0, 1, 20, 5000][dice.usize(..4)]).min(bytes.len()), [dice.u8(..)]);
    bytes
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{here}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    for (index, inner) in items(value).iter().enumerate() {
        pointers(inner, format!("{here}/{index}"), all);
    }
    all.push(here);
}

#[test]
fn no_damaged_pack_crashes_the_program() {
    let folder = fs::read_dir(repository().join("src/packs/builtin")).unwrap();
    let mut files: Vec<_> = folder.map(|file| file.unwrap().path()).collect();
    files.sort();
    let read = |file| serde_saphyr::from_multiple::<Value>(&fs::read_to_string(file).unwrap()).unwrap();
    let packs: Vec<Value> = files.iter().flat_map(read).collect();
    let folder = folder_with(&format!("{}---\n{}", seed(), include_str!("troubled.yaml")));
    let refused = (0..150).filter(|&seed| {
        let pack = damaged(&packs[seed as usize % packs.len()], &mut Rng::with_seed(seed));
        folder.write("pack.yaml", &pack);
        let run = folder.run("check -f in.yaml --complete --pack pack.yaml");
        assert!(matches!(run.code, Some(0..=2)), "seed {seed}: {run:?}\n{}", String::from_utf8_lossy(&pack));
        run.code == Some(2)
    });
    assert!((1..150).contains(&refused.count()));
}

/// A Secret or ConfigMap in one of the forms in which installers list what they own, damaged at one of its layers.
fn inventory(seed: u64) -> Value {
    let dice = &mut Rng::with_seed(seed);
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "a"}});
    let release = |manifest: &[u8]| {
        let manifest = format!("---\n# Source: a.yaml\n{}\n", String::from_utf8_lossy(manifest));
        json!({"name": "web", "namespace": "a", "manifest": manifest, "config": {"password": "hunter2"}})
    };
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let yaml = serde_saphyr::to_string(&object).unwrap().into_bytes();
    let packed = match dice.u8(..4) {
        0 => gzip(release(&damaged(&object, dice)).to_string().as_bytes()),
        1 => gzip(release(&cut(yaml, dice)).to_string().as_bytes()),
        2 => gzip(&damaged(&release(&yaml), dice)),
        _ => cut(gzip(release(&yaml).to_string().as_bytes()), dice),
    };
    let coded = |bytes: &[u8]| BASE64_STANDARD.encode(bytes);
    let (first, rest) = packed.split_at(packed.len() / 2);
    // The next seed is a chunk, and the fifth another index.
    let chunks = json!([format!("r{}", seed + dice.choice([0, 1, 1, 5]).unwrap())]);
    let chunks = if dice.bool() { chunks.to_string().into() } else { damaged(&chunks, dice) };
    let helm = json!({"owner": "helm", "name": format!("r{seed}"), "version": "1", "status": "deployed"});
    let (kind, labels, data) = match seed % 5 {
        0 => ("helm.sh/release.v1", helm, json!({"release": coded(coded(&packed).as_bytes())})),
        1 => {
            ("operatorframework.io/index.v1", json!({}), json!({"chunk": coded(first), "extraChunks": coded(&chunks)}))
        }
        2 => ("operatorframework.io/chunk.v1", json!({}), json!({"chunk": coded(rest)})),
        3 => ("olm.operatorframework.io/object-data", json!({}), json!({"a": coded(&gzip(&damaged(&object, dice)))})),
        _ => {
            let spec = String::from_utf8_lossy(&damaged(&json!({"labelValue": "1"}), dice)).into_owned();
            let metadata = json!({"name": format!("r{seed}"), "namespace": "a", "labels": {"kapp.k14s.io/is-app": ""}});
            return json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"spec": spec}});
        }
    };
    let metadata = json!({"name": format!("r{seed}"), "namespace": "a", "labels": labels});
    json!({"apiVersion": "v1", "kind": "Secret", "type": kind, "metadata": metadata, "data": data})
}

#[test]
fn no_damaged_inventory_crashes_the_program_or_shows_its_values() {
    let folder = folder_with(&(0..1000).map(|seed| inventory(seed).to_string() + "\n").collect::<String>());
    let check = folder.run("check -f in.yaml --complete");
    assert!(matches!(check.code, Some(0 | 1)) && !format!("{check:?}").contains("hunter2"), "{check:?}");
    let snapshot = folder.run("snapshot -f in.yaml").exits(0);
    assert!(!snapshot.stdout.contains("hunter2"));
    let saved = snapshot.json();
    let inventories: Vec<&Value> = items(&saved["objects"]).iter().map(|each| &each["object"]["inventory"]).collect();
    assert!(inventories.iter().any(|each| each["error"].is_string()));
    assert!(inventories.iter().any(|each| each["objects"][0]["name"] == "settings"));
}

#[test]
fn no_damaged_journal_crashes_the_program_or_hides_the_others() {
    let lines = include_str!("../../formats/journal-v1.jsonl").lines();
    let records: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    let folder = folder_with("");
    for seed in 0..1000 {
        let dice = &mut Rng::with_seed(seed);
        let mut lines: Vec<Vec<u8>> = records.iter().map(|record| record.to_string().into()).collect();
        let (one, other) = (dice.usize(..lines.len()), dice.usize(..lines.len()));
        match dice.u8(..4) {
            0 => lines.swap(one, other),
            1 => lines[one] = lines[other].clone(),
            _ => lines[one] = damaged(&records[one], dice),
        }
        folder.write(&format!("state/extguard/{seed}.jsonl"), [lines.join(&b'\n'), b"\n".into()].concat());
    }
    folder.run("history -o wide").exits(0);
    let history = folder.run("history -o json").exits(0);
    let (read, refused) = (history.column("runs", "id").len(), history.stderr.matches("cannot read").count());
    assert!(read > 0 && refused > 0 && read + refused == 1000, "{read} read and {refused} refused");
}
