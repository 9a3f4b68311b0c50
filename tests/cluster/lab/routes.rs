//! What follows from pods, Services and EndpointSlices: who is served, and which images can be pulled.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;

use serde_json::Value;

use super::api::{items, text};

const DNS_ANNOTATIONS: [&str; 2] = ["dns.gardener.cloud/dnsnames", "external-dns.alpha.kubernetes.io/hostname"];

/// `NAMESPACE/NAME`.
pub fn key(object: &Value) -> String {
    format!("{}/{}", text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

/// The `NAMESPACE/NAME` of an EndpointSlice's Service.
pub fn service_of(slice: &Value) -> String {
    let metadata = &slice["metadata"];
    format!("{}/{}", text(&metadata["namespace"]), text(&metadata["labels"]["kubernetes.io/service-name"]))
}

/// The `kind/NAMESPACE/NAME` of the workload that a pod belongs to.
pub fn workload_of(namespace: &str, pod: &Value) -> Option<String> {
    let owner = items(&pod["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
    let name = text(&owner["name"]);
    Some(match text(&owner["kind"]) {
        "ReplicaSet" => format!("deployment/{namespace}/{}", name.rsplit_once('-')?.0),
        kind => format!("{}/{namespace}/{name}", kind.to_lowercase()),
    })
}

pub fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null()
}

/// The Services with a ready endpoint that a running pod answers on. No pod IP is used twice, so a slice that
/// has outlived its pods routes nothing.
pub fn routed<'a>(
    slices: impl IntoIterator<Item = &'a Value>,
    pods: impl IntoIterator<Item = &'a Value>,
) -> BTreeSet<String> {
    let running: HashSet<_> =
        pods.into_iter().filter(|pod| is_running(pod)).map(|pod| text(&pod["status"]["podIP"])).collect();
    let answers = |each: &Value| each["conditions"]["ready"] == true && running.contains(text(&each["addresses"][0]));
    slices.into_iter().filter(|slice| items(&slice["endpoints"]).iter().any(answers)).map(service_of).collect()
}

/// The Services behind each `HOST` and `HOST:PORT` that an image can name.
#[derive(Default)]
pub struct Hosts(HashMap<String, Vec<String>>);

impl Hosts {
    pub fn add_service(&mut self, service: &Value, node: Ipv4Addr) {
        let (metadata, spec) = (&service["metadata"], &service["spec"]);
        let dns_name = format!("{}.{}.svc", text(&metadata["name"]), text(&metadata["namespace"]));
        let mut hosts = vec![format!("{dns_name}.cluster.local"), dns_name, text(&spec["clusterIP"]).to_owned()];
        hosts.extend(items(&spec["externalIPs"]).iter().map(|address| text(address).to_owned()));
        for balancer in items(&service["status"]["loadBalancer"]["ingress"]) {
            hosts.extend(["ip", "hostname"].map(|field| text(&balancer[field]).to_owned()));
        }
        hosts.extend(published_names(service));
        let mut addresses = hosts.clone();
        for port in items(&spec["ports"]) {
            addresses.extend(hosts.iter().map(|host| format!("{host}:{}", port["port"])));
            if let Some(port) = port["nodePort"].as_u64() {
                addresses.extend([&node.to_string(), "localhost", "127.0.0.1"].map(|host| format!("{host}:{port}")));
            }
        }
        for address in addresses {
            self.add(address, key(service));
        }
    }

    pub fn add_ingress(&mut self, ingress: &Value) {
        let (namespace, spec) = (text(&ingress["metadata"]["namespace"]), &ingress["spec"]);
        for rule in items(&spec["rules"]) {
            let mut backends: Vec<_> = items(&rule["http"]["paths"]).iter().map(|path| &path["backend"]).collect();
            if backends.is_empty() {
                backends.push(&spec["defaultBackend"]);
            }
            for backend in backends {
                self.add(text(&rule["host"]).to_owned(), format!("{namespace}/{}", text(&backend["service"]["name"])));
            }
        }
    }

    /// A registry outside the cluster always answers.
    pub fn can_pull(&self, image: &str, routed: &BTreeSet<String>) -> bool {
        let Some((address, _)) = image.split_once('/') else { return true };
        let host = address.split_once(':').map_or(address, |(host, _)| host);
        let services = self.0.get(address).or_else(|| self.0.get(host));
        services.is_none_or(|services| services.iter().any(|service| routed.contains(service)))
    }

    fn add(&mut self, address: String, service: String) {
        self.0.entry(address).or_default().push(service);
    }
}

fn published_names(service: &Value) -> impl Iterator<Item = String> {
    let lists = DNS_ANNOTATIONS.iter().map(|name| text(&service["metadata"]["annotations"][name]));
    lists.flat_map(|list| list.split(',')).map(|name| name.trim().trim_end_matches('.').to_owned())
}
