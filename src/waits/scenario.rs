//! What the model is asked about, and what it works from.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::startup::RegistryHost;
use super::subject::Subject;
use crate::model::{ObjectRef, Text, View};
use crate::packs::Packs;

/// What is supposed to happen to the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scenario {
    /// Nothing: what is being deleted or is down waits for what it does, and what works waits for nothing.
    Now,
    /// These objects are deleted too, all at once.
    Deleted(Vec<ObjectRef>),
    /// Every pod is lost, with the images on the nodes. All other objects stay, and the control plane restarts.
    ColdStart,
    /// Some nodes are drained or lost, while the rest of the cluster runs.
    Maintenance(Maintenance),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// `kubectl drain`: every node is cordoned, and then each is emptied in turn.
    Drain,
    /// Each node is cordoned only when its turn comes, and a drain that sticks ends the whole.
    DrainOneByOne,
    /// The power is cut.
    Lose,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Maintenance {
    pub action: Action,
    /// In the order in which they are drained.
    pub nodes: Vec<Text>,
    /// Whether each comes back empty, with the same labels and taints.
    pub replaces: bool,
}

/// Where the graph grows from. It holds only what these wait for, directly or not.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// All that the scenario concerns.
    Everywhere,
    /// Only the workloads and webhooks among these objects, or in these namespaces, when a cold start is supposed.
    Around {
        objects: &'a BTreeSet<ObjectRef>,
        namespaces: &'a BTreeSet<Text>,
    },
    At(&'a [Subject]),
}

/// What the server said to a dry run of each object's next write: `None` if it accepted it.
pub type Probes = BTreeMap<ObjectRef, Option<String>>;

static NO_PROBES: Probes = Probes::new();

/// What every analysis here works from.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub view: &'a View<'a>,
    pub packs: &'a Packs,
    /// The registries that the user has tied to Services.
    pub registries: &'a [RegistryHost],
    /// How long a deletion may take before it counts as stuck, where only time can tell.
    pub stuck_after: SignedDuration,
    pub probes: &'a Probes,
}

/// The shortest time that has been compared with a `stuck_after`.
#[derive(Default)]
struct ShortestWait(Cell<Option<SignedDuration>>);

impl<'a> Inputs<'a> {
    /// Whether a wait is as long as `stuck_after`. Sources of edges compare only through this, so that two limits
    /// which no wait lies between can share one model.
    pub fn has_lasted(&self, wait: SignedDuration) -> bool {
        let shortest = &self.view.shared(ShortestWait::default).0;
        shortest.set(Some(shortest.get().map_or(wait, |shortest| shortest.min(wait))));
        wait >= self.stuck_after
    }

    /// Whether every wait that was judged so far would have fared the same under this limit and under the other.
    pub(super) fn has_judged_as(&self, other: SignedDuration) -> bool {
        self.view.shared(ShortestWait::default).0.get().is_none_or(|wait| wait > self.stuck_after.max(other))
    }

    /// With nothing from the user, so that a deletion of any age counts as overdue.
    pub fn new(view: &'a View<'a>, packs: &'a Packs) -> Inputs<'a> {
        Inputs { view, packs, registries: &[], stuck_after: SignedDuration::ZERO, probes: &NO_PROBES }
    }
}
