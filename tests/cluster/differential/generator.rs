//! Random small clusters that can share one control plane, each in namespaces of its own.
//!
//! Nothing here works out what a cluster will do. That is left to the API server.

use std::net::Ipv4Addr;

use serde_json::{Map, Value, json};

use super::dice::Dice;
use super::webhooks;

pub const PORT: u16 = 8443;
/// The label that keeps a cluster's webhooks to its own namespaces.
pub const CLUSTER_LABEL: &str = "example.com/cluster";
pub const TIER_LABEL: &str = "example.com/tier";
pub const EXEMPT_LABEL: &str = "example.com/exempt";
pub const TIERS: [&str; 3] = ["system", "extension", "user"];
/// Bounded by the addresses that a lab has for Services.
pub const MAX_CLUSTERS: usize = 200;
const MAX_SERVICES: usize = 10;

/// What the manifests have to know of the control plane.
pub struct Site {
    pub ca_bundle: String,
    pub service_range: Ipv4Addr,
    pub node_address: Ipv4Addr,
}

#[derive(Default)]
pub struct Cluster {
    /// Every namespace is named `NAME-SOMETHING`.
    pub name: String,
    /// The namespace whose one workload serves nothing, and so lies outside every cycle.
    pub tenant: String,
    /// Whether something may stay down that no exemption brings back: for a Service that nothing backs, a registry
    /// that holds its own image, or a match condition that fails to evaluate.
    pub has_dead_end: bool,
    pub namespaces: Vec<Value>,
    pub accounts: Vec<Value>,
    pub workloads: Vec<Value>,
    /// Services and Ingresses. Until they exist every registry counts as external, so every pod can start.
    pub routes: Vec<Value>,
    pub webhook_configurations: Vec<Value>,
}

pub struct Workload {
    pub namespace: String,
    pub name: String,
    labels: Map<String, Value>,
}

pub struct Service {
    pub namespace: String,
    pub name: String,
    pub cluster_ip: Ipv4Addr,
    /// The position of the last workload behind it.
    backend: Option<usize>,
    /// How an image names it.
    registry: String,
}

pub struct Generator<'a> {
    pub dice: Dice,
    pub site: &'a Site,
    pub cluster: Cluster,
    pub namespaces: Vec<String>,
    pub workloads: Vec<Workload>,
    pub services: Vec<Service>,
    number: usize,
}

/// The same seed and number always give the same cluster.
pub fn generate(seed: u64, number: usize, site: &Site) -> Cluster {
    assert!(number < MAX_CLUSTERS, "one control plane holds at most {MAX_CLUSTERS} clusters");
    let name = format!("c{number:03}");
    let mut generator = Generator {
        dice: Dice::new(seed.wrapping_mul(MAX_CLUSTERS as u64).wrapping_add(number as u64)),
        site,
        cluster: Cluster { tenant: format!("{name}-tenant"), name, ..Cluster::default() },
        namespaces: Vec::new(),
        workloads: Vec::new(),
        services: Vec::new(),
        number,
    };
    generator.lay_out();
    generator.add_services();
    for position in 0..generator.workloads.len() {
        generator.add_workload(position);
    }
    webhooks::add(&mut generator);
    generator.cluster
}

impl Cluster {
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        [&self.namespaces, &self.accounts, &self.workloads, &self.routes, &self.webhook_configurations]
            .into_iter()
            .flatten()
    }

    /// Whether a `kind/NAMESPACE/NAME` is one of this cluster's.
    pub fn holds(&self, workload: &str) -> bool {
        workload.contains(&format!("/{}-", self.name))
    }
}

impl Generator<'_> {
    /// A Service with a workload behind it, mostly.
    pub fn pick_service(&mut self) -> usize {
        let position = self.dice.between(0, self.services.len() as u32 - 1);
        self.cluster.has_dead_end |= self.services[position].backend.is_none();
        position
    }

    /// The labels that selectors and conditions look for, on namespaces, pods and Services alike.
    fn random_labels(&mut self) -> Map<String, Value> {
        let mut labels = Map::new();
        if self.dice.chance(65) {
            labels.insert(TIER_LABEL.into(), self.dice.pick(&TIERS).into());
        }
        if self.dice.chance(20) {
            labels.insert(EXEMPT_LABEL.into(), self.dice.pick(&["true", "true", "false"]).into());
        }
        labels
    }

    fn lay_out(&mut self) {
        let count = self.dice.between(1, 3);
        self.namespaces = ["a", "b", "c"][..count].iter().map(|end| format!("{}-{end}", self.cluster.name)).collect();
        let mut homes: Vec<_> = (0..self.dice.between(1, 4)).map(|_| self.dice.pick(&self.namespaces)).collect();
        self.namespaces.retain(|namespace| homes.contains(namespace));
        self.namespaces.push(self.cluster.tenant.clone());
        homes.push(self.cluster.tenant.clone());
        for name in self.namespaces.clone() {
            let mut labels = self.random_labels();
            labels.insert(CLUSTER_LABEL.into(), self.cluster.name.clone().into());
            let metadata = json!({"name": name, "labels": labels});
            self.cluster.namespaces.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        }
        for (position, namespace) in homes.into_iter().enumerate() {
            let (name, mut labels) = (format!("w{position}"), self.random_labels());
            labels.insert("app".into(), name.clone().into());
            self.workloads.push(Workload { namespace, name, labels });
        }
    }

    fn add_services(&mut self) {
        let servers = self.workloads.len() - 1;
        for position in 0..servers {
            let Workload { namespace, name, .. } = &self.workloads[position];
            self.add_service(namespace.clone(), name.clone(), json!({"app": name}), Some(position));
        }
        for namespace in self.namespaces.clone() {
            let neighbours: Vec<_> = (0..servers).filter(|each| self.workloads[*each].namespace == namespace).collect();
            if neighbours.len() > 1 && self.dice.chance(70) {
                for position in &neighbours {
                    self.workloads[*position].labels.insert("pool".into(), "shared".into());
                }
                self.add_service(namespace, "shared".into(), json!({"pool": "shared"}), neighbours.last().copied());
            }
        }
        if self.dice.chance(10) {
            // The second selector fits a workload, but in another namespace.
            let selector = json!({"app": self.dice.pick(&["nobody".to_owned(), format!("w{servers}")])});
            self.add_service(self.namespaces[0].clone(), "vacant".into(), selector, None);
        }
    }

    fn add_service(&mut self, namespace: String, name: String, selector: Value, backend: Option<usize>) {
        let serial = (self.number * MAX_SERVICES + self.services.len()) as u32 + 2;
        let offset = |base: Ipv4Addr| Ipv4Addr::from_bits(base.to_bits() + serial);
        // The public address is from the range for benchmarks, and nothing dials it.
        let (cluster_ip, public_ip) = (offset(self.site.service_range), offset(Ipv4Addr::new(198, 19, 0, 0)));
        let (host, node_port) = (format!("{name}.{namespace}.example"), 30000 + serial);
        let mut service = json!({
            "apiVersion": "v1", "kind": "Service",
            "metadata": {"namespace": namespace, "name": name, "labels": self.random_labels()},
            "spec": {"clusterIP": cluster_ip, "selector": selector, "ports": [{"port": PORT}]},
        });
        let mut expose = |kind: &str, status: Value| {
            service["spec"]["type"] = kind.into();
            service["spec"]["ports"][0]["nodePort"] = node_port.into();
            service["status"] = status;
        };
        let registry = match self.dice.between(0, 9) {
            0 => format!("{name}.{namespace}.svc:{PORT}"),
            1 => format!("{name}.{namespace}.svc.cluster.local:{PORT}"),
            2 => format!("{cluster_ip}:{PORT}"),
            3 => {
                service["spec"]["externalIPs"] = json!([public_ip]);
                format!("{public_ip}:{PORT}")
            }
            4 => {
                expose("LoadBalancer", json!({"loadBalancer": {"ingress": [{"ip": public_ip}]}}));
                format!("{public_ip}:{PORT}")
            }
            5 => {
                expose("LoadBalancer", json!({"loadBalancer": {"ingress": [{"hostname": host}]}}));
                format!("{host}:{PORT}")
            }
            6 => {
                expose("NodePort", json!({}));
                format!("{}:{node_port}", self.dice.pick(&[self.site.node_address.to_string(), "localhost".into()]))
            }
            7 => {
                self.cluster.routes.push(ingress(&namespace, &name, &host));
                host
            }
            _ => {
                expose("LoadBalancer", json!({}));
                let key = self.dice.pick(&["dns.gardener.cloud/dnsnames", "external-dns.alpha.kubernetes.io/hostname"]);
                service["metadata"]["annotations"] = json!({key: format!("other.{host},{host}")});
                format!("{host}:{PORT}")
            }
        };
        self.cluster.routes.push(service);
        self.services.push(Service { namespace, name, cluster_ip, backend, registry });
    }

    /// Images mostly come from workloads earlier in the list, so that a cycle needs a webhook to close it.
    fn image(&mut self, position: usize, in_cluster_percent: u32) -> String {
        let earlier = self.services.iter().filter(|service| service.backend.is_some_and(|last| last < position));
        let earlier: Vec<_> = earlier.map(|service| service.registry.clone()).collect();
        let registry = if self.dice.chance(1) {
            self.cluster.has_dead_end = true;
            let any = self.pick_service();
            self.services[any].registry.clone()
        } else if !earlier.is_empty() && self.dice.chance(in_cluster_percent) {
            self.dice.pick(&earlier)
        } else {
            // Docker Hub's user `w0` is not the Service of that name.
            self.dice.pick(&["images.example", "images.example:8443", "w0"]).to_owned()
        };
        format!("{registry}/{}", self.dice.pick(&["app:1", "team/app:1", "app"]))
    }

    fn pod_spec(&mut self, position: usize) -> Value {
        let mut spec = json!({"containers": [{"name": "main", "image": self.image(position, 35)}]});
        if self.dice.chance(25) {
            spec["initContainers"] = json!([{"name": "init", "image": self.image(position, 60)}]);
        }
        if self.dice.chance(35) {
            spec["automountServiceAccountToken"] = self.dice.chance(25).into();
        }
        if self.dice.chance(10) {
            let token = json!({"serviceAccountToken": {"path": "token", "audience": "vault"}});
            spec["volumes"] = json!([{"name": "token", "projected": {"sources": [token]}}]);
            spec["containers"][0]["volumeMounts"] = json!([{"name": "token", "mountPath": "/token"}]);
        }
        if self.dice.chance(40) {
            let labels = self.random_labels();
            let Workload { namespace, name, .. } = &self.workloads[position];
            let metadata = json!({"namespace": namespace, "name": name, "labels": labels});
            let mut account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
            if self.dice.chance(40) {
                account["automountServiceAccountToken"] = false.into();
            }
            spec["serviceAccountName"] = name.clone().into();
            self.cluster.accounts.push(account);
        }
        spec
    }

    fn add_workload(&mut self, position: usize) {
        let kind = self.dice.pick(&["Deployment", "Deployment", "StatefulSet", "DaemonSet"]);
        // A workload's own labels are not its pods'.
        let (own_labels, pod) = (self.random_labels(), self.pod_spec(position));
        let Workload { namespace, name, labels } = &self.workloads[position];
        let mut workload = json!({
            "apiVersion": "apps/v1", "kind": kind,
            "metadata": {"namespace": namespace, "name": name, "labels": own_labels},
            "spec": {"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        });
        if kind != "DaemonSet" && self.dice.chance(10) {
            workload["spec"]["replicas"] = 2.into();
        }
        self.cluster.workloads.push(workload);
    }
}

fn ingress(namespace: &str, service: &str, host: &str) -> Value {
    let backend = json!({"service": {"name": service, "port": {"number": PORT}}});
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"namespace": namespace, "name": service},
        "spec": {"rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]},
    })
}
