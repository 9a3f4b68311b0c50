//! Judges a Discovery response as the controller does: one bad handler rejects all.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::{Failure, Stage};
use crate::cluster_api::{HOOK_API_VERSION, Handler, Hook};
use crate::model::names::is_dns_label;
use crate::model::prose::listing;

/// The limit that the CRD puts on `status.handlers`.
const MAX_HANDLERS: usize = 512;

/// Keys are lower-cased and nulls dropped first, since Go's decoder ignores both.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Response {
    status: String,
    message: String,
    handlers: Vec<Offer>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct Offer {
    name: String,
    requesthook: RequestHook,
    timeoutseconds: Option<i32>,
    failurepolicy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct RequestHook {
    apiversion: String,
    hook: String,
}

/// The handlers as the controller would register them, in order of name.
pub fn handlers(body: &[u8], config: &str) -> Result<Vec<Handler>, Failure> {
    let undecodable =
        |error: &dyn std::fmt::Display| Stage::Content.failed(format!("not a Discovery response: {error}"));
    // Whatever follows the first value is never read.
    let first = serde_json::Deserializer::from_slice(body).into_iter::<Value>().next();
    let value = first.ok_or_else(|| undecodable(&"the body is empty"))?.map_err(|error| undecodable(&error))?;
    if !value.is_object() {
        return Err(undecodable(&"expected an object"));
    }
    let response = Response::deserialize(normalised(value)).map_err(|error| undecodable(&error))?;
    if response.status != "Success" {
        let said: String = response.message.chars().take(500).collect();
        let said = if said.is_empty() { said } else { format!(": {said}") };
        return Err(Stage::Status.failed(format!("the server answered {:?}, not \"Success\"{said}", response.status)));
    }
    let problems = problems(&response.handlers);
    if !problems.is_empty() {
        return Err(Stage::Content.failed(listing(problems, 5)));
    }
    let register = |offer: &Offer| {
        let (timeout, policy) = (offer.timeoutseconds.map(i64::from), offer.failurepolicy.as_deref());
        Handler::new(format!("{}.{config}", offer.name), &offer.requesthook.hook, timeout, policy)
    };
    let mut handlers: Vec<Handler> = response.handlers.iter().map(register).collect();
    handlers.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(handlers)
}

fn normalised(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normalised).collect(),
        Value::Object(fields) => {
            let set = fields.into_iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| (key.to_lowercase(), normalised(value))).collect()
        }
        other => other,
    }
}

fn problems(offers: &[Offer]) -> Vec<String> {
    let (mut problems, mut names) = (Vec::new(), BTreeSet::new());
    for Offer { name, requesthook: RequestHook { apiversion, hook }, timeoutseconds, failurepolicy } in offers {
        if !names.insert(name) {
            problems.push(format!("duplicate name for handler {name}"));
        }
        if !is_dns_label(name) {
            problems.push(format!("handler name {name:?} is not valid (a DNS label)"));
        }
        if let Some(seconds) = timeoutseconds.filter(|seconds| !(0..=30).contains(seconds)) {
            problems.push(format!("handler {name} timeoutSeconds {seconds} must be between 0 and 30"));
        }
        if let Some(policy) = failurepolicy.as_deref().filter(|policy| !matches!(*policy, "Ignore" | "Fail")) {
            problems.push(format!("handler {name} failurePolicy {policy:?} must equal \"Ignore\" or \"Fail\""));
        }
        if apiversion != HOOK_API_VERSION || (Hook::named(hook).is_none() && hook != "Discovery") {
            problems.push(format!("handler {name} requestHook {apiversion}/{hook} is not in the Runtime SDK catalog"));
        }
    }
    if offers.len() > MAX_HANDLERS {
        problems.push(format!("{} handlers are more than the {MAX_HANDLERS} that a config can hold", offers.len()));
    }
    problems
}

/// How the server's handlers differ from the stored ones.
pub fn differences(stored: &[Handler], offered: &[Handler]) -> Vec<String> {
    let terms = |each: &Handler| format!("{}, {}s, {}", each.hook, each.timeout_seconds, each.failure_policy.name());
    let changed = |new: &Handler| match stored.iter().find(|old| old.name == new.name) {
        None => Some(format!("{} is offered, but not in status.handlers", new.name)),
        Some(old) if old != new => {
            Some(format!("{} is now {}; status.handlers has {}", new.name, terms(new), terms(old)))
        }
        Some(_) => None,
    };
    let dropped = stored.iter().filter(|old| offered.iter().all(|new| new.name != old.name));
    let dropped = dropped.map(|old| format!("{} is in status.handlers, but no longer offered", old.name));
    offered.iter().filter_map(changed).chain(dropped).collect()
}
