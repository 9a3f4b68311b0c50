//! The harness is the oracle of every other test here, so it is tested too.

use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use super::reset::Pristine;
use super::{Behaviour, Lab, NODE, Process, Run, Terminal, wait_until};

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_hibernated_seed_stays_down_until_its_remedy_is_applied() {
    let lab = Lab::start();
    lab.scenario("hibernated-seed");
    assert_eq!(lab.workloads_down(), [""; 0]);
    assert_eq!(
        lab.cold_start(),
        [
            "deployment/extension-provider-azure/provider-azure",
            "deployment/garden/gardener-resource-manager",
            "deployment/garden/gardenlet",
            "deployment/kyverno/kyverno",
            "statefulset/registry/registry",
        ]
    );

    lab.kubectl("label namespace registry gardener.cloud/role=extension");
    assert_eq!(lab.settle(), [""; 0]);
    lab.restart_api_server();
    assert_eq!(lab.cold_start(), [""; 0]);

    lab.set_backend("extension-provider-azure", "provider-azure", Behaviour::Deny("not today"));
    let calls = lab.backend_calls("extension-provider-azure", "provider-azure");
    wait_until("the backend denies", || lab.try_kubectl("run probe --image=probe").stderr.contains("not today"));
    assert!(lab.backend_calls("extension-provider-azure", "provider-azure") > calls);
}

/// A DaemonSet that serves a webhook on one write in its own namespace, made by one user, and a tenant beside it
/// whose image it holds.
fn self_guarding(name: &str, resource: &str, operation: &str, user: &str) -> (String, String) {
    let pods = |app: &str, image: &str| {
        let spec = json!({"containers": [{"name": "main", "image": image}]});
        json!({"selector": {"matchLabels": {"app": app}}, "template": {"metadata": {"labels": {"app": app}}, "spec": spec}})
    };
    let named = |object: &str| json!({"namespace": name, "name": object});
    let install = [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": named("guard"),
               "spec": {"selector": {"app": "guard"}, "ports": [{"port": 8443}]}}),
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": named("guard"), "spec": pods("guard", "guard")}),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": named("tenant"),
               "spec": pods("tenant", &format!("guard.{name}.svc:8443/tenant"))}),
    ];
    let webhook = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"caBundle": "LAB_CA", "service": {"namespace": name, "name": "guard", "port": 8443}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "matchConditions": [{"name": "user", "expression": format!("request.userInfo.username.endsWith('{user}')")}],
            "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}],
        }],
    });
    (install.map(|object| format!("{object}\n")).concat(), format!("{webhook}\n"))
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn each_write_that_a_pod_needs_is_made_by_its_real_author() {
    let lab = Lab::start();
    let kubelet = format!("system:node:{NODE}");
    let (installs, webhooks): (String, String) = [
        self_guarding("binding", "pods/binding", "CREATE", "system:kube-scheduler"),
        self_guarding("creation", "pods", "CREATE", ":daemon-set-controller"),
        self_guarding("endpoints", "endpointslices", "UPDATE", ":endpointslice-controller"),
        // The controller reuses a Service's slice, so a restart never creates one.
        self_guarding("new-endpoints", "endpointslices", "CREATE", ":endpointslice-controller"),
        self_guarding("status", "pods/status", "UPDATE", &kubelet),
        self_guarding("token", "serviceaccounts/token", "CREATE", &kubelet),
    ]
    .into_iter()
    .unzip();
    lab.apply(&installs);
    lab.apply(&webhooks);
    assert_eq!(lab.workloads_down(), [""; 0]);

    let guards = ["binding", "creation", "status", "token"].map(|name| format!("daemonset/{name}/guard"));
    let tenants =
        ["binding", "creation", "endpoints", "status", "token"].map(|name| format!("deployment/{name}/tenant"));
    assert_eq!(lab.cold_start(), [&guards[..], &tenants].concat());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn controllers_that_cannot_lead_start_nothing() {
    let lab = Lab::start();
    let (install, webhook) = self_guarding("kube-system", "leases", "UPDATE", "system:kube-controller-manager");
    lab.apply(&install);
    lab.apply(&webhook);
    assert_eq!(lab.cold_start(), ["daemonset/kube-system/guard", "deployment/kube-system/tenant"]);

    lab.kubectl("delete validatingwebhookconfiguration kube-system");
    assert_eq!(lab.settle(), [""; 0]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn the_audit_log_tells_writes_from_reads_and_from_the_harness() {
    let lab = Lab::api_only();
    let kubectl = |kubeconfig: &std::path::Path, args: &str| {
        let mut command = lab.tool_command("kubectl", args);
        command.env("KUBECONFIG", kubeconfig);
        Run::of(command)
    };
    lab.create("/api/v1/namespaces/default/serviceaccounts", &json!({"metadata": {"name": "robot"}}));
    let local = lab.user_with_role("local", "cluster-admin", Some("default"));
    kubectl(&local, "get configmaps").exits(0);
    kubectl(&local, "get nodes").exits(1).says("Forbidden");
    kubectl(&lab.service_account("default", "robot"), "auth whoami").says("system:serviceaccount:default:robot");
    kubectl(&lab.kubeconfig(), "create configmap tried --dry-run=server").exits(0);
    assert_eq!(lab.writes(), []);

    kubectl(&local, "create configmap made").exits(0);
    wait_until("the write is logged", || !lab.writes().is_empty());
    let writes: Vec<_> = lab.writes().into_iter().map(|write| (write.user, write.verb, write.status)).collect();
    assert_eq!(writes, [("local".into(), "create".into(), 201)]);
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn a_killed_test_leaves_no_server_behind() {
    const VICTIM: &str = "EXTGUARD_LAB_VICTIM";
    if std::env::var_os(VICTIM).is_some() {
        let lab = Lab::api_only();
        println!("\n{} {} is up", lab.server(), lab.plane.servers.dir().display());
        wait_until("this process is killed", || false);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "a_killed_test_leaves_no_server_behind"]).env(VICTIM, "1");
    let mut victim = Process::spawn(command);
    victim.wait_for_output(" is up");
    let stdout = victim.stdout();
    let line = stdout.lines().find_map(|line| line.strip_prefix("https://")?.strip_suffix(" is up")).unwrap();
    let (server, folder) = line.split_once(' ').unwrap();
    assert!(TcpStream::connect(server).is_ok());

    victim.kill();
    wait_until("the API server is gone", || TcpStream::connect(server).is_err());
    assert!(!std::path::Path::new(folder).join("tokens.csv").exists());
}

#[test]
#[ignore = "needs a control plane: use tests/run"]
fn servers_that_are_handed_on_keep_nothing_of_the_test_before() {
    let lab = Lab::start();
    let mut pristine = Pristine::record(&lab.plane.servers.etcd, &lab);
    let view = "/apis/rbac.authorization.k8s.io/v1/clusterroles/view";
    lab.patch(view, &json!({"metadata": {"labels": {"changed": "yes"}}}));
    lab.delete("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery");
    lab.scenario("conversion-webhook-gone");
    lab.scenario("hibernated-seed");
    lab.stop_controllers();
    let Lab { node, plane, .. } = lab;
    drop(node);
    let pod = json!({"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "main", "image": "probe"}]}});
    let admits_pod = || plane.api.call("POST", "/api/v1/namespaces/default/pods?dryRun=All", &pod).is_ok();
    assert!(!admits_pod(), "the webhooks have lost their backends");

    assert!(pristine.restore(&plane.servers.etcd, &plane.api));
    assert!(admits_pod());
    assert_eq!(plane.api.list("/api/v1/namespaces").len(), 4);
    assert!(!plane.api.exists("/apis/conv.example.com/v1"));
    assert!(plane.api.get(view)["metadata"]["labels"]["changed"].is_null());
    assert!(plane.api.exists("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery"));
}

#[test]
fn a_terminal_carries_keys_text_and_the_exit_status() {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"test -t 0 && printf '└─ name? ' && read -r name && echo "↺ $name" && exit 3"#]);
    Terminal::spawn(shell).expect("└─ name?").send_line("gate").finish().exits(3).says("↺ gate");
}
