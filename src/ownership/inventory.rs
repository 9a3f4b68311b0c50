//! The objects that one record lists.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Catalog, Depth, GroupKind, Json, OMITTED, Object, ObjectRef, Text, View, kinds};
use crate::packs::ownership::{NamedList, Record};

/// What one object holds of a list, sorted. It is kept with that object, so the trials of fixes share it.
#[derive(Default)]
struct Part {
    objects: Vec<ObjectRef>,
    is_complete: bool,
    /// The Secrets that hold more.
    secrets: Vec<ObjectRef>,
}

#[derive(Default)]
pub struct Inventory {
    parts: Vec<Arc<Part>>,
    /// Whether an object that it does not list is known not to be the owner's.
    pub is_complete: bool,
    /// What an encoded record says of its owner.
    pub name: Option<Text>,
    pub namespace: Option<Text>,
}

impl Inventory {
    /// Asks for whatever part of it is not held yet.
    pub fn of(view: &View, record: &Record, holder: &Object) -> Inventory {
        if record.encoded {
            return Inventory::encoded(view, &holder.id);
        }
        if record.entries.is_none() && record.named.is_empty() {
            return Inventory::default();
        }
        let own = holder.typed(|holder| written(&view.snapshot.catalog, record, holder));
        let mut inventory = Inventory { is_complete: own.is_complete, ..Inventory::default() };
        for more in own.secrets.iter().map(|secret| Inventory::encoded(view, secret)) {
            inventory.is_complete &= more.is_complete;
            inventory.parts.extend(more.parts);
        }
        inventory.parts.push(own);
        inventory
    }

    fn encoded(view: &View, id: &ObjectRef) -> Inventory {
        let fetch = |id: &ObjectRef| view.find(id, Depth::SelectedFields).found();
        let Some(first) = fetch(id) else { return Inventory::default() };
        let names = first.json().texts("inventory.parts");
        let others: Vec<&Arc<Object>> =
            names.filter_map(|name| fetch(&kinds::SECRET.object(&id.namespace, name))).collect();
        let holder = others.into_iter().find(|each| each.json().at("inventory.objects").is_array()).unwrap_or(first);
        let said = |field: &str| holder.json().text(field).filter(|text| !text.is_empty()).map(Text::from);
        let part = holder.typed(|holder| decoded(&view.snapshot.catalog, holder));
        let (name, namespace) = (said("inventory.name"), said("inventory.namespace"));
        Inventory { is_complete: part.is_complete, parts: vec![part], name, namespace }
    }

    pub fn lists(&self, id: &ObjectRef) -> bool {
        self.parts.iter().any(|part| part.objects.binary_search(id).is_ok())
    }

    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.parts.iter().flat_map(|part| &part.objects)
    }
}

fn decoded(catalog: &Catalog, holder: &Object) -> Part {
    let inventory = holder.json().at("inventory");
    let namespace = inventory.text("namespace").unwrap_or_default();
    let objects = sorted(inventory.list("objects").iter().filter_map(|entry| reference(catalog, entry, namespace)));
    let is_complete = inventory.at("objects").is_array() && inventory.at("error").is_null();
    Part { objects, is_complete, secrets: Vec::new() }
}

fn written(catalog: &Catalog, record: &Record, holder: &Object) -> Part {
    let body = holder.body.as_ref().map(|body| body.parse()).unwrap_or_default();
    let entries = record.entries.as_ref().and_then(|path| path.select(&body)).unwrap_or_default();
    let counts = |entry: &&&Value| {
        !record.skip.iter().filter_map(|field| field.select(entry)).flatten().any(|value| value == true)
    };
    let referenced = entries.iter().filter(counts).filter_map(|entry| reference(catalog, entry, ""));
    let objects = sorted(referenced.chain(record.named.iter().flat_map(|list| named(list, &body))));
    let secret = |entry: &Value| Some(kinds::SECRET.object(entry.text("namespace")?, entry.text("name")?));
    let secrets = sorted(record.secrets.iter().filter_map(|path| path.select(&body)).flatten().filter_map(secret));
    // An owner that lists nothing has most likely not got that far yet.
    let is_complete = record.named.is_empty() && (!objects.is_empty() || !secrets.is_empty());
    Part { is_complete, objects, secrets }
}

fn named(list: &NamedList, body: &Value) -> Vec<ObjectRef> {
    let mut objects = Vec::new();
    for entry in list.entries.select(body).unwrap_or_default() {
        let name = list.name.fill(|field| entry.text(field).filter(|text| *text != OMITTED));
        objects.extend(name.map(|name| list.kind.object("", name)));
    }
    objects
}

fn sorted(objects: impl Iterator<Item = ObjectRef>) -> Vec<ObjectRef> {
    let mut objects: Vec<ObjectRef> = objects.collect();
    objects.sort();
    objects.dedup();
    objects
}

/// An entry is a reference, the start of a manifest, or an id of the form `NAMESPACE_NAME_GROUP_KIND`.
pub fn reference(catalog: &Catalog, entry: &Value, default_namespace: &str) -> Option<ObjectRef> {
    let (kind, namespace, name) = match entry.as_str() {
        Some(id) => {
            let (namespace, rest) = id.split_once('_')?;
            let (rest, kind) = rest.rsplit_once('_')?;
            let (name, group) = rest.rsplit_once('_')?;
            // The colons in the names of roles are written so.
            (GroupKind::new(group, kind), namespace, Text::from(name.replace("__", ":")))
        }
        None => {
            let names = entry.get("metadata").unwrap_or(entry);
            let kind = match entry.text("apiVersion") {
                Some(api_version) => GroupKind::from_api_version(api_version, entry.text("kind")?),
                None => GroupKind::new(entry.text("group").unwrap_or_default(), entry.text("kind")?),
            };
            (kind, names.text("namespace").unwrap_or_default(), names.text("name")?.into())
        }
    };
    let namespace = match catalog.get(&kind) {
        // Charts often give a namespace to what has none, and the server ignores it.
        Some(resource) if !resource.namespaced => "",
        _ if namespace.is_empty() => default_namespace,
        _ => namespace,
    };
    Some(kind.object(namespace, name))
}
