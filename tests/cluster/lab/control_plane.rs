//! etcd, the API server and the controller manager, as processes.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::pki::{Authority, new_key};
use super::process::{Process, Watchdog};
use super::tools::server_minor;
use super::{Api, Options, audit, tool, wait_for, wait_until};

/// The program under test and the harness are different users, so that the audit log tells them apart.
pub const ADMIN: &str = "admin";
pub const HARNESS: &str = "lab";
pub const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";
pub const SCHEDULER: &str = "system:kube-scheduler";
pub const KUBELET: &str = "system:node:lab-node";
pub const LEADER_LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager";

// Every lab has an address of its own, so its ports can be fixed. They lie below those that the kernel hands out.
const CLAIM_PORT: u16 = 16000;
const API_PORT: u16 = 16443;
const ETCD_PORT: u16 = 12379;
const ETCD_PEER_PORT: u16 = 12380;

const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset,job,endpointslice,namespace,serviceaccount,\
    clusterrole-aggregation,root-ca-cert-publisher,persistentvolume-binder,pvc-protection,pv-protection";

/// Fields are dropped in order: the processes, then their folder, then the claim on their addresses.
pub struct ControlPlane {
    pub api: Api,
    pub ca: Arc<Authority>,
    pub address: Ipv4Addr,
    pub service_range: Ipv4Addr,
    secret: String,
    api_server_flags: Vec<String>,
    controller_names: String,
    controllers: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Option<Process>>,
    watchdog: Watchdog,
    dir: TempDir,
    _claim: TcpListener,
}

impl ControlPlane {
    pub fn start(options: &Options) -> Self {
        let (claim, service_range, address) = claim_addresses();
        let dir = tempfile::Builder::new().prefix("extguard-lab-").tempdir().unwrap();
        let ca = Arc::new(Authority::generate());
        let secret = format!("{:032x}", fastrand::u128(..));
        let mut api_server_flags = vec![format!("--service-cluster-ip-range={service_range}/21")];
        api_server_flags.extend(options.api_server_flags.iter().cloned());
        let collector = if options.garbage_collector { ",garbagecollector" } else { "" };
        // Older API servers judge an APIService by its Endpoints, not by its EndpointSlices.
        let endpoints = if server_minor() < 34 { ",endpoint" } else { "" };
        let plane = Self {
            api: Api::new(format!("https://{address}:{API_PORT}"), &ca.pem(), token(&secret, HARNESS)),
            ca,
            address,
            service_range,
            secret,
            api_server_flags,
            controller_names: format!("{CONTROLLERS}{collector}{endpoints}"),
            controllers: Mutex::default(),
            api_server: Mutex::default(),
            etcd: Mutex::default(),
            watchdog: Watchdog::start(dir.path()),
            dir,
            _claim: claim,
        };
        plane.write_files();
        plane.start_etcd();
        plane.start_api_server();
        plane
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn state_home(&self) -> PathBuf {
        self.dir().join("state")
    }

    pub fn api_as(&self, user: &str) -> Api {
        Api::new(self.api.server().to_owned(), &self.ca.pem(), token(&self.secret, user))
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
        let cluster = json!({"server": self.api.server(), "certificate-authority-data": self.ca.bundle()});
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

    /// A command that inherits no kubeconfig, proxy or cache from whoever runs the tests.
    pub fn isolated(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let inherited = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LLVM_PROFILE_FILE");
        command.env_clear().envs(inherited).current_dir(self.dir());
        command.env("HOME", self.dir()).env("XDG_STATE_HOME", self.state_home());
        // Trades memory for the CPU time that Go's collector would take.
        command.env("GOGC", "400");
        command
    }

    /// An isolated command that ends with the lab.
    pub fn guarded(&self, program: &Path) -> Command {
        let mut command = self.isolated(program);
        self.watchdog.guard(&mut command);
        command
    }

    pub fn start_api_server(&self) {
        let address = self.address;
        let flags = format!(
            "--etcd-servers=http://{address}:{ETCD_PORT} --bind-address={address} --advertise-address={address}
             --secure-port={API_PORT} --endpoint-reconciler-type=none --allow-privileged --profiling=false
             --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key --client-ca-file=ca.crt
             --token-auth-file=tokens.csv --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
             --service-account-issuer=https://kubernetes.default.svc --enable-priority-and-fairness=false
             --audit-policy-file=audit-policy.json --audit-log-path={} --audit-log-maxsize=100000 {}",
            audit::LOG,
            self.api_server_flags.join(" ")
        );
        self.spawn(&self.api_server, "kube-apiserver", &flags);
        wait_until("the API server is ready", || {
            self.assert_servers_run();
            self.api.call("GET", "/readyz", &Value::Null).is_ok()
        });
        wait_until("the first namespaces exist", || {
            ["default", "kube-system"].iter().all(|name| self.api.exists(&format!("/api/v1/namespaces/{name}")))
        });
    }

    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    pub fn start_controllers(&self) {
        // The long lease keeps them leading on a busy machine, and across a restart of the API server.
        let flags = format!(
            "--kubeconfig={} --secure-port=0 --controllers={} --root-ca-file=ca.crt --use-service-account-credentials
             --leader-elect-lease-duration=240s --leader-elect-renew-deadline=200s
             --kube-api-qps=500 --kube-api-burst=1000",
            self.kubeconfig(CONTROLLER_MANAGER).file_name().unwrap().display(),
            self.controller_names
        );
        self.spawn(&self.controllers, "kube-controller-manager", &flags);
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
        let etcd = Api::new(format!("http://{}:{ETCD_PORT}", self.address), &self.ca.pem(), String::new());
        let prefix = namespace.map_or_else(|| "/registry/pods".to_owned(), |name| format!("/registry/pods/{name}"));
        let [from, to] = ['/', '0'].map(|next| BASE64_STANDARD.encode(format!("{prefix}{next}")));
        etcd.create("/v3/kv/deleterange", &json!({"key": from, "range_end": to}));
    }

    pub fn controllers_have_exited(&self) -> bool {
        self.controllers.lock().unwrap().as_mut().is_some_and(|process| !process.is_running())
    }

    fn assert_servers_run(&self) {
        for slot in [&self.etcd, &self.api_server] {
            let ended = slot.lock().unwrap().take_if(|process| !process.is_running());
            assert!(ended.is_none(), "etcd or the API server has ended by itself");
        }
    }

    fn start_etcd(&self) {
        let [clients, peers] = [ETCD_PORT, ETCD_PEER_PORT].map(|port| format!("http://{}:{port}", self.address));
        // A lone member still waits out one election before it serves.
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=50 --election-timeout=250
             --listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers}
             --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
        );
        self.spawn(&self.etcd, "etcd", &flags);
        wait_until("etcd listens", || {
            self.assert_servers_run();
            TcpStream::connect((self.address, ETCD_PORT)).is_ok()
        });
    }

    fn spawn(&self, slot: &Mutex<Option<Process>>, program: &str, flags: &str) {
        let mut command = self.guarded(&tool(program));
        command.args(flags.split_whitespace());
        slot.lock().unwrap().get_or_insert_with(|| Process::spawn(command));
    }

    fn write_files(&self) {
        let masters = ",system:masters";
        let users = [
            (ADMIN, masters),
            (HARNESS, masters),
            (CONTROLLER_MANAGER, ""),
            (SCHEDULER, ""),
            (KUBELET, ",system:nodes"),
        ];
        let tokens = users.map(|(user, groups)| format!("{},{user},{user}{groups}\n", token(&self.secret, user)));
        let serving = self.ca.issue(&[&self.address.to_string(), "127.0.0.1", "localhost"]);
        let accounts = new_key();
        for (name, content) in [
            ("tokens.csv", tokens.concat()),
            ("ca.crt", self.ca.pem()),
            ("apiserver.crt", serving.certificate),
            ("apiserver.key", serving.key),
            ("accounts.key", accounts.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("audit-policy.json", audit::policy().to_string()),
        ] {
            fs::write(self.dir().join(name), content).unwrap();
        }
        for user in [ADMIN, HARNESS, CONTROLLER_MANAGER] {
            self.write_kubeconfig(user, &json!({"token": token(&self.secret, user)}), None);
        }
    }
}

fn token(secret: &str, user: &str) -> String {
    format!("{secret}-{user}")
}

/// Takes a /20 of 127/8 by listening in it, which excludes other processes too. Its lower half is for cluster IPs,
/// so that calls to webhooks stay on this machine; the lab's own address lies in the upper half.
fn claim_addresses() -> (TcpListener, Ipv4Addr, Ipv4Addr) {
    wait_for("a range of loopback addresses is free", || {
        let (second, third) = (fastrand::u8(1..10), fastrand::u8(..16) * 16);
        let address = Ipv4Addr::new(127, second, third + 8, 1);
        let claim = TcpListener::bind((address, CLAIM_PORT)).ok()?;
        Some((claim, Ipv4Addr::new(127, second, third, 0), address))
    })
}
