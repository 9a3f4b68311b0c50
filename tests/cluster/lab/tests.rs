//! The harness is the oracle of every other test here, so it is tested too.

use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use super::{Behaviour, Lab, Process, Run, Terminal, wait_until};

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
        println!("\n{} {} is up", lab.server(), lab.dir().display());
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
fn a_terminal_carries_keys_text_and_the_exit_status() {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"test -t 0 && printf '└─ name? ' && read -r name && echo "↺ $name" && exit 3"#]);
    Terminal::spawn(shell).expect("└─ name?").send_line("gate").finish().exits(3).says("↺ gate");
}
