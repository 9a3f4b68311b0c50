//! The hooks that a deletion waits for: an annotation that its owner's controller removes, or an installer's Job.

use std::sync::Arc;

use super::Edges;
use crate::graph::{Clause, EdgeKind, Goal, Reason};
use crate::kinds::{Job, Kind, PodInputs};
use crate::model::prose::kubectl;
use crate::model::{Assumption, Depth, Object, Presence, Truth, kinds};
use crate::ownership::{Owner, marks};
use crate::packs::deletion::{OwnerHook, Test, any_matches};
use crate::waits::cause::{BlockReason, Cause, Suggestion};
use crate::waits::deletion::pruning::rule_for;
use crate::waits::model::Hold;
use crate::waits::subject::Subject;

const NOT_REMOVED: Assumption =
    Assumption::of("hook-not-removed", "its controller does not remove the hook while it is being deleted itself");

impl<'a> Edges<'a, '_> {
    /// Every healthy object bears such a hook, so it counts only once the deletion is seen to wait at it.
    pub(super) fn owner_hooks(&mut self, object: &'a Arc<Object>) {
        if object.deleted.is_none() {
            return;
        }
        let kind = object.id.group_kind();
        for hook in self.inputs.packs.deletion.owner_hooks.iter().filter(|hook| any_matches(&hook.kinds, &kind)) {
            if !object.annotations.contains_key(&hook.annotation) {
                continue;
            }
            self.view.find(&object.id, Depth::SelectedFields);
            // The controller waits for all other hooks, and through any pause.
            if Test::one_holds(&hook.reached, object) == Truth::True && !self.is_paused(object) {
                self.owner_hook(object, hook);
            }
        }
    }

    fn is_paused(&self, object: &Object) -> bool {
        let mut own = self.draft.waits.causes.iter().rev().take_while(|cause| cause.held.object == object.id);
        own.any(|cause| matches!(cause.trouble, BlockReason::Paused(_)))
    }

    fn owner_hook(&mut self, object: &'a Arc<Object>, hook: &OwnerHook) {
        let key = &hook.annotation;
        let reference = object.owners.iter().find(|owner| owner.group_kind() == hook.owner);
        let id = reference.map(|reference| self.view.owner_id(&object.id, reference));
        let owner = id.as_ref().map_or(Presence::Absent, |id| self.view.find(id, Depth::SelectedFields));
        let words = format!("it waits for its hook {key}, which is removed by the controller of");

        if let Presence::Found(owner) = owner
            && owner.deleted.is_some()
            && self.is_overdue(&owner.id)
            && self.is_overdue(&object.id)
            && hook.owner_is_busy.iter().all(|test| test.holds(owner) != Truth::True)
        {
            let is_certain = self.is_long_overdue(&owner.id) && self.is_long_overdue(&object.id);
            let reason = Reason::naming(words, &owner.id).assuming_all((!is_certain).then_some(NOT_REMOVED));
            let (from, to) = (self.visit(object), self.visit(owner));
            let edge = self.draft.waits.graph.connect(from, EdgeKind::Required, to, reason);
            self.draft.waits.holds.insert(edge, Hold::Hook(key.clone()));
            return;
        }
        let cause = match (id, owner) {
            (Some(id), Presence::Found(_) | Presence::Unknown) => {
                let look = format!("Its conditions should say more: {}", kubectl("describe", &id, &[]));
                let cause = Cause::new(object, BlockReason::Paused(None), Clause::naming(words, &id));
                Cause { related_objects: vec![id], ..cause }.advising([look])
            }
            _ => {
                let words = format!("it waits for its hook {key}, and has no {} to remove it", hook.owner.kind);
                let command = kubectl("annotate", &object.id, &[&format!("{key}-")]);
                let cause = Cause::new(object, BlockReason::Paused(None), words);
                Cause { is_alarming: true, ..cause }.advising([format!("To go on without the hook: {command}")])
            }
        };
        self.blame(cause.in_time());
    }

    /// The Jobs that an installer has started for the deletion of its object, and that have not succeeded.
    pub(super) fn hook_jobs(&mut self, object: &'a Arc<Object>) {
        let packs = self.inputs.packs;
        let Some(rule) = rule_for(packs, &object.id).filter(|_| object.deleted.is_some()) else { return };
        let Some(installer) = packs.ownership.installer(&rule.installer) else { return };
        let owner = Owner::new(installer, &object.id.namespace, &object.id.name);
        for hook in rule.hooks.iter().filter(|hook| object.finalizers.iter().any(|name| *name == *hook.finalizer)) {
            for job in self.view.list(&kinds::JOB, "", Depth::Metadata) {
                if hook.includes(job) && marks::read_one(installer, job).is_some_and(|mark| mark.fits(&owner)) {
                    self.hook_job(object, &hook.finalizer, job);
                }
            }
        }
    }

    fn hook_job(&mut self, object: &Object, finalizer: &str, job: &'a Arc<Object>) {
        self.view.find(&job.id, Depth::SelectedFields);
        if Job::of(job).is_some_and(|job| job.has_succeeded()) {
            return;
        }
        let lead = format!("finalizer {finalizer} waits for its hook");
        let mut needs = PodInputs::needed_by(job).into_iter();
        if let Some(gone) = needs.find(|id| matches!(self.view.find(id, Depth::Metadata), Presence::Absent)) {
            let clause = Clause::naming(format!("{lead} {}, whose pods need", job.id), &gone);
            let cause = Cause::new(object, BlockReason::Missing, clause).on(&gone, Goal::of("present"));
            // Another hook of the same step may be about to make it.
            let cause = Cause { related_objects: vec![job.id.clone()], ..cause }.in_time();
            return self.blame(
                cause.through(finalizer).noting([format!("{gone} is gone")]).suggesting(Suggestion::Create(gone)),
            );
        }
        let logs = format!("The hook's logs should say more: {}", kubectl("logs", &job.id, &[]));
        let cause = Cause::new(object, BlockReason::Delayed, Clause::naming(lead, &job.id));
        let cause = cause.on(&job.id, Goal::of("ready")).through(finalizer).in_time();
        let mut cause = cause.noting(self.progress(object, finalizer)).advising([logs]);
        self.follow(&mut cause, Some(Subject::Working(Arc::clone(job))));
        self.blame(cause);
    }
}
