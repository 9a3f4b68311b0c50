//! What writing commands print for programs.

use super::*;
use crate::lab::names;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn stdout_holds_one_document_that_says_what_was_planned_and_whether_it_was_written() {
    let lab = lab_with_cycles(&["one"]);
    let outline = |report: &Value| {
        let objects: Vec<String> = items(&report["plans"]).iter().flat_map(|plan| names(&plan["objects"])).collect();
        (report["dryRun"] == true, report["succeeded"] == true, report["run"].is_string(), objects.join(" "))
    };
    let webhook = "validatingwebhookconfiguration/one".to_owned();

    for strategy in ["client", "server"] {
        let report = lab.extguard(format!("fix --all --dry-run={strategy} -o json")).exits(0).says("In context").json();
        assert_eq!(outline(&report), (true, true, false, webhook.clone()));
        assert!(text(&report["commands"][0]).starts_with("kubectl patch validatingwebhookconfiguration"), "{report}");
    }
    assert_eq!(lab.extguard("fix --all -o json").exits(2).stdout, "");
    assert_eq!(lab.writes(), []);

    let report = lab.extguard("fix --all --yes --wait=0 -o json").exits(0).json();
    assert_eq!(outline(&report), (false, true, true, webhook.clone()));
    assert_eq!((&report["run"], &report["context"]), (&runs(&lab)[0]["id"], &json!("lab")));
    let idle = lab.extguard("fix --all -n default --yes -o json").exits(0).json();
    assert_eq!(outline(&idle), (false, true, false, String::new()));
    assert_eq!(outline(&lab.extguard("undo --yes -o json").exits(0).json()), (false, true, true, webhook));
    assert_eq!(outline(&lab.extguard("undo --yes -o json").exits(0).json()), (false, true, false, String::new()));

    assert_eq!(lab.extguard("roles set one a --yes -o name").exits(0).stdout, "namespace/one\n");
    assert_eq!(lab.extguard("roles set one b --yes -o name").exits(1).stdout, "");
    assert_eq!(lab.extguard("roles set one b --yes -o json").exits(1).json()["succeeded"], false);

    let deletion = lab.extguard("delete deployment/hook -n default --yes -o json").exits(0);
    assert_eq!(deletion.json()["waves"], json!([]));
    let deletion = lab.extguard("delete validatingwebhookconfiguration/one --yes -o json").exits(0).says("In context");
    assert_eq!(names(&deletion.json()["waves"][0]), ["validatingwebhookconfiguration/one"]);
    assert!(!lab.exists(&format!("{VALIDATING}/one")));
}
