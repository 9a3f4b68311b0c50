//! Reads and writes the API server's storage directly, past admission, finalizers and validation.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api::{Api, items, text};

/// etcd's own limit.
const MAX_OPERATIONS_PER_TRANSACTION: usize = 128;

/// A client of etcd's JSON gateway.
pub struct Etcd(Api);

pub struct Entry {
    /// The revision at which the key was last written.
    pub revision: String,
    /// In base64, as the gateway gives and takes it.
    pub value: String,
}

impl Etcd {
    pub fn new(gateway: Api) -> Self {
        Self(gateway)
    }

    /// The entries under a path such as `/registry/pods`, by key.
    pub fn read_under(&self, path: &str) -> BTreeMap<String, Entry> {
        self.read(&range(path))
    }

    /// As [`Self::read_under`], with every value left empty.
    pub fn read_keys_under(&self, path: &str) -> BTreeMap<String, Entry> {
        let mut request = range(path);
        request["keys_only"] = true.into();
        self.read(&request)
    }

    pub fn delete_under(&self, path: &str) {
        self.0.create("/v3/kv/deleterange", &range(path));
    }

    pub fn delete(&self, keys: &[&String]) {
        for batch in keys.chunks(MAX_OPERATIONS_PER_TRANSACTION) {
            let deletions: Vec<Value> =
                batch.iter().map(|key| json!({"request_delete_range": {"key": BASE64_STANDARD.encode(key)}})).collect();
            self.0.create("/v3/kv/txn", &json!({"success": deletions}));
        }
    }

    /// Stores the entry's value, and updates its revision.
    pub fn put(&self, key: &str, entry: &mut Entry) {
        let reply = self.0.create("/v3/kv/put", &json!({"key": BASE64_STANDARD.encode(key), "value": entry.value}));
        entry.revision = text(&reply["header"]["revision"]).to_owned();
    }

    fn read(&self, request: &Value) -> BTreeMap<String, Entry> {
        let mut entries = BTreeMap::new();
        for pair in items(&self.0.create("/v3/kv/range", request)["kvs"]) {
            let key = String::from_utf8(BASE64_STANDARD.decode(text(&pair["key"])).unwrap()).unwrap();
            let entry = Entry { revision: text(&pair["mod_revision"]).into(), value: text(&pair["value"]).into() };
            entries.insert(key, entry);
        }
        entries
    }
}

/// Every key that starts with `path/`: `0` is the character after `/`.
fn range(path: &str) -> Value {
    json!({"key": BASE64_STANDARD.encode(format!("{path}/")), "range_end": BASE64_STANDARD.encode(format!("{path}0"))})
}
