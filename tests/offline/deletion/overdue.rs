//! A deletion that takes too long is a warning, with what the object says and who is suspect.

use super::*;

/// Half an hour before the time as of which fixtures are judged.
const LATELY: &str = "2026-12-26T11:30:00Z";
const FEBRUARY: &str = "2026-02-01T00:00:00Z";

#[test]
fn a_slow_deletion_is_a_note_at_first_and_a_warning_after_an_hour() {
    let fixture = case("overdue-finalizer-behind-webhook");
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"]);
    assert_eq!(rules_of(&fixture.replacing(FEBRUARY, LATELY)), ["info deletion-waiting"]);
}

#[test]
fn a_working_webhook_on_the_update_is_the_suspect() {
    let (fixture, why) = (case("overdue-finalizer-behind-webhook"), "why pvc/data -n shop");
    fixture
        .run(why)
        .says(0, "Suspect: webhook quota.example.com of validatingwebhookconfiguration/quota")
        .says(0, "--probe");
    assert!(!fixture.replacing("[CREATE, UPDATE]", "[CREATE]").run(why).stdout.contains("Suspect"));
}

#[test]
fn a_missing_reference_is_a_suspect_and_the_conditions_are_quoted() {
    let status = "deployer}
status:
  conditions:
  - {type: Ready, status: 'False', message: pruning is forbidden}
  - {type: Healthy, status: 'True', message: all is well}
  - {type: Stalled, status: 'False', message: it is not stalled}";
    let fixture = case("overdue-with-missing-reference").replacing("deployer}", status);
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"]);
    let run = fixture.run("check").says(0, "Suspect: it names serviceaccount/deployer").says(0, "pruning is forbidden");
    assert!(!run.stdout.contains("all is well") && !run.stdout.contains("not stalled"), "{}", run.stdout);

    fixture.folder().write("saved.json", fixture.run("snapshot").stdout);
    fixture.folder().run("check -f saved.json").says(0, "pruning is forbidden");
}

#[test]
fn a_load_balancer_that_nothing_served_is_a_warning_with_a_way_out_and_no_fix() {
    let begun = format!("name: proxy, uid: s, deletionTimestamp: '{LATELY}',");
    let fixture = case("load-balancer-finalizer").replacing("name: proxy,", &begun);
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"]);
    let run = fixture.run("check -o json").says(0, "kubectl patch service/proxy");
    assert!(safeties(&run.json()["findings"][0]).is_empty());

    let served = fixture.replacing("80}]}", "80}]}\nstatus: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}");
    assert_eq!(rules_of(&served), ["info deletion-waiting"]);
    assert!(!served.run("check").stdout.contains("kubectl patch"));
}

#[test]
fn dependents_that_are_newer_than_the_deletion_lead_to_whoever_creates_them() {
    let (fixture, why) = (case("dependents-newer-than-deletion"), "why cache/main -n shop");
    fixture.run(why).says(1, "stuck").says(1, "deployment/cache-operator").says(1, "--cascade=background");
    assert_eq!(rules_of(&fixture), ["warning deletion-waiting"]);

    let older = fixture.replacing("2026-03-01", "2026-01-02");
    older.run(why).says(0, "no deletion has begun of what it waits for, such as configmap/main-settings");
    assert_eq!(rules_of(&older), ["warning deletion-waiting"]);
}

#[test]
fn a_volume_follows_its_attachment_which_says_why_it_is_not_detached() {
    let finalizer = "external-attacher/disk-example-com";
    let spec = json!({"attacher": "disk.example.com", "source": {"persistentVolumeName": "data"}});
    let fields = json!({"spec": spec, "status": {"detachError": {"message": "the instance is locked"}}});
    let cluster = Cluster::of(&[
        object("storage.k8s.io/v1", "CSIDriver", "disk.example.com", json!({})),
        deleted(held(object("storage.k8s.io/v1", "VolumeAttachment", "csi-1", fields), finalizer)),
        deleted(held(object("v1", "PersistentVolume", "data", json!({})), finalizer)),
    ]);
    assert_eq!(cluster.rules(), ["warning deletion-waiting"]);
    cluster.run("why pv/data").says(0, "the instance is locked");
}

#[test]
fn a_foreign_entry_in_a_namespaces_spec_holds_it() {
    let fixture = case("namespace-spec-finalizer");
    fixture.run("why namespace/tenant").says(0, "unknown").says(0, "tenancy.example.com/release");
    let begun = format!("{{name: tenant, uid: t, deletionTimestamp: '{LATELY}'}}");
    let fixture = fixture.replacing("{name: tenant}", &begun);
    assert!(!fixture.run("why namespace/tenant").says(1, "stuck").stdout.contains("kube-controller-manager"));
    let run = fixture.run("check -o json").says(0, "/api/v1/namespaces/tenant/finalize");
    assert!(safeties(&run.json()["findings"][0]).is_empty());

    let plain = case("namespace-spec-finalizer").replacing("[tenancy.example.com/release]", "[kubernetes]");
    plain.run("why namespace/tenant").says(0, "free");
}

#[test]
fn the_claim_of_an_ephemeral_volume_waits_for_its_pod() {
    let why = "why pvc/web-scratch -n default";
    case("pvc-of-ephemeral-volume").run(why).says(0, "waiting").says(0, "waits for pod/web");
    for (from, to) in [("  nodeName: lab-node\n", ""), ("uid: p, controller", "uid: other, controller")] {
        case("pvc-of-ephemeral-volume").replacing(from, to).run(why).says(0, "free");
    }
    // The pod waits for the claim in turn, and that is no cycle.
    let foreground = format!("uid: p, deletionTimestamp: '{LATELY}', finalizers: [foregroundDeletion]}}");
    case("pvc-of-ephemeral-volume").replacing("uid: p}", &foreground).run("check").exits(0);
}
