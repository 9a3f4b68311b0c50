//! The right controller is named, or none is.

use super::*;

#[test]
fn an_add_ons_finalizer_is_not_its_hosts() {
    let (name, why) = ("add-on-finalizer-credited-to-host", "why run/build -n shop");
    assert_eq!(rules_of(&case(name)), ["warning finalizer-orphaned"]);
    assert!(!case(name).run(why).stdout.contains("deployment/pipelines"));

    // Without the field manager's word, the host is a guess.
    let anonymous = case(name).replacing("manager: chains-controller", "manager: controller");
    anonymous.run(why).says(0, "(assumed)").says(0, "an add-on, \"chains\"");
    let own = case(name).replacing("chains.ci.example.com/run", "runs.ci.example.com");
    assert!(!own.run(why).says(0, "cleared by deployment/pipelines").stdout.contains("assumed"));
}

#[test]
fn a_controller_that_runs_as_cluster_admin_is_known_by_its_name() {
    let name = "cluster-admin-controller-called-orphaned";
    assert_eq!(rules_of(&case(name)), ["warning deletion-waiting"]);
    case(name).run("check").says(0, "cleared by deployment/velero");
    let stranger = case(name).replacing("Deployment\nmetadata: {name: velero", "Deployment\nmetadata: {name: portal");
    assert_eq!(rules_of(&stranger), ["warning finalizer-orphaned"]);
}

#[test]
fn a_controller_that_is_bound_in_other_namespaces_is_lent_its_rights_before_anything_is_stripped() {
    let name = "controller-bound-in-other-namespaces";
    let run = case(name).run("check -o json").says(0, "deployment/queue-operator (ops), which lacks the rights");
    let fixes = &run.json()["findings"][0]["fixes"];
    assert_eq!([&fixes[0]["kind"], &fixes[1]["kind"]], ["lend-rights", "remove-finalizer"]);
    assert_eq!(fixes[0]["unattended"], false);

    // One that is bound only at home serves only that namespace.
    let local = case(name).replacing("queue-operator, namespace: team-b", "queue-operator, namespace: ops");
    local.run("check").says(0, "has no controller that can be named");
}

#[test]
fn a_tie_is_stated_with_who_is_down() {
    let (name, why) = ("finalizer-tie-names-wrong-controller", "why route/web -n shop");
    let tie = "A tie: the signs point to deployment/autoscaler (serving) and deployment/controller (serving) alike";
    case(name).run(why).says(1, tie).says(1, "deployment/controller (serving) is down").says(1, "(assumed)");
    assert_eq!(rules_of(&case(name)), ["warning finalizer-orphaned"]);
    case(name).replacing("replicas: 0", "replicas: 1").run(why).says(0, "all of them run").says(0, "(assumed)");
}

#[test]
fn a_controller_that_a_pack_names_is_not_mistaken_for_its_sibling() {
    let deployment = "metadata: {name: kustomize-controller,";
    let fixture = case("overdue-with-missing-reference").replacing(deployment, "metadata: {name: helm-controller,");
    fixture.run("check").says(0, "Flux's kustomize-controller, which cannot be found");
    let renamed = case("overdue-with-missing-reference").replacing(deployment, "metadata: {name: applier,");
    renamed.run("check").says(0, "cleared by deployment/applier");
}

#[test]
fn a_csi_driver_is_found_or_missed_and_its_finalizer_never_stripped() {
    let gone = case("csi-finalizer-driver-gone");
    assert_eq!(rules_of(&gone), ["warning finalizer-orphaned"]);
    let run = gone.run("check -o json").says(0, "disk.csi.example.com");
    assert!(safeties(&run.json()["findings"][0]).is_empty());
    let registration =
        "Released}\n---\n{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.csi.example.com}}";
    assert_eq!(rules_of(&gone.replacing("Released}", registration)), ["warning deletion-waiting"]);

    let down =
        case("volume-deleter-has-no-node").replacing("{name: disk-controller,", "{name: disk-controller, uid: d,");
    down.run("why pv/models").says(1, "stuck").says(1, "deployment/disk-controller (kube-system) has no ready pod");
    let of_another_driver = down.replacing("disk-controller", "share-controller");
    assert_eq!(rules_of(&of_another_driver), ["warning deletion-waiting"]);
}
