//! Stands in for kube-proxy and for whatever the pods would run: answers on a Service's cluster IP.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use super::api::{items, text};
use super::pki::Authority;
use super::routes::key;

#[derive(Clone, Copy, Debug, Default)]
pub enum Behaviour {
    /// Admits every request, converts by renaming the version, and serves an empty aggregated API.
    #[default]
    Admit,
    /// Denies every admission request with this message.
    Deny(&'static str),
    /// Accepts the request and never answers.
    Hang,
    /// Passes the connection, TLS and all, to a server that the test runs.
    Forward(SocketAddr),
}

/// A request that reached a Service. The last three fields are those of an admission review, or empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    pub path: String,
    pub namespace: String,
    pub operation: String,
    /// `pods`, or `pods/status`.
    pub resource: String,
}

type Calls = Arc<Mutex<Vec<Call>>>;

pub struct Backends {
    ca: Arc<Authority>,
    behaviours: HashMap<String, Behaviour>,
    calls: HashMap<String, Calls>,
    /// By Service and address; `None` where the address could not be bound.
    listeners: BTreeMap<(String, SocketAddr), Option<JoinHandle<()>>>,
    runtime: Runtime,
}

impl Backends {
    pub fn new(ca: Arc<Authority>) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { ca, behaviours: HashMap::new(), calls: HashMap::new(), listeners: BTreeMap::new(), runtime }
    }

    /// Answers for these Services and no others.
    pub fn serve<'a>(&mut self, services: impl Iterator<Item = &'a Value>) {
        let wanted: BTreeMap<_, _> =
            services.flat_map(|each| addresses(each).map(move |address| ((key(each), address), each))).collect();
        self.close(|listener| !wanted.contains_key(listener));
        for (listener, service) in wanted {
            if !self.listeners.contains_key(&listener) {
                let task = self.listen(service, listener.1);
                self.listeners.insert(listener, task);
            }
        }
    }

    /// Closes the Service until the next [`Self::serve`].
    pub fn set_behaviour(&mut self, service: String, behaviour: Behaviour) {
        self.close(|(each, _)| *each == service);
        self.behaviours.insert(service, behaviour);
    }

    pub fn calls(&self, service: &str) -> Vec<Call> {
        self.calls.get(service).map(|calls| calls.lock().unwrap().clone()).unwrap_or_default()
    }

    fn close(&mut self, unwanted: impl Fn(&(String, SocketAddr)) -> bool) {
        for task in self.listeners.extract_if(.., |listener, _| unwanted(listener)).filter_map(|(_, task)| task) {
            task.abort();
            let _ = self.runtime.block_on(task);
        }
    }

    fn listen(&mut self, service: &Value, address: SocketAddr) -> Option<JoinHandle<()>> {
        let listener = self.runtime.block_on(TcpListener::bind(address));
        let listener = listener.inspect_err(|error| eprintln!("cannot serve {}: {error}", key(service))).ok()?;
        let name = format!("{}.{}.svc", text(&service["metadata"]["name"]), text(&service["metadata"]["namespace"]));
        let tls = TlsAcceptor::from(self.ca.issue(&[&name, &address.ip().to_string()]).server_config());
        let behaviour = self.behaviours.get(&key(service)).copied().unwrap_or_default();
        let calls = self.calls.entry(key(service)).or_default().clone();
        Some(self.runtime.spawn(async move {
            // Dropping the set cuts the connections, as the death of a pod would.
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(converse(stream, tls.clone(), behaviour, calls.clone()));
            }
        }))
    }
}

fn addresses(service: &Value) -> impl Iterator<Item = SocketAddr> {
    let ip = text(&service["spec"]["clusterIP"]).parse().ok().filter(Ipv4Addr::is_loopback);
    let ports = items(&service["spec"]["ports"]).iter();
    ports.filter_map(move |port| Some((ip?, u16::try_from(port["port"].as_u64()?).ok()?).into()))
}

async fn converse(mut stream: TcpStream, tls: TlsAcceptor, behaviour: Behaviour, calls: Calls) {
    let _ = stream.set_nodelay(true);
    if let Behaviour::Forward(target) = behaviour {
        calls.lock().unwrap().push(Call::default());
        if let Ok(mut target) = TcpStream::connect(target).await {
            let _ = tokio::io::copy_bidirectional(&mut stream, &mut target).await;
        }
    } else if let Ok(stream) = tls.accept(stream).await {
        let service = service_fn(|request| respond(request, behaviour, calls.clone()));
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
    }
}

async fn respond(
    request: http::Request<Incoming>,
    behaviour: Behaviour,
    calls: Calls,
) -> Result<http::Response<String>, Infallible> {
    let path = request.uri().path().to_owned();
    let bytes = request.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let review: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    calls.lock().unwrap().push(call(&path, &review["request"]));
    let (status, body) = match behaviour {
        Behaviour::Hang => std::future::pending().await,
        _ if review.is_null() => discovery(&path),
        Behaviour::Deny(message) => (200, verdict(&review, Some(message))),
        _ => (200, verdict(&review, None)),
    };
    let response = http::Response::builder().status(status).header("Content-Type", "application/json");
    Ok(response.body(body.to_string()).unwrap())
}

fn call(path: &str, request: &Value) -> Call {
    let resource = format!("{}/{}", text(&request["resource"]["resource"]), text(&request["subResource"]));
    Call {
        path: path.to_owned(),
        namespace: text(&request["namespace"]).to_owned(),
        operation: text(&request["operation"]).to_owned(),
        resource: resource.trim_end_matches('/').to_owned(),
    }
}

fn verdict(review: &Value, denial: Option<&str>) -> Value {
    let request = &review["request"];
    let mut response = if review["kind"] == "ConversionReview" {
        let mut objects = items(&request["objects"]).to_vec();
        objects.iter_mut().for_each(|object| object["apiVersion"] = request["desiredAPIVersion"].clone());
        json!({"result": {"status": "Success"}, "convertedObjects": objects})
    } else {
        denial.map_or_else(|| json!({"allowed": true}), |why| json!({"allowed": false, "status": {"message": why}}))
    };
    response["uid"] = request["uid"].clone();
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
}

fn discovery(path: &str) -> (u16, Value) {
    match path.strip_prefix("/apis/").filter(|version| version.matches('/').count() == 1) {
        Some(version) => {
            (200, json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": []}))
        }
        None => (404, json!({})),
    }
}
