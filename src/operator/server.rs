//! A small HTTP server, with or without TLS.

use std::convert::Infallible;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the 90 seconds for which the API server keeps a connection, so that it never reuses one being closed.
const IDLE: Duration = Duration::from_secs(120);

pub type Reply = Response<Full<Bytes>>;

/// `HOST:PORT`, or `:PORT` for every interface.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Address, Self::Err> {
        let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts.ok_or("expected HOST:PORT, or :PORT for every interface")?;
        Ok(Address { host: host.trim_matches(['[', ']']).to_owned(), port })
    }
}

impl Address {
    pub(super) async fn bind(&self) -> Result<TcpListener> {
        let Address { host, port } = self;
        let bound = if !host.is_empty() {
            TcpListener::bind((host.as_str(), *port)).await
        } else if let Ok(both_families) = TcpListener::bind((Ipv6Addr::UNSPECIFIED, *port)).await {
            Ok(both_families)
        } else {
            TcpListener::bind((Ipv4Addr::UNSPECIFIED, *port)).await
        };
        bound.with_context(|| format!("cannot listen on {host}:{port}"))
    }
}

/// Each connection gets the TLS configuration of the moment.
pub async fn serve<H, F>(listener: TcpListener, tls: Option<watch::Receiver<Arc<ServerConfig>>>, handler: H)
where
    H: Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely out of file descriptors, which passes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (acceptor, handler) =
            (tls.as_ref().map(|tls| TlsAcceptor::from(Arc::clone(&tls.borrow()))), handler.clone());
        tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            match acceptor {
                None => converse(stream, handler).await,
                Some(acceptor) => match timeout(HANDSHAKE, acceptor.accept(stream)).await {
                    Ok(Ok(stream)) => converse(stream, handler).await,
                    Ok(Err(error)) => tracing::debug!(cause = error.to_string(), "a TLS handshake failed"),
                    Err(_) => {}
                },
            }
        });
    }
}

async fn converse<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: impl Fn(Request<Incoming>) -> F,
) {
    let service = hyper::service::service_fn(move |request| {
        let answer = handler(request);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let mut server = http1::Builder::new();
    // A client that goes away is its own business.
    let _ =
        server.timer(TokioTimer::new()).header_read_timeout(IDLE).serve_connection(TokioIo::new(stream), service).await;
}

pub fn reply(code: StatusCode, content_type: &'static str, body: String) -> Reply {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn plain(code: StatusCode, line: &str) -> Reply {
    reply(code, "text/plain; charset=utf-8", format!("{line}\n"))
}
