//! What `operator manifests` prints.

use std::process::Command;

use serde_json::{Value, json};

use super::replica::Installed;
use super::{NAMESPACE, definition};
use crate::lab::{Lab, Run, items, text, tool};

fn without_cluster(args: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-extguard"));
    command.env_clear().env("KUBECONFIG", "/nonexistent").args(shlex::split(args).unwrap());
    Run::of(command)
}

#[test]
fn secrets_and_the_webhook_are_in_the_manifests_only_when_asked_for() {
    let print = |flags: &str| without_cluster(&format!("operator manifests --image i {flags}")).exits(0).stdout;
    let plain = print("");
    for word in ["secrets", "*", "ValidatingWebhookConfiguration", "delete", "update"] {
        assert!(!plain.contains(word), "{word}");
    }
    assert!(print("--read-secrets").contains("- secrets"));
    assert!(print("--guard warn").contains("failurePolicy: Ignore"));
    for flags in ["-n kube-system", "-n ops --create-namespace=false"] {
        assert!(!print(flags).contains("kind: Namespace"));
    }
    assert!(!print("-n ops").contains("pod-security"));
}

/// The one object of this kind among the manifests.
fn printed(flags: &str, kind: &str) -> Value {
    let text = without_cluster(&format!("operator manifests --image i {flags}")).exits(0).stdout;
    let objects: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap_or_default()
}

#[test]
fn the_pods_ask_for_no_user_and_can_be_given_a_priority_and_tolerations() {
    let pod = |flags: &str| printed(flags, "Deployment")["spec"]["template"]["spec"].take();
    // OpenShift's restricted-v2 refuses any of these that lies outside the namespace's range.
    for field in ["runAsUser", "runAsGroup", "fsGroup", "seLinuxOptions", "priorityClassName", "tolerations"] {
        assert!(!pod("").to_string().contains(field), "{field}");
    }
    assert_eq!(pod("")["securityContext"]["runAsNonRoot"], true);
    assert!(include_str!("../../../krew/Containerfile").contains("\nUSER 65532"), "runAsNonRoot needs a number");

    let placed =
        pod("--priority-class high --toleration a.io/b=c:NoExecute --toleration d --toleration '*:NoSchedule'");
    assert_eq!(placed["priorityClassName"], "high");
    let tolerations = json!([
        {"key": "a.io/b", "operator": "Equal", "value": "c", "effect": "NoExecute"},
        {"key": "d", "operator": "Exists"},
        {"operator": "Exists", "effect": "NoSchedule"},
    ]);
    assert_eq!(placed["tolerations"], tolerations);
}

#[test]
fn the_service_monitor_selects_the_services_metrics() {
    assert_eq!([printed("", "ServiceMonitor"), printed("", "PrometheusRule")], [Value::Null, Value::Null]);
    let flags = "-n ops --service-monitor --monitoring-label release=stack";
    let (monitor, service) = (printed(flags, "ServiceMonitor"), printed(flags, "Service"));
    assert_eq!(monitor["metadata"]["namespace"], "ops");
    assert_eq!(monitor["metadata"]["labels"]["release"], "stack");
    assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
}

#[test]
#[ignore = "needs promtool: use tests/run"]
fn the_alerts_fire_when_they_should_with_promtool() {
    let folder = tempfile::tempdir().unwrap();
    let rules = printed("--prometheus-rule", "PrometheusRule")["spec"].to_string();
    std::fs::write(folder.path().join("rules.json"), rules).unwrap();
    std::fs::write(folder.path().join("alerts.yaml"), include_str!("alerts.yaml")).unwrap();
    for args in [["check", "rules", "rules.json"], ["test", "rules", "alerts.yaml"]] {
        let mut promtool = Command::new(tool("promtool"));
        promtool.args(args).current_dir(folder.path());
        Run::of(promtool).exits(0).says("SUCCESS");
    }
}

#[test]
fn bad_flags_are_refused_with_their_cause() {
    for (args, cause) in [
        ("manifests", "--image"),
        ("manifests --image 'two words'", "expected an image"),
        ("manifests --image i --read '*.*'", "--read-secrets"),
        ("manifests --image i --read secrets", "--read-secrets"),
        ("manifests --image i --read pods/exec", "expected a plural"),
        ("manifests --image i -n Not_A_Name", "cannot be the name"),
        ("manifests --image i --guard deny --guard-url http://127.0.0.1", "expected https"),
        ("manifests --image i --from-cluster", "no cluster is configured"),
        ("manifests --image i --toleration a=b:Never", "the effects are"),
        ("manifests --image i --toleration '*=b'", "expected KEY[=VALUE][:EFFECT]"),
        ("manifests --image i --priority-class High", "expected a name"),
        ("manifests --image i --prometheus-rule --monitoring-label release", "expected a label"),
        ("manifests --image i --monitoring-label a=b", "needs --service-monitor or --prometheus-rule"),
        ("run --resync 1ms", "the least is 1s"),
        ("run --listen 8080", "expected HOST:PORT"),
        ("run", "no cluster is configured"),
    ] {
        assert_eq!(without_cluster(&format!("operator {args}")).exits(2).says(cause).stdout, "");
    }
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_manifests_apply_cleanly_pass_check_and_grant_enough_and_no_more() {
    let lab = Lab::start();
    lab.apply(&definition("example.com", "Widget", "widgets", "Namespaced"));
    lab.apply(&definition("example.com", "InternalSecret", "internalsecrets", "Namespaced"));
    let pack = lab.write("pack.yaml", "# Mine.\napiVersion: extguard.dev/v1\nkind: Pack\nname: mine\n");
    let flags = format!(
        "--guard deny --from-cluster --pack {pack} --priority-class system-cluster-critical --toleration a=b --toleration *"
    );
    let print = lab.extguard(format!("operator manifests --image images.example.com/extguard:1 {flags}")).exits(0);
    let file = lab.write("extguard.yaml", print.stdout);
    lab.extguard(format!("check -f {file} --fail-on info")).exits(0);
    lab.extguard(format!("check --with {file} --fail-on info")).exits(0);
    assert_eq!(lab.kubectl(format!("apply --validate=strict -f {file}")).stderr, "");
    lab.settle();
    lab.extguard("check --fail-on info").exits(0);
    let deployment = lab.get(&format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/extguard"));
    assert_eq!(deployment["status"]["readyReplicas"], 2, "restricted pod security admits the pods");

    let installed = Installed::with(&lab, &flags);
    let replica = installed.start(&format!("--guard-listen={}:0", lab.address()));
    replica.wait_for_metric("leader", 1);
    lab.extguard("check --fail-on info").exits(0);
    let check = lab.extguard_as(&installed.kubeconfig, "check -o json").exits(3).json();
    let gaps = Vec::from_iter(items(&check["gaps"]).iter().map(|gap| text(&gap["resource"])));
    assert_eq!(gaps, ["internalsecrets.example.com", "secrets"]);
    let refused =
        lab.requests().into_iter().filter(|request| request.status == 403 && !request.uri.contains("secrets"));
    assert_eq!(Vec::from_iter(refused), []);

    let may =
        |what: &str| lab.try_kubectl(format!("auth can-i --as system:serviceaccount:{NAMESPACE}:extguard {what}"));
    for what in [
        "get secrets -n extguard-system",
        "get pods --subresource exec",
        "get nodes --subresource proxy",
        "create configmaps -n extguard-system",
        "patch configmaps/extguard-packs -n extguard-system",
        "patch leases/other -n extguard-system",
        "patch validatingwebhookconfigurations/other",
        "create validatingwebhookconfigurations",
    ] {
        assert_eq!(may(what).stdout.trim(), "no", "{what}");
    }

    // Neither way of applying takes back what the operator has filled in.
    let configuration = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/extguard";
    replica.process.kill();
    let filled = lab.get(configuration)["webhooks"].take();
    assert_ne!(filled[0]["rules"], json!(null));
    lab.kubectl(format!("apply -f {file}"));
    lab.kubectl(format!("apply --server-side -f {file}"));
    assert_eq!(lab.get(configuration)["webhooks"], filled);
    assert_eq!(lab.cold_start(), [""; 0]);
}
