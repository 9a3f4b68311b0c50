//! The roles that a namespace could be given: those that packs, selectors or other namespaces know.

use std::collections::{BTreeMap, BTreeSet};

use crate::admission::{NAME_LABEL, Relabelling, selected_labels};
use crate::model::{Depth, Labels, View, kinds};
use crate::packs::Packs;

/// How alike two spellings must be, from 0 to 1, for one to be suggested in place of the other.
const LEAST_LIKENESS: f64 = 0.5;

pub struct KnownRoles {
    /// The role that the namespace has.
    pub present: Option<String>,
    /// Those that webhooks or policies react to come first, then those that are in use.
    pub roles: Vec<KnownRole>,
}

pub struct KnownRole {
    pub name: String,
    /// The webhooks and policies that the namespace would leave or enter with it.
    pub moves: Relabelling,
    /// What packs say that it does.
    pub effects: Vec<String>,
    /// How many namespaces have it.
    pub namespaces: usize,
}

impl KnownRoles {
    /// The values of the label `key`, with what each would do to `namespace`.
    pub fn of(view: &View, packs: &Packs, key: &str, namespace: &str) -> KnownRoles {
        let mut users: BTreeMap<String, usize> = BTreeMap::new();
        for role in view.list(&kinds::NAMESPACE, "", Depth::Metadata).filter_map(|each| each.label(key)) {
            *users.entry(role.to_owned()).or_default() += 1;
        }
        let mut names: BTreeSet<String> = selected_labels(view).remove(key).unwrap_or_default();
        names.extend(users.keys().cloned());
        names.extend(packs.startup.roles.iter().filter(|role| role.key == key).map(|role| role.value.clone()));
        // A pack's pattern is no value, and `roles set` takes no empty one.
        names.retain(|name| !name.is_empty() && !name.contains('*'));

        let found = view.find(&kinds::NAMESPACE.object("", namespace), Depth::Metadata).found();
        let before: Labels = found.map(|namespace| Labels::clone(&namespace.labels)).unwrap_or_default();
        let mut roles = Vec::new();
        for name in names {
            let mut after = before.clone();
            after.insert(key.to_owned(), name.clone());
            roles.push(KnownRole {
                moves: Relabelling::of(view, &before, &after),
                effects: packs.startup.role_effects(key, &name).into_iter().map(str::to_owned).collect(),
                namespaces: users.get(&name).copied().unwrap_or(0),
                name,
            });
        }
        roles.sort_by_key(|role| (role.moves.leaves.is_empty() && role.moves.enters.is_empty(), role.namespaces == 0));
        KnownRoles { present: before.get(key).cloned(), roles }
    }

    pub fn has(&self, name: &str) -> bool {
        self.roles.iter().any(|role| role.name == name)
    }

    /// The known role that `name` may be a misspelling of.
    pub fn nearest(&self, name: &str) -> Option<&str> {
        let likeness =
            |known: &str| strsim::normalized_damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase());
        let names = self.roles.iter().map(|role| role.name.as_str());
        names.filter(|known| likeness(known) >= LEAST_LIKENESS).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    }
}

/// The labels of namespaces that webhooks, policies or packs know, and that can be changed.
pub fn known_keys(view: &View, packs: &Packs) -> BTreeSet<String> {
    let mut keys: BTreeSet<String> = selected_labels(view).into_keys().collect();
    keys.extend(packs.startup.roles.iter().map(|role| role.key.clone()));
    keys.remove(NAME_LABEL);
    keys
}
