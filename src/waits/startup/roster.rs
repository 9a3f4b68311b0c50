//! The workloads that want pods, and those among them that others take for granted.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::images::registry_of;
use super::services::wants_pods;
use super::utilities;
use crate::kinds::{Workload, WorkloadList, workloads};
use crate::model::{FastMap, GroupKind, ObjectRef, Text, View, kinds};
use crate::packs::Packs;
use crate::packs::startup::Utility;

pub struct Roster {
    pub workloads: Vec<Arc<Workload>>,
    pub providers: BTreeMap<Utility, Vec<Arc<Workload>>>,
    positions: OnceCell<FastMap<ObjectRef, usize>>,
    registries: OnceCell<BTreeSet<Text>>,
}

impl Roster {
    /// What it is made from.
    pub fn kinds() -> Vec<GroupKind> {
        [&Workload::KINDS[..], &[kinds::NODE]].concat()
    }

    pub fn of(view: &View, packs: &Packs) -> Rc<Roster> {
        view.derived(&Roster::kinds(), || {
            let mut workloads = workloads(view, "");
            workloads.retain(|workload| wants_pods(view, workload));
            Roster {
                providers: utilities::providers(packs, &workloads),
                workloads,
                positions: OnceCell::new(),
                registries: OnceCell::new(),
            }
        })
    }

    /// Those that the workloads' templates name.
    pub fn registries(&self) -> &BTreeSet<Text> {
        self.registries.get_or_init(|| {
            let images = self.workloads.iter().flat_map(|workload| workload.pod.images.iter().flatten());
            images.map(|image| registry_of(image).into()).collect()
        })
    }

    /// The workloads that are among these objects, or in these namespaces, in the roster's order.
    pub fn around(
        &self,
        view: &View,
        objects: &BTreeSet<ObjectRef>,
        namespaces: &BTreeSet<Text>,
    ) -> Vec<Arc<Workload>> {
        let positions = self.positions.get_or_init(|| {
            self.workloads.iter().enumerate().map(|(position, workload)| (workload.id.clone(), position)).collect()
        });
        let mut found: BTreeSet<usize> = objects.iter().filter_map(|id| positions.get(id)).copied().collect();
        for namespace in namespaces {
            found.extend(WorkloadList::of(view, namespace).all.iter().filter_map(|each| positions.get(&each.id)));
        }
        found.into_iter().filter_map(|position| self.workloads.get(position)).cloned().collect()
    }
}
