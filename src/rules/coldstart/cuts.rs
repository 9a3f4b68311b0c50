//! The search for the fewest exemptions that end a cycle. It runs on the graph alone; the engine then proves each
//! result on a copy of the snapshot.

use std::collections::{BTreeMap, BTreeSet};

use super::strategies::{ExemptionStrategy, STRATEGIES};
use super::{exemption, match_condition};
use crate::admission::Webhook;
use crate::graph::{Cycle, EdgeId, Goal, NodeId, State};
use crate::model::prose::listing;
use crate::plan::{self, Action, Plan, Safety, Step};
use crate::rules::put_back::PutBack;
use crate::rules::{Context, Cost, Fix, FixKind, Preference};
use crate::waits::Waits;
use crate::waits::startup::Interception;

/// The cheapest fix of each strategy that has one.
pub fn fixes(context: &Context, start: &Waits, cycle: &Cycle) -> Vec<Fix> {
    let deadlock = Deadlock::of(start, cycle);
    let mut fixes: Vec<Fix> = STRATEGIES.iter().filter_map(|strategy| deadlock.fix(context, *strategy)).collect();
    // A webhook that blocks its own pod often blocks the pod network too, and then freeing the pod is not enough.
    if cycle.certain
        && !fixes.is_empty()
        && let Some(wider) = Deadlock::around(start, cycle)
        && let Some(thorough) = wider.fix(context, match_condition::by_condition)
        && fixes.iter().all(|fix| fix.id != thorough.id)
    {
        fixes.push(thorough);
    }
    fixes
}

/// Opens as few webhooks as will do until the members are back, which leaves the cycle for the next cold start.
pub fn first_aid(context: &Context, start: &Waits, cycle: &Cycle) -> Option<Fix> {
    let graph = &start.graph;
    let deadlock = Deadlock::of(start, cycle);
    let mut choices: BTreeMap<NodeId, Choice<&Webhook>> = BTreeMap::new();
    for (edge, interception) in deadlock.interceptions() {
        choices.entry(graph.edge(edge).to).or_insert_with(|| Choice::of(&*interception.webhook)).cuts.insert(edge);
    }
    let opened = deadlock.smallest_cut(choices.into_values().collect())?;

    let mut plan = Plan::default();
    for webhook in &opened {
        plan.steps.push(webhook.opened(context.view)?);
    }
    for id in graph.objects(cycle.members.iter().copied().filter(|id| graph.node(*id).goal == Goal::SERVING)) {
        if let Some(service) = context.view.snapshot.get(&id) {
            plan.steps.push(Step::on(service, Action::Wait(plan::State::Serving)));
        }
    }
    let names = listing(opened.iter().map(|webhook| &webhook.name), 3);
    let summary = format!("open webhook {names} for now, until the cycle's pods are back");
    let mut fix = Fix::new(FixKind::OpenWebhook, Safety::Reversible, summary, plan)
        .noting(format!("meanwhile every request passes {names} unchecked"))
        .noting("the cycle stays, and closes again at the next cold start")
        .first_aid();
    fix.cost.preference = Preference::Fallback;
    Some(fix)
}

/// Something that could be done, and the edges that it would take out of the graph.
struct Choice<T> {
    action: T,
    cuts: BTreeSet<EdgeId>,
}

impl<T> Choice<T> {
    fn of(action: T) -> Choice<T> {
        Choice { action, cuts: BTreeSet::new() }
    }
}

/// Nodes that hold each other, and are to be freed.
struct Deadlock<'a> {
    start: &'a Waits,
    nodes: BTreeSet<NodeId>,
    counts_assumed_edges: bool,
}

impl<'a> Deadlock<'a> {
    fn of(start: &'a Waits, cycle: &Cycle) -> Deadlock<'a> {
        Deadlock { start, nodes: cycle.members.clone(), counts_assumed_edges: !cycle.certain }
    }

    /// The cycle with all that joins it if every assumed edge is real.
    fn around(start: &'a Waits, cycle: &Cycle) -> Option<Deadlock<'a>> {
        let held = start.graph.ids().filter(|id| start.solution.state(*id) != State::Free).collect();
        let nodes =
            start.graph.deadlocks(&held, &|_| true).into_iter().find(|each| each.is_superset(&cycle.members))?;
        Some(Deadlock { start, nodes, counts_assumed_edges: true })
    }

    fn counts(&self, edge: EdgeId) -> bool {
        self.counts_assumed_edges || self.start.graph.edge(edge).reason.is_certain()
    }

    /// The edges between its nodes that lead to a webhook.
    fn interceptions(&self) -> Vec<(EdgeId, &'a Interception)> {
        let graph = &self.start.graph;
        let mut found = Vec::new();
        for &edge in self.nodes.iter().flat_map(|id| graph.outgoing(*id)) {
            if self.counts(edge)
                && self.nodes.contains(&graph.edge(edge).to)
                && let Some(interception) = self.start.interceptions.get(&edge)
            {
                found.push((edge, interception));
            }
        }
        found
    }

    fn fix(&self, context: &Context, strategy: ExemptionStrategy) -> Option<Fix> {
        // The cheapest come first. The same edit may cut several edges, and is one choice.
        let mut choices: BTreeMap<(Cost, String), Choice<Fix>> = BTreeMap::new();
        for (edge, interception) in self.interceptions() {
            for mut exemption in strategy(context, interception) {
                let edit = exemption.proposal.plan.steps.first()?;
                if PutBack::of(context, edit).is_some() {
                    exemption.cost.preference = Preference::Fallback;
                }
                let key = (exemption.cost, format!("{} {:?}", edit.target, edit.changes()));
                choices.entry(key).or_insert_with(|| Choice::of(exemption)).cuts.insert(edge);
            }
        }
        exemption::join(&self.smallest_cut(choices.into_values().collect())?)
    }

    /// The first choice that is enough alone; else a set from which none can be dropped, sparing the later ones first.
    fn smallest_cut<T>(&self, mut choices: Vec<Choice<T>>) -> Option<Vec<T>> {
        if !self.is_ended_by(&choices) {
            return None;
        }
        if let Some(index) = choices.iter().position(|choice| self.is_ended_by(std::slice::from_ref(choice))) {
            return Some(vec![choices.swap_remove(index).action]);
        }
        for index in (0..choices.len()).rev() {
            let dropped = choices.remove(index);
            if !self.is_ended_by(&choices) {
                choices.insert(index, dropped);
            }
        }
        Some(choices.into_iter().map(|choice| choice.action).collect())
    }

    fn is_ended_by<T>(&self, choices: &[Choice<T>]) -> bool {
        let cut: BTreeSet<&EdgeId> = choices.iter().flat_map(|choice| &choice.cuts).collect();
        self.start.graph.stuck(&self.nodes, &|edge| self.counts(edge) && !cut.contains(&edge)).is_empty()
    }
}
