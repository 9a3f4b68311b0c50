//! The search for the fewest exemptions that end a cycle. It runs on the graph alone; the engine then proves each
//! result on a copy of the snapshot.

use std::collections::{BTreeMap, BTreeSet};

use super::exemption::Exemption;
use super::match_condition;
use super::strategies::{ExemptionStrategy, STRATEGIES};
use crate::graph::{Cycle, EdgeId, Goal, NodeId, State};
use crate::model::ObjectRef;
use crate::model::prose::listing;
use crate::plan::{self, Action, Change, Plan, Safety, Step};
use crate::rules::{Context, Cost, Fix, FixKind};
use crate::waits::Waits;
use crate::waits::startup::Interception;

/// The nodes to free, and whether assumed edges hold them too.
struct CycleCut<'a> {
    start: &'a Waits,
    nodes: BTreeSet<NodeId>,
    assume: bool,
}

impl CycleCut<'_> {
    fn of<'a>(start: &'a Waits, cycle: &Cycle) -> CycleCut<'a> {
        CycleCut { start, nodes: cycle.members.clone(), assume: !cycle.certain }
    }

    fn counts(&self, edge: EdgeId) -> bool {
        self.assume || self.start.graph.edge(edge).reason.is_certain()
    }

    fn interceptions(&self) -> Vec<(EdgeId, &Interception)> {
        let graph = &self.start.graph;
        let edges = self.nodes.iter().flat_map(|id| graph.outgoing(*id)).copied();
        let inner = edges.filter(|edge| self.counts(*edge) && self.nodes.contains(&graph.edge(*edge).to));
        inner.filter_map(|edge| Some((edge, self.start.interceptions.get(&edge)?))).collect()
    }

    fn opens_without<'a>(&self, cuts: impl IntoIterator<Item = &'a BTreeSet<EdgeId>>) -> bool {
        let cut: BTreeSet<&EdgeId> = cuts.into_iter().flatten().collect();
        self.start.graph.stuck(&self.nodes, &|edge| self.counts(edge) && !cut.contains(&edge)).is_empty()
    }

    /// The first choice that is enough alone; else a set from which none can be dropped, sparing the later ones first.
    fn smallest_cut<T>(&self, mut choices: Vec<(T, BTreeSet<EdgeId>)>) -> Option<Vec<T>> {
        if !self.opens_without(choices.iter().map(|(_, edges)| edges)) {
            return None;
        }
        if let Some(index) = choices.iter().position(|(_, edges)| self.opens_without([edges])) {
            return Some(vec![choices.swap_remove(index).0]);
        }
        for index in (0..choices.len()).rev() {
            let others = choices.iter().enumerate().filter(|(other, _)| *other != index);
            if self.opens_without(others.map(|(_, (_, edges))| edges)) {
                choices.remove(index);
            }
        }
        Some(choices.into_iter().map(|(choice, _)| choice).collect())
    }

    fn fix(&self, context: &Context, kind: FixKind, strategy: ExemptionStrategy) -> Option<Fix> {
        // One exemption may cut several edges.
        let mut choices: BTreeMap<(Cost, String), (Exemption, BTreeSet<EdgeId>)> = BTreeMap::new();
        for (edge, interception) in self.interceptions() {
            for exemption in strategy(context, interception) {
                let key = (exemption.cost, format!("{} {:?}", exemption.object.id, exemption.change));
                choices.entry(key).or_insert_with(|| (exemption, BTreeSet::new())).1.insert(edge);
            }
        }
        self.smallest_cut(choices.into_values().collect()).map(|chosen| join(kind, &chosen))
    }
}

/// The cheapest fix in each style of exemption that has one.
pub fn fixes(context: &Context, start: &Waits, cycle: &Cycle) -> Vec<Fix> {
    let cut = CycleCut::of(start, cycle);
    let mut fixes: Vec<Fix> =
        STRATEGIES.iter().filter_map(|(kind, strategy)| cut.fix(context, *kind, *strategy)).collect();
    // A webhook that blocks its own pod often blocks the pod network too, and then freeing the pod is not enough.
    if cycle.certain && !fixes.is_empty() {
        let held = start.graph.ids().filter(|id| start.solution.state(*id) != State::Free).collect();
        let wider = start.graph.deadlocks(&held, &|_| true).into_iter().find(|nodes| nodes.is_superset(&cycle.members));
        let thorough = wider.and_then(|nodes| {
            CycleCut { start, nodes, assume: true }.fix(context, FixKind::ExemptWrite, match_condition::by_condition)
        });
        fixes.extend(thorough.filter(|thorough| fixes.iter().all(|fix| fix.plan != thorough.plan)));
    }
    fixes
}

pub fn join(kind: FixKind, exemptions: &[Exemption]) -> Fix {
    let mut changes: BTreeMap<&ObjectRef, (&Exemption, Vec<Change>)> = BTreeMap::new();
    for each in exemptions {
        changes.entry(&each.object.id).or_insert((each, Vec::new())).1.push(each.change.clone());
    }
    let steps = changes.into_values().map(|(first, changes)| Step::edit(&first.object, changes));
    let summaries: Vec<&str> = exemptions.iter().map(|each| each.summary.as_str()).collect();
    let mut fix = Fix::new(kind, Safety::Reversible, summaries.join("; "), Plan::of(steps));
    for each in exemptions {
        fix = each.effects.iter().fold(fix, Fix::noting);
        fix.cost.side_effects += each.cost.side_effects;
        fix.cost.loss += each.cost.loss;
    }
    fix
}

/// Opens as few webhooks as will do until the members are back, which leaves the cycle for the next cold start.
pub fn first_aid(context: &Context, start: &Waits, cycle: &Cycle) -> Option<Fix> {
    let (cut, graph) = (CycleCut::of(start, cycle), &start.graph);
    let mut choices: BTreeMap<NodeId, (&Interception, BTreeSet<EdgeId>)> = BTreeMap::new();
    for (edge, interception) in cut.interceptions() {
        choices.entry(graph.edge(edge).to).or_insert((interception, BTreeSet::new())).1.insert(edge);
    }
    let opened = cut.smallest_cut(choices.into_values().collect())?;
    let mut steps: Vec<Step> = opened.iter().map(|each| each.webhook.opened(context.view)).collect::<Option<_>>()?;
    let services = graph.objects(cycle.members.iter().copied().filter(|id| graph.node(*id).goal == Goal::SERVING));
    let services = services.iter().filter_map(|id| context.view.snapshot.get(id));
    steps.extend(services.map(|service| Step::on(service, Action::Wait(plan::State::Serving))));
    let names = listing(opened.iter().map(|each| &each.webhook.name), 3);
    let mut fix = Fix::new(
        FixKind::OpenWebhook,
        Safety::Reversible,
        format!("open webhook {names} for now, until the cycle's pods are back"),
        Plan::of(steps),
    )
    .noting(format!("meanwhile every request passes {names} unchecked"))
    .noting("the cycle stays, and closes again at the next cold start")
    .first_aid();
    fix.cost.side_effects = usize::MAX / 2;
    Some(fix)
}
