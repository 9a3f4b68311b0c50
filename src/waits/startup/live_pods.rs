//! The pods that a workload has now. They show what its template cannot: what admission adds to a pod, or rewrites.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::writes::Write;
use crate::admission::{Phase, Webhooks};
use crate::kinds::{Workload, maker};
use crate::model::{Depth, GroupKind, Object, ObjectRef, Text, View, kinds};

const MUTATING_POLICY_BINDING: GroupKind =
    GroupKind::of("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding");

/// All that [`maker`] looks at.
const MAKERS_AND_PODS: [GroupKind; 8] = [
    kinds::POD,
    kinds::REPLICA_SET,
    kinds::DEPLOYMENT,
    kinds::STATEFUL_SET,
    kinds::DAEMON_SET,
    kinds::REPLICATION_CONTROLLER,
    kinds::JOB,
    kinds::CRON_JOB,
];

/// Each pod is listed under its controller, and under the Deployment above that.
type PodsByMaker = HashMap<ObjectRef, Vec<Arc<Object>>>;

#[derive(Default)]
struct Index(RefCell<HashMap<Text, Rc<PodsByMaker>>>);

/// Those of the workload's pods that are held. Nothing is fetched.
pub fn held(view: &View, workload: &Workload) -> Vec<Arc<Object>> {
    let index = view.derived(&MAKERS_AND_PODS, Index::default);
    let mut namespaces = index.0.borrow_mut();
    let namespace = &workload.id.namespace;
    let by_maker = namespaces.entry(namespace.clone()).or_insert_with(|| Rc::new(by_maker(view, namespace)));
    by_maker.get(&workload.id).cloned().unwrap_or_default()
}

fn by_maker(view: &View, namespace: &str) -> PodsByMaker {
    let mut pods = PodsByMaker::new();
    let all: Vec<&Arc<Object>> = view.snapshot.list(&kinds::POD, namespace).collect();
    // A controller names its pods after itself, so they stand side by side, and their maker is looked up once.
    for siblings in all.chunk_by(|one, next| one.controller() == next.controller()) {
        let Some(pod) = siblings.first() else { continue };
        let Some(controller) = pod.controller() else { continue };
        let controller = view.owner_id(&pod.id, controller);
        let top = &maker(view, pod).id;
        if *top != controller && *top != pod.id {
            pods.entry(top.clone()).or_default().extend(siblings.iter().copied().cloned());
        }
        pods.entry(controller).or_default().extend(siblings.iter().copied().cloned());
    }
    pods
}

/// Whether the workload is known to have no pod at all, ready or not.
pub fn has_none(view: &View, workload: &Workload) -> bool {
    if workload.ready != Some(0) || workload.replicas == 0 {
        return false;
    }
    ask_for_list(view, workload);
    held(view, workload).is_empty()
}

fn ask_for_list(view: &View, workload: &Workload) {
    let _listed = view.list(&kinds::POD, &workload.id.namespace, Depth::Metadata);
}

/// The pod that the next one will be most like. None speaks for a template that is about to be replaced.
pub fn newest(view: &View, workload: &Workload) -> Option<Arc<Object>> {
    if view.snapshot.get(&workload.id)?.replaces.is_some() {
        return None;
    }
    held(view, workload).into_iter().max_by_key(|pod| pod.created)
}

/// As [`newest`], and asks for its body.
pub fn fetch_newest(view: &View, workload: &Workload) -> Option<Arc<Object>> {
    ask_for_list(view, workload);
    let pod = newest(view, workload)?;
    view.find(&pod.id, Depth::SelectedFields);
    Some(pod)
}

/// Whether the cluster has any admission that changes objects.
pub fn has_mutating_admission(view: &View) -> bool {
    struct Found(bool);
    let search = || {
        Webhooks::of(view).called.iter().any(|webhook| webhook.phase == Phase::Mutating)
            || view.snapshot.list(&MUTATING_POLICY_BINDING, "").next().is_some()
    };
    view.shared(|| Found(search())).0
}

/// Whether admission may change the workload's pods.
pub fn may_be_mutated(view: &View, workload: &Arc<Workload>) -> bool {
    let mut request = Write::PodCreation(Arc::clone(workload)).request(view);
    // "May" is enough here, so no body is fetched to decide a match condition.
    request.source = None;
    !Webhooks::of(view).intercepting(view, &request, |webhook| webhook.phase == Phase::Mutating).is_empty()
        || view.snapshot.list(&MUTATING_POLICY_BINDING, "").next().is_some()
}
