//! Holds every `delete` in these tests to its promise: all that really disappears was named in the preview.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Api, Run, items, text};

/// The kinds whose lists the preview may end with "and 2 more".
const ABRIDGED: [&str; 6] = ["Pod", "Endpoints", "ReplicaSet", "ControllerRevision", "Lease", "EndpointSlice"];

/// The objects that were there to stay before a command ran.
pub struct Census {
    api: Api,
    before: BTreeMap<String, Entry>,
}

#[derive(Debug)]
struct Entry {
    kind: String,
    namespace: String,
    name: String,
    owners: Vec<String>,
}

impl Census {
    /// `None` for a command that is no teardown. A dry run is not counted: [`super::Lab::writes`] shows what it sends.
    pub fn before(api: &Api, words: &[String]) -> Option<Census> {
        let is_dry = words.iter().any(|word| word.starts_with("--dry-run") || word == "--from");
        let deletes = words.iter().any(|word| word == "delete") && !is_dry;
        deletes.then(|| Census { api: api.clone(), before: living(api) })
    }

    #[track_caller]
    pub fn assert_within_preview(&self, run: &Run) {
        let after = living(&self.api);
        let transcript = format!("{}{}", run.stderr, run.stdout);
        let preview = preview(&transcript);
        let gone = self.before.iter().filter(|(uid, _)| !after.contains_key(*uid)).map(|(_, entry)| entry);
        let hidden: Vec<&Entry> = gone.filter(|entry| !preview.iter().any(|line| entry.is_named_in(line))).collect();
        assert!(hidden.is_empty(), "these went, and the preview did not name them: {hidden:#?}\nin {run}");
    }
}

/// The lines that say what goes.
fn preview(transcript: &str) -> Vec<&str> {
    let ends = ["Left to", "Not seen", "Kept,", "These stay", "warning:", "This has no undo"];
    let lines = transcript.lines().map(str::trim).skip_while(|line| *line != "Wave 1");
    lines.take_while(|line| !ends.iter().any(|end| line.starts_with(end))).collect()
}

impl Entry {
    fn is_named_in(&self, line: &str) -> bool {
        let place = if self.namespace.is_empty() { String::new() } else { format!(" ({})", self.namespace) };
        let in_full = format!("{}/{}{place}", self.kind.to_lowercase(), self.name);
        let Some((subject, list)) = line.split_once(": ") else { return line == in_full };
        let names: Vec<&str> = list.split(", ").flat_map(|part| part.split(" and ")).collect();
        if names.contains(&in_full.as_str()) {
            return true;
        }
        // "3 ConfigMaps (shop): a, b and c", where the namespace may go without saying.
        let subject = subject.strip_suffix(&place).unwrap_or(subject);
        let Some((_, noun)) = subject.split_once(' ') else { return false };
        let stem = self.kind.trim_end_matches('y');
        let is_of_kind =
            noun.strip_prefix(stem).is_some_and(|ending| ["", "y", "s", "ys", "es", "ies"].contains(&ending));
        let is_abridged = ABRIDGED.contains(&self.kind.as_str()) && list.ends_with(" more");
        is_of_kind && (is_abridged || names.contains(&self.name.as_str()))
    }
}

/// By uid: every object but those that are being deleted, or that a controller is about to delete.
fn living(api: &Api) -> BTreeMap<String, Entry> {
    let mut found = BTreeMap::new();
    for (kind, path) in collections(api) {
        for object in items(&api.call("GET", &path, &Value::Null).body["items"]) {
            let metadata = &object["metadata"];
            if metadata["deletionTimestamp"].is_null() {
                let entry = Entry {
                    kind: kind.clone(),
                    namespace: text(&metadata["namespace"]).to_owned(),
                    name: text(&metadata["name"]).to_owned(),
                    owners: items(&metadata["ownerReferences"]).iter().map(|each| text(&each["uid"]).into()).collect(),
                };
                found.insert(text(&metadata["uid"]).to_owned(), entry);
            }
        }
    }
    // The garbage collector and the namespace controller may not have got there yet.
    loop {
        let uids: BTreeSet<String> = found.keys().cloned().collect();
        let namespaces: BTreeSet<String> =
            found.values().filter(|entry| entry.kind == "Namespace").map(|entry| entry.name.clone()).collect();
        found.retain(|_, entry| {
            (entry.owners.is_empty() || entry.owners.iter().any(|owner| uids.contains(owner)))
                && (entry.namespace.is_empty() || namespaces.contains(&entry.namespace))
        });
        if found.len() == uids.len() {
            return found;
        }
    }
}

/// The kind and path of everything that can be listed and deleted, but for Events, which expire, and for the
/// API server's own records of Services and CRDs.
fn collections(api: &Api) -> Vec<(String, String)> {
    let mut versions = vec!["/api/v1".to_owned()];
    for group in items(&api.get("/apis")["groups"]) {
        versions.push(format!("/apis/{}", text(&group["preferredVersion"]["groupVersion"])));
    }
    let mut found = Vec::new();
    for version in versions {
        for resource in items(&api.call("GET", &version, &Value::Null).body["resources"]) {
            let (kind, verbs) = (text(&resource["kind"]), items(&resource["verbs"]));
            if !["Event", "IPAddress"].contains(&kind)
                && verbs.contains(&"list".into())
                && verbs.contains(&"delete".into())
            {
                // The APIService of a CRD's group comes and goes with the CRD.
                let selector =
                    if kind == "APIService" { "?labelSelector=!kube-aggregator.kubernetes.io/automanaged" } else { "" };
                found.push((kind.to_owned(), format!("{version}/{}{selector}", text(&resource["name"]))));
            }
        }
    }
    found
}

#[test]
fn only_the_lines_that_say_what_goes_name_an_object() {
    let entry = |kind: &str, name: &str| Entry {
        kind: kind.into(),
        namespace: "shop".into(),
        name: name.into(),
        owners: vec![],
    };
    let lines = preview(
        "Wave 1\n  secret/a (shop)\n  2 Secrets (shop): b and c\n  9 Pods: d, e and 7 more\n  9 ConfigMaps: f and 8 more\n  \
         1 Secret (other): g\nThese stay, and may need what goes\n  secret/h (shop)\n",
    );
    let is_named = |kind, name| lines.iter().any(|line| entry(kind, name).is_named_in(line));
    assert!(is_named("Secret", "a") && is_named("Secret", "c") && is_named("Pod", "z"));
    assert!(
        !is_named("ConfigMap", "z") && !is_named("Secret", "g") && !is_named("Secret", "h") && !is_named("Role", "b")
    );
}
