//! The guard's webhook configuration. The manifests make it; the operator fills in the kinds and the certificates.
//! It is never made again here, so deleting it turns the guard off.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use jiff::Timestamp;
use rustls::ServerConfig;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use url::{Host, Url};

use super::certificate::{Certificate, bundle_with};
use super::{EXEMPT_USERS, Settings, TIMEOUT_SECONDS};
use crate::model::{Json, Resource};
use crate::operator::NAME;
use crate::operator::server::Address;
use crate::operator::status::Status;
use crate::source::Connection;

pub const PORT: u16 = 9443;
const WEBHOOK: &str = crate::admission::GUARD_WEBHOOK;
const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const RETRY: Duration = Duration::from_secs(1);

/// A URL that the API server accepts for a webhook.
#[derive(Clone, Debug)]
pub struct GuardUrl(pub Url);

impl FromStr for GuardUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<GuardUrl, Self::Err> {
        let is_plain = |url: &Url| !url.authority().contains('@') && url.query().is_none() && url.fragment().is_none();
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" && is_plain(url));
        url.map(GuardUrl).ok_or("expected https://HOST:PORT, without a user, query or fragment")
    }
}

impl GuardUrl {
    pub fn address(&self) -> Address {
        let host = match self.0.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            other => other.map(|host| host.to_string()).unwrap_or_default(),
        };
        Address { host, port: self.0.port().unwrap_or(443) }
    }
}

/// The fields of the configuration. It has no rules, so that nothing is sent to the guard before it runs.
pub fn configuration(namespace: &str, url: Option<&GuardUrl>) -> Value {
    let not_here = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [namespace]});
    let not_exempt = format!("!(request.userInfo.username in {})", json!(EXEMPT_USERS));
    json!({
        "webhooks": [{
            "name": WEBHOOK,
            "admissionReviewVersions": ["v1"],
            "clientConfig": client_config(namespace, url),
            "failurePolicy": "Ignore",
            "sideEffects": "None",
            "timeoutSeconds": TIMEOUT_SECONDS,
            "namespaceSelector": {"matchExpressions": [not_here]},
            "matchConditions": [{"name": "not-kubernetes-itself", "expression": not_exempt}],
        }],
    })
}

fn client_config(namespace: &str, url: Option<&GuardUrl>) -> Value {
    match url {
        Some(GuardUrl(url)) => json!({"url": url.as_str()}),
        None => json!({"service": {"namespace": namespace, "name": NAME, "port": PORT}}),
    }
}

/// Every version is named, so that no review waits for a conversion.
fn rules(resources: &[Resource]) -> Vec<Value> {
    let rule = |Resource { kind, plural, .. }: &Resource| {
        json!({
            "operations": ["DELETE"], "apiGroups": [kind.group], "apiVersions": ["*"], "resources": [plural],
            "scope": "*",
        })
    };
    resources.iter().map(rule).collect()
}

pub struct Registrar {
    connection: Connection,
    status: Arc<Status>,
    client_config: Value,
    host: String,
    lifetime: Duration,
    serving: Certificate,
    /// Joins the bundle when half of the lifetime is over, and serves from three quarters, when it is long trusted.
    successor: Option<Certificate>,
    tls: watch::Sender<Arc<ServerConfig>>,
}

impl Registrar {
    pub fn new(connection: Connection, status: Arc<Status>, namespace: &str, settings: &Settings) -> Result<Registrar> {
        let (url, lifetime) = (settings.url.as_ref(), settings.certificate_lifetime);
        let host = url.map_or_else(|| format!("{NAME}.{namespace}.svc"), |url| url.address().host);
        let serving =
            Certificate::issue(&host, Timestamp::now(), lifetime).context("making the guard's certificate")?;
        let (tls, client_config) = (watch::Sender::new(Arc::clone(&serving.tls)), client_config(namespace, url));
        Ok(Registrar { connection, status, client_config, host, lifetime, serving, successor: None, tls })
    }

    pub fn tls(&self) -> watch::Receiver<Arc<ServerConfig>> {
        self.tls.subscribe()
    }

    /// Any change of the configuration, or of the kinds, leads to a report, and so to another look.
    pub async fn run(mut self) {
        let (mut reports, mut last_complaint) = (self.status.reports.subscribe(), None);
        loop {
            let outcome = async {
                self.renew(Timestamp::now())?;
                self.register().await
            }
            .await;
            let complaint = match &outcome {
                Ok(true) => None,
                Ok(false) => Some(format!("there is no ValidatingWebhookConfiguration {NAME} with webhook {WEBHOOK}")),
                Err(error) => Some(format!("{error:#}")),
            };
            if let Some(cause) = complaint.as_ref().filter(|_| complaint != last_complaint) {
                tracing::warn!(cause, "the guard is not registered");
            }
            last_complaint = complaint;
            self.status.guard_active.store(matches!(outcome, Ok(true)), Relaxed);
            self.status.guard_pending.fetch_and(outcome.is_err() || self.status.report().is_none(), Relaxed);
            let _ = timeout(if outcome.is_err() { RETRY } else { self.lifetime / 16 }, reports.changed()).await;
        }
    }

    fn renew(&mut self, now: Timestamp) -> Result<()> {
        let age = now.duration_since(self.serving.issued).unsigned_abs();
        if age >= self.lifetime / 2 && self.successor.is_none() {
            self.successor = Some(Certificate::issue(&self.host, now, self.lifetime)?);
        }
        if let Some(successor) = self.successor.take_if(|_| age >= self.lifetime / 4 * 3) {
            self.tls.send_replace(Arc::clone(&successor.tls));
            self.serving = successor;
            tracing::info!("the guard's certificate is renewed");
        }
        Ok(())
    }

    /// Whether the webhook exists.
    async fn register(&self) -> Result<bool> {
        let path = format!("{CONFIGURATIONS}/{NAME}");
        loop {
            let configuration = match self.connection.send(Method::GET, &path, "", None).await {
                Err(error) if error.is_not_found() => return Ok(false),
                answer => answer?,
            };
            let mut webhooks = configuration.list("webhooks").iter().enumerate();
            let Some((index, webhook)) = webhooks.find(|(_, each)| each.text("name") == Some(WEBHOOK)) else {
                return Ok(false);
            };
            let changed = self.wanted(webhook).into_iter().filter(|(field, value)| webhook.at(field) != value);
            let add =
                |(field, value)| json!({"op": "add", "path": format!("/webhooks/{index}/{field}"), "value": value});
            let mut patch: Vec<Value> = changed.map(add).collect();
            if patch.is_empty() {
                return Ok(true);
            }
            let version = configuration.at("metadata.resourceVersion");
            patch.push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version}));
            let target = format!("{path}?fieldManager={NAME}");
            match self.connection.send(Method::PATCH, &target, "application/json-patch+json", Some(&patch.into())).await
            {
                // The other replica was quicker.
                Err(error) if error.code() == Some(409) => {}
                answer => return Ok(answer.map(|_| true)?),
            }
        }
    }

    fn wanted(&self, webhook: &Value) -> Vec<(&'static str, Value)> {
        let own = [&self.serving].into_iter().chain(&self.successor).map(|each| each.authority.as_str());
        let bundle = bundle_with(webhook.text("clientConfig.caBundle").unwrap_or_default(), own, Timestamp::now());
        let mut client_config = self.client_config.clone();
        json_patch::merge(&mut client_config, &json!({"caBundle": bundle}));
        // During an upgrade the replicas may have different packs, so the leader has the last word on the kinds.
        let decides = self.status.leading_since().is_some() || webhook.list("rules").is_empty();
        let rules = self.status.report().filter(|_| decides).map(|report| rules(&report.guarded));
        let rules = rules.filter(|rules| rules != webhook.list("rules")).map(|rules| ("rules", rules.into()));
        [("clientConfig", client_config)].into_iter().chain(rules).collect()
    }
}
