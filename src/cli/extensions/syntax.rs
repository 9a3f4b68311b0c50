//! The small languages of the `extensions` flags.

use serde_json::{Value, json};

use crate::cluster_api::EXTENSION_CONFIG;
use crate::model::names::is_dns_label;
use crate::model::{Catalog, Resource};

/// `NAME`, or `TYPE/NAME` as `-o name` prints it.
pub fn name(text: &str) -> Result<String, String> {
    let (kind, name) = text.split_once('/').unwrap_or(("ext", text));
    let catalog = Catalog::from_iter([Resource {
        kind: EXTENSION_CONFIG,
        plural: "extensionconfigs".into(),
        namespaced: false,
        versions: vec!["v1beta2".into(), "v1alpha1".into()],
        short_names: vec!["ext".into()],
        verbs: Vec::new(),
    }]);
    match name.split_once('.') {
        _ if catalog.named(kind).is_empty() => Err(format!("{kind:?} is not the type of an ExtensionConfig")),
        Some((_, config)) if is_dns_label(config) => Err(format!("that is a handler's name; its config is {config}")),
        _ if is_dns_label(name) => Ok(name.to_owned()),
        _ => Err("a config's name has only lower-case letters, digits and dashes".into()),
    }
}

/// `NAMESPACE/NAME[:PORT][/PATH]`, as a `clientConfig.service`. The values are judged with the whole config.
pub fn service(text: &str) -> Result<Value, String> {
    let usage = || "write NAMESPACE/NAME[:PORT][/PATH]".to_owned();
    let (namespace, rest) = text.split_once('/').ok_or_else(usage)?;
    let (host, path) = rest.split_once('/').map_or((rest, None), |(host, path)| (host, Some(format!("/{path}"))));
    let (name, port) = host.split_once(':').unwrap_or((host, "443"));
    let mut service = json!({"namespace": namespace, "name": name, "port": port.parse::<i32>().map_err(|_| usage())?});
    if let Some(path) = path {
        service["path"] = path.into();
    }
    Ok(service)
}

pub fn setting(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or_else(|| "write KEY=VALUE".into())
}

pub fn setting_key(text: &str) -> Result<String, String> {
    if text.is_empty() || text.contains('=') {
        return Err("a key is not empty, and has no `=`: the value is asked for next".into());
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_carry_its_type_but_not_a_handler() {
        for text in ["a", "ext/a", "extensionconfig.runtime.cluster.x-k8s.io/a"] {
            assert_eq!(name(text).as_deref(), Ok("a"));
        }
        assert!(name("save.a").is_err_and(|error| error.ends_with("its config is a")));
        assert!(name("pod/a").is_err() && name("").is_err());
    }
}
