//! `ownership-blocked`.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::{Words, objects_line, remark, troubled};
use crate::model::prose::{kubectl, listing};
use crate::model::{ObjectRef, Truth, View};
use crate::ownership::{Case, Claim, Owner, Records, Standing, adoption};
use crate::packs::Packs;
use crate::rules::{Context, Finding, Fix, Rule, Severity};

pub const RULE: Rule =
    Rule { name: "ownership-blocked", manual: include_str!("../../../docs/rules/ownership-blocked.md"), check };

/// What keeps an object from the owner that waits for it. Each has its own way out.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holder<'a> {
    Owner(&'a Owner),
    /// A controller that is no installer.
    Controller(&'a ObjectRef),
    /// The marks of an owner that is gone, or has let go.
    Stale(&'a Owner),
    Nobody,
    /// The object was not read.
    Unseen,
}

/// One owner's wait for objects that are held alike.
struct Block<'a> {
    waiter: &'a Owner,
    holder: Holder<'a>,
    cases: Vec<&'a Case>,
}

fn check(context: &Context) -> Vec<Finding> {
    let troubled = troubled(context);
    let records = LazyCell::new(|| Records::read(context.view, &context.packs.ownership));
    let mut groups: BTreeMap<(&Owner, Holder), Vec<&Case>> = BTreeMap::new();
    for case in &troubled.0 {
        for claim in case.with(Standing::Blocked) {
            groups.entry((&claim.owner, holder(case))).or_default().push(case);
        }
    }
    let mut findings = Vec::new();
    for ((waiter, holder), cases) in groups {
        let block = Block { waiter, holder, cases };
        let Some(mut finding) = block.describe() else { continue };
        if context.wants_fixes {
            finding.fixes.extend(block.hand_over(&records));
        }
        findings.push(finding);
    }
    findings
}

/// Whether a snapshot was saved without the field in which some owner would say that it is blocked.
pub fn lacks_progress(view: &View, packs: &Packs) -> bool {
    packs.ownership.installers.iter().any(|installer| match (&installer.kind, &installer.progress) {
        (Some(kind), Some(progress)) => {
            view.snapshot.list(kind, "").any(|owner| progress.message.read(owner).is_none())
        }
        _ => false,
    })
}

fn holder(case: &Case) -> Holder<'_> {
    let has_it = |claim: &&Claim| claim.is_exclusive() || (claim.standing == Standing::Shared && claim.holds());
    let first = case
        .claims
        .iter()
        .filter(has_it)
        .max_by_key(|claim| (claim.standing != Standing::Stale, claim.controls(), claim.is_marked()));
    match (first, &case.controller) {
        (Some(claim), _) if claim.standing != Standing::Stale => Holder::Owner(&claim.owner),
        (_, Some(controller)) => Holder::Controller(controller),
        (Some(claim), None) => Holder::Stale(&claim.owner),
        (None, None) if case.object.is_some() => Holder::Nobody,
        (None, None) => Holder::Unseen,
    }
}

impl Block<'_> {
    fn describe(&self) -> Option<Finding> {
        let objects: Vec<ObjectRef> = self.cases.iter().map(|case| case.id.clone()).collect();
        let (Words { subject, is, it, this }, waiter) = (Words::of(&objects), self.waiter);
        let own = self.claim_of(waiter)?;
        let state = match self.holder {
            Holder::Owner(owner) => format!("owned by {owner}"),
            Holder::Controller(controller) => format!("controlled by {controller}"),
            Holder::Stale(owner) => format!("still marked for {owner}"),
            Holder::Nobody if own.is_marked() => "labelled for it, which is not enough".to_owned(),
            Holder::Nobody => "there already, without an owner".to_owned(),
            Holder::Unseen => "not its own".to_owned(),
        };
        let stays = |case: &&Case| case.object.as_ref().is_some_and(|object| object.deleted.is_none());
        let is_certain = self.cases.iter().any(stays);
        let message = format!("{waiter} is blocked by {subject}, which {is} {state}");
        let cause = format!("{} {}", waiter.handle(), objects.first()?);
        let mut finding = Finding::new(&RULE, cause, Severity::error_if(is_certain), message);

        finding.details.extend(objects_line(&objects));
        finding.details.push(match self.waiters_claims().find_map(Claim::complaint) {
            Some(complaint) => format!("It tries again for ever, and reports: {complaint}"),
            None => format!("{}; it takes only what it controls already", own.grounds()),
        });
        if let Holder::Owner(owner) = self.holder {
            let claim = self.claim_of(owner)?;
            let effect = claim.effects(it).into_iter().next().filter(|_| claim.holds());
            finding.details.push(claim.grounds() + &effect.map(|effect| format!("; {effect}")).unwrap_or_default());
        }
        if self.holder == Holder::Unseen {
            finding
                .details
                .push(format!("Assumes that {subject}, which {is} not among what was read, {is} still there."));
        } else if !is_certain {
            finding.details.push(format!("Assumes that the deletion of {subject}, which has begun, does not end."));
        }
        finding.advice = self.ways_out(own, this);
        finding.affected.extend(waiter.id());
        finding.objects = objects;
        Some(finding)
    }

    fn waiters_claims(&self) -> impl Iterator<Item = &Claim> {
        self.cases.iter().flat_map(|case| &case.claims).filter(|claim| claim.owner == *self.waiter)
    }

    fn claim_of(&self, owner: &Owner) -> Option<&Claim> {
        self.cases.first()?.claims.iter().find(|claim| claim.owner == *owner)
    }

    /// Whether only its marks are left, which a transfer rewrites.
    fn has_let_go(&self, owner: &Owner) -> bool {
        let mut claims = self.cases.iter().flat_map(|case| &case.claims).filter(|claim| claim.owner == *owner);
        owner.installer.hand_over && claims.all(|claim| claim.listed == Truth::False && !claim.holds())
    }

    fn ways_out(&self, own: &Claim, this: &str) -> Vec<String> {
        let (waiter, short) = (self.waiter, self.waiter.short());
        let mut advice = Vec::new();
        match self.holder {
            Holder::Owner(owner) if self.has_let_go(owner) => {
                advice.extend(self.commands("transfer").map(|command| format!("Hand over: {command}")));
            }
            Holder::Owner(owner) => {
                let way = self.claim_of(owner).and_then(|claim| claim.let_go(this));
                let way = way.map(|way| format!(": {way}")).unwrap_or_default();
                advice.push(format!("If {short} is to have {this}, first make {} let go{way}", owner.short()));
                let (verb, lead) = if owner.installer.hand_over {
                    ("transfer", "Then hand over")
                } else {
                    ("claim", "Then remove any marks that it has left, and hand over")
                };
                advice.extend(self.commands(verb).map(|command| format!("{lead}: {command}")));
            }
            Holder::Controller(controller) => {
                advice.push(format!("If {short} is to have {this}, first make {controller} let go"));
                advice.extend(self.commands("claim").map(|command| format!("Then hand over: {command}")));
            }
            Holder::Stale(_) => advice.extend(self.commands("transfer").map(|command| format!("Hand over: {command}"))),
            Holder::Nobody => advice.extend(self.commands("claim").map(|command| format!("Hand over: {command}"))),
            Holder::Unseen => advice.extend(
                self.cases
                    .first()
                    .map(|case| format!("See whose it is: {}", kubectl("extguard owners show", &case.id, &[]))),
            ),
        }
        if own.references().next().is_none() && waiter.id().is_some() {
            advice.push(format!("Otherwise delete {short}. What it has installed goes with it, but not {this}."));
        }
        // Whoever gives up on the object would reach for the same upgrade that can delete it.
        if self.holder != Holder::Nobody && own.layers.iter().any(|layer| !layer.listed_in.is_empty()) {
            advice.extend(own.effects_unreferenced(this).first().map(|effect| format!("Take care: {effect}.")));
        }
        advice
    }

    /// One command for the objects of each namespace.
    fn commands(&self, verb: &str) -> impl Iterator<Item = String> {
        let mut by_namespace: BTreeMap<&str, Vec<&ObjectRef>> = BTreeMap::new();
        for case in &self.cases {
            by_namespace.entry(&case.id.namespace).or_default().push(&case.id);
        }
        let mut commands = Vec::new();
        for objects in by_namespace.values() {
            let Some((first, others)) = objects.split_first() else { continue };
            let mut words: Vec<String> = others.iter().map(|id| id.type_and_name()).collect();
            words.extend(["--to".to_owned(), self.waiter.handle()]);
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            commands.push(kubectl(&format!("extguard owners {verb}"), first, &words));
        }
        commands.into_iter()
    }

    /// Only where nobody loses the objects by it. To take them from a live owner is for `owners transfer`.
    fn hand_over(&self, records: &Records) -> Option<Fix> {
        if !matches!(self.holder, Holder::Stale(_) | Holder::Nobody) || !self.waiter.installer.hand_over {
            return None;
        }
        let objects = listing(self.cases.iter().map(|case| &case.id), 2);
        let summary = format!("Hand {objects} to {}", self.waiter);
        let leaves = |claim: &Claim| {
            let is_left_over =
                claim.standing == Standing::Stale || (claim.standing == Standing::Blocked && claim.is_marked());
            is_left_over && claim.owner != *self.waiter
        };
        let mut fix = remark(records, &self.cases, leaves, Some(self.waiter), summary)?;
        fix.proposal.plan.steps.extend(adoption::wake_owner(records, self.waiter));
        fix.proposal.plan.expects.extend(self.waiters_claims().find_map(adoption::end_of_complaint));
        Some(fix.noting(adoption::consequence(self.waiter)))
    }
}
