//! Opens a connection to the server: TCP, through a proxy if there is one, and then TLS.

use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use http::Uri;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower::{Service, ServiceExt};

use super::proxy::{self, Proxy};

/// Both are kubectl's.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const SOCKS_PORT: u16 = 1080;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

#[derive(Clone)]
pub struct Dialer {
    /// `None` when neither the server nor its proxy speaks TLS.
    pub tls: Option<TlsConnector>,
    /// The name that the server's certificate must have, if not the host's.
    pub server_name: Option<String>,
    pub proxy: Option<Proxy>,
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<Box<dyn Stream>>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move { tokio::time::timeout(CONNECT_TIMEOUT, dialer.dial(server)).await?.map(TokioIo::new) })
    }
}

impl Dialer {
    async fn dial(&self, server: Uri) -> io::Result<Box<dyn Stream>> {
        let stream = match &self.proxy {
            Some(proxy) => self.through(proxy, server.clone()).await?,
            None => direct(server.clone()).await?,
        };
        if server.scheme_str() != Some("https") {
            return Ok(stream);
        }
        let name = self.server_name.as_deref().unwrap_or(proxy::host(&server));
        let invalid = |_| io::Error::other(format!("no certificate can be valid for the name {name:?}"));
        let name = ServerName::try_from(name.to_owned()).map_err(invalid)?;
        let tls = self.tls.as_ref().ok_or_else(|| io::Error::other("TLS is not set up"))?;
        Ok(Box::new(tls.connect(name, stream).await?))
    }

    async fn through(&self, proxy: &Proxy, server: Uri) -> io::Result<Box<dyn Stream>> {
        let to_proxy = Dialer { tls: self.tls.clone(), server_name: None, proxy: None };
        let address = proxy.uri().clone();
        let stream = if matches!(address.scheme_str(), Some("http" | "https")) {
            let mut tunnel = Tunnel::new(address, to_proxy);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            tunnel.oneshot(server).await.map_err(|error| failed_at(proxy, &error))?
        } else {
            let (host, port) = (address.host().unwrap_or_default(), address.port_u16().unwrap_or(SOCKS_PORT));
            let mut socks =
                SocksV5::new(format!("socks5://{host}:{port}").parse().map_err(io::Error::other)?, to_proxy);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.oneshot(server).await.map_err(|error| failed_at(proxy, &error))?
        };
        Ok(stream.into_inner())
    }
}

async fn direct(server: Uri) -> io::Result<Box<dyn Stream>> {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(KEEP_ALIVE));
    Ok(Box::new(connector.oneshot(server).await.map_err(io::Error::other)?.into_inner()))
}

/// Whoever reads "connection refused" has to know that it was the proxy which refused.
fn failed_at(proxy: &Proxy, error: &(dyn std::error::Error + 'static)) -> io::Error {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    io::Error::other(format!("through the proxy {}: {cause}", proxy.uri().to_string().trim_end_matches('/')))
}
