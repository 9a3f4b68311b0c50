//! Grows the graph: each thing that is needed becomes a node, and is asked in turn what it needs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::images::{registry_of, split_port};
use super::services::{Backing, backing, wants_pods};
use super::writes::{CONTROLLER_MANAGER, SCHEDULER, SLICE_CONTROLLER, any_node, controller_of};
use super::{
    ANSWERING, ColdStart, Interception, LEADER_LEASES, RegistryHost, Roots, Write, ordinals, pod, revisions, utilities,
    webhook_node,
};
use crate::admission::{Operation, User, Webhook, Webhooks, policy_refusals};
use crate::backends::{Endpoint, Health, Hosts, PodShape, Route, Service, Workload, health, is_headless, workloads};
use crate::cluster_api;
use crate::graph::{Clause, EdgeId, EdgeKind, Goal, Graph, Node, NodeId, Reason};
use crate::model::{Assumption, Depth, ObjectRef, Presence, Text, View, kinds};
use crate::packs::Packs;
use crate::packs::startup::Utility;

enum Needed {
    Workload(Arc<Workload>),
    /// One of the ReplicaSets of a Deployment.
    Revision(Arc<Workload>, ObjectRef),
    /// One pod of a StatefulSet.
    Ordinal(Arc<Workload>, i64),
    /// With the name of the target port, if it has one.
    Service(ObjectRef, Text),
    Webhook(Arc<Webhook>),
    /// A runtime extension, by its configuration.
    Extension(ObjectRef, Endpoint),
    Leader(&'static str),
    /// A controller of the controller manager, by the name of its account.
    Controller(&'static str),
    Nodes,
}

struct Builder<'a> {
    view: &'a View<'a>,
    registries: &'a [RegistryHost],
    webhooks: Rc<Webhooks>,
    hosts: Hosts,
    routes_by_registry: HashMap<Text, Rc<[Route]>>,
    providers: BTreeMap<Utility, Vec<Arc<Workload>>>,
    /// A controller, an extension that it must discover in order to start, and where that is served.
    warm_ups: Vec<(ObjectRef, ObjectRef, Endpoint)>,
    graph: Graph,
    pending: Vec<(NodeId, Needed)>,
    workloads: BTreeSet<NodeId>,
    interceptions: HashMap<EdgeId, Interception>,
    lacks: Vec<NodeId>,
}

pub fn build(view: &View, packs: &Packs, registries: &[RegistryHost], roots: Option<Roots>) -> ColdStart {
    let mut all = workloads(view, "");
    all.retain(|workload| wants_pods(view, workload));
    let mut builder = Builder {
        view,
        registries,
        webhooks: Webhooks::of(view),
        hosts: Hosts::read(view, packs),
        routes_by_registry: HashMap::new(),
        providers: utilities::providers(packs, &all),
        warm_ups: cluster_api::warm_up_waits(view),
        graph: Graph::default(),
        pending: Vec::new(),
        workloads: BTreeSet::new(),
        interceptions: HashMap::new(),
        lacks: Vec::new(),
    };
    let is_root = |id: &ObjectRef| roots.is_none_or(|r| r.objects.contains(id) || r.namespaces.contains(&id.namespace));
    for workload in all.into_iter().filter(|workload| is_root(&workload.id)) {
        builder.add(Needed::Workload(workload));
    }
    // A webhook can hold its own Service without any workload being involved.
    for webhook in builder.webhooks.clone().all.iter().filter(|webhook| webhook.fails_closed) {
        let service = webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(view));
        if is_root(&webhook.configuration) || service.as_ref().is_some_and(is_root) {
            builder.add(Needed::Webhook(webhook.clone()));
        }
    }
    while let Some((id, needed)) = builder.pending.pop() {
        match needed {
            Needed::Workload(workload) => builder.workload(id, &workload),
            Needed::Revision(set, deployment) => builder.pods(id, &set, &deployment),
            Needed::Ordinal(set, ordinal) => builder.ordinal(id, &set, ordinal),
            Needed::Service(service, target_port) => builder.service(id, &service, &target_port),
            Needed::Webhook(webhook) => builder.webhook(id, &webhook),
            Needed::Extension(_, endpoint) => builder.call(id, "it", &endpoint),
            Needed::Leader(name) => builder.leader(id, name),
            Needed::Controller(name) => builder.controller(id, name),
            Needed::Nodes => {
                [Write::NodeRegistration, Write::NodeStatus].iter().for_each(|w| builder.admit(id, w, None))
            }
        }
    }
    let Builder { graph, workloads, interceptions, lacks, .. } = builder;
    ColdStart { solution: graph.solve(), graph, workloads, interceptions, lacks }
}

/// How a host was tied to a Service is evidence if the tie is certain, and else an assumption.
fn by_route(clause: Clause, host: impl std::fmt::Display, route: &Route) -> Reason {
    let tie = format!("{host} leads to {} by {}", route.service, route.by);
    if route.certain {
        Reason::new(clause).noting([tie])
    } else {
        Reason::new(clause).assuming(Assumption::new("host-route", tie))
    }
}

impl Builder<'_> {
    fn add(&mut self, needed: Needed) -> NodeId {
        let node = match &needed {
            Needed::Workload(workload) => Node::new(&workload.id, Goal::RUNNING),
            Needed::Revision(set, _) => Node::new(&set.id, Goal::of("scaled")),
            Needed::Ordinal(set, ordinal) => Node::new(&set.id, Goal::of("started")).part(set.pod_at(*ordinal)),
            Needed::Service(service, target_port) => Node::new(service, Goal::SERVING).part(target_port),
            Needed::Webhook(webhook) => webhook_node(webhook),
            Needed::Extension(config, _) => Node::new(config, ANSWERING),
            Needed::Leader(name) => Node::new(&kinds::LEASE.object("kube-system", *name), Goal::of("held")),
            Needed::Controller(name) => {
                Node::new(&kinds::SERVICE_ACCOUNT.object("kube-system", *name), Goal::of("working"))
            }
            Needed::Nodes => Node::new(&any_node(self.view), Goal::of("registered")),
        };
        self.graph.find(&node).unwrap_or_else(|| {
            let id = self.graph.add(node);
            match &needed {
                Needed::Workload(workload) if controller_of(workload).is_some() => drop(self.workloads.insert(id)),
                _ => self.graph.mark_instant(id),
            }
            self.pending.push((id, needed));
            id
        })
    }

    fn lack(&mut self, id: NodeId, reason: Reason) {
        self.lacks.extend(reason.is_certain().then_some(id));
        self.graph.mark_dead_end(id, reason);
    }

    fn wait(&mut self, id: NodeId, kind: EdgeKind, needed: Needed, reason: Reason) -> EdgeId {
        let target = self.add(needed);
        self.graph.connect(id, kind, target, reason)
    }

    fn workload(&mut self, id: NodeId, workload: &Arc<Workload>) {
        if workload.starts_in_parallel && ordinals::differ(self.view, workload, ordinals::considered(workload)) {
            for ordinal in ordinals::considered(workload) {
                let reason = Reason::new(Clause::naming_part("it is back with", "pod", workload.pod_at(ordinal)));
                self.wait(id, EdgeKind::AnyOf, Needed::Ordinal(workload.clone(), ordinal), reason);
            }
            return;
        }
        let sets = revisions::in_force(self.view, workload);
        if sets.is_empty() {
            self.pods(id, workload, &workload.id);
        }
        for set in sets {
            let reason = Reason::naming("its rollout is unfinished, and has pods from", &set.id);
            self.wait(id, EdgeKind::AnyOf, Needed::Revision(set, workload.id.clone()), reason);
        }
    }

    fn ordinal(&mut self, id: NodeId, set: &Arc<Workload>, ordinal: i64) {
        self.pods(id, &Arc::new(set.at_ordinal(ordinal)), &set.id);
        for earlier in ordinals::created_before(set, ordinal) {
            self.admit(id, &Write::PodCreation(Arc::new(set.at_ordinal(earlier))), revisions::doubt(set));
        }
        if let Some(earlier) = ordinals::ready_before(set, ordinal) {
            let needed = match earlier == set.ordinals.start {
                true => Needed::Workload(set.clone()),
                false => Needed::Ordinal(set.clone(), earlier),
            };
            let reason = Reason::new(Clause::naming_part("it starts after", "pod", set.pod_at(earlier)));
            self.wait(id, EdgeKind::Required, needed, reason);
        }
    }

    /// The workload, or the one pod of it that the Service names, where that pod's fate may be another.
    fn backend(&self, service: &Service, workload: Arc<Workload>) -> Needed {
        let stands_apart = |ordinal: &i64| {
            (workload.starts_in_parallel || *ordinal != workload.ordinals.start)
                && ordinals::differ(self.view, &workload, ordinals::considered(&workload).chain([*ordinal]))
        };
        match workload.ordinal_in(&service.selector).filter(stands_apart) {
            Some(ordinal) => Needed::Ordinal(workload, ordinal),
            None => Needed::Workload(workload),
        }
    }

    /// What one pod needs. `owner` is the workload that it counts for.
    fn pods(&mut self, id: NodeId, workload: &Arc<Workload>, owner: &ObjectRef) {
        let controller = controller_of(workload);
        let assumption = controller
            .is_none()
            .then_some(Assumption::of("same-pods", "its controller creates the same pods again"))
            .or(revisions::doubt(workload));
        self.admit(id, &Write::PodCreation(workload.clone()), assumption.clone());
        if let Some(scheduler) = &workload.pod.scheduler {
            self.admit(id, &Write::Binding(workload.clone()), assumption.clone());
            if scheduler == PodShape::DEFAULT_SCHEDULER {
                self.wait(id, EdgeKind::Required, Needed::Leader(SCHEDULER), Reason::new("the scheduler must lead"));
            }
        }
        let token = Write::PodToken(workload.clone());
        if self.is_guarded(&token) && pod::needs_token(self.view, workload) {
            self.admit(id, &token, assumption.clone());
        }
        self.admit(id, &Write::PodStatus(workload.clone()), assumption.clone());
        if let Some(name) = controller {
            self.wait_for_controller(id, name);
        }
        let reason = Reason::new("its pods need a node")
            .assuming(Assumption::of("nodes-replaced", "the nodes are replaced too"));
        self.wait(id, EdgeKind::Required, Needed::Nodes, reason);
        self.pull_images(id, workload);
        self.require_account(id, workload);
        let warm_ups: Vec<_> = self.warm_ups.iter().filter(|(controller, ..)| controller == owner).cloned().collect();
        for (_, config, endpoint) in warm_ups {
            let reason = Reason::naming("it exits unless it can discover", &config);
            self.wait(id, EdgeKind::Required, Needed::Extension(config, endpoint), reason);
        }

        let provides =
            |utility: Utility| self.providers.get(&utility).is_some_and(|all| all.iter().any(|each| each.id == *owner));
        let (is_network, is_dns) =
            (provides(Utility::PodNetwork) || provides(Utility::ServiceProxy), provides(Utility::Dns));
        if !workload.pod.host_network && !is_network {
            self.assume(
                id,
                Utility::PodNetwork,
                "its pods need the pod network, from",
                Assumption::of("pod-network", "no pod gets an address without it"),
            );
        }
        if workload.pod.uses_cluster_dns && !is_network && !is_dns {
            self.assume(
                id,
                Utility::Dns,
                "its pods need cluster DNS, from",
                Assumption::of("cluster-dns", "they do not become ready without it"),
            );
        }
    }

    fn assume(&mut self, id: NodeId, utility: Utility, words: &str, assumption: Assumption) {
        for provider in self.providers.get(&utility).cloned().unwrap_or_default() {
            let reason = Reason::naming(words, &provider.id).assuming(assumption.clone());
            self.wait(id, EdgeKind::Required, Needed::Workload(provider), reason);
        }
    }

    fn wait_for_controller(&mut self, id: NodeId, name: &'static str) {
        let leads = Reason::new("the controller manager must lead");
        self.wait(id, EdgeKind::Required, Needed::Leader(CONTROLLER_MANAGER), leads);
        self.wait(id, EdgeKind::Required, Needed::Controller(name), Reason::new("its controller must log in"));
    }

    fn require_account(&mut self, id: NodeId, workload: &Workload) {
        let (view, name) = (self.view, &workload.pod.service_account);
        // The controller manager makes `default`, and manifests leave out what an installer makes.
        if name != "default" && view.is_of_cluster() && workload.ready.is_some() {
            let account = kinds::SERVICE_ACCOUNT.object(&workload.id.namespace, name);
            let is_listed = view.list(&kinds::SERVICE_ACCOUNT, "", Depth::Metadata).next().is_some();
            if is_listed && matches!(view.find(&account, Depth::Metadata), Presence::Absent) {
                self.lack(id, Reason::new(format!("its pods need {account}, which does not exist")));
            }
        }
    }

    fn pull_images(&mut self, id: NodeId, workload: &Workload) {
        let registries: BTreeSet<&str> = workload.pod.images.iter().map(|image| registry_of(image)).collect();
        let doubt = revisions::doubt(workload);
        for registry in registries {
            for route in self.routes_to(registry).iter() {
                let reason = by_route(Clause::naming("its image comes from", &route.service), registry, route)
                    .assuming_all(doubt.clone());
                self.wait(id, EdgeKind::Required, self.port_of(&route.service, route.port), reason);
            }
        }
    }

    fn routes_to(&mut self, registry: &str) -> Rc<[Route]> {
        if let Some(routes) = self.routes_by_registry.get(registry) {
            return routes.clone();
        }
        let (host, port) = split_port(registry);
        let routes: Rc<[Route]> = match self.registries.iter().find(|each| each.serves(registry)) {
            Some(told) => {
                Rc::new([Route { service: told.service.clone(), port, by: "--registry".into(), certain: true }])
            }
            None => self.hosts.routes(self.view, host, port, "/v2/").into(),
        };
        self.routes_by_registry.insert(registry.into(), routes.clone());
        routes
    }

    fn port_of(&self, service: &ObjectRef, port: Option<i64>) -> Needed {
        let shape = self.view.snapshot.get(service).and_then(|object| Service::of(object));
        let target = shape.and_then(|shape| shape.port(port?)?.target_name.clone());
        Needed::Service(service.clone(), target.unwrap_or_default())
    }

    fn webhook(&mut self, id: NodeId, webhook: &Webhook) {
        let Some(endpoint) = &webhook.endpoint else { return };
        if let Some(flaw) = webhook.certificate_flaw(self.view).filter(|flaw| webhook.from_server && flaw.fails_now()) {
            self.graph.mark_dead_end(id, Reason::new(format!("its caBundle {flaw}")));
        }
        if let health @ Health::NoPort(_) = health(self.view, endpoint) {
            self.graph.mark_dead_end(id, Reason::new(format!("{endpoint} {}", health.predicate())));
        }
        if is_headless(self.view, endpoint) {
            let assumption = Assumption::of("cluster-ip-routing", "the API server calls Services at their cluster IPs");
            self.graph.mark_dead_end(id, Reason::new(format!("{endpoint} is headless")).assuming(assumption));
        }
        self.call(id, &format!("webhook {}", webhook.name), endpoint);
    }

    /// Makes the node wait for the Services that a call to the endpoint passes.
    fn call(&mut self, id: NodeId, callee: &str, endpoint: &Endpoint) {
        let routes = match endpoint {
            Endpoint::Service { service, port } => {
                vec![Route { service: service.clone(), port: Some(*port), by: String::new(), certain: true }]
            }
            Endpoint::Url { host, port } => self.hosts.routes(self.view, host, Some(*port), "/"),
        };
        // A URL that names no Service here may mean one in the cluster that hosts the control plane.
        let is_here = |route: &&Route| route.by.is_empty() || self.view.snapshot.get(&route.service).is_some();
        let routes: Vec<&Route> = routes.iter().filter(is_here).collect();
        for route in &routes {
            let clause = Clause { subject: Some(callee.into()), ..Clause::naming("is served by", &route.service) };
            let reason = if route.by.is_empty() { Reason::new(clause) } else { by_route(clause, endpoint, route) };
            let kind = if routes.len() == 1 { EdgeKind::AnyOf } else { EdgeKind::Required };
            self.wait(id, kind, self.port_of(&route.service, route.port), reason);
        }
    }

    fn service(&mut self, id: NodeId, service: &ObjectRef, target_port: &str) {
        let service = match self.view.find(service, Depth::SelectedFields) {
            Presence::Absent => return self.graph.mark_dead_end(id, Reason::new("it does not exist")),
            presence => presence.found().and_then(|object| Service::of(object)),
        };
        let Some(service) = service else { return };
        if let Some(name) = &service.external_name {
            for route in self.hosts.routes(self.view, name, None, "/") {
                let reason = by_route(Clause::naming("it is a name for", &route.service), name, &route);
                self.wait(id, EdgeKind::Required, self.port_of(&route.service, None), reason);
            }
            return;
        }
        match backing(self.view, &service, target_port) {
            Backing::Outside => {}
            Backing::Nothing(reason) => self.lack(id, reason),
            Backing::Workloads { found, all_seen } => {
                for workload in found {
                    let reason = Clause::naming("it is served by", &workload.id);
                    let reason = match all_seen {
                        true => Reason::new(reason),
                        false => Reason::new(reason).assuming(Assumption::of(
                            "no-unread-backend",
                            "no workload that could not be read serves it too",
                        )),
                    };
                    self.wait(id, EdgeKind::AnyOf, self.backend(&service, workload), reason);
                }
            }
        }
        if !service.selector.is_empty() {
            // The controller reuses a Service's slice, so it creates one only where there is none.
            self.admit(id, &Write::Slice(service.clone(), Operation::Update), None);
            let creation = Write::Slice(service.clone(), Operation::Create);
            if self.is_guarded(&creation) && service.lacks_slices(self.view) {
                self.admit(id, &creation, None);
            }
            self.wait_for_controller(id, SLICE_CONTROLLER);
        }
        self.assume(
            id,
            Utility::ServiceProxy,
            "it is routed by",
            Assumption::of("service-proxy", "the nodes lose their routing rules too"),
        );
    }

    fn leader(&mut self, id: NodeId, name: &'static str) {
        if !self.is_guarded(&Write::Lease(name)) {
            return;
        }
        let exists = |name: &str| self.view.find(&kinds::LEASE.object("kube-system", name), Depth::Metadata);
        // Where only the other component has its Lease, this one elects no leader, or does so elsewhere.
        let doubtful = self.view.is_of_cluster()
            && matches!(exists(name), Presence::Absent)
            && LEADER_LEASES.iter().any(|other| exists(other).found().is_some());
        self.admit(
            id,
            &Write::Lease(name),
            doubtful.then_some(Assumption::of("leader-election", "it uses this Lease, which does not exist now")),
        );
    }

    fn controller(&mut self, id: NodeId, name: &'static str) {
        let token = Write::ControllerToken(name);
        if self.is_guarded(&token) && User::controller(self.view, name) != User::controller_manager() {
            self.admit(id, &token, None);
        }
    }

    /// Spares the reads that only an intercepted write calls for.
    fn is_guarded(&self, write: &Write) -> bool {
        let request = write.request(self.view);
        !self.webhooks.intercepting(self.view, &request, |webhook| webhook.fails_closed).is_empty()
            || !policy_refusals(self.view, &request, false).is_empty()
    }

    /// Makes the node wait for every fail-closed webhook on the write.
    fn admit(&mut self, id: NodeId, write: &Write, assumption: Option<Assumption>) {
        let request = write.request(self.view);
        let with = |clause: Clause, assumptions: Vec<Assumption>| {
            Reason::new(clause).assuming_all(assumptions).assuming_all(assumption.clone())
        };
        for (webhook, found) in self.webhooks.intercepting(self.view, &request, |webhook| webhook.fails_closed) {
            let (what, name) = (write.describe(), &webhook.name);
            let reason = match &found.faulty_condition {
                Some(condition) => {
                    Clause::naming_part(format!("{what} fails on match condition {condition} of"), "webhook", name)
                }
                None => Clause::naming_part(format!("{what} needs"), "webhook", name),
            };
            let reason = with(reason, found.assumptions);
            if found.faulty_condition.is_some() {
                self.graph.mark_dead_end(id, reason.clone());
            }
            let edge = self.wait(id, EdgeKind::Required, Needed::Webhook(webhook.clone()), reason);
            let interception = Interception { webhook, write: write.clone(), faulty_condition: found.faulty_condition };
            self.interceptions.insert(edge, interception);
        }
        for refusal in policy_refusals(self.view, &request, false) {
            let reason = format!("{} is refused: {}", write.describe(), refusal.reason);
            self.graph.mark_dead_end(id, with(reason.into(), refusal.assumptions));
        }
    }
}
