//! Cluster API's ExtensionConfigs, and the handlers that hooks would call.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::backends::{Health, health};
use crate::cluster_api::{CLUSTER, Call, Caller, Cluster, Condition, Config, Handler, Hook, RuntimeExtensions};
use crate::model::prose::listing;
use crate::model::{Depth, Gap, Json, LabelSelector, Object, ObjectRef, Presence, View, kinds};

#[derive(Debug, Serialize)]
pub struct Extensions {
    pub extensions: Vec<Extension>,
    /// The configs that are gone, and whose handlers were still called. `None` where they were not looked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<Vec<String>>,
    pub gaps: BTreeSet<Gap>,
    /// How many configs a label selector left out.
    #[serde(skip)]
    pub filtered_out: usize,
    /// Ages count up to this time.
    #[serde(skip)]
    pub now: Timestamp,
}

impl Extensions {
    /// Every config that has these labels, and the stale entries.
    pub fn list(view: &View, labels: &LabelSelector) -> Extensions {
        let runtime = RuntimeExtensions::of(view);
        let (selected, others): (Vec<&Config>, Vec<&Config>) =
            runtime.registry.configs().into_iter().partition(|config| labels.matches(&config.object.labels));
        let stale = runtime.stale.iter().filter(|(_, proved)| **proved).map(|(name, _)| name.clone());
        Extensions { stale: Some(stale.collect()), filtered_out: others.len(), ..Extensions::of(view, selected) }
    }

    /// These configs only.
    pub fn of<'a>(view: &View, configs: impl IntoIterator<Item = &'a Config>) -> Extensions {
        let runtime = RuntimeExtensions::of(view);
        Extensions {
            extensions: configs.into_iter().map(|config| Extension::of(view, &runtime, config)).collect(),
            stale: None,
            gaps: view.snapshot.coverage.gaps.clone(),
            filtered_out: 0,
            now: view.now,
        }
    }
}

/// A config with all that is known about it. Of its settings only the keys, since values can be credentials.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Extension {
    pub name: String,
    pub version: String,
    pub address: String,
    pub service: Option<ObjectRef>,
    pub backend: Backend,
    /// Why its next discovery would fail.
    pub problem: Option<String>,
    /// What its condition says, which may be out of date.
    pub discovered: Option<bool>,
    #[serde(skip)]
    pub discovery: Discovery,
    pub paused: bool,
    pub terminating: bool,
    /// What its server's certificate is verified against.
    pub ca: String,
    pub namespace_selector: String,
    /// `None` where settings were not read.
    pub setting_keys: Option<Vec<String>>,
    pub handlers: Vec<Handler>,
    pub conditions: Vec<Condition>,
    pub cluster_classes: BTreeSet<ObjectRef>,
    pub clusters: Vec<ObjectRef>,
    /// The Clusters and ClusterClasses that are stuck on it.
    pub held: Vec<ObjectRef>,
    pub created: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Backend {
    Serving,
    Down,
    Unknown,
}

/// Whether the controller has discovered a config, and would again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discovery {
    Pending,
    Discovered,
    /// Its condition does not say so yet, but the next discovery would fail.
    Failing,
    NotDiscovered,
}

impl Extension {
    fn of(view: &View, runtime: &RuntimeExtensions, config: &Config) -> Extension {
        let endpoint = config.endpoint();
        let trouble = runtime.troubles.get(config.name());
        let backend = if endpoint.as_ref().is_some_and(|endpoint| health(view, endpoint) == Health::Serving) {
            Backend::Serving
        } else if trouble.is_some_and(|trouble| trouble.calls_fail && trouble.reason.is_certain()) {
            Backend::Down
        } else {
            Backend::Unknown
        };
        let discovered = config.discovered().filter(|each| each.is_true() || each.is_false()).map(Condition::is_true);
        let discovery = match (discovered, trouble) {
            (Some(false), _) => Discovery::NotDiscovered,
            (_, Some(_)) => Discovery::Failing,
            (Some(true), None) => Discovery::Discovered,
            (None, None) => Discovery::Pending,
        };
        Extension {
            name: config.name().to_owned(),
            version: config.object.version.to_string(),
            address: config.address(),
            service: endpoint.and_then(|endpoint| endpoint.service(view)),
            backend,
            problem: trouble.map(|trouble| trouble.reason.clause.to_string()),
            discovered,
            discovery,
            paused: config.is_paused(),
            terminating: config.object.deleted.is_some(),
            ca: match (config.ca_secret(), config.client_config().text("caBundle")) {
                (Some(Ok(secret)), _) => format!("injected from {secret}"),
                (_, Some(bundle)) if !bundle.is_empty() => "caBundle".into(),
                _ => "the system's roots".into(),
            },
            namespace_selector: config.selector.as_ref().map_or_else(|_| "<invalid>".into(), ToString::to_string),
            setting_keys: config.setting_keys(),
            handlers: config.handlers.clone(),
            conditions: config.conditions.clone(),
            cluster_classes: runtime.references_to(config.name()).map(|(class, _)| class.id.clone()).collect(),
            clusters: runtime.dependents(view, config).iter().map(|cluster| cluster.id.clone()).collect(),
            held: runtime.victims(view, config.name()).iter().map(|victim| victim.object.id.clone()).collect(),
            created: config.object.created,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Hooks {
    /// In the order of a Cluster's life.
    pub handlers: Vec<Call>,
    pub gaps: BTreeSet<Gap>,
}

/// Which calls to list. What is not given narrows nothing.
pub struct HookSelection<'a> {
    pub hook: Option<&'static Hook>,
    pub namespace: Option<&'a str>,
    /// The name of a Cluster.
    pub cluster: Option<&'a str>,
    /// Where that Cluster is looked for, if no namespace is given and its name is not unique.
    pub default_namespace: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum NoSuchCaller {
    #[error("namespace {0} does not exist")]
    Namespace(String),
    #[error("{0} was not found")]
    Cluster(Box<ObjectRef>),
    #[error("{0} was not found; -n chooses among {namesakes}", namesakes = listing(.1, 5))]
    ClusterElsewhere(Box<ObjectRef>, Vec<ObjectRef>),
}

impl Hooks {
    pub fn of(view: &View, selection: &HookSelection) -> Result<Hooks, NoSuchCaller> {
        let runtime = RuntimeExtensions::of(view);
        let mut handlers = match (selection.cluster, selection.namespace) {
            (Some(name), _) => {
                let cluster = find_cluster(view, selection, name)?;
                // Only the controller of managed topologies calls hooks.
                let has_class = cluster.typed(Cluster::of).class.is_some();
                if has_class { runtime.would_call(view, Caller::Cluster(cluster)) } else { Vec::new() }
            }
            (None, Some(namespace)) => {
                let id = kinds::NAMESPACE.object("", namespace);
                if view.is_of_cluster() && matches!(view.find(&id, Depth::Metadata), Presence::Absent) {
                    return Err(NoSuchCaller::Namespace(namespace.to_owned()));
                }
                runtime.would_call(view, Caller::Namespace(namespace))
            }
            (None, None) => runtime.would_call(view, Caller::Any),
        };
        if let Some(hook) = selection.hook {
            handlers.retain(|call| call.hook == hook.name);
        }
        Ok(Hooks { handlers, gaps: view.snapshot.coverage.gaps.clone() })
    }
}

fn find_cluster<'a>(view: &View<'a>, selection: &HookSelection, name: &str) -> Result<&'a Arc<Object>, NoSuchCaller> {
    let all = view.list(&CLUSTER, "", Depth::SelectedFields).map(|each| &each.id);
    let namesakes: Vec<ObjectRef> = all.filter(|id| id.name == name).cloned().collect();
    let id = match (selection.namespace, namesakes.as_slice()) {
        (None, [only]) => only.clone(),
        (namespace, _) => CLUSTER.object(namespace.unwrap_or(selection.default_namespace), name),
    };
    match view.find(&id, Depth::SelectedFields).found() {
        Some(cluster) if cluster.body.is_some() => Ok(cluster),
        _ if namesakes.is_empty() => Err(NoSuchCaller::Cluster(id.into())),
        _ => Err(NoSuchCaller::ClusterElsewhere(id.into(), namesakes)),
    }
}
