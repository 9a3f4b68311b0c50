//! The port-forward endpoint of a kubelet, to which the real API server hands such a request on.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use futures::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};

use super::server::Listener;
use crate::lab::{Lab, NODE};

/// Every pod's port N is port N at the lab's address.
pub struct Kubelet {
    _listener: Listener,
    forwards: Arc<Mutex<Vec<String>>>,
}

impl Kubelet {
    pub fn start(lab: &Lab) -> Kubelet {
        let (address, forwards) = (lab.address(), Arc::<Mutex<Vec<String>>>::default());
        let (tls, log) = (lab.ca().issue(&[&address.to_string()]).server_config(), forwards.clone());
        let listener = Listener::start(address, tls, move |stream| forward(stream, address, log.clone()));
        let endpoints = json!({"kubeletEndpoint": {"Port": listener.address.port()}});
        lab.patch(&format!("/api/v1/nodes/{NODE}/status"), &json!({"status": {"daemonEndpoints": endpoints}}));
        Kubelet { _listener: listener, forwards }
    }

    /// Each as `/portForward/NAMESPACE/POD?port=N`.
    pub fn forwards(&self) -> Vec<String> {
        self.forwards.lock().unwrap().clone()
    }
}

/// Notes the request's address, and agrees to its subprotocol.
struct Greeting<'a>(&'a mut String);

impl Callback for Greeting<'_> {
    fn on_request(self, request: &Request, mut response: Response) -> Result<Response, ErrorResponse> {
        *self.0 = request.uri().to_string();
        response.headers_mut().insert("sec-websocket-protocol", "v4.channel.k8s.io".parse().unwrap());
        Ok(response)
    }
}

/// Each message begins with its channel: 0 for data, 1 for errors. Each channel opens with the port's number.
async fn forward(stream: TlsStream<TcpStream>, host: Ipv4Addr, log: Arc<Mutex<Vec<String>>>) -> Option<()> {
    let mut uri = String::new();
    let mut socket = tokio_tungstenite::accept_hdr_async(stream, Greeting(&mut uri)).await.ok()?;
    let port: u16 = uri.split("port=").nth(1)?.split('&').next()?.parse().ok()?;
    log.lock().unwrap().push(uri);
    let on = |channel: u8, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    for channel in [0, 1] {
        socket.send(on(channel, &port.to_le_bytes())).await.ok()?;
    }
    let Ok(mut pod) = TcpStream::connect(SocketAddr::from((host, port))).await else {
        socket.send(on(1, b"error forwarding port: connection refused")).await.ok()?;
        return socket.close(None).await.ok();
    };
    let mut buffer = [0; 16384];
    loop {
        tokio::select! {
            message = socket.next() => {
                if let Some((0, data)) = message?.ok()?.into_data().split_first() {
                    pod.write_all(data).await.ok()?;
                }
            }
            read = pod.read(&mut buffer) => match read.ok()? {
                0 => return socket.close(None).await.ok(),
                read => socket.send(on(0, &buffer[..read])).await.ok()?,
            }
        }
    }
}
