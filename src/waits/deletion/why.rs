//! What one object's deletion waits for, or would, down to the root causes.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::cascade::stored;
use super::cause::{BlockReason, Cause, Weight};
use super::dependents::Dependent;
use super::edges::{Probes, Waits};
use super::obstacles::dependents;
use crate::graph::{Clause, Ending, Link, NodeId};
use crate::model::{Object, ObjectRef, Text};
use crate::waits::deletion::DeletionContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Free,
    Waiting,
    Unknown,
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// Why is it not gone yet?
    Deletion,
    /// What would happen if it were deleted?
    IfDeleted,
    /// Why does it not start?
    Start,
}

/// One root cause, for all the objects that it holds alike.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Root {
    /// The objects that it holds directly.
    pub holds: Vec<ObjectRef>,
    /// A clause about the first of them.
    pub reason: String,
    pub certain: bool,
    /// False for one that is in the way too, but does not decide the verdict.
    pub decisive: bool,
    /// `None` for a cycle.
    #[serde(skip)]
    pub trouble: Option<BlockReason>,
    pub objects: Vec<ObjectRef>,
    pub evidence: Vec<String>,
    pub advice: Vec<String>,
}

impl Root {
    /// Whether deleting in the right order avoids it.
    pub fn is_cured_by_order(&self) -> bool {
        match self.trouble {
            Some(BlockReason::Race | BlockReason::InUse) => true,
            Some(BlockReason::Skips) => !self.certain,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub object: ObjectRef,
    pub question: Question,
    pub verdict: Verdict,
    pub chain: Vec<Link>,
    pub root_causes: Vec<ObjectRef>,
    pub causes: Vec<Root>,
    /// What should go first, for an object that is not being deleted yet.
    pub dependents: Vec<Dependent>,
    /// Objects in other clusters where the trail goes on, each with that cluster's role.
    #[serde(skip)]
    pub trails: Vec<(ObjectRef, String)>,
    /// The objects whose next write a dry run could test.
    #[serde(skip)]
    pub writes: Vec<ObjectRef>,
}

pub fn explain<'a>(setting: &DeletionContext<'a>, object: &'a Arc<Object>, probes: &Probes) -> Explanation {
    let object = stored(setting.view, setting.packs, object);
    let mut explanation = summarise(&Waits::if_deleted(setting, &[object], probes), object);
    if explanation.verdict == Verdict::Free && !setting.view.snapshot.coverage.gaps.is_empty() {
        explanation.verdict = Verdict::Unknown;
    }
    if object.deleted.is_none() {
        explanation.dependents = dependents(setting.view, setting.packs, &object.id);
    }
    explanation
}

/// `waits` must have grown from `object`.
pub(super) fn summarise(waits: &Waits, object: &Object) -> Explanation {
    let causes = telling_causes(waits);
    let cycles = waits.cycles.iter().map(|_| Weight::Stuck);
    let weight = causes.iter().map(|cause| cause.weight()).chain(cycles).max().unwrap_or(Weight::Passing);
    let verdict = match weight {
        Weight::Stuck => Verdict::Stuck,
        Weight::Doubtful => Verdict::Unknown,
        Weight::Passing if object.deleted.is_none() => Verdict::Free,
        Weight::Passing | Weight::Waiting => Verdict::Waiting,
    };
    // Healthy controllers explain nothing while something else is wrong.
    let is_shown = |cause: &&Cause| {
        weight == Weight::Passing || cause.weight() > Weight::Passing || cause.trouble == BlockReason::Skips
    };
    let mut shown: Vec<&Cause> = causes.into_iter().filter(is_shown).collect();
    shown.sort_by_key(|cause| std::cmp::Reverse(cause.weight()));

    let mut roots: Vec<Root> =
        waits.cycles.iter().map(|cycle| loop_of(waits.graph.objects(cycle.members.clone()))).collect();
    roots.extend(roots_of(&shown, weight));
    let decisive = roots.iter().filter(|root| root.decisive && verdict != Verdict::Free);
    let root_causes: BTreeSet<&ObjectRef> = decisive.flat_map(|root| &root.objects).collect();
    let trails = shown.iter().filter_map(|cause| match &cause.trouble {
        BlockReason::Elsewhere(role) => Some((cause.culprit()?.clone(), role.clone())),
        _ => None,
    });
    Explanation {
        object: object.id.clone(),
        question: if object.deleted.is_some() { Question::Deletion } else { Question::IfDeleted },
        verdict,
        chain: chain(waits, &shown),
        root_causes: root_causes.into_iter().cloned().collect(),
        causes: roots,
        dependents: Vec::new(),
        trails: trails.collect(),
        writes: waits.writes.clone(),
    }
}

/// Leaves out that a controller is at work on an object which is seen to wait for something else.
pub fn telling_causes(waits: &Waits) -> Vec<&Cause> {
    let others = waits.causes.iter().filter(|cause| cause.weight() > Weight::Passing);
    let explained: HashSet<&ObjectRef> = others.map(|cause| &cause.held.id).collect();
    let is_leaf = |id: &ObjectRef| waits.node(id).is_none_or(|node| waits.graph.outgoing(node).is_empty());
    let tells = |cause: &&Cause| match cause.trouble {
        BlockReason::Working | BlockReason::Elsewhere(_) => {
            !explained.contains(&cause.held.id) && is_leaf(&cause.held.id)
        }
        _ => true,
    };
    waits.causes.iter().filter(tells).collect()
}

fn loop_of(members: Vec<ObjectRef>) -> Root {
    Root {
        holds: members.clone(),
        reason: "it is on a cycle of waits, which never ends by itself".into(),
        certain: true,
        decisive: true,
        trouble: None,
        objects: members,
        evidence: Vec::new(),
        advice: Vec::new(),
    }
}

fn roots_of(causes: &[&Cause], weight: Weight) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    let mut positions: HashMap<(&Clause, Weight), usize> = HashMap::new();
    for cause in causes {
        let position = *positions.entry((&cause.reason.clause, cause.weight())).or_insert(roots.len());
        if position == roots.len() {
            roots.push(Root {
                holds: Vec::new(),
                reason: cause.reason.to_string(),
                certain: cause.is_certain(),
                decisive: cause.weight() == weight,
                trouble: Some(cause.trouble.clone()),
                objects: Vec::new(),
                evidence: cause.reason.notes(),
                advice: cause.advice.clone(),
            });
        }
        if let Some(root) = roots.get_mut(position) {
            root.holds.push(cause.held.id.clone());
            root.objects.extend(cause.objects().into_iter().cloned());
        }
    }
    for root in &mut roots {
        let mut seen = HashSet::new();
        root.objects.retain(|id| seen.insert(id.clone()));
    }
    roots
}

/// The edges that lead from the graph's first node to a cause or a cycle, nearest first, and the gravest first.
fn chain(waits: &Waits, causes: &[&Cause]) -> Vec<Link> {
    let graph = &waits.graph;
    let mut leaves: HashMap<NodeId, Vec<&Cause>> = HashMap::new();
    let mut ends: Vec<NodeId> = waits.cycles.iter().flat_map(|cycle| &cycle.members).copied().collect();
    for (cause, node) in causes.iter().filter_map(|cause| Some((cause, waits.node(&cause.held.id)?))) {
        leaves.entry(node).or_default().push(cause);
        ends.push(node);
    }
    let ranks: HashMap<NodeId, usize> =
        waits.behind(ends).iter().enumerate().map(|(rank, (id, _))| (*id, rank)).collect();
    let mut queue: VecDeque<NodeId> = graph.ids().take(1).collect();
    let (mut seen, mut links): (HashSet<NodeId>, _) = (queue.iter().copied().collect(), Vec::new());
    while let Some(node) = queue.pop_front() {
        links.extend(leaves.get(&node).into_iter().flatten().filter_map(|cause| cause.link()));
        let onward = graph.outgoing(node).iter().filter_map(|edge| Some((ranks.get(&graph.edge(*edge).to)?, *edge)));
        for (_, edge) in onward.collect::<BTreeSet<_>>() {
            links.push(graph.link(edge));
            queue.extend(Some(graph.edge(edge).to).filter(|to| seen.insert(*to)));
        }
    }
    links
}

impl Explanation {
    /// Goes on with what `twin` waits for in the cluster of this context; `None` if it is not there.
    pub fn follow(&mut self, twin: &ObjectRef, context: &str, there: Option<Explanation>) {
        let place = |id: &mut ObjectRef| id.cluster = Some(Text::from(context));
        self.trails.retain(|(id, _)| id != twin);
        self.causes.retain(|root| !root.objects.contains(twin));
        self.root_causes.retain(|id| id != twin);
        let Some(mut there) = there else {
            self.chain.retain(|link| link.to.object != *twin);
            let note = format!("Its twin {twin} is gone from cluster {context}");
            self.causes.iter_mut().take(1).for_each(|root| root.evidence.push(note.clone()));
            return;
        };
        let links = self.chain.iter_mut().filter(|link| link.to.object == *twin);
        links.for_each(|link| {
            place(&mut link.to.object);
            link.reason.clause = Clause::naming("it waits for its twin,", &link.to.object);
        });
        for link in &mut there.chain {
            [&mut link.from.object, &mut link.to.object].into_iter().for_each(place);
            if let Ending::Object(named) = &mut link.reason.clause.ending {
                place(named);
            }
        }
        let listed = there.causes.iter_mut().flat_map(|root| root.holds.iter_mut().chain(&mut root.objects));
        listed.chain(&mut there.root_causes).for_each(place);
        if there.verdict >= self.verdict && there.verdict > Verdict::Free {
            self.verdict = there.verdict;
            self.causes.iter_mut().for_each(|root| root.decisive = false);
            self.root_causes = there.root_causes;
        }
        self.chain.extend(there.chain);
        self.causes.splice(..0, there.causes);
    }
}
