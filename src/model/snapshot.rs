//! The objects of one cluster at one time. A copy shares all that it does not change, so trying a fix is cheap.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{AssumedWebhook, Catalog, ClusterIdentity, Coverage, FastMap, GroupKind, Object, ObjectRef, Text, kinds};

/// The objects of one kind, by namespace and name.
#[derive(Clone, Debug, Default)]
struct Shelf {
    in_order: BTreeMap<(Text, Text), Arc<Object>>,
    /// The same again. Analyses look up single objects all the time, which takes a tree ten times as long.
    by_hash: FastMap<(Text, Text), Arc<Object>>,
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    shelves: BTreeMap<GroupKind, Arc<Shelf>>,
    pub catalog: Arc<Catalog>,
    /// What programs will make of the webhooks once the manifests are applied. It is not saved.
    pub assumed_webhooks: Arc<Vec<AssumedWebhook>>,
    pub coverage: Coverage,
    /// `None` for plain files, and for a snapshot that an earlier release saved.
    pub cluster: Option<ClusterIdentity>,
    /// When the cluster was read. Ages and expiry are judged as of then.
    pub taken: Option<Timestamp>,
    /// The minor version of the API server: 34 for Kubernetes 1.34.
    pub server_minor: Option<u32>,
    /// The objects that `--without` has taken out. They still exist, so later reads must not bring them back.
    pub withdrawn: Arc<BTreeSet<ObjectRef>>,
    /// The objects that `--with` has given.
    pub laid_over: Arc<BTreeSet<ObjectRef>>,
    /// The Services that `--with` or `--without` leaves without pods, whatever their EndpointSlices say today.
    pub emptied_services: BTreeSet<ObjectRef>,
}

/// What a snapshot holds of some kinds, for telling whether a copy still holds the very same.
pub(super) struct Holdings {
    shelves: Vec<Option<Arc<Shelf>>>,
    catalog: Arc<Catalog>,
}

impl Snapshot {
    pub(super) fn holdings(&self, kinds: &[GroupKind]) -> Holdings {
        let shelves = kinds.iter().map(|kind| self.shelves.get(kind).cloned()).collect();
        Holdings { shelves, catalog: Arc::clone(&self.catalog) }
    }

    pub(super) fn still_has(&self, kinds: &[GroupKind], holdings: &Holdings) -> bool {
        let now = kinds.iter().map(|kind| self.shelves.get(kind).map(Arc::as_ptr));
        let then = holdings.shelves.iter().map(|shelf| shelf.as_ref().map(Arc::as_ptr));
        now.eq(then) && Arc::ptr_eq(&self.catalog, &holdings.catalog)
    }

    pub fn insert(&mut self, object: impl Into<Arc<Object>>) {
        let object: Arc<Object> = object.into();
        self.coverage.absent.remove(&object.id);
        let shelf = Arc::make_mut(self.shelves.entry(object.id.group_kind()).or_default());
        shelf.by_hash.insert(key(&object.id), Arc::clone(&object));
        shelf.in_order.insert(key(&object.id), object);
    }

    /// Takes the object out, and records that it is known to be gone.
    pub fn remove(&mut self, id: &ObjectRef) -> Option<Arc<Object>> {
        self.coverage.absent.insert(id.clone());
        let shelf = Arc::make_mut(self.shelves.get_mut(&id.group_kind())?);
        shelf.by_hash.remove(&key(id));
        shelf.in_order.remove(&key(id))
    }

    /// `None` also for an object of another cluster.
    pub fn get(&self, id: &ObjectRef) -> Option<&Arc<Object>> {
        self.shelves.get(&id.group_kind())?.by_hash.get(&key(id)).filter(|_| id.cluster.is_none())
    }

    /// The uid of namespace `kube-system`, which tells a cluster from all others whatever a kubeconfig calls it.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster.as_ref()?;
        let namespace = self.get(&kinds::NAMESPACE.object("", "kube-system"))?;
        Some(namespace.uid.as_str()).filter(|uid| !uid.is_empty())
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.shelves.values().flat_map(|shelf| shelf.in_order.values())
    }

    /// The kinds of which an object has been held.
    pub fn kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.shelves.keys()
    }

    /// The objects of a kind in `namespace` (empty: everywhere), in order of namespace and name.
    pub fn list<'a>(&'a self, kind: &GroupKind, namespace: &str) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        let namespace = Text::from(namespace);
        let from = self.shelves.get(kind).map(|shelf| shelf.in_order.range((namespace.clone(), Text::EMPTY)..));
        let objects = from.into_iter().flatten().map(|(_, object)| object);
        objects.take_while(move |object| namespace.is_empty() || object.id.namespace == namespace)
    }

    /// Whether every object of the kind in `namespace` (empty: everywhere) would be held here.
    pub fn covers(&self, kind: &GroupKind, namespace: &str) -> bool {
        self.coverage.depth(kind, namespace).is_some() || self.lacks_kind(kind)
    }

    /// Whether the namespace is known not to exist.
    pub fn lacks_namespace(&self, name: &str) -> bool {
        self.covers(&kinds::NAMESPACE, "") && self.get(&kinds::NAMESPACE.object("", name)).is_none()
    }

    /// Whether the server is known not to serve the kind.
    pub fn lacks_kind(&self, kind: &GroupKind) -> bool {
        self.coverage.discovered
            && !self.coverage.stale_groups.contains(&kind.group)
            && self.catalog.get(kind).is_none()
    }
}

fn key(id: &ObjectRef) -> (Text, Text) {
    (id.namespace.clone(), id.name.clone())
}
