//! Who would stand behind a Service after a cold start.

use std::sync::Arc;

use crate::backends::{Health, Service, Workload, backing_workloads, service_health};
use crate::graph::Reason;
use crate::model::{Assumption, Depth, Object, Origin, View, kinds};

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
    if service.selector.is_empty() {
        return match health() {
            Health::NoEndpoints => Backing::Nothing(
                Reason::new("it has no endpoints").assuming(Assumption::of("no-endpoints-added", "nobody adds any")),
            ),
            _ => Backing::Outside,
        };
    }
    let namespace = &service.id.namespace;
    let is_selected = |pod: &&Arc<Object>| service.selector.iter().all(|(key, value)| pod.label(key) == Some(value));
    let pods: Vec<&Arc<Object>> = view.list(&kinds::POD, namespace, Depth::Metadata).filter(is_selected).collect();
    let mut found = backing_workloads(view, service);
    for pod in &pods {
        let Some(owner) = pod.controller().filter(|owner| !Workload::KINDS.contains(&owner.group_kind())) else {
            continue;
        };
        if owner.group_kind() == kinds::NODE {
            // The kubelet starts a static pod on its own.
            return Backing::Outside;
        }
        let owner = view.owner_id(&pod.id, owner);
        if !found.iter().any(|each| each.id == owner) {
            view.find(&pod.id, Depth::SelectedFields);
            found.push(Arc::new(Workload::behind(pod, owner)));
        }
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
    match () {
        () if !covered => Backing::Outside,
        () if selected > 0 => Backing::Nothing(Reason::new("every workload behind it is scaled to zero")),
        () if only_bare_pods => Backing::Nothing(Reason::new("its pods have no controller to bring them back")),
        () if health() == Health::Serving => Backing::Outside,
        () => Backing::Nothing(Reason::new("it selects the pods of no workload")),
    }
}
