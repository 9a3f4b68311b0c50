//! Judges the claims on an object: one owner, a conflict, or a mark that was left behind.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::claims::{self, Claim, Standing};
use super::marks;
use super::records::{Entry, Records};
use crate::model::{Object, ObjectRef, Truth};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Unowned,
    Owned,
    /// Several unrelated marks, and no inventory to say which are current.
    Unknown,
    Stale,
    /// An owner that does not have it waits for it.
    Blocked,
    /// The marks, the controller reference and the inventories do not name the same owner.
    Disputed,
    /// Several current inventories list it.
    Contested,
}

impl Verdict {
    pub fn is_conflict(self) -> bool {
        matches!(self, Verdict::Blocked | Verdict::Disputed | Verdict::Contested)
    }

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Unowned => "unowned",
            Verdict::Owned => "owned",
            Verdict::Unknown => "unknown",
            Verdict::Stale => "stale",
            Verdict::Blocked | Verdict::Disputed | Verdict::Contested => "conflict",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub id: ObjectRef,
    /// As it is before any `--with`. `None` where only inventories speak of it.
    pub object: Option<Arc<Object>>,
    pub claims: Vec<Claim>,
    /// A controller that is no installer. Operators adopt what installers made, so it is nobody's rival.
    pub controller: Option<ObjectRef>,
    pub verdict: Verdict,
}

impl Case {
    pub fn with(&self, standing: Standing) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| claim.standing == standing)
    }
}

impl Records<'_> {
    pub fn case(&self, id: &ObjectRef) -> Case {
        self.judge(id, self.view.snapshot.get(id), &self.listing(id))
    }

    /// Those that are `wanted` of every object that is held, and of any other that may exist and that several
    /// inventories list or an owner waits for.
    pub fn cases(&self, wanted: impl Fn(&Case) -> bool) -> Vec<Case> {
        self.cases_among(|_, _| true, wanted)
    }

    /// As [`Records::cases`], but quick to pass over the objects that nobody claims, which are most.
    pub fn claimed_cases(&self, wanted: impl Fn(&Case) -> bool) -> Vec<Case> {
        let keys = marks::Keys::of(self.ownership);
        let may_be_claimed = |object: &Object, listing: &[&Entry]| {
            let object: &Object = object.replaces.as_deref().unwrap_or(object);
            !listing.is_empty()
                || self.refusals.contains_key(&object.id)
                || object.owners.iter().any(|reference| self.may_stand_for_owner(&reference.kind))
                || keys.are_on(object)
        };
        self.cases_among(may_be_claimed, wanted)
    }

    fn cases_among(
        &self,
        is_candidate: impl Fn(&Object, &[&Entry]) -> bool,
        wanted: impl Fn(&Case) -> bool,
    ) -> Vec<Case> {
        let (snapshot, listings) = (self.view.snapshot, self.listings());
        let listing = |id: &ObjectRef| listings.get(id).map_or(&[][..], Vec::as_slice);
        let held = snapshot.objects().filter_map(|object| {
            let listing = listing(&object.id);
            is_candidate(object, listing).then(|| self.judge(&object.id, Some(object), listing))
        });
        let is_unseen =
            |id: &ObjectRef| snapshot.get(id).is_none() && !snapshot.covers(&id.group_kind(), &id.namespace);
        let contested = listings.iter().filter(|(_, entries)| entries.len() > 1).map(|(id, _)| *id);
        let unseen: BTreeSet<&ObjectRef> = contested.chain(self.refusals.keys()).filter(|id| is_unseen(id)).collect();
        held.chain(unseen.into_iter().map(|id| self.judge(id, None, listing(id)))).filter(wanted).collect()
    }

    fn judge(&self, id: &ObjectRef, object: Option<&Arc<Object>>, listing: &[&Entry]) -> Case {
        let object = object.map(|object| object.replaces.as_ref().unwrap_or(object));
        let mut claims = claims::gather(self, id, object.map(Arc::as_ref), listing);
        if is_shared(id, &claims) {
            claims.iter_mut().for_each(|claim| claim.standing = Standing::Shared);
        }
        let standings: Vec<Standing> = claims.iter().map(|claim| standing(claim, &claims)).collect();
        for (claim, standing) in claims.iter_mut().zip(standings) {
            claim.standing = standing;
        }
        let controller = match object.and_then(|object| object.controller()) {
            Some(reference) if !claims.iter().any(Claim::controls) => Some(self.view.owner_id(id, reference)),
            _ => None,
        };
        let verdict = if claims.is_empty() && controller.is_none() { Verdict::Unowned } else { verdict(&claims) };
        Case { id: id.clone(), object: object.cloned(), claims, controller, verdict }
    }
}

/// Whether all the claims are of one installer, whose owners may share objects of this kind.
fn is_shared(id: &ObjectRef, claims: &[Claim]) -> bool {
    let [first, _, ..] = claims else { return false };
    let installer = &first.owner.installer;
    installer.shares_kinds.iter().any(|kind| id.is(kind))
        && claims.iter().all(|each| each.owner.installer == *installer)
}

fn verdict(claims: &[Claim]) -> Verdict {
    let listers = claims.iter().filter(|claim| claim.is_exclusive() && claim.listed == Truth::True).count();
    let owners = claims.iter().filter(|claim| claim.standing == Standing::Owner).count();
    if listers > 1 {
        Verdict::Contested
    } else if claims.iter().any(|claim| claim.standing == Standing::Contender) {
        Verdict::Disputed
    } else if claims.iter().any(|claim| claim.standing == Standing::Blocked) {
        Verdict::Blocked
    } else if claims.iter().any(|claim| claim.standing == Standing::Stale) {
        Verdict::Stale
    } else if owners > 1 {
        Verdict::Unknown
    } else {
        Verdict::Owned
    }
}

fn standing(claim: &Claim, all: &[Claim]) -> Standing {
    if !claim.is_exclusive() {
        return claim.standing;
    }
    let others = || all.iter().filter(|other| other.is_exclusive() && other.owner != claim.owner);
    let contends = |one: &Claim| one.holds() || all.iter().any(|other| other.owner != one.owner && defies(one, other));
    if contends(claim) && others().any(contends) {
        Standing::Contender
    } else if claim.controls() || !claim.is_marked() {
        // Under a controller that is gone, the garbage collector is about to take the object.
        Standing::Owner
    } else if claim.exists == Truth::False || (claim.listed == Truth::False && others().any(Claim::holds)) {
        Standing::Stale
    } else {
        Standing::Owner
    }
}

/// Whether a mark contradicts another's claim, rather than being left over from before it.
fn defies(claim: &Claim, other: &Claim) -> bool {
    if !claim.is_exclusive() || !other.is_exclusive() || !has_credible_mark(claim) {
        return false;
    }
    // Within a family every write sets all the marks, so they can differ only after a half-made hand-over.
    let mut pairs = claim.owners().flat_map(|a| other.owners().map(move |b| (&a.installer, &b.installer)));
    if pairs.any(|(a, b)| a == b || a.drives_installer(b) || b.drives_installer(a)) {
        other.holds() || has_credible_mark(other)
    } else {
        other.holds() && !other.is_marked() && claim.listed != Truth::False
    }
}

fn has_credible_mark(claim: &Claim) -> bool {
    let least = if claim.owner.installer.may_be_elsewhere { Truth::True } else { Truth::Unknown };
    claim.is_marked() && claim.exists >= least
}
