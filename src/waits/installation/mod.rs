//! The source of edges for installers: what a release, a sync or an installer's object waits for in order to finish.
//!
//! | Module | Knows |
//! | --- | --- |
//! | `locks` | The releases whose last operation has not ended |
//! | `dependencies` | Which installers' objects must be ready before which |
//! | `phases` | The Jobs that need something which is applied only after they have ended |
//!
//! [`Scenario::Now`] has the waits that have not ended. [`Scenario::ColdStart`] has those too that come back when
//! everything must be reconciled again.

mod dependencies;
mod locks;
mod phases;

use std::rc::Rc;
use std::sync::Arc;

pub use locks::locked_releases;

use super::draft::Draft;
use super::model::Waits;
use super::scenario::{Inputs, Scenario, Start};
use super::subject::Subject;
use crate::graph::NodeId;
use crate::model::{GroupKind, OMITTED, Object, Path};

impl Waits {
    /// The model of all that installers wait for, now or when they next reconcile.
    pub fn of_installers(inputs: &Inputs) -> Rc<Waits> {
        let mut objects: Vec<Arc<Object>> = dependencies::dependents(inputs);
        objects.extend(phases::waiters(inputs));
        objects.extend(locked_releases(inputs).iter().map(|release| Arc::clone(&release.record)));
        let subjects: Vec<Subject> = objects.into_iter().map(Subject::Installation).collect();
        Waits::of(inputs, &Scenario::ColdStart, Start::At(&subjects))
    }
}

/// The subject that stands for the object's working, if an installer waits now for something on its behalf.
pub(super) fn subject_of(inputs: &Inputs, object: &Arc<Object>) -> Option<Subject> {
    let is_waiting =
        dependencies::is_waiting(inputs, object) || phases::is_waiting(inputs, object) || locks::holds(inputs, object);
    is_waiting.then(|| Subject::Installation(Arc::clone(object)))
}

pub(super) fn expand(inputs: &Inputs, scenario: &Scenario, draft: &mut Draft, id: NodeId, object: &Object) {
    dependencies::expand(inputs, scenario, draft, id, object);
    phases::expand(inputs, draft, id, object);
    locks::expand(inputs, draft, id, object);
}

/// Whether a snapshot was saved without the fields that say what its installers wait for.
pub fn lacks_fields(inputs: &Inputs) -> bool {
    let installation = &inputs.packs.installation;
    let mut lists: Vec<(&[GroupKind], &Path)> = Vec::new();
    for rule in &installation.dependencies {
        lists.extend(rule.field.iter().map(|path| (rule.kinds.as_slice(), path)));
    }
    for sync in installation.orders.iter().filter_map(|order| order.sync.as_ref()) {
        lists.extend(sync.when.iter().map(|test| (sync.kinds.as_slice(), &test.field)));
    }
    lists.into_iter().any(|(kinds, path)| {
        let mut objects = kinds.iter().flat_map(|kind| inputs.view.snapshot.list(kind, ""));
        objects.any(|object| path.read(object).is_none_or(|values| values.iter().any(|value| value == OMITTED)))
    })
}
