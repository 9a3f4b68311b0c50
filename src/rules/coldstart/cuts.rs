//! The search for the fewest exemptions that end a cycle. It runs on the graph alone; the engine then proves each
//! result on a copy of the snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::strategies::{ExemptionStrategy, STRATEGIES};
use super::{exemption, match_condition};
use crate::admission::Webhook;
use crate::graph::{Cycle, EdgeId, Goal, NodeId, State};
use crate::model::prose::listing;
use crate::model::{FastMap, View};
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
        && let Some(wider) = Deadlock::around(context.view, start, cycle)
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
        choices.entry(graph.edge(edge).to).or_insert_with(|| Choice::of(&*interception.webhook)).cut(edge);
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
    cuts: Vec<EdgeId>,
}

impl<T> Choice<T> {
    fn of(action: T) -> Choice<T> {
        Choice { action, cuts: Vec::new() }
    }

    fn cut(&mut self, edge: EdgeId) {
        if self.cuts.last() != Some(&edge) {
            self.cuts.push(edge);
        }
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

    /// The cycle with all that joins it if every assumed edge is real. `None` if nothing does.
    fn around(view: &View, start: &'a Waits, cycle: &Cycle) -> Option<Deadlock<'a>> {
        /// The deadlock of each node that is in one.
        struct Widest(FastMap<NodeId, Rc<BTreeSet<NodeId>>>);
        let widest = view.shared(|| {
            let held = start.graph.ids().filter(|id| start.solution.state(*id) != State::Free).collect();
            let mut by_node = FastMap::default();
            for nodes in start.graph.deadlocks(&held, &|_| true).into_iter().map(Rc::new) {
                by_node.extend(nodes.iter().map(|id| (*id, Rc::clone(&nodes))));
            }
            Widest(by_node)
        });
        let nodes = widest.0.get(cycle.members.first()?).filter(|nodes| nodes.is_superset(&cycle.members))?;
        let wider = Deadlock { start, nodes: BTreeSet::clone(nodes), counts_assumed_edges: true };
        let edges = nodes.iter().flat_map(|id| start.graph.outgoing(*id)).map(|edge| start.graph.edge(*edge));
        let mut assumed = edges.filter(|edge| !edge.reason.is_certain());
        (nodes.len() > cycle.members.len() || assumed.any(|edge| nodes.contains(&edge.to))).then_some(wider)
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
                choices.entry(key).or_insert_with(|| Choice::of(exemption)).cut(edge);
            }
        }
        let fix = exemption::join(&self.smallest_cut(choices.into_values().collect())?)?;
        (fix.id.kind != FixKind::ExemptWrite || match_condition::fit(context.view, &fix.proposal.plan)).then_some(fix)
    }

    /// The first choice that is enough alone; else a set from which none can be dropped, sparing the later ones first.
    fn smallest_cut<T>(&self, choices: Vec<Choice<T>>) -> Option<Vec<T>> {
        let cuts: Vec<&[EdgeId]> = choices.iter().map(|choice| choice.cuts.as_slice()).collect();
        let chosen = self.start.graph.smallest_cut(&self.nodes, &|edge| self.counts(edge), &cuts)?;
        let choices = choices.into_iter().enumerate().filter(|(position, _)| chosen.binary_search(position).is_ok());
        Some(choices.map(|(_, choice)| choice.action).collect())
    }
}
