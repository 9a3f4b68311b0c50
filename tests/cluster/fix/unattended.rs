//! What only a real server can show about the fixes that `fix --all` takes and leaves.

use crate::check::parts::{admits_pod, app, assert_no_findings};
use crate::lab::{Lab, items, text};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_cycle_that_takes_a_converter_down_keeps_its_lasting_fixes() {
    let lab = Lab::start();
    lab.apply(include_str!("../../cases/harm/lasting-fixes-vanish-with-conversion.yaml"));
    assert_eq!(lab.cold_start(), ["deployment/gate/gate"]);
    let cycle = lab.extguard("check -o json").exits(1).finding("cold-start-cycle");
    let kinds: Vec<&str> = items(&cycle["fixes"]).iter().map(|fix| text(&fix["kind"])).collect();
    assert_eq!(kinds, ["exempt-write", "exempt-namespace", "exempt-label", "open-webhook"]);
    lab.extguard("fix --all --yes").exits(0);
    assert_eq!(lab.workloads_down(), [""; 0]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_tenants_annotation_changes_nothing_and_a_misplaced_parameter_is_really_mended() {
    let lab = Lab::start();
    lab.apply(include_str!("../../cases/harm/fix-all-exempts-tenant.yaml"));
    lab.apply(include_str!("../../cases/harm/policy-parameter-namespace-on-cluster-kind.yaml"));
    lab.wait_until("the binding refuses pods", || !admits_pod(&lab, "wrongscope", "any"));
    lab.extguard("fix --all --yes").exits(1).says("needs your decision");
    assert!(lab.writes().is_empty());

    lab.kubectl("-n team annotate service mirror external-dns.alpha.kubernetes.io/hostname-");
    let binding = lab.extguard("check -o json").exits(1).finding("policy-parameter-missing");
    lab.extguard(format!("fix {} --yes", text(&binding["id"]))).exits(0);
    lab.wait_until("pods pass", || admits_pod(&lab, "wrongscope", "any"));
    assert_no_findings(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_victim_without_its_account_is_neither_waited_for_nor_nudged() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    lab.apply(&app("team").replace("spec: {containers", "spec: {serviceAccountName: missing, containers"));
    assert_eq!(lab.cold_start().len(), 6);
    let run =
        lab.extguard("fix --all --yes").says("Fixed cold-start-cycle").says("does not bring back deployment/team");
    assert_eq!(lab.workloads_down(), ["deployment/team/team"], "{run}");
    assert!(lab.writes().iter().all(|write| !format!("{write:?}").contains("team")), "{:?}", lab.writes());
}
