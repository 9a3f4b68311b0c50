//! Plays a maintenance through in many ways, and keeps the worst that each workload and the drain came to.
//!
//! The first trial takes every doubt favourably. The next ones change only the order, and then one doubt at a time, so
//! the first trial that ends differently shows what the difference depends on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::Action;
use super::doubt::{Doubt, ORDER};
use super::needs::Need;
use super::owners::Maker;
use super::setting::Setting;
use super::trial::{NodeGates, Trial, Why};
use crate::disruption::budget::Tally;
use crate::disruption::placement::Obstacle;
use crate::model::Assumption;
use crate::model::prose::listing;

const MAX_TRIALS: u64 = 120;
/// Further orders are tried until this much work has been done. A large cluster gets few, and has more room for luck.
const WORK: u64 = 1_000_000;
/// Asking every node why a pod does not fit is done for so many pods.
const MAX_DETAILED: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    #[default]
    None,
    /// Fewer ready pods than before.
    Short,
    /// No ready pod; or, of a drain, that it does not finish.
    Total,
}

/// The worst end of one workload, or of the drain.
#[derive(Default)]
pub struct Worst {
    pub harm: Harm,
    /// In how many trials it came to that.
    times: usize,
    doubt: Option<Assumption>,
}

impl Worst {
    /// True if this is worse than all before. `difference` is what sets the trial apart from the first.
    fn note(&mut self, harm: Harm, difference: Option<&Assumption>) -> bool {
        let is_worse = harm > self.harm;
        if is_worse {
            *self = Worst { harm, times: 1, doubt: difference.cloned() };
        } else if harm == self.harm {
            self.times += 1;
        } else if self.doubt.is_none() {
            self.doubt = difference.cloned();
        }
        is_worse
    }

    /// `None` if every trial came to it.
    pub fn doubt(&self, record: &Record) -> Option<Assumption> {
        (self.harm > Harm::None && self.times < record.trials).then(|| self.doubt.clone().unwrap_or(ORDER))
    }
}

#[derive(Default)]
pub struct OwnerRecord {
    pub worst: Worst,
    pub is_concerned: bool,
    pub is_interrupted: bool,
    /// Its pods that did not become ready, in a trial that ended worst for it.
    pub missing: Vec<(usize, Why)>,
}

#[derive(Default)]
pub struct Record {
    pub trials: usize,
    pub owners: BTreeMap<usize, OwnerRecord>,
    pub drain: Worst,
    /// From the first trial that had any: each node with the pods that stay on it.
    pub stuck: Vec<(usize, Vec<usize>)>,
    /// The owners of the pods that hold a drain in any trial.
    pub holders: BTreeSet<usize>,
    pub why_old: HashMap<usize, Why>,
    pub tallies: HashMap<usize, Tally>,
    pub obstacles: HashMap<usize, Vec<(Obstacle, usize)>>,
    pub why_unlisted: HashMap<usize, Rc<Need>>,
    pub why_not_joined: Option<Rc<Need>>,
    /// From the first trial.
    pub displaced: BTreeSet<usize>,
    pub uncordoned: BTreeSet<usize>,
    pub was_given_up: bool,
}

pub fn run(setting: &Setting) -> Record {
    let mut record = Record::default();
    if !setting.cluster.unseen.is_empty() {
        return record;
    }
    let gates = NodeGates::read(setting);
    let before = Trial::before(setting, &gates);
    let (mut met, mut tried): (BTreeSet<Doubt>, BTreeSet<Doubt>) = Default::default();
    let (mut work, mut seed, mut has_tried_all) = (0, 0, false);
    while !record.was_given_up {
        let has_time = work < WORK && seed < MAX_TRIALS;
        let untried = met.difference(&tried).next().copied();
        let (order, goes_badly): (u64, BTreeSet<Doubt>) = match untried {
            _ if seed < 2 || (seed < 12 && work < WORK / 2) => (next(&mut seed), BTreeSet::new()),
            Some(doubt) => {
                tried.insert(doubt);
                (0, BTreeSet::from([doubt]))
            }
            None if met.len() > 1 && !has_tried_all => {
                has_tried_all = true;
                (1, met.clone())
            }
            // Each of the scheduler's habits, of which there are six, meets each combination of the first doubts.
            None if has_time => {
                let is_bad = |(position, _): &(usize, &Doubt)| (seed / 6) >> (position % 4) & 1 == 1;
                let chosen = met.iter().enumerate().filter(is_bad).map(|(_, doubt)| *doubt).collect();
                (next(&mut seed), chosen)
            }
            None => break,
        };
        let trial = before.play(order, goes_badly.clone());
        met.extend(&trial.doubts_met);
        work += trial.work;
        record.add(setting, &trial, &(&goes_badly & &trial.doubts_met));
    }
    record
}

fn next(seed: &mut u64) -> u64 {
    *seed += 1;
    *seed - 1
}

fn assumption_of(doubts: &BTreeSet<Doubt>) -> Assumption {
    match doubts.first() {
        None => ORDER,
        Some(only) if doubts.len() == 1 => only.assumption(),
        Some(_) => {
            let texts = doubts.iter().map(|doubt| doubt.assumption().text);
            Assumption::new("several-doubts", format!("in an unlucky order, {}", listing(texts, usize::MAX)))
        }
    }
}

impl Record {
    fn add(&mut self, setting: &Setting, trial: &Trial, went_badly: &BTreeSet<Doubt>) {
        let is_first = self.trials == 0;
        let difference = if is_first { None } else { Some(assumption_of(went_badly)) };
        self.trials += 1;
        self.was_given_up |= trial.is_exhausted();
        self.uncordoned.extend(&trial.uncordoned);
        if is_first {
            self.displaced.extend(&trial.displaced);
        }
        self.add_drain(setting, trial, difference.as_ref());

        // Between the nodes of a rolling upgrade, its driver is taken to wait.
        let counts_gaps = setting.maintenance.action != Action::DrainOneByOne || is_first;
        for (&position, &ready) in &trial.ready {
            let owner = &setting.owners.all[position];
            let is_concerned = trial.concerned.contains(&position);
            let is_only_unknown = owner.maker == Maker::Unknown && went_badly.contains(&Doubt::OperatorReplacesPod);
            let harm = match ready {
                0 if is_concerned => Harm::Total,
                _ if ready < owner.ready_before && !is_only_unknown => Harm::Short,
                _ => Harm::None,
            };
            let entry = self.owners.entry(position).or_default();
            entry.is_concerned |= is_concerned;
            entry.is_interrupted |= counts_gaps && trial.went_dark.contains(&position);
            let is_worse = entry.worst.note(harm, difference.as_ref());
            if is_worse || (entry.missing.is_empty() && harm == entry.worst.harm && !trial.stuck.is_empty()) {
                let missing = owner.pods.iter().filter_map(|pod| Some((*pod, trial.why_new.get(pod)?.clone())));
                let missing: Vec<(usize, Why)> = missing.collect();
                self.add_details(setting, trial, &missing);
                self.owners.entry(position).or_default().missing = missing;
            }
        }
    }

    fn add_drain(&mut self, setting: &Setting, trial: &Trial, difference: Option<&Assumption>) {
        let staying = trial.stuck.iter().flat_map(|(_, pods)| pods);
        let holding: Vec<(usize, &Why)> = staying.filter_map(|pod| Some((*pod, trial.why_old.get(pod)?))).collect();
        self.holders.extend(holding.iter().map(|(pod, _)| setting.owners.of_pod[*pod]));
        if self.drain.note(if trial.stuck.is_empty() { Harm::None } else { Harm::Total }, difference) {
            self.stuck.clone_from(&trial.stuck);
            self.why_old.extend(holding.into_iter().map(|(pod, why)| (pod, why.clone())));
            self.tallies.clone_from(&trial.tallies);
            self.add_shared(trial);
        }
    }

    fn add_details(&mut self, setting: &Setting, trial: &Trial, missing: &[(usize, Why)]) {
        for (pod, why) in missing {
            let old = match why {
                Why::OldPodRemains => pod,
                Why::VolumeInUse(_, user) => user,
                _ => continue,
            };
            if let Some(why) = trial.why_old.get(old) {
                self.why_old.entry(*old).or_insert_with(|| why.clone());
            }
        }
        if let Some((pod, _)) = missing.iter().find(|(_, why)| matches!(why, Why::FitsNowhere))
            && let Some(placement) = &setting.mover(*pod).placement
            && self.obstacles.len() < MAX_DETAILED
        {
            self.obstacles.insert(*pod, trial.layout.fit(placement).obstacles());
        }
        if !missing.is_empty() {
            self.add_shared(trial);
        }
    }

    fn add_shared(&mut self, trial: &Trial) {
        self.why_unlisted.extend(trial.why_unlisted.iter().map(|(pool, need)| (*pool, Rc::clone(need))));
        if trial.why_not_joined.is_some() {
            self.why_not_joined.clone_from(&trial.why_not_joined);
        }
    }
}
