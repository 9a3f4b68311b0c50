//! The `ownership` section: how installers mark what they install, and where they list it.

mod template;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

pub use template::{Template, Variables};

use crate::model::GroupKind;

pub const BUILTIN: &[&str] = &[
    include_str!("builtin/ownership/olm.yaml"),
    include_str!("builtin/ownership/gitops.yaml"),
    include_str!("builtin/ownership/gardener.yaml"),
    include_str!("builtin/ownership/helm.yaml"),
    include_str!("builtin/ownership/kubernetes.yaml"),
];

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
    /// Whether the marks alone say whose an object is, so that rewriting them hands it over.
    #[serde(default)]
    pub hand_over: bool,
    /// Whether its claims are meant to stand beside others.
    #[serde(default)]
    pub shared: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Label,
    Annotation,
    Field,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Place::Label => "label",
            Place::Annotation => "annotation",
            Place::Field => "field",
        }
    }
}

/// A label or annotation. A key that ends in `*` stands for every key with that prefix, the rest being the name.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Mark {
    pub place: Place,
    pub key: String,
    /// The forms that its value takes. The first that fits is read.
    pub values: Vec<Template>,
}

/// Holds when the label, annotation or field has one of the values. `""` stands for unset, and `*` ends a prefix.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Condition {
    pub place: Place,
    pub key: String,
    pub values: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    label: Option<String>,
    annotation: Option<String>,
    field: Option<String>,
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
}

impl TryFrom<Written> for Condition {
    type Error = String;

    fn try_from(written: Written) -> Result<Condition, String> {
        let (place, key) = match (written.label, written.annotation, written.field) {
            (Some(key), None, None) => (Place::Label, key),
            (None, Some(key), None) => (Place::Annotation, key),
            (None, None, Some(key)) => (Place::Field, key),
            _ => return Err("give exactly one of label, annotation and field".into()),
        };
        let values: Vec<String> = written.value.into_iter().chain(written.values).collect();
        if values.is_empty() {
            return Err(format!("{key} needs a value, or values"));
        }
        Ok(Condition { place, key, values })
    }
}

impl TryFrom<Written> for Mark {
    type Error = String;

    fn try_from(written: Written) -> Result<Mark, String> {
        const KNOWN: &[&str] =
            &["name", "namespace", "kind", "any", "object.group", "object.kind", "object.namespace", "object.name"];
        let Condition { place, key, values } = written.try_into()?;
        if place == Place::Field {
            return Err("a mark is a label or an annotation".into());
        }
        let values = values.into_iter().map(Template::try_from).collect::<Result<Vec<Template>, String>>()?;
        if let Some(unknown) = values.iter().flat_map(Template::variables).find(|name| !KNOWN.contains(name)) {
            return Err(format!("a mark cannot hold {{{unknown}}}, only {}", KNOWN.join(", ")));
        }
        Ok(Mark { place, key, values })
    }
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
    pub entries: Option<String>,
    /// Entries that have one of these fields set to true are left out.
    #[serde(default)]
    pub skip: Vec<String>,
    /// The path of references to Secrets that hold more of the list.
    pub secrets: Option<String>,
}

impl Record {
    pub fn has_list(&self) -> bool {
        self.encoded || self.entries.is_some()
    }
}

/// An installer that works through another, so that the marks and lists of both are one claim.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drives {
    pub installer: String,
    /// Of the other's owner: the first template that the owner's `{name}`, `{namespace}` and fields fill.
    pub name: Vec<Template>,
    #[serde(default)]
    pub namespace: Vec<Template>,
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
