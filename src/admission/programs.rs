//! Whose a webhook configuration is, as the packs' `webhooks` section knows it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Webhook, Webhooks};
use crate::kinds::{Service, Workload, backing_workloads};
use crate::model::{Depth, LabelSelector, Labels, Object, ObjectRef, View, kinds};
use crate::packs::Packs;
use crate::packs::webhooks::{Enforcer, Program};

/// A program, as it runs in this cluster.
pub struct Installed<'a> {
    pub program: &'a Program,
    /// Empty if it runs outside the cluster, or the workloads were not seen.
    pub workloads: Vec<&'a Arc<Object>>,
}

impl<'a> Installed<'a> {
    /// The program that the configuration belongs to. `None` too if that is seen to be gone, since nothing then
    /// rewrites it. The last entry counts, so that a user's pack overrides a built-in one.
    pub fn behind(view: &View<'a>, packs: &'a Packs, configuration: &ObjectRef) -> Option<Installed<'a>> {
        if !configuration.is(&kinds::MUTATING_WEBHOOKS) && !configuration.is(&kinds::VALIDATING_WEBHOOKS) {
            return None;
        }
        let object = view.snapshot.get(configuration)?;
        let program = packs.webhooks.programs.iter().rfind(|program| program.configurations.are_on(object))?;

        let mut services: BTreeSet<ObjectRef> = BTreeSet::new();
        for webhook in Webhooks::of(view).all.iter().filter(|webhook| webhook.configuration == *configuration) {
            services.extend(webhook.endpoint.as_ref().and_then(|endpoint| endpoint.service(view)));
        }
        // Anyone can give a workload any name, so it counts only beside the webhooks' Service.
        let mut namespaces: BTreeSet<&str> = services.iter().map(|id| id.namespace.as_str()).collect();
        if namespaces.is_empty() {
            namespaces.insert("");
        }
        let mut workloads: Vec<&Arc<Object>> =
            namespaces.iter().flat_map(|namespace| workloads_of(view, program, namespace)).collect();
        // An install may rename and relabel it.
        if workloads.is_empty() && !program.served_by_others {
            for service in services.iter().filter_map(|id| Service::of(view.snapshot.get(id)?)) {
                workloads.extend(backing_workloads(view, &service).iter().filter_map(|it| view.snapshot.get(&it.id)));
            }
        }
        let is_all_seen = namespaces.iter().all(|namespace| view.snapshot.covers(&kinds::DEPLOYMENT, namespace));
        let is_gone = workloads.is_empty() && is_all_seen && !program.by.external;
        (!is_gone).then_some(Installed { program, workloads })
    }

    /// Whether one of its pods is seen to be ready.
    pub fn is_running(&self) -> bool {
        let mut workloads = self.workloads.iter().filter_map(|object| Workload::of(object));
        workloads.any(|workload| workload.ready.is_some_and(|ready| ready > 0))
    }
}

/// The program's workloads in `namespace` (empty: everywhere).
pub fn workloads_of<'a>(view: &View<'a>, program: &Program, namespace: &str) -> Vec<&'a Arc<Object>> {
    let mut found = Vec::new();
    for kind in [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::DAEMON_SET] {
        let objects = view.list(&kind, namespace, Depth::Metadata);
        found.extend(objects.filter(|object| object.deleted.is_none() && program.by.runs_as(object)));
    }
    found
}

/// The program that is assumed to register or fill in this webhook.
pub fn program_assumed_for<'a>(packs: &'a Packs, webhook: &Webhook) -> Option<&'a Program> {
    webhook.assumption.as_ref()?;
    let mut programs = packs.webhooks.programs.iter();
    programs.rfind(|program| program.assumes.iter().any(|template| template.configuration() == webhook.configuration))
}

/// Whether `kube-system` shows that the cluster has this enforcer.
pub fn is_enforced(view: &View, enforcer: &Enforcer) -> bool {
    let Some(namespace) = view.find(&kinds::NAMESPACE.object("", "kube-system"), Depth::Metadata).found() else {
        return false;
    };
    !enforcer.marks.is_empty() && enforcer.marks.iter().all(|(key, value)| namespace.label(key) == Some(value))
}

/// Whether a selector spares this namespace label because an enforcer has it so. The label then marks the provider's
/// own namespaces, and is not for others to take.
pub fn is_reserved_label(view: &View, packs: &Packs, selector: &LabelSelector, key: &str, value: &str) -> bool {
    let spares = |labels: &Labels| {
        selector.requirements().any(|(tested, _)| labels.contains_key(tested)) && !selector.matches(labels)
    };
    packs.webhooks.enforcers.iter().any(|enforcer| {
        enforcer.spares.get(key).is_some_and(|spared| spared == value)
            && (spares(&enforcer.marks) || is_enforced(view, enforcer))
    })
}
