//! etcd and the API server, as processes.
//!
//! Starting them costs more than most tests do, so a test that has ended hands them on, emptied, to the next one.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tempfile::TempDir;

use super::control_plane::{ADMIN, CONTROLLER_MANAGER, HARNESS, KUBELET, SCHEDULER};
use super::etcd::Etcd;
use super::pki::{Authority, new_key};
use super::process::{Process, Watchdog, isolated};
use super::reset::Pristine;
use super::{Api, audit, tool, wait_for, wait_until};

// Every lab has an address of its own, so its ports can be fixed. They lie below those that the kernel hands out.
const CLAIM_PORT: u16 = 16000;
const API_PORT: u16 = 16443;
const ETCD_PORT: u16 = 12379;
const ETCD_PEER_PORT: u16 = 12380;

/// What the API server makes for itself, some of it only after it has said that it is ready.
const FIRST_OBJECTS: [&str; 6] = [
    "/api/v1/namespaces/default",
    "/api/v1/namespaces/kube-system",
    "/api/v1/namespaces/kube-public",
    "/api/v1/namespaces/kube-node-lease",
    "/api/v1/namespaces/default/services/kubernetes",
    "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication",
];

/// Servers that no test is using. Their watchdogs end them when this process ends.
static SPARE: Mutex<Vec<Arc<Servers>>> = Mutex::new(Vec::new());

/// Fields are dropped in order: the processes, then their folder, then the claim on their addresses.
pub struct Servers {
    pub ca: Arc<Authority>,
    pub address: Ipv4Addr,
    pub service_range: Ipv4Addr,
    pub etcd: Etcd,
    secret: String,
    extra_flags: Vec<String>,
    /// `None` for servers that no other test may use.
    pristine: Mutex<Option<Pristine>>,
    api_server: Mutex<Option<Process>>,
    etcd_process: Mutex<Option<Process>>,
    watchdog: Watchdog,
    dir: TempDir,
    _claim: TcpListener,
}

impl Servers {
    /// Servers that hold only what a new cluster holds. Those with flags of their own are always new.
    pub fn obtain(extra_flags: &[String]) -> Arc<Self> {
        if extra_flags.is_empty()
            && let Some(spare) = SPARE.lock().unwrap().pop()
        {
            return spare;
        }
        Arc::new(Self::start(extra_flags))
    }

    /// Empties them for the next test. Where that is not allowed or does not succeed, they end instead.
    pub fn hand_on(self: &Arc<Self>) {
        let api = self.api_as(HARNESS);
        let is_restored = match self.pristine.lock().unwrap().as_mut() {
            Some(pristine) => pristine.restore(&self.etcd, &api),
            None => false,
        };
        if is_restored {
            SPARE.lock().unwrap().push(Arc::clone(self));
        }
    }

    fn start(extra_flags: &[String]) -> Self {
        let (claim, service_range, address) = claim_addresses();
        let dir = tempfile::Builder::new().prefix("extguard-servers-").tempdir().unwrap();
        let ca = Arc::new(Authority::generate());
        let servers = Self {
            etcd: Etcd::new(Api::new(format!("http://{address}:{ETCD_PORT}"), &ca.pem(), String::new())),
            ca,
            address,
            service_range,
            secret: format!("{:032x}", fastrand::u128(..)),
            extra_flags: extra_flags.to_vec(),
            pristine: Mutex::default(),
            api_server: Mutex::default(),
            etcd_process: Mutex::default(),
            watchdog: Watchdog::start(dir.path()),
            dir,
            _claim: claim,
        };
        servers.write_files();
        servers.start_etcd();
        servers.start_api_server();
        if extra_flags.is_empty() && std::env::var_os("EXTGUARD_FRESH_SERVERS").is_none() {
            *servers.pristine.lock().unwrap() = Some(Pristine::record(&servers.etcd, &servers.api_as(HARNESS)));
        }
        servers
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn token(&self, user: &str) -> String {
        format!("{}-{user}", self.secret)
    }

    pub fn api_as(&self, user: &str) -> Api {
        Api::new(format!("https://{}:{API_PORT}", self.address), &self.ca.pem(), self.token(user))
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
             --audit-policy-file=audit-policy.json --audit-log-path={} --audit-log-maxsize=100000
             --service-cluster-ip-range={}/21 {}",
            audit::LOG,
            self.service_range,
            self.extra_flags.join(" ")
        );
        self.spawn(&self.api_server, "kube-apiserver", &flags);
        let api = self.api_as(HARNESS);
        wait_until("the API server is ready", || {
            self.assert_servers_run();
            api.call("GET", "/readyz", &Value::Null).is_ok()
        });
        for path in FIRST_OBJECTS {
            wait_until(&format!("{path} exists"), || api.exists(path));
        }
    }

    pub fn stop_api_server(&self) {
        self.pristine.lock().unwrap().take();
        self.api_server.lock().unwrap().take();
    }

    fn assert_servers_run(&self) {
        for slot in [&self.etcd_process, &self.api_server] {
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
        self.spawn(&self.etcd_process, "etcd", &flags);
        wait_until("etcd listens", || {
            self.assert_servers_run();
            TcpStream::connect((self.address, ETCD_PORT)).is_ok()
        });
    }

    fn spawn(&self, slot: &Mutex<Option<Process>>, program: &str, flags: &str) {
        let mut command = isolated(&tool(program), self.dir());
        self.watchdog.guard(&mut command);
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
        let tokens = users.map(|(user, groups)| format!("{},{user},{user}{groups}\n", self.token(user)));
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
    }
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
