//! Packs: what vendors mean by their fields, labels and finalizers, as YAML. `docs/packs.md` describes the format.
//!
//! Each section has its own module, and each built-in vendor its own file.

mod builtin;
pub mod deletion;
pub mod destroys;
pub mod fields;
pub mod installation;
mod kinds;
pub mod ownership;
pub mod startup;
pub mod summary;
pub mod webhooks;

use serde::Deserialize;

pub use crate::model::matches_pattern;
use crate::model::{API_VERSION, GroupKind};

/// One file. Every section is optional.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Pack {
    #[serde(rename = "apiVersion")]
    _api_version: Version,
    #[serde(rename = "kind")]
    _kind: Kind,
    name: String,
    #[serde(default)]
    sources: Vec<summary::Source>,
    #[serde(default)]
    webhooks: webhooks::Webhooks,
    #[serde(default)]
    destroys: Vec<destroys::Destruction>,
    #[serde(default)]
    fields: Vec<fields::Fields>,
    #[serde(default)]
    annotations: Vec<String>,
    /// Kinds whose objects could be mistaken for those of a kind of the same name in another group.
    #[serde(default, deserialize_with = "kinds::list")]
    printed_with_group: Vec<GroupKind>,
    #[serde(default, deserialize_with = "kinds::list")]
    chart_kinds: Vec<GroupKind>,
    #[serde(default)]
    startup: startup::Startup,
    #[serde(default)]
    deletion: deletion::Deletion,
    #[serde(default)]
    ownership: ownership::Ownership,
    #[serde(default)]
    installation: installation::Installation,
}

#[derive(Debug, Deserialize)]
enum Version {
    #[serde(rename = "extguard.dev/v1")]
    V1,
}

#[derive(Debug, Deserialize)]
enum Kind {
    Pack,
}

/// The sections of all packs, joined.
#[derive(Debug, Default)]
pub struct Packs {
    /// One for each pack, in the order in which they were added.
    pub summaries: Vec<summary::Summary>,
    pub webhooks: webhooks::Webhooks,
    pub destroys: Vec<destroys::Destruction>,
    pub fields: Vec<fields::Fields>,
    /// The annotations whose values snapshots keep; `*` ends a prefix.
    pub annotations: Vec<String>,
    /// The kinds whose objects stand for a chart, or another source, that a controller renders.
    pub chart_kinds: Vec<GroupKind>,
    pub startup: startup::Startup,
    pub deletion: deletion::Deletion,
    pub ownership: ownership::Ownership,
    pub installation: installation::Installation,
}

#[derive(Debug, thiserror::Error)]
#[error("{file}: not a valid {API_VERSION} Pack: {cause}")]
pub struct PackError {
    file: String,
    cause: String,
}

impl Packs {
    pub fn builtin() -> Result<Packs, PackError> {
        let mut packs = Packs::default();
        for text in builtin::FILES {
            packs.add_from(None, text)?;
        }
        Ok(packs)
    }

    /// Adds the packs in one YAML text. `file` names it in errors.
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), PackError> {
        self.add_from(Some(file), text)
    }

    /// `file` is `None` for a built-in pack.
    fn add_from(&mut self, file: Option<&str>, text: &str) -> Result<(), PackError> {
        let error = |cause: String| PackError { file: file.unwrap_or("built-in pack").to_owned(), cause };
        let options = serde_saphyr::options! { with_snippet: false };
        let packs: Vec<Pack> =
            serde_saphyr::from_multiple_with_options(text, options).map_err(|e| error(e.to_string()))?;
        if packs.is_empty() {
            return Err(error("the file is empty".into()));
        }
        for pack in packs {
            self.summaries.push(summary::Summary::of(&pack, file));
            self.fields.extend(pack.webhooks.fields());
            self.annotations.extend(pack.webhooks.enforcers.iter().filter_map(|enforcer| enforcer.unless.clone()));
            self.webhooks.extend(pack.webhooks);
            self.destroys.extend(pack.destroys);
            let kept = pack.fields.iter().flat_map(|fields| &fields.keep);
            self.annotations.extend(kept.filter_map(|path| path.annotation()).map(str::to_owned));
            self.fields.extend(pack.fields);
            self.annotations.extend(pack.annotations);
            crate::model::namesakes::print_with_group(pack.printed_with_group);
            self.chart_kinds.extend(pack.chart_kinds);
            self.startup.extend(pack.startup);
            self.fields.extend(pack.deletion.fields());
            self.annotations.extend(pack.deletion.annotations());
            self.deletion.extend(pack.deletion);
            self.fields.extend(pack.ownership.fields());
            self.annotations.extend(pack.ownership.annotations());
            self.ownership.extend(pack.ownership);
            self.fields.extend(pack.installation.fields());
            self.annotations.extend(pack.installation.annotations());
            self.installation.extend(pack.installation);
        }
        Ok(())
    }

    /// Whether snapshots keep this annotation's value.
    pub fn keeps_annotation(&self, key: &str) -> bool {
        self.annotations.iter().chain(&self.startup.host_annotations).any(|pattern| matches_pattern(pattern, key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_file_is_listed_and_is_named_after_its_first_pack() {
        let names: Vec<String> = Packs::builtin().unwrap().summaries.into_iter().map(|pack| pack.name).collect();
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/packs/builtin")).unwrap();
        for file in folder.map(|entry| entry.unwrap().path()) {
            let vendor = file.file_stem().unwrap().to_str().unwrap();
            assert!(names.iter().any(|name| name.starts_with(vendor)), "{vendor} is not in builtin.rs");
        }
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len(), "{names:?}");
    }

    #[test]
    fn a_misspelt_field_is_refused_with_its_file_and_line() {
        let text = "apiVersion: extguard.dev/v1\nkind: Pack\nname: mine\nstartup:\n  hostAnotations: [a]\n";
        let error = Packs::builtin().unwrap().add("mine.yaml", text).unwrap_err().to_string();
        assert!(
            error.starts_with("mine.yaml") && error.contains("hostAnotations") && error.contains("line 5"),
            "{error}"
        );
    }

    #[test]
    fn kinds_and_paths_in_kubectls_spelling_are_refused_with_their_line() {
        let pack = |from: &str, field: &str| {
            let head = "apiVersion: extguard.dev/v1\nkind: Pack\nname: mine\ndeletion:\n  references:\n";
            Packs::default().add(
                "mine.yaml",
                &format!("{head}  - {{from: [{from}], to: [Secret], field: '{field}', refuses: true}}\n"),
            )
        };
        assert!(pack("Database.example.com", "spec.secrets.name").is_ok());
        for (from, field, cause) in [
            ("databases.example.com", "spec.secret", "is not a kind"),
            ("v1/Secret", "spec.secret", "is not a kind"),
            ("Pod", "spec.secrets[0].name", "needs no [0]"),
            ("Pod", "spec.secrets[*].name", "needs no [*]"),
        ] {
            let error = pack(from, field).unwrap_err().to_string();
            assert!(error.contains(cause) && error.contains("line 6"), "{error}");
        }
    }

    #[test]
    fn a_pack_of_another_version_is_refused() {
        let error = Packs::default().add("new.yaml", "apiVersion: extguard.dev/v2\nkind: Pack\nname: n\n").unwrap_err();
        assert!(error.to_string().contains("extguard.dev/v2"), "{error}");
    }
}
