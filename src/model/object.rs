//! One object: compact metadata, and a body where one was read.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::redact::{self, Destination};
use super::{GroupKind, Json, Metadata, OMITTED, ObjectRef, Text};

pub type Labels = BTreeMap<String, String>;

/// How much of an object is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Depth {
    Metadata,
    /// The fields that views and packs declare for the kind. Every other field holds [`OMITTED`].
    #[serde(rename = "listed")]
    SelectedFields,
    /// Every field, except those that are never held: Secret data and environment values.
    Whole,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
    #[serde(default)]
    pub uid: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::from_api_version(&self.api_version, &self.kind)
    }
}

/// What `managedFields` says of one writer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manager {
    /// Self-declared, so a hint and no identity.
    pub name: Text,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub subresource: Text,
    /// The finalizers that this writer added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<Text>,
    /// When it last changed something. Held only from [`Manager::BUSY_GENERATION`] on, since few objects get there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// Whether it wrote `status` without a subresource, which counts as a new generation. Held as `time` is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not", rename = "writesStatus")]
    pub writes_status: bool,
}

impl Manager {
    pub const BUSY_GENERATION: i64 = 10;
}

/// Where in a file an object was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub file: Text,
    pub line: u64,
}

/// Every top-level field but `apiVersion`, `kind` and `metadata`.
///
/// Held as JSON text, a fraction of the size of a tree, and parsed when it is first looked at.
#[derive(Debug)]
pub struct Body {
    text: Box<str>,
    tree: OnceLock<Value>,
}

impl Body {
    pub fn new(fields: &Map<String, Value>) -> Arc<Body> {
        // With room for most bodies, the text is not moved again and again while it grows.
        let mut json: Vec<u8> = Vec::with_capacity(4096);
        let text = match serde_json::to_writer(&mut json, fields) {
            Ok(()) => str::from_utf8(&json).unwrap_or_default(),
            Err(_) => "",
        };
        Arc::new(Body { text: text.into(), tree: OnceLock::new() })
    }

    /// A copy that lacks one top-level field.
    pub fn without(&self, field: &str) -> Arc<Body> {
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(&self.text).unwrap_or_default();
        fields.remove(field);
        Arc::new(Body { text: serde_json::to_string(&fields).unwrap_or_default().into(), tree: OnceLock::new() })
    }

    /// Whether this top-level field belongs to the body.
    pub fn has_field(key: &str) -> bool {
        !matches!(key, "apiVersion" | "kind" | "metadata")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A tree that is not kept, for those who visit every object once.
    pub fn parse(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

/// Holds an object's typed form. A copy starts empty, because objects are copied in order to be changed.
#[derive(Debug, Default)]
struct Typed(OnceLock<Arc<dyn Any + Send + Sync>>);

impl Clone for Typed {
    fn clone(&self) -> Self {
        Typed::default()
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub id: ObjectRef,
    /// The API version that the body is written in, without the group.
    pub version: Text,
    pub uid: Text,
    pub resource_version: Text,
    pub generation: Option<i64>,
    pub created: Option<Timestamp>,
    /// The `deletionTimestamp`.
    pub deleted: Option<Timestamp>,
    /// Shared, since the pods of a workload all have the same, and the smallest map takes half a kilobyte.
    pub labels: Arc<Labels>,
    /// Every key; a value that is not held is [`OMITTED`].
    pub annotations: Labels,
    pub finalizers: Vec<Text>,
    pub owners: Vec<OwnerReference>,
    pub managers: Vec<Manager>,
    pub depth: Depth,
    pub body: Option<Arc<Body>>,
    /// Whether a server wrote this, so that its status and surroundings mean something. False for a manifest.
    pub from_server: bool,
    pub location: Option<Location>,
    /// The object that this manifest was laid over by `--with`.
    pub replaces: Option<Arc<Object>>,
    /// That manifest as it was written, before it was merged with `replaces`.
    pub manifest: Option<Arc<Object>>,
    typed: Typed,
}

impl Object {
    pub fn new(id: ObjectRef, version: Text) -> Object {
        Object {
            id,
            version,
            uid: Text::EMPTY,
            resource_version: Text::EMPTY,
            generation: None,
            created: None,
            deleted: None,
            labels: Arc::default(),
            annotations: Labels::new(),
            finalizers: Vec::new(),
            owners: Vec::new(),
            managers: Vec::new(),
            depth: Depth::Metadata,
            body: None,
            from_server: false,
            location: None,
            replaces: None,
            manifest: None,
            typed: Typed::default(),
        }
    }

    /// For JSON that the program has made or has read before, of which no field is trimmed. `None` without
    /// `apiVersion`, `kind` or a name, and for malformed metadata.
    pub fn from_json(value: &Value, depth: Depth) -> Option<Object> {
        let api_version = value.text("apiVersion")?;
        let kind = GroupKind::from_api_version(api_version, value.text("kind")?);
        Object::from_item(value, &kind, api_version.rsplit('/').next()?, depth)
    }

    /// As [`Object::from_json`], for an item of a list, which does not say what it is.
    pub fn from_item(value: &Value, kind: &GroupKind, version: &str, depth: Depth) -> Option<Object> {
        let json = value.get("metadata")?.to_string();
        let metadata = Metadata::parse(&json).ok()?;
        let name = Text::from(metadata.name());
        if name.is_empty() {
            return None;
        }
        let annotations = metadata.annotations(|_, _| true).ok()?;
        let labels = Arc::new(metadata.labels().ok()?);
        let mut object = metadata.into_object(kind, version, name, labels, |name| name.into()).ok()?;
        object.annotations = annotations;
        object.depth = depth;
        if depth > Depth::Metadata {
            let fields = value.as_object()?.iter().filter(|(key, _)| Body::has_field(key));
            let mut fields = fields.map(|(key, value)| (key.clone(), value.clone())).collect();
            redact::object(kind, &mut fields, Destination::Memory);
            object.body = Some(Body::new(&fields));
        }
        Some(object)
    }

    /// The object as the API would show it, as far as it is held, and without `managedFields`.
    pub fn to_json(&self) -> Value {
        let mut meta = json!({
            "name": self.id.name, "namespace": self.id.namespace, "uid": self.uid,
            "resourceVersion": self.resource_version, "generation": self.generation,
            "creationTimestamp": self.created.map(|time| time.to_string()),
            "deletionTimestamp": self.deleted.map(|time| time.to_string()),
            "labels": self.labels, "annotations": self.annotations,
            "finalizers": self.finalizers, "ownerReferences": self.owners,
        });
        if let Some(fields) = meta.as_object_mut() {
            fields.retain(|_, value| !(value.is_null() || value == "" || *value == json!({}) || *value == json!([])));
        }
        let mut fields = match self.body.as_ref().map(|body| body.parse()) {
            Some(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        fields.insert("apiVersion".into(), self.id.group_kind().api_version(&self.version).into());
        fields.insert("kind".into(), self.id.kind.as_str().into());
        fields.insert("metadata".into(), meta);
        Value::Object(fields)
    }

    /// This object after an edit of its [`Object::to_json`], with all that the JSON does not show.
    pub fn rewritten(&self, value: &Value) -> Option<Object> {
        let (managers, location, replaces) = (self.managers.clone(), self.location.clone(), self.replaces.clone());
        let (manifest, from_server) = (self.manifest.clone(), self.from_server);
        Some(Object { managers, location, replaces, manifest, from_server, ..Object::from_json(value, self.depth)? })
    }

    /// The body, without `metadata`; null when only metadata was read.
    pub fn json(&self) -> &Value {
        self.body.as_ref().map_or(&Value::Null, |body| body.tree.get_or_init(|| body.parse()))
    }

    /// The object's typed form, built once and shared by every copy of the snapshot. One type per object is kept.
    pub fn typed<T: Any + Send + Sync>(&self, build: impl Fn(&Object) -> T) -> Arc<T> {
        let kept = self.typed.0.get_or_init(|| Arc::new(build(self)));
        Arc::clone(kept).downcast().unwrap_or_else(|_| Arc::new(build(self)))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// The value, if it is held. List the key in a pack's `annotations` to have it in snapshots.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str).filter(|value| *value != OMITTED)
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owners.iter().find(|owner| owner.controller == Some(true))
    }
}
