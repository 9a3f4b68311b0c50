//! Failed webhook calls that controllers have written into conditions.

use crate::admission::Webhook;
use crate::backends::workloads;
use crate::kinds::{Kind, Namespace, Workload};
use crate::model::{Assumption, Depth, ObjectRef, View, kinds};

const MARK: &str = "failed calling webhook";

struct Reports(Vec<(ObjectRef, String)>);

/// An object that reports a failed call to this webhook, and the cause that it gives.
pub fn failed_call(view: &View, webhook: &Webhook) -> Option<(ObjectRef, String)> {
    let reports = view.shared(|| view.derived(&[&Workload::KINDS[..], &[kinds::NAMESPACE]].concat(), || read(view)));
    if reports.0.is_empty() {
        return None;
    }
    let mark = format!("{MARK} \"{}\": ", webhook.name);
    let (witness, error) = reports.0.iter().find_map(|(id, message)| Some((id, message.split_once(&mark)?.1)))?;
    // A Service that was missing or empty then has just been looked at, and is so no longer.
    let is_outdated = ["not found", "no endpoints available"].iter().any(|text| error.contains(text));
    (webhook.from_server && !is_outdated).then(|| (witness.clone(), error.chars().take(300).collect()))
}

fn read(view: &View) -> Reports {
    let short = workloads(view, "").into_iter().filter(|each| each.ready < Some(each.replicas));
    let mut reports: Vec<(ObjectRef, String)> =
        short.filter_map(|each| Some((each.id.clone(), each.failure.clone()?))).collect();
    for namespace in view.list(&kinds::NAMESPACE, "", Depth::SelectedFields).filter(|each| each.deleted.is_some()) {
        if let Some(status) = Namespace::of(namespace)
            && let Some(failure) = status.conditions.get("NamespaceDeletionContentFailure")
            && failure.is_true()
            && let Some(message) = &failure.message
        {
            reports.push((namespace.id.clone(), message.to_string()));
        }
    }
    reports.retain(|(_, message)| message.contains(MARK));
    Reports(reports)
}

pub fn is_about_certificates(error: &str) -> bool {
    error.contains("x509:") || error.contains("tls:")
}

pub fn details(witness: &ObjectRef, error: &str) -> Vec<String> {
    vec![
        format!("{witness} reports: {error}"),
        Assumption::of("still-fails", "it still fails; a condition keeps its text until a retry succeeds").to_string(),
    ]
}
