//! The nodes and the pods on them, as they were read.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use kube::core::Expression;

use super::layout::NodeState;
use super::new_pod::Filters;
use super::terms::{Term, Terms};
use crate::kinds::{HostPort, Kind, Node, NodeScheduling, PodOutline, Scheduling, Taint};
use crate::model::{Depth, GroupKind, LabelSelector, Labels, Object, ObjectRef, Text, View, kinds};

/// More than any node has, and small enough that sums of such amounts do not overflow.
const PLENTY: i128 = i128::MAX / 4;
/// A namespace with more pods is searched through an index of their labels.
const MANY_PODS: usize = 500;

pub struct Machine {
    pub object: Arc<Object>,
    pub state: NodeState,
    /// Those that keep pods off, apart from the ones that only show its state.
    pub(super) taints: Vec<Taint>,
    /// By the position of the resource in [`Cluster::resources`].
    pub(super) allocatable: Vec<i128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    /// Running, and not ready.
    Unready,
    Ready,
    Finished,
}

pub struct Resident {
    pub object: Arc<Object>,
    /// `None` until it is scheduled, and if its node does not exist.
    pub node: Option<usize>,
    pub is_scheduled: bool,
    pub phase: Phase,
    pub(super) footprint: Rc<Footprint>,
}

/// What a pod means for others that look for a node.
#[derive(Default)]
pub(super) struct Footprint {
    /// By the position of the resource.
    pub requests: Vec<(usize, i128)>,
    pub ports: Vec<HostPort>,
    pub repels: Vec<Rc<Term>>,
    pub priority: i64,
}

/// The values of one node label.
pub(super) struct Topology {
    /// For each node, the position of its value.
    pub domain_of: Vec<Option<usize>>,
}

type LabelIndex = HashMap<String, HashMap<String, Vec<usize>>>;

#[derive(Default)]
pub struct Cluster {
    /// By name.
    pub nodes: Vec<Machine>,
    /// By namespace and name.
    pub pods: Vec<Resident>,
    /// The kinds that were not read in full, or without the fields that placement needs. With any, nothing is certain.
    pub unseen: BTreeSet<GroupKind>,
    /// The number of pods comes first. The last one stands for every resource that no node has.
    pub(super) resources: Vec<Text>,
    pub(super) lowest_priority: i64,
    pub(super) namespaces: Vec<Arc<Object>>,
    pub(super) terms: RefCell<Terms>,
    pub(super) filters: RefCell<Filters>,
    topologies: RefCell<HashMap<Text, Rc<Topology>>>,
    label_indexes: RefCell<HashMap<Text, LabelIndex>>,
}

impl Cluster {
    /// Asks for every node and every pod with their bodies, which is more than a check reads.
    pub fn of(view: &View) -> Rc<Cluster> {
        view.shared(|| {
            let namespaces = view.list(&kinds::NAMESPACE, "", Depth::Metadata).cloned().collect();
            let mut cluster = Cluster { namespaces, ..Cluster::default() };
            cluster.read_nodes(view);
            cluster.read_pods(view);
            cluster.lowest_priority = cluster.pods.iter().map(|pod| pod.footprint.priority).min().unwrap_or(0);
            for kind in [kinds::NODE, kinds::POD] {
                if view.is_of_cluster() && !view.snapshot.covers(&kind, "") {
                    cluster.unseen.insert(kind);
                }
            }
            cluster
        })
    }

    fn read_nodes(&mut self, view: &View) {
        let objects = view.list(&kinds::NODE, "", Depth::SelectedFields);
        let read: Vec<_> = objects.map(|object| (object, NodeScheduling::of(object))).collect();
        let named = read.iter().flat_map(|(_, fields)| fields).flat_map(|fields| fields.allocatable.0.keys());
        let named: BTreeSet<&Text> = named.filter(|name| *name != "pods").collect();
        self.resources.push(Text::of("pods"));
        self.resources.extend(named.into_iter().cloned());
        self.resources.push(Text::of("of a resource that no node has"));

        for (object, fields) in read {
            let mut machine = Machine {
                object: Arc::clone(object),
                state: NodeState::default(),
                taints: Vec::new(),
                allocatable: vec![PLENTY; self.resources.len()],
            };
            match fields {
                Some(fields) => machine.fill(fields, &self.resources),
                None => drop(self.unseen.insert(kinds::NODE)),
            }
            self.nodes.push(machine);
        }
    }

    fn read_pods(&mut self, view: &View) {
        let nodes: HashMap<Text, usize> =
            self.nodes.iter().enumerate().map(|(position, node)| (node.object.id.name.clone(), position)).collect();
        let mut footprints = HashMap::new();
        for object in view.list(&kinds::POD, "", Depth::SelectedFields) {
            let Some(outline) = PodOutline::of(object) else {
                self.unseen.insert(kinds::POD);
                continue;
            };
            let fingerprint = outline.fingerprint();
            // Anti-affinity is relative to the pod's namespace, and may be to its labels.
            let [repels, ..] = fingerprint;
            let namespace = repels.map(|_| &object.id.namespace);
            let labels = repels.filter(|json| json.contains("atchLabelKeys")).map(|_| &object.labels);
            let footprint = footprints.entry((fingerprint, namespace, labels)).or_insert_with(|| {
                Scheduling::of(object).map(|spec| Rc::new(self.footprint(&object.id.namespace, &object.labels, &spec)))
            });
            let Some(footprint) = footprint.clone() else {
                self.unseen.insert(kinds::POD);
                continue;
            };
            for term in &footprint.repels {
                term.holders.borrow_mut().push(self.pods.len());
            }
            let phase = match outline.phase() {
                "Succeeded" | "Failed" => Phase::Finished,
                "Pending" => Phase::Pending,
                _ if outline.is_ready() => Phase::Ready,
                _ => Phase::Unready,
            };
            let (node, is_scheduled) = (nodes.get(outline.node()).copied(), !outline.node().is_empty());
            self.pods.push(Resident { object: Arc::clone(object), node, is_scheduled, phase, footprint });
        }
    }

    pub(super) fn footprint(&self, namespace: &Text, labels: &Labels, spec: &Scheduling) -> Footprint {
        let mut requests = vec![(0, 1000)];
        for (name, amount) in spec.requests().0.into_iter().filter(|(_, amount)| *amount > 0) {
            let position = self.resources.iter().position(|each| *each == name);
            requests.push((position.unwrap_or(self.resources.len() - 1), amount.into()));
        }
        Footprint {
            requests,
            ports: spec.host_ports(),
            repels: spec.anti_affinity.iter().map(|term| self.repelling_term(namespace, labels, term)).collect(),
            priority: spec.priority.unwrap_or(0),
        }
    }

    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| node.object.id.name.as_str().cmp(name)).ok()
    }

    pub fn pod_named(&self, id: &ObjectRef) -> Option<usize> {
        let key = (&id.namespace, &id.name);
        self.pods.binary_search_by(|pod| (&pod.object.id.namespace, &pod.object.id.name).cmp(&key)).ok()
    }

    pub fn pods_in(&self, namespace: &Text) -> Range<usize> {
        let start = self.pods.partition_point(|pod| pod.object.id.namespace < *namespace);
        start..self.pods.partition_point(|pod| pod.object.id.namespace <= *namespace)
    }

    /// The pods of a namespace that a selector picks, finished ones included.
    pub fn select(&self, namespace: &Text, selector: &LabelSelector) -> Vec<usize> {
        let all = self.pods_in(namespace);
        let matches = |pod: &usize| selector.matches(&self.pods[*pod].object.labels);
        if all.len() <= MANY_PODS {
            return all.filter(matches).collect();
        }
        let mut indexes = self.label_indexes.borrow_mut();
        let index = indexes.entry(namespace.clone()).or_insert_with(|| self.label_index(all.clone()));
        let mut narrowest: Option<Vec<&Vec<usize>>> = None;
        for (key, requirement) in selector.requirements() {
            let values: Vec<&String> = match requirement {
                Expression::Equal(_, value) => vec![value],
                Expression::In(_, values) => values.iter().collect(),
                _ => continue,
            };
            let lists: Vec<&Vec<usize>> = values.into_iter().filter_map(|value| index.get(key)?.get(value)).collect();
            let size = |lists: &[&Vec<usize>]| lists.iter().map(|list| list.len()).sum::<usize>();
            if narrowest.as_ref().is_none_or(|other| size(&lists) < size(other)) {
                narrowest = Some(lists);
            }
        }
        match narrowest {
            Some(lists) => lists.into_iter().flatten().copied().filter(matches).collect(),
            None => all.filter(matches).collect(),
        }
    }

    fn label_index(&self, pods: Range<usize>) -> LabelIndex {
        let mut index = LabelIndex::new();
        for pod in pods {
            for (key, value) in self.pods[pod].object.labels.iter() {
                index.entry(key.clone()).or_default().entry(value.clone()).or_default().push(pod);
            }
        }
        index
    }

    pub(super) fn topology(&self, key: &Text) -> Rc<Topology> {
        let mut topologies = self.topologies.borrow_mut();
        let topology = topologies.entry(key.clone()).or_insert_with(|| {
            let mut domains: HashMap<&str, usize> = HashMap::new();
            let mut domain_of = Vec::new();
            for node in &self.nodes {
                let next = domains.len();
                domain_of.push(node.object.label(key).map(|value| *domains.entry(value).or_insert(next)));
            }
            Rc::new(Topology { domain_of })
        });
        Rc::clone(topology)
    }
}

impl Machine {
    fn fill(&mut self, fields: NodeScheduling, resources: &[Text]) {
        self.state.is_cordoned = fields.is_cordoned;
        self.state.is_down = Node::of(&self.object).is_some_and(|node| node.is_ready() == Some(false));
        for taint in fields.taints.into_iter().filter(Taint::keeps_pods_off) {
            if taint.key == Taint::CORDONED.key {
                self.state.is_cordoned = true;
            } else if taint.key == Taint::NOT_READY.key || taint.key == Taint::UNREACHABLE.key {
                self.state.is_down = true;
            } else {
                self.taints.push(taint);
            }
        }
        // A node that states nothing at all is a manifest, and is taken to have room.
        if fields.allocatable.0.is_empty() {
            return;
        }
        for (position, name) in resources.iter().enumerate() {
            let unstated = if position == 0 { PLENTY } else { 0 };
            self.allocatable[position] = fields.allocatable.0.get(name).map_or(unstated, |amount| (*amount).into());
        }
    }
}
