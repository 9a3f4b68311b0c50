//! What has changed since a pod started, so that it runs on while one like it may never start.
//!
//! None is certain: admission may change the new pod, other pods may make room, and what is gone may be made again.

use serde_json::Value;

use crate::graph::Reason;
use crate::kinds::{Field, Kind, Quantities, ResourceQuota, Workload};
use crate::model::{Assumption, Depth, Json, ObjectRef, View, kinds};

const REMAINS: Assumption = Assumption::of("hindrance-remains", "nothing changes that, or the new pod, in time");
const POD_COUNTS: [&str; 2] = ["pods", "count/pods"];

pub struct Hindrance {
    pub object: ObjectRef,
    pub reason: Reason,
}

impl Hindrance {
    fn new(object: &ObjectRef, words: String) -> Hindrance {
        Hindrance { object: object.clone(), reason: Reason::new(words).assuming(REMAINS) }
    }
}

/// `requests` are those of the new pod.
pub fn of_new_pod(view: &View, workload: &Workload, requests: &Quantities) -> Vec<Hindrance> {
    let mut found = Vec::new();
    found.extend(missing_account(view, workload));
    found.extend(exceeded_quotas(view, workload, requests));
    found.extend(claims_in_deletion(view, workload));
    found.extend(violated_ranges(view, workload));
    found.extend(missing_config_maps(view, workload));
    found
}

/// The source of starts judges a cluster's accounts. Files that hold none for a namespace have left them out.
fn missing_account(view: &View, workload: &Workload) -> Option<Hindrance> {
    let (namespace, name) = (&workload.id.namespace, &workload.pod.service_account);
    if view.is_of_cluster() || name == "default" || !view.snapshot.covers(&kinds::SERVICE_ACCOUNT, namespace) {
        return None;
    }
    view.snapshot.list(&kinds::SERVICE_ACCOUNT, namespace).next()?;
    let account = kinds::SERVICE_ACCOUNT.object(namespace, name);
    let is_absent = view.snapshot.get(&account).is_none();
    is_absent.then(|| Hindrance::new(&account, format!("its pods need {account}, which does not exist")))
}

/// The old pod gives back only what the new one takes, so a quota that is exceeded now would be exceeded again.
fn exceeded_quotas(view: &View, workload: &Workload, requests: &Quantities) -> Vec<Hindrance> {
    let is_charged = |key: &str| {
        let resource = key.strip_prefix("requests.").or(key.strip_prefix("limits.")).unwrap_or(key);
        POD_COUNTS.contains(&key) || requests.0.iter().any(|(name, amount)| name.as_str() == resource && *amount > 0)
    };
    let mut found = Vec::new();
    for quota in view.snapshot.list(&kinds::RESOURCE_QUOTA, &workload.id.namespace) {
        if !ResourceQuota::of(quota).is_some_and(|fields| fields.covers_every_pod()) {
            continue;
        }
        let (hard, used) = (amounts(quota.json().at("spec.hard")), amounts(quota.json().at("status.used")));
        let exceeded = hard.0.iter().find(|(key, most)| is_charged(key.as_str()) && used.0.get(*key) > Some(*most));
        if let Some((key, _)) = exceeded {
            let words = format!("{} is over its limit for {key}, so it has no room for a new pod", quota.id);
            found.push(Hindrance::new(&quota.id, words));
        }
    }
    found
}

fn claims_in_deletion(view: &View, workload: &Workload) -> Vec<Hindrance> {
    let mut found = Vec::new();
    for name in &workload.pod.claims {
        let claim = kinds::PERSISTENT_VOLUME_CLAIM.object(&workload.id.namespace, name);
        if view.snapshot.get(&claim).is_some_and(|stored| stored.deleted.is_some()) {
            found.push(Hindrance::new(&claim, format!("its pods mount {claim}, which is being deleted")));
        }
    }
    found
}

fn missing_config_maps(view: &View, workload: &Workload) -> Vec<Hindrance> {
    let namespace = &workload.id.namespace;
    if view.is_of_cluster() || !view.snapshot.covers(&kinds::CONFIG_MAP, namespace) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for volume in items(pod_spec(view, workload).at("volumes")) {
        let Some(name) = volume.at("configMap.name").as_str() else { continue };
        // The controller manager puts the cluster's CA in every namespace.
        if name == "kube-root-ca.crt" || volume.at("configMap.optional").as_bool() == Some(true) {
            continue;
        }
        let map = kinds::CONFIG_MAP.object(namespace, name);
        if view.snapshot.get(&map).is_none() {
            found.push(Hindrance::new(&map, format!("its pods mount {map}, which does not exist")));
        }
    }
    found
}

/// What one LimitRange says of each container.
struct Range {
    id: ObjectRef,
    min: Quantities,
    max: Quantities,
    default_limit: Quantities,
    default_request: Quantities,
}

fn ranges(view: &View, namespace: &str) -> Vec<Range> {
    view.optionally(|| view.ask_for_list(&kinds::LIMIT_RANGE, "", Depth::SelectedFields));
    let mut ranges = Vec::new();
    for object in view.snapshot.list(&kinds::LIMIT_RANGE, namespace) {
        for limit in items(object.json().at("spec.limits")) {
            if limit.at("type").as_str() != Some("Container") {
                continue;
            }
            let (min, max) = (amounts(limit.at("min")), amounts(limit.at("max")));
            let default_limit = or_else(amounts(limit.at("default")), &max);
            let default_request = or_else(or_else(amounts(limit.at("defaultRequest")), &default_limit), &min);
            ranges.push(Range { id: object.id.clone(), min, max, default_limit, default_request });
        }
    }
    ranges
}

/// What a container that states no request is given. Of several LimitRanges any may come first, so the largest counts.
pub fn default_requests(view: &View, namespace: &str) -> Quantities {
    let mut largest = Quantities::default();
    for range in ranges(view, namespace) {
        largest.raise_to(&range.default_request);
    }
    largest
}

fn violated_ranges(view: &View, workload: &Workload) -> Vec<Hindrance> {
    let mut found = Vec::new();
    for range in ranges(view, &workload.id.namespace) {
        let spec = pod_spec(view, workload);
        let mut containers = items(spec.at("initContainers")).iter().chain(items(spec.at("containers")));
        if containers.any(|container| !range.admits(container)) {
            let words = format!("the resources of its pods are outside what {} allows", range.id);
            found.push(Hindrance::new(&range.id, words));
        }
    }
    found
}

impl Range {
    fn admits(&self, container: &Value) -> bool {
        let limits = amounts(container.at("resources.limits"));
        let requests = or_else(or_else(amounts(container.at("resources.requests")), &limits), &self.default_request);
        let limits = or_else(limits, &self.default_limit);
        is_within(&self.min, &requests) && is_within(&requests, &limits) && is_within(&limits, &self.max)
    }
}

/// Only the resources that both name are compared.
fn is_within(lower: &Quantities, upper: &Quantities) -> bool {
    lower.0.iter().all(|(resource, amount)| upper.0.get(resource).is_none_or(|most| amount <= most))
}

fn or_else(own: Quantities, defaults: &Quantities) -> Quantities {
    let mut all = defaults.clone();
    all.0.extend(own.0);
    all
}

fn pod_spec(view: &View, workload: &Workload) -> Value {
    let path = if workload.template_in.is(&kinds::POD) { "spec" } else { "spec.template.spec" };
    let holder = view.snapshot.get(&workload.template_in);
    holder.map(|holder| holder.to_json().at(path).clone()).unwrap_or_default()
}

fn amounts(value: &Value) -> Quantities {
    Quantities::read(value).unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
