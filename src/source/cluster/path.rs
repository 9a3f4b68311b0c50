//! The URL paths of the API. Names come from files and other objects, so every segment is escaped.

use crate::model::Resource;

pub fn root(group: &str, version: &str) -> String {
    if group.is_empty() {
        format!("/api/{}", escape(version))
    } else {
        format!("/apis/{}/{}", escape(group), escape(version))
    }
}

/// The objects in `namespace` (empty: everywhere).
pub fn collection(resource: &Resource, version: &str, namespace: &str) -> String {
    let (root, plural) = (root(&resource.kind.group, version), escape(&resource.plural));
    if resource.namespaced && !namespace.is_empty() {
        format!("{root}/namespaces/{}/{plural}", escape(namespace))
    } else {
        format!("{root}/{plural}")
    }
}

pub fn object(resource: &Resource, version: &str, namespace: &str, name: &str) -> String {
    format!("{}/{}", collection(resource, version, namespace), escape(name))
}

/// Whether an object could have this name. Others would address a collection, a parent or a subresource.
pub fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

/// The API group and the resource that a path under `/apis` is about.
pub fn group_and_plural(path: &str) -> Option<(&str, &str)> {
    let segments: Vec<&str> = path.split('?').next()?.strip_prefix("/apis/")?.split('/').collect();
    match segments[..] {
        [group, _, "namespaces", _, plural, ..] | [group, _, plural, ..] => Some((group, plural)),
        _ => None,
    }
}

pub fn escape(segment: &str) -> String {
    url::form_urlencoded::byte_serialize(segment.as_bytes()).collect::<String>().replace('+', "%20")
}
