use std::fs;

use super::*;

const SAMPLE: &str = include_str!("../../../tests/formats/journal-v1.jsonl");
const ID: &str = "20260601-031245-1a2b";

fn store_with(text: &str) -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(format!("{ID}.jsonl")), text).unwrap();
    let store = Store::at(folder.path());
    (folder, store)
}

pub fn sample() -> Run {
    store_with(SAMPLE).1.list().unwrap().runs.remove(0)
}

#[test]
fn the_frozen_sample_is_read_and_written_as_it_is() {
    let run = sample();
    let numbers = |entries: Vec<&Entry>| entries.iter().map(|entry| entry.write.number).collect::<Vec<u32>>();
    assert_eq!(numbers(run.lasting().collect()), [1, 2, 3, 4, 6, 8]);
    assert_eq!(numbers(run.left_open().collect()), [6]);
    assert_eq!(numbers(run.entries.iter().filter(|entry| !entry.confirmed).collect()), [8]);
    assert_eq!(run.status(), "interrupted");
    for line in SAMPLE.lines() {
        let written = serde_json::to_string(&serde_json::from_str::<Record>(line).unwrap()).unwrap();
        assert_eq!(written, line);
    }
}

#[test]
fn a_journal_that_is_cut_anywhere_is_read_up_to_there_and_can_be_added_to() {
    let header = SAMPLE.find('\n').unwrap() + 1;
    for end in (0..SAMPLE.len()).step_by(97) {
        let (_folder, store) = store_with(&SAMPLE[..end]);
        let listing = store.list().unwrap();
        assert_eq!((listing.runs.len(), listing.unreadable.len()), (usize::from(end >= header), 0), "{end}");
        if end >= header {
            store.amend(ID, &[Record::Undone { by: None, complete: true }]).unwrap();
            assert_eq!(store.list().unwrap().runs[0].status(), "undone", "{end}");
        }
    }
}

#[test]
fn damage_and_later_versions_are_named_and_never_half_read() {
    let damaged = SAMPLE.replace(r#"{"record":"written","number":2}"#, "{");
    for (text, why) in [(damaged, "line 5 is damaged"), (SAMPLE.replace("dev/v1", "dev/v2"), "extguard.dev/v2")] {
        let listing = store_with(&text).1.list().unwrap();
        assert!(listing.runs.is_empty() && listing.unreadable[0].1.contains(why), "{:?}", listing.unreadable);
    }
}

#[test]
fn runs_at_the_same_time_have_their_own_private_files_and_are_seen_to_run() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().join("new"));
    let (mut one, mut other) = (sample().header, sample().header);
    let (first, _second) = (store.create(&mut one).unwrap(), store.create(&mut other).unwrap());
    assert_ne!(one.id, other.id);
    drop(first);
    let runs = store.list().unwrap().runs;
    let status = |id: &str| runs.iter().find(|run| run.header.id == id).unwrap().status();
    assert_eq!((status(&one.id), status(&other.id)), ("interrupted", "running"));
    #[cfg(unix)]
    for file in fs::read_dir(folder.path().join("new")).unwrap() {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.unwrap().metadata().unwrap()) & 0o777, 0o600);
    }
}
