//! A small synchronous client that shares no code with the program under test.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::pki::crypto;
use super::wait::wait_until;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Calls the API server by path, such as `/apis/apps/v1/namespaces/shop/deployments/web?dryRun=All`.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    server: String,
    token: String,
    /// Shared by all clones.
    revoked: Arc<AtomicBool>,
}

#[derive(Debug)]
pub struct Reply {
    /// 0 when the server did not answer.
    pub status: u16,
    /// A string when the answer was not JSON.
    pub body: Value,
}

/// The string in a field, or "" if there is none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of a field, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Why the server refused.
    pub fn message(&self) -> &str {
        self.body.as_str().unwrap_or_else(|| text(&self.body["message"]))
    }
}

impl Api {
    pub(super) fn new(server: String, ca_pem: &str, token: String) -> Self {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crypto())
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_pem(ca_pem.as_bytes()).unwrap()]))
            .build();
        let config = Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false).user_agent("lab");
        Self { agent: config.build().new_agent(), server, token, revoked: Arc::default() }
    }

    pub(super) fn with_token(&self, token: String) -> Self {
        Self { token, ..self.clone() }
    }

    /// From now on, this client and its clones find no server, as if that had ended.
    pub(super) fn revoke(&self) {
        self.revoked.store(true, Ordering::SeqCst);
    }

    /// The URL of the API server.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// Never panics. `Value::Null` sends no body; a PATCH is a JSON patch if its body is an array, else a merge patch.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        let content_type = match method {
            "PATCH" if body.is_array() => "application/json-patch+json",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        self.call_with(method, path, &[("Content-Type", content_type)], body)
    }

    /// Like [`Self::call`], with these headers instead: for server-side apply, or impersonation.
    pub fn call_with(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> Reply {
        let answer = self.send(method, path, headers, body, Some(REQUEST_TIMEOUT)).and_then(|response| {
            let status = response.status().as_u16();
            let bytes = response.into_body().into_with_config().limit(u64::MAX).read_to_vec()?;
            let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            Ok(Reply { status, body })
        });
        answer.unwrap_or_else(|error| Reply { status: 0, body: error.to_string().into() })
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.must("GET", path, &Value::Null)
    }

    /// `None` only if the server says that there is no such object.
    #[track_caller]
    pub fn find(&self, path: &str) -> Option<Value> {
        let reply = self.call("GET", path, &Value::Null);
        assert!(reply.is_ok() || reply.status == 404, "GET {path}: {} {}", reply.status, reply.message());
        reply.is_ok().then_some(reply.body)
    }

    #[track_caller]
    pub fn exists(&self, path: &str) -> bool {
        self.find(path).is_some()
    }

    #[track_caller]
    pub fn list(&self, collection: &str) -> Vec<Value> {
        match self.get(collection)["items"].take() {
            Value::Array(objects) => objects,
            _ => Vec::new(),
        }
    }

    #[track_caller]
    pub fn create(&self, collection: &str, object: &Value) -> Value {
        self.must("POST", collection, object)
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        self.must("PATCH", path, patch)
    }

    /// Asks for the deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.must("DELETE", path, &Value::Null);
    }

    #[track_caller]
    pub fn wait_until_gone(&self, path: &str) {
        wait_until(&format!("{path} is gone"), || self.call("GET", path, &Value::Null).status == 404);
    }

    /// Waits until `.status.conditions` has this type with this status, `"True"` or `"False"`.
    #[track_caller]
    pub fn wait_for_condition(&self, path: &str, kind: &str, status: &str) {
        wait_until(&format!("{path} has {kind}={status}"), || {
            let object = self.call("GET", path, &Value::Null).body;
            items(&object["status"]["conditions"]).iter().any(|each| each["type"] == kind && each["status"] == status)
        });
    }

    /// The events after a resource version, until the connection ends.
    pub fn watch(&self, collection: &str, version: &str) -> impl Iterator<Item = Value> + use<> {
        let path = format!("{collection}?watch=true&resourceVersion={version}");
        let response = self.send("GET", &path, &[], &Value::Null, None).ok();
        let lines = response.map(|response| BufReader::new(response.into_body().into_reader()).lines());
        lines.into_iter().flatten().map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    #[track_caller]
    fn must(&self, method: &str, path: &str, body: &Value) -> Value {
        let reply = self.call(method, path, body);
        assert!(reply.is_ok(), "{method} {path}: {} {}", reply.status, reply.message());
        reply.body
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &Value,
        timeout: Option<Duration>,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        if self.revoked.load(Ordering::SeqCst) {
            return Err(ureq::Error::ConnectionFailed);
        }
        let mut request = http::Request::builder().method(method).uri(format!("{}{path}", self.server));
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if body.is_null() {
            self.agent.run(self.agent.configure_request(request.body(())?).timeout_global(timeout).build())
        } else {
            let request = request.body(body.to_string())?;
            self.agent.run(self.agent.configure_request(request).timeout_global(timeout).build())
        }
    }
}
