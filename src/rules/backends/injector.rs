//! Follows a `caBundle` that is empty or wrong to whatever should have injected it.

use crate::kinds::workloads;
use crate::model::prose::kubectl;
use crate::model::{Depth, ObjectRef, Presence};
use crate::packs::startup::CaInjector;
use crate::rules::{Context, Finding};

/// Adds to the finding what is seen of the injector that an annotation of `holder` asks for.
pub fn trace(context: &Context, holder: &ObjectRef, finding: &mut Finding) {
    let Some(object) = context.view.snapshot.get(holder) else { return };
    for injector in &context.packs.startup.ca_injectors {
        if let Some(value) = object.annotation(&injector.annotation) {
            finding
                .details
                .push(format!("The annotation {} asks {} for the caBundle", injector.annotation, injector.name));
            context.view.optionally(|| {
                trace_source(context, injector, value, finding);
                trace_workload(context, injector, finding);
            });
        }
    }
}

fn trace_source(context: &Context, injector: &CaInjector, value: &str, finding: &mut Finding) {
    let (Some(kind), Some((namespace, name))) = (&injector.source, value.split_once('/')) else { return };
    let source = kind.object(namespace, name);
    if matches!(context.view.find(&source, Depth::Metadata), Presence::Absent) {
        finding.details.push(format!("It is taken from {source}, which does not exist"));
    } else {
        finding.advice.push(format!("Look at its source:  {}", kubectl("describe", &source, &[])));
    }
}

fn trace_workload(context: &Context, injector: &CaInjector, finding: &mut Finding) {
    let mut found = workloads(context.view, "");
    found.retain(|workload| {
        injector.workloads.iter().any(|name| workload.id.name == name.as_str())
            || injector.pod_labels.iter().any(|labels| workload.is_selected_by(labels))
    });
    if found.is_empty() {
        finding.details.push(format!("No workload of {} was seen", injector.name));
    }
    for workload in found.iter().take(3) {
        finding.advice.push(format!("Look at the injector:  {}", kubectl("describe", &workload.id, &[])));
        if workload.replicas == 0 || workload.ready == Some(0) {
            finding.details.push(format!("The injector, {}, has no ready pod", workload.id));
            // Anyone can give a workload such a name, so among several none is called the cause.
            if found.len() == 1 {
                finding.objects.push(workload.id.clone());
            }
        }
    }
}
