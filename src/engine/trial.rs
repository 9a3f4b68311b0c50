//! Tries a plan on a copy of the snapshot, and runs the rules again.

use std::collections::HashMap;

use super::{focus, movement};
use crate::model::{FastMap, ObjectRef, kinds};
use crate::plan::{self, Plan, State, Until};
use crate::rules::{Context, Finding, Fix, Focus, Severity};

/// The severity of each finding, by fingerprint.
pub struct Severities(HashMap<String, Severity>);

impl Severities {
    pub fn of(findings: &[Finding]) -> Severities {
        Severities(findings.iter().map(|finding| (finding.fingerprint.clone(), finding.severity)).collect())
    }

    fn contains(&self, finding: &Finding) -> bool {
        self.0.contains_key(&finding.fingerprint)
    }

    /// Whether the finding is among these, and at least as grave.
    fn covers(&self, finding: &Finding) -> bool {
        self.0.get(&finding.fingerprint).is_some_and(|severity| *severity >= finding.severity)
    }
}

/// What a plan does to the findings.
pub struct Outcome {
    pub ended: Vec<Finding>,
    /// New ones, and those that became graver.
    pub caused: Vec<Finding>,
    /// What is stuck on the ended ones, and should move.
    pub expects: Vec<Until>,
}

pub fn try_plan(context: &Context, plan: &Plan) -> Outcome {
    let mut ended = super::unfiltered(context);
    after_plan(context, plan, None, |copy| {
        let mut caused = super::unfiltered(copy);
        let before = Severities::of(&ended);
        let after = Severities::of(&caused);
        ended.retain(|finding| !after.contains(finding));
        caused.retain(|finding| !before.covers(finding));
        let expects = ended.iter().flat_map(|finding| movement::expected(context, copy, finding)).collect();
        Outcome { ended, caused, expects }
    })
}

fn after_plan<T>(context: &Context, plan: &Plan, focus: Option<&Focus>, analysis: impl FnOnce(&Context) -> T) -> T {
    let copy = plan::simulate(context.view.snapshot, plan, context.view.now);
    context.view.on_copy(&copy, |view| analysis(&Context { view, focus, ..*context }))
}

/// Whether the fix ends the finding and causes no error. The fix learns what should move once it has run, and the
/// warnings that it leaves become its side effects.
pub fn passes(context: &Context, before: &Severities, finding: &Finding, fix: &mut Fix) -> bool {
    let focus = focus::of(context, finding, &fix.proposal.plan);
    let (after, expects) = after_plan(context, &fix.proposal.plan, Some(&focus), |copy| {
        (super::unfiltered(copy), movement::expected(context, copy, finding))
    });
    if Severities::of(&after).covers(finding) {
        return false;
    }
    for other in &after {
        let is_what_remains = other.fingerprint == finding.fingerprint;
        if other.severity == Severity::Info || (before.covers(other) && !is_what_remains) {
            continue;
        }
        let is_same_trouble = other.rule == finding.rule && other.severity == finding.severity;
        if was_hidden(other, finding, &fix.proposal.plan) {
            fix.proposal.side_effects.push(format!("uncovers {}: {}", other.rule, other.message));
        } else if other.severity == Severity::Error || is_same_trouble {
            return false;
        } else {
            fix.cost.side_effects += 1;
            fix.proposal.side_effects.push(format!("leaves a {} warning: {}", other.rule, other.message));
        }
    }
    add_expectations(&mut fix.proposal.plan, expects);
    true
}

fn add_expectations(plan: &mut Plan, expects: Vec<Until>) {
    let mut known: FastMap<ObjectRef, Vec<State>> = FastMap::default();
    for until in std::mem::take(&mut plan.expects).into_iter().chain(expects) {
        let states = known.entry(until.object.clone()).or_default();
        if !states.contains(&until.state) {
            states.push(until.state.clone());
            plan.expects.push(until);
        }
    }
}

/// Whether `new` is a victim's own trouble, which was there all along behind the cause that the plan ends.
fn was_hidden(new: &Finding, ended: &Finding, plan: &Plan) -> bool {
    let is_victim = |id: &ObjectRef| {
        ended.affected.contains(id) || (id.is(&kinds::SERVICE) && plan.invalidates_status.contains(id))
    };
    new.rule != ended.rule && new.objects.iter().any(is_victim)
}
