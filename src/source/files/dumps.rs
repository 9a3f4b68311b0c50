//! How collectors lay out what they save: `kubectl cluster-info dump`, must-gather, insights and troubleshoot.sh.

use std::fs;
use std::io::{BufRead, Read};
use std::path::Path;

use serde::Deserialize;

use super::schema;
use crate::model::Resource;
use crate::model::malformed::Fault;
use crate::source::intake::Document;

/// Paths that only a collector writes.
const MARKS: [&str; 6] = [
    "replication-controllers.json",
    "replication-controllers.yaml",
    "cluster-scoped-resources",
    "insights-operator/gathers.json",
    "cluster-resources/nodes.json",
    "cluster-resources/namespaces.json",
];

const START_OF_LOG: &[u8] = b"==== START logs for ";
/// A longer line of a log is passed in several steps.
const LONGEST_LINE: u64 = 1 << 20;

/// troubleshoot.sh writes this over addresses, also where YAML then takes it for an alias.
pub const MASK: &str = "***HIDDEN***";

/// Whether the folder is a dump, whose top level alone says nothing. Some collectors add one level of their own.
pub fn is_dump(folder: &Path) -> bool {
    let has_mark = |folder: &Path| MARKS.iter().any(|mark| folder.join(mark).exists());
    has_mark(folder) || fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| has_mark(&entry.path()))
}

/// Whether troubleshoot.sh wrote this file in place of a list that it could not get.
pub fn reports_a_failure(file: &str) -> bool {
    file.ends_with("-errors.json") && Path::new(file).iter().any(|part| part == "cluster-resources")
}

/// `kubectl cluster-info dump` prints each container's log between the lists.
pub fn starts_a_log(line: &[u8]) -> bool {
    line.starts_with(START_OF_LOG)
}

/// Reads past the log that `first_line`, on line `number`, starts. Returns the number of its last line.
pub fn skip_log(input: &mut dyn BufRead, first_line: &[u8], mut number: u64) -> Result<u64, Fault> {
    let container = first_line.strip_prefix(START_OF_LOG).unwrap_or_default().trim_ascii_end();
    let end = [b"==== END logs for ", container].concat();
    let mut line = Vec::new();
    loop {
        line.clear();
        if input.take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(|error| Fault::new(number, error))? == 0 {
            return Err(Fault::new(number, "the dump ends within a log: the file is cut off"));
        }
        number += u64::from(line.ends_with(b"\n"));
        // A log need not end in a line break.
        if line.trim_ascii_end().ends_with(&end) {
            return Ok(number);
        }
    }
}

/// An object that a server has stored. Go's typed clients leave out its `apiVersion` and `kind`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stored {
    name: String,
    namespace: String,
    self_link: String,
    uid: Option<String>,
    resource_version: Option<String>,
    creation_timestamp: Option<String>,
}

impl Stored {
    pub fn of(document: &Document<'_>) -> Option<Stored> {
        let stored: Stored = serde_json::from_str(document.field("metadata")?).ok()?;
        let is_stamped =
            stored.uid.is_some() || stored.resource_version.is_some() || stored.creation_timestamp.is_some();
        (is_stamped && !stored.name.is_empty()).then_some(stored)
    }

    /// The built-in kind that its `selfLink` names, or else the path of its file.
    pub fn resource(&self, file: &str) -> Option<&'static Resource> {
        if self.self_link.is_empty() { self.resource_by_path(Path::new(file)) } else { self.resource_by_link() }
    }

    fn resource_by_link(&self) -> Option<&'static Resource> {
        let parts: Vec<&str> = self.self_link.split('/').collect();
        let (group, plural) = match parts.as_slice() {
            ["", "api", _, .., plural, _] => ("", *plural),
            ["", "apis", group, _, .., plural, _] => (*group, *plural),
            _ => return None,
        };
        schema::builtin().iter().find(|each| each.kind.group == group && each.plural == plural)
    }

    /// As in `pvcs/NAMESPACE.json`, `pod/NAMESPACE/NAME.json` and `custom-resource-definitions.json`.
    fn resource_by_path(&self, file: &Path) -> Option<&'static Resource> {
        // A namespace can be called `jobs`.
        let says_more = |word: &&str| *word != self.name && *word != self.namespace;
        let stem = file.file_stem()?.to_str().filter(says_more);
        let mut folders = file.parent()?.iter().rev().filter_map(|part| part.to_str()).filter(says_more);
        let resource = match stem.and_then(|stem| self.resource_called(stem)) {
            Some(resource) => resource,
            None => self.resource_called(folders.next()?)?,
        };
        // In `serving.knative.dev/services`, they are not Kubernetes' own Services.
        let is_of_other_group = folders.next().is_some_and(|above| is_group(above) && resource.kind.group != above);
        (!is_of_other_group).then_some(resource)
    }

    fn resource_called(&self, word: &str) -> Option<&'static Resource> {
        let word = word.replace(['-', '_'], "");
        let mut candidates = schema::builtin().named(&word);
        candidates.extend(schema::builtin().named(word.trim_end_matches('s')));
        candidates.into_iter().find(|resource| resource.namespaced != self.namespace.is_empty())
    }
}

/// Whether the name of a folder reads like an API group, and not like `dump.2026` or `bundle.tar.gz`.
fn is_group(name: &str) -> bool {
    let Some((start, ending)) = name.rsplit_once('.') else { return false };
    let is_domain = (2..=4).contains(&ending.len()) && ending.chars().all(|each| each.is_ascii_lowercase());
    !start.is_empty() && is_domain && !["tar", "gz", "tgz"].contains(&ending)
}
