//! What the reader of a report should know about its input, and that is no gap.

use std::collections::BTreeMap;

use super::Contents;
use crate::model::prose::{count, listing};
use crate::model::{FastMap, Object, ObjectRef};
use crate::packs::Packs;

impl Contents {
    /// One sentence for each thing, with at most `most` names in it.
    pub fn notes(&self, packs: &Packs, default_namespace: &str, most: usize) -> Vec<String> {
        let mut notes = self.notes_on_files(most);
        let duplicates = self.duplicates(default_namespace);
        if !duplicates.is_empty() {
            notes.push(format!("Of different objects with one name, the later counts: {}", listing(duplicates, most)));
        }
        notes.extend(self.note_on_charts(packs, most));
        notes.extend(self.snapshot.as_ref().and_then(|snapshot| snapshot.coverage.note_on_fields()));
        notes
    }

    pub fn notes_on_files(&self, most: usize) -> Vec<String> {
        let mut notes = Vec::new();
        for (words, paths) in [
            ("Skipped what is not a Kubernetes object in", &self.skipped),
            ("Skipped what .gitignore lists:", &self.ignored),
            ("Skipped links to folders, or folders that need -R:", &self.not_entered),
        ] {
            if !paths.is_empty() {
                let rest = if paths.len() > most.saturating_add(1) { " (-v names all)" } else { "" };
                notes.push(format!("{words} {}{rest}", listing(paths, most)));
            }
        }
        notes
    }

    fn duplicates(&self, default_namespace: &str) -> Vec<String> {
        let mut latest: FastMap<[&str; 4], &Object> = FastMap::default();
        latest.reserve(self.objects.len());
        let mut duplicates: BTreeMap<&ObjectRef, String> = BTreeMap::new();
        for object in &self.objects {
            let id = &object.id;
            let namespace = if id.namespace.is_empty() { default_namespace } else { id.namespace.as_str() };
            if let Some(earlier) =
                latest.insert([id.group.as_str(), id.kind.as_str(), namespace, id.name.as_str()], object)
                && differ(earlier, object)
                && let (Some(first), Some(second)) = (&earlier.location, &object.location)
            {
                let places = format!("{}:{} over {}:{}", second.file, second.line, first.file, first.line);
                duplicates.insert(id, format!("{id} in {places}"));
            }
        }
        duplicates.into_values().collect()
    }

    /// An object that a server has stored has had its effect, which is in the dump or not. A manifest has not.
    fn note_on_charts(&self, packs: &Packs, most: usize) -> Option<String> {
        let mut by_kind: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for object in self.objects.iter().filter(|object| !object.from_server) {
            if packs.chart_kinds.iter().any(|kind| object.id.is(kind)) {
                by_kind.entry(object.id.kind.as_str()).or_default().push(object.id.name.as_str());
            }
        }
        if by_kind.is_empty() {
            return None;
        }
        let kinds =
            by_kind.iter().map(|(kind, names)| format!("{} ({})", count(names.len(), kind), listing(names, most)));
        Some(format!(
            "Not seen: the charts or other sources behind {}. To check those, render them and pass them too.",
            listing(kinds, usize::MAX)
        ))
    }
}

fn differ(first: &Object, second: &Object) -> bool {
    // Collectors save one object in several places, moments apart.
    if !first.uid.is_empty() && first.uid == second.uid {
        return false;
    }
    // Late in a large input fewer fields are held, which is no difference between the objects.
    let (mut first_json, mut second_json) = (first.to_json(), second.to_json());
    if first.depth != second.depth {
        (first_json, second_json) = (first_json["metadata"].take(), second_json["metadata"].take());
    }
    first_json != second_json
}
