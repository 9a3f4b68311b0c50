//! One test's control plane: servers that are its own for as long as it runs, a controller manager, and a folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::audit::AuditLog;
use super::process::{Process, Watchdog, isolated};
use super::servers::Servers;
use super::tools::server_minor;
use super::{Api, Options, tool};

/// The program under test and the harness are different users, so that the audit log tells them apart.
pub const ADMIN: &str = "admin";
pub const HARNESS: &str = "lab";
pub const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
pub const SCHEDULER: &str = "system:kube-scheduler";
pub const KUBELET: &str = "system:node:lab-node";
pub const LEADER_LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager";

const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,endpointslice,namespace,serviceaccount,\
    clusterrole-aggregation,root-ca-cert-publisher,persistentvolume-binder,pvc-protection,pv-protection";

/// Only a fleet runs these.
const NODE_CONTROLLERS: &str = ",disruption,nodelifecycle,taint-eviction-controller,podgc";

pub struct ControlPlane {
    pub api: Api,
    pub audit: AuditLog,
    pub servers: Arc<Servers>,
    controller_names: String,
    controller_flags: String,
    controllers: Mutex<Option<Process>>,
    scheduler: Option<Process>,
    watchdog: Watchdog,
    dir: TempDir,
}

impl ControlPlane {
    pub fn start(options: &Options) -> Self {
        let servers = Servers::obtain(&options.api_server_flags);
        let dir = tempfile::Builder::new().prefix("extguard-lab-").tempdir().unwrap();
        let collector = if options.garbage_collector { ",garbagecollector" } else { "" };
        // Older API servers judge an APIService by its Endpoints, not by its EndpointSlices.
        let endpoints = if server_minor() < 34 { ",endpoint" } else { "" };
        let (mut of_nodes, mut controller_flags) = ("", String::new());
        if let Some(grace) = options.node_grace {
            of_nodes = NODE_CONTROLLERS;
            // By default, the pods of only one node in ten seconds are evicted.
            controller_flags = format!(
                "--node-monitor-grace-period={}s --node-monitor-period=2s --node-eviction-rate=100",
                grace.as_secs()
            );
        }
        let mut plane = Self {
            api: servers.api_as(HARNESS),
            audit: AuditLog::from_now(servers.dir()),
            servers,
            controller_names: format!("{CONTROLLERS}{collector}{endpoints}{of_nodes}"),
            controller_flags,
            controllers: Mutex::default(),
            scheduler: None,
            watchdog: Watchdog::start(dir.path()),
            dir,
        };
        fs::write(plane.dir().join("ca.crt"), plane.servers.ca.pem()).unwrap();
        for user in [ADMIN, HARNESS, CONTROLLER_MANAGER, SCHEDULER] {
            plane.write_kubeconfig(user, &json!({"token": plane.servers.token(user)}), None);
        }
        if options.node_grace.is_some() {
            plane.scheduler = Some(plane.start_scheduler());
        }
        plane
    }

    fn start_scheduler(&self) -> Process {
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": self.kubeconfig(SCHEDULER), "qps": 500, "burst": 1000},
            "leaderElection": {"leaderElect": false},
            "podMaxBackoffSeconds": 1,
        });
        fs::write(self.dir().join("scheduler.json"), config.to_string()).unwrap();
        let mut command = self.guarded(&tool("kube-scheduler"));
        command.args(["--config=scheduler.json", "--secure-port=0"]);
        Process::spawn(command)
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn state_home(&self) -> PathBuf {
        self.dir().join("state")
    }

    pub fn api_as(&self, user: &str) -> Api {
        self.api.with_token(self.servers.token(user))
    }

    pub fn kubeconfig(&self, user: &str) -> PathBuf {
        // KUBECONFIG is a list, separated by colons.
        self.dir().join(format!("{}.kubeconfig", user.replace(':', "-")))
    }

    pub fn write_kubeconfig(&self, user: &str, credentials: &Value, namespace: Option<&str>) -> PathBuf {
        let mut context = json!({"cluster": "lab", "user": user});
        if let Some(namespace) = namespace {
            context["namespace"] = namespace.into();
        }
        let cluster = json!({"server": self.api.server(), "certificate-authority-data": self.servers.ca.bundle()});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": credentials}],
            "contexts": [{"name": "lab", "context": context}],
        });
        let path = self.kubeconfig(user);
        fs::write(&path, format!("{config:#}")).unwrap();
        path
    }

    /// A command that runs in the lab's folder, and keeps its state there.
    pub fn isolated(&self, program: &Path) -> Command {
        let mut command = isolated(program, self.dir());
        command.env("XDG_STATE_HOME", self.state_home());
        // How long a write must hold before the program calls it done. Nothing in a lab takes it back that late.
        command.env("EXTGUARD_SETTLE", "0.2s");
        command
    }

    /// An isolated command that ends with the lab.
    pub fn guarded(&self, program: &Path) -> Command {
        let mut command = self.isolated(program);
        self.watchdog.guard(&mut command);
        command
    }

    pub fn start_controllers(&self) {
        // The long lease keeps them leading on a busy machine, and across a restart of the API server.
        let flags = format!(
            "--kubeconfig={} --secure-port=0 --controllers={} --root-ca-file=ca.crt --use-service-account-credentials
             --leader-elect-lease-duration=240s --leader-elect-renew-deadline=200s
             --kube-api-qps=500 --kube-api-burst=1000 {}",
            self.kubeconfig(CONTROLLER_MANAGER).file_name().unwrap().display(),
            self.controller_names,
            self.controller_flags
        );
        let mut command = self.guarded(&tool("kube-controller-manager"));
        command.args(flags.split_whitespace());
        self.controllers.lock().unwrap().get_or_insert_with(|| Process::spawn(command));
    }

    pub fn stop_controllers(&self) {
        self.controllers.lock().unwrap().take();
        // Spares the next leader the wait for the lease to run out. A webhook may refuse this.
        self.api.call("PATCH", LEADER_LEASE, &json!({"spec": {"holderIdentity": ""}}));
    }

    pub fn has_controllers(&self) -> bool {
        self.controllers.lock().unwrap().is_some()
    }

    /// Removes every pod, or those of a namespace, in one transaction, behind the back of admission and finalizers.
    pub fn erase_pods(&self, namespace: Option<&str>) {
        match namespace {
            Some(namespace) => self.servers.etcd.delete_under(&format!("/registry/pods/{namespace}")),
            None => self.servers.etcd.delete_under("/registry/pods"),
        }
    }

    pub fn controllers_have_exited(&self) -> bool {
        self.controllers.lock().unwrap().as_mut().is_some_and(|process| !process.is_running())
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // Nothing that this test started may write to the next test's cluster.
        self.controllers.lock().unwrap().take();
        self.scheduler.take();
        self.watchdog.kill_all();
        self.api.revoke();
        // The API server keeps watching for a policy's parameters in a way that outlasts the policy.
        if !std::thread::panicking() && !self.audit.has_seen_a_policy() {
            self.servers.hand_on();
        }
    }
}
