//! The source of edges for deletions. An edge leads to another deletion, or to something that is down and has waits of
//! its own. All else that holds an object is a [`Cause`].

mod backoff;
mod containers;
mod finalizers;
mod foresight;
mod hooks;
mod ordering;
mod overdue;
mod refusals;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

pub use refusals::unconfirmed;

use super::cascade::{Cascade, DeletedBy};
use super::controllers::Controllers;
use super::references::References;
use crate::graph::{Clause, EdgeKind, NodeId, Reason};
use crate::model::{GroupKind, Object, ObjectRef, View, kinds};
use crate::waits::cause::{BlockReason, Cause, Weight};
use crate::waits::cluster_api;
use crate::waits::draft::Draft;
use crate::waits::model::Hold;
use crate::waits::scenario::{Inputs, Scenario};
use crate::waits::subject::Subject;

/// The minor version from which `OrderedNamespaceDeletion` is on by default.
const ORDERED_DELETION_SINCE: u32 = 33;

/// What the edges of deletions are made from, read once for each model.
pub struct DeletionSource<'a> {
    inputs: Inputs<'a>,
    /// The objects that the scenario is about: those that it deletes, or else those that are being deleted.
    asked: Vec<&'a Arc<Object>>,
    references: References<'a>,
    controllers: Controllers<'a>,
    cascade: Cascade<'a>,
    /// Two objects get one edge, for the first reason that is found.
    linked: RefCell<HashSet<(NodeId, NodeId)>>,
    /// How many objects have been read whole in order to quote them.
    quoted: Cell<usize>,
}

impl<'a> DeletionSource<'a> {
    pub fn new(inputs: &Inputs<'a>, scenario: &Scenario) -> DeletionSource<'a> {
        let snapshot = inputs.view.snapshot;
        let mut seeds: Vec<&Arc<Object>> = snapshot.objects().filter(|object| object.deleted.is_some()).collect();
        let asked: Vec<&Arc<Object>> = match scenario {
            Scenario::Deleted(ids) => ids.iter().filter_map(|id| snapshot.get(id)).collect(),
            Scenario::Now | Scenario::ColdStart | Scenario::Maintenance(_) => seeds.clone(),
        };
        seeds.extend(asked.iter().filter(|object| object.deleted.is_none()));
        let references = References::new(inputs);
        DeletionSource {
            inputs: *inputs,
            asked,
            cascade: Cascade::of(inputs.view, &references, seeds),
            references,
            controllers: Controllers::new(inputs),
            linked: RefCell::default(),
            quoted: Cell::default(),
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        self.asked.iter().map(|object| Subject::Deletion(Arc::clone(object))).collect()
    }

    pub fn expand(&self, draft: &mut Draft, id: &ObjectRef) {
        if let Some(object) = self.inputs.view.snapshot.get(id) {
            self.edges(draft).expand(object);
        }
    }

    /// Adds what would hold the deletions once all that goes along has gone. The graph must have grown first.
    pub fn foresee(&self, draft: &mut Draft) {
        self.edges(draft).foresee();
    }

    fn edges<'b>(&'b self, draft: &'b mut Draft) -> Edges<'a, 'b> {
        Edges {
            inputs: self.inputs,
            view: self.inputs.view,
            references: &self.references,
            controllers: &self.controllers,
            cascade: &self.cascade,
            linked: &self.linked,
            quoted: &self.quoted,
            draft,
        }
    }
}

/// The source at work on a draft.
struct Edges<'a, 'b> {
    inputs: Inputs<'a>,
    view: &'a View<'a>,
    references: &'b References<'a>,
    controllers: &'b Controllers<'a>,
    cascade: &'b Cascade<'a>,
    linked: &'b RefCell<HashSet<(NodeId, NodeId)>>,
    quoted: &'b Cell<usize>,
    draft: &'b mut Draft,
}

impl<'a> Edges<'a, '_> {
    fn visit(&mut self, object: &Arc<Object>) -> NodeId {
        self.draft.add(Subject::Deletion(Arc::clone(object)))
    }

    fn expand(&mut self, object: &'a Arc<Object>) {
        let start = self.draft.waits.causes.len();
        for cause in self.refusals(object) {
            self.blame(cause);
        }
        self.contents(object);
        self.owners(object);
        self.awaited(object);
        self.pruned(object);
        if object.finalizers.is_empty() || self.is_tracked_on_lost_node(object) {
            self.kubelet(object);
        } else {
            self.needs(object);
            self.pauses(object);
            self.owner_hooks(object);
            self.hook_jobs(object);
            for cause in cluster_api::deletion_hooks(self.view, object) {
                self.blame(cause);
            }
            for finalizer in &object.finalizers {
                self.finalizer(object, finalizer);
            }
        }
        if self.draft.waits.causes.iter().skip(start).all(|cause| cause.weight() == Weight::Passing) {
            self.stalled(object);
        }
        let mut own = self.draft.waits.causes.split_off(start);
        self.add_clues(object, &mut own);
        self.draft.waits.causes.extend(without_guesses(own));
    }

    /// `words` are completed by the other object's name.
    fn wait(&mut self, object: &Arc<Object>, other: &Arc<Object>, words: &str, hold: Option<Hold>) {
        let from = self.visit(object);
        let to = self.visit(other);
        self.connect(from, to, Clause::naming(words, &other.id), hold);
    }

    fn connect(&mut self, from: NodeId, to: NodeId, clause: Clause, hold: Option<Hold>) {
        if self.linked.borrow_mut().insert((from, to)) {
            let edge = self.draft.waits.graph.connect(from, EdgeKind::Required, to, Reason::new(clause));
            if let Some(hold) = hold {
                self.draft.waits.holds.insert(edge, hold);
            }
        }
    }

    /// Whether the deletion of `object` is known to wait for that of `other`.
    fn is_linked(&self, object: &ObjectRef, other: &ObjectRef) -> bool {
        match (self.draft.waits.deletion(object), self.draft.waits.deletion(other)) {
            (Some(from), Some(to)) => self.linked.borrow().contains(&(from, to)),
            _ => false,
        }
    }

    /// Goes on from a cause to the thing that is down, so that the graph reaches what that waits for in turn.
    fn follow(&mut self, cause: &mut Cause, down: Option<Subject>) {
        if let (Some(from), Some(down)) = (self.draft.waits.graph.find(&cause.held), down) {
            cause.onward = Some(self.draft.wait(from, EdgeKind::Required, down, cause.reason.clone()));
        }
    }

    fn blame(&mut self, mut cause: Cause) {
        let held = &cause.held.object;
        // Nobody is late in clearing the finalizer of an object that has not been sent its DELETE.
        let has_begun = self.view.snapshot.get(held).is_some_and(|object| object.deleted.is_some());
        cause.overdue = self.is_overdue(held) && (has_begun || cause.trouble != BlockReason::Unclaimed);
        cause.is_alarming |= self.is_long_overdue(held) && !matches!(cause.trouble, BlockReason::Paused(Some(_)));
        self.draft.blame(cause);
    }

    fn unseen(&mut self, object: &Object, kinds: &BTreeSet<GroupKind>) {
        for kind in kinds {
            let clause = format!("it may wait for a {kind}, and not all were read");
            self.blame(Cause::new(object, BlockReason::Unseen, clause));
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

    /// Whether the pods in `namespace` are sure to be gone before the object's deletion can end. The namespace
    /// controller deletes pods first, and waits until they are gone before it deletes anything else.
    fn pods_go_before(&self, object: &ObjectRef, namespace: &str) -> bool {
        let is_ordered = self.view.snapshot.server_minor.is_some_and(|minor| minor >= ORDERED_DELETION_SINCE);
        let Some(removal) = self.cascade.get(object) else { return false };
        let is_content = removal.deleted_by == DeletedBy::Namespace && !object.is(&kinds::POD);
        // Whatever else would delete it, such as an owner or an installer, might do so in time.
        let has_no_other_route = removal.object.deleted.is_none() && removal.recreated_by.is_none();
        is_ordered && is_content && has_no_other_route && object.namespace == namespace
    }

    fn outlasts(&self, needed: &'a Object, object: &Object) -> bool {
        self.cascade.is_pruned_before(object, needed)
            || self.references.referrers_awaited_by(needed).found.iter().any(|tie| tie.other == object.id)
    }
}

/// That a finalizer stays says nothing about its controller while something else is seen to hold the object.
fn without_guesses(mut causes: Vec<Cause>) -> Vec<Cause> {
    if causes.iter().any(|cause| matches!(cause.trouble, BlockReason::Paused(_) | BlockReason::Hooked)) {
        causes.retain(|cause| cause.trouble != BlockReason::Unclaimed);
    }
    let is_held = causes
        .iter()
        .any(|cause| matches!(cause.trouble, BlockReason::Broken | BlockReason::Stranded | BlockReason::Missing));
    for cause in &mut causes {
        if is_held && cause.trouble == BlockReason::Unclaimed {
            cause.overdue = false;
        }
    }
    causes
}
