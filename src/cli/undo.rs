//! `undo`: takes a run back, through the same write path as any other change.

use anyhow::Result;

use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{self, WriteArgs};
use super::{Exit, terminal};
use crate::workflows::undo::{self, Extent};

/// Take back the last run, or a named one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard undo                               Take back the last run
  kubectl extguard undo 20260601-031245-1a2b --yes    Take back that run, without asking
  kubectl extguard undo --close-only                  Close what a killed run left open, and keep the rest")]
pub struct Args {
    /// A run's id, as `history` prints it, or its beginning or end
    run: Option<String>,
    /// Only close what the run opened for now and did not live to close
    #[arg(long)]
    close_only: bool,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    let session = Session::open(global, &InputArgs::default()).await?;
    let extent = if args.close_only { Extent::Openings } else { Extent::Whole };
    write::run(&session, &args.write, async |run| {
        let (outcome, report) = undo::undo(run, args.run.as_deref(), extent).await?;
        for line in &report.left {
            terminal::note(format!("Left alone: {line}"));
        }
        if let Some((id, earlier)) = &report.exhausted {
            let command = write::undo_command(&session);
            terminal::note(format!("No more of run {id} can be taken back. For the one before: {command} {earlier}"));
        }
        Ok(outcome)
    })
    .await
}
