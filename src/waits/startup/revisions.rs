//! Which pods come back, when those are not the ones in a workload's template.

use std::sync::Arc;

use crate::backends::Workload;
use crate::kinds::is_made_by;
use crate::model::{Assumption, Depth, View, kinds};

/// The ReplicaSets that have replicas, for a Deployment that is paused or halfway through a rollout. Otherwise none,
/// and the template counts.
pub fn in_force(view: &View, workload: &Workload) -> Vec<Arc<Workload>> {
    if !workload.is_mid_rollout || !workload.id.is(&kinds::DEPLOYMENT) {
        return Vec::new();
    }
    let Some(deployment) = view.snapshot.get(&workload.id).filter(|each| !each.uid.is_empty()) else {
        return Vec::new();
    };
    let sets = view.list(&kinds::REPLICA_SET, &workload.id.namespace, Depth::Metadata);
    let own = sets.filter(|set| set.deleted.is_none() && is_made_by(set, deployment));
    let own: Vec<Option<Arc<Workload>>> =
        own.map(|set| Workload::of(view.find(&set.id, Depth::SelectedFields).found()?)).collect();
    let mut active: Vec<Arc<Workload>> = own.into_iter().collect::<Option<_>>().unwrap_or_default();
    active.retain(|set| set.replicas > 0);
    // Unless it is paused, a Deployment with one moves on to its template, and so does one that is being applied.
    if (active.len() > 1 && deployment.replaces.is_none()) || workload.is_paused { active } else { Vec::new() }
}

/// What has to be assumed of a workload's pods, if anything.
pub fn doubt(workload: &Workload) -> Option<Assumption> {
    (workload.is_mid_rollout && workload.id.is(&kinds::STATEFUL_SET)).then_some(Assumption::of(
        "old-revision-alike",
        "its pods below the partition, which keep an older revision, are like its template",
    ))
}
