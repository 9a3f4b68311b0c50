//! BackupBuckets, their entries, and the Seed that waits for both.

use serde_json::{Value, json};

use super::*;

const CORE: &str = "core.gardener.cloud/v1beta1";

fn operation(kind: &str, state: &str, description: &str) -> Value {
    json!({"status": {"observedGeneration": 1, "lastOperation": {"type": kind, "state": state, "description": description}}})
}

fn bucket() -> Value {
    let owner = json!({"apiVersion": CORE, "kind": "Seed", "name": "aws", "uid": "Seed-aws"});
    let bucket = object(
        CORE,
        "BackupBucket",
        "b",
        json!({"metadata": {"ownerReferences": [owner]}, "spec": {"seedName": "aws"}}),
    );
    held(with(bucket, operation("Reconcile", "Succeeded", "")), "gardener")
}

fn entry() -> Value {
    held(object(CORE, "BackupEntry", "garden-dev/e", json!({"spec": {"bucketName": "b"}})), "gardener")
}

fn seed() -> Value {
    held(object(CORE, "Seed", "aws", json!({})), "gardener")
}

fn in_grace(until: &str) -> Value {
    deleted(with(
        entry(),
        operation("Delete", "Pending", &format!("Deletion of backup entry is scheduled for {until}")),
    ))
}

#[test]
fn a_bucket_in_deletion_and_its_entry_are_a_cycle_that_ends_without_loss() {
    let processing = just_deleted(with(bucket(), operation("Delete", "Processing", "")));
    let cluster = Cluster::of(&[processing, just_deleted(entry()), deleted(seed())]);
    assert_eq!(cluster.rules(), ["error deletion-cycle"]);
    let finding = &cluster.findings()[0];
    assert_eq!(
        (safeties(finding), names(&finding["affected"])),
        (vec!["safe", "irreversible"], vec!["seed/aws".to_owned()])
    );
    assert_eq!(cluster.why("seed/aws"), ["stuck", "backupbucket/b", "backupentry/e"]);
}

#[test]
fn each_part_of_the_gate_holds_an_entry() {
    let cluster = |patch: Value| Cluster::of(&[with(bucket(), patch), deleted(entry()), seed()]);
    for (patch, words) in [
        (json!({"status": {"lastError": {"description": "denied"}}}), "it has a lastError"),
        (json!({"metadata": {"generation": 2}}), "observed generation is outdated"),
        (json!({"status": {"lastOperation": null}}), "no operation yet"),
        (operation("Reconcile", "Error", ""), "has not succeeded"),
    ] {
        cluster(patch).run("check").says(0, "warning  deletion-waiting").says(0, words);
    }
    assert_eq!(cluster(json!({})).rules(), ["warning deletion-waiting"]);
    Cluster::of(&[just_deleted(entry())]).run("check").says(1, "finalizer-orphaned").says(1, "needs backupbucket/b");
}

#[test]
fn a_seed_waits_for_a_bucket_whose_delete_is_refused() {
    let cluster = Cluster::of(&[just_deleted(seed()), bucket(), entry()]);
    assert_eq!(cluster.rules(), ["error deletion-refused"]);
    assert_eq!(cluster.why("seed/aws"), ["stuck", "backupbucket/b", "backupentry/e"]);
    assert!(safeties(&cluster.findings()[0]).is_empty());
}

#[test]
fn a_grace_period_is_a_good_reason_until_its_deadline() {
    let cluster = Cluster::of(&[deleted(seed()), bucket(), in_grace("2999-12-03 11:44:13 +0100 CET")]);
    assert_eq!(cluster.rules(), ["info deletion-waiting"]);
    cluster.run("why seed/aws").says(0, "waiting").says(0, "until 2999-12-03T10:44:13Z");
    assert!(safeties(&cluster.findings()[0]).is_empty());
    assert_eq!(
        Cluster::of(&[seed(), bucket(), in_grace("2022-12-03 11:44:13 +0000 UTC")]).rules(),
        ["warning deletion-waiting"]
    );
}

#[test]
fn an_entry_without_its_cluster_resource_is_healthy_and_its_trail_leads_to_the_seed() {
    let cluster = Cluster::of(&[seed(), bucket(), just_deleted(entry())]);
    assert_eq!(cluster.rules(), [""; 0]);
    cluster.run("why backupentry/e -n garden-dev").says(0, "the trail goes on in the seed cluster");
}

#[test]
fn entries_go_before_their_bucket_and_before_the_seed_that_deletes_it() {
    let cluster = Cluster::of(&[seed(), bucket(), entry()]);
    cluster.run("delete backupbucket/b").says(1, "backupentry/e (garden-dev)");
    assert_eq!(cluster.waves("backupbucket/b --include-dependents"), [["backupentry/e"], ["backupbucket/b"]]);
    assert_eq!(
        cluster.waves("seed/aws --include-dependents"),
        [vec!["backupentry/e"], vec!["backupbucket/b", "seed/aws"]]
    );
    cluster.run("delete backupbucket/b backupentry/e -n garden-dev --dry-run=client").says(0, "the two deadlock");
}

#[test]
fn a_shoot_is_never_confirmed_or_stripped_for_the_user() {
    let shoot = held(object(CORE, "Shoot", "garden-dev/s", json!({})), "gardener");
    let cluster = Cluster::of(&[shoot.clone(), deleted(namespace("garden-dev"))]);
    assert_eq!(cluster.rules(), ["error deletion-refused"]);
    assert!(safeties(&cluster.findings()[0]).is_empty());
    let confirmed = with(shoot, json!({"metadata": {"annotations": {"confirmation.gardener.cloud/deletion": "true"}}}));
    assert_eq!(Cluster::of(&[confirmed]).why("shoot/s -n garden-dev"), ["free"]);
}

#[test]
fn an_entry_needs_the_credentials_of_its_bucket() {
    let reference = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": "key"});
    let objects = [seed(), with(bucket(), json!({"spec": {"credentialsRef": reference}})), just_deleted(entry())];
    Cluster::of(&objects).run("check").says(1, "needs secret/key (garden)");
    assert_eq!(
        Cluster::of(&[&objects[..], &[object("v1", "Secret", "garden/key", json!({}))]].concat()).rules(),
        [""; 0]
    );
}

/// The commands of a script, without the bodies of their patches.
fn commands(script: &Run) -> Vec<&str> {
    let lines = script.stdout.lines().filter(|line| line.starts_with("kubectl"));
    lines.map(|line| line.split(" --type").next().unwrap()).collect()
}

const WAKE_BOTH: [&str; 3] = [
    "kubectl annotate backupentry.core.gardener.cloud/e -n garden-dev gardener.cloud/operation=reconcile",
    "kubectl wait backupentry.core.gardener.cloud/e -n garden-dev --for=delete --timeout=2m",
    "kubectl annotate backupbucket.core.gardener.cloud/b gardener.cloud/operation=reconcile",
];

#[test]
fn the_fix_wakes_gardenlet_for_the_entry_and_then_for_the_bucket() {
    let script = Fixture::named("cases/vendors/gardener-fix-does-not-wake-gardenlet").run("fix --all").exits(0);
    let commands = commands(&script);
    assert_eq!(commands[0], "kubectl patch backupbucket.core.gardener.cloud/b --subresource=status");
    assert_eq!(commands[1..], WAKE_BOTH);
}

#[test]
fn after_a_failed_fix_the_pair_is_reported_and_the_provider_is_not_blamed() {
    let twenty_minutes_old = Fixture::named("cases/vendors/gardener-silent-after-failed-fix")
        .replacing("2026-01-01T00:00:00Z", "2026-12-26T11:40:00Z");
    assert_eq!(rules_of(&twenty_minutes_old), ["warning deletion-waiting"]);
    twenty_minutes_old.run("check").says(0, "the bucket is not ready").says(0, "gardener.cloud/operation=reconcile");
    let finding = twenty_minutes_old.run("check -o json").json()["findings"][0].take();
    assert_eq!(names(&finding["objects"]), ["backupentry/e"]);
    assert_eq!(names(&finding["affected"]), ["backupbucket/b"]);
    let script = twenty_minutes_old.run(&format!("fix {}", finding["id"].as_str().unwrap())).exits(0);
    assert_eq!(commands(&script), WAKE_BOTH);

    let why = twenty_minutes_old.run("why backupentries.core.gardener.cloud/e -n garden-dev -o json");
    assert_eq!(why.column("rootCauses", "group"), ["core.gardener.cloud"]);
}

#[test]
fn the_captures_of_the_real_gardener_get_their_right_answers_and_twins_print_differently() {
    let capture = |name: &str| Fixture::named(&format!("captures/gardener-{name}"));
    assert_eq!(rules_of(&capture("deadlock-fresh")), ["error deletion-cycle"]);
    assert_eq!(rules_of(&capture("grace-period")), ["info deletion-waiting"]);
    let live_entry = capture("bucket-terminating-entry-live");
    live_entry.run("check").says(0, "deadlock");
    let twins = capture("deadlock-fresh");
    twins.run("owners show backupbuckets.core.gardener.cloud/b1").says(0, "backupbucket/b1");
    twins
        .run("owners show backupbuckets.extensions.gardener.cloud/b1")
        .says(0, "backupbucket.extensions.gardener.cloud/b1");
}
