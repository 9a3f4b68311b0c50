//! Typed views of Kubernetes' own kinds. Analyses read bodies through these, and never by a path of their own.
//!
//! A view declares the fields that it reads, with [`fields!`], and those are the fields that sources keep. A field that
//! was not kept cannot pass for one that is not set: either it is a [`Known`], which then holds an error, or the whole
//! view is unknown, as it is for an object of which only the metadata was read.
//!
//! To read another field, add one line to its struct, and make its type a [`Known`]: snapshots of earlier releases do
//! not have it, and must still give their findings. To read another kind, implement [`Kind`] and add it to [`declared`].

mod access;
mod admission;
mod apis;
mod attachment;
mod budget;
mod certificate;
mod conditions;
mod demands;
mod endpoint;
mod fields;
mod job;
mod makers;
mod namespace;
mod network;
mod node;
mod outline;
mod pod;
mod pod_inputs;
mod quantity;
mod rollout;
mod scheduling;
mod service;
mod status;
mod volume;
mod workload;
mod workload_list;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use access::{PolicyRule, Role, RoleBinding, ServiceAccount, Subject};
pub use admission::{
    AdmissionPolicy, Expression, MatchResources, PolicyBinding, Rule, WebhookConfiguration, WebhookEntry,
};
pub use apis::{ApiService, Crd};
pub use attachment::{Attachment, NodeOutage};
pub use budget::{Amount, DisruptionBudget, Limit};
pub use certificate::{Certificate, Chain};
pub use conditions::Conditions;
pub use demands::{ContainerDemands, LimitRange, LimitRangeItem, PodDemands, ResourceQuota, SharedSecurity};
pub use endpoint::{ClientConfig, Endpoint, service_named_by};
use fields::fields;
pub use fields::{Declared, Field, Known};
pub use job::{CronJob, Job};
pub use makers::{is_made_by, maker};
pub use namespace::{Namespace, is_in_every_namespace};
pub use network::{EndpointSlice, Ingress, IngressBackend, SliceEndpoint};
pub use node::{Lease, Node};
pub use outline::PodOutline;
pub use pod::{Pod, PodShape};
pub use pod_inputs::PodInputs;
pub use quantity::Quantities;
pub use rollout::{Autoscaler, Rollout};
pub use scheduling::{HOST_NAME, HostPort, NodeScheduling, NodeTerm, PodTerm, Scheduling, SpreadConstraint, Taint};
pub use service::{Service, backing_workloads};
pub use status::{Event, Status};
pub use volume::{Claim, Volume};
pub use workload::Workload;
pub use workload_list::{WorkloadList, workloads};

use crate::model::{GroupKind, Object};

/// A view of whole objects.
pub trait Kind: Field + Send + Sync + 'static {
    const KINDS: &[GroupKind];

    /// The view, read once and kept with the object. `None` means unknown: see [`Kind::parse`].
    fn of(object: &Object) -> Option<Arc<Self>> {
        Option::clone(&object.typed(|object| Self::parse(object).map(Arc::new)))
    }

    /// The view, for a caller that keeps something made from it instead. `None` for an object of another kind, when
    /// only its metadata was read, and when a field that is no [`Known`] was left out.
    fn parse(object: &Object) -> Option<Self> {
        if !Self::KINDS.iter().any(|kind| object.id.is(kind)) {
            return None;
        }
        Self::read(&object.body.as_ref()?.parse()).ok()
    }
}

/// Every field that a view reads, by kind.
pub fn declared() -> BTreeMap<GroupKind, Vec<Declared>> {
    let views = [
        declared_by::<AdmissionPolicy>(),
        declared_by::<ApiService>(),
        declared_by::<Attachment>(),
        declared_by::<Autoscaler>(),
        declared_by::<Crd>(),
        declared_by::<CronJob>(),
        declared_by::<DisruptionBudget>(),
        declared_by::<EndpointSlice>(),
        declared_by::<Ingress>(),
        declared_by::<Job>(),
        declared_by::<PodInputs>(),
        declared_by::<Lease>(),
        declared_by::<LimitRange>(),
        declared_by::<Namespace>(),
        declared_by::<Node>(),
        declared_by::<NodeOutage>(),
        declared_by::<Pod>(),
        declared_by::<PolicyBinding>(),
        declared_by::<ResourceQuota>(),
        declared_by::<Role>(),
        declared_by::<RoleBinding>(),
        declared_by::<Rollout>(),
        declared_by::<ServiceAccount>(),
        declared_by::<demands::OwnDemands>(),
        declared_by::<demands::TemplateDemands>(),
        declared_by::<scheduling::NodeFields>(),
        declared_by::<scheduling::OwnScheduling>(),
        declared_by::<scheduling::TemplateScheduling>(),
        declared_by::<volume::Claim>(),
        declared_by::<volume::CsiDriver>(),
        declared_by::<volume::VolumeFields>(),
        declared_by::<service::ServiceFields>(),
        declared_by::<WebhookConfiguration>(),
        declared_by::<workload::WorkloadFields>(),
    ];
    let mut by_kind: BTreeMap<GroupKind, Vec<Declared>> = BTreeMap::new();
    for (kind, fields) in views.into_iter().flatten() {
        by_kind.entry(kind).or_default().extend(fields);
    }
    by_kind
}

fn declared_by<T: Kind>() -> Vec<(GroupKind, Vec<Declared>)> {
    let mut fields = Vec::new();
    T::declare(Declared::root(), &mut fields);
    T::KINDS.iter().map(|kind| (kind.clone(), fields.clone())).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    /// A new field that is required would make every object of its kind in an older snapshot unknown.
    #[test]
    fn only_what_the_first_release_kept_is_required() {
        let first_kept: BTreeMap<String, Vec<String>> =
            serde_saphyr::from_str(include_str!("../../tests/formats/kept-fields-v1.yaml")).unwrap();
        for (kind, fields) in super::declared() {
            let kept = first_kept.get(kind.kind.as_str()).cloned().unwrap_or_default();
            // A kind without any kept field had no body in those snapshots, unless it came from a file.
            for field in fields.iter().filter(|field| field.is_required && !kept.is_empty()) {
                let was_kept = kept.iter().any(|path| format!("{}.", field.path).starts_with(&format!("{path}.")));
                assert!(was_kept, "older snapshots lack {} of {kind}: make it a Known<_>", field.path);
            }
        }
    }
}
