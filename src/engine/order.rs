//! Puts a finding before those that it holds up, so that the first one printed is the one to start with.

use std::collections::{BTreeSet, HashMap};

use crate::admission::{Request, User, policy_refusals};
use crate::kinds::{Service, backing_workloads};
use crate::model::{Object, ObjectRef, View, kinds};
use crate::rules::{Finding, Severity};

/// Keeps the gravest first. A finding that another one holds up follows it, and says so.
pub fn causes_first(view: &View, findings: Vec<Finding>) -> Vec<Finding> {
    if findings.len() < 2 {
        return findings;
    }
    let causes = view.optionally(|| causes(view, &findings));
    let mut symptoms: Vec<Vec<usize>> = vec![Vec::new(); findings.len()];
    let mut waiting: Vec<usize> = causes.iter().map(BTreeSet::len).collect();
    for (symptom, own) in causes.iter().enumerate() {
        for cause in own {
            symptoms[*cause].push(symptom);
        }
    }
    let mut left: BTreeSet<usize> = (0..findings.len()).collect();
    let mut free: BTreeSet<usize> = left.iter().copied().filter(|index| waiting[*index] == 0).collect();
    let mut ordered: Vec<Finding> = Vec::new();
    while let Some(&first) = left.first() {
        // Findings that hold each other up keep their order.
        let next = free.first().copied().filter(|index| findings[*index].severity == findings[first].severity);
        let next = next.unwrap_or(first);
        left.remove(&next);
        free.remove(&next);
        let mut finding = findings[next].clone();
        if let Some(cause) = causes[next].iter().find(|cause| !left.contains(cause)).map(|cause| &findings[*cause]) {
            finding.details.push(format!("Start with {} ({}), which holds this up", cause.id, cause.rule));
        }
        ordered.push(finding);
        for &symptom in &symptoms[next] {
            waiting[symptom] -= 1;
            if waiting[symptom] == 0 && left.contains(&symptom) {
                free.insert(symptom);
            }
        }
    }
    ordered
}

/// For each finding, the positions of the errors that hold up what it is about.
fn causes(view: &View, findings: &[Finding]) -> Vec<BTreeSet<usize>> {
    let mut by_victim: HashMap<&ObjectRef, Vec<usize>> = HashMap::new();
    let mut by_binding: HashMap<&ObjectRef, usize> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        if finding.severity < Severity::Error || finding.closed_now == Some(false) {
            continue;
        }
        for victim in &finding.affected {
            by_victim.entry(victim).or_default().push(index);
        }
        if let Some(main) = finding.objects.first().filter(|id| id.kind.ends_with("AdmissionPolicyBinding")) {
            by_binding.insert(main, index);
        }
    }
    let mut all = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        let mut own: BTreeSet<usize> = BTreeSet::new();
        // A cycle is a root by its nature.
        if !finding.is_cycle() {
            for id in &finding.objects {
                own.extend(by_victim.get(id).into_iter().flatten());
                for (backend, pod) in backends_that_are_down(view, id) {
                    own.extend(by_victim.get(&backend).into_iter().flatten());
                    if !by_binding.is_empty() {
                        let refusals = policy_refusals(view, &Request::create(&pod, User::Unknown), false);
                        own.extend(refusals.iter().filter_map(|refusal| by_binding.get(&refusal.by)));
                    }
                }
            }
        }
        own.remove(&index);
        all.push(own);
    }
    all
}

/// The workloads behind a Service that want pods and have none ready, each with a pod that it would create.
fn backends_that_are_down(view: &View, id: &ObjectRef) -> Vec<(ObjectRef, Object)> {
    if !id.is(&kinds::SERVICE) {
        return Vec::new();
    }
    let Some(service) = view.snapshot.get(id).and_then(|object| Service::of(object)) else { return Vec::new() };
    let mut down = Vec::new();
    for workload in backing_workloads(view, &service) {
        if workload.replicas > 0 && workload.ready == Some(0) {
            let mut pod = Object::new(kinds::POD.object(&id.namespace, ""), "v1".into());
            pod.labels = workload.pod_labels.clone().into();
            down.push((workload.id.clone(), pod));
        }
    }
    down
}
