//! Finds the controller of a CSI driver. Its socket is the only tie between a driver's name and its pods, so the
//! names of workloads and images have to tell.

use std::sync::Arc;

use super::attribution::{Attribution, Controller, account_of, all_workloads, condition_of};
use crate::kinds::Workload;
use crate::model::{Depth, GroupKind, Presence, View};

const CSI_DRIVER: GroupKind = GroupKind::of("storage.k8s.io", "CSIDriver");
/// The parts of a driver's name that do not tell it from others.
const COMMON_WORDS: [&str; 9] = ["com", "csi", "dev", "driver", "io", "k8s", "net", "org", "storage"];

/// Who runs `sidecar` for the driver of this name.
pub fn find(view: &View, driver: &str, sidecar: &str) -> Attribution {
    let name = format!("CSI driver {driver}");
    let words: Vec<&str> = driver.split('.').filter(|word| !COMMON_WORDS.contains(word)).collect();
    let Some(first_word) = words.first() else { return Attribution::External(name) };

    let mut candidates: Vec<(usize, Arc<Workload>)> = Vec::new();
    let mut has_traces = false;
    for workload in all_workloads(view).iter() {
        let images: Vec<&str> = workload.pod.images.iter().flatten().map(|image| program_of(image)).collect();
        let names = format!("{} {} {}", workload.id.namespace, workload.id.name, images.join(" "));
        if !names.contains("csi") || !names.contains(first_word) {
            continue;
        }
        has_traces = true;
        if images.iter().any(|image| image.contains("csi") && image.contains(sidecar)) {
            candidates.push((words.iter().filter(|word| names.contains(**word)).count(), Arc::clone(workload)));
        }
    }
    let registered = view.list(&CSI_DRIVER, "", Depth::Metadata).count();
    let registration = view.find(&CSI_DRIVER.object("", driver), Depth::Metadata);
    let Some(best) = candidates.iter().map(|(matches, _)| *matches).max() else {
        // Where the driver is registered, its controller may run in a managed control plane.
        if has_traces || !matches!(registration, Presence::Absent) {
            return Attribution::External(name);
        }
        let evidence = vec![format!("there is no CSIDriver {driver}, and no workload is named after it")];
        return Attribution::Unknown { name: Some(name), evidence };
    };
    let mut controllers: Vec<Controller> = Vec::new();
    for (_, workload) in candidates.iter().filter(|(matches, _)| *matches == best) {
        controllers.push(Controller {
            runner: Some(workload.id.clone()),
            account: account_of(workload),
            grants: Vec::new(),
            condition: condition_of(view, workload, false),
            evidence: vec![format!("{} runs a CSI {sidecar}, and is named after driver {driver}", workload.id)],
        });
    }
    controllers.sort_by_key(|controller| controller.condition);
    let is_only_driver = registered == 1 && registration.found().is_some();
    Attribution::Found { controllers, certain: is_only_driver }
}

/// `csi-attacher` of `registry.example.com/storage/csi-attacher:v4`.
pub fn program_of(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or(image);
    name.split([':', '@']).next().unwrap_or(name)
}
