//! Spares a question about one object the inventories of all the cluster's other installs.
//!
//! To learn whether a release lists an object, its record has to be downloaded. Those that are likely to are in the
//! object's own namespace, or in one that its marks name. An inventory that is left unread is unknown to the analysis.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::labelled::wanted_body;
use crate::model::{Need, Needs, Object, Snapshot};
use crate::packs::Packs;

/// So many are quickly read, wherever they are.
const FEW: usize = 100;

pub struct Vicinity {
    namespaces: BTreeSet<String>,
    left_unread: AtomicUsize,
}

impl Vicinity {
    /// `None` for an object of the whole cluster, which an install in any namespace is as likely to list.
    pub fn of(object: &Object) -> Option<Vicinity> {
        let home = object.id.home();
        if home.is_empty() {
            return None;
        }
        let mut namespaces = BTreeSet::from([home.to_string()]);
        namespaces.extend(object.labels.values().chain(object.annotations.values()).map(ToString::to_string));
        Some(Vicinity { namespaces, left_unread: AtomicUsize::new(0) })
    }

    /// How many inventories the last analysis did without.
    pub fn left_unread(&self) -> usize {
        self.left_unread.load(Relaxed)
    }

    pub(super) fn drop_distant(&self, needs: &mut Needs, snapshot: &Snapshot, packs: &Packs) {
        let is_distant = |need: &Need| {
            let held = wanted_body(need).and_then(|id| snapshot.get(id));
            held.is_some_and(|held| {
                !self.namespaces.contains(held.id.namespace.as_str()) && holds_inventory(held, packs)
            })
        };
        let distant = needs.iter().filter(|need| is_distant(need)).count();
        self.left_unread.store(if distant > FEW { distant } else { 0 }, Relaxed);
        if distant > FEW {
            needs.retain(|need| !is_distant(need));
        }
    }
}

fn holds_inventory(object: &Object, packs: &Packs) -> bool {
    let mut records = packs.ownership.installers.iter().flat_map(|installer| &installer.records);
    records.any(|record| {
        record.encoded
            && record.kinds.iter().any(|kind| object.id.is(kind))
            && !record.labels.is_empty()
            && record.labels.keys().all(|key| object.label(key).is_some())
    })
}
