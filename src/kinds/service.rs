//! Services, and the workloads behind them.

use std::sync::Arc;

use super::network::LoadBalancer;
use super::{EndpointSlice, Kind, Workload, WorkloadList, fields};
use crate::model::{Depth, GroupKind, Labels, Object, ObjectRef, Text, View, kinds};

fields! {
    pub(super) struct ServiceFields {
        service_type: Text = "spec.type",
        selector: Labels = "spec.selector",
        ports: Vec<Port> = "spec.ports",
        cluster_ip: Text = "spec.clusterIP",
        cluster_ips: Vec<Text> = "spec.clusterIPs",
        external_ips: Vec<Text> = "spec.externalIPs",
        external_name: Option<Text> = "spec.externalName",
        load_balancer_ip: Text = "spec.loadBalancerIP",
        load_balancer: LoadBalancer = "status.loadBalancer",
    }

    pub struct Port {
        pub number: i64 = "port",
        pub name: Text = "name",
        pub node_port: Option<i64> = "nodePort",
        /// The target port, when it is given by name: pods that lack it do not serve this port.
        pub target_name: Option<Text> = "targetPort",
    }
}

impl Kind for ServiceFields {
    const KINDS: &[GroupKind] = &[kinds::SERVICE];
}

#[derive(Debug)]
pub struct Service {
    pub id: ObjectRef,
    /// Empty when someone else keeps its endpoints.
    pub selector: Labels,
    pub ports: Vec<Port>,
    /// Cluster, external and load-balancer addresses.
    pub addresses: Vec<Text>,
    pub external_name: Option<Text>,
    pub headless: bool,
}

impl Service {
    /// `None` means unknown, as for [`Kind::of`].
    pub fn of(object: &Object) -> Option<Arc<Service>> {
        Option::clone(&object.typed(|object| Service::read(object).map(Arc::new)))
    }

    fn read(object: &Object) -> Option<Service> {
        let mut fields = ServiceFields::parse(object)?;
        let headless = fields.cluster_ip == "None";
        let mut addresses = vec![fields.cluster_ip, fields.load_balancer_ip];
        addresses.extend(fields.cluster_ips);
        addresses.extend(fields.external_ips);
        addresses.extend(fields.load_balancer.addresses().cloned());
        addresses.retain(|address| !matches!(address.as_str(), "" | "None"));
        for port in &mut fields.ports {
            port.target_name.take_if(|name| name.is_empty());
        }
        let external_name = if fields.service_type == "ExternalName" { fields.external_name } else { None };
        let selector = if external_name.is_some() { Labels::new() } else { fields.selector };
        Some(Service { id: object.id.clone(), selector, ports: fields.ports, addresses, external_name, headless })
    }

    pub fn slices<'a>(&self, view: &View<'a>) -> Vec<&'a Arc<Object>> {
        let label = (EndpointSlice::SERVICE_LABEL, self.id.name.as_str());
        view.labelled(&kinds::ENDPOINT_SLICE, &self.id.namespace, Depth::SelectedFields, &[label])
    }

    /// Whether a cluster holds the Service and no EndpointSlice for it. A dump often leaves slices out.
    pub fn lacks_slices(&self, view: &View) -> bool {
        view.is_of_cluster()
            && view.snapshot.get(&self.id).is_some_and(|object| object.from_server)
            && self.slices(view).is_empty()
            && view.snapshot.covers(&kinds::ENDPOINT_SLICE, &self.id.namespace)
    }

    pub fn port(&self, number: i64) -> Option<&Port> {
        self.ports.iter().find(|port| port.number == number)
    }
}

/// The workloads whose pods the Service selects, those scaled to zero included.
pub fn backing_workloads(view: &View, service: &Service) -> Vec<Arc<Workload>> {
    WorkloadList::of(view, &service.id.namespace).selected_by(&service.selector)
}
