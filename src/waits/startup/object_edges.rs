//! What one object waits for in order to work now: a pod, a Job, an Ingress, a claim, a Node or a registered API.
//!
//! No cold start needs these edges. They answer a `why`, and lead on to the workloads, Services and webhooks that do.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::source::{StartupSource, port_of};
use super::workload_edges::{self, Stage};
use crate::admission::Webhooks;
use crate::backends::{broken_api_service, broken_conversion};
use crate::graph::{Clause, EdgeKind, NodeId, Reason};
use crate::kinds::{CronJob, Ingress, Job, Kind, Node, Pod, Status, Workload, is_made_by};
use crate::model::{Depth, Object, ObjectRef, Presence, Text, Truth, View, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::draft::Draft;
use crate::waits::subject::Subject;

/// The pods of one workload mostly fail alike, so a few tell the story.
const MAX_PODS: usize = 3;

/// The subject that stands for the object's working.
pub fn subject_of(view: &View, object: &Arc<Object>) -> Subject {
    if let Some(workload) = Workload::of(object) {
        Subject::Workload(workload)
    } else if object.id.is(&kinds::SERVICE) {
        port_of(view, &object.id, None)
    } else if crate::waits::cluster_api::has_topology(object) {
        Subject::Topology(Arc::clone(object))
    } else {
        Subject::Working(Arc::clone(object))
    }
}

pub fn object(source: &StartupSource, draft: &mut Draft, id: NodeId, object: &Arc<Object>) {
    let view = source.view;
    match object.id.group_kind() {
        kind if kind == kinds::POD => pod(source, draft, id, object),
        kind if kind == kinds::JOB => job(source, draft, id, object),
        kind if kind == kinds::CRON_JOB => cron_job(source, draft, id, object),
        kind if kind == kinds::INGRESS => ingress(view, draft, id, object),
        kind if kind == kinds::API_SERVICE || kind == kinds::CRD => api(view, draft, id, object),
        kind if kind == kinds::NODE => {
            if Node::of(object).is_some_and(|node| node.is_ready() == Some(false)) {
                down(draft, id, "it is not ready");
            }
        }
        kind if kind == kinds::PERSISTENT_VOLUME_CLAIM => match status(view, object).as_ref().and_then(Status::phase) {
            Some("Pending") => down(draft, id, "it is bound to no volume"),
            Some("Lost") => down(draft, id, "it has lost its volume"),
            _ => {}
        },
        _ => {
            for webhook in Webhooks::of(view).all.iter().filter(|webhook| webhook.configuration == object.id) {
                let reason = Reason::new(Clause::naming_part("it has", "webhook", &webhook.name));
                draft.wait(id, EdgeKind::Required, Subject::Webhook(Arc::clone(webhook)), reason);
            }
            crate::waits::cluster_api::extension(view, draft, id, object);
            if status(view, object).is_some_and(|status| status.condition("Ready").is_some_and(|it| it.is_false())) {
                down(draft, id, "it is not ready");
            }
        }
    }
}

fn down(draft: &mut Draft, id: NodeId, state: &'static str) {
    draft.blame(Cause::down(draft.waits.graph.node(id), state));
}

fn status(view: &View, object: &Object) -> Option<Status> {
    // Nothing reads the body of a Secret or a ConfigMap for this: they have no status.
    if object.id.group.is_empty() && !object.id.is(&kinds::PERSISTENT_VOLUME_CLAIM) {
        return None;
    }
    Status::of(view.find(&object.id, Depth::Whole).found()?)
}

/// The pods that a workload or Job has made and that have not ended. `None` if they could not be read.
pub fn active_pods<'a>(view: &View<'a>, maker: &ObjectRef) -> Option<Vec<&'a Arc<Object>>> {
    let maker = view.snapshot.get(maker)?;
    let pods = view.list(&kinds::POD, &maker.id.namespace, Depth::SelectedFields);
    let active = pods.filter(|pod| is_made_by(pod, maker) && Pod::is_active(pod) != Truth::False).collect();
    view.snapshot.covers(&kinds::POD, &maker.id.namespace).then_some(active)
}

/// Makes the node wait for those of the pods that are not ready. Returns whether there was one.
pub fn wait_for_pods(draft: &mut Draft, id: NodeId, kind: EdgeKind, pods: &[&Arc<Object>]) -> bool {
    let unready: Vec<_> = pods.iter().filter(|pod| Pod::is_ready(pod) == Truth::False).take(MAX_PODS).collect();
    for pod in &unready {
        draft.wait(id, kind, Subject::Working(Arc::clone(pod)), Reason::naming("it waits for", &pod.id));
    }
    !unready.is_empty()
}

fn pod(source: &StartupSource, draft: &mut Draft, id: NodeId, object: &Arc<Object>) {
    let view = source.view;
    let Some(pod) = view.find(&object.id, Depth::SelectedFields).found().and_then(|found| Pod::of(found)) else {
        return;
    };
    if pod.has_succeeded() || Pod::is_ready(object) == Truth::True {
        return;
    }
    if pod.is_finished() {
        return down(draft, id, "it has failed");
    }
    let mut stage = Stage::NotCreated;
    if object.from_server {
        stage = if pod.spec.node().is_some() { Stage::Scheduled } else { Stage::Created };
        down(draft, id, if stage == Stage::Scheduled { "it is not ready" } else { "it has no node" });
    }
    crate::waits::maintenance::pod(&source.inputs, draft, object, &pod);
    let owner = crate::kinds::maker(view, object).id.clone();
    let shape = Arc::new(Workload::behind(object, owner.clone()));
    workload_edges::pods(source, draft, id, &shape, &owner, stage);
    if let Some(name) = pod.spec.node()
        && let Some(node) = view.find(&kinds::NODE.object("", name), Depth::SelectedFields).found()
    {
        draft.wait(id, EdgeKind::Required, Subject::Working(Arc::clone(node)), Reason::naming("it lies on", &node.id));
    }
    for name in pod.spec.claims() {
        claim(view, draft, id, &kinds::PERSISTENT_VOLUME_CLAIM.object(&object.id.namespace, name));
    }
}

fn claim(view: &View, draft: &mut Draft, id: NodeId, claim: &ObjectRef) {
    match view.find(claim, Depth::Metadata) {
        Presence::Found(found) => {
            draft.wait(id, EdgeKind::Required, Subject::Working(Arc::clone(found)), Reason::naming("it mounts", claim));
        }
        Presence::Absent => {
            let state = Cause::down(draft.waits.graph.node(id), "it mounts a claim that does not exist");
            draft.blame(state.noting([format!("{claim} does not exist")]));
        }
        Presence::Unknown => {}
    }
}

fn job(source: &StartupSource, draft: &mut Draft, id: NodeId, object: &Object) {
    let Some(job) = Job::of(object) else { return };
    if job.has_failed() {
        return down(draft, id, "it has failed");
    }
    if !job.wants_pods() {
        return;
    }
    let pods = active_pods(source.view, &object.id);
    if let Some(pods) = pods.as_ref().filter(|pods| !pods.is_empty()) {
        wait_for_pods(draft, id, EdgeKind::Required, pods);
        return;
    }
    if object.from_server && pods.is_some() {
        down(draft, id, "it has no pod");
    }
    workload_edges::pods(source, draft, id, &Arc::new(job.pods(object)), &object.id, Stage::NotCreated);
}

fn cron_job(source: &StartupSource, draft: &mut Draft, id: NodeId, object: &Object) {
    let view = source.view;
    let Some(cron_job) = CronJob::of(object).filter(|cron_job| !cron_job.is_suspended) else { return };
    let jobs = view.list(&kinds::JOB, &object.id.namespace, Depth::SelectedFields);
    let latest = jobs.filter(|job| is_made_by(job, object)).max_by_key(|job| job.created);
    if let Some(job) = latest {
        draft.wait(
            id,
            EdgeKind::Required,
            Subject::Working(Arc::clone(job)),
            Reason::naming("its last run is", &job.id),
        );
    }
    // A run that is under way or has failed tells the story. Otherwise the next one does.
    if latest.and_then(|job| Job::of(job)).is_none_or(|job| !job.wants_pods() && !job.has_failed()) {
        workload_edges::pods(source, draft, id, &Arc::new(cron_job.pods(object)), &object.id, Stage::NotCreated);
    }
}

fn ingress(view: &View, draft: &mut Draft, id: NodeId, object: &Object) {
    let Some(ingress) = Ingress::of(object) else { return };
    let of_rules = ingress.rules.iter().flat_map(|rule| &rule.paths).map(|path| &path.backend);
    let names: BTreeSet<&Text> =
        of_rules.chain(&ingress.default_backend).filter_map(|backend| backend.service.as_ref()).collect();
    for name in names {
        let service = kinds::SERVICE.object(&object.id.namespace, name);
        draft.wait(id, EdgeKind::Required, port_of(view, &service, None), Reason::naming("it routes to", &service));
    }
}

/// An aggregated API, or a CRD's conversion.
fn api(view: &View, draft: &mut Draft, id: NodeId, object: &Object) {
    let (breakage, words) = if object.id.is(&kinds::CRD) {
        (broken_conversion(view, object), "its objects are converted by")
    } else {
        (broken_api_service(view, object), "it is served by")
    };
    let Some(breakage) = breakage else { return };
    let held = draft.waits.graph.node(id).clone();
    draft.blame(Cause::of(held, BlockReason::Outage, Reason::new(breakage.cause)));
    if let Some(service) = breakage.endpoint.service(view) {
        let backend = port_of(view, &service, Some(breakage.endpoint.port()));
        draft.wait(id, EdgeKind::Required, backend, Reason::naming(words, &service));
    }
}
