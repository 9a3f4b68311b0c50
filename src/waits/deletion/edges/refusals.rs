//! What refuses an object's DELETE, or the removal of its finalizers. A refused object shows no sign of it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Edges;
use crate::admission::answer::{denying_webhook, names_a_policy, names_webhook};
use crate::admission::{self, Refusal, Request, User, Webhook, Webhooks};
use crate::backends;
use crate::graph::{Clause, Goal};
use crate::kinds::{Crd, Kind};
use crate::model::prose::kubectl;
use crate::model::{Assumption, Depth, GroupKind, Object, ObjectRef, Resource, Truth, View, kinds};
use crate::packs::Packs;
use crate::packs::deletion::{Test, any_matches};
use crate::waits::cause::{BlockReason, Cause, RefusedWrite};
use crate::waits::deletion::attribution::Attribution;
use crate::waits::deletion::cascade::{DeletedBy, is_immortal};
use crate::waits::subject::Subject;

/// The kinds that cannot be read at their preferred version, each with its CRD and the reason.
pub(super) type Unconvertible = BTreeMap<GroupKind, (ObjectRef, String)>;

/// The annotation that must confirm the object's deletion and does not.
pub fn unconfirmed<'a>(packs: &'a Packs, object: &Object) -> Option<&'a str> {
    let kind = object.id.group_kind();
    let mut wanted = packs.deletion.confirmations.iter().filter(|each| any_matches(&each.kinds, &kind));
    let lacking = wanted.find(|each| {
        let value = object.annotations.get(&each.annotation).map(String::as_str);
        Test::all_hold(&each.when, object) == Truth::True
            && !matches!(value, Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
    });
    lacking.filter(|_| object.deleted.is_none()).map(|each| each.annotation.as_str())
}

impl<'a> Edges<'a, '_> {
    pub(super) fn may_be_refused(&mut self, object: &'a Arc<Object>) -> bool {
        let refused = self.is_refused(object);
        if !refused {
            self.draft.waits.writes.push(object.id.clone());
        }
        refused
    }

    /// Whether a pack, the admission configuration or a dry run says that a write of its deletion is refused.
    pub(super) fn is_refused(&self, object: &'a Arc<Object>) -> bool {
        !self.references.to(&object.id, |rule| rule.refuses).found.is_empty()
            || !self.predicted(object).is_empty()
            || matches!(self.probed(object), Some(Some(_)))
    }

    pub(super) fn refusals(&mut self, object: &'a Arc<Object>) -> Vec<Cause> {
        self.draft.waits.writes.push(object.id.clone());
        let mut causes = self.predicted(object);
        let (write, asked) = (
            if object.deleted.is_some() { RefusedWrite::FinalizerRemoval } else { RefusedWrite::Delete },
            self.probed(object),
        );
        let is_about_write = |cause: &Cause| cause.refused == Some(write);
        match asked {
            None => {}
            Some(None) => causes.retain(|cause| cause.is_certain() || !is_about_write(cause)),
            Some(Some(answer)) => {
                let is_named = |cause: &Cause| cause.culprit().is_some_and(|by| answer.contains(by.name.as_str()));
                let line = format!("A dry run was refused: {answer}");
                let by_pack = !self.references.to(&object.id, |rule| rule.refuses).found.is_empty();
                match causes.iter_mut().find(|cause| is_about_write(cause) && (cause.is_certain() || is_named(cause))) {
                    Some(cause) => {
                        cause.needs_time = false;
                        cause.reason.assumptions.clear();
                        cause.reason.evidence.push(line);
                    }
                    None if by_pack => {}
                    None => causes.push(self.denied(object, write, answer).noting([line])),
                }
            }
        }
        causes
    }

    /// A dry run is sent as the user, so its refusal counts only if the real deletion would meet the same refuser.
    fn probed(&self, object: &Object) -> Option<&'a Option<String>> {
        let asked = self.inputs.probes.get(&object.id)?;
        let deleted_by = self.cascade.get(&object.id).map_or(DeletedBy::User, |removal| removal.deleted_by);
        let (Some(answer), None) = (asked, object.deleted) else { return Some(asked) };
        let request = Request::delete(object, self.deleter(deleted_by));
        let webhooks = Webhooks::of(self.view);
        let is_named = |webhook: &Webhook| names_webhook(answer, &webhook.name);
        let is_spared = match deleted_by {
            DeletedBy::User | DeletedBy::Alias | DeletedBy::Controller | DeletedBy::Installer => false,
            DeletedBy::Definition => true,
            _ if names_a_policy(answer) => admission::refusals(self.view, &request).is_empty(),
            _ => {
                webhooks.all.iter().any(|webhook| is_named(webhook))
                    && webhooks.intercepting(self.view, &request, is_named).is_empty()
            }
        };
        (!is_spared).then_some(asked)
    }

    pub(super) fn deleter(&self, deleted_by: DeletedBy) -> User {
        match deleted_by {
            DeletedBy::Namespace => User::controller(self.view, "namespace-controller"),
            DeletedBy::Foreground | DeletedBy::Background => User::controller(self.view, "generic-garbage-collector"),
            _ => User::Unknown,
        }
    }

    fn predicted(&self, object: &'a Arc<Object>) -> Vec<Cause> {
        let (view, mut causes) = (self.view, Vec::new());
        let deleted_by = self.cascade.get(&object.id).map_or(DeletedBy::User, |removal| removal.deleted_by);
        // The API server clears out a CRD's instances itself, past admission.
        if object.deleted.is_none() && deleted_by != DeletedBy::Definition {
            let refusals =
                admission::refusals(view, &self.in_its_turn(Request::delete(object, self.deleter(deleted_by))));
            causes.extend(refusals.into_iter().map(|refusal| refused(object, RefusedWrite::Delete, refusal)));
            if let Some((definition, why)) = self.unconvertible().get(&object.id.group_kind()) {
                let reason = Clause::naming("its DELETE needs the conversion webhook of", definition);
                causes.push(
                    Cause::new(object, BlockReason::Broken, reason)
                        .refusing(RefusedWrite::Delete)
                        .on(definition, Goal::SERVING)
                        .noting([why.clone()]),
                );
            }
            causes.extend(self.unconfirmed(object).filter(|_| deleted_by != DeletedBy::Controller));
            if is_immortal(&object.id) {
                causes.push(
                    Cause::new(object, BlockReason::Refused, "its DELETE is always refused by the API server")
                        .refusing(RefusedWrite::Delete),
                );
            }
        }
        for refusal in self.refusals_of_release(view, object) {
            if !causes.iter().any(|cause| cause.culprit() == Some(&refusal.by)) {
                causes.push(refused(object, RefusedWrite::FinalizerRemoval, refusal));
            }
        }
        if !object.finalizers.is_empty() && crate::waits::deletion::is_frozen(view, object) {
            let namespace = kinds::NAMESPACE.object("", &object.id.namespace);
            let reason = Clause::naming("every update is refused for want of", &namespace);
            causes.push(Cause::new(object, BlockReason::Stranded, reason).on(&namespace, Goal::of("present")));
        }
        causes
    }

    /// A pod that has stopped is deleted a second time, by its kubelet. Blames the dead webhooks that refuse that.
    pub(super) fn final_delete_is_refused(&mut self, pod: &'a Arc<Object>) -> bool {
        let kubelet = User::named("system:node:any", &["system:nodes"]);
        let mut is_refused = false;
        for (webhook, matched) in
            Webhooks::of(self.view).intercepting(self.view, &Request::delete(pod, kubelet), |each| {
                each.fails_closed && each.why_dead(self.view).is_some()
            })
        {
            let clause = Clause::naming("its kubelet's final DELETE is refused by", &webhook.configuration);
            let why = webhook.why_dead(self.view).map(|why| format!("webhook {} fails closed and {why}", webhook.name));
            let cause = Cause::new(pod, BlockReason::Broken, clause).on(&webhook.configuration, Goal::SERVING);
            let mut cause = matched.assumptions.into_iter().fold(cause.noting(why), Cause::assuming);
            self.follow(&mut cause, Some(Subject::Webhook(webhook)));
            self.blame(cause);
            is_refused = true;
        }
        is_refused
    }

    pub(super) fn refusals_of_release(&self, view: &View, object: &'a Arc<Object>) -> Vec<Refusal> {
        let is_namespace = object.id.is(&kinds::NAMESPACE);
        if object.finalizers.is_empty() && !is_namespace {
            return Vec::new();
        }
        let mut before = Object::clone(object);
        before.deleted.get_or_insert(self.view.now);
        let mut after = before.clone();
        let request = match after.finalizers.pop().map(|name| self.controllers.of(object, &name)).as_deref() {
            Some(Attribution::Found { controllers, certain: true }) => {
                let account = controllers.first().map(|each| &each.account);
                let user = account.map_or(User::Unknown, |id| User::service_account(&id.namespace, &id.name));
                Request::update(&before, &after, user)
            }
            Some(_) => Request::update(&before, &after, User::Unknown),
            None => Request::update(&before, &after, User::controller(self.view, "namespace-controller"))
                .through("finalize"),
        };
        admission::refusals(view, &self.in_its_turn(request))
    }

    /// What a namespace takes with it is written to only once that namespace is terminating, which policies can see.
    pub(super) fn in_its_turn<'r>(&self, request: Request<'r>) -> Request<'r> {
        let removal = self.cascade.get(&request.target);
        let namespace_terminates = removal.is_some_and(|removal| removal.deleted_by == DeletedBy::Namespace);
        Request { namespace_terminates, ..request }
    }

    fn unconfirmed(&self, object: &'a Arc<Object>) -> Option<Cause> {
        let annotation = unconfirmed(self.inputs.packs, object)?;
        let cause = Cause::new(
            object,
            BlockReason::Refused,
            format!("its DELETE is refused without the annotation {annotation}"),
        )
        .refusing(RefusedWrite::Delete);
        let command = kubectl("annotate", &object.id, &[&format!("{annotation}=true")]);
        let cause = cause.advising([format!("If it is meant to go, confirm that yourself: {command}")]);
        // A CRD's objects are protected by a webhook, which this cluster may lack.
        let request = Request::delete(object, User::Unknown);
        let definition = kinds::CRD.object("", request.resource(self.view).qualified_plural());
        let needs_webhook = object.id.is(&kinds::CRD) || self.view.snapshot.get(&definition).is_some();
        let unguarded = needs_webhook && Webhooks::of(self.view).intercepting(self.view, &request, |_| true).is_empty();
        Some(if unguarded {
            cause.assuming(Assumption::of(
                "confirmation-enforced",
                "admission enforces it here, though no webhook is seen to",
            ))
        } else {
            cause
        })
    }

    /// A refusal that only the server's own words show: a working webhook's, as a rule.
    fn denied(&self, object: &Arc<Object>, write: RefusedWrite, answer: &str) -> Cause {
        let webhooks = Webhooks::of(self.view);
        let Some(webhook) = webhooks.all.iter().find(|webhook| names_webhook(answer, &webhook.name)) else {
            let clause = format!("{} is refused by the API server", write.words());
            return Cause::new(object, BlockReason::Refused, clause).refusing(write);
        };
        let words = format!("{} is refused by webhook {} of", write.words(), webhook.name);
        Cause::new(object, BlockReason::Refused, Clause::naming(words, &webhook.configuration))
            .refusing(write)
            .on(&webhook.configuration, Goal::of("admitting"))
    }

    /// A working webhook's denial, as a namespace's condition reports it. Conditions lag, so it counts only while an
    /// object that the webhook sees is still there.
    pub(super) fn denial_in(&self, report: &str, namespace: &Arc<Object>, inside: &[&Arc<Object>]) -> Option<Cause> {
        let name = denying_webhook(report)?;
        let webhooks = Webhooks::of(self.view);
        let is_seen = |object: &Object| {
            let request = Request::delete(object, User::controller(self.view, "namespace-controller"));
            object.deleted.is_none() && !webhooks.intercepting(self.view, &request, |each| each.name == name).is_empty()
        };
        let seen: Vec<ObjectRef> =
            inside.iter().filter(|each| is_seen(each)).take(5).map(|each| each.id.clone()).collect();
        if seen.is_empty() || seen.iter().any(|id| self.inputs.probes.contains_key(id)) {
            return None;
        }
        let cause = self.denied(namespace, RefusedWrite::ContentDelete, report).in_time();
        let probe =
            format!("To see which objects it refuses: {}", kubectl("extguard why", &namespace.id, &["--probe"]));
        Some(
            Cause { related_objects: seen, ..cause }
                .noting([format!("The namespace reports: {report}")])
                .advising([probe]),
        )
    }

    pub(super) fn unconvertible(&self) -> Rc<Unconvertible> {
        let view = self.view;
        let judge = |definition: &Arc<Object>| {
            let breakage = backends::broken_conversion(view, definition)?;
            let resource = Resource::defined_by(definition)?;
            let crd = Crd::of(definition)?;
            let mut stored = crd.storage_version().into_iter().chain(&crd.stored_versions);
            let converts = stored.any(|version| version != resource.version());
            converts.then(|| (resource.kind.clone(), (definition.id.clone(), breakage.cause)))
        };
        view.shared(|| view.list(&kinds::CRD, "", Depth::SelectedFields).filter_map(judge).collect())
    }
}

fn refused(object: &Arc<Object>, write: RefusedWrite, refusal: Refusal) -> Cause {
    let (trouble, goal, related_objects) = match refusal.cause {
        admission::Cause::Denied { policy } => (BlockReason::Refused, Goal::of("admitting"), vec![policy]),
        admission::Cause::FaultyCondition { .. } => (BlockReason::Refused, Goal::of("admitting"), Vec::new()),
        admission::Cause::DeadWebhook { .. } | admission::Cause::MissingParameter { .. } => {
            (BlockReason::Broken, Goal::SERVING, Vec::new())
        }
    };
    let cause = Cause::new(object, trouble, Clause::naming(format!("{} is refused by", write.words()), &refusal.by))
        .refusing(write)
        .on(&refusal.by, goal);
    refusal.assumptions.into_iter().fold(Cause { related_objects, ..cause }.noting([refusal.reason]), Cause::assuming)
}
