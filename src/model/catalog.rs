//! The kinds that a cluster serves, and the names that users call them by.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{GroupKind, Object, Text, builtin};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub kind: GroupKind,
    pub plural: Text,
    pub namespaced: bool,
    /// The served versions, the preferred one first.
    pub versions: Vec<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<Text>,
    /// Empty when discovery was not asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verbs: Vec<Text>,
}

impl Resource {
    /// For a kind whose definition is not at hand: English plurals, and the scope that this object suggests.
    pub fn guessed_from(object: &Object) -> Resource {
        let singular = object.id.kind.to_lowercase();
        let plural = match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)) => format!("{singular}es"),
            _ => format!("{singular}s"),
        };
        Resource {
            kind: object.id.group_kind(),
            plural: plural.into(),
            namespaced: !object.id.namespace.is_empty(),
            versions: vec![object.version.clone()],
            short_names: Vec::new(),
            verbs: Vec::new(),
        }
    }

    pub fn version(&self) -> &str {
        self.versions.first().map_or("v1", Text::as_str)
    }

    pub fn allows(&self, verb: &str) -> bool {
        self.verbs.is_empty() || self.verbs.iter().any(|each| each == verb)
    }

    /// `deployments.apps`, as gaps, RBAC errors and CRD names spell it.
    pub fn qualified_plural(&self) -> String {
        if self.kind.group.is_empty() {
            self.plural.to_string()
        } else {
            format!("{}.{}", self.plural, self.kind.group)
        }
    }

    fn is_called(&self, name: &str) -> bool {
        self.plural == name || self.kind.kind.eq_ignore_ascii_case(name) || self.short_names.iter().any(|n| n == name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    resources: BTreeMap<GroupKind, Resource>,
}

impl Catalog {
    pub fn builtin() -> Catalog {
        builtin::resources().collect()
    }

    pub fn insert(&mut self, resource: Resource) {
        self.resources.insert(resource.kind.clone(), resource);
    }

    pub fn get(&self, kind: &GroupKind) -> Option<&Resource> {
        self.resources.get(kind)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.resources.values()
    }

    /// The resources that kubectl's `TYPE`, `TYPE.GROUP` or `TYPE.VERSION.GROUP` may mean, built-in ones first.
    pub fn named(&self, text: &str) -> Vec<&Resource> {
        let text = text.to_lowercase();
        let (name, qualifier) = text.split_once('.').unwrap_or((&text, ""));
        let (version, group) = qualifier.split_once('.').unwrap_or((qualifier, ""));
        let called = || self.iter().filter(|each| each.is_called(name));
        let mut found: Vec<&Resource> =
            called().filter(|each| each.kind.group == group && each.versions.iter().any(|v| v == version)).collect();
        if found.is_empty() {
            found = called().filter(|each| !qualifier.is_empty() && each.kind.group == qualifier).collect();
        }
        if found.is_empty() {
            found = called().filter(|each| each.kind.group.starts_with(qualifier)).collect();
        }
        found.sort_by_key(|each| (each.kind.group.contains('.'), !each.kind.group.ends_with(".k8s.io")));
        found
    }
}

impl FromIterator<Resource> for Catalog {
    fn from_iter<I: IntoIterator<Item = Resource>>(resources: I) -> Self {
        Catalog { resources: resources.into_iter().map(|each| (each.kind.clone(), each)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_named_as_kubectl_names_them() {
        let catalog = Catalog::builtin();
        let first = |text: &str| catalog.named(text).first().map(|each| each.kind.to_string());
        for name in ["deploy", "deployment", "Deployment", "deployments.apps", "deployments.v1.apps"] {
            assert_eq!(first(name).as_deref(), Some("Deployment.apps"), "{name}");
        }
        assert_eq!(first("events").as_deref(), Some("Event"));
        assert_eq!(first("events.events.k8s.io").as_deref(), Some("Event.events.k8s.io"));
        assert_eq!(first("deployments.batch"), None);
    }
}
