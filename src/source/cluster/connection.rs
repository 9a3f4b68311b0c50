//! The right to send any request. Only `apply` and the operator use it; all who read are given a [`Cluster`].

use std::time::Duration;

use http::Method;
use serde_json::Value;

use super::transport::{Call, decode};
use super::{ApiError, Cluster, ConnectionOptions, JSON, credentials};
use crate::model::redact;

#[derive(Clone)]
pub struct Connection(Cluster);

impl Connection {
    /// Sends nothing yet. `timeout` bounds a credential plugin.
    pub async fn open(options: &ConnectionOptions, timeout: Duration) -> anyhow::Result<Connection> {
        let (mut context, config) = options.resolve()?;
        // These two only name the cluster, in messages and journals. Without a kubeconfig, the address is the name.
        let server = redact::link(config.cluster_url.to_string().trim_end_matches('/'));
        if options.server.as_ref() == Some(&context) {
            context = redact::link(&context);
        }
        let client = credentials::client(config, timeout).await?;
        Ok(Connection(Cluster::new(client, context, server, options.request_timeout)))
    }

    /// The same server, for reading. There is no way back from that to a `Connection`.
    pub fn cluster(&self) -> &Cluster {
        &self.0
    }

    /// For watches, leases and port-forwards. It neither retries nor times out.
    pub fn client(&self) -> kube::Client {
        self.0.0.client.clone()
    }

    /// `path` includes the query; `content_type` is ignored without a body.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let call = Call { method, path, accept: JSON, body: body.map(|body| (content_type, body)) };
        decode(&self.0.request(&call, self.0.timeouts()).await?.body)
    }

    /// Sends a patch, and returns the warnings that the server answers it with.
    pub async fn warnings_of(&self, path: &str, content_type: &str, patch: &Value) -> Result<Vec<String>, ApiError> {
        let call = Call { method: Method::PATCH, path, accept: JSON, body: Some((content_type, patch)) };
        Ok(self.0.request(&call, self.0.timeouts()).await?.warnings)
    }
}
