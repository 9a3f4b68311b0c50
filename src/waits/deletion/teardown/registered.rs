//! The webhook configurations that a doomed program has registered at run time. Its manifests do not name them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use crate::admission::Webhooks;
use crate::admission::programs::Installed;
use crate::model::{Depth, Object, ObjectRef, Origin, View, kinds};
use crate::packs::Packs;
use crate::waits::deletion::cascade::Cascade;
use crate::waits::deletion::dependent::Dependent;

/// A configuration that goes with the manifests of its program.
#[derive(Clone, Debug, Serialize)]
pub struct Registered {
    pub object: ObjectRef,
    /// What the program is called.
    pub by: String,
}

/// Configurations that files do not show, and that the cluster will have.
#[derive(Clone, Debug, Serialize)]
pub struct Expected {
    pub by: String,
    pub workload: ObjectRef,
    pub configurations: BTreeSet<String>,
}

/// Those that stay behind with nothing to call. `is_in_manifests` tells the workloads that a manifest names: whoever
/// deletes a program's manifests means the whole program, and whoever names one workload may not.
pub fn left_behind<'a>(
    view: &View<'a>,
    packs: &'a Packs,
    cascade: &Cascade,
    precedences: &[Dependent],
    is_in_manifests: impl Fn(&ObjectRef) -> bool,
) -> Vec<(&'a Arc<Object>, Registered)> {
    let webhooks = Webhooks::of(view);
    let mut found = Vec::new();
    for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
        for object in view.snapshot.list(&kind, "").filter(|object| !cascade.contains(&object.id)) {
            let loses_all_backends = precedences.iter().any(|each| each.object == object.id && each.webhook.is_none());
            let is_empty =
                object.depth > Depth::Metadata && webhooks.all.iter().all(|webhook| webhook.configuration != object.id);
            if !loses_all_backends && !is_empty {
                continue;
            }
            let Some(Installed { program, workloads }) = Installed::behind(view, packs, &object.id) else { continue };
            if program.registers && !workloads.is_empty() && workloads.iter().all(|each| is_in_manifests(&each.id)) {
                found.push((object, Registered { object: object.id.clone(), by: program.by.name.clone() }));
            }
        }
    }
    found
}

pub fn expected(view: &View, packs: &Packs, cascade: &Cascade) -> Vec<Expected> {
    let snapshot = view.snapshot;
    let mut seen: BTreeSet<&str> = BTreeSet::new();
    for kind in [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS] {
        seen.extend(snapshot.list(&kind, "").map(|object| object.id.name.as_str()));
    }
    let mut expected = Vec::new();
    for workload in cascade.all.iter().map(|removal| removal.object) {
        let is_workload =
            [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET].iter().any(|it| workload.id.is(it));
        let is_unseen = snapshot.coverage.origin == Origin::Files || !(workload.from_server || view.is_of_cluster());
        if !is_workload || !is_unseen {
            continue;
        }
        let mut by_program: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
        for program in packs.webhooks.programs.iter().filter(|each| each.registers && each.by.runs_as(workload)) {
            for name in program.configurations.names.iter().filter(|name| !seen.contains(name.as_str())) {
                by_program.entry(&program.by.name).or_default().insert(name.clone());
            }
        }
        for (by, configurations) in by_program {
            expected.push(Expected { by: by.clone(), workload: workload.id.clone(), configurations });
        }
    }
    expected
}
