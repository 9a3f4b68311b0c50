//! Puts a list by labels in the place of many GETs for Secrets or ConfigMaps, such as the records of 3,000 releases.
//!
//! A list of the whole kind would download data that nobody asked for. But the labels of all its objects are known from
//! their metadata, so a selector can be chosen that takes the wanted ones and few others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Depth, GroupKind, Need, Needs, Object, ObjectRef, Snapshot, Text, kinds};

/// From so many objects, a list is cheaper than their GETs.
const MANY: usize = 30;
/// A list may bring one object that is not wanted for so many that are.
const WANTED_FOR_EACH_OTHER: usize = 4;
const MOST_LISTS: usize = 16;

pub struct LabelledList {
    pub kind: GroupKind,
    /// Empty for all.
    pub namespace: Text,
    pub selector: String,
    /// Only these are kept of what it brings.
    pub wanted: BTreeSet<ObjectRef>,
}

/// The lists of one analysis. None is made twice, so what a list fails to bring is fetched singly in the next round.
#[derive(Default)]
pub struct LabelledLists {
    made: BTreeSet<(GroupKind, String)>,
}

impl LabelledLists {
    /// Takes out of `needs` those that the lists stand for.
    pub fn replace(&mut self, needs: &mut Needs, snapshot: &Snapshot) -> Vec<LabelledList> {
        let mut lists = Vec::new();
        for kind in [kinds::SECRET, kinds::CONFIG_MAP] {
            while self.made.len() < MOST_LISTS
                && !snapshot.coverage.failures.contains_key(&kind)
                && let Some(list) = choose(&kind, needs, snapshot)
                && self.made.insert((kind.clone(), list.selector.clone()))
            {
                needs.retain(|need| wanted_body(need).is_none_or(|id| !list.wanted.contains(id)));
                lists.push(list);
            }
        }
        lists
    }
}

pub fn wanted_body(need: &Need) -> Option<&ObjectRef> {
    match need {
        Need::Object { id, depth: Depth::SelectedFields } => Some(id),
        _ => None,
    }
}

/// Adds the commonest labels of the wanted objects to the selector, until it takes few others.
fn choose(kind: &GroupKind, needs: &Needs, snapshot: &Snapshot) -> Option<LabelledList> {
    let ids: BTreeSet<&ObjectRef> = needs.iter().filter_map(wanted_body).filter(|id| id.is(kind)).collect();
    if ids.len() < MANY {
        return None;
    }
    let all = snapshot.list(kind, "").map(|object| &**object);
    let (mut wanted, mut others): (Vec<&Object>, Vec<&Object>) = all.partition(|object| ids.contains(&object.id));
    let mut selector: BTreeMap<&str, &str> = BTreeMap::new();
    while selector.is_empty() || others.len() * WANTED_FOR_EACH_OTHER > wanted.len() {
        let mut counts: BTreeMap<(&str, &str), usize> = BTreeMap::new();
        for (key, value) in wanted.iter().flat_map(|object| object.labels.iter()) {
            if !selector.contains_key(key.as_str()) {
                *counts.entry((key.as_str(), value.as_str())).or_default() += 1;
            }
        }
        let ((key, value), _) =
            counts.into_iter().filter(|(_, count)| *count >= MANY).min_by_key(|(_, count)| Reverse(*count))?;
        selector.insert(key, value);
        wanted.retain(|object| object.label(key) == Some(value));
        others.retain(|object| object.label(key) == Some(value));
    }
    // A user may be allowed to list in that namespace alone.
    let first = &wanted.first()?.id.namespace;
    let is_one_namespace = wanted.iter().all(|object| object.id.namespace == *first);
    let terms: Vec<String> = selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    Some(LabelledList {
        kind: kind.clone(),
        namespace: if is_one_namespace { first.clone() } else { Text::EMPTY },
        selector: terms.join(","),
        wanted: wanted.iter().map(|object| object.id.clone()).collect(),
    })
}
