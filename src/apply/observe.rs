//! Whether an object is in a state. A status can be older than the trouble, so this looks at the pods themselves.

use serde_json::Value;

use super::Executor;
use crate::model::json::string_map;
use crate::model::{Json, LabelSelector, ObjectRef, kinds};
use crate::plan::patch::holds;
use crate::plan::{State, Until};
use crate::source::ApiError;

impl Executor<'_> {
    pub(super) async fn has_reached(&self, Until { object, state }: &Until) -> Result<bool, ApiError> {
        let written = self.memory().written.get(object).cloned();
        let live = self.api.find(object, written.as_ref().map(|written| written.version.as_str())).await?;
        let Some(live) = live else { return Ok(matches!(state, State::Gone | State::Field(..) | State::Lacks(..))) };
        match state {
            State::Gone => {
                let seen = written.map(|written| written.uid).or_else(|| Some(self.basis.get(object)?.uid.clone()));
                Ok(seen.is_some_and(|uid| !uid.is_empty() && live.text("metadata.uid") != Some(&uid)))
            }
            State::Field(path, value) => Ok(holds(Some(value), path.get(&live))),
            State::Lacks(path, part) => {
                // The plan knows the message only as it was read, which is without the secrets in its URLs.
                let message = path.get(&live).map(|message| crate::plan::secrecy::withhold(object, path, message));
                Ok(!message.as_ref().and_then(Value::as_str).is_some_and(|text| text.contains(part)))
            }
            State::Running if object.is(&kinds::POD) => Ok(is_ready(&live)),
            State::Running if live.integer("spec.replicas") == Some(0) => Ok(true),
            State::Running => {
                let pods = self.pods(object, &live).await?;
                Ok(pods.iter().any(|pod| is_ready(pod) && belongs(pod, object, &live)))
            }
            State::Serving => self.is_serving(object, &live).await,
        }
    }

    /// The pods that a workload or Service selects.
    pub(super) async fn pods(&self, object: &ObjectRef, live: &Value) -> Result<Vec<Value>, ApiError> {
        match selector(live) {
            Some(selector) => self.api.cluster().list(&kinds::POD, &object.namespace, &selector).await,
            None => Ok(Vec::new()),
        }
    }

    async fn is_serving(&self, object: &ObjectRef, service: &Value) -> Result<bool, ApiError> {
        if service.text("spec.type") == Some("ExternalName") {
            return Ok(true);
        }
        let of_service = format!("kubernetes.io/service-name={}", object.name);
        let slices = self.api.cluster().list(&kinds::ENDPOINT_SLICE, &object.namespace, &of_service).await?;
        let endpoints = slices.iter().flat_map(|slice| slice.list("endpoints"));
        let ready: Vec<&Value> = endpoints.filter(|endpoint| endpoint.at("conditions.ready") != false).collect();
        if ready.is_empty() || selector(service).is_none() {
            return Ok(!ready.is_empty());
        }
        // A slice whose updates are refused keeps the pods that are long gone.
        let pods = self.pods(object, service).await?;
        let is_listed = |pod: &Value| ready.iter().any(|each| each.at("targetRef.uid") == pod.at("metadata.uid"));
        Ok(pods.iter().any(|pod| is_ready(pod) && is_listed(pod)))
    }
}

/// As a query takes it. Services and ReplicationControllers write a plain map.
pub fn selector(live: &Value) -> Option<String> {
    let written = live.at("spec.selector");
    let plain: Vec<String> = string_map(written).iter().map(|(key, value)| format!("{key}={value}")).collect();
    let text = if plain.is_empty() { LabelSelector::parse(written).ok()?.to_string() } else { plain.join(",") };
    Some(text).filter(|text| !text.is_empty())
}

pub fn is_ready(pod: &Value) -> bool {
    is_live(pod) && pod.condition("Ready").is_some_and(|ready| ready.text("status") == Some("True"))
}

pub fn is_live(pod: &Value) -> bool {
    pod.text("metadata.deletionTimestamp").is_none()
        && !matches!(pod.text("status.phase"), Some("Succeeded" | "Failed"))
}

pub fn is_owned_by(dependent: &Value, owner: &Value) -> bool {
    dependent.list("metadata.ownerReferences").iter().any(|each| each.at("uid") == owner.at("metadata.uid"))
}

/// Selectors may overlap. A Deployment's ReplicaSets are named after it and the pod's template hash.
fn belongs(pod: &Value, workload: &ObjectRef, live: &Value) -> bool {
    if !workload.is(&kinds::DEPLOYMENT) {
        return workload.group != kinds::DEPLOYMENT.group || is_owned_by(pod, live);
    }
    let owners = pod.list("metadata.ownerReferences").iter().filter(|owner| owner.text("kind") == Some("ReplicaSet"));
    let mut stems = owners.filter_map(|owner| Some(owner.text("name")?.rsplit_once('-')?.0));
    // The longest names are cut to make room for the hash.
    stems.any(|stem| workload.name == stem || (stem.len() > 200 && workload.name.starts_with(stem)))
}
