//! What deletions wait for, and an order of deletion that finishes. `docs/deleting.md` is the manual.
//!
//! | Module | Answers |
//! | --- | --- |
//! | `cascade`, `pruning` | What else goes when these objects go? |
//! | `references`, `effects` | Who names whom, according to the packs, and what does that mean for a deletion? |
//! | `controllers`, `evidence`, `rights`, `drivers` | Who clears this finalizer, and can it? |
//! | `edges` | What does a deletion wait for? |
//! | `precedence`, `obstacles`, `order`, `teardown` | What must go first, and in which waves? |

mod attribution;
mod cascade;

mod controllers;
mod dependent;
mod drivers;
mod edges;
mod effects;
mod evidence;
mod obstacles;
mod order;
mod parameters;
mod precedence;
mod pruning;
mod references;
mod rights;

mod stranded;
mod suspects;
mod teardown;
#[cfg(test)]
mod tests;
mod tie;

use std::collections::{BTreeSet, HashSet};

pub(super) use attribution::Attribution;
pub use attribution::Condition;
pub(super) use cascade::stored;
pub use cascade::{DeletedBy, is_container};
pub(super) use controllers::Controllers;
pub use dependent::Dependent;
pub(super) use edges::DeletionSource;
pub use edges::unconfirmed;
pub use obstacles::{Obstacles, Purpose, Requester, dependents, obstacles};
pub use precedence::ordered_kinds;
pub use pruning::{deletes_only_marked, is_spared_by};
pub use stranded::{freezes_stranded, is_frozen, is_stranded, stranded};
pub use teardown::{
    Agreement, Denial, Departure, Destroyed, Expected, Refusal, Registered, ReleaseError, Sweep, Teardown,
    TeardownRequest, Uninstall, Unread, Unseen, Wave, WayOut,
};

use crate::graph::NodeId;
use crate::model::{Depth, ObjectRef, View, kinds};
use crate::packs::Packs;
use crate::packs::deletion::any_matches;
use crate::waits::{Inputs, Waits};

/// Whether the object's deletion is under way or will be, and nothing is seen or suspected to hold it, however young.
pub fn will_finish<'a>(view: &'a View<'a>, packs: &'a Packs, id: &ObjectRef) -> bool {
    struct Delayed(HashSet<NodeId>);
    let waits = Waits::now(&Inputs::new(view, packs));
    let delayed = view.shared(|| Delayed(waits.delayed()));
    waits.deletion(id).is_some_and(|node| !delayed.0.contains(&node))
}

/// Those of the objects that exist, and all that their deletion takes along.
pub fn taken_along(inputs: &Inputs, ids: &[ObjectRef]) -> BTreeSet<ObjectRef> {
    let seeds = ids.iter().filter_map(|id| inputs.view.find(id, Depth::Metadata).found());
    let references = references::References::new(inputs);
    cascade::Cascade::for_preview(&references, seeds).all.iter().map(|removal| removal.object.id.clone()).collect()
}

/// Asks for what `why` and `delete` read even when nothing is being deleted, so that they can work from a snapshot.
pub fn ask_for_bodies(view: &View, packs: &Packs) {
    let rbac = [kinds::ROLE, kinds::ROLE_BINDING, kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING];
    let rules = &packs.deletion.references;
    for kind in &rbac {
        _ = view.list(kind, "", Depth::SelectedFields);
    }
    for kind in view.snapshot.kinds().filter(|kind| **kind != kinds::POD) {
        let is_read = rules.iter().any(|rule| any_matches(&rule.from, kind))
            || packs.deletion.prunes.iter().any(|rule| any_matches(&rule.kinds, kind));
        if is_read && view.snapshot.list(kind, "").any(|object| !object.finalizers.is_empty()) {
            _ = view.list(kind, "", Depth::SelectedFields);
        }
    }
    // Pods are too many to read everywhere, and matter only where they may hold a claim.
    for claim in view.snapshot.list(&kinds::PERSISTENT_VOLUME_CLAIM, "") {
        _ = view.list(&kinds::POD, &claim.id.namespace, Depth::SelectedFields);
    }
}
