//! What packs say that a deletion waits for: referrers, targets, gates and pauses.

use std::sync::Arc;

use jiff::Timestamp;

use super::Edges;
use crate::graph::{Clause, Goal, Node};
use crate::kinds::{Kind, Pod, maker};
use crate::waits::model::Hold;

use crate::model::prose::{kubectl, listing};
use crate::model::{Assumption, Depth, Object, ObjectRef, Presence, Truth, kinds, redact};
use crate::ownership::named_by;
use crate::packs::deletion::{Deadline, Expectation, Gate, Pause, Reference, Test, any_matches};
use crate::packs::matches_pattern;
use crate::plan::{Change, FieldPath};
use crate::waits::cause::{BlockReason, Cause, Suggestion};
use crate::waits::deletion::cascade::{DeletedBy, is_container};
use crate::waits::deletion::effects::{Awaited, Wait, Without};

impl<'a> Edges<'a, '_> {
    /// The objects that must be gone before this one can go.
    pub(super) fn awaited(&mut self, object: &'a Arc<Object>) {
        let awaited = self.references.awaited_by(object);
        self.unseen(object, &awaited.unseen);
        for tie in &awaited.found {
            match (self.view.snapshot.get(&tie.other), &tie.rule.elsewhere) {
                (Some(other), _) if tie.wait == Wait::Refused => self.refused_for(object, other, tie.rule),
                (Some(other), _) => self.wait_for(object, other, tie),
                (None, Some(role)) => {
                    let reason = Clause::naming(
                        format!("finalizer {} waits, in the {role} cluster, for", tie.finalizer),
                        &tie.other,
                    );
                    let cause = Cause::new(object, BlockReason::Elsewhere(role.clone()), reason);
                    self.blame(cause.on(&tie.other, Goal::GONE).through(tie.finalizer).in_time());
                }
                (None, None) => {}
            }
        }
    }

    /// What an installer would prune. Once it is being deleted, the objects themselves show how far it has got.
    pub(super) fn pruned(&mut self, object: &'a Arc<Object>) {
        let Some(pruning) = self.cascade.pruning(&object.id) else { return };
        if object.deleted.is_some() {
            let pattern = pruning.rule.finalizer.as_deref().unwrap_or("*");
            let finalizer = object.finalizers.iter().find(|name| matches_pattern(pattern, name));
            let Some(finalizer) = finalizer.filter(|_| pruning.rule.awaits) else { return };
            for other in &pruning.objects {
                if other.deleted.is_some() || self.may_be_refused(other) {
                    let lead = format!("finalizer {finalizer} waits for");
                    self.wait(object, other, &lead, Some(Hold::Finalizer(finalizer.clone())));
                }
            }
            return;
        }
        for other in &pruning.objects {
            if other.finalizers.is_empty() && !is_container(&other.id) {
                continue;
            }
            if pruning.rule.awaits {
                self.wait(object, other, "it prunes and awaits", None);
            } else {
                // The installer's object goes, but what it leaves hanging is part of the answer.
                self.visit(other);
            }
        }
    }

    fn wait_for(&mut self, object: &'a Arc<Object>, other: &'a Arc<Object>, tie: &Awaited) {
        let finalizer = tie.finalizer;
        let verb = if tie.wait == Wait::Deletes { "deletes and awaits" } else { "waits for" };
        let lead = format!("finalizer {finalizer} {verb}");
        if tie.wait == Wait::IfTerminating && other.deleted.is_none() {
            return;
        }
        // The controller has failed before it got as far as this DELETE, so the other's controller is not to blame.
        let is_unasked = tie.wait == Wait::Deletes && other.deleted.is_none();
        if is_unasked && self.is_in_back_off(object) && !self.is_refused(other) {
            return;
        }
        // An owner that waits for this object in the foreground lets go of it once it has stopped.
        if tie.rule.generated && self.cascade.is_in_foreground(other) {
            return;
        }
        if self.cascade.contains(&other.id) {
            return self.wait(object, other, &lead, Some(Hold::Finalizer(finalizer.into())));
        }
        let cause = Cause::new(object, BlockReason::InUse, Clause::naming(lead.as_str(), &other.id)).through(finalizer);
        self.blame(self.nobody_deletes(cause.advising(tie.rule.advice.clone()), other));
    }

    fn refused_for(&mut self, object: &'a Arc<Object>, referrer: &'a Arc<Object>, rule: &Reference) {
        const LEAD: &str = "its DELETE is refused while it is named by";
        if self.cascade.contains(&referrer.id) {
            // A controller tries again, but a user is simply turned away.
            if self.cascade.get(&object.id).is_some_and(|removal| removal.deleted_by == DeletedBy::User) {
                let cause =
                    Cause::new(object, BlockReason::InUse, "its DELETE is refused until all that names it is gone");
                let risk = "Where admission lacks that check, the DELETE is accepted and the two deadlock";
                let cause = cause.noting(rule.gate.as_ref().map(|_| risk.to_owned()));
                self.blame(Cause { related_objects: vec![referrer.id.clone()], ..cause });
            }
            return self.wait(object, referrer, LEAD, None);
        }
        let cause = Cause::new(object, BlockReason::Refused, Clause::naming(LEAD, &referrer.id));
        // Its owner may have gone a moment ago, and the garbage collector be on its way.
        let is_gone = |owner| self.view.snapshot.get(&self.view.owner_id(&referrer.id, owner)).is_none();
        let orphaned = !referrer.owners.is_empty() && referrer.owners.iter().all(is_gone);
        self.blame(
            self.nobody_deletes(Cause { needs_time: orphaned, ..cause }.advising(rule.advice.clone()), referrer),
        );
    }

    /// Completes the cause that `other` is in the way, with what would make it go.
    fn nobody_deletes(&self, cause: Cause, other: &'a Arc<Object>) -> Cause {
        let mut cause = cause.on(&other.id, Goal::GONE);
        // No controller keeps a finished pod running, and scaling its workload down would not remove it.
        if Pod::of(other).is_some_and(|pod| pod.is_finished()) {
            let cause = cause.noting([format!("{} has finished, and nobody is deleting it", other.id)]);
            return cause.suggesting(Suggestion::DeleteFinishedPod(other.id.clone()));
        }
        let maker = maker(self.view, other).id.clone();
        if maker == other.id {
            return cause.noting([format!("Nobody is deleting {maker}")]).suggesting(Suggestion::Delete(maker));
        }
        cause.related_objects.push(maker.clone());
        let cause = cause.noting([format!("{maker} keeps {} running", other.id)]);
        if [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::REPLICA_SET].iter().any(|kind| maker.is(kind)) {
            cause.suggesting(Suggestion::Stop(maker))
        } else {
            cause.suggesting(Suggestion::Delete(maker))
        }
    }

    /// What must still be there, and in the right state, for the finalizer's controller to do its work.
    pub(super) fn needs(&mut self, object: &'a Arc<Object>) {
        let ties = self.references.needed_by(object);
        self.unseen(object, &ties.unseen);
        for tie in &ties.found {
            let (needed, finalizer) = (&tie.target, tie.finalizer);
            let required = tie.without == Without::Hangs;
            let cause = |trouble: BlockReason, state: &str| {
                let (trouble, verb) =
                    if required { (trouble, "needs") } else { (BlockReason::Skips, "skips its clean-up without") };
                let cause =
                    Cause::new(object, trouble, Clause::naming(format!("finalizer {finalizer} {verb}"), needed));
                let via = tie.lender.as_ref().map(|lender| format!("It is named by {lender}"));
                cause
                    .on(needed, Goal::of("present"))
                    .through(finalizer)
                    .noting([format!("{needed} {state}")])
                    .noting(via)
            };
            match self.view.find(needed, if tie.rule.gate.is_some() { Depth::SelectedFields } else { Depth::Metadata })
            {
                Presence::Unknown => self.unseen(object, &[needed.group_kind()].into()),
                Presence::Absent => {
                    let mut cause = cause(BlockReason::Missing, "is gone").advising(tie.rule.advice.clone());
                    if required {
                        cause = cause.suggesting(Suggestion::Create(needed.clone()));
                    }
                    self.blame(cause);
                }
                Presence::Found(_) if self.races(object, needed) => {
                    let cause = cause(BlockReason::Race, "is deleted at the same time: a race");
                    self.blame(cause.assuming(Assumption::new(
                        "loses-race",
                        format!("{needed} goes before the finalizer has run"),
                    )));
                }
                Presence::Found(target) => {
                    tie.rule.gate.iter().for_each(|gate| self.gate(object, finalizer, target, gate))
                }
            }
        }
    }

    fn gate(&mut self, object: &'a Arc<Object>, finalizer: &str, target: &'a Arc<Object>, gate: &Gate) {
        let Some(failed) = gate.tests.iter().find(|test| target.from_server && test.holds(target) == Truth::False)
        else {
            return;
        };
        let why = failed.otherwise.clone().unwrap_or_else(|| format!("its {} is not as needed", failed.field.as_str()));
        let (goal, name) = (Goal((&gate.name).into()), &gate.name);
        let reason = Clause::naming(format!("finalizer {finalizer} needs the state \"{name}\" of"), &target.id);
        if target.deleted.is_none() {
            let cause = Cause::new(object, BlockReason::Delayed, reason).on(&target.id, goal).through(finalizer);
            let cause = cause.noting([format!("{} is not in that state: {why}", target.id)]);
            return self.blame(
                cause
                    .noting(self.progress(target, finalizer))
                    .assuming(Assumption::of("gate-stays-shut", "it does not get there by itself")),
            );
        }
        let (from, end) = (self.visit(object), self.visit(target));
        let state = self.draft.waits.graph.add(Node::new(&target.id, goal));
        let changes = gate.tests.iter().filter(|_| gate.may_be_set).filter_map(|test| passing(test, target)).collect();
        self.connect(from, state, reason, Some(Hold::Gate(finalizer.into(), changes)));
        self.connect(
            state,
            end,
            Clause::naming(format!("{why}, which lasts as long as the deletion of"), &target.id),
            None,
        );
    }

    pub(super) fn pauses(&mut self, object: &'a Arc<Object>) {
        let (kind, deletion) = (object.id.group_kind(), &self.inputs.packs.deletion);
        for pause in deletion.pauses.iter().filter(|pause| any_matches(&pause.kinds, &kind)) {
            let is_held = |pattern: &String| object.finalizers.iter().any(|name| matches_pattern(pattern, name));
            if !pause.finalizers.is_empty() && !pause.finalizers.iter().any(is_held) {
                continue;
            }
            let Some(tested) = self.tested_by(pause, object) else { continue };
            if pause.tested_paths().any(|path| !path.is_in_metadata()) {
                self.view.find(&tested.id, Depth::SelectedFields);
            }
            if Test::all_hold(&pause.when, tested).min(Test::one_holds(&pause.when_any, tested)) != Truth::True {
                continue;
            }
            let mut hooks = hooks_of(tested, &pause.when);
            let had_hooks = !hooks.is_empty();
            hooks.retain(|key| deletion.owner_hooks.iter().all(|hook| hook.annotation != **key));
            if had_hooks && hooks.is_empty() {
                continue;
            }
            let mut cause = self.paused(pause, object, tested);
            cause.reason.evidence.extend(hooks.iter().map(|key| format!("It has the annotation {key}")));
            cause.reason.evidence.extend(self.said_of_pause(pause, tested));
            if pause.may_be_lifted {
                cause.lifted_by = pause.when.iter().filter_map(|test| removal(test, tested)).collect();
            }
            self.blame(cause);
        }
    }

    /// The object on which the pause would be set: this one, or the one that it inherits from.
    fn tested_by(&self, pause: &Pause, object: &'a Arc<Object>) -> Option<&'a Arc<Object>> {
        let Some(parent) = &pause.inherited_from else { return Some(object) };
        let name = parent.fields.iter().find_map(|path| {
            self.view.find(&object.id, if path.is_in_metadata() { Depth::Metadata } else { Depth::SelectedFields });
            path.texts(object).pop()
        })?;
        let parent = self.view.snapshot.get(&parent.kind.object(&object.id.namespace, name))?;
        // A paused parent that goes too speaks for those whose deletion has not begun.
        let is_told = object.deleted.is_none() && self.cascade.contains(&parent.id) && !parent.finalizers.is_empty();
        (parent.id != object.id && !is_told).then_some(parent)
    }

    fn paused(&self, pause: &Pause, object: &Object, tested: &Object) -> Cause {
        let until = pause.until.as_ref().and_then(|deadline| time_in(deadline, tested));
        let paused = |end: String| {
            let (trouble, words) = (BlockReason::Paused(until), format!("it {}{end}", pause.reason));
            if tested.id == object.id {
                return Cause::new(object, trouble, words);
            }
            Cause::new(object, trouble, Clause::naming(words, &tested.id)).on(&tested.id, Goal::of("resumed"))
        };
        let advice = pause.advice.clone().into_iter().chain(command_that_ends(pause, tested));
        match until {
            Some(end) if self.view.now > end && self.inputs.has_lasted(self.view.now.duration_since(end)) => {
                paused(format!(", which ended at {end}")).assuming(Assumption::of(
                    "controller-idle",
                    "its controller is not acting, since it should have gone on by now",
                ))
            }
            Some(end) => paused(format!(" until {end}")).advising(advice),
            None => Cause { needs_time: pause.until.is_none(), ..paused(String::new()) }.advising(advice),
        }
    }

    fn said_of_pause(&self, pause: &Pause, tested: &Object) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for text in pause.progress.iter().flat_map(|path| path.texts(tested)) {
            lines.push(format!("{} reports: {}", tested.id, redact::message(&text).replace('\n', " ")));
        }
        let entries = pause.concerns.as_ref().and_then(|path| path.read(tested)).unwrap_or_default();
        let concerned: Vec<ObjectRef> =
            entries.iter().filter_map(|entry| named_by(&self.view.snapshot.catalog, entry, "")).collect();
        if !concerned.is_empty() {
            lines.push(format!("It is for the sake of {}", listing(&concerned, 3)));
        }
        lines
    }
}

/// The annotations that a pause knows only by their prefix. The rest of such a key says whose hook it is.
fn hooks_of<'a>(object: &'a Object, tests: &[Test]) -> Vec<&'a String> {
    let mut keys: Vec<&String> = Vec::new();
    for pattern in tests.iter().filter_map(|test| test.field.annotation()).filter(|key| key.ends_with('*')) {
        keys.extend(object.annotations.keys().filter(|key| matches_pattern(pattern, key)));
    }
    keys
}

/// `None` if the pack has no command, or if that needs the time of a deletion that has not begun.
fn command_that_ends(pause: &Pause, object: &Object) -> Option<String> {
    let (verb, flags) = pause.command.split_first()?;
    let mut words: Vec<String> = Vec::new();
    for flag in flags {
        let needs_time = flag.contains("{deleted}");
        words.push(if needs_time { flag.replace("{deleted}", &object.deleted?.to_string()) } else { flag.clone() });
    }
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    Some(format!("To let it go on: {}", kubectl(verb, &object.id, &words)))
}

/// The change that removes the field which the test reads.
fn removal(test: &Test, object: &Object) -> Option<Change> {
    let path = test.field.keys()?.iter().fold(FieldPath::default(), |path, key| path.key(key));
    Some(Change::remove(object, path))
}

/// The change to the target's status that makes it pass the test.
fn passing(test: &Test, target: &Object) -> Option<Change> {
    let keys = test.field.keys().filter(|keys| keys.first() == Some(&"status"))?;
    let path = keys.iter().fold(FieldPath::default(), |path, key| path.key(key));
    match &test.expects {
        Expectation::Is(value) => Some(Change::set(target, path, value.clone())),
        Expectation::SameAs(other) => Some(Change::set(target, path, other.read(target)?.pop()?)),
        Expectation::Set(false) => Some(Change::remove(target, path)).filter(|change| change.before.is_some()),
        Expectation::Set(true) | Expectation::IsNot(_) | Expectation::Truthy(_) => None,
        Expectation::Contains(_) | Expectation::OlderThan(_) => None,
    }
}

/// Reads RFC 3339, or a time as Go prints it: `2022-12-03 11:44:13 +0000 UTC`.
fn time_in(deadline: &Deadline, object: &Object) -> Option<Timestamp> {
    let text = deadline.field.texts(object).pop()?;
    let words: Vec<&str> = text.split_once(deadline.after.as_str())?.1.split_whitespace().take(3).collect();
    match words.as_slice() {
        [date, time, offset] if !date.contains('T') => format!("{date}T{time}{offset}").parse().ok(),
        _ => words.first()?.trim_end_matches(['.', ',']).parse().ok(),
    }
}
