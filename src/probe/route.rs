//! The way to an extension's server: a socket, or a port-forward through the API server.

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::{self as core, Service};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::Client;
use kube::api::{Api, ListParams};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::Url;

use super::{Failure, Stage};
use crate::cluster_api::Config;
use crate::kinds::{Kind, Pod};
use crate::model::names::is_dns_label;
use crate::model::{Depth, Json, Object, ObjectRef, Truth, kinds};

/// How a Service is reached. A URL is always called directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Via {
    /// At its cluster IP, which works only inside the cluster
    Direct,
    /// Through the API server, to one of its ready pods
    PortForward,
}

impl Via {
    /// Direct only in a pod whose own cluster is the one at `server`: a pod's kubeconfig can name another.
    pub fn for_server(server: &str) -> Via {
        let host = Url::parse(server).ok().and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).to_owned()));
        match (std::env::var("KUBERNETES_SERVICE_HOST"), host) {
            (Ok(own), Some(host)) if host == own || host.starts_with("kubernetes.default.svc") => Via::Direct,
            _ => Via::PortForward,
        }
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub enum Route {
    Socket { host: String, port: u16 },
    Forward { namespace: String, pod: String, port: u16 },
}

pub async fn find(client: &Client, via: Via, config: &Config, url: &Url) -> Result<Route, Failure> {
    let (host, port) = (url.host_str().unwrap_or_default().trim_matches(['[', ']']), url.port().unwrap_or(443));
    let reference = config.client_config().at("service");
    match (reference.text("namespace"), reference.text("name")) {
        (Some(namespace), Some(name)) => to_service(client, via, &kinds::SERVICE.object(namespace, name), port).await,
        _ => Ok(Route::Socket { host: host.to_owned(), port }),
    }
}

pub async fn to_service(client: &Client, via: Via, id: &ObjectRef, port: u16) -> Result<Route, Failure> {
    let (namespace, name) = (id.namespace.as_str(), id.name.as_str());
    let socket = |host: &str| Ok(Route::Socket { host: host.to_owned(), port });
    if !is_dns_label(namespace) || !is_dns_label(name) {
        return Err(Stage::Config.failed("the service's name and namespace must be DNS labels"));
    }
    let down = |why: &str| Stage::Connection.failed(format!("{id} {why}"));
    let service = Api::<Service>::namespaced(client.clone(), namespace).get_opt(name).await;
    let service = service.map_err(|error| refused(&format!("read {id}"), &error))?;
    let spec = service.ok_or_else(|| down("does not exist"))?.spec.unwrap_or_default();
    if let Some(external) = &spec.external_name {
        return socket(external);
    }
    let headless = spec.cluster_ip.as_deref() == Some("None");
    if via == Via::Direct {
        let host = format!("{name}.{namespace}.svc");
        return socket(spec.cluster_ip.as_deref().filter(|_| !headless).unwrap_or(&host));
    }
    let mut ports =
        spec.ports.iter().flatten().filter(|each| each.protocol.as_deref().is_none_or(|name| name == "TCP"));
    // A headless Service maps no port: its name leads straight to the pods.
    let target = match ports.find(|each| each.port == i32::from(port)) {
        _ if headless => None,
        Some(mapping) => mapping.target_port.clone(),
        None => return Err(down(&format!("has no port {port}"))),
    };
    let labels: Vec<String> = spec.selector.iter().flatten().map(|(key, value)| format!("{key}={value}")).collect();
    if labels.is_empty() {
        return Err(Stage::Access.failed(format!("{id} selects no pods, so it can be reached only with --via direct")));
    }
    let pods = Api::<core::Pod>::namespaced(client.clone(), namespace);
    let pods = pods.list(&ListParams::default().labels(&labels.join(","))).await;
    let pods = pods.map_err(|error| refused(&format!("list the pods of {id}"), &error))?;
    let target = target.unwrap_or(IntOrString::Int(port.into()));
    let pods = pods.iter().filter_map(|pod| Object::from_json(&serde_json::to_value(pod).ok()?, Depth::Whole));
    for pod in pods.filter(|pod| Pod::is_ready(pod) == Truth::True) {
        if let Some(port) = port_of(&pod, &target) {
            return Ok(Route::Forward { namespace: namespace.to_owned(), pod: pod.id.name.to_string(), port });
        }
    }
    Err(down("has no ready pod for this port"))
}

fn port_of(pod: &Object, target: &IntOrString) -> Option<u16> {
    let number = match target {
        IntOrString::Int(number) => i64::from(*number),
        IntOrString::String(name) => Pod::of(pod)?.spec.port_named(name)?,
    };
    number.try_into().ok()
}

impl Route {
    pub fn pod(&self) -> Option<&str> {
        match self {
            Route::Socket { .. } => None,
            Route::Forward { pod, .. } => Some(pod),
        }
    }

    pub async fn open(&self, client: &Client) -> Result<(Box<dyn Stream>, Complaint), Failure> {
        match self {
            Route::Socket { host, port } => match TcpStream::connect((host.as_str(), *port)).await {
                Ok(stream) => Ok((Box::new(stream), Complaint(None))),
                Err(error) => Err(Stage::Connection.failed(format!("cannot reach {host}:{port} from here: {error}"))),
            },
            Route::Forward { namespace, pod, port } => {
                let what = format!("port-forward to {}", kinds::POD.object(namespace, pod));
                let forwarder =
                    Api::<core::Pod>::namespaced(client.clone(), namespace).portforward(pod, &[*port]).await;
                let mut forwarder = forwarder.map_err(|error| refused(&what, &error))?;
                let stream = forwarder.take_stream(*port);
                let stream = stream.ok_or_else(|| Stage::Access.failed(format!("could not {what}")))?;
                Ok((Box::new(stream), Complaint(forwarder.take_error(*port).map(FutureExt::boxed))))
            }
        }
    }
}

/// What the kubelet says when it cannot reach the pod's port. The stream itself only ends.
pub struct Complaint(Option<BoxFuture<'static, Option<String>>>);

impl Complaint {
    pub fn or(self, failure: Failure) -> Failure {
        let said = self.0.and_then(FutureExt::now_or_never).flatten();
        said.filter(|_| failure.stage == Stage::Connection).map_or(failure, |said| Stage::Connection.failed(said))
    }
}

pub fn refused(what: &str, error: &kube::Error) -> Failure {
    let cause = match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    };
    Stage::Access.failed(format!("could not {what}: {cause}"))
}
