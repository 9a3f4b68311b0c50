//! The `fields` section: which parts of which kinds are held, and so end up in snapshots.

use serde::Deserialize;

use crate::model::{GroupKind, Path};

/// Entries for one kind add up.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    #[serde(default)]
    pub keep: Vec<Path>,
    /// Parts of the kept fields that are left out all the same.
    #[serde(default, deserialize_with = "omitted")]
    pub omit: Vec<Path>,
    /// Whether a full scan lists these kinds with their bodies, rather than fetching a body when a rule asks for it.
    #[serde(default)]
    pub always: bool,
    /// Fields that are kept if they hold a string, and not if they hold a map: that could be a whole manifest.
    #[serde(skip)]
    pub keep_strings: Vec<Path>,
    /// They are read only to judge manifests, so the operator needs no right to these kinds.
    #[serde(skip)]
    pub for_manifests: bool,
}

impl Fields {
    /// What must be kept for another section to read this path. No kinds stand for all.
    pub(super) fn reading(kinds: &[GroupKind], path: &Path) -> Fields {
        if path.is_in_metadata() {
            return Fields::default();
        }
        let kinds = if kinds.is_empty() { vec![GroupKind::new("", "*")] } else { kinds.to_vec() };
        Fields { kinds, keep: vec![path.clone()], ..Fields::default() }
    }

    /// What must be kept of a list to know which objects its entries name.
    pub(super) fn naming(kinds: &[GroupKind], list: &Path) -> Fields {
        let names = ["apiVersion", "group", "kind", "namespace", "name"];
        let paths = names.iter().filter_map(|name| Path::try_from(name.to_string()).ok());
        Fields { kinds: kinds.to_vec(), keep: paths.map(|name| list.join(&name)).collect(), ..Fields::default() }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Path")]
struct Omitted(Path);

impl TryFrom<Path> for Omitted {
    type Error = String;

    fn try_from(path: Path) -> Result<Omitted, String> {
        if path.is_in_metadata() || path.keys().is_none() {
            return Err(format!("{:?} cannot be left out: omit takes plain keys, outside metadata", path.as_str()));
        }
        Ok(Omitted(path))
    }
}

fn omitted<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Path>, D::Error> {
    Ok(Vec::<Omitted>::deserialize(deserializer)?.into_iter().map(|omitted| omitted.0).collect())
}
