//! Decodes the lists that installers keep in Secrets and ConfigMaps, at the one moment when that data is at hand.
//!
//! Nothing but the names of objects comes out, and no error quotes its input. The result becomes the holder's
//! `inventory` field, which is how it reaches the analyses and snapshots:
//!
//! | Field | Holds |
//! | --- | --- |
//! | `objects` | `apiVersion`, `kind`, `name` and, if one was written, `namespace` of each object |
//! | `name`, `namespace` | Of the owner, where its record's metadata does not say |
//! | `parts` | The Secrets that hold the rest of the data. Whichever was read last has the result |
//! | `error` | Why `objects` is missing or incomplete |

mod chunks;
mod manifest;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Gap, Json, Object, kinds};

/// Several times the largest release that fits into its Secrets; a megabyte of gzip can hold a gigabyte.
const LARGEST_INFLATED: u64 = 64 << 20;
const UNREADABLE: &str = "its data is not in the form that its installer writes";

type Data = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Inventories {
    chunks: Mutex<chunks::Chunks>,
}

impl Inventories {
    /// The `inventory` of an object that holds one. `field` gives the JSON text of a top-level field.
    pub fn decode<'a>(&self, object: &Object, field: impl Fn(&'static str) -> Option<&'a str>) -> Option<Value> {
        let format = Format::of(object, || serde_json::from_str(field("type")?).ok())?;
        let is_secret = object.id.is(&kinds::SECRET);
        // In a snapshot the data is long gone, and its inventory is there already.
        let sources = [(field("data"), is_secret), (field("stringData"), false)];
        let mut sources = sources.into_iter().filter_map(|(text, coded)| Some((text?, coded))).peekable();
        sources.peek().filter(|(text, _)| text.starts_with('{') && field("inventory").is_none())?;
        let mut data = Data::new();
        let read = sources.try_for_each(|(text, coded)| entries(text, coded).map(|more| data.extend(more)));
        let decoded = read.ok_or(UNREADABLE).and_then(|()| self.read(format, object, data));
        decoded.unwrap_or_else(|error| Some(json!({"error": error})))
    }

    fn read(&self, format: Format, object: &Object, mut data: Data) -> Result<Option<Value>, &'static str> {
        let mut take = |key: &str| data.remove(key).ok_or(UNREADABLE);
        let chunks = || self.chunks.lock().unwrap_or_else(PoisonError::into_inner);
        match format {
            Format::HelmRelease => {
                release(&BASE64_STANDARD.decode(take("release")?.trim_ascii()).map_err(|_| UNREADABLE)?).map(Some)
            }
            Format::OlmIndex => {
                let parts: Option<Vec<String>> = parse(&take("extraChunks")?)?;
                let parts = parts.unwrap_or_default();
                let whole = chunks().add_first(&object.id, take("chunk")?, &parts)?;
                whole.map_or_else(|| Ok(json!({"parts": parts})), |whole| release(&whole)).map(Some)
            }
            Format::OlmChunk => {
                let whole = chunks().add_later(&object.id, take("chunk")?);
                whole.map(|whole| release(&whole)).transpose()
            }
            Format::OlmObjects => {
                let mut budget = LARGEST_INFLATED;
                let mut objects = Vec::new();
                for value in data.values() {
                    let text = inflate(value, budget)?;
                    budget = budget.saturating_sub(text.len() as u64);
                    parse::<manifest::Header>(&text)?.add_to(&mut objects);
                }
                Ok(Some(json!({"objects": objects})))
            }
            Format::KappApp => {
                let spec: Value = parse(&take("spec")?)?;
                Ok(Some(json!({"name": spec.text("labelValue").ok_or(UNREADABLE)?})))
            }
        }
    }
}

/// The gap that an inventory leaves which could not be decoded.
pub fn gap(object: &Object) -> Option<Gap> {
    let may_hold_one = object.id.is(&kinds::SECRET) || object.id.is(&kinds::CONFIG_MAP);
    let body = object.body.as_ref().filter(|_| may_hold_one)?.parse();
    // People strip the data of Secrets from a dump before they share it.
    let is_stripped = ["data", "stringData", "inventory"].iter().all(|field| body.at(field).is_null());
    let reason = if is_stripped && matches!(Format::of(object, || None), Some(Format::HelmRelease)) {
        "its data was left out"
    } else {
        body.text("inventory.error")?
    };
    Some(Gap { resource: format!("the inventory in {}", object.id), reason: reason.into() })
}

#[derive(Clone, Copy)]
enum Format {
    HelmRelease,
    OlmIndex,
    OlmChunk,
    OlmObjects,
    KappApp,
}

impl Format {
    fn of(object: &Object, secret_type: impl FnOnce() -> Option<String>) -> Option<Format> {
        let is_config_map = object.id.is(&kinds::CONFIG_MAP);
        if is_config_map && object.label("kapp.k14s.io/is-app").is_some() {
            return Some(Format::KappApp);
        }
        if !is_config_map && !object.id.is(&kinds::SECRET) {
            return None;
        }
        if object.label("owner") == Some("helm") && object.label("version").is_some() {
            return Some(Format::HelmRelease);
        }
        match secret_type()?.as_str() {
            "operatorframework.io/index.v1" => Some(Format::OlmIndex),
            "operatorframework.io/chunk.v1" => Some(Format::OlmChunk),
            "olm.operatorframework.io/object-data" => Some(Format::OlmObjects),
            _ => None,
        }
    }
}

fn entries(text: &str, in_base64: bool) -> Option<Data> {
    let written: BTreeMap<String, String> = serde_json::from_str(text).ok()?;
    let bytes = |value: String| if in_base64 { BASE64_STANDARD.decode(value).ok() } else { Some(value.into_bytes()) };
    written.into_iter().map(|(key, value)| Some((key, bytes(value)?))).collect()
}

/// A Helm release. Its chart and its values, which hold passwords, are skipped without being built.
fn release(bytes: &[u8]) -> Result<Value, &'static str> {
    #[derive(Deserialize)]
    struct Release {
        #[serde(default)]
        namespace: String,
        #[serde(default)]
        manifest: String,
    }
    let release: Release = parse(&inflate(bytes, LARGEST_INFLATED)?)?;
    let (objects, is_complete) = manifest::objects(&release.manifest);
    let mut inventory = json!({"namespace": release.namespace, "objects": objects});
    if !is_complete {
        inventory["error"] = "a part of its manifest is not valid YAML".into();
    }
    Ok(inventory)
}

/// Installers compress only what is large, so what lacks gzip's magic bytes is taken as it is.
fn inflate(bytes: &[u8], most: u64) -> Result<Cow<'_, [u8]>, &'static str> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes.into());
    }
    let mut inflated = Vec::new();
    GzDecoder::new(bytes).take(most + 1).read_to_end(&mut inflated).map_err(|_| "its gzip data is damaged")?;
    if inflated.len() as u64 > most {
        return Err("it inflates to more than 64 MiB");
    }
    Ok(inflated.into())
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, &'static str> {
    serde_json::from_slice(json).map_err(|_| UNREADABLE)
}
