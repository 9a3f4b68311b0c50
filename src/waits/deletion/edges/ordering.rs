//! What packs say that a deletion waits for: referrers, targets, gates and pauses.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Builder, Hold};
use crate::graph::{Clause, Goal, Node};
use crate::model::prose::kubectl;
use crate::model::{Assumption, Depth, Object, Presence, Truth, kinds};
use crate::packs::deletion::{Deadline, Effect, Expectation, Gate, Reference, Test, any_matches};
use crate::plan::{Change, FieldPath};
use crate::waits::deletion::cascade::{DeletedBy, maker};
use crate::waits::deletion::cause::{BlockReason, Cause};
use crate::waits::deletion::references::ResolvedReference;

impl<'a> Builder<'a, '_> {
    /// The objects that name this one, and must go first.
    pub(super) fn referrers(&mut self, object: &'a Arc<Object>) {
        let is_refused = |rule: &Reference| rule.refuses && object.deleted.is_none();
        let mut ties = self.references.to(&object.id, |rule| is_refused(rule) || rule.target.on(object).is_some());
        self.unseen(object, &ties.unseen);
        ties.found.sort_by_key(|tie| (&tie.referrer.id, tie.rule.target.effect != Some(Effect::Deletes)));
        ties.found.dedup_by_key(|tie| &tie.referrer.id);
        for tie in &ties.found {
            if is_refused(tie.rule) {
                self.refused_for(object, tie);
            } else if let Some((effect, finalizer)) = tie.rule.target.on(object) {
                self.wait_for(object, tie.referrer, effect, finalizer, tie);
            }
        }
    }

    /// The objects that this one names, and that must go first.
    pub(super) fn targets(&mut self, object: &'a Arc<Object>) {
        let ties =
            self.references.from(object, |effect| matches!(effect, Effect::Waits | Effect::Deletes | Effect::Follows));
        for tie in &ties.found {
            let Some((effect, finalizer)) = tie.rule.referrer.on(object) else { continue };
            match (self.view.snapshot.get(&tie.target), &tie.rule.elsewhere) {
                // An inventory may list its own holder.
                (Some(target), _) if target.id == object.id => {}
                (Some(target), _) => self.wait_for(object, target, effect, finalizer, tie),
                (None, Some(role)) => {
                    let reason =
                        Clause::naming(format!("finalizer {finalizer} waits, in the {role} cluster, for"), &tie.target);
                    let cause = Cause::new(object, BlockReason::Elsewhere(role.clone()), reason);
                    self.blame(cause.on(&tie.target, Goal::GONE).through(finalizer).in_time());
                }
                (None, None) => {}
            }
        }
    }

    fn wait_for(
        &mut self,
        object: &'a Arc<Object>,
        other: &'a Arc<Object>,
        effect: Effect,
        finalizer: &str,
        tie: &ResolvedReference,
    ) {
        let verb = if effect == Effect::Deletes { "deletes and awaits" } else { "waits for" };
        let lead = format!("finalizer {finalizer} {verb}");
        if effect == Effect::Follows && other.deleted.is_none() {
            return;
        }
        if self.cascade.contains(&other.id) {
            return self.wait(object, other, &lead, Some(Hold::Finalizer(finalizer.into())));
        }
        let cause = Cause::new(object, BlockReason::InUse, Clause::naming(lead.as_str(), &other.id)).through(finalizer);
        self.blame(self.nobody_deletes(cause.advising(tie.rule.advice.clone()), other));
    }

    fn refused_for(&mut self, object: &'a Arc<Object>, tie: &ResolvedReference<'a>) {
        const LEAD: &str = "its DELETE is refused while it is named by";
        if self.cascade.contains(&tie.referrer.id) {
            // A controller tries again, but a user is simply turned away.
            if self.cascade.get(&object.id).is_some_and(|removal| removal.deleted_by == DeletedBy::User) {
                let cause =
                    Cause::new(object, BlockReason::InUse, "its DELETE is refused until all that names it is gone");
                let risk = "Where admission lacks that check, the DELETE is accepted and the two deadlock";
                let cause = cause.noting(tie.rule.gate.as_ref().map(|_| risk.to_owned()));
                self.blame(Cause { related_objects: vec![tie.referrer.id.clone()], ..cause });
            }
            return self.wait(object, tie.referrer, LEAD, None);
        }
        let cause = Cause::new(object, BlockReason::Refused, Clause::naming(LEAD, &tie.referrer.id));
        // Its owner may have gone a moment ago, and the garbage collector be on its way.
        let is_gone = |owner| self.view.snapshot.get(&self.view.owner_id(&tie.referrer.id, owner)).is_none();
        let orphaned = !tie.referrer.owners.is_empty() && tie.referrer.owners.iter().all(is_gone);
        self.blame(
            self.nobody_deletes(
                Cause { needs_time: orphaned, ..cause }.advising(tie.rule.advice.clone()),
                tie.referrer,
            ),
        );
    }

    fn nobody_deletes(&self, cause: Cause, other: &'a Arc<Object>) -> Cause {
        let (maker, mut cause) = (maker(self.view, other), cause.on(&other.id, Goal::GONE));
        let scales = [kinds::DEPLOYMENT, kinds::STATEFUL_SET, kinds::REPLICA_SET].iter().any(|kind| maker.id.is(kind));
        if maker.id == other.id {
            cause.reason.evidence.push(format!("Nobody is deleting {}", other.id));
        } else {
            cause.reason.evidence.push(format!("{} keeps {} running", maker.id, other.id));
            cause.related_objects.push(maker.id.clone());
        }
        cause.advising([match scales {
            true => format!("To let it go, stop the workload: {}", kubectl("scale", &maker.id, &["--replicas=0"])),
            false => format!("To let it go: {}", kubectl("extguard delete", &maker.id, &[])),
        }])
    }

    /// What must still be there, and in the right state, for the finalizer's controller to do its work.
    pub(super) fn needs(&mut self, object: &'a Arc<Object>) {
        let ties = self.references.needs(object);
        self.unseen(object, &ties.unseen);
        for tie in &ties.found {
            // What a target lends is needed just as the target is.
            let lender = ties.found.iter().find(|each| each.target == tie.referrer.id && tie.referrer.id != object.id);
            let Some((effect, finalizer)) = lender.unwrap_or(tie).rule.referrer.on(object) else { continue };
            let (needed, required) = (&tie.target, effect == Effect::Needs);
            let cause = |trouble: BlockReason, state: &str| {
                let (trouble, verb) =
                    if required { (trouble, "needs") } else { (BlockReason::Skips, "skips its clean-up without") };
                let cause =
                    Cause::new(object, trouble, Clause::naming(format!("finalizer {finalizer} {verb}"), needed));
                let via = lender.map(|lender| format!("It is named by {}", lender.target));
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
                    let advice =
                        required.then(|| format!("Create {needed} again, and the deletion goes on by itself."));
                    self.blame(
                        cause(BlockReason::Missing, "is gone").advising(advice).advising(tie.rule.advice.clone()),
                    );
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
        let state = self.waits.graph.add(Node::new(&target.id, goal));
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
        let kind = object.id.group_kind();
        for pause in self.setting.packs.deletion.pauses.iter().filter(|pause| any_matches(&pause.kinds, &kind)) {
            if pause.when.iter().any(|test| !test.field.is_in_metadata()) {
                self.view.find(&object.id, Depth::SelectedFields);
            }
            if Test::all_hold(&pause.when, object) != Truth::True {
                continue;
            }
            let until = pause.until.as_ref().and_then(|deadline| time_in(deadline, object));
            let paused =
                |end: String| Cause::new(object, BlockReason::Paused(until), format!("it {}{end}", pause.reason));
            self.blame(match until {
                Some(end) if self.view.now.duration_since(end) > self.setting.stuck_after => {
                    paused(format!(", which ended at {end}")).assuming(Assumption::of(
                        "controller-idle",
                        "its controller is not acting, since it should have gone on by now",
                    ))
                }
                Some(end) => paused(format!(" until {end}")).advising(pause.advice.clone()),
                None => {
                    Cause { needs_time: pause.until.is_none(), ..paused(String::new()) }.advising(pause.advice.clone())
                }
            });
        }
    }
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
