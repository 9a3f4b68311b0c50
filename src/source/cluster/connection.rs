//! The right to send any request. Only `apply` and the operator use it; all who read are given a [`Cluster`].

use http::Method;
use serde_json::Value;

use super::transport::{Call, decode};
use super::{ApiError, Cluster, JSON};

#[derive(Clone)]
pub struct Connection(pub(super) Cluster);

impl Connection {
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
