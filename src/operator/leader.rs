//! The election of the replica that writes Events. Everything else is done by every replica.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::Method;
use kube::Client;
use kube_lease_manager::{LeaseCreateMode, LeaseManager, LeaseManagerBuilder};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::NAME;
use super::status::Status;
use crate::source::Connection;

const LEASE_SECONDS: u64 = 15;
/// The Lease is renewed this long before it ends, so no request may take longer.
const GRACE: Duration = Duration::from_secs(7);
const RETRY: Duration = Duration::from_secs(2);
pub const APPLY: &str = "application/apply-patch+yaml";

pub struct Election {
    connection: Connection,
    namespace: String,
    identity: String,
}

impl Election {
    pub fn new(connection: Connection, namespace: &str, identity: &str) -> Election {
        Election { connection, namespace: namespace.to_owned(), identity: identity.to_owned() }
    }

    pub async fn campaign(self: Arc<Self>, status: Arc<Status>) {
        let mut last_failure = None;
        loop {
            let Err(error) = self.stand(&status).await;
            // Whoever cannot renew the Lease must assume that another has it.
            set_leading(&status, false);
            let cause = error.root_cause().to_string();
            if last_failure
                .as_ref()
                .is_none_or(|(last, at): &(String, Instant)| *last != cause || at.elapsed().as_secs() > 60)
            {
                tracing::warn!(cause, namespace = self.namespace, "cannot take part in the election");
                last_failure = Some((cause, Instant::now()));
            }
            sleep(RETRY).await;
        }
    }

    /// Gives the Lease up, if this replica has it. Should that fail, it runs out by itself.
    pub async fn resign(&self) {
        let _ = timeout(RETRY, async { anyhow::Ok(self.manager().await?.release().await?) }).await;
    }

    async fn stand(&self, status: &Status) -> Result<Infallible> {
        // An apply, because RBAC can limit it to one name, and cannot limit a create.
        let path =
            format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{NAME}?fieldManager={NAME}", self.namespace);
        let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": NAME}});
        self.connection.send(Method::PATCH, &path, APPLY, Some(&lease)).await?;
        let manager = self.manager().await?;
        loop {
            set_leading(status, manager.changed().await?);
        }
    }

    async fn manager(&self) -> Result<LeaseManager> {
        // The manager would wait for ever for an answer, and go on leading meanwhile.
        let client = self.connection.client();
        let impatient = tower::service_fn(move |request| {
            let client = client.clone();
            async move { Ok::<_, tower::BoxError>(timeout(GRACE, client.send(request)).await??) }
        });
        let builder = LeaseManagerBuilder::new(Client::new(impatient, &self.namespace), NAME)
            .with_namespace(&self.namespace)
            .with_identity(&self.identity)
            .with_field_manager(&self.identity)
            .with_duration(LEASE_SECONDS)
            .with_grace(GRACE.as_secs())
            .with_create_mode(LeaseCreateMode::UseExistent);
        Ok(builder.build().await?)
    }
}

fn set_leading(status: &Status, leads: bool) {
    if status.leading_since().is_some() != leads {
        tracing::info!("{}", if leads { "leading" } else { "no longer leading" });
        status.leading.send_replace(leads.then(Instant::now));
    }
}
