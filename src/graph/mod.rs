//! The waits-for graph, and its solver.
//!
//! A node is an object and a goal. It reaches its goal once all its [`EdgeKind::Required`] edges, and enough of its
//! [`EdgeKind::AnyOf`] edges, lead to nodes that have reached theirs. One alternative is enough, unless
//! [`Graph::require_at_least`] asks for more. An edge is certain or assumed: a node is *blocked* if the certain edges
//! alone hold it for good, and *at risk* if it takes an assumed one. Nothing here recurses, so a chain may be of any
//! length.

mod cut;
mod cycles;
mod reason;
mod solve;
#[cfg(test)]
mod tests;
mod waves;

use std::fmt;
use std::rc::Rc;

use serde::Serialize;
use serde::ser::SerializeMap;

pub use cycles::Cycle;
pub use reason::{Clause, Ending, Reason};
pub use solve::{Solution, State};

use crate::model::{FastMap, ObjectRef, Text};

/// What an object is waited for to be. Packs add their own, for state gates.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Goal(pub Text);

impl Goal {
    pub const RUNNING: Goal = Goal::of("running");
    pub const SERVING: Goal = Goal::of("serving");
    pub const ANSWERING: Goal = Goal::of("answering");
    pub const RECONCILED: Goal = Goal::of("reconciled");
    pub const INSTALLED: Goal = Goal::of("installed");
    pub const UNTAINTED: Goal = Goal::of("untainted");
    pub const GONE: Goal = Goal::of("gone");

    pub const fn of(name: &'static str) -> Goal {
        Goal(Text::of(name))
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub object: ObjectRef,
    pub goal: Goal,
    /// Tells apart the parts of one object: a configuration's webhooks, a Service's ports, an object's finalizers.
    pub part: Text,
}

impl Node {
    pub fn new(object: &ObjectRef, goal: Goal) -> Node {
        Node { object: object.clone(), goal, part: Text::EMPTY }
    }

    pub fn part(self, part: impl Into<Text>) -> Node {
        Node { part: part.into(), ..self }
    }
}

/// Names the node uniquely, for ids.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.object.group, self.object, self.part, self.goal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    /// A wait that must end.
    Required,
    /// One of several alternatives. If any of them is assumed, so is the need for one.
    AnyOf,
    /// Should come later, but does not wait: forms waves, and never a deadlock.
    Ordering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Assumed,
    Certain,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub kind: EdgeKind,
    /// Shared, since thousands of workloads wait for one webhook for the same reason.
    pub reason: Rc<Reason>,
}

/// An edge that stands on its own. Serialised, it is the EDGE of the JSON output.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub from: Node,
    pub to: Node,
    pub kind: EdgeKind,
    pub reason: Reason,
}

impl Serialize for Link {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("from", &self.from.object)?;
        map.serialize_entry("fromGoal", &self.from.goal)?;
        map.serialize_entry("waitsFor", &self.to.object)?;
        map.serialize_entry("waitsForGoal", &self.to.goal)?;
        map.serialize_entry("reason", &self.reason.to_string())?;
        map.serialize_entry("certain", &self.reason.is_certain())?;
        map.serialize_entry("evidence", &self.reason.notes())?;
        map.end()
    }
}

#[derive(Debug)]
struct Vertex {
    node: Rc<Node>,
    outgoing: Vec<EdgeId>,
    incoming: Vec<EdgeId>,
    dead_end: Option<Certainty>,
    takes_a_wave: bool,
    /// How many of its alternatives it needs.
    at_least: usize,
}

#[derive(Debug, Default)]
pub struct Graph {
    vertices: Vec<Vertex>,
    edges: Vec<Edge>,
    ids: FastMap<Rc<Node>, NodeId>,
}

impl Graph {
    /// Finds or adds the node. Ids count up from the first node added.
    pub fn add(&mut self, node: Node) -> NodeId {
        let vertices = &mut self.vertices;
        *self.ids.entry(Rc::new(node)).or_insert_with_key(|node| {
            vertices.push(Vertex {
                node: Rc::clone(node),
                outgoing: Vec::new(),
                incoming: Vec::new(),
                dead_end: None,
                takes_a_wave: true,
                at_least: 1,
            });
            NodeId(vertices.len() - 1)
        })
    }

    pub fn connect(&mut self, from: NodeId, kind: EdgeKind, to: NodeId, reason: impl Into<Rc<Reason>>) -> EdgeId {
        let id = EdgeId(self.edges.len());
        self.edges.push(Edge { from, to, kind, reason: reason.into() });
        self.vertices[from.0].outgoing.push(id);
        self.vertices[to.0].incoming.push(id);
        id
    }

    /// The node never reaches its goal, whatever the others do.
    pub fn mark_dead_end(&mut self, id: NodeId, certainty: Certainty) {
        self.vertices[id.0].dead_end = Some(certainty);
    }

    /// The node reaches its goal as soon as it may, so it is left out of the waves and delays nothing.
    pub fn mark_instant(&mut self, id: NodeId) {
        self.vertices[id.0].takes_a_wave = false;
    }

    /// The node needs this many of its alternatives, as a disruption budget needs some of its pods. If it has fewer,
    /// it needs them all; whoever builds the graph decides whether that is a dead end.
    #[cfg_attr(not(test), expect(dead_code, reason = "no source of edges counts pods yet"))]
    pub fn require_at_least(&mut self, id: NodeId, alternatives: usize) {
        self.vertices[id.0].at_least = alternatives;
    }

    /// How many of the node's alternatives must be free.
    fn quorum(&self, id: NodeId) -> usize {
        let alternatives = self.outgoing(id).iter().filter(|edge| self.edge(**edge).kind == EdgeKind::AnyOf);
        alternatives.take(self.vertices[id.0].at_least).count()
    }

    pub fn find(&self, node: &Node) -> Option<NodeId> {
        self.ids.get(node).copied()
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.vertices.len()).map(NodeId)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.vertices[id.0].node
    }

    pub fn edge(&self, id: EdgeId) -> &Edge {
        &self.edges[id.0]
    }

    pub fn dead_end(&self, id: NodeId) -> Option<Certainty> {
        self.vertices[id.0].dead_end
    }

    pub fn outgoing(&self, id: NodeId) -> &[EdgeId] {
        &self.vertices[id.0].outgoing
    }

    pub fn incoming(&self, id: NodeId) -> &[EdgeId] {
        &self.vertices[id.0].incoming
    }

    pub fn link(&self, id: EdgeId) -> Link {
        let edge = self.edge(id);
        let (from, to) = (self.node(edge.from).clone(), self.node(edge.to).clone());
        Link { from, to, kind: edge.kind, reason: Reason::clone(&edge.reason) }
    }

    /// The distinct objects of these nodes, in order.
    pub fn objects(&self, ids: impl IntoIterator<Item = NodeId>) -> Vec<ObjectRef> {
        let mut ids: Vec<NodeId> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut objects: Vec<&ObjectRef> = ids.into_iter().map(|id| &self.node(id).object).collect();
        objects.sort();
        objects.dedup();
        objects.into_iter().cloned().collect()
    }
}
