//! Someone who can claim objects.

use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::model::{GroupKind, ObjectRef, Text};
use crate::packs::ownership::{Installer, Template};

/// One release, extension or application of an installer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub installer: Arc<Installer>,
    pub name: Text,
    /// Empty for an owner that has none, and where the mark does not say.
    pub namespace: Text,
    pub kind: Text,
}

impl Owner {
    pub fn new(installer: &Arc<Installer>, namespace: &str, name: &str) -> Owner {
        let namespace = if installer.is_namespaced() { namespace } else { "" };
        let kind = installer.kind.as_ref().map_or_else(|| Text::from(&installer.name), |kind| kind.kind.clone());
        Owner { installer: Arc::clone(installer), name: name.into(), namespace: namespace.into(), kind }
    }

    /// Whether the two may be one: a namespace that is not known fits any.
    pub fn fits(&self, other: &Owner) -> bool {
        self.installer == other.installer
            && self.name == other.name
            && self.kind == other.kind
            && (self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty())
    }

    /// The object that it is, where it is one and can be told.
    pub fn id(&self) -> Option<ObjectRef> {
        let group = &self.installer.kind.as_ref()?.group;
        let is_placed = !self.namespace.is_empty() || !self.installer.is_namespaced();
        is_placed.then(|| GroupKind::new(group, &self.kind).object(&self.namespace, &self.name))
    }

    /// As `--to` and `--owner` take it: `ClusterExtension/argocd`, `helm/shop/web`.
    pub fn handle(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{}/{}{slash}{}", self.kind, self.namespace, self.name)
    }

    /// For a sentence in which the full name would be too much: `helm/web`.
    pub fn short(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }

    /// Fills one of a pack's sentences in. `object` is what the claimed object is called.
    pub(super) fn say(&self, sentence: Option<&Template>, object: &str) -> Option<String> {
        let owner = self.short();
        sentence?.fill(|variable| match variable {
            "name" => Some(&self.name),
            "namespace" => Some(&self.namespace),
            "owner" => Some(&owner),
            "object" => Some(object),
            _ => None,
        })
    }
}

/// For prose: `Helm release web (shop)`.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_usual = self.kind == self.installer.owner_kind();
        write!(f, "{} {}", if is_usual { &self.installer.title } else { self.kind.as_str() }, self.name)?;
        if self.namespace.is_empty() { Ok(()) } else { write!(f, " ({})", self.namespace) }
    }
}

impl Serialize for Owner {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Owner", 4)?;
        fields.serialize_field("installer", &self.installer.name)?;
        fields.serialize_field("kind", &self.kind)?;
        fields.serialize_field("namespace", &self.namespace)?;
        fields.serialize_field("name", &self.name)?;
        fields.end()
    }
}
