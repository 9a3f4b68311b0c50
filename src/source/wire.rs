//! The snapshot file. `docs/formats.md` describes the format, and `tests/formats` holds a frozen sample.
//!
//! A snapshot is meant to be passed around, so it holds less than memory does: see [`Extra`].

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::intake::Intake;
use crate::model::malformed::{self, Fault};
use crate::model::redact::{self, Destination};
use crate::model::{
    API_VERSION, Body, ClusterIdentity, Coverage, Depth, Gap, GroupKind, Manager, OMITTED, Object, ObjectRef, Origin,
    Resource, Snapshot, Text,
};

const KIND: &str = "Snapshot";
/// Raised when a reader of the previous format would draw wrong conclusions; added fields do not raise it.
const FORMAT: u64 = 1;

/// What a snapshot keeps beyond the fields and annotations that packs list: what the cluster's own expressions read.
#[derive(Default)]
pub struct Extra {
    /// From an object's root; `*` stands for each item of a list.
    pub paths: Vec<Vec<String>>,
    pub annotations: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<Raw> {
    api_version: String,
    kind: String,
    format: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<ClusterIdentity>,
    taken: Option<Timestamp>,
    server_minor: Option<u32>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    emptied_services: BTreeSet<ObjectRef>,
    coverage: StoredCoverage,
    gaps: BTreeSet<Gap>,
    catalog: Vec<Raw>,
    objects: Vec<Raw>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredCoverage {
    origin: Origin,
    discovered: bool,
    stale_groups: BTreeSet<Text>,
    listed: BTreeMap<GroupKind, BTreeMap<Text, Depth>>,
    absent: BTreeSet<ObjectRef>,
    #[serde(default)]
    failed_conversions: BTreeMap<GroupKind, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unread_files: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredObject {
    depth: Depth,
    observed: bool,
    object: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    managers: Vec<Manager>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaces: Option<Box<StoredObject>>,
}

pub fn is_snapshot(api_version: &str, kind: &str) -> bool {
    kind == KIND && api_version.starts_with("extguard.dev/")
}

/// Writes one object to a line, so that snapshots can be compared and searched.
pub fn write(snapshot: &Snapshot, intake: &Intake, extra: &Extra, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, &Writer { intake, extra }.file(snapshot)?)?;
    out.write_all(b"\n")
}

struct Writer<'a> {
    intake: &'a Intake,
    extra: &'a Extra,
}

impl Writer<'_> {
    fn file(&self, snapshot: &Snapshot) -> serde_json::Result<File<Box<RawValue>>> {
        use serde_json::value::to_raw_value;
        let Coverage {
            origin,
            mut listed,
            absent,
            discovered,
            stale_groups,
            gaps,
            failed_conversions,
            unread_files,
            ..
        } = snapshot.coverage.clone();
        listed.values_mut().flat_map(BTreeMap::values_mut).for_each(|depth| *depth = Depth::SelectedFields.min(*depth));
        Ok(File {
            api_version: API_VERSION.into(),
            kind: KIND.into(),
            format: FORMAT,
            cluster: snapshot.cluster.clone(),
            taken: snapshot.taken,
            server_minor: snapshot.server_minor,
            emptied_services: snapshot.emptied_services.clone(),
            coverage: StoredCoverage {
                origin,
                discovered,
                stale_groups,
                listed,
                absent,
                failed_conversions,
                unread_files,
            },
            gaps,
            catalog: snapshot.catalog.iter().map(to_raw_value).collect::<Result<_, _>>()?,
            objects: snapshot.objects().map(|object| to_raw_value(&self.object(object)?)).collect::<Result<_, _>>()?,
        })
    }

    fn object(&self, object: &Object) -> serde_json::Result<StoredObject> {
        let mut json = object.to_json();
        if let Some(fields) = json.as_object_mut() {
            if object.depth == Depth::Whole {
                let mut selection = self.intake.listed_fields(&object.id.group_kind()).clone();
                // What a controller says of a deletion is quoted when that is overdue.
                if object.deleted.is_some() {
                    for field in ["type", "status", "reason", "message"] {
                        selection.keep(["status", "conditions", field]);
                    }
                }
                // Expressions about pods are judged on the templates that the pods are made from.
                for root in [&[][..], &["spec", "template"], &["spec", "jobTemplate", "spec", "template"]] {
                    for path in self.extra.paths.iter().filter(|path| !path.is_empty()) {
                        let keys = path.iter().map(String::as_str).filter(|key| *key != "*");
                        selection.keep(root.iter().copied().chain(keys));
                    }
                }
                let body = fields.iter_mut().filter(|(key, _)| Body::has_field(key));
                for (key, value) in body {
                    *value = selection.field(key).deserialize(std::mem::replace(value, OMITTED.into()))?;
                }
            }
            redact::object(&object.id.group_kind(), fields, Destination::Output);
        }
        let is_listed = |key: &str| self.intake.packs().keeps_annotation(key) || self.extra.annotations.contains(key);
        redact::unlisted_annotations(&mut json, &is_listed);
        Ok(StoredObject {
            depth: object.depth.min(Depth::SelectedFields),
            observed: object.from_server,
            object: json,
            managers: object.managers.clone(),
            replaces: object.replaces.as_ref().map(|old| self.object(old).map(Box::new)).transpose()?,
        })
    }
}

/// Reads the snapshot in `json`, which begins on `line` of its file.
pub fn read(json: &str, line: u64) -> Result<Snapshot, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        api_version: String,
        format: u64,
    }
    let reader = Reader { json, line };
    let damaged = |fault: Fault| Fault::new(fault.line, format!("the snapshot is damaged: {}", fault.cause));
    let Version { api_version, format } = reader.parse("", json).map_err(damaged)?;
    if api_version != API_VERSION || format != FORMAT {
        let cause = format!(
            "this snapshot has format {format} of {}, and this extguard reads format {FORMAT} of {API_VERSION}: \
             upgrade extguard",
            api_version.escape_debug()
        );
        return Err(Fault::new(line, cause));
    }
    restore(&reader).map_err(damaged)
}

struct Reader<'a> {
    json: &'a str,
    line: u64,
}

impl<'a> Reader<'a> {
    /// Parses `part`, a slice of `json` that holds the value at `path`.
    fn parse<T: Deserialize<'a>>(&self, path: &str, part: &'a str) -> Result<T, Fault> {
        malformed::parse_with_line(path, part).map_err(|fault| fault.below(self.line_of(part)))
    }

    fn line_of(&self, part: &str) -> u64 {
        let start = part.as_ptr().addr().saturating_sub(self.json.as_ptr().addr());
        self.line + self.json.bytes().take(start).filter(|byte| *byte == b'\n').count() as u64
    }
}

fn restore(reader: &Reader<'_>) -> Result<Snapshot, Fault> {
    let file: File<&RawValue> = reader.parse("", reader.json)?;
    let mut snapshot = Snapshot::default();
    let declared = crate::kinds::declared();
    let mut not_kept: BTreeMap<GroupKind, BTreeSet<String>> = BTreeMap::new();
    for (index, part) in file.objects.into_iter().map(RawValue::get).enumerate() {
        let path = format!("objects[{index}]");
        let nameless = || Fault::new(reader.line_of(part), format!("{path} lacks its apiVersion, kind or name"));
        let stored: StoredObject = reader.parse(&path, part)?;
        let object = restore_object(&stored).ok_or_else(nameless)?;
        let kind = object.id.group_kind();
        for field in declared.get(&kind).into_iter().flatten().filter(|field| field.is_omitted_in(&stored.object)) {
            not_kept.entry(kind.clone()).or_default().insert(field.path.clone());
        }
        snapshot.insert(object);
    }
    let resources = (file.catalog.iter().enumerate())
        .map(|(index, part)| reader.parse::<Resource>(&format!("catalog[{index}]"), part.get()));
    snapshot.catalog = Arc::new(resources.collect::<Result<_, _>>()?);
    let StoredCoverage { origin, discovered, stale_groups, listed, absent, mut failed_conversions, unread_files } =
        file.coverage;
    for failure in failed_conversions.values_mut() {
        *failure = redact::message(failure);
    }
    let gaps = file.gaps.into_iter().map(|gap| Gap { reason: redact::message(&gap.reason), ..gap }).collect();
    snapshot.coverage = Coverage {
        origin,
        listed,
        absent,
        discovered,
        stale_groups,
        gaps,
        failed_conversions,
        not_kept,
        unread_files,
        ..Coverage::default()
    };
    snapshot.cluster = file.cluster.map(|saved| ClusterIdentity::new(&saved.context, &saved.server, saved.version));
    snapshot.emptied_services = file.emptied_services;
    (snapshot.taken, snapshot.server_minor) = (file.taken, file.server_minor);
    Ok(snapshot)
}

fn restore_object(stored: &StoredObject) -> Option<Object> {
    let mut object = Object::from_json(&stored.object, stored.depth)?;
    object.from_server = stored.observed;
    object.managers.clone_from(&stored.managers);
    object.replaces = stored.replaces.as_deref().and_then(restore_object).map(Arc::new);
    Some(object)
}
