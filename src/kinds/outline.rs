//! The little that placement needs of every pod in a cluster, read without building a tree of its body.
//!
//! The fields are among those that [`super::Pod`] and [`super::Scheduling`] declare.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::{OMITTED, Object, Str};

#[derive(Deserialize)]
pub struct PodOutline<'a> {
    #[serde(borrow)]
    spec: Option<Spec<'a>>,
    status: Option<Status<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    #[serde(borrow)]
    node_name: Option<Str<'a>>,
    containers: Option<&'a RawValue>,
    init_containers: Option<&'a RawValue>,
    resources: Option<&'a RawValue>,
    overhead: Option<&'a RawValue>,
    priority: Option<&'a RawValue>,
    host_network: Option<&'a RawValue>,
    affinity: Option<Affinity<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Affinity<'a> {
    #[serde(borrow)]
    pod_anti_affinity: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Status<'a> {
    #[serde(borrow)]
    phase: Option<Str<'a>>,
    conditions: Option<Vec<Condition<'a>>>,
}

#[derive(Deserialize)]
struct Condition<'a> {
    #[serde(borrow, rename = "type")]
    name: Option<Str<'a>>,
    status: Option<Str<'a>>,
}

fn text<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

impl<'a> PodOutline<'a> {
    /// `None` means unknown.
    pub fn of(pod: &'a Object) -> Option<PodOutline<'a>> {
        let outline: PodOutline = serde_json::from_str(pod.body.as_ref()?.text()).ok()?;
        if outline.node() == OMITTED || outline.phase() == OMITTED { None } else { Some(outline) }
    }

    /// Empty until it is scheduled.
    pub fn node(&self) -> &str {
        self.spec.as_ref().map_or("", |spec| text(&spec.node_name))
    }

    pub fn phase(&self) -> &str {
        self.status.as_ref().map_or("", |status| text(&status.phase))
    }

    pub fn is_ready(&self) -> bool {
        let mut conditions = self.status.iter().flat_map(|status| status.conditions.iter().flatten());
        conditions.any(|condition| text(&condition.name) == "Ready" && text(&condition.status) == "True")
    }

    /// The JSON of each field that tells other pods where they cannot go. Replicas have the same.
    pub fn fingerprint(&self) -> [Option<&'a str>; 7] {
        let Some(spec) = &self.spec else { return [None; 7] };
        let repels = spec.affinity.as_ref().and_then(|affinity| affinity.pod_anti_affinity);
        [repels, spec.containers, spec.init_containers, spec.resources, spec.overhead, spec.priority, spec.host_network]
            .map(|field| field.map(RawValue::get))
    }
}
