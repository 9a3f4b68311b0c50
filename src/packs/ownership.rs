//! The `ownership` section: how installers mark what they install, and where they list it.

mod adoption;
mod marks;
mod template;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

pub use adoption::{ByController, Progress};
pub use marks::{Condition, Mark, Place};
pub use template::{Template, Variables};

use super::fields::Fields;
use crate::model::{GroupKind, Path};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Ownership {
    pub installers: Vec<Arc<Installer>>,
    /// A field manager whose name holds one of these is an operator.
    pub operator_words: Vec<String>,
    /// Field managers that are no operator, whatever their name holds; `*` ends a prefix.
    pub other_managers: Vec<String>,
    pub reconcilers: Vec<Reconciler>,
}

/// Something that puts changes back, and whose mark names no owner.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reconciler {
    /// What it is called in a sentence: "the add-on manager".
    pub title: String,
    /// It keeps the objects that meet any of these.
    pub keeps: Vec<Condition>,
}

impl Ownership {
    /// An installer replaces an earlier one of its name.
    pub fn extend(&mut self, other: Ownership) {
        for installer in other.installers {
            match self.installers.iter_mut().find(|known| **known == installer) {
                Some(known) => *known = installer,
                None => self.installers.push(installer),
            }
        }
        self.operator_words.extend(other.operator_words);
        self.other_managers.extend(other.other_managers);
        self.reconcilers.extend(other.reconcilers);
    }

    /// The fields that this section reads, so that no pack has to list them twice.
    pub(super) fn fields(&self) -> Vec<Fields> {
        let mut fields = Vec::new();
        for (kinds, condition) in self.conditions() {
            fields.extend(condition.path().map(|path| Fields::reading(kinds, path)));
        }
        for installer in &self.installers {
            fields.extend(installer.records.iter().map(Record::list_fields));
            if let (Some(kind), Some(progress)) = (&installer.kind, &installer.progress) {
                fields.push(Fields::reading(std::slice::from_ref(kind), &progress.message));
            }
            if let (Some(kind), Some(drives)) = (&installer.kind, &installer.drives) {
                fields.extend(drives.paths.iter().map(|path| Fields::reading(std::slice::from_ref(kind), path)));
            }
        }
        fields
    }

    /// The annotations whose values this section reads.
    pub(super) fn annotations(&self) -> Vec<String> {
        let mut keys: Vec<&str> = self.conditions().iter().filter_map(|(_, each)| each.annotation()).collect();
        for installer in &self.installers {
            keys.extend(installer.marks.iter().map(|mark| mark.key.as_str()));
            keys.extend(installer.stamps());
            keys.extend(installer.drives.iter().flat_map(|drives| &drives.paths).filter_map(Path::annotation));
        }
        keys.into_iter().map(str::to_owned).collect()
    }

    /// Every condition, with the kinds that it is tested on. No kinds stand for all.
    fn conditions(&self) -> Vec<(&[GroupKind], &Condition)> {
        let mut conditions: Vec<(&[GroupKind], &Condition)> = Vec::new();
        for installer in &self.installers {
            conditions.extend(installer.yields.iter().chain(&installer.keeps).map(|each| (&[][..], each)));
            let done = installer.progress.iter().flat_map(|progress| &progress.done);
            conditions.extend(done.map(|each| (installer.kind.as_slice(), each)));
            for record in &installer.records {
                let own = record.in_force.iter().chain(&record.retired).chain(&record.local);
                let waits = record.adopts_by_controller.iter().flat_map(|adoption| &adoption.waits_when);
                let own = own.chain(&record.shared_unless).chain(waits);
                conditions.extend(own.map(|each| (record.kinds.as_slice(), each)));
            }
        }
        conditions.extend(self.reconcilers.iter().flat_map(|each| &each.keeps).map(|each| (&[][..], each)));
        conditions
    }

    pub fn installer(&self, name: &str) -> Option<&Arc<Installer>> {
        self.installers.iter().find(|installer| installer.name == name)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Installer {
    pub name: String,
    /// What one of its owners is called in a sentence: "Helm release".
    pub title: String,
    /// The kind of its owners, where they are objects.
    #[serde(default, deserialize_with = "super::kinds::optional")]
    pub kind: Option<GroupKind>,
    /// What users may write for KIND in `KIND/NAME`, besides `name` and `kind`.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The first makes the claim, and names the owner. The others add to it.
    #[serde(deserialize_with = "marks")]
    pub marks: Vec<Mark>,
    #[serde(default)]
    pub records: Vec<Record>,
    pub drives: Option<Drives>,
    pub progress: Option<Progress>,
    /// Whether the marks alone say whose an object is, so that rewriting them hands it over.
    #[serde(default)]
    pub hand_over: bool,
    /// Whether its claims are meant to stand beside others.
    #[serde(default)]
    pub shared: bool,
    /// Kinds of which several of its owners may list one object.
    #[serde(default, deserialize_with = "super::kinds::list")]
    pub shares_kinds: Vec<GroupKind>,
    /// Whether an owner may be out of sight, in another cluster for one, so that its absence proves nothing.
    #[serde(default)]
    pub may_be_elsewhere: bool,
    /// Whether it keeps no list, and deletes what bears its mark.
    #[serde(default)]
    pub prunes_by_mark: bool,
    /// Labels in which a rendered manifest, which has no marks yet, tends to name its owner.
    #[serde(default)]
    pub hint_labels: Vec<String>,
    /// Objects that it lists and yet leaves to others.
    #[serde(default)]
    pub yields: Vec<Condition>,
    /// Objects that are meant to outlive their owner.
    #[serde(default)]
    pub keeps: Vec<Condition>,
    #[serde(default)]
    pub says: Sentences,
}

impl Installer {
    /// Whether its owners lie in namespaces.
    pub fn is_namespaced(&self) -> bool {
        self.mark_of("namespace").is_some()
    }

    /// The mark that holds a variable.
    pub fn mark_of(&self, variable: &str) -> Option<&Mark> {
        self.marks.iter().find(|mark| mark.values.iter().any(|value| value.uses(variable)))
    }

    /// The annotations by which its owners show that they have taken an object.
    pub fn stamps(&self) -> impl Iterator<Item = &str> {
        self.records.iter().filter_map(|record| record.adopts_by_controller.as_ref()?.stamp.as_deref())
    }

    /// The KIND of `KIND/NAME`.
    pub fn owner_kind(&self) -> &str {
        self.kind.as_ref().map_or(&self.name, |kind| kind.kind.as_str())
    }

    pub fn drives_installer(&self, other: &Installer) -> bool {
        self.drives.as_ref().is_some_and(|drives| drives.installer == other.name)
    }

    pub fn is_called(&self, word: &str) -> bool {
        let names = [&self.name, self.owner_kind()].into_iter().chain(self.aliases.iter().map(String::as_str));
        names.into_iter().any(|name| name.eq_ignore_ascii_case(word))
    }
}

impl PartialEq for Installer {
    fn eq(&self, other: &Installer) -> bool {
        self.name == other.name
    }
}

impl Eq for Installer {}

impl PartialOrd for Installer {
    fn partial_cmp(&self, other: &Installer) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Installer {
    fn cmp(&self, other: &Installer) -> Ordering {
        self.name.cmp(&other.name)
    }
}

fn marks<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Mark>, D::Error> {
    let marks = Vec::<Mark>::deserialize(deserializer)?;
    let names_an_owner = |mark: &Mark| mark.key.ends_with('*') || mark.values.iter().all(|value| value.uses("name"));
    if !marks.first().is_some_and(names_an_owner) {
        return Err(serde::de::Error::custom("the first mark must hold {name}"));
    }
    Ok(marks)
}

/// Objects that show an owner to exist, and may list what it installed.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Record {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    /// The labels that pick the records out, holding the owner's `{name}` and perhaps a `{revision}`. Without any,
    /// every object of the kind is a record, of itself.
    #[serde(default)]
    pub labels: BTreeMap<String, Template>,
    /// Of the revisions of one owner the last counts, and the last of those that meet one of these.
    #[serde(default)]
    pub in_force: Vec<Condition>,
    /// A record that meets one of these is history. So is an owner whose last revision does.
    #[serde(default)]
    pub retired: Vec<Condition>,
    /// Whether nothing acts on the record once its owner's object is gone.
    #[serde(default)]
    pub passive: bool,
    /// If any are given, the list is of this cluster only when one holds, or an object in it bears the owner's mark.
    #[serde(default)]
    pub local: Vec<Condition>,
    /// Whether the record is encoded in the object's data, in a form that sources decode.
    #[serde(default)]
    pub encoded: bool,
    /// The path of the list's entries; a list on the way stands for each of its items.
    #[serde(default, deserialize_with = "path_in_body")]
    pub entries: Option<Path>,
    /// Entries that have one of these fields set to true are left out.
    #[serde(default)]
    pub skip: Vec<Path>,
    /// The path of references to Secrets that hold more of the list.
    #[serde(default, deserialize_with = "path_in_body")]
    pub secrets: Option<Path>,
    /// Lists whose entries stand for objects of one kind. They are never all that the owner has.
    #[serde(default)]
    pub named: Vec<NamedList>,
    /// Whether each record is fetched by itself, because most objects of the kind are large and retired by a label.
    #[serde(default)]
    pub one_by_one: bool,
    /// The record is history once its owner has a record, even a retired one, of one of these kinds.
    #[serde(default, deserialize_with = "super::kinds::list")]
    pub replaced_by: Vec<GroupKind>,
    /// If any are given, several of these records may list one object, unless one of them meets one of these.
    #[serde(default)]
    pub shared_unless: Vec<Condition>,
    pub adopts_by_controller: Option<ByController>,
    /// Stands in for the installer's, for an owner that has such a record.
    pub says: Option<Arc<Sentences>>,
}

/// A list whose entries are no references, but from whose fields the name of a cluster-scoped object can be made.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedList {
    pub entries: Path,
    #[serde(deserialize_with = "super::kinds::one")]
    pub kind: GroupKind,
    /// Its variables are fields of the entry.
    pub name: Template,
}

impl Record {
    pub fn has_list(&self) -> bool {
        self.encoded || self.entries.is_some()
    }

    /// An entry may be a whole manifest, so only the fields that name an object are kept of it.
    fn list_fields(&self) -> Fields {
        const NAMES: [&str; 7] =
            ["apiVersion", "group", "kind", "namespace", "name", "metadata.namespace", "metadata.name"];
        let names: Vec<Path> = NAMES.iter().filter_map(|name| Path::try_from(name.to_string()).ok()).collect();
        let mut fields = Fields { kinds: self.kinds.clone(), ..Fields::default() };
        for list in self.entries.iter().chain(&self.secrets) {
            fields.keep.extend(names.iter().chain(&self.skip).map(|field| list.join(field)));
        }
        for list in &self.named {
            let names = list.name.variables().filter_map(|name| Path::try_from(name.to_owned()).ok());
            fields.keep.extend(names.map(|field| list.entries.join(&field)));
        }
        fields.keep_strings.extend(self.entries.clone());
        fields
    }
}

fn path_in_body<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Path>, D::Error> {
    match Option::<Path>::deserialize(deserializer)? {
        Some(path) if path.is_in_metadata() => {
            Err(serde::de::Error::custom(format!("{:?} cannot hold a record's list: it is metadata", path.as_str())))
        }
        path => Ok(path),
    }
}

/// An installer that works through another, so that the marks and lists of both are one claim.
#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenDrives")]
pub struct Drives {
    pub installer: String,
    /// Of the other's owner: the first template that the owner's `{name}`, `{namespace}` and fields fill.
    pub name: Vec<Template>,
    pub namespace: Vec<Template>,
    /// The fields that the templates name.
    pub paths: Vec<Path>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenDrives {
    installer: String,
    name: Vec<Template>,
    #[serde(default)]
    namespace: Vec<Template>,
}

impl TryFrom<WrittenDrives> for Drives {
    type Error = String;

    fn try_from(WrittenDrives { installer, name, namespace }: WrittenDrives) -> Result<Drives, String> {
        let mut paths = Vec::new();
        for variable in name.iter().chain(&namespace).flat_map(Template::variables) {
            if !matches!(variable, "name" | "namespace") {
                paths.push(Path::try_from(variable.to_owned())?);
            }
        }
        Ok(Drives { installer, name, namespace, paths })
    }
}

/// Parts of findings. `{name}` is the owner's name, `{owner}` its `KIND/NAME`, `{object}` what it claims.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sentences {
    pub deletes: Option<Template>,
    /// Stands in for `deletes` where the object has no owner reference to the owner.
    pub deletes_unreferenced: Option<Template>,
    pub overwrites: Option<Template>,
    /// How an owner is made to give an object up without deleting it.
    pub let_go: Option<Template>,
}

#[cfg(test)]
mod tests {
    use crate::packs::Packs;

    #[test]
    fn marks_that_could_never_match_are_refused() {
        for (marks, complaint) in [
            ("[]", "must hold {name}"),
            ("[{label: a, value: fixed}]", "must hold {name}"),
            ("[{label: a, value: '{nmae}'}]", "{nmae}"),
            ("[{label: a, value: '{name'}]", "never closed"),
            ("[{label: a, annotation: b, value: '{name}'}]", "exactly one"),
            ("[{field: a, value: '{name}'}]", "label or an annotation"),
            ("[{label: a}]", "needs a value"),
        ] {
            let head = "apiVersion: extguard.dev/v1\nkind: Pack\nname: p\nownership:\n  installers:\n";
            let text = format!("{head}  - {{name: n, title: t, marks: {marks}}}\n");
            let error = Packs::default().add("p.yaml", &text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{marks}: {error}");
        }
    }
}
