//! Clusters that cannot be read in full.

use serde_json::json;

use super::{gap, held};
use crate::lab::{Behaviour, Lab, Options, items};

fn lab_without_collector() -> Lab {
    Lab::with(Options { garbage_collector: false, ..Options::default() })
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_dead_api_and_a_hanging_converter_are_both_named_and_hide_nothing_else() {
    let lab = lab_without_collector();
    lab.scenario("conversion-webhook-gone");
    lab.scenario("apiservice-service-gone");
    assert_eq!(lab.extguard("check -o json").exits(0).json()["gaps"], json!([]));

    lab.trigger("apiservice-service-gone");
    lab.set_backend("widget-system", "converter", Behaviour::Hang);
    let check = lab.extguard("check -o json").exits(1);
    assert!(check.finding("apiservice-unavailable").to_string().contains("v1beta1.meter.example.com"));
    assert!(check.finding("conversion-unavailable").to_string().contains("widgets.conv.example.com"));
    let report = check.json();
    assert!(gap(&report, "meter.example.com/v1beta1").is_some() && items(&report["gaps"]).len() == 1, "{check}");
    assert_eq!(held(&lab.extguard("snapshot").json(), "Widget"), ["first"]);
    assert!(!lab.requests().iter().any(|each| each.uri.starts_with("/apis/conv.example.com/v2/widgets")));
    assert_eq!(lab.extguard("coldstart").code, 0, "it needs neither");

    // Without the definition, the stored version is found by trying.
    let rule = json!({"apiGroups": ["conv.example.com"], "resources": ["widgets"], "verbs": ["list", "get"]});
    let role = json!({"metadata": {"name": "widgets"}, "rules": [rule]});
    lab.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role);
    lab.patch("/apis/conv.example.com/v1/namespaces/widgets/widgets/first", &json!({"spec": {"size": 2}}));
    let snapshot = lab.extguard_as(&lab.user_with_role("wendy", "widgets", None), "snapshot").json();
    assert_eq!((held(&snapshot, "Widget"), gap(&snapshot, "widgets.conv.example.com")), (vec!["first".into()], None));
    assert_eq!(lab.writes(), []);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_user_with_few_rights_sees_what_they_may_and_is_never_told_that_all_is_well() {
    let lab = lab_without_collector();
    lab.scenario("conversion-webhook-gone");

    let viewer = lab.user_with_role("vera", "view", None);
    let report = lab.extguard_as(&viewer, "check -o json").exits(3).json();
    for resource in
        ["secrets", "validatingwebhookconfigurations.admissionregistration.k8s.io", "widgets.conv.example.com"]
    {
        assert_eq!(gap(&report, resource), Some("forbidden to this user"), "{resource}");
    }
    assert_eq!(gap(&report, "deployments.apps"), None);
    let check = lab.extguard_as(&viewer, "check --allow-gaps").exits(0);
    assert_eq!(check.stderr.matches("Could not read").count(), 1, "{check}");
    lab.extguard_as(&viewer, "coldstart").exits(3);
    lab.extguard_as(&viewer, "snapshot limited.json").exits(0);
    assert_eq!(lab.extguard("check -o json -f limited.json").exits(3).json()["gaps"], report["gaps"]);

    let tenant = lab.user_with_role("tom", "admin", Some("widget-system"));
    let snapshot = lab.extguard_as(&tenant, "snapshot").exits(0).json();
    assert_eq!(held(&snapshot, "Deployment"), ["converter"]);
    assert_eq!(held(&snapshot, "Namespace"), ["widget-system"]);
    assert_eq!(gap(&snapshot, "deployments.apps"), Some("forbidden to this user outside namespace widget-system"));
    assert_eq!(snapshot["coverage"]["listed"]["Deployment.apps"], json!({"widget-system": "listed"}));
    lab.extguard_as(&tenant, "check").exits(3);
    assert_eq!(lab.writes(), []);
}
