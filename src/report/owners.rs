//! Who claims objects, and on what evidence.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::{Catalog, Depth, Gap, LabelSelector, ObjectRef, Presence, Truth, View};
use crate::ownership::{Case, Claim, Evidence, Handle, Owner, Records, Standing, Verdict};
use crate::packs::Packs;

/// Which objects to list. The default is all that an installer or an operator claims.
#[derive(Debug, Default)]
pub struct Selection {
    /// `None` for every namespace, and for the objects that are in none.
    pub namespace: Option<String>,
    pub owner: Option<Handle>,
    pub labels: Option<LabelSelector>,
    pub only_conflicts: bool,
    /// Whether to list what Kubernetes makes for other objects too, such as pods.
    pub with_derived: bool,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub objects: Vec<Claimed>,
    pub gaps: BTreeSet<Gap>,
    /// The one namespace that is listed.
    #[serde(skip)]
    pub namespace: Option<String>,
    /// How many more objects would be listed without that limit.
    #[serde(skip)]
    pub elsewhere: usize,
}

impl Listing {
    pub fn of(view: &View, packs: &Packs, selection: &Selection) -> Listing {
        let builtin = Catalog::builtin();
        let wanted = Records::read(view, &packs.ownership).cases(|case| selection.wants(case, &builtin));
        let (mut here, elsewhere): (Vec<Case>, Vec<Case>) =
            wanted.into_iter().partition(|case| selection.is_here(case));
        here.sort_by(|a, b| (&a.id.namespace, &a.id.kind, &a.id).cmp(&(&b.id.namespace, &b.id.kind, &b.id)));
        Listing {
            objects: here.iter().map(Claimed::of).collect(),
            gaps: view.snapshot.coverage.gaps.clone(),
            namespace: selection.namespace.clone(),
            elsewhere: elsewhere.len(),
        }
    }
}

impl Selection {
    fn wants(&self, case: &Case, builtin: &Catalog) -> bool {
        if case.verdict == Verdict::Unowned || (self.only_conflicts && !case.verdict.is_conflict()) {
            return false;
        }
        if let Some(selector) = &self.labels
            && !case.object.as_ref().is_some_and(|object| selector.matches(&object.labels))
        {
            return false;
        }
        match &self.owner {
            Some(owner) if owner.controls(case) => true,
            Some(owner) if !owner.claims(case) => false,
            _ => self.with_derived || !is_derived(case, builtin),
        }
    }

    /// An object without a namespace is listed with its owner.
    fn is_here(&self, case: &Case) -> bool {
        let Some(namespace) = self.namespace.as_deref() else { return true };
        if *case.id.home() == namespace {
            return true;
        }
        let mut owners = case.claims.iter().flat_map(Claim::owners);
        case.id.namespace.is_empty() && (self.owner.is_some() || owners.any(|owner| owner.namespace == namespace))
    }
}

fn is_derived(case: &Case, builtin: &Catalog) -> bool {
    case.claims.iter().all(|claim| claim.standing == Standing::Inherited)
        && case.controller.as_ref().is_none_or(|id| builtin.get(&id.group_kind()).is_some())
}

/// The claims on one object that was asked about.
#[derive(Debug, Serialize)]
pub struct Ownership {
    #[serde(flatten)]
    pub claimed: Claimed,
    pub gaps: BTreeSet<Gap>,
    /// Unless it is true, only inventories speak of the object.
    #[serde(skip)]
    pub exists: Truth,
}

impl Ownership {
    pub fn of(view: &View, packs: &Packs, id: &ObjectRef) -> Ownership {
        let exists = match view.find(id, Depth::Metadata) {
            Presence::Found(_) => Truth::True,
            Presence::Absent => Truth::False,
            Presence::Unknown => Truth::Unknown,
        };
        let case = Records::read(view, &packs.ownership).case(id);
        Ownership { claimed: Claimed::of(&case), gaps: view.snapshot.coverage.gaps.clone(), exists }
    }
}

#[derive(Debug, Serialize)]
pub struct Claimed {
    pub object: ObjectRef,
    pub verdict: Verdict,
    pub claims: Vec<Claimant>,
    /// A controller that is no installer.
    pub controller: Option<ObjectRef>,
}

#[derive(Debug, Serialize)]
pub struct Claimant {
    pub owner: Owner,
    /// The owners that it works through, such as the Helm release of a Flux HelmRelease.
    pub through: Vec<Owner>,
    pub standing: Standing,
    pub exists: Option<bool>,
    /// Whether its inventory lists the object.
    pub listed: Option<bool>,
    pub evidence: Vec<Evidence>,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
    /// What it will do to an object that it contends for, the worst first.
    #[serde(skip)]
    pub effects: Vec<String>,
}

/// What weakens a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    MarkWasCopied,
    OwnerGone,
    OwnerUnseen,
    NotListed,
    InventoryUnseen,
    NotMarked,
}

impl Claimed {
    pub fn of(case: &Case) -> Claimed {
        Claimed {
            object: case.id.clone(),
            verdict: case.verdict,
            claims: case.claims.iter().map(|claim| Claimant::of(case, claim)).collect(),
            controller: case.controller.clone(),
        }
    }
}

impl Claimant {
    fn of(case: &Case, claim: &Claim) -> Claimant {
        let is_contending = claim.standing == Standing::Contender && claim.holds();
        Claimant {
            owner: claim.owner.clone(),
            through: claim.owners().skip(1).cloned().collect(),
            standing: claim.standing,
            exists: if_known(claim.exists),
            listed: if_known(claim.listed),
            evidence: case.evidence(claim),
            doubt: doubt(claim),
            effects: if is_contending { claim.effects("it") } else { Vec::new() },
        }
    }
}

fn if_known(truth: Truth) -> Option<bool> {
    (truth != Truth::Unknown).then_some(truth == Truth::True)
}

fn doubt(claim: &Claim) -> Option<Doubt> {
    match (claim.standing, claim.exists, claim.listed) {
        (Standing::Inherited, ..) => Some(Doubt::MarkWasCopied),
        (Standing::Shared | Standing::Blocked, ..) => None,
        (_, Truth::False, _) => Some(Doubt::OwnerGone),
        (_, Truth::Unknown, _) => Some(Doubt::OwnerUnseen),
        // Such an installer keeps no inventory.
        _ if claim.owner.installer.prunes_by_mark => None,
        (_, _, Truth::False) => Some(Doubt::NotListed),
        (_, _, Truth::Unknown) => Some(Doubt::InventoryUnseen),
        (_, _, Truth::True) if !claim.is_marked() => Some(Doubt::NotMarked),
        (_, _, Truth::True) => None,
    }
}
