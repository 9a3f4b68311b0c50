//! The writes that take a pod off its node, or a node out of service, each as its real author sends it.

use crate::admission::{Request, User};
use crate::model::{Object, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Eviction,
    /// The eviction API's own write to the pod's budget.
    BudgetStatus,
    /// The kubelet's report that the containers have ended.
    Stop,
    /// The kubelet's DELETE, which comes only after that report.
    Deletion,
    /// The status that a controller writes to a pod whose node is lost or deleted.
    Condemnation(&'static str),
    /// That controller's DELETE.
    Collection(&'static str),
    /// The update that takes a finalizer off the pod.
    Release,
    Cordon,
    /// The node controller's report that a node is silent, and then its taint.
    Silence,
    Taint,
}

impl Removal {
    /// The subject of "… needs webhook X".
    pub fn describe(self) -> &'static str {
        match self {
            Removal::Eviction => "its eviction",
            Removal::BudgetStatus => "noting its eviction in its budget",
            Removal::Stop => "reporting it stopped",
            Removal::Condemnation(_) => "reporting it lost",
            Removal::Deletion | Removal::Collection(_) => "deleting it",
            Removal::Release => "removing its finalizer",
            Removal::Cordon => "cordoning it",
            Removal::Silence => "reporting its node lost",
            Removal::Taint => "tainting its node",
        }
    }

    /// `object` is what is written: the pod, its budget or a node. `node` names the pod's.
    pub fn request<'a>(self, view: &View, object: &'a Object, node: &str) -> Request<'a> {
        let kubelet = || User::named(format!("system:node:{node}"), &["system:nodes"]);
        let update = |user: User| Request::update(object, object, user);
        match self {
            Removal::Eviction => Request::eviction(object),
            Removal::BudgetStatus => Request::budget_status(object),
            Removal::Stop => update(kubelet()).through("status"),
            Removal::Deletion => Request::delete(object, kubelet()),
            Removal::Condemnation(controller) => update(User::controller(view, controller)).through("status"),
            Removal::Collection(controller) => Request::delete(object, User::controller(view, controller)),
            Removal::Release | Removal::Cordon => update(User::Unknown),
            Removal::Silence => update(User::controller(view, NODE_CONTROLLER)).through("status"),
            Removal::Taint => update(User::controller(view, NODE_CONTROLLER)),
        }
    }
}

pub const NODE_CONTROLLER: &str = "node-controller";
pub const POD_COLLECTOR: &str = "pod-garbage-collector";
