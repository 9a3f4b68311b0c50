//! Tries a plan on a copy of the snapshot.

use std::collections::HashMap;

use super::unattended::Judge;
use super::{bypass_broken_admission, movement};
use crate::model::prose::listing;
use crate::model::{ObjectRef, View, kinds};
use crate::ownership;
use crate::plan::secrecy::account_for_unsaved;
use crate::plan::{self, Action, Change, FieldPath, Plan, Safety, Segment, Step, Until};
use crate::rules::{Context, Finding, Fix, FixKind, Focus, Severity};

/// More choices than this help nobody at 3 a.m.
const MAX_FIXES: usize = 8;

/// The severity of each finding before a plan, by fingerprint.
pub struct Before(HashMap<String, Severity>);

impl Before {
    pub fn of(findings: &[Finding]) -> Before {
        Before(findings.iter().map(|finding| (finding.fingerprint.clone(), finding.severity)).collect())
    }

    fn is_new(&self, finding: &Finding) -> bool {
        self.0.get(&finding.fingerprint) < Some(&finding.severity)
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
    on_copy(context, plan, None, |copy| {
        let mut caused = super::unfiltered(copy);
        let (before, after) = (Before::of(&ended), Before::of(&caused));
        ended.retain(|finding| !after.0.contains_key(&finding.fingerprint));
        caused.retain(|finding| before.is_new(finding));
        let expects = ended.iter().flat_map(|finding| movement::expected(context, copy, finding)).collect();
        Outcome { ended, caused, expects }
    })
}

fn on_copy<T>(context: &Context, plan: &Plan, focus: Option<&Focus>, analysis: impl FnOnce(&Context) -> T) -> T {
    let copy = plan::simulate(context.view.snapshot, plan, context.view.now);
    let view = View::new(&copy, context.view.now);
    let result = analysis(&Context { view: &view, focus, ..*context });
    view.into_needs().into_iter().for_each(|need| context.view.need(need));
    result
}

/// Gives the finding those of the candidates that work, the best first.
pub fn keep_working_fixes(context: &Context, before: &Before, finding: &mut Finding, candidates: Vec<Fix>) {
    let judge = Judge::new(context, finding);
    let mut fixes = Vec::new();
    let mut advice = Vec::new();
    for mut fix in candidates {
        if fix.cures && !passes(context, before, finding, &mut fix) {
            continue;
        }
        let cleared = match bypass_broken_admission(context.view, &fix.plan) {
            Ok(cleared) => cleared,
            Err(denial) => {
                advice.push(format!("Not possible as things stand: {}, since {denial}", fix.summary));
                continue;
            }
        };
        fix.cost.side_effects += cleared.notes.len();
        fix.side_effects.extend(cleared.notes);
        fix.plan = cleared.plan;
        account_for_unsaved(context.view.snapshot, &fix.plan, &mut fix.safety, &mut fix.side_effects);
        // That kind removes the very marks that name an installer.
        if fix.id.kind != FixKind::RewriteMarks {
            name_keepers(context, &mut fix);
        }
        name_released_deletions(context, finding, &mut fix);
        let verdict = judge.allows(&fix);
        fix.unattended = verdict.is_ok();
        fix.needs_decision = verdict.err().map(|objection| objection.to_string());
        fixes.push(fix);
    }
    fixes.sort_by_key(|fix| (fix.safety == Safety::Irreversible, fix.cost));
    fixes.truncate(MAX_FIXES);
    finding.fixes = fixes;
    finding.advice.extend(advice);
}

/// `undo` puts back what a reversible fix wrote, but not the objects whose deletion the fault was holding up.
fn name_released_deletions(context: &Context, finding: &Finding, fix: &mut Fix) {
    let snapshot = context.view.snapshot;
    let held = finding.affected.iter().filter(|id| snapshot.get(id).is_some_and(|object| object.deleted.is_some()));
    let held = listing(held, 3);
    if fix.safety == Safety::Reversible && !held.is_empty() {
        fix.side_effects.push(format!("the deletion of {held} goes on, and undo does not bring back what goes"));
    }
}

/// Whether the fix ends the finding and causes no error. Warnings that it leaves become side effects.
fn passes(context: &Context, before: &Before, finding: &Finding, fix: &mut Fix) -> bool {
    let (after, expects) = on_copy(context, &fix.plan, Some(&focus(context, finding, &fix.plan)), |copy| {
        (super::unfiltered(copy), movement::expected(context, copy, finding))
    });
    let more: Vec<Until> = expects.into_iter().filter(|until| !fix.plan.expects.contains(until)).collect();
    fix.plan.expects.extend(more);
    if after.iter().any(|each| each.fingerprint == finding.fingerprint && each.severity >= finding.severity) {
        return false;
    }
    for new in after.iter().filter(|each| each.severity > Severity::Info) {
        // A victim's own trouble was there all along, hidden behind this cause.
        let is_victim = |id: &ObjectRef| {
            finding.affected.contains(id) || (id.is(&kinds::SERVICE) && fix.plan.invalidates_status.contains(id))
        };
        let uncovered = new.rule != finding.rule && new.objects.iter().any(is_victim);
        if new.fingerprint != finding.fingerprint && !before.is_new(new) {
            continue;
        } else if uncovered {
            fix.side_effects.push(format!("uncovers {}: {}", new.rule, new.message));
        } else if new.severity == Severity::Error || (new.rule == finding.rule && new.severity == finding.severity) {
            return false;
        } else {
            fix.cost.side_effects += 1;
            fix.side_effects.push(format!("leaves a {} warning: {}", new.rule, new.message));
        }
    }
    true
}

fn focus(context: &Context, finding: &Finding, plan: &Plan) -> Focus {
    let targets = || plan.steps.iter().map(|step| &step.target);
    // One webhook can have every workload for a victim, but those that still run have nothing to show in a trial.
    let victims = finding.affected.iter().filter(|id| !movement::still_runs(context, finding, id));
    Focus {
        objects: targets().chain(&finding.objects).chain(victims).cloned().collect(),
        namespaces: targets().filter(|id| id.is(&kinds::NAMESPACE)).map(|id| id.name.clone()).collect(),
        widens_admission: plan.steps.iter().any(may_widen_admission),
    }
}

fn may_widen_admission(step: &Step) -> bool {
    step.target.group == kinds::POLICY.group
        && match &step.action {
            Action::Create(_) => true,
            Action::Edit(edit) => !edit.changes.iter().all(refuses_no_more),
            _ => false,
        }
}

/// Removing a part, adding a filter, failing open, or calling another backend holds up no request that passed before.
fn refuses_no_more(change: &Change) -> bool {
    let is_in = |key: &str| change.path.0.iter().any(|each| matches!(each, Segment::Key(name) if name == key));
    change.after.as_ref().is_none_or(|value| {
        ["matchConditions", "matchExpressions", "timeoutSeconds", "clientConfig"].into_iter().any(is_in)
            || (is_in("failurePolicy") && value == "Ignore")
            || (is_in("parameterNotFoundAction") && value == "Allow")
    })
}

/// Says who may put a change back, and what to change in their source.
fn name_keepers(context: &Context, fix: &mut Fix) {
    for step in &fix.plan.steps {
        // Marks that are taken off are no part of anyone's source.
        let takes_a_mark_off =
            |change: &Change| change.after.is_none() && change.path.0.starts_with(&FieldPath::of("metadata").0);
        let is_lasting = |change: &Change| change.before != change.after && !takes_a_mark_off(change);
        let lasting = match &step.action {
            Action::Edit(edit) => !edit.status && edit.changes.iter().any(is_lasting),
            action => *action == Action::Delete,
        };
        let object = context.view.snapshot.get(&step.target).filter(|object| lasting && object.deleted.is_none());
        let Some(installer) = object.and_then(|object| ownership::managed_by(context.view, context.packs, object))
        else {
            continue;
        };
        let note = format!("{installer} manages {} and may put this back: change it there too", step.target);
        if !fix.side_effects.contains(&note) {
            fix.side_effects.push(note);
        }
        fix.cost.fleeting = true;
        fix.source_patches.extend(object.map(|object| plan::source_patch(object, step, &installer)));
    }
}
