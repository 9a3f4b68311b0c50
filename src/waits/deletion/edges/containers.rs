//! What Kubernetes itself waits for: a namespace's content, a CRD's instances, dependents, and a pod's node.

use std::sync::Arc;

use super::Edges;
use crate::backends::{self, Health};
use crate::graph::{Clause, Goal};
use crate::kinds::{Conditions, Kind, Namespace, Node, Pod};
use crate::model::prose::kubectl;
use crate::model::{Assumption, Depth, Object, Origin, Presence, Resource, Text, kinds};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::deletion::cascade::{DeletedBy, FOREGROUND, contents};
use crate::waits::maintenance::lost_nodes;
use crate::waits::model::Hold;
use crate::waits::startup::port_of;

impl<'a> Edges<'a, '_> {
    pub(super) fn contents(&mut self, container: &'a Arc<Object>) {
        let is_namespace = container.id.is(&kinds::NAMESPACE);
        if !is_namespace && !container.id.is(&kinds::CRD) {
            return;
        }
        let inside = contents(self.view, container);
        for object in &inside {
            // Most content goes at once, and would only bloat the graph.
            if object.deleted.is_some() || !object.finalizers.is_empty() || self.may_be_refused(object) {
                self.wait(container, object, if is_namespace { "it contains" } else { "it has the instance" }, None);
            }
        }
        if is_namespace {
            self.namespace(container, &inside);
        } else if let Some(resource) = Resource::defined_by(container)
            && !self.view.snapshot.covers(&resource.kind, "")
        {
            self.unseen(container, &[resource.kind].into());
        }
    }

    fn namespace(&mut self, namespace: &'a Arc<Object>, inside: &[&'a Arc<Object>]) {
        let view = self.view;
        for api in view.list(&kinds::API_SERVICE, "", Depth::SelectedFields) {
            if let Some(breakage) = backends::broken_api_service(view, api) {
                let reason = Clause::naming("it cannot be proven empty without an answer from", &api.id);
                let cause = Cause::new(namespace, BlockReason::Broken, reason).on(&api.id, Goal::SERVING);
                let mut cause = cause.noting([breakage.cause]);
                if let (Health::NoEndpoints, Some(service)) = (breakage.health, breakage.endpoint.service(view)) {
                    self.follow(&mut cause, Some(port_of(view, &service, Some(breakage.endpoint.port()))));
                }
                self.blame(cause);
            }
        }
        for (kind, (definition, why)) in self.unconvertible().iter() {
            if !view.snapshot.covers(kind, &namespace.id.name) {
                let reason =
                    Clause::naming("its content cannot be listed without the conversion webhook of", definition);
                let cause = Cause::new(namespace, BlockReason::Broken, reason).on(definition, Goal::SERVING);
                self.blame(
                    cause
                        .noting([why.clone()])
                        .assuming(Assumption::new("namespace-holds-kind", format!("the namespace holds a {kind}"))),
                );
            }
        }
        if view.snapshot.coverage.origin == Origin::Files {
            self.blame(Cause::new(namespace, BlockReason::Unseen, "the files may not hold all of its content"));
        }
        let Some(written) = Namespace::of(namespace) else {
            return self.namespace_controller(namespace, None, inside);
        };
        let in_spec: &[Text] = written.finalizers.as_deref().unwrap_or_default();
        for name in in_spec.iter().filter(|name| **name != Namespace::CONTENT_FINALIZER) {
            self.finalizer(namespace, name);
        }
        let is_held_by_others = !in_spec.is_empty() || !namespace.finalizers.is_empty();
        if !is_held_by_others || in_spec.iter().any(|name| *name == Namespace::CONTENT_FINALIZER) {
            self.namespace_controller(namespace, Some(&written.conditions), inside);
        }
    }

    fn namespace_controller(
        &mut self,
        namespace: &'a Arc<Object>,
        conditions: Option<&Conditions>,
        inside: &[&'a Arc<Object>],
    ) {
        if namespace.deleted.is_none() {
            return;
        }
        let complaints = conditions.iter().flat_map(|conditions| &conditions.all).filter(|each| each.is_true());
        let reports: Vec<&str> = complaints.filter_map(|each| each.message.as_deref()).collect();
        if let Some(cause) = reports.iter().find_map(|report| self.denial_in(report, namespace, inside)) {
            self.blame(cause);
        }
        // The controller writes its conditions in its first pass, so only their absence speaks against it.
        let advice = if conditions.is_some_and(|conditions| conditions.all.is_empty()) {
            "It has written no condition yet. If that stays so, check that kube-controller-manager runs.".to_owned()
        } else {
            let probe = kubectl("extguard why", &namespace.id, &["--probe"]);
            format!("It retries about once a minute. To see whether its writes are refused: {probe}")
        };
        let cause = Cause::new(namespace, BlockReason::Working, "the namespace controller has yet to finish");
        let reports = reports.iter().map(|report| format!("It last reported: {report}"));
        self.blame(cause.in_time().noting(reports).advising([advice]));
    }

    pub(super) fn owners(&mut self, object: &'a Arc<Object>) {
        let cascade = self.cascade;
        let removal = cascade
            .get(&object.id)
            .filter(|removal| removal.deleted_by == DeletedBy::Background && object.deleted.is_none());
        // An owner that waits for its own dependent has a controller that deletes it, whether a pack says so or not.
        if let Some(owner) = removal.and_then(|removal| removal.parent)
            && !self.is_linked(&owner.id, &object.id)
        {
            self.wait(object, owner, "it is collected after its owner,", None);
        }
        if !cascade.is_in_foreground(object) {
            return;
        }
        let blocks = |dependent: &Object| {
            dependent.owners.iter().any(|owner| owner.uid == object.uid && owner.block_owner_deletion == Some(true))
        };
        let is_waiting =
            |other: &Object| other.deleted.is_some() && other.finalizers.iter().any(|name| name == FOREGROUND);
        for dependent in cascade.dependents(object).iter().filter(|dependent| blocks(dependent)) {
            let Some(removal) = cascade.get(&dependent.id) else { continue };
            // The collector opens a loop by itself as long as one member is not being deleted yet.
            let may_loop = match dependent.deleted {
                Some(_) => object.deleted.is_none() && is_waiting(dependent),
                None => {
                    removal.deleted_by == DeletedBy::Foreground
                        && removal.parent.is_none_or(|parent| parent.id != object.id)
                }
            };
            if !may_loop {
                self.wait(object, dependent, "its foreground deletion waits for its dependent", Some(Hold::Owner));
                self.recreated(object, dependent);
            }
        }
    }

    /// A Job keeps its finalizer on a pod until that has stopped. On a lost node, the finalizer is only a symptom.
    pub(super) fn is_tracked_on_lost_node(&self, pod: &Object) -> bool {
        if !pod.id.is(&kinds::POD) || !lost_nodes::waits_only_for_its_kubelet(pod) {
            return false;
        }
        self.view.find(&pod.id, Depth::SelectedFields);
        let running = Pod::of(pod).filter(|pod| !pod.is_finished());
        let Some(name) = running.and_then(|pod| pod.spec.node().cloned()) else { return false };
        let node = self.view.find(&kinds::NODE.object("", name), Depth::SelectedFields).found();
        node.is_some_and(|node| lost_nodes::down(node).is_some() || lost_nodes::is_fenced(node))
    }

    /// A pod goes when its kubelet confirms that it has stopped. Its `deletionTimestamp` is when that is due.
    pub(super) fn kubelet(&mut self, pod: &'a Arc<Object>) {
        if pod.id.is(&kinds::POD) && pod.deleted.is_some() && self.final_delete_is_refused(pod) {
            return;
        }
        let late = pod.deleted.is_some_and(|due| self.inputs.has_lasted(self.view.now.duration_since(due)));
        if !late || !pod.id.is(&kinds::POD) {
            return;
        }
        self.view.find(&pod.id, Depth::SelectedFields);
        let Some(name) = Pod::of(pod).and_then(|pod| pod.spec.node().cloned()) else { return };
        let node = kinds::NODE.object("", name);
        let presence = self.view.find(&node, Depth::SelectedFields);
        // The trial of a fence forgets the node's status, and runs no controller that would remove the pod.
        if presence.found().is_some_and(|node| lost_nodes::is_fenced(node) && !node.from_server) {
            return;
        }
        let state = match presence {
            Presence::Absent => Some("is gone"),
            Presence::Found(found) if Node::of(found).and_then(|node| node.is_ready()) == Some(false) => {
                Some("is not ready")
            }
            Presence::Found(_) | Presence::Unknown => None,
        };
        let reason = Clause::naming("its end is overdue, and must be confirmed by the kubelet of", &node);
        let advice = "Bring the node back, or make sure that it is off before you force the pod's deletion.";
        if lost_nodes::waits_only_for_its_kubelet(pod)
            && presence.found().is_some_and(|node| lost_nodes::down(node).is_some())
        {
            let cause = Cause::new(pod, BlockReason::NodeLost, reason).on(&node, Goal::RUNNING);
            return self.blame(cause.noting([format!("{node} is not ready")]).advising([advice.to_owned()]));
        }
        let cause = Cause::new(pod, BlockReason::Delayed, reason).on(&node, Goal::RUNNING).in_time();
        self.blame(match state {
            Some(state) => cause
                .noting([format!("{node} {state}")])
                .assuming(Assumption::of("node-stays-down", "it stays so"))
                .advising([advice.to_owned()]),
            None => cause,
        });
    }
}
