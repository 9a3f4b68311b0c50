//! Seeded damage to good input: the program may refuse it, but never crashes and never shows a secret in refusing.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Folder, SHOP, shop_documents};

const SNAPSHOT: &str = include_str!("../../formats/snapshot-v1.json");
const CASES: u64 = 150;

fn survives(folder: &Folder, seed: u64, content: &[u8]) -> bool {
    folder.write("in", content);
    // `snapshot` also runs every rule.
    let run = folder.run("snapshot -f in");
    assert!(matches!(run.code, Some(0 | 2)), "seed {seed}: {run:?}\n{}", String::from_utf8_lossy(content));
    assert!(!run.stderr.contains("hunter2-secret"), "seed {seed}: {}", run.stderr);
    run.code == Some(0)
}

#[test]
fn no_damaged_text_crashes_the_reader() {
    const MARKS: [&str; 16] = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        "\n",
        "\n---\n",
        "\n- ",
        ": ",
        "&a ",
        "*a",
        "\t",
        "é",
        "\nitems:\n",
        "\"items\":[",
    ];
    let list = format!("{:#}", json!({"apiVersion": "v1", "items": shop_documents(), "kind": "List"}));
    let folder = Folder::with(&[("in", "")]);
    let accepted = (0..CASES).filter(|&seed| {
        let mut dice = Rng::with_seed(seed);
        let mut bytes = [SHOP, &list, SNAPSHOT][seed as usize % 3].as_bytes().to_vec();
        for _ in 0..dice.usize(1..3) {
            let start = dice.usize(..=bytes.len());
            let end = (start + [0, 1, 20, 5000][dice.usize(..4)]).min(bytes.len());
            let filling = if dice.bool() { MARKS[dice.usize(..MARKS.len())].into() } else { vec![dice.u8(..)] };
            bytes.splice(start..end, filling);
        }
        survives(&folder, seed, &bytes)
    });
    assert!((1..CASES as usize).contains(&accepted.count()));
}

#[test]
fn no_value_in_any_field_crashes_the_reader_or_a_rule() {
    let odd =
        json!([null, "", "é/../%", "<omitted>", -1, 1e300, u64::MAX, true, [], [null], [[]], {}, {"items": [{}]}]);
    let odd = odd.as_array().unwrap();
    let folder = Folder::with(&[("in", "")]);
    let accepted = (0..CASES).filter(|&seed| {
        let mut dice = Rng::with_seed(seed);
        let mut input = match seed % 2 {
            0 => json!({"apiVersion": "v1", "kind": "List", "items": shop_documents()}),
            _ => serde_json::from_str(SNAPSHOT).unwrap(),
        };
        let mut places = Vec::new();
        pointers(&input, String::new(), &mut places);
        *input.pointer_mut(&places[dice.usize(..places.len())]).unwrap() = odd[dice.usize(..odd.len())].clone();
        survives(&folder, seed, input.to_string().as_bytes())
    });
    assert!((1..CASES as usize).contains(&accepted.count()));
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{here}/{}", key.replace('/', "~1")), all);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{here}/{index}"), all);
    }
    all.push(here);
}
