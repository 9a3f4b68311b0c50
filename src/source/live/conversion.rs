//! Finds the conversion webhooks that fail. One that accepts and never answers has healthy endpoints, so only a read
//! that needs it can tell.

use std::time::Duration;

use futures::{StreamExt, stream};

use super::MAX_UNDER_WAY;
use super::fetch::{Fetcher, METADATA, Target};
use super::record::classify;
use crate::model::{ReadFailure, Resource, Snapshot};
use crate::source::cluster::{Timeouts, path};

const PATIENCE: Duration = Duration::from_secs(5);
/// A server that takes this long over a read without conversion is slow for everything.
const PROMPT: Duration = Duration::from_secs(2);

pub async fn check(fetcher: &Fetcher<'_>, snapshot: &mut Snapshot) {
    let convertible = snapshot.catalog.iter().filter(|resource| resource.versions.len() > 1);
    let targets = convertible.map(|resource| Target::new(resource, snapshot)).filter(|each| each.converts_by_webhook);
    let checks: Vec<_> = targets.map(|target| failure(fetcher, snapshot, target)).collect();
    let failures: Vec<_> = stream::iter(checks).buffer_unordered(MAX_UNDER_WAY).collect().await;
    for (resource, cause) in failures.into_iter().flatten() {
        snapshot.coverage.failed_conversions.insert(resource.kind, cause);
    }
}

async fn failure(fetcher: &Fetcher<'_>, snapshot: &Snapshot, target: Target) -> Option<(Resource, String)> {
    let within = |request| Timeouts { request, ..fetcher.timeouts };
    let resource = target.resource;
    let failure = match snapshot.coverage.failures.get(&resource.kind) {
        Some(failure) => failure.clone(),
        None => {
            // A GET, because a list may be answered from a cache that was filled while the webhook worked.
            let instance = snapshot.list(&resource.kind, "").next()?;
            let version = target.versions.iter().rfind(|version| **version != instance.version)?;
            let path = path::object(&resource, version, &instance.id.namespace, &instance.id.name);
            classify(&fetcher.cluster.fetch(&path, METADATA, within(PATIENCE)).await.err()?)
        }
    };
    match failure {
        ReadFailure::Conversion(cause) => Some((resource, cause)),
        ReadFailure::TimedOut => {
            let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
            let definition = format!("{definitions}/{}", path::escape(&resource.qualified_plural()));
            fetcher.cluster.fetch(&definition, METADATA, within(PROMPT)).await.ok()?;
            Some((resource, "a read that needs conversion got no answer".into()))
        }
        ReadFailure::Other => None,
    }
}
