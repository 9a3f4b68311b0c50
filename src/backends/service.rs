//! Services, and the workloads behind them.

use std::sync::Arc;

use super::{Workload, workloads};
use crate::model::json::string_map;
use crate::model::{Depth, Json, Labels, Object, ObjectRef, Text, View, kinds};

#[derive(Debug)]
pub struct Port {
    pub number: i64,
    pub name: Text,
    pub node_port: Option<i64>,
    /// The target port, when it is given by name: pods that lack it do not serve this port.
    pub target_name: Option<Text>,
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
    /// `None` when only metadata was read.
    pub fn of(object: &Object) -> Option<Arc<Service>> {
        object.body.is_some().then(|| object.typed(Service::read))
    }

    fn read(object: &Object) -> Service {
        let body = object.body.as_ref().map(|body| body.parse()).unwrap_or_default();
        let spec = body.at("spec");
        let balancers = body.list("status.loadBalancer.ingress").iter();
        let addresses = (spec.text("clusterIP").into_iter().chain(spec.text("loadBalancerIP")))
            .chain(spec.texts("clusterIPs").chain(spec.texts("externalIPs")))
            .chain(balancers.flat_map(|each| [each.text("ip"), each.text("hostname")]).flatten());
        let ports = spec.list("ports").iter().map(|port| Port {
            number: port.integer("port").unwrap_or_default(),
            name: port.text("name").unwrap_or_default().into(),
            node_port: port.integer("nodePort"),
            target_name: port.text("targetPort").filter(|name| !name.is_empty()).map(Text::from),
        });
        let external_name = spec.text("externalName").filter(|_| spec.at("type") == "ExternalName").map(Text::from);
        Service {
            id: object.id.clone(),
            selector: if external_name.is_some() { Labels::new() } else { string_map(spec.at("selector")) },
            ports: ports.collect(),
            addresses: addresses.filter(|each| !matches!(*each, "" | "None")).map(Text::from).collect(),
            external_name,
            headless: spec.at("clusterIP") == "None",
        }
    }

    pub(super) fn slices<'a>(&self, view: &View<'a>) -> Vec<&'a Arc<Object>> {
        let all = view.list(&kinds::ENDPOINT_SLICE, &self.id.namespace, Depth::SelectedFields);
        all.filter(|slice| slice.label("kubernetes.io/service-name") == Some(&self.id.name)).collect()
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
    let mut found = workloads(view, &service.id.namespace);
    found.retain(|workload| workload.is_selected_by(&service.selector));
    found
}
