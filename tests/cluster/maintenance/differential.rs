//! The predictions of `whatif` for random pools, compared with real drains and real losses.
//!
//! `EXTGUARD_SEED=7` draws other pools, `EXTGUARD_CLUSTERS=120` more of them, and `EXTGUARD_ONLY=12,40` just those.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::pools::{DEDICATED, Maintenance, Mishap, Pool, generate};
use crate::differential::{create, numbers, seed};
use crate::lab::{Lab, Process, has_condition, is_ready, items, names, text, wait_until};

const POOLS: usize = 64;
/// The drains run while the lost nodes are not noticed yet, so a long grace costs little.
const NODE_GRACE: Duration = Duration::from_secs(45);
/// kubectl and the kubelet try again every five seconds. What has not moved in two rounds never will.
const AT_REST: Duration = Duration::from_secs(12);
/// How long an upgrade lets a pool's pods come to rest before it takes the next node.
const BETWEEN_NODES: Duration = Duration::from_secs(3);

/// One pool's maintenance, from its prediction to its end.
struct Trial {
    pool: Pool,
    nodes: Vec<String>,
    snapshot: String,
    prediction: Value,
    /// The kubectl commands that have yet to run, and the one that runs.
    commands: VecDeque<String>,
    running: Option<Process>,
    began: Instant,
    /// What kubectl said, if it gave up.
    failure: Option<String>,
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn whatif_predicts_real_drains_and_losses() {
    let lab = Lab::fleet(NODE_GRACE);
    let mut trials = install(&lab, draw(&lab));
    predict(&lab, &mut trials);
    let up_before = lab.workloads_up();
    maintain(&lab, &mut trials);
    let down: BTreeSet<String> = up_before.difference(&lab.workloads_up()).cloned().collect();

    let mut disagreements = Vec::new();
    for trial in &trials {
        let faults = trial.faults(&up_before, &down);
        if !faults.is_empty() {
            disagreements.push(trial.keep_evidence(&lab, &faults));
        }
    }
    let stuck = trials.iter().filter(|trial| trial.has_stuck(&down)).count();
    let unknown = trials.iter().filter(|trial| trial.prediction["finishes"] == "unknown").count();
    let drains = trials.iter().filter(|trial| trial.pool.maintenance != Maintenance::Lose).count();
    let at_risk: usize = trials.iter().map(|trial| items(&trial.prediction["atRisk"]).len()).sum();
    let summary = format!(
        "of {} pools, {stuck} stuck; of {drains} drains, {unknown} were unknown; of {} workloads, {} went down and \
         {at_risk} were at risk",
        trials.len(),
        up_before.len(),
        down.len()
    );
    eprintln!("{summary}");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    if trials.len() >= POOLS {
        assert!(stuck.min(trials.len() - stuck) * 3 >= trials.len(), "{summary}");
        assert!(unknown * 5 <= drains && at_risk * 5 <= up_before.len(), "{summary}");
    }
}

fn draw(lab: &Lab) -> Vec<Pool> {
    numbers(POOLS).into_iter().map(|number| generate(seed(), number, &lab.ca().bundle())).collect()
}

fn install(lab: &Lab, pools: Vec<Pool>) -> Vec<Trial> {
    for pool in &pools {
        pool.nodes.iter().for_each(|(name, labels)| lab.add_node(name, labels.clone()));
        pool.namespaces.iter().for_each(|namespace| create(lab, namespace));
    }
    lab.wait_for_nodes();
    for namespace in pools.iter().flat_map(|pool| &pool.namespaces) {
        let account = format!("/api/v1/namespaces/{}/serviceaccounts/default", text(&namespace["metadata"]["name"]));
        wait_until("a namespace has its account", || lab.exists(&account));
    }
    // Binding a claim can take 15 seconds. A pod that came first would seem to fit nowhere, and be placed later.
    let objects = pools.iter().flat_map(|pool| &pool.workloads);
    let (storage, others): (Vec<&Value>, Vec<&Value>) =
        objects.partition(|object| text(&object["kind"]).starts_with("PersistentVolume"));
    storage.into_iter().for_each(|object| create(lab, object));
    wait_until("every claim is bound", || {
        lab.list("/api/v1/persistentvolumeclaims").iter().all(|claim| claim["status"]["phase"] == "Bound")
    });
    others.into_iter().for_each(|object| create(lab, object));
    lab.settle();
    let pods = lab.list("/api/v1/pods");
    let trials: Vec<Trial> = pools.into_iter().map(|pool| Trial::prepare(lab, pool, &pods)).collect();
    trials.iter().flat_map(|trial| &trial.pool.guards).for_each(|object| create(lab, object));
    lab.settle();
    trials
}

/// Each pool is predicted from its part of one snapshot, which is far cheaper than reading the cluster each time.
fn predict(lab: &Lab, trials: &mut [Trial]) {
    let mut saved = lab.extguard("snapshot --timeout 3m").exits(0).json();
    let objects = saved["objects"].take();
    let pool_of = |entry: &Value| {
        let metadata = &entry["object"]["metadata"];
        let mut places = [&metadata["namespace"], &metadata["name"]].into_iter().map(text);
        places.find(|name| name.starts_with("pool")).and_then(|name| name.split('-').next()).map(str::to_owned)
    };
    let owners: Vec<Option<String>> = items(&objects).iter().map(pool_of).collect();
    for trial in trials.iter_mut() {
        let mut own = Vec::new();
        for (entry, owner) in items(&objects).iter().zip(&owners) {
            if owner.as_ref().is_none_or(|owner| *owner == trial.pool.name) {
                own.push(entry.clone());
            }
        }
        saved["objects"] = own.into();
        trial.snapshot = lab.write(&format!("{}.json", trial.pool.name), saved.to_string());
        trial.prediction = whatif(lab, &format!("{} -f {}", trial.question(), trial.snapshot));
    }
    for trial in trials.iter().take(2) {
        let live = whatif(lab, &format!("{} --timeout 3m", trial.question()));
        for field in ["finishes", "down", "atRisk"] {
            assert_eq!(live[field], trial.prediction[field], "{field} of `{}`, live and saved", trial.question());
        }
    }
}

fn whatif(lab: &Lab, question: &str) -> Value {
    let run = lab.extguard(format!("{question} -o json"));
    assert!(matches!(run.code, 0 | 1 | 3), "{run}");
    run.json()
}

/// Runs every maintenance at once, until nothing moves any more.
fn maintain(lab: &Lab, trials: &mut [Trial]) {
    let mut lost: BTreeSet<String> = BTreeSet::new();
    for trial in trials.iter().filter(|trial| trial.pool.maintenance == Maintenance::Lose) {
        lost.extend(trial.nodes.iter().cloned());
    }
    lost.iter().for_each(|node| lab.lose_node(node));
    let mut is_noticed = false;
    let mut last_step = Instant::now();
    wait_until("every pool is at rest", || {
        for trial in trials.iter_mut() {
            if trial.advance(lab) {
                last_step = Instant::now();
            }
        }
        if !is_noticed {
            is_noticed = lost.iter().all(|node| is_unreachable(&lab.get(&format!("/api/v1/nodes/{node}"))));
            last_step = Instant::now();
        }
        lab.quiet_for("").min(last_step.elapsed()) > AT_REST + BETWEEN_NODES
    });
    for node in lab.list("/api/v1/nodes") {
        let name = text(&node["metadata"]["name"]);
        assert!(
            lost.contains(name) || has_condition(&node, "Ready", "True"),
            "the machine was too slow to keep {name}"
        );
    }
}

fn is_unreachable(node: &Value) -> bool {
    items(&node["spec"]["taints"]).iter().any(|taint| taint["effect"] == "NoExecute")
}

impl Trial {
    /// Chooses the nodes with the most pods, and brings the pool's mishaps about.
    fn prepare(lab: &Lab, pool: Pool, pods: &[Value]) -> Trial {
        let pods_on = |node: &str| pods.iter().filter(|pod| pod["spec"]["nodeName"] == node).collect::<Vec<_>>();
        let mut nodes: Vec<String> = pool.nodes.iter().map(|(name, _)| name.clone()).collect();
        nodes.sort_by_key(|node| Reverse(pods_on(node).len()));
        let others = nodes.split_off(pool.taken);
        nodes.sort();
        let ready_pod = |app: &str| {
            let mut candidates = nodes.iter().chain(&others).flat_map(|node| pods_on(node));
            let pod = candidates.find(|pod| pod["metadata"]["labels"]["app"] == app && is_ready(pod))?;
            Some(format!("/api/v1/namespaces/{}/pods/{}", pool.name, text(&pod["metadata"]["name"])))
        };
        let spare = others.last().map(|node| format!("/api/v1/nodes/{node}"));
        for mishap in &pool.mishaps {
            let (path, patch) = match mishap {
                Mishap::Taint => {
                    (spare.clone(), json!({"spec": {"taints": [{"key": DEDICATED, "effect": "NoSchedule"}]}}))
                }
                Mishap::Cordon => (spare.clone(), json!({"spec": {"unschedulable": true}})),
                Mishap::Unready(app) => (
                    ready_pod(app).map(|path| path + "/status"),
                    json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}),
                ),
                Mishap::Finalizer(app) => (ready_pod(app), json!({"metadata": {"finalizers": ["example.com/keep"]}})),
            };
            if let Some(path) = path {
                lab.patch(&path, &patch);
            }
        }
        let drain = |nodes: &str| format!("drain {nodes} --ignore-daemonsets --delete-emptydir-data");
        let commands: VecDeque<String> = match pool.maintenance {
            Maintenance::Drain if nodes.len() == 1 => [drain(&nodes[0])].into(),
            // What kubectl does with several nodes, in steps, so that no timeout has to end a drain that hangs.
            Maintenance::Drain => {
                let cordon = format!("cordon {}", nodes.join(" "));
                [cordon].into_iter().chain(nodes.iter().map(|node| drain(node))).collect()
            }
            Maintenance::OneByOne => nodes.iter().map(|node| drain(node)).collect(),
            Maintenance::Replace => nodes.iter().flat_map(|node| [drain(node), format!("uncordon {node}")]).collect(),
            Maintenance::Lose => VecDeque::new(),
        };
        Trial {
            pool,
            nodes,
            snapshot: String::new(),
            prediction: Value::Null,
            commands,
            running: None,
            began: Instant::now(),
            failure: None,
        }
    }

    fn question(&self) -> String {
        let nodes = self.nodes.join(" ");
        match self.pool.maintenance {
            Maintenance::Drain => format!("whatif drain {nodes}"),
            Maintenance::OneByOne => format!("whatif drain {nodes} --one-by-one"),
            Maintenance::Replace => format!("whatif drain {nodes} --one-by-one --replace"),
            Maintenance::Lose => format!("whatif lose {nodes}"),
        }
    }

    /// Returns whether a command has begun or ended.
    fn advance(&mut self, lab: &Lab) -> bool {
        // After a node that fails or times out, kubectl goes on with the next, and an upgrade does not.
        let goes_on = self.pool.maintenance == Maintenance::Drain && !self.commands.is_empty();
        // While other pools keep the server busy, a drain that does nothing may only be slow.
        let has_hung = goes_on && self.began.elapsed().min(lab.quiet_for("")) > AT_REST;
        if let Some(mut ended) = self.running.take_if(|process| has_hung || !process.is_running()) {
            let run = if ended.is_running() { ended.kill() } else { ended.wait() };
            if run.code != 0 {
                self.failure = Some(run.stderr);
                if !goes_on {
                    self.commands.clear();
                }
            }
            return true;
        }
        if self.running.is_some() || lab.quiet_for(&self.pool.name) < BETWEEN_NODES {
            return false;
        }
        self.running = self.commands.pop_front().map(|command| Process::spawn(lab.tool_command("kubectl", command)));
        self.began = Instant::now();
        self.running.is_some()
    }

    fn has_finished(&self) -> bool {
        self.running.is_none() && self.failure.is_none()
    }

    /// A drain sticks if it does not finish, and a loss if something stays down.
    fn has_stuck(&self, down: &BTreeSet<String>) -> bool {
        let is_loss = self.pool.maintenance == Maintenance::Lose;
        !self.has_finished() || (is_loss && down.iter().any(|workload| self.owns(workload)))
    }

    fn owns(&self, workload: &str) -> bool {
        workload.contains(&format!("/{}", self.pool.name))
    }

    fn faults(&self, up_before: &BTreeSet<String>, down: &BTreeSet<String>) -> Vec<String> {
        let mut faults = Vec::new();
        match (text(&self.prediction["finishes"]), self.has_finished()) {
            ("yes", false) => faults.push("it was to finish, and did not".to_owned()),
            ("no", true) => faults.push("it was not to finish, and did".to_owned()),
            _ => {}
        }
        let (foreseen, at_risk) = (names(&self.prediction["down"]), names(&self.prediction["atRisk"]));
        // A Job is not expected to run all the time.
        for workload in up_before.iter().filter(|each| self.owns(each) && !each.starts_with("job/")) {
            match (foreseen.contains(workload), down.contains(workload)) {
                (true, false) => faults.push(format!("{workload} was to be down, and is up")),
                (false, true) if !at_risk.contains(workload) => faults.push(format!("{workload} is down unforeseen")),
                _ => {}
            }
        }
        faults
    }

    /// Saves the snapshot, and what came of it, where they outlast the lab. Returns a line that says so.
    fn keep_evidence(&self, lab: &Lab, faults: &[String]) -> String {
        let snapshot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed{}-{}.json", seed(), self.pool.name));
        fs::copy(&self.snapshot, &snapshot).unwrap();
        let mut outcome = self.failure.clone().or(self.running.as_ref().map(Process::stderr)).unwrap_or_default();
        for namespace in &self.pool.namespaces {
            outcome += &lab.kubectl(["get", "pods", "-o", "wide", "-n", text(&namespace["metadata"]["name"])]).stdout;
        }
        fs::write(snapshot.with_extension("txt"), outcome).unwrap();
        format!("{} -f {}: {}", self.question(), snapshot.display(), faults.join("; "))
    }
}
