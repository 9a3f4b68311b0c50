//! Finds what a selector may pick, without a look at everything else.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use super::{Depth, FastMap, FastState, GroupKind, Object, ObjectRef, Text, View};

/// Up to this many items are looked through faster than they are indexed.
pub const FEW: usize = 16;

/// The positions of some items, by label. Labels are held as hashes, so an answer may name too many items, and never
/// too few.
#[derive(Default)]
pub struct LabelIndex {
    hasher: FastState,
    positions: FastMap<u64, Vec<usize>>,
}

impl LabelIndex {
    pub fn add(&mut self, position: usize, key: &str, value: &str) {
        let positions = self.positions.entry(self.hasher.hash_one((key, value))).or_default();
        if positions.last() != Some(&position) {
            positions.push(position);
        }
    }

    /// In the order in which they were added.
    pub fn with(&self, key: &str, value: &str) -> &[usize] {
        self.positions.get(&self.hasher.hash_one((key, value))).map_or(&[], Vec::as_slice)
    }

    /// The items that have the rarest of these labels. `None` if no label is given.
    pub fn with_rarest<'a>(&self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<&[usize]> {
        labels.into_iter().map(|(key, value)| self.with(key, value)).min_by_key(|positions| positions.len())
    }
}

/// The objects of one kind in one namespace.
#[derive(Default)]
struct Indexed {
    ids: Vec<ObjectRef>,
    labels: LabelIndex,
}

#[derive(Default)]
struct ByNamespace(RefCell<FastMap<Text, Rc<Indexed>>>);

impl<'a> View<'a> {
    /// As [`View::list`], with only the objects that have all of these labels.
    pub fn labelled(
        &self,
        kind: &GroupKind,
        namespace: &Text,
        depth: Depth,
        labels: &[(&str, &str)],
    ) -> Vec<&'a Arc<Object>> {
        let has_all = |object: &&Arc<Object>| labels.iter().all(|(key, value)| object.label(key) == Some(value));
        let mut first: Vec<&Arc<Object>> = self.list(kind, namespace, depth).take(FEW + 1).collect();
        if first.len() <= FEW {
            first.retain(has_all);
            return first;
        }
        let indexed = self.indexed(kind, namespace);
        let Some(positions) = indexed.labels.with_rarest(labels.iter().copied()) else {
            return self.snapshot.list(kind, namespace).collect();
        };
        let ids = positions.iter().filter_map(|position| indexed.ids.get(*position));
        ids.filter_map(|id| self.snapshot.get(id)).filter(has_all).collect()
    }

    fn indexed(&self, kind: &GroupKind, namespace: &Text) -> Rc<Indexed> {
        let all = self.derived(std::slice::from_ref(kind), ByNamespace::default);
        let mut all = all.0.borrow_mut();
        let indexed = all.entry(namespace.clone()).or_insert_with(|| {
            let mut indexed = Indexed::default();
            for (position, object) in self.snapshot.list(kind, namespace).enumerate() {
                indexed.ids.push(object.id.clone());
                for (key, value) in object.labels.iter() {
                    indexed.labels.add(position, key, value);
                }
            }
            Rc::new(indexed)
        });
        Rc::clone(indexed)
    }
}
