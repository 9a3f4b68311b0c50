//! Who would stand behind a Service after a cold start.

use std::sync::Arc;

use crate::backends::{Health, Service, Workload, backing_workloads, service_health};
use crate::graph::Reason;
use crate::kinds::{EndpointSlice, Kind, maker};
use crate::model::{Assumption, Depth, Object, ObjectRef, Origin, View, kinds};

pub enum Backing {
    /// Any one of these. `all_seen` is false when there may be others.
    Workloads {
        found: Vec<Arc<Workload>>,
        all_seen: bool,
    },
    /// Something that needs nothing from the cluster, or that was not seen.
    Outside,
    Nothing(Reason),
}

/// A DaemonSet wants no pods only when there are nodes and none suits it.
pub fn wants_pods(view: &View, workload: &Workload) -> bool {
    workload.replicas > 0
        || workload.id.is(&kinds::DAEMON_SET) && view.list(&kinds::NODE, "", Depth::Metadata).next().is_none()
}

/// `target_port` is the name that a pod's port must have, if the Service refers to it by name.
pub fn backing(view: &View, service: &Service, target_port: &str) -> Backing {
    let health = || service_health(view, &service.id, None);
    let namespace = &service.id.namespace;
    let pods = if service.selector.is_empty() { targeted_pods(view, service) } else { selected_pods(view, service) };
    if service.selector.is_empty() && pods.is_empty() {
        return match health() {
            Health::NoEndpoints => Backing::Nothing(
                Reason::new("it has no endpoints").assuming(Assumption::of("no-endpoints-added", "nobody adds any")),
            ),
            _ => Backing::Outside,
        };
    }
    let mut found = backing_workloads(view, service);
    for pod in &pods {
        if pod.controller().is_some_and(|owner| owner.group_kind() == kinds::NODE) {
            // The kubelet starts a static pod on its own.
            return Backing::Outside;
        }
        found.extend(further_workload(view, pod, &found));
    }
    let selected = found.len();
    found.retain(|each| wants_pods(view, each));
    // An injected container may bring the port, so a template without it loses only to one that has it.
    if found.iter().any(|each| each.pod.port_names.iter().any(|name| name == target_port)) {
        found.retain(|each| each.pod.port_names.iter().any(|name| name == target_port));
    }
    let covered = Workload::KINDS.iter().all(|kind| view.snapshot.covers(kind, namespace));
    if !found.is_empty() {
        // Plain files are never complete, yet a cycle wholly within them counts as certain.
        return Backing::Workloads { found, all_seen: covered || view.snapshot.coverage.origin == Origin::Files };
    }
    let only_bare_pods = !pods.is_empty() && pods.iter().all(|pod| pod.controller().is_none());
    if !covered {
        return Backing::Outside;
    }
    Backing::Nothing(if selected > 0 {
        Reason::new("every workload behind it is scaled to zero")
    } else if only_bare_pods {
        Reason::new("its pods have no controller to bring them back")
    } else if health() == Health::Serving {
        let assumption = Assumption::of("no-unseen-maker", "nothing that was not seen brings them back");
        Reason::new("no workload is known to make the pods that serve it").assuming(assumption)
    } else {
        Reason::new("it selects the pods of no workload")
    })
}

pub fn selected_pods<'a>(view: &View<'a>, service: &Service) -> Vec<&'a Arc<Object>> {
    let labels: Vec<(&str, &str)> =
        service.selector.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    view.labelled(&kinds::POD, &service.id.namespace, Depth::Metadata, &labels)
}

/// The pods that the slices of a Service without a selector lead to. None if any endpoint is something else.
pub fn targeted_pods<'a>(view: &View<'a>, service: &Service) -> Vec<&'a Arc<Object>> {
    let mut pods = Vec::new();
    for slice in service.slices(view).into_iter().filter_map(|slice| EndpointSlice::of(slice)) {
        for endpoint in &slice.endpoints {
            match endpoint.pod(&service.id.namespace).and_then(|id| view.find(&id, Depth::Metadata).found()) {
                Some(pod) => pods.push(pod),
                None => return Vec::new(),
            }
        }
    }
    pods
}

/// What makes this pod, unless it is known already. A pod may serve though its template would not: a leader can put
/// the Service's label on itself.
fn further_workload<'a>(view: &View<'a>, pod: &'a Arc<Object>, known: &[Arc<Workload>]) -> Option<Arc<Workload>> {
    let owner = pod.controller()?;
    let is_known = |id: &ObjectRef| known.iter().any(|workload| workload.id == *id);
    if Workload::KINDS.contains(&owner.group_kind()) {
        let maker = maker(view, pod);
        // The pods of a template that is about to be replaced say nothing of the next ones.
        if is_known(&maker.id) || maker.deleted.is_some() || maker.replaces.is_some() {
            return None;
        }
        return Workload::of(maker);
    }
    let owner = view.owner_id(&pod.id, owner);
    if is_known(&owner) {
        return None;
    }
    view.find(&pod.id, Depth::SelectedFields);
    Some(Arc::new(Workload::behind(pod, owner)))
}
