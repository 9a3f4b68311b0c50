//! Turns the candidates of a rule into the fixes that are offered: tried, completed, judged and ranked.

use super::trial::{self, Severities};
use super::unattended::Judge;
use super::{bypass_broken_admission, lasting, movement};
use crate::model::Location;
use crate::model::prose::listing;
use crate::ownership;
use crate::plan::secrecy::account_for_unsaved;
use crate::plan::{self, Action, Change, FieldPath, Proposal, Safety, Step};
use crate::rules::{Context, Finding, Fix, FixKind};

/// More choices than this help nobody at 3 a.m.
const MAX_FIXES: usize = 8;

/// Gives the finding those of the candidates that work, the best first.
pub fn keep_working_fixes(context: &Context, before: &Severities, finding: &mut Finding, candidates: Vec<Fix>) {
    let judge = Judge::new(context, finding);
    let stay_down = listing(movement::down_for_other_reasons(context, finding), 3);
    let mut fixes = Vec::new();
    let mut advice = Vec::new();
    for mut fix in candidates {
        if fix.cures && !trial::passes(context, before, finding, &mut fix) {
            continue;
        }
        if let Err(denial) = open_the_way(context, &mut fix) {
            advice.push(format!("Not possible as things stand: {}, since {denial}", fix.proposal.summary));
            continue;
        }
        let Proposal { plan, safety, side_effects, .. } = &mut fix.proposal;
        plan.look_up_wakes(&context.packs.deletion);
        account_for_unsaved(context.view.snapshot, plan, safety, side_effects);
        lasting::judge(context, &mut fix);
        // That kind removes the very marks that name an installer.
        if fix.id.kind != FixKind::RewriteMarks {
            name_installers(context, &mut fix);
        }
        name_released_deletions(context, finding, &mut fix);
        if !stay_down.is_empty() {
            fix.proposal.note([format!("it does not bring back {stay_down}, for another reason that `why` gives")]);
        }

        let verdict = judge.allows(&fix);
        fix.unattended = verdict.is_ok();
        fix.needs_decision = verdict.err().map(|objection| objection.to_string());
        fixes.push(fix);
    }
    fixes.sort_by_key(|fix| (fix.proposal.safety == Safety::Irreversible, fix.cost));
    fixes.truncate(MAX_FIXES);
    advice.extend(lasting::advice(&fixes));
    finding.fixes = fixes;
    finding.advice.extend(advice);
}

fn open_the_way(context: &Context, fix: &mut Fix) -> Result<(), String> {
    let cleared = bypass_broken_admission(context.view, &fix.proposal.plan)?;
    fix.cost.side_effects += cleared.notes.len();
    fix.proposal.side_effects.extend(cleared.notes);
    fix.proposal.plan = cleared.plan;
    Ok(())
}

/// Says who may put a change back, and what to change in their source.
fn name_installers(context: &Context, fix: &mut Fix) {
    for step in &fix.proposal.plan.steps {
        let Some(object) = context.view.snapshot.get(&step.target) else { continue };
        let is_put_back = fix.put_back.iter().any(|each| each.object == step.target);
        if object.deleted.is_some() || is_put_back || !departs_from_source(step) {
            continue;
        }
        // A manifest is its own source, while a dump only shows what some source has led to.
        let manifest = object.location.as_ref().filter(|_| !object.from_server);
        if let Some(Location { file, line }) = manifest {
            fix.proposal.source_patches.push(plan::source_patch(object, step, &format!("{file}:{line}")));
        }
        let Some(installer) = ownership::managed_by(context.view, context.packs, object) else { continue };
        let note = format!("{installer} manages {} and may put this back: change it there too", step.target);
        if !fix.proposal.side_effects.contains(&note) {
            fix.proposal.side_effects.push(note);
        }
        fix.cost.fleeting = true;
        if manifest.is_none() {
            fix.proposal.source_patches.push(plan::source_patch(object, step, &installer));
        }
    }
}

/// Whether the step leaves the object other than its installer wants it.
fn departs_from_source(step: &Step) -> bool {
    match &step.action {
        Action::Edit(edit) => !edit.status && edit.changes.iter().any(changes_source),
        action => *action == Action::Delete,
    }
}

fn changes_source(change: &Change) -> bool {
    // Finalizers and marks that are taken off were never part of anyone's source.
    let removes_metadata = change.after.is_none() && change.path.0.starts_with(&FieldPath::of("metadata").0);
    change.before != change.after && !removes_metadata
}

/// `undo` puts back what a reversible fix wrote, but not the objects whose deletion the fault was holding up.
fn name_released_deletions(context: &Context, finding: &Finding, fix: &mut Fix) {
    let snapshot = context.view.snapshot;
    let held = finding.affected.iter().filter(|id| snapshot.get(id).is_some_and(|object| object.deleted.is_some()));
    let held = listing(held, 3);
    if fix.proposal.safety == Safety::Reversible && !held.is_empty() {
        fix.proposal
            .side_effects
            .push(format!("the deletion of {held} goes on, and undo does not bring back what goes"));
    }
}
