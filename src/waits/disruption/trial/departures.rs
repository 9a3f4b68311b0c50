//! The way of an old pod: evicted or lost, stopped, deleted, and gone.

use super::{Exit, Life, Moment, Trial, Why};
use crate::disruption::budget::{Eviction, PodState};
use crate::model::Object;
use crate::waits::disruption::doubt::Doubt;
use crate::waits::disruption::movers::FinalizerRemoval;
use crate::waits::disruption::needs::Gate;
use crate::waits::disruption::owners::Maker;

impl Trial<'_, '_> {
    /// Admission comes first, and then the budgets.
    pub(super) fn evict(&mut self, pod: usize, node: usize) -> Result<(), Why> {
        let mover = self.setting.mover(pod);
        self.pass(&mover.shape.eviction, Moment::WithEvictions).map_err(Why::Unmet)?;
        let state = match self.slots[pod].life {
            Life::Ready => PodState::Ready,
            Life::Unready => PodState::Unready,
            _ => PodState::Exempt,
        };
        match mover.budgets[..] {
            _ if state == PodState::Exempt => {}
            [] => {}
            [only] if !self.is_allowed_by(only, pod, state) => return Err(Why::Budget(only)),
            [_] if state == PodState::Unready => {}
            [only] => self.pass(&self.setting.budget_gate(only), Moment::WithEvictions).map_err(Why::Unmet)?,
            [first, second, ..] => return Err(Why::TwoBudgets(first, second)),
        }
        let has_ended = self.slots[pod].life == Life::Over;
        self.displace(pod, node, if has_ended || mover.shape.goes_at_once { Exit::Finalizing } else { Exit::Stopping });
        Ok(())
    }

    fn is_allowed_by(&mut self, budget: usize, pod: usize, state: PodState) -> bool {
        let owner = self.setting.owners.of(pod);
        let workload = self.setting.view.snapshot.get(&owner.id);
        let has_operator = owner.maker == Maker::Unknown || workload.is_some_and(|object| has_custom_owner(object));
        let may_have_failed = state == PodState::Ready && self.setting.fails_unexplained(budget);
        let tally = self.tally(budget);
        // A budget that waits for a replacement is doing its job. One that never allows anything may be a signal.
        let is_for_good = tally.counts().is_ok_and(|counts| counts.desired >= counts.expected);
        let is_managed = has_operator || has_custom_owner(&tally.budget.object);
        match tally.eviction(state) {
            Eviction::Allowed => !may_have_failed || self.supposes(Doubt::UnknownBudgetAllows),
            Eviction::Refused => is_for_good && is_managed && self.supposes(Doubt::OperatorLiftsBudget),
            Eviction::Unknown => self.supposes(Doubt::UnknownBudgetAllows),
        }
    }

    /// The pod at this position becomes the old one.
    pub(super) fn displace(&mut self, pod: usize, node: usize, exit: Exit) {
        let setting = self.setting;
        let life = self.slots[pod].life;
        if self.slots[pod].old.is_some() {
            self.remove_old(pod);
        }
        if life != Life::Over {
            self.displaced.push(pod);
            self.concerned.insert(setting.owners.of_pod[pod]);
            let is_replaced = setting.mover(pod).shape.successor.is_some();
            self.set_life(pod, if is_replaced { Life::Absent } else { Life::Over });
            if !is_replaced {
                self.why_new.insert(pod, Why::NotReplaced);
            }
        }
        if life == Life::Ready {
            self.slots[pod].lingers = true;
            self.lingering.push(pod);
        }
        if exit != Exit::Unnoticed {
            self.layout.terminate(pod);
        }
        self.note_move(pod);
        self.begin_exit(pod, node, exit);
    }

    pub(super) fn begin_exit(&mut self, pod: usize, node: usize, exit: Exit) {
        self.slots[pod].old = Some((node, exit));
        self.why_old.remove(&pod);
        self.leaving.push(pod);
    }

    /// A pod that ends at once may have that reported through a backend that was evicted with it, but never through
    /// itself. Its DELETE comes later.
    pub(super) fn stop_early(&mut self, pod: usize) {
        let gate = &self.setting.mover(pod).shape.stop;
        let Some((node, Exit::Stopping)) = self.slots[pod].old else { return };
        if gate.is_empty() || self.layout.nodes[node].is_down {
            return;
        }
        self.slots[pod].lingers = false;
        if self.pass(gate, Moment::JustAfter).is_ok() {
            self.release(pod, node);
            self.slots[pod].old = Some((node, Exit::Stopped));
        }
    }

    pub(super) fn stop_lingering(&mut self) {
        for pod in self.lingering.drain(..) {
            self.slots[pod].lingers = false;
        }
    }

    /// Takes each old pod one step on, if it can.
    pub(super) fn advance_departures(&mut self) -> bool {
        let mut has_changed = false;
        let leaving = std::mem::take(&mut self.leaving);
        self.work += leaving.len() as u64;
        for pod in leaving {
            let Some((node, exit)) = self.slots[pod].old else { continue };
            match self.next_exit(pod, node, exit) {
                Ok(Some(next)) => {
                    self.slots[pod].old = Some((node, next));
                    self.leaving.push(pod);
                    has_changed = true;
                }
                Ok(None) => {
                    self.remove_old(pod);
                    has_changed = true;
                }
                Err(why) => {
                    self.why_old.insert(pod, why);
                    self.leaving.push(pod);
                }
            }
        }
        has_changed
    }

    /// `None` once it is gone.
    fn next_exit(&mut self, pod: usize, node: usize, exit: Exit) -> Result<Option<Exit>, Why> {
        let mover = self.setting.mover(pod);
        let is_collected = self.fresh.contains(&node);
        match exit {
            Exit::Unnoticed if !is_collected => self.notice(pod, node).map(Some),
            Exit::Stopping if self.layout.nodes[node].is_down && !is_collected => Err(Why::NodeDown(node)),
            Exit::Unnoticed | Exit::Stopping => {
                self.pass_later(&mover.shape.stop)?;
                if exit == Exit::Unnoticed {
                    self.layout.terminate(pod);
                }
                self.release(pod, node);
                Ok(Some(Exit::Stopped))
            }
            Exit::Stopped => self.pass_later(&mover.shape.deletion).map(|()| Some(Exit::Finalizing)),
            // A replacement is taken to get the same finalizers.
            Exit::Finalizing => {
                for finalizer in &mover.finalizers {
                    self.pass_later(&finalizer.needs)?;
                    let is_removed = match finalizer.removal {
                        FinalizerRemoval::Certain => true,
                        FinalizerRemoval::Doubtful => self.supposes(Doubt::FinalizerIsRemoved),
                        FinalizerRemoval::Never => false,
                    };
                    if !is_removed {
                        return Err(Why::Finalizer(finalizer.name.clone()));
                    }
                }
                Ok(None)
            }
        }
    }

    /// The node controller taints a lost node, marks its pods, and deletes them.
    fn notice(&mut self, pod: usize, node: usize) -> Result<Exit, Why> {
        let (shape, gates) = (&self.setting.mover(pod).shape, self.gates);
        if shape.stays_on_lost_node {
            return Err(Why::ToleratesLoss);
        }
        if gates.spared.contains(&node) && !self.supposes(Doubt::NodeControllerEvicts) {
            return Err(Why::EvictionsStopped);
        }
        for gate in [&gates.marking[&node], &shape.stop, &shape.deletion] {
            self.pass_later(gate)?;
        }
        self.layout.terminate(pod);
        self.note_move(pod);
        Ok(if shape.goes_at_once { Exit::Finalizing } else { Exit::Stopping })
    }

    pub(super) fn pass_later(&mut self, gate: &Gate) -> Result<(), Why> {
        self.pass(gate, Moment::Later).map_err(Why::Unmet)
    }

    pub(super) fn release(&mut self, pod: usize, node: usize) {
        self.layout.release(pod);
        self.note_move(pod);
        let state = self.layout.nodes[node];
        if !state.is_cordoned && !state.is_down {
            self.openings += 1;
        }
    }

    pub(super) fn remove_old(&mut self, pod: usize) {
        let Some((node, _)) = self.slots[pod].old.take() else { return };
        self.release(pod, node);
        self.why_old.remove(&pod);
        let scale = &self.setting.mover(pod).scale;
        self.change_tallies(pod, |tally| tally.remove(scale));
    }
}

/// The groups of Kubernetes' own workloads have no dot.
fn has_custom_owner(object: &Object) -> bool {
    object.owners.iter().any(|owner| owner.api_version.contains('.'))
}
