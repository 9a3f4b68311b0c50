//! kubectl's ways of naming objects: `TYPE/NAME...` or `TYPE NAME...`.

use anyhow::{Context, Result, bail};

use crate::model::{Catalog, ObjectRef, Resource};

pub fn objects(words: &[String], catalog: &Catalog, namespace: &str) -> Result<Vec<ObjectRef>> {
    let object = |kind: &str, name: &str| -> Result<ObjectRef> {
        if name.is_empty() || name.contains(['/', '%']) || matches!(name, "." | "..") {
            bail!("{name:?} is not the name of an object");
        }
        let resource = resource(kind, catalog)?;
        Ok(resource.kind.object(if resource.namespaced { namespace } else { "" }, name))
    };
    match words {
        [only] if !only.contains('/') => bail!("{only:?} names no object: write TYPE/NAME"),
        [kind, names @ ..] if !kind.contains('/') => names.iter().map(|name| object(kind, name)).collect(),
        _ => words
            .iter()
            .map(|word| {
                let (kind, name) = word.split_once('/').with_context(|| format!("write {word:?} as TYPE/NAME too"))?;
                object(kind, name)
            })
            .collect(),
    }
}

/// As in kubectl, a built-in kind wins a shared name. Between two extensions' kinds nothing is guessed.
pub fn resource<'a>(name: &str, catalog: &'a Catalog) -> Result<&'a Resource> {
    let is_builtin =
        |resource: &Resource| !resource.kind.group.contains('.') || Catalog::builtin().get(&resource.kind).is_some();
    match catalog.named(name).as_slice() {
        [] => bail!("there is no resource type {name:?}"),
        [only] => Ok(only),
        [first, ..] if is_builtin(first) => Ok(first),
        several => {
            let names: Vec<String> = several.iter().map(|each| each.qualified_plural()).collect();
            bail!("{name:?} is ambiguous: write one of {}", names.join(", "))
        }
    }
}
