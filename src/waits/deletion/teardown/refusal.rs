//! Why a teardown must not be run. A live run, a dry run and a printed script all go by this.

use super::{Teardown, TeardownRequest, Wave};
use crate::admission::{self, Cause, Request, User};
use crate::model::{Object, ObjectRef};
use crate::waits::cause::BlockReason;
use crate::waits::deletion::cascade::{is_container, is_immortal};
use crate::waits::deletion::unconfirmed;
use crate::waits::{Inputs, Root};

#[derive(Clone, Debug)]
pub enum Refusal {
    /// There are [`Teardown::dependents`] or [`Teardown::sweeps`], and they were not to be included.
    BeyondRequest,
    /// There are [`Teardown::objections`].
    InUse,
    /// There are [`Teardown::cycles`].
    NoOrder,
    /// The server is certain to refuse these DELETEs. Where it can be asked, its own answer counts instead.
    Denied(Vec<Denial>),
    /// Some of what would go is [`Teardown::unseen`], and that was not allowed.
    Unseen,
    /// There are [`Teardown::certain_hangs`]. A deletion that has begun cannot be taken back.
    WouldHang,
}

/// A DELETE that the server would refuse when its turn comes, after the earlier waves have done their harm.
#[derive(Clone, Debug)]
pub struct Denial {
    pub object: ObjectRef,
    pub reason: String,
    pub way_out: Option<WayOut>,
}

#[derive(Clone, Debug)]
pub enum WayOut {
    /// The user sets this annotation.
    Confirm(String),
    /// The refusal may end once the namespace or CRD is empty, so that `force` is worth a try.
    Force,
}

pub fn find(context: &Inputs, request: &TeardownRequest, teardown: &Teardown) -> Option<Refusal> {
    let goes_beyond = !teardown.dependents.is_empty() || !teardown.sweeps.is_empty();
    if goes_beyond && !request.include_dependents {
        return Some(Refusal::BeyondRequest);
    }
    if !teardown.objections.is_empty() && !request.force {
        return Some(Refusal::InUse);
    }
    if !teardown.cycles.is_empty() {
        return Some(Refusal::NoOrder);
    }
    let mut denials = Vec::new();
    for (index, wave) in teardown.waves.iter().enumerate() {
        for object in wave.members.iter().filter(|object| object.deleted.is_none()) {
            let mut denial = by_the_server(object).or_else(|| for_want_of_confirmation(context, teardown, object));
            if denial.is_none() && is_container(&object.id) && !request.force {
                denial = by_admission(context, &teardown.waves[..=index], object);
            }
            denials.extend(denial);
        }
    }
    if denials.is_empty() { teardown.last_refusal(request) } else { Some(Refusal::Denied(denials)) }
}

fn by_the_server(object: &Object) -> Option<Denial> {
    let reason = "this namespace may not be deleted".to_owned();
    is_immortal(&object.id).then(|| Denial { object: object.id.clone(), reason, way_out: None })
}

fn for_want_of_confirmation(context: &Inputs, teardown: &Teardown, object: &Object) -> Option<Denial> {
    let annotation = unconfirmed(context.packs, object)?;
    // The hazards know whether this cluster is seen to enforce the confirmation.
    let is_refused = |hazard: &Root| {
        hazard.certain && hazard.trouble == Some(BlockReason::Refused) && hazard.holds.contains(&object.id)
    };
    teardown.hazards.iter().any(is_refused).then(|| Denial {
        object: object.id.clone(),
        reason: format!("its DELETE is refused without the annotation {annotation}"),
        way_out: Some(WayOut::Confirm(annotation.to_owned())),
    })
}

/// `waves` end with the object's own. A refuser that they remove first does not count.
fn by_admission(context: &Inputs, waves: &[Wave], object: &Object) -> Option<Denial> {
    let (_, earlier) = waves.split_last()?;
    let goes_earlier = |id: &ObjectRef| earlier.iter().flat_map(Wave::objects).any(|each| each.id == *id);
    for refusal in admission::refusals(context.view, &Request::delete(object, User::Unknown)) {
        let ends = match &refusal.cause {
            Cause::DeadWebhook { webhook } | Cause::FaultyCondition { webhook } => {
                waves.iter().any(|wave| wave.removed_webhooks.contains(&(refusal.by.clone(), webhook.clone())))
            }
            Cause::Denied { policy } => goes_earlier(policy),
            Cause::MissingParameter { .. } => false,
        };
        if refusal.is_certain() && !ends && !goes_earlier(&refusal.by) {
            let reason = format!("its DELETE is refused by {}: {}", refusal.by, refusal.reason);
            return Some(Denial { object: object.id.clone(), reason, way_out: Some(WayOut::Force) });
        }
    }
    None
}
