//! The model while it grows. Sources of edges write to it, and know nothing of each other.

use std::collections::VecDeque;

use super::cause::Cause;
use super::model::Waits;
use super::subject::Subject;
use crate::graph::{EdgeId, EdgeKind, NodeId, Reason};

#[derive(Default)]
pub struct Draft {
    pub waits: Waits,
    /// The nodes whose source has not been asked yet.
    pending: VecDeque<(NodeId, Subject)>,
}

impl Draft {
    /// Finds the subject's node, or adds it and queues it for its source.
    pub fn add(&mut self, subject: Subject) -> NodeId {
        let node = subject.node();
        if let Some(id) = self.waits.graph.find(&node) {
            return id;
        }
        let id = self.waits.graph.add(node);
        self.pending.push_back((id, subject));
        id
    }

    pub fn wait(&mut self, from: NodeId, kind: EdgeKind, subject: Subject, reason: Reason) -> EdgeId {
        let to = self.add(subject);
        self.waits.graph.connect(from, kind, to, reason)
    }

    /// Records what holds a node, other than another node.
    pub fn blame(&mut self, cause: Cause) {
        self.waits.causes.push(cause);
    }

    pub fn next(&mut self) -> Option<(NodeId, Subject)> {
        self.pending.pop_front()
    }
}
