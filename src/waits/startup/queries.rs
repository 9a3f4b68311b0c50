//! The questions about workloads and webhooks that are put to the model of a cold start.

use std::collections::{BTreeSet, HashMap};

use crate::admission::Webhook;
use crate::backends::{Workload, service_health};
use crate::graph::{Cycle, EdgeId, Goal, Link, NodeId, State};
use crate::model::{ObjectRef, View, kinds};
use crate::waits::model::Waits;
use crate::waits::subject::webhook_node;

impl Waits {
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
        let mut unwalked: HashMap<NodeId, Vec<EdgeId>> = HashMap::new();
        for edge in cycle.edges.iter().rev() {
            unwalked.entry(graph.edge(*edge).from).or_default().push(*edge);
        }
        // A cycle without a workload is told from its first Service.
        let first = cycle.members.iter().min_by_key(|id| {
            let node = graph.node(**id);
            (!self.workloads.contains(id), node.goal != Goal::SERVING, node)
        });
        let mut pending: Vec<EdgeId> = first.and_then(|first| unwalked.remove(first)).unwrap_or_default();
        let mut chain: Vec<Link> = Vec::new();
        while let Some(edge) = pending.pop() {
            chain.push(graph.link(edge));
            pending.extend(unwalked.remove(&graph.edge(edge).to).unwrap_or_default());
        }
        chain
    }

    /// Whether the cycle holds already: it still would if every Service that is up now stayed up.
    pub fn is_closed(&self, view: &View, cycle: &Cycle) -> bool {
        let mut up: BTreeSet<NodeId> = BTreeSet::new();
        for &id in &cycle.members {
            let object = &self.graph.node(id).object;
            if object.is(&kinds::SERVICE) && !service_health(view, object, None).is_dead() {
                up.insert(id);
            }
        }
        let holds_now = |id: EdgeId| {
            let edge = self.graph.edge(id);
            !up.contains(&edge.to) && !self.is_of_new_nodes_only(view, id)
        };
        !self.graph.stuck(&cycle.members, &holds_now).is_empty()
    }

    /// Whether the edge is about a taint or a volume that holds no pod now.
    fn is_of_new_nodes_only(&self, view: &View, id: EdgeId) -> bool {
        let edge = self.graph.edge(id);
        let waiting = view.snapshot.get(&self.graph.node(edge.from).object).and_then(|object| Workload::of(object));
        let is_running = waiting.is_some_and(|workload| workload.ready > Some(0));
        self.later_edges.contains(&id) && (is_running || !edge.reason.is_certain())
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
