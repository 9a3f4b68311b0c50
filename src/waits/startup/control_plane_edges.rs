//! What the scheduler, the controller manager and the nodes wait for in order to do their part.

use super::source::StartupSource;
use super::writes::{CONTROLLER_MANAGER, LEADER_LEASES, Write};
use crate::admission::User;
use crate::graph::{EdgeKind, NodeId, Reason};
use crate::model::{Assumption, Depth, Presence, View, kinds};
use crate::waits::draft::Draft;
use crate::waits::subject::Subject;

/// Makes the node wait for one controller of the controller manager.
pub fn wait_for_controller(draft: &mut Draft, id: NodeId, name: &'static str) {
    let leader = Subject::Leader(CONTROLLER_MANAGER);
    draft.wait(id, EdgeKind::Required, leader, Reason::new("the controller manager must lead"));
    draft.wait(id, EdgeKind::Required, Subject::Controller(name), Reason::new("its controller must log in"));
}

pub fn leader(source: &StartupSource, draft: &mut Draft, id: NodeId, name: &'static str) {
    let write = Write::Lease(name);
    if !source.is_guarded(&write) {
        return;
    }
    let view = source.view;
    // Where only the other component has its Lease, this one elects no leader, or does so elsewhere.
    let mut doubt: Option<Assumption> = None;
    if view.is_of_cluster()
        && matches!(lease(view, name), Presence::Absent)
        && LEADER_LEASES.iter().any(|other| lease(view, other).found().is_some())
    {
        doubt = Some(Assumption::of("leader-election", "it uses this Lease, which does not exist now"));
    }
    source.admit(draft, id, &write, doubt);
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
}
