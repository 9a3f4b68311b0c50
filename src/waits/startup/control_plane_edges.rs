//! What the scheduler, the controller manager and the nodes wait for in order to do their part.

use super::source::StartupSource;
use super::writes::{CONTROLLER_MANAGER, LEADER_LEASES, Write};
use crate::admission::{self, Operation, User};
use crate::graph::{EdgeKind, NodeId, Reason};
use crate::model::{Assumption, Depth, Presence, View, kinds};
use crate::waits::draft::Draft;
use crate::waits::subject::Subject;

pub const API_SERVER_UPGRADED: Assumption = Assumption::of(
    "api-server-upgraded",
    "the API server restarts at a newer version, and so must write built-in roles before it is ready",
);
pub const NOT_READY_TAINT: Assumption =
    Assumption::of("not-ready-taint", "the pods do not tolerate the not-ready taint that every new node has");

/// Makes the node wait for one controller of the controller manager.
pub fn wait_for_controller(draft: &mut Draft, id: NodeId, name: &'static str) {
    let leader = Subject::Leader(CONTROLLER_MANAGER);
    draft.wait(id, EdgeKind::Required, leader, Reason::new("the controller manager must lead"));
    draft.wait(id, EdgeKind::Required, Subject::Controller(name), Reason::new("its controller must log in"));
}

pub fn leader(source: &StartupSource, draft: &mut Draft, id: NodeId, name: &'static str) {
    if source.is_cold_start && name == CONTROLLER_MANAGER {
        source.admit_any(draft, id, &built_in_roles(), &API_SERVER_UPGRADED);
    }
    let write = Write::Lease(name);
    if !source.is_guarded(&write) {
        return;
    }
    let view = source.view;
    // Both Leases may also be missing because they cannot be written.
    if !elects_leaders(view) && admission::refusals(view, &write.request(view)).is_empty() {
        return;
    }
    let mut doubt: Option<Assumption> = None;
    if view.is_of_cluster() && matches!(lease(view, name), Presence::Absent) {
        doubt = Some(Assumption::of("leader-election", "it uses this Lease, which does not exist now"));
    }
    source.admit(draft, id, &write, doubt);
}

/// False for a cluster that is seen to have neither leader Lease.
pub fn elects_leaders(view: &View) -> bool {
    !view.is_of_cluster() || LEADER_LEASES.iter().any(|name| !matches!(lease(view, name), Presence::Absent))
}

fn built_in_roles() -> Vec<Write> {
    let mut writes = Vec::new();
    for kind in [kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING] {
        writes.push(Write::BuiltInRole(kind.clone(), Operation::Create));
        writes.push(Write::BuiltInRole(kind, Operation::Update));
    }
    writes
}

fn lease<'a>(view: &View<'a>, name: &str) -> Presence<'a> {
    view.find(&kinds::LEASE.object("kube-system", name), Depth::Metadata)
}

pub fn controller(source: &StartupSource, draft: &mut Draft, id: NodeId, name: &'static str) {
    let token = Write::ControllerToken(name);
    // A controller that runs under the controller manager's own name asks for no token.
    if source.is_guarded(&token) && User::controller(source.view, name) != User::controller_manager() {
        source.admit(draft, id, &token, None);
    }
}

pub fn nodes(source: &StartupSource, draft: &mut Draft, id: NodeId) {
    source.admit(draft, id, &Write::NodeRegistration, None);
    source.admit(draft, id, &Write::NodeStatus, None);
    source.admit(draft, id, &Write::TaintRemoval, Some(NOT_READY_TAINT));
}
