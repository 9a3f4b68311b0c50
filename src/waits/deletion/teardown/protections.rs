//! The orders that an installer keeps by itself among what it prunes, or can be made to keep.
//!
//! Otherwise the first of a pair gets a DELETE of its own, ahead of the installer's object. That is of no use where the
//! installer would make it again at once. There the second is given the finalizer with which it waits for the first.

use std::collections::{HashMap, HashSet};

use crate::model::{Object, ObjectRef, Truth};
use crate::packs::Packs;
use crate::packs::deletion::any_matches;
use crate::plan::{Change, FieldPath, Step};
use crate::waits::deletion::cascade::Cascade;
use crate::waits::deletion::dependent::Dependent;

#[derive(Default)]
pub struct Protections {
    /// The first and the second of each pair that needs no wave of its own.
    ordered: HashSet<(ObjectRef, ObjectRef)>,
    additions: HashMap<ObjectRef, Step>,
}

impl Protections {
    pub fn of(packs: &Packs, cascade: &Cascade, precedences: &[Dependent]) -> Protections {
        let mut protections = Protections::default();
        for each in precedences {
            let (Some(first), Some(then)) = (cascade.get(&each.object), cascade.get(&each.of)) else { continue };
            let (first, then) = (first.object, then.object);
            if !cascade.is_pruned_before(first, then) {
                let Some(finalizer) = protecting_finalizer(packs, first, then) else { continue };
                if !then.finalizers.iter().any(|name| name == finalizer) {
                    if then.deleted.is_some() || !is_restored_beside(cascade, first, then) {
                        continue;
                    }
                    let change = Change::set(then, FieldPath::of("metadata.finalizers").member(finalizer), finalizer);
                    protections.additions.insert(then.id.clone(), Step::edit(then, [change]));
                }
            }
            protections.ordered.insert((first.id.clone(), then.id.clone()));
        }
        protections
    }

    pub fn orders(&self, pair: &Dependent) -> bool {
        self.ordered.contains(&(pair.object.clone(), pair.of.clone()))
    }

    /// The edit that the object needs before its installer's object is deleted.
    pub fn step_for(&self, id: &ObjectRef) -> Option<&Step> {
        self.additions.get(id)
    }
}

fn protecting_finalizer<'a>(packs: &'a Packs, first: &Object, then: &Object) -> Option<&'a str> {
    let (from, to) = (first.id.group_kind(), then.id.group_kind());
    let mut rules = packs.deletion.references.iter().filter(|rule| rule.target.may_be_added);
    rules.find(|rule| any_matches(&rule.from, &from) && any_matches(&rule.to, &to))?.target.finalizer.as_deref()
}

/// Whether installers prune both objects, and that of the first would make it again if it were deleted ahead.
fn is_restored_beside(cascade: &Cascade, first: &Object, then: &Object) -> bool {
    let Some((pruner, pruning)) = cascade.pruner_of(&first.id) else { return false };
    let restores = pruning.rule.restores.iter().any(|test| test.holds(pruner) == Truth::True);
    restores && pruner.deleted.is_none() && cascade.pruner_of(&then.id).is_some()
}
