//! Which fixes go together in the next round. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::facts;
use crate::engine;
use crate::model::{ObjectRef, Snapshot, kinds};
use crate::plan::patch::{Guard, Patch};
use crate::plan::{self, Action, Plan, Proposal, Step};
use crate::rules::{Context, Finding, Fix, Severity};

/// Fixes may uncover further errors, but not for ever.
pub const MAX_ROUNDS: usize = 25;

pub enum Goal {
    /// Each error's best unattended fix.
    Errors { namespace: Option<String> },
    /// The chosen fix, by the finding's fingerprint. Only its id counts, since its plan is made anew.
    Chosen(BTreeMap<String, Fix>),
}

/// A finding, and the fix that it gets.
#[derive(Clone)]
pub struct Remedy {
    pub finding: Finding,
    pub fix: Fix,
}

impl Goal {
    pub fn covers(&self, finding: &Finding) -> bool {
        match self {
            Goal::Errors { namespace } => {
                finding.severity == Severity::Error && namespace.as_ref().is_none_or(|each| finding.touches(each))
            }
            Goal::Chosen(fixes) => fixes.contains_key(&finding.fingerprint),
        }
    }

    pub fn remedy(&self, finding: &Finding) -> Option<Remedy> {
        if !self.covers(finding) {
            return None;
        }
        let fix = finding.fixes.iter().find(|fix| match self {
            Goal::Errors { .. } => fix.unattended,
            Goal::Chosen(fixes) => fixes.get(&finding.fingerprint).is_some_and(|chosen| chosen.id == fix.id),
        });
        fix.map(|fix| Remedy { finding: finding.clone(), fix: fix.clone() })
    }
}

impl Remedy {
    pub fn proposal(&self) -> Proposal {
        let mut proposal = self.fix.proposal.clone();
        if !self.fix.cures {
            proposal.note(["this is first aid: the cause stays, and so may the finding".to_owned()]);
        }
        proposal
    }

    pub fn is_for(&self, finding: &Finding) -> bool {
        self.finding.fingerprint == finding.fingerprint
    }
}

/// Those of the remedies that need no new look at the cluster in between; the first is always among them. Each has
/// passed its trial alone, so one more trial shows whether they also pass together.
pub fn batch(context: &Context, remedies: &[Remedy]) -> Vec<Remedy> {
    let (mut batch, mut copy) = (Vec::new(), context.view.snapshot.clone());
    let (mut causes, mut written) = (BTreeSet::<&ObjectRef>::new(), BTreeSet::<&ObjectRef>::new());
    for remedy in remedies {
        let steps = &remedy.fix.proposal.plan.steps;
        let fits = |step: &Step| !written.contains(&step.target) || still_applies(&copy, step);
        // A cause that two findings share may be ended by the fix for either.
        if remedy.finding.objects.iter().any(|object| causes.contains(object)) || !steps.iter().all(fits) {
            continue;
        }
        causes.extend(remedy.finding.objects.iter().filter(|object| !is_shared_freely(object)));
        written.extend(steps.iter().map(|step| &step.target));
        copy = plan::simulate(&copy, &remedy.fix.proposal.plan, context.view.now);
        let mut remedy = remedy.clone();
        let facts = facts::of(context.view, &remedy.finding, &remedy.fix.proposal.plan);
        remedy.fix.proposal.plan.rests_on.extend(facts);
        batch.push(remedy);
    }
    while batch.len() > 1 && !pass_together(context, &batch) {
        batch.truncate(batch.len() / 2);
    }
    batch
}

/// One configuration can hold the webhooks of any number of unrelated findings.
fn is_shared_freely(object: &ObjectRef) -> bool {
    object.is(&kinds::MUTATING_WEBHOOKS) || object.is(&kinds::VALIDATING_WEBHOOKS)
}

fn still_applies(copy: &Snapshot, step: &Step) -> bool {
    match &step.action {
        Action::Edit(edit) | Action::Open(edit) => {
            copy.get(&step.target).is_some_and(|object| Patch::new(&object.to_json(), edit, Guard::Names).is_ok())
        }
        Action::Create(_) | Action::Delete => false,
        _ => true,
    }
}

fn pass_together(context: &Context, batch: &[Remedy]) -> bool {
    let plans = || batch.iter().map(|remedy| &remedy.fix.proposal.plan);
    let whole = Plan {
        invalidates_status: plans().flat_map(|plan| plan.invalidates_status.clone()).collect(),
        ..Plan::of(plans().flat_map(|plan| plan.steps.clone()))
    };
    let was_hidden = |new: &Finding| {
        let mut others = batch.iter().map(|remedy| &remedy.finding).filter(|old| old.rule != new.rule);
        others.any(|old| new.objects.iter().any(|object| old.affected.contains(object)))
    };
    engine::try_plan(context, &whole).caused.iter().all(|new| new.severity < Severity::Error || was_hidden(new))
}

/// Every round, each on a copy of what the last one left: the remedies in their order, and the findings that remain
/// without one.
pub fn plan_offline(context: &Context, goal: &Goal, findings: &[Finding]) -> (Vec<Remedy>, Vec<Finding>) {
    let (mut copy, mut findings, mut all) = (context.view.snapshot.clone(), findings.to_vec(), Vec::<Remedy>::new());
    let is_open = |all: &[Remedy], finding: &Finding| goal.covers(finding) && !all.iter().any(|it| it.is_for(finding));
    for round in 0..MAX_ROUNDS {
        let next = context.view.on_copy(&copy, |view| {
            let imagined = Context { view, ..*context };
            if round > 0 {
                findings = engine::check_where(&imagined, usize::MAX, |finding| is_open(&all, finding));
            }
            batch(&imagined, &findings.iter().filter_map(|finding| goal.remedy(finding)).collect::<Vec<_>>())
        });
        if next.is_empty() {
            break;
        }
        copy =
            next.iter().fold(copy, |copy, remedy| plan::simulate(&copy, &remedy.fix.proposal.plan, context.view.now));
        all.extend(next);
    }
    findings.retain(|finding| is_open(&all, finding));
    (all, findings)
}
