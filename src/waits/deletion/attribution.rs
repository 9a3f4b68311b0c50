//! What can be said of a finalizer's controller: who it is, and whether it can act.

use std::rc::Rc;
use std::sync::Arc;

use super::rights::Grant;
use crate::backends::{self, Workload};
use crate::kinds::{Kind, Pod};
use crate::model::{Depth, ObjectRef, Presence, Truth, View, kinds};

/// Whether a controller can act, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    /// Or nothing speaks against it, as for a manifest.
    Running,
    NotReady,
    LacksRights,
    ScaledToZero,
    LacksAccount,
    /// Its account and rights are there, but nothing in this cluster runs under them.
    NoWorkload,
    /// Only a binding is left of it.
    Gone,
}

#[derive(Clone, Debug)]
pub struct Controller {
    /// The workload, or a pod that has none; `None` when only traces are left.
    pub runner: Option<ObjectRef>,
    pub account: ObjectRef,
    pub grants: Vec<Grant>,
    pub condition: Condition,
    pub evidence: Vec<String>,
}

impl Controller {
    pub fn id(&self) -> &ObjectRef {
        self.runner.as_ref().unwrap_or(&self.account)
    }

    /// The objects that `is_lost` accepts and that it cannot work without. Any one of its grants is enough.
    pub fn losses(&self, is_lost: impl Fn(&ObjectRef) -> bool) -> Vec<&ObjectRef> {
        let mut lost: Vec<&ObjectRef> = self.runner.iter().chain([&self.account]).filter(|id| is_lost(id)).collect();
        let by_grant: Vec<Vec<&ObjectRef>> = self.grants.iter().map(|grant| grant.losses(&is_lost)).collect();
        if by_grant.iter().all(|each| !each.is_empty()) {
            lost.extend(by_grant.concat());
        }
        lost
    }
}

#[derive(Debug)]
pub enum Attribution {
    /// It may run outside this cluster, so nothing can be said of its health.
    External(String),
    /// The likeliest controllers, the healthiest first. Any one of them would do.
    Found { controllers: Vec<Controller>, certain: bool },
    /// No controller can be pointed at. A pack may know its name.
    Unknown { name: Option<String>, evidence: Vec<String> },
}

/// Every workload that is not being deleted.
pub(super) fn all_workloads(view: &View) -> Rc<Vec<Arc<Workload>>> {
    struct All(Rc<Vec<Arc<Workload>>>);
    Rc::clone(&view.shared(|| All(Rc::new(backends::workloads(view, "")))).0)
}

pub(super) fn account_of(workload: &Workload) -> ObjectRef {
    kinds::SERVICE_ACCOUNT.object(&workload.id.namespace, &workload.pod.service_account)
}

pub(super) fn condition_of(view: &View, workload: &Workload, lacks_rights: bool) -> Condition {
    let Some(ready) = workload.ready else {
        return if workload.replicas == 0 { Condition::ScaledToZero } else { Condition::Running };
    };
    // `default` is made again at once.
    let own_account = workload.pod.service_account != "default";
    if own_account && view.is_of_cluster() && is_absent(view, &account_of(workload)) {
        Condition::LacksAccount
    } else if workload.replicas == 0 {
        Condition::ScaledToZero
    } else if lacks_rights {
        Condition::LacksRights
    } else if ready == 0 {
        Condition::NotReady
    } else {
        Condition::Running
    }
}

/// What runs under an account that no workload uses, and in what condition.
pub(super) fn without_workload(view: &View, account: &ObjectRef) -> (Option<ObjectRef>, Condition) {
    if is_absent(view, account) {
        return (None, Condition::Gone);
    }
    let pod = view.list(&kinds::POD, &account.namespace, Depth::SelectedFields).find(|pod| {
        // A pod whose body is not held may run as any account.
        Pod::is_active(pod) != Truth::False && Pod::of(pod).is_none_or(|pod| pod.spec.service_account() == account.name)
    });
    pod.map_or((None, Condition::NoWorkload), |pod| (Some(pod.id.clone()), Condition::Running))
}

fn is_absent(view: &View, id: &ObjectRef) -> bool {
    matches!(view.find(id, Depth::Metadata), Presence::Absent)
}
