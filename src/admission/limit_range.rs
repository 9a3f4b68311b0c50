//! LimitRange admission: the resources that it fills in for a container, and those that it refuses.

use std::sync::Arc;

use crate::kinds::{ContainerDemands, LimitRange, LimitRangeItem, PodDemands, Quantities};

/// What a container that states no request is given. Of several LimitRanges any may come first, so the largest counts.
pub fn default_requests(ranges: &[Arc<LimitRange>]) -> Quantities {
    let mut largest = Quantities::default();
    for limits in ranges.iter().flat_map(|range| range.for_containers()) {
        largest.raise_to(&limits.default_requests());
    }
    largest
}

/// What a container or a pod asks for once it has been admitted.
pub struct Usage {
    pub requests: Quantities,
    pub limits: Quantities,
}

impl Usage {
    /// The first of the `defaults` that names a resource supplies it.
    fn of_container(container: &ContainerDemands, defaults: &[&LimitRangeItem]) -> Usage {
        let mut limits = container.resources.limits.quantities();
        // A request that is not set is taken from the container's own limit, before any LimitRange is asked.
        let mut requests = container.resources.requests.quantities().or(&limits);
        for item in defaults {
            requests = requests.or(&item.default_requests());
            limits = limits.or(&item.default_limits());
        }
        Usage { requests, limits }
    }

    /// The most that it uses at one time.
    pub fn of_pod(pod: &PodDemands, defaults: &[&LimitRangeItem]) -> Usage {
        let peak = |part: fn(Usage) -> Quantities| {
            let own = |container: &ContainerDemands| part(Usage::of_container(container, defaults));
            let init_containers = pod.init_containers.iter().map(|each| (own(each), each.is_sidecar()));
            Quantities::peak(init_containers, pod.containers.iter().map(own))
        };
        Usage {
            requests: pod.resources.requests.quantities().or(&peak(|usage| usage.requests)),
            limits: pod.resources.limits.quantities().or(&peak(|usage| usage.limits)),
        }
    }

    /// A resource that has a bound must also be stated.
    fn is_within(&self, allowed: &LimitRangeItem) -> bool {
        let (requests, limits) = (&self.requests.0, &self.limits.0);
        for (resource, least) in &allowed.min.quantities().0 {
            if requests.get(resource).is_none_or(|request| request < least) {
                return false;
            }
        }
        for (resource, most) in &allowed.max.quantities().0 {
            if limits.get(resource).is_none_or(|limit| limit > most) || requests.get(resource) > Some(most) {
                return false;
            }
        }
        for (resource, ratio) in &allowed.max_ratio.quantities().0 {
            let (Some(request @ 1..), Some(limit @ 1..)) = (requests.get(resource), limits.get(resource)) else {
                return false;
            };
            // The ratio is in thousandths too.
            if i128::from(*limit) * 1000 > i128::from(*request) * i128::from(*ratio) {
                return false;
            }
        }
        true
    }
}

/// `all` are the namespace's LimitRanges. Any of them may supply a default, and this one is taken to come first.
pub fn admits(range: &LimitRange, all: &[Arc<LimitRange>], pod: &PodDemands) -> bool {
    let mut defaults: Vec<&LimitRangeItem> = range.for_containers().collect();
    defaults.extend(all.iter().flat_map(|other| other.for_containers()));
    for allowed in range.for_containers() {
        for container in pod.all_containers() {
            let usage = Usage::of_container(container, &defaults);
            if !usage.is_within(allowed) || !usage.requests.is_at_most(&usage.limits) {
                return false;
            }
        }
    }
    range.for_pods().all(|allowed| Usage::of_pod(pod, &defaults).is_within(allowed))
}
