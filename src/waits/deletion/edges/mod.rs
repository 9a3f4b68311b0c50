//! Builds the graph of what deletions wait for. Edges lead to other deletions; everything else is a [`Cause`].
//!
//! The graph grows from its roots, so that a cluster in which nothing is being deleted costs one pass over its objects.

mod containers;
mod finalizers;
mod ordering;
mod refusals;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use jiff::SignedDuration;
pub use refusals::{Probes, unconfirmed};

use super::cascade::{Cascade, DeletedBy};
use super::cause::{BlockReason, Cause};
use super::controllers::Controllers;
use super::references::References;
use crate::graph::{Clause, Cycle, EdgeId, EdgeKind, Goal, Graph, Link, Node, NodeId, Reason};
use crate::model::{GroupKind, Object, ObjectRef, Text, View, kinds};
use crate::plan::Change;
use crate::waits::deletion::DeletionContext;

/// What an edge rests on, for a fix to undo.
#[derive(Clone, Debug)]
pub enum Hold {
    /// `blockOwnerDeletion` in the dependent's reference.
    Owner,
    Finalizer(Text),
    /// The target's status, and the changes that would open the gate, if a fix may make them.
    Gate(Text, Vec<Change>),
}

#[derive(Default)]
pub struct Waits {
    pub graph: Graph,
    pub cycles: Vec<Cycle>,
    pub causes: Vec<Cause>,
    pub holds: HashMap<EdgeId, Hold>,
    /// The objects whose DELETE, or whose finalizer's removal, was put to admission.
    pub writes: Vec<ObjectRef>,
}

impl Waits {
    /// Of the deletions that are under way.
    pub fn now(setting: &DeletionContext) -> Rc<Waits> {
        let built = setting.view.shared(RefCell::<HashMap<SignedDuration, Rc<Waits>>>::default);
        let mut built = built.borrow_mut();
        Rc::clone(built.entry(setting.stuck_after).or_insert_with(|| {
            let terminating = terminating(setting.view);
            Rc::new(Waits::build(setting, &terminating, terminating.clone(), &Probes::new()))
        }))
    }

    /// Of these objects, if they were all deleted now. The first nodes of the graph are theirs.
    pub fn if_deleted<'a>(setting: &DeletionContext<'a>, objects: &[&'a Arc<Object>], probes: &Probes) -> Waits {
        let mut seeds = terminating(setting.view);
        seeds.extend(objects);
        Waits::build(setting, objects, seeds, probes)
    }

    fn build<'a>(
        setting: &DeletionContext<'a>,
        roots: &[&'a Arc<Object>],
        seeds: Vec<&'a Arc<Object>>,
        probes: &Probes,
    ) -> Waits {
        let references = References::new(setting);
        let cascade = Cascade::of(setting.view, &references, seeds);
        let mut builder = Builder {
            setting: *setting,
            view: setting.view,
            references: &references,
            controllers: &Controllers::new(setting),
            cascade: &cascade,
            probes,
            waits: Waits::default(),
            pending: VecDeque::new(),
            linked: HashSet::new(),
        };
        roots.iter().for_each(|root| _ = builder.visit(root));
        while let Some(object) = builder.pending.pop_front() {
            builder.expand(object);
        }
        let mut waits = builder.waits;
        waits.cycles = waits.graph.solve().cycles;
        waits
    }

    pub fn node(&self, object: &ObjectRef) -> Option<NodeId> {
        self.graph.find(&Node::new(object, Goal::GONE))
    }

    /// These nodes and all that wait for them, each with its first edge on a shortest way there. Nearest first.
    pub fn behind(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<(NodeId, Option<EdgeId>)> {
        let mut seen = HashSet::new();
        let mut found: Vec<_> = nodes.into_iter().filter(|id| seen.insert(*id)).map(|id| (id, None)).collect();
        let mut next = 0;
        while let Some(&(id, _)) = found.get(next) {
            let waiters = self.graph.incoming(id).iter().map(|edge| (self.graph.edge(*edge).from, Some(*edge)));
            found.extend(waiters.filter(|(from, _)| seen.insert(*from)));
            next += 1;
        }
        found
    }

    /// The other objects that cannot go before these causes end.
    pub fn victims(&self, causes: &[&Cause]) -> Vec<ObjectRef> {
        let behind = self.behind(causes.iter().filter_map(|cause| self.node(&cause.held.id)));
        self.graph.objects(behind.into_iter().filter(|(_, edge)| edge.is_some()).map(|(id, _)| id))
    }

    /// The way from the farthest victim to a cause, and on to what that waits for.
    pub fn story(&self, cause: &Cause) -> Vec<Link> {
        let behind = self.behind(self.node(&cause.held.id));
        let onward: HashMap<NodeId, EdgeId> = behind.iter().filter_map(|(id, edge)| Some((*id, (*edge)?))).collect();
        let first = behind.last().and_then(|(_, edge)| *edge);
        let edges = std::iter::successors(first, |edge| onward.get(&self.graph.edge(*edge).to).copied());
        edges.map(|edge| self.graph.link(edge)).chain(cause.link()).collect()
    }

    /// The causes that `key` gives a key, grouped by it.
    pub fn grouped(&self, key: impl Fn(&Cause) -> Option<String>) -> BTreeMap<String, Vec<&Cause>> {
        let mut groups: BTreeMap<String, Vec<&Cause>> = BTreeMap::new();
        for cause in &self.causes {
            if let Some(key) = key(cause) {
                groups.entry(key).or_default().push(cause);
            }
        }
        groups
    }
}

fn terminating<'a>(view: &View<'a>) -> Vec<&'a Arc<Object>> {
    view.snapshot.objects().filter(|object| object.deleted.is_some()).collect()
}

/// That a finalizer stays says nothing about its controller while something else is seen to hold the object.
fn without_guesses(mut causes: Vec<Cause>) -> Vec<Cause> {
    let has = |wanted: fn(&BlockReason) -> bool| causes.iter().any(|cause| wanted(&cause.trouble));
    let is_waiting = has(|trouble| matches!(trouble, BlockReason::Paused(_) | BlockReason::Hooked));
    let is_held = has(|trouble| matches!(trouble, BlockReason::Broken | BlockReason::Stranded | BlockReason::Missing));
    causes.retain(|cause| !is_waiting || cause.trouble != BlockReason::Unclaimed);
    causes
        .iter_mut()
        .filter(|cause| is_held && cause.trouble == BlockReason::Unclaimed)
        .for_each(|cause| cause.overdue = false);
    causes
}

struct Builder<'a, 'b> {
    setting: DeletionContext<'a>,
    view: &'a View<'a>,
    references: &'b References<'a>,
    controllers: &'b Controllers<'a>,
    cascade: &'b Cascade<'a>,
    probes: &'b Probes,
    waits: Waits,
    pending: VecDeque<&'a Arc<Object>>,
    linked: HashSet<(NodeId, NodeId)>,
}

impl<'a> Builder<'a, '_> {
    fn visit(&mut self, object: &'a Arc<Object>) -> NodeId {
        self.waits.node(&object.id).unwrap_or_else(|| {
            self.pending.push_back(object);
            self.waits.graph.add(Node::new(&object.id, Goal::GONE))
        })
    }

    fn expand(&mut self, object: &'a Arc<Object>) {
        let start = self.waits.causes.len();
        let refusals = self.refusals(object);
        self.blame_all(refusals);
        self.contents(object);
        self.owners(object);
        self.awaited(object);
        self.pruned(object);
        if object.finalizers.is_empty() {
            self.kubelet(object);
        } else {
            self.needs(object);
            self.pauses(object);
            self.hooks(object);
            object.finalizers.iter().for_each(|finalizer| self.finalizer(object, finalizer));
        }
        let own = self.waits.causes.split_off(start);
        self.waits.causes.extend(without_guesses(own));
    }

    /// `lead` is a clause that the other object's name completes.
    fn wait(&mut self, object: &'a Arc<Object>, other: &'a Arc<Object>, lead: &str, hold: Option<Hold>) {
        let (from, to) = (self.visit(object), self.visit(other));
        self.connect(from, to, Clause::naming(lead, &other.id), hold);
    }

    fn connect(&mut self, from: NodeId, to: NodeId, clause: Clause, hold: Option<Hold>) {
        if self.linked.insert((from, to)) {
            let edge = self.waits.graph.connect(from, EdgeKind::Required, to, Reason::new(clause));
            self.waits.holds.extend(hold.map(|hold| (edge, hold)));
        }
    }

    fn blame(&mut self, mut cause: Cause) {
        let since = self.cascade.get(&cause.held.id).and_then(|removal| removal.since);
        let limit = self.setting.stuck_after;
        // With no limit, a server whose clock runs ahead must not hide anything. A pod's time lies ahead on purpose.
        let at_once = limit.is_zero() && !cause.held.id.is(&kinds::POD);
        cause.overdue = since.is_some_and(|since| at_once || self.view.now.duration_since(since) >= limit);
        self.waits.causes.push(cause);
    }

    fn blame_all(&mut self, causes: Vec<Cause>) {
        causes.into_iter().for_each(|cause| self.blame(cause));
    }

    fn unseen(&mut self, object: &Arc<Object>, kinds: &BTreeSet<GroupKind>) {
        for kind in kinds {
            self.blame(Cause::new(
                object,
                BlockReason::Unseen,
                format!("it may wait for a {kind}, and not all were read"),
            ));
        }
    }

    /// Whether `needed` is being deleted too, and nothing makes it outlast `object`.
    fn races(&self, object: &Object, needed: &ObjectRef) -> bool {
        let mut removal = self.cascade.get(needed);
        // Bounded, because owners may form a loop.
        for _ in 0..self.cascade.all.len() {
            let Some(current) = removal else { break };
            match current.deleted_by {
                DeletedBy::Controller => return false,
                DeletedBy::Background if current.parent.is_some_and(|owner| owner.id == object.id) => return false,
                DeletedBy::Background => removal = current.parent.and_then(|owner| self.cascade.get(&owner.id)),
                _ => return !self.outlasts(current.object, object),
            }
        }
        false
    }

    fn outlasts(&self, needed: &'a Object, object: &Object) -> bool {
        self.references.referrers_awaited_by(needed).found.iter().any(|tie| tie.other == object.id)
    }
}
