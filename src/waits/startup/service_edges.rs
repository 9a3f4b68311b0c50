//! What a webhook waits for in order to answer, and a Service in order to have a ready endpoint.

use std::sync::Arc;

use super::control_plane_edges::wait_for_controller;
use super::ordinals;
use super::services::{Backing, backing};
use super::source::{StartupSource, blame, by_route, port_of};
use super::writes::{SLICE_CONTROLLER, Write};
use crate::admission::{Operation, Webhook};
use crate::backends::{Endpoint, Health, Service, Workload, health, is_headless, service_health};
use crate::graph::{Clause, EdgeKind, NodeId, Reason};
use crate::model::{Assumption, Depth, ObjectRef, Presence, View};
use crate::packs::startup::Utility;
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::subject::Subject;

pub fn webhook(source: &StartupSource, draft: &mut Draft, id: NodeId, webhook: &Webhook) {
    let view = source.view;
    let Some(endpoint) = &webhook.endpoint else { return };
    if let Some(failure) = webhook.certificate_failure(view) {
        blame(draft, id, BlockReason::Broken, Reason::new(failure));
    }
    let health = health(view, endpoint);
    let state = || Reason::new(format!("{endpoint} {}", health.predicate()));
    match health {
        Health::NoPort(_) => blame(draft, id, BlockReason::Broken, state()),
        Health::NoEndpoints if !source.is_cold_start => blame(draft, id, BlockReason::Outage, state()),
        _ => {}
    }
    if is_headless(view, endpoint) {
        let assumption = Assumption::of("cluster-ip-routing", "the API server calls Services at their cluster IPs");
        blame(draft, id, BlockReason::Broken, Reason::new(format!("{endpoint} is headless")).assuming(assumption));
    }
    call(source, draft, id, &format!("webhook {}", webhook.name), endpoint);
    if matches!(endpoint, Endpoint::Service { .. }) {
        source.wait_for_utility(draft, id, Utility::ControlPlaneTunnel);
    }
}

/// Makes the node wait for the Services that a call to the endpoint passes. `callee` is what the call is meant for.
pub fn call(source: &StartupSource, draft: &mut Draft, id: NodeId, callee: &str, endpoint: &Endpoint) {
    let view = source.view;
    let served_by = |service| Clause { subject: Some(callee.into()), ..Clause::naming("is served by", service) };
    match endpoint {
        Endpoint::Service { service, port } => {
            draft.wait(id, EdgeKind::AnyOf, port_of(view, service, Some(*port)), Reason::new(served_by(service)));
        }
        Endpoint::Url { host, port } => {
            let mut routes = source.hosts.routes(view, host, Some(*port), "/");
            // A URL that names no Service here may mean one in the cluster that hosts the control plane.
            routes.retain(|route| view.snapshot.get(&route.service).is_some());
            let kind = if routes.len() == 1 { EdgeKind::AnyOf } else { EdgeKind::Required };
            for route in &routes {
                let reason = by_route(served_by(&route.service), endpoint, route);
                draft.wait(id, kind, port_of(view, &route.service, route.port), reason);
            }
        }
    }
}

pub fn service(source: &StartupSource, draft: &mut Draft, id: NodeId, service: &ObjectRef, target_port: &str) {
    let view = source.view;
    let service = match view.find(service, Depth::SelectedFields) {
        Presence::Absent => return blame(draft, id, BlockReason::Broken, Reason::new("it does not exist")),
        presence => presence.found().and_then(|object| Service::of(object)),
    };
    let Some(service) = service else { return };
    if let Some(name) = &service.external_name {
        for route in source.hosts.routes(view, name, None, "/") {
            let reason = by_route(Clause::naming("it is a name for", &route.service), name, &route);
            draft.wait(id, EdgeKind::Required, port_of(view, &route.service, None), reason);
        }
        return;
    }
    if !source.is_cold_start {
        match service_health(view, &service.id, None) {
            Health::Serving => return,
            Health::NoEndpoints => draft.blame(Cause::down(draft.waits.graph.node(id), "it has no ready endpoint")),
            _ => {}
        }
    }
    match backing(view, &service, target_port) {
        Backing::Outside => {}
        // A Service that nothing stands behind may be meant to be idle, as long as nothing waits for it.
        Backing::Nothing(reason) if !source.is_cold_start && draft.waits.starts.contains(&id) => {
            blame(draft, id, BlockReason::Down, reason)
        }
        Backing::Nothing(reason) => blame(draft, id, BlockReason::Lacking, reason),
        Backing::Workloads { found, all_seen } => {
            for workload in found {
                let mut reason = Reason::naming("it is served by", &workload.id);
                if !all_seen {
                    let text = "no workload that could not be read serves it too";
                    reason = reason.assuming(Assumption::of("no-unread-backend", text));
                }
                draft.wait(id, EdgeKind::AnyOf, backend(view, &service, workload), reason);
            }
        }
    }
    if !service.selector.is_empty() {
        // The controller reuses a Service's slice, so it creates one only where there is none.
        source.admit(draft, id, &Write::Slice(Arc::clone(&service), Operation::Update), None);
        let creation = Write::Slice(Arc::clone(&service), Operation::Create);
        if source.is_guarded(&creation) && service.lacks_slices(view) {
            source.admit(draft, id, &creation, None);
        }
        wait_for_controller(draft, id, SLICE_CONTROLLER);
    }
    source.wait_for_utility(draft, id, Utility::ServiceProxy);
}

/// The workload, or the one pod of it that the Service names, where that pod may fare differently from the first.
fn backend(view: &View, service: &Service, workload: Arc<Workload>) -> Subject {
    if let Some(ordinal) = workload.ordinal_in(&service.selector)
        && (workload.starts_in_parallel || ordinal != workload.ordinals.start)
        && ordinals::differ(view, &workload, ordinals::considered(&workload).chain([ordinal]))
    {
        return Subject::Ordinal { set: workload, ordinal };
    }
    Subject::Workload(workload)
}
