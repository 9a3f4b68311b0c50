//! What deletions wait for, and an order of deletion that finishes. `docs/deleting.md` is the manual.
//!
//! | Module | Answers |
//! | --- | --- |
//! | `cascade`, `pruning` | What else goes when these objects go? |
//! | `references`, `effects` | Who names whom, according to the packs, and what does that mean for a deletion? |
//! | `controllers`, `evidence`, `rights` | Who clears this finalizer, and can it? |
//! | `waits`, `cause`, `why` | What does a deletion wait for, and is that for good? |
//! | `dependents`, `obstacles`, `order`, `teardown` | What must go first, and in which waves? |

mod attribution;
mod cascade;
mod cause;
mod controllers;
mod dependents;
mod edges;
mod effects;
mod evidence;
mod obstacles;
mod order;
mod pruning;
mod references;
mod rights;
mod start;
mod stranded;
mod teardown;
#[cfg(test)]
mod tests;
mod why;

use std::collections::{BTreeSet, HashSet};

use jiff::SignedDuration;

pub use attribution::Condition;
pub use cascade::{DeletedBy, is_container};
pub use cause::{BlockReason, Cause};
pub use dependents::{Dependent, ordered_kinds};
pub use edges::{Hold, Probes, Waits, unconfirmed};
pub use obstacles::{Obstacles, Purpose, Requester, obstacles};
pub use start::explain_start;
pub use stranded::{is_stranded, stranded};
pub use teardown::{Agreement, Denial, Departure, Refusal, Sweep, Teardown, TeardownRequest, Wave, WayOut};
pub use why::{Explanation, Question, Root, Verdict, explain, telling_causes};

use crate::graph::NodeId;
use crate::model::{Depth, ObjectRef, View, kinds};
use crate::packs::Packs;

/// What every analysis here works from.
#[derive(Clone, Copy)]
pub struct DeletionContext<'a> {
    pub view: &'a View<'a>,
    pub packs: &'a Packs,
    /// How long a deletion may take before it counts as stuck, where only time can tell.
    pub stuck_after: SignedDuration,
}

impl<'a> DeletionContext<'a> {
    fn ageless(view: &'a View<'a>, packs: &'a Packs) -> DeletionContext<'a> {
        DeletionContext { view, packs, stuck_after: SignedDuration::ZERO }
    }
}

/// The objects whose deletion is under way and stuck behind a broken webhook configuration, APIService, CRD, policy
/// binding or extension: those that it holds itself, and those that wait for them.
pub fn held_by<'a>(view: &'a View<'a>, packs: &'a Packs, cause: &ObjectRef) -> Vec<ObjectRef> {
    let waits = Waits::now(&DeletionContext::ageless(view, packs));
    let is_its = |each: &&Cause| each.trouble == BlockReason::Broken && each.culprit() == Some(cause);
    let causes: Vec<&Cause> = waits.causes.iter().filter(is_its).collect();
    let held = causes.iter().map(|each| each.held.id.clone());
    held.chain(waits.victims(&causes)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether the object's deletion is under way or will be, and nothing is seen or suspected to hold it, however young.
pub fn will_finish<'a>(view: &'a View<'a>, packs: &'a Packs, id: &ObjectRef) -> bool {
    struct Held(HashSet<NodeId>);
    let waits = Waits::now(&DeletionContext::ageless(view, packs));
    let held = view.shared(|| {
        let causes = waits.causes.iter().filter(|cause| cause.weight() > cause::Weight::Passing);
        let loops = waits.cycles.iter().flat_map(|cycle| &cycle.members).copied();
        let behind = waits.behind(causes.filter_map(|cause| waits.node(&cause.held.id)).chain(loops));
        Held(behind.into_iter().map(|(node, _)| node).collect())
    });
    waits.node(id).is_some_and(|node| !held.0.contains(&node))
}

/// Asks for what `why` and `delete` read even when nothing is being deleted, so that they can work from a snapshot.
pub fn ask_for_bodies(view: &View, packs: &Packs) {
    let rbac = [kinds::ROLE, kinds::ROLE_BINDING, kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING];
    let rules = &packs.deletion.references;
    let is_read = |kind| rules.iter().any(|rule| crate::packs::deletion::any_matches(&rule.from, kind));
    // Pods are too many to read for the sake of their claims.
    let has_finalizers = |kind| view.snapshot.list(kind, "").any(|object| !object.finalizers.is_empty());
    let referring =
        view.snapshot.kinds().filter(|kind| **kind != kinds::POD && is_read(*kind) && has_finalizers(*kind));
    rbac.iter().chain(referring).for_each(|kind| _ = view.list(kind, "", Depth::SelectedFields));
}
