//! The workloads that other pods take for granted: the pod network, the Service proxy, DNS, and the
//! control plane's tunnel.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::kinds::{Workload, WorkloadList};
use crate::model::{Labels, ObjectRef, View, kinds};
use crate::packs::startup::{Infrastructure, Utility, WorkloadSigns};
use crate::packs::{Packs, matches_pattern};

/// The providers of each utility. Only the best evidence counts, since other things look alike: a DNS server that
/// serves another cluster, or an add-on that mounts the CNI's folders.
pub fn providers(packs: &Packs, workloads: &[Arc<Workload>]) -> BTreeMap<Utility, Vec<Arc<Workload>>> {
    let mut best: BTreeMap<Utility, (u8, Vec<Arc<Workload>>)> = BTreeMap::new();
    for signs in &packs.startup.infrastructure {
        for workload in workloads {
            let Some(strength) = evidence(signs, workload) else { continue };
            let (strongest, found) = best.entry(signs.provides).or_default();
            if strength > *strongest {
                (*strongest, *found) = (strength, Vec::new());
            }
            if strength == *strongest && !found.iter().any(|each| each.id == workload.id) {
                found.push(workload.clone());
            }
        }
    }
    best.into_iter().map(|(utility, (_, found))| (utility, found)).collect()
}

/// The workloads that provide any utility.
pub fn utility_providers(view: &View, packs: &Packs) -> Vec<ObjectRef> {
    struct Providers(Vec<ObjectRef>);
    let workloads = WorkloadList::of(view, "");
    let find = || Providers(providers(packs, &workloads.all).values().flatten().map(|each| each.id.clone()).collect());
    view.derived(&Workload::KINDS, find).0.clone()
}

pub fn is_recognised(signs: &WorkloadSigns, workload: &Workload) -> bool {
    is_named(&signs.names, &signs.pod_labels, workload)
}

fn is_named(names: &[String], pod_labels: &[Labels], workload: &Workload) -> bool {
    names.iter().any(|pattern| matches_pattern(pattern, &workload.id.name))
        || pod_labels.iter().any(|labels| workload.is_selected_by(labels))
}

fn evidence(signs: &Infrastructure, workload: &Workload) -> Option<u8> {
    let could_provide = match signs.provides {
        Utility::PodNetwork | Utility::ServiceProxy => workload.id.is(&kinds::DAEMON_SET),
        // A cluster that hosts control planes runs their agents in other namespaces.
        Utility::ControlPlaneTunnel => workload.id.namespace == "kube-system",
        Utility::Dns => true,
    };
    if !could_provide {
        return None;
    }
    if is_named(&signs.names, &signs.pod_labels, workload) {
        return Some(if workload.id.namespace == "kube-system" { 3 } else { 2 });
    }
    // A chained plugin mounts the same folders, and is itself on the network that it adds to.
    if !workload.pod.host_network {
        return None;
    }
    let mounted =
        |path: &String| workload.pod.host_paths.iter().flatten().any(|each| each.trim_end_matches('/') == path);
    signs.host_paths.iter().any(mounted).then_some(1)
}
