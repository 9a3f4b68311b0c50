//! One finding for each root cause in the model of a maintenance.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::graph::{Cycle, EdgeId, Goal, Link, Node, NodeId};
use crate::model::prose::listing;
use crate::model::{ObjectRef, kinds};
use crate::report::coldstart::DeadEnd;
use crate::rules::{Finding, Severity};
use crate::waits::disruption::{Action, Finishes, Lever, Maintenance, Outcome, Stake};
use crate::waits::{Cause, Waits};

/// The rules of `check` that report the same once it has happened.
const EVICTION_BLOCKED: &str = "eviction-blocked";
const NODE_LOST: &str = "node-lost";
const START_BLOCKED: &str = "start-blocked";

/// A finding, with what a way out has to mend and what it could change.
pub struct Trouble {
    pub finding: Finding,
    pub stakes: BTreeSet<Stake>,
    pub levers: Vec<Lever>,
}

/// The gravest first.
pub fn of(waits: &Waits, outcome: &Outcome, maintenance: &Maintenance) -> Vec<Trouble> {
    let model = Model { waits, outcome, maintenance };
    let mut troubles: Vec<Trouble> = waits.solution.cycles.iter().map(|cycle| model.of_cycle(cycle)).collect();
    troubles.extend(waits.causes.iter().filter_map(|cause| model.of_cause(cause)));
    troubles.sort_by_cached_key(|trouble| {
        let finding = &trouble.finding;
        (
            std::cmp::Reverse((finding.severity, finding.rule == EVICTION_BLOCKED, trouble.stakes.len())),
            finding.id.clone(),
        )
    });
    // Among thousands, two may share six digits.
    let mut ids: HashSet<String> = HashSet::new();
    for Trouble { finding, .. } in &mut troubles {
        if !ids.insert(finding.id.clone()) {
            finding.id.clone_from(&finding.fingerprint);
        }
    }
    troubles
}

pub fn of_dead_end(dead_end: &DeadEnd) -> Finding {
    let message = format!("{}: {}", dead_end.object, dead_end.reason);
    let mut finding = Finding::named(START_BLOCKED, &dead_end.object, Severity::error_if(dead_end.certain), message);
    finding.objects = vec![dead_end.object.clone()];
    finding.affected.clone_from(&dead_end.affected);
    finding
}

struct Model<'a> {
    waits: &'a Waits,
    outcome: &'a Outcome,
    maintenance: &'a Maintenance,
}

impl Model<'_> {
    fn of_cycle(&self, cycle: &Cycle) -> Trouble {
        let graph = &self.waits.graph;
        let members: Vec<NodeId> = cycle.members.iter().copied().collect();
        let mut objects: Vec<ObjectRef> = graph.objects(members.iter().copied());
        objects.sort_by_key(|id| !matches!(id.group.as_str(), "apps" | "batch"));
        let workloads = self.waits.workloads_among(&members);
        let message = match workloads.as_slice() {
            [only] => format!("{only} would wait for itself"),
            [] => format!("{} would wait for each other", listing(&objects, 2)),
            several => format!("{} would wait for each other", listing(several, 2)),
        };
        let names: BTreeSet<String> = objects.iter().map(ObjectRef::to_string).collect();
        let mut trouble = self.trouble(&members, listing(names, usize::MAX), message, self.waits.chain(cycle));
        trouble.finding.objects = objects;
        trouble
    }

    fn of_cause(&self, cause: &Cause) -> Option<Trouble> {
        let root = self.waits.graph.find(&cause.held)?;
        let message = format!("{}: {}", cause.held.object, cause.reason);
        let identity = format!("{} {}", cause.held, listing(&cause.related_objects, usize::MAX));
        let mut trouble = self.trouble(&[root], identity, message, Vec::new());
        let finding = &mut trouble.finding;
        finding.objects =
            [&cause.held.object].into_iter().chain(cause.culprit()).chain(&cause.related_objects).cloned().collect();
        finding.details.splice(..0, cause.reason.notes());
        let mut seen: HashSet<String> = HashSet::new();
        finding.details.retain(|line| seen.insert(line.clone()));
        finding.advice.clone_from(&cause.advice);
        Some(trouble)
    }

    /// `own` is the chain among the roots themselves.
    fn trouble(&self, roots: &[NodeId], identity: String, message: String, own: Vec<Link>) -> Trouble {
        let (graph, outcome) = (&self.waits.graph, self.outcome);
        let waiters = self.waits.behind(roots.iter().copied());
        let nodes: Vec<&Node> = waiters.iter().map(|waiter| graph.node(waiter.node)).collect();
        let stakes: BTreeSet<Stake> = nodes.iter().filter_map(|node| outcome.stake_at.get(*node)).cloned().collect();
        let drain = waiters.iter().find(|waiter| graph.node(waiter.node).goal == Goal::of("drained"));

        // The story begins at the drain; or else at the farthest victim, unless a cycle is a story by itself.
        let onward: HashMap<NodeId, EdgeId> =
            waiters.iter().filter_map(|waiter| Some((waiter.node, waiter.onward?))).collect();
        let victim = waiters.iter().rev().find(|waiter| self.waits.starts.contains(&waiter.node));
        let mut next = drain.or(victim.filter(|_| own.is_empty())).and_then(|first| first.onward);
        let mut chain: Vec<Link> = Vec::new();
        while let Some(edge) = next {
            chain.push(graph.link(edge));
            next = onward.get(&graph.edge(edge).to).copied();
        }
        chain.extend(own);

        let takes_down = stakes.iter().any(|stake| matches!(stake, Stake::Down(id) if outcome.down.contains(id)));
        let is_certain = takes_down || (drain.is_some() && outcome.finishes == Finishes::No);
        let is_node_s =
            nodes.iter().take(roots.len()).any(|node| node.object.is(&kinds::NODE) || node.object.is(&kinds::POD));
        let rule = match drain {
            Some(_) => EVICTION_BLOCKED,
            None if is_node_s && self.maintenance.action == Action::Lose => NODE_LOST,
            None => START_BLOCKED,
        };
        let mut finding = Finding::named(rule, identity, Severity::error_if(is_certain), message);
        let affected = stakes.iter().map(|(Stake::Held(id) | Stake::Down(id) | Stake::Short(id))| id.clone());
        finding.affected = affected.collect::<BTreeSet<ObjectRef>>().into_iter().collect();
        let mut seen: HashSet<String> = HashSet::new();
        finding.details =
            chain.iter().flat_map(|link| link.reason.notes()).filter(|line| seen.insert(line.clone())).collect();

        let on_chain = nodes.iter().take(roots.len()).copied().chain(chain.iter().map(|link| &link.from));
        let levers = on_chain.filter_map(|node| outcome.levers_at.get(node)).flatten().cloned().collect();
        finding.chain = chain;
        Trouble { finding, stakes, levers }
    }
}
