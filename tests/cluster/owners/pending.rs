//! A release that real Helm has left pending, and a second release of the same name.

use std::process::Stdio;

use crate::lab::{Lab, Run, text};

/// Nothing runs the Job, so with the value `hangs` Helm waits for its hook until it is killed.
const TEMPLATES: &str = r#"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
{{- if .Values.hangs }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: "hook-{{ .Release.Revision }}", annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: images.example/app}]}}}
{{- end }}
"#;

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_printed_rollback_ends_a_pending_release_and_a_namesake_is_foreseen() {
    let lab = Lab::api_only();
    lab.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
    lab.write("chart/templates/all.yaml", TEMPLATES);
    let chart = lab.dir().join("chart").display().to_string();
    let upgrade = format!("upgrade --install web {chart} --reset-values");

    // First an install that never ended, then an upgrade of the release that the first round leaves.
    for (revision, rollback) in [(1, "rollback web 1 -n default"), (4, "rollback web 3 -n default")] {
        let mut helm = lab.tool_command("helm", format!("{upgrade} --set hangs=true"));
        let mut helm = helm.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        lab.wait_until("the hook is there", || {
            lab.exists(&format!("/apis/batch/v1/namespaces/default/jobs/hook-{revision}"))
        });
        assert!(lab.extguard("check -o json").findings("installer-stuck").is_empty());
        assert_eq!(lab.extguard("why helm/web -o json").exits(0).json()["verdict"], "waiting");
        helm.kill().unwrap();
        helm.wait().unwrap();

        Run::of(lab.tool_command("helm", upgrade.clone())).exits(1).says("another operation");
        let finding = lab.extguard("check --stuck-after 0 -o json").finding("installer-stuck");
        assert!(text(&finding["advice"][0]).ends_with(&format!("helm {rollback}")), "{finding:#}");
        lab.helm(rollback);
        assert!(lab.extguard("check --stuck-after 0 -o json").findings("installer-stuck").is_empty());
        lab.helm(upgrade.clone());
    }

    let rendered = lab.write("rendered.yaml", lab.helm(format!("template web {chart} -n two")).stdout);
    lab.extguard(format!("check --with {rendered} --release default/web --fail-on warning")).exits(0);
    lab.extguard(format!("check --with {rendered} --release web -n two")).exits(1).says("Helm release web (two)");
    let second = lab.tool_command("helm", format!("install web {chart} -n two --create-namespace"));
    Run::of(second).exits(1).says("cannot be imported");
}
