//! Calls an extension as the controller does when it discovers it, and looks at a webhook's certificate.
//!
//! This is the only code that contacts either, and Discovery is all that it can send. Every call is bounded in time
//! and size, and follows no redirect.

mod exchange;
mod handshake;
mod response;
mod route;
mod tls;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::{Client, ResourceExt};
use serde::Serialize;

pub use route::Via;
pub use tls::Identity;

use crate::cluster_api::{Config, EXTENSION_CONFIG, Handler};
use crate::model::{Depth, Json, OMITTED, Object, redact};

/// The controller's own deadline for Discovery.
pub const TIMEOUT: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 8;

/// The stage at which a probe failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// The config cannot be used as it is.
    Config,
    /// The probe could not be made from here, which says nothing about the extension.
    Access,
    Connection,
    Certificate,
    /// An HTTP status other than 200, or an answer whose `status` is not `Success`.
    Status,
    Content,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", format!("{stage:?}").to_lowercase())]
struct Failure {
    stage: Stage,
    message: String,
}

impl Stage {
    fn failed(self, message: impl ToString) -> Failure {
        Failure { stage: self, message: message.to_string() }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub name: String,
    pub ok: bool,
    /// Begins with the stage.
    pub error: Option<String>,
    pub failed_at: Option<Stage>,
    pub address: String,
    /// The pod that the call was forwarded to.
    pub pod: Option<String>,
    pub handlers: Vec<Handler>,
    /// How the answer differs from `status.handlers`.
    pub differences: Vec<String>,
}

pub struct Prober {
    pub client: Client,
    pub via: Via,
    /// For the call, and again for the requests to the API server that prepare it.
    pub timeout: Duration,
    pub identity: Option<Identity>,
}

impl Prober {
    /// One result for each config, in their order.
    pub async fn probe_all(&self, configs: &[Config]) -> Vec<Probe> {
        let probes: Vec<_> = configs.iter().map(|config| self.probe(config)).collect();
        stream::iter(probes).buffered(AT_ONCE).collect().await
    }

    async fn probe(&self, config: &Config) -> Probe {
        let mut pod = None;
        let (handlers, failure) = match self.discover(config, &mut pod).await {
            Ok(handlers) => (handlers, None),
            Err(failure) => (Vec::new(), Some(failure)),
        };
        Probe {
            name: config.name().to_owned(),
            ok: failure.is_none(),
            error: failure.as_ref().map(|failure| without_echo(&failure.to_string(), config)),
            failed_at: failure.as_ref().map(|failure| failure.stage),
            address: config.address(),
            pod,
            differences: if failure.is_none() {
                response::differences(&config.handlers, &handlers)
            } else {
                Vec::new()
            },
            handlers,
        }
    }

    async fn discover(&self, config: &Config, pod: &mut Option<String>) -> Result<Vec<Handler>, Failure> {
        let url = config.discovery_url().map_err(|problem| Stage::Config.failed(problem))?;
        let prepare = async {
            let tls = tls::Client::new(&self.ca_bundle(config).await?, self.identity.as_ref(), &url)?;
            Ok((tls, route::find(&self.client, self.via, config, &url).await?))
        };
        let (tls, route) = self.within(Stage::Access, "the API server did not answer", prepare).await?;
        *pod = route.pod().map(str::to_owned);
        let call = async {
            let (stream, complaint) = route.open(&self.client).await?;
            let answer = async { exchange::discover(tls.connect(stream).await?, &url).await };
            answer.await.map_err(|failure| complaint.or(failure))
        };
        let body = self.within(Stage::Connection, "no complete answer", call).await?;
        response::handlers(&body, config.name())
    }

    async fn within<T>(
        &self,
        stage: Stage,
        what: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let late = |_| stage.failed(format!("timed out: {what} within {:?}", self.timeout));
        tokio::time::timeout(self.timeout, work).await.map_err(late)?
    }

    /// PEM. The controller copies an injected CA before every discovery, so the Secret counts, and not the copy.
    async fn ca_bundle(&self, config: &Config) -> Result<Vec<u8>, Failure> {
        let Some(id) = config.ca_secret().transpose().map_err(|problem| Stage::Config.failed(problem))? else {
            let bundle = config.client_config().text("caBundle").unwrap_or_default().replace(['\r', '\n'], "");
            return BASE64_STANDARD.decode(bundle).map_err(|_| Stage::Certificate.failed("the caBundle is not base64"));
        };
        let found = Api::<Secret>::namespaced(self.client.clone(), &id.namespace).get_opt(&id.name).await;
        let found = found.map_err(|error| route::refused(&format!("read the CA in {id}"), &error))?;
        let secret = found.ok_or_else(|| Stage::Certificate.failed(format!("{id}, its CA, does not exist")))?;
        let ca = secret.data.and_then(|mut data| data.remove("ca.crt"));
        Ok(ca.ok_or_else(|| Stage::Certificate.failed(format!("{id} has no ca.crt")))?.0)
    }
}

/// A server's answer may repeat the path and query that it was asked for.
fn without_echo(error: &str, config: &Config) -> String {
    let mut error = redact::urls_in(error);
    if let Some(url) = config.client_config().text("url").and_then(|text| url::Url::parse(text).ok()) {
        let path = url.path().trim_end_matches('/');
        for part in url.query().unwrap_or_default().split('&').chain([path]).filter(|part| !part.is_empty()) {
            error = error.replace(part, OMITTED);
        }
    }
    error
}

/// Succeeds if the controller's warm-up would: every config that exists at this moment answers Discovery.
pub async fn require_all(client: &Client, via: Via, version: &str) -> Result<()> {
    let kind = GroupVersionKind::gvk(&EXTENSION_CONFIG.group, version, &EXTENSION_CONFIG.kind);
    let api = Api::<DynamicObject>::all_with(client.clone(), &ApiResource::from_gvk(&kind));
    let listed = tokio::time::timeout(TIMEOUT, api.list(&Default::default())).await;
    let mut configs = Vec::new();
    for item in listed.context("listing ExtensionConfigs")?.context("listing ExtensionConfigs")? {
        let object = Object::from_json(&serde_json::to_value(&item)?, Depth::Whole);
        configs.push(Config::of(&Arc::new(object.with_context(|| format!("reading {}", item.name_any()))?)));
    }
    let prober = Prober { client: client.clone(), via, timeout: TIMEOUT, identity: None };
    let probes = prober.probe_all(&configs).await.into_iter();
    let failed: Vec<String> = probes.filter_map(|probe| Some(format!("{} ({})", probe.name, probe.error?))).collect();
    if !failed.is_empty() {
        bail!("a restarted controller might not come up, since the probe failed for {}", failed.join(", "));
    }
    Ok(())
}
