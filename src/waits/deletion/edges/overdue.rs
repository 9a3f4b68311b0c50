//! Deletions that take too long although nothing is seen to hold them: what the object says, and who is suspect.

use std::sync::Arc;

use jiff::SignedDuration;

use super::Edges;
use crate::admission::{Request, User, Webhooks};
use crate::graph::{Clause, Goal};
use crate::kinds::Conditions;
use crate::model::prose::kubectl;
use crate::model::{Assumption, Depth, Object, ObjectRef, kinds, redact};
use crate::waits::cause::{BlockReason, Cause};
use crate::waits::deletion::attribution::{Attribution, Condition};
use crate::waits::deletion::cascade::DeletedBy;

/// After this long, a deletion without a deadline is no longer taken to be merely slow.
const PATIENCE: SignedDuration = SignedDuration::from_hours(1);
/// Each quoted object costs a request, and a finding shows only one of those that are held alike.
const MAX_QUOTED: usize = 25;
const MAX_LINES: usize = 3;
const MAX_LINE_LENGTH: usize = 400;
/// A condition that is true is good news, unless its type has one of these in it.
const BAD_NEWS: [&str; 8] = ["Block", "Degraded", "Delet", "Error", "Fail", "Stall", "Stuck", "Terminat"];

impl<'a> Edges<'a, '_> {
    /// How long ago the deletion that takes this object began.
    fn age(&self, id: &ObjectRef) -> Option<SignedDuration> {
        Some(self.view.now.duration_since(self.cascade.get(id)?.since?))
    }

    pub(super) fn is_overdue(&self, id: &ObjectRef) -> bool {
        let limit = self.inputs.stuck_after;
        // With no limit, a server whose clock runs ahead must not hide anything. A pod's time lies ahead on purpose.
        let at_once = limit.is_zero() && !id.is(&kinds::POD);
        self.age(id).is_some_and(|age| self.inputs.has_lasted(age) || at_once)
    }

    pub(super) fn is_long_overdue(&self, id: &ObjectRef) -> bool {
        self.age(id).is_some_and(|age| age >= PATIENCE && self.inputs.has_lasted(age))
    }

    /// Blames whoever creates a dependent long after its owner's foreground deletion began.
    pub(super) fn recreated(&mut self, owner: &'a Arc<Object>, dependent: &'a Arc<Object>) {
        let (Some(began), Some(created)) = (owner.deleted, dependent.created) else { return };
        let is_late = created > began && self.inputs.has_lasted(created.duration_since(began));
        // One that lingers in its own deletion, or cannot be deleted, has a cause of its own.
        let lingers = dependent.deleted.is_some() && self.is_overdue(&dependent.id);
        if !is_late || lingers || self.is_refused(dependent) {
            return;
        }
        let mut cause = Cause::new(owner, BlockReason::Recreated, "its dependents are created again while it waits")
            .noting([format!("{} was created at {created}, and the deletion began at {began}", dependent.id)])
            .assuming(Assumption::of("keeps-recreating", "its controller goes on creating them"));
        cause.related_objects.push(dependent.id.clone());
        let command = kubectl("delete", &owner.id, &["--cascade=background"]);
        cause.advice.push(format!("Delete it in the background, so that it goes before its dependents: {command}"));
        if let Attribution::Found { controllers, .. } = self.controllers.of_kind(owner).as_ref() {
            for controller in controllers.iter().filter(|each| each.condition == Condition::Running).take(MAX_LINES) {
                cause.reason.evidence.push(format!("Suspect: {}, the controller of its kind", controller.id()));
                cause.related_objects.push(controller.id().clone());
            }
        }
        self.blame(cause);
    }

    /// Blames a long wait for objects of which none has even been sent its DELETE. They show no sign of it themselves.
    pub(super) fn stalled(&mut self, object: &'a Arc<Object>) {
        if object.deleted.is_none() || !self.is_long_overdue(&object.id) {
            return;
        }
        let Some(node) = self.draft.waits.deletion(&object.id) else { return };
        let graph = &self.draft.waits.graph;
        let mut awaited: Vec<&'a Arc<Object>> = Vec::new();
        for edge in graph.outgoing(node) {
            match self.view.snapshot.get(&graph.node(graph.edge(*edge).to).object) {
                Some(other) if other.deleted.is_none() && !self.is_refused(other) => awaited.push(other),
                _ => return,
            }
        }
        let Some(first) = awaited.first() else { return };
        let clause = Clause::naming("no deletion has begun of what it waits for, such as", &first.id);
        let mut cause = Cause::new(object, BlockReason::Delayed, clause).on(&first.id, Goal::GONE).in_time();
        cause.onward = graph.outgoing(node).first().copied();
        let deleted_by = self.cascade.get(&first.id).map_or(DeletedBy::User, |removal| removal.deleted_by);
        let request = Request::delete(first, self.deleter(deleted_by));
        self.suspect_webhooks(&mut cause, &request, &format!("the DELETE of {}", first.id));
        self.blame(cause);
    }

    /// Adds to the causes of an overdue deletion what the object says, and what else might hold it.
    pub(super) fn add_clues(&self, object: &'a Arc<Object>, causes: &mut [Cause]) {
        if object.deleted.is_none() || !causes.iter().any(|cause| cause.overdue && is_vague(cause)) {
            return;
        }
        let is_explained = causes.iter().any(|cause| !is_vague(cause) && cause.trouble != BlockReason::Skips);
        let quotes: Vec<String> = if is_explained { Vec::new() } else { self.quotes(object) };
        let mut missing: Vec<ObjectRef> = Vec::new();
        for cause in causes.iter().filter(|cause| cause.trouble == BlockReason::Skips && cause.is_certain()) {
            missing.extend(cause.culprit().cloned());
        }
        let mut released = Object::clone(object);
        for cause in causes.iter_mut().filter(|cause| is_vague(cause)) {
            cause.reason.evidence.extend(quotes.iter().cloned());
            if cause.trouble != BlockReason::Working || !object.finalizers.contains(&cause.finalizer) {
                continue;
            }
            for id in &missing {
                cause.reason.evidence.push(format!("Suspect: it names {id}, which is gone"));
                cause.related_objects.push(id.clone());
            }
            released.finalizers = object.finalizers.iter().filter(|name| **name != cause.finalizer).cloned().collect();
            let request = Request::update(object, &released, User::Unknown);
            self.suspect_webhooks(cause, &request, "the removal of the finalizer");
        }
    }

    /// What a working webhook answers cannot be seen without a dry run.
    fn suspect_webhooks(&self, cause: &mut Cause, request: &Request, write: &str) {
        if self.inputs.probes.contains_key(&request.target) {
            return;
        }
        let webhooks = Webhooks::of(self.view);
        let working = webhooks.intercepting(self.view, request, |webhook| webhook.why_dead(self.view).is_none());
        for (webhook, _) in working.iter().take(MAX_LINES) {
            let (name, configuration) = (&webhook.name, &webhook.configuration);
            cause.reason.evidence.push(format!("Suspect: webhook {name} of {configuration} may deny {write}"));
            cause.related_objects.push(configuration.clone());
        }
        if !working.is_empty() {
            let command = kubectl("extguard why", &cause.held.object, &["--probe"]);
            cause.advice.insert(0, format!("A dry run on the live cluster shows whether a webhook does: {command}"));
        }
    }

    /// The conditions in which a custom resource's controller says what is wrong.
    fn quotes(&self, object: &Object) -> Vec<String> {
        let is_custom = object.id.group.contains('.') && !object.id.is(&kinds::CRD);
        if !is_custom || self.quoted.get() >= MAX_QUOTED {
            return Vec::new();
        }
        self.quoted.set(self.quoted.get() + 1);
        self.view.find(&object.id, Depth::Whole);
        let mut lines: Vec<String> = Vec::new();
        for condition in Conditions::of(object).iter().flat_map(|conditions| &conditions.all) {
            let name = &condition.name;
            let sounds_bad = BAD_NEWS.iter().any(|word| name.contains(word));
            let is_bad_news = if sounds_bad { !condition.is_false() } else { !condition.is_true() };
            let message = condition.message.as_ref().filter(|message| !message.is_empty());
            if is_bad_news && let Some(words) = message.or(condition.reason.as_ref()) {
                let words: String = redact::message(words).chars().take(MAX_LINE_LENGTH).collect();
                let line = format!("Condition {name} of {} says: {}", object.id, words.replace('\n', " "));
                lines.insert(if sounds_bad || name == "Ready" { 0 } else { lines.len() }, line);
            }
        }
        lines.truncate(MAX_LINES);
        lines
    }
}

/// Whether the cause leaves open why the deletion does not end.
fn is_vague(cause: &Cause) -> bool {
    matches!(cause.trouble, BlockReason::Working | BlockReason::Unclaimed | BlockReason::Delayed)
}
