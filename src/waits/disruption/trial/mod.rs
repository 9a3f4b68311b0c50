//! One way in which a maintenance can go. There is no clock: whatever can happen does, until nothing more can.
//!
//! A trial never decides a [`Doubt`] by itself. It is told which ones go badly, and notes those that came up.

mod arrivals;
mod departures;
mod dice;
mod procedure;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::doubt::Doubt;
use super::needs::{End, Gate, Need, Stage};
use super::owners::{Maker, is_ready};
use super::setting::Setting;
use crate::disruption::budget::Tally;
use crate::disruption::placement::{Layout, NewPod, Phase};
use crate::model::Text;
use dice::Dice;
pub use procedure::NodeGates;

/// The newest pod at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// It has yet to be created.
    Absent,
    Unplaced,
    /// It has a node, and is Pending there.
    Starting,
    Unready,
    Ready,
    /// There is none, and none is wanted.
    Over,
}

/// How far the pod before it has got on its way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Its node is lost, and no controller has acted on that.
    Unnoticed,
    Stopping,
    Stopped,
    Finalizing,
}

/// Why a pod does not go, or its successor does not become ready.
#[derive(Clone)]
pub enum Why {
    Unmet(Rc<Need>),
    /// kubectl refuses it, and so leaves the whole node alone.
    NoController,
    /// These are positions among the setting's tallies.
    Budget(usize),
    TwoBudgets(usize, usize),
    Finalizer(Text),
    NodeDown(usize),
    ToleratesLoss,
    EvictionsStopped,
    NotReplaced,
    OldPodRemains,
    /// The pod of a lower ordinal that is not ready.
    OutOfTurn(usize),
    SlowWebhooks(Vec<Text>),
    FitsNowhere,
    /// A claim, and the pod that still has its volume.
    VolumeInUse(Text, usize),
    StaysUnready,
}

#[derive(Clone)]
pub struct Slot {
    pub life: Life,
    /// The node of the old pod, and how far that has got.
    old: Option<(usize, Exit)>,
    is_new: bool,
    /// The first stage whose needs it has yet to get past.
    stage: Stage,
    /// Whether the old pod has only just been evicted, and may still answer.
    lingers: bool,
    is_waiting: bool,
}

/// When a gate is tested, which decides whether pods that have just been evicted still answer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    /// kubectl sends a node's evictions together.
    WithEvictions,
    JustAfter,
    Later,
}

#[derive(Clone)]
pub struct Trial<'s, 'a> {
    setting: &'s Setting<'a>,
    gates: &'s NodeGates,
    dice: Dice,
    goes_badly: BTreeSet<Doubt>,
    pub doubts_met: BTreeSet<Doubt>,
    /// Counts the tests of pods and nodes, so that the number of trials can be fitted to their cost.
    pub work: u64,

    pub layout: Layout,
    pub slots: Vec<Slot>,
    /// For each owner that has been touched, how many of its pods are ready.
    pub ready: BTreeMap<usize, usize>,
    /// The owners that have been without a ready pod, and those that had a pod on the nodes or lost one.
    pub went_dark: HashSet<usize>,
    pub concerned: HashSet<usize>,
    pub tallies: HashMap<usize, Tally>,
    pub why_old: HashMap<usize, Why>,
    pub why_new: HashMap<usize, Why>,
    /// The pods that were evicted or lost.
    pub displaced: Vec<usize>,
    /// Each node whose drain does not finish, with the pods that stay on it.
    pub stuck: Vec<(usize, Vec<usize>)>,
    pub uncordoned: Vec<usize>,
    /// Why fresh nodes do not join, and why a pool's new pods do not become endpoints.
    pub why_not_joined: Option<Rc<Need>>,
    pub why_unlisted: HashMap<usize, Rc<Need>>,

    leaving: Vec<usize>,
    waiting: Vec<usize>,
    lingering: Vec<usize>,
    joining: Vec<usize>,
    fresh: HashSet<usize>,
    /// The new pods that have become endpoints of a pool whose listing can fail.
    listed: HashSet<(usize, usize)>,
    /// For each pool, where in it a ready pod was last found.
    hints: HashMap<usize, usize>,
    /// Counts all changes to the layout, and those that make room. A pod that did not fit is tried again only after one.
    changes: u64,
    openings: u64,
    changes_by_namespace: Vec<u64>,
    misfits: HashMap<*const NewPod, u64>,
}

impl<'s, 'a> Trial<'s, 'a> {
    /// The cluster as it is, to be copied for each trial.
    pub fn before(setting: &'s Setting<'a>, gates: &'s NodeGates) -> Trial<'s, 'a> {
        let slot = |life: Life| Slot {
            life,
            old: None,
            is_new: false,
            stage: Stage::Binding,
            lingers: false,
            is_waiting: false,
        };
        let lives = setting.cluster.pods.iter().map(|pod| match pod.phase {
            Phase::Finished => Life::Over,
            _ if is_ready(pod) => Life::Ready,
            _ if !pod.is_scheduled => Life::Unplaced,
            Phase::Pending => Life::Starting,
            _ => Life::Unready,
        });
        let mut trial = Trial {
            setting,
            gates,
            dice: Dice::new(0),
            goes_badly: BTreeSet::new(),
            doubts_met: BTreeSet::new(),
            work: 0,
            layout: Layout::now(&setting.cluster),
            slots: lives.map(slot).collect(),
            ready: BTreeMap::new(),
            went_dark: HashSet::new(),
            concerned: HashSet::new(),
            tallies: HashMap::new(),
            why_old: HashMap::new(),
            why_new: HashMap::new(),
            displaced: Vec::new(),
            stuck: Vec::new(),
            uncordoned: Vec::new(),
            why_not_joined: None,
            why_unlisted: HashMap::new(),
            leaving: Vec::new(),
            waiting: Vec::new(),
            lingering: Vec::new(),
            joining: Vec::new(),
            fresh: HashSet::new(),
            listed: HashSet::new(),
            hints: HashMap::new(),
            changes: 0,
            openings: 0,
            changes_by_namespace: vec![0; setting.owners.namespace_of.last().map_or(0, |last| last + 1)],
            misfits: HashMap::new(),
        };
        for pod in 0..trial.slots.len() {
            trial.take_up(pod);
        }
        trial
    }

    /// Pods that are coming or going already take part from the start.
    fn take_up(&mut self, pod: usize) {
        let resident = &self.setting.cluster.pods[pod];
        let maker = self.setting.owners.of(pod).maker;
        if resident.object.deleted.is_some() {
            // Other controllers have made its successor already.
            let successor = || self.setting.mover(pod).shape.successor.as_ref();
            let is_awaited = match maker {
                Maker::StatefulSet => successor().is_some(),
                Maker::Job => resident.phase != Phase::Finished && successor().is_some_and(|next| next.waits_for_stop),
                _ => false,
            };
            self.set_life(pod, if is_awaited { Life::Absent } else { Life::Over });
            if let Some(node) = resident.node {
                self.begin_exit(
                    pod,
                    node,
                    if resident.phase == Phase::Finished { Exit::Stopped } else { Exit::Stopping },
                );
            }
        } else if let life @ (Life::Unplaced | Life::Starting) = self.slots[pod].life
            && maker != Maker::DaemonSet
            && let Some(placement) = &self.setting.mover(pod).placement
        {
            // One that fits nowhere needs no other explanation. A pod or a node from a manifest has had no chance yet.
            let fit = self.layout.fit(placement);
            let mut stored_nodes =
                placement.candidates().iter().filter(|node| self.setting.cluster.nodes[**node].object.from_server);
            let is_explained = life == Life::Unplaced && stored_nodes.all(|node| !fit.allows(*node));
            self.slots[pod].is_new = is_explained || !resident.object.from_server;
            if !resident.object.from_server {
                self.slots[pod].stage = Stage::Creation;
            }
            self.set_life(pod, life);
        }
    }

    pub fn play(&self, seed: u64, goes_badly: BTreeSet<Doubt>) -> Trial<'s, 'a> {
        let mut trial = Trial { dice: Dice::new(seed), goes_badly, ..self.clone() };
        trial.work = (trial.slots.len() / 2) as u64;
        trial.follow_procedure();
        trial.discount_unlisted_pods();
        trial
    }

    /// Whether the doubt goes well in this trial.
    fn supposes(&mut self, doubt: Doubt) -> bool {
        self.doubts_met.insert(doubt);
        !self.goes_badly.contains(&doubt)
    }

    fn note_move(&mut self, pod: usize) {
        self.changes += 1;
        self.changes_by_namespace[self.setting.owners.namespace_of[pod]] += 1;
    }

    fn set_life(&mut self, pod: usize, life: Life) {
        let before = std::mem::replace(&mut self.slots[pod].life, life);
        let owner = self.setting.owners.of_pod[pod];
        let ready = self.ready.entry(owner).or_insert(self.setting.owners.all[owner].ready_before);
        if before == Life::Ready && life != Life::Ready {
            *ready -= 1;
            if *ready == 0 {
                self.went_dark.insert(owner);
            }
            self.change_tallies(pod, |tally| tally.healthy -= 1);
        } else if before != Life::Ready && life == Life::Ready {
            *ready += 1;
            self.change_tallies(pod, |tally| tally.healthy += 1);
        }
        if matches!(life, Life::Absent | Life::Unplaced | Life::Starting) && !self.slots[pod].is_waiting {
            self.slots[pod].is_waiting = true;
            self.waiting.push(pod);
        }
    }

    fn tally(&mut self, budget: usize) -> &mut Tally {
        self.tallies.entry(budget).or_insert_with(|| self.setting.tallies.borrow()[budget].clone())
    }

    fn change_tallies(&mut self, pod: usize, change: impl Fn(&mut Tally)) {
        for budget in &self.setting.mover(pod).budgets {
            change(self.tally(*budget));
        }
    }

    fn pass<'g>(&mut self, needs: impl IntoIterator<Item = &'g Rc<Need>>, moment: Moment) -> Result<(), Rc<Need>> {
        for need in needs {
            let is_met = matches!(need.end, End::Pool(pool) if self.serves(pool, moment));
            if !is_met && (need.is_certain || !self.supposes(Doubt::AssumedWaitsAreUnreal)) {
                return Err(Rc::clone(need));
            }
        }
        Ok(())
    }

    fn serves(&mut self, position: usize, moment: Moment) -> bool {
        let setting = self.setting;
        let needs = setting.needs.borrow();
        let pool = &needs.pools[position];
        let answers = |pod: &usize| {
            let slot = &self.slots[*pod];
            let is_listed = !slot.is_new || pool.listing.is_empty() || self.listed.contains(&(position, *pod));
            slot.life == Life::Ready && is_listed
        };
        if self.hints.get(&position).is_some_and(|hint| answers(&pool.pods[*hint])) {
            return true;
        }
        if let Some(found) = pool.pods.iter().position(answers) {
            self.hints.insert(position, found);
            return true;
        }
        moment != Moment::Later
            && pool.pods.iter().any(|pod| self.slots[*pod].lingers)
            && (moment == Moment::WithEvictions || self.supposes(Doubt::OldPodStillAnswers))
    }

    /// Adds new pods to the endpoints of the Services whose EndpointSlices admission guards.
    fn list_endpoints(&mut self) -> bool {
        let mut guarded: Vec<(usize, Gate, Vec<usize>)> = Vec::new();
        for (position, pool) in self.setting.needs.borrow().pools.iter().enumerate() {
            if !pool.listing.is_empty() {
                guarded.push((position, pool.listing.clone(), pool.pods.clone()));
            }
        }
        let before = self.listed.len();
        for (position, listing, mut pods) in guarded {
            pods.retain(|pod| self.slots[*pod].life == Life::Ready && self.slots[*pod].is_new);
            self.why_unlisted.remove(&position);
            if pods.is_empty() {
                continue;
            }
            match self.pass(&listing, Moment::Later) {
                Ok(()) => self.listed.extend(pods.into_iter().map(|pod| (position, pod))),
                Err(need) => drop(self.why_unlisted.insert(position, need)),
            }
        }
        self.listed.len() > before
    }

    /// Lets all happen that can, short of new pods becoming ready unless they `may_start`. True if anything did.
    fn settle(&mut self, may_start: bool) -> bool {
        let mut has_changed = false;
        while !self.is_exhausted() {
            let old_go_first = self.dice.below(2) == 0;
            let mut changed = self.join_nodes();
            changed |= old_go_first && self.advance_departures();
            changed |= self.advance_arrivals(may_start);
            changed |= !old_go_first && self.advance_departures();
            changed |= self.list_endpoints();
            if !changed {
                break;
            }
            has_changed = true;
        }
        has_changed
    }

    /// Whether it has been given up, after some seconds' worth of work.
    pub fn is_exhausted(&self) -> bool {
        self.work > 200_000_000
    }
}
