//! The pod that a workload would create, as webhooks see it: after defaulting and the built-in admission plugins.

use serde_json::{Value, json};

use crate::admission::{Phase, open_ended};
use crate::backends::{PodShape, Workload};
use crate::kinds::{Kind, ServiceAccount};
use crate::model::{Depth, Json, OMITTED, View, kinds};

/// The server cuts a name's prefix to this length before it adds five random characters.
const MAX_PREFIX_LENGTH: usize = 58;
/// What random suffixes and template hashes are made of.
const RANDOM: &str = "[bcdfghjklmnpqrstvwxz2456789]";

/// A name as the server would generate it. No condition can depend on the random part.
pub fn generated(prefix: &str) -> String {
    format!("{}x7k2p", cut(prefix))
}

fn cut(prefix: &str) -> &str {
    prefix.get(..MAX_PREFIX_LENGTH).unwrap_or(prefix)
}

/// A regular expression for the names of the workload's pods, as close as their form is known.
pub fn names_test(workload: &Workload) -> String {
    let prefix = format!("{}-", workload.id.name);
    let literal = |text: &str| text.replace('.', "[.]");
    match workload.id.group_kind() {
        kind if kind == kinds::STATEFUL_SET => format!("^{}[0-9]+$", literal(&prefix)),
        _ if workload.pod_name.len() > MAX_PREFIX_LENGTH || workload.template_in != workload.id => {
            format!("^{}", literal(cut(&prefix)))
        }
        kind if kind == kinds::DEPLOYMENT => format!("^{}{RANDOM}+-{RANDOM}{{5}}$", literal(&prefix)),
        _ => format!("^{}{RANDOM}{{5}}$", literal(&prefix)),
    }
}

pub fn name(workload: &Workload) -> String {
    if workload.id.is(&kinds::STATEFUL_SET) { workload.pod_name.clone() } else { generated(&workload.pod_name) }
}

/// Whether the kubelet must get a token before the pod starts.
pub fn needs_token(view: &View, workload: &Workload) -> bool {
    workload.pod.projects_token || automounts_token(view, workload)
}

fn automounts_token(view: &View, workload: &Workload) -> bool {
    workload.pod.automounts_token.unwrap_or_else(|| {
        let id = kinds::SERVICE_ACCOUNT.object(&workload.id.namespace, &workload.pod.service_account);
        view.find(&id, Depth::SelectedFields)
            .found()
            .and_then(|account| ServiceAccount::of(account))
            .is_none_or(|account| account.automounts_token != Some(false))
    })
}

pub fn as_created(view: &View, workload: &Workload, phase: Phase) -> Value {
    let stored = view.snapshot.get(&workload.template_in).map(|object| object.to_json()).unwrap_or_default();
    let template = if workload.template_in == workload.id { stored.at("spec.template") } else { &stored };
    let (owner_kind, owner_name) = match workload.id.is(&kinds::DEPLOYMENT) {
        true => ("ReplicaSet", workload.pod_name.trim_end_matches('-')),
        false => (workload.id.kind.as_str(), workload.id.name.as_str()),
    };
    let mut meta = json!({
        "generateName": format!("{owner_name}-"), "namespace": workload.id.namespace, "labels": workload.pod_labels,
        "managedFields": OMITTED,
        "ownerReferences": [{
            "apiVersion": workload.id.group_kind().api_version("v1"), "kind": owner_kind, "name": owner_name,
            "uid": OMITTED, "controller": true, "blockOwnerDeletion": true,
        }],
    });
    for field in ["annotations", "finalizers"] {
        let value = template.at("metadata").at(field);
        if !value.is_null() && *value != json!({}) {
            meta[field] = value.clone();
        }
    }
    if phase == Phase::Validating || workload.id.is(&kinds::STATEFUL_SET) {
        meta["name"] = json!(name(workload));
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec(view, workload, template), "status": OMITTED})
}

pub fn as_running(view: &View, workload: &Workload) -> Value {
    let mut pod = as_created(view, workload, Phase::Validating);
    pod["spec"]["nodeName"] = json!(OMITTED);
    pod["metadata"] = open_ended(pod["metadata"].take());
    pod
}

fn spec(view: &View, workload: &Workload, template: &Value) -> Value {
    let mut spec = template.at("spec").as_object().cloned().unwrap_or_default();
    let defaults = [
        ("restartPolicy", json!("Always")),
        ("dnsPolicy", json!("ClusterFirst")),
        ("schedulerName", json!(PodShape::DEFAULT_SCHEDULER)),
        ("securityContext", json!({})),
        ("terminationGracePeriodSeconds", json!(30)),
        ("enableServiceLinks", json!(true)),
    ];
    for (field, value) in defaults {
        spec.entry(field).or_insert(value);
    }
    // The server drops these when they are false.
    spec.retain(|field, value| !(matches!(field.as_str(), "hostNetwork" | "hostPID" | "hostIPC") && *value == false));
    for field in ["serviceAccountName", "serviceAccount"] {
        spec.insert(field.into(), json!(workload.pod.service_account));
    }
    let mut added: Vec<&str> = vec!["tolerations", "priority", "preemptionPolicy"];
    if workload.id.is(&kinds::DAEMON_SET) {
        added.push("affinity");
    } else if workload.id.is(&kinds::STATEFUL_SET) {
        added.extend(["hostname", "subdomain"]);
    }
    spec.extend(added.into_iter().map(|field| (field.to_owned(), json!(OMITTED))));
    let mounts_token = automounts_token(view, workload);
    if mounts_token && let Value::Array(volumes) = spec.entry("volumes").or_insert(json!([])) {
        volumes.push(json!({"name": generated("kube-api-access-"), "projected": OMITTED}));
    }
    let has_limit_range = view.snapshot.list(&kinds::LIMIT_RANGE, &workload.id.namespace).next().is_some();
    let lists = spec.iter_mut().filter(|(field, _)| matches!(field.as_str(), "containers" | "initContainers"));
    for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter_map(Value::as_object_mut) {
        if has_limit_range {
            // It fills in the resources that a container leaves out.
            container.insert("resources".into(), json!(OMITTED));
        }
        for field in ["resources", "imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"] {
            container.entry(field).or_insert(json!(OMITTED));
        }
        if mounts_token {
            container.insert("volumeMounts".into(), json!(OMITTED));
        }
    }
    Value::Object(spec)
}
