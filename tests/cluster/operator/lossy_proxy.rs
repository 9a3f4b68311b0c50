//! A proxy in front of the lab's API server that can swallow what the watches of one resource are sent.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::{fs, io};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsConnector;

use crate::lab::Lab;

pub struct LossyProxy {
    pub kubeconfig: PathBuf,
    pub state: Arc<State>,
    _runtime: Runtime,
}

#[derive(Default)]
pub struct State {
    pub cut: AtomicBool,
    pub deletions_lost: AtomicUsize,
}

impl LossyProxy {
    /// Its kubeconfig has the user of the given one.
    pub fn start(lab: &Lab, kubeconfig: &Path, plural: &'static str) -> LossyProxy {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((lab.address(), 0))).unwrap();
        let mut config: Value = serde_json::from_slice(&fs::read(kubeconfig).unwrap()).unwrap();
        config["clusters"][0]["cluster"] = json!({"server": format!("http://{}", listener.local_addr().unwrap())});

        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(lab.ca().pem().as_bytes()).unwrap()).unwrap();
        let provider = Arc::clone(lab.ca().issue(&["localhost"]).server_config().crypto_provider());
        let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let tls = TlsConnector::from(Arc::new(tls.with_root_certificates(roots).with_no_client_auth()));
        let (server, state) = (lab.server().trim_start_matches("https://").to_owned(), Arc::<State>::default());
        let shared = Arc::clone(&state);
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, server.clone(), tls.clone(), plural, Arc::clone(&shared)));
            }
        });
        LossyProxy { kubeconfig: lab.write("proxied.kubeconfig", config.to_string()).into(), state, _runtime: runtime }
    }
}

async fn relay(
    mut client: TcpStream,
    server: String,
    tls: TlsConnector,
    plural: &str,
    state: Arc<State>,
) -> io::Result<()> {
    let name = ServerName::try_from("localhost").unwrap();
    let mut server = tls.connect(name, TcpStream::connect(server).await?).await?;
    let (mut up, mut down, mut is_the_watch) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            length = client.read(&mut up) => {
                let Some(bytes) = up.get(..length?).filter(|bytes| !bytes.is_empty()) else { return Ok(()) };
                let request = String::from_utf8_lossy(bytes);
                is_the_watch = request.contains(&format!("/{plural}?")) && request.contains("watch=true");
                server.write_all(bytes).await?;
                server.flush().await?;
            }
            length = server.read(&mut down) => {
                let Some(bytes) = down.get(..length?).filter(|bytes| !bytes.is_empty()) else { return Ok(()) };
                if is_the_watch && state.cut.load(Relaxed) {
                    state.deletions_lost.fetch_add(String::from_utf8_lossy(bytes).matches("\"DELETED\"").count(), Relaxed);
                } else {
                    client.write_all(bytes).await?;
                }
            }
        }
    }
}
