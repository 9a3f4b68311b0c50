//! What the edges of starts are made from, read once for each model, and the edges that many subjects share.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use super::images::{RegistryHost, split_port};
use super::node_edges::NodeSetUp;
use super::roster::Roster;
use super::writes::{Interception, Write};
use crate::admission::{Match, Webhook, Webhooks, policy_refusals};
use crate::backends::{Hosts, Route, Service, backing_workloads};
use crate::graph::{Clause, EdgeKind, NodeId, Reason};
use crate::model::{Assumption, FastMap, ObjectRef, Text, View};
use crate::packs::startup::Utility;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::cluster_api::{self, WarmUp};
use crate::waits::draft::Draft;
use crate::waits::scenario::{Inputs, Scenario, Start};
use crate::waits::subject::Subject;

pub const TUNNEL_NEEDED: Assumption =
    Assumption::of("tunnel-needed", "the API server has no other way into the cluster's network");

/// In a cluster with more workloads, a pod is fetched only for those that others wait for.
const MAX_SAMPLED_WORKLOADS: usize = 200;

pub struct StartupSource<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) view: &'a View<'a>,
    /// Whether what runs now is lost too.
    pub(super) is_cold_start: bool,
    registries: &'a [RegistryHost],
    roster: Rc<Roster>,
    webhooks: Rc<Webhooks>,
    pub(super) hosts: Rc<Hosts>,
    routes_by_registry: RefCell<HashMap<Text, Rc<[Route]>>>,
    /// The edge of a write that a webhook is sure to intercept, by the webhook and the words for the write.
    plain_edges: RefCell<FastMap<(*const Webhook, &'static str), PlainEdge>>,
    awaited_services: OnceCell<FastMap<Text, Vec<ObjectRef>>>,
    /// The workloads behind those, for the namespaces that were asked about.
    backends: RefCell<FastMap<Text, BTreeSet<ObjectRef>>>,
    node_set_up: OnceCell<Rc<NodeSetUp>>,
    pub(super) warm_ups: Vec<WarmUp>,
}

struct PlainEdge {
    to: NodeId,
    reason: Rc<Reason>,
}

impl<'a> StartupSource<'a> {
    pub fn new(inputs: &Inputs<'a>, scenario: &Scenario) -> StartupSource<'a> {
        let view = inputs.view;
        StartupSource {
            inputs: *inputs,
            view,
            is_cold_start: *scenario == Scenario::ColdStart,
            registries: inputs.registries,
            webhooks: Webhooks::of(view),
            hosts: Hosts::of(view, inputs.packs),
            routes_by_registry: RefCell::default(),
            plain_edges: RefCell::default(),
            awaited_services: OnceCell::new(),
            backends: RefCell::default(),
            node_set_up: OnceCell::new(),
            warm_ups: cluster_api::warm_ups(view),
            roster: Roster::of(view, inputs.packs),
        }
    }

    /// What has to come back after a cold start.
    pub fn subjects(&self, start: Start) -> Vec<Subject> {
        let workloads = match start {
            Start::Around { objects, namespaces } => self.roster.around(self.view, objects, namespaces),
            Start::Everywhere | Start::At(_) => self.roster.workloads.clone(),
        };
        let mut subjects: Vec<Subject> = workloads.into_iter().map(Subject::Workload).collect();
        // A webhook can hold its own Service without any workload being involved.
        for webhook in self.webhooks.all.iter().filter(|webhook| webhook.fails_closed) {
            let service = webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(self.view));
            if is_wanted(start, &webhook.configuration) || service.is_some_and(|id| is_wanted(start, &id)) {
                subjects.push(Subject::Webhook(Arc::clone(webhook)));
            }
        }
        subjects
    }

    pub(super) fn node_set_up(&self) -> &NodeSetUp {
        let read = || NodeSetUp::read(self.view, self.inputs.packs, &self.roster.workloads);
        self.node_set_up.get_or_init(|| self.view.derived(&Roster::kinds(), read))
    }

    pub(super) fn provides(&self, workload: &ObjectRef, utility: Utility) -> bool {
        self.roster.providers.get(&utility).is_some_and(|all| all.iter().any(|provider| provider.id == *workload))
    }

    /// Makes the node wait for a workload that others take for granted. No object proves that it does.
    pub(super) fn wait_for_utility(&self, draft: &mut Draft, id: NodeId, utility: Utility) {
        let (words, assumption) = match utility {
            Utility::PodNetwork => (
                "its pods need the pod network, from",
                Assumption::of("pod-network", "no pod gets an address without it"),
            ),
            Utility::Dns => (
                "its pods need cluster DNS, from",
                Assumption::of("cluster-dns", "they do not become ready without it"),
            ),
            Utility::ControlPlaneTunnel => ("the API server reaches it through", TUNNEL_NEEDED),
            Utility::ServiceProxy => {
                ("it is routed by", Assumption::of("service-proxy", "the nodes lose their routing rules too"))
            }
        };
        for provider in self.roster.providers.get(&utility).into_iter().flatten() {
            let reason = Reason::naming(Text::of(words), &provider.id).assuming(assumption.clone());
            draft.wait(id, EdgeKind::Required, Subject::Workload(Arc::clone(provider)), reason);
        }
    }

    /// The Services that a pull from this registry passes.
    pub(super) fn routes_to(&self, registry: &str) -> Rc<[Route]> {
        if let Some(routes) = self.routes_by_registry.borrow().get(registry) {
            return Rc::clone(routes);
        }
        let (host, port) = split_port(registry);
        let routes: Rc<[Route]> = match self.registries.iter().find(|told| told.serves(registry)) {
            Some(told) => {
                Rc::new([Route { service: told.service.clone(), port, by: "--registry".into(), certain: true }])
            }
            None => self.hosts.routes(self.view, host, port, "/v2/").into(),
        };
        self.routes_by_registry.borrow_mut().insert(registry.into(), Rc::clone(&routes));
        routes
    }

    /// Whether to fetch one of the workload's pods, to see what admission made of its template.
    pub(super) fn is_worth_a_request(&self, workload: &ObjectRef) -> bool {
        if self.roster.workloads.len() <= MAX_SAMPLED_WORKLOADS {
            return true;
        }
        let mut backends = self.backends.borrow_mut();
        let backends =
            backends.entry(workload.namespace.clone()).or_insert_with(|| self.backends_in(&workload.namespace));
        backends.contains(workload)
    }

    fn backends_in(&self, namespace: &Text) -> BTreeSet<ObjectRef> {
        let services = self.awaited_services.get_or_init(|| self.awaited_services()).get(namespace);
        let services = services.into_iter().flatten().filter_map(|id| Service::of(self.view.snapshot.get(id)?));
        services.flat_map(|service| backing_workloads(self.view, &service)).map(|each| each.id.clone()).collect()
    }

    /// The Services of fail-closed webhooks, and of the registries that templates name, by namespace.
    fn awaited_services(&self) -> FastMap<Text, Vec<ObjectRef>> {
        let mut services: Vec<ObjectRef> = Vec::new();
        for webhook in self.webhooks.all.iter().filter(|webhook| webhook.fails_closed) {
            services.extend(webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(self.view)));
        }
        for registry in self.roster.registries() {
            services.extend(self.routes_to(registry).iter().map(|route| route.service.clone()));
        }
        let mut by_namespace: FastMap<Text, Vec<ObjectRef>> = FastMap::default();
        for service in services {
            by_namespace.entry(service.namespace.clone()).or_default().push(service);
        }
        by_namespace
    }

    /// As [`Self::admit`], for writes that stand for each other: a webhook on several of them gets one edge.
    pub(super) fn admit_any(&self, draft: &mut Draft, id: NodeId, writes: &[Write], doubt: &Assumption) {
        let mut met: Vec<Arc<Webhook>> = Vec::new();
        for write in writes {
            let found = self.webhooks.intercepting(self.view, &write.request(self.view), |webhook| {
                webhook.fails_closed && !met.iter().any(|other| std::ptr::eq(other.as_ref(), webhook))
            });
            if !found.is_empty() {
                self.admit(draft, id, write, Some(doubt.clone()));
                met.extend(found.into_iter().map(|(webhook, _)| webhook));
            }
        }
    }

    /// Spares the reads that only an intercepted write calls for.
    pub(super) fn is_guarded(&self, write: &Write) -> bool {
        let request = write.request(self.view);
        !self.webhooks.intercepting(self.view, &request, |webhook| webhook.fails_closed).is_empty()
            || !policy_refusals(self.view, &request, false).is_empty()
    }

    /// Makes the node wait for every fail-closed webhook on the write. `doubt` is what has to be assumed for the write
    /// to be needed at all.
    pub(super) fn admit(&self, draft: &mut Draft, id: NodeId, write: &Write, doubt: Option<Assumption>) {
        let request = write.request(self.view);
        let what = write.describe();
        for (webhook, found) in self.webhooks.intercepting(self.view, &request, |webhook| webhook.fails_closed) {
            let edge = if found == Match::default() && doubt.is_none() {
                let mut plain_edges = self.plain_edges.borrow_mut();
                let plain = plain_edges.entry((Arc::as_ptr(&webhook), what)).or_insert_with(|| PlainEdge {
                    to: draft.add(Subject::Webhook(Arc::clone(&webhook))),
                    reason: Rc::new(reason_to_wait(what, &webhook, &found)),
                });
                draft.waits.graph.connect(id, EdgeKind::Required, plain.to, Rc::clone(&plain.reason))
            } else {
                let reason = reason_to_wait(what, &webhook, &found).assuming_all(doubt.clone());
                if found.faulty_condition.is_some() {
                    blame(draft, id, BlockReason::Broken, reason.clone());
                }
                draft.wait(id, EdgeKind::Required, Subject::Webhook(Arc::clone(&webhook)), reason)
            };
            let interception = Interception { webhook, write: write.clone(), faulty_condition: found.faulty_condition };
            draft.waits.interceptions.push(edge, interception);
        }
        for refusal in policy_refusals(self.view, &request, false) {
            let reason = Reason::new(format!("{what} is refused: {}", refusal.reason));
            let reason = reason.assuming_all(refusal.assumptions).assuming_all(doubt.clone());
            let cause = Cause::of(draft.waits.graph.node(id).clone(), BlockReason::Broken, reason);
            draft.blame(Cause { related_objects: vec![refusal.by], ..cause });
        }
    }
}

fn reason_to_wait(what: &str, webhook: &Webhook, found: &Match) -> Reason {
    let words = match &found.faulty_condition {
        Some(condition) => format!("{what} fails on match condition {condition} of"),
        None => format!("{what} needs"),
    };
    Reason::new(Clause::naming_part(words, "webhook", &webhook.name)).assuming_all(found.assumptions.iter().cloned())
}

fn is_wanted(start: Start, id: &ObjectRef) -> bool {
    match start {
        Start::Around { objects, namespaces } => objects.contains(id) || namespaces.contains(&id.namespace),
        Start::Everywhere | Start::At(_) => true,
    }
}

/// One port of a Service, or any.
pub fn port_of(view: &View, service: &ObjectRef, port: Option<i64>) -> Subject {
    let shape = view.snapshot.get(service).and_then(|object| Service::of(object));
    let target_port = shape.and_then(|shape| shape.port(port?)?.target_name.clone());
    Subject::Service { id: service.clone(), target_port: target_port.unwrap_or_default() }
}

pub(super) fn blame(draft: &mut Draft, id: NodeId, trouble: BlockReason, reason: Reason) {
    let held = draft.waits.graph.node(id).clone();
    draft.blame(Cause::of(held, trouble, reason));
}

/// How a host was tied to a Service is evidence if the tie is certain, and else an assumption.
pub(super) fn by_route(clause: Clause, host: impl Display, route: &Route) -> Reason {
    let tie = format!("{host} leads to {} by {}", route.service, route.by);
    if route.certain {
        Reason::new(clause).noting([tie])
    } else {
        Reason::new(clause).assuming(Assumption::new("host-route", tie))
    }
}
