//! Carries a deletion out on a copy of the cluster, to find what it would break for itself.
//!
//! A namespace can hold the backend of a webhook that must admit the rest of its deletion, of an aggregated API that
//! must prove it empty, or a policy's parameter. All is well until those have gone, and nothing orders them last.

use std::collections::HashSet;

use super::Edges;
use crate::admission::{self, Refusal, Request, Webhooks};
use crate::backends::broken_api_service;
use crate::graph::{Clause, Goal};
use crate::kinds::Service;
use crate::model::{Assumption, Depth, Object, ObjectRef, Snapshot, Text, View, kinds};
use crate::waits::cause::{BlockReason, Cause, RefusedWrite};
use crate::waits::deletion::cascade::{DeletedBy, Removal, is_container};

const GOES_FIRST: Assumption = Assumption::of("loses-race", "that goes first, as it usually does");

impl<'a> Edges<'a, '_> {
    pub(super) fn foresee(&mut self) {
        // A deletion that is under way shows in the cluster itself what it has broken.
        let foreseen: Vec<&Removal<'a>> = self.cascade.all.iter().filter(|removal| removal.since.is_none()).collect();
        let copy = self.without_what_goes_at_once(&foreseen);
        let mut causes: Vec<Cause> = self.view.on_copy(&copy, |after| self.causes_on(after, &foreseen));
        causes.sort_by_key(|cause| !cause.is_certain());
        let mut seen: HashSet<(ObjectRef, Option<ObjectRef>)> = HashSet::new();
        for cause in causes {
            if seen.insert((cause.held.object.clone(), cause.culprit().cloned())) {
                self.blame(cause);
            }
        }
    }

    fn causes_on(&self, after: &View, removals: &[&Removal<'a>]) -> Vec<Cause> {
        let mut causes: Vec<Cause> = Vec::new();
        for removal in removals {
            causes.extend(self.refused_deletion(after, removal));
            if self.draft.waits.deletion(&removal.object.id).is_some() {
                causes.extend(self.refused_release(after, removal));
                causes.extend(self.lost_apis(after, removal.object));
            }
        }
        causes
    }

    fn without_what_goes_at_once(&self, removals: &[&Removal]) -> Snapshot {
        let mut copy: Snapshot = self.view.snapshot.clone();
        for removal in removals {
            let object = removal.object;
            // The garbage collector begins only when the owner is gone.
            let has_owner_left = removal.deleted_by == DeletedBy::Background
                && removal.parent.is_some_and(|owner| copy.get(&owner.id).is_some());
            if object.finalizers.is_empty() && !is_container(&object.id) && !has_owner_left {
                copy.remove(&object.id);
            }
        }
        copy
    }

    /// A DELETE that comes late, and that the namespace or owner waits for.
    fn refused_deletion(&self, after: &View, removal: &Removal) -> Vec<Cause> {
        let is_awaited = matches!(removal.deleted_by, DeletedBy::Namespace | DeletedBy::Foreground);
        let Some(parent) = removal.parent.filter(|_| is_awaited) else { return Vec::new() };
        let request = self.in_its_turn(Request::delete(removal.object, self.deleter(removal.deleted_by)));
        let refusals = new_refusals(admission::refusals(after, &request), || admission::refusals(self.view, &request));
        let write = RefusedWrite::ContentDelete;
        refusals.into_iter().map(|refusal| self.would_be_refused(parent, removal.object, write, refusal)).collect()
    }

    fn refused_release(&self, after: &View, removal: &Removal<'a>) -> Vec<Cause> {
        let object = removal.object;
        let refusals =
            new_refusals(self.refusals_of_release(after, object), || self.refusals_of_release(self.view, object));
        let write = RefusedWrite::FinalizerRemoval;
        refusals.into_iter().map(|refusal| self.would_be_refused(object, object, write, refusal)).collect()
    }

    /// `held` waits for a write of `written`, which may be itself.
    fn would_be_refused(&self, held: &Object, written: &Object, write: RefusedWrite, refusal: Refusal) -> Cause {
        let clause = Clause::naming(format!("{} would be refused by", write.words()), &refusal.by);
        let cause = Cause::new(held, BlockReason::Race, clause).on(&refusal.by, Goal::SERVING);
        let cause = match self.home_of_backend(&refusal) {
            Some(home) if self.pods_go_before(&written.id, &home) => {
                cause.noting([format!("A namespace's pods go before all else in it, and then {}", refusal.reason)])
            }
            _ => cause.noting([afterwards(&refusal.reason)]).assuming(GOES_FIRST),
        };
        refusal.assumptions.into_iter().fold(cause, Cause::assuming)
    }

    /// The namespace of the pods that serve a refusing webhook.
    fn home_of_backend(&self, refusal: &Refusal) -> Option<Text> {
        let admission::Cause::DeadWebhook { webhook } = &refusal.cause else { return None };
        let id = Webhooks::of(self.view).named(&refusal.by, webhook)?.endpoint.as_ref()?.service(self.view)?;
        // Without a selector, its endpoints may lie anywhere.
        let service = Service::of(self.view.snapshot.get(&id)?)?;
        (!service.selector.is_empty()).then_some(id.namespace)
    }

    /// The namespace controller needs an answer from every aggregated API, also in its last pass.
    fn lost_apis(&self, after: &View, namespace: &Object) -> Vec<Cause> {
        let mut causes: Vec<Cause> = Vec::new();
        if !namespace.id.is(&kinds::NAMESPACE) {
            return causes;
        }
        for api in after.list(&kinds::API_SERVICE, "", Depth::SelectedFields) {
            let Some(breakage) = broken_api_service(after, api) else { continue };
            if broken_api_service(self.view, api).is_none() {
                let clause = Clause::naming("it could not be proven empty without an answer from", &api.id);
                let cause = Cause::new(namespace, BlockReason::Race, clause).on(&api.id, Goal::SERVING);
                let others = "Every other namespace's deletion would hang too.".to_owned();
                causes.push(cause.noting([afterwards(&breakage.cause), others]).assuming(GOES_FIRST));
            }
        }
        causes
    }
}

/// The refusals on the copy that are not there today. Today's are seldom needed, so they are asked for last.
fn new_refusals(mut on_copy: Vec<Refusal>, today: impl FnOnce() -> Vec<Refusal>) -> Vec<Refusal> {
    if !on_copy.is_empty() {
        let today = today();
        on_copy.retain(|refusal| !today.iter().any(|known| known.by == refusal.by));
    }
    on_copy
}

fn afterwards(state: &str) -> String {
    format!("A race: once what is deleted with it has gone, {state}")
}
