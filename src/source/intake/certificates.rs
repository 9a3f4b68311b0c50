//! Takes the facts of the public certificates out of a Secret, at the one moment when its data is at hand.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Document;
use crate::kinds::{Certificate, Chain};
use crate::model::Str;

/// A server's chain is short. A longer list is a store of authorities.
const MAX_CHAIN: usize = 8;
const MAX_CHAINS: usize = 16;

/// The Secret's `certificates` field: a list of chains. `None` when it holds none.
pub fn facts(document: &Document<'_>) -> Option<Value> {
    let mut entries: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for (key, value) in candidates(document, "data") {
        if let Ok(text) = BASE64_STANDARD.decode(value.replace(['\r', '\n'], "")) {
            entries.insert(key, text);
        }
    }
    entries.extend(candidates(document, "stringData").into_iter().map(|(key, value)| (key, value.into_bytes())));

    let chains = entries.values().map(|text| Certificate::from_pem(text).take(MAX_CHAIN).collect::<Chain>());
    let mut chains: Vec<Chain> = chains.filter(|chain| !chain.is_empty()).take(MAX_CHAINS).collect();
    let all = chains.concat();
    for certificate in chains.iter_mut().flatten() {
        certificate.note_signer(&all);
    }
    if chains.is_empty() { None } else { serde_json::to_value(chains).ok() }
}

/// The entries whose keys are named like certificates: `tls.crt`, `cert`, `serverCert.pem`, `ca`.
fn candidates(document: &Document<'_>, field: &'static str) -> Vec<(String, String)> {
    let entries: BTreeMap<Str, Str> =
        document.field(field).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let mut found = Vec::new();
    for (Str(key), Str(value)) in entries {
        let name = key.to_lowercase();
        if name == "ca" || ["crt", "cer", "pem"].iter().any(|mark| name.contains(mark)) {
            found.push((key.into_owned(), value.into_owned()));
        }
    }
    found
}
