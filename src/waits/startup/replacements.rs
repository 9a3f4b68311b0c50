//! What the source of starts tells the source of disruptions, which supposes new pods while the cluster runs.

use std::sync::Arc;

use super::control_plane_edges::wait_for_controller;
use super::services::{selected_pods, targeted_pods};
use super::source::StartupSource;
use super::workload_edges::{self, Stage};
use super::writes::{SLICE_CONTROLLER, Write};
use crate::admission::Operation;
use crate::graph::NodeId;
use crate::kinds::{Service, Workload};
use crate::model::{Depth, Object, ObjectRef};
use crate::waits::draft::Draft;

impl<'a> StartupSource<'a> {
    /// Makes the node wait for all that one more pod of the workload needs. `owner` is what the pod counts for.
    pub fn new_pod(&self, draft: &mut Draft, id: NodeId, workload: &Arc<Workload>, owner: &ObjectRef) {
        workload_edges::pods(self, draft, id, workload, owner, Stage::NotCreated);
    }

    /// Makes the node wait for what it takes to add a new pod to the Service's endpoints.
    pub fn new_endpoint(&self, draft: &mut Draft, id: NodeId, service: &Arc<Service>) {
        if !service.selector.is_empty() {
            self.admit(draft, id, &Write::Slice(Arc::clone(service), Operation::Update), None);
            wait_for_controller(draft, id, SLICE_CONTROLLER);
        }
    }

    /// The Service and the pods that stand behind it now. `None` if no pod does.
    pub fn pods_behind(&self, id: &ObjectRef) -> Option<(Arc<Service>, Vec<&'a Arc<Object>>)> {
        let service = Service::of(self.view.find(id, Depth::SelectedFields).found()?)?;
        let behind = if service.selector.is_empty() { targeted_pods } else { selected_pods };
        let pods = behind(self.view, &service);
        if pods.is_empty() { None } else { Some((service, pods)) }
    }
}
