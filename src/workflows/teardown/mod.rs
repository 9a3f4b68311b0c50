//! Deletes objects in an order that finishes. It has no undo; if it stops, the same request resumes it.
//!
//! [`plan`] gives a [`Teardown`] and writes nothing. The caller shows that, and hands it to [`carry_out`], which asks
//! for consent and deletes no more than the teardown shows.

mod preflight;
mod waves;

use super::{Answer, Error, Event, Mode, Outcome, Question, Run, drive};
use crate::apply;
use crate::model::prose::{count, listing};
use crate::model::{ObjectRef, Snapshot, View};
use crate::ownership::Owner;
use crate::packs::deletion::Uninstaller;
use crate::plan::Plan;
use crate::rules::{Context, Options};
use crate::waits::Explanation;
use crate::waits::deletion::{Departure, Refusal, ReleaseError, Teardown, TeardownRequest};
use waves::Waves;

pub struct Report {
    pub outcome: Outcome,
    /// `None` if no wave was due: the teardown was refused, declined, empty or a dry run.
    pub ending: Option<Ending>,
    /// The cluster as it was last read.
    pub snapshot: Snapshot,
}

pub enum Ending {
    AllGone,
    /// All was deleted, and these are back.
    MadeAgain(Vec<ObjectRef>),
    /// Waves are numbered from 1.
    Stopped {
        wave: usize,
        untouched_waves: usize,
        halt: Halt,
    },
}

/// Why a teardown stopped before its end.
pub enum Halt {
    Changed(Vec<Departure>),
    /// The wave is stuck, or nothing of it has gone for too long. `explanation` is of the worst of what is `left`.
    Held {
        explanation: Box<Explanation>,
        left: Vec<ObjectRef>,
    },
    /// An [`Event::Failed`] has said why, or the user has interrupted it.
    Failed,
}

/// Where the mode sends requests, the server is asked too whether it would let the last waves through.
pub async fn plan(
    run: &Run<'_>,
    snapshot: &mut Snapshot,
    options: &Options,
    request: &TeardownRequest,
) -> Result<Teardown, Error> {
    let named = request.objects.iter().chain(request.manifests.iter().map(|manifest| &manifest.id));
    describe(run, format!("Delete {}", listing(named, 2)));
    let teardown = analyse(run, snapshot, options, request).await;
    check(run, snapshot, teardown, request).await
}

/// As [`plan`], for what must go before `release` is uninstalled. `flags` is a request without objects.
pub async fn plan_before_uninstall(
    run: &Run<'_>,
    snapshot: &mut Snapshot,
    options: &Options,
    uninstaller: &Uninstaller,
    release: &Owner,
    flags: &TeardownRequest,
) -> Result<Teardown, Error> {
    describe(run, format!("Clear the way for the uninstall of {release}"));
    let analysis = |view: &View<'_>| {
        let context = Context::new(view, run.environment.packs, options);
        Teardown::before_uninstall(&context.inputs(), uninstaller, release, flags)
    };
    match run.analyse(snapshot, analysis).await {
        Ok(teardown) => check(run, snapshot, teardown, flags).await,
        Err(error) if matches!(*error, ReleaseError::Unreadable(_)) => Err(Error::for_gaps(error, snapshot)),
        Err(error) => Err(Error::Invalid(error.to_string())),
    }
}

fn describe(run: &Run<'_>, summary: String) {
    run.describe(|header| {
        header.summary = summary;
        header.undoable = false;
    });
}

/// Fails if a named object could not be read, and puts the server's own refusals in the place of predicted ones.
async fn check(
    run: &Run<'_>,
    snapshot: &Snapshot,
    mut teardown: Teardown,
    request: &TeardownRequest,
) -> Result<Teardown, Error> {
    if !teardown.unreadable.is_empty() {
        let what = format!("{} could not be read, so nothing was deleted", listing(&teardown.unreadable, 3));
        return Err(Error::for_gaps(what, snapshot));
    }
    if matches!(run.mode(), Mode::Script | Mode::ClientDryRun) {
        return Ok(teardown);
    }
    let predicted = match &teardown.refusal {
        None | Some(Refusal::Unseen | Refusal::WouldHang) => Vec::new(),
        Some(Refusal::Denied(denials)) => denials.clone(),
        Some(Refusal::BeyondRequest | Refusal::InUse | Refusal::NoOrder) => return Ok(teardown),
    };
    let denials =
        preflight::denials(run.environment.api()?, run.environment.packs, &teardown, predicted, request).await;
    teardown.refusal = if denials.is_empty() { teardown.last_refusal(request) } else { Some(Refusal::Denied(denials)) };
    Ok(teardown)
}

async fn analyse(run: &Run<'_>, snapshot: &mut Snapshot, options: &Options, request: &TeardownRequest) -> Teardown {
    let packs = run.environment.packs;
    run.analyse(snapshot, |view| Teardown::of(&Context::new(view, packs, options).inputs(), request)).await
}

/// `teardown` must be what [`plan`] made of `snapshot`.
pub async fn carry_out(
    run: &mut Run<'_>,
    snapshot: Snapshot,
    options: &Options,
    teardown: &Teardown,
) -> Result<Report, Error> {
    let outcome = if teardown.refusal.is_some() {
        Outcome::Failed
    } else if teardown.waves.is_empty() {
        Outcome::Unchanged("Nothing to delete.".into())
    } else if matches!(run.mode(), Mode::Script | Mode::ClientDryRun) {
        Outcome::Previewed
    } else if run.mode() == Mode::ServerDryRun {
        rehearse(run, &snapshot, teardown).await
    } else if ask(run, teardown)? == Answer::No {
        Outcome::Declined
    } else {
        let mut waves = Waves::new(teardown, snapshot, options);
        let outcome = drive(run, &mut waves).await?;
        return Ok(waves.into_report(outcome));
    };
    Ok(Report { outcome, ending: None, snapshot })
}

fn ask(run: &Run<'_>, teardown: &Teardown) -> Result<Answer, Error> {
    let objects = count(teardown.members().count(), "object");
    let action = format!("Delete {objects} in {}", count(teardown.waves.len(), "wave"));
    run.ask(&Question { action: &action, name_to_type: None })
}

/// Puts each write to admission. A dry run removes nothing, so a refusal in a later wave may be only for the sake of an
/// earlier one.
async fn rehearse(run: &mut Run<'_>, snapshot: &Snapshot, teardown: &Teardown) -> Outcome {
    let mut outcome = Outcome::Done;
    for (index, wave) in teardown.waves.iter().enumerate() {
        for step in wave.plans().into_iter().flat_map(|plan| plan.steps) {
            match run.execute(snapshot, &Plan::of([step])).await {
                Ok(()) => {}
                Err(apply::Failure::Stopped) => return Outcome::Stopped,
                Err(failure) if index == 0 => outcome = Outcome::of_failure(run, &failure),
                Err(failure) => {
                    let warning = format!("refused while the earlier waves are there: {failure}");
                    run.emit(Event::Executor(apply::Event::Warning(warning)));
                }
            }
        }
    }
    outcome
}
