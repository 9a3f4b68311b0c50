//! The pods of a StatefulSet, for when admission does not treat them all alike.

use std::ops::Range;
use std::sync::Arc;

use super::Write;
use crate::admission::Webhooks;
use crate::backends::Workload;
use crate::model::View;

/// Pods beyond these are taken to hold up no other.
const MAX_PODS: i64 = 15;

pub fn considered(set: &Workload) -> Range<i64> {
    set.ordinals.start..set.ordinals.end.min(set.ordinals.start.saturating_add(MAX_PODS))
}

/// Whether any of these pods waits for other webhooks than the first pod does.
pub fn differ(view: &View, set: &Workload, ordinals: impl IntoIterator<Item = i64>) -> bool {
    let webhooks = Webhooks::of(view);
    let guards = |ordinal: i64| {
        let pod = Arc::new(set.at_ordinal(ordinal));
        [Write::PodCreation, Write::Binding, Write::PodStatus].map(|write| {
            let met = webhooks.intercepting(view, &write(pod.clone()).request(view), |webhook| webhook.fails_closed);
            Vec::from_iter(met.into_iter().map(|(webhook, found)| (Arc::as_ptr(&webhook), found)))
        })
    };
    let first = guards(set.ordinals.start);
    ordinals.into_iter().any(|ordinal| ordinal != set.ordinals.start && guards(ordinal) != first)
}

/// The pod that must be ready before this one is created.
pub fn ready_before(set: &Workload, ordinal: i64) -> Option<i64> {
    considered(set).rfind(|earlier| !set.starts_in_parallel && *earlier < ordinal)
}

/// The pods that must exist before this one is created. Even in parallel, the controller creates them in batches of
/// 1, 2, 4 and so on, and stops after a batch in which one was refused.
pub fn created_before(set: &Workload, ordinal: i64) -> impl Iterator<Item = i64> {
    let batch = |ordinal: i64| (ordinal.abs_diff(set.ordinals.start) + 1).ilog2();
    considered(set).filter(move |earlier| set.starts_in_parallel && batch(*earlier) < batch(ordinal))
}
