//! The hibernated seed: a cycle through a registry and two webhooks.

use crate::lab::{Lab, names, scenario_path};

const MEMBERS: [&str; 3] = [
    "deployment/extension-provider-azure/provider-azure",
    "deployment/garden/gardener-resource-manager",
    "statefulset/registry/registry",
];
const VICTIMS: [&str; 2] = ["deployment/garden/gardenlet", "deployment/kyverno/kyverno"];

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_cycle_is_one_error_while_all_is_healthy_and_still_one_when_it_has_closed() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    assert_eq!(lab.workloads_down(), [""; 0]);
    let manifests = std::fs::read_to_string(scenario_path("hibernated-seed")).unwrap();
    let file = lab.write("seed.yaml", manifests.replace("LAB_CA", &lab.ca().bundle()));
    let only_finding = |source: &str| {
        let check = lab.extguard(format!("check -o json {source}")).exits(1);
        assert_eq!(check.json()["findings"].as_array().unwrap().len(), 1, "{check}");
        let finding = check.finding("cold-start-cycle");
        let mut members = names(&finding["objects"]);
        members.retain(|name| name.starts_with("deployment/") || name.starts_with("statefulset/"));
        assert_eq!((finding["severity"].as_str(), members), (Some("error"), MEMBERS.map(String::from).into()));
        assert_eq!(names(&finding["affected"]), VICTIMS);
        (finding["id"].clone(), finding["closedNow"] == true)
    };
    let (id, closed) = only_finding("");
    assert!(!closed);
    assert_eq!(only_finding(&format!("-f {file}")), (id.clone(), false));
    assert!(lab.writes().is_empty());

    lab.kubectl("label namespace registry gardener.cloud/role=extension");
    lab.extguard("check --fail-on info").exits(0);
    let waves = lab.extguard("coldstart -o json").exits(0).json()["waves"].clone();
    assert_eq!((names(&waves[0]), names(&waves[1])), (vec![MEMBERS[2].to_owned()], vec![MEMBERS[1].to_owned()]));

    lab.kubectl("label namespace registry gardener.cloud/role-");
    let predicted = names(&lab.extguard("coldstart -o json").exits(1).json()["blocked"]);
    assert_eq!((predicted.len(), lab.cold_start()), (5, predicted));
    assert_eq!(only_finding(""), (id, true));
    lab.extguard("check -n kyverno").exits(1);
    lab.extguard("check -n default").exits(0);
}
