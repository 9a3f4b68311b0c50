//! What one kind of pod asks of a node. What depends only on the node is decided once for all pods that ask the same.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::cluster::{Cluster, Footprint};
use super::terms::Term;
use crate::kinds::{NodeTerm, PodTerm, Scheduling, SpreadConstraint, Taint, Volume};
use crate::model::{Labels, Object, ObjectRef, Text};

/// The labels by which a volume from before node affinity names its zones.
const ZONE_LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "topology.kubernetes.io/region"];

#[derive(Clone)]
pub struct NewPod {
    pub(super) namespace: Text,
    pub(super) labels: Rc<Labels>,
    pub(super) footprint: Rc<Footprint>,
    pub(super) filter: Rc<NodeFilter>,
    /// Each volume that ties it down, and for each node whether the volume can be used there.
    pub(super) volumes: Vec<(ObjectRef, Rc<[bool]>)>,
    pub(super) tolerates_cordon: bool,
    pub(super) tolerates_outage: bool,
    pub(super) follows: Vec<Rc<Term>>,
    pub(super) repelled_by: Vec<Rc<Term>>,
    pub(super) spread: Vec<Spread>,
    /// Whether its template names its node, so that no scheduler looks at it.
    pub(super) is_pinned: bool,
    pub(super) may_preempt: bool,
}

/// Which changes can let a pod fit that has found no node.
#[derive(Clone, Copy)]
pub enum Outlook {
    /// Only more room on an open node.
    Room,
    /// That, or a move of a pod in its own namespace.
    Namespace,
    Everything,
}

/// For each node, what the pod's selectors and tolerations make of it.
pub(super) struct NodeFilter {
    pub is_selected: Vec<bool>,
    /// The key of a taint that it does not tolerate.
    pub untolerated: Vec<Option<Text>>,
    /// The nodes that pass both.
    pub passing: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Spread {
    /// `None` counts no pod, as an empty selector does.
    pub counted: Option<Rc<Term>>,
    pub term: Rc<Term>,
    pub max_skew: i64,
    pub min_domains: usize,
    pub honors_taints: bool,
    pub counts_itself: bool,
    pub domains: Rc<Domains>,
}

/// The nodes that count for a spread constraint, whatever their state.
pub(super) struct Domains {
    pub includes: Vec<bool>,
    pub nodes_by_domain: BTreeMap<usize, Vec<usize>>,
}

/// What has been worked out for each node, by the text of what it depends on.
#[derive(Default)]
pub(super) struct Filters {
    nodes: HashMap<String, Rc<NodeFilter>>,
    volumes: HashMap<String, Rc<[bool]>>,
    domains: HashMap<String, Rc<Domains>>,
}

impl NewPod {
    /// `spec` must be a template's, or have its `node_name` cleared: a name there pins the pod to that node.
    pub fn new(cluster: &Cluster, namespace: &Text, labels: &Labels, spec: &Scheduling) -> NewPod {
        let filter = node_filter(cluster, spec);
        let required: Vec<&SpreadConstraint> = spec.spread.iter().filter(|each| each.is_required()).collect();
        let mut spread = Vec::new();
        for constraint in &required {
            let term = cluster.term(namespace, labels, &as_term(constraint));
            let is_empty = constraint.selector.as_ref().is_some_and(|selector| selector.selects_all());
            spread.push(Spread {
                counted: if is_empty && constraint.match_keys.is_empty() { None } else { Some(Rc::clone(&term)) },
                max_skew: constraint.max_skew,
                min_domains: usize::try_from(constraint.min_domains).unwrap_or(0),
                honors_taints: constraint.honors_taints(),
                counts_itself: term.matches(namespace, labels),
                domains: domains(cluster, &filter, constraint, &required),
                term,
            });
        }
        NewPod {
            namespace: namespace.clone(),
            labels: Rc::new(labels.clone()),
            footprint: Rc::new(cluster.footprint(namespace, labels, spec)),
            filter,
            volumes: Vec::new(),
            tolerates_cordon: spec.tolerates(&Taint::CORDONED),
            tolerates_outage: spec.tolerates(&Taint::UNREACHABLE),
            follows: spec.affinity.iter().map(|term| cluster.term(namespace, labels, term)).collect(),
            repelled_by: cluster.terms_against(namespace, labels),
            spread,
            is_pinned: !spec.node_name.is_empty(),
            may_preempt: spec.may_preempt(),
        }
    }

    /// Ties it to the nodes from which a bound volume can be used.
    pub fn mount(&mut self, cluster: &Cluster, object: &Object, volume: &Volume) {
        let zones: Vec<(&str, &str)> = ZONE_LABELS.iter().filter_map(|key| Some((*key, object.label(key)?))).collect();
        if volume.node_terms.is_empty() && zones.is_empty() {
            return;
        }
        let mut filters = cluster.filters.borrow_mut();
        let usable = filters.volumes.entry(format!("{:?} {zones:?}", volume.node_terms)).or_insert_with(|| {
            let is_in_zone = |node: &Object| {
                zones.iter().all(|(key, all)| node.label(key).is_none_or(|own| all.split("__").any(|each| each == own)))
            };
            let nodes = cluster.nodes.iter().map(|node| &node.object);
            nodes.map(|node| NodeTerm::any_matches(&volume.node_terms, node) && is_in_zone(node)).collect()
        });
        self.volumes.push((object.id.clone(), Rc::clone(usable)));
    }

    pub fn outlook(&self, cluster: &Cluster) -> Outlook {
        let mut terms: Vec<&Rc<Term>> =
            self.follows.iter().chain(&self.repelled_by).chain(&self.footprint.repels).collect();
        terms.extend(self.spread.iter().map(|spread| &spread.term));
        let uses_closed_nodes = self.tolerates_cordon || self.tolerates_outage || self.is_pinned;
        if uses_closed_nodes || !terms.iter().all(|term| term.stays_in(cluster, &self.namespace)) {
            Outlook::Everything
        } else if terms.is_empty() {
            Outlook::Room
        } else {
            Outlook::Namespace
        }
    }

    pub fn may_preempt_in(&self, cluster: &Cluster) -> bool {
        self.may_preempt && !self.is_pinned && self.footprint.priority > cluster.lowest_priority
    }

    /// The nodes that its selectors and tolerations leave.
    pub fn candidates(&self) -> &[usize] {
        &self.filter.passing
    }
}

fn node_filter(cluster: &Cluster, spec: &Scheduling) -> Rc<NodeFilter> {
    let content = format!("{} {:?} {:?} {:?}", spec.node_name, spec.node_selector, spec.node_terms, spec.tolerations);
    let mut filters = cluster.filters.borrow_mut();
    let filter = filters.nodes.entry(content).or_insert_with(|| {
        let mut filter = NodeFilter { is_selected: Vec::new(), untolerated: Vec::new(), passing: Vec::new() };
        let is_pinned = !spec.node_name.is_empty();
        for (position, node) in cluster.nodes.iter().enumerate() {
            let is_selected = spec.selects(&node.object) && (!is_pinned || spec.node_name == node.object.id.name);
            // Only the scheduler heeds NoSchedule.
            let mut heeded = node.taints.iter().filter(|taint| !is_pinned || taint.effect == "NoExecute");
            let untolerated = heeded.find(|taint| !spec.tolerates(taint)).map(|taint| taint.key.clone());
            if is_selected && untolerated.is_none() {
                filter.passing.push(position);
            }
            filter.is_selected.push(is_selected);
            filter.untolerated.push(untolerated);
        }
        Rc::new(filter)
    });
    Rc::clone(filter)
}

fn as_term(constraint: &SpreadConstraint) -> PodTerm {
    PodTerm {
        selector: constraint.selector.clone(),
        topology_key: constraint.topology_key.clone(),
        namespaces: Vec::new(),
        namespace_selector: None,
        match_keys: constraint.match_keys.clone(),
        mismatch_keys: Vec::new(),
    }
}

/// A node counts only if it has the keys of `all` the pod's constraints.
fn domains(
    cluster: &Cluster,
    filter: &Rc<NodeFilter>,
    constraint: &SpreadConstraint,
    all: &[&SpreadConstraint],
) -> Rc<Domains> {
    let keys: Vec<&Text> = all.iter().map(|each| &each.topology_key).collect();
    let (by_affinity, by_taints) = (constraint.honors_node_affinity(), constraint.honors_taints());
    let content = format!("{:p} {} {keys:?} {by_affinity} {by_taints}", Rc::as_ptr(filter), constraint.topology_key);
    let topology = cluster.topology(&constraint.topology_key);
    let mut filters = cluster.filters.borrow_mut();
    let domains = filters.domains.entry(content).or_insert_with(|| {
        let mut domains = Domains { includes: Vec::new(), nodes_by_domain: BTreeMap::new() };
        for (position, node) in cluster.nodes.iter().enumerate() {
            let counts = keys.iter().all(|key| node.object.label(key).is_some())
                && (!by_affinity || filter.is_selected[position])
                && (!by_taints || filter.untolerated[position].is_none());
            domains.includes.push(counts);
            if counts && let Some(domain) = topology.domain_of[position] {
                domains.nodes_by_domain.entry(domain).or_default().push(position);
            }
        }
        Rc::new(domains)
    });
    Rc::clone(domains)
}
