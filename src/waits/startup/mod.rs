//! The source of edges for starts: what a pod needs in order to run, and a Service or webhook in order to answer.
//!
//! At a cold start everything has to start again. In any other scenario only what is down does, and what is up waits
//! for nothing.

mod control_plane_edges;
mod image_edges;
mod images;
mod live_pods;
mod node_edges;
mod object_edges;
mod ordinals;
mod pod;
mod queries;
mod refusals;
mod replacements;
mod revisions;
mod roster;
mod service_edges;
mod services;
mod source;
#[cfg(test)]
mod tests;
mod utilities;
mod workload_edges;
mod writes;

pub use control_plane_edges::elects_leaders;
pub use images::{RegistryHost, registry_of, split_port};
pub(super) use object_edges::subject_of;
pub use pod::names_test;
pub use refusals::admits_more_pods;
pub(super) use source::{StartupSource, port_of};
pub use utilities::utility_providers;
pub use writes::{Interception, Interceptions, LEADER_LEASES, Write};

use self::workload_edges::Stage;
use super::draft::Draft;
use super::subject::Subject;
use crate::graph::NodeId;
use crate::kinds::Workload;
use crate::model::Assumption;

/// Whether this is the assumption of an edge that the first release lacked. A cycle which that release found keeps its
/// id, though such edges may give it more members.
pub fn is_later_addition(assumption: &Assumption) -> bool {
    let later = [
        control_plane_edges::API_SERVER_UPGRADED,
        control_plane_edges::NOT_READY_TAINT,
        source::TUNNEL_NEEDED,
        workload_edges::NETWORK_WRITES_NODE,
        workload_edges::OLD_POD_REMAINS,
    ];
    later.contains(assumption)
        || [image_edges::INJECTED_AGAIN, crate::admission::run_time::REGISTERED].contains(&assumption.id)
}

impl StartupSource<'_> {
    pub(super) fn expand(&self, draft: &mut Draft, id: NodeId, subject: &Subject) {
        match subject {
            Subject::Workload(workload) if Workload::KINDS.iter().any(|kind| workload.id.is(kind)) => {
                draft.waits.workloads.insert(id);
            }
            // Waves list only workloads, and all else follows them at once.
            _ => draft.waits.graph.mark_instant(id),
        }
        match subject {
            Subject::Workload(workload) => workload_edges::workload(self, draft, id, workload),
            Subject::Revision { set, deployment } => {
                workload_edges::pods(self, draft, id, set, deployment, Stage::NotCreated)
            }
            Subject::Ordinal { set, ordinal } => workload_edges::ordinal(self, draft, id, set, *ordinal),
            Subject::Service { id: service, target_port } => {
                service_edges::service(self, draft, id, service, target_port);
            }
            Subject::Webhook(webhook) => service_edges::webhook(self, draft, id, webhook),
            Subject::Extension { endpoint, .. } => service_edges::call(self, draft, id, "it", endpoint),
            Subject::Leader(name) => control_plane_edges::leader(self, draft, id, name),
            Subject::Controller(name) => control_plane_edges::controller(self, draft, id, name),
            Subject::Nodes(_) => control_plane_edges::nodes(self, draft, id),
            Subject::Working(object) => object_edges::object(self, draft, id, object),
            Subject::Untainted { key, .. } => node_edges::taint(self, draft, id, key),
            Subject::VolumeDriver(name) => node_edges::driver(self, draft, id, name),
            Subject::Deletion(_) | Subject::Topology(_) | Subject::Installation(_) | Subject::Maintenance(..) => {}
        }
    }
}
