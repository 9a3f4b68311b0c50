//! Finds what a pasted error message is about. The messages are those of the API server, kubectl, Helm and controllers.

use crate::kinds::Workload;
use crate::model::{Catalog, GroupKind, ObjectRef, Snapshot, kinds};

use super::Target;
use crate::cluster_api::{EXTENSION_CONFIG, Handler};

/// What the user is told when a message is none of these.
pub const RECOGNISED: &str = "\
  - failed calling webhook \"NAME\", or admission webhook \"NAME\" denied the request
  - ValidatingAdmissionPolicy 'NAME' with binding 'NAME' denied request
  - conversion webhook for GROUP/VERSION, Kind=KIND failed
  - unable to retrieve the complete list of server APIs, or the server is currently unable to handle the request
  - unable to create new content in namespace NAME because it is being terminated
  - object is being deleted: TYPE \"NAME\" already exists
  - Back-off pulling image \"IMAGE\", or Failed to pull image \"IMAGE\", if a workload has that image
  - error looking up service account, violates PodSecurity, or exceeded quota
  - KIND \"NAME\" in namespace \"NAME\" exists and cannot be imported into the current release
  - another operation (install/upgrade/rollback) is in progress
  - failed to call extension handler \"NAME\"";

/// `namespace` stands in where the message names none.
pub fn target(pasted: &str, snapshot: &Snapshot, namespace: &str) -> Option<Target> {
    // A message that was copied from JSON, or from a terminal that wrapped it, says the same.
    let text: String = pasted.replace("\\\"", "\"").split_whitespace().collect::<Vec<&str>>().join(" ");
    if let Some(name) =
        between(&text, "failed calling webhook \"", "\"").or(between(&text, "admission webhook \"", "\""))
    {
        return Some(Target::Webhook(name.to_owned()));
    }
    if let Some(image) = between(&text, "pulling image \"", "\"").or(between(&text, "to pull image \"", "\"")) {
        return puller(image, snapshot, namespace).map(Target::Object);
    }
    if text.contains("another operation (install/upgrade/rollback) is in progress") {
        return Some(Target::PendingRelease { namespace: namespace.to_owned() });
    }
    let object = admission(&text, namespace)
        .or_else(|| api(&text, snapshot))
        .or_else(|| lifecycle(&text, &snapshot.catalog, namespace))
        .or_else(|| extension(&text));
    object.map(Target::Blamed)
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

/// The word that follows, up to a space or a punctuation mark that no name holds.
fn word_after<'a>(text: &'a str, before: &str) -> Option<&'a str> {
    text.split_once(before)?.1.split([' ', ',', ':', ';', ')', '"']).next().filter(|word| !word.is_empty())
}

/// A workload that has the image, preferably in this namespace and short of pods.
fn puller(image: &str, snapshot: &Snapshot, namespace: &str) -> Option<ObjectRef> {
    let workloads =
        Workload::KINDS.into_iter().flat_map(|kind| snapshot.list(&kind, "")).filter_map(|each| Workload::of(each));
    let pulling = workloads
        .filter(|workload| workload.replicas > 0 && workload.pod.images.iter().flatten().any(|own| own == image));
    let best =
        pulling.min_by_key(|workload| (workload.id.namespace != namespace, workload.ready >= Some(workload.replicas)));
    best.map(|workload| workload.id.clone())
}

fn admission(text: &str, namespace: &str) -> Option<ObjectRef> {
    if let Some(binding) = between(text, "with binding '", "'") {
        return Some(kinds::POLICY_BINDING.object("", binding));
    }
    if let Some(policy) = between(text, "ValidatingAdmissionPolicy '", "'") {
        return Some(kinds::POLICY.object("", policy));
    }
    if let Some((namespace, name)) =
        word_after(text, "error looking up service account ").and_then(|it| it.split_once('/'))
    {
        return Some(kinds::SERVICE_ACCOUNT.object(namespace, name));
    }
    if let Some(quota) = word_after(text, "exceeded quota: ").or(word_after(text, "failed quota: ")) {
        return Some(GroupKind::of("", "ResourceQuota").object(namespace, quota));
    }
    text.contains("violates PodSecurity").then(|| kinds::NAMESPACE.object("", namespace))
}

fn api(text: &str, snapshot: &Snapshot) -> Option<ObjectRef> {
    if let Some(version) = word_after(text, "conversion webhook for ") {
        let resource = snapshot.catalog.get(&GroupKind::from_api_version(version, word_after(text, "Kind=")?))?;
        return Some(kinds::CRD.object("", resource.qualified_plural()));
    }
    let listings = ["complete list of server APIs: ", "couldn't get resource list for ", "GroupVersion discovery: "];
    if let Some((group, version)) = listings.iter().find_map(|before| word_after(text, before)?.split_once('/')) {
        return Some(kinds::API_SERVICE.object("", format!("{version}.{group}")));
    }
    // "… unable to handle the request (get pods.metrics.k8s.io)" names a resource, and no version.
    let request = between(text, "currently unable to handle the request (", ")")?;
    let group = request.split(' ').nth(1)?.split_once('.')?.1;
    let mut apis = snapshot.list(&kinds::API_SERVICE, "");
    apis.find(|api| api.id.name.split_once('.').is_some_and(|(_, own)| own == group)).map(|api| api.id.clone())
}

fn lifecycle(text: &str, catalog: &Catalog, namespace: &str) -> Option<ObjectRef> {
    if let Some(name) = word_after(text, "unable to create new content in namespace ") {
        return Some(kinds::NAMESPACE.object("", name));
    }
    if let Some((_, rest)) = text.split_once("object is being deleted: ") {
        return named(catalog, rest.split(' ').next()?, namespace, between(rest, "\"", "\"")?);
    }
    // Helm writes: KIND "NAME" in namespace "NAMESPACE" exists and cannot be imported …
    let (object, _) = text.split_once(" exists and cannot be imported")?;
    let words: Vec<&str> = object.rsplit(' ').take(5).map(|word| word.trim_matches('"')).collect();
    let [namespace, "namespace", "in", name, kind] = words.as_slice() else { return None };
    named(catalog, kind, namespace, name)
}

fn named(catalog: &Catalog, kind: &str, namespace: &str, name: &str) -> Option<ObjectRef> {
    let resource = *catalog.named(kind).first()?;
    Some(resource.kind.object(if resource.namespaced { namespace } else { "" }, name))
}

fn extension(text: &str) -> Option<ObjectRef> {
    let handler = between(text, "failed to call extension handler \"", "\"")?;
    Some(EXTENSION_CONFIG.object("", Handler::config_of(handler)?))
}
