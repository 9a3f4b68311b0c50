//! The workloads of a namespace or of the cluster, listed once and searched by their pods' labels.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::Workload;
use crate::model::{Depth, FEW, FastMap, GroupKind, LabelIndex, Labels, ObjectRef, Text, View, kinds};

/// Those scaled to zero are included. A Deployment stands for its ReplicaSets; a ReplicaSet of any other owner, such as
/// a rollout controller, stands for itself.
#[derive(Default)]
pub struct WorkloadList {
    pub all: Vec<Arc<Workload>>,
    /// The workloads of which only the metadata is held.
    unread: Vec<ObjectRef>,
    by_pod_label: OnceCell<LabelIndex>,
    /// Thousands of workloads may share one label, and each asks how many do.
    counts: RefCell<FastMap<(Text, Text), usize>>,
}

#[derive(Default)]
struct ByNamespace(RefCell<FastMap<Text, Rc<WorkloadList>>>);

/// The workloads in `namespace` (empty: everywhere). See [`WorkloadList`].
pub fn workloads(view: &View, namespace: &str) -> Vec<Arc<Workload>> {
    WorkloadList::of(view, namespace).all.clone()
}

impl WorkloadList {
    /// The empty namespace stands for all.
    pub fn of(view: &View, namespace: &str) -> Rc<WorkloadList> {
        let lists = view.derived(&Workload::KINDS, ByNamespace::default);
        let kept = lists.0.borrow().get(namespace).cloned();
        let list = kept.unwrap_or_else(|| {
            let list = Rc::new(WorkloadList::read(view, namespace));
            lists.0.borrow_mut().insert(namespace.into(), Rc::clone(&list));
            list
        });
        // Each caller notes the needs, since those of an earlier one may have been optional.
        for kind in &Workload::KINDS {
            view.ask_for_list(kind, namespace, depth_of(kind));
        }
        for id in &list.unread {
            view.find(id, Depth::SelectedFields);
        }
        list
    }

    fn read(view: &View, namespace: &str) -> WorkloadList {
        let mut list = WorkloadList::default();
        for kind in &Workload::KINDS {
            for object in view.snapshot.list(kind, namespace).filter(|object| object.deleted.is_none()) {
                if object.controller().is_none_or(|owner| *kind != kinds::REPLICA_SET || owner.kind != "Deployment") {
                    if object.depth < Depth::SelectedFields {
                        list.unread.push(object.id.clone());
                    }
                    list.all.extend(Workload::of(object));
                }
            }
        }
        list
    }

    /// Those whose pods a Service with this selector picks.
    pub fn selected_by(&self, selector: &Labels) -> Vec<Arc<Workload>> {
        // The value of a generated label is not known, or not the same for all pods.
        let written = selector.iter().filter(|(key, _)| !Workload::generates_label(key));
        let mut found = self.candidates(written.map(|(key, value)| (key.as_str(), value.as_str())));
        found.retain(|workload| workload.is_selected_by(selector));
        found.into_iter().cloned().collect()
    }

    /// How many have pods with this label.
    pub fn count_labelled(&self, key: &str, value: &str) -> usize {
        let has_label = |workload: &&Arc<Workload>| workload.pod_labels.get(key).is_some_and(|own| own == value);
        let count = || self.candidates([(key, value)]).into_iter().filter(has_label).count();
        *self.counts.borrow_mut().entry((key.into(), value.into())).or_insert_with(count)
    }

    /// At least those whose pods have all of these labels.
    fn candidates<'a>(&self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<&Arc<Workload>> {
        if self.all.len() > FEW
            && let Some(positions) = self.by_pod_label().with_rarest(labels)
        {
            return positions.iter().filter_map(|position| self.all.get(*position)).collect();
        }
        self.all.iter().collect()
    }

    fn by_pod_label(&self) -> &LabelIndex {
        self.by_pod_label.get_or_init(|| {
            let mut index = LabelIndex::default();
            for (position, workload) in self.all.iter().enumerate() {
                for (key, value) in &workload.pod_labels {
                    index.add(position, key, value);
                }
            }
            index
        })
    }
}

/// Most ReplicaSets belong to a Deployment, so their bodies are not listed.
fn depth_of(kind: &GroupKind) -> Depth {
    if *kind == kinds::REPLICA_SET { Depth::Metadata } else { Depth::SelectedFields }
}
