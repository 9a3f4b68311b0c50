//! The parts of `metadata` that are held, borrowed from the JSON text.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::malformed::Malformed;
use crate::model::{OwnerReference, Text};

/// A string that is copied only when it holds escapes.
#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Null reads as empty, as it does for the API server.
pub fn text<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub name: Option<Str<'a>>,
    pub generate_name: Option<Str<'a>>,
    pub namespace: Option<Str<'a>>,
    pub uid: Option<Str<'a>>,
    pub resource_version: Option<Str<'a>>,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Str<'a>>,
    pub deletion_timestamp: Option<Str<'a>>,
    pub labels: Option<BTreeMap<Str<'a>, Option<Str<'a>>>>,
    /// Left undecoded, because the longest values are the ones that are dropped.
    pub annotations: Option<BTreeMap<Str<'a>, &'a RawValue>>,
    pub finalizers: Option<Vec<Str<'a>>>,
    pub owner_references: Option<Vec<OwnerReference>>,
    pub managed_fields: Option<Vec<ManagedFields<'a>>>,
}

#[derive(Deserialize)]
pub struct ManagedFields<'a> {
    #[serde(borrow)]
    pub manager: Option<Str<'a>>,
    pub subresource: Option<Str<'a>>,
    #[serde(rename = "fieldsV1")]
    fields: Option<FieldSet>,
}

#[derive(Deserialize)]
struct FieldSet {
    #[serde(rename = "f:metadata")]
    metadata: Option<MetadataFieldSet>,
}

#[derive(Deserialize)]
struct MetadataFieldSet {
    #[serde(rename = "f:finalizers")]
    finalizers: Option<BTreeMap<String, IgnoredAny>>,
}

impl ManagedFields<'_> {
    /// The finalizers that this writer added; each is recorded as the key `v:"NAME"`.
    pub fn finalizers(&self) -> Vec<Text> {
        let set = self.fields.as_ref().and_then(|fields| fields.metadata.as_ref()?.finalizers.as_ref());
        let keys = set.into_iter().flat_map(BTreeMap::keys);
        keys.filter_map(|key| serde_json::from_str(key.strip_prefix("v:")?).ok()).collect()
    }
}

pub fn time(name: &str, field: &Option<Str<'_>>) -> Result<Option<Timestamp>, Malformed> {
    let wrong = |_| Malformed(format!("metadata.{name} must be a time such as 2026-01-31T09:00:00Z"));
    field.as_ref().map(|time| time.0.parse().map_err(wrong)).transpose()
}
