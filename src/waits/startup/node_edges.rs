//! What a pod needs of a new node: that its start-up taints are removed, and that its volumes' drivers run there.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::source::StartupSource;
use super::utilities::is_recognised;
use crate::graph::{Clause, EdgeId, EdgeKind, NodeId, Reason};
use crate::kinds::{NodeScheduling, Scheduling, Taint, Volume, Workload};
use crate::model::{Assumption, Depth, ObjectRef, Text, View, kinds};
use crate::packs::Packs;
use crate::packs::startup::StartupTaint;
use crate::waits::draft::Draft;
use crate::waits::subject::Subject;

const ATTACHED_AGAIN: Assumption = Assumption::of("attached-again", "the pod lands on a node that lacks the volume");
const SYSTEM_NAMESPACE: &str = "kube-system";

/// A taint that new nodes have, with the workloads that remove it.
struct Gate {
    taint: Taint,
    removers: Vec<Arc<Workload>>,
    /// `None` if every node has it now.
    doubt: Option<Assumption>,
}

#[derive(Default)]
struct Driver {
    plugins: Vec<Arc<Workload>>,
    attachers: Vec<Arc<Workload>>,
    /// Set if the plugins were recognised only by their names.
    doubt: Option<Assumption>,
}

pub struct NodeSetUp {
    gates: Vec<Gate>,
    drivers: BTreeMap<Text, Driver>,
}

impl NodeSetUp {
    pub fn read(view: &View, packs: &Packs, workloads: &[Arc<Workload>]) -> NodeSetUp {
        let nodes: Option<Vec<NodeScheduling>> =
            view.list(&kinds::NODE, "", Depth::SelectedFields).map(|node| NodeScheduling::of(node)).collect();
        let mut gates = Vec::new();
        if let Some(nodes) = nodes {
            gates.extend(packs.startup.taints.iter().filter_map(|known| gate(view, known, &nodes, workloads)));
        }
        NodeSetUp { gates, drivers: drivers(packs, workloads) }
    }
}

/// `None` if no new node is expected to have the taint, or if what removes it runs outside the cluster.
fn gate(view: &View, known: &StartupTaint, nodes: &[NodeScheduling], workloads: &[Arc<Workload>]) -> Option<Gate> {
    let is_it = |taint: &&Taint| taint.key == known.key.as_str() && taint.keeps_pods_off();
    let seen: Vec<&Taint> = nodes.iter().filter_map(|node| node.taints.iter().find(is_it)).collect();
    let taint = match seen.first() {
        Some(taint) => (*taint).clone(),
        None if known.on_every_new_node => {
            Taint { key: Text::from(&known.key), value: Text::of("true"), effect: Text::of("NoSchedule") }
        }
        None => return None,
    };
    let mut removers: Vec<Arc<Workload>> =
        workloads.iter().filter(|each| is_recognised(&known.removed_by, each)).cloned().collect();
    // A cluster that hosts control planes runs such controllers for other clusters, in other namespaces.
    removers.retain(|remover| match tolerates(view, remover, &taint) {
        Some(true) => !known.on_every_new_node || remover.id.namespace == SYSTEM_NAMESPACE || !seen.is_empty(),
        Some(false) => remover.id.namespace == SYSTEM_NAMESPACE && !seen.is_empty(),
        None => false,
    });
    let mut doubt = None;
    if seen.len() < nodes.len().max(1) {
        doubt = Some(Assumption::new(
            "tainted-again",
            format!("every node is new, and starts with the taint {}", taint.key),
        ));
    }
    if removers.is_empty() { None } else { Some(Gate { taint, removers, doubt }) }
}

/// `None` means unknown.
fn tolerates(view: &View, workload: &Workload, taint: &Taint) -> Option<bool> {
    let spec = Scheduling::of(view.snapshot.get(&workload.template_in)?)?;
    // A pod that names its node passes by the scheduler.
    Some(spec.tolerates(taint) || (!spec.node_name.is_empty() && taint.effect == "NoSchedule"))
}

fn drivers(packs: &Packs, workloads: &[Arc<Workload>]) -> BTreeMap<Text, Driver> {
    let mut drivers: BTreeMap<Text, Driver> = BTreeMap::new();
    let daemons: Vec<&Arc<Workload>> = workloads.iter().filter(|each| each.id.is(&kinds::DAEMON_SET)).collect();
    for daemon in &daemons {
        // By convention a node plugin keeps its socket in the kubelet's folder `plugins/DRIVER`.
        for path in daemon.pod.host_paths.iter().flatten() {
            if let Some((folder, name)) = path.trim_end_matches('/').rsplit_once('/')
                && folder.ends_with("/plugins")
            {
                drivers.entry(name.into()).or_default().plugins.push(Arc::clone(daemon));
            }
        }
    }
    for known in &packs.startup.csi_drivers {
        let named: Vec<Arc<Workload>> =
            daemons.iter().copied().filter(|each| is_recognised(&known.node_plugin, each)).cloned().collect();
        if !drivers.contains_key(known.name.as_str()) && !named.is_empty() {
            let doubt = Assumption::new("csi-plugin-by-name", format!("that is the node plugin of {}", known.name));
            drivers
                .insert(Text::from(&known.name), Driver { plugins: named, attachers: Vec::new(), doubt: Some(doubt) });
        }
        if let Some(driver) = drivers.get_mut(known.name.as_str()) {
            driver.attachers.extend(workloads.iter().filter(|each| is_recognised(&known.attacher, each)).cloned());
        }
    }
    drivers
}

/// Adds the waits of one pod at a cold start.
pub fn pod(source: &StartupSource, draft: &mut Draft, id: NodeId, workload: &Workload) {
    let (view, set_up) = (source.view, source.node_set_up());
    for gate in set_up.gates.iter().filter(|gate| tolerates(view, workload, &gate.taint) == Some(false)) {
        let clause = Clause::naming_part("its pods do not tolerate", "taint", &gate.taint.key);
        let untainted = Subject::Untainted { node: super::writes::any_node(view), key: gate.taint.key.clone() };
        let edge = draft.wait(id, EdgeKind::Required, untainted, Reason::new(clause).assuming_all(gate.doubt.clone()));
        mark(draft, edge);
    }
    if set_up.drivers.is_empty() {
        return;
    }
    let mut claims: Vec<String> = workload.pod.claims.iter().map(Text::to_string).collect();
    claims.extend(workload.claim_templates.iter().map(|template| format!("{template}-{}", workload.pod_name)));
    for claim in claims {
        let Some((_, volume)) = Volume::behind(view, &workload.id.namespace, &claim) else { continue };
        let Some((name, driver)) = volume.csi_driver.as_ref().and_then(|name| set_up.drivers.get_key_value(name))
        else {
            continue;
        };
        let id_of_driver: ObjectRef = kinds::CSI_DRIVER.object("", name);
        let reason =
            Reason::naming(format!("mounting claim {claim} needs"), &id_of_driver).assuming_all(driver.doubt.clone());
        let edge = draft.wait(id, EdgeKind::Required, Subject::VolumeDriver(name.clone()), reason);
        mark(draft, edge);
        for attacher in driver.attachers.iter().filter(|_| volume.attaches_to_one_node(view)) {
            let reason =
                Reason::naming(format!("attaching claim {claim} needs"), &attacher.id).assuming(ATTACHED_AGAIN);
            let edge = draft.wait(id, EdgeKind::Required, Subject::Workload(Arc::clone(attacher)), reason);
            mark(draft, edge);
        }
    }
}

/// The first release had no such edges.
fn mark(draft: &mut Draft, edge: EdgeId) {
    draft.waits.later_edges.insert(edge);
}

pub fn taint(source: &StartupSource, draft: &mut Draft, id: NodeId, key: &Text) {
    for gate in source.node_set_up().gates.iter().filter(|gate| gate.taint.key == *key) {
        // A drawing would leave out the only alternative's words, and these say who removes it.
        let kind = if gate.removers.len() > 1 { EdgeKind::AnyOf } else { EdgeKind::Required };
        for remover in &gate.removers {
            let reason = Reason::naming("that is removed by", &remover.id);
            draft.wait(id, kind, Subject::Workload(Arc::clone(remover)), reason);
        }
    }
}

pub fn driver(source: &StartupSource, draft: &mut Draft, id: NodeId, name: &Text) {
    for plugin in source.node_set_up().drivers.get(name).iter().flat_map(|driver| &driver.plugins) {
        let reason = Reason::naming("its node plugin is", &plugin.id);
        draft.wait(id, EdgeKind::AnyOf, Subject::Workload(Arc::clone(plugin)), reason);
    }
}
