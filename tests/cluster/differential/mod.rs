//! Predictions for random clusters, compared with real cold starts.
//!
//! `EXTGUARD_SEED=7` draws other clusters, and `EXTGUARD_ONLY=12,40` installs just those, to study a disagreement.

mod controllers;
pub mod dice;
mod generator;
mod namespaces;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::{Call, Lab, Options, Process, Run, items, names, text};
use generator::{Cluster, Site, generate};

/// Each costs about three seconds of CPU time. The nightly run sets `EXTGUARD_CLUSTERS` to draw more.
const CLUSTERS: usize = 36;
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn coldstart_predicts_what_stays_down_and_fix_brings_it_back() {
    let lab = Lab::with(Options { garbage_collector: false, ..Options::default() });
    let clusters = draw(&lab);
    install(&lab, &clusters);
    let (policies, intercepted) = (failure_policies(&lab), restart_tenants(&lab, &clusters));

    let before = predict(&lab);
    let down = lab.cold_start();
    assert_both_outcomes_are_common(&clusters, &down);
    assert_predicted("before the cold start", &clusters, &before, &down);
    assert_predicted("after the cold start", &clusters, &predict(&lab), &down);

    let fix = fix_everything(&lab);
    let after = predict(&lab);
    let down = lab.cold_start();
    let stuck: Vec<_> = clusters.iter().filter(|each| !each.has_dead_end && !part(each, &down).is_empty()).collect();
    if let Some(first) = stuck.first() {
        panic!(
            "{} clusters are still stuck, among them {:?}\n{}\n{fix}",
            stuck.len(),
            part(first, &down),
            manifests(first)
        );
    }
    assert_predicted("after fixing", &clusters, &after, &down);
    assert_policies_are_kept(&policies, &failure_policies(&lab));
    let recovered: Vec<_> = clusters.iter().filter(|cluster| part(cluster, &down).is_empty()).collect();
    // During a cold start, a pod can be back before a fail-open webhook is.
    let earlier_calls = calls(&lab, &clusters);
    restart_tenants(&lab, &clusters);
    assert_still_intercepted(&recovered, &intercepted, &earlier_calls, &calls(&lab, &clusters));
}

pub fn seed() -> u64 {
    env::var("EXTGUARD_SEED").map_or(1, |seed| seed.parse().expect("EXTGUARD_SEED is a number"))
}

/// The numbers of the cases to draw.
pub fn numbers(by_default: usize) -> Vec<usize> {
    let count = env::var("EXTGUARD_CLUSTERS").map_or(by_default, |n| n.parse().expect("EXTGUARD_CLUSTERS is a number"));
    match env::var("EXTGUARD_ONLY") {
        Ok(list) => list.split(',').map(|number| number.parse().expect("EXTGUARD_ONLY lists numbers")).collect(),
        Err(_) => (0..count).collect(),
    }
}

fn draw(lab: &Lab) -> Vec<Cluster> {
    let site = Site { ca_bundle: lab.ca().bundle(), service_range: lab.service_range(), node_address: lab.address() };
    numbers(CLUSTERS).into_iter().map(|number| generate(seed(), number, &site)).collect()
}

/// Brings every cluster up healthy, the way that real ones grow into a cycle: the webhooks come last.
fn install(lab: &Lab, clusters: &[Cluster]) {
    let create_all =
        |part: fn(&Cluster) -> &Vec<Value>| clusters.iter().flat_map(part).for_each(|each| create(lab, each));
    create_all(|cluster| &cluster.namespaces);
    create_all(|cluster| &cluster.accounts);
    create_all(|cluster| &cluster.workloads);
    assert_eq!(lab.settle(), [""; 0], "without webhooks and registries, everything starts");
    create_all(|cluster| &cluster.routes);
    lab.settle();
    create_all(|cluster| &cluster.webhook_configurations);
}

pub fn create(lab: &Lab, object: &Value) {
    let (version, metadata) = (text(&object["apiVersion"]), &object["metadata"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let scope = metadata["namespace"].as_str().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    let kind = text(&object["kind"]).to_lowercase();
    let collection = format!("/{root}/{version}{scope}/{kind}{}", if kind.ends_with('s') { "es" } else { "s" });
    lab.create(&collection, object);
    if object["status"]["loadBalancer"].is_object() {
        lab.patch(&format!("{collection}/{}/status", text(&metadata["name"])), &json!({"status": object["status"]}));
    }
}

/// With the patience that an unoptimised build needs for so many deadlocks, on a busy machine.
fn extguard(lab: &Lab, args: &str) -> Run {
    Process::spawn(lab.command(format!("{args} --timeout 10m"))).wait_within(Duration::from_secs(1200))
}

/// Runs `fix --all`, then names the cycles that it left for a decision. Returns the transcripts.
fn fix_everything(lab: &Lab) -> String {
    let mut transcripts = String::new();
    let mut fix = |what: &str| {
        // It exits 1 for the dead ends, which it must leave alone. The cold start that follows shows the effect.
        let run = extguard(lab, &format!("fix {what} --yes --wait=0"));
        assert!(matches!(run.code, 0 | 1), "{run}");
        transcripts += &run.to_string();
    };
    fix("--all");
    let mut cycles = extguard(lab, "check -o json").findings("cold-start-cycle");
    cycles.retain(|cycle| cycle["severity"] == "error" && cycle["fixes"][0]["cures"] == true);
    for cycle in &cycles {
        // An edge has evidence when it leads to a Service through a host name or an address.
        let rests_on_a_host = items(&cycle["chain"]).iter().any(|edge| !items(&edge["evidence"]).is_empty());
        assert!(rests_on_a_host, "`fix --all` left a cycle that no tenant could have made up: {cycle:#}");
    }
    eprintln!("{} cycles needed their id", cycles.len());
    if !cycles.is_empty() {
        fix(&cycles.iter().map(|cycle| text(&cycle["id"])).collect::<Vec<_>>().join(" "));
        fix("--all");
    }
    transcripts
}

fn predict(lab: &Lab) -> Value {
    let run = extguard(lab, "coldstart -o json");
    assert!(matches!(run.code, 0 | 1), "{run}");
    run.json()
}

/// Those of the workloads that belong to a cluster.
fn part<'a>(cluster: &Cluster, workloads: &'a [String]) -> Vec<&'a String> {
    workloads.iter().filter(|workload| cluster.holds(workload)).collect()
}

fn assert_both_outcomes_are_common(clusters: &[Cluster], down: &[String]) {
    let recovered = clusters.iter().filter(|cluster| part(cluster, down).is_empty()).count();
    let deadlocked = clusters.iter().filter(|each| !each.has_dead_end && !part(each, down).is_empty()).count();
    let summary = format!("of {} clusters, {deadlocked} deadlocked and {recovered} recovered", clusters.len());
    eprintln!("{summary}; {} workloads stayed down", down.len());
    assert!(clusters.len() < CLUSTERS || deadlocked.min(recovered) * 3 >= clusters.len(), "{summary}");
}

fn assert_predicted(when: &str, clusters: &[Cluster], prediction: &Value, down: &[String]) {
    let (blocked, at_risk) = (names(&prediction["blocked"]), names(&prediction["atRisk"]));
    let wrong: Vec<_> = clusters.iter().filter(|cluster| part(cluster, &blocked) != part(cluster, down)).collect();
    for cluster in &wrong {
        eprintln!("# {} stayed down: {:?}", cluster.name, part(cluster, down));
        eprintln!("# {} blocked:     {:?}", cluster.name, part(cluster, &blocked));
        eprintln!("# {} at risk:     {:?}", cluster.name, part(cluster, &at_risk));
        eprintln!("{}", manifests(cluster));
    }
    let wrong: Vec<_> = wrong.iter().map(|cluster| &cluster.name).collect();
    assert!(blocked == down, "the prediction {when} is wrong for {wrong:?}");
}

fn manifests(cluster: &Cluster) -> String {
    let bundles = cluster.webhook_configurations.iter().map(|each| &each["webhooks"][0]["clientConfig"]["caBundle"]);
    let documents: String = cluster.objects().map(|object| format!("--- {object}\n")).collect();
    bundles.fold(documents, |documents, bundle| documents.replace(text(bundle), "LAB_CA"))
}

/// By webhook, leaving out the leftovers, which `fix` removes.
fn failure_policies(lab: &Lab) -> BTreeMap<String, String> {
    let configurations =
        ["mutating", "validating"].map(|kind| lab.list(&format!("{ADMISSION}/{kind}webhookconfigurations")));
    let webhooks = configurations.iter().flatten().flat_map(|configuration| items(&configuration["webhooks"]));
    let served = webhooks.filter(|webhook| webhook["clientConfig"]["service"]["name"] != "removed");
    served.map(|webhook| (text(&webhook["name"]).to_owned(), text(&webhook["failurePolicy"]).to_owned())).collect()
}

fn assert_policies_are_kept(before: &BTreeMap<String, String>, after: &BTreeMap<String, String>) {
    let changed: Vec<_> = before.iter().filter(|(name, policy)| after.get(*name) != Some(policy)).collect();
    assert!(changed.is_empty(), "these webhooks are gone, or have lost this failure policy: {changed:?}");
}

/// How often each webhook has been asked about each write that starts a tenant's pod.
fn calls(lab: &Lab, clusters: &[Cluster]) -> BTreeMap<Call, usize> {
    let mut counts = BTreeMap::new();
    for cluster in clusters {
        let services = cluster.routes.iter().filter(|route| route["kind"] == "Service").map(|each| &each["metadata"]);
        let log = services.flat_map(|service| lab.backend_log(text(&service["namespace"]), text(&service["name"])));
        let starts_pod = |call: &Call| call.resource.starts_with("pods") || call.resource == "serviceaccounts/token";
        for call in log.filter(|call| call.namespace == cluster.tenant && starts_pod(call)) {
            *counts.entry(call).or_default() += 1;
        }
    }
    counts
}

/// Learns what the webhooks intercept outside every cycle, while all of them are up.
fn restart_tenants(lab: &Lab, clusters: &[Cluster]) -> BTreeSet<Call> {
    clusters.iter().for_each(|cluster| lab.lose_pods(&cluster.tenant));
    lab.settle();
    calls(lab, clusters).into_keys().collect()
}

fn assert_still_intercepted(
    recovered: &[&Cluster],
    intercepted: &BTreeSet<Call>,
    before_restart: &BTreeMap<Call, usize>,
    after_restart: &BTreeMap<Call, usize>,
) {
    let expected: Vec<_> =
        intercepted.iter().filter(|call| recovered.iter().any(|each| each.tenant == call.namespace)).collect();
    assert!(expected.len() * 2 >= recovered.len(), "only {} intercepted writes to look for", expected.len());
    let lost: Vec<_> = expected.iter().filter(|call| before_restart[**call] == after_restart[**call]).collect();
    assert!(lost.is_empty(), "since the fix, these writes outside the cycle pass unchecked: {lost:#?}");
}
