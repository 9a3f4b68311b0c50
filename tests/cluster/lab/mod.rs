//! A real etcd, API server and controller manager on loopback, with a stand-in for the cluster's one node.
//!
//! ```ignore
//! #[test]
//! #[ignore = "needs a control plane: use tests/run"]
//! fn the_cycle_is_found_before_it_closes() {
//!     let lab = Lab::start();
//!     lab.scenario("hibernated-seed");
//!     let check = lab.extguard("check -o json").exits(1);
//!     assert_eq!(check.rules("error"), ["cold-start-cycle"]);
//!     assert_eq!(lab.cold_start().len(), 5);
//! }
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Start | [`Lab::start`]; [`Lab::api_only`] is much cheaper; [`Lab::with`] takes [`Options`] |
//! | Have several nodes | [`Lab::fleet`], then `add_node`, `wait_for_nodes`, `lose_node`, `workloads_up()`, `quiet_for` |
//! | Fill | `apply(yaml)`, `scenario(name)`, `trigger(name)`, `kubectl(args)`, `try_kubectl`, `helm` |
//! | Call the API | `get`, `find`, `list`, `exists`, `create`, `patch`, `delete`, and `call` for any status: see [`Api`] |
//! | Run the program | `extguard(args)` gives a [`Run`]; `extguard_as(kubeconfig, args)`; `terminal(args)` gives a [`Terminal`] |
//! | Feed or kill it | `command(args)` is a std `Command`, for [`Run::of`], [`Run::with_stdin`] and [`Process::spawn`] |
//! | Wait | `wait_until(what, closure)`, [`wait_for`], `wait_until_gone(path)`, `settle()` |
//! | Break | `cold_start()`, `lose_pods`, `set_backend`, `stop_controllers`, `start_controllers`, `restart_api_server` |
//! | Observe | `workloads_down()`, `writes()`, `requests()`, `backend_calls`, `backend_log` |
//! | Be someone else | `user_with_role`, `user`, `service_account` each give a kubeconfig |
//! | Serve TLS | `ca()` is the [`Authority`] behind `LAB_CA`; `address()` is a loopback address of this lab's own |
//!
//! `args` is one string, split as a shell would, or an array of strings. Workloads are named `deployment/NS/NAME`.
//! Helpers panic when they fail, and a failing test prints the end of the servers' logs.
//!
//! No container runs. A pod becomes ready once it is bound, has its tokens and can pull its images, and a Service
//! with a ready pod answers over TLS on its cluster IP. Use Service ports above 1023. Pod IPs cannot be loopback
//! addresses, so never use the `proxy` subresources, which would dial them.

mod api;
mod audit;
mod backend;
mod census;
mod commands;
mod control_plane;
mod etcd;
mod fleet;
mod identities;
mod kubelet;
mod node;
mod pki;
mod process;
mod reset;
mod routes;
mod run;
mod scenarios;
mod screen;
mod servers;
mod settle;
mod terminal;
mod tests;
mod tools;
mod wait;
mod watch;

use std::net::Ipv4Addr;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use api::{Api, Reply, items, text};
pub use audit::Request;
pub use backend::{Behaviour, Call};
pub use fleet::{HOSTNAME, ZONE, has_condition, is_ready};
pub use kubelet::NODE;
pub use pki::{Authority, Identity, new_key};
pub use process::Process;
pub use run::{Args, Run, names};
pub use scenarios::scenario_path;
pub use screen::Screen;
pub use terminal::Terminal;
pub use tools::{server_minor, tool};
pub use wait::{wait_for, wait_until};

use control_plane::ControlPlane;
use fleet::Fleet;
use node::Node;

/// Which parts of the cluster run. The default is all of them.
pub struct Options {
    pub controllers: bool,
    /// It watches every kind, which makes it the dearest controller to start.
    pub garbage_collector: bool,
    pub node: bool,
    /// Set by [`Lab::fleet`]: how long a node may be silent.
    pub node_grace: Option<Duration>,
    pub api_server_flags: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { controllers: true, garbage_collector: true, node: true, node_grace: None, api_server_flags: Vec::new() }
    }
}

/// One cluster, which ends with this value. It dereferences to an administrator's [`Api`].
pub struct Lab {
    node: Option<Node>,
    fleet: Option<Arc<Fleet>>,
    plane: ControlPlane,
}

impl Lab {
    pub fn start() -> Self {
        Self::with(Options::default())
    }

    /// etcd and the API server alone: no pod is made or started, and namespaces never finish deleting.
    pub fn api_only() -> Self {
        Self::with(Options { controllers: false, node: false, ..Options::default() })
    }

    pub fn with(options: Options) -> Self {
        let plane = ControlPlane::start(&options);
        if options.controllers {
            plane.start_controllers();
        }
        let fleet = options.node_grace.map(|grace| Fleet::start(&plane.servers, grace));
        let node = options.node.then(|| Node::start(&plane, fleet.clone()));
        if options.controllers {
            let account = "/api/v1/namespaces/default/serviceaccounts/default";
            wait_until("the controllers work", || {
                assert!(!plane.controllers_have_exited(), "the controller manager has exited");
                plane.api.exists(account)
            });
        }
        Self { node, fleet, plane }
    }

    /// A folder for the test's own files, removed with the lab.
    pub fn dir(&self) -> &Path {
        self.plane.dir()
    }

    /// Writes a file into [`Self::dir`] and returns its path, ready for use in `args`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.dir().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// The kubeconfig that the program runs with: user `admin`, context `lab`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.plane.kubeconfig(control_plane::ADMIN)
    }

    /// The address of the API server and the node. No other lab uses it, so a test may listen on it.
    pub fn address(&self) -> Ipv4Addr {
        self.plane.servers.address
    }

    /// The first of the 2048 addresses that Services can have.
    pub fn service_range(&self) -> Ipv4Addr {
        self.plane.servers.service_range
    }

    pub fn ca(&self) -> &Authority {
        &self.plane.servers.ca
    }

    pub fn wait_until(&self, what: &str, condition: impl FnMut() -> bool) {
        wait_until(what, condition);
    }

    pub fn stop_controllers(&self) {
        self.plane.stop_controllers();
    }

    /// Returns at once; the controllers act as soon as they can lead.
    pub fn start_controllers(&self) {
        self.plane.start_controllers();
    }

    pub fn stop_api_server(&self) {
        self.plane.servers.stop_api_server();
    }

    /// Returns once it is ready, at the same address and with the same data.
    pub fn start_api_server(&self) {
        self.plane.servers.start_api_server();
    }

    pub fn restart_api_server(&self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Changes how a Service answers while it has a ready pod, and cuts its open connections.
    pub fn set_backend(&self, namespace: &str, service: &str, behaviour: Behaviour) {
        self.node().set_behaviour(format!("{namespace}/{service}"), behaviour);
    }

    /// How many requests have reached a Service.
    pub fn backend_calls(&self, namespace: &str, service: &str) -> usize {
        self.backend_log(namespace, service).len()
    }

    /// The requests that have reached a Service, oldest first.
    pub fn backend_log(&self, namespace: &str, service: &str) -> Vec<Call> {
        self.node().calls(&format!("{namespace}/{service}"))
    }

    /// Every request so far that came from neither the harness nor the control plane, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.plane.audit.requests()
    }

    /// Those of [`Self::requests`] that tried to change something. Dry runs and access reviews do not.
    pub fn writes(&self) -> Vec<Request> {
        self.requests().into_iter().filter(Request::is_write).collect()
    }

    fn node(&self) -> &Node {
        self.node.as_ref().expect("this lab was started without a node")
    }
}

impl Deref for Lab {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.plane.api
    }
}
