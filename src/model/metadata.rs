//! The one way from JSON to an [`Object`]: its `metadata` is parsed here, and the caller adds the body.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::malformed::{self, Malformed};
use super::{GroupKind, Labels, Manager, OMITTED, Object, OwnerReference, Str, Text, kinds, redact};

/// Null reads as empty, as it does for the API server.
fn text<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

/// The parts that are held, borrowed from the JSON text.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    generate_name: Option<Str<'a>>,
    namespace: Option<Str<'a>>,
    uid: Option<Str<'a>>,
    resource_version: Option<Str<'a>>,
    generation: Option<i64>,
    creation_timestamp: Option<Str<'a>>,
    deletion_timestamp: Option<Str<'a>>,
    /// Left undecoded, because the pods of a workload all have the same.
    labels: Option<&'a RawValue>,
    /// Left undecoded, because the longest values are the ones that are dropped.
    annotations: Option<BTreeMap<Str<'a>, &'a RawValue>>,
    finalizers: Option<Vec<Str<'a>>>,
    owner_references: Option<Vec<OwnerReference>>,
    managed_fields: Option<Vec<ManagedFields<'a>>>,
}

impl<'a> Metadata<'a> {
    pub fn parse(json: &'a str) -> Result<Metadata<'a>, Malformed> {
        // Serde would fill a struct from a list, by position.
        if json.starts_with('[') {
            return Err(Malformed("metadata must be a map, not a list".into()));
        }
        malformed::parse("metadata", json)
    }

    pub fn name(&self) -> &str {
        text(&self.name)
    }

    pub fn generate_name(&self) -> &str {
        text(&self.generate_name)
    }

    pub fn labels_as_written(&self) -> &'a str {
        self.labels.map_or("{}", RawValue::get)
    }

    pub fn labels(&self) -> Result<Labels, Malformed> {
        let written: BTreeMap<String, Option<String>> = malformed::parse("metadata.labels", self.labels_as_written())?;
        Ok(written.into_iter().map(|(key, value)| (key, value.unwrap_or_default())).collect())
    }

    /// Every key. A value is held if it is no applier's copy and `holds` accepts its key and its length.
    pub fn annotations(&self, holds: impl Fn(&str, usize) -> bool) -> Result<Labels, Malformed> {
        let mut annotations = Labels::new();
        for (Str(key), json) in self.annotations.iter().flatten() {
            let json = json.get();
            let is_dropped = redact::is_appliers_copy(key) || !holds(key, json.len());
            let value = if is_dropped && json.starts_with('"') {
                OMITTED.to_owned()
            } else {
                let wrong = |error| malformed::describe(&format!("metadata.annotations.{key}"), &error);
                serde_json::from_str::<Option<String>>(json).map_err(wrong)?.unwrap_or_default()
            };
            annotations.insert(key.to_string(), value);
        }
        Ok(annotations)
    }

    /// The object, without annotations or a body. `share` makes the names that repeat in many objects.
    pub fn into_object(
        self,
        kind: &GroupKind,
        version: &str,
        name: Text,
        labels: Arc<Labels>,
        share: impl Fn(&str) -> Text,
    ) -> Result<Object, Malformed> {
        let id = GroupKind::new(share(&kind.group), share(&kind.kind)).object(share(text(&self.namespace)), name);
        let mut object = Object::new(id, share(version));
        object.finalizers = self.finalizers.iter().flatten().map(|name| share(&name.0)).collect();
        object.owners = self.owner_references.unwrap_or_default();
        for owner in &mut object.owners {
            owner.api_version = share(&owner.api_version);
            owner.kind = share(&owner.kind);
            owner.uid = share(&owner.uid);
        }
        let is_busy = self.generation >= Some(Manager::BUSY_GENERATION);
        for entry in self.managed_fields.iter().flatten().filter(|entry| entry.manager.is_some()) {
            object.managers.push(Manager {
                name: share(text(&entry.manager)),
                subresource: share(text(&entry.subresource)),
                finalizers: entry.finalizers(),
                time: if is_busy { text(&entry.time).parse().ok() } else { None },
                writes_status: is_busy && entry.writes_status(),
            });
        }
        object.owners.shrink_to_fit();
        object.managers.shrink_to_fit();
        object.uid = text(&self.uid).into();
        object.resource_version = text(&self.resource_version).into();
        object.generation = self.generation;
        object.created = time("creationTimestamp", &self.creation_timestamp)?;
        object.deleted = time("deletionTimestamp", &self.deletion_timestamp)?;
        object.from_server = !object.uid.is_empty() || !object.resource_version.is_empty() || object.created.is_some();
        object.labels = labels;
        if *kind == kinds::NAMESPACE {
            Arc::make_mut(&mut object.labels).insert("kubernetes.io/metadata.name".into(), object.id.name.to_string());
        }
        Ok(object)
    }
}

#[derive(Deserialize)]
struct ManagedFields<'a> {
    #[serde(borrow)]
    manager: Option<Str<'a>>,
    subresource: Option<Str<'a>>,
    time: Option<Str<'a>>,
    #[serde(rename = "fieldsV1")]
    fields: Option<FieldSet>,
}

#[derive(Deserialize)]
struct FieldSet {
    #[serde(rename = "f:metadata")]
    metadata: Option<MetadataFieldSet>,
    #[serde(rename = "f:status")]
    status: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct MetadataFieldSet {
    #[serde(rename = "f:finalizers")]
    finalizers: Option<BTreeMap<String, IgnoredAny>>,
}

impl ManagedFields<'_> {
    fn writes_status(&self) -> bool {
        text(&self.subresource).is_empty() && self.fields.as_ref().is_some_and(|fields| fields.status.is_some())
    }

    /// The finalizers that this writer added; each is recorded as the key `v:"NAME"`.
    fn finalizers(&self) -> Vec<Text> {
        let set = self.fields.as_ref().and_then(|fields| fields.metadata.as_ref()?.finalizers.as_ref());
        let keys = set.into_iter().flat_map(BTreeMap::keys);
        keys.filter_map(|key| serde_json::from_str(key.strip_prefix("v:")?).ok()).collect()
    }
}

fn time(name: &str, field: &Option<Str<'_>>) -> Result<Option<Timestamp>, Malformed> {
    let wrong = |_| Malformed(format!("metadata.{name} must be a time such as 2026-01-31T09:00:00Z"));
    field.as_ref().map(|time| time.0.parse().map_err(wrong)).transpose()
}
