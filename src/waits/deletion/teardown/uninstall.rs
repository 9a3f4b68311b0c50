//! What must go before an installer's own uninstall, such as `helm uninstall`, so that it does not hang.
//!
//! The installer deletes its release in no useful order, but it runs the hooks and keeps the records. So the teardown
//! takes only the objects that need a part of the release in order to go, and leaves the rest to the installer.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::agreement::is_registration;
use super::scope::{Scope, is_to_be_kept};
use super::{Kept, Refusal, Teardown, TeardownRequest, destroyed, hazards, refusal, sweeps, unseen, waves};
use crate::kinds::Workload;
use crate::model::{Catalog, Object, ObjectRef, Text, Truth, View};
use crate::ownership::{Owner, Records};
use crate::packs::Packs;
use crate::packs::deletion::Uninstaller;
use crate::waits::Inputs;
use crate::waits::deletion::controllers::Controllers;
use crate::waits::deletion::references::References;

/// What is left for the user to run.
#[derive(Clone, Debug)]
pub struct Uninstall {
    pub release: Owner,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// All that it will delete or take along, once the waves have run.
    pub objects: Vec<ObjectRef>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReleaseError {
    #[error("there is no {0}")]
    NotFound(Owner),
    #[error("the record of {0} could not be read, so nothing was deleted")]
    Unreadable(Owner),
    #[error("{release} is managed by {driver}, which would install it again: delete that instead")]
    Driven { release: Owner, driver: Owner },
}

impl Teardown {
    /// `flags` is a request without objects. What the uninstall would not delete is included only if it says so, but
    /// for webhooks and APIServices: those are of no use without their backend.
    pub fn before_uninstall<'a>(
        inputs: &Inputs<'a>,
        uninstaller: &Uninstaller,
        release: &Owner,
        flags: &TeardownRequest,
    ) -> Result<Teardown, Box<ReleaseError>> {
        let (listed, record) = listed_by(inputs.view, inputs.packs, release)?;
        let references = References::new(inputs);
        let controllers = Controllers::new(inputs);
        let whole_request = whole_release(inputs, listed);
        let whole = Scope::of(&references, &controllers, &whole_request);

        let mut request = TeardownRequest { spared: whole_request.spared, ..flags.clone() };
        request.objects = in_need_of_the_rest(&controllers, &whole);
        for registered in &whole.registered {
            if !request.objects.contains(&registered.object) {
                request.objects.push(registered.object.clone());
            }
        }
        let (mut dependents, mut doubts) = (Vec::new(), whole.doubts.clone());
        for dependent in whole.dependents.iter().cloned() {
            if dependent.is_awaited {
                // Its going would not help, since what waits for it is deleted only later.
                doubts.push(dependent);
            } else if dependent.webhook.is_some() {
                request.webhooks.push(dependent);
            } else {
                request.objects.push(dependent.object.clone());
                dependents.push(dependent);
            }
        }

        let mut teardown = Teardown::of(inputs, &request);
        teardown.dependents.extend(dependents);
        teardown.registered.clone_from(&whole.registered);
        let released = whole.cascade.all.iter().map(|removal| &removal.object.id);
        teardown.destroyed = destroyed::find(inputs, released.chain(teardown.doomed.keys()));
        teardown.doubts.extend(doubts.into_iter().filter(|doubt| !teardown.doomed.contains_key(&doubt.object)));
        teardown.sweeps.extend(sweeps::find(&whole));
        let mut of_the_release = unseen::find(&references, &whole.cascade);
        of_the_release.retain(|each| teardown.unseen.iter().all(|known| known.what != each.what));
        teardown.unseen.extend(of_the_release);
        teardown.hazards = hazards(inputs, &whole.requested);
        teardown.unreadable.extend(whole.unreadable.iter().cloned());
        for id in request.spared.iter().filter(|id| !whole.cascade.contains(id) && !teardown.doomed.contains_key(id)) {
            teardown.kept.push(Kept { object: id.clone(), for_the_sake_of: None });
        }

        let goes_beyond = teardown.dependents.iter().any(|each| !is_registration(&each.object));
        teardown.refusal = if (goes_beyond || !teardown.sweeps.is_empty()) && !flags.include_dependents {
            teardown.dependents.retain(|each| !is_registration(&each.object));
            Some(Refusal::BeyondRequest)
        } else {
            refusal::find(inputs, &TeardownRequest { include_dependents: true, ..request }, &teardown)
        };

        let doomed = whole.cascade.all.iter().map(|removal| &removal.object.id);
        teardown.uninstall = Some(Uninstall {
            release: release.clone(),
            command: uninstaller.command_for(&record.namespace, &release.name),
            objects: doomed.filter(|id| !teardown.doomed.contains_key(id)).cloned().collect(),
        });
        Ok(teardown)
    }
}

/// What the release lists, and the object that holds that list.
fn listed_by(
    view: &View,
    packs: &Packs,
    release: &Owner,
) -> Result<(BTreeSet<ObjectRef>, ObjectRef), Box<ReleaseError>> {
    let records = Records::read(view, &packs.ownership);
    if let Some(driver) = records.owners().find(|owner| records.drives(owner, release) == Truth::True) {
        return Err(ReleaseError::Driven { release: release.clone(), driver }.into());
    }
    // The last revision comes first, and is the one that an uninstall goes by.
    match records.of(release).next() {
        Some(entry) if entry.inventory.is_complete => {
            Ok((entry.inventory.objects().cloned().collect(), entry.holder.id.clone()))
        }
        None if !view.is_of_cluster() || !records.has_unread_list(release) => {
            Err(ReleaseError::NotFound(release.clone()).into())
        }
        _ => Err(ReleaseError::Unreadable(release.clone()).into()),
    }
}

/// The request that deletes what the uninstall would.
fn whole_release(inputs: &Inputs, listed: BTreeSet<ObjectRef>) -> TeardownRequest {
    let mut request = TeardownRequest::default();
    for id in listed {
        if inputs.view.snapshot.get(&id).is_some_and(|object| is_to_be_kept(inputs.packs, object)) {
            request.spared.push(id);
        } else {
            request.manifests.push(Arc::new(Object::new(id, Text::EMPTY)));
        }
    }
    request
}

/// Of all that the uninstall would delete, what must be gone before some other part is.
fn in_need_of_the_rest(controllers: &Controllers, whole: &Scope) -> Vec<ObjectRef> {
    let mut first: BTreeSet<&ObjectRef> =
        whole.precedences.iter().filter(|each| !each.is_awaited).map(|each| &each.object).collect();
    // A finalizer whose controller cannot be named may well be that of a workload in the release.
    if whole.requested.iter().any(|object| Workload::KINDS.iter().any(|kind| object.id.is(kind))) {
        let builtin = Catalog::builtin();
        let unattributed = waves::unattributed(controllers, &whole.cascade);
        first.extend(unattributed.into_iter().filter(|id| builtin.get(&id.group_kind()).is_none()));
    }
    first.into_iter().cloned().collect()
}
