//! Real Helm.

use super::*;
use crate::lab::names;

/// A chart with the ConfigMaps that the value `names` lists, and all that Helm treats specially.
fn chart(lab: &Lab) -> String {
    let templates = r#"
{{- range .Values.names }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  labels: {app.kubernetes.io/instance: {{ $.Release.Name }}}
  {{- if $.Values.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
data: {from: {{ $.Release.Name }}-{{ $.Release.Revision }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "{{ .Release.Name }}:reader", namespace: {{ .Release.Namespace }}}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-login}
stringData: {password: correct-horse}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
"#;
    lab.write("chart/templates/all.yaml", templates);
    lab.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
    lab.dir().join("chart").display().to_string()
}

#[track_caller]
fn assert_no_finding(lab: &Lab) {
    assert_eq!(lab.extguard("check -o json").exits(0).json()["findings"], json!([]));
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn take_ownership_is_a_conflict_and_ordinary_use_is_none() {
    let lab = Lab::api_only();
    let chart = chart(&lab);
    let upgrade = |release: &str, flags: &str| lab.helm(format!("upgrade --install {release} {chart} {flags}"));
    upgrade("a", "--set names={shared,moved}");
    upgrade("a", "--set names={shared}");
    upgrade("b", "--set names={moved} --server-side=false");
    assert_no_finding(&lab);
    let role = lab.extguard("owners show clusterrole/a:reader -o json").exits(0).json();
    assert_eq!(role["claims"][0]["listed"], true);
    let reads = lab.requests();
    assert!(!reads.iter().any(|request| format!("{request:?}").contains("sh.helm.release.v1.a.v1")), "{reads:?}");

    for (release, code) in [("a", 0), ("c", 1)] {
        let rendered = lab.helm(format!("template {release} {chart} --set names={{shared}} --no-hooks")).stdout;
        lab.extguard(format!("check --with {}", lab.write("new.yaml", rendered))).exits(code);
    }

    upgrade("c", "--set names={shared} --take-ownership");
    let finding = lab.extguard("check -o json").exits(1).finding("ownership-conflict");
    let message = "configmap/shared (default) is claimed by helm/a and helm/c: \
                   uninstalling release a deletes this object";
    assert_eq!(
        (text(&finding["message"]), names(&finding["objects"])),
        (message, vec!["configmap/default/shared".into()])
    );
    lab.extguard("owners policy install --dry-run").exits(0).says("helm/default/a,helm/default/c");
    let snapshot = lab.extguard("snapshot").exits(0).stdout;
    assert!(!snapshot.contains("correct-horse"));
    let stored = lab.extguard(format!("check -o json -f {}", lab.write("snapshot.json", snapshot))).exits(1);
    assert_eq!(stored.finding("ownership-conflict")["id"], finding["id"]);

    lab.kubectl("create clusterrole blind --verb=get,list --resource=configmaps");
    let blind = lab.user_with_role("blind", "blind", None);
    lab.extguard_as(&blind, "owners show cm/shared").exits(3).says("secrets");
    assert_eq!(lab.extguard_as(&blind, "check -o json").exits(3).json()["findings"], json!([]));

    // The way out that the rule's manual gives.
    lab.extguard("owners transfer cm/shared --to helm/b --yes").exits(1).says("still lists");
    upgrade("a", "--set names={shared} --set keep=true");
    upgrade("a", "--set names={other}");
    lab.extguard("owners transfer cm/shared --to helm/c --yes").exits(0);
    assert_no_finding(&lab);
    lab.helm("uninstall a");
    upgrade("c", "--set names={shared} --force-conflicts");
    assert_no_finding(&lab);

    // Helm adopts what was claimed for it.
    lab.create(CONFIG_MAPS, &json!({"metadata": {"name": "by-hand"}}));
    lab.extguard("owners claim cm/by-hand --to helm/d --yes").exits(0).says("does not exist");
    upgrade("d", "--set names={by-hand}");
    assert_no_finding(&lab);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn what_a_conflict_predicts_happens() {
    let lab = Lab::api_only();
    let chart = chart(&lab);
    install_policy(&lab, "");
    lab.helm(format!("install a {chart} --set names={{shared}}"));
    lab.helm(format!("install b {chart} --set names={{own}}"));

    lab.extguard("owners transfer cm/shared --to helm/b --force --yes").exits(0).says("still lists");
    let finding = lab.extguard("check -o json").exits(0).finding("ownership-conflict");
    lab.extguard(format!("fix {} --yes", text(&finding["id"]))).exits(0);
    assert_no_finding(&lab);

    // An extension that installs through release a, and a second release that the policy refuses.
    lab.patch(&config_map("shared"), &relabel(owner_labels("a")));
    let refused =
        Run::of(lab.tool_command(
            "helm",
            format!("install c {chart} --set names={{shared}} --take-ownership --force-conflicts"),
        ));
    refused.exits(1).says("give it to Helm release c");
    lab.extguard("check").exits(1).says("uninstalling release c deletes this object").says("status failed");
    lab.helm("uninstall c");
    assert!(!lab.exists(&config_map("shared")));
}
