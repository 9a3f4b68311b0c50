//! From a kubeconfig and kubectl's flags to a client. `docs/connecting.md` is the manual.
//!
//! The kube crate could build that client, but it refuses certificates, keys and kubeconfigs that kubectl takes, and
//! waits for a credential plugin for ever. So it is given a finished transport instead.

mod client;
mod credentials;
mod dial;
mod gzip;
mod kubeconfig;
mod kuberc;
mod options;
mod p521_keys;
mod plugin;
mod proxy;
mod tls;

use std::time::Duration;

pub use kubeconfig::Kubeconfig;
pub use options::ConnectionOptions;
pub use plugin::Login;

use super::{Cluster, Connection};

impl Connection {
    /// Sends nothing yet. `timeout` bounds a credential plugin.
    pub async fn open(options: &ConnectionOptions, timeout: Duration) -> anyhow::Result<Connection> {
        Connection::open_in(&options.load()?, options, Login::Attended, timeout).await
    }

    /// As [`Connection::open`], with a kubeconfig that has been loaded already.
    pub async fn open_in(
        kubeconfig: &Kubeconfig,
        options: &ConnectionOptions,
        login: Login,
        timeout: Duration,
    ) -> anyhow::Result<Connection> {
        let target = options.resolve(kubeconfig)?;
        let settings = plugin::Settings { login, timeout, kuberc: options.kuberc.clone() };
        let client = client::build(&target, settings).await?;
        let server = target.server.to_string().trim_end_matches('/').to_owned();
        Ok(Connection(Cluster::new(client, target.context, server, options.request_timeout)))
    }
}
