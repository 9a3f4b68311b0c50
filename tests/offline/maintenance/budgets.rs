//! `eviction-blocked`.

use std::collections::BTreeSet;

use super::*;

const WARNING: [&str; 1] = ["warning eviction-blocked"];
const ERROR: [&str; 1] = ["error eviction-blocked"];
const READY: &str = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}";
const CRASHING: &str =
    "{phase: Running, containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}";
const UNSCHEDULABLE: &str = "{phase: Pending, conditions: [{type: PodScheduled, status: 'False'}]}";
const CORDONED: &str = "{unschedulable: true}";

/// A pod of the StatefulSet `index`, made ten seconds ago.
fn pod(ordinal: usize, node: &str, status: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: Pod, status: {status}, spec: {{nodeName: '{node}', containers: [{{name: main}}]}},
           metadata: {{name: index-{ordinal}, namespace: search, labels: {{app: index}}, creationTimestamp: '2026-12-26T11:59:50Z',
             ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: index, uid: set, controller: true}}]}}}}\n"
    )
}

/// Three replicas under maxUnavailable 1, of which the second is on `node-2`.
fn search(specs: &[&str], first: (&str, &str), second: &str) -> Fixture {
    let pods = [pod(0, first.0, first.1), pod(1, "node-2", second), pod(2, "node-3", READY)].concat();
    case("drains-wait-for-each-other").adding(&format!("{}\n{pods}", nodes(specs)))
}

#[test]
fn percentages_round_up_as_the_disruption_controller_rounds_them() {
    let table = [
        (1, "minAvailable: 1", false),
        (1, "minAvailable: 1%", false),
        (1, "minAvailable: 0", true),
        (1, "maxUnavailable: 1%", true),
        (2, "minAvailable: 50%", true),
        (2, "minAvailable: 51%", false),
        (2, "minAvailable: 3", false),
        (2, "unhealthyPodEvictionPolicy: AlwaysAllow", false),
        (3, "minAvailable: 66%", true),
        (3, "minAvailable: 67%", false),
        (3, "maxUnavailable: 0%", false),
        (3, "maxUnavailable: 33%", true),
        (4, "minAvailable: 80%", false),
        (5, "minAvailable: 80%", true),
        (0, "minAvailable: 1", true),
    ];
    let original = std::fs::read_to_string(case("budget-on-single-replica").folder().path("in.yaml")).unwrap();
    let (mut documents, mut blocked) = (Vec::new(), BTreeSet::new());
    for (row, (replicas, limit, allows)) in table.iter().enumerate() {
        let changed = original
            .replace("replicas: 1", &format!("replicas: {replicas}"))
            .replace("{minAvailable: 1", &format!("{{{limit}"));
        documents.push(changed.replace("mesh", &format!("row-{row}")));
        if !allows {
            blocked.insert(format!("row-{row}"));
        }
    }
    let report = Folder::with(&[("in.yaml", documents.join("---\n"))]).run("check -o json -f in.yaml").exits(0).json();
    let findings = items(&report["findings"]);
    assert_eq!(
        findings.iter().map(|each| text(&each["objects"][0]["namespace"]).to_owned()).collect::<BTreeSet<_>>(),
        blocked
    );
    assert!(findings.iter().all(|each| items(&each["fixes"]).iter().any(|fix| fix["kind"] == "loosen-budget")));
}

#[test]
fn a_budget_on_one_replica_is_a_warning_unless_it_selects_nothing_that_is_evicted() {
    let single = || case("budget-on-single-replica");
    assert_eq!(single().verdicts(), WARNING);
    assert_eq!(single().fix_kinds(), ["scale-up", "loosen-budget"]);
    assert_eq!(single().verdict_on("pdb/gateway -n mesh"), "stuck");
    let selector = "1, selector: {matchLabels: {app: gateway}}";
    assert_eq!(single().replacing(selector, "1, selector: {}").verdicts(), WARNING);
    assert_eq!(single().replacing(selector, "1").verdicts(), NOTHING);
    assert_eq!(
        single().replacing("kind: Deployment", "kind: DaemonSet").replacing("  replicas: 1\n", "").verdicts(),
        NOTHING
    );
    let scaler =
        "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: gateway, namespace: mesh},
                   spec: {minReplicas: 2, maxReplicas: 5, scaleTargetRef: {kind: Deployment, name: gateway}}}";
    assert_eq!(single().adding(scaler).verdicts(), NOTHING);
    assert_eq!(single().adding(&scaler.replace("minReplicas: 2", "minReplicas: 1")).fix_kinds(), ["loosen-budget"]);
}

#[test]
fn more_replicas_are_offered_only_if_their_pods_would_be_admitted() {
    let under_quota = |hard: &str| {
        let quota = format!(
            "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: all, namespace: mesh}},
               spec: {{hard: {{{hard}}}}}, status: {{used: {{pods: '1'}}}}}}"
        );
        let fixture = case("budget-on-single-replica").adding(&quota);
        let report = fixture.run("check --rule eviction-blocked -o json").json();
        items(&report["findings"][0]["fixes"]).iter().any(|fix| fix["kind"] == "scale-up")
    };
    assert!(under_quota("pods: '2'"));
    assert!(!under_quota("pods: '1'"));
    assert!(!under_quota("requests.cpu: '9'"));
}

#[test]
fn a_job_in_the_selector_breaks_every_form_but_a_number_of_available_pods() {
    let job = || case("budget-selects-a-job");
    assert_eq!(job().verdicts(), WARNING);
    assert_eq!(job().fix_kinds(), ["narrow-budget"]);
    assert_eq!(job().replacing("{maxUnavailable: 1", "{minAvailable: 50%").verdicts(), WARNING);
    assert_eq!(job().replacing("{maxUnavailable: 1", "{minAvailable: 2").verdicts(), NOTHING);
}

#[test]
fn two_generous_budgets_on_one_pod_are_one_finding() {
    let second = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: search},
                   spec: {maxUnavailable: 3, selector: {}}}";
    assert_eq!(case("drains-wait-for-each-other").adding(second).verdicts(), WARNING);
    let held = search(&["{}", CORDONED, "{}"], ("node-1", READY), READY).adding(second);
    assert_eq!(held.verdicts(), ERROR);
    assert_eq!(held.fix_kinds(), ["remove-budget"; 2]);
    assert_eq!(
        case("drains-wait-for-each-other").adding(&second.replace("{}", "{matchLabels: {app: other}}")).verdicts(),
        NOTHING
    );
}

#[test]
fn a_budget_at_zero_is_an_error_on_a_cordoned_node_unless_an_operator_may_lift_it() {
    let strict =
        |specs: &[&str]| search(specs, ("node-1", READY), READY).replacing("maxUnavailable: 1", "maxUnavailable: 0");
    assert_eq!(strict(&["{}", "{}", "{}", CORDONED]).verdicts(), WARNING);
    let held = || strict(&["{}", CORDONED, "{}"]);
    assert_eq!(held().verdicts(), ERROR);
    assert_eq!(held().verdict_on("node/node-2"), "stuck");
    let owner = "ownerReferences: [{apiVersion: db.example.com/v1, kind: Database, name: index, uid: db}]";
    let owned =
        held().replacing("namespace: search}\nspec: {max", &format!("namespace: search, {owner}}}\nspec: {{max"));
    assert_eq!(owned.verdicts(), WARNING);
    assert_eq!(owned.verdict_on("node/node-2"), "unknown");
    as_saved_earlier(&held()).run("check -f saved.json").says(0, "Not checked: eviction-blocked");
}

#[test]
fn drains_that_wait_for_each_other_are_a_cycle_and_a_pod_on_its_way_is_no_finding() {
    let cycle = search(&[CORDONED; 3], ("", UNSCHEDULABLE), READY);
    assert_eq!(cycle.verdicts(), ERROR);
    let report = cycle.run("check -o json").exits(1).json();
    let awaited: Vec<&str> =
        items(&report["findings"][0]["chain"]).iter().map(|link| text(&link["waitsFor"]["name"])).collect();
    assert_eq!(awaited, ["index", "index-0", "node-2"]);
    assert_eq!(report["findings"][0]["fixes"][0]["targets"][0]["name"], "node-1");
    assert_eq!(cycle.verdict_on("node/node-3"), "stuck");

    let scaler = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: cluster-autoscaler, namespace: kube-system}, spec: {}}";
    assert_eq!(cycle.adding(scaler).verdicts(), WARNING);
    let starting = search(&[CORDONED, CORDONED, "{}"], ("node-3", "{phase: Pending}"), READY);
    assert_eq!(starting.verdicts(), NOTHING);
    assert_eq!(starting.verdict_on("node/node-2"), "waiting");
}

#[test]
fn an_unready_pod_may_go_while_the_budget_is_met_or_its_policy_says_so() {
    let specs = ["{}", CORDONED, "{}"];
    assert_eq!(search(&specs, ("node-1", READY), CRASHING).verdicts(), NOTHING);
    assert_eq!(search(&specs, ("node-1", CRASHING), READY).verdicts(), ERROR);
    let both = || search(&specs, ("node-1", CRASHING), CRASHING);
    assert_eq!(both().fix_kinds(), ["allow-unready"]);
    let lenient = both().replacing("{maxUnavailable: 1", "{unhealthyPodEvictionPolicy: AlwaysAllow, maxUnavailable: 1");
    assert_eq!(lenient.verdicts(), NOTHING);
}
