//! What hooks add to the graphs of deletion and cold start.

use std::sync::Arc;

use super::blame::deletion_calls;
use super::{
    Cause, Class, Cluster, Config, EXTENSION_CONFIG, Hook, OK_TO_DELETE, Registry, RuntimeExtensions, controllers,
};
use crate::backends::{Endpoint, Service, backing_workloads};
use crate::graph::{Clause, Reason};
use crate::model::{Assumption, Depth, Json, Object, ObjectRef, View};

/// Stands for the config of a stale entry that no object names.
const UNKNOWN: &str = "<unknown>";

/// A Cluster or ClusterClass waits for an answer from one extension.
#[derive(Clone, Debug)]
pub struct Wait {
    /// The ExtensionConfig, even if it is gone.
    pub config: ObjectRef,
    pub reason: Reason,
    /// Why the answer never comes. The extension rules report this, so no other rule should.
    pub dead: Option<Reason>,
}

/// What a Cluster's deletion waits for among hooks, or would wait for if it began now.
pub fn deletion_waits(view: &View, cluster: &Object) -> Vec<Wait> {
    let Some(cluster) =
        view.find(&cluster.id, Depth::SelectedFields).found().filter(|each| each.id.is(&super::CLUSTER))
    else {
        return Vec::new();
    };
    let facts = cluster.typed(Cluster::of);
    if facts.class.is_none() || cluster.annotations.contains_key(OK_TO_DELETE) {
        return Vec::new();
    }
    let runtime = RuntimeExtensions::of(view);
    let dead_end = |id: &ObjectRef| runtime.troubles.get(id.name.as_str()).map(|trouble| trouble.reason.clone());
    let stuck = facts.stuck.as_ref().filter(|_| cluster.deleted.is_some());
    let mut waits: Vec<Wait> = Vec::new();
    for cause in stuck.map(|stuck| runtime.causes(view, cluster, stuck)).unwrap_or_default() {
        match cause {
            Cause::Stale(config, reason) => waits.push(Wait { config, reason, dead: Some(gone()) }),
            Cause::Unreachable(config, reason) => waits.push(Wait { dead: dead_end(&config), config, reason }),
            Cause::Unregistered if is_overdue(view, cluster) => waits.push(unnamed()),
            Cause::Unregistered | Cause::Reference | Cause::Hook => {}
        }
    }
    for (each, selects) in runtime.matching(view, &Hook::BEFORE_DELETE, &cluster.id.namespace) {
        let dead = dead_end(each.config.id()).filter(|_| runtime.blocks(each.config, each.handler));
        let known = waits.iter().position(|wait| wait.config == *each.config.id());
        let wait =
            Wait { config: each.config.id().clone(), reason: deletion_calls(each.config, each.handler, selects), dead };
        match known.and_then(|index| waits.get_mut(index)) {
            Some(known) if known.dead.is_none() && wait.dead.is_some() => *known = wait,
            Some(_) => {}
            None => waits.push(wait),
        }
    }
    if cluster.deleted.is_none() {
        waits.extend(runtime.stale.keys().map(|name| {
            let config = EXTENSION_CONFIG.object("", name);
            let reason = Clause::naming("its deletion would call a handler left over from", &config);
            let reason = Reason::new(reason).assuming(Assumption::of(
                "stale-handler-applies",
                "that config had a BeforeClusterDelete handler for this namespace",
            ));
            Wait { config, reason, dead: Some(gone()) }
        }));
    }
    waits
}

/// The stale or unreachable extensions that hold a Cluster or ClusterClass which is not being deleted.
pub fn topology_waits(view: &View, object: &Object) -> Vec<Wait> {
    let runtime = RuntimeExtensions::of(view);
    let stuck = if object.id.is(&super::CLUSTER) {
        object.typed(Cluster::of).stuck.clone()
    } else {
        object.typed(Class::of).stuck.clone()
    };
    let Some(stuck) = stuck else { return Vec::new() };
    let mut waits: Vec<Wait> = Vec::new();
    for cause in runtime.causes(view, object, &stuck) {
        match cause {
            Cause::Stale(config, reason) => waits.push(Wait { config, reason, dead: Some(gone()) }),
            Cause::Unreachable(config, reason) => {
                let dead = runtime.troubles.get(config.name.as_str()).map(|trouble| trouble.reason.clone());
                waits.push(Wait { config, reason, dead });
            }
            Cause::Unregistered | Cause::Reference | Cause::Hook => {}
        }
    }
    waits
}

/// The ClusterClass that a Cluster says is not reconciled yet.
pub fn awaited_class<'a>(view: &View<'a>, object: &Object) -> Option<&'a Arc<Object>> {
    if !object.id.is(&super::CLUSTER) {
        return None;
    }
    let cluster = object.typed(Cluster::of);
    if cluster.waits_for_class { view.snapshot.get(cluster.class.as_ref()?) } else { None }
}

fn gone() -> Reason {
    Reason::new("it no longer exists, but the controller still called its handlers")
}

fn unnamed() -> Wait {
    let reason = "its deletion waits for the BeforeClusterDelete hook, which no existing config handles";
    let dead = Some(
        Reason::new("only the controller's log names it")
            .assuming(Assumption::of("stale-entry", "the controller holds a stale entry")),
    );
    Wait {
        config: EXTENSION_CONFIG.object("", UNKNOWN),
        reason: Reason::new(reason).assuming(Assumption::of("controller-runs", "the controller is running")),
        dead,
    }
}

/// With no handler to ask, the controller lets a deletion pass within a second or so.
pub fn is_overdue(view: &View, cluster: &Object) -> bool {
    cluster.deleted.is_some_and(|began| view.now.duration_since(began).as_secs().unsigned_abs() >= 5)
}

/// The Service, workloads and CA Secret that must outlive a config, or the controller cannot restart.
pub fn servers(view: &View, config: &Object) -> Vec<ObjectRef> {
    let Some(config) = view.find(&config.id, Depth::SelectedFields).found() else { return Vec::new() };
    let id = Endpoint::of(config.json().at("spec.clientConfig")).and_then(|endpoint| endpoint.service(view));
    let service = id.and_then(|id| Service::of(view.find(&id, Depth::SelectedFields).found()?));
    let workloads = service.iter().flat_map(|service| backing_workloads(view, service)).map(|each| each.id.clone());
    let secret = Config::of(config).ca_secret().and_then(Result::ok);
    let secret = secret.filter(|id| view.find(id, Depth::Metadata).found().is_some());
    service.iter().map(|service| service.id.clone()).chain(workloads).chain(secret).collect()
}

/// The controller exits unless it can discover every config, whatever that one's policy, selector or state.
/// Each entry is the controller's workload, a config, and where that is served.
pub fn warm_up_waits(view: &View) -> Vec<(ObjectRef, ObjectRef, Endpoint)> {
    let registry = Registry::of(view);
    let mut waits = Vec::new();
    for config in registry.configs() {
        let Some(endpoint) = config.endpoint() else { continue };
        waits.extend(controllers(view).iter().map(|each| (each.id.clone(), config.id().clone(), endpoint.clone())));
    }
    waits
}
