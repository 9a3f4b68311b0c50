//! Fetches the certificates that a webhook's backend serves. Nothing is sent after the handshake.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::route::{self, Route};
use super::{AT_ONCE, Failure, Prober, Stage, tls};
use crate::kinds::Endpoint;
use crate::model::Handshake;

impl Prober {
    /// One result for each address.
    pub async fn shake_hands(&self, endpoints: &BTreeSet<Endpoint>) -> BTreeMap<String, Handshake> {
        let attempts: Vec<_> = endpoints.iter().map(|endpoint| self.attempt(endpoint)).collect();
        stream::iter(attempts).buffer_unordered(AT_ONCE).collect().await
    }

    async fn attempt(&self, endpoint: &Endpoint) -> (String, Handshake) {
        // A URL may be reachable from the control plane alone.
        let is_in_cluster = matches!(endpoint, Endpoint::Service { .. });
        let handshake = match self.certificates(endpoint).await {
            Ok(chain) => Handshake::Presented(chain),
            Err(failure) if is_in_cluster && failure.stage == Stage::Connection => Handshake::Failed(failure.message),
            Err(failure) => Handshake::NotMade(failure.message),
        };
        (endpoint.address(), handshake)
    }

    async fn certificates(&self, endpoint: &Endpoint) -> Result<Vec<Vec<u8>>, Failure> {
        let port = u16::try_from(endpoint.port()).map_err(|_| Stage::Config.failed("that is no port"))?;
        let route = match endpoint {
            Endpoint::Url { host, .. } => Route::Socket { host: host.clone(), port },
            Endpoint::Service { service, .. } => {
                let search = route::to_service(&self.client, self.via, service, port);
                self.within(Stage::Access, "the API server did not answer", search).await?
            }
        };
        let is_forwarded = route.pod().is_some();
        let stage = if is_forwarded { Stage::Access } else { Stage::Connection };
        let (stream, complaint) = self.within(stage, "no connection", route.open(&self.client)).await?;
        let host = endpoint.host();
        let chain = self.within(Stage::Connection, "no handshake", tls::presented_chain(stream, &host)).await;
        chain.map_err(|failure| complaint.or(failure))
    }
}
