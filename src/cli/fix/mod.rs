//! `fix`: choose fixes, apply them in rounds, and check that they worked.

mod choose;
mod fix_run;
mod round;

use anyhow::{Result, bail};

use super::analysis::{self, AnalysisArgs, GapArgs};
use super::session::{GlobalArgs, InputArgs, Session};
use super::write::{WriteArgs, Writer};
use super::{Exit, terminal};
use crate::engine;
use crate::source::Scope;
use fix_run::FixRun;

/// Choose, preview, apply and verify fixes for findings
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl extguard fix                            Pick findings and fixes on a terminal
  kubectl extguard fix 7c41e9 --dry-run           See the best fix for one finding, and the other options
  kubectl extguard fix 7c41e9 --option 2 --yes    Apply its second fix
  kubectl extguard fix --all --yes                Apply each error's best safe or reversible fix
  kubectl extguard fix --all --demo               Print the plan as kubectl commands")]
pub struct Args {
    /// The ids of findings, as `check` prints them, or their beginnings
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Fix every error that has a fix which is safe to apply unattended
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Take the Nth fix instead of the best
    #[arg(long, value_name = "N", requires = "ids", conflicts_with = "all")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    option: Option<u16>,
    #[command(flatten)]
    write: WriteArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    analysis: AnalysisArgs,
    #[command(flatten)]
    gaps: GapArgs,
}

pub async fn run(args: Args, global: &GlobalArgs) -> Result<Exit> {
    if args.ids.is_empty() && !args.all && !terminal::is_interactive() {
        bail!("name a finding's id from `kubectl extguard check`, or pass --all: there is no terminal to ask on");
    }
    let session = Session::open(global, &args.input).await?;
    let mut writer = Writer::open(&session, &args.write).await?;
    let result = fix(&args, &session, &mut writer).await;
    writer.finish(result)
}

async fn fix(args: &Args, session: &Session, writer: &mut Writer<'_>) -> Result<Exit> {
    let (snapshot, command) =
        (session.read(Scope::Full).await?, analysis::fix_command(session.global(), &args.input, &args.analysis));
    let mut fix_run = FixRun::new(session, args.analysis.options(), snapshot, args.write.wait, command);
    let most = if args.ids.is_empty() && !args.all { engine::affordable(&fix_run.snapshot) } else { usize::MAX };
    fix_run.survey(most, |finding| choose::may_be_meant(args, session.namespace(), finding)).await;
    let Some(goal) = choose::goal(args, session.namespace(), &fix_run.findings)? else { return Ok(Exit::Failed) };
    if !fix_run.findings.iter().any(|finding| goal.covers(finding)) {
        terminal::note(if args.all { "No errors to fix." } else { "Nothing to fix." });
        return Ok(args.gaps.conclude(&fix_run.snapshot, false));
    }
    let exit = fix_run.follow(&goal, writer).await?;
    // Something was found, so the gaps are named but do not decide the status.
    args.gaps.conclude(&fix_run.snapshot, true);
    Ok(exit)
}
