//! The benchmark that `tests/benchmark-operator` runs: resident memory over 100,000 changes on the real API server.

use std::{env, fs, thread};

use serde_json::json;

use super::replica::{Installed, Replica};
use crate::lab::{Lab, wait_until};

const OBJECTS: usize = 2_000;
const STEPS: usize = 10;
const CHANGES_PER_STEP: usize = 10_000;
const WRITERS: usize = 8;
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[test]
#[ignore = "a benchmark: use tests/benchmark-operator"]
fn over_100_000_changes() {
    let program = env::var_os("EXTGUARD_BENCHMARK").expect("tests/benchmark-operator names the program");
    let lab = Lab::api_only();
    let installed = Installed::with(&lab, "--resync 1m");
    let template = installed.command(&installed.kubeconfig, "");
    let mut command = std::process::Command::new(program);
    command.args(template.get_args()).env_clear().env("KUBECONFIG", &installed.kubeconfig).current_dir(lab.dir());
    let replica = Replica::spawn(command).ready();
    in_parallel(OBJECTS, |slot| create(&lab, slot, 0));

    println!("changes  watch events  analyses  objects  resident MiB  of the first");
    let mut first = None;
    for step in 0..STEPS {
        let analyses = replica.metric("analyses_total");
        in_parallel(OBJECTS, |slot| change(&lab, slot, step));
        wait_until("it has analysed the changes", || replica.metric("analyses_total") > analyses);
        let resident = resident_mib(&replica);
        let [events, analyses, objects] =
            ["watch_events_total", "analyses_total", "objects"].map(|name| replica.metric(name).unwrap());
        let (changes, ratio) = ((step + 1) * CHANGES_PER_STEP, resident / *first.get_or_insert(resident));
        println!("{changes:7}  {events:12}  {analyses:8}  {objects:7}  {resident:12.1}  {ratio:12.2}");
    }
    let followed = replica.metric("watch_events_total").unwrap() as usize;
    assert!(followed > STEPS * CHANGES_PER_STEP * 9 / 10, "the watch must carry the changes, and not the lists");
}

/// Five changes: three updates with values never seen before, and the object's replacement by one of a new name.
fn change(lab: &Lab, slot: usize, step: usize) {
    let path = format!("{CONFIG_MAPS}/churn-{slot}-{step}");
    for turn in 0..CHANGES_PER_STEP / OBJECTS - 2 {
        let fresh = json!({"turn": format!("{slot}-{step}-{turn}")});
        lab.patch(&path, &json!({"metadata": {"labels": fresh, "annotations": fresh}, "data": fresh}));
    }
    lab.delete(&path);
    create(lab, slot, step + 1);
}

fn create(lab: &Lab, slot: usize, step: usize) {
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": format!("churn-{slot}-{step}")}}));
}

fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let work = &work;
            scope.spawn(move || (writer..count).step_by(WRITERS).for_each(work));
        }
    });
}

fn resident_mib(replica: &Replica) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", replica.process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}
