//! Rolling updates that wait for themselves: the new pod needs what only an old one can give up, and the old one stays
//! until the new one is ready.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::unplaced::{Unplaced, doubt_of_new_nodes, has_autoscaler};
use super::{ROLLED_OUT, Story, node_of, ready};
use crate::graph::{Goal, Node};
use crate::kinds::{self as views, Claim, Kind, NodeScheduling, NodeTerm, Pod, PodTerm, Rollout, Scheduling, Taint};
use crate::kinds::{Volume, Workload, is_made_by};
use crate::model::{Assumption, Depth, Object, ObjectRef, Text, Truth, View, kinds};
use crate::waits::scenario::Inputs;

const HOSTNAME: &str = "kubernetes.io/hostname";
const REVISION: &str = "pod-template-hash";

/// What old and new pods cannot share.
pub enum Conflict {
    /// A value of this node label, of which the pods can use `domains`.
    AntiAffinity { key: Text, domains: i64 },
    /// A node, since they take this port of it.
    HostPort { number: i64, domains: i64 },
    /// This claim, unless they are on one node and it is not `for_one_pod`.
    Volume { claim: ObjectRef, for_one_pod: bool },
}

/// The two pods that wait for each other.
pub struct Pair {
    pub new: ObjectRef,
    pub old: ObjectRef,
}

pub struct Stall {
    pub deployment: Arc<Object>,
    pub replicas: i64,
    /// How many old pods its strategy lets go first.
    pub may_stop: i64,
    pub conflict: Conflict,
    /// `None` if only the next rollout would stall.
    pub pods: Option<Pair>,
    pub doubt: Option<Assumption>,
}

/// What is read of a Deployment, once its strategy is known to keep an old pod.
struct Subject<'a> {
    inputs: &'a Inputs<'a>,
    object: &'a Arc<Object>,
    workload: Arc<Workload>,
    rollout: Rollout,
    spec: Scheduling,
    may_stop: i64,
}

pub fn of(inputs: &Inputs, object: &Arc<Object>) -> Option<Stall> {
    let workload = Workload::of(object).filter(|each| each.replicas > 0 && object.deleted.is_none())?;
    // Few Deployments have any of these, and the text tells that faster than a view.
    let text = object.body.as_ref()?.text();
    if workload.pod.claims.is_empty()
        && !workload.pod.host_network
        && !text.contains("podAntiAffinity")
        && !text.contains("hostPort")
    {
        return None;
    }
    let rollout = Rollout::parse(object)?;
    let may_stop = rollout.strategy.as_ref().ok()?.may_stop(workload.replicas);
    if may_stop >= workload.replicas {
        return None;
    }
    let subject = Subject { inputs, object, workload, rollout, spec: Scheduling::of(object)?, may_stop };
    let mut stalls: Vec<Stall> = subject.by_placement().into_iter().collect();
    stalls.extend(subject.workload.pod.claims.iter().filter_map(|claim| subject.by_volume(claim)));
    let happening = stalls.iter().position(|stall| stall.pods.is_some());
    stalls.into_iter().nth(happening.unwrap_or(0))
}

/// The nodes that are ready, with the taints that they have or are about to get.
struct Nodes(Vec<(Arc<Object>, NodeScheduling)>);

fn usable_nodes(view: &View) -> Rc<Nodes> {
    view.shared(|| {
        let mut nodes = Vec::new();
        for object in view.list(&kinds::NODE, "", Depth::SelectedFields) {
            let Some(mut fields) = NodeScheduling::of(object) else {
                return Nodes(Vec::new());
            };
            if fields.is_cordoned {
                fields.taints.push(Taint::CORDONED);
            }
            if views::Node::of(object).is_some_and(|node| node.is_ready() != Some(false)) {
                nodes.push((Arc::clone(object), fields));
            }
        }
        Nodes(nodes)
    })
}

impl Subject<'_> {
    fn stall(&self, conflict: Conflict, pods: Option<Pair>, doubt: Option<Assumption>) -> Stall {
        let (deployment, replicas) = (Arc::clone(self.object), self.workload.replicas);
        Stall { deployment, replicas, may_stop: self.may_stop, conflict, pods, doubt }
    }

    /// The nodes on which its pods may be put, if they were empty.
    fn nodes(&self) -> Vec<Arc<Object>> {
        let (view, requests) = (self.inputs.view, self.spec.requests());
        let behind = |claim: &Text| Volume::behind(view, &self.object.id.namespace, claim);
        let volumes: Vec<Volume> =
            self.workload.pod.claims.iter().filter_map(behind).map(|(_, volume)| volume).collect();
        let mut open = Vec::new();
        for (node, fields) in &usable_nodes(view).0 {
            let (taints, is_large_enough) = (&fields.taints, requests.is_at_most(&fields.allocatable));
            let has_volumes = volumes.iter().all(|volume| NodeTerm::any_matches(&volume.node_terms, node));
            let is_named = self.spec.node_name.is_empty() || self.spec.node_name == node.id.name;
            let is_tolerated = taints.iter().all(|taint| !taint.keeps_pods_off() || self.spec.tolerates(taint));
            if is_named && is_tolerated && is_large_enough && has_volumes && self.spec.selects(node) {
                open.push(Arc::clone(node));
            }
        }
        open
    }

    /// Its active pods, if a rollout may be under way.
    fn pods(&self) -> Vec<&Arc<Object>> {
        if self.workload.is_paused || (self.workload.was_observed && !self.workload.is_mid_rollout) {
            return Vec::new();
        }
        let mut own = Vec::new();
        for pod in self.inputs.view.list(&kinds::POD, &self.object.id.namespace, Depth::SelectedFields) {
            // Its ReplicaSet would adopt one that has no controller.
            let is_stray = pod.controller().is_none()
                && self.rollout.selector.as_ref().is_ok_and(|it| !it.selects_all() && it.matches(&pod.labels));
            if (is_stray || is_made_by(pod, self.object)) && Pod::is_active(pod) == Truth::True {
                own.push(pod);
            }
        }
        own
    }

    /// A pod that `is_waiting`, and a ready one of another revision that `holds` it and may not go.
    fn pair(
        &self,
        is_waiting: impl Fn(&Pod) -> bool,
        holds: impl Fn(&Object, &Object) -> bool,
    ) -> Option<(&Object, Pair)> {
        let pods = self.pods();
        let ready: Vec<&Arc<Object>> = pods.iter().copied().filter(|pod| Pod::is_ready(pod) == Truth::True).collect();
        if i64::try_from(ready.len()).ok()? > self.workload.replicas - self.may_stop {
            return None;
        }
        for new in pods.into_iter().filter(|pod| Pod::of(pod).is_some_and(|pod| is_waiting(&pod))) {
            let is_other = |old: &Object| new.label(REVISION).is_none() || new.label(REVISION) != old.label(REVISION);
            if let Some(old) = ready.iter().find(|old| is_other(old) && holds(old, new)) {
                return Some((new, Pair { new: new.id.clone(), old: old.id.clone() }));
            }
        }
        None
    }

    /// Whether the term is about the pods of its own earlier revisions.
    fn is_about_itself(&self, term: &PodTerm) -> bool {
        let (namespace, labels) = (&self.object.id.namespace, &self.workload.pod_labels);
        let own_namespace = self.inputs.view.snapshot.get(&kinds::NAMESPACE.object("", namespace));
        let looks_here = match &term.namespace_selector {
            Some(selector) => selector.selects_all() || own_namespace.is_some_and(|own| selector.matches(&own.labels)),
            None => term.namespaces.is_empty(),
        };
        (looks_here || term.namespaces.contains(namespace))
            && term.selector.as_ref().is_some_and(|selector| selector.matches(labels))
            && !term.match_keys.iter().any(|key| key == REVISION)
            && term.mismatch_keys.iter().all(|key| key == REVISION)
    }

    /// The pods that must stay fill every place that a new one could take.
    fn by_placement(&self) -> Option<Stall> {
        let terms: Vec<&PodTerm> = self.spec.anti_affinity.iter().filter(|term| self.is_about_itself(term)).collect();
        let port = self.spec.host_ports().first().map(|port| port.number);
        if terms.is_empty() && port.is_none() {
            return None;
        }
        let nodes = self.nodes();
        let staying = self.workload.replicas - self.may_stop;
        let too_few = |places: usize| i64::try_from(places).ok().filter(|places| (1..=staying).contains(places));
        let mut conflict =
            port.zip(too_few(nodes.len())).map(|(number, domains)| Conflict::HostPort { number, domains });
        for term in &terms {
            // A node without the label is in no domain, so it takes any number of them.
            let values: Option<BTreeSet<&str>> = nodes.iter().map(|node| node.label(&term.topology_key)).collect();
            if let Some(domains) = values.and_then(|values| too_few(values.len())) {
                conflict = Some(Conflict::AntiAffinity { key: term.topology_key.clone(), domains });
            }
        }
        let Some(conflict) = conflict else {
            return self.by_full_nodes(terms.first().map(|term| &term.topology_key), port);
        };
        let is_usable =
            |old: &Object, _: &Object| node_of(old).is_some_and(|id| nodes.iter().any(|node| node.id == id));
        if let Some((new, pair)) = self.pair(Pod::is_unschedulable, is_usable) {
            return Some(self.stall(conflict, Some(pair), doubt_of_new_nodes(self.inputs, new)));
        }
        // An autoscaler makes room with a node, though it cannot add a zone.
        let needs_a_zone = matches!(&conflict, Conflict::AntiAffinity { key, .. } if key != HOSTNAME);
        if !needs_a_zone && has_autoscaler(self.inputs) {
            return None;
        }
        Some(self.stall(conflict, None, Some(Assumption::of("same-nodes", "the cluster has no more nodes by then"))))
    }

    /// There are spare places, but other pods have filled them, so an old pod's is the only one that could come free.
    fn by_full_nodes(&self, topology_key: Option<&Text>, port: Option<i64>) -> Option<Stall> {
        let (new, _) = self.pair(Pod::is_unschedulable, |_, _| true)?;
        let unplaced = Unplaced::of(self.inputs.view, new).filter(|unplaced| !unplaced.seems_to_fit)?;
        let (domains, doubt) = (self.workload.replicas - self.may_stop, doubt_of_new_nodes(self.inputs, new));
        let is_avoided = |old: &Object, _: &Object| unplaced.avoided.contains(&old.id);
        if let (Some(key), Some((_, pair))) = (topology_key, self.pair(Pod::is_unschedulable, is_avoided)) {
            return Some(self.stall(Conflict::AntiAffinity { key: key.clone(), domains }, Some(pair), doubt));
        }
        let has_port =
            |old: &Object, _: &Object| node_of(old).is_some_and(|node| unplaced.ports_taken_on.contains(&node));
        let (_, pair) = self.pair(Pod::is_unschedulable, has_port)?;
        Some(self.stall(Conflict::HostPort { number: port?, domains }, Some(pair), doubt))
    }

    fn by_volume(&self, name: &Text) -> Option<Stall> {
        let (view, namespace) = (self.inputs.view, &self.object.id.namespace);
        let claim = kinds::PERSISTENT_VOLUME_CLAIM.object(namespace, name);
        let modes = Claim::parse(view.find(&claim, Depth::SelectedFields).found()?)?.access_modes.ok()?;
        if modes.iter().any(|mode| mode == "ReadWriteOncePod") {
            let pair = self.pair(Pod::is_unschedulable, |old, _| Pod::mounts(old, name)).map(|(_, pair)| pair);
            return Some(self.stall(Conflict::Volume { claim, for_one_pod: true }, pair, None));
        }
        let volume = Volume::behind(view, namespace, name).map(|(_, volume)| volume);
        let is_exclusive = match &volume {
            Some(volume) => volume.attaches_to_one_node(view),
            None => !modes.is_empty() && modes.iter().all(|mode| mode == "ReadWriteOnce"),
        };
        if !is_exclusive {
            return None;
        }
        let conflict = Conflict::Volume { claim, for_one_pod: false };
        let is_starting =
            |pod: &Pod| pod.is_pending() && pod.spec.node().is_some() && pod.spec.claims().any(|it| it == name);
        if let Some((_, pair)) =
            self.pair(is_starting, |old, new| Pod::mounts(old, name) && node_of(old) != node_of(new))
        {
            let unseen =
                Assumption::of("volume-attaches", "its volume, which was not seen, attaches to one node at a time");
            return Some(self.stall(conflict, Some(pair), volume.is_none().then_some(unseen)));
        }
        let knows_nodes = !usable_nodes(view).0.is_empty();
        let stays_on_its_node = (knows_nodes && self.nodes().len() < 2)
            || !self.spec.node_name.is_empty()
            || self.spec.node_selector.contains_key(HOSTNAME)
            || self.spec.affinity.iter().any(|term| term.topology_key == HOSTNAME);
        if stays_on_its_node {
            return None;
        }
        Some(self.stall(conflict, None, Some(Assumption::of("lands-elsewhere", "the new pod lands on another node"))))
    }
}

impl Stall {
    /// What a new pod needs, to be completed by the name of an old one.
    fn need(&self) -> String {
        match &self.conflict {
            Conflict::AntiAffinity { key, .. } => format!("its anti-affinity by {key} leaves it only the place of"),
            Conflict::HostPort { number, .. } => format!("host port {number} is taken on every node, as by"),
            Conflict::Volume { claim, for_one_pod: true } => {
                format!("claim {} is for one pod, and is used by", claim.name)
            }
            Conflict::Volume { claim, .. } => format!("the volume of claim {} is attached to the node of", claim.name),
        }
    }

    pub fn story(&self) -> Story {
        let mut story = Story::default();
        let Some(pods) = &self.pods else { return story };
        let (new, old) = (ready(&pods.new), Node::new(&pods.old, Goal::of("stopped")));
        story.link(&Node::new(&self.deployment.id, ROLLED_OUT), "its rollout waits for", &new);
        story.link(&new, self.need(), &old).assumptions.extend(self.doubt.clone());
        story.link(
            &old,
            format!("maxUnavailable comes to {}, so it stays until there is a ready", self.may_stop),
            &new,
        );
        story
    }
}
