//! The one way in which commands write: show, ask, execute, verify.
//!
//! Most commands hand a planner to [`run`]. Those that write in several rounds drive a [`Writer`] themselves.

mod consent;
mod flags;
mod openings;
mod progress;
mod report;
mod signals;
mod writer;

use anyhow::Result;

pub use consent::answered;
pub use flags::{Mode, WriteArgs};
pub use openings::remind_of;
pub use writer::{Writer, identity, undo_command};

use super::session::Session;
use super::{Exit, terminal};
use crate::apply::Failure;
use crate::engine;
use crate::model::View;
pub use crate::plan::Proposal;
use crate::plan::secrecy::account_for_unsaved;
use crate::source::Scope;

/// How often a command plans again because the cluster has changed under it.
pub const MAX_CONFLICTS: usize = 5;

/// What a planner makes of the cluster. An `Err` from it is bad usage, and exits 2.
pub enum Decision {
    Write(Proposal),
    /// All is as wanted. The text says so, and the command exits 0.
    Nothing(String),
    /// The text says why, and the command exits 1.
    Refuse(String),
    /// As `Refuse`, with particulars that each take a line.
    RefuseFor(String, Vec<String>),
}

/// Reads the cluster, plans, shows, asks, writes and waits for `plan.expects`. After a conflict it does so again, so
/// the planner must cope with a cluster in which some of its steps are done.
///
/// [`Exit::Done`] also ends a dry run: see [`WriteArgs::mode`] before checking anything further.
pub async fn run(
    session: &Session,
    args: &WriteArgs,
    scope: Scope,
    planner: impl Fn(&View<'_>) -> Result<Decision>,
) -> Result<Exit> {
    let mut writer = Writer::open(session, args).await?;
    let result = drive(session, &mut writer, scope, planner).await;
    writer.finish(result)
}

/// [`run`], for a command that has more to do before [`Writer::finish`].
pub async fn drive(
    session: &Session,
    writer: &mut Writer<'_>,
    scope: Scope,
    planner: impl Fn(&View<'_>) -> Result<Decision>,
) -> Result<Exit> {
    let (mut conflicts, mut expects) = (0, Vec::new());
    loop {
        let mut snapshot = session.read(scope).await?;
        let decide = |view: &View<'_>| {
            planner(view).map(|decision| match decision {
                Decision::Write(proposal) => cleared(view, proposal).map_or_else(Decision::Refuse, Decision::Write),
                other => other,
            })
        };
        let proposal = match session.analyse(&mut snapshot, decide).await? {
            Decision::Write(proposal) => proposal,
            Decision::Nothing(why) => {
                terminal::note(why);
                break;
            }
            Decision::Refuse(why) => return Ok(refuse(&why, &[])),
            Decision::RefuseFor(why, particulars) => return Ok(refuse(&why, &particulars)),
        };
        if let Some(exit) = writer.offer(&snapshot, std::slice::from_ref(&proposal))? {
            return Ok(exit);
        }
        expects.clone_from(&proposal.plan.expects);
        match writer.execute(&snapshot, &proposal.plan).await {
            Ok(()) => break,
            Err(Failure::Conflict(what)) if conflicts < MAX_CONFLICTS => replanning(&what),
            Err(failure) => return Ok(writer.fail(&failure)),
        }
        conflicts += 1;
    }
    Ok(writer.verify(&expects).await.map_or_else(|failure| writer.fail(&failure), |()| Exit::Done))
}

pub fn refuse(why: &str, particulars: &[String]) -> Exit {
    terminal::note(format!("Refused: {why}"));
    particulars.iter().for_each(|line| terminal::note(format!("  {line}")));
    Exit::Failed
}

/// The proposal with its steps in an order that admission lets through, or the denial that stands in its way.
pub fn cleared(view: &View<'_>, proposal: Proposal) -> Result<Proposal, String> {
    let cleared = engine::bypass_broken_admission(view, &proposal.plan)?;
    let mut proposal = Proposal { plan: cleared.plan, ..proposal }.noting(cleared.notes);
    account_for_unsaved(view.snapshot, &proposal.plan, &mut proposal.safety, &mut proposal.side_effects);
    Ok(proposal)
}

pub fn replanning(conflict: &str) {
    terminal::note(format!("{conflict}. Reading the cluster and planning again."));
}
