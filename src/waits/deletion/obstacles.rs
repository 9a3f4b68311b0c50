//! What stands in the way of deleting an object. `delete`, `why`, the guard and the library all ask here.

use std::collections::BTreeSet;

use super::Inputs;
use super::cascade::Cascade;
use super::controllers::Controllers;
use super::dependent::Dependent;
use super::precedence::precedences;
use super::references::References;
use crate::model::{Depth, ObjectRef, Resource, View};
use crate::packs::Packs;

/// A refusal names this many dependents, and counts the rest.
const MAX_NAMED: usize = 3;
/// Bounds the search for dependents that wait for the object in turn. Where it is reached, the deletion passes.
const MAX_STEPS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requester {
    Person,
    /// It may count on the object's finalizer to wait, as when it deletes a claim and only then its pod, and would
    /// retry a refused deletion for ever.
    Controller,
}

/// What the answer is for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose<'a> {
    /// To show or to order everything.
    Plan,
    /// To accept or refuse one DELETE, in time and without causing a deadlock. `guarded` has the kinds whose DELETEs
    /// are all judged in this way.
    Admit { requester: Requester, guarded: &'a [Resource] },
}

/// The objects that must go first, and that the deletion does not take care of by itself.
#[derive(Clone, Debug, Default)]
pub struct Obstacles {
    /// In the way for certain. For [`Purpose::Admit`], only the first few.
    pub dependents: Vec<Dependent>,
    /// How many more may be in the way than `dependents` names.
    pub more: usize,
    /// They rest on an assumption, and never refuse a deletion.
    pub doubts: Vec<Dependent>,
}

impl Obstacles {
    /// Those of the precedences that lie outside the cascade.
    pub(super) fn outside(cascade: &Cascade, precedences: &[Dependent]) -> Obstacles {
        let outside = precedences.iter().filter(|each| !cascade.contains(&each.object)).cloned();
        let (dependents, doubts) = outside.partition(|each| each.reason.is_certain());
        Obstacles { dependents, more: 0, doubts }
    }
}

pub fn obstacles<'a>(view: &'a View<'a>, packs: &'a Packs, id: &ObjectRef, purpose: Purpose) -> Obstacles {
    let context = Inputs::new(view, packs);
    let references = References::new(&context);
    let cascade = Cascade::of(view, &references, view.find(id, Depth::Metadata).found());
    let mut found = Obstacles::outside(&cascade, &precedences(&references, &Controllers::new(&context), &cascade));
    let Purpose::Admit { requester, guarded } = purpose else { return found };

    let mut candidates = std::mem::take(&mut found.dependents);
    if requester == Requester::Controller {
        candidates.retain(|each| !(each.is_awaited && each.of == *id));
    }
    candidates.dedup_by(|a, b| a.object == b.object);
    found.more = candidates.len();
    for candidate in candidates.into_iter().take(MAX_STEPS) {
        found.more -= 1;
        if !leads_back(view, packs, guarded, &candidate.object, id) {
            found.dependents.push(candidate);
        }
        if found.dependents.len() == MAX_NAMED {
            break;
        }
    }
    found
}

/// The certain and the assumed obstacles in one list, ordered by object.
pub fn dependents<'a>(view: &'a View<'a>, packs: &'a Packs, id: &ObjectRef) -> Vec<Dependent> {
    let Obstacles { mut dependents, doubts, .. } = obstacles(view, packs, id, Purpose::Plan);
    dependents.extend(doubts);
    dependents.sort_by(|a, b| (&a.object, &a.of).cmp(&(&b.object, &b.of)));
    dependents
}

/// Whether the deletion of `dependent` would in turn be refused for the sake of `id`, so that neither could ever go.
fn leads_back(view: &View, packs: &Packs, guarded: &[Resource], dependent: &ObjectRef, id: &ObjectRef) -> bool {
    let mut pending = vec![dependent.clone()];
    let mut followed = BTreeSet::new();
    while let Some(next) = pending.pop() {
        if next == *id || followed.len() >= MAX_STEPS {
            return true;
        }
        if guarded.iter().any(|resource| next.is(&resource.kind)) && followed.insert(next.clone()) {
            let further = obstacles(view, packs, &next, Purpose::Plan).dependents;
            pending.extend(further.into_iter().map(|each| each.object));
        }
    }
    false
}
