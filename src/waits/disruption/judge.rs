//! From what the trials recorded to the [`Outcome`].

use super::outcome::{Finishes, Loss, Outcome, Stake};
use super::owners::Maker;
use super::setting::Setting;
use super::trials::{Harm, Record};
use crate::waits::scenario::Action;

impl Outcome {
    pub(super) fn of(setting: &Setting, record: &Record) -> Outcome {
        let node = |position: usize| setting.cluster.nodes[position].object.id.clone();
        let mut outcome = Outcome {
            unseen: &*setting.unseen.borrow() | &setting.view.unread_kinds(),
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
                if owner.ready_before == 0 && setting.count_active(&owner.pods) > 0 {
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
