//! Follows a collection, so that the node does nothing while nothing changes.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::api::{Api, text};

/// Objects by uid.
pub type Mirror = BTreeMap<String, Value>;

pub enum Change {
    Listed(Vec<Value>),
    Stored(Value),
    Deleted(Value),
}

impl Change {
    pub fn apply_to(self, mirror: &mut Mirror) {
        let uid = |object: &Value| text(&object["metadata"]["uid"]).to_owned();
        match self {
            Self::Listed(objects) => *mirror = objects.into_iter().map(|object| (uid(&object), object)).collect(),
            Self::Stored(object) => drop(mirror.insert(uid(&object), object)),
            Self::Deleted(object) => drop(mirror.remove(&uid(&object))),
        }
    }
}

/// Reports changes from a thread of its own, across restarts of the server, for as long as `owner` lives.
pub fn follow<T: Send + Sync + 'static>(
    api: Api,
    collection: &'static str,
    owner: Weak<T>,
    report: impl Fn(Change) + Send + 'static,
) {
    thread::spawn(move || {
        while owner.strong_count() > 0 {
            let mut list = api.call("GET", collection, &Value::Null);
            if list.is_ok() {
                report(Change::Listed(serde_json::from_value(list.body["items"].take()).unwrap_or_default()));
                for mut event in api.watch(collection, text(&list.body["metadata"]["resourceVersion"])) {
                    let object = event["object"].take();
                    match text(&event["type"]) {
                        "ADDED" | "MODIFIED" => report(Change::Stored(object)),
                        "DELETED" => report(Change::Deleted(object)),
                        _ => break,
                    }
                }
            }
            thread::sleep(Duration::from_millis(300));
        }
    });
}
