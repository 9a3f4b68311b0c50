//! What has changed since a pod started, so that it runs on while one like it may never start.
//!
//! None is certain: admission may change the new pod, other pods may make room, and what is gone may be made again.

use std::sync::Arc;

use super::setting::Setting;
use crate::admission::{limit_range, quota};
use crate::graph::Reason;
use crate::kinds::{Kind, LimitRange, PodDemands, PodInputs, Quantities, ResourceQuota, Workload};
use crate::model::{Assumption, Depth, Object, ObjectRef, Presence, View, kinds};

const REMAINS: Assumption = Assumption::of("hindrance-remains", "nothing changes that, or the new pod, in time");

pub struct Hindrance {
    pub object: ObjectRef,
    pub reason: Reason,
}

impl Hindrance {
    fn new(object: &ObjectRef, words: String) -> Hindrance {
        Hindrance { object: object.clone(), reason: Reason::new(words).assuming(REMAINS) }
    }
}

/// `requests` are those of the new pod.
pub fn of_new_pod(setting: &Setting, workload: &Workload, requests: &Quantities) -> Vec<Hindrance> {
    let view = setting.view;
    let mut found = full_quotas(setting, workload, requests);
    found.extend(claims_in_deletion(view, workload));
    if let Some(template) = view.snapshot.get(&workload.template_in) {
        found.extend(violated_ranges(view, template));
        found.extend(missing_inputs(view, template));
    }
    found
}

/// What a container that states no request is given in this namespace.
pub fn default_requests(view: &View, namespace: &str) -> Quantities {
    let (_, all) = ranges(view, namespace);
    limit_range::default_requests(&all)
}

fn full_quotas(setting: &Setting, workload: &Workload, requests: &Quantities) -> Vec<Hindrance> {
    let namespace = &workload.id.namespace;
    let mut found = Vec::new();
    for object in setting.view.snapshot.list(&kinds::RESOURCE_QUOTA, namespace) {
        let Some(limits) = ResourceQuota::of(object).filter(|limits| limits.covers_every_pod()) else { continue };
        let id = &object.id;
        // The old pod gives back only what the new one takes, so a quota that is exceeded now would be exceeded again.
        if let Some(key) = quota::exceeded_for(&limits, requests) {
            found
                .push(Hindrance::new(id, format!("{id} is over its limit for {key}, so it has no room for a new pod")));
        } else if quota::room_for_pod_objects(&limits).is_some_and(|room| room < setting.left_terminating(namespace)) {
            let words = format!("{id} counts the lost pods while they are Terminating, so it lacks room for new ones");
            found.push(Hindrance::new(id, words));
        }
    }
    found
}

fn claims_in_deletion(view: &View, workload: &Workload) -> Vec<Hindrance> {
    let mut found = Vec::new();
    for name in &workload.pod.claims {
        let claim = kinds::PERSISTENT_VOLUME_CLAIM.object(&workload.id.namespace, name);
        if view.snapshot.get(&claim).is_some_and(|stored| stored.deleted.is_some()) {
            found.push(Hindrance::new(&claim, format!("its pods mount {claim}, which is being deleted")));
        }
    }
    found
}

fn missing_inputs(view: &View, template: &Object) -> Vec<Hindrance> {
    let mut found = Vec::new();
    for id in PodInputs::needed_by(template) {
        // Placement judges claims, and the source of starts judges a cluster's accounts.
        if id.is(&kinds::PERSISTENT_VOLUME_CLAIM) || (id.is(&kinds::SERVICE_ACCOUNT) && view.is_of_cluster()) {
            continue;
        }
        // Many who may drain a node may not read Secrets, and that is no gap in the prediction.
        let is_absent = matches!(view.optionally(|| view.find(&id, Depth::Metadata)), Presence::Absent);
        if is_absent && !is_left_out_of_files(view, &id) {
            found.push(Hindrance::new(&id, format!("its pods need {id}, which does not exist")));
        }
    }
    found
}

/// Even a dump of a whole cluster often has no Secrets or accounts. Then it has none at all for the namespace.
fn is_left_out_of_files(view: &View, id: &ObjectRef) -> bool {
    !view.is_of_cluster()
        && !id.is(&kinds::CONFIG_MAP)
        && view.snapshot.list(&id.group_kind(), &id.namespace).next().is_none()
}

fn violated_ranges(view: &View, template: &Object) -> Vec<Hindrance> {
    let mut found = Vec::new();
    let (ids, all) = ranges(view, &template.id.namespace);
    if !all.is_empty()
        && let Some(pod) = PodDemands::of(template)
    {
        for (id, range) in ids.into_iter().zip(&all) {
            if !limit_range::admits(range, &all, &pod) {
                found.push(Hindrance::new(id, format!("the resources of its pods are outside what {id} allows")));
            }
        }
    }
    found
}

/// The namespace's LimitRanges that could be read, and their names in the same order.
fn ranges<'a>(view: &View<'a>, namespace: &str) -> (Vec<&'a ObjectRef>, Vec<Arc<LimitRange>>) {
    view.optionally(|| view.ask_for_list(&kinds::LIMIT_RANGE, "", Depth::SelectedFields));
    let stored = view.snapshot.list(&kinds::LIMIT_RANGE, namespace);
    stored.filter_map(|object| Some((&object.id, LimitRange::of(object)?))).unzip()
}
