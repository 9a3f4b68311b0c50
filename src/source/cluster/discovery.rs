//! Which kinds a server has. One broken group never hides the others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use kube::Client;
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use serde_json::Value;

use super::transport::{Call, decode, exchange};
use super::{ApiError, JSON, Timeouts};
use crate::model::{Catalog, GroupKind, Json, Resource, Text};

#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub catalog: Arc<Catalog>,
    /// The versions whose own discovery fails, by group. Their kinds are not in the catalog.
    pub stale: BTreeMap<Text, BTreeSet<Text>>,
    /// Set when the list of groups could not be read, so that the built-in kinds stand in for it.
    pub failure: Option<ApiError>,
    pub server_minor: Option<u32>,
    /// Such as `v1.34.3`.
    pub server_version: Option<String>,
}

impl Discovery {
    /// Whether the catalog has every kind of this group that the server has.
    pub fn knows(&self, group: &str) -> bool {
        self.failure.is_none() && !self.stale.contains_key(group)
    }
}

/// One version of a group, and its resources if they could be read.
struct GroupVersion {
    group: Text,
    version: Text,
    resources: Option<Vec<Resource>>,
}

/// Fails only when the server tells nothing at all.
pub async fn run(client: &Client, timeouts: Timeouts) -> Result<Discovery, ApiError> {
    let (core, groups, version) = tokio::join!(
        root(client, "/api", timeouts),
        root(client, "/apis", timeouts),
        fetch(client, "/version", JSON, timeouts)
    );
    if let (Err(error), Err(_)) = (&core, &groups) {
        return Err(error.clone());
    }
    let mut discovery = Discovery::default();
    let mut kinds: BTreeMap<GroupKind, Resource> = BTreeMap::new();
    for (answer, is_core) in [(core, true), (groups, false)] {
        let versions = answer.unwrap_or_else(|error| {
            let builtin = Catalog::builtin();
            let assumed = builtin.iter().filter(|resource| resource.kind.group.is_empty() == is_core);
            kinds.extend(assumed.map(|resource| (resource.kind.clone(), resource.clone())));
            discovery.failure = Some(error);
            Vec::new()
        });
        for GroupVersion { group, version, resources } in versions {
            if resources.is_none() {
                discovery.stale.entry(group).or_default().insert(version.clone());
            }
            for resource in resources.into_iter().flatten() {
                let known = kinds.entry(resource.kind.clone()).or_insert_with(|| resource.clone());
                // Some servers have two resources for a kind, of which one only takes requests.
                if known.plural != resource.plural && !known.allows("list") {
                    *known = resource.clone();
                }
                if known.plural == resource.plural {
                    known.versions.push(version.clone());
                }
            }
        }
    }
    discovery.catalog = Arc::new(kinds.into_values().collect());
    let version = version.unwrap_or_default();
    // Hosted clusters answer "34+".
    discovery.server_minor = version.text("minor").and_then(|minor| minor.trim_end_matches('+').parse().ok());
    discovery.server_version = version.text("gitVersion").map(str::to_owned);
    Ok(discovery)
}

/// The versions under `/api` or `/apis`, each group's preferred one first.
async fn root(client: &Client, path: &str, timeouts: Timeouts) -> Result<Vec<GroupVersion>, ApiError> {
    let answer = fetch(client, path, ACCEPT_AGGREGATED_DISCOVERY_V2, timeouts).await?;
    let mut names: Vec<(Text, Text)> = Vec::new();
    match answer.text("kind") {
        Some("APIGroupDiscoveryList") => return Ok(answer.list("items").iter().flat_map(aggregated).collect()),
        Some("APIVersions") => names.extend(answer.texts("versions").map(|version| (Text::EMPTY, version.into()))),
        Some("APIGroupList") => {
            for group in answer.list("groups") {
                let mut versions: Vec<&str> = group.list("versions").iter().filter_map(|v| v.text("version")).collect();
                versions.sort_by_key(|version| Some(*version) != group.text("preferredVersion.version"));
                let name = Text::from(group.text("name").unwrap_or_default());
                names.extend(versions.into_iter().map(|version| (name.clone(), version.into())));
            }
        }
        _ => return Err(ApiError::undecodable()),
    }
    Ok(stream::iter(names)
        .map(|(group, version)| legacy(client, group, version, timeouts))
        .buffered(32)
        .collect()
        .await)
}

async fn fetch(client: &Client, path: &str, accept: &str, timeouts: Timeouts) -> Result<Value, ApiError> {
    decode(&exchange(client, &Call::get(path, accept), timeouts).await?.body)
}

fn aggregated(group: &Value) -> Vec<GroupVersion> {
    let name = Text::from(group.text("metadata.name").unwrap_or_default());
    let version = |version: &Value| {
        let resources = version.list("resources").iter().filter_map(|each| {
            let namespaced = each.text("scope") == Some("Namespaced");
            resource(&name, each.text("responseKind.kind")?, each.text("resource")?, namespaced, each)
        });
        let resources = (version.text("freshness") != Some("Stale")).then(|| resources.collect());
        Some(GroupVersion { group: name.clone(), version: version.text("version")?.into(), resources })
    };
    group.list("versions").iter().filter_map(version).collect()
}

/// Servers before 1.30, and some proxies, are asked version by version.
async fn legacy(client: &Client, group: Text, version: Text, timeouts: Timeouts) -> GroupVersion {
    let answer = fetch(client, &super::path::root(&group, &version), JSON, timeouts).await;
    let resources = answer.ok().map(|answer| {
        let each = |each: &Value| {
            resource(&group, each.text("kind")?, each.text("name")?, each.at("namespaced") == true, each)
        };
        answer.list("resources").iter().filter_map(each).collect()
    });
    GroupVersion { group, version, resources }
}

fn resource(group: &Text, kind: &str, plural: &str, namespaced: bool, entry: &Value) -> Option<Resource> {
    let verbs: Vec<Text> = entry.texts("verbs").map(Text::from).collect();
    (!plural.contains('/') && !kind.is_empty() && !verbs.is_empty()).then(|| Resource {
        kind: GroupKind::new(group, kind),
        plural: plural.into(),
        namespaced,
        versions: Vec::new(),
        short_names: entry.texts("shortNames").map(Text::from).collect(),
        verbs,
    })
}
