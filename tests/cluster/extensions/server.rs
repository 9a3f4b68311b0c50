//! A runtime extension behind real TLS. The first segment of a request's path chooses how it answers.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use rustls::ServerConfig;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::HOOK_API;

#[derive(Clone)]
pub enum Answer {
    /// A status line, which may carry further headers, and a body.
    Fixed(String, String),
    Hang,
    Endless,
}

impl Answer {
    pub fn body(body: impl ToString) -> Answer {
        Answer::Fixed("200 OK".into(), body.to_string())
    }

    pub fn offering(handlers: Value) -> Answer {
        Answer::body(json!({"status": "Success", "handlers": handlers}))
    }
}

/// A `BeforeClusterDelete` handler, with these fields added or replaced.
pub fn handler(name: &str, rest: Value) -> Value {
    let mut handler = json!({"name": name, "requestHook": {"apiVersion": HOOK_API, "hook": "BeforeClusterDelete"}});
    json_patch::merge(&mut handler, &rest);
    handler
}

/// Accepts TLS connections until it is dropped.
pub struct Listener {
    pub address: SocketAddr,
    _runtime: Runtime,
}

impl Listener {
    pub fn start<F: Future<Output = Option<()>> + Send>(
        address: Ipv4Addr,
        tls: Arc<ServerConfig>,
        serve: impl Fn(TlsStream<TcpStream>) -> F + Clone + Send + 'static,
    ) -> Listener {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((address, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (acceptor, serve) = (TlsAcceptor::from(tls.clone()), serve.clone());
                tokio::spawn(async move {
                    match acceptor.accept(stream).into_fallible().await {
                        Ok(stream) => serve(stream).await,
                        // Closing with unread data would reset the connection before the client reads the alert.
                        Err((_, mut stream)) => stream.read_to_end(&mut Vec::new()).await.ok().map(drop),
                    }
                });
            }
        });
        Listener { address, _runtime: runtime }
    }
}

pub struct Server {
    pub listener: Listener,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Any other path is offered the one handler `save`.
    pub fn start(address: Ipv4Addr, tls: Arc<ServerConfig>, answers: HashMap<String, Answer>) -> Server {
        let (requests, answers) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(answers));
        let log = requests.clone();
        let listener = Listener::start(address, tls, move |stream| serve(stream, answers.clone(), log.clone()));
        Server { listener, requests }
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}/{path}", self.listener.address)
    }

    /// Each whole, head and body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

async fn serve(
    stream: TlsStream<TcpStream>,
    answers: Arc<HashMap<String, Answer>>,
    log: Arc<Mutex<Vec<String>>>,
) -> Option<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
    }
    let mut body = vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    stream.read_exact(&mut body).await.ok()?;
    log.lock().unwrap().push(head.clone() + &String::from_utf8_lossy(&body));
    let usual = Answer::offering(json!([handler("save", json!({}))]));
    match answers.get(head.split('/').nth(1)?).unwrap_or(&usual) {
        Answer::Fixed(status, body) => {
            let reply = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            stream.write_all(reply.as_bytes()).await.ok()?;
            stream.shutdown().await.ok()
        }
        Answer::Hang => std::future::pending().await,
        Answer::Endless => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n{\"message\": \"").await.ok()?;
            loop {
                stream.write_all(&[b'x'; 16384]).await.ok()?;
            }
        }
    }
}
