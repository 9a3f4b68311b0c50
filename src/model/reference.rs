//! The names of kinds and objects.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Text, kinds, namesakes};

/// A kind, whatever its version. Written `Kind.group`, or `Kind` for the core group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: Text,
    pub kind: Text,
}

impl GroupKind {
    pub const fn of(group: &'static str, kind: &'static str) -> Self {
        GroupKind { group: Text::of(group), kind: Text::of(kind) }
    }

    pub fn new(group: impl Into<Text>, kind: impl Into<Text>) -> Self {
        GroupKind { group: group.into(), kind: kind.into() }
    }

    pub fn from_api_version(api_version: &str, kind: &str) -> Self {
        GroupKind::new(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }

    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        GroupKind::new(group, kind)
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// An object of this kind; `namespace` is empty for a cluster-scoped one.
    pub fn object(&self, namespace: impl Into<Text>, name: impl Into<Text>) -> ObjectRef {
        let (group, kind) = (self.group.clone(), self.kind.clone());
        ObjectRef { group, kind, namespace: namespace.into(), name: name.into(), cluster: None }
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { write!(f, "{}", self.kind) } else { write!(f, "{}.{}", self.kind, self.group) }
    }
}

impl Serialize for GroupKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for GroupKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| GroupKind::parse(&text))
    }
}

/// One object. Serialised, it is the REF of the JSON output.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectRef {
    pub group: Text,
    pub kind: Text,
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    pub name: Text,
    /// The context's name, when the object lies in another cluster than the one being read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Text>,
}

impl ObjectRef {
    pub fn group_kind(&self) -> GroupKind {
        GroupKind { group: self.group.clone(), kind: self.kind.clone() }
    }

    pub fn is(&self, kind: &GroupKind) -> bool {
        self.kind == kind.kind && self.group == kind.group
    }

    /// The namespace that the object lies in, or that it is.
    pub fn home(&self) -> &Text {
        if self.is(&kinds::NAMESPACE) { &self.name } else { &self.namespace }
    }

    /// As `kubectl get -o name` prints it, and as kubectl accepts it: `deployment.apps/web`.
    pub fn type_and_name(&self) -> String {
        let dot = if self.group.is_empty() { "" } else { "." };
        format!("{}{dot}{}/{}", self.kind.to_lowercase(), self.group, self.name)
    }
}

/// For prose: `deployment/web (shop)`.
impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if namesakes::is_printed_with_group(self) {
            f.write_str(&self.type_and_name())?;
        } else {
            write!(f, "{}/{}", self.kind.to_lowercase(), self.name)?;
        }
        if !self.namespace.is_empty() {
            write!(f, " ({})", self.namespace)?;
        }
        match &self.cluster {
            Some(cluster) => write!(f, " in cluster {cluster}"),
            None => Ok(()),
        }
    }
}
