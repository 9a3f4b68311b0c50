//! Decides what a piece of input is: an object, a list, a snapshot, or nothing of Kubernetes.

use serde_json::Value;
use serde_json::value::RawValue;

use super::dumps::{self, Stored};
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
    /// Decides what becomes of the untyped items since the last one.
    EndOfList(List),
    /// Something else, such as a chart's values.
    Foreign(Fault),
    Broken(Fault),
    /// YAML that breaks at `{{` or the like.
    Template(Fault),
}

pub enum List {
    /// Such as a PodList, which gives its items their type.
    Of { api_version: String, kind: String },
    /// `kind: List`, in which everything must be an object.
    Mixed,
    /// A list without a kind, which could be a list of anything.
    Bare,
    /// The document has ended, and was no list.
    Absent,
}

#[derive(Clone, Copy)]
pub struct Interpreter<'a> {
    pub intake: &'a Intake,
    pub file: &'a Text,
    pub depth: Depth,
}

impl Interpreter<'_> {
    pub fn piece(&self, piece: &Piece, found: &mut Vec<Found>) -> Result<(), Fault> {
        let text = str::from_utf8(&piece.text).map_err(|error| {
            let breaks = piece.text.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count();
            Fault::new(piece.line + breaks as u64, "this is not valid UTF-8; save the file as UTF-8")
        })?;
        let nesting = usize::from(piece.is_item);
        if piece.syntax == Syntax::Json {
            return self.value(text, piece.line, nesting, &[], found);
        }
        let mut documents = yaml::to_json(text, piece.line);
        if documents.is_err() && text.contains(dumps::MASK) {
            documents = yaml::to_json(&text.replace(dumps::MASK, "HIDDEN"), piece.line);
        }
        match documents {
            Ok(documents) => {
                for document in documents {
                    let value = if piece.is_item { document.get(0).unwrap_or(&Value::Null) } else { &document };
                    self.value(&value.to_string(), piece.line, nesting, &piece.item_lines, found)?;
                }
            }
            Err(fault) if yaml::has_template_action(text, fault.line - piece.line) => {
                found.push(Found::Template(fault))
            }
            Err(fault) => return Err(fault),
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
        if json.starts_with('[') && nesting == 0 {
            return self.list(json, List::Bare, line, nesting, item_lines, found);
        }
        if !json.starts_with('{') {
            let fault = Fault::new(line, "this is plain text, not a Kubernetes object");
            found.push(if nesting > 0 { Found::Untyped { json: json.into(), line } } else { Found::Foreign(fault) });
            return Ok(());
        }
        let document = Document::parse(json).map_err(|error| Fault::in_json("", &error).below(line))?;
        let items = document.field("items").unwrap_or("[]");
        match (document.string("apiVersion"), document.string("kind")) {
            (api_version, Some(kind)) if is_list(&kind, &document) => {
                let list = match (api_version, kind.strip_suffix("List")) {
                    (Some(api_version), Some(kind)) if !kind.is_empty() => List::Of { api_version, kind: kind.into() },
                    _ => List::Mixed,
                };
                self.list(items, list, line, nesting, item_lines, found)?;
            }
            (None, None) if nesting == 0 && is_list_without_kind(&document) => {
                self.list(items, List::Bare, line, nesting, item_lines, found)?;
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
            (None, None) if Stored::of(&document).is_some() => found.push(Found::Untyped { json: json.into(), line }),
            (api_version, kind) => found.push(Found::Foreign(untyped(&document, api_version, kind, line)?)),
        }
        Ok(())
    }

    fn list(
        &self,
        items: &str,
        list: List,
        line: u64,
        nesting: usize,
        item_lines: &[u64],
        found: &mut Vec<Found>,
    ) -> Result<(), Fault> {
        if nesting >= MAX_NESTED_LISTS {
            return Err(Fault::new(line, "lists are nested more than 8 deep"));
        }
        let items: Vec<&RawValue> = malformed::parse("items", items).map_err(|cause| Fault::new(line, cause))?;
        for (index, item) in items.iter().enumerate() {
            let line = item_lines.get(index).copied().unwrap_or(line);
            if let Err(fault) = self.value(item.get(), line, nesting + 1, &[], found) {
                found.push(Found::Broken(fault));
            }
        }
        found.push(Found::EndOfList(list));
        Ok(())
    }

    /// What something without its own type is, now that its list is known. `None` if it is a part of its document.
    pub fn untyped_item(&self, json: &str, line: u64, list: &List) -> Option<Found> {
        let document = Document::parse(json).ok();
        let object = match (list, &document) {
            (List::Of { api_version, kind }, Some(document)) => self.object(document, api_version, kind, line),
            (_, Some(document)) if let Some(stored) = Stored::of(document) => self.stored(document, &stored, line),
            (List::Absent, _) => return None,
            _ => {
                let fault = Fault::new(line, "this item of the list is not an object with apiVersion and kind");
                return Some(if matches!(list, List::Bare) { Found::Foreign(fault) } else { Found::Broken(fault) });
            }
        };
        Some(object.map_or_else(Found::Broken, |object| Found::Object(Box::new(object))))
    }

    fn stored(&self, document: &Document<'_>, stored: &Stored, line: u64) -> Result<Object, Fault> {
        let written_kind = document.string("kind");
        let resource = stored.resource(self.file);
        match resource.filter(|resource| written_kind.is_none_or(|kind| resource.kind.kind == kind.as_str())) {
            Some(resource) => {
                self.object(document, &resource.kind.api_version(resource.version()), &resource.kind.kind, line)
            }
            None => {
                Err(Fault::new(line, "a stored object has no apiVersion and kind, and its path does not tell them"))
            }
        }
    }

    fn object(&self, document: &Document<'_>, api_version: &str, kind: &str, line: u64) -> Result<Object, Fault> {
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

/// As Go's typed clients give a list.
fn is_list_without_kind(document: &Document<'_>) -> bool {
    document.has_only(&["items", "metadata"]) && document.field("items").is_some_and(|items| items.starts_with('['))
}

/// Kustomizations, kubeconfigs and the like are written in the style of objects.
fn configures_a_tool(api_version: &str, kind: &str, document: &Document<'_>) -> bool {
    let has = |key| document.field(key).is_some();
    // An insights archive has excerpts of objects, with the name beside the spec.
    let has_spec_of_object = has("spec") && !has("name");
    api_version.starts_with("kustomize.config.k8s.io/")
        || (api_version == API_VERSION && !has("metadata"))
        || !(has("metadata")
            || has_spec_of_object
            || schema::is_builtin(&GroupKind::from_api_version(api_version, kind)))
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
