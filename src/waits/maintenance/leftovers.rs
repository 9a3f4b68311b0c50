//! The scheduler counts a terminating pod until its object is gone, so one on a lost node can keep new pods from any node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::unplaced::Unplaced;
use crate::kinds::{Kind, Pod, PodTerm, Scheduling, Volume, maker};
use crate::model::{Object, ObjectRef, Text, View};

/// Each is tested against every node, so that is done for one pod each of so many workloads.
const MAX_PLACED: usize = 200;

/// For each of the `leftovers` that is in the way of an unschedulable pod, that pod.
pub fn keeping_out<'a>(
    view: &View<'a>,
    leftovers: impl Iterator<Item = &'a Arc<Object>>,
    unschedulable: &[&'a Arc<Object>],
) -> BTreeMap<ObjectRef, ObjectRef> {
    let mut by_namespace: BTreeMap<&Text, Vec<&Arc<Object>>> = BTreeMap::new();
    for pod in leftovers {
        by_namespace.entry(&pod.id.namespace).or_default().push(pod);
    }
    let mut kept_out: BTreeMap<ObjectRef, ObjectRef> = BTreeMap::new();
    let mut placed: BTreeSet<&ObjectRef> = BTreeSet::new();
    for &new in unschedulable {
        let Some(old_pods) = by_namespace.get(&new.id.namespace) else { continue };
        let mut in_the_way = by_volume(view, new, old_pods);
        if in_the_way.is_none()
            && placed.len() < MAX_PLACED
            && let Some(spec) = Scheduling::of(new)
            && !(spec.affinity.is_empty() && spec.anti_affinity.is_empty())
            && placed.insert(&maker(view, new).id)
        {
            in_the_way = by_affinity(view, new, &spec.affinity, old_pods);
        }
        if let Some(old) = in_the_way {
            kept_out.insert(old, new.id.clone());
        }
    }
    kept_out
}

/// The old pod that uses a ReadWriteOncePod claim of the new one.
fn by_volume(view: &View, new: &Object, old_pods: &[&Arc<Object>]) -> Option<ObjectRef> {
    for claim in Pod::of(new)?.spec.claims() {
        if Volume::behind(view, &new.id.namespace, claim).is_some_and(|(_, volume)| volume.is_for_one_pod())
            && let Some(old) = old_pods.iter().find(|old| Pod::mounts(old, claim))
        {
            return Some(old.id.clone());
        }
    }
    None
}

/// The old pod that the new one must avoid; or else one of its own workload, which it must be near and cannot.
fn by_affinity<'a>(
    view: &View<'a>,
    new: &'a Arc<Object>,
    terms: &[PodTerm],
    old_pods: &[&'a Arc<Object>],
) -> Option<ObjectRef> {
    let unplaced = Unplaced::of(view, new).filter(|unplaced| !unplaced.seems_to_fit)?;
    for &old in old_pods {
        let is_followed = unplaced.lacks_neighbour
            && terms.iter().all(|term| term.selector.as_ref().is_some_and(|selector| selector.matches(&old.labels)))
            && maker(view, old).id == maker(view, new).id;
        if is_followed || unplaced.avoided.contains(&old.id) {
            return Some(old.id.clone());
        }
    }
    None
}
