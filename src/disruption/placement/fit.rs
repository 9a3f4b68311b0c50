//! Whether a pod fits on a node of a layout, and if not, why.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use super::layout::Layout;
use super::new_pod::{NewPod, Spread};
use super::terms::Term;
use crate::model::{ObjectRef, Text};

/// The first reason for which a node is ruled out. What would rule it out even if it were open and empty comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    NotSelected,
    Taint(Text),
    Volume(ObjectRef),
    Down,
    Cordoned,
    HostPort(i64),
    Lacks(Text),
    /// Each of the following names its topology key.
    Spread(Text),
    Affinity(Text),
    /// The pod's own anti-affinity, and the position of a pod that it avoids.
    Avoids(Text, usize),
    /// That of the pod at this position.
    RepelledBy(Text, usize),
}

impl Obstacle {
    /// Whether it lies in the pods that are on the nodes, and not in the node itself.
    pub fn is_other_pods(&self) -> bool {
        !matches!(
            self,
            Obstacle::NotSelected | Obstacle::Taint(_) | Obstacle::Volume(_) | Obstacle::Down | Obstacle::Cordoned
        )
    }
}

/// Completes "2 nodes: ".
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::NotSelected => f.write_str("ruled out by its node selector or node affinity"),
            Obstacle::Taint(key) => write!(f, "taint {key}, which it does not tolerate"),
            Obstacle::Volume(volume) => write!(f, "out of reach of {volume}"),
            Obstacle::Down => f.write_str("down"),
            Obstacle::Cordoned => f.write_str("cordoned"),
            Obstacle::HostPort(number) => write!(f, "host port {number} is taken"),
            Obstacle::Lacks(resource) if resource == "pods" => f.write_str("at the limit of pods"),
            Obstacle::Lacks(resource) => write!(f, "too little {resource}"),
            Obstacle::Spread(key) => write!(f, "against its topology spread over {key}"),
            Obstacle::Affinity(key) => write!(f, "without a pod that its affinity by {key} requires"),
            Obstacle::Avoids(key, _) => write!(f, "against its anti-affinity by {key}"),
            Obstacle::RepelledBy(key, _) => write!(f, "against another pod's anti-affinity by {key}"),
        }
    }
}

/// For each domain of a term, one pod that is there.
struct Occupied<'a> {
    term: &'a Term,
    domains: BTreeMap<usize, usize>,
}

impl<'a> Occupied<'a> {
    /// `pods` are positions, each with a node.
    fn by(term: &'a Term, pods: impl Iterator<Item = (usize, usize)>) -> Occupied<'a> {
        Occupied { term, domains: pods.filter_map(|(pod, node)| Some((term.topology.domain_of[node]?, pod))).collect() }
    }

    fn beside(&self, node: usize) -> Option<usize> {
        self.domains.get(&self.term.topology.domain_of[node]?).copied()
    }
}

struct Skew<'a> {
    spread: &'a Spread,
    pods_by_domain: BTreeMap<usize, i64>,
    fewest: i64,
}

impl Skew<'_> {
    fn allows(&self, domain: usize) -> bool {
        let there = self.pods_by_domain.get(&domain).copied().unwrap_or(0);
        there + i64::from(self.spread.counts_itself) - self.fewest <= self.spread.max_skew
    }
}

/// One pod against one layout. Making it costs as much as the pods that its terms select, and each node little more.
pub struct Fit<'a> {
    layout: &'a Layout,
    pod: &'a NewPod,
    followed: Vec<Occupied<'a>>,
    /// The first of a group of pods that follow each other may go anywhere.
    is_first_of_its_kind: bool,
    avoided: Vec<Occupied<'a>>,
    repelling: Vec<Occupied<'a>>,
    skews: Vec<Skew<'a>>,
}

impl Layout {
    pub fn fit<'a>(&'a self, pod: &'a NewPod) -> Fit<'a> {
        let cluster = &self.cluster;
        let placed = |position: &usize| {
            let position = *position;
            self.seats(position).map(move |seat| (position, seat.node))
        };
        let meets_all = |namespace: &Text, labels| pod.follows.iter().all(|term| term.matches(namespace, labels));
        let mut followed: Vec<Occupied> = Vec::new();
        for term in &pod.follows {
            let members = term.members(cluster).iter().filter(|member| {
                let object = &cluster.pods[**member].object;
                pod.follows.len() == 1 || meets_all(&object.id.namespace, &object.labels)
            });
            followed.push(Occupied::by(term, members.flat_map(placed)));
        }
        let avoided = pod.footprint.repels.iter();
        Fit {
            layout: self,
            pod,
            is_first_of_its_kind: followed.iter().all(|each| each.domains.is_empty())
                && meets_all(&pod.namespace, &pod.labels),
            followed,
            avoided: avoided.map(|term| Occupied::by(term, term.members(cluster).iter().flat_map(placed))).collect(),
            repelling: self.repelling(pod),
            skews: pod.spread.iter().map(|spread| self.skew(pod, spread)).collect(),
        }
    }

    fn repelling<'a>(&'a self, pod: &'a NewPod) -> Vec<Occupied<'a>> {
        let holding = |term: &'a Rc<Term>, holders: &[usize]| {
            let mut pods: Vec<(usize, usize)> = Vec::new();
            for &holder in holders {
                for seat in self.seats(holder) {
                    if seat.footprint.repels.iter().any(|own| Rc::ptr_eq(own, term)) {
                        pods.push((holder, seat.node));
                    }
                }
            }
            Occupied::by(term, pods.into_iter())
        };
        let mut found: Vec<Occupied> =
            pod.repelled_by.iter().map(|term| holding(term, &term.holders.borrow())).collect();
        for (term, holder) in &self.later_holders {
            if term.matches(&pod.namespace, &pod.labels) {
                found.push(holding(term, &[*holder]));
            }
        }
        found
    }

    /// A node that is cordoned or down still counts as a domain, unless the constraint honors taints.
    fn skew<'a>(&self, pod: &NewPod, spread: &'a Spread) -> Skew<'a> {
        let counts = |node: usize| {
            spread.domains.includes[node] && (!spread.honors_taints || self.closed_to(pod, node).is_none())
        };
        let mut pods_by_domain: BTreeMap<usize, i64> = BTreeMap::new();
        for member in spread.counted.iter().flat_map(|term| term.members(&self.cluster)) {
            let node = self.node_of(*member).filter(|node| counts(*node));
            if let Some(domain) = node.and_then(|node| spread.term.topology.domain_of[node]) {
                *pods_by_domain.entry(domain).or_default() += 1;
            }
        }
        let mut domains = spread.domains.nodes_by_domain.iter();
        let has_empty_domain = domains
            .any(|(domain, nodes)| !pods_by_domain.contains_key(domain) && nodes.iter().any(|node| counts(*node)));
        let mut fewest = pods_by_domain.values().copied().min().unwrap_or(0);
        if has_empty_domain || pods_by_domain.len() < spread.min_domains {
            fewest = 0;
        }
        Skew { spread, pods_by_domain, fewest }
    }

    fn closed_to(&self, pod: &NewPod, node: usize) -> Option<Obstacle> {
        let state = self.nodes[node];
        if state.is_down && !pod.tolerates_outage {
            Some(Obstacle::Down)
        } else if state.is_cordoned && !pod.tolerates_cordon {
            Some(Obstacle::Cordoned)
        } else {
            None
        }
    }
}

impl Fit<'_> {
    pub fn allows(&self, node: usize) -> bool {
        self.obstacle(node).is_none()
    }

    /// Whether a spread constraint leaves only domains without an open node, as after the loss of a zone. This is far
    /// quicker to tell than asking each node.
    pub fn is_kept_out_by_spread(&self) -> bool {
        let is_open = |node: &usize| self.layout.closed_to(self.pod, *node).is_none();
        for skew in self.skews.iter().filter(|_| !self.pod.is_pinned) {
            let mut domains = skew.spread.domains.nodes_by_domain.iter();
            if !domains.any(|(domain, nodes)| skew.allows(*domain) && nodes.iter().any(is_open)) {
                return true;
            }
        }
        false
    }

    /// `None` if the pod fits there.
    pub fn obstacle(&self, node: usize) -> Option<Obstacle> {
        let pod = self.pod;
        if !pod.filter.is_selected[node] {
            return Some(Obstacle::NotSelected);
        }
        if let Some(key) = &pod.filter.untolerated[node] {
            return Some(Obstacle::Taint(key.clone()));
        }
        if let Some((volume, _)) = pod.volumes.iter().find(|(_, usable)| !usable[node]) {
            return Some(Obstacle::Volume(volume.clone()));
        }
        if pod.is_pinned {
            // The kubelet makes these checks itself.
            return self.lack_of_room(node);
        }
        self.layout.closed_to(pod, node).or_else(|| self.lack_of_room(node)).or_else(|| self.other_pods(node))
    }

    /// How many nodes each obstacle rules out. Obstacles that differ only in the pod that they name count as one.
    pub fn obstacles(&self) -> Vec<(Obstacle, usize)> {
        let mut counted: BTreeMap<Obstacle, (Obstacle, usize)> = BTreeMap::new();
        for obstacle in (0..self.layout.nodes.len()).filter_map(|node| self.obstacle(node)) {
            let kind = match &obstacle {
                Obstacle::Avoids(key, _) => Obstacle::Avoids(key.clone(), 0),
                Obstacle::RepelledBy(key, _) => Obstacle::RepelledBy(key.clone(), 0),
                other => other.clone(),
            };
            counted.entry(kind).or_insert((obstacle, 0)).1 += 1;
        }
        counted.into_values().collect()
    }

    fn lack_of_room(&self, node: usize) -> Option<Obstacle> {
        let (layout, footprint) = (self.layout, &self.pod.footprint);
        for port in &footprint.ports {
            let seats = layout.hosted[node].iter().flat_map(|pod| layout.seats(*pod)).filter(|seat| seat.node == node);
            if seats.flat_map(|seat| &seat.footprint.ports).any(|taken| taken.collides_with(port)) {
                return Some(Obstacle::HostPort(port.number));
            }
        }
        let (resource, _) =
            footprint.requests.iter().find(|(resource, amount)| layout.free(node, *resource) < *amount)?;
        Some(Obstacle::Lacks(layout.cluster.resources[*resource].clone()))
    }

    fn other_pods(&self, node: usize) -> Option<Obstacle> {
        for skew in &self.skews {
            let term = &skew.spread.term;
            if term.topology.domain_of[node].is_none_or(|domain| !skew.allows(domain)) {
                return Some(Obstacle::Spread(term.key.clone()));
            }
        }
        for followed in &self.followed {
            let has_key = followed.term.topology.domain_of[node].is_some();
            if !has_key || (followed.beside(node).is_none() && !self.is_first_of_its_kind) {
                return Some(Obstacle::Affinity(followed.term.key.clone()));
            }
        }
        for avoided in &self.avoided {
            if let Some(other) = avoided.beside(node) {
                return Some(Obstacle::Avoids(avoided.term.key.clone(), other));
            }
        }
        self.repelling.iter().find_map(|each| Some(Obstacle::RepelledBy(each.term.key.clone(), each.beside(node)?)))
    }
}
