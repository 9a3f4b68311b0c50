//! Which Services a host name or address leads to.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use crate::kinds::{Ingress, IngressBackend, Kind, Node, Service, service_named_by};
use crate::model::{Depth, Object, ObjectRef, Text, View, kinds};
use crate::packs::{Packs, matches_pattern};

/// A Service that traffic to some host must pass.
#[derive(Clone, Debug)]
pub struct Route {
    pub service: ObjectRef,
    pub port: Option<i64>,
    /// How the host was tied to the Service: "its cluster DNS name".
    pub by: String,
    pub certain: bool,
}

pub struct Hosts {
    /// By address or published name, which may begin with `*.`, with how the Service came by it.
    services: HashMap<Text, Vec<(Arc<Service>, Text)>>,
    node_ports: HashMap<i64, (ObjectRef, i64)>,
    ingresses: HashMap<Text, Vec<Arc<Object>>>,
}

impl Hosts {
    pub fn of(view: &View, packs: &Packs) -> Rc<Hosts> {
        let read = [kinds::SERVICE, kinds::INGRESS];
        for kind in &read {
            view.ask_for_list(kind, "", Depth::SelectedFields);
        }
        view.derived(&read, || Hosts::read(view, packs))
    }

    pub fn read(view: &View, packs: &Packs) -> Hosts {
        let mut hosts = Hosts { services: HashMap::new(), node_ports: HashMap::new(), ingresses: HashMap::new() };
        for object in view.list(&kinds::SERVICE, "", Depth::SelectedFields) {
            let Some(service) = Service::of(object) else { continue };
            let addresses = service.addresses.iter().map(|each| (each.clone(), Text::of("its address")));
            for (host, by) in addresses.chain(published_names(packs, object)) {
                let owners = hosts.services.entry(host).or_default();
                if !owners.iter().any(|(owner, _)| owner.id == service.id) {
                    owners.push((service.clone(), by));
                }
            }
            let node_ports = service.ports.iter().filter_map(|port| Some((port.node_port?, port.number)));
            hosts.node_ports.extend(node_ports.map(|(outer, port)| (outer, (service.id.clone(), port))));
        }
        for object in view.list(&kinds::INGRESS, "", Depth::SelectedFields) {
            let Some(ingress) = Ingress::of(object) else { continue };
            let rules = ingress.rules.iter().filter_map(|rule| rule.host.clone());
            for host in rules.chain(published_names(packs, object).into_iter().map(|(host, _)| host)) {
                hosts.ingresses.entry(host).or_default().push(object.clone());
            }
        }
        hosts
    }

    /// Every Service that a request for `path` at this host needs. None when the host lies outside the cluster.
    pub fn routes(&self, view: &View, host: &str, port: Option<i64>, path: &str) -> Vec<Route> {
        let host = host.trim_end_matches('.').to_lowercase();
        let route = |service: ObjectRef, by: &str, certain: bool| vec![Route { service, port, by: by.into(), certain }];
        if let Some(service) = service_named_by(&host) {
            let certain = view.find(&service, Depth::SelectedFields).found().is_some();
            return route(service, "its cluster DNS name", certain);
        }
        let wildcard = wildcard_for(&host);
        let mut routes = self.through_ingress(view, &host, &wildcard, path);
        routes.extend(self.by_node_port(view, &host, port));
        if routes.is_empty() {
            routes = self.by_address(&host, port);
        }
        if routes.is_empty() {
            routes = self.by_address(&wildcard, port);
        }
        match host.split_once('.').map(|(name, namespace)| kinds::SERVICE.object(namespace, name)) {
            // Only a resolver with the cluster's search path finds NAME.NAMESPACE.
            Some(id) if routes.is_empty() && view.snapshot.get(&id).is_some() => route(id, "its short DNS name", false),
            _ => routes,
        }
    }

    /// Every namespace in which a Service or an Ingress says that it is at this host, whichever of them wins.
    pub fn claimants(&self, host: &str) -> BTreeSet<Text> {
        let mut namespaces = BTreeSet::new();
        for name in [host, &wildcard_for(host)] {
            let services = self.services.get(name).into_iter().flatten();
            namespaces.extend(services.map(|(service, _)| service.id.namespace.clone()));
            namespaces.extend(self.ingresses.get(name).into_iter().flatten().map(|each| each.id.namespace.clone()));
        }
        namespaces
    }

    /// Services can share an address; the port then tells them apart.
    fn by_address(&self, host: &str, port: Option<i64>) -> Vec<Route> {
        let owners = self.services.get(host).map_or(&[][..], Vec::as_slice);
        let has_port = |service: &Service| service.port(port.unwrap_or(443)).is_some();
        let told_apart = owners.iter().any(|(service, _)| has_port(service));
        let chosen: Vec<_> = owners.iter().filter(|(service, _)| !told_apart || has_port(service)).collect();
        let certain = chosen.len() == 1;
        chosen
            .iter()
            .map(|(service, by)| Route { service: service.id.clone(), port, by: by.to_string(), certain })
            .collect()
    }

    fn by_node_port(&self, view: &View, host: &str, port: Option<i64>) -> Option<Route> {
        let (service, inner) = self.node_ports.get(&port?)?;
        let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let is_node =
            |node: &Arc<Object>| node.id.name == host || Node::of(node).is_some_and(|node| node.has_address(host));
        let certain = is_local || view.list(&kinds::NODE, "", Depth::SelectedFields).any(is_node);
        Some(Route { service: service.clone(), port: Some(*inner), by: format!("its node port {}", port?), certain })
    }

    /// The backend of the longest matching path, and the Service by which the Ingress itself is reached.
    fn through_ingress(&self, view: &View, host: &str, wildcard: &str, path: &str) -> Vec<Route> {
        let ingresses = self.ingresses.get(host).or_else(|| self.ingresses.get(wildcard)).into_iter().flatten();
        let best = ingresses.filter_map(|each| Some((backend_for(&*Ingress::of(each)?, host, wildcard, path)?, each)));
        let Some(((_, backend), ingress)) = best.max_by_key(|((length, _), _)| *length) else { return Vec::new() };
        let Some(name) = &backend.service else { return Vec::new() };
        let service = kinds::SERVICE.object(&ingress.id.namespace, name);
        let port = backend.port_number.or_else(|| port_named(view, &service, backend.port_name.as_ref()?));
        let mut routes = vec![Route { service, port, by: format!("a rule of {}", ingress.id), certain: true }];
        if let Some(address) = Ingress::of(ingress).and_then(|it| it.load_balancer.addresses().next().cloned()) {
            let by = format!("the address of {}", ingress.id);
            routes.extend(self.by_address(&address, None).into_iter().map(|route| Route { by: by.clone(), ..route }));
        }
        routes
    }
}

fn wildcard_for(host: &str) -> String {
    host.split_once('.').map(|(_, domain)| format!("*.{domain}")).unwrap_or_default()
}

/// The backend that an Ingress gives a request, and how specific the matching path is.
fn backend_for(ingress: &Ingress, host: &str, wildcard: &str, path: &str) -> Option<(usize, IngressBackend)> {
    let mut matching = Vec::new();
    for rule in &ingress.rules {
        if rule.host.as_ref().is_some_and(|own| own != host && own != wildcard) {
            continue;
        }
        for entry in &rule.paths {
            // Some controllers take a regular expression; its literal start is a fair guide.
            let pattern = entry.path.as_deref().unwrap_or("/");
            let prefix = pattern.split(['(', '*', '[']).next().unwrap_or_default().trim_end_matches('.');
            if path.starts_with(prefix) {
                matching.push((prefix.len() + 1, entry.backend.clone()));
            }
        }
    }
    matching.extend(ingress.default_backend.clone().map(|backend| (0, backend)));
    matching.into_iter().max_by_key(|(length, _)| *length)
}

fn port_named(view: &View, service: &ObjectRef, name: &Text) -> Option<i64> {
    let service = Service::of(view.snapshot.get(service)?)?;
    service.ports.iter().find(|port| port.name == *name).map(|port| port.number)
}

fn published_names(packs: &Packs, object: &Object) -> Vec<(Text, Text)> {
    let is_published =
        |key: &&String| packs.startup.host_annotations.iter().any(|pattern| matches_pattern(pattern, key));
    let mut names: Vec<(Text, Text)> = Vec::new();
    for key in object.annotations.keys().filter(is_published) {
        let hosts = object.annotation(key).unwrap_or_default().split(',').map(|host| host.trim().trim_end_matches('.'));
        names.extend(
            hosts
                .filter(|host| !host.is_empty())
                .map(|host| (host.to_lowercase().into(), format!("its annotation {key}").into())),
        );
    }
    names
}
