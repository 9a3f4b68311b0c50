//! Whether an object is in a state. A status can be older than the trouble, so this looks at the pods themselves.

use serde_json::Value;

use super::Executor;
use crate::kinds::{EndpointSlice, Kind, Pod, SliceEndpoint, is_made_by};
use crate::model::json::string_map;
use crate::model::{Depth, GroupKind, Json, LabelSelector, Object, ObjectRef, Truth, kinds};
use crate::plan::patch::holds;
use crate::plan::{State, Until};
use crate::source::ApiError;

impl Executor<'_> {
    pub(super) async fn has_reached(&self, Until { object, state }: &Until) -> Result<bool, ApiError> {
        let written = self.memory().written.get(object).cloned();
        let live = self.api.find(object, written.as_ref().map(|written| written.version.as_str())).await?;
        let Some(live) = live else { return Ok(matches!(state, State::Gone | State::Field(..) | State::Lacks(..))) };
        match state {
            State::Gone => Ok(self.is_another_incarnation(object, live.text("metadata.uid").unwrap_or_default())),
            State::Field(path, value) => Ok(holds(Some(value), path.get(&live))),
            State::Lacks(path, part) => {
                // The plan knows the message only as it was read, which is without the secrets in its URLs.
                let message = path.get(&live).map(|message| crate::plan::secrecy::withhold(object, path, message));
                Ok(!message.as_ref().and_then(Value::as_str).is_some_and(|text| text.contains(part)))
            }
            State::Running if object.is(&kinds::POD) => Ok(as_object(&live).is_some_and(|pod| is_ready(&pod))),
            State::Running if live.integer("spec.replicas") == Some(0) => Ok(true),
            State::Running => {
                let pods = self.pods(object, &live).await?;
                // A custom workload may make its pods through other objects, so there its selector has to do.
                let maker = as_object(&live).filter(|_| object.group == kinds::DEPLOYMENT.group);
                Ok(pods.iter().any(|pod| is_ready(pod) && maker.as_ref().is_none_or(|maker| is_made_by(pod, maker))))
            }
            State::Serving => self.is_serving(object, &live).await,
        }
    }

    /// The pods that a workload or Service selects.
    pub(super) async fn pods(&self, object: &ObjectRef, live: &Value) -> Result<Vec<Object>, ApiError> {
        match selector(live) {
            Some(selector) => self.list(&kinds::POD, &object.namespace, &selector).await,
            None => Ok(Vec::new()),
        }
    }

    /// For the built-in kinds that are served at `v1`.
    pub(super) async fn list(
        &self,
        kind: &GroupKind,
        namespace: &str,
        selector: &str,
    ) -> Result<Vec<Object>, ApiError> {
        let items = self.api.cluster().list(kind, namespace, selector).await?;
        let read = |item| Object::from_item(item, kind, "v1", Depth::Whole).ok_or_else(ApiError::undecodable);
        items.iter().map(read).collect()
    }

    async fn is_serving(&self, object: &ObjectRef, service: &Value) -> Result<bool, ApiError> {
        if service.text("spec.type") == Some("ExternalName") {
            return Ok(true);
        }
        let of_service = format!("{}={}", EndpointSlice::SERVICE_LABEL, object.name);
        let slices = self.list(&kinds::ENDPOINT_SLICE, &object.namespace, &of_service).await?;
        let endpoints = slices.iter().filter_map(EndpointSlice::parse).flat_map(|slice| slice.endpoints);
        let ready: Vec<SliceEndpoint> = endpoints.filter(SliceEndpoint::is_ready).collect();
        if ready.is_empty() || selector(service).is_none() {
            return Ok(!ready.is_empty());
        }
        // A slice whose updates are refused keeps the pods that are long gone.
        let pods = self.pods(object, service).await?;
        let is_listed = |pod: &Object| ready.iter().any(|each| each.target_uid.as_ref() == Some(&pod.uid));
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

pub fn is_ready(pod: &Object) -> bool {
    Pod::is_ready(pod) == Truth::True
}

pub fn as_object(live: &Value) -> Option<Object> {
    Object::from_json(live, Depth::Whole)
}
