//! LimitRange admission: the resources that it fills in for a container, and those that it refuses.

use std::sync::Arc;

use crate::kinds::{ContainerDemands, ContainerLimits, LimitRange, PodDemands, Quantities};

/// What a container that states no request is given. Of several LimitRanges any may come first, so the largest counts.
pub fn default_requests(ranges: &[Arc<LimitRange>]) -> Quantities {
    let mut largest = Quantities::default();
    for limits in ranges.iter().flat_map(|range| range.for_containers()) {
        largest.raise_to(&limits.default_requests());
    }
    largest
}

pub fn admits(range: &LimitRange, pod: &PodDemands) -> bool {
    range.for_containers().all(|limits| pod.all_containers().all(|container| is_within(limits, container)))
}

fn is_within(allowed: &ContainerLimits, container: &ContainerDemands) -> bool {
    let own = &container.resources;
    // A request that is not set is taken from the container's own limit, before the LimitRange is asked.
    let requests = own.requests.quantities().or(&own.limits.quantities()).or(&allowed.default_requests());
    let limits = own.limits.quantities().or(&allowed.default_limits());
    allowed.min.quantities().is_at_most(&requests)
        && requests.is_at_most(&limits)
        && limits.is_at_most(&allowed.max.quantities())
}
