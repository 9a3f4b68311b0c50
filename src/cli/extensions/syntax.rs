//! The small languages of the `extensions` flags.

use serde_json::{Map, Value, json};

use crate::model::{Catalog, Resource};
use crate::registry::{EXTENSION_CONFIG, is_dns_label};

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

/// kubectl's selector syntax, as a LabelSelector. The empty text selects everything.
pub fn selector(text: &str) -> Result<Value, String> {
    let (mut labels, mut expressions) = (Map::new(), Vec::new());
    let mut depth = 0;
    let terms = text.split(|each: char| {
        depth += i32::from(each == '(') - i32::from(each == ')');
        each == ',' && depth == 0
    });
    for term in terms.filter(|_| !text.trim().is_empty()).map(str::trim) {
        let (key, operator, values) =
            requirement(term).ok_or_else(|| format!("{term:?} is not a label requirement"))?;
        match (operator, values.as_slice()) {
            ("=", [value]) if !labels.contains_key(key) => drop(labels.insert(key.to_owned(), json!(value))),
            ("=", _) => expressions.push(json!({"key": key, "operator": "In", "values": values})),
            (_, []) => expressions.push(json!({"key": key, "operator": operator})),
            _ => expressions.push(json!({"key": key, "operator": operator, "values": values})),
        }
    }
    let parts = [
        ("matchLabels", labels.is_empty(), json!(labels)),
        ("matchExpressions", expressions.is_empty(), json!(expressions)),
    ];
    Ok(parts.into_iter().filter(|(_, empty, _)| !empty).map(|(field, _, value)| (field, value)).collect())
}

fn requirement(term: &str) -> Option<(&str, &'static str, Vec<&str>)> {
    let (key, operator, values) = if let Some((start, set)) = term.strip_suffix(')').and_then(|it| it.split_once('(')) {
        let (key, word) = start.trim().split_once(' ')?;
        let operator = [("in", "In"), ("notin", "NotIn")].into_iter().find(|(known, _)| *known == word.trim())?.1;
        (key, operator, set.split(',').map(str::trim).collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value.trim()])
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, "=", vec![value.trim()])
    } else {
        term.strip_prefix('!').map_or((term, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let key = key.trim();
    let (prefix, name) = key.split_once('/').unwrap_or(("x", key));
    let valid = prefix.split('.').all(is_dns_label) && !name.is_empty() && is_label_value(name);
    (valid && values.iter().all(|value| is_label_value(value))).then_some((key, operator, values))
}

pub fn is_label_value(text: &str) -> bool {
    let is_inner = |each: char| "-_.".contains(each);
    text.len() <= 63
        && text.chars().all(|each| each.is_ascii_alphanumeric() || is_inner(each))
        && !text.starts_with(is_inner)
        && !text.ends_with(is_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_read_as_kubectl_reads_them() {
        let expected = json!({"matchLabels": {"a": "1"}, "matchExpressions": [
            {"key": "x.io/b", "operator": "NotIn", "values": ["2", "3"]},
            {"key": "c", "operator": "DoesNotExist"},
            {"key": "d", "operator": "NotIn", "values": ["4"]},
            {"key": "a", "operator": "In", "values": ["5"]},
        ]});
        assert_eq!(selector("a==1, x.io/b notin (2, 3),!c,d!=4,a=5"), Ok(expected));
        assert_eq!(selector(""), Ok(json!({})));
        for bad in ["a=b=c", "a in (1", "a near (1)", "=1", "a,,b", "a b"] {
            assert!(selector(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_name_may_carry_its_type_but_not_a_handler() {
        for text in ["a", "ext/a", "extensionconfig.runtime.cluster.x-k8s.io/a"] {
            assert_eq!(name(text).as_deref(), Ok("a"));
        }
        assert!(name("save.a").is_err_and(|error| error.ends_with("its config is a")));
        assert!(name("pod/a").is_err() && name("").is_err());
    }
}
