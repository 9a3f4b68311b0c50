//! What comes back when every pod is lost at once.
//!
//! The model: pods, and the images cached on nodes, are gone; every other object is still stored; the control plane
//! restarts. The graph is grown from the workloads and webhooks along what each needs, so it holds only what matters.

mod build;
mod images;
mod ordinals;
mod pod;
mod revisions;
mod services;
#[cfg(test)]
mod tests;
mod utilities;
mod writes;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub use images::{RegistryHost, registry_of, split_port};
pub use pod::names_test;
pub use writes::{LEADER_LEASES, Write};

use crate::admission::Webhook;
use crate::backends::service_health;
use crate::graph::{Cycle, EdgeId, Goal, Graph, Link, Node, NodeId, Solution, State};
use crate::model::{ObjectRef, Text, View, kinds};
use crate::packs::Packs;

pub const ANSWERING: Goal = Goal::of("answering");

/// What an edge to a webhook stands for.
#[derive(Clone, Debug)]
pub struct Interception {
    pub webhook: Arc<Webhook>,
    pub write: Write,
    /// A match condition that fails on this write, so that it is refused even while the webhook runs.
    pub faulty_condition: Option<Text>,
}

/// Where to grow the graph from, when only the cycles through some objects and namespaces are wanted.
#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub objects: &'a BTreeSet<ObjectRef>,
    pub namespaces: &'a BTreeSet<Text>,
}

pub struct ColdStart {
    pub graph: Graph,
    pub solution: Solution,
    /// The workloads that want pods.
    pub workloads: BTreeSet<NodeId>,
    pub interceptions: HashMap<EdgeId, Interception>,
    /// The certain dead ends that are not admission's doing: a Service without a workload, a missing ServiceAccount.
    pub lacks: Vec<NodeId>,
}

impl ColdStart {
    /// Computed once for each view.
    pub fn of(view: &View, packs: &Packs, registries: &[RegistryHost], roots: Option<Roots>) -> Rc<ColdStart> {
        view.shared(|| build::build(view, packs, registries, roots))
    }

    pub fn workload(&self, id: &ObjectRef) -> Option<NodeId> {
        self.graph.find(&Node::new(id, Goal::RUNNING))
    }

    pub fn webhook(&self, webhook: &Webhook) -> Option<NodeId> {
        self.graph.find(&webhook_node(webhook))
    }

    /// The workloads among these nodes.
    pub fn workloads_among<'a>(&self, ids: impl IntoIterator<Item = &'a NodeId>) -> Vec<ObjectRef> {
        self.graph.objects(ids.into_iter().copied().filter(|id| self.graph.node(*id).goal == Goal::RUNNING))
    }

    pub fn in_state(&self, state: State) -> Vec<ObjectRef> {
        self.graph.objects(self.workloads.iter().copied().filter(|id| self.solution.state(*id) == state))
    }

    pub fn waves(&self) -> Vec<Vec<ObjectRef>> {
        let waves = self.solution.waves(&self.graph).into_iter();
        waves.map(|wave| self.graph.objects(wave)).collect()
    }

    /// A cycle's edges in the order of a walk from its first workload, so that a simple loop reads as one.
    pub fn chain(&self, cycle: &Cycle) -> Vec<Link> {
        let graph = &self.graph;
        let rank =
            |id: &&NodeId| (!self.workloads.contains(id), graph.node(**id).goal != Goal::SERVING, graph.node(**id));
        let mut edges: HashMap<NodeId, Vec<EdgeId>> = HashMap::new();
        for edge in cycle.edges.iter().rev() {
            edges.entry(graph.edge(*edge).from).or_default().push(*edge);
        }
        let mut pending =
            cycle.members.iter().min_by_key(rank).and_then(|first| edges.remove(first)).unwrap_or_default();
        let mut chain: Vec<Link> = Vec::new();
        while let Some(edge) = pending.pop() {
            chain.push(graph.link(edge));
            pending.extend(edges.remove(&graph.edge(edge).to).unwrap_or_default());
        }
        chain
    }

    /// Whether the cycle holds already: it still would if every Service that is up now stayed up.
    pub fn is_closed(&self, view: &View, cycle: &Cycle) -> bool {
        let services = cycle.members.iter().filter(|id| self.graph.node(**id).object.is(&kinds::SERVICE));
        let up: BTreeSet<&NodeId> =
            services.filter(|id| !service_health(view, &self.graph.node(**id).object, None).is_dead()).collect();
        !self.graph.stuck(&cycle.members, &|edge| !up.contains(&self.graph.edge(edge).to)).is_empty()
    }

    /// The workloads and Services that a cycle holds, whose status means nothing once it is ended.
    pub fn stateful(&self, cycle: &Cycle) -> Vec<ObjectRef> {
        let held = cycle.members.iter().chain(&cycle.victims).copied();
        self.graph.objects(held.filter(|id| [Goal::RUNNING, Goal::SERVING].contains(&self.graph.node(*id).goal)))
    }

    /// The nodes that a certain cycle holds already, members and victims. Their outages have that cause.
    pub fn held_now(&self, view: &View) -> BTreeSet<NodeId> {
        let closed = self.solution.cycles.iter().filter(|cycle| cycle.certain && self.is_closed(view, cycle));
        closed.flat_map(|cycle| cycle.members.iter().chain(&cycle.victims)).copied().collect()
    }
}

fn webhook_node(webhook: &Webhook) -> Node {
    Node::new(&webhook.configuration, ANSWERING).part(&webhook.name)
}
