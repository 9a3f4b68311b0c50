//! What a maintenance comes to.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;

use super::Action;
use super::owners::Maker;
use super::setting::Setting;
use super::trials::{Harm, Record};
use crate::admission::Webhook;
use crate::disruption::placement::Phase;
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

impl Outcome {
    pub(super) fn of(setting: &Setting, record: &Record) -> Outcome {
        let node = |position: usize| setting.cluster.nodes[position].object.id.clone();
        let mut outcome = Outcome {
            unseen: setting.unseen.borrow().clone(),
            was_given_up: record.was_given_up,
            ..Outcome::default()
        };
        if record.trials == 0 || record.was_given_up {
            return outcome;
        }
        outcome.displaced = record.displaced.len();
        outcome.losses = record.displaced.iter().filter_map(|pod| loss(setting, *pod)).collect();
        outcome.uncordoned = record.uncordoned.iter().copied().map(node).collect();
        outcome.eviction_webhooks.clone_from(&setting.needs.borrow().eviction_webhooks);
        outcome.doubt = record.drain.doubt(record);
        outcome.finishes = match record.drain.harm {
            Harm::None if outcome.unseen.is_empty() => Finishes::Yes,
            Harm::Total if outcome.doubt.is_none() => Finishes::No,
            _ => Finishes::Unknown,
        };
        if outcome.finishes == Finishes::No {
            let staying = record.stuck.iter().flat_map(|(_, pods)| pods);
            outcome.held = staying.map(|pod| setting.cluster.pods[*pod].object.id.clone()).collect();
            outcome.held.sort();
        }
        if setting.maintenance.action != Action::Lose {
            outcome.sticks_at = record.stuck.first().map(|(position, _)| node(*position));
            outcome
                .stakes
                .extend(record.holders.iter().map(|owner| Stake::Held(setting.owners.all[*owner].id.clone())));
        }
        outcome.sort_workloads(setting, record);
        outcome
    }

    fn sort_workloads(&mut self, setting: &Setting, record: &Record) {
        for (position, owner) in setting.owners.all.iter().enumerate().filter(|(_, owner)| owner.is_workload()) {
            let Some(entry) = record.owners.get(&position).filter(|entry| entry.is_concerned) else {
                let mut pods = owner.pods.iter().map(|pod| &setting.cluster.pods[*pod]);
                if owner.ready_before == 0
                    && pods.any(|pod| pod.phase != Phase::Finished && pod.object.deleted.is_none())
                {
                    self.already_down.insert(owner.id.clone());
                }
                continue;
            };
            let id = owner.id.clone();
            // A DaemonSet wants no pod on a node that is out.
            let is_expected = owner.maker == Maker::DaemonSet && !setting.maintenance.replaces;
            match entry.worst.harm {
                Harm::Total => {
                    self.stakes.insert(Stake::Down(id.clone()));
                    // The maintenance is not what takes down a workload that has no ready pod now.
                    let is_certain = entry.worst.doubt(record).is_none() && owner.ready_before > 0;
                    if is_certain {
                        self.down.insert(id)
                    } else {
                        self.at_risk.insert(id)
                    };
                }
                Harm::Short if !is_expected => {
                    self.stakes.insert(Stake::Short(id.clone()));
                    self.degraded.insert(id);
                }
                _ if entry.is_interrupted => drop(self.interrupted.insert(id)),
                _ => {}
            }
        }
    }
}

fn loss(setting: &Setting, pod: usize) -> Option<Loss> {
    let (mover, resident) = (setting.mover(pod), &setting.cluster.pods[pod]);
    let takes_disks = setting.maintenance.replaces || setting.maintenance.action == Action::Lose;
    let loss = Loss {
        pod: resident.object.id.clone(),
        is_replaced: setting.owners.of(pod).maker != Maker::Nobody,
        empty_dirs: mover.shape.empty_dirs.clone(),
        local_volumes: if takes_disks { mover.local_volumes.clone() } else { Vec::new() },
    };
    (!loss.is_replaced || !loss.empty_dirs.is_empty() || !loss.local_volumes.is_empty()).then_some(loss)
}
