use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Error;
use crate::cluster_api::{self, EXTENSION_CONFIG, Registration};
use crate::model::{Depth, GroupKind, Json, Object, Truth};
use crate::source::Intake;

/// The handlers that Cluster API's ExtensionConfigs register.
///
/// It follows state, and not events: [`resync`](Self::resync) makes it equal to the configs that exist, so a deletion
/// that was missed leaves nothing behind. Each config loads from its stored status, so one whose server is down keeps
/// no other out. A paused config keeps its handlers; one that is being deleted, or has a broken selector, has none.
///
/// ```
/// use extguard::ExtensionRegistry;
/// use serde_json::{Value, json};
///
/// let config = json!({
///     "metadata": {"name": "backup"},
///     "status": {"handlers": [{"name": "save.backup", "requestHook": {"hook": "BeforeClusterDelete"}}]},
/// });
/// let mut registry = ExtensionRegistry::new();
/// assert_eq!(registry.resync([config])?.added, ["save.backup"]);
///
/// // No event told of the deletion. The next list is enough.
/// assert_eq!(registry.resync(Vec::<Value>::new())?.removed, ["save.backup"]);
/// assert!(registry.handler("save.backup").is_none());
/// # Ok::<(), extguard::Error>(())
/// ```
#[derive(Default)]
pub struct ExtensionRegistry(cluster_api::Registry);

/// One handler of a runtime extension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handler {
    /// As registered: `HANDLER.CONFIG`.
    pub name: String,
    /// The name of its ExtensionConfig.
    pub config: String,
    /// Such as `BeforeClusterDelete`.
    pub hook: String,
    /// How long a call may take, with Cluster API's default.
    pub timeout: Duration,
    /// What a call that gets no usable answer counts as.
    pub failure_policy: FailurePolicy,
}

/// What a call that gets no usable answer counts as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailurePolicy {
    /// A failure.
    Fail,
    /// A success.
    Ignore,
}

/// The names of the handlers that a [`resync`](ExtensionRegistry::resync) added and removed, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegistryChanges {
    /// Registered now, and not before.
    pub added: Vec<String>,
    /// Registered before, and not now.
    pub removed: Vec<String>,
}

impl ExtensionRegistry {
    /// An empty registry.
    pub fn new() -> ExtensionRegistry {
        ExtensionRegistry::default()
    }

    /// Makes the registry equal to these ExtensionConfigs, which must be all that exist: a whole list, or the contents
    /// of a reflector's store. They may be typed or dynamic, of `v1alpha1` or `v1beta2`.
    ///
    /// If one is not an ExtensionConfig, the registry stays as it was.
    pub fn resync(&mut self, configs: impl IntoIterator<Item = impl Serialize>) -> Result<RegistryChanges, Error> {
        let intake = Intake::new(Arc::default());
        let mut objects = Vec::new();
        for (index, config) in configs.into_iter().enumerate() {
            match read_config(&intake, &config) {
                Ok(object) => objects.push(Arc::new(object)),
                Err(cause) => return Err(Error::InvalidInput(format!("configs:{}: {cause}", index + 1))),
            }
        }
        Ok(self.resync_objects(&objects))
    }

    pub(crate) fn resync_objects<'a>(&mut self, configs: impl IntoIterator<Item = &'a Arc<Object>>) -> RegistryChanges {
        let before = self.names();
        self.0.resync(configs);
        let after = self.names();
        RegistryChanges {
            added: after.difference(&before).cloned().collect(),
            removed: before.difference(&after).cloned().collect(),
        }
    }

    /// Every handler, ordered by config and then by name.
    pub fn handlers(&self) -> Vec<Handler> {
        self.0.handlers().map(Handler::from_inner).collect()
    }

    /// The handler with this registered name, which is how a ClusterClass names one.
    pub fn handler(&self, name: &str) -> Option<Handler> {
        self.0.get(name).map(Handler::from_inner)
    }

    /// The handlers to call for a hook of a Cluster whose namespace has these labels.
    pub fn handlers_for(&self, hook: &str, namespace_labels: &BTreeMap<String, String>) -> Vec<Handler> {
        let mut registrations = self.0.list(hook);
        registrations.retain(|each| each.config.selects(Some(namespace_labels)) == Truth::from(true));
        registrations.into_iter().map(Handler::from_inner).collect()
    }

    fn names(&self) -> BTreeSet<String> {
        self.0.handlers().map(|each| each.handler.name.clone()).collect()
    }
}

fn read_config(intake: &Intake, config: &impl Serialize) -> Result<Object, String> {
    let json = serde_json::to_value(config).map_err(|error| error.to_string())?;
    // The items of a list may lack their type.
    let api_version = json.text("apiVersion").unwrap_or("runtime.cluster.x-k8s.io/v1beta2");
    let kind = GroupKind::from_api_version(api_version, json.text("kind").unwrap_or(&EXTENSION_CONFIG.kind));
    if kind != EXTENSION_CONFIG {
        return Err(format!("a {kind} is not an ExtensionConfig"));
    }
    let version = api_version.rsplit('/').next().unwrap_or_default();
    intake.served(&json.to_string(), &kind, version, Depth::Whole).map_err(|error| error.to_string())
}

impl Handler {
    fn from_inner(Registration { config, handler }: Registration<'_>) -> Handler {
        Handler {
            name: handler.name.clone(),
            config: config.name().to_owned(),
            hook: handler.hook.clone(),
            timeout: Duration::from_secs(handler.timeout_seconds.try_into().unwrap_or_default()),
            failure_policy: match handler.failure_policy {
                cluster_api::FailurePolicy::Fail => FailurePolicy::Fail,
                cluster_api::FailurePolicy::Ignore => FailurePolicy::Ignore,
            },
        }
    }
}

/// Shows the handlers alone, since a config's address and settings can hold credentials.
impl fmt::Debug for ExtensionRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.handlers()).finish()
    }
}
