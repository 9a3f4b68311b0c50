//! The leaves of the graph: what holds a node, other than another node.

use jiff::Timestamp;

use super::deletion::Condition;
use crate::graph::{Clause, EdgeId, EdgeKind, Goal, Link, Node, Reason};
use crate::model::prose::kubectl;
use crate::model::{Assumption, Object, ObjectRef, Text};
use crate::plan::Change;

#[derive(Clone, Debug, PartialEq)]
pub enum BlockReason {
    /// No controller can be pointed at.
    Unclaimed,
    /// Its controller is known, and cannot act.
    Unattended(Condition),
    /// The controller needs an object that is gone.
    Missing,
    /// Something that the deletion needs is being deleted too: in no set order or, if this is certain, before it.
    Race,
    /// Admission says no, on purpose.
    Refused,
    /// A dead webhook, API or extension, which has a rule of its own.
    Broken,
    /// Its namespace is gone.
    Stranded,
    /// It waits for an object that nobody is deleting.
    InUse,
    /// It waits on purpose, perhaps until a known time.
    Paused(Option<Timestamp>),
    /// It waits for an object or a node that may come round.
    Delayed,
    /// It waits for its dependents, and something keeps creating them.
    Recreated,
    /// It waits for a working extension, which has a rule of its own.
    Hooked,
    /// A controller that runs, or may, has yet to finish.
    Working,
    /// It waits for a twin in the cluster with this role.
    Elsewhere(String),
    /// It will go, without its clean-up.
    Skips,
    /// Something that could hold it was not read.
    Unseen,
    /// A start lacks something that nothing will bring: a ServiceAccount, or a workload behind a Service.
    Lacking,
    /// Admission refuses its pods on purpose: Pod Security, a quota, a policy or a working webhook.
    PodRefused,
    /// It is down now. Whether that lasts cannot be told from this alone.
    Down,
    /// A webhook's backend is down now, and every request that it intercepts fails.
    Outage,
    /// An installer's operation has not ended, and nothing seems to work on it any more.
    Abandoned,
    /// A drain or a rollout gets no further: a budget allows no eviction, or a pod fits on no node.
    Standstill,
    /// A node that is down holds it.
    NodeLost,
}

/// A way out that needs a write. It is tried before it is put in words.
#[derive(Clone, Debug)]
pub enum Suggestion {
    Create(ObjectRef),
    Delete(ObjectRef),
    DeleteFinishedPod(ObjectRef),
    /// Scale this workload to zero.
    Stop(ObjectRef),
}

/// A write that a deletion needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusedWrite {
    Delete,
    FinalizerRemoval,
    /// The namespace controller's DELETE of something in the namespace.
    ContentDelete,
}

impl RefusedWrite {
    /// The subject of "… is refused".
    pub fn words(self) -> &'static str {
        match self {
            RefusedWrite::Delete => "its DELETE",
            RefusedWrite::FinalizerRemoval => "the removal of its finalizer",
            RefusedWrite::ContentDelete => "the DELETE of its content",
        }
    }
}

/// From harmless to final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Weight {
    /// It goes by itself.
    Passing,
    Waiting,
    /// It may be stuck.
    Doubtful,
    Stuck,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub held: Node,
    pub trouble: BlockReason,
    /// The finalizer that it holds the object by; empty if none.
    pub finalizer: Text,
    /// About the held object. If there is a `target`, its clause should end in that object's name.
    pub reason: Reason,
    /// The write that admission refuses, if that is what holds the object.
    pub refused: Option<RefusedWrite>,
    /// What is waited for.
    pub target: Option<Node>,
    /// Other objects that are to blame.
    pub related_objects: Vec<ObjectRef>,

    /// Only time can tell whether this lasts.
    pub needs_time: bool,
    /// The deletion has taken longer than `--stuck-after`.
    pub overdue: bool,
    /// It has taken over an hour too, or there is another sign that waiting will not help.
    pub is_alarming: bool,

    pub suggestion: Option<Suggestion>,
    /// The changes that end a pause, if a fix may make them. They are to the `target`, or else to the held object.
    pub lifted_by: Vec<Change>,
    /// Whether following the suggestion would close a cycle.
    pub way_out_deadlocks: bool,
    pub advice: Vec<String>,
    /// The edge to what is waited for, where that has waits of its own in the graph.
    pub onward: Option<EdgeId>,
}

impl Cause {
    /// What holds the object's deletion.
    pub(super) fn new(held: &Object, trouble: BlockReason, clause: impl Into<Clause>) -> Cause {
        Cause::of(Node::new(&held.id, Goal::GONE), trouble, Reason::new(clause))
    }

    pub(super) fn down(held: &Node, state: &'static str) -> Cause {
        let look = format!("Look at it: {}", kubectl("describe", &held.object, &[]));
        Cause::of(held.clone(), BlockReason::Down, Reason::new(state)).advising([look])
    }

    pub(super) fn of(held: Node, trouble: BlockReason, reason: Reason) -> Cause {
        Cause {
            held,
            trouble,
            finalizer: Text::EMPTY,
            needs_time: !reason.is_certain(),
            reason,
            refused: None,
            target: None,
            related_objects: Vec::new(),

            overdue: false,
            is_alarming: false,

            suggestion: None,
            lifted_by: Vec::new(),
            way_out_deadlocks: false,
            advice: Vec::new(),
            onward: None,
        }
    }

    pub(super) fn on(self, object: &ObjectRef, goal: Goal) -> Cause {
        Cause { target: Some(Node::new(object, goal)), ..self }
    }

    pub(super) fn refusing(self, write: RefusedWrite) -> Cause {
        Cause { refused: Some(write), ..self }
    }

    pub(super) fn suggesting(self, suggestion: Suggestion) -> Cause {
        Cause { suggestion: Some(suggestion), ..self }
    }

    pub(super) fn through(self, finalizer: &str) -> Cause {
        Cause { finalizer: finalizer.into(), ..self }
    }

    pub(super) fn assuming(mut self, assumption: Assumption) -> Cause {
        self.reason.assumptions.push(assumption);
        self.in_time()
    }

    pub fn is_certain(&self) -> bool {
        self.reason.is_certain()
    }

    pub(super) fn in_time(self) -> Cause {
        Cause { needs_time: true, ..self }
    }

    pub(super) fn noting(mut self, evidence: impl IntoIterator<Item = String>) -> Cause {
        self.reason.evidence.extend(evidence);
        self
    }

    pub(super) fn advising(mut self, advice: impl IntoIterator<Item = String>) -> Cause {
        self.advice.extend(advice);
        self
    }

    /// Whether enough is known, or enough time has passed, to report it.
    pub fn is_reportable(&self) -> bool {
        self.overdue || !self.needs_time
    }

    pub fn weight(&self) -> Weight {
        match self.trouble {
            BlockReason::Working | BlockReason::Hooked | BlockReason::Elsewhere(_) | BlockReason::Skips => {
                Weight::Passing
            }
            BlockReason::InUse | BlockReason::Paused(_) | BlockReason::Delayed => Weight::Waiting,
            BlockReason::Race if self.is_certain() => Weight::Stuck,
            BlockReason::Race | BlockReason::Unseen | BlockReason::Down => Weight::Doubtful,
            _ if self.is_reportable() => Weight::Stuck,
            _ => Weight::Doubtful,
        }
    }

    /// Whether it says only that the object is slow or down, and nothing of why.
    pub fn is_symptom(&self) -> bool {
        matches!(
            self.trouble,
            BlockReason::Working | BlockReason::Elsewhere(_) | BlockReason::Down | BlockReason::Outage
        )
    }

    pub fn culprit(&self) -> Option<&ObjectRef> {
        self.target.as_ref().map(|node| &node.object)
    }

    /// The objects to look at, the main one first.
    pub fn objects(&self) -> Vec<&ObjectRef> {
        let (held, others) = ([&self.held.object], self.culprit().into_iter().chain(&self.related_objects));
        match self.trouble {
            BlockReason::Broken if self.held.goal != Goal::GONE && self.target.is_none() => held.into(),
            BlockReason::Broken | BlockReason::InUse => others.collect(),
            BlockReason::Refused => others.chain(held).collect(),
            _ => held.into_iter().chain(others).collect(),
        }
    }

    pub fn link(&self) -> Option<Link> {
        Some(Link {
            from: self.held.clone(),
            to: self.target.clone()?,
            kind: EdgeKind::Required,
            reason: self.reason.clone(),
        })
    }
}
