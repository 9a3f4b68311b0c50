//! The long-running mode. `docs/operator.md` is the manual.
//!
//! ```text
//! watchers -> cache -> analysis loop (findings, the ExtensionRegistry) -> status -> metrics, Events
//!               '----> guard (what stands in the way of a deletion)
//! ```
//!
//! Nothing here judges a cluster. It writes Events and objects of its own, and nothing else.

mod analysis_loop;
mod cache;
mod events;
mod guard;
mod leader;
mod ledger;
pub mod manifests;
mod metrics;
mod reader;
mod server;
mod status;
mod tally;
mod watchers;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use tokio::task::JoinSet;

pub use guard::{GuardUrl, Mode as GuardMode, Settings as GuardSettings};
pub use reader::Reader;
pub use server::Address;

use crate::rules::Options;
use analysis_loop::AnalysisLoop;
use leader::Election;
use status::Status;

/// Of the Deployment, the Lease, the webhook configuration and most else that is installed.
const NAME: &str = "extguard";

pub struct Settings {
    /// Where the Lease, the ledger and the guard's Service are.
    pub namespace: String,
    pub listen: Address,
    pub resync: Duration,
    pub options: Options,
    pub guard: Option<GuardSettings>,
}

/// Runs until `stop` ends. A cluster that is broken, or out of reach, is no reason to end.
pub async fn run(reader: Reader, settings: Settings, stop: impl Future<Output = ()>) -> Result<()> {
    let Settings { namespace, listen, resync, options, guard } = settings;
    let (reader, status, identity) = (Arc::new(reader), Arc::new(Status::new(guard.is_some())), identity());
    let mut tasks = JoinSet::new();

    let listener = listen.bind().await?;
    let address = listener.local_addr()?;
    let shared = Arc::clone(&status);
    tasks.spawn(server::serve(listener, None, move |request| std::future::ready(metrics::answer(&shared, &request))));
    if let Some(guard) = guard {
        guard::start(guard, &namespace, &reader, &status, &mut tasks).await?;
    }
    let election = Arc::new(Election::new(reader.cluster.clone(), &namespace, &identity));
    let campaign = tasks.spawn(Arc::clone(&election).campaign(Arc::clone(&status)));
    tasks.spawn(events::announce(reader.cluster.clone(), namespace.clone(), identity.clone(), Arc::clone(&status)));
    let (server, version) = (reader.cluster.cluster().server(), env!("CARGO_PKG_VERSION"));
    tracing::info!(%address, identity, namespace, server, version, "started");

    let ended = tokio::select! {
        () = stop => Ok(()),
        // It stays on this thread, so that a long analysis holds up neither the probes nor the Lease.
        () = AnalysisLoop::new(reader, Arc::clone(&status), options, resync).run() => Ok(()),
        ended = tasks.join_next() => Err(anyhow!("a part of the operator has ended: {ended:?}")),
    };
    campaign.abort();
    election.resign().await;
    tracing::info!("stopped");
    ended
}

/// The pod's name, and what tells this process from the one before it in the same pod.
fn identity() -> String {
    let host: String = std::env::var("HOSTNAME").unwrap_or_else(|_| NAME.into()).chars().take(63).collect();
    format!("{host}_{:08x}", Timestamp::now().subsec_nanosecond())
}
