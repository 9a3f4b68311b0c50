use std::fmt;

use crate::model;

/// Names one object, whatever its API version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ObjectRef {
    /// The API group, such as `apps`. Empty for the core group.
    pub group: String,
    /// The kind as a manifest spells it, such as `Deployment`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Its `metadata.name`.
    pub name: String,
}

impl ObjectRef {
    /// `group` is empty for the core group, and `namespace` for a cluster-scoped object.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> ObjectRef {
        ObjectRef { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// Names an object that you hold. `resource` is `&()` for a typed object, and the
    /// [`ApiResource`](kube::api::ApiResource) of a dynamic one.
    pub fn of<K: kube::Resource>(object: &K, resource: &K::DynamicType) -> ObjectRef {
        let namespace = object.meta().namespace.as_deref().unwrap_or_default();
        let name = object.meta().name.as_deref().unwrap_or_default();
        ObjectRef::new(&K::group(resource), &K::kind(resource), namespace, name)
    }

    pub(super) fn from_inner(id: &model::ObjectRef) -> ObjectRef {
        ObjectRef::new(&id.group, &id.kind, &id.namespace, &id.name)
    }

    pub(super) fn list<'a>(ids: impl IntoIterator<Item = &'a model::ObjectRef>) -> Vec<ObjectRef> {
        ids.into_iter().map(ObjectRef::from_inner).collect()
    }

    pub(super) fn to_inner(&self) -> model::ObjectRef {
        model::GroupKind::new(&self.group, &self.kind).object(&self.namespace, &self.name)
    }
}

/// As in the program's messages: `deployment/web (shop)`.
impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_inner().fmt(f)
    }
}
