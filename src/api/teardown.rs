//! The answers about deletions that have yet to be made.

use super::{Cause, Gap, ObjectRef, Wait};
use crate::waits::deletion;

/// An object that must be gone before another is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependent {
    /// What must go first.
    pub object: ObjectRef,
    /// Set if `object` is a webhook configuration of which only this webhook must go.
    pub webhook: Option<String>,
    /// What it depends on: the object that was asked about, or one that would go along with that.
    pub of: ObjectRef,
    /// A clause about `object`.
    pub reason: String,
}

/// The answer of [`ClusterState::obstacles`](super::ClusterState::obstacles).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacles {
    /// In the way for certain.
    pub dependents: Vec<Dependent>,
    /// In the way only if an assumption holds. They are worth a warning, and no refusal.
    pub doubts: Vec<Dependent>,
    /// What was not read, and may hold more dependents.
    pub gaps: Vec<Gap>,
}

/// What a teardown does about objects that must go first, and were not named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependents {
    /// It is refused, with [`Refusal::BeyondRequest`].
    Refuse,
    /// They are deleted too, as with `--include-dependents`.
    Include,
}

/// The answer of [`ClusterState::order_teardown`](super::ClusterState::order_teardown).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Teardown {
    /// The waves in their order, or why nothing should be deleted.
    pub waves: Result<Vec<Wave>, Refusal>,
    /// Named, and known not to exist.
    pub absent: Vec<ObjectRef>,
    /// All that goes along with a namespace, a CRD, an owner or an installer's object.
    pub taken: Vec<ObjectRef>,
    /// What must go first, and was not named.
    pub dependents: Vec<Dependent>,
    /// What may need something that goes. It is never deleted for that.
    pub doubts: Vec<Dependent>,
    /// What may hold a deletion even in this order.
    pub hazards: Vec<Cause>,
    /// What was not read, and may hold more dependents.
    pub gaps: Vec<Gap>,
}

/// One step of a teardown. The next may begin once all of `delete` and `awaited` are gone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wave {
    /// The webhooks to take out of configurations that stay, first.
    pub remove_webhooks: Vec<WebhookRef>,
    /// The ExtensionConfigs among `delete` whose controller would overlook their deletion as they are, because they are
    /// paused or outside its watch filter. Mend that first, as `kubectl extguard extensions remove` does.
    pub prepare: Vec<ObjectRef>,
    /// The objects to send a DELETE to, in this order, without waiting in between.
    pub delete: Vec<ObjectRef>,
    /// What a controller, an installer or the garbage collector then deletes.
    pub awaited: Vec<ObjectRef>,
}

/// One webhook of a configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WebhookRef {
    /// The validating or mutating configuration that holds it.
    pub configuration: ObjectRef,
    /// Its own name.
    pub name: String,
}

/// A DELETE that the server is certain to refuse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    /// What cannot be deleted.
    pub object: ObjectRef,
    /// A clause about `object`.
    pub reason: String,
}

/// Why a teardown should not be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// There are [`Teardown::dependents`], or an installer would prune more than was named.
    #[error("more would have to go than was named")]
    BeyondRequest,
    /// A runtime extension among the objects is still in use.
    #[error("a runtime extension is still in use")]
    InUse,
    /// These objects must each go before the other.
    #[error("no order of deletion finishes")]
    NoOrder(Vec<Wait>),
    /// The server is certain to refuse these DELETEs.
    #[error("the server would refuse a DELETE")]
    Denied(Vec<Denial>),
    /// Some of what would go could not be read: see [`Teardown::gaps`].
    #[error("not all that would go could be read")]
    Unseen,
    /// One of [`Teardown::hazards`] is sure to hold a wave.
    #[error("the deletion would hang in any order")]
    WouldHang,
}

impl Obstacles {
    /// Whether everything was read, and nothing is in the way for certain.
    pub fn is_clear(&self) -> bool {
        self.dependents.is_empty() && self.gaps.is_empty()
    }

    pub(super) fn from_inner(obstacles: &deletion::Obstacles, gaps: Vec<Gap>) -> Obstacles {
        Obstacles { dependents: dependents(&obstacles.dependents), doubts: dependents(&obstacles.doubts), gaps }
    }
}

impl Teardown {
    pub(super) fn from_inner(teardown: &deletion::Teardown, gaps: Vec<Gap>) -> Teardown {
        let waves = match &teardown.refusal {
            None => Ok(teardown.waves.iter().map(Wave::from_inner).collect()),
            Some(deletion::Refusal::BeyondRequest) => Err(Refusal::BeyondRequest),
            Some(deletion::Refusal::Unseen) => Err(Refusal::Unseen),
            Some(deletion::Refusal::WouldHang) => Err(Refusal::WouldHang),
            Some(deletion::Refusal::InUse) => Err(Refusal::InUse),
            Some(deletion::Refusal::NoOrder) => {
                Err(Refusal::NoOrder(teardown.cycles.iter().flatten().map(Wait::from_inner).collect()))
            }
            Some(deletion::Refusal::Denied(denials)) => {
                let denials = denials.iter().map(|denial| Denial {
                    object: ObjectRef::from_inner(&denial.object),
                    reason: denial.reason.clone(),
                });
                Err(Refusal::Denied(denials.collect()))
            }
        };
        Teardown {
            waves,
            absent: ObjectRef::list(&teardown.absent),
            taken: ObjectRef::list(teardown.taken.values().flatten()),
            dependents: dependents(&teardown.dependents),
            doubts: dependents(&teardown.doubts),
            hazards: teardown.hazards.iter().filter(|hazard| !teardown.avoids(hazard)).map(Cause::from_inner).collect(),
            gaps,
        }
    }
}

impl Wave {
    fn from_inner(wave: &deletion::Wave) -> Wave {
        let mut remove_webhooks = Vec::new();
        for (configuration, webhook) in &wave.removed_webhooks {
            remove_webhooks
                .push(WebhookRef { configuration: ObjectRef::from_inner(configuration), name: webhook.to_string() });
        }
        // The plans know the order within the wave, and which deletions go to another name for the same object.
        let mut delete = Vec::new();
        for step in wave.plans().iter().flat_map(|plan| &plan.steps) {
            if matches!(step.action, crate::plan::Action::Delete) {
                delete.push(ObjectRef::from_inner(&step.target));
            }
        }
        // A member that is being deleted already, or is deleted under another name, is only waited for.
        let mut awaited = ObjectRef::list(wave.objects().map(|object| &object.id));
        awaited.retain(|object| !delete.contains(object));
        let prepare = ObjectRef::list(wave.preparations.iter().map(|step| &step.target));
        Wave { remove_webhooks, prepare, delete, awaited }
    }
}

fn dependents(inner: &[deletion::Dependent]) -> Vec<Dependent> {
    let convert = |dependent: &deletion::Dependent| Dependent {
        object: ObjectRef::from_inner(&dependent.object),
        webhook: dependent.webhook.as_ref().map(ToString::to_string),
        of: ObjectRef::from_inner(&dependent.of),
        reason: dependent.reason.to_string(),
    };
    inner.iter().map(convert).collect()
}
