//! Runs analyses on the cache, and fetches what it lacks.

use std::sync::Arc;
use std::time::Duration;

use super::cache::Cache;
use crate::model::{Need, Snapshot, Text, View};
use crate::packs::Packs;
use crate::source::{Base, Connection, Intake, Source};

/// Beyond so many missing bodies, one list is cheaper than their GETs.
const MAX_GETS: usize = 20;

pub struct Reader {
    pub(super) cluster: Connection,
    pub(super) packs: Arc<Packs>,
    pub(super) intake: Arc<Intake>,
    pub(super) cache: Cache,
    namespaces: Vec<Text>,
    timeout: Duration,
}

impl Reader {
    /// Reads as `source` would. `timeout` bounds each rediscovery and each analysis.
    pub fn new(connection: Connection, packs: Arc<Packs>, source: &Source, timeout: Duration) -> Reader {
        let (intake, namespaces) = (Arc::clone(&source.intake), source.namespaces.clone());
        Reader { cluster: connection, cache: Cache::new(Arc::clone(&packs)), packs, intake, namespaces, timeout }
    }

    /// Asks which kinds there are, and reads those that are not watched. Fails when the cluster is out of reach.
    pub(super) async fn rediscover(&self) -> anyhow::Result<Snapshot> {
        let (held, skipped) = self.cache.watched_part();
        let discovered = self.source().read_beyond(held).await?;
        self.cache.adopt(&discovered, &skipped);
        Ok(discovered)
    }

    /// As [`Source::analyse`], but where the cache lacks only a few bodies of a list, just those are fetched.
    pub(super) async fn analyse<T>(&self, snapshot: &mut Snapshot, analysis: impl Fn(&View<'_>) -> T) -> T {
        let thrifty = |outer: &View<'_>| {
            let view = View::new(outer.snapshot, outer.now);
            let result = analysis(&view);
            outer.adopt_optional_needs(&view);
            for need in view.into_needs() {
                for cheaper in cheapest(outer.snapshot, need) {
                    outer.need(cheaper);
                }
            }
            result
        };
        let result = self.source().analyse(snapshot, thrifty).await;
        self.cache.keep_bodies(snapshot);
        result
    }

    /// One for each use, since a source has one clock.
    fn source(&self) -> Source {
        let mut source =
            Source::new(Base::Live(self.cluster.cluster().clone()), Arc::clone(&self.intake), self.timeout);
        source.namespaces.clone_from(&self.namespaces);
        source
    }
}

fn cheapest(snapshot: &Snapshot, need: Need) -> Vec<Need> {
    if let Need::List { kind, namespace, depth } = &need
        && snapshot.covers(kind, namespace)
    {
        let shallow = snapshot.list(kind, namespace).filter(|object| object.depth < *depth).take(MAX_GETS + 1);
        let gets: Vec<Need> = shallow.map(|object| Need::Object { id: object.id.clone(), depth: *depth }).collect();
        if gets.len() <= MAX_GETS {
            return gets;
        }
    }
    vec![need]
}
