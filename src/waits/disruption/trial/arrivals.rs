//! The way of a new pod: created, placed, and ready.

use std::rc::Rc;

use super::dice::Dice;
use super::{Exit, Life, Moment, Trial, Why};
use crate::disruption::placement::{NewPod, Obstacle, Outlook};
use crate::waits::disruption::doubt::Doubt;
use crate::waits::disruption::movers::{SlowWebhook, Successor, ordinal_of};
use crate::waits::disruption::needs::{Need, Stage};
use crate::waits::disruption::owners::{Maker, is_ready};

/// Like the scheduler, a trial chooses among the first nodes that fit, and not among all.
const MAX_CHOICES: usize = 8;
const MAX_PREEMPTION_CANDIDATES: usize = 100;

impl Trial<'_, '_> {
    /// A controller that does not wait for the old pod to go may get its new one past that pod's webhook.
    pub(super) fn race_old_pods(&mut self) {
        for pod in self.lingering.clone() {
            let has_no_grace = self.slots[pod].old.is_some_and(|(_, exit)| exit == Exit::Finalizing);
            if has_no_grace && self.setting.mover(pod).finalizers.is_empty() {
                self.remove_old(pod);
            }
        }
        if !self.lingering.is_empty() {
            for pod in self.waiting.clone() {
                // One that fails now is tried again later, and its reason is noted then.
                if self.slots[pod].life == Life::Absent && self.create(pod, Moment::JustAfter).is_ok() {
                    self.race_to_node(pod);
                }
            }
        }
        for pod in self.lingering.clone() {
            self.stop_early(pod);
        }
        self.stop_lingering();
    }

    fn race_to_node(&mut self, pod: usize) {
        let Some(successor) = &self.setting.mover(pod).shape.successor else { return };
        let needs: Vec<&Rc<Need>> = successor.needs.iter().filter(|need| need.stage == Stage::Binding).collect();
        if !needs.is_empty() && self.pass(needs, Moment::JustAfter).is_ok() && self.place(pod).is_ok() {
            self.slots[pod].stage = Stage::Start;
        }
    }

    /// A new pod that its Service never lists is ready for its budget, so it is counted out only at the very end.
    pub(super) fn discount_unlisted_pods(&mut self) {
        let mut unlisted: Vec<(usize, Why)> = Vec::new();
        for pod in self.displaced.clone() {
            if self.slots[pod].life == Life::Ready
                && let Some(successor) = &self.setting.mover(pod).shape.successor
                && let Err(why) = self.pass_later(&successor.listing)
                && !self.supposes(Doubt::UnlistedPodIsOfUse)
            {
                unlisted.push((pod, why));
            }
        }
        for (pod, why) in unlisted {
            self.set_life(pod, Life::Unready);
            self.why_new.insert(pod, why);
        }
    }

    /// Takes each new pod one step on, if it can.
    pub(super) fn advance_arrivals(&mut self, may_start: bool) -> bool {
        let mut has_changed = false;
        let mut waiting = std::mem::take(&mut self.waiting);
        self.dice.shuffle(&mut waiting);
        self.work += 4 * waiting.len() as u64;
        for pod in waiting {
            let step = match self.slots[pod].life {
                Life::Absent => Some(self.create(pod, Moment::Later)),
                Life::Unplaced => Some(self.place(pod)),
                Life::Starting if may_start => Some(self.start(pod)),
                _ => None,
            };
            match step {
                Some(Ok(())) => {
                    self.why_new.remove(&pod);
                    has_changed = true;
                }
                Some(Err(why)) => drop(self.why_new.insert(pod, why)),
                None => {}
            }
            if matches!(self.slots[pod].life, Life::Absent | Life::Unplaced | Life::Starting) {
                self.waiting.push(pod);
            } else {
                self.slots[pod].is_waiting = false;
            }
        }
        has_changed
    }

    fn create(&mut self, pod: usize, moment: Moment) -> Result<(), Why> {
        let (mover, owner) = (self.setting.mover(pod), self.setting.owners.of(pod));
        let successor = mover.shape.successor.as_ref().ok_or(Why::NotReplaced)?;
        let is_in_the_way = match self.slots[pod].old {
            None => false,
            Some((_, Exit::Unnoticed)) => true,
            Some((_, Exit::Stopping)) if successor.waits_for_stop => true,
            Some(_) => owner.maker == Maker::StatefulSet,
        };
        if is_in_the_way {
            return Err(Why::OldPodRemains);
        }
        if let Some(turn) = successor.turn {
            let is_earlier = |other: usize| ordinal_of(&self.setting.cluster.pods[other].object.id) < Some(turn);
            let mut unready = owner.pods.iter().filter(|other| self.slots[**other].life != Life::Ready);
            if let Some(earlier) = unready.find(|other| is_earlier(**other)) {
                return Err(Why::OutOfTurn(*earlier));
            }
        }
        self.pass(successor.needs.iter().filter(|need| need.stage == Stage::Creation), moment).map_err(Why::Unmet)?;
        self.outwait_slow_webhooks(successor, moment)?;
        if successor.doubt.is_some_and(|doubt| !self.supposes(doubt)) {
            return Err(Why::NotReplaced);
        }
        self.change_tallies(pod, |tally| tally.add(&mover.scale));
        self.listed.retain(|(_, listed)| *listed != pod);
        self.slots[pod].is_new = true;
        self.slots[pod].stage = Stage::Binding;
        self.set_life(pod, Life::Unplaced);
        Ok(())
    }

    fn outwait_slow_webhooks(&mut self, successor: &Successor, moment: Moment) -> Result<(), Why> {
        let mut silent: Vec<&SlowWebhook> = successor.slow_webhooks.iter().collect();
        silent.retain(|webhook| self.pass(&webhook.answer, moment).is_err());
        if SlowWebhook::are_too_slow(silent.iter().copied()) && !self.supposes(Doubt::CallsFailAtOnce) {
            return Err(Why::SlowWebhooks(silent.iter().map(|webhook| webhook.name.clone()).collect()));
        }
        Ok(())
    }

    fn place(&mut self, pod: usize) -> Result<(), Why> {
        let setting = self.setting;
        let mover = setting.mover(pod);
        let (Some(successor), Some(new)) = (&mover.shape.successor, &mover.placement) else {
            return Err(Why::NotReplaced);
        };
        if setting.owners.of(pod).maker == Maker::DaemonSet {
            let home = setting.cluster.pods[pod].node.ok_or(Why::FitsNowhere)?;
            if self.layout.nodes[home].is_down {
                return Err(Why::NodeDown(home));
            }
            self.bind(pod, new, Some(home));
            return Ok(());
        }
        if successor.is_unmodelled && !self.supposes(Doubt::UnmodelledPlacementWorks) {
            return Err(Why::FitsNowhere);
        }
        let state = match successor.outlook {
            Outlook::Room => self.openings,
            Outlook::Namespace => self.openings + self.changes_by_namespace[setting.owners.namespace_of[pod]],
            Outlook::Everything => self.changes,
        };
        if self.misfits.get(&Rc::as_ptr(new)) == Some(&state) {
            return Err(Why::FitsNowhere);
        }
        let shuns_fresh = mover.names_its_node && !self.fresh.is_empty() && !self.supposes(Doubt::NodeKeepsItsName);
        if let Some(node) = self.choose_node(new, shuns_fresh).or_else(|| self.preempt(new)) {
            self.bind(pod, new, Some(node));
        } else if (successor.is_unmodelled && self.has_open_candidate(new))
            || (successor.may_ask_for_less && self.has_open_candidate(new) && self.supposes(Doubt::NewPodAsksForLess))
            || (!mover.names_its_node && self.is_given_a_node(new))
        {
            self.bind(pod, new, None);
        } else {
            self.misfits.insert(Rc::as_ptr(new), state);
            return Err(Why::FitsNowhere);
        }
        Ok(())
    }

    /// `None` for a node that the cluster does not have yet.
    fn bind(&mut self, pod: usize, new: &NewPod, node: Option<usize>) {
        if let Some(node) = node {
            self.layout.place(pod, new, node);
            self.note_move(pod);
        }
        self.set_life(pod, Life::Starting);
    }

    /// The scheduler's scores cannot be foreseen, so trials differ in how they choose: the emptiest node, the fullest,
    /// always the same one, or any.
    fn choose_node(&mut self, new: &NewPod, shuns_fresh: bool) -> Option<usize> {
        let (candidates, seed) = (new.candidates(), self.dice.seed);
        let first = match seed % 6 {
            2 => (Dice::rank(seed, 0) % candidates.len().max(1) as u64) as usize,
            _ => self.dice.below(candidates.len()),
        };
        let fit = self.layout.fit(new);
        if fit.is_kept_out_by_spread() {
            // That has looked at some nodes too, though only at their state.
            self.work += candidates.len() as u64 / 8;
            return None;
        }
        let mut choices: Vec<usize> = Vec::new();
        for node in candidates[first..].iter().chain(&candidates[..first]) {
            self.work += 1;
            if fit.allows(*node) && !(shuns_fresh && self.fresh.contains(node)) {
                choices.push(*node);
                if choices.len() == MAX_CHOICES {
                    break;
                }
            }
        }
        match seed % 6 {
            0 => choices.into_iter().max_by_key(|node| self.layout.room_left(new, *node)),
            1 => choices.into_iter().min_by_key(|node| self.layout.room_left(new, *node)),
            2 => choices.first().copied(),
            _ => choices.get(self.dice.below(choices.len())).copied(),
        }
    }

    /// Makes room at the cost of pods of lower priority, whatever their budgets say.
    fn preempt(&mut self, new: &NewPod) -> Option<usize> {
        if !new.may_preempt_in(&self.setting.cluster) {
            return None;
        }
        let fit = self.layout.fit(new);
        let mut nodes: Vec<usize> = new.candidates().to_vec();
        nodes.retain(|node| fit.obstacle(*node).is_some_and(|obstacle| obstacle.is_other_pods()));
        self.dice.shuffle(&mut nodes);
        let seed = self.dice.seed;
        for node in nodes.into_iter().take(MAX_PREEMPTION_CANDIDATES) {
            self.work += 100;
            let Some(victims) = self.layout.victims(new, node, |pod| Dice::rank(seed, pod as u64)) else { continue };
            if !self.supposes(Doubt::SchedulerPreempts) {
                return None;
            }
            for victim in victims {
                self.displace(victim, node, Exit::Stopping);
                self.release(victim, node);
            }
            self.stop_lingering();
            return Some(node);
        }
        None
    }

    /// Another scheduler may heed less than the default one does, but it has no use for a node that is out.
    fn has_open_candidate(&self, new: &NewPod) -> bool {
        let fit = self.layout.fit(new);
        new.candidates().iter().any(|node| fit.obstacle(*node).is_some_and(|obstacle| obstacle.is_other_pods()))
    }

    /// An autoscaler copies a node that it has, so one of those must suit the pod but for its state and its pods.
    fn is_given_a_node(&mut self, new: &NewPod) -> bool {
        if !self.setting.has_autoscaler() {
            return false;
        }
        let fit = self.layout.fit(new);
        let could_suit = new.candidates().iter().any(|node| !matches!(fit.obstacle(*node), Some(Obstacle::Volume(_))));
        could_suit && self.supposes(Doubt::AutoscalerAddsNode)
    }

    fn start(&mut self, pod: usize) -> Result<(), Why> {
        let setting = self.setting;
        let (mover, resident) = (setting.mover(pod), &setting.cluster.pods[pod]);
        let node = self.layout.node_of(pod);
        if let Some(node) = node.filter(|node| self.layout.nodes[*node].is_down) {
            return Err(Why::NodeDown(node));
        }
        for volume in &mover.exclusive_volumes {
            let is_in_the_way = |other: Option<usize>| other.is_some() && (volume.is_for_one_pod || other != node);
            for &user in &volume.users {
                let runs = user != pod && matches!(self.slots[user].life, Life::Ready | Life::Unready);
                let holding = self.slots[user].old.filter(|(_, exit)| matches!(exit, Exit::Unnoticed | Exit::Stopping));
                if (runs && is_in_the_way(self.layout.node_of(user))) || is_in_the_way(holding.map(|(from, _)| from)) {
                    return Err(Why::VolumeInUse(volume.claim.clone(), user));
                }
            }
        }
        let needs = mover.shape.successor.iter().flat_map(|successor| &successor.needs);
        let stage = self.slots[pod].stage;
        self.pass(needs.filter(|need| need.stage >= stage), Moment::Later).map_err(Why::Unmet)?;

        let had_working_node = resident.node.is_some_and(|node| !setting.cluster.nodes[node].state.is_down);
        let was_in_trouble = !is_ready(resident) && had_working_node && resident.object.deleted.is_none();
        if (was_in_trouble || !self.slots[pod].is_new) && !self.supposes(Doubt::UnreadyPodRecovers) {
            self.set_life(pod, Life::Unready);
            return Err(Why::StaysUnready);
        }
        self.set_life(pod, Life::Ready);
        Ok(())
    }
}
