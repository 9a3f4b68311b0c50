//! What `extensions edit` is asked to change, by flags or by prompts.

use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::backends::certificate::Bundle;
use crate::cluster_api::{self, Config, INJECT_CA};
use crate::plan::{Change, FieldPath};
use crate::workflows::Error;

/// More than any `caBundle` may hold.
const MAX_CA_BYTES: u64 = 64 * 1024;

#[derive(Clone, Default, PartialEq)]
pub struct Edits {
    pub url: Option<String>,
    pub service: Option<Value>,
    /// In base64.
    pub ca_bundle: Option<String>,
    pub namespace_selector: Option<Value>,
    pub set: Vec<(String, String)>,
    pub unset: Vec<String>,
}

pub fn read_bundle(path: &Path) -> Result<String, Error> {
    let mut pem = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_CA_BYTES).read_to_end(&mut pem));
    read.map_err(|error| Error::Invalid(format!("cannot read {}: {error}", path.display())))?;
    let (file, bundle) = (path.display(), BASE64_STANDARD.encode(&pem));
    if String::from_utf8_lossy(&pem).contains("PRIVATE KEY") {
        return Err(Error::Invalid(format!("{file} holds a private key: give only the CA")));
    }
    if !matches!(Bundle::of(&json!({"caBundle": bundle})), Bundle::Valid(_)) {
        return Err(Error::Invalid(format!("{file} holds no PEM certificate")));
    }
    Ok(bundle)
}

impl Edits {
    /// The fields that change, if the result is a valid config.
    pub fn changes(&self, config: &Config) -> Result<Vec<Change>, Error> {
        let (object, mut changes) = (&*config.object, Vec::new());
        let client = |field: &str| FieldPath::of("spec.clientConfig").key(field);
        let setting = |key: &str| FieldPath::of("spec.settings").key(key);
        if let Some(url) = &self.url {
            changes
                .extend([Change::remove(object, client("service")), Change::set(object, client("url"), url.as_str())]);
        }
        if let Some(service) = &self.service {
            changes.extend([
                Change::remove(object, client("url")),
                Change::set(object, client("service"), service.clone()),
            ]);
        }
        if let Some(bundle) = &self.ca_bundle {
            if let Some(source) = object.annotation(INJECT_CA) {
                return Err(Error::Invalid(format!("the controller would overwrite that CA: change Secret {source}")));
            }
            changes.push(Change::set(object, client("caBundle"), bundle.as_str()));
        }
        let selector = self.namespace_selector.clone();
        changes.extend(selector.map(|selector| Change::set(object, FieldPath::of("spec.namespaceSelector"), selector)));
        if let Some(key) = self.unset.iter().find(|key| self.set.iter().any(|(set, _)| set == *key)) {
            return Err(Error::Invalid(format!("setting {key:?} cannot be both set and removed")));
        }
        let touches_settings = !self.set.is_empty() || !self.unset.is_empty();
        if touches_settings && config.setting_keys().is_none() {
            return Err(Error::Unreadable(format!("the settings of {} were not read", config.id())));
        }
        let set: std::collections::BTreeMap<_, _> = self.set.iter().cloned().collect();
        changes.extend(set.into_iter().map(|(key, value)| Change::set(object, setting(&key), value)));
        changes.extend(self.unset.iter().map(|key| Change::remove(object, setting(key))));
        changes.retain(|change| change.before != change.after);
        changes.dedup();

        let mut edited = object.to_json();
        for change in &changes {
            change.path.set(&mut edited, change.after.clone());
        }
        let problems = cluster_api::problems(&Config::of(
            &object.rewritten(&edited).ok_or_else(|| Error::Invalid("the edit is invalid".into()))?.into(),
        ));
        if !problems.is_empty() {
            return Err(Error::Invalid(format!("the config would be invalid: {}", problems.join("; "))));
        }
        Ok(changes)
    }
}
