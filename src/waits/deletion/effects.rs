//! What a pack's references mean for one object's deletion.
//!
//! This is the only place that reads an [`Effect`]. The cascade, the waits-for graph and the teardown order all ask
//! here, which is why `why`, `delete` and the guard agree.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::references::References;
use crate::model::{GroupKind, Object, ObjectRef};
use crate::packs::deletion::{Effect, Reference};

pub struct Found<T> {
    pub found: Vec<T>,
    /// The kinds that may hold more, but were not read.
    pub unseen: BTreeSet<GroupKind>,
}

/// How one object's deletion waits for another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Admission refuses its DELETE while the other exists.
    Refused,
    /// Its finalizer stays until someone has deleted the other.
    UntilGone,
    /// Its controller deletes the other, and waits.
    Deletes,
    /// Its finalizer waits only if the other is being deleted.
    IfTerminating,
}

impl Wait {
    fn of(effect: Effect) -> Option<Wait> {
        match effect {
            Effect::Waits => Some(Wait::UntilGone),
            Effect::Deletes => Some(Wait::Deletes),
            Effect::Follows => Some(Wait::IfTerminating),
            Effect::Takes | Effect::Needs | Effect::Prefers | Effect::Lends => None,
        }
    }
}

/// An object that a deletion waits for. It may be gone already, or lie in another cluster.
pub struct Awaited<'a> {
    pub other: ObjectRef,
    pub wait: Wait,
    /// Whether the other names the object that waits, rather than being named by it.
    pub names_it: bool,
    /// Empty for [`Wait::Refused`].
    pub finalizer: &'a str,
    pub rule: &'a Reference,
}

/// What becomes of a deletion without something that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Without {
    Hangs,
    SkipsCleanUp,
}

impl Without {
    fn of(effect: Effect) -> Option<Without> {
        match effect {
            Effect::Needs => Some(Without::Hangs),
            Effect::Prefers => Some(Without::SkipsCleanUp),
            Effect::Waits | Effect::Deletes | Effect::Takes | Effect::Follows | Effect::Lends => None,
        }
    }
}

/// An object that a finalizer's controller needs for its work.
pub struct Needed<'a> {
    pub target: ObjectRef,
    pub without: Without,
    pub finalizer: &'a str,
    /// The needed object that names the target, where the object being deleted does not name it itself.
    pub lender: Option<ObjectRef>,
    pub rule: &'a Reference,
}

impl<'a> References<'a> {
    /// What the object's controller deletes for it, and waits for.
    pub fn deleted_by(&self, object: &'a Arc<Object>) -> Vec<&'a Arc<Object>> {
        if object.finalizers.is_empty() { Vec::new() } else { self.other_ends(object, Effect::Deletes) }
    }

    /// What is deleted once the object is gone.
    pub fn reclaimed_after(&self, object: &'a Arc<Object>) -> Vec<&'a Arc<Object>> {
        self.other_ends(object, Effect::Takes)
    }

    fn other_ends(&self, object: &'a Arc<Object>, wanted: Effect) -> Vec<&'a Arc<Object>> {
        let targets = self.from(object, |effect| effect == wanted).found;
        let referrers = self.to(&object.id, |rule| rule.target.on(object).is_some_and(|(effect, _)| effect == wanted));
        let targets = targets.iter().filter_map(|tie| self.view.snapshot.get(&tie.target));
        targets.chain(referrers.found.iter().map(|tie| tie.referrer)).collect()
    }

    /// All that the object's deletion waits for: first what names it, then what it names.
    pub fn awaited_by(&self, object: &'a Arc<Object>) -> Found<Awaited<'a>> {
        let mut awaited = self.referrers_awaited_by(object);
        for tie in self.from(object, |effect| Wait::of(effect).is_some()).found {
            let Some((effect, finalizer)) = tie.rule.referrer.on(object) else { continue };
            let Some(wait) = Wait::of(effect) else { continue };
            // An inventory may list its own holder.
            if tie.target != object.id {
                awaited.found.push(Awaited { other: tie.target, wait, names_it: false, finalizer, rule: tie.rule });
            }
        }
        awaited
    }

    /// The objects that name this one and that its deletion waits for, each once.
    pub fn referrers_awaited_by(&self, object: &'a Object) -> Found<Awaited<'a>> {
        let mut ties = self.to(&object.id, |rule| wait_of_target(rule, object).is_some());
        ties.found.sort_by_key(|tie| (&tie.referrer.id, tie.rule.target.effect != Some(Effect::Deletes)));
        ties.found.dedup_by_key(|tie| &tie.referrer.id);
        let mut found = Vec::new();
        for tie in ties.found {
            if let Some((wait, finalizer)) = wait_of_target(tie.rule, object) {
                found.push(Awaited { other: tie.referrer.id.clone(), wait, names_it: true, finalizer, rule: tie.rule });
            }
        }
        Found { found, unseen: ties.unseen }
    }

    /// What the object's deletion needs or does better with, including what those lend.
    pub fn needed_by(&self, object: &'a Arc<Object>) -> Found<Needed<'a>> {
        let ties = self.from(object, |effect| Without::of(effect).is_some());
        let mut found = Vec::new();
        let mut lent = Vec::new();
        for tie in ties.found {
            let Some((effect, finalizer)) = tie.rule.referrer.on(object) else { continue };
            let Some(without) = Without::of(effect) else { continue };
            if let Some(lender) = self.view.snapshot.get(&tie.target) {
                for loan in self.from(lender, |effect| effect == Effect::Lends).found {
                    let lender = Some(lender.id.clone());
                    lent.push(Needed { target: loan.target, without, finalizer, lender, rule: loan.rule });
                }
            }
            found.push(Needed { target: tie.target, without, finalizer, lender: None, rule: tie.rule });
        }
        found.extend(lent);
        Found { found, unseen: ties.unseen }
    }

    /// The kinds that were not read, and that may hold what must go before the object or is reclaimed after it.
    pub fn unread_around(&self, object: &'a Arc<Object>) -> BTreeSet<GroupKind> {
        let mut kinds = self.referrers_awaited_by(object).unseen;
        kinds.extend(self.to(&object.id, |rule| is_need(rule) || rule.target.effect == Some(Effect::Takes)).unseen);
        kinds
    }

    /// [`References::needed_by`] the other way round: the objects whose deletion needs `target`, but for those that
    /// the target's own controller deletes in time.
    pub fn needing(&self, target: &'a Object) -> Vec<(&'a Arc<Object>, Without)> {
        let mut candidates = Vec::new();
        for tie in self.to(&target.id, is_need).found {
            if matches!(tie.rule.target.on(target), Some((Effect::Deletes, _))) {
                continue;
            }
            if tie.rule.referrer.effect == Some(Effect::Lends) {
                candidates.extend(self.to(&tie.referrer.id, is_need).found.iter().map(|user| user.referrer));
            } else {
                candidates.push(tie.referrer);
            }
        }
        let mut found = Vec::new();
        for candidate in candidates {
            if let Some(need) = self.needed_by(candidate).found.iter().find(|need| need.target == target.id) {
                found.push((candidate, need.without));
            }
        }
        found
    }
}

fn wait_of_target<'a>(rule: &Reference, target: &'a Object) -> Option<(Wait, &'a str)> {
    if rule.refuses && target.deleted.is_none() {
        return Some((Wait::Refused, ""));
    }
    let (effect, finalizer) = rule.target.on(target)?;
    Some((Wait::of(effect)?, finalizer))
}

fn is_need(rule: &Reference) -> bool {
    matches!(rule.referrer.effect, Some(Effect::Needs | Effect::Prefers | Effect::Lends))
}

/// Whether the rule can make a referrer go before its target.
pub fn puts_referrer_first(rule: &Reference) -> bool {
    rule.refuses || rule.target.effect == Some(Effect::Waits) || is_need(rule)
}
