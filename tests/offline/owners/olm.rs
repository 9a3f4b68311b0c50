//! What the real OLM writes: its releases, its refusals, and the owned APIs of OLM v0.

use super::*;
use crate::fixtures::Fixture;
use crate::program::{items, text};

const FROM_FILES: &str = "-n shop -f cluster.json --complete";
const EXISTS: &str =
    "ConfigMap 'settings' already exists in namespace 'shop' and cannot be managed by operator-controller";

fn case(name: &str) -> Fixture {
    Fixture::named(&format!("cases/vendors/{name}"))
}

fn findings(fixture: &Fixture) -> Vec<Value> {
    let report = fixture.run("check -o json").json();
    assert_eq!(report["gaps"], json!([]));
    items(&report["findings"]).iter().filter(|each| text(&each["rule"]).starts_with("ownership-")).cloned().collect()
}

/// The only ownership finding, which has this severity and rule and is about this object.
#[track_caller]
fn only(fixture: &Fixture, title: &str, object: &str) -> Value {
    let found = findings(fixture);
    let [finding] = found.as_slice() else { panic!("{}: {found:#?}", fixture.name) };
    assert_eq!(format!("{} {}", text(&finding["severity"]), text(&finding["rule"])), title);
    assert_eq!(finding["objects"][0]["name"], object);
    finding.clone()
}

#[track_caller]
fn assert_says(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "no {words:?} in {value:#}");
}

fn reporting(name: &str, reason: &str, message: &str) -> Value {
    let mut extension = extension(name);
    extension["status"] = json!({"conditions": [{"type": "Progressing", "reason": reason, "message": message}]});
    extension
}

fn installed_by_a() -> Vec<Value> {
    let object = settings(&[olm_mark("a"), helm_mark("a"), olm_controller("ClusterExtension", "a")]);
    [vec![object, extension("a")], olm_release("a", &["settings"], 1)].concat()
}

fn preventing_set(name: &str, extension: &str) -> Value {
    let mut set = object_set(name, extension, "Active", json!({"object": settings(&[])}));
    set["spec"]["collisionProtection"] = "Prevent".into();
    set
}

#[test]
fn a_release_of_json_lines_is_read_and_each_owner_is_told_how_it_deletes() {
    let finding = only(&case("olm-release-manifest-is-json-lines"), "error ownership-conflict", "shared");
    assert_says(&finding["message"], "upgrading ClusterExtension/a to a bundle without this object deletes");
    assert_says(&finding["details"], "deleting ClusterExtension/b deletes it");
}

#[test]
fn a_release_left_from_a_migration_is_history() {
    assert_eq!(findings(&case("olm-migrated-helm-record-is-history")), [Value::Null; 0]);
    let set_of_a = "  uid: uid-a-3\n  labels:\n    olm.operatorframework.io/owner-kind: ClusterExtension\n    olm.operatorframework.io/owner-name: a";
    let not_migrated = case("olm-migrated-helm-record-is-history").replacing(set_of_a, "  uid: uid-a-3");
    only(&not_migrated, "error ownership-conflict", "shared");
}

#[test]
fn a_second_extension_is_blocked_and_the_finding_names_the_holder_and_the_way_out() {
    let fixture = case("olm-second-extension-blocked");
    let finding = only(&fixture, "error ownership-blocked", "shared");
    assert_says(&finding["message"], "owned by ClusterExtension a");
    assert_eq!(finding["affected"][0]["name"], "b");
    assert_says(&finding["advice"], "--cascade=orphan");
    assert_says(&finding["advice"], "owners transfer configmap/shared -n ops --to ClusterExtension/b");
    assert_eq!(finding["fixes"], json!([]));
    assert_eq!(fixture.run("owners show cm/shared -n ops -o json").column("claims", "standing"), ["owner", "blocked"]);
}

#[test]
fn a_snapshot_without_the_status_of_extensions_says_that_it_was_not_judged() {
    let fixture = case("olm-second-extension-blocked");
    let mut snapshot = fixture.run("snapshot").exits(0).json();
    for entry in snapshot["objects"].as_array_mut().unwrap() {
        if entry["object"]["kind"] == "ClusterExtension" {
            entry["object"]["status"] = "<omitted>".into();
        }
    }
    fixture.folder().write("old.json", snapshot.to_string());
    fixture.folder().run("check -f old.json").says(0, "Not checked: ownership-blocked");
}

#[test]
fn every_wording_of_a_refusal_is_understood_and_no_other_failure() {
    let check =
        |message: &str| Files::of(&[installed_by_a(), vec![reporting("b", "Retrying", message)]].concat()).check("");
    for message in [
        format!("error for resolved bundle \"b.v1\": failed to get release state using server-side dry-run: {EXISTS}"),
        "Unable to continue with update: ConfigMap \"settings\" in namespace \"shop\" exists and cannot be imported \
         into the current release: invalid ownership metadata"
            .to_owned(),
        "revision object collisions in phase 1\nObject ConfigMap.v1 shop/settings\nAction: \"Collision\"\n".to_owned(),
        "reconciling object: validating: /v1, Kind=ConfigMap shop/settings: configmaps \"settings\" is forbidden: no"
            .to_owned(),
    ] {
        let expected = "error ownership-blocked: ClusterExtension b is blocked by configmap/settings (shop), which is \
                        owned by ClusterExtension a";
        assert_eq!(check(&message), [expected], "{message}");
    }
    for message in ["no bundles found for package \"b\"", "Object ConfigMap.v1 shop/settings: not ready", "é 'é' ", ""]
    {
        assert_eq!(check(message), [""; 0], "{message}");
    }
}

#[test]
fn a_refusal_counts_only_while_its_reason_lasts() {
    let waiting = || reporting("b", "Retrying", EXISTS);
    assert_eq!(Files::of(&[waiting()]).check("--complete"), [""; 0]);
    assert!(Files::of(&[waiting()]).check("")[0].starts_with("warning ownership-blocked"));
    let handed_over = Files::of(&[waiting(), settings(&[olm_mark("b"), helm_mark("b")])]);
    assert_eq!(handed_over.check("--complete"), [""; 0]);
    handed_over.run(&format!("owners claim cm/settings --to ClusterExtension/b {FROM_FILES}")).says(0, "Wake");
    // The Helm applier looks at Helm's marks alone.
    let half_way = Files::of(&[waiting(), settings(&[olm_mark("b")])]);
    assert!(half_way.check("--complete")[0].starts_with("error ownership-blocked"));
}

#[test]
fn an_object_that_nobody_would_lose_is_handed_over_by_a_fix_that_needs_a_decision() {
    for marks in [vec![], vec![olm_mark("gone"), helm_mark("gone")]] {
        let files = Files::of(&[reporting("b", "Retrying", EXISTS), settings(&marks)]);
        let report = files.run(&format!("check -o json {FROM_FILES}")).exits(1);
        assert_eq!(report.column("findings", "rule"), ["ownership-blocked"]);
        let finding = &report.json()["findings"][0];
        assert_eq!(
            (&finding["fixes"][0]["kind"], &finding["fixes"][0]["unattended"]),
            (&json!("rewrite-marks"), &json!(false))
        );
        files.run(&format!("fix {} {FROM_FILES}", text(&finding["id"]))).says(0, "meta.helm.sh/release-name]: b");
    }
}

#[test]
fn the_advised_hand_over_is_one_that_is_accepted() {
    let left_by_olm_v0 = vec![settings(&[labels(json!({"operators.coreos.com/old.shop": ""}))])];
    let dropped_from_a_chart = vec![settings(&[helm_mark("a")]), release("a", 2, "deployed", &["other"])];
    for objects in [left_by_olm_v0, dropped_from_a_chart] {
        let files = Files::of(&[objects, vec![reporting("b", "Retrying", EXISTS)]].concat());
        let report = files.run(&format!("check -o json {FROM_FILES}")).exits(1).json();
        let command = text(&report["findings"][0]["advice"][0]).strip_prefix("Hand over: kubectl extguard ").unwrap();
        files.run(&format!("{command} -f cluster.json --complete")).says(0, "meta.helm.sh/release-name]: b");
    }
}

#[test]
fn under_boxcutter_a_claim_sets_the_controller_reference() {
    let fixture = case("olm-boxcutter-claim-has-no-effect");
    only(&fixture, "error ownership-blocked", "legacy");
    let run = fixture.run("owners claim cm/legacy -n ops --to ClusterExtension/b").says(0, "uid-b-1");
    assert!(!run.stdout.contains("meta.helm.sh/release-name]"), "{run:#?}");
    fixture.run("owners claim cm/legacy -n ops --to ClusterExtension/later").says(1, "labels will not do");
}

#[test]
fn under_boxcutter_a_transfer_removes_the_old_owners_revision() {
    let revision = annotations(json!({format!("{OLM}/revision"): "3"}));
    let files = Files::of(&[
        settings(&[olm_mark("a"), olm_controller("ClusterObjectSet", "a-3"), revision]),
        extension("a"),
        extension("b"),
        preventing_set("a-3", "a"),
        preventing_set("b-1", "b"),
    ]);
    assert_eq!(files.claims(), ["conflict", "ClusterExtension/a owner", "ClusterExtension/b blocked"]);
    let transfer = format!("owners transfer cm/settings --to ClusterExtension/b {FROM_FILES}");
    files.run(&transfer).says(1, "and then its ClusterObjectSets, with --cascade=orphan");
    files
        .run(&format!("{transfer} --force"))
        .says(0, "uid-b-1")
        .says(0, &format!("- metadata.annotations[{OLM}/revision]: 3"));
}

#[test]
fn an_extension_that_has_all_it_wants_is_given_nothing() {
    let done = [vec![reporting("b", "Succeeded", "Desired state reached")], olm_release("b", &["other"], 1)].concat();
    let hand_over = |verb: &str| format!("owners {verb} cm/settings --to ClusterExtension/b {FROM_FILES}");
    Files::of(&[vec![settings(&[])], done.clone()].concat()).run(&hand_over("claim")).says(1, "will not take");
    let stale = Files::of(&[vec![settings(&[olm_mark("gone")])], done].concat());
    stale.run(&hand_over("transfer")).says(1, "will not take");
    stale.run(&hand_over("transfer --force")).says(0, "before an upgrade brings it");
}

#[test]
fn the_captures_of_the_real_controller_get_their_right_answers() {
    let capture = |name: &str| Fixture::named(&format!("captures/olm-{name}"));
    let labelled = capture("boxcutter-claim-not-adopted");
    assert_says(&only(&labelled, "error ownership-blocked", "legacy")["message"], "ClusterExtension delta is blocked");
    labelled.run("owners claim cm/legacy -n ops --to ClusterExtension/delta").says(0, "name: delta-1");

    let collision = only(&capture("boxcutter-collision"), "error ownership-blocked", "gadgets.example.com");
    assert_says(&collision["message"], "ClusterExtension beta is blocked");
    assert_says(&collision["details"], "deleting ClusterExtension/alpha deletes it");
    assert_says(&collision["advice"], "delete ClusterExtension/beta. What it has installed goes with it, but not this");

    // The capture lacks the data of both releases, so only the status shows that alpha lists it.
    let forced = only(&capture("helm-after-forced-transfer"), "warning ownership-conflict", "gadgets.example.com");
    assert_says(&forced["details"], "ClusterExtension alpha is stuck on this");

    let orphaned = findings(&capture("helm-orphaned"));
    assert!(!orphaned.is_empty() && orphaned.iter().all(|each| each["rule"] == "ownership-stale"), "{orphaned:#?}");
}

#[test]
fn two_packages_of_olm_v0_conflict_only_where_olm_has_failed_one() {
    let two = || case("two-olm-packages-own-one-crd");
    let finding = only(&two(), "error ownership-conflict", "brokers.mq.example.com");
    assert_eq!(finding["affected"][0]["name"], "vendor-mq.v1");
    let upgrading = two().replacing("{phase: Failed, reason: OwnerConflict}", "{phase: Pending}");
    let replaced = two().replacing("{phase: Succeeded}", "{phase: Replacing}");
    let copied = two().replacing(
        "{operators.coreos.com/community-mq.mq: \"\"}}\nspec: {custom",
        "{olm.copiedFrom: far}}\nspec: {custom",
    );
    for near_miss in [upgrading, replaced, copied] {
        assert_eq!(findings(&near_miss), [Value::Null; 0]);
    }
}

#[test]
fn an_owned_api_is_contested_by_another_installer_unless_that_applies_the_version_too() {
    let owned =
        json!({"spec": {"apiservicedefinitions": {"owned": [{"group": "mq.io", "version": "v1", "name": "x"}]}}});
    let version = object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", "shop/mq.v1", &[owned]);
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.mq.io", &[]);
    let mut other = flux("Kustomization", "k", "_v1.mq.io_apiregistration.k8s.io_APIService", json!({}));
    let found = Files::of(&[version.clone(), api.clone(), other.clone()]).check("");
    assert!(found.len() == 1 && found[0].starts_with("error ownership-conflict: apiservice/v1.mq.io"), "{found:?}");
    let entries = other["status"]["inventory"]["entries"].as_array_mut().unwrap();
    entries.push(json!({"id": "shop_mq.v1_operators.coreos.com_ClusterServiceVersion"}));
    assert_eq!(Files::of(&[version, api, other]).check(""), [""; 0]);
}

#[test]
fn an_operators_field_manager_is_known_in_any_letter_case() {
    let fixture =
        case("field-manager-with-capital").replacing("  labels: {webhook.kyverno.io/managed-by: kyverno}\n", "");
    assert_says(
        &fixture.run("check -o json").json()["findings"][0]["fixes"],
        "the operator that writes as \\\"Kyverno",
    );
}

#[test]
fn a_condition_reads_a_label_by_its_key_and_by_its_path_alike() {
    let files = Files::of(&[settings(&[labels(json!({"example.com/parcel": "gone", "example.com/keep": "yes"}))])]);
    for subject in ["label: example.com/keep", "field: 'metadata.labels[example.com/keep]'"] {
        let pack = format!(
            "{{apiVersion: extguard.dev/v1, kind: Pack, name: parcel, ownership: {{installers: [{{
               name: parcel, title: Parcel, kind: Parcel.example.com,
               marks: [{{label: example.com/parcel, value: '{{name}}'}}],
               records: [{{kinds: [Parcel.example.com], entries: status.items}}],
               keeps: [{{{subject}, value: 'yes'}}]}}]}}}}"
        );
        let found = files.write("pack.yaml", pack).check("--complete --pack pack.yaml");
        assert!(found.len() == 1 && found[0].starts_with("info ownership-stale"), "{subject}: {found:?}");
    }
}

#[test]
fn a_refusal_that_could_name_no_object_is_refused_with_its_pack() {
    for (form, complaint) in [("{name} exists", "{kind} or {resource}"), ("{kind} {nmae}", "{nmae}")] {
        let pack = format!(
            "{{apiVersion: extguard.dev/v1, kind: Pack, name: p, ownership: {{installers: [{{
               name: p, title: P, kind: P.example.com, marks: [{{label: p, value: '{{name}}'}}],
               progress: {{message: status.message, done: [], refusals: [{{text: '{form}'}}]}}}}]}}}}"
        );
        Files::of(&[settings(&[])])
            .write("pack.yaml", pack)
            .run("check -f cluster.json --pack pack.yaml")
            .says(2, complaint);
    }
}
