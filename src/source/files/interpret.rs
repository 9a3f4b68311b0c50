//! Decides what a piece of input is: an object, a list, a snapshot, or nothing of Kubernetes.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use super::piece::{Piece, Syntax};
use super::{schema, yaml};
use crate::model::malformed::{self, Fault};
use crate::model::{API_VERSION, Depth, GroupKind, Location, Object, Snapshot, Text, kinds};
use crate::source::intake::{Document, Intake};
use crate::source::wire;

const MAX_NESTED_LISTS: usize = 8;
/// The bulk of a large definition is its schema, which nothing reads.
const LARGEST_WHOLE_DEFINITION: usize = 16 << 10;

pub enum Found {
    Object(Box<Object>),
    Snapshot(Box<Snapshot>, u64),
    /// An item that leaves its type to its list, whose `kind` may stand after it.
    Untyped {
        json: String,
        line: u64,
    },
    /// Ends a list. `item_type` is the `apiVersion` and `kind` of its items, where it implies them.
    EndOfList {
        item_type: Option<(String, String)>,
    },
    /// Something else, such as a chart's values: skipped in a folder, and an error in a file that was named.
    Foreign(Fault),
}

#[derive(Clone, Copy)]
pub struct Interpreter<'a> {
    pub intake: &'a Intake,
    pub file: &'a Text,
    pub depth: Depth,
}

impl Interpreter<'_> {
    pub fn piece(&self, piece: &Piece, found: &mut Vec<Found>) -> Result<(), Fault> {
        // Bytes of another encoding can only stand in comments and free text, which decide nothing.
        let text = str::from_utf8(&piece.text).map_or_else(|_| String::from_utf8_lossy(&piece.text), Cow::Borrowed);
        let nesting = usize::from(piece.is_item);
        if piece.syntax == Syntax::Json {
            return self.value(&text, piece.line, nesting, &[], found);
        }
        for document in yaml::to_json(&text, piece.line)? {
            let value = if piece.is_item { document.get(0).unwrap_or(&Value::Null) } else { &document };
            self.value(&value.to_string(), piece.line, nesting, &piece.item_lines, found)?;
        }
        Ok(())
    }

    fn value(
        &self,
        json: &str,
        line: u64,
        nesting: usize,
        item_lines: &[u64],
        found: &mut Vec<Found>,
    ) -> Result<(), Fault> {
        if json == "null" || json == "{}" {
            return Ok(());
        }
        if !json.starts_with('{') {
            let what = if json.starts_with('[') { "a bare list" } else { "plain text" };
            let fault = Fault::new(line, format!("this is {what}, not a Kubernetes object"));
            found.push(if nesting > 0 { Found::Untyped { json: json.into(), line } } else { Found::Foreign(fault) });
            return Ok(());
        }
        let document = Document::parse(json).map_err(|error| Fault::in_json(line, "", json, &error))?;
        match (document.string("apiVersion"), document.string("kind")) {
            (api_version, Some(kind)) if is_list(&kind, &document) => {
                if nesting >= MAX_NESTED_LISTS {
                    return Err(Fault::new(line, "lists are nested more than 8 deep"));
                }
                let items: Vec<&RawValue> = malformed::parse("items", document.field("items").unwrap_or("[]"))
                    .map_err(|cause| Fault::new(line, cause))?;
                for (index, item) in items.iter().enumerate() {
                    self.value(item.get(), item_lines.get(index).copied().unwrap_or(line), nesting + 1, &[], found)?;
                }
                let item_kind = kind.strip_suffix("List").filter(|kind| !kind.is_empty()).map(str::to_owned);
                found.push(Found::EndOfList { item_type: api_version.zip(item_kind) });
            }
            (Some(api_version), Some(kind)) if wire::is_snapshot(&api_version, &kind) => {
                found.push(Found::Snapshot(Box::new(wire::read(json, line)?), line));
            }
            (Some(api_version), Some(kind)) if nesting == 0 && configures_a_tool(&api_version, &kind, &document) => {
                let cause = format!("this {kind:?} is neither a List nor an object that a cluster can hold");
                found.push(Found::Foreign(Fault::new(line, cause)));
            }
            (Some(api_version), Some(kind)) => {
                found.push(Found::Object(Box::new(self.object(&document, &api_version, &kind, line)?)));
            }
            _ if nesting > 0 => found.push(Found::Untyped { json: json.into(), line }),
            (api_version, kind) => found.push(Found::Foreign(untyped(&document, api_version, kind, line)?)),
        }
        Ok(())
    }

    pub fn object(&self, document: &Document<'_>, api_version: &str, kind: &str, line: u64) -> Result<Object, Fault> {
        let version = api_version.split_once('/').map_or(api_version, |(_, version)| version);
        let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_word(version) || !is_word(kind) {
            return Err(Fault::new(line, "apiVersion must be VERSION or GROUP/VERSION, and kind one word"));
        }
        let kind = GroupKind::from_api_version(api_version, kind);
        schema::check_type(&kind).map_err(|cause| Fault::new(line, cause))?;
        let is_bulky = kind == kinds::CRD && document.text.len() > LARGEST_WHOLE_DEFINITION;
        let depth = if is_bulky { Depth::SelectedFields } else { self.depth };
        let mut object = (self.intake.object(document, &kind, version, depth))
            .map_err(|cause| Fault::new(line, format!("{}: {cause}", kind.kind)))?;
        // Decoding again what a server wrote is not worth its time in a large dump.
        if !object.from_server || depth == Depth::Whole {
            schema::check(&kind, document.text).map_err(|cause| {
                Fault::new(line, format!("{} {}: {cause}", kind.kind, object.id.name.escape_debug()))
            })?;
        }
        object.location = Some(Location { file: self.file.clone(), line });
        Ok(object)
    }
}

/// A custom kind may end in "List" too, but its objects have names.
fn is_list(kind: &str, document: &Document<'_>) -> bool {
    let is_named = || {
        let metadata = document.field("metadata").and_then(|json| Document::parse(json).ok());
        metadata.is_some_and(|metadata| metadata.string("name").is_some())
    };
    kind == "List" || (kind.ends_with("List") && !is_named())
}

/// Kustomizations, kubeconfigs and the like are written in the style of objects.
fn configures_a_tool(api_version: &str, kind: &str, document: &Document<'_>) -> bool {
    let has = |key| document.field(key).is_some();
    api_version.starts_with("kustomize.config.k8s.io/")
        || (api_version == API_VERSION && !has("metadata"))
        || !(has("metadata") || has("spec") || schema::is_builtin(&GroupKind::from_api_version(api_version, kind)))
}

/// A document without its type. One that was surely meant as an object is an error wherever it stands.
fn untyped(document: &Document<'_>, version: Option<String>, kind: Option<String>, line: u64) -> Result<Fault, Fault> {
    let has = |key| document.field(key).is_some();
    let missing = if kind.is_none() { "kind" } else { "apiVersion" };
    match (version, kind) {
        (Some(_), None) if has("items") => Err(Fault::new(line, "this list has no kind: is the file cut off?")),
        (None, None) => Ok(Fault::new(line, "this is not a Kubernetes object: it has no apiVersion and no kind")),
        _ if has("metadata") || has("spec") || has("webhooks") => {
            Err(Fault::new(line, format!("{missing} is missing, or is not a string")))
        }
        _ => Ok(Fault::new(line, format!("this is not a Kubernetes object: it has no {missing}"))),
    }
}
