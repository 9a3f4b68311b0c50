//! What all trials of one maintenance share. Each part is worked out when a trial first asks for it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::movers::{Mover, Shapes};
use super::needs::{Gate, Needs};
use super::owners::{Maker, Owners, is_ready};
use super::removal::Removal;
use super::{Action, Maintenance, autoscalers};
use crate::disruption::budget::{Budget, Budgets, Scale, Tally};
use crate::disruption::placement::{Cluster, Phase};
use crate::graph::Reason;
use crate::kinds::{Kind, Pod, Workload};
use crate::model::{Depth, GroupKind, Text, View, kinds};
use crate::waits::Inputs;
use crate::waits::deletion::Controllers;
use crate::waits::subject::Subject;

/// The node controller's defaults: with so large a share of a zone down, it stops evicting in zones up to this size.
const UNHEALTHY_PERCENT: usize = 55;
const SMALL_ZONE: usize = 50;

pub struct Setting<'a> {
    pub inputs: Inputs<'a>,
    pub view: &'a View<'a>,
    pub maintenance: &'a Maintenance,
    pub cluster: Rc<Cluster>,
    pub owners: Rc<Owners>,
    /// The positions of the maintenance's nodes, in its order.
    pub nodes: Vec<usize>,
    /// The same, for telling whether a node is one of them. A zone has thousands.
    pub node_set: BTreeSet<usize>,
    pub needs: RefCell<Needs<'a>>,
    pub controllers: Controllers<'a>,
    /// The budgets that have been met, as they are now.
    pub tallies: RefCell<Vec<Tally>>,
    /// The kinds of which something was missing that the answer rests on.
    pub unseen: RefCell<BTreeSet<GroupKind>>,
    pub(super) shapes: RefCell<Shapes>,
    movers: Vec<OnceCell<Rc<Mover>>>,
    tally_of: RefCell<HashMap<(Text, Text), usize>>,
    budget_gates: RefCell<HashMap<usize, Gate>>,
    has_autoscaler: OnceCell<bool>,
}

impl<'a> Setting<'a> {
    pub fn new(inputs: &Inputs<'a>, maintenance: &'a Maintenance, cluster: Rc<Cluster>) -> Setting<'a> {
        let view = inputs.view;
        let mut unseen = cluster.unseen.clone();
        let mut listed = vec![kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS];
        listed.extend(Workload::KINDS);
        if maintenance.action != Action::Lose {
            drop(view.list(&kinds::DISRUPTION_BUDGET, "", Depth::SelectedFields));
            listed.push(kinds::DISRUPTION_BUDGET);
        }
        unseen.extend(listed.into_iter().filter(|kind| view.is_of_cluster() && !view.snapshot.covers(kind, "")));
        let owners = Rc::new(Owners::read(view, &cluster));
        let nodes: Vec<usize> = maintenance.nodes.iter().filter_map(|name| cluster.node_named(name)).collect();
        Setting {
            inputs: *inputs,
            view,
            maintenance,
            node_set: nodes.iter().copied().collect(),
            nodes,
            needs: RefCell::new(Needs::new(inputs, &cluster, &owners)),
            controllers: Controllers::new(inputs),
            tallies: RefCell::default(),
            unseen: RefCell::new(unseen),
            shapes: RefCell::default(),
            movers: vec![OnceCell::new(); cluster.pods.len()],
            tally_of: RefCell::default(),
            budget_gates: RefCell::default(),
            has_autoscaler: OnceCell::new(),
            owners,
            cluster,
        }
    }

    pub fn mover(&self, pod: usize) -> &Mover {
        self.movers[pod].get_or_init(|| Rc::new(Mover::read(self, pod)))
    }

    pub fn has_claims(&self, pod: usize) -> bool {
        Pod::of(&self.cluster.pods[pod].object).is_none_or(|pod| pod.spec.claims().next().is_some())
    }

    pub fn has_autoscaler(&self) -> bool {
        *self.has_autoscaler.get_or_init(|| autoscalers::is_present(&self.inputs))
    }

    pub fn miss(&self, kind: GroupKind) {
        self.unseen.borrow_mut().insert(kind);
    }

    /// The positions in `tallies` of the budgets that select the pod.
    pub fn budgets_of(&self, pod: usize) -> Vec<usize> {
        if self.maintenance.action == Action::Lose {
            return Vec::new();
        }
        let object = &self.cluster.pods[pod].object;
        let budgets = Budgets::of(self.view, &object.id.namespace);
        if budgets.is_partial && self.view.snapshot.covers(&kinds::DISRUPTION_BUDGET, &object.id.namespace) {
            self.miss(kinds::DISRUPTION_BUDGET);
        }
        budgets.selecting(&object.labels).into_iter().map(|budget| self.tally(&budgets, budget)).collect()
    }

    fn tally(&self, budgets: &Budgets, budget: &Rc<Budget>) -> usize {
        let id = &budget.object.id;
        *self.tally_of.borrow_mut().entry((id.namespace.clone(), id.name.clone())).or_insert_with(|| {
            let mut tally = Tally::new(budget);
            for pod in budgets.pods(self.view, budget).iter().filter_map(|pod| self.cluster.pod_named(&pod.id)) {
                tally.add(&self.scale_of(pod));
                tally.healthy += i64::from(is_ready(&self.cluster.pods[pod]));
            }
            let mut tallies = self.tallies.borrow_mut();
            tallies.push(tally);
            tallies.len() - 1
        })
    }

    /// What the write to the budget's status needs that goes with an eviction.
    pub fn budget_gate(&self, budget: usize) -> Gate {
        let mut gates = self.budget_gates.borrow_mut();
        let gate = gates.entry(budget).or_insert_with(|| {
            let budget = Rc::clone(&self.tallies.borrow()[budget].budget);
            self.needs.borrow_mut().of_removal(Removal::BudgetStatus, &budget.object, "")
        });
        gate.clone()
    }

    /// How many pods the owner wants and has not made.
    pub fn pods_lacking(&self, owner: usize) -> i64 {
        let owner = &self.owners.all[owner];
        let Some(workload) = self.view.snapshot.get(&owner.id).and_then(|object| Workload::of(object)) else {
            return 0;
        };
        workload.replicas.saturating_sub(self.count_active(&owner.pods)).max(0)
    }

    /// How many of these pods have neither ended nor been deleted.
    pub fn count_active(&self, pods: &[usize]) -> i64 {
        let residents = pods.iter().map(|pod| &self.cluster.pods[*pod]);
        residents.map(|pod| i64::from(pod.phase != Phase::Finished && pod.object.deleted.is_none())).sum()
    }

    /// Whether the budget reports that it cannot be computed, and nothing that was seen says why.
    pub fn fails_unexplained(&self, budget: usize) -> bool {
        let tally = &self.tallies.borrow()[budget];
        let Some(message) = tally.budget.fields.status.failure() else { return false };
        // That failure ends with the pod that caused it, and the counts show that there is no such pod any more.
        !message.contains("does not implement the scale subresource") && tally.counts().is_ok()
    }

    pub fn scale_of(&self, pod: usize) -> Scale {
        match self.owners.of(pod) {
            owner if owner.is_workload() => Scale::of_controller(self.view, owner.id.clone()),
            _ => Scale::of(self.view, &self.cluster.pods[pod].object),
        }
    }

    /// How many of a namespace's pods stay Terminating on lost nodes, while their controllers want others beside them.
    pub fn left_terminating(&self, namespace: &Text) -> usize {
        if self.maintenance.action != Action::Lose || self.maintenance.replaces {
            return 0;
        }
        let is_left = |pod: &usize| {
            let is_lost = self.cluster.pods[*pod].node.is_some_and(|node| self.node_set.contains(&node));
            is_lost && matches!(self.owners.of(*pod).maker, Maker::Replicas | Maker::Job | Maker::Unknown)
        };
        self.cluster.pods_in(namespace).filter(is_left).count()
    }

    /// What these writes to the node need.
    pub fn node_gate(&self, node: usize, writes: &[Removal]) -> Gate {
        let object = &self.cluster.nodes[node].object;
        let mut needs = self.needs.borrow_mut();
        writes.iter().flat_map(|write| needs.of_removal(*write, object, &object.id.name)).collect()
    }

    /// What a fresh node needs in order to join.
    pub fn registration(&self) -> Gate {
        let Some(first) = self.nodes.first() else { return Gate::new() };
        let id = &self.cluster.nodes[*first].object.id;
        self.needs.borrow_mut().of_subject(id, Subject::Nodes(id.clone()), Reason::new("a fresh node must join"))
    }

    /// The lost nodes whose pods the node controller may leave alone, taking the loss for a fault of its own.
    pub fn spared_by_node_controller(&self) -> BTreeSet<usize> {
        let mut zones: HashMap<[Option<&str>; 2], Vec<usize>> = HashMap::new();
        for (position, node) in self.cluster.nodes.iter().enumerate() {
            let zone =
                ["topology.kubernetes.io/region", "topology.kubernetes.io/zone"].map(|key| node.object.label(key));
            zones.entry(zone).or_default().push(position);
        }
        let mut spared = BTreeSet::new();
        for nodes in zones.values() {
            let mut down: Vec<usize> = nodes.clone();
            down.retain(|node| self.node_set.contains(node) || self.cluster.nodes[*node].state.is_down);
            let is_partial = down.len() > 2 && down.len() < nodes.len();
            if is_partial && nodes.len() <= SMALL_ZONE && down.len() * 100 >= nodes.len() * UNHEALTHY_PERCENT {
                spared.extend(down);
            }
        }
        spared
    }
}
