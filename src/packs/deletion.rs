//! The `deletion` section: who clears which finalizer, and what must outlive what. See `docs/packs-deletion.md`.

mod pause;
mod prune;
mod test;
mod wake;

use serde::Deserialize;

pub use pause::{Deadline, OwnerHook, Pause};
pub use prune::{Prune, Selection};
pub use test::{Expectation, Test};
pub use wake::Wake;

use super::fields::Fields;
use super::matches_pattern;
pub use crate::model::Path;
use crate::model::{GroupKind, Labels, Object};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Deletion {
    pub finalizers: Vec<Finalizer>,
    pub references: Vec<Reference>,
    pub prunes: Vec<Prune>,
    pub uninstallers: Vec<Uninstaller>,
    pub aliases: Vec<Alias>,
    pub wakes: Vec<Wake>,
    pub pauses: Vec<Pause>,
    pub owner_hooks: Vec<OwnerHook>,
    pub confirmations: Vec<Confirmation>,
    /// Labels that have one value on a CRD and on the controller that was installed with it; `*` ends a prefix.
    pub install_labels: Vec<String>,
}

impl Deletion {
    pub fn extend(&mut self, other: Deletion) {
        self.finalizers.extend(other.finalizers);
        self.references.extend(other.references);
        self.prunes.extend(other.prunes);
        self.uninstallers.extend(other.uninstallers);
        self.aliases.extend(other.aliases);
        self.wakes.extend(other.wakes);
        self.pauses.extend(other.pauses);
        self.owner_hooks.extend(other.owner_hooks);
        self.confirmations.extend(other.confirmations);
        self.install_labels.extend(other.install_labels);
    }

    /// What is known of a finalizer on a kind. The longest pattern wins, and among equals the last entry, so that a
    /// user's pack overrides a built-in one.
    pub fn finalizer(&self, kind: &GroupKind, name: &str) -> Option<&Finalizer> {
        let for_kind = self.finalizers.iter().filter(|each| each.kinds.is_empty() || any_matches(&each.kinds, kind));
        let patterns = for_kind.flat_map(|entry| entry.names.iter().map(move |pattern| (pattern, entry)));
        let matching = patterns.filter(|(pattern, _)| matches_pattern(pattern, name));
        matching.max_by_key(|(pattern, _)| pattern.trim_end_matches('*').len()).map(|(_, entry)| entry)
    }

    /// How the controller of a kind is woken. The last entry wins, so that a user's pack overrides a built-in one.
    pub fn wake(&self, kind: &GroupKind) -> Option<&Wake> {
        self.wakes.iter().rev().find(|wake| any_matches(&wake.kinds, kind))
    }

    /// The fields that this section reads, so that no pack has to list them twice.
    pub fn fields(&self) -> Vec<Fields> {
        let mut fields: Vec<Fields> =
            self.paths().into_iter().map(|(kinds, path)| Fields::reading(kinds, path)).collect();
        for pause in &self.pauses {
            fields.extend(pause.concerns.iter().map(|list| Fields::naming(&pause.kinds, list)));
        }
        fields
    }

    /// The annotations whose values this section reads.
    pub fn annotations(&self) -> Vec<String> {
        let read = self.paths().into_iter().filter_map(|(_, path)| path.annotation()).filter(|key| !key.ends_with('*'));
        let mut keys: Vec<String> = read.map(Into::into).collect();
        keys.extend(self.confirmations.iter().map(|each| each.annotation.clone()));
        keys.extend(self.prunes.iter().flat_map(Prune::annotations).map(Into::into));
        keys
    }

    fn paths(&self) -> Vec<(&[GroupKind], &Path)> {
        let mut paths: Vec<(&[GroupKind], &Path)> = Vec::new();
        for entry in &self.finalizers {
            let own = entry.progress.iter().chain(entry.served.iter().flat_map(Test::paths));
            let driver = entry.driver.iter().map(|driver| &driver.field);
            paths.extend(own.chain(driver).map(|path| (entry.kinds.as_slice(), path)));
        }
        for entry in &self.wakes {
            paths.extend(entry.failed_when.iter().flat_map(Test::paths).map(|path| (entry.kinds.as_slice(), path)));
        }
        for entry in &self.references {
            paths.extend(entry.paths().map(|path| (entry.from.as_slice(), path)));
            let gate = entry.gate.iter().flat_map(|gate| &gate.tests).flat_map(Test::paths);
            paths.extend(gate.chain(&entry.target_field).map(|path| (entry.to.as_slice(), path)));
        }
        for entry in &self.prunes {
            let tests = entry.when.iter().chain(&entry.when_any).chain(&entry.restores);
            paths.extend(tests.flat_map(Test::paths).map(|path| (entry.kinds.as_slice(), path)));
        }
        for entry in &self.pauses {
            let mut tested = entry.kinds.as_slice();
            if let Some(parent) = &entry.inherited_from {
                paths.extend(parent.fields.iter().map(|path| (entry.kinds.as_slice(), path)));
                tested = std::slice::from_ref(&parent.kind);
            }
            paths.extend(entry.tested_paths().map(|path| (tested, path)));
        }
        for entry in &self.owner_hooks {
            paths.extend(entry.reached.iter().flat_map(Test::paths).map(|path| (entry.kinds.as_slice(), path)));
            let of_owner = entry.owner_is_busy.iter().flat_map(Test::paths);
            paths.extend(of_owner.map(|path| (std::slice::from_ref(&entry.owner), path)));
        }
        for entry in &self.confirmations {
            paths.extend(entry.when.iter().flat_map(Test::paths).map(|path| (entry.kinds.as_slice(), path)));
        }
        paths
    }
}

/// Whether a pattern names the kind. `*` stands for any kind or, after the dot, any group; alone, for everything.
pub fn any_matches(patterns: &[GroupKind], kind: &GroupKind) -> bool {
    patterns.iter().any(|pattern| match (pattern.kind.as_str(), pattern.group.as_str()) {
        ("*", "") => true,
        (name, group) => (name == "*" || kind.kind == name) && (group == "*" || kind.group == group),
    })
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Finalizer {
    /// `*` ends a prefix.
    pub names: Vec<String>,
    /// Empty for every kind.
    #[serde(default, deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    pub controller: Option<Controller>,
    /// What happens if it is removed by hand.
    pub skips: Option<String>,
    /// Why no fix may remove it.
    pub never_strip: Option<String>,
    /// Fields in which the controller reports on the deletion.
    #[serde(default)]
    pub progress: Vec<Path>,
    /// What an object shows once the controller has worked on it. One that fails a test may have no controller.
    #[serde(default)]
    pub served: Vec<Test>,
    pub driver: Option<Driver>,
    /// What to try when the deletion is slow.
    pub advice: Option<String>,
}

/// For a finalizer that is cleared by whichever CSI driver the object names.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Driver {
    /// Holds the driver's name.
    pub field: Path,
    /// A part of the name of the image that does the work for every driver.
    pub sidecar: String,
}

/// Recognises the workloads of a controller. Any one sign is enough.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Controller {
    pub name: String,
    /// `*` ends a prefix.
    #[serde(default)]
    pub workloads: Vec<String>,
    #[serde(default)]
    pub labels: Vec<Labels>,
    /// It may run outside this cluster, so that its absence here proves nothing.
    #[serde(default)]
    pub external: bool,
}

impl Controller {
    pub fn runs_as(&self, workload: &Object) -> bool {
        let has_all = |labels: &Labels| labels.iter().all(|(key, value)| workload.label(key) == Some(value));
        self.workloads.iter().any(|pattern| matches_pattern(pattern, &workload.id.name))
            || self.labels.iter().any(|labels| !labels.is_empty() && has_all(labels))
    }
}

/// What one end's deletion does about the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// Waits until someone else has deleted it.
    Waits,
    /// Deletes it, and waits.
    Deletes,
    /// Does not wait; once this end is gone, a controller deletes the other.
    Takes,
    /// Waits for it if it is being deleted: for inventories, of which only some entries go.
    Follows,
    /// Cannot finish without it.
    Needs,
    /// Finishes without it, and skips its clean-up.
    Prefers,
    /// Nothing; but whoever needs this end needs the other too.
    Lends,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct End {
    pub effect: Option<Effect>,
    /// The effect holds only while the object has this finalizer; `*` ends a prefix. Any finalizer by default.
    pub finalizer: Option<String>,
    /// Further finalizers that have the same effect.
    #[serde(rename = "orFinalizers")]
    pub or_finalizers: Vec<String>,
    /// Whether `delete` may give the object `finalizer`, where nothing else makes it outlast the other end.
    #[serde(rename = "mayBeAdded")]
    pub may_be_added: bool,
}

impl End {
    /// The effect on this object, with the finalizer that brings it about.
    pub fn on<'a>(&self, object: &'a Object) -> Option<(Effect, &'a str)> {
        let first = self.finalizer.as_deref().unwrap_or("*");
        let mut patterns = [first].into_iter().chain(self.or_finalizers.iter().map(String::as_str));
        let matching = |pattern| object.finalizers.iter().find(|name| matches_pattern(pattern, name));
        match self.effect? {
            effect @ (Effect::Lends | Effect::Takes) => Some((effect, "")),
            effect => Some((effect, patterns.find_map(matching)?)),
        }
    }
}

/// A field by which objects of some kinds name another object.
#[derive(Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, rename_all = "camelCase")]
pub struct Reference {
    #[serde(deserialize_with = "super::kinds::list")]
    pub from: Vec<GroupKind>,
    /// The kinds that count. The first is meant when the field names none.
    #[serde(default, deserialize_with = "super::kinds::list")]
    pub to: Vec<GroupKind>,
    /// Holds a name, or a map with `name` and perhaps `namespace`, `kind` and `apiVersion` or `apiGroup`.
    pub field: Path,
    /// The target's field that holds that name, if it is not `metadata.name`.
    pub target_field: Option<Path>,
    /// The name when the field is not set.
    pub default: Option<String>,
    pub namespace_field: Option<Path>,
    /// Referrers lie in the target's namespace, so that no other is read.
    #[serde(default)]
    pub same_namespace: bool,
    /// The target is made for the referrer, which owns it. It is named after the referrer, a dash and the field.
    #[serde(default)]
    pub generated: bool,
    /// A target that is not in the referrer's namespace is looked for in all others.
    #[serde(default)]
    pub any_namespace: bool,
    /// The role of the other cluster in which the target normally lies.
    pub elsewhere: Option<String>,
    /// Tests on the referrer.
    #[serde(default)]
    pub when: Vec<Test>,
    /// Tests of which the referrer must pass one, if any are given.
    #[serde(default)]
    pub when_any: Vec<Test>,
    #[serde(default)]
    pub referrer: End,
    #[serde(default)]
    pub target: End,
    /// Admission refuses the target's DELETE while a referrer exists.
    #[serde(default)]
    pub refuses: bool,
    /// The state in which a referrer that `needs` the target needs it.
    pub gate: Option<Gate>,
    pub advice: Option<String>,
}

impl<'de> Deserialize<'de> for Reference {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Checked inside a visitor, because only there does an error get its line.
        struct Checked;
        impl<'de> serde::de::Visitor<'de> for Checked {
            type Value = Reference;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a reference")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<Reference, A::Error> {
                let reference = Reference::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
                reference.flaw().map_or(Ok(reference), |flaw| Err(serde::de::Error::custom(flaw)))
            }
        }
        deserializer.deserialize_map(Checked)
    }
}

impl Reference {
    /// The paths that are read on the referrer.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let tests = self.when.iter().chain(&self.when_any);
        [&self.field].into_iter().chain(&self.namespace_field).chain(tests.flat_map(Test::paths))
    }

    fn flaw(&self) -> Option<&'static str> {
        if self.from.is_empty() {
            Some("a reference needs at least one kind in `from`")
        } else if self.referrer.effect.is_none() && self.target.effect.is_none() && !self.refuses {
            Some("a reference needs an effect on its referrer or its target, or `refuses`")
        } else if matches!(self.target.effect, Some(Effect::Needs | Effect::Prefers | Effect::Lends)) {
            Some("a target's effect is waits, deletes, takes or follows")
        } else if self.gate.is_some() && self.referrer.effect != Some(Effect::Needs) {
            Some("a gate goes with the referrer's effect `needs`")
        } else {
            None
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Gate {
    /// The goal that the target is waited for to reach.
    pub name: String,
    /// In the order in which the controller makes them.
    pub tests: Vec<Test>,
    /// Whether a fix may write the status that passes the tests, to end a cycle.
    #[serde(default)]
    pub may_be_set: bool,
}

/// An installer whose releases `delete` takes as targets, and the command with which the user then uninstalls one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Uninstaller {
    /// Its name in the `ownership` section.
    pub installer: String,
    /// The program and its arguments, with `{name}` and `{namespace}`.
    command: Vec<String>,
    /// The program's flag for a kubeconfig context.
    pub context_flag: String,
}

impl Uninstaller {
    pub fn command_for(&self, namespace: &str, name: &str) -> Vec<String> {
        self.command.iter().map(|word| word.replace("{namespace}", namespace).replace("{name}", name)).collect()
    }
}

/// A kind whose objects are another kind's, served a second time under the same names.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alias {
    #[serde(deserialize_with = "super::kinds::one")]
    pub kind: GroupKind,
    /// The kind that is really stored.
    #[serde(deserialize_with = "super::kinds::one")]
    pub of: GroupKind,
}

/// An annotation without which admission refuses the DELETE.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    #[serde(deserialize_with = "super::kinds::list")]
    pub kinds: Vec<GroupKind>,
    #[serde(default)]
    pub when: Vec<Test>,
    pub annotation: String,
}

#[cfg(test)]
mod tests {
    use crate::packs::Packs;

    #[test]
    fn a_flawed_entry_is_refused_with_its_line() {
        let cases = [
            ("references:\n  - {from: [A.b], field: 'spec..x', refuses: true}", "not a field path"),
            ("references:\n  - {from: [A.b], field: spec.x}", "needs an effect"),
            ("references:\n  - {from: [A.b], field: spec.x, target: {effect: needs}}", "a target's effect"),
            ("references:\n  - {from: [A.b], field: spec.x, target: {effect: hangs}}", "hangs"),
            ("pauses:\n  - {kinds: [A.b], reason: r, when: [{field: a, is: 1, set: true}]}", "exactly one of"),
        ];
        for (entry, wanted) in cases {
            let text = format!("apiVersion: extguard.dev/v1\nkind: Pack\nname: mine\ndeletion:\n  {entry}\n");
            let error = Packs::default().add("mine.yaml", &text).unwrap_err().to_string();
            assert!(error.contains(wanted) && error.contains("line 6"), "{error}");
        }
    }
}
