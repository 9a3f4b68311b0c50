//! The registries that a workload's pods pull from. Admission may add a container or rewrite an image, so a live pod
//! is believed beside the template.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::images::registry_of;
use super::source::{StartupSource, by_route, port_of};
use super::{live_pods, revisions};
use crate::graph::{Clause, EdgeKind, NodeId};
use crate::kinds::{Kind, Pod, Workload};
use crate::model::{Assumption, Object, Text};
use crate::waits::draft::Draft;

pub const INJECTED_AGAIN: &str = "injected-again";

pub fn pull_images(source: &StartupSource, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>) {
    for (registry, doubt) in registries(source, workload) {
        for route in source.routes_to(&registry).iter() {
            let clause = Clause::naming("its image comes from", &route.service);
            let reason = by_route(clause, &registry, route).assuming_all(revisions::doubt(workload));
            let service = port_of(source.view, &route.service, route.port);
            draft.wait(id, EdgeKind::Required, service, reason.assuming_all(doubt.clone()));
        }
    }
}

/// Each with what has to be assumed for the next pod to need it.
fn registries(source: &StartupSource, workload: &Arc<Workload>) -> BTreeMap<Text, Option<Assumption>> {
    let in_template = registries_of(workload.pod.images.iter().flatten());
    let mut found: BTreeMap<Text, Option<Assumption>> = in_template.iter().map(|name| (name.clone(), None)).collect();
    let Some(object) = live_pod(source, workload) else { return found };
    let Some(pod) = Pod::of(&object) else { return found };
    let images = pod.spec.images();
    let in_pod = registries_of(images.iter().flatten());
    if in_pod == in_template || images.iter().any(Result::is_err) {
        return found;
    }

    // A pod may also differ because it is from an earlier template. Without mutating admission, it does.
    let is_mutated = live_pods::may_be_mutated(source.view, workload) && !has_new_template(workload);
    let failing = registries_of(pod.failed_pulls().into_iter().flatten());
    for registry in in_pod.difference(&in_template) {
        let text = format!("its next pod has an image from there too, as {} does and its template does not", object.id);
        let is_proven = is_mutated && failing.contains(registry);
        found.insert(registry.clone(), (!is_proven).then(|| Assumption::new(INJECTED_AGAIN, text)));
    }
    if is_mutated {
        for registry in in_template.difference(&in_pod) {
            let text = format!("its next pod keeps the template's image, which {} did not", object.id);
            found.insert(registry.clone(), Some(Assumption::new("image-not-rewritten", text)));
        }
    }
    found
}

/// Whether pods of an earlier template may still be running.
fn has_new_template(workload: &Workload) -> bool {
    workload.is_mid_rollout && workload.ready != Some(0)
}

fn live_pod(source: &StartupSource, workload: &Arc<Workload>) -> Option<Arc<Object>> {
    if live_pods::has_mutating_admission(source.view)
        && source.is_worth_a_request(&workload.id)
        && live_pods::may_be_mutated(source.view, workload)
    {
        return live_pods::fetch_newest(source.view, workload);
    }
    // A cluster's pods are read without their bodies, so only files have any to offer here.
    if source.view.is_of_cluster() { None } else { live_pods::newest(source.view, workload) }
}

fn registries_of<'a>(images: impl IntoIterator<Item = &'a Text>) -> BTreeSet<Text> {
    images.into_iter().map(|image| registry_of(image).into()).collect()
}
