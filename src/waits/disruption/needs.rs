//! What must be up for a write to pass, or a pod to start.
//!
//! The source of starts and admission add their edges to a graph of its own, which ends wherever it reaches pods that
//! exist. Each way through it becomes a [`Need`], which a trial tests against the pods that are ready at that moment.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::hindrances::Hindrance;
use super::owners::{Owners, is_ready};
use super::removal::Removal;
use crate::admission::{self, Operation, Request, User, Webhook, Webhooks, policy_refusals};
use crate::disruption::placement::Cluster;
use crate::graph::{Clause, EdgeId, EdgeKind, Goal, Node, NodeId, Reason};
use crate::kinds::{Service, Workload};
use crate::model::{Depth, Object, ObjectRef, Text, View, kinds};
use crate::waits::cause::{BlockReason, Cause, Weight};
use crate::waits::draft::Draft;
use crate::waits::startup::{StartupSource, Write};
use crate::waits::subject::Subject;
use crate::waits::{Inputs, Scenario};

pub struct Need {
    /// From the write to its end.
    pub path: Vec<EdgeId>,
    pub end: End,
    pub is_certain: bool,
    pub stage: Stage,
}

/// When a new pod has a need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Creation,
    /// Its binding and its token, which follow within moments.
    Binding,
    Start,
}

#[derive(Clone, Copy)]
pub enum End {
    /// A position in [`Needs::pools`].
    Pool(usize),
    /// A position in the graph's causes. It is never met.
    Cause(usize),
}

/// All of them must be met.
pub type Gate = Vec<Rc<Need>>;

/// Pods of which one must be ready: those behind a Service, or of a workload.
pub struct Pool {
    pub pods: Vec<usize>,
    /// What a new pod needs in order to become an endpoint.
    pub listing: Gate,
}

pub struct Needs<'a> {
    view: &'a View<'a>,
    startup: StartupSource<'a>,
    cluster: Rc<Cluster>,
    owners: Rc<Owners>,
    pub draft: Draft,
    pub pools: Vec<Pool>,
    /// For each edge to a webhook, that webhook and the namespace of the write.
    pub calls: HashMap<EdgeId, (Arc<Webhook>, Text)>,
    /// The webhooks that an eviction is sent to.
    pub eviction_webhooks: BTreeSet<Text>,
    ends: HashMap<NodeId, Vec<End>>,
    /// The positions of the causes that are hindrances, and so in doubt.
    hindrances: HashSet<usize>,
    causes_indexed: usize,
    writes: usize,
}

impl<'a> Needs<'a> {
    pub fn new(inputs: &Inputs<'a>, cluster: &Rc<Cluster>, owners: &Rc<Owners>) -> Needs<'a> {
        Needs {
            view: inputs.view,
            startup: StartupSource::new(inputs, &Scenario::Now),
            cluster: Rc::clone(cluster),
            owners: Rc::clone(owners),
            draft: Draft::default(),
            pools: Vec::new(),
            calls: HashMap::new(),
            eviction_webhooks: BTreeSet::new(),
            ends: HashMap::new(),
            hindrances: HashSet::new(),
            causes_indexed: 0,
            writes: 0,
        }
    }

    /// `missing` are objects that admission looks up for such a pod, and that do not exist.
    pub fn of_new_pod(
        &mut self,
        workload: &Arc<Workload>,
        owner: &ObjectRef,
        missing: Vec<ObjectRef>,
        hindrances: Vec<Hindrance>,
    ) -> Gate {
        let id = self.begin(owner);
        self.startup.new_pod(&mut self.draft, id, workload, owner);
        for object in missing {
            let reason = Reason::new(format!("its pods need {object}, which does not exist"));
            let cause = Cause::of(self.draft.waits.graph.node(id).clone(), BlockReason::Lacking, reason);
            self.draft.blame(Cause { related_objects: vec![object], ..cause });
        }
        let first = self.draft.waits.causes.len();
        for Hindrance { object, reason } in hindrances {
            let cause = Cause::of(self.draft.waits.graph.node(id).clone(), BlockReason::Lacking, reason);
            self.draft.blame(Cause { related_objects: vec![object], ..cause });
        }
        self.hindrances.extend(first..self.draft.waits.causes.len());
        self.gate(id)
    }

    /// What it takes for the Services that select the pod to list its successor.
    pub fn of_listing(&mut self, owner: &ObjectRef, pod: &Object) -> Gate {
        let (view, namespace) = (self.view, &pod.id.namespace);
        let slice = Object::new(kinds::ENDPOINT_SLICE.object(namespace, ""), "v1".into());
        // Few clusters have such a webhook, and the others are spared the search for Services.
        if !Webhooks::of(view).may_guard(view, &Request::update(&slice, &slice, User::Unknown)) {
            return Gate::new();
        }
        let id = self.begin(owner);
        for service in view.list(&kinds::SERVICE, namespace, Depth::SelectedFields).filter_map(|each| Service::of(each))
        {
            if service.selector.iter().all(|(key, value)| pod.label(key) == Some(value)) {
                let listing = self.begin(&service.id);
                let reason = Reason::naming("its new pod gets no traffic until it is listed by", &service.id);
                self.draft.waits.graph.connect(id, EdgeKind::Required, listing, reason);
                self.startup.new_endpoint(&mut self.draft, listing, &service);
            }
        }
        self.gate(id)
    }

    pub fn of_removal(&mut self, removal: Removal, object: &Object, node: &str) -> Gate {
        let (view, request) = (self.view, removal.request(self.view, object, node));
        let mut webhooks = Webhooks::of(view).intercepting(view, &request, |_| true);
        if removal == Removal::Eviction {
            self.eviction_webhooks.extend(webhooks.iter().map(|(webhook, _)| webhook.name.clone()));
        }
        webhooks.retain(|(webhook, _)| webhook.fails_closed);
        let refusals = refusals_by_policies(view, &request);
        if webhooks.is_empty() && refusals.is_empty() {
            return Gate::new();
        }
        let id = self.begin(&object.id);
        let (held, what) = (self.draft.waits.graph.node(id).clone(), removal.describe());
        for (webhook, found) in webhooks {
            if let Some(condition) = found.faulty_condition {
                let words = format!("{what} fails on match condition {condition} of webhook {}", webhook.name);
                let reason = Reason::new(words).assuming_all(found.assumptions);
                self.draft.blame(Cause::of(held.clone(), BlockReason::Broken, reason));
                continue;
            }
            let clause = Clause::naming_part(format!("{what} needs"), "webhook", &webhook.name);
            let reason = Reason::new(clause).assuming_all(found.assumptions);
            let edge = self.draft.wait(id, EdgeKind::Required, Subject::Webhook(Arc::clone(&webhook)), reason);
            self.calls.insert(edge, (webhook, object.id.namespace.clone()));
        }
        for refusal in refusals {
            let reason = Reason::new(format!("{what} is refused: {}", refusal.reason));
            let cause = Cause::of(held.clone(), BlockReason::Refused, reason.assuming_all(refusal.assumptions));
            self.draft.blame(Cause { related_objects: vec![refusal.by], ..cause });
        }
        self.gate(id)
    }

    /// What `object` needs because it waits for this subject.
    pub fn of_subject(&mut self, object: &ObjectRef, subject: Subject, reason: Reason) -> Gate {
        let id = self.begin(object);
        self.draft.wait(id, EdgeKind::Required, subject, reason);
        self.gate(id)
    }

    fn begin(&mut self, object: &ObjectRef) -> NodeId {
        self.writes += 1;
        self.draft.waits.graph.add(Node::new(object, Goal::of("admitted")).part(self.writes.to_string()))
    }

    fn gate(&mut self, id: NodeId) -> Gate {
        let mut listings: Vec<(usize, NodeId)> = Vec::new();
        while let Some((next, subject)) = self.draft.next() {
            listings.extend(self.expand(next, &subject));
        }
        for (position, cause) in self.draft.waits.causes.iter().enumerate().skip(self.causes_indexed) {
            if let Some(node) = self.draft.waits.graph.find(&cause.held).filter(|_| cause.weight() >= Weight::Doubtful)
            {
                self.ends.entry(node).or_default().push(End::Cause(position));
            }
        }
        self.causes_indexed = self.draft.waits.causes.len();
        for (pool, listing) in listings {
            self.pools[pool].listing = self.ways_from(listing);
        }
        self.ways_from(id)
    }

    /// For a Service that has become a pool, that pool and the node of what it takes to list a new pod.
    fn expand(&mut self, id: NodeId, subject: &Subject) -> Option<(usize, NodeId)> {
        match subject {
            Subject::Service { id: service, .. } => match self.startup.pods_behind(service) {
                Some((service, pods)) => return Some(self.add_service(id, &service, &pods)),
                None => self.startup.expand(&mut self.draft, id, subject),
            },
            Subject::Workload(workload) | Subject::Ordinal { set: workload, .. } => {
                let pods = self.owners.named(&workload.id).map(|owner| owner.pods.clone()).unwrap_or_default();
                // What is down already, and was taken for granted, is evidently not needed.
                if pods.iter().any(|pod| is_ready(&self.cluster.pods[*pod])) {
                    self.add_pool(id, pods);
                }
            }
            _ => self.startup.expand(&mut self.draft, id, subject),
        }
        None
    }

    fn add_service(&mut self, id: NodeId, service: &Arc<Service>, pods: &[&Arc<Object>]) -> (usize, NodeId) {
        let pods = pods.iter().filter_map(|pod| self.cluster.pod_named(&pod.id)).collect();
        let listing = self.begin(&service.id);
        self.startup.new_endpoint(&mut self.draft, listing, service);
        (self.add_pool(id, pods), listing)
    }

    fn add_pool(&mut self, id: NodeId, pods: Vec<usize>) -> usize {
        self.ends.entry(id).or_default().push(End::Pool(self.pools.len()));
        self.pools.push(Pool { pods, listing: Gate::new() });
        self.pools.len() - 1
    }

    /// The certain ones first, so that a trial names one of those if it can.
    fn ways_from(&self, start: NodeId) -> Gate {
        let waits = &self.draft.waits;
        let mut gate = Gate::new();
        let mut seen: HashSet<(NodeId, bool, Stage)> = HashSet::new();
        let mut pending: Vec<(NodeId, Vec<EdgeId>)> = vec![(start, Vec::new())];
        while let Some((node, path)) = pending.pop() {
            let is_certain = path.iter().all(|edge| self.is_certain(*edge));
            let stage = path.first().map_or(Stage::Creation, |edge| self.stage_of(*edge));
            if !seen.insert((node, is_certain, stage)) {
                continue;
            }
            for &end in self.ends.get(&node).into_iter().flatten() {
                let is_doubtful = match end {
                    End::Cause(cause) => {
                        waits.causes[cause].weight() < Weight::Stuck || self.hindrances.contains(&cause)
                    }
                    End::Pool(_) => false,
                };
                let is_certain = is_certain && !is_doubtful;
                gate.push(Rc::new(Need { path: path.clone(), end, is_certain, stage }));
            }
            for &edge in waits.graph.outgoing(node).iter().rev() {
                let to = waits.graph.edge(edge).to;
                if self.ends.contains_key(&to) || !waits.graph.outgoing(to).is_empty() {
                    pending.push((to, [path.as_slice(), &[edge]].concat()));
                }
            }
        }
        gate.sort_by_key(|need| !need.is_certain);
        gate
    }

    fn stage_of(&self, edge: EdgeId) -> Stage {
        match self.draft.waits.interceptions.get(&edge).map(|interception| &interception.write) {
            Some(Write::PodCreation(_)) => Stage::Creation,
            Some(Write::Binding(_) | Write::PodToken(_)) => Stage::Binding,
            _ => Stage::Start,
        }
    }

    /// A controller that runs has its token, and keeps its Lease for some seconds, which may be long enough.
    fn is_certain(&self, edge: EdgeId) -> bool {
        let graph = &self.draft.waits.graph;
        let awaited = &graph.node(graph.edge(edge).to).object;
        graph.edge(edge).reason.is_certain() && !awaited.is(&kinds::LEASE) && !awaited.is(&kinds::SERVICE_ACCOUNT)
    }
}

/// What an update changes is not known here, and the stored object has passed before, so no validation is held
/// against one.
fn refusals_by_policies(view: &View, request: &Request) -> Vec<admission::Refusal> {
    policy_refusals(view, request, request.operation != Operation::Update)
}
