//! What a maintenance comes to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use crate::admission::Webhook;
use crate::graph::Node;
use crate::kinds::Limit;
use crate::model::{Assumption, GroupKind, ObjectRef, Text};
use crate::waits::startup::Interception;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Finishes {
    Yes,
    No,
    #[default]
    Unknown,
}

/// What goes wrong for one workload, or may.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stake {
    /// One of its pods holds a drain.
    Held(ObjectRef),
    Down(ObjectRef),
    Short(ObjectRef),
}

/// Something whose change may end a wait.
#[derive(Clone, Debug)]
pub enum Lever {
    /// A budget, with what it asks for and the number of pods that it expects.
    Budget(ObjectRef, Limit, i64),
    /// An object that is only in the way.
    Removal(ObjectRef),
    /// One more pod of this workload, like this one.
    Replica { workload: ObjectRef, like: ObjectRef },
    /// One more node, like this one.
    SpareNode(ObjectRef),
    /// A webhook on a write in this namespace, and the write itself if it is part of a start.
    Exemption(Arc<Webhook>, Text, Option<Interception>),
    /// A lost node, whose deletion frees its pods.
    LostNode,
}

/// What goes for good with a pod.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    pub pod: ObjectRef,
    /// False if nothing would create it again.
    pub is_replaced: bool,
    pub empty_dirs: Vec<Text>,
    /// Those on the disks of a node that is lost or replaced.
    pub local_volumes: Vec<ObjectRef>,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub finishes: Finishes,
    /// What it would take for the drain to stick, if that is not certain.
    pub doubt: Option<Assumption>,
    /// The first node whose drain does not finish, or may not.
    pub sticks_at: Option<ObjectRef>,
    pub held: Vec<ObjectRef>,
    pub down: BTreeSet<ObjectRef>,
    pub at_risk: BTreeSet<ObjectRef>,
    pub degraded: BTreeSet<ObjectRef>,
    pub interrupted: BTreeSet<ObjectRef>,
    /// Those that have no ready pod now, and no pod on the nodes.
    pub already_down: BTreeSet<ObjectRef>,
    pub displaced: usize,
    pub losses: Vec<Loss>,
    /// The nodes whose cordon admission refuses.
    pub uncordoned: Vec<ObjectRef>,
    /// The webhooks that see evictions. They are taken to allow them while they answer.
    pub eviction_webhooks: BTreeSet<Text>,
    pub unseen: BTreeSet<GroupKind>,
    /// Whether it was too large to play through.
    pub was_given_up: bool,
    pub stakes: BTreeSet<Stake>,
    /// For nodes of the graph.
    pub stake_at: HashMap<Node, Stake>,
    pub levers_at: HashMap<Node, Vec<Lever>>,
}
