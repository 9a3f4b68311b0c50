//! The graph of a teardown: known precedences first, and the usual order of an uninstall for the rest.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::cascade::Cascade;
use crate::admission::{self, Request, User};
use crate::backends::Workload;
use crate::graph::{EdgeKind, Goal, Graph, Link, Node, NodeId, Reason};
use crate::model::{Assumption, Catalog, ObjectRef, kinds};
use crate::waits::Inputs;

/// The usual order of an uninstall, which holds wherever nothing more is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Instances,
    /// Built-in objects with a finalizer of unknown origin.
    Finalized,
    Registrations,
    Workloads,
    Rest,
    Namespaces,
}

impl Tier {
    fn of(id: &ObjectRef, builtin: &Catalog, unattributed: &HashSet<&ObjectRef>) -> Tier {
        let serves_controllers = id.group == kinds::ROLE.group || id.is(&kinds::SERVICE_ACCOUNT) || id.is(&kinds::CRD);
        if builtin.get(&id.group_kind()).is_none() {
            Tier::Instances
        } else if id.group == kinds::POLICY.group || id.is(&kinds::API_SERVICE) {
            Tier::Registrations
        } else if Workload::KINDS.iter().chain(&[kinds::POD, kinds::JOB, kinds::CRON_JOB]).any(|kind| id.is(kind)) {
            Tier::Workloads
        } else if id.is(&kinds::NAMESPACE) {
            Tier::Namespaces
        } else if unattributed.contains(id) && !serves_controllers {
            Tier::Finalized
        } else {
            Tier::Rest
        }
    }
}

#[derive(Default)]
pub struct Order {
    pub graph: Graph,
    linked: HashSet<(NodeId, NodeId)>,
}

impl Order {
    pub fn add(&mut self, id: &ObjectRef) -> NodeId {
        self.graph.add(Node::new(id, Goal::GONE))
    }

    /// An assumed order is kept unless that would close a cycle.
    pub fn put(&mut self, first: NodeId, then: NodeId, reason: Reason) {
        if first == then {
            return;
        }
        if !reason.is_certain() {
            self.graph.connect(then, EdgeKind::Ordering, first, reason);
        } else if self.linked.insert((first, then)) {
            self.graph.connect(then, EdgeKind::Required, first, reason);
        }
    }

    /// A webhook or binding that goes anyway should go before what it would refuse.
    pub fn put_dead_refusers_first(&mut self, inputs: &Inputs, cascade: &Cascade) {
        if !cascade.all.iter().any(|removal| removal.object.id.group == kinds::POLICY.group) {
            return;
        }
        for node in self.graph.ids() {
            let Some(object) = cascade.get(&self.graph.node(node).object).map(|removal| removal.object) else {
                continue;
            };
            let mut requests = vec![Request::delete(object, User::Unknown)];
            if !object.finalizers.is_empty() {
                requests.push(Request::update(object, object, User::Unknown));
            }
            for refusal in requests.iter().flat_map(|request| admission::refusals(inputs.view, request)) {
                let Some(refuser) = self.graph.find(&Node::new(&refusal.by, Goal::GONE)) else { continue };
                if refusal.is_certain() {
                    let lasts = Assumption::new("refusal-lasts", refusal.reason);
                    self.put(refuser, node, Reason::naming("it is refused by", &refusal.by).assuming(lasts));
                }
            }
        }
    }

    pub fn solve(&mut self, unattributed: &HashSet<&ObjectRef>) -> (Vec<Vec<NodeId>>, Vec<Vec<Link>>) {
        self.add_tiers(unattributed);
        let solution = self.graph.solve();
        let cycles =
            solution.cycles.iter().map(|cycle| cycle.edges.iter().map(|edge| self.graph.link(*edge)).collect());
        (solution.waves(&self.graph), cycles.collect())
    }

    /// What must go before an object is lifted to that object's tier, so that tiers never contradict an edge.
    fn add_tiers(&mut self, unattributed: &HashSet<&ObjectRef>) {
        let builtin = Catalog::builtin();
        let mut pending: BTreeSet<(Tier, NodeId)> = self
            .graph
            .ids()
            .map(|node| (Tier::of(&self.graph.node(node).object, &builtin, unattributed), node))
            .collect();
        let mut tiers: BTreeMap<NodeId, Tier> = BTreeMap::new();
        while let Some((tier, node)) = pending.pop_first() {
            if *tiers.entry(node).or_insert(tier) == tier {
                let earlier = self.graph.outgoing(node).iter().map(|edge| self.graph.edge(*edge).to);
                pending.extend(earlier.filter(|other| !tiers.contains_key(other)).map(|other| (tier, other)));
            }
        }
        let mut previous: Option<NodeId> = None;
        for tier in tiers.values().collect::<BTreeSet<_>>() {
            // One node for the end of each tier spares an edge for each pair of objects.
            let end =
                self.graph.add(Node::new(&kinds::NAMESPACE.object("", ""), Goal::of("tier")).part(format!("{tier:?}")));
            self.graph.mark_instant(end);
            for (node, _) in tiers.iter().filter(|(_, own)| *own == tier) {
                self.graph.connect(end, EdgeKind::Ordering, *node, Reason::new(""));
                if let Some(start) = previous {
                    self.graph.connect(*node, EdgeKind::Ordering, start, Reason::new(""));
                }
            }
            previous = Some(end);
        }
    }
}
