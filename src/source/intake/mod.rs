//! The one door through which objects enter: raw JSON in, a checked and trimmed [`Object`] out.
//!
//! A field that is left out is replaced by [`OMITTED`], never removed, so that "not kept" differs from "not set".

mod certificates;
mod pool;
mod selection;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::de::DeserializeSeed;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub use selection::Selection;

use super::inventory::Inventories;
use crate::model::malformed::{self, Malformed};
use crate::model::redact::{self, Destination};
use crate::model::{Body, Depth, GroupKind, Metadata, OMITTED, Object, Snapshot, Str, Text, kinds};
use crate::packs::Packs;
use crate::packs::deletion::any_matches;
use pool::Pool;

/// Longer annotation values are held only when a pack names their key.
const MAX_ANNOTATION_LENGTH: usize = 1024;

/// An object's top-level fields, not yet parsed.
pub struct Document<'a> {
    pub text: &'a str,
    fields: BTreeMap<Str<'a>, &'a RawValue>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Document<'a>, serde_json::Error> {
        Ok(Document { text, fields: serde_json::from_str(text)? })
    }

    /// The JSON text of a field that is set and not null.
    pub fn field(&self, key: &'static str) -> Option<&'a str> {
        self.fields.get(&Str(key.into())).map(|value| value.get()).filter(|value| *value != "null")
    }

    pub fn has_only(&self, keys: &[&str]) -> bool {
        self.fields.keys().all(|Str(key)| keys.contains(&key.as_ref()))
    }

    /// A field that is a string, and not empty.
    pub fn string(&self, key: &'static str) -> Option<String> {
        serde_json::from_str::<String>(self.field(key)?).ok().filter(|text| !text.is_empty())
    }
}

pub struct Intake {
    packs: Arc<Packs>,
    listed: HashMap<GroupKind, Selection>,
    pool: Pool,
    inventories: Inventories,
}

impl Intake {
    pub fn new(packs: Arc<Packs>) -> Intake {
        let declared = crate::kinds::declared();
        let mut named: BTreeSet<GroupKind> = declared.keys().cloned().collect();
        named.extend(packs.fields.iter().flat_map(|fields| &fields.kinds).cloned());
        // A kind may match a pattern for its group and another for its name, and needs the fields of both.
        let mut overlaps = Vec::new();
        for by_group in named.iter().filter(|pattern| pattern.kind == "*" && !pattern.group.is_empty()) {
            for by_name in named.iter().filter(|pattern| pattern.group == "*") {
                overlaps.push(GroupKind::new(&by_group.group, &by_name.kind));
            }
        }
        named.extend(overlaps);

        let mut listed = HashMap::new();
        for kind in named {
            let mut selection = Selection::default();
            for fields in packs.fields.iter().filter(|fields| any_matches(&fields.kinds, &kind)) {
                selection.add(fields);
            }
            for field in declared.get(&kind).into_iter().flatten() {
                selection.keep(field.path.split('.'));
            }
            listed.insert(kind, selection);
        }
        Intake { packs, listed, pool: Pool::default(), inventories: Inventories::default() }
    }

    pub fn packs(&self) -> &Packs {
        &self.packs
    }

    /// The fields that [`Depth::SelectedFields`] stands for.
    pub fn listed_fields(&self, kind: &GroupKind) -> &Selection {
        let patterns = [(kind.group.as_str(), "*"), ("*", kind.kind.as_str()), ("", "*")];
        let by_pattern = || patterns.iter().find_map(|(group, kind)| self.listed.get(&GroupKind::new(*group, *kind)));
        self.listed.get(kind).or_else(by_pattern).unwrap_or(Selection::NOTHING)
    }

    /// Records a gap for each kind of which a pack omits a field that analyses read.
    pub fn record_omissions(&self, snapshot: &mut Snapshot) {
        for (kind, fields) in crate::kinds::declared() {
            let selection = self.listed_fields(&kind);
            let Some(field) = fields.iter().find(|field| selection.omits(&field.path)) else { continue };
            let resource = snapshot.catalog.get(&kind).map_or(kind.to_string(), |known| known.qualified_plural());
            snapshot.coverage.record_gap(resource, format!("a pack omits {}, which the rules read", field.path));
        }
    }

    /// How deeply a full scan reads the kind.
    pub fn scan_depth(&self, kind: &GroupKind) -> Depth {
        let always = self.packs.fields.iter().any(|fields| fields.always && fields.kinds.contains(kind));
        if always { Depth::SelectedFields } else { Depth::Metadata }
    }

    /// An object that an API server sent. The caller names its type: items of lists and metadata-only answers do not.
    pub fn served(&self, json: &str, kind: &GroupKind, version: &str, depth: Depth) -> Result<Object, Malformed> {
        let mut object = self.read(json, kind, version, depth)?;
        object.from_server = true;
        Ok(object)
    }

    pub fn read(&self, json: &str, kind: &GroupKind, version: &str, depth: Depth) -> Result<Object, Malformed> {
        let document = Document::parse(json).map_err(|error| malformed::describe("", &error))?;
        self.object(&document, kind, version, depth)
    }

    pub fn object(
        &self,
        document: &Document<'_>,
        kind: &GroupKind,
        version: &str,
        depth: Depth,
    ) -> Result<Object, Malformed> {
        let mut object = self.metadata(document, kind, version)?;
        object.depth = depth;
        if depth > Depth::Metadata {
            let selection = if depth == Depth::Whole { Selection::EVERYTHING } else { self.listed_fields(kind) };
            let mut fields = body(document, selection)?;
            redact::object(kind, &mut fields, Destination::Memory);
            // The only place where a Secret's data is read.
            if let Some(inventory) = self.inventories.decode(&object, |key| document.field(key)) {
                fields.insert("inventory".into(), inventory);
            }
            if *kind == kinds::SECRET
                && let Some(certificates) = certificates::facts(document)
            {
                fields.insert("certificates".into(), certificates);
            }
            object.body = Some(Body::new(&fields));
        }
        Ok(object)
    }

    fn metadata(&self, document: &Document<'_>, kind: &GroupKind, version: &str) -> Result<Object, Malformed> {
        let metadata = Metadata::parse(document.field("metadata").unwrap_or("{}"))?;
        let name = match (metadata.name(), metadata.generate_name()) {
            ("", "") => return Err(Malformed("metadata.name is missing".into())),
            ("", prefix) => generated_name(prefix, document.text),
            (name, _) => name.into(),
        };
        let is_secret = *kind == kinds::SECRET;
        let annotations = metadata.annotations(|key, length| {
            (!is_secret && length <= MAX_ANNOTATION_LENGTH) || self.packs.keeps_annotation(key)
        })?;
        let labels = self.pool.labels(&metadata)?;
        let mut object = metadata.into_object(kind, version, name, labels, |name| self.pool.name(name))?;
        object.annotations = annotations;
        Ok(object)
    }
}

fn body(document: &Document<'_>, selection: &Selection) -> Result<Map<String, Value>, Malformed> {
    let mut fields = Map::new();
    for (Str(key), json) in &document.fields {
        if !Body::has_field(key) {
            continue;
        }
        let cut = selection.field(key);
        let mut value = if cut.drops_all() {
            OMITTED.into()
        } else {
            let parsed = cut.deserialize(&mut serde_json::Deserializer::from_str(json.get()));
            parsed.map_err(|error| malformed::describe(key, &error))?
        };
        make_whole_numbers(&mut value);
        fields.insert(key.to_string(), value);
    }
    Ok(fields)
}

/// Stands in for the server's random suffix, and is the same on every run.
fn generated_name(prefix: &str, manifest: &str) -> Text {
    let suffix: String = Sha256::digest(manifest).iter().take(3).map(|byte| format!("{byte:02x}")).collect();
    format!("{prefix}{suffix}").into()
}

/// kubectl sends `1e3` and `2.0` as integers.
pub fn make_whole_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 1e15) {
                *value = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers),
        _ => {}
    }
}
