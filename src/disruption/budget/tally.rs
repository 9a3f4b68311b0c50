//! The arithmetic of one disruption budget, as the disruption controller and the eviction API do it.
//!
//! A [`Tally`] is a plain value. A simulation tells it of each pod that comes, goes or changes its readiness, and asks
//! it again.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::spec::Budget;
use crate::kinds::{Amount, Kind, Limit, Pod, Workload};
use crate::model::{Depth, Object, ObjectRef, Truth, View, kinds};

/// How the eviction API sees a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState {
    /// Pending, finished or terminating. It is evicted without a look at any budget.
    Exempt,
    /// Running, and not ready.
    Unready,
    Ready,
}

impl PodState {
    /// `None` if only its metadata was read.
    pub fn of(object: &Object) -> Option<PodState> {
        if object.deleted.is_some() {
            return Some(PodState::Exempt);
        }
        let pod = Pod::of(object)?;
        if pod.is_finished() || pod.is_pending() {
            Some(PodState::Exempt)
        } else if Pod::is_ready(object) == Truth::True {
            Some(PodState::Ready)
        } else {
            Some(PodState::Unready)
        }
    }
}

/// What a pod's controller adds to the number of pods that a budget expects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scale {
    /// The pod has no controller. It can be healthy, but is not expected.
    Bare,
    Replicas(ObjectRef, i64),
    /// The controller has no scale subresource: a Job, a DaemonSet, or the Node of a mirror pod.
    Lacking(ObjectRef),
    /// The controller is of a custom kind, or was not read.
    Unknown(ObjectRef),
}

impl Scale {
    /// Reads only the pod's metadata. A replacement has the same scale as the pod that it replaces.
    pub fn of(view: &View, pod: &Object) -> Scale {
        let Some(reference) = pod.controller() else { return Scale::Bare };
        let mut id = view.owner_id(&pod.id, reference);
        if id.is(&kinds::REPLICA_SET)
            && let Some(set) = view.find(&id, Depth::Metadata).found()
            && let Some(owner) = set.controller().filter(|owner| owner.group_kind() == kinds::DEPLOYMENT)
        {
            id = view.owner_id(&set.id, owner);
        }
        Scale::of_controller(view, id)
    }

    pub fn controller(&self) -> Option<&ObjectRef> {
        match self {
            Scale::Bare => None,
            Scale::Replicas(id, _) | Scale::Lacking(id) | Scale::Unknown(id) => Some(id),
        }
    }

    pub fn of_controller(view: &View, id: ObjectRef) -> Scale {
        if [kinds::JOB, kinds::CRON_JOB, kinds::DAEMON_SET, kinds::NODE].iter().any(|kind| id.is(kind)) {
            return Scale::Lacking(id);
        }
        if !Workload::KINDS.iter().any(|kind| id.is(kind)) {
            return Scale::Unknown(id);
        }
        match view.find(&id, Depth::SelectedFields).found().and_then(|object| Workload::of(object)) {
            Some(workload) => Scale::Replicas(id, workload.replicas.max(0)),
            None => Scale::Unknown(id),
        }
    }
}

/// What the disruption controller writes into a budget's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub expected: i64,
    pub desired: i64,
    pub healthy: i64,
}

impl Counts {
    /// Both kinds of percentage round up.
    pub fn new(limit: Limit, expected: i64, healthy: i64) -> Counts {
        match limit {
            Limit::MinAvailable(least) => Counts { expected, desired: least.rounded_up(expected), healthy },
            Limit::MaxUnavailable(most) => {
                Counts { expected, desired: (expected - most.rounded_up(expected)).max(0), healthy }
            }
            Limit::Unset => Counts { expected: 0, desired: 0, healthy },
        }
    }

    pub fn allowed(&self) -> i64 {
        if self.expected > 0 { (self.healthy - self.desired).max(0) } else { 0 }
    }

    /// Whether the default policy lets an unready pod go without using up the allowance.
    fn spares_unready(&self) -> bool {
        self.healthy >= self.desired && self.desired > 0
    }
}

/// Why a budget has no counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Uncounted {
    /// It is `SyncFailed` for as long as it selects a pod of this controller.
    Failed(ObjectRef),
    /// The scale of this controller is not known, and no status tells it.
    Unknown(ObjectRef),
}

/// The eviction API's answer for a pod that one budget selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eviction {
    Allowed,
    /// 429, which kubectl tries again every five seconds.
    Refused,
    /// The counts are unknown, or the budget waits for a controller that may not be running.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Tally {
    pub budget: Rc<Budget>,
    /// The pods that are ready and not terminating. Whoever changes a pod changes this.
    pub healthy: i64,
    /// How many selected pods each controller has. One without any is not counted.
    pods: BTreeMap<Scale, i64>,
}

impl Tally {
    /// Of a budget that selects no pod yet.
    pub fn new(budget: &Rc<Budget>) -> Tally {
        Tally { budget: Rc::clone(budget), healthy: 0, pods: BTreeMap::new() }
    }

    /// A selected pod's object has been created.
    pub fn add(&mut self, scale: &Scale) {
        self.add_many(scale, 1);
    }

    pub fn add_many(&mut self, scale: &Scale, pods: i64) {
        let count = self.pods.entry(scale.clone()).or_default();
        *count = count.saturating_add(pods);
        if *count <= 0 {
            self.pods.remove(scale);
        }
    }

    /// A selected pod's object is gone. While it is terminating it still counts, though not as healthy.
    pub fn remove(&mut self, scale: &Scale) {
        self.add_many(scale, -1);
    }

    pub fn counts(&self) -> Result<Counts, Uncounted> {
        let expected = match self.budget.limit {
            Limit::MinAvailable(Amount::Pods(_)) => {
                self.pods.values().fold(0, |sum: i64, pods| sum.saturating_add(*pods))
            }
            Limit::Unset => 0,
            _ => self.summed_scale()?,
        };
        Ok(Counts::new(self.budget.limit, expected, self.healthy))
    }

    fn summed_scale(&self) -> Result<i64, Uncounted> {
        let mut sum: i64 = 0;
        let mut unknown: Option<&ObjectRef> = None;
        for scale in self.pods.keys() {
            match scale {
                Scale::Bare => {}
                Scale::Replicas(_, replicas) => sum = sum.saturating_add(*replicas),
                Scale::Lacking(controller) => return Err(Uncounted::Failed(controller.clone())),
                Scale::Unknown(controller) => unknown = Some(controller),
            }
        }
        // The disruption controller has asked a custom controller for its scale, and the status holds the result.
        let status = &self.budget.fields.status;
        match unknown {
            None => Ok(sum),
            Some(controller) if status.failure().is_some() => Err(Uncounted::Failed(controller.clone())),
            Some(_) if self.budget.is_observed() => Ok(status.expected.max(0)),
            Some(controller) => Err(Uncounted::Unknown(controller.clone())),
        }
    }

    /// Changes nothing. After an eviction, lower `healthy` if the pod was ready.
    pub fn eviction(&self, pod: PodState) -> Eviction {
        if pod == PodState::Exempt || (pod == PodState::Unready && self.budget.fields.always_allows_unready()) {
            return Eviction::Allowed;
        }
        let status = &self.budget.fields.status;
        match self.counts() {
            Ok(counts) if pod == PodState::Unready && counts.spares_unready() => Eviction::Allowed,
            Ok(counts) if counts.allowed() == 0 => Eviction::Refused,
            // A budget that failed lags too, and catches up as soon as it can be computed.
            Ok(_) if self.budget.is_lagging() && status.failure().is_none() => Eviction::Unknown,
            Ok(_) => Eviction::Allowed,
            Err(Uncounted::Failed(_)) => {
                // The status keeps the counts from before the failure, and an unready pod is judged by those.
                let stale = Counts { expected: status.expected, desired: status.desired, healthy: status.healthy };
                if pod == PodState::Unready && stale.spares_unready() { Eviction::Allowed } else { Eviction::Refused }
            }
            Err(Uncounted::Unknown(_)) => Eviction::Unknown,
        }
    }
}
