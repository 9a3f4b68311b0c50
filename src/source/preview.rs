//! Makes the change that `--with` and `--without` describe on a snapshot, and notes the outages that it would cause.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::time::Instant;

use super::{Source, files, lock, overlay};
use crate::kinds::{Service, Workload, backing_workloads, is_made_by};
use crate::model::{Catalog, Depth, GroupKind, Json, Labels, Need, Object, ObjectRef, Snapshot, Text, View, kinds};
use crate::waits::Inputs;
use crate::waits::deletion::taken_along;

impl Source {
    pub(super) async fn preview(&self, snapshot: &mut Snapshot) {
        let catalog = Arc::make_mut(&mut snapshot.catalog);
        let namespace = self.release.as_ref().map_or(self.default_namespace(), |release| &release.namespace);
        let manifests = files::settle(self.overlay.clone(), catalog, namespace);
        // All that the change is merged with or takes along is fetched first, since nothing replaces the result later.
        let ids = manifests.iter().map(|manifest| &manifest.id);
        let may_exist =
            ids.filter(|id| snapshot.get(id).is_some() || !snapshot.covers(&id.group_kind(), &id.namespace));
        let needs = may_exist.map(|id| Need::Object { id: id.clone(), depth: Depth::Whole }).collect();
        let started = Instant::now();
        self.meet(needs, snapshot, started).await;
        *lock(&self.waited) += started.elapsed();
        let withdrawn: BTreeSet<ObjectRef> =
            self.analyse(snapshot, |view| taken_along(&Inputs::new(view, self.intake.packs()), &self.without)).await;
        let changed = manifests.iter().map(|manifest| &manifest.id).chain(&withdrawn);
        let namespaces: BTreeSet<Text> = changed
            .filter(|id| can_empty_a_service(id) && snapshot.get(id).is_some())
            .map(|id| id.namespace.clone())
            .collect();
        let served = self.analyse(snapshot, |view| services_with_pods(view, &namespaces)).await;

        for id in &withdrawn {
            snapshot.remove(id);
        }
        snapshot.withdrawn = Arc::new(withdrawn);
        let may_bring_pods: BTreeSet<Text> = manifests
            .iter()
            .filter(|manifest| is_new_custom_workload(snapshot, manifest))
            .map(|manifest| manifest.id.namespace.clone())
            .collect();
        overlay::lay(manifests, self.release.as_ref(), snapshot);

        let still_served = self.analyse(snapshot, |view| services_with_pods(view, &namespaces)).await;
        for id in served.difference(&still_served).filter(|id| !may_bring_pods.contains(&id.namespace)) {
            snapshot.emptied_services.insert(id.clone());
        }
        // A saved preview may be previewed again, with the change that mends it.
        snapshot.emptied_services.retain(|id| !still_served.contains(id));
    }
}

fn can_empty_a_service(id: &ObjectRef) -> bool {
    id.is(&kinds::SERVICE) || id.is(&kinds::POD) || Workload::KINDS.iter().any(|kind| id.is(kind))
}

/// Such as a rollout that takes over from a Deployment. Which pods it would make cannot be told.
fn is_new_custom_workload(snapshot: &Snapshot, manifest: &Object) -> bool {
    let is_custom = Catalog::builtin().get(&manifest.id.group_kind()).is_none();
    let makes_pods = ["spec.replicas", "spec.template"].iter().any(|path| !manifest.json().at(path).is_null());
    is_custom && makes_pods && snapshot.get(&manifest.id).is_none()
}

/// The Services in these namespaces that are not known to be left without a pod once controllers have done their work.
fn services_with_pods(view: &View, namespaces: &BTreeSet<Text>) -> BTreeSet<ObjectRef> {
    let mut served: BTreeSet<ObjectRef> = BTreeSet::new();
    for namespace in namespaces {
        for object in view.list(&kinds::SERVICE, namespace, Depth::SelectedFields) {
            if Service::of(object).is_none_or(|service| has_pods(view, &service)) {
                served.insert(object.id.clone());
            }
        }
    }
    served
}

fn has_pods(view: &View, service: &Service) -> bool {
    let (namespace, selector) = (&service.id.namespace, &service.selector);
    if selector.is_empty() || backing_workloads(view, service).iter().any(|workload| workload.replicas > 0) {
        return true;
    }
    let mut pods = view.list(&kinds::POD, namespace, Depth::Metadata).filter(|pod| pod.deleted.is_none());
    let is_selected = |pod: &Object| selector.iter().all(|(key, value)| pod.label(key) == Some(value));
    let is_unread = view.is_of_cluster() && !view.snapshot.covers(&kinds::POD, namespace);
    is_unread || pods.any(|pod| is_selected(pod) && !is_given_up(view, pod, selector))
}

/// Whether the pod's workload is scaled to zero, or is to replace it with one that the selector does not pick.
fn is_given_up(view: &View, pod: &Object, selector: &Labels) -> bool {
    let all_kinds: &[GroupKind] = &Workload::KINDS;
    let mut objects = all_kinds.iter().flat_map(|kind| view.snapshot.list(kind, &pod.id.namespace));
    objects.any(|object| {
        let Some(workload) = Workload::of(object).filter(|_| is_made_by(pod, object)) else { return false };
        let before = object.replaces.as_deref().and_then(Workload::of);
        let was_selected = before.is_some_and(|before| before.is_selected_by(selector));
        workload.replicas == 0 || (was_selected && !workload.is_selected_by(selector))
    })
}
