//! The HTTP client: it addresses each request, adds the credentials, and renews those when they no longer work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use jiff::{SignedDuration, Timestamp};
use kube::client::middleware::AuthLayer;
use kube::client::{Body, ConfigExt};
use kube::config::AuthProviderConfig;
use tokio::sync::Mutex;
use tower::{BoxError, ServiceBuilder};

use super::credentials::{Credential, Issuer, header};
use super::dial::Dialer;
use super::gzip::{self, PlainBody};
use super::options::Target;
use super::tls::Trust;
use super::{plugin, proxy};
use crate::source::cluster::{ApiError, ErrorKind, path};

const RENEW_EARLY: SignedDuration = SignedDuration::from_secs(10);
/// How long to leave the issuer alone after the credential that replaced a refused one has been refused too.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(30);

/// Runs the credential plugin, if there is one.
pub async fn build(target: &Target, settings: plugin::Settings) -> Result<kube::Client> {
    let is_tls = |url: &Uri| url.scheme_str() == Some("https");
    let needs_tls = is_tls(&target.server) || target.proxy.as_ref().is_some_and(|proxy| is_tls(proxy.uri()));
    let trust = if needs_tls { Some(Trust::of(&target.cluster)?) } else { None };
    let headers = headers(target)?;
    let issuer = Issuer::of(target, trust.as_ref().and_then(|trust| trust.bundle.as_deref()), settings)?;
    let dialer = Dialer { tls: None, server_name: target.cluster.tls_server_name.clone(), proxy: target.proxy.clone() };
    let route = Route { trust, dialer };
    let current = Mutex::new(Arc::new(route.sender(issuer.issue().await?, None)?));

    let transport = Arc::new(Transport { base: base(&target.server), headers, route, issuer, current });
    let service = tower::service_fn(move |request| Arc::clone(&transport).send(request));
    let service = ServiceBuilder::new().option_layer(oidc(target)?).service(service);
    Ok(kube::Client::new(service, &target.namespace))
}

/// The server's address without a user, a query or a final slash. Behind a gateway it has a path.
fn base(server: &Uri) -> String {
    let host = server.authority().and_then(|each| each.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", server.scheme_str().unwrap_or_default(), server.path().trim_end_matches('/'))
}

/// Those of every request.
fn headers(target: &Target) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("kubectl-extguard/", env!("CARGO_PKG_VERSION"))));
    // Without a network in between, compressing costs the server more time than it saves.
    let is_local = proxy::is_this_machine(&target.server) && target.proxy.is_none();
    if !target.cluster.disable_compression.unwrap_or(is_local) {
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    }
    let other = &target.user.impersonation;
    let mut values: Vec<(String, &String)> = Vec::new();
    values.extend(other.user.iter().map(|user| ("user".to_owned(), user)));
    values.extend(other.uid.iter().map(|uid| ("uid".to_owned(), uid)));
    values.extend(other.groups.iter().map(|group| ("group".to_owned(), group)));
    values.extend(other.extra.iter().map(|(key, value)| (format!("extra-{}", path::escape(key)), value)));
    for (field, value) in values {
        let name = HeaderName::try_from(format!("impersonate-{field}")).context("the extra's key is too long")?;
        let value = header(&format!("the {field} to impersonate"), value)?;
        headers.try_append(name, value).context("there are too many groups and extras to impersonate")?;
    }
    Ok(headers)
}

/// The only auth provider that kubectl still has. The kube crate refreshes its token.
fn oidc(target: &Target) -> Result<Option<AuthLayer>> {
    let Some(provider) = &target.user.auth_provider else { return Ok(None) };
    if provider.name != "oidc" {
        bail!("kubectl has dropped the auth provider {:?}: use that cloud's credential plugin", provider.name);
    }
    let mut config = kube::Config::new(target.server.clone());
    config.auth_info.auth_provider = Some(AuthProviderConfig {
        name: provider.name.clone(),
        config: provider.config.iter().cloned().collect(),
        ..AuthProviderConfig::default()
    });
    config.auth_layer().map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))
}

/// The way to the server, whatever the credential.
struct Route {
    trust: Option<Trust>,
    dialer: Dialer,
}

impl Route {
    /// The connections are new ones, since a client certificate is shown only when a connection is made.
    fn sender(&self, credential: Credential, replaced_refused_at: Option<Instant>) -> Result<Sender> {
        let tls = self.trust.as_ref().map(|trust| trust.connector(credential.certificate.clone())).transpose()?;
        let dialer = Dialer { tls, ..self.dialer.clone() };
        let connections = Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(dialer);
        Ok(Sender { credential, connections, replaced_refused_at, was_accepted: AtomicBool::new(false) })
    }
}

/// One credential, and the connections that were made with it.
struct Sender {
    credential: Credential,
    connections: Client<Dialer, Body>,
    replaced_refused_at: Option<Instant>,
    was_accepted: AtomicBool,
}

impl Sender {
    async fn send(&self, mut request: Request<Body>) -> Result<Response<PlainBody>, BoxError> {
        if let Some(header) = &self.credential.header {
            request.headers_mut().entry(AUTHORIZATION).or_insert_with(|| header.clone());
        }
        let answer = self.connections.request(request).await?;
        if answer.status() != StatusCode::UNAUTHORIZED {
            self.was_accepted.store(true, Relaxed);
        }
        Ok(gzip::unpack(answer))
    }

    /// A plugin whose every answer is refused must not be run again for each request.
    fn is_worth_replacing(&self) -> bool {
        self.was_accepted.load(Relaxed) || self.replaced_refused_at.is_none_or(|at| at.elapsed() > PAUSE_AFTER_REFUSAL)
    }
}

struct Transport {
    base: String,
    headers: HeaderMap,
    route: Route,
    issuer: Issuer,
    /// Locked while it is renewed, so that requests which are refused together share one run of the plugin.
    current: Mutex<Arc<Sender>>,
}

impl Transport {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<PlainBody>, BoxError> {
        let (mut head, body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |each| each.as_str());
        head.uri = format!("{}{path}", self.base).parse()?;
        head.headers.extend(self.headers.clone());
        let copy = body.try_clone().map(|body| Request::from_parts(head.clone(), body));

        let sender = self.unexpired().await?;
        let answer = sender.send(Request::from_parts(head, body)).await?;
        if answer.status() != StatusCode::UNAUTHORIZED || !self.issuer.can_renew() {
            return Ok(answer);
        }
        // The server has done nothing with a request that it did not authenticate, so even a write can be repeated.
        match (self.replacement_for(&sender).await?, copy) {
            (Some(renewed), Some(copy)) => renewed.send(copy).await,
            _ => Ok(answer),
        }
    }

    async fn unexpired(&self) -> Result<Arc<Sender>, ApiError> {
        let mut current = self.current.lock().await;
        if current.credential.expires.is_some_and(|end| Timestamp::now().duration_until(end) < RENEW_EARLY) {
            *current = self.renew(None).await?;
        }
        Ok(Arc::clone(&current))
    }

    async fn replacement_for(&self, refused: &Arc<Sender>) -> Result<Option<Arc<Sender>>, ApiError> {
        let mut current = self.current.lock().await;
        if Arc::ptr_eq(&current, refused) {
            if !refused.is_worth_replacing() {
                return Ok(None);
            }
            // The attempt is noted first, so that a plugin which now fails or hangs is not run for each request.
            let now = Some(Instant::now());
            *current = Arc::new(self.route.sender(refused.credential.clone(), now).map_err(without_credentials)?);
            *current = self.renew(now).await?;
        }
        Ok(Some(Arc::clone(&current)))
    }

    async fn renew(&self, replaced_refused_at: Option<Instant>) -> Result<Arc<Sender>, ApiError> {
        let credential = self.issuer.issue().await.map_err(without_credentials)?;
        self.route.sender(credential, replaced_refused_at).map(Arc::new).map_err(without_credentials)
    }
}

fn without_credentials(error: anyhow::Error) -> ApiError {
    ApiError::new(ErrorKind::Credentials, format!("{error:#}"))
}
