//! Which exemptions a cold-start cycle has earned.
//!
//! Anyone who may edit a namespace can make it look as if a webhook needed them: by publishing a Service under the
//! host of the webhook's image, say, or by calling a DaemonSet `calico-node`. So trust starts at the webhook
//! configurations, which only administrators write, and follows an edge into another namespace only when
//!
//! - the waiting object itself names the Service there, or the user did with `--registry`; or
//! - that namespace is `kube-system`; or
//! - the cluster bears the claim out: the cycle is closed, no other namespace claims the same host, and pods that are
//!   trusted already fail to pull from it, or the calls to the webhook at that host fail.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::Objection;
use crate::admission::{Webhooks, answer};
use crate::backends::{Endpoint, Hosts, Service, Workload, workloads};
use crate::cluster_api;
use crate::graph::{Cycle, EdgeId, Node, NodeId, State};
use crate::kinds::{Kind, Known, Pod};
use crate::model::{Depth, FastMap, Object, ObjectRef, Text, kinds};
use crate::plan::Change;
use crate::rules::{self, Context, Finding};
use crate::waits::Waits;
use crate::waits::startup::{Interception, registry_of, split_port};

/// Whoever may create pods here can act as the control plane already.
const SYSTEM_NAMESPACE: &str = "kube-system";

/// The changes to webhook configurations that a cycle has earned.
#[derive(Default)]
pub struct Earned {
    by_configuration: FastMap<ObjectRef, Exemptions>,
}

#[derive(Default)]
struct Exemptions {
    interceptions: Vec<Interception>,
    /// Made when they are first asked for, since a long cycle has many webhooks and a fix changes few.
    changes: OnceCell<Vec<(ObjectRef, Change)>>,
}

impl Earned {
    pub fn includes(&self, context: &Context, configuration: &ObjectRef, change: &Change) -> bool {
        let Some(Exemptions { interceptions, changes }) = self.by_configuration.get(configuration) else {
            return false;
        };
        let make = || interceptions.iter().flat_map(|each| rules::narrow_exemptions(context, each)).collect();
        changes.get_or_init(make).iter().any(|(target, earned)| earned == change && target == configuration)
    }
}

/// Nothing for a finding that is no cold-start cycle.
pub fn earned_exemptions(context: &Context, finding: &Finding) -> Result<Earned, Objection> {
    let start = context.cold_start();
    let Some(cycle) = cycle_of(&start, finding) else { return Ok(Earned::default()) };
    let mut trust = Trust { context, is_closed: finding.closed_now == Some(true), proven_hosts: BTreeSet::new() };
    let trusted = trust.edges_from_webhooks(&start, cycle);

    let doubtful = cycle.edges.iter().filter(|edge| !trusted.contains(edge));
    let mut doubtful: Vec<&ObjectRef> =
        doubtful.map(|edge| &start.graph.node(start.graph.edge(*edge).to).object).collect();
    // What lies beyond a doubtful Service is doubtful only because of it.
    doubtful.sort_by_key(|object| !object.is(&kinds::SERVICE));
    if let Some(object) = doubtful.first() {
        return Err(Objection::Unproven((*object).clone().into()));
    }
    let mut earned = Earned::default();
    for interception in trusted.iter().filter_map(|edge| start.interceptions.get(edge)) {
        let exemptions = earned.by_configuration.entry(interception.webhook.configuration.clone()).or_default();
        exemptions.interceptions.push(interception.clone());
    }
    Ok(earned)
}

fn cycle_of<'a>(start: &'a Waits, finding: &Finding) -> Option<&'a Cycle> {
    finding.closed_now?;
    let member = start.graph.find(&finding.chain.first()?.from)?;
    start.solution.cycles.iter().find(|cycle| cycle.members.contains(&member))
}

/// A host that an object sends requests to.
struct Call {
    host: String,
    port: Option<i64>,
    purpose: Purpose,
}

enum Purpose {
    /// Pulling an image, from the registry as the image spells it.
    Image(String),
    /// Calling the webhook of this name.
    Webhook(Text),
    Other,
}

struct Trust<'a> {
    context: &'a Context<'a>,
    is_closed: bool,
    /// The hosts whose failure has been seen.
    proven_hosts: BTreeSet<(String, Option<i64>)>,
}

impl Trust<'_> {
    /// The edges that can be reached from the cycle's webhooks without taking any namespace at its word.
    fn edges_from_webhooks(&mut self, start: &Waits, cycle: &Cycle) -> BTreeSet<EdgeId> {
        let graph = &start.graph;
        let is_webhook = |id: &NodeId| graph.node(*id).object.group == kinds::VALIDATING_WEBHOOKS.group;
        let mut reached: BTreeSet<NodeId> = cycle.members.iter().copied().filter(is_webhook).collect();
        let mut pending: Vec<EdgeId> = reached.iter().flat_map(|id| graph.outgoing(*id)).copied().collect();
        let mut trusted = BTreeSet::new();
        let mut doubted = Vec::new();
        while let Some(id) = pending.pop() {
            let edge = graph.edge(id);
            if start.solution.state(edge.to) == State::Free {
                continue;
            }
            let proven_before = self.proven_hosts.len();
            if !self.follows(graph.node(edge.from), &graph.node(edge.to).object) {
                doubted.push(id);
                continue;
            }
            trusted.insert(id);
            if reached.insert(edge.to) {
                pending.extend(graph.outgoing(edge.to));
            }
            if self.proven_hosts.len() > proven_before {
                pending.append(&mut doubted);
            }
        }
        trusted
    }

    /// Whether trust passes from a node that has it to an object that it waits for.
    fn follows(&mut self, from: &Node, to: &ObjectRef) -> bool {
        if !to.is(&kinds::SERVICE) {
            return to.namespace.is_empty()
                || to.namespace == SYSTEM_NAMESPACE
                || to.namespace == from.object.namespace;
        }
        if let Some(endpoint) = self.endpoint_of(from) {
            return match endpoint {
                Endpoint::Service { service, .. } => service == *to,
                Endpoint::Url { host, port } => {
                    let call = Call { host, port: Some(port), purpose: Purpose::Webhook(from.part.clone()) };
                    self.leads_to(&from.object, &call, to)
                }
            };
        }
        self.calls_of(&from.object).iter().any(|call| self.leads_to(&from.object, call, to))
    }

    /// Where a webhook or a runtime extension is served.
    fn endpoint_of(&self, node: &Node) -> Option<Endpoint> {
        let view = self.context.view;
        if node.object.is(&cluster_api::EXTENSION_CONFIG) {
            return cluster_api::Config::of(view.snapshot.get(&node.object)?).endpoint();
        }
        Webhooks::of(view).named(&node.object, &node.part)?.endpoint.clone()
    }

    /// The registries of a workload, or the host that a Service is another name for.
    fn calls_of(&self, id: &ObjectRef) -> Vec<Call> {
        let Some(object) = self.context.view.snapshot.get(id) else { return Vec::new() };
        let mut calls = Vec::new();
        if let Some(workload) = Workload::of(object) {
            for image in workload.pod.images.iter().flatten() {
                let registry = registry_of(image);
                let (host, port) = split_port(registry);
                calls.push(Call { host: host.into(), port, purpose: Purpose::Image(registry.into()) });
            }
        } else if id.is(&kinds::SERVICE)
            && let Some(host) = Service::of(object).and_then(|service| service.external_name.clone())
        {
            calls.push(Call { host: host.to_string(), port: None, purpose: Purpose::Other });
        }
        calls
    }

    /// Whether it can be trusted that the call goes to this Service.
    fn leads_to(&mut self, caller: &ObjectRef, call: &Call, service: &ObjectRef) -> bool {
        let Context { view, packs, options, .. } = *self.context;
        let mut path = "/";
        if let Purpose::Image(registry) = &call.purpose {
            if let Some(told) = options.registries.iter().find(|each| each.serves(registry)) {
                return told.service == *service;
            }
            path = "/v2/";
        }
        let host = call.host.trim_end_matches('.').to_lowercase();
        if let Some(named) = (Endpoint::Url { host: host.clone(), port: 0 }).service(view) {
            return named == *service;
        }

        let hosts = Hosts::of(view, packs);
        let routes = hosts.routes(view, &host, call.port, path);
        if !routes.iter().any(|route| route.service == *service) {
            return false;
        }
        let on_the_way: BTreeSet<Text> = routes.iter().map(|route| route.service.namespace.clone()).collect();
        let claimants = hosts.claimants(&host);
        if claimants.union(&on_the_way).all(|each| *each == caller.namespace || each == SYSTEM_NAMESPACE) {
            return true;
        }
        // A failure cannot tell which of several claimants is the real one.
        if self.is_closed && claimants.is_subset(&on_the_way) && self.fails(caller, call) {
            self.proven_hosts.insert((host.clone(), call.port));
        }
        self.proven_hosts.contains(&(host, call.port))
    }

    /// Whether a status, which editors cannot write, shows that the call fails.
    fn fails(&self, caller: &ObjectRef, call: &Call) -> bool {
        let view = self.context.view;
        match &call.purpose {
            Purpose::Image(registry) => {
                view.list(&kinds::POD, &caller.namespace, Depth::SelectedFields).any(|pod| fails_to_pull(pod, registry))
            }
            Purpose::Webhook(name) => workloads(view, "").iter().any(|workload| {
                workload.failure.as_deref().is_some_and(|failure| answer::failed_to_call(failure, name))
            }),
            Purpose::Other => false,
        }
    }
}

fn fails_to_pull(pod: &Object, registry: &str) -> bool {
    let Some(pod) = Pod::of(pod) else { return false };
    for failed in pod.failed_pulls() {
        // An older snapshot does not say which of the pod's images it is.
        let candidates = failed.map_or_else(|| pod.spec.images(), |image| vec![Ok(image.clone())]);
        let is_from_registry = |image: &Known<Text>| image.as_ref().is_ok_and(|image| registry_of(image) == registry);
        if !candidates.is_empty() && candidates.iter().all(is_from_registry) {
            return true;
        }
    }
    false
}
