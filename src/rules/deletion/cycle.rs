//! `deletion-cycle`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::strip;
use crate::graph::{Cycle, EdgeId};
use crate::model::prose::{count, listing};
use crate::model::{Object, ObjectRef};
use crate::plan::{Action, Change, Edit, FieldPath, Plan, Safety, State, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Rule, Severity};
use crate::waits::{BlockReason, Hold, Waits};

pub const RULE: Rule =
    Rule { name: "deletion-cycle", manual: include_str!("../../../docs/rules/deletion-cycle.md"), check };

/// Each candidate costs a trial, and a long cycle has many that are alike.
const MAX_OF_A_KIND: usize = 2;

fn check(context: &Context) -> Vec<Finding> {
    let waits = super::waits(context);
    waits.deletion_cycles().filter_map(|cycle| report(context, &waits, cycle)).collect()
}

fn report(context: &Context, waits: &Waits, cycle: &Cycle) -> Option<Finding> {
    let graph = &waits.graph;
    let members = graph.objects(cycle.members.iter().copied());
    let message = match members.as_slice() {
        [only] => format!("{only} waits for its own deletion"),
        all => format!("{} wait for each other to be deleted", listing(all, 2)),
    };
    let cause = members.first()?.type_and_name() + &members.first()?.namespace;
    let mut finding = Finding::new(&RULE, cause, Severity::error_if(cycle.certain), message);
    finding.affected = graph.objects(cycle.victims.iter().copied());
    finding.chain = cycle.edges.iter().map(|edge| graph.link(*edge)).collect();
    if context.wants_fixes {
        let ring = DeletionCycle { context, waits, cycle, members: &members };
        finding.fixes.extend(ring.open_gates(&mut finding.advice));
        finding.fixes.extend(ring.unblock_owners());
        match ring.remove_hooks() {
            Some(fix) => finding.fixes.push(fix),
            None => finding.fixes.extend(ring.strip_finalizers(&mut finding.advice)),
        }
    }
    finding.objects = members;
    Some(finding)
}

/// An edge, the waiting object, the one waited for, and what the wait rests on.
type Held<'a> = (EdgeId, &'a Arc<Object>, &'a Arc<Object>, &'a Hold);

struct DeletionCycle<'a> {
    context: &'a Context<'a>,
    waits: &'a Waits,
    cycle: &'a Cycle,
    members: &'a [ObjectRef],
}

impl DeletionCycle<'_> {
    /// The cycle's edges that a fix could undo.
    fn holds(&self) -> impl Iterator<Item = Held<'_>> {
        let (graph, snapshot) = (&self.waits.graph, self.context.view.snapshot);
        self.cycle.edges.iter().filter_map(move |id| {
            let object = |node| snapshot.get(&graph.node(node).object);
            Some((*id, object(graph.edge(*id).from)?, object(graph.edge(*id).to)?, self.waits.holds.get(id)?))
        })
    }

    /// The target's controller keeps overwriting the status, so it is written until each waiter has passed.
    fn open_gates(&self, advice: &mut Vec<String>) -> Option<Fix> {
        let (mut plan, mut targets) = (Plan::default(), Vec::new());
        for (_, waiter, target, hold) in self.holds() {
            let Hold::Gate(_, changes) = hold else { continue };
            let pause = self
                .waits
                .causes
                .iter()
                .find(|cause| cause.held.object == waiter.id && matches!(cause.trouble, BlockReason::Paused(_)));
            if let Some(pause) = pause {
                advice.push(format!(
                    "The cycle can be ended without loss only once {} is due: {}.",
                    waiter.id, pause.reason
                ));
                return None;
            }
            if changes.is_empty() {
                return None;
            }
            let passed = Until { object: waiter.id.clone(), state: State::Gone };
            let edit =
                Edit { changes: changes.clone(), status: true, repeat_until: Some(passed.clone()), ..Edit::default() };
            plan.steps.push(Step::on(target, Action::Edit(edit)));
            plan.expects.push(passed);
            targets.push(&target.id);
        }
        targets.dedup();
        // Only now: a target's controller that is woken earlier overwrites the status at once.
        for target in targets.iter().filter_map(|id| self.context.view.snapshot.get(id)) {
            plan.steps.push(Step::on(target, Action::Nudge));
        }
        let waiters = listing(plan.expects.iter().map(|until| &until.object), 2);
        let summary = format!("Set the status of {} back, until {waiters} can finish", listing(&targets, 2));
        plan.expects.extend(targets.iter().map(|id| Until { object: (*id).clone(), state: State::Gone }));
        let note = "the status is written several times, since its controller overwrites it; no clean-up is skipped";
        (!plan.steps.is_empty()).then(|| Fix::new(FixKind::RestoreStatus, Safety::Safe, summary, plan).noting(note))
    }

    fn unblock_owners(&self) -> Vec<Fix> {
        let graph = &self.waits.graph;
        let owned: Vec<_> = self.holds().filter(|(.., hold)| matches!(hold, Hold::Owner)).collect();
        let is_enough = |cut: EdgeId| graph.stuck(&self.cycle.members, &|edge| edge != cut).is_empty();
        let single = owned.iter().take(20).filter(|(edge, ..)| is_enough(*edge)).take(MAX_OF_A_KIND);
        let mut cuts: Vec<Vec<_>> = single.map(|each| vec![each]).collect();
        if cuts.is_empty() && !owned.is_empty() {
            // Every loop has an edge that does not lead to a later name.
            cuts.push(owned.iter().filter(|(_, owner, dependent, _)| dependent.id <= owner.id).collect());
        }
        let fix = |cut: &Vec<&Held<'_>>| {
            let mut edits: BTreeMap<&ObjectRef, (&Object, Vec<Change>)> = BTreeMap::new();
            for (_, owner, dependent, _) in cut {
                let path = FieldPath::of("metadata.ownerReferences").item("uid", &owner.uid).key("blockOwnerDeletion");
                edits
                    .entry(&dependent.id)
                    .or_insert((dependent, Vec::new()))
                    .1
                    .push(Change::set(dependent, path, false));
            }
            let mut plan = Plan::of(edits.into_values().map(|(object, changes)| Step::edit(object, changes)));
            let is_free =
                |id: &ObjectRef| self.context.view.snapshot.get(id).is_some_and(|each| each.finalizers.len() == 1);
            let all_free = self.members.iter().all(is_free) && self.is_only_obstacle();
            plan.expects = self
                .members
                .iter()
                .filter(|_| all_free)
                .map(|id| Until { object: id.clone(), state: State::Gone })
                .collect();
            let summary = match cut.as_slice() {
                [(_, owner, dependent, _)] => format!("Let {} go without waiting for {}", owner.id, dependent.id),
                _ => format!("Make {} non-blocking", count(cut.len(), "owner reference")),
            };
            Fix::new(FixKind::UnblockOwner, Safety::Safe, summary, plan)
        };
        cuts.iter().map(fix).collect()
    }

    /// Removing the owner's finalizer instead would leave nobody to remove the hooks.
    fn remove_hooks(&self) -> Option<Fix> {
        let (mut plan, mut keys) = (Plan::default(), Vec::new());
        for (_, waiter, _, hold) in self.holds() {
            if let Hold::Hook(key) = hold {
                plan.steps.push(Step::edit(waiter, [Change::remove(waiter, FieldPath::annotation(key))]));
                keys.push(key);
            }
        }
        let objects = listing(plan.steps.iter().map(|step| &step.target), 2);
        let summary = format!("Remove the annotation {} from {objects}", keys.first()?);
        let fix = Fix::new(FixKind::SkipHook, Safety::Irreversible, summary, plan);
        Some(fix.noting("the deletion goes on without what the owner's controller would have done at that hook"))
    }

    fn is_only_obstacle(&self) -> bool {
        let edges = self.cycle.members.iter().map(|node| self.waits.graph.outgoing(*node).len());
        edges.sum::<usize>() == self.cycle.edges.len()
    }

    fn strip_finalizers(&self, advice: &mut Vec<String>) -> Vec<Fix> {
        let mut fixes = Vec::new();
        for (_, waiter, target, hold) in self.holds() {
            let (Hold::Finalizer(name) | Hold::Gate(name, _)) = hold else { continue };
            // Whoever waits at this object's gate would be left with nothing to pass.
            let is_needed = self.holds().any(|(_, other, needed, hold)| {
                matches!(hold, Hold::Gate(..)) && needed.id == waiter.id && other.id == target.id
            });
            match strip::fix(self.context, &[waiter], name) {
                _ if is_needed || waiter.deleted.is_none() => {}
                Ok(fix) => fixes.push(fix),
                Err(why) => advice.extend(Some(why).filter(|why| !advice.contains(why))),
            }
            if fixes.len() == MAX_OF_A_KIND {
                break;
            }
        }
        fixes
    }
}
