//! ResourceQuota admission, for the pods of one workload at a time.

use std::sync::Arc;

use super::limit_range::Usage;
use crate::kinds::{ContainerDemands, LimitRange, PodDemands, Quantities, ResourceQuota};
use crate::model::Text;

/// A quota on one of these refuses every pod with a container that does not state it.
const MUST_BE_STATED: [&str; 6] = ["cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];
const POD_COUNTS: [&str; 2] = ["pods", "count/pods"];

/// The quota's resources that some container leaves out, even with the namespace's defaults.
pub fn unstated(quota: &ResourceQuota, ranges: &[Arc<LimitRange>], pod: &PodDemands) -> Vec<&'static str> {
    // Resources for the pod as a whole take the place of its containers'.
    if !pod.resources.requests.is_empty() || !pod.resources.limits.is_empty() {
        return Vec::new();
    }
    let mut missing = Vec::new();
    for key in MUST_BE_STATED {
        if quota.hard.has(key) && !pod.all_containers().all(|container| states(container, ranges, key)) {
            missing.push(key);
        }
    }
    missing
}

fn states(container: &ContainerDemands, ranges: &[Arc<LimitRange>], key: &str) -> bool {
    let own = &container.resources;
    if let Some(resource) = key.strip_prefix("limits.") {
        return own.limits.has(resource) || ranges.iter().any(|range| range.supplies_limit(resource));
    }
    // A request that is not set is taken from the limit.
    let resource = key.strip_prefix("requests.").unwrap_or(key);
    own.requests.has(resource)
        || own.limits.has(resource)
        || ranges.iter().any(|range| range.supplies_request(resource))
}

pub fn allows_no_pod(quota: &ResourceQuota) -> bool {
    POD_COUNTS.iter().any(|key| quota.hard.get(key).is_some_and(|hard| hard == "0"))
}

pub fn is_full_of_pods(quota: &ResourceQuota) -> bool {
    POD_COUNTS.iter().any(|key| quota.hard.has(key) && quota.hard.get(key) == quota.used.get(key))
}

/// A resource that a pod with these requests is charged for, and of which more is used already than is allowed.
pub fn exceeded_for(quota: &ResourceQuota, requests: &Quantities) -> Option<Text> {
    let used = quota.used.quantities();
    for (key, most) in quota.hard.quantities().0 {
        let resource = key.strip_prefix("requests.").or(key.strip_prefix("limits.")).unwrap_or(&key);
        let is_charged = POD_COUNTS.contains(&key.as_str()) || requests.0.get(resource) > Some(&0);
        if is_charged && used.0.get(&key) > Some(&most) {
            return Some(key);
        }
    }
    None
}

/// Whether so many more pods like this one would stay within the quota.
pub fn has_room_for(quota: &ResourceQuota, pod: &PodDemands, pods: i64) -> bool {
    let (used, usage) = (quota.used.quantities(), Usage::of_pod(pod, &[]));
    for (key, most) in quota.hard.quantities().0 {
        let charge = match key.strip_prefix("limits.") {
            _ if POD_COUNTS.contains(&key.as_str()) => Some(&1000),
            Some(resource) => usage.limits.0.get(resource),
            None => usage.requests.0.get(key.strip_prefix("requests.").unwrap_or(&key)),
        };
        let left = most.saturating_sub(used.0.get(&key).copied().unwrap_or(0));
        if charge.is_some_and(|charge| charge.saturating_mul(pods) > left) {
            return false;
        }
    }
    true
}

/// How many more pods `count/pods` allows. Unlike `pods`, it also counts those that are Terminating past their time.
pub fn room_for_pod_objects(quota: &ResourceQuota) -> Option<usize> {
    let (hard, used) = (quota.hard.quantities(), quota.used.quantities());
    let thousandths = hard.0.get("count/pods")?.saturating_sub(*used.0.get("count/pods")?);
    Some(usize::try_from(thousandths / 1000).unwrap_or(0))
}

/// Whether the figures in the server's message, "… used: pods=2, limited: pods=2", are still the quota's.
pub fn is_still_exceeded(quota: &ResourceQuota, message: &str) -> bool {
    let figures = message.split_once(", used: ").and_then(|(_, rest)| rest.split_once(", limited: "));
    let Some((used, limited)) = figures else { return false };
    for (listed, amounts) in [(used, &quota.used), (limited, &quota.hard)] {
        for pair in listed.split(',') {
            let Some((key, amount)) = pair.split_once('=') else { return false };
            if amounts.get(key).as_deref() != Some(amount) {
                return false;
            }
        }
    }
    true
}
